// Changes the messages and the system prompt of each request on OpenCode v2.

import type { Plugin } from "@opencode/plugin";
import type { SessionContext } from "@opencode/plugin/promise/session";
import type { Bridge } from "./bridge.ts";
import { formatModel } from "./request.ts";
import { replaceFields } from "./v2-redaction.ts";

type Host = Plugin.Context;
type Message = SessionContext["messages"][number];
type Part = Message["content"][number];

export async function addMessageHooks(host: Host, bridge: Bridge): Promise<void> {
  await host.session.hook("compaction", ({ sessionID }) =>
    bridge.notes.recordCompaction(sessionID),
  );

  await host.session.hook("context", async (request) => {
    const { sessionID, agent, model, messages, system } = request;
    await routeImages(host, bridge, request);
    const reminder = await bridge.notes.buildReminder({
      sessionId: sessionID,
      agent,
      model: formatModel(model),
      findLastText: (role) => findLastText(messages, role),
    });
    if (reminder) {
      const message = { role: "user", content: [{ type: "text", text: reminder }] };
      messages.push(message as unknown as Message);
    }
    const instructions = bridge.notes.buildInstructions(sessionID);
    if (instructions) system.push({ type: "text", text: instructions });
  });
}

function findLastText(messages: Message[], role: string): string {
  const parts = messages.flatMap((message): readonly Part[] =>
    message.role === role ? message.content : [],
  );
  return parts.flatMap((part) => (part.type === "text" && part.text) || []).at(-1) ?? "";
}

function isImage(part: Part): part is Extract<Part, { type: "media" }> {
  return part.type === "media" && part.media.mediaType.startsWith("image/");
}

/** Replaces the inline images in `request` if its model cannot read them. */
async function routeImages(host: Host, bridge: Bridge, request: SessionContext): Promise<void> {
  const { sessionID, model, messages } = request;
  if (!bridge.images.isEnabled(sessionID)) return;
  if (!messages.some(({ content }) => content.some(isImage))) return;
  const { data: models } = await host.model.list();
  const entry = models.find(
    ({ providerID, id }) => providerID === model.providerID && id === model.id,
  );
  if (entry?.capabilities.input.some((type) => type.startsWith("image"))) return;

  for (const [index, message] of messages.entries()) {
    if (!message.content.some(isImage)) continue;
    const content: Part[] = [];
    for (const part of message.content) content.push(await routePart(bridge, sessionID, part));
    messages[index] = replaceFields(message, { content });
  }
}

async function routePart(bridge: Bridge, sessionId: string, part: Part): Promise<Part> {
  if (!isImage(part)) return part;
  const { source, mediaType: mime } = part.media;
  if (source.type !== "base64" && source.type !== "bytes") return part;
  const data = source.type === "bytes" ? Buffer.from(source.data).toString("base64") : source.data;
  const text = await bridge.images.routeImage(sessionId, { name: part.filename, mime, data });
  return text ? { type: "text", text } : part;
}
