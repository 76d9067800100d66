// Redaction on OpenCode v1.

import type { Hooks } from "@opencode-ai/plugin";
import type { Bridge } from "./bridge.ts";
import type { JsonObject } from "./protocol.ts";

type TransformHook = NonNullable<Hooks["experimental.chat.messages.transform"]>;
type Part = Parameters<TransformHook>[1]["messages"][number]["parts"][number];

/** The fields of a result that a model reads. An MCP tool has the last two in place of the first. */
const OUTPUT_KEYS = ["output", "content", "structuredContent"];

/** Replaces the secrets in `result`, which `tool` has returned. */
export async function redactToolResult(
  bridge: Bridge,
  session: string,
  tool: string,
  result: JsonObject | undefined,
): Promise<void> {
  if (!result) return;
  const agent = bridge.sessions.get(session)?.turn?.agent;
  const fields = Object.fromEntries(
    Object.entries(result).filter(([key]) => OUTPUT_KEYS.includes(key)),
  );
  Object.assign(result, await bridge.redactor.redactOutput({ session, agent, tool }, fields));
}

/** Replaces the secrets in the failed and interrupted calls among `parts`, for which v1 has no hook. */
export async function redactFailedCalls(bridge: Bridge, parts: Part[]): Promise<void> {
  for (const part of parts) {
    if (part.type !== "tool" || part.state.status !== "error") continue;
    const { state } = part;
    const source = { session: part.sessionID, tool: part.tool };
    state.error = await bridge.redactor.redactStoredText(source, state.error);
    if (typeof state.metadata?.output === "string") {
      state.metadata.output = await bridge.redactor.redactStoredText(source, state.metadata.output);
    }
  }
}
