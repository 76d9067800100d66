import assert from "node:assert/strict";
import { test } from "node:test";
import { Bridge } from "../src/bridge.ts";

const SHELL_CALL = { session: "s", tool: "shell", input: { command: "ls" } };
const MISSING = Object.assign(new Error("not found"), { code: "ENOENT" });
const TURN = { agent: "build", model: "mock/a" };

/**
 * Creates a bridge whose omos answers each event from `replies`, and throws a reply that is an
 * error.
 */
function createBridge(replies, isInstalled = true) {
  async function sendEvent({ event }) {
    if (replies[event] instanceof Error) throw replies[event];
    return replies[event] ?? {};
  }
  return new Bridge("v2", "/project", { sendEvent, hasUserInstallation: () => isInstalled });
}

test("a refused tool call throws the reason", async () => {
  const bridge = createBridge({ tool: { refuse: "it reads credentials" } });
  await assert.rejects(bridge.checkToolCall(SHELL_CALL, "c"), /it reads credentials/);
});

test("a missing binary refuses the shell and allows a read", async () => {
  const bridge = createBridge({ tool: MISSING, permission: MISSING });
  const check = { session: "s", action: "read", resources: ["a"], effect: "allow" };

  await assert.rejects(bridge.checkToolCall(SHELL_CALL, "c"), /omos cannot be run/);
  assert.deepEqual(await bridge.checkPermission(check), {});
  assert.equal((await bridge.checkPermission({ ...check, unattended: true })).effect, "deny");
});

test("a user without omos gets one notice and no refusal", async () => {
  const bridge = createBridge({ prompt: MISSING, models: MISSING, tool: MISSING }, false);
  await bridge.checkToolCall(SHELL_CALL, "c");
  assert.match((await bridge.handlePrompt("s", TURN)).notices.join(), /To get omos/);
  assert.deepEqual((await bridge.handlePrompt("s", TURN)).notices, []);
});

test("a binary that disappears after a reply refuses the shell", async () => {
  const bridge = createBridge({ tool: MISSING }, false);
  await bridge.reloadConfig("start");
  await assert.rejects(bridge.checkToolCall(SHELL_CALL, "c"), /omos cannot be run/);
});

test("a broken config keeps the previous team and its request settings", async () => {
  const changes = { agents: { fixer: null } };
  const bridge = createBridge({
    start: { team: { revision: "good", changes }, agents: { oracle: { reminder: "good" } } },
    prompt: { team: { revision: "written", keep: true } },
  });
  await bridge.reloadConfig("start");
  await bridge.handlePrompt("s", TURN);
  assert.deepEqual(bridge.team.changes, changes);
  assert.equal(bridge.getRequestSettings("oracle").reminder, "good");
});

test("a crash of omos refuses a read", async () => {
  const bridge = createBridge({ tool: new Error("crashed") });
  await assert.rejects(bridge.checkToolCall({ ...SHELL_CALL, tool: "read" }, "c"), /crashed/);
});

test("a declined confirmation leaves no pending call", async () => {
  const bridge = createBridge({ tool: { confirm: "deploy" } });
  const decline = () => Promise.reject(new Error("declined"));
  await assert.rejects(bridge.checkToolCall(SHELL_CALL, "c", decline), /declined/);
  assert.equal(bridge.pendingCalls.size, 0);
});

test("a notice is returned once", async () => {
  const bridge = createBridge({ prompt: { notices: ["stale"] } });
  assert.deepEqual((await bridge.handlePrompt("s", TURN)).notices, ["stale"]);
  assert.deepEqual((await bridge.handlePrompt("s", TURN)).notices, []);
});

test("the end of a turn frees a session unless it has fallback state", async () => {
  const bridge = createBridge({ failure: { memory: { refused: {} } } });
  await bridge.handlePrompt("healthy", TURN);
  await bridge.handleFailure("failed", TURN, { body: "" });

  bridge.endTurn("healthy");
  bridge.endTurn("failed");

  assert.deepEqual([...bridge.sessions.keys()], ["failed"]);
});

test("the end of a session frees all its state", async () => {
  const bridge = createBridge({ tool: { approve: "shell" }, failure: { memory: { refused: {} } } });
  await bridge.checkToolCall(SHELL_CALL, "c");
  await bridge.handleFailure("s", TURN, { body: "" });
  assert.deepEqual([bridge.sessions.size, bridge.pendingCalls.size], [1, 1]);

  bridge.endSession("s");

  assert.deepEqual([bridge.sessions.size, bridge.pendingCalls.size], [0, 0]);
});
