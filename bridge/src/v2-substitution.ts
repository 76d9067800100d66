// Keeps OpenCode v2 from silently replacing an agent's unavailable model with another provider's.

import type { Plugin } from "@opencode/plugin";
import type { ModelList } from "./models.ts";
import type { HostModel } from "./protocol.ts";

/** The provider that needs no login, on which the TUI falls back. */
const DEFAULT_PROVIDER = "opencode";

export class SubstitutionGuard {
  readonly #host: Plugin.Context;
  readonly #models: ModelList;
  /** The unavailable models for which a prompt to `DEFAULT_PROVIDER` has been stopped. */
  readonly #reportedIds = new Set<string>();

  constructor(host: Plugin.Context, models: ModelList) {
    this.#host = host;
    this.#models = models;
  }

  /**
   * Returns the unavailable model of the agent `agentId`, or of the default agent, if the session
   * must switch to it so that the turn fails and names it.
   *
   * The TUI sends its fallback as `sessionModel`, like a model that the user picked. Such a prompt
   * is therefore stopped only once.
   */
  async findUnavailableModel(
    agentId: string | undefined,
    sessionModel: HostModel | undefined,
  ): Promise<HostModel | undefined> {
    if (sessionModel && sessionModel.providerID !== DEFAULT_PROVIDER) return undefined;

    const agents = (await this.#host.agent.list()).data;
    // OpenCode lists the default agent first.
    const model = (agentId ? agents.find(({ id }) => id === agentId) : agents[0])?.model;
    if (!model) return undefined;
    const id = `${model.providerID}/${model.id}`;
    if (this.#models.ids.includes(id)) return undefined;
    if (!sessionModel) return model;

    if (model.providerID === DEFAULT_PROVIDER || this.#reportedIds.has(id)) return undefined;
    this.#reportedIds.add(id);
    return model;
  }
}
