// Helpers for changing a model request.

import type { HostModel, JsonObject } from "./protocol.ts";

function isPlainObject(value: unknown): value is JsonObject {
  return value?.constructor === Object;
}

/**
 * Merges `patch` into `target` at every depth and returns `target`. Its nested objects are copied,
 * not changed.
 */
export function mergeInto(target: JsonObject, patch: JsonObject): JsonObject {
  for (const [key, value] of Object.entries(patch)) {
    const existing = target[key];
    const areObjects = isPlainObject(existing) && isPlainObject(value);
    target[key] = areObjects ? mergeInto({ ...existing }, value) : value;
  }
  return target;
}

/**
 * Returns `fields` without the keys of `variantSettings`, since a selected variant overrides an
 * agent's options.
 */
export function omitVariantKeys(
  fields: JsonObject = {},
  variantSettings: JsonObject = {},
): JsonObject {
  return omitKeys(fields, Object.keys(variantSettings));
}

/** Returns the keys of those `credentials` that belong to another provider than `providerId`. */
export function listForeignCredentials(
  providerId: string,
  credentials: Record<string, string> = {},
): string[] {
  return Object.keys(credentials).filter((key) => credentials[key] !== providerId);
}

/** Returns `fields` without `keys`. */
export function omitKeys(fields: JsonObject = {}, keys: string[] = []): JsonObject {
  return Object.fromEntries(Object.entries(fields).filter(([key]) => !keys.includes(key)));
}

/** Parses `provider/model#variant`. The model's ID may contain a `/`. */
export function parseModel(text: string): HostModel {
  const [name, variant] = text.split("#");
  const [providerID, ...idParts] = name.split("/");
  return { providerID, id: idParts.join("/"), ...(variant && { variant }) };
}

/** Formats either host's model object as `provider/model#variant`. */
export function formatModel(model: {
  providerID: string;
  id?: string;
  modelID?: string;
  variant?: string;
}): string {
  const name = `${model.providerID}/${model.id ?? model.modelID}`;
  return model.variant ? `${name}#${model.variant}` : name;
}
