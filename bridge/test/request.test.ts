import assert from "node:assert/strict";
import { test } from "node:test";
import { formatModel, mergeInto, omitVariantKeys } from "../src/request.ts";

test("mergeInto merges nested objects without changing them", () => {
  const nested = { style: "terse" };
  const merged = mergeInto({ nested, list: [1] }, { nested: { thinking: false }, list: [2] });
  assert.deepEqual(merged, { nested: { style: "terse", thinking: false }, list: [2] });
  assert.deepEqual(nested, { style: "terse" });
});

test("omitVariantKeys drops what the variant sets", () => {
  assert.deepEqual(omitVariantKeys({ effort: "low", seed: 1 }, { effort: "high" }), { seed: 1 });
});

test("formatModel accepts both hosts' shapes", () => {
  assert.equal(formatModel({ providerID: "a", modelID: "b/c" }), "a/b/c");
  assert.equal(formatModel({ providerID: "a", id: "b", variant: "high" }), "a/b#high");
});
