// The TUI plugin for OpenCode v1.

import type { TuiPluginApi } from "@opencode-ai/plugin/tui";
import { formatModel } from "../request.ts";
import type { SessionRecord } from "../serve-protocol.ts";
import { addSelection, readSelection } from "../session-presets.ts";
import { type Command, createCommands } from "./commands.ts";
import type { TuiHost } from "./host.ts";
import { markNewSessions } from "./new-sessions.ts";
import { renderSidebar } from "./sidebar.ts";
import { Tracker } from "./tracker.ts";

type Session = NonNullable<ReturnType<TuiPluginApi["state"]["session"]["get"]>>;

/** The client's base URL when the server runs inside the TUI's process. */
const INTERNAL_URL = "http://opencode.internal";
/** Places the section above OpenCode's own. */
const SIDEBAR_ORDER = 50;
const THROW = { throwOnError: true } as const;

export async function startV1Tui(api: TuiPluginApi): Promise<void> {
  const host = createHost(api);
  const tracker = new Tracker(host);
  const features = await tracker.start();
  if (!features) return;
  api.lifecycle.onDispose(() => tracker.stop());
  followSessions(api, host, tracker);
  followOutput(api, tracker);
  markNewSessions(api.client.session, () => tracker.carriedModel);

  if (features.sidebar) {
    const slots = { sidebar_content: () => renderSidebar(host, tracker) };
    api.slots.register({ order: SIDEBAR_ORDER, slots });
  }
  const commands = createCommands(host, tracker, features.commands);
  api.keymap.registerLayer({
    commands: commands.map(({ name, title, run }) => ({
      name: `omos.${name}`,
      title,
      category: "omos",
      namespace: "palette",
      slashName: name,
      run: () => void run(),
    })),
  });
  interceptCommandPrompts(api, host, commands);
}

/** Runs one of `commands` for `/NAME ARGUMENT`, which v1 would send to the model. */
function interceptCommandPrompts(api: TuiPluginApi, host: TuiHost, commands: Command[]): void {
  const { session } = api.client;
  const sendPrompt = session.prompt.bind(session);
  const intercept: typeof sendPrompt = (input, options) => {
    const part = input.parts?.find((part) => part.type === "text" && !part.synthetic);
    const [word, ...argumentWords] = part?.type === "text" ? part.text.trim().split(/\s+/) : [];
    const command = commands.find(({ name }) => word === `/${name}`);
    if (!command) return sendPrompt(input, options);
    host.openSession(input.sessionID);
    return command.run(argumentWords.join(" ")).then(() => ({})) as never;
  };
  session.prompt = intercept;
}

function toRecord({ id, parentID, title, agent, cost, metadata }: Session): SessionRecord {
  return { id, parent: parentID, title, agent, cost, preset: readSelection(metadata)?.preset };
}

function followSessions(api: TuiPluginApi, host: TuiHost, tracker: Tracker): void {
  for (const type of ["session.created", "session.updated"] as const) {
    api.event.on(type, ({ properties }) => tracker.updateSession(toRecord(properties.info)));
  }
  api.event.on("session.deleted", ({ properties }) => tracker.removeSession(properties.info.id));
  api.event.on("session.status", ({ properties: { sessionID, status } }) =>
    tracker.updateSession({ id: sessionID, running: status.type !== "idle" }),
  );
  api.event.on("message.updated", async ({ properties: { info } }) => {
    if (info.role !== "assistant" || info.summary) return;
    const { sessionID: id, agent, providerID, modelID, variant } = info;
    if (!info.time.completed) {
      tracker.updateSession({ id, agent, model: formatModel({ providerID, modelID, variant }) });
      return;
    }
    const session = await host.loadSession(id).catch(() => undefined);
    tracker.updateSession({ id, cost: session?.cost });
  });
}

function followOutput(api: TuiPluginApi, tracker: Tracker): void {
  // A running call is updated many times.
  const reportedPartIds = new Set<string>();
  api.event.on("message.part.delta", ({ properties: { sessionID, delta } }) =>
    tracker.reportOutput({ type: "text", id: sessionID, text: delta }),
  );
  api.event.on("message.part.updated", ({ properties: { part } }) => {
    const id = part.sessionID;
    if (part.type === "text" || part.type === "reasoning") {
      if (part.time?.end) tracker.reportOutput({ type: "text", id });
    } else if (part.type === "tool" && part.state.status !== "running") {
      reportedPartIds.delete(part.id);
    } else if (part.type === "tool" && !reportedPartIds.has(part.id)) {
      reportedPartIds.add(part.id);
      tracker.reportOutput({ type: "tool", id, tool: part.tool, input: part.state.input });
    }
  });
}

function createHost(api: TuiPluginApi): TuiHost {
  const { ui, route, theme } = api;
  const url: string | undefined = Reflect.get(api.client, "client")?.getConfig?.().baseUrl;
  const getSession = async (sessionID: string): Promise<Session> =>
    (await api.client.session.get({ sessionID }, THROW)).data;

  return {
    version: "v1",
    directory: api.state.path.directory || process.cwd(),
    url: url === INTERNAL_URL ? undefined : url,
    getFocus() {
      const { current } = route;
      return current.name === "session" ? String(current.params?.sessionID) : undefined;
    },
    getColor: (name) => Reflect.get(theme.current, name === "muted" ? "textMuted" : name) ?? name,
    showToast: (message, variant = "info") => ui.toast({ title: "omos", message, variant }),
    select(title, options, current) {
      const { promise, resolve } = Promise.withResolvers<string | undefined>();
      function onSelect({ value }: { value: string }): void {
        resolve(value);
        ui.dialog.clear();
      }
      ui.dialog.replace(
        () => ui.DialogSelect({ title, options, current, onSelect }),
        () => resolve(undefined),
      );
      return promise;
    },

    async loadSession(sessionID) {
      const session = await getSession(sessionID);
      const running = (api.state.session.status(sessionID)?.type ?? "idle") !== "idle";
      return { ...toRecord(session), model: session.model && formatModel(session.model), running };
    },
    async listChildIds(sessionID) {
      const { data } = await api.client.session.children({ sessionID }, THROW);
      return data.map(({ id }) => id);
    },
    createSession: async () => (await api.client.session.create({}, THROW)).data.id,
    openSession: (sessionID) => route.navigate("session", { sessionID }),
    cancelSession: (sessionID) => api.client.session.abort({ sessionID }),
    async savePreset({ id, model }, { name }, isOwn) {
      const selection = { preset: isOwn ? name : null, replaces: model };
      const metadata = addSelection((await getSession(id)).metadata, selection);
      await api.client.session.update({ sessionID: id, metadata }, THROW);
    },
    async reloadTeam() {
      // A reload aborts every running session. The bridge reloads once those are idle.
      const { data: statuses } = await api.client.session.status({}, THROW);
      const isIdle = Object.values(statuses).every(({ type }) => type === "idle");
      if (!isIdle) return;
      const disposal = Promise.withResolvers<unknown>();
      const unsubscribe = api.event.on("server.instance.disposed", disposal.resolve);
      await api.client.instance.dispose({}, THROW);
      await disposal.promise;
      unsubscribe();
    },
  };
}
