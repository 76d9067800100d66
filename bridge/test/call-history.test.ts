import assert from "node:assert/strict";
import { test } from "node:test";
import { CallHistory } from "../src/hooks/call-history.ts";

test("countRepeats ignores key order, and resets for another output or call", () => {
  const history = new CallHistory();
  history.recordOutput("s", "read", { a: 1, b: 2 }, "same");
  history.recordOutput("s", "read", { b: 2, a: 1 }, "same");
  assert.equal(history.countRepeats("s", "read", { a: 1, b: 2 }), 2);

  history.setWarning("s", "warning");
  assert.equal(history.recordOutput("s", "read", { a: 1, b: 2 }, "other"), undefined);
  assert.equal(history.countRepeats("s", "read", { a: 1, b: 2 }), 1);

  assert.equal(history.countRepeats("s", "grep", {}), 0);
  assert.equal(history.countRepeats("s", "read", { a: 1, b: 2 }), 0);
});
