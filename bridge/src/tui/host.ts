// The TUI operations that differ between OpenCode versions.

import type { Envelope } from "../protocol.ts";
import type { PresetEntry, SessionRecord } from "../serve-protocol.ts";

export interface Choice {
  title: string;
  value: string;
  description?: string;
}

export interface TuiHost {
  version: Envelope["host"];
  directory: string;
  /** The URL at which another process can reach v1's server. */
  url?: string;
  /** Returns the ID of the displayed session. */
  getFocus(): string | undefined;
  /** Returns the theme's color `name`, or `name` itself if it is `#RRGGBB`. */
  getColor(name: string): unknown;
  showToast(message: string, variant?: "info" | "warning"): void;
  /** Returns the value that the user picks, or `undefined` if they cancel. */
  select(title: string, choices: Choice[], current?: string): Promise<string | undefined>;

  loadSession(sessionId: string): Promise<SessionRecord>;
  listChildIds(sessionId: string): Promise<string[]>;
  /** Creates an empty session, and returns its ID. */
  createSession(): Promise<string>;
  openSession(sessionId: string): void;
  cancelSession(sessionId: string): Promise<unknown>;
  /** Makes `session` use `preset`: as its own, or as the default that it follows. */
  savePreset(session: SessionRecord, preset: PresetEntry, isOwn: boolean): Promise<void>;
  /** Makes OpenCode load a changed default preset, if it does not do so by itself. */
  reloadTeam?(): Promise<void>;
}
