// Passes tool output through omos, which replaces the secrets in it.

import type { Bridge } from "./bridge.ts";
import type { OutputSource } from "./protocol.ts";

const WITHHELD_OUTPUT = "omos withheld this output, because it could not check it for secrets.";
/** No secret is shorter, and the `type` of a part is. */
const MIN_TEXT_LENGTH = 8;
/** The keys whose values OpenCode interprets, or that hold binary data. */
const NON_TEXT_KEYS = ["type", "mime", "mimeType", "blob"];
const MAX_CACHED_TEXTS = 256;

/** Returns a copy of `value` in which `replaceText` has replaced each text. */
export function mapTexts<Value>(value: Value, replaceText: (text: string) => string): Value {
  if (typeof value === "string") {
    const isText =
      value.length >= MIN_TEXT_LENGTH && !/^data:(image|audio|video|application\/pdf)/.test(value);
    return (isText ? replaceText(value) : value) as Value;
  }
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, replaceText)) as Value;
  if (!value || Object.getPrototypeOf(value) !== Object.prototype) return value;

  const entries = Object.entries(value).map(([key, item]) => [
    key,
    NON_TEXT_KEYS.includes(key) && typeof item === "string" ? item : mapTexts(item, replaceText),
  ]);
  return Object.fromEntries(entries);
}

export class Redactor {
  readonly #bridge: Bridge;
  /** The replacement of each text that `redactStoredText` has seen, oldest first. */
  readonly #cache = new Map<string, string>();

  constructor(bridge: Bridge) {
    this.#bridge = bridge;
  }

  /** Returns `output` without its secrets. It is the same object if it has none. */
  async redactOutput<Output>(source: OutputSource, output: Output): Promise<Output> {
    if (!this.#bridge.config.redact) return output;
    const uniqueTexts = new Set<string>();
    mapTexts(output, (text) => {
      uniqueTexts.add(text);
      return text;
    });
    if (uniqueTexts.size === 0) return output;

    const texts = [...uniqueTexts];
    const reply = await this.#bridge
      .call("output", { ...source, texts })
      .catch(() => ({ texts: texts.map(() => WITHHELD_OUTPUT) }));
    if (!reply.texts) return output;
    const replacements = new Map(reply.texts.map((text, index) => [texts[index], text]));
    return mapTexts(output, (text) => replacements.get(text) ?? WITHHELD_OUTPUT);
  }

  /**
   * Redacts output that OpenCode stored without a hook. Every later request repeats it, so the
   * result is cached.
   */
  async redactStoredText(source: OutputSource, text: string): Promise<string> {
    if (!this.#bridge.config.redact) return text;
    const redacted = this.#cache.get(text) ?? (await this.redactOutput(source, text));
    if (redacted !== WITHHELD_OUTPUT) this.#cache.set(text, redacted);
    if (this.#cache.size > MAX_CACHED_TEXTS)
      this.#cache.delete(this.#cache.keys().next().value ?? "");
    return redacted;
  }
}
