// Stores what omos's classifier needs to know about each session.

import type { ClassifierState, JsonObject } from "./protocol.ts";

export class ClassifierStates {
  readonly #states = new Map<string, ClassifierState>();

  get(sessionId: string): ClassifierState | undefined {
    return this.#states.get(sessionId);
  }

  /** Records the user's latest message. A subagent gets that of its parent session. */
  recordPrompt(sessionId: string, parentId: string | undefined, text: string | undefined): void {
    const userMessage = parentId ? this.get(parentId)?.userMessage : text;
    if (userMessage) this.#states.set(sessionId, { ...this.get(sessionId), userMessage });
  }

  recordCache(sessionId: string, cache: JsonObject | undefined): void {
    if (cache) this.#states.set(sessionId, { ...this.get(sessionId), cache });
  }

  removeSession(sessionId: string): void {
    this.#states.delete(sessionId);
  }
}
