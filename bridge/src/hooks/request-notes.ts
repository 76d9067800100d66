// The texts that are added to a model request, and never stored in its session.

import type { Bridge } from "../bridge.ts";

interface SessionNotes {
  /** The path of the `/deepwork` notes that the session used last. */
  deepworkNotes?: string;
  /** Whether it was compacted since its previous request. */
  isCompacted?: boolean;
  languageRule?: string;
  hasDrifted?: boolean;
}

/** A request, as far as the hooks read it. */
export interface RequestFacts {
  sessionId: string;
  agent: string;
  model: string;
  /** Returns the text of the latest message from `role` that has any. */
  findLastText(role: "user" | "assistant"): string;
}

export class RequestNotes {
  readonly #bridge: Bridge;
  readonly #sessions = new Map<string, SessionNotes>();

  constructor(bridge: Bridge) {
    this.#bridge = bridge;
  }

  recordDeepworkNotes(sessionId: string, path: string): void {
    this.#getSession(sessionId).deepworkNotes = path;
  }

  recordCompaction(sessionId: string): void {
    this.#bridge.cacheMonitor.removeSession(sessionId);
    this.#getSession(sessionId).isCompacted = true;
  }

  /** Returns the text that ends `request`, which is empty if there is none. */
  async buildReminder(request: RequestFacts): Promise<string> {
    const { sessionId, agent } = request;
    const texts = [
      this.#bridge.getRequestSettings(agent, sessionId).reminder,
      await this.#updateLanguageRule(request),
      ...(await this.#bridge.reports.listBackgroundReports(sessionId)),
      await this.#takeGoalReminder(sessionId),
    ];
    return texts.filter(Boolean).join("\n\n");
  }

  /** Returns the addition to the system prompt. `buildReminder` must have run for the request. */
  buildInstructions(sessionId = ""): string {
    const texts = [this.#bridge.config.instructions, this.#sessions.get(sessionId)?.languageRule];
    return texts.filter(Boolean).join("\n\n");
  }

  removeSession(sessionId: string): void {
    this.#sessions.delete(sessionId);
  }

  #getSession(sessionId: string): SessionNotes {
    const session = this.#sessions.get(sessionId) ?? {};
    this.#sessions.set(sessionId, session);
    return session;
  }

  /** Stores the language rule for `request`, and returns the stronger one if it applies. */
  async #updateLanguageRule(request: RequestFacts): Promise<string | undefined> {
    if (!this.#bridge.hasHook("language-rule")) return undefined;
    const session = this.#getSession(request.sessionId);
    const { text, reminder } = await this.#bridge.tryCall("hook", {
      hook: "language",
      model: request.model,
      userText: request.findLastText("user"),
      modelText: request.findLastText("assistant"),
      drifted: session.hasDrifted ?? false,
    });
    session.languageRule = text;
    session.hasDrifted = Boolean(reminder);
    return reminder;
  }

  async #takeGoalReminder(sessionId: string): Promise<string | undefined> {
    const session = this.#sessions.get(sessionId);
    if (!session?.isCompacted) return undefined;
    session.isCompacted = false;
    const notes = session.deepworkNotes;
    return notes && (await this.#bridge.tryCall("hook", { hook: "goal", notes })).text;
  }
}
