// The live team on OpenCode v2, which rebuilds its agents by running a list of transforms.

import type { Plugin } from "@opencode/plugin";
import type { LiveTeam } from "./live-team.ts";
import type { JsonObject, TeamChanges } from "./protocol.ts";
import { parseModel } from "./request.ts";

type Host = Plugin.Context;
type AgentEditor = Parameters<Parameters<Host["agent"]["transform"]>[0]>[0];
type Agent = NonNullable<ReturnType<AgentEditor["get"]>>;
type ServerEditor = Parameters<Parameters<Host["mcp"]["transform"]>[0]>[0];
type Registration = Awaited<ReturnType<Host["agent"]["transform"]>>;

/** An agent of `TeamChanges` on v2. */
interface AgentDefinition {
  /** A field that is `null` gets OpenCode's default. */
  fields: JsonObject & { model: string | null };
  body: Agent["request"]["body"];
  /** The rules that follow OpenCode's defaults. */
  rules: Agent["permissions"];
}

/** Returns the agent `id` of `editor` as OpenCode creates it, with nothing configured. */
function resetAgent(editor: AgentEditor, id: string): Agent {
  editor.remove(id);
  editor.update(id, () => {});
  return copyAgent(editor.get(id) as Agent);
}

/**
 * Returns the browser rules that some releases append to every agent after its config. They are
 * read from an internal agent, since omos is not told the exact release.
 */
function findFinalRules(editor: AgentEditor): Agent["permissions"] {
  const rules = editor.get("compaction")?.permissions ?? [];
  const lastOtherIndex = rules.findLastIndex(
    ({ action, resource, effect }) => effect !== "deny" || ![action, resource].includes("browser"),
  );
  return rules.slice(lastOtherIndex + 1);
}

function replaceAgent(
  editor: AgentEditor,
  id: string,
  definition: AgentDefinition,
  original: Agent | undefined,
): void {
  const finalRules = findFinalRules(editor);
  const configured = editor.get(id);
  const defaults = original ?? resetAgent(editor, id);
  const { model, ...fields } = definition.fields;
  const values = { ...fields, model: model && parseModel(model) };

  editor.update(id, (agent) => {
    Object.assign(agent, copyAgent(defaults), configured);
    for (const [field, value] of Object.entries(values)) {
      const newValue = value ?? Reflect.get(defaults, field);
      if (newValue === undefined) Reflect.deleteProperty(agent, field);
      else Reflect.set(agent, field, newValue);
    }
    agent.request = { ...agent.request, body: { ...definition.body } };
    agent.permissions = [...defaults.permissions, ...definition.rules, ...finalRules];
  });
}

function applyServerChanges(editor: ServerEditor, servers: TeamChanges["servers"]): void {
  for (const [name, server] of Object.entries(servers)) {
    if (server) editor.set(name, server as Parameters<ServerEditor["set"]>[1]);
    else editor.remove(name);
  }
}

/**
 * Applies a live team. A transform that a plugin adds while it starts runs before OpenCode's config
 * is applied, and one that it adds later runs after that.
 */
export class V2TeamApplier {
  readonly #host: Host;
  readonly #team: LiveTeam;
  /** The agents before OpenCode's config is applied, by ID. */
  #originalAgents = new Map<string, Agent>();
  #registrations: Registration[] = [];
  #lastUpdate: Promise<void> = Promise.resolve();

  constructor(host: Host, team: LiveTeam) {
    this.#host = host;
    this.#team = team;
  }

  /** Adds the first transform, so that an added agent exists for the first request. */
  async start(): Promise<void> {
    const startChanges = this.#team.changes;
    await this.#host.agent.transform((editor) => {
      this.#originalAgents = new Map(editor.list().map((agent) => [agent.id, copyAgent(agent)]));
      if (this.#team.changes === startChanges) this.#applyAgentChanges(editor, startChanges);
    });
  }

  /** Makes OpenCode run the team's current changes. It must not be called during `setup`. */
  update(): Promise<void> {
    const replace = () => this.#replaceTransforms();
    this.#lastUpdate = this.#lastUpdate.then(replace, replace);
    return this.#lastUpdate;
  }

  /** Adds the transforms anew even for the same changes, so that they are always the last. */
  async #replaceTransforms(): Promise<void> {
    const { changes } = this.#team;
    const obsoleteRegistrations = this.#registrations;
    const { agent, mcp } = this.#host;
    this.#registrations = [];
    if (changes) {
      this.#registrations.push(
        await agent.transform((editor) => this.#applyAgentChanges(editor, changes)),
      );
    }
    if (changes && Object.keys(changes.servers).length > 0) {
      const { servers } = changes;
      this.#registrations.push(
        await mcp.transform((editor) => applyServerChanges(editor, servers)),
      );
    }
    for (const registration of obsoleteRegistrations) await registration.dispose();
  }

  #applyAgentChanges(editor: AgentEditor, changes: TeamChanges | undefined): void {
    if (!changes) return;
    for (const [id, definition] of Object.entries(changes.agents)) {
      const original = this.#originalAgents.get(id);
      if (definition) replaceAgent(editor, id, definition as unknown as AgentDefinition, original);
      else editor.remove(id);
    }
    editor.default(changes.defaultAgent ?? undefined);
  }
}

/** Returns a copy of `agent` that later transforms do not change. */
function copyAgent(agent: Agent): Agent {
  return JSON.parse(JSON.stringify(agent));
}
