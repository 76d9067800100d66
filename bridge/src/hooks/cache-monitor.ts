// Collects each session's token counts, which omos checks for cache misses when a turn ends.

import type { Bridge } from "../bridge.ts";
import type { RequestUsage } from "../protocol.ts";

const MAX_REQUESTS = 32;

export interface TokenCounts {
  input: number;
  cache: { read: number; write: number };
}

export class CacheMonitor {
  readonly #bridge: Bridge;
  /** The latest requests of each session by their ID, by session ID. */
  readonly #requests = new Map<string, Map<string, RequestUsage>>();
  /** The models that the user has been told about. */
  readonly #reportedModels = new Set<string>();

  constructor(bridge: Bridge) {
    this.#bridge = bridge;
  }

  /** Records the request `requestId` of a top-level session. It can be reported more than once. */
  recordRequest(sessionId: string, requestId: string, { input, cache }: TokenCounts): void {
    const { turn, parent } = this.#bridge.sessions.get(sessionId) ?? {};
    if (!turn || parent || !this.#bridge.hasHook("cache-monitor")) return;
    if (this.#reportedModels.has(turn.model) || input + cache.read + cache.write === 0) return;
    const requests = this.#requests.get(sessionId) ?? new Map<string, RequestUsage>();
    this.#requests.set(sessionId, requests);
    const usage = { time: Date.now(), uncached: input + cache.write, cached: cache.read };
    requests.set(requestId, { ...turn, ...usage });
    if (requests.size > MAX_REQUESTS) requests.delete(requests.keys().next().value ?? "");
  }

  /** Returns a notice if the recorded requests of `session` have missed the cache. */
  async checkSession(session: string): Promise<string | undefined> {
    const requests = [...(this.#requests.get(session)?.values() ?? [])];
    if (requests.length < 2) return undefined;
    const { text } = await this.#bridge.tryCall("hook", { hook: "cache", session, requests });
    // A second check may have run meanwhile.
    if (!text || !this.#requests.delete(session)) return undefined;
    for (const { model } of requests) this.#reportedModels.add(model);
    return text;
  }

  /** Forgets the requests of `sessionId`. After a compaction, a cache miss is expected. */
  removeSession(sessionId: string): void {
    this.#requests.delete(sessionId);
  }
}
