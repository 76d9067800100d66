// Changes the messages and the system prompt of each request on OpenCode v1.

import type { Hooks, PluginInput } from "@opencode-ai/plugin";
import type { Bridge } from "./bridge.ts";
import { formatModel } from "./request.ts";
import { redactFailedCalls } from "./v1-redaction.ts";

type Client = PluginInput["client"];
type TransformHook = NonNullable<Hooks["experimental.chat.messages.transform"]>;
type Message = Parameters<TransformHook>[1]["messages"][number];
type UserInfo = Extract<Message["info"], { role: "user" }>;

const REMINDER_MESSAGE_ID = "msg_omos";

export function createMessageHooks(bridge: Bridge, client: Client): Hooks {
  const compactingSessionIds = new Set<string>();
  return {
    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      const instructions = bridge.notes.buildInstructions(sessionID);
      // Some chat templates allow only one system message.
      if (instructions) system.push(`${system.pop() ?? ""}\n\n${instructions}`);
    },

    async "experimental.session.compacting"({ sessionID }) {
      compactingSessionIds.add(sessionID);
      bridge.notes.recordCompaction(sessionID);
    },

    async "experimental.chat.messages.transform"(_input, { messages }) {
      await redactFailedCalls(
        bridge,
        messages.flatMap(({ parts }) => parts),
      );
      const info = messages.findLast((message) => message.info.role === "user")?.info;
      if (info?.role !== "user" || compactingSessionIds.delete(info.sessionID)) return;
      if (info.id === REMINDER_MESSAGE_ID) return;
      await routeImages(bridge, client, info, messages);
      await appendReminder(bridge, info, messages);
    },
  };
}

function findLastText(messages: Message[], role: string): string {
  const parts = messages.flatMap(({ info, parts }) => (info.role === role ? parts : []));
  const texts = parts.flatMap(
    (part) => (part.type === "text" && !part.synthetic && part.text) || [],
  );
  return texts.at(-1) ?? "";
}

/** Ends `messages`, whose last user message is `info`, with the reminder if there is one. */
async function appendReminder(bridge: Bridge, info: UserInfo, messages: Message[]): Promise<void> {
  const { sessionID, agent, model } = info;
  const text = await bridge.notes.buildReminder({
    sessionId: sessionID,
    agent,
    model: formatModel(model),
    findLastText: (role) => findLastText(messages, role),
  });
  if (!text) return;
  const id = REMINDER_MESSAGE_ID;
  const part = { type: "text", text, id, messageID: id, sessionID } as const;
  messages.push({ info: { ...info, id }, parts: [part] });
}

/** Replaces the inline images in `messages` if the model of `info` cannot read them. */
async function routeImages(
  bridge: Bridge,
  client: Client,
  info: UserInfo,
  messages: Message[],
): Promise<void> {
  if (!bridge.images.isEnabled(info.sessionID)) return;
  for (const { parts } of messages) {
    for (const [index, part] of parts.entries()) {
      if (part.type !== "file" || !/^data:image\/[^,]*;base64,/.test(part.url)) continue;
      if (await acceptsImages(client, info)) return;
      const { id, sessionID, messageID, filename, mime, url } = part;
      const image = { name: filename, mime, data: url.slice(url.indexOf(",") + 1) };
      const text = await bridge.images.routeImage(sessionID, image);
      if (text) parts[index] = { id, sessionID, messageID, type: "text", text };
    }
  }
}

async function acceptsImages(client: Client, { model }: UserInfo): Promise<boolean> {
  const { data } = await client.config.providers();
  const provider = data?.providers.find(({ id }) => id === model.providerID);
  return provider?.models[model.modelID]?.capabilities.input.image ?? false;
}
