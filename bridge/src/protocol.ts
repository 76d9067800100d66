// The messages between the bridge and `omos hook`. `src/runtime/protocol.rs` has the other side.
//
// Released bridges stay in users' dotfiles, so a field may be added here, but never renamed.

export type JsonObject = Record<string, unknown>;

/** Sent with every event. */
export interface Envelope {
  host: "v1" | "v2";
  directory: string;
  /** Whether the host is v2's background service, whose environment is that of its first client. */
  service: boolean;
  /** Says that the bridge can apply a live team. */
  live: true;
}

/** A model as both hosts accept it. */
export interface HostModel {
  providerID: string;
  id: string;
  variant?: string;
}

/** The agent of a model request, and its model as `provider/model#variant`. */
export interface Turn {
  agent: string;
  model: string;
}

/** A session's fallback state, which the bridge stores and returns to omos unchanged. */
export interface FallbackState {
  /** The sampling parameters that a model rejected, by `provider/model`. */
  refused: Record<string, string[] | undefined>;
}

export interface SessionState {
  /** The ID of the parent session. */
  parent?: string;
  turn?: Turn;
  memory?: FallbackState;
  /** Whether a request succeeded since `memory` was stored. */
  succeeded?: boolean;
  /** Whether no user wrote the message that started its turn. */
  synthetic?: boolean;
  /** Whether a prompt arrived since `memory` was stored. */
  prompted?: boolean;
}

/** How one agent's model requests are changed. */
export interface RequestSettings {
  sampling?: { temperature?: number; topP?: number; maxTokens?: number };
  /** Provider options. */
  options?: JsonObject;
  /** Fields for the body of a chat-completions request. */
  body?: JsonObject;
  /** The agent's keys that v1 would send to the provider unchecked. */
  drop?: string[];
  reminder?: string;
  watchFailures?: boolean;
}

/** The fields of `start` and `prompt`. */
export interface TeamEvent extends Partial<Turn> {
  /** The `memory` of the previous reply. */
  memory?: unknown;
  /** The `agentModel` that the session last saw. */
  previousAgentModel?: string;
}

/** What replaces parts of OpenCode's config, in the syntax of the running version. */
export interface TeamChanges {
  /** The definition of each agent to replace, or `null` to remove it. */
  agents: Record<string, JsonObject | null>;
  /** `null` lets OpenCode choose. */
  defaultAgent: string | null;
  /** The definition of each MCP server to add, or `null` to remove it. */
  servers: Record<string, object | null>;
}

export interface TeamReply {
  /** What the bridge stores and returns to omos unchanged. */
  memory: unknown;
  /** Whether the config is broken, so that the previous changes stay. */
  keep?: boolean;
  /** The hash of the team that `changes` result in. */
  revision: string;
  changes?: TeamChanges;
  /** The model that the config gives the agent of the prompt, as `provider/model#variant`. */
  agentModel?: string;
  /** Whether the session switches to `agentModel`. */
  switchModel?: boolean;
}

export interface ToolSchema {
  description: string;
  input: { type: "object"; properties: JsonObject };
}

export type HookName =
  | "tool-loop-guard"
  | "absolute-path-rescue"
  | "search-path-guard"
  | "deepwork-goal"
  | "cache-monitor"
  | "image-routing"
  | "language-rule"
  | "changed-files";

/** The input tokens of one model request. */
export interface RequestUsage extends Turn {
  /** In milliseconds since 1970. */
  time: number;
  uncached: number;
  cached: number;
}

export type HookEvent =
  | { hook: "goal"; notes: string }
  | { hook: "cache"; session: string; requests: RequestUsage[] }
  | { hook: "image"; session: string; name?: string; mime: string; data: string }
  | { hook: "language"; model: string; userText: string; modelText: string; drifted: boolean }
  | { hook: "snapshot" }
  | { hook: "changes"; snapshot: unknown }
  | { hook: "council"; children: ChildSession[] };

export interface ToolOutput {
  /** The output, or the error message. */
  text?: string;
  failed?: boolean;
  /** An image that accompanies the text, with a `data:` URL. */
  image?: { mime: string; url: string };
}

export interface JobFeatures {
  /** The task tools, by name. */
  tools: Record<string, ToolSchema>;
  /** Whether `omos serve` follows each subagent. */
  supervise?: boolean;
  /** Whether each delegation goes through the `delegate` event. */
  checkDelegation?: boolean;
  /** The headers of a turn that no user started, by provider. */
  continuationHeaders?: Record<string, Record<string, string> | undefined>;
}

export interface ChildSession {
  id: string;
  agent?: string;
  title?: string;
  state: "queued" | "running" | "finished" | "failed" | "cancelled";
  /** The latest text. */
  text?: string;
  /** The unanswered questions. */
  questions?: string[];
}

/** What a session's own preset replaces in one turn. */
export interface PresetReply {
  model?: HostModel;
  /** Unset if the preset does not apply. */
  settings?: RequestSettings;
  credentials?: Record<string, string>;
  notice?: string;
}

/** What omos computes at each prompt, so that a model request needs no call to it. */
export interface RuntimeConfig {
  agents?: Record<string, RequestSettings | undefined>;
  /** The settings of every agent that `agents` lacks. */
  others?: RequestSettings;
  /** The active profiles' instructions for the system prompt. */
  instructions?: string;
  /** Whether an active profile limits any action. */
  ceiling?: boolean;
  /** Whether tool output goes through the `output` event. */
  redact?: boolean;
  /** Whether each call needs its session's `ClassifierState`. */
  classifier?: boolean;
  /** Whether any agent has a fallback chain or an `on_error_command`. */
  watchFailures?: boolean;
  /** Whether any agent has `body` settings. */
  editBodies?: boolean;
  /** The definition of the `acp_run` tool, if an ACP agent is configured. */
  acp?: ToolSchema;
  /** The tools that the `run` event handles, by name. */
  tools?: Record<string, ToolSchema>;
  hooks?: HookName[];
  /** The agent that receives the council's answers. */
  council?: string;
  /** Unset if the bridge leaves delegation alone. */
  jobs?: JobFeatures;
  /** Whether a session's metadata can select a preset. */
  sessionPresets?: boolean;
  /** The one provider that may receive an option, by agent and then by the option's key. */
  credentials?: Record<string, Record<string, string> | undefined>;
  /** Unset unless the bridge applies the team. */
  team?: TeamReply;
  notices?: string[];
}

/** What the bridge stores for the classifier in one session. */
export interface ClassifierState {
  userMessage?: string;
  /** The `cache` of the session's latest reply. */
  cache?: JsonObject;
}

/** The tool output that one `output` event is about. */
export interface OutputSource {
  session: string;
  agent?: string;
  tool: string;
}

export interface ToolCall {
  session: string;
  agent?: string;
  tool: string;
  input: unknown;
  /** Requests `action` and `resources` in the reply. */
  tracked?: boolean;
  /** The value of that field in the reply to `config`. */
  classifierRules?: boolean;
  /** How many calls directly before this one had its tool and input, and one same output. */
  repeats?: number;
}

export interface ToolVerdict {
  /** The reason why the call must not run. */
  refuse?: string;
  /** The action to allow if the host would ask. */
  approve?: string;
  /** The action to ask about if the host would allow it. */
  question?: string;
  /** The action to ask about now, since the host makes no check of its own. */
  confirm?: string;
  /** The action that the host will check. */
  action?: string;
  /** The resources that the host will check, if omos knows them. */
  resources?: string[] | null;
  /** The fields that replace those of the call's input. */
  input?: JsonObject;
  /** The text to append to the output, if that is the same again. */
  warning?: string;
  /** The notes of `/deepwork`, if the call reads or writes them. */
  notes?: string;
}

export type Effect = "allow" | "ask" | "deny";

export interface PermissionCheck {
  session: string;
  agent?: string;
  action: string;
  resources: readonly string[];
  effect: Effect;
  /** Whether the check authorizes an automation. */
  unattended?: boolean;
  /** An automation's whole shell line. */
  command?: string;
  /** The start of an API request's body. */
  body?: string;
  /** The unified diffs of an edit. */
  patches?: string[];
}

export interface PermissionVerdict {
  effect?: Effect;
  message?: string;
}

export interface RequestError {
  status?: number;
  /** v2's classification, such as `provider.rate-limit`. */
  type?: string;
  body: string;
  headers?: Record<string, string>;
  /** Whether the host will not retry. */
  final?: boolean;
}

export interface FailureDecision {
  action?: "retry" | "switch" | "stop";
  /** The model to switch to. */
  model?: HostModel;
  /** In milliseconds. */
  delay?: number;
  notice?: string;
  memory?: FallbackState;
}

/** The fields and the reply of each event. */
export interface Events {
  start: { fields: TeamEvent; reply: RuntimeConfig };
  prompt: { fields: TeamEvent; reply: RuntimeConfig };
  config: {
    fields: { permission: unknown; agent: JsonObject; servers: string[]; acp: boolean };
    reply: { permissions?: Record<string, JsonObject>; classifierRules?: boolean };
  };
  tool: {
    fields: ToolCall & { classifier?: ClassifierState; hooks?: HookName[] };
    reply: ToolVerdict & ClassifierState;
  };
  permission: {
    fields: PermissionCheck & { classifier?: ClassifierState };
    reply: PermissionVerdict & ClassifierState;
  };
  output: { fields: OutputSource & { texts: string[] }; reply: { texts?: string[] } };
  failure: {
    fields: Turn & {
      id: string;
      error: RequestError;
      session: SessionState;
      parent?: SessionState;
      listed: string[];
    };
    reply: FailureDecision;
  };
  select: {
    fields: Partial<Turn> & {
      id: string;
      session: SessionState;
      parent?: SessionState;
      /** The IDs of the models that OpenCode can use. */
      listed: string[];
      continuation?: boolean;
    };
    reply: { model?: HostModel | null; notice?: string; memory?: FallbackState };
  };
  preset: {
    fields: Partial<Turn> & { replaces?: string; parentModel?: string };
    reply: PresetReply;
  };
  delegate: {
    fields: { agent: unknown; model?: unknown; parentModel?: string };
    reply: { foreground?: boolean };
  };
  task: {
    fields: { tool: string; input: JsonObject; children: ChildSession[] };
    reply: { text?: string; failed?: boolean; cancel?: string; answers?: string[] };
  };
  run: { fields: OutputSource & { input: unknown }; reply: ToolOutput };
  hook: { fields: HookEvent; reply: { text?: string; reminder?: string; snapshot?: unknown } };
  models: { fields: { models: JsonObject[] }; reply: object };
  acp: { fields: { input: unknown }; reply: { text?: string; error?: string } };
}

export type EventName = keyof Events;
/** `preset` is the one that the event's session has selected for itself. */
export type Fields<Name extends EventName> = Events[Name]["fields"] & { preset?: string | null };
export type Reply<Name extends EventName> = Events[Name]["reply"];

/**
 * A line that omos writes before the reply of a long call. A question is answered with a line
 * `true` or `false`.
 */
export interface InterimMessage extends Partial<PermissionRequest> {
  progress?: string;
}

/** An action for OpenCode to check against its rules. */
export interface PermissionRequest {
  /** The action. */
  ask: string;
  resource: string;
  /** The unified diff of an edit. */
  patch?: string;
  /** Why the user is asked even if the rules allow the action. */
  reason?: string;
}
