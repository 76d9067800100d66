import assert from "node:assert/strict";
import { test } from "node:test";
import { PendingCalls } from "../src/pending-calls.ts";

function trackCalls(...overrides) {
  const calls = new PendingCalls();
  for (const [index, override] of overrides.entries()) {
    const defaults = { sessionId: "s", callId: `call-${index}`, input: index, action: "shell" };
    calls.add({ ...defaults, isApproved: false, needsPrompt: false, ...override });
  }
  return calls;
}

function buildCheck(resources, callId = "script") {
  return { sessionId: "s", callId, action: "shell", resources };
}

test("parallel calls with distinct resources get their own answers", () => {
  const calls = trackCalls({ resources: ["ls"], isApproved: true }, { resources: ["touch a"] });
  assert.equal(calls.isApproved(buildCheck(["ls"])), true);
  assert.equal(calls.isApproved(buildCheck(["touch a"])), false);
});

test("an unapproved call with the same resources blocks approval", () => {
  const calls = trackCalls({ resources: ["cat a"], isApproved: true }, { resources: ["cat a"] });
  assert.equal(calls.isApproved(buildCheck(["cat a"])), false);
});

test("an unapproved call with unknown resources blocks approval", () => {
  const calls = trackCalls({ resources: ["ls"], isApproved: true }, { resources: null });
  assert.equal(calls.isApproved(buildCheck(["ls"])), false);
});

test("a check with a call's own ID ignores the other calls", () => {
  const calls = trackCalls({ isApproved: true }, { needsPrompt: true });
  assert.equal(calls.isApproved(buildCheck(["ls"], "call-0")), true);
  assert.equal(calls.needsPrompt(buildCheck(["ls"], "call-0")), false);
  assert.equal(calls.needsPrompt(buildCheck(["ls"], "call-1")), true);
});

test("approval by ID never uses another call's verdict", () => {
  const calls = trackCalls({ isApproved: true });
  assert.equal(calls.isApprovedById(buildCheck(["ls"], "call-0")), true);
  assert.equal(calls.isApprovedById(buildCheck(["touch a"], "untracked")), false);
});

test("a call of another session or a finished call approves nothing", () => {
  const calls = trackCalls({ sessionId: "other", isApproved: true }, { isApproved: true });
  calls.remove("s", "call-1", 1);
  assert.equal(calls.isApproved(buildCheck(["ls"])), false);
});
