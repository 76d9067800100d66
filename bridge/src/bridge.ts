// The state and the calls to omos that both host versions share, for one directory.

import { ClassifierStates } from "./classifier-states.ts";
import { type AskUser, type CallOptions, callHook, hasUserInstallation } from "./client.ts";
import { CacheMonitor } from "./hooks/cache-monitor.ts";
import { CallHistory } from "./hooks/call-history.ts";
import { ImageRouter } from "./hooks/image-router.ts";
import { RequestNotes } from "./hooks/request-notes.ts";
import { SubagentReports } from "./hooks/subagent-reports.ts";
import { LiveTeam } from "./live-team.ts";
import { ModelList } from "./models.ts";
import { PendingCalls } from "./pending-calls.ts";
import type {
  Envelope,
  EventName,
  FailureDecision,
  Fields,
  HookName,
  HostModel,
  OutputSource,
  PermissionCheck,
  PermissionVerdict,
  Reply,
  RequestError,
  RequestSettings,
  RuntimeConfig,
  SessionState,
  TeamEvent,
  TeamReply,
  ToolCall,
  ToolOutput,
  ToolVerdict,
  Turn,
} from "./protocol.ts";
import { Redactor } from "./redaction.ts";
import { formatModel } from "./request.ts";
import { type PresetSelection, SessionPresets } from "./session-presets.ts";

/** The tools and actions that are refused when the omos binary is missing. */
const ACTIONS_REQUIRING_OMOS = [
  "bash",
  "shell",
  "webfetch",
  "opencode_api",
  "acp_run",
  "acp_launch",
  "acp_request",
];

const NOT_INSTALLED_NOTICE =
  "this repository uses omos, which is not installed, so its guard and profiles are off. " +
  "To get omos, run `cargo install --locked --path .` in a checkout of the omos repository.";

/** What a bridge depends on. Each has a default. */
interface Dependencies {
  team?: LiveTeam;
  listModels?: () => Promise<readonly object[]>;
  sendEvent?: typeof callHook;
  hasUserInstallation?: () => boolean;
}

/** A prompt, as far as the host's hook shows it. */
interface Prompt extends Partial<Turn> {
  text?: string;
  /** Whether OpenCode sent it by itself, without naming a model. */
  continuation?: boolean;
  /** Returns the preset that its session has selected. */
  findSelection?: () => PresetSelection | undefined | Promise<PresetSelection | undefined>;
}

function isBinaryMissing(error: unknown): boolean {
  return (error as NodeJS.ErrnoException).code === "ENOENT";
}

function describeCallFailure(error: Error): string {
  return (
    `omos cannot be run (${error.message}), so the calls that it guards are refused. ` +
    "The user can fix this with `omos install --only bridge`, or delete plugins/omos.js to turn the guard off."
  );
}

export class Bridge {
  config: RuntimeConfig = {};
  readonly sessions = new Map<string, SessionState>();
  readonly pendingCalls = new PendingCalls();
  readonly redactor: Redactor = new Redactor(this);
  readonly presets: SessionPresets = new SessionPresets(this);
  readonly callHistory = new CallHistory();
  readonly cacheMonitor: CacheMonitor = new CacheMonitor(this);
  readonly images: ImageRouter = new ImageRouter(this);
  readonly notes: RequestNotes = new RequestNotes(this);
  readonly reports: SubagentReports = new SubagentReports(this);
  readonly team: LiveTeam;
  readonly #classifierStates = new ClassifierStates();
  readonly models: ModelList;
  #shownNotices = new Set<string>();
  readonly envelope: Envelope;
  readonly #sendEvent: typeof callHook;
  /** Whether the user has omos, so that a missing binary is a fault. It never becomes false. */
  #expectsBinary: boolean;
  /** Whether `config` comes from omos. */
  #isLoaded = false;

  constructor(host: Envelope["host"], directory: string, dependencies: Dependencies = {}) {
    this.envelope = { host, directory, service: process.argv.includes("--service"), live: true };
    this.team = dependencies.team ?? new LiveTeam();
    this.models = new ModelList(dependencies.listModels ?? (async () => []));
    this.#sendEvent = dependencies.sendEvent ?? callHook;
    this.#expectsBinary = (dependencies.hasUserInstallation ?? hasUserInstallation)();
  }

  /** Sends an event to omos. Rejects if omos cannot be run or sends no reply. */
  async call<Name extends EventName>(
    event: Name,
    fields: Fields<Name>,
    options: CallOptions = {},
  ): Promise<Reply<Name>> {
    const reply = await this.#sendEvent({ event, ...this.envelope, ...fields }, options);
    this.#expectsBinary = true;
    return reply as Reply<Name>;
  }

  /**
   * Sends an event after which the host can continue without omos. A failure gives an empty reply.
   */
  tryCall<Name extends EventName>(event: Name, fields: Fields<Name>): Promise<Reply<Name>> {
    return this.call(event, fields).catch(() => ({}));
  }

  hasHook(name: HookName): boolean {
    return this.config.hooks?.includes(name) ?? false;
  }

  getRequestSettings(agent: string, sessionId: string): RequestSettings {
    const presetSettings = this.presets.find(sessionId, agent)?.settings;
    return presetSettings ?? this.config.agents?.[agent] ?? this.config.others ?? {};
  }

  /** Returns the state of the session `sessionId`, creating it if needed. */
  getSession(sessionId: string): SessionState {
    const session = this.sessions.get(sessionId) ?? {};
    this.sessions.set(sessionId, session);
    return session;
  }

  /** Frees the state of a session whose turn has ended, except what its next turn needs. */
  endTurn(sessionId: string): void {
    this.callHistory.removeSession(sessionId);
    this.reports.endTurn(sessionId);
    const session = this.sessions.get(sessionId);
    if (!session?.memory && !session?.parent) this.sessions.delete(sessionId);
  }

  /** Frees all state of a deleted session. */
  endSession(sessionId: string): void {
    this.sessions.delete(sessionId);
    this.pendingCalls.removeSession(sessionId);
    this.team.removeSession(sessionId);
    this.presets.removeSession(sessionId);
    this.cacheMonitor.removeSession(sessionId);
    this.notes.removeSession(sessionId);
    this.reports.removeSession(sessionId);
    this.#classifierStates.removeSession(sessionId);
  }

  /**
   * Reloads `config` and `team`, and returns omos's reply. If omos cannot be run, keeps both and
   * returns only a notice.
   */
  async reloadConfig(
    event: "start" | "prompt",
    fields: TeamEvent = this.team.buildEvent(),
  ): Promise<RuntimeConfig> {
    try {
      const reply = await this.call(event, fields);
      const { agents, credentials, jobs, sessionPresets } = this.config;
      const isTeamKept = this.team.storeReply(reply.team);
      const teamFields = { agents, credentials, jobs, sessionPresets };
      this.config = isTeamKept && this.#isLoaded ? { ...reply, ...teamFields } : reply;
      this.#isLoaded = true;
      return reply;
    } catch (error) {
      const isExpected = this.#isNotInstalled(error);
      return { notices: [isExpected ? NOT_INSTALLED_NOTICE : describeCallFailure(error as Error)] };
    }
  }

  /**
   * Handles a prompt. Returns the notices that were not shown yet, what omos says about the team,
   * and the model that the session's preset or fallback selects for the turn, if any.
   */
  async handlePrompt(
    sessionId: string,
    { text, continuation, findSelection, ...turn }: Prompt,
  ): Promise<{ notices: string[]; model?: HostModel | null; team?: TeamReply }> {
    const session = this.getSession(sessionId);
    session.prompted = true;
    const { notices, team } = session.parent
      ? { notices: [] as string[], team: undefined }
      : await this.#reloadAtPrompt(sessionId, turn);
    if (this.config.classifier)
      this.#classifierStates.recordPrompt(sessionId, session.parent, text);
    await this.models.update(this);

    const selection = this.config.sessionPresets ? await findSelection?.() : undefined;
    const preset = await this.presets.apply(sessionId, selection, turn);
    if (preset.notice) notices.push(preset.notice);
    // A session with its own preset does not follow a change of the default one.
    if (team && this.presets.getName(sessionId)) team.switchModel = false;

    const settings = turn.agent ? this.getRequestSettings(turn.agent, sessionId) : this.config;
    if (!settings.watchFailures && !preset.model) return { notices, team };
    const defaultModel = team?.switchModel ? team.agentModel : turn.model;
    const { model, notice, memory } = await this.tryCall("select", {
      id: sessionId,
      agent: turn.agent,
      model: preset.model ? formatModel(preset.model) : defaultModel,
      preset: this.presets.getName(sessionId),
      session,
      parent: session.parent ? this.sessions.get(session.parent) : undefined,
      listed: this.models.ids,
      continuation,
    });
    if (memory) session.memory = memory;
    if (notice) notices.push(notice);
    return { notices, model: model ?? preset.model, team };
  }

  async #reloadAtPrompt(
    sessionId: string,
    turn: Partial<Turn>,
  ): Promise<{ notices: string[]; team?: TeamReply }> {
    const reply = await this.reloadConfig("prompt", this.team.buildEvent(sessionId, turn));
    const notices = (reply.notices ?? []).filter((notice) => !this.#shownNotices.has(notice));
    // A problem that was fixed is reported again if it returns.
    this.#shownNotices = new Set(reply.notices);
    return { notices, team: reply.team };
  }

  /**
   * Throws if omos refuses `call`. Otherwise corrects its input, and records how its permission
   * checks are to be answered.
   */
  async checkToolCall(call: ToolCall, callId: string, ask?: AskUser): Promise<void> {
    let verdict: ToolVerdict;
    try {
      const classifier = this.#classifierStates.get(call.session);
      const reply = await this.call("tool", { ...call, classifier, hooks: this.config.hooks });
      this.#classifierStates.recordCache(call.session, reply.cache);
      verdict = reply;
    } catch (error) {
      if (this.#isNotInstalled(error) || this.#mayRunUnchecked(call.tool, error)) return;
      throw new Error(describeCallFailure(error as Error));
    }
    if (verdict.refuse) throw new Error(verdict.refuse);
    if (verdict.input) Object.assign(call.input as object, verdict.input);
    if (verdict.warning) this.callHistory.setWarning(call.session, verdict.warning);
    if (verdict.notes) this.notes.recordDeepworkNotes(call.session, verdict.notes);

    const action = verdict.action ?? verdict.approve ?? verdict.question ?? verdict.confirm;
    if (!action) return;
    const { session: sessionId, input } = call;
    const pendingCall = { sessionId, callId, input, action, resources: verdict.resources };

    if (verdict.confirm) {
      this.pendingCalls.add({ ...pendingCall, isApproved: false, needsPrompt: true });
      try {
        await ask?.({ ask: action, resource: "*" });
      } finally {
        this.pendingCalls.remove(sessionId, callId, input);
      }
    }
    this.pendingCalls.add({
      ...pendingCall,
      isApproved: Boolean(verdict.approve ?? verdict.confirm),
      needsPrompt: Boolean(verdict.question),
    });
  }

  /** Returns the effect and message that replace the host's for `check`, if any do. */
  async checkPermission(check: PermissionCheck): Promise<PermissionVerdict> {
    try {
      const classifier = this.#classifierStates.get(check.session);
      const { cache, ...verdict } = await this.call("permission", { ...check, classifier });
      this.#classifierStates.recordCache(check.session, cache);
      return verdict;
    } catch (error) {
      if (this.#isNotInstalled(error)) return {};
      if (!check.unattended && this.#mayRunUnchecked(check.action, error)) return {};
      return { effect: "deny", message: describeCallFailure(error as Error) };
    }
  }

  /** Reports a failed model request and returns what to do about it. */
  async handleFailure(
    sessionId: string,
    turn: Turn,
    error: RequestError,
  ): Promise<FailureDecision> {
    const session = this.getSession(sessionId);
    const parent = session.parent ? (this.sessions.get(session.parent) ?? {}) : undefined;
    const decision = await this.tryCall("failure", {
      id: sessionId,
      ...turn,
      error,
      preset: this.presets.getName(sessionId),
      session,
      parent,
      listed: this.models.ids,
    });
    if (decision.memory) {
      Object.assign(session, { memory: decision.memory, succeeded: false, prompted: false });
    }
    return decision;
  }

  /** Records that a model request of `sessionId` succeeded, which resets its retry count. */
  recordSuccess(sessionId: string): void {
    const session = this.sessions.get(sessionId);
    if (session) session.succeeded = true;
  }

  /** Runs one of `config.tools`. Throws its error, or OpenCode's own if that refused a request. */
  async runTool(
    call: OutputSource & { input: unknown },
    signal: AbortSignal,
    ask: AskUser,
  ): Promise<ToolOutput> {
    let refusal: unknown;
    const output = await this.call("run", call, {
      signal,
      ask: (request) =>
        ask(request).catch((error) => {
          refusal = error;
          throw error;
        }),
    });
    if (output.failed) throw refusal ?? new Error(output.text);
    return output;
  }

  /** Runs the `acp_run` tool and returns the external agent's answer. */
  async runAcpTask(input: unknown, options: CallOptions): Promise<string> {
    const reply = await this.call("acp", { input }, options);
    if (reply.error) throw new Error(reply.error);
    return reply.text ?? "";
  }

  /** Whether `action` may run although calling omos failed with `error`. */
  #mayRunUnchecked(action: string, error: unknown): boolean {
    return (
      isBinaryMissing(error) && !ACTIONS_REQUIRING_OMOS.includes(action) && !this.config.ceiling
    );
  }

  /** Whether `error` only means that the bridge came with a repository, to a user without omos. */
  #isNotInstalled(error: unknown): boolean {
    return isBinaryMissing(error) && !this.#expectsBinary;
  }
}
