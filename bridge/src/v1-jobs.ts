// Background jobs on OpenCode v1.

import type { PluginInput, ToolDefinition } from "@opencode-ai/plugin";
import type { Bridge } from "./bridge.ts";
import { type JobHost, Jobs, MAX_CHILDREN } from "./jobs.ts";
import type { ChildSession, JsonObject } from "./protocol.ts";
import { defineTool } from "./v1-tools.ts";

type Client = PluginInput["client"];

/** The fields of a message that are read here. v1's published types lack some of them. */
interface MessageInfo {
  sessionID: string;
  role: "user" | "assistant";
  agent?: string;
  model?: { providerID: string; modelID: string; variant?: string };
  providerID: string;
  modelID: string;
  variant?: string;
  finish?: string;
  error?: { name: string };
}

interface QuestionRequest {
  id: string;
  sessionID: string;
  questions: { question: string; options?: { label: string }[] }[];
}

export type JobHostEvent =
  | { type: "message.updated"; properties: { info: MessageInfo } }
  | { type: "question.asked"; properties: QuestionRequest }
  | { type: "question.replied" | "question.rejected"; properties: { sessionID: string } }
  | { type: "session.idle"; properties: { sessionID: string } }
  | { type: "session.deleted"; properties: { info: { id: string } } };

/** Returns how a session whose last message is `info` has ended. */
function findOutcome(info: MessageInfo | undefined): ChildSession["state"] {
  if (info?.error) return info.error.name === "MessageAbortedError" ? "cancelled" : "failed";
  return info?.finish && info.finish !== "tool-calls" ? "finished" : "cancelled";
}

function formatQuestions(request: QuestionRequest | undefined): string[] {
  return (request?.questions ?? []).map(({ question, options = [] }) =>
    [question, ...options.map(({ label }) => `[${label}]`)].join(" "),
  );
}

export class V1Jobs implements JobHost {
  readonly jobs: Jobs;
  readonly #bridge: Bridge;
  readonly #client: Client;
  /** The latest assistant message of each running session, by session ID. */
  readonly #lastMessages = new Map<string, MessageInfo>();
  /** By session ID. */
  readonly #openQuestions = new Map<string, QuestionRequest>();

  constructor(bridge: Bridge, client: Client) {
    this.#bridge = bridge;
    this.#client = client;
    this.jobs = new Jobs(bridge, this);
  }

  /** Returns the task tools, by name. */
  defineTools(): Record<string, ToolDefinition> {
    const tools: Record<string, ToolDefinition> = {};
    for (const [name, tool] of Object.entries(this.#bridge.config.jobs?.tools ?? {})) {
      tools[name] = defineTool(tool, (input, { sessionID }) =>
        this.jobs.runTool(name, input, sessionID),
      );
    }
    return tools;
  }

  /** Prepares the session `sessionId` for a call of `task`, and may change its `input`. */
  async prepareDelegation(sessionId: string, input: JsonObject): Promise<void> {
    this.jobs.suspendJob(sessionId);
    if (input.background && (await this.jobs.isForeground(sessionId, input.subagent_type))) {
      delete input.background;
    }
  }

  async handleEvent({ type, properties }: JobHostEvent): Promise<void> {
    switch (type) {
      case "message.updated":
        if (properties.info.role === "assistant") {
          this.#lastMessages.set(properties.info.sessionID, properties.info);
        }
        break;
      case "question.asked":
        this.#openQuestions.set(properties.sessionID, properties);
        this.jobs.reportQuestion(properties.sessionID, formatQuestions(properties).join("\n"));
        break;
      case "question.replied":
      case "question.rejected":
        this.#openQuestions.delete(properties.sessionID);
        break;
      case "session.idle":
        await this.#handleIdle(properties.sessionID);
        break;
      case "session.deleted":
        this.jobs.removeSession(properties.info.id);
    }
  }

  cancelSession(id: string): Promise<unknown> {
    return this.#client.session.abort({ path: { id } });
  }

  async addMessage(id: string, text: string, wake: boolean): Promise<unknown> {
    // Without these, the message would move the session to the default agent and its model.
    const [last] = await this.#listLastMessages(id, 1);
    const info = last?.info as MessageInfo | undefined;
    const source = info?.model ?? info;
    const body = {
      agent: info?.agent,
      model: source && { providerID: source.providerID, modelID: source.modelID },
      variant: source?.variant,
      noReply: !wake,
      parts: [{ type: "text" as const, text, synthetic: true }],
    };
    return this.#client.session.promptAsync({ path: { id }, body });
  }

  async listChildren(id: string, isDetailed: (id: string) => boolean): Promise<ChildSession[]> {
    const { data: sessions = [] } = await this.#client.session.children({ path: { id } });
    const { data: statuses = {} } = await this.#client.session.status();
    sessions.sort((left, right) => right.time.updated - left.time.updated);

    const children: ChildSession[] = [];
    for (const { id, title } of sessions.slice(0, MAX_CHILDREN)) {
      const messages = await this.#listLastMessages(id, isDetailed(id) ? 4 : 1);
      const info = messages.at(-1)?.info as MessageInfo | undefined;
      const replies = messages.filter((message) => message.info.role === "assistant");
      const parts = isDetailed(id) ? replies.flatMap((reply) => reply.parts) : [];
      children.push({
        id,
        title,
        agent: info?.agent,
        state: (statuses[id]?.type ?? "idle") === "idle" ? findOutcome(info) : "running",
        text: parts.flatMap((part) => (part.type === "text" && part.text) || []).at(-1),
        questions: formatQuestions(this.#openQuestions.get(id)),
      });
    }
    return children;
  }

  answerQuestions(sessionId: string, answers: string[]): Promise<unknown> {
    // v1's published client has no method for this endpoint.
    const http: { post(request: object): Promise<unknown> } = Reflect.get(this.#client, "_client");
    return http.post({
      url: `/question/${this.#openQuestions.get(sessionId)?.id}/reply`,
      body: { answers: answers.map((answer) => [answer]) },
      throwOnError: true,
    });
  }

  async #handleIdle(id: string): Promise<void> {
    const isStopped = findOutcome(this.#lastMessages.get(id)) === "cancelled";
    this.#lastMessages.delete(id);
    this.#openQuestions.delete(id);
    this.jobs.endJob(id, isStopped);
    if (isStopped) return;
    await this.jobs.reportIdle(id, async () => {
      const { data: todos = [] } = await this.#client.session.todo({ path: { id } });
      const openTodos = todos.filter(({ status }) => ["pending", "in_progress"].includes(status));
      return openTodos.map(({ content }) => content);
    });
  }

  async #listLastMessages(id: string, limit: number) {
    return (await this.#client.session.messages({ path: { id }, query: { limit } })).data ?? [];
  }
}
