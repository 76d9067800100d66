// The messages to and from `omos serve`. `src/runtime/serve.rs` has the other side.

import type { Envelope, HostModel } from "./protocol.ts";

/** One run of a subagent. */
export interface JobRecord {
  /** The subagent's session. */
  id: string;
  parent: string;
  agent: string;
  model: string;
  background?: boolean;
  /** When the job first received a slot. */
  startedAt?: string;
  /** Whether it holds a slot. */
  running?: boolean;
}

export type JobEvent =
  | ({ type: "request" } & JobRecord)
  | { type: "suspend" | "background" | "busy"; id: string }
  | { type: "question"; id: string; question: string }
  | { type: "end"; id: string; stopped: boolean }
  | { type: "idle"; id: string; todos: string[] };

export type JobAction =
  | { type: "admit"; id: string; startedAt: string }
  | { type: "cancel"; id: string }
  | { type: "tell"; id: string; text: string; wake: boolean };

export interface SessionRecord {
  id: string;
  parent?: string;
  title?: string;
  agent?: string;
  /** The model of its latest request, as `provider/model#variant`. */
  model?: string;
  /** In USD, without its subagents. */
  cost?: number;
  running?: boolean;
  /** The preset that it has selected for itself. */
  preset?: string | null;
}

export type TuiEvent =
  | { type: "focus"; id?: string }
  | ({ type: "session" } & SessionRecord)
  | { type: "delete"; id: string }
  | { type: "text"; id: string; text?: string }
  | { type: "tool"; id: string; tool: string; input: unknown };

/** Text in one color, which is `#RRGGBB` or the name of a color of the theme. */
export interface Span {
  text: string;
  color: string;
}

export type TuiUpdate = { type: "sidebar"; lines: Span[][] } | { type: "notice"; message: string };

export type CommandName = "preset" | "subagent" | "killall";

export interface TuiFeatures {
  sidebar: boolean;
  commands: CommandName[];
}

export interface PresetEntry {
  name: string;
  label: string;
  description: string;
  /** The model of each agent. */
  models: Record<string, HostModel | undefined>;
  /** What a session does not get from it. */
  caveat?: string;
}

/** The state from which a new server continues. */
export interface StartParams extends Envelope {
  jobs?: JobRecord[];
  tui?: {
    connection: { executable: string; arguments: string[]; url?: string };
    focus?: string;
    sessions: SessionRecord[];
  };
}

/** The parameters and the result of each method. */
export interface Methods {
  start: { params: StartParams; result: TuiFeatures | null };
  job: { params: JobEvent; result: null };
  tui: { params: TuiEvent; result: null };
  listPresets: {
    params: object;
    result: { presets: PresetEntry[]; default: string | null; sessionPresets: boolean };
  };
  applyPreset: { params: { name: string }; result: { applied: boolean; message: string } };
}

export type Notification =
  { method: "job"; params: JobAction } | { method: "tui"; params: TuiUpdate };
