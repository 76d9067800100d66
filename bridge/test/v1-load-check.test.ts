import assert from "node:assert/strict";
import { test } from "node:test";
import { V1LoadCheck } from "../src/v1-load-check.ts";

/** Starts an instance in `directory`, whose agents have the marker if `isLoaded`. */
function startInstance(directory, isLoaded) {
  const config = { permission: { edit: "ask" } };
  async function listAgents() {
    const patterns = isLoaded ? Object.keys(config.permission.omos_instance) : ["*"];
    return { data: [{ permission: patterns.map((pattern) => ({ pattern })) }] };
  }
  const check = new V1LoadCheck({ app: { agents: listAgents } }, directory);
  check.markConfig(config);
  return { check, config };
}

test("the first instance of a directory is neither marked nor checked", async () => {
  const { check, config } = startInstance("/first", false);

  assert.equal(await check.hasStaleAgents(), false);
  assert.deepEqual(config, { permission: { edit: "ask" } });
});

test("a later instance is stale if its agents lack the marker", async () => {
  startInstance("/later", true);

  assert.equal(await startInstance("/later", false).check.hasStaleAgents(), true);
  assert.equal(await startInstance("/later", true).check.hasStaleAgents(), false);
});

test("a marker that another plugin has removed is not expected", async () => {
  startInstance("/removed", true);
  const { check, config } = startInstance("/removed", false);
  config.permission = {};

  assert.equal(await check.hasStaleAgents(), false);
});
