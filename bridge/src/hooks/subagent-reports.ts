// What omos adds to a subagent's prompt and to its result.

import type { Bridge } from "../bridge.ts";
import type { JobHost } from "../jobs.ts";

interface Run {
  parent: string;
  /** The state of the work tree when the run started. */
  snapshot: unknown;
  /** Set once the run has ended, or its result has arrived. */
  report?: Promise<string | undefined>;
  /** Whether a request of the parent has had the report. */
  isDelivered?: boolean;
}

export class SubagentReports {
  readonly #bridge: Bridge;
  /** By the subagent's session ID. */
  readonly #runs = new Map<string, Run>();

  constructor(bridge: Bridge) {
    this.#bridge = bridge;
  }

  /** Handles a prompt for `agent` in the session `id`, and returns any text to append to it. */
  async startRun(
    id: string,
    agent: string | undefined,
    host: JobHost,
  ): Promise<string | undefined> {
    const parent = this.#bridge.sessions.get(id)?.parent;
    if (!parent) return undefined;
    const previous = this.#runs.get(id);
    if (this.#bridge.hasHook("changed-files") && (!previous || previous.report)) {
      const { snapshot } = await this.#bridge.tryCall("hook", { hook: "snapshot" });
      if (snapshot) this.#runs.set(id, { parent, snapshot });
    }

    if (!agent || agent !== this.#bridge.config.council) return undefined;
    const siblings = await host.listChildren(parent, (childId) => childId !== id);
    const children = siblings.filter((child) => child.id !== id);
    return (await this.#bridge.tryCall("hook", { hook: "council", children })).text;
  }

  /** Returns the list of changed files for the result of the subagent `id`, if it has one. */
  async takeReport(id: unknown): Promise<string | undefined> {
    const run = this.#runs.get(String(id));
    this.#runs.delete(String(id));
    return run && this.#buildReport(run);
  }

  /** Returns the reports on the ended subagents of `parent` whose results were not tool output. */
  async listBackgroundReports(parent: string): Promise<string[]> {
    const texts: string[] = [];
    for (const [id, run] of this.#runs) {
      const report = run.parent === parent && (await run.report);
      if (!report) continue;
      texts.push(`About task ${id}, ${report}`);
      run.isDelivered = true;
    }
    return texts;
  }

  /** Starts the report on the session `id`, and frees those that it has received. */
  endTurn(id: string): void {
    const ownRun = this.#runs.get(id);
    if (ownRun) this.#buildReport(ownRun);
    for (const [childId, run] of this.#runs) {
      if (run.parent === id && run.isDelivered) this.#runs.delete(childId);
    }
  }

  removeSession(id: string): void {
    this.#runs.delete(id);
  }

  #buildReport(run: Run): Promise<string | undefined> {
    const event = { hook: "changes", snapshot: run.snapshot } as const;
    run.report ??= this.#bridge.tryCall("hook", event).then(({ text }) => text);
    return run.report;
  }
}
