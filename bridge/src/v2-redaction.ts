// Redaction on OpenCode v2.

import type { Plugin } from "@opencode/plugin";
import type { Bridge } from "./bridge.ts";

type Host = Plugin.Context;

/** Matches a message that reports the output of a background command. */
const BACKGROUND_OUTPUT_PATTERN = /<background-result|^<shell id=/;

/** The fields of a request's message that hold such a report. */
interface RequestMessage {
  role: string;
  content: readonly { type: string; text?: string | null }[];
}

/** Returns a copy of `original`, an instance of one of OpenCode's classes, with `fields` replaced. */
export function replaceFields<Instance extends object>(
  original: Instance,
  fields: object,
): Instance {
  const descriptors = {
    ...Object.getOwnPropertyDescriptors(original),
    ...Object.getOwnPropertyDescriptors(fields),
  };
  return Object.create(Object.getPrototypeOf(original), descriptors);
}

export async function addRedactionHooks(host: Host, bridge: Bridge): Promise<void> {
  await host.tool.hook("execute.after", async (call) => {
    // A script gets the real values, so that it can write a file back. Its own result is redacted.
    if (call.codemode) return;
    const source = { session: call.sessionID, agent: call.agent, tool: call.tool };
    if (call.status === "error") {
      const message = await bridge.redactor.redactOutput(source, call.error.message);
      if (message !== call.error.message)
        call.error = replaceFields(call.error, { message, error: undefined });
      return;
    }
    // Only the user sees the metadata.
    const result = { ...call.result, metadata: undefined };
    const redacted = await bridge.redactor.redactOutput(source, result);
    if (redacted !== result) call.result = { ...redacted, metadata: call.result.metadata };
  });

  for (const name of ["context", "compaction", "generate"] as const) {
    await host.session.hook(name, async ({ sessionID, messages }) => {
      for (const [index, message] of messages.entries()) {
        messages[index] = await redactBackgroundOutput(bridge, sessionID, message);
      }
    });
  }
}

async function redactBackgroundOutput<Message extends RequestMessage>(
  bridge: Bridge,
  session: string,
  message: Message,
): Promise<Message> {
  const isReport = ({ text }: RequestMessage["content"][number]): boolean =>
    BACKGROUND_OUTPUT_PATTERN.test(text ?? "");
  if (message.role !== "user" || !message.content.some(isReport)) return message;

  const content = [];
  for (const part of message.content) {
    const text =
      part.text && (await bridge.redactor.redactStoredText({ session, tool: "shell" }, part.text));
    content.push(text === part.text ? part : { ...part, text });
  }
  return replaceFields(message, { content });
}
