import assert from "node:assert/strict";
import { test } from "node:test";
import { readLines, serializeLine } from "../src/client.ts";

test("readLines joins chunks that split a character", async () => {
  const chunks = [...Buffer.from("日本\n語\npartial")].map((byte) => Uint8Array.of(byte));
  assert.deepEqual(await Array.fromAsync(readLines(chunks)), ["日本", "語"]);
});

test("serializeLine replaces a lone surrogate", () => {
  assert.equal(serializeLine({ text: "a\ud83d" }), '{"text":"a\ufffd"}\n');
});
