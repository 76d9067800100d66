// Reports subagents to `omos serve`, carries out its decisions, and runs the task tools.

import type { Bridge } from "./bridge.ts";
import type { ChildSession, JsonObject, Turn } from "./protocol.ts";
import { ServeClient, type ServeOwner } from "./serve-client.ts";
import type { JobEvent, JobRecord, Notification, StartParams } from "./serve-protocol.ts";

/** How many of a session's latest children the task tools see. */
export const MAX_CHILDREN = 100;

/** The session operations that differ between OpenCode versions. */
export interface JobHost {
  cancelSession(sessionId: string): Promise<unknown>;
  /** Adds a message that the user did not write. `wake` starts a turn for it. */
  addMessage(sessionId: string, text: string, wake: boolean): Promise<unknown>;
  /** Lists the children, the latest first. Only those that are `isDetailed` have their text. */
  listChildren(parentId: string, isDetailed: (id: string) => boolean): Promise<ChildSession[]>;
  answerQuestions(sessionId: string, answers: string[]): Promise<unknown>;
}

export class Jobs implements ServeOwner {
  readonly #bridge: Bridge;
  readonly #host: JobHost;
  readonly #server: ServeClient;
  /** By session ID. */
  readonly #jobs = new Map<string, JobRecord>();
  /** The model requests that wait for a slot, by session ID. */
  readonly #admissions = new Map<string, PromiseWithResolvers<void>>();
  /** The sessions that were started in the background. The job can begin before or after that. */
  readonly #backgroundIds = new Set<string>();
  /** The sessions that `task_cancel` is stopping. */
  readonly #cancelledIds = new Set<string>();
  /** The sessions that have started a background job. */
  readonly #parentIds = new Set<string>();

  constructor(bridge: Bridge, host: JobHost, spawn?: ConstructorParameters<typeof ServeClient>[1]) {
    this.#bridge = bridge;
    this.#host = host;
    this.#server = new ServeClient(this, spawn);
  }

  /** Waits until the session `id` may send a request. A top-level session never waits. */
  async waitForSlot(id: string, turn: Turn): Promise<void> {
    const parent = this.#bridge.sessions.get(id)?.parent;
    if (!parent || !this.#bridge.config.jobs?.supervise) return;
    const background = this.#backgroundIds.has(id);
    const job = { ...this.#jobs.get(id), id, parent, ...turn, background };
    const admission = this.#admissions.get(id) ?? Promise.withResolvers<void>();
    this.#jobs.set(id, job);
    this.#admissions.set(id, admission);
    this.#server.notify("job", { type: "request", ...job });
    await admission.promise;
  }

  /** Frees the slot of the session `id` until its next request, for a subagent of its own. */
  suspendJob(id: string): void {
    const job = this.#jobs.get(id);
    if (!job) return;
    job.running = false;
    this.#server.notify("job", { type: "suspend", id });
  }

  /** Whether the parent `sessionId` must wait for the subagent that it is about to start. */
  async isForeground(sessionId: string, agent: unknown, model?: unknown): Promise<boolean> {
    if (!this.#bridge.config.jobs?.checkDelegation) return false;
    const parentModel = this.#bridge.sessions.get(sessionId)?.turn?.model;
    const preset = this.#bridge.presets.getName(sessionId);
    const fields = { agent, model: model || undefined, parentModel, preset };
    return (await this.#bridge.tryCall("delegate", fields)).foreground ?? false;
  }

  markBackground(id: string, parentId: string): void {
    if (!this.#bridge.config.jobs?.supervise) return;
    this.#backgroundIds.add(id);
    this.#parentIds.add(parentId);
    const job = this.#jobs.get(id);
    if (job) job.background = true;
    this.#reportJobEvent({ type: "background", id });
  }

  reportQuestion(id: string, question: string): void {
    this.#reportJobEvent({ type: "question", id, question });
  }

  /** Ends the job of the session `id`, if it has one. `stopped` says that it was cancelled. */
  endJob(id: string, stopped: boolean): void {
    const isCancelledByParent = this.#cancelledIds.delete(id);
    this.#reportJobEvent({ type: "end", id, stopped: stopped && !isCancelledByParent });
    this.#jobs.delete(id);
    this.#backgroundIds.delete(id);
    this.#releaseRequest(id);
  }

  /** Reports that the session `id` has ended its turn, if it has had background jobs. */
  async reportIdle(id: string, listOpenTodos: () => Promise<string[]>): Promise<void> {
    if (!this.#parentIds.has(id)) return;
    this.#server.notify("job", { type: "idle", id, todos: await listOpenTodos() });
  }

  reportBusy(id: string): void {
    if (this.#parentIds.has(id)) this.#server.notify("job", { type: "busy", id });
  }

  /** Frees the state of a deleted session. */
  removeSession(id: string): void {
    this.endJob(id, false);
    this.reportBusy(id);
    this.#parentIds.delete(id);
  }

  /** Runs the task tool `tool` for the session `sessionId`, and returns its output. */
  async runTool(tool: string, input: JsonObject, sessionId: string): Promise<string> {
    const children = await this.#host.listChildren(sessionId, (id) => id === input.task_id);
    for (const child of children) {
      if (this.#admissions.has(child.id)) child.state = "queued";
    }
    const reply = await this.#bridge.call("task", { tool, input, children });
    if (reply.failed) throw new Error(reply.text);
    if (reply.cancel) {
      // The caller needs no message about its own cancellation.
      this.#cancelledIds.add(reply.cancel);
      await this.#host.cancelSession(reply.cancel);
    }
    if (reply.answers) await this.#host.answerQuestions(String(input.task_id), reply.answers);
    return reply.text ?? "";
  }

  stop(): void {
    this.#server.stop();
  }

  buildStartParams(): StartParams {
    return { ...this.#bridge.envelope, jobs: [...this.#jobs.values()] };
  }

  handleNotification({ method, params: action }: Notification): void {
    if (method !== "job") return;
    if (action.type === "cancel") {
      this.#host.cancelSession(action.id).catch(() => {});
    } else if (action.type === "tell") {
      this.#host.addMessage(action.id, action.text, action.wake).catch(() => {});
    } else {
      const job = this.#jobs.get(action.id);
      if (job) Object.assign(job, { running: true, startedAt: action.startedAt });
      this.#releaseRequest(action.id);
    }
  }

  /** Repeats the waiting requests. Without a server they proceed, so that no session hangs. */
  handleExit(isRestarted: boolean): void {
    for (const id of [...this.#admissions.keys()]) {
      const job = this.#jobs.get(id);
      if (isRestarted && job) this.#server.notify("job", { type: "request", ...job });
      else this.#releaseRequest(id);
    }
  }

  #reportJobEvent(event: JobEvent): void {
    if (this.#jobs.has(event.id)) this.#server.notify("job", event);
  }

  #releaseRequest(id: string): void {
    this.#admissions.get(id)?.resolve();
    this.#admissions.delete(id);
  }
}
