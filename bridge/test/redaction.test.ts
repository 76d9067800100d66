import assert from "node:assert/strict";
import { test } from "node:test";
import { Bridge } from "../src/bridge.ts";

const SOURCE = { session: "s", tool: "shell" };

function createBridge(sendEvent) {
  const bridge = new Bridge("v2", "/", { sendEvent, hasUserInstallation: () => true });
  bridge.config = { redact: true };
  return bridge;
}

test("every text of an output is replaced, and an image is kept", async () => {
  const bridge = createBridge(async ({ texts }) => ({
    texts: texts.map((text) => text.toUpperCase()),
  }));
  const image = { type: "file", uri: "data:image/png;base64,aaaa", mime: "image/png" };
  const output = {
    content: [{ type: "text", text: "first text" }, image],
    output: { a: ["second text"] },
  };

  assert.deepEqual(await bridge.redactor.redactOutput(SOURCE, output), {
    content: [{ type: "text", text: "FIRST TEXT" }, image],
    output: { a: ["SECOND TEXT"] },
  });
});

test("output is withheld if omos fails", async () => {
  const bridge = createBridge(() => Promise.reject(new Error("failed")));
  assert.match(await bridge.redactor.redactOutput(SOURCE, "some output"), /^omos withheld/);
});
