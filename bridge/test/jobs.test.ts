import assert from "node:assert/strict";
import { test } from "node:test";
import { Bridge } from "../src/bridge.ts";
import { Jobs } from "../src/jobs.ts";

test("waitForSlot resolves if the server cannot be kept running", async () => {
  const bridge = new Bridge("v2", "/", { hasUserInstallation: () => true });
  bridge.config = { jobs: { tools: {}, supervise: true } };
  bridge.getSession("child").parent = "root";
  let spawnCount = 0;
  const jobs = new Jobs(bridge, {}, async () => {
    spawnCount++;
    throw new Error("ENOENT");
  });

  await jobs.waitForSlot("root", { agent: "orchestrator", model: "a/b" });
  assert.equal(spawnCount, 0);
  await jobs.waitForSlot("child", { agent: "fixer", model: "a/b" });

  assert.equal(spawnCount, 6);
});
