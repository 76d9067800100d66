// Matches a host's permission check to the running tool calls that can have caused it.

export interface PendingCall {
  sessionId: string;
  callId: string;
  input: unknown;
  /** The action that the host will check. */
  action: string;
  /** The resources that the host will check, if they are known. */
  resources?: readonly string[] | null;
  /** Whether the call may run without a prompt. */
  isApproved: boolean;
  /** Whether the call needs a prompt even if the host's rules allow it. */
  needsPrompt: boolean;
}

export interface Check {
  sessionId: string;
  /** For a call inside a script, this is the script's ID, which parallel calls share. */
  callId?: string;
  action: string;
  resources: readonly string[];
}

function buildKey(sessionId: string, callId: string, input: unknown): string {
  return JSON.stringify([sessionId, callId, input]);
}

export class PendingCalls {
  readonly #calls = new Map<string, PendingCall>();

  get size(): number {
    return this.#calls.size;
  }

  add(call: PendingCall): void {
    this.#calls.set(buildKey(call.sessionId, call.callId, call.input), call);
  }

  remove(sessionId: string, callId: string, input: unknown): void {
    if (this.#calls.size > 0) this.#calls.delete(buildKey(sessionId, callId, input));
  }

  removeSession(sessionId: string): void {
    for (const [key, call] of this.#calls) {
      if (call.sessionId === sessionId) this.#calls.delete(key);
    }
  }

  /** Whether some call can have caused `check`, and every such call is approved. */
  isApproved(check: Check): boolean {
    const callers = this.#findCallers(check);
    return callers.length > 0 && callers.every((call) => call.isApproved);
  }

  /**
   * The same for a host without scripts, where only the call with the check's own ID can have
   * caused it.
   */
  isApprovedById(check: Check): boolean {
    return this.#findCallers(check).some((call) => call.callId === check.callId && call.isApproved);
  }

  /** Whether any call that can have caused `check` needs a prompt. */
  needsPrompt(check: Check): boolean {
    return this.#findCallers(check).some((call) => call.needsPrompt);
  }

  #findCallers({ sessionId, callId, action, resources }: Check): PendingCall[] {
    const sameAction = [...this.#calls.values()].filter(
      (call) => call.sessionId === sessionId && call.action === action,
    );
    const sameId = sameAction.filter((call) => call.callId === callId);
    const callers = sameId.length > 0 ? sameId : sameAction;

    // Resources rule a call out only if omos split some call's line exactly as the host did.
    const hasExactMatch = callers.some(
      (call) => call.resources?.join("\n") === resources.join("\n"),
    );
    if (!hasExactMatch) return callers;
    return callers.filter(
      (call) => !call.resources || call.resources.some((resource) => resources.includes(resource)),
    );
  }
}
