// Follows the TUI's sessions for `omos serve`, and receives the sidebar from it.

import { createSignal } from "solid-js";
import { ServeClient, type ServeOwner } from "../serve-client.ts";
import type {
  Notification,
  SessionRecord,
  Span,
  StartParams,
  TuiEvent,
  TuiFeatures,
} from "../serve-protocol.ts";
import type { TuiHost } from "./host.ts";

/** Set while a tracker runs. The user's and a project's copy of the plugin can both be loaded. */
const ACTIVE_FLAG = Symbol.for("omos.tui");

export class Tracker implements ServeOwner {
  readonly server = new ServeClient(this);
  /** The model of the last displayed session that has its own preset. */
  carriedModel?: string;
  readonly #host: TuiHost;
  readonly #sessions = new Map<string, SessionRecord>();
  readonly #sidebar = createSignal<Span[][]>([]);
  #focus?: string;

  constructor(host: TuiHost) {
    this.#host = host;
  }

  /** Starts the server. Returns `undefined`, and leaves nothing running, if omos has no TUI here. */
  async start(): Promise<TuiFeatures | undefined> {
    if (Reflect.get(globalThis, ACTIVE_FLAG)) return undefined;
    Reflect.set(globalThis, ACTIVE_FLAG, true);
    const features = await this.server.start().catch(() => null);
    if (!features) this.stop();
    return features ?? undefined;
  }

  stop(): void {
    Reflect.deleteProperty(globalThis, ACTIVE_FLAG);
    this.server.stop();
  }

  /** Returns the lines of the sidebar. It is a signal. */
  getSidebarLines(): Span[][] {
    this.#updateFocus();
    return this.#sidebar[0]();
  }

  /** Merges `changes` into the session that they name. */
  updateSession(changes: SessionRecord): void {
    this.#updateFocus();
    const previous = this.#sessions.get(changes.id);
    const definedEntries = Object.entries(changes).filter(([, value]) => value !== undefined);
    const session = { id: changes.id, ...previous, ...Object.fromEntries(definedEntries) };
    if (JSON.stringify(session) === JSON.stringify(previous)) return;
    this.#sessions.set(session.id, session);
    this.#recordCarriedModel();
    this.server.notify("tui", { type: "session", ...session });
  }

  removeSession(id: string): void {
    if (this.#sessions.delete(id)) this.server.notify("tui", { type: "delete", id });
  }

  /** Reports the text or the tool call in `event`, if its session is a subagent's. */
  reportOutput(event: Extract<TuiEvent, { type: "text" | "tool" }>): void {
    if (this.#sessions.get(event.id)?.parent) this.server.notify("tui", event);
  }

  /** Returns the displayed session's top-level session, followed by all its descendants. */
  async loadFamily(): Promise<SessionRecord[]> {
    const focus = this.#host.getFocus();
    if (!focus) return [];
    let root = await this.#loadSession(focus);
    while (root.parent) root = await this.#loadSession(root.parent);

    const family = [root];
    for (const { id } of family) {
      const childIds = await this.#host.listChildIds(id);
      family.push(...(await Promise.all(childIds.map((childId) => this.#loadSession(childId)))));
    }
    return family;
  }

  buildStartParams(): StartParams {
    const { version, directory, url } = this.#host;
    const connection = { executable: process.execPath, arguments: process.argv, url };
    const tui = { connection, focus: this.#focus, sessions: [...this.#sessions.values()] };
    // A background service ignores the preset and profile variables of this process.
    const service = version === "v2" && !process.argv.includes("--standalone");
    return { host: version, directory, service, live: true, tui };
  }

  handleNotification({ method, params: update }: Notification): void {
    if (method !== "tui") return;
    if (update.type === "sidebar") this.#sidebar[1](update.lines);
    else this.#host.showToast(update.message, "warning");
  }

  #recordCarriedModel(): void {
    const session = this.#sessions.get(this.#focus ?? "");
    if (session?.preset && !session.parent) this.carriedModel = session.model;
  }

  #updateFocus(): void {
    const id = this.#host.getFocus();
    if (id === this.#focus) return;
    this.#focus = id;
    this.#recordCarriedModel();
    this.server.notify("tui", { type: "focus", id });
    this.loadFamily().catch(() => {});
  }

  async #loadSession(id: string): Promise<SessionRecord> {
    const session = await this.#host.loadSession(id);
    // Events are more recent than the stored session, whose model can also be the planned one.
    const { model = session.model, running = session.running } = this.#sessions.get(id) ?? {};
    this.updateSession({ ...session, model, running });
    return { ...session, model, running };
  }
}
