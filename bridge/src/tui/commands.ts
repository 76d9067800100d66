// The slash commands. None of them makes a model request.

import type { CommandName, PresetEntry, SessionRecord } from "../serve-protocol.ts";
import type { TuiHost } from "./host.ts";
import type { Tracker } from "./tracker.ts";

export interface Command {
  name: CommandName;
  title: string;
  run(argument?: string): Promise<void>;
}

const DEFINITIONS = {
  preset: { title: "Switch the team's preset", run: switchPreset },
  subagent: { title: "Open a subagent's session", run: openSubagent },
  killall: { title: "Stop all subagents", run: stopSubagents },
};

const SCOPE_CHOICES = [
  { title: "This session", value: "session", description: "and its future subagents" },
  { title: "Default", value: "default", description: "saved in the config" },
];

/** Returns the commands `names`. Each shows its own failure. */
export function createCommands(host: TuiHost, tracker: Tracker, names: CommandName[]): Command[] {
  return names.map((name) => ({
    name,
    title: DEFINITIONS[name].title,
    run: (argument) =>
      DEFINITIONS[name].run(host, tracker, argument?.trim()).catch((error: Error) => {
        host.showToast(`/${name} failed: ${error.message}`, "warning");
      }),
  }));
}

/** Lets the user pick a preset and its scope. An `argument` names the preset for this session. */
async function switchPreset(host: TuiHost, tracker: Tracker, argument?: string): Promise<void> {
  const list = await tracker.server.request("listPresets", {});
  if (list.presets.length === 0) throw new Error("there is no usable preset; run `omos doctor`");
  const [root] = await tracker.loadFamily();
  const choices = list.presets.map(({ name, label, description }) => ({
    title: name === list.default ? `${label} (default)` : label,
    value: name,
    description,
  }));
  const current = root?.preset ?? list.default ?? undefined;
  const name = argument || (await host.select("Preset", choices, current));
  if (!name) return;
  const preset = list.presets.find((entry) => entry.name === name);
  if (!preset) {
    const labels = list.presets.map(({ label }) => label).join(", ");
    throw new Error(`there is no usable preset "${name}"; expected one of ${labels}`);
  }

  const scopeChoices = SCOPE_CHOICES.slice(list.sessionPresets ? 0 : 1);
  const isForSession = argument && list.sessionPresets;
  const scope = isForSession ? "session" : await host.select(`Use ${preset.label}`, scopeChoices);
  if (scope === "session") await selectForSession(host, tracker, root, preset);
  if (scope === "default") await selectAsDefault(host, tracker, root, preset);
}

/** Selects `preset` for the session `root`. The start screen has none, so one is created. */
async function selectForSession(
  host: TuiHost,
  tracker: Tracker,
  root: SessionRecord | undefined,
  preset: PresetEntry,
): Promise<void> {
  const session = root ?? { id: await host.createSession() };
  await host.savePreset(session, preset, true);
  tracker.updateSession({ id: session.id, preset: preset.name });
  if (!root) host.openSession(session.id);
  host.showToast(`This session uses the preset ${preset.label}. ${preset.caveat ?? ""}`);
}

async function selectAsDefault(
  host: TuiHost,
  tracker: Tracker,
  root: SessionRecord | undefined,
  preset: PresetEntry,
): Promise<void> {
  const { applied, message } = await tracker.server.request("applyPreset", { name: preset.name });
  if (!applied) return host.showToast(message, "warning");
  if (root?.preset) {
    await host.savePreset(root, preset, false);
    tracker.updateSession({ id: root.id, preset: null });
  }
  await host.reloadTeam?.();
  host.showToast(message);
}

/** Lets the user open a subagent's session. `agentName` limits the list to that agent. */
async function openSubagent(host: TuiHost, tracker: Tracker, agentName?: string): Promise<void> {
  const [, ...descendants] = await tracker.loadFamily();
  const children = descendants.filter(({ agent }) => !agentName || agent === agentName);
  if (children.length === 0) return host.showToast("This session has no such subagent.");
  children.sort(
    (left, right) =>
      Number(right.running) - Number(left.running) ||
      `${left.agent} ${left.title}`.localeCompare(`${right.agent} ${right.title}`),
  );
  const choices = children.map(({ id, agent, title, running }) => ({
    title: `${running ? "●" : "○"} ${agent}`,
    value: id,
    description: title,
  }));
  const sessionId = await host.select("Subagent", choices);
  if (sessionId) host.openSession(sessionId);
}

async function stopSubagents(host: TuiHost, tracker: Tracker): Promise<void> {
  const [, ...children] = await tracker.loadFamily();
  const runningChildren = children.filter(({ running }) => running);
  await Promise.all(runningChildren.map(({ id }) => host.cancelSession(id)));
  const count = runningChildren.length;
  host.showToast(`Stopped ${count} subagent${count === 1 ? "" : "s"}.`);
}
