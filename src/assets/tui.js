// The omos TUI plugin, for OpenCode v1 and v2. `omos install` writes this file and keeps it current.
// It is generated from bridge/src in the omos repository. Do not edit it.

// src/request.ts
function formatModel(model) {
  const name = `${model.providerID}/${model.id ?? model.modelID}`;
  return model.variant ? `${name}#${model.variant}` : name;
}

// src/session-presets.ts
var METADATA_KEY = "omos";
function readSelection(metadata) {
  return metadata?.[METADATA_KEY];
}
function addSelection(metadata, selection) {
  return { ...metadata, [METADATA_KEY]: selection };
}

// src/tui/commands.ts
var DEFINITIONS = {
  preset: { title: "Switch the team's preset", run: switchPreset },
  subagent: { title: "Open a subagent's session", run: openSubagent },
  killall: { title: "Stop all subagents", run: stopSubagents }
};
var SCOPE_CHOICES = [
  { title: "This session", value: "session", description: "and its future subagents" },
  { title: "Default", value: "default", description: "saved in the config" }
];
function createCommands(host, tracker, names) {
  return names.map((name) => ({
    name,
    title: DEFINITIONS[name].title,
    run: (argument) => DEFINITIONS[name].run(host, tracker, argument?.trim()).catch((error) => {
      host.showToast(`/${name} failed: ${error.message}`, "warning");
    })
  }));
}
async function switchPreset(host, tracker, argument) {
  const list = await tracker.server.request("listPresets", {});
  if (list.presets.length === 0) throw new Error("there is no usable preset; run `omos doctor`");
  const [root] = await tracker.loadFamily();
  const choices = list.presets.map(({ name: name2, label, description }) => ({
    title: name2 === list.default ? `${label} (default)` : label,
    value: name2,
    description
  }));
  const current = root?.preset ?? list.default ?? void 0;
  const name = argument || await host.select("Preset", choices, current);
  if (!name) return;
  const preset = list.presets.find((entry) => entry.name === name);
  if (!preset) {
    const labels = list.presets.map(({ label }) => label).join(", ");
    throw new Error(`there is no usable preset "${name}"; expected one of ${labels}`);
  }
  const scopeChoices = SCOPE_CHOICES.slice(list.sessionPresets ? 0 : 1);
  const isForSession = argument && list.sessionPresets;
  const scope = isForSession ? "session" : await host.select(`Use ${preset.label}`, scopeChoices);
  if (scope === "session") await selectForSession(host, tracker, root, preset);
  if (scope === "default") await selectAsDefault(host, tracker, root, preset);
}
async function selectForSession(host, tracker, root, preset) {
  const session = root ?? { id: await host.createSession() };
  await host.savePreset(session, preset, true);
  tracker.updateSession({ id: session.id, preset: preset.name });
  if (!root) host.openSession(session.id);
  host.showToast(`This session uses the preset ${preset.label}. ${preset.caveat ?? ""}`);
}
async function selectAsDefault(host, tracker, root, preset) {
  const { applied, message } = await tracker.server.request("applyPreset", { name: preset.name });
  if (!applied) return host.showToast(message, "warning");
  if (root?.preset) {
    await host.savePreset(root, preset, false);
    tracker.updateSession({ id: root.id, preset: null });
  }
  await host.reloadTeam?.();
  host.showToast(message);
}
async function openSubagent(host, tracker, agentName) {
  const [, ...descendants] = await tracker.loadFamily();
  const children = descendants.filter(({ agent }) => !agentName || agent === agentName);
  if (children.length === 0) return host.showToast("This session has no such subagent.");
  children.sort(
    (left, right) => Number(right.running) - Number(left.running) || `${left.agent} ${left.title}`.localeCompare(`${right.agent} ${right.title}`)
  );
  const choices = children.map(({ id, agent, title, running }) => ({
    title: `${running ? "\u25CF" : "\u25CB"} ${agent}`,
    value: id,
    description: title
  }));
  const sessionId = await host.select("Subagent", choices);
  if (sessionId) host.openSession(sessionId);
}
async function stopSubagents(host, tracker) {
  const [, ...children] = await tracker.loadFamily();
  const runningChildren = children.filter(({ running }) => running);
  await Promise.all(runningChildren.map(({ id }) => host.cancelSession(id)));
  const count = runningChildren.length;
  host.showToast(`Stopped ${count} subagent${count === 1 ? "" : "s"}.`);
}

// src/tui/new-sessions.ts
function markNewSessions(client, findCarriedModel) {
  const create = client.create.bind(client);
  client.create = (input, options) => {
    const replaces = findCarriedModel();
    if (!replaces) return create(input, options);
    const metadata = addSelection(input?.metadata ?? {}, { preset: null, replaces });
    return create({ ...input, metadata }, options);
  };
}

// src/tui/sidebar.ts
import { createElement, insert, setProp } from "@opentui/solid";
import { createSignal } from "solid-js";
var [isExpanded, setExpanded] = createSignal(true);
function renderLine(host, spans, isBold) {
  const line = createElement("text");
  const elements = spans.map(({ text, color }) => {
    const element = createElement("span");
    setProp(element, "style", { fg: host.getColor(color), bold: isBold && color === "text" });
    insert(element, text);
    return element;
  });
  insert(line, elements);
  return line;
}
function renderSidebar(host, tracker) {
  const section = createElement("box");
  insert(section, () => {
    const [heading, ...lines] = tracker.getSidebarLines();
    if (!heading) return [];
    const marker = { text: isExpanded() ? "\u25BC " : "\u25B6 ", color: "text" };
    const headingElement = renderLine(host, [marker, ...heading], true);
    setProp(headingElement, "onMouseDown", () => setExpanded(!isExpanded()));
    const visibleLines = isExpanded() ? lines : [];
    return [headingElement, ...visibleLines.map((spans) => renderLine(host, spans, false))];
  });
  return section;
}

// src/tui/tracker.ts
import { createSignal as createSignal2 } from "solid-js";

// src/client.ts
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
function getBinaryRecordPath() {
  const stateHome = process.env.XDG_STATE_HOME || join(homedir(), ".local", "state");
  return join(stateHome, "omos", "binary");
}
function findBinary() {
  const recordPath = getBinaryRecordPath();
  const binaryPath = existsSync(recordPath) ? readFileSync(recordPath, "utf8").trim() : "";
  return existsSync(binaryPath) ? binaryPath : "omos";
}
async function spawnOmos(subcommand) {
  const detached = process.platform !== "win32";
  const options = { cwd: homedir(), env: process.env, detached, windowsHide: true };
  if (typeof Bun !== "undefined") {
    return Bun.spawn([findBinary(), subcommand], { ...options, stdin: "pipe", stderr: "pipe" });
  }
  const { spawn } = await import("node:child_process");
  const child = spawn(findBinary(), [subcommand], options);
  child.stdin.on("error", () => {
  });
  return new Promise((resolve, reject) => {
    child.on("spawn", () => resolve(child)).on("error", reject);
  });
}
async function* readLines(stream) {
  const decoder = new TextDecoder();
  let partialLine = "";
  for await (const chunk of stream) {
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = partialLine + lines[0];
    partialLine = lines.pop() ?? "";
    yield* lines;
  }
}
function serializeLine(value) {
  const replacer = (_key, item) => typeof item === "string" ? item.toWellFormed() : item;
  return `${JSON.stringify(value, replacer)}
`;
}
async function ignoreWriteError(write) {
  try {
    await write();
  } catch {
  }
}

// src/serve-client.ts
var MAX_RESTARTS = 5;
var RESTART_WINDOW_MS = 1e4;
var ServeClient = class {
  #owner;
  #spawn;
  #pendingRequests = /* @__PURE__ */ new Map();
  #process;
  #lastRequestId = 0;
  #exitTimes = [];
  #isStopped = false;
  constructor(owner, spawn = spawnOmos) {
    this.#owner = owner;
    this.#spawn = spawn;
  }
  /** Starts the server, and returns the result of `start`. */
  start() {
    this.#process = this.#spawn("serve");
    this.#readMessages(this.#process).catch(() => {
    }).then(() => this.#handleExit());
    return this.request("start", this.#owner.buildStartParams());
  }
  /** Calls `method`. Rejects if it fails, or if the server exits first. */
  request(method, params) {
    const id = ++this.#lastRequestId;
    const response = Promise.withResolvers();
    this.#pendingRequests.set(id, response);
    this.#sendMessage({ id, method, params });
    return response.promise;
  }
  notify(method, params) {
    this.#sendMessage({ method, params });
  }
  /** Ends the server's input, at which it exits. */
  stop() {
    this.#isStopped = true;
    ignoreWriteError(async () => (await this.#process)?.stdin.end());
  }
  #sendMessage(message) {
    if (this.#isStopped) return;
    if (!this.#process) this.start().catch(() => {
    });
    const line = serializeLine({ jsonrpc: "2.0", ...message });
    ignoreWriteError(async () => (await this.#process)?.stdin.write(line));
  }
  async #readMessages(process2) {
    const { stdout, stderr } = await process2;
    Array.fromAsync(stderr, () => {
    }).catch(() => {
    });
    for await (const line of readLines(stdout)) {
      const message = JSON.parse(line);
      if ("method" in message) {
        this.#owner.handleNotification(message);
        continue;
      }
      const request = this.#pendingRequests.get(message.id);
      this.#pendingRequests.delete(message.id);
      if (message.error) request?.reject(new Error(message.error.message));
      else request?.resolve(message.result);
    }
  }
  #handleExit() {
    this.#process?.then((process2) => process2.kill()).catch(() => {
    });
    this.#process = void 0;
    for (const request of this.#pendingRequests.values()) {
      request.reject(new Error("`omos serve` has exited"));
    }
    this.#pendingRequests.clear();
    const now = Date.now();
    this.#exitTimes = [...this.#exitTimes.filter((time) => now - time < RESTART_WINDOW_MS), now];
    const isRestarted = !this.#isStopped && this.#exitTimes.length <= MAX_RESTARTS;
    if (isRestarted) this.start().catch(() => {
    });
    this.#owner.handleExit?.(isRestarted);
  }
};

// src/tui/tracker.ts
var ACTIVE_FLAG = /* @__PURE__ */ Symbol.for("omos.tui");
var Tracker = class {
  server = new ServeClient(this);
  /** The model of the last displayed session that has its own preset. */
  carriedModel;
  #host;
  #sessions = /* @__PURE__ */ new Map();
  #sidebar = createSignal2([]);
  #focus;
  constructor(host) {
    this.#host = host;
  }
  /** Starts the server. Returns `undefined`, and leaves nothing running, if omos has no TUI here. */
  async start() {
    if (Reflect.get(globalThis, ACTIVE_FLAG)) return void 0;
    Reflect.set(globalThis, ACTIVE_FLAG, true);
    const features = await this.server.start().catch(() => null);
    if (!features) this.stop();
    return features ?? void 0;
  }
  stop() {
    Reflect.deleteProperty(globalThis, ACTIVE_FLAG);
    this.server.stop();
  }
  /** Returns the lines of the sidebar. It is a signal. */
  getSidebarLines() {
    this.#updateFocus();
    return this.#sidebar[0]();
  }
  /** Merges `changes` into the session that they name. */
  updateSession(changes) {
    this.#updateFocus();
    const previous = this.#sessions.get(changes.id);
    const definedEntries = Object.entries(changes).filter(([, value]) => value !== void 0);
    const session = { id: changes.id, ...previous, ...Object.fromEntries(definedEntries) };
    if (JSON.stringify(session) === JSON.stringify(previous)) return;
    this.#sessions.set(session.id, session);
    this.#recordCarriedModel();
    this.server.notify("tui", { type: "session", ...session });
  }
  removeSession(id) {
    if (this.#sessions.delete(id)) this.server.notify("tui", { type: "delete", id });
  }
  /** Reports the text or the tool call in `event`, if its session is a subagent's. */
  reportOutput(event) {
    if (this.#sessions.get(event.id)?.parent) this.server.notify("tui", event);
  }
  /** Returns the displayed session's top-level session, followed by all its descendants. */
  async loadFamily() {
    const focus = this.#host.getFocus();
    if (!focus) return [];
    let root = await this.#loadSession(focus);
    while (root.parent) root = await this.#loadSession(root.parent);
    const family = [root];
    for (const { id } of family) {
      const childIds = await this.#host.listChildIds(id);
      family.push(...await Promise.all(childIds.map((childId) => this.#loadSession(childId))));
    }
    return family;
  }
  buildStartParams() {
    const { version, directory, url } = this.#host;
    const connection = { executable: process.execPath, arguments: process.argv, url };
    const tui = { connection, focus: this.#focus, sessions: [...this.#sessions.values()] };
    const service = version === "v2" && !process.argv.includes("--standalone");
    return { host: version, directory, service, live: true, tui };
  }
  handleNotification({ method, params: update }) {
    if (method !== "tui") return;
    if (update.type === "sidebar") this.#sidebar[1](update.lines);
    else this.#host.showToast(update.message, "warning");
  }
  #recordCarriedModel() {
    const session = this.#sessions.get(this.#focus ?? "");
    if (session?.preset && !session.parent) this.carriedModel = session.model;
  }
  #updateFocus() {
    const id = this.#host.getFocus();
    if (id === this.#focus) return;
    this.#focus = id;
    this.#recordCarriedModel();
    this.server.notify("tui", { type: "focus", id });
    this.loadFamily().catch(() => {
    });
  }
  async #loadSession(id) {
    const session = await this.#host.loadSession(id);
    const { model = session.model, running = session.running } = this.#sessions.get(id) ?? {};
    this.updateSession({ ...session, model, running });
    return { ...session, model, running };
  }
};

// src/tui/v1.ts
var INTERNAL_URL = "http://opencode.internal";
var SIDEBAR_ORDER = 50;
var THROW = { throwOnError: true };
async function startV1Tui(api) {
  const host = createHost(api);
  const tracker = new Tracker(host);
  const features = await tracker.start();
  if (!features) return;
  api.lifecycle.onDispose(() => tracker.stop());
  followSessions(api, host, tracker);
  followOutput(api, tracker);
  markNewSessions(api.client.session, () => tracker.carriedModel);
  if (features.sidebar) {
    const slots = { sidebar_content: () => renderSidebar(host, tracker) };
    api.slots.register({ order: SIDEBAR_ORDER, slots });
  }
  const commands = createCommands(host, tracker, features.commands);
  api.keymap.registerLayer({
    commands: commands.map(({ name, title, run }) => ({
      name: `omos.${name}`,
      title,
      category: "omos",
      namespace: "palette",
      slashName: name,
      run: () => void run()
    }))
  });
  interceptCommandPrompts(api, host, commands);
}
function interceptCommandPrompts(api, host, commands) {
  const { session } = api.client;
  const sendPrompt = session.prompt.bind(session);
  const intercept = (input, options) => {
    const part = input.parts?.find((part2) => part2.type === "text" && !part2.synthetic);
    const [word, ...argumentWords] = part?.type === "text" ? part.text.trim().split(/\s+/) : [];
    const command = commands.find(({ name }) => word === `/${name}`);
    if (!command) return sendPrompt(input, options);
    host.openSession(input.sessionID);
    return command.run(argumentWords.join(" ")).then(() => ({}));
  };
  session.prompt = intercept;
}
function toRecord({ id, parentID, title, agent, cost, metadata }) {
  return { id, parent: parentID, title, agent, cost, preset: readSelection(metadata)?.preset };
}
function followSessions(api, host, tracker) {
  for (const type of ["session.created", "session.updated"]) {
    api.event.on(type, ({ properties }) => tracker.updateSession(toRecord(properties.info)));
  }
  api.event.on("session.deleted", ({ properties }) => tracker.removeSession(properties.info.id));
  api.event.on(
    "session.status",
    ({ properties: { sessionID, status } }) => tracker.updateSession({ id: sessionID, running: status.type !== "idle" })
  );
  api.event.on("message.updated", async ({ properties: { info } }) => {
    if (info.role !== "assistant" || info.summary) return;
    const { sessionID: id, agent, providerID, modelID, variant } = info;
    if (!info.time.completed) {
      tracker.updateSession({ id, agent, model: formatModel({ providerID, modelID, variant }) });
      return;
    }
    const session = await host.loadSession(id).catch(() => void 0);
    tracker.updateSession({ id, cost: session?.cost });
  });
}
function followOutput(api, tracker) {
  const reportedPartIds = /* @__PURE__ */ new Set();
  api.event.on(
    "message.part.delta",
    ({ properties: { sessionID, delta } }) => tracker.reportOutput({ type: "text", id: sessionID, text: delta })
  );
  api.event.on("message.part.updated", ({ properties: { part } }) => {
    const id = part.sessionID;
    if (part.type === "text" || part.type === "reasoning") {
      if (part.time?.end) tracker.reportOutput({ type: "text", id });
    } else if (part.type === "tool" && part.state.status !== "running") {
      reportedPartIds.delete(part.id);
    } else if (part.type === "tool" && !reportedPartIds.has(part.id)) {
      reportedPartIds.add(part.id);
      tracker.reportOutput({ type: "tool", id, tool: part.tool, input: part.state.input });
    }
  });
}
function createHost(api) {
  const { ui, route, theme } = api;
  const url = Reflect.get(api.client, "client")?.getConfig?.().baseUrl;
  const getSession = async (sessionID) => (await api.client.session.get({ sessionID }, THROW)).data;
  return {
    version: "v1",
    directory: api.state.path.directory || process.cwd(),
    url: url === INTERNAL_URL ? void 0 : url,
    getFocus() {
      const { current } = route;
      return current.name === "session" ? String(current.params?.sessionID) : void 0;
    },
    getColor: (name) => Reflect.get(theme.current, name === "muted" ? "textMuted" : name) ?? name,
    showToast: (message, variant = "info") => ui.toast({ title: "omos", message, variant }),
    select(title, options, current) {
      const { promise, resolve } = Promise.withResolvers();
      function onSelect({ value }) {
        resolve(value);
        ui.dialog.clear();
      }
      ui.dialog.replace(
        () => ui.DialogSelect({ title, options, current, onSelect }),
        () => resolve(void 0)
      );
      return promise;
    },
    async loadSession(sessionID) {
      const session = await getSession(sessionID);
      const running = (api.state.session.status(sessionID)?.type ?? "idle") !== "idle";
      return { ...toRecord(session), model: session.model && formatModel(session.model), running };
    },
    async listChildIds(sessionID) {
      const { data } = await api.client.session.children({ sessionID }, THROW);
      return data.map(({ id }) => id);
    },
    createSession: async () => (await api.client.session.create({}, THROW)).data.id,
    openSession: (sessionID) => route.navigate("session", { sessionID }),
    cancelSession: (sessionID) => api.client.session.abort({ sessionID }),
    async savePreset({ id, model }, { name }, isOwn) {
      const selection = { preset: isOwn ? name : null, replaces: model };
      const metadata = addSelection((await getSession(id)).metadata, selection);
      await api.client.session.update({ sessionID: id, metadata }, THROW);
    },
    async reloadTeam() {
      const { data: statuses } = await api.client.session.status({}, THROW);
      const isIdle = Object.values(statuses).every(({ type }) => type === "idle");
      if (!isIdle) return;
      const disposal = Promise.withResolvers();
      const unsubscribe = api.event.on("server.instance.disposed", disposal.resolve);
      await api.client.instance.dispose({}, THROW);
      await disposal.promise;
      unsubscribe();
    }
  };
}

// src/tui/v2.ts
async function startV2Tui(context) {
  const host = createHost2(context);
  const tracker = new Tracker(host);
  const features = await tracker.start();
  if (!features) return void 0;
  followSessions2(context, tracker);
  followOutput2(context, tracker);
  markNewSessions(context.client.session, () => {
    const model = tracker.carriedModel;
    tracker.carriedModel = void 0;
    return model;
  });
  if (features.sidebar) {
    context.ui.slot({ prepend: "sidebar.content", render: () => renderSidebar(host, tracker) });
  }
  const commands = createCommands(host, tracker, features.commands).map(({ name, title, run }) => ({
    id: `omos.${name}`,
    title,
    group: "omos",
    palette: true,
    // Without `arguments`, a command that has one would go to the model as text.
    slash: { name, arguments: true },
    run
  }));
  context.ui.slot({
    append: "app",
    render() {
      context.keymap.layer(() => ({ mode: "global", commands }));
      return null;
    }
  });
  return () => tracker.stop();
}
function followSessions2({ data: events }, tracker) {
  events.on(
    "session.created",
    ({ data: { sessionID: id, parentID, agent, title, model } }) => tracker.updateSession({
      id,
      parent: parentID,
      agent,
      title,
      model: model && formatModel(model)
    })
  );
  events.on("session.deleted", ({ data }) => tracker.removeSession(data.sessionID));
  for (const state of ["started", "succeeded", "failed", "interrupted"]) {
    events.on(
      `session.execution.${state}`,
      ({ data }) => tracker.updateSession({ id: data.sessionID, running: state === "started" })
    );
  }
  events.on(
    "session.step.started",
    ({ data: { sessionID: id, agent, model } }) => tracker.updateSession({ id, agent, model: formatModel(model) })
  );
  events.on(
    "session.model.selected",
    ({ data }) => tracker.updateSession({ id: data.sessionID, model: formatModel(data.model) })
  );
  events.on(
    "session.agent.selected",
    ({ data }) => tracker.updateSession({ id: data.sessionID, agent: data.agent })
  );
  events.on(
    "session.usage.updated",
    ({ data }) => tracker.updateSession({ id: data.sessionID, cost: data.cost })
  );
}
function followOutput2({ data: events }, tracker) {
  const toolNames = /* @__PURE__ */ new Map();
  events.on(
    "session.text.delta",
    ({ data }) => tracker.reportOutput({ type: "text", id: data.sessionID, text: data.delta })
  );
  events.on(
    "session.text.ended",
    ({ data }) => tracker.reportOutput({ type: "text", id: data.sessionID })
  );
  events.on("session.tool.input.started", ({ data }) => toolNames.set(data.id, data.name));
  events.on("session.tool.called", ({ data: { sessionID, id, input } }) => {
    tracker.reportOutput({ type: "tool", id: sessionID, tool: toolNames.get(id) ?? "tool", input });
    toolNames.delete(id);
  });
}
function createHost2(context) {
  const { ui, client, data } = context;
  const location = context.location ?? data.location.default();
  return {
    version: "v2",
    directory: location.directory,
    getFocus() {
      const route = ui.router.current();
      return route.type === "session" ? route.sessionID : void 0;
    },
    getColor(name) {
      const { text } = context.theme;
      if (name.startsWith("#")) return name;
      if (name === "text" || name === "muted") return name === "text" ? text.base : text.muted;
      return (text.feedback[name] ?? text.feedback.info).base;
    },
    showToast: (message, variant = "info") => ui.toast.show({ title: "omos", message, variant }),
    select: (title, options, current) => ui.dialog.select({ title, options, current }),
    async loadSession(sessionID) {
      const session = await client.session.get({ sessionID });
      const { id, parentID, title, agent, model, cost, metadata, time } = session;
      const running = (time.busy ?? 0) > (time.idle ?? 0);
      const { preset } = readSelection(metadata) ?? {};
      const modelName = model && formatModel(model);
      return { id, parent: parentID, title, agent, model: modelName, cost, running, preset };
    },
    listChildIds: async (parentID) => (await client.session.list({ parentID })).data.map(({ id }) => id),
    createSession: async () => (await client.session.create({ location })).id,
    openSession: (sessionID) => ui.router.navigate({ type: "session", sessionID }),
    cancelSession: (sessionID) => client.session.interrupt({ sessionID }),
    async savePreset({ id: sessionID }, { name, models }, isOwn) {
      const session = await client.session.get({ sessionID });
      const metadata = addSelection(session.metadata, { preset: isOwn ? name : null });
      await client.session.update({ sessionID, metadata });
      const model = session.agent && models[session.agent];
      if (model) await client.session.switchModel({ sessionID, model });
    }
  };
}

// src/tui/index.ts
var index_default = { id: "omos", tui: startV1Tui, setup: startV2Tui };
export {
  index_default as default
};
