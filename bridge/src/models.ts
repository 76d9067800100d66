// OpenCode's list of models, which omos saves as its catalog and uses for fallback.

import type { Bridge } from "./bridge.ts";
import type { JsonObject } from "./protocol.ts";

/** The fields of a model that omos reads. Others, such as `headers`, can hold a key. */
const REPORTED_FIELDS = [
  "id",
  "modelID",
  "providerID",
  "type",
  "family",
  "status",
  "enabled",
  "release_date",
  "time",
  "limit",
  "capabilities",
  "cost",
];

/** Returns the fields of `model` that omos reads, with only the names of its variants. */
export function summarizeModel(model: object): JsonObject {
  const { api, variants = [], ...fields } = model as JsonObject;
  return {
    ...Object.fromEntries(REPORTED_FIELDS.map((name) => [name, fields[name]])),
    api: { id: (api as JsonObject | undefined)?.id },
    variants: Array.isArray(variants) ? variants.map(({ id }) => id) : Object.keys(variants ?? {}),
  };
}

export class ModelList {
  /** The ID of each model that OpenCode could use at the latest `update`. */
  ids: string[] = [];
  #hasReported = false;
  readonly #listModels: () => Promise<readonly object[]>;

  constructor(listModels: () => Promise<readonly object[]>) {
    this.#listModels = listModels;
  }

  /** Lists the models at the first prompt, for the catalog, and later if fallback needs them. */
  async update(bridge: Bridge): Promise<void> {
    if (this.#hasReported && !bridge.config.watchFailures) return;
    const models = (await this.#listModels().catch(() => [])).map(summarizeModel);
    this.ids = models
      .filter(({ enabled }) => enabled !== false)
      .map(({ providerID, id }) => `${providerID}/${id}`);
    if (this.#hasReported) return;
    this.#hasReported = true;
    await bridge.tryCall("models", { models });
  }
}
