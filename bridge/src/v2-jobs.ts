// Background jobs on OpenCode v2.

import type { Plugin } from "@opencode/plugin";
import type { Bridge } from "./bridge.ts";
import { type JobHost, Jobs, MAX_CHILDREN } from "./jobs.ts";
import type { ChildSession, JsonObject } from "./protocol.ts";

type Host = Plugin.Context;
type Form = Awaited<ReturnType<Host["session"]["form"]["list"]>>[number];

const STATE_BY_OUTCOME = {
  succeeded: "finished",
  failed: "failed",
  interrupted: "cancelled",
} as const;

export class V2Jobs implements JobHost {
  readonly jobs: Jobs;
  readonly #bridge: Bridge;
  readonly #host: Host;
  /** The IDs of the `subagent` calls whose parent waits. */
  readonly #foregroundCallIds = new Set<string>();

  constructor(bridge: Bridge, host: Host) {
    this.#bridge = bridge;
    this.#host = host;
    this.jobs = new Jobs(bridge, this);
  }

  /** Adds the task tools, and the hooks around the `subagent` tool. */
  async addHooks(): Promise<void> {
    const { tool, session } = this.#host;
    await tool.transform((editor) => {
      for (const [name, definition] of Object.entries(this.#bridge.config.jobs?.tools ?? {})) {
        // Older releases give a plugin no access to questions.
        if (name === "task_reply" && !session.form) continue;
        editor.add({
          ...definition,
          name,
          options: { codemode: false },
          execute: async (input, { sessionID }) => ({
            content: await this.jobs.runTool(name, input as JsonObject, sessionID),
          }),
        });
      }
    });

    await tool.hook("execute.before", async (call) => {
      if (call.tool !== "subagent") return;
      const input = call.input as JsonObject;
      if (!(await this.jobs.isForeground(call.sessionID, input.agent, input.model))) return;
      delete input.background;
      this.#foregroundCallIds.add(call.id);
    });

    await tool.hook("execute.after", async (call) => {
      const isForeground = this.#foregroundCallIds.delete(call.id);
      if (call.tool !== "subagent" || call.status !== "completed") return;
      const { sessionID, status } = call.result.metadata ?? {};
      if (status !== "running" || typeof sessionID !== "string") return;
      // Newer releases run every subagent in the background, so the call itself waits.
      if (isForeground) await session.wait({ sessionID });
      else this.jobs.markBackground(sessionID, call.sessionID);
    });
  }

  cancelSession(sessionID: string): Promise<unknown> {
    return this.#host.session.interrupt({ sessionID });
  }

  addMessage(sessionID: string, text: string, wake: boolean): Promise<unknown> {
    return this.#host.session.synthetic({ sessionID, text, description: text, resume: wake });
  }

  async listChildren(
    parentID: string,
    isDetailed: (id: string) => boolean,
  ): Promise<ChildSession[]> {
    const { data } = await this.#host.session.list({ parentID, limit: MAX_CHILDREN });
    const sessions = data.toSorted((left, right) => right.time.updated - left.time.updated);

    const children: ChildSession[] = [];
    for (const { id, agent, title, time, outcome } of sessions) {
      const isRunning = !outcome || (time.busy ?? 0) > (time.idle ?? 0);
      const state = isRunning ? "running" : STATE_BY_OUTCOME[outcome];
      const details = isDetailed(id) ? await this.#readDetails(id) : {};
      children.push({ id, agent, title, state, ...details });
    }
    return children;
  }

  async answerQuestions(sessionID: string, answers: string[]): Promise<unknown> {
    const form = await this.#findOpenForm(sessionID);
    if (!form) throw new Error("the question is no longer open");
    const answer = Object.fromEntries(
      form.fields.map(({ key, type }, index) => [
        key,
        type === "multiselect" ? [answers[index]] : answers[index],
      ]),
    );
    return this.#host.session.form.reply({ sessionID, formID: form.id, answer });
  }

  async #readDetails(sessionID: string): Promise<Partial<ChildSession>> {
    const messages = await this.#host.session.context({ sessionID });
    const parts = messages.flatMap((entry) => (entry.type === "assistant" ? entry.content : []));
    const form = await this.#findOpenForm(sessionID);
    return {
      text: parts.flatMap((part) => (part.type === "text" && part.text) || []).at(-1),
      questions: form?.fields.map((field) => {
        const options = ("options" in field && field.options) || [];
        const labels = options.map(({ label }) => `[${label}]`);
        return [field.description ?? field.title, ...labels].join(" ");
      }),
    };
  }

  async #findOpenForm(sessionID: string): Promise<Form | undefined> {
    return (await this.#host.session.form?.list({ sessionID }))?.[0];
  }
}
