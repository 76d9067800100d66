// The live team on OpenCode v1, which builds its agents once for each instance.

import type { Config, PluginInput } from "@opencode-ai/plugin";
import type { Bridge } from "./bridge.ts";
import { findModelSwitch, LiveTeam } from "./live-team.ts";
import type { HostModel, JsonObject, RuntimeConfig, TeamChanges, TeamReply } from "./protocol.ts";
import { parseModel } from "./request.ts";
import type { V1LoadCheck } from "./v1-load-check.ts";

/** How long OpenCode must be idle before a reload, which would abort a prompt that follows. */
const IDLE_DELAY_MS = 500;

/** By directory. A reload runs the plugin again, but not this module. */
const liveTeams = new Map<string, LiveTeam>();

/** Returns the live team of `directory`, creating it if needed. */
export function getLiveTeam(directory: string): LiveTeam {
  const team = liveTeams.get(directory) ?? new LiveTeam();
  liveTeams.set(directory, team);
  return team;
}

function omitNulls(fields: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));
}

/** Applies `changes` to `config`. Its sections are replaced, since v1 caches their objects. */
export function applyTeamChanges(config: Config, changes: TeamChanges | undefined): void {
  if (!changes) return;
  const agents: Record<string, JsonObject | undefined> = { ...config.agent };
  for (const [name, entry] of Object.entries(changes.agents)) {
    agents[name] = entry ? omitNulls({ ...agents[name], ...entry }) : { disable: true };
  }
  Object.assign(config, {
    agent: agents,
    mcp: omitNulls({ ...config.mcp, ...changes.servers }),
    default_agent: changes.defaultAgent ?? undefined,
  });
}

/**
 * Reloads one instance of OpenCode once all its sessions are idle, if its team is outdated or was
 * not loaded.
 */
export class V1TeamReloader {
  /** The credentials in the options that this instance loaded. */
  readonly credentials: RuntimeConfig["credentials"];
  readonly #loadedRevision: string | undefined;
  readonly #bridge: Bridge;
  readonly #client: PluginInput["client"];
  readonly #loadCheck: V1LoadCheck;
  /** The scheduled check. A prompt cancels it. */
  #pendingCheck?: AbortController;

  constructor(bridge: Bridge, client: PluginInput["client"], loadCheck: V1LoadCheck) {
    this.#bridge = bridge;
    this.#client = client;
    this.#loadCheck = loadCheck;
    this.#loadedRevision = bridge.team.revision;
    this.credentials = bridge.config.credentials;
  }

  get isOutdated(): boolean {
    return this.#bridge.team.revision !== this.#loadedRevision;
  }

  /**
   * Returns the model that replaces that of a prompt in `sessionId`. The switch lasts for one
   * message, so it is repeated until the client sends another model. Until an outdated team is
   * reloaded, the switch is to the model of `loadedAgent`, the prompt's agent in OpenCode's config.
   */
  selectModel(
    sessionId: string,
    reply: TeamReply | undefined,
    loadedAgent: { model?: string; variant?: unknown } | undefined,
  ): HostModel | undefined {
    if (this.isOutdated) {
      if (!reply?.switchModel || !loadedAgent?.model) return undefined;
      const { model, variant } = loadedAgent;
      return parseModel(variant ? `${model}#${variant}` : model);
    }
    const model = findModelSwitch(reply);
    if (!model) this.#bridge.team.recordAgentModel(sessionId, reply);
    return model;
  }

  /** Schedules a check for a changed team, after a reload or when a session has become idle. */
  scheduleCheck(): void {
    this.cancelCheck();
    const mayNeedReload = this.#loadedRevision || this.isOutdated || this.#loadCheck.isNeeded;
    // `opencode run` exits when its session is idle.
    if (process.argv.includes("run") || !mayNeedReload) return;
    this.#pendingCheck = new AbortController();
    const { signal } = this.#pendingCheck;
    setTimeout(() => this.#reloadIfOutdated(signal).catch(() => {}), IDLE_DELAY_MS).unref();
  }

  cancelCheck(): void {
    this.#pendingCheck?.abort();
  }

  async #reloadIfOutdated(signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    await this.#bridge.reloadConfig("start");
    if (!this.isOutdated && !(await this.#loadCheck.hasStaleAgents())) return;
    const { data: statuses } = await this.#client.session.status();
    const isIdle = statuses && Object.values(statuses).every(({ type }) => type === "idle");
    if (isIdle && !signal.aborted) await this.#client.instance.dispose();
  }
}
