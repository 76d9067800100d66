// Detects a race in OpenCode v1. A request that arrives while an instance is disposed builds the
// agents of the next instance before its `config` hook has run, so they lack the bridge's changes.

import type { Config, PluginInput } from "@opencode-ai/plugin";

/** An action that no tool has. A rule for it shows from which config an agent was built. */
const MARKER_ACTION = "omos_instance";

/** Those that have had an instance. A reload runs the plugin again, but not this module. */
const loadedDirectories = new Set<string>();

/** Checks the agents of one instance. */
export class V1LoadCheck {
  readonly #client: PluginInput["client"];
  readonly #directory: string;
  readonly #markerPattern = crypto.randomUUID();
  #markedConfig?: Config;
  #result?: Promise<boolean>;

  constructor(client: PluginInput["client"], directory: string) {
    this.#client = client;
    this.#directory = directory;
  }

  /** Whether this instance follows another one, and so its agents may be stale. */
  get isNeeded(): boolean {
    return this.#markedConfig !== undefined;
  }

  /** Adds the marker to `config`, after all other changes. A first instance needs none. */
  markConfig(config: Config): void {
    if (!loadedDirectories.has(this.#directory)) {
      loadedDirectories.add(this.#directory);
      return;
    }
    const marker = { [MARKER_ACTION]: { [this.#markerPattern]: "allow" } };
    config.permission = { ...config.permission, ...marker };
    this.#markedConfig = config;
  }

  /** Returns whether OpenCode built its agents without the changes to the marked config. */
  hasStaleAgents(): Promise<boolean> {
    this.#result ??= this.#checkAgents().catch(() => false);
    return this.#result;
  }

  async #checkAgents(): Promise<boolean> {
    // A later plugin may have replaced the rules.
    if (!(MARKER_ACTION in (this.#markedConfig?.permission ?? {}))) return false;
    const { data: agents } = await this.#client.app.agents();
    const permission: unknown = agents?.[0]?.permission;
    // Only releases with a list of rules show an unknown action.
    if (!Array.isArray(permission)) return false;
    return !permission.some(({ pattern }) => pattern === this.#markerPattern);
  }
}
