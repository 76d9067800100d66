// Runs `omos serve`: one process that starts on first use, and again if it exits.

import {
  ignoreWriteError,
  type OmosProcess,
  readLines,
  serializeLine,
  spawnOmos,
} from "./client.ts";
import type { Methods, Notification, StartParams } from "./serve-protocol.ts";

/** How many exits within `RESTART_WINDOW_MS` are followed by a restart. */
const MAX_RESTARTS = 5;
const RESTART_WINDOW_MS = 10_000;

export interface ServeOwner {
  buildStartParams(): StartParams;
  handleNotification(notification: Notification): void;
  /** Called after the server has exited. `isRestarted` says whether a new one runs. */
  handleExit?(isRestarted: boolean): void;
}

interface Response {
  id: number;
  result?: unknown;
  error?: { message: string };
}

export class ServeClient {
  readonly #owner: ServeOwner;
  readonly #spawn: typeof spawnOmos;
  readonly #pendingRequests = new Map<number, PromiseWithResolvers<unknown>>();
  #process?: Promise<OmosProcess>;
  #lastRequestId = 0;
  #exitTimes: number[] = [];
  #isStopped = false;

  constructor(owner: ServeOwner, spawn = spawnOmos) {
    this.#owner = owner;
    this.#spawn = spawn;
  }

  /** Starts the server, and returns the result of `start`. */
  start(): Promise<Methods["start"]["result"]> {
    this.#process = this.#spawn("serve");
    this.#readMessages(this.#process)
      .catch(() => {})
      .then(() => this.#handleExit());
    return this.request("start", this.#owner.buildStartParams());
  }

  /** Calls `method`. Rejects if it fails, or if the server exits first. */
  request<Name extends keyof Methods>(
    method: Name,
    params: Methods[Name]["params"],
  ): Promise<Methods[Name]["result"]> {
    const id = ++this.#lastRequestId;
    const response = Promise.withResolvers<unknown>();
    this.#pendingRequests.set(id, response);
    this.#sendMessage({ id, method, params });
    return response.promise as Promise<Methods[Name]["result"]>;
  }

  notify<Name extends keyof Methods>(method: Name, params: Methods[Name]["params"]): void {
    this.#sendMessage({ method, params });
  }

  /** Ends the server's input, at which it exits. */
  stop(): void {
    this.#isStopped = true;
    ignoreWriteError(async () => (await this.#process)?.stdin.end());
  }

  #sendMessage(message: object): void {
    if (this.#isStopped) return;
    if (!this.#process) this.start().catch(() => {});
    const line = serializeLine({ jsonrpc: "2.0", ...message });
    ignoreWriteError(async () => (await this.#process)?.stdin.write(line));
  }

  async #readMessages(process: Promise<OmosProcess>): Promise<void> {
    const { stdout, stderr } = await process;
    // A full pipe would block a server that logs.
    Array.fromAsync(stderr, () => {}).catch(() => {});
    for await (const line of readLines(stdout)) {
      const message: Response | Notification = JSON.parse(line);
      if ("method" in message) {
        this.#owner.handleNotification(message);
        continue;
      }
      const request = this.#pendingRequests.get(message.id);
      this.#pendingRequests.delete(message.id);
      if (message.error) request?.reject(new Error(message.error.message));
      else request?.resolve(message.result);
    }
  }

  #handleExit(): void {
    this.#process?.then((process) => process.kill()).catch(() => {});
    this.#process = undefined;
    for (const request of this.#pendingRequests.values()) {
      request.reject(new Error("`omos serve` has exited"));
    }
    this.#pendingRequests.clear();

    const now = Date.now();
    this.#exitTimes = [...this.#exitTimes.filter((time) => now - time < RESTART_WINDOW_MS), now];
    const isRestarted = !this.#isStopped && this.#exitTimes.length <= MAX_RESTARTS;
    if (isRestarted) this.start().catch(() => {});
    this.#owner.handleExit?.(isRestarted);
  }
}
