// The preset that a session has selected for itself, which is stored in its metadata.

import type { Bridge } from "./bridge.ts";
import type { HostModel, JsonObject, PresetReply, Turn } from "./protocol.ts";

const METADATA_KEY = "omos";

export interface PresetSelection {
  /** `null` returns to the default preset. */
  preset: string | null;
  /** A model that the client sends although the user has not chosen it for this session. */
  replaces?: string;
}

export function readSelection(metadata: JsonObject | undefined): PresetSelection | undefined {
  return metadata?.[METADATA_KEY] as PresetSelection | undefined;
}

/** Returns `metadata` with `selection` added. */
export function addSelection<Metadata extends JsonObject>(
  metadata: Metadata | undefined,
  selection: PresetSelection,
): Metadata {
  return { ...metadata, [METADATA_KEY]: selection } as unknown as Metadata;
}

interface AppliedPreset extends PresetReply {
  name?: string;
  /** The agent to which the settings belong. It is unset for the default agent. */
  agent?: string;
}

export class SessionPresets {
  readonly #bridge: Bridge;
  /** By session ID. */
  readonly #applied = new Map<string, AppliedPreset>();

  constructor(bridge: Bridge) {
    this.#bridge = bridge;
  }

  getName(sessionId: string): string | undefined {
    return this.#applied.get(sessionId)?.name;
  }

  /** Returns what the preset of `sessionId` sets for `agent`, if that is the agent of its turn. */
  find(sessionId: string, agent: string): PresetReply | undefined {
    const applied = this.#applied.get(sessionId);
    return (applied?.agent ?? agent) === agent ? applied : undefined;
  }

  /** Applies `selection` to the next `turn` of `sessionId`, and returns its model and any notice. */
  async apply(
    sessionId: string,
    selection: PresetSelection | undefined,
    turn: Partial<Turn>,
  ): Promise<{ model?: HostModel; notice?: string }> {
    this.#applied.delete(sessionId);
    if (!selection || !this.#bridge.config.sessionPresets) return {};
    const parent = this.#bridge.sessions.get(sessionId)?.parent;
    const reply = await this.#bridge.tryCall("preset", {
      ...turn,
      preset: selection.preset,
      replaces: parent ? undefined : selection.replaces,
      parentModel: parent && this.#bridge.sessions.get(parent)?.turn?.model,
    });
    if (reply.settings && selection.preset) {
      this.#applied.set(sessionId, { ...reply, name: selection.preset, agent: turn.agent });
    }
    return parent ? { model: reply.model } : reply;
  }

  removeSession(sessionId: string): void {
    this.#applied.delete(sessionId);
  }
}
