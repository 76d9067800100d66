import assert from "node:assert/strict";
import { test } from "node:test";
import { SubstitutionGuard } from "../src/v2-substitution.ts";

const MISSING = { providerID: "acme", id: "typo" };
const FREE = { providerID: "opencode", id: "free" };

function createGuard() {
  const agents = [
    { id: "orchestrator", model: MISSING },
    { id: "oracle", model: { providerID: "acme", id: "deep" } },
  ];
  const host = { agent: { list: async () => ({ data: agents }) } };
  return new SubstitutionGuard(host, { ids: ["acme/deep", "opencode/free"] });
}

test("a session without a model is always stopped", async () => {
  const guard = createGuard();
  assert.equal(await guard.findUnavailableModel(undefined, undefined), MISSING);
  assert.equal(await guard.findUnavailableModel("orchestrator", undefined), MISSING);
});

test("the default provider is stopped once", async () => {
  const guard = createGuard();
  assert.equal(await guard.findUnavailableModel("orchestrator", FREE), MISSING);
  assert.equal(await guard.findUnavailableModel("orchestrator", FREE), undefined);
});

test("another provider and an available model are kept", async () => {
  const guard = createGuard();
  const picked = { providerID: "other", id: "large" };
  assert.equal(await guard.findUnavailableModel("orchestrator", picked), undefined);
  assert.equal(await guard.findUnavailableModel("oracle", FREE), undefined);
});
