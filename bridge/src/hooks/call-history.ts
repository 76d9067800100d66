// Counts how often a session has repeated one tool call with one result.

/** A run of identical calls. */
interface Repetition {
  call: string;
  output: string;
  count: number;
  warning?: string;
}

/** Serializes a call so that the order of its keys does not matter. */
function serializeCall(tool: string, input: unknown): string {
  return JSON.stringify([tool, input], (_key, value) =>
    value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value,
  );
}

export class CallHistory {
  /** The latest run of each session, by session ID. */
  readonly #repetitions = new Map<string, Repetition>();

  /** Returns how many calls directly before this one were the same. Any other call ends the run. */
  countRepeats(sessionId: string, tool: string, input: unknown): number {
    const repetition = this.#repetitions.get(sessionId);
    if (repetition?.call === serializeCall(tool, input)) return repetition.count;
    this.#repetitions.delete(sessionId);
    return 0;
  }

  /** Sets the text that the session's next call gets if it continues the run. */
  setWarning(sessionId: string, warning: string): void {
    const repetition = this.#repetitions.get(sessionId);
    if (repetition) repetition.warning = warning;
  }

  /** Records a finished call, and returns the warning to append to its `output`, if any. */
  recordOutput(
    sessionId: string,
    tool: string,
    input: unknown,
    output: unknown,
  ): string | undefined {
    const next = { call: serializeCall(tool, input), output: JSON.stringify(output), count: 1 };
    const previous = this.#repetitions.get(sessionId);
    const isRepeat = previous?.call === next.call && previous.output === next.output;
    this.#repetitions.set(sessionId, isRepeat ? { ...next, count: previous.count + 1 } : next);
    return isRepeat ? previous.warning : undefined;
  }

  removeSession(sessionId: string): void {
    this.#repetitions.delete(sessionId);
  }
}
