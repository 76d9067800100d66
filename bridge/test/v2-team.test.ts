import assert from "node:assert/strict";
import { test } from "node:test";
import { V2TeamApplier } from "../src/v2-team.ts";

const DEFAULT_RULE = { action: "*", resource: "*", effect: "allow" };
const STALE_RULE = { action: "read", resource: "*", effect: "allow" };
const NEW_RULE = { action: "shell", resource: "*", effect: "deny" };
const FINAL_RULE = { action: "browser", resource: "*", effect: "deny" };

/** Creates an editor for `agents`, a map from IDs to agents. */
function createEditor(agents) {
  return {
    get: (id) => agents.get(id),
    remove: (id) => agents.delete(id),
    default() {},
    update(id, change) {
      if (!agents.has(id)) agents.set(id, { request: {}, permissions: [DEFAULT_RULE] });
      change(agents.get(id));
    },
  };
}

test("a replaced agent loses its stale rules and keeps the host's", async () => {
  const agents = new Map([
    ["compaction", { permissions: [DEFAULT_RULE, FINAL_RULE] }],
    ["fixer", { color: "#112233", permissions: [DEFAULT_RULE, STALE_RULE, FINAL_RULE] }],
  ]);
  const fixer = { fields: { model: "a/b#high", color: null }, body: {}, rules: [NEW_RULE] };
  const host = { agent: { transform: async (change) => change(createEditor(agents)) } };

  await new V2TeamApplier(host, { changes: { agents: { fixer }, servers: {} } }).update();

  assert.deepEqual(agents.get("fixer"), {
    request: { body: {} },
    model: { providerID: "a", id: "b", variant: "high" },
    permissions: [DEFAULT_RULE, NEW_RULE, FINAL_RULE],
  });
});
