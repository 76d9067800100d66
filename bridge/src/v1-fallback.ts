// Model fallback on v1, which has no hook for a failed request. Requests are observed in `fetch`
// instead.

import type { PluginInput } from "@opencode-ai/plugin";
import type { Bridge } from "./bridge.ts";
import type { HostModel, Turn } from "./protocol.ts";

/**
 * Marks a request with its session. It is sent too, since a provider's client may have signed it.
 */
export const SESSION_HEADER = "x-omos-session";

/** The fields of the user message that a request answers. */
export interface UserMessage {
  sessionID: string;
  agent: string;
  system?: string;
  format?: unknown;
}

type SendRequest = () => Promise<Response>;
type Interceptor = (send: SendRequest, signal?: AbortSignal | null) => Promise<Response>;

/** By session ID. `fetch` is global, so every directory's bridge shares this. */
const interceptors = new Map<string, Interceptor>();
let isFetchPatched = false;

function patchFetch(): void {
  if (isFetchPatched) return;
  isFetchPatched = true;
  const originalFetch = globalThis.fetch;
  const patchedFetch: typeof fetch = (input, init) => {
    const send: SendRequest = () => originalFetch(input, init);
    const interceptor = interceptors.get(new Headers(init?.headers).get(SESSION_HEADER) ?? "");
    return interceptor ? interceptor(send, init?.signal) : send();
  };
  globalThis.fetch = Object.assign(patchedFetch, originalFetch);
}

export class V1Fallback {
  /** The last failure of each session whose models have all failed. */
  readonly #finalFailures = new Map<string, { body: string; status: number }>();
  readonly #bridge: Bridge;
  readonly #client: PluginInput["client"];
  readonly #showNotice: (notice: string) => void;

  constructor(bridge: Bridge, client: PluginInput["client"], showNotice: (notice: string) => void) {
    this.#bridge = bridge;
    this.#client = client;
    this.#showNotice = showNotice;
  }

  /** Observes the requests that answer `message` and carry `SESSION_HEADER`. */
  watchRequests(message: UserMessage, turn: Turn): void {
    patchFetch();
    interceptors.set(message.sessionID, (send, signal) =>
      this.#intercept(message, turn, send, signal),
    );
  }

  /** Lets the requests of `sessionId` reach the provider again after all its models failed. */
  clearFinalFailure(sessionId: string): void {
    this.#finalFailures.delete(sessionId);
  }

  /** Frees the state of `sessionId`. */
  resetSession(sessionId: string): void {
    interceptors.delete(sessionId);
    this.clearFinalFailure(sessionId);
  }

  async #intercept(
    message: UserMessage,
    turn: Turn,
    send: SendRequest,
    signal?: AbortSignal | null,
  ): Promise<Response> {
    const sessionId = message.sessionID;
    const replay = this.#replayFinalFailure(sessionId);
    if (replay) return replay;

    const outcome = await send().catch((error: Error) => error);
    const response = outcome instanceof Error ? undefined : outcome;
    const passOutcome = (): Promise<Response> =>
      response ? Promise.resolve(response) : Promise.reject(outcome);
    if (response?.ok) this.#bridge.recordSuccess(sessionId);
    const isCancelled = signal?.aborted && !/timeout/i.test(signal.reason?.name);
    if (response?.ok || isCancelled) return passOutcome();

    const body = response
      ? await response.clone().text()
      : JSON.stringify({ error: { message: String(outcome) } });
    const error = {
      status: response?.status,
      body,
      headers: Object.fromEntries(response?.headers ?? []),
    };
    const { action, model, delay, notice } = await this.#bridge.handleFailure(
      sessionId,
      turn,
      error,
    );
    if (notice) this.#showNotice(notice);

    if (action === "switch" && model) {
      await new Promise((resolve) => setTimeout(resolve, delay));
      return this.#switchModel(message, model);
    }
    if (action === "stop")
      this.#finalFailures.set(sessionId, { body, status: response?.status ?? 503 });
    return this.#replayFinalFailure(sessionId) ?? passOutcome();
  }

  /**
   * v1 cannot be told to stop retrying, so its remaining attempts get the last failure without a
   * delay.
   */
  #replayFinalFailure(sessionId: string): Response | undefined {
    const failure = this.#finalFailures.get(sessionId);
    if (!failure) return undefined;
    return new Response(failure.body, {
      status: failure.status,
      headers: { "retry-after-ms": "0" },
    });
  }

  /**
   * Each step takes its model from the newest user message. This stores a hidden message that names
   * `model`, and
   * returns an empty stream, which ends the current step.
   */
  async #switchModel(message: UserMessage, model: HostModel): Promise<Response> {
    const { sessionID, agent, system, format } = message;
    const body = {
      noReply: true,
      agent,
      system,
      format,
      parts: [{ type: "text" as const, text: "", synthetic: true, ignored: true }],
      model: { providerID: model.providerID, modelID: model.id },
      variant: model.variant,
    };
    await this.#client.session.prompt({ path: { id: sessionID }, body });
    return new Response("", { headers: { "content-type": "text/event-stream" } });
  }
}
