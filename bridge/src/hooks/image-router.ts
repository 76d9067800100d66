// Has omos save the images that a model cannot read. Every later request repeats an image, so the
// text that replaces it is cached.

import type { Bridge } from "../bridge.ts";

const MAX_CACHED_IMAGES = 256;

export interface InlineImage {
  name?: string;
  mime: string;
  /** In Base64. */
  data: string;
}

export class ImageRouter {
  readonly #bridge: Bridge;
  /** Oldest first. */
  readonly #texts = new Map<string, string | undefined>();

  constructor(bridge: Bridge) {
    this.#bridge = bridge;
  }

  /** Whether the images of `sessionId` are routed. A subagent cannot ask the observer. */
  isEnabled(sessionId: string): boolean {
    return this.#bridge.hasHook("image-routing") && !this.#bridge.sessions.get(sessionId)?.parent;
  }

  /** Returns the text that replaces `image`, or `undefined` if it stays in the request. */
  async routeImage(session: string, image: InlineImage): Promise<string | undefined> {
    const digest = await crypto.subtle.digest("SHA-256", Buffer.from(image.data));
    const key = `${session} ${Buffer.from(digest).toString("hex")}`;
    if (!this.#texts.has(key)) {
      const { text } = await this.#bridge.tryCall("hook", { hook: "image", session, ...image });
      this.#texts.set(key, text);
    }
    if (this.#texts.size > MAX_CACHED_IMAGES) {
      this.#texts.delete(this.#texts.keys().next().value ?? "");
    }
    return this.#texts.get(key);
  }
}
