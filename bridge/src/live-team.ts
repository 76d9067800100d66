// Stores what omos has said about the team of one directory, for as long as OpenCode runs.

import type { HostModel, TeamChanges, TeamEvent, TeamReply, Turn } from "./protocol.ts";
import { parseModel } from "./request.ts";

export class LiveTeam {
  /** What to apply over OpenCode's config, if anything. */
  changes?: TeamChanges;
  /** Identifies the team that `changes` result in. It is unset while omos applies no team. */
  revision?: string;
  #memory?: unknown;
  /** The configured model of each session's agent at its previous prompt, by session ID. */
  readonly #agentModels = new Map<string, string | undefined>();

  /** Returns the fields of a `start` event, or with `sessionId` those of a `prompt` event. */
  buildEvent(sessionId?: string, turn: Partial<Turn> = {}): TeamEvent {
    const previousAgentModel = sessionId && this.#agentModels.get(sessionId);
    return { memory: this.#memory, ...turn, previousAgentModel };
  }

  /** Stores `reply`. Returns whether the previous team stays, since the config is broken. */
  storeReply(reply: TeamReply | undefined): boolean {
    this.#memory = reply?.memory ?? this.#memory;
    if (reply?.keep && this.revision) return true;
    this.changes = reply?.changes;
    this.revision = reply?.revision;
    return false;
  }

  /** Records that the session `sessionId` has seen the agent's model in `reply`. */
  recordAgentModel(sessionId: string, reply: TeamReply | undefined): void {
    if (reply?.agentModel) this.#agentModels.set(sessionId, reply.agentModel);
  }

  removeSession(sessionId: string): void {
    this.#agentModels.delete(sessionId);
  }
}

/** Returns the model to which `reply` switches the session, if it does. */
export function findModelSwitch(reply: TeamReply | undefined): HostModel | undefined {
  return reply?.switchModel && reply.agentModel ? parseModel(reply.agentModel) : undefined;
}
