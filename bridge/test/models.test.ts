import assert from "node:assert/strict";
import { test } from "node:test";
import { summarizeModel } from "../src/models.ts";

test("summarizeModel keeps variant names and drops what can hold a key", () => {
  const secret = { apiKey: "made-up-key" };
  const model = { id: "b", providerID: "a", headers: secret, settings: secret, api: secret };

  for (const variants of [{ high: secret }, [{ id: "high", settings: secret }]]) {
    assert.deepEqual(JSON.parse(JSON.stringify(summarizeModel({ ...model, variants }))), {
      id: "b",
      providerID: "a",
      api: {},
      variants: ["high"],
    });
  }
});
