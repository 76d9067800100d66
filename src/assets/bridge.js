// The omos bridge, for OpenCode v1 and v2. `omos install` writes this file and keeps it current.
// It is generated from bridge/src in the omos repository. Do not edit it.
// TUI plugin: 3084f3d280fedb20

// src/classifier-states.ts
var ClassifierStates = class {
  #states = /* @__PURE__ */ new Map();
  get(sessionId) {
    return this.#states.get(sessionId);
  }
  /** Records the user's latest message. A subagent gets that of its parent session. */
  recordPrompt(sessionId, parentId, text) {
    const userMessage = parentId ? this.get(parentId)?.userMessage : text;
    if (userMessage) this.#states.set(sessionId, { ...this.get(sessionId), userMessage });
  }
  recordCache(sessionId, cache) {
    if (cache) this.#states.set(sessionId, { ...this.get(sessionId), cache });
  }
  removeSession(sessionId) {
    this.#states.delete(sessionId);
  }
};

// src/client.ts
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
var REPLY_TIMEOUT_MS = 15e4;
function listAlwaysPatterns(action, resource) {
  if (action === "acp_request") return [];
  return ["webfetch", "grep", "edit"].includes(action) ? ["*"] : [resource];
}
function getBinaryRecordPath() {
  const stateHome = process.env.XDG_STATE_HOME || join(homedir(), ".local", "state");
  return join(stateHome, "omos", "binary");
}
function hasUserInstallation() {
  const configDirectories = [
    join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "opencode"),
    join(homedir(), ".opencode"),
    process.env.OPENCODE_CONFIG_DIR
  ];
  return existsSync(getBinaryRecordPath()) || configDirectories.some((path) => path && existsSync(join(path, "plugins", "omos.js")));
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
async function isGranted(ask, request) {
  if (!ask) return false;
  try {
    await ask(request);
    return true;
  } catch {
    return false;
  }
}
async function callHook(event, options) {
  const { signal, ask, reportProgress } = options;
  const child = await spawnOmos("hook");
  const timer = signal ? void 0 : setTimeout(() => child.kill(), REPLY_TIMEOUT_MS);
  const sendLine = (value) => ignoreWriteError(() => child.stdin.write(serializeLine(value)));
  const closeInput = () => ignoreWriteError(() => child.stdin.end());
  signal?.addEventListener("abort", closeInput);
  sendLine(event);
  if (signal?.aborted) closeInput();
  try {
    for await (const line of readLines(child.stdout)) {
      const message = JSON.parse(line);
      if (message.progress) {
        await reportProgress?.(message.progress);
      } else if (message.ask) {
        isGranted(ask, message).then(sendLine);
      } else {
        return message;
      }
    }
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", closeInput);
    closeInput();
  }
  let stderr = "";
  for await (const line of readLines(child.stderr)) stderr += `${line} `;
  throw new Error(stderr.trim() || "it sent no reply");
}

// src/hooks/cache-monitor.ts
var MAX_REQUESTS = 32;
var CacheMonitor = class {
  #bridge;
  /** The latest requests of each session by their ID, by session ID. */
  #requests = /* @__PURE__ */ new Map();
  /** The models that the user has been told about. */
  #reportedModels = /* @__PURE__ */ new Set();
  constructor(bridge) {
    this.#bridge = bridge;
  }
  /** Records the request `requestId` of a top-level session. It can be reported more than once. */
  recordRequest(sessionId, requestId, { input, cache }) {
    const { turn, parent } = this.#bridge.sessions.get(sessionId) ?? {};
    if (!turn || parent || !this.#bridge.hasHook("cache-monitor")) return;
    if (this.#reportedModels.has(turn.model) || input + cache.read + cache.write === 0) return;
    const requests = this.#requests.get(sessionId) ?? /* @__PURE__ */ new Map();
    this.#requests.set(sessionId, requests);
    const usage = { time: Date.now(), uncached: input + cache.write, cached: cache.read };
    requests.set(requestId, { ...turn, ...usage });
    if (requests.size > MAX_REQUESTS) requests.delete(requests.keys().next().value ?? "");
  }
  /** Returns a notice if the recorded requests of `session` have missed the cache. */
  async checkSession(session) {
    const requests = [...this.#requests.get(session)?.values() ?? []];
    if (requests.length < 2) return void 0;
    const { text } = await this.#bridge.tryCall("hook", { hook: "cache", session, requests });
    if (!text || !this.#requests.delete(session)) return void 0;
    for (const { model } of requests) this.#reportedModels.add(model);
    return text;
  }
  /** Forgets the requests of `sessionId`. After a compaction, a cache miss is expected. */
  removeSession(sessionId) {
    this.#requests.delete(sessionId);
  }
};

// src/hooks/call-history.ts
function serializeCall(tool, input) {
  return JSON.stringify(
    [tool, input],
    (_key, value) => value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => a < b ? -1 : 1)) : value
  );
}
var CallHistory = class {
  /** The latest run of each session, by session ID. */
  #repetitions = /* @__PURE__ */ new Map();
  /** Returns how many calls directly before this one were the same. Any other call ends the run. */
  countRepeats(sessionId, tool, input) {
    const repetition = this.#repetitions.get(sessionId);
    if (repetition?.call === serializeCall(tool, input)) return repetition.count;
    this.#repetitions.delete(sessionId);
    return 0;
  }
  /** Sets the text that the session's next call gets if it continues the run. */
  setWarning(sessionId, warning) {
    const repetition = this.#repetitions.get(sessionId);
    if (repetition) repetition.warning = warning;
  }
  /** Records a finished call, and returns the warning to append to its `output`, if any. */
  recordOutput(sessionId, tool, input, output) {
    const next = { call: serializeCall(tool, input), output: JSON.stringify(output), count: 1 };
    const previous = this.#repetitions.get(sessionId);
    const isRepeat = previous?.call === next.call && previous.output === next.output;
    this.#repetitions.set(sessionId, isRepeat ? { ...next, count: previous.count + 1 } : next);
    return isRepeat ? previous.warning : void 0;
  }
  removeSession(sessionId) {
    this.#repetitions.delete(sessionId);
  }
};

// src/hooks/image-router.ts
var MAX_CACHED_IMAGES = 256;
var ImageRouter = class {
  #bridge;
  /** Oldest first. */
  #texts = /* @__PURE__ */ new Map();
  constructor(bridge) {
    this.#bridge = bridge;
  }
  /** Whether the images of `sessionId` are routed. A subagent cannot ask the observer. */
  isEnabled(sessionId) {
    return this.#bridge.hasHook("image-routing") && !this.#bridge.sessions.get(sessionId)?.parent;
  }
  /** Returns the text that replaces `image`, or `undefined` if it stays in the request. */
  async routeImage(session, image) {
    const digest = await crypto.subtle.digest("SHA-256", Buffer.from(image.data));
    const key = `${session} ${Buffer.from(digest).toString("hex")}`;
    if (!this.#texts.has(key)) {
      const { text } = await this.#bridge.tryCall("hook", { hook: "image", session, ...image });
      this.#texts.set(key, text);
    }
    if (this.#texts.size > MAX_CACHED_IMAGES) {
      this.#texts.delete(this.#texts.keys().next().value ?? "");
    }
    return this.#texts.get(key);
  }
};

// src/hooks/request-notes.ts
var RequestNotes = class {
  #bridge;
  #sessions = /* @__PURE__ */ new Map();
  constructor(bridge) {
    this.#bridge = bridge;
  }
  recordDeepworkNotes(sessionId, path) {
    this.#getSession(sessionId).deepworkNotes = path;
  }
  recordCompaction(sessionId) {
    this.#bridge.cacheMonitor.removeSession(sessionId);
    this.#getSession(sessionId).isCompacted = true;
  }
  /** Returns the text that ends `request`, which is empty if there is none. */
  async buildReminder(request) {
    const { sessionId, agent } = request;
    const texts = [
      this.#bridge.getRequestSettings(agent, sessionId).reminder,
      await this.#updateLanguageRule(request),
      ...await this.#bridge.reports.listBackgroundReports(sessionId),
      await this.#takeGoalReminder(sessionId)
    ];
    return texts.filter(Boolean).join("\n\n");
  }
  /** Returns the addition to the system prompt. `buildReminder` must have run for the request. */
  buildInstructions(sessionId = "") {
    const texts = [this.#bridge.config.instructions, this.#sessions.get(sessionId)?.languageRule];
    return texts.filter(Boolean).join("\n\n");
  }
  removeSession(sessionId) {
    this.#sessions.delete(sessionId);
  }
  #getSession(sessionId) {
    const session = this.#sessions.get(sessionId) ?? {};
    this.#sessions.set(sessionId, session);
    return session;
  }
  /** Stores the language rule for `request`, and returns the stronger one if it applies. */
  async #updateLanguageRule(request) {
    if (!this.#bridge.hasHook("language-rule")) return void 0;
    const session = this.#getSession(request.sessionId);
    const { text, reminder } = await this.#bridge.tryCall("hook", {
      hook: "language",
      model: request.model,
      userText: request.findLastText("user"),
      modelText: request.findLastText("assistant"),
      drifted: session.hasDrifted ?? false
    });
    session.languageRule = text;
    session.hasDrifted = Boolean(reminder);
    return reminder;
  }
  async #takeGoalReminder(sessionId) {
    const session = this.#sessions.get(sessionId);
    if (!session?.isCompacted) return void 0;
    session.isCompacted = false;
    const notes = session.deepworkNotes;
    return notes && (await this.#bridge.tryCall("hook", { hook: "goal", notes })).text;
  }
};

// src/hooks/subagent-reports.ts
var SubagentReports = class {
  #bridge;
  /** By the subagent's session ID. */
  #runs = /* @__PURE__ */ new Map();
  constructor(bridge) {
    this.#bridge = bridge;
  }
  /** Handles a prompt for `agent` in the session `id`, and returns any text to append to it. */
  async startRun(id, agent, host) {
    const parent = this.#bridge.sessions.get(id)?.parent;
    if (!parent) return void 0;
    const previous = this.#runs.get(id);
    if (this.#bridge.hasHook("changed-files") && (!previous || previous.report)) {
      const { snapshot } = await this.#bridge.tryCall("hook", { hook: "snapshot" });
      if (snapshot) this.#runs.set(id, { parent, snapshot });
    }
    if (!agent || agent !== this.#bridge.config.council) return void 0;
    const siblings = await host.listChildren(parent, (childId) => childId !== id);
    const children = siblings.filter((child) => child.id !== id);
    return (await this.#bridge.tryCall("hook", { hook: "council", children })).text;
  }
  /** Returns the list of changed files for the result of the subagent `id`, if it has one. */
  async takeReport(id) {
    const run = this.#runs.get(String(id));
    this.#runs.delete(String(id));
    return run && this.#buildReport(run);
  }
  /** Returns the reports on the ended subagents of `parent` whose results were not tool output. */
  async listBackgroundReports(parent) {
    const texts = [];
    for (const [id, run] of this.#runs) {
      const report = run.parent === parent && await run.report;
      if (!report) continue;
      texts.push(`About task ${id}, ${report}`);
      run.isDelivered = true;
    }
    return texts;
  }
  /** Starts the report on the session `id`, and frees those that it has received. */
  endTurn(id) {
    const ownRun = this.#runs.get(id);
    if (ownRun) this.#buildReport(ownRun);
    for (const [childId, run] of this.#runs) {
      if (run.parent === id && run.isDelivered) this.#runs.delete(childId);
    }
  }
  removeSession(id) {
    this.#runs.delete(id);
  }
  #buildReport(run) {
    const event = { hook: "changes", snapshot: run.snapshot };
    run.report ??= this.#bridge.tryCall("hook", event).then(({ text }) => text);
    return run.report;
  }
};

// src/request.ts
function isPlainObject(value) {
  return value?.constructor === Object;
}
function mergeInto(target, patch) {
  for (const [key, value] of Object.entries(patch)) {
    const existing = target[key];
    const areObjects = isPlainObject(existing) && isPlainObject(value);
    target[key] = areObjects ? mergeInto({ ...existing }, value) : value;
  }
  return target;
}
function omitVariantKeys(fields = {}, variantSettings = {}) {
  return omitKeys(fields, Object.keys(variantSettings));
}
function listForeignCredentials(providerId, credentials = {}) {
  return Object.keys(credentials).filter((key) => credentials[key] !== providerId);
}
function omitKeys(fields = {}, keys = []) {
  return Object.fromEntries(Object.entries(fields).filter(([key]) => !keys.includes(key)));
}
function parseModel(text) {
  const [name, variant] = text.split("#");
  const [providerID, ...idParts] = name.split("/");
  return { providerID, id: idParts.join("/"), ...variant && { variant } };
}
function formatModel(model) {
  const name = `${model.providerID}/${model.id ?? model.modelID}`;
  return model.variant ? `${name}#${model.variant}` : name;
}

// src/live-team.ts
var LiveTeam = class {
  /** What to apply over OpenCode's config, if anything. */
  changes;
  /** Identifies the team that `changes` result in. It is unset while omos applies no team. */
  revision;
  #memory;
  /** The configured model of each session's agent at its previous prompt, by session ID. */
  #agentModels = /* @__PURE__ */ new Map();
  /** Returns the fields of a `start` event, or with `sessionId` those of a `prompt` event. */
  buildEvent(sessionId, turn = {}) {
    const previousAgentModel = sessionId && this.#agentModels.get(sessionId);
    return { memory: this.#memory, ...turn, previousAgentModel };
  }
  /** Stores `reply`. Returns whether the previous team stays, since the config is broken. */
  storeReply(reply) {
    this.#memory = reply?.memory ?? this.#memory;
    if (reply?.keep && this.revision) return true;
    this.changes = reply?.changes;
    this.revision = reply?.revision;
    return false;
  }
  /** Records that the session `sessionId` has seen the agent's model in `reply`. */
  recordAgentModel(sessionId, reply) {
    if (reply?.agentModel) this.#agentModels.set(sessionId, reply.agentModel);
  }
  removeSession(sessionId) {
    this.#agentModels.delete(sessionId);
  }
};
function findModelSwitch(reply) {
  return reply?.switchModel && reply.agentModel ? parseModel(reply.agentModel) : void 0;
}

// src/models.ts
var REPORTED_FIELDS = [
  "id",
  "modelID",
  "providerID",
  "type",
  "family",
  "status",
  "enabled",
  "release_date",
  "time",
  "limit",
  "capabilities",
  "cost"
];
function summarizeModel(model) {
  const { api, variants = [], ...fields } = model;
  return {
    ...Object.fromEntries(REPORTED_FIELDS.map((name) => [name, fields[name]])),
    api: { id: api?.id },
    variants: Array.isArray(variants) ? variants.map(({ id }) => id) : Object.keys(variants ?? {})
  };
}
var ModelList = class {
  /** The ID of each model that OpenCode could use at the latest `update`. */
  ids = [];
  #hasReported = false;
  #listModels;
  constructor(listModels) {
    this.#listModels = listModels;
  }
  /** Lists the models at the first prompt, for the catalog, and later if fallback needs them. */
  async update(bridge) {
    if (this.#hasReported && !bridge.config.watchFailures) return;
    const models = (await this.#listModels().catch(() => [])).map(summarizeModel);
    this.ids = models.filter(({ enabled }) => enabled !== false).map(({ providerID, id }) => `${providerID}/${id}`);
    if (this.#hasReported) return;
    this.#hasReported = true;
    await bridge.tryCall("models", { models });
  }
};

// src/pending-calls.ts
function buildKey(sessionId, callId, input) {
  return JSON.stringify([sessionId, callId, input]);
}
var PendingCalls = class {
  #calls = /* @__PURE__ */ new Map();
  get size() {
    return this.#calls.size;
  }
  add(call) {
    this.#calls.set(buildKey(call.sessionId, call.callId, call.input), call);
  }
  remove(sessionId, callId, input) {
    if (this.#calls.size > 0) this.#calls.delete(buildKey(sessionId, callId, input));
  }
  removeSession(sessionId) {
    for (const [key, call] of this.#calls) {
      if (call.sessionId === sessionId) this.#calls.delete(key);
    }
  }
  /** Whether some call can have caused `check`, and every such call is approved. */
  isApproved(check) {
    const callers = this.#findCallers(check);
    return callers.length > 0 && callers.every((call) => call.isApproved);
  }
  /**
   * The same for a host without scripts, where only the call with the check's own ID can have
   * caused it.
   */
  isApprovedById(check) {
    return this.#findCallers(check).some((call) => call.callId === check.callId && call.isApproved);
  }
  /** Whether any call that can have caused `check` needs a prompt. */
  needsPrompt(check) {
    return this.#findCallers(check).some((call) => call.needsPrompt);
  }
  #findCallers({ sessionId, callId, action, resources }) {
    const sameAction = [...this.#calls.values()].filter(
      (call) => call.sessionId === sessionId && call.action === action
    );
    const sameId = sameAction.filter((call) => call.callId === callId);
    const callers = sameId.length > 0 ? sameId : sameAction;
    const hasExactMatch = callers.some(
      (call) => call.resources?.join("\n") === resources.join("\n")
    );
    if (!hasExactMatch) return callers;
    return callers.filter(
      (call) => !call.resources || call.resources.some((resource) => resources.includes(resource))
    );
  }
};

// src/redaction.ts
var WITHHELD_OUTPUT = "omos withheld this output, because it could not check it for secrets.";
var MIN_TEXT_LENGTH = 8;
var NON_TEXT_KEYS = ["type", "mime", "mimeType", "blob"];
var MAX_CACHED_TEXTS = 256;
function mapTexts(value, replaceText) {
  if (typeof value === "string") {
    const isText = value.length >= MIN_TEXT_LENGTH && !/^data:(image|audio|video|application\/pdf)/.test(value);
    return isText ? replaceText(value) : value;
  }
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, replaceText));
  if (!value || Object.getPrototypeOf(value) !== Object.prototype) return value;
  const entries = Object.entries(value).map(([key, item]) => [
    key,
    NON_TEXT_KEYS.includes(key) && typeof item === "string" ? item : mapTexts(item, replaceText)
  ]);
  return Object.fromEntries(entries);
}
var Redactor = class {
  #bridge;
  /** The replacement of each text that `redactStoredText` has seen, oldest first. */
  #cache = /* @__PURE__ */ new Map();
  constructor(bridge) {
    this.#bridge = bridge;
  }
  /** Returns `output` without its secrets. It is the same object if it has none. */
  async redactOutput(source, output) {
    if (!this.#bridge.config.redact) return output;
    const uniqueTexts = /* @__PURE__ */ new Set();
    mapTexts(output, (text) => {
      uniqueTexts.add(text);
      return text;
    });
    if (uniqueTexts.size === 0) return output;
    const texts = [...uniqueTexts];
    const reply = await this.#bridge.call("output", { ...source, texts }).catch(() => ({ texts: texts.map(() => WITHHELD_OUTPUT) }));
    if (!reply.texts) return output;
    const replacements = new Map(reply.texts.map((text, index) => [texts[index], text]));
    return mapTexts(output, (text) => replacements.get(text) ?? WITHHELD_OUTPUT);
  }
  /**
   * Redacts output that OpenCode stored without a hook. Every later request repeats it, so the
   * result is cached.
   */
  async redactStoredText(source, text) {
    if (!this.#bridge.config.redact) return text;
    const redacted = this.#cache.get(text) ?? await this.redactOutput(source, text);
    if (redacted !== WITHHELD_OUTPUT) this.#cache.set(text, redacted);
    if (this.#cache.size > MAX_CACHED_TEXTS)
      this.#cache.delete(this.#cache.keys().next().value ?? "");
    return redacted;
  }
};

// src/session-presets.ts
var METADATA_KEY = "omos";
function readSelection(metadata) {
  return metadata?.[METADATA_KEY];
}
var SessionPresets = class {
  #bridge;
  /** By session ID. */
  #applied = /* @__PURE__ */ new Map();
  constructor(bridge) {
    this.#bridge = bridge;
  }
  getName(sessionId) {
    return this.#applied.get(sessionId)?.name;
  }
  /** Returns what the preset of `sessionId` sets for `agent`, if that is the agent of its turn. */
  find(sessionId, agent) {
    const applied = this.#applied.get(sessionId);
    return (applied?.agent ?? agent) === agent ? applied : void 0;
  }
  /** Applies `selection` to the next `turn` of `sessionId`, and returns its model and any notice. */
  async apply(sessionId, selection, turn) {
    this.#applied.delete(sessionId);
    if (!selection || !this.#bridge.config.sessionPresets) return {};
    const parent = this.#bridge.sessions.get(sessionId)?.parent;
    const reply = await this.#bridge.tryCall("preset", {
      ...turn,
      preset: selection.preset,
      replaces: parent ? void 0 : selection.replaces,
      parentModel: parent && this.#bridge.sessions.get(parent)?.turn?.model
    });
    if (reply.settings && selection.preset) {
      this.#applied.set(sessionId, { ...reply, name: selection.preset, agent: turn.agent });
    }
    return parent ? { model: reply.model } : reply;
  }
  removeSession(sessionId) {
    this.#applied.delete(sessionId);
  }
};

// src/bridge.ts
var ACTIONS_REQUIRING_OMOS = [
  "bash",
  "shell",
  "webfetch",
  "opencode_api",
  "acp_run",
  "acp_launch",
  "acp_request"
];
var NOT_INSTALLED_NOTICE = "this repository uses omos, which is not installed, so its guard and profiles are off. To get omos, run `cargo install --locked --path .` in a checkout of the omos repository.";
function isBinaryMissing(error) {
  return error.code === "ENOENT";
}
function describeCallFailure(error) {
  return `omos cannot be run (${error.message}), so the calls that it guards are refused. The user can fix this with \`omos install --only bridge\`, or delete plugins/omos.js to turn the guard off.`;
}
var Bridge = class {
  config = {};
  sessions = /* @__PURE__ */ new Map();
  pendingCalls = new PendingCalls();
  redactor = new Redactor(this);
  presets = new SessionPresets(this);
  callHistory = new CallHistory();
  cacheMonitor = new CacheMonitor(this);
  images = new ImageRouter(this);
  notes = new RequestNotes(this);
  reports = new SubagentReports(this);
  team;
  #classifierStates = new ClassifierStates();
  models;
  #shownNotices = /* @__PURE__ */ new Set();
  envelope;
  #sendEvent;
  /** Whether the user has omos, so that a missing binary is a fault. It never becomes false. */
  #expectsBinary;
  /** Whether `config` comes from omos. */
  #isLoaded = false;
  constructor(host, directory, dependencies = {}) {
    this.envelope = { host, directory, service: process.argv.includes("--service"), live: true };
    this.team = dependencies.team ?? new LiveTeam();
    this.models = new ModelList(dependencies.listModels ?? (async () => []));
    this.#sendEvent = dependencies.sendEvent ?? callHook;
    this.#expectsBinary = (dependencies.hasUserInstallation ?? hasUserInstallation)();
  }
  /** Sends an event to omos. Rejects if omos cannot be run or sends no reply. */
  async call(event, fields, options = {}) {
    const reply = await this.#sendEvent({ event, ...this.envelope, ...fields }, options);
    this.#expectsBinary = true;
    return reply;
  }
  /**
   * Sends an event after which the host can continue without omos. A failure gives an empty reply.
   */
  tryCall(event, fields) {
    return this.call(event, fields).catch(() => ({}));
  }
  hasHook(name) {
    return this.config.hooks?.includes(name) ?? false;
  }
  getRequestSettings(agent, sessionId) {
    const presetSettings = this.presets.find(sessionId, agent)?.settings;
    return presetSettings ?? this.config.agents?.[agent] ?? this.config.others ?? {};
  }
  /** Returns the state of the session `sessionId`, creating it if needed. */
  getSession(sessionId) {
    const session = this.sessions.get(sessionId) ?? {};
    this.sessions.set(sessionId, session);
    return session;
  }
  /** Frees the state of a session whose turn has ended, except what its next turn needs. */
  endTurn(sessionId) {
    this.callHistory.removeSession(sessionId);
    this.reports.endTurn(sessionId);
    const session = this.sessions.get(sessionId);
    if (!session?.memory && !session?.parent) this.sessions.delete(sessionId);
  }
  /** Frees all state of a deleted session. */
  endSession(sessionId) {
    this.sessions.delete(sessionId);
    this.pendingCalls.removeSession(sessionId);
    this.team.removeSession(sessionId);
    this.presets.removeSession(sessionId);
    this.cacheMonitor.removeSession(sessionId);
    this.notes.removeSession(sessionId);
    this.reports.removeSession(sessionId);
    this.#classifierStates.removeSession(sessionId);
  }
  /**
   * Reloads `config` and `team`, and returns omos's reply. If omos cannot be run, keeps both and
   * returns only a notice.
   */
  async reloadConfig(event, fields = this.team.buildEvent()) {
    try {
      const reply = await this.call(event, fields);
      const { agents, credentials, jobs, sessionPresets } = this.config;
      const isTeamKept = this.team.storeReply(reply.team);
      const teamFields = { agents, credentials, jobs, sessionPresets };
      this.config = isTeamKept && this.#isLoaded ? { ...reply, ...teamFields } : reply;
      this.#isLoaded = true;
      return reply;
    } catch (error) {
      const isExpected = this.#isNotInstalled(error);
      return { notices: [isExpected ? NOT_INSTALLED_NOTICE : describeCallFailure(error)] };
    }
  }
  /**
   * Handles a prompt. Returns the notices that were not shown yet, what omos says about the team,
   * and the model that the session's preset or fallback selects for the turn, if any.
   */
  async handlePrompt(sessionId, { text, continuation, findSelection: findSelection2, ...turn }) {
    const session = this.getSession(sessionId);
    session.prompted = true;
    const { notices, team } = session.parent ? { notices: [], team: void 0 } : await this.#reloadAtPrompt(sessionId, turn);
    if (this.config.classifier)
      this.#classifierStates.recordPrompt(sessionId, session.parent, text);
    await this.models.update(this);
    const selection = this.config.sessionPresets ? await findSelection2?.() : void 0;
    const preset = await this.presets.apply(sessionId, selection, turn);
    if (preset.notice) notices.push(preset.notice);
    if (team && this.presets.getName(sessionId)) team.switchModel = false;
    const settings = turn.agent ? this.getRequestSettings(turn.agent, sessionId) : this.config;
    if (!settings.watchFailures && !preset.model) return { notices, team };
    const defaultModel = team?.switchModel ? team.agentModel : turn.model;
    const { model, notice, memory } = await this.tryCall("select", {
      id: sessionId,
      agent: turn.agent,
      model: preset.model ? formatModel(preset.model) : defaultModel,
      preset: this.presets.getName(sessionId),
      session,
      parent: session.parent ? this.sessions.get(session.parent) : void 0,
      listed: this.models.ids,
      continuation
    });
    if (memory) session.memory = memory;
    if (notice) notices.push(notice);
    return { notices, model: model ?? preset.model, team };
  }
  async #reloadAtPrompt(sessionId, turn) {
    const reply = await this.reloadConfig("prompt", this.team.buildEvent(sessionId, turn));
    const notices = (reply.notices ?? []).filter((notice) => !this.#shownNotices.has(notice));
    this.#shownNotices = new Set(reply.notices);
    return { notices, team: reply.team };
  }
  /**
   * Throws if omos refuses `call`. Otherwise corrects its input, and records how its permission
   * checks are to be answered.
   */
  async checkToolCall(call, callId, ask) {
    let verdict;
    try {
      const classifier = this.#classifierStates.get(call.session);
      const reply = await this.call("tool", { ...call, classifier, hooks: this.config.hooks });
      this.#classifierStates.recordCache(call.session, reply.cache);
      verdict = reply;
    } catch (error) {
      if (this.#isNotInstalled(error) || this.#mayRunUnchecked(call.tool, error)) return;
      throw new Error(describeCallFailure(error));
    }
    if (verdict.refuse) throw new Error(verdict.refuse);
    if (verdict.input) Object.assign(call.input, verdict.input);
    if (verdict.warning) this.callHistory.setWarning(call.session, verdict.warning);
    if (verdict.notes) this.notes.recordDeepworkNotes(call.session, verdict.notes);
    const action = verdict.action ?? verdict.approve ?? verdict.question ?? verdict.confirm;
    if (!action) return;
    const { session: sessionId, input } = call;
    const pendingCall = { sessionId, callId, input, action, resources: verdict.resources };
    if (verdict.confirm) {
      this.pendingCalls.add({ ...pendingCall, isApproved: false, needsPrompt: true });
      try {
        await ask?.({ ask: action, resource: "*" });
      } finally {
        this.pendingCalls.remove(sessionId, callId, input);
      }
    }
    this.pendingCalls.add({
      ...pendingCall,
      isApproved: Boolean(verdict.approve ?? verdict.confirm),
      needsPrompt: Boolean(verdict.question)
    });
  }
  /** Returns the effect and message that replace the host's for `check`, if any do. */
  async checkPermission(check) {
    try {
      const classifier = this.#classifierStates.get(check.session);
      const { cache, ...verdict } = await this.call("permission", { ...check, classifier });
      this.#classifierStates.recordCache(check.session, cache);
      return verdict;
    } catch (error) {
      if (this.#isNotInstalled(error)) return {};
      if (!check.unattended && this.#mayRunUnchecked(check.action, error)) return {};
      return { effect: "deny", message: describeCallFailure(error) };
    }
  }
  /** Reports a failed model request and returns what to do about it. */
  async handleFailure(sessionId, turn, error) {
    const session = this.getSession(sessionId);
    const parent = session.parent ? this.sessions.get(session.parent) ?? {} : void 0;
    const decision = await this.tryCall("failure", {
      id: sessionId,
      ...turn,
      error,
      preset: this.presets.getName(sessionId),
      session,
      parent,
      listed: this.models.ids
    });
    if (decision.memory) {
      Object.assign(session, { memory: decision.memory, succeeded: false, prompted: false });
    }
    return decision;
  }
  /** Records that a model request of `sessionId` succeeded, which resets its retry count. */
  recordSuccess(sessionId) {
    const session = this.sessions.get(sessionId);
    if (session) session.succeeded = true;
  }
  /** Runs one of `config.tools`. Throws its error, or OpenCode's own if that refused a request. */
  async runTool(call, signal, ask) {
    let refusal;
    const output = await this.call("run", call, {
      signal,
      ask: (request) => ask(request).catch((error) => {
        refusal = error;
        throw error;
      })
    });
    if (output.failed) throw refusal ?? new Error(output.text);
    return output;
  }
  /** Runs the `acp_run` tool and returns the external agent's answer. */
  async runAcpTask(input, options) {
    const reply = await this.call("acp", { input }, options);
    if (reply.error) throw new Error(reply.error);
    return reply.text ?? "";
  }
  /** Whether `action` may run although calling omos failed with `error`. */
  #mayRunUnchecked(action, error) {
    return isBinaryMissing(error) && !ACTIONS_REQUIRING_OMOS.includes(action) && !this.config.ceiling;
  }
  /** Whether `error` only means that the bridge came with a repository, to a user without omos. */
  #isNotInstalled(error) {
    return isBinaryMissing(error) && !this.#expectsBinary;
  }
};

// src/v1-fallback.ts
var SESSION_HEADER = "x-omos-session";
var interceptors = /* @__PURE__ */ new Map();
var isFetchPatched = false;
function patchFetch() {
  if (isFetchPatched) return;
  isFetchPatched = true;
  const originalFetch = globalThis.fetch;
  const patchedFetch = (input, init) => {
    const send = () => originalFetch(input, init);
    const interceptor = interceptors.get(new Headers(init?.headers).get(SESSION_HEADER) ?? "");
    return interceptor ? interceptor(send, init?.signal) : send();
  };
  globalThis.fetch = Object.assign(patchedFetch, originalFetch);
}
var V1Fallback = class {
  /** The last failure of each session whose models have all failed. */
  #finalFailures = /* @__PURE__ */ new Map();
  #bridge;
  #client;
  #showNotice;
  constructor(bridge, client, showNotice2) {
    this.#bridge = bridge;
    this.#client = client;
    this.#showNotice = showNotice2;
  }
  /** Observes the requests that answer `message` and carry `SESSION_HEADER`. */
  watchRequests(message, turn) {
    patchFetch();
    interceptors.set(
      message.sessionID,
      (send, signal) => this.#intercept(message, turn, send, signal)
    );
  }
  /** Lets the requests of `sessionId` reach the provider again after all its models failed. */
  clearFinalFailure(sessionId) {
    this.#finalFailures.delete(sessionId);
  }
  /** Frees the state of `sessionId`. */
  resetSession(sessionId) {
    interceptors.delete(sessionId);
    this.clearFinalFailure(sessionId);
  }
  async #intercept(message, turn, send, signal) {
    const sessionId = message.sessionID;
    const replay = this.#replayFinalFailure(sessionId);
    if (replay) return replay;
    const outcome = await send().catch((error2) => error2);
    const response = outcome instanceof Error ? void 0 : outcome;
    const passOutcome = () => response ? Promise.resolve(response) : Promise.reject(outcome);
    if (response?.ok) this.#bridge.recordSuccess(sessionId);
    const isCancelled = signal?.aborted && !/timeout/i.test(signal.reason?.name);
    if (response?.ok || isCancelled) return passOutcome();
    const body = response ? await response.clone().text() : JSON.stringify({ error: { message: String(outcome) } });
    const error = {
      status: response?.status,
      body,
      headers: Object.fromEntries(response?.headers ?? [])
    };
    const { action, model, delay, notice } = await this.#bridge.handleFailure(
      sessionId,
      turn,
      error
    );
    if (notice) this.#showNotice(notice);
    if (action === "switch" && model) {
      await new Promise((resolve) => setTimeout(resolve, delay));
      return this.#switchModel(message, model);
    }
    if (action === "stop")
      this.#finalFailures.set(sessionId, { body, status: response?.status ?? 503 });
    return this.#replayFinalFailure(sessionId) ?? passOutcome();
  }
  /**
   * v1 cannot be told to stop retrying, so its remaining attempts get the last failure without a
   * delay.
   */
  #replayFinalFailure(sessionId) {
    const failure = this.#finalFailures.get(sessionId);
    if (!failure) return void 0;
    return new Response(failure.body, {
      status: failure.status,
      headers: { "retry-after-ms": "0" }
    });
  }
  /**
   * Each step takes its model from the newest user message. This stores a hidden message that names
   * `model`, and
   * returns an empty stream, which ends the current step.
   */
  async #switchModel(message, model) {
    const { sessionID, agent, system, format } = message;
    const body = {
      noReply: true,
      agent,
      system,
      format,
      parts: [{ type: "text", text: "", synthetic: true, ignored: true }],
      model: { providerID: model.providerID, modelID: model.id },
      variant: model.variant
    };
    await this.#client.session.prompt({ path: { id: sessionID }, body });
    return new Response("", { headers: { "content-type": "text/event-stream" } });
  }
};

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

// src/jobs.ts
var MAX_CHILDREN = 100;
var Jobs = class {
  #bridge;
  #host;
  #server;
  /** By session ID. */
  #jobs = /* @__PURE__ */ new Map();
  /** The model requests that wait for a slot, by session ID. */
  #admissions = /* @__PURE__ */ new Map();
  /** The sessions that were started in the background. The job can begin before or after that. */
  #backgroundIds = /* @__PURE__ */ new Set();
  /** The sessions that `task_cancel` is stopping. */
  #cancelledIds = /* @__PURE__ */ new Set();
  /** The sessions that have started a background job. */
  #parentIds = /* @__PURE__ */ new Set();
  constructor(bridge, host, spawn) {
    this.#bridge = bridge;
    this.#host = host;
    this.#server = new ServeClient(this, spawn);
  }
  /** Waits until the session `id` may send a request. A top-level session never waits. */
  async waitForSlot(id, turn) {
    const parent = this.#bridge.sessions.get(id)?.parent;
    if (!parent || !this.#bridge.config.jobs?.supervise) return;
    const background = this.#backgroundIds.has(id);
    const job = { ...this.#jobs.get(id), id, parent, ...turn, background };
    const admission = this.#admissions.get(id) ?? Promise.withResolvers();
    this.#jobs.set(id, job);
    this.#admissions.set(id, admission);
    this.#server.notify("job", { type: "request", ...job });
    await admission.promise;
  }
  /** Frees the slot of the session `id` until its next request, for a subagent of its own. */
  suspendJob(id) {
    const job = this.#jobs.get(id);
    if (!job) return;
    job.running = false;
    this.#server.notify("job", { type: "suspend", id });
  }
  /** Whether the parent `sessionId` must wait for the subagent that it is about to start. */
  async isForeground(sessionId, agent, model) {
    if (!this.#bridge.config.jobs?.checkDelegation) return false;
    const parentModel = this.#bridge.sessions.get(sessionId)?.turn?.model;
    const preset = this.#bridge.presets.getName(sessionId);
    const fields = { agent, model: model || void 0, parentModel, preset };
    return (await this.#bridge.tryCall("delegate", fields)).foreground ?? false;
  }
  markBackground(id, parentId) {
    if (!this.#bridge.config.jobs?.supervise) return;
    this.#backgroundIds.add(id);
    this.#parentIds.add(parentId);
    const job = this.#jobs.get(id);
    if (job) job.background = true;
    this.#reportJobEvent({ type: "background", id });
  }
  reportQuestion(id, question) {
    this.#reportJobEvent({ type: "question", id, question });
  }
  /** Ends the job of the session `id`, if it has one. `stopped` says that it was cancelled. */
  endJob(id, stopped) {
    const isCancelledByParent = this.#cancelledIds.delete(id);
    this.#reportJobEvent({ type: "end", id, stopped: stopped && !isCancelledByParent });
    this.#jobs.delete(id);
    this.#backgroundIds.delete(id);
    this.#releaseRequest(id);
  }
  /** Reports that the session `id` has ended its turn, if it has had background jobs. */
  async reportIdle(id, listOpenTodos) {
    if (!this.#parentIds.has(id)) return;
    this.#server.notify("job", { type: "idle", id, todos: await listOpenTodos() });
  }
  reportBusy(id) {
    if (this.#parentIds.has(id)) this.#server.notify("job", { type: "busy", id });
  }
  /** Frees the state of a deleted session. */
  removeSession(id) {
    this.endJob(id, false);
    this.reportBusy(id);
    this.#parentIds.delete(id);
  }
  /** Runs the task tool `tool` for the session `sessionId`, and returns its output. */
  async runTool(tool, input, sessionId) {
    const children = await this.#host.listChildren(sessionId, (id) => id === input.task_id);
    for (const child of children) {
      if (this.#admissions.has(child.id)) child.state = "queued";
    }
    const reply = await this.#bridge.call("task", { tool, input, children });
    if (reply.failed) throw new Error(reply.text);
    if (reply.cancel) {
      this.#cancelledIds.add(reply.cancel);
      await this.#host.cancelSession(reply.cancel);
    }
    if (reply.answers) await this.#host.answerQuestions(String(input.task_id), reply.answers);
    return reply.text ?? "";
  }
  stop() {
    this.#server.stop();
  }
  buildStartParams() {
    return { ...this.#bridge.envelope, jobs: [...this.#jobs.values()] };
  }
  handleNotification({ method, params: action }) {
    if (method !== "job") return;
    if (action.type === "cancel") {
      this.#host.cancelSession(action.id).catch(() => {
      });
    } else if (action.type === "tell") {
      this.#host.addMessage(action.id, action.text, action.wake).catch(() => {
      });
    } else {
      const job = this.#jobs.get(action.id);
      if (job) Object.assign(job, { running: true, startedAt: action.startedAt });
      this.#releaseRequest(action.id);
    }
  }
  /** Repeats the waiting requests. Without a server they proceed, so that no session hangs. */
  handleExit(isRestarted) {
    for (const id of [...this.#admissions.keys()]) {
      const job = this.#jobs.get(id);
      if (isRestarted && job) this.#server.notify("job", { type: "request", ...job });
      else this.#releaseRequest(id);
    }
  }
  #reportJobEvent(event) {
    if (this.#jobs.has(event.id)) this.#server.notify("job", event);
  }
  #releaseRequest(id) {
    this.#admissions.get(id)?.resolve();
    this.#admissions.delete(id);
  }
};

// src/v1-tools.ts
function createToolHooks(bridge, taskTools) {
  const { tools: schemas = {}, acp } = bridge.config;
  const tools = { ...taskTools };
  for (const [name, schema] of Object.entries(schemas)) {
    tools[name] = defineTool(schema, (input, context) => runTool(bridge, name, input, context));
  }
  if (acp) {
    tools.acp_run = defineTool(
      acp,
      (input, context) => bridge.runAcpTask(input, {
        signal: context.abort,
        ask(request) {
          context.metadata({ title: request.resource });
          return createAskUser(context)(request);
        },
        reportProgress: (title) => context.metadata({ title })
      })
    );
  }
  return {
    tool: tools,
    // v1 would mark every argument as required.
    async "tool.definition"({ toolID }, definition) {
      if (toolID in schemas) Object.assign(definition, { jsonSchema: schemas[toolID].input });
    }
  };
}
function defineTool(schema, execute) {
  const args = schema.input.properties;
  return { description: schema.description, args, execute };
}
async function runTool(bridge, tool, input, context) {
  const { sessionID: session, agent, abort, callID = "" } = context;
  const ask = (request) => createAskUser(context)(request).finally(
    () => (
      // The guard's approval of the call does not extend to the target of a redirect.
      bridge.pendingCalls.remove(session, callID, input)
    )
  );
  const { text = "", image } = await bridge.runTool({ session, agent, tool, input }, abort, ask);
  return { output: text, attachments: image && [{ type: "file", ...image }] };
}
function createAskUser(context) {
  return ({ ask: permission, resource, patch }) => {
    const patterns = [resource];
    const always = listAlwaysPatterns(permission, resource);
    const metadata = patch ? { filepath: resource, diff: patch } : { url: resource };
    return context.ask({ permission, patterns, always, metadata });
  };
}
async function appendToolNotes(bridge, { tool, sessionID, args }, result) {
  if (!result) return;
  const { output, content, metadata } = result;
  let text = bridge.callHistory.recordOutput(sessionID, tool, args, output ?? content);
  if (tool === "task" && !metadata?.background) {
    text = await bridge.reports.takeReport(metadata?.sessionId);
  }
  if (!text) return;
  if (content) content.push({ type: "text", text });
  else result.output = `${output}

${text}`;
}

// src/v1-jobs.ts
function findOutcome(info) {
  if (info?.error) return info.error.name === "MessageAbortedError" ? "cancelled" : "failed";
  return info?.finish && info.finish !== "tool-calls" ? "finished" : "cancelled";
}
function formatQuestions(request) {
  return (request?.questions ?? []).map(
    ({ question, options = [] }) => [question, ...options.map(({ label }) => `[${label}]`)].join(" ")
  );
}
var V1Jobs = class {
  jobs;
  #bridge;
  #client;
  /** The latest assistant message of each running session, by session ID. */
  #lastMessages = /* @__PURE__ */ new Map();
  /** By session ID. */
  #openQuestions = /* @__PURE__ */ new Map();
  constructor(bridge, client) {
    this.#bridge = bridge;
    this.#client = client;
    this.jobs = new Jobs(bridge, this);
  }
  /** Returns the task tools, by name. */
  defineTools() {
    const tools = {};
    for (const [name, tool] of Object.entries(this.#bridge.config.jobs?.tools ?? {})) {
      tools[name] = defineTool(
        tool,
        (input, { sessionID }) => this.jobs.runTool(name, input, sessionID)
      );
    }
    return tools;
  }
  /** Prepares the session `sessionId` for a call of `task`, and may change its `input`. */
  async prepareDelegation(sessionId, input) {
    this.jobs.suspendJob(sessionId);
    if (input.background && await this.jobs.isForeground(sessionId, input.subagent_type)) {
      delete input.background;
    }
  }
  async handleEvent({ type, properties }) {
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
  cancelSession(id) {
    return this.#client.session.abort({ path: { id } });
  }
  async addMessage(id, text, wake) {
    const [last] = await this.#listLastMessages(id, 1);
    const info = last?.info;
    const source = info?.model ?? info;
    const body = {
      agent: info?.agent,
      model: source && { providerID: source.providerID, modelID: source.modelID },
      variant: source?.variant,
      noReply: !wake,
      parts: [{ type: "text", text, synthetic: true }]
    };
    return this.#client.session.promptAsync({ path: { id }, body });
  }
  async listChildren(id, isDetailed) {
    const { data: sessions = [] } = await this.#client.session.children({ path: { id } });
    const { data: statuses = {} } = await this.#client.session.status();
    sessions.sort((left, right) => right.time.updated - left.time.updated);
    const children = [];
    for (const { id: id2, title } of sessions.slice(0, MAX_CHILDREN)) {
      const messages = await this.#listLastMessages(id2, isDetailed(id2) ? 4 : 1);
      const info = messages.at(-1)?.info;
      const replies = messages.filter((message) => message.info.role === "assistant");
      const parts = isDetailed(id2) ? replies.flatMap((reply) => reply.parts) : [];
      children.push({
        id: id2,
        title,
        agent: info?.agent,
        state: (statuses[id2]?.type ?? "idle") === "idle" ? findOutcome(info) : "running",
        text: parts.flatMap((part) => part.type === "text" && part.text || []).at(-1),
        questions: formatQuestions(this.#openQuestions.get(id2))
      });
    }
    return children;
  }
  answerQuestions(sessionId, answers) {
    const http = Reflect.get(this.#client, "_client");
    return http.post({
      url: `/question/${this.#openQuestions.get(sessionId)?.id}/reply`,
      body: { answers: answers.map((answer) => [answer]) },
      throwOnError: true
    });
  }
  async #handleIdle(id) {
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
  async #listLastMessages(id, limit) {
    return (await this.#client.session.messages({ path: { id }, query: { limit } })).data ?? [];
  }
};

// src/v1-load-check.ts
var MARKER_ACTION = "omos_instance";
var loadedDirectories = /* @__PURE__ */ new Set();
var V1LoadCheck = class {
  #client;
  #directory;
  #markerPattern = crypto.randomUUID();
  #markedConfig;
  #result;
  constructor(client, directory) {
    this.#client = client;
    this.#directory = directory;
  }
  /** Whether this instance follows another one, and so its agents may be stale. */
  get isNeeded() {
    return this.#markedConfig !== void 0;
  }
  /** Adds the marker to `config`, after all other changes. A first instance needs none. */
  markConfig(config) {
    if (!loadedDirectories.has(this.#directory)) {
      loadedDirectories.add(this.#directory);
      return;
    }
    const marker = { [MARKER_ACTION]: { [this.#markerPattern]: "allow" } };
    config.permission = { ...config.permission, ...marker };
    this.#markedConfig = config;
  }
  /** Returns whether OpenCode built its agents without the changes to the marked config. */
  hasStaleAgents() {
    this.#result ??= this.#checkAgents().catch(() => false);
    return this.#result;
  }
  async #checkAgents() {
    if (!(MARKER_ACTION in (this.#markedConfig?.permission ?? {}))) return false;
    const { data: agents } = await this.#client.app.agents();
    const permission = agents?.[0]?.permission;
    if (!Array.isArray(permission)) return false;
    return !permission.some(({ pattern }) => pattern === this.#markerPattern);
  }
};

// src/v1-redaction.ts
var OUTPUT_KEYS = ["output", "content", "structuredContent"];
async function redactToolResult(bridge, session, tool, result) {
  if (!result) return;
  const agent = bridge.sessions.get(session)?.turn?.agent;
  const fields = Object.fromEntries(
    Object.entries(result).filter(([key]) => OUTPUT_KEYS.includes(key))
  );
  Object.assign(result, await bridge.redactor.redactOutput({ session, agent, tool }, fields));
}
async function redactFailedCalls(bridge, parts) {
  for (const part of parts) {
    if (part.type !== "tool" || part.state.status !== "error") continue;
    const { state } = part;
    const source = { session: part.sessionID, tool: part.tool };
    state.error = await bridge.redactor.redactStoredText(source, state.error);
    if (typeof state.metadata?.output === "string") {
      state.metadata.output = await bridge.redactor.redactStoredText(source, state.metadata.output);
    }
  }
}

// src/v1-messages.ts
var REMINDER_MESSAGE_ID = "msg_omos";
function createMessageHooks(bridge, client) {
  const compactingSessionIds = /* @__PURE__ */ new Set();
  return {
    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      const instructions = bridge.notes.buildInstructions(sessionID);
      if (instructions) system.push(`${system.pop() ?? ""}

${instructions}`);
    },
    async "experimental.session.compacting"({ sessionID }) {
      compactingSessionIds.add(sessionID);
      bridge.notes.recordCompaction(sessionID);
    },
    async "experimental.chat.messages.transform"(_input, { messages }) {
      await redactFailedCalls(
        bridge,
        messages.flatMap(({ parts }) => parts)
      );
      const info = messages.findLast((message) => message.info.role === "user")?.info;
      if (info?.role !== "user" || compactingSessionIds.delete(info.sessionID)) return;
      if (info.id === REMINDER_MESSAGE_ID) return;
      await routeImages(bridge, client, info, messages);
      await appendReminder(bridge, info, messages);
    }
  };
}
function findLastText(messages, role) {
  const parts = messages.flatMap(({ info, parts: parts2 }) => info.role === role ? parts2 : []);
  const texts = parts.flatMap(
    (part) => part.type === "text" && !part.synthetic && part.text || []
  );
  return texts.at(-1) ?? "";
}
async function appendReminder(bridge, info, messages) {
  const { sessionID, agent, model } = info;
  const text = await bridge.notes.buildReminder({
    sessionId: sessionID,
    agent,
    model: formatModel(model),
    findLastText: (role) => findLastText(messages, role)
  });
  if (!text) return;
  const id = REMINDER_MESSAGE_ID;
  const part = { type: "text", text, id, messageID: id, sessionID };
  messages.push({ info: { ...info, id }, parts: [part] });
}
async function routeImages(bridge, client, info, messages) {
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
async function acceptsImages(client, { model }) {
  const { data } = await client.config.providers();
  const provider = data?.providers.find(({ id }) => id === model.providerID);
  return provider?.models[model.modelID]?.capabilities.input.image ?? false;
}

// src/v1-team.ts
var IDLE_DELAY_MS = 500;
var liveTeams = /* @__PURE__ */ new Map();
function getLiveTeam(directory) {
  const team = liveTeams.get(directory) ?? new LiveTeam();
  liveTeams.set(directory, team);
  return team;
}
function omitNulls(fields) {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));
}
function applyTeamChanges(config, changes) {
  if (!changes) return;
  const agents = { ...config.agent };
  for (const [name, entry] of Object.entries(changes.agents)) {
    agents[name] = entry ? omitNulls({ ...agents[name], ...entry }) : { disable: true };
  }
  Object.assign(config, {
    agent: agents,
    mcp: omitNulls({ ...config.mcp, ...changes.servers }),
    default_agent: changes.defaultAgent ?? void 0
  });
}
var V1TeamReloader = class {
  /** The credentials in the options that this instance loaded. */
  credentials;
  #loadedRevision;
  #bridge;
  #client;
  #loadCheck;
  /** The scheduled check. A prompt cancels it. */
  #pendingCheck;
  constructor(bridge, client, loadCheck) {
    this.#bridge = bridge;
    this.#client = client;
    this.#loadCheck = loadCheck;
    this.#loadedRevision = bridge.team.revision;
    this.credentials = bridge.config.credentials;
  }
  get isOutdated() {
    return this.#bridge.team.revision !== this.#loadedRevision;
  }
  /**
   * Returns the model that replaces that of a prompt in `sessionId`. The switch lasts for one
   * message, so it is repeated until the client sends another model. Until an outdated team is
   * reloaded, the switch is to the model of `loadedAgent`, the prompt's agent in OpenCode's config.
   */
  selectModel(sessionId, reply, loadedAgent) {
    if (this.isOutdated) {
      if (!reply?.switchModel || !loadedAgent?.model) return void 0;
      const { model: model2, variant } = loadedAgent;
      return parseModel(variant ? `${model2}#${variant}` : model2);
    }
    const model = findModelSwitch(reply);
    if (!model) this.#bridge.team.recordAgentModel(sessionId, reply);
    return model;
  }
  /** Schedules a check for a changed team, after a reload or when a session has become idle. */
  scheduleCheck() {
    this.cancelCheck();
    const mayNeedReload = this.#loadedRevision || this.isOutdated || this.#loadCheck.isNeeded;
    if (process.argv.includes("run") || !mayNeedReload) return;
    this.#pendingCheck = new AbortController();
    const { signal } = this.#pendingCheck;
    setTimeout(() => this.#reloadIfOutdated(signal).catch(() => {
    }), IDLE_DELAY_MS).unref();
  }
  cancelCheck() {
    this.#pendingCheck?.abort();
  }
  async #reloadIfOutdated(signal) {
    if (signal.aborted) return;
    await this.#bridge.reloadConfig("start");
    if (!this.isOutdated && !await this.#loadCheck.hasStaleAgents()) return;
    const { data: statuses } = await this.#client.session.status();
    const isIdle = statuses && Object.values(statuses).every(({ type }) => type === "idle");
    if (isIdle && !signal.aborted) await this.#client.instance.dispose();
  }
};

// src/v1.ts
var OUTDATED_TEAM_NOTICE = "the team has changed; OpenCode v1 loads it when this turn ends";
var STALE_AGENTS_NOTICE = "OpenCode reloaded without the team's rules; send the prompt again";
var TOAST_DURATION_MS = 1e4;
async function startV1({ client, directory }) {
  const bridge = new Bridge("v1", directory, {
    team: getLiveTeam(directory),
    async listModels() {
      const { data } = await client.config.providers();
      return data?.providers.flatMap(({ models }) => Object.values(models)) ?? [];
    }
  });
  await bridge.reloadConfig("start");
  function showNotice2(message) {
    if (process.argv.includes("run")) process.stderr.write(`omos: ${message}
`);
    const toast = {
      title: "omos",
      message,
      variant: "warning",
      duration: TOAST_DURATION_MS
    };
    client.tui.showToast({ body: toast }).catch(() => {
    });
  }
  const fallback = new V1Fallback(bridge, client, showNotice2);
  const loadCheck = new V1LoadCheck(client, directory);
  const reloader = new V1TeamReloader(bridge, client, loadCheck);
  const jobHost = new V1Jobs(bridge, client);
  const { jobs } = jobHost;
  const taskTools = jobHost.defineTools();
  let hostConfig = {};
  let classifierRules;
  return {
    ...createToolHooks(bridge, taskTools),
    async dispose() {
      reloader.cancelCheck();
      jobs.stop();
    },
    async config(config) {
      hostConfig = config;
      applyTeamChanges(config, bridge.team.changes);
      classifierRules = await amendPermissions(bridge, config);
      loadCheck.markConfig(config);
      if (loadCheck.isNeeded) reloader.scheduleCheck();
    },
    async event({ event }) {
      if (event.type === "session.idle") {
        reloader.scheduleCheck();
        const check = bridge.cacheMonitor.checkSession(event.properties.sessionID);
        check.then((notice) => notice && showNotice2(notice));
      }
      if (event.type === "message.updated" && event.properties.info.role === "assistant") {
        const { sessionID, id, tokens, summary } = event.properties.info;
        if (!summary) bridge.cacheMonitor.recordRequest(sessionID, id, tokens);
      }
      await Promise.all([
        jobHost.handleEvent(event),
        handleEvent(bridge, fallback, client, event)
      ]);
    },
    async "chat.message"({ sessionID, model: requestedModel }, { message, parts }) {
      const isModelSwitch = parts.length === 1 && parts[0].type === "text" && parts[0].ignored;
      if (isModelSwitch) return;
      reloader.cancelCheck();
      if (await loadCheck.hasStaleAgents()) {
        reloader.scheduleCheck();
        showNotice2(STALE_AGENTS_NOTICE);
        throw new Error(`omos: ${STALE_AGENTS_NOTICE}`);
      }
      fallback.clearFinalFailure(sessionID);
      const turn = { agent: message.agent, model: formatModel(message.model) };
      const typedParts = parts.filter((part) => !(part.type === "text" && part.synthetic));
      const session = bridge.getSession(sessionID);
      session.synthetic = typedParts.length === 0;
      jobs.reportBusy(sessionID);
      for (const name of session.parent ? Object.keys(taskTools) : []) {
        message.tools = { ...message.tools, [name]: false };
      }
      const { notices, team, ...reply } = await bridge.handlePrompt(sessionID, {
        ...turn,
        text: typedParts.find((part) => part.type === "text")?.text,
        findSelection: () => findSelection(client, sessionID),
        continuation: !requestedModel && typedParts.length === 0
      });
      const loadedAgent = hostConfig.agent?.[message.agent];
      const model = reply.model ?? reloader.selectModel(sessionID, team, loadedAgent);
      if (model) message.model = { ...model, modelID: model.id };
      for (const notice of notices) showNotice2(notice);
      if (team && reloader.isOutdated) showNotice2(OUTDATED_TEAM_NOTICE);
      const addition = await bridge.reports.startRun(sessionID, message.agent, jobHost);
      const textPart = typedParts.find((part) => part.type === "text");
      if (addition && textPart) textPart.text += `

${addition}`;
    },
    async "chat.params"(input, output) {
      const { sessionID, agent, message } = input;
      if (agent === message.agent) {
        const turn = { agent, model: formatModel(message.model) };
        bridge.getSession(sessionID).turn = turn;
        await jobs.waitForSlot(sessionID, turn);
      }
      applyRequestSettings(
        bridge,
        input,
        output,
        acceptsTemperature(input.model, hostConfig.provider)
      );
      const preset = bridge.presets.find(sessionID, agent);
      const credentials = preset ? preset.credentials : reloader.credentials?.[agent];
      for (const key of listForeignCredentials(input.model.providerID, credentials)) {
        delete output.options[key];
      }
    },
    async "chat.headers"({ sessionID, agent, model, message }, { headers }) {
      if (bridge.sessions.get(sessionID)?.synthetic) {
        Object.assign(headers, bridge.config.jobs?.continuationHeaders?.[model.providerID]);
      }
      if (!bridge.getRequestSettings(agent, sessionID).watchFailures || agent !== message.agent)
        return;
      fallback.watchRequests(message, { agent, model: formatModel(message.model) });
      headers[SESSION_HEADER] = sessionID;
    },
    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      const agent = bridge.sessions.get(sessionID)?.turn?.agent;
      const repeats = bridge.callHistory.countRepeats(sessionID, tool, args);
      await bridge.checkToolCall(
        { session: sessionID, agent, tool, input: args, classifierRules, repeats },
        callID
      );
      if (tool === "task") await jobHost.prepareDelegation(sessionID, args);
    },
    async "tool.execute.after"({ tool, sessionID, callID, args }, result) {
      bridge.pendingCalls.remove(sessionID, callID, args);
      if (tool === "task" && result.metadata?.background) {
        jobs.markBackground(result.metadata.sessionId, sessionID);
      }
      await appendToolNotes(bridge, { tool, sessionID, args }, result);
      await redactToolResult(bridge, sessionID, tool, result);
    },
    ...createMessageHooks(bridge, client)
  };
}
async function findSelection(client, id) {
  const session = (await client.session.get({ path: { id } })).data;
  if (session?.parentID) return findSelection(client, session.parentID);
  return readSelection(session?.metadata);
}
async function amendPermissions(bridge, config) {
  const agents = { ...config.agent };
  const fields = {
    permission: config.permission,
    agent: agents,
    servers: Object.keys(config.mcp ?? {}),
    acp: Boolean(bridge.config.acp)
  };
  const reply = bridge.config.ceiling ? bridge.call("config", fields) : bridge.tryCall("config", fields);
  const { permissions = {}, classifierRules } = await reply;
  for (const [name, permission] of Object.entries(permissions)) {
    agents[name] = { ...agents[name], permission };
  }
  config.agent = agents;
  return classifierRules;
}
async function handleEvent(bridge, fallback, client, { type, properties }) {
  switch (type) {
    case "session.created":
      if (properties.info.parentID)
        bridge.getSession(properties.info.id).parent = properties.info.parentID;
      break;
    case "session.idle":
      fallback.resetSession(properties.sessionID);
      bridge.pendingCalls.removeSession(properties.sessionID);
      bridge.endTurn(properties.sessionID);
      break;
    case "session.deleted":
      fallback.resetSession(properties.info.id);
      bridge.endSession(properties.info.id);
      break;
    case "permission.asked": {
      const { id, sessionID, permission, patterns, tool } = properties;
      const check = {
        sessionId: sessionID,
        callId: tool?.callID,
        action: permission,
        resources: patterns
      };
      if (!bridge.pendingCalls.isApprovedById(check)) break;
      const path = { id: sessionID, permissionID: id };
      await client.postSessionIdPermissionsPermissionId({ path, body: { response: "once" } });
    }
  }
}
function acceptsTemperature(model, providers) {
  const isInCatalog = "release_date" in model && Boolean(model.release_date);
  const declared = providers?.[model.providerID]?.models?.[model.id]?.temperature;
  return model.capabilities.temperature || (declared ?? !isInCatalog);
}
function applyRequestSettings(bridge, { sessionID, agent, model, message }, output, isTemperatureAccepted) {
  const settings = bridge.getRequestSettings(agent, sessionID);
  const { drop = [], options = {}, body = {}, sampling = {} } = settings;
  const { variants } = model;
  const { variant = "" } = message.model;
  for (const key of drop) {
    if (!(key in (variants?.[variant] ?? {}))) delete output.options[key];
  }
  if (drop.includes("temperature")) Reflect.set(output, "temperature", void 0);
  const fields = model.api.npm === "@ai-sdk/openai-compatible" ? { ...body, ...options } : options;
  mergeInto(output.options, omitVariantKeys(fields, variants?.[variant]));
  if (sampling.topP !== void 0) output.topP = sampling.topP;
  if (sampling.maxTokens) output.maxOutputTokens = sampling.maxTokens;
  if (sampling.temperature !== void 0 && isTemperatureAccepted) {
    output.temperature = sampling.temperature;
  }
}

// src/v2-jobs.ts
var STATE_BY_OUTCOME = {
  succeeded: "finished",
  failed: "failed",
  interrupted: "cancelled"
};
var V2Jobs = class {
  jobs;
  #bridge;
  #host;
  /** The IDs of the `subagent` calls whose parent waits. */
  #foregroundCallIds = /* @__PURE__ */ new Set();
  constructor(bridge, host) {
    this.#bridge = bridge;
    this.#host = host;
    this.jobs = new Jobs(bridge, this);
  }
  /** Adds the task tools, and the hooks around the `subagent` tool. */
  async addHooks() {
    const { tool, session } = this.#host;
    await tool.transform((editor) => {
      for (const [name, definition] of Object.entries(this.#bridge.config.jobs?.tools ?? {})) {
        if (name === "task_reply" && !session.form) continue;
        editor.add({
          ...definition,
          name,
          options: { codemode: false },
          execute: async (input, { sessionID }) => ({
            content: await this.jobs.runTool(name, input, sessionID)
          })
        });
      }
    });
    await tool.hook("execute.before", async (call) => {
      if (call.tool !== "subagent") return;
      const input = call.input;
      if (!await this.jobs.isForeground(call.sessionID, input.agent, input.model)) return;
      delete input.background;
      this.#foregroundCallIds.add(call.id);
    });
    await tool.hook("execute.after", async (call) => {
      const isForeground = this.#foregroundCallIds.delete(call.id);
      if (call.tool !== "subagent" || call.status !== "completed") return;
      const { sessionID, status } = call.result.metadata ?? {};
      if (status !== "running" || typeof sessionID !== "string") return;
      if (isForeground) await session.wait({ sessionID });
      else this.jobs.markBackground(sessionID, call.sessionID);
    });
  }
  cancelSession(sessionID) {
    return this.#host.session.interrupt({ sessionID });
  }
  addMessage(sessionID, text, wake) {
    return this.#host.session.synthetic({ sessionID, text, description: text, resume: wake });
  }
  async listChildren(parentID, isDetailed) {
    const { data } = await this.#host.session.list({ parentID, limit: MAX_CHILDREN });
    const sessions = data.toSorted((left, right) => right.time.updated - left.time.updated);
    const children = [];
    for (const { id, agent, title, time, outcome } of sessions) {
      const isRunning = !outcome || (time.busy ?? 0) > (time.idle ?? 0);
      const state = isRunning ? "running" : STATE_BY_OUTCOME[outcome];
      const details = isDetailed(id) ? await this.#readDetails(id) : {};
      children.push({ id, agent, title, state, ...details });
    }
    return children;
  }
  async answerQuestions(sessionID, answers) {
    const form = await this.#findOpenForm(sessionID);
    if (!form) throw new Error("the question is no longer open");
    const answer = Object.fromEntries(
      form.fields.map(({ key, type }, index) => [
        key,
        type === "multiselect" ? [answers[index]] : answers[index]
      ])
    );
    return this.#host.session.form.reply({ sessionID, formID: form.id, answer });
  }
  async #readDetails(sessionID) {
    const messages = await this.#host.session.context({ sessionID });
    const parts = messages.flatMap((entry) => entry.type === "assistant" ? entry.content : []);
    const form = await this.#findOpenForm(sessionID);
    return {
      text: parts.flatMap((part) => part.type === "text" && part.text || []).at(-1),
      questions: form?.fields.map((field) => {
        const options = "options" in field && field.options || [];
        const labels = options.map(({ label }) => `[${label}]`);
        return [field.description ?? field.title, ...labels].join(" ");
      })
    };
  }
  async #findOpenForm(sessionID) {
    return (await this.#host.session.form?.list({ sessionID }))?.[0];
  }
};

// src/v2-redaction.ts
var BACKGROUND_OUTPUT_PATTERN = /<background-result|^<shell id=/;
function replaceFields(original, fields) {
  const descriptors = {
    ...Object.getOwnPropertyDescriptors(original),
    ...Object.getOwnPropertyDescriptors(fields)
  };
  return Object.create(Object.getPrototypeOf(original), descriptors);
}
async function addRedactionHooks(host, bridge) {
  await host.tool.hook("execute.after", async (call) => {
    if (call.codemode) return;
    const source = { session: call.sessionID, agent: call.agent, tool: call.tool };
    if (call.status === "error") {
      const message = await bridge.redactor.redactOutput(source, call.error.message);
      if (message !== call.error.message)
        call.error = replaceFields(call.error, { message, error: void 0 });
      return;
    }
    const result = { ...call.result, metadata: void 0 };
    const redacted = await bridge.redactor.redactOutput(source, result);
    if (redacted !== result) call.result = { ...redacted, metadata: call.result.metadata };
  });
  for (const name of ["context", "compaction", "generate"]) {
    await host.session.hook(name, async ({ sessionID, messages }) => {
      for (const [index, message] of messages.entries()) {
        messages[index] = await redactBackgroundOutput(bridge, sessionID, message);
      }
    });
  }
}
async function redactBackgroundOutput(bridge, session, message) {
  const isReport = ({ text }) => BACKGROUND_OUTPUT_PATTERN.test(text ?? "");
  if (message.role !== "user" || !message.content.some(isReport)) return message;
  const content = [];
  for (const part of message.content) {
    const text = part.text && await bridge.redactor.redactStoredText({ session, tool: "shell" }, part.text);
    content.push(text === part.text ? part : { ...part, text });
  }
  return replaceFields(message, { content });
}

// src/v2-messages.ts
async function addMessageHooks(host, bridge) {
  await host.session.hook(
    "compaction",
    ({ sessionID }) => bridge.notes.recordCompaction(sessionID)
  );
  await host.session.hook("context", async (request) => {
    const { sessionID, agent, model, messages, system } = request;
    await routeImages2(host, bridge, request);
    const reminder = await bridge.notes.buildReminder({
      sessionId: sessionID,
      agent,
      model: formatModel(model),
      findLastText: (role) => findLastText2(messages, role)
    });
    if (reminder) {
      const message = { role: "user", content: [{ type: "text", text: reminder }] };
      messages.push(message);
    }
    const instructions = bridge.notes.buildInstructions(sessionID);
    if (instructions) system.push({ type: "text", text: instructions });
  });
}
function findLastText2(messages, role) {
  const parts = messages.flatMap(
    (message) => message.role === role ? message.content : []
  );
  return parts.flatMap((part) => part.type === "text" && part.text || []).at(-1) ?? "";
}
function isImage(part) {
  return part.type === "media" && part.media.mediaType.startsWith("image/");
}
async function routeImages2(host, bridge, request) {
  const { sessionID, model, messages } = request;
  if (!bridge.images.isEnabled(sessionID)) return;
  if (!messages.some(({ content }) => content.some(isImage))) return;
  const { data: models } = await host.model.list();
  const entry = models.find(
    ({ providerID, id }) => providerID === model.providerID && id === model.id
  );
  if (entry?.capabilities.input.some((type) => type.startsWith("image"))) return;
  for (const [index, message] of messages.entries()) {
    if (!message.content.some(isImage)) continue;
    const content = [];
    for (const part of message.content) content.push(await routePart(bridge, sessionID, part));
    messages[index] = replaceFields(message, { content });
  }
}
async function routePart(bridge, sessionId, part) {
  if (!isImage(part)) return part;
  const { source, mediaType: mime } = part.media;
  if (source.type !== "base64" && source.type !== "bytes") return part;
  const data = source.type === "bytes" ? Buffer.from(source.data).toString("base64") : source.data;
  const text = await bridge.images.routeImage(sessionId, { name: part.filename, mime, data });
  return text ? { type: "text", text } : part;
}

// src/v2-substitution.ts
var DEFAULT_PROVIDER = "opencode";
var SubstitutionGuard = class {
  #host;
  #models;
  /** The unavailable models for which a prompt to `DEFAULT_PROVIDER` has been stopped. */
  #reportedIds = /* @__PURE__ */ new Set();
  constructor(host, models) {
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
  async findUnavailableModel(agentId, sessionModel) {
    if (sessionModel && sessionModel.providerID !== DEFAULT_PROVIDER) return void 0;
    const agents = (await this.#host.agent.list()).data;
    const model = (agentId ? agents.find(({ id: id2 }) => id2 === agentId) : agents[0])?.model;
    if (!model) return void 0;
    const id = `${model.providerID}/${model.id}`;
    if (this.#models.ids.includes(id)) return void 0;
    if (!sessionModel) return model;
    if (model.providerID === DEFAULT_PROVIDER || this.#reportedIds.has(id)) return void 0;
    this.#reportedIds.add(id);
    return model;
  }
};

// src/v2-team.ts
function resetAgent(editor, id) {
  editor.remove(id);
  editor.update(id, () => {
  });
  return copyAgent(editor.get(id));
}
function findFinalRules(editor) {
  const rules = editor.get("compaction")?.permissions ?? [];
  const lastOtherIndex = rules.findLastIndex(
    ({ action, resource, effect }) => effect !== "deny" || ![action, resource].includes("browser")
  );
  return rules.slice(lastOtherIndex + 1);
}
function replaceAgent(editor, id, definition, original) {
  const finalRules = findFinalRules(editor);
  const configured = editor.get(id);
  const defaults = original ?? resetAgent(editor, id);
  const { model, ...fields } = definition.fields;
  const values = { ...fields, model: model && parseModel(model) };
  editor.update(id, (agent) => {
    Object.assign(agent, copyAgent(defaults), configured);
    for (const [field, value] of Object.entries(values)) {
      const newValue = value ?? Reflect.get(defaults, field);
      if (newValue === void 0) Reflect.deleteProperty(agent, field);
      else Reflect.set(agent, field, newValue);
    }
    agent.request = { ...agent.request, body: { ...definition.body } };
    agent.permissions = [...defaults.permissions, ...definition.rules, ...finalRules];
  });
}
function applyServerChanges(editor, servers) {
  for (const [name, server] of Object.entries(servers)) {
    if (server) editor.set(name, server);
    else editor.remove(name);
  }
}
var V2TeamApplier = class {
  #host;
  #team;
  /** The agents before OpenCode's config is applied, by ID. */
  #originalAgents = /* @__PURE__ */ new Map();
  #registrations = [];
  #lastUpdate = Promise.resolve();
  constructor(host, team) {
    this.#host = host;
    this.#team = team;
  }
  /** Adds the first transform, so that an added agent exists for the first request. */
  async start() {
    const startChanges = this.#team.changes;
    await this.#host.agent.transform((editor) => {
      this.#originalAgents = new Map(editor.list().map((agent) => [agent.id, copyAgent(agent)]));
      if (this.#team.changes === startChanges) this.#applyAgentChanges(editor, startChanges);
    });
  }
  /** Makes OpenCode run the team's current changes. It must not be called during `setup`. */
  update() {
    const replace = () => this.#replaceTransforms();
    this.#lastUpdate = this.#lastUpdate.then(replace, replace);
    return this.#lastUpdate;
  }
  /** Adds the transforms anew even for the same changes, so that they are always the last. */
  async #replaceTransforms() {
    const { changes } = this.#team;
    const obsoleteRegistrations = this.#registrations;
    const { agent, mcp } = this.#host;
    this.#registrations = [];
    if (changes) {
      this.#registrations.push(
        await agent.transform((editor) => this.#applyAgentChanges(editor, changes))
      );
    }
    if (changes && Object.keys(changes.servers).length > 0) {
      const { servers } = changes;
      this.#registrations.push(
        await mcp.transform((editor) => applyServerChanges(editor, servers))
      );
    }
    for (const registration of obsoleteRegistrations) await registration.dispose();
  }
  #applyAgentChanges(editor, changes) {
    if (!changes) return;
    for (const [id, definition] of Object.entries(changes.agents)) {
      const original = this.#originalAgents.get(id);
      if (definition) replaceAgent(editor, id, definition, original);
      else editor.remove(id);
    }
    editor.default(changes.defaultAgent ?? void 0);
  }
};
function copyAgent(agent) {
  return JSON.parse(JSON.stringify(agent));
}

// src/v2-tools.ts
var CLASSIFIED_ACTIONS = [
  "read",
  "edit",
  "webfetch",
  "opencode_api",
  "acp_launch",
  "acp_request"
];
function createAskUser2(host, call) {
  const { sessionID, agent, messageID, id } = call;
  const source = { type: "tool", messageID, id };
  return ({ ask: action, resource, patch, reason }) => {
    const metadata = {
      ...action === "webfetch" && { url: resource },
      ...patch && { files: [{ file: resource, patch }] },
      ...reason && { omosReason: reason }
    };
    const request = { sessionID, agent, action, resources: [resource], source, metadata };
    if (reason || action.startsWith("acp_")) return host.permission.assert(request);
    return host.permission.assert({ ...request, save: listAlwaysPatterns(action, resource) });
  };
}
async function addPermissionHooks(host, bridge) {
  await host.tool.hook("execute.before", (call) => {
    const { sessionID, agent, tool, input, id } = call;
    const repeats = call.codemode ? 0 : bridge.callHistory.countRepeats(sessionID, tool, input);
    const toolCall = { session: sessionID, agent, tool, input, tracked: true, repeats };
    return bridge.checkToolCall(toolCall, id, createAskUser2(host, call));
  });
  await host.tool.hook("execute.after", async (call) => {
    const { sessionID, id, tool, input } = call;
    bridge.pendingCalls.remove(sessionID, id, input);
    if (call.codemode || call.status !== "completed") return;
    const { content = [], metadata } = call.result;
    let text = bridge.callHistory.recordOutput(sessionID, tool, input, content);
    if (tool === "subagent" && metadata?.status !== "running") {
      text = await bridge.reports.takeReport(metadata?.sessionID);
    }
    if (!text) return;
    const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
    call.result = { ...call.result, content: [...parts, { type: "text", text }] };
  });
  await host.permission.hook("evaluate", async (evaluation) => {
    const { sessionID, agent, action, resources, effect } = evaluation;
    const { unattended, command, input, files, omosReason } = evaluation.metadata ?? {};
    const isClassified = unattended || CLASSIFIED_ACTIONS.includes(action);
    if (isClassified || bridge.config.ceiling) {
      const verdict = await bridge.checkPermission({
        session: sessionID,
        agent,
        action,
        resources,
        effect,
        ...unattended && { unattended, command },
        ...action === "opencode_api" && { body: input?.body },
        ...action === "edit" && { patches: files?.flatMap((file) => file.patch ?? []) }
      });
      Object.assign(evaluation, verdict);
    }
    if (omosReason && evaluation.effect !== "deny") {
      Object.assign(evaluation, { effect: "ask", message: omosReason });
    }
    if (isClassified) return;
    const check = { sessionId: sessionID, callId: evaluation.source?.id, action, resources };
    if (evaluation.effect === "ask" && bridge.pendingCalls.isApproved(check)) {
      evaluation.effect = "allow";
    } else if (evaluation.effect === "allow" && bridge.pendingCalls.needsPrompt(check)) {
      evaluation.effect = "ask";
    }
  });
}
async function addTools(host, bridge) {
  await host.tool.transform((tools) => {
    for (const [tool, schema] of Object.entries(bridge.config.tools ?? {})) {
      tools.remove(tool);
      tools.add({
        ...schema,
        name: tool,
        // An agent that may not edit is then not offered the tool.
        options: { codemode: false, ...tool === "ast_grep_replace" && { permission: "edit" } },
        async execute(input, call) {
          const fields = { session: call.sessionID, agent: call.agent, tool, input };
          const output = await bridge.runTool(fields, call.signal, createAskUser2(host, call));
          const { text = "", image } = output;
          const files = image ? [{ type: "file", uri: image.url, mime: image.mime }] : [];
          return { content: [{ type: "text", text }, ...files] };
        }
      });
    }
  });
}
async function addAcpTool(host, bridge) {
  await host.tool.transform((tools) => {
    if (!bridge.config.acp) return;
    tools.add({
      ...bridge.config.acp,
      name: "acp_run",
      options: { codemode: false },
      async execute(input, call) {
        const content = await bridge.runAcpTask(input, {
          signal: call.signal,
          ask: createAskUser2(host, call),
          reportProgress: (title) => call.progress({ title })
        });
        return { content };
      }
    });
  });
}

// src/v2.ts
async function startV2(host) {
  if (!host.session?.hook) return void 0;
  const bridge = new Bridge("v2", host.location.directory, {
    listModels: async () => (await host.model.list()).data
  });
  const teamApplier = new V2TeamApplier(host, bridge.team);
  const variantSettings = /* @__PURE__ */ new Map();
  const jobHost = new V2Jobs(bridge, host);
  const { jobs } = jobHost;
  const inactiveFeatures = /* @__PURE__ */ new Map([
    ["editBodies", () => addBodyHook(host, bridge, variantSettings)],
    ["acp", () => addAcpTool(host, bridge)],
    ["tools", () => addTools(host, bridge)],
    ["jobs", () => jobHost.addHooks()]
  ]);
  async function activateFeatures() {
    for (const [name, activate] of inactiveFeatures) {
      if (bridge.config[name] && inactiveFeatures.delete(name)) await activate();
    }
  }
  await bridge.reloadConfig("start");
  await activateFeatures();
  await teamApplier.start();
  await addPromptHook(host, bridge, jobHost, async () => {
    await activateFeatures();
    await teamApplier.update();
  });
  await addContextHook(host, bridge, variantSettings);
  await addMessageHooks(host, bridge);
  await addSlotHook(host, bridge, jobs);
  await addRetryHook(host, bridge);
  await addPermissionHooks(host, bridge);
  await addRedactionHooks(host, bridge);
  const subscription = new AbortController();
  followSessionEvents(host, bridge, jobs, variantSettings, subscription.signal).catch(() => {
  });
  if (bridge.team.changes)
    applyTeamAfterStart(host, teamApplier, subscription.signal).catch(() => {
    });
  return () => {
    subscription.abort();
    jobs.stop();
  };
}
async function applyTeamAfterStart(host, teamApplier, signal) {
  for await (const { type, location } of host.event.subscribe({ signal })) {
    if (type === "agent.updated" && location?.directory === host.location.directory) break;
  }
  if (!signal.aborted) await teamApplier.update();
}
function getProviderSettings(bridge, request) {
  const { sessionID, agent, model } = request;
  const settings = bridge.getRequestSettings(agent, sessionID);
  const preset = bridge.presets.find(sessionID, agent);
  const credentials = preset ? preset.credentials : bridge.config.credentials?.[agent];
  const keys = listForeignCredentials(model.providerID, credentials);
  if (keys.length === 0) return settings;
  return {
    ...settings,
    options: omitKeys(settings.options, keys),
    body: omitKeys(settings.body, keys)
  };
}
async function followSessionEvents(host, bridge, jobs, variantSettings, signal) {
  for await (const { type, data } of host.event.subscribe({ signal })) {
    switch (type) {
      case "session.step.ended":
        bridge.recordSuccess(data.sessionID);
        bridge.cacheMonitor.recordRequest(data.sessionID, data.assistantMessageID, data.tokens);
        break;
      case "session.execution.succeeded":
      case "session.execution.failed":
      case "session.execution.interrupted":
        variantSettings.delete(data.sessionID);
        jobs.endJob(data.sessionID, false);
        bridge.endTurn(data.sessionID);
        bridge.cacheMonitor.checkSession(data.sessionID).then((notice) => notice && showNotice(host, data.sessionID, notice)).catch(() => {
        });
        break;
      case "session.deleted":
        variantSettings.delete(data.sessionID);
        jobs.removeSession(data.sessionID);
        bridge.endSession(data.sessionID);
    }
  }
}
function showNotice(host, sessionID, notice) {
  const text = `omos: ${notice}`;
  return host.session.synthetic({ sessionID, text, description: text, resume: false });
}
async function addPromptHook(host, bridge, jobHost, onReload) {
  const substitutions = new SubstitutionGuard(host, bridge.models);
  await host.session.hook("prompt", async ({ sessionID, prompt }) => {
    const session = await host.session.get({ sessionID });
    bridge.getSession(sessionID).parent = session.parentID;
    if (session.parentID) jobHost.jobs.suspendJob(session.parentID);
    const turn = { agent: session.agent, model: session.model && formatModel(session.model) };
    const { notices, team, ...reply } = await bridge.handlePrompt(sessionID, {
      ...turn,
      text: prompt.text,
      // A child session has a copy of its parent's metadata.
      findSelection() {
        const selection = readSelection(session.metadata);
        return selection && session.time.idle ? { preset: selection.preset } : selection;
      }
    });
    await onReload();
    bridge.team.recordAgentModel(sessionID, team);
    let model = reply.model ?? findModelSwitch(team);
    model ??= await substitutions.findUnavailableModel(session.agent, session.model);
    if (model) await host.session.switchModel({ sessionID, model });
    for (const notice of notices) await showNotice(host, sessionID, notice);
    const addition = await bridge.reports.startRun(sessionID, session.agent, jobHost);
    if (addition)
      prompt.text += `

${addition}`;
  });
}
async function addSlotHook(host, bridge, jobs) {
  await host.session.hook("context", async ({ sessionID, agent, model, tools }) => {
    const session = bridge.getSession(sessionID);
    session.turn = { agent, model: formatModel(model) };
    if (!("subagent" in tools)) {
      for (const name of Object.keys(bridge.config.jobs?.tools ?? {})) delete tools[name];
    }
    await jobs.waitForSlot(sessionID, session.turn);
  });
}
async function addContextHook(host, bridge, variantSettings) {
  await host.session.hook("context", async (request) => {
    const { sessionID, model } = request;
    const settings = getProviderSettings(bridge, request);
    const { options, body, sampling } = settings;
    const models = model.variant && (options || body) ? (await host.model.list()).data : [];
    const catalogEntry = models.find(
      ({ providerID, id }) => providerID === model.providerID && id === model.id
    );
    const variant = catalogEntry?.variants.find(({ id }) => id === model.variant);
    variantSettings.set(sessionID, variant?.settings);
    mergeInto(request.options, { ...omitVariantKeys(options, variant?.settings), ...sampling });
    const rejectedKeys = bridge.sessions.get(sessionID)?.memory?.refused[`${model.providerID}/${model.id}`];
    for (const key of rejectedKeys ?? []) delete request.options[key];
  });
}
async function addBodyHook(host, bridge, variantSettings) {
  await host.session.hook("http.request", async (call) => {
    const { body } = getProviderSettings(bridge, call);
    if (!body || call.kind !== "primary") return;
    if (!new URL(call.request.url).pathname.endsWith("/chat/completions")) return;
    const originalBody = await call.request.clone().json();
    const mergedBody = mergeInto(
      originalBody,
      omitVariantKeys(body, variantSettings.get(call.sessionID))
    );
    call.request = new Request(call.request, { body: JSON.stringify(mergedBody) });
  });
}
async function addRetryHook(host, bridge) {
  await host.session.hook("retry", async (retry) => {
    const { sessionID, agent, error } = retry;
    const { watchFailures, sampling } = bridge.getRequestSettings(agent, sessionID);
    if (!watchFailures && !sampling) return;
    const turn = { agent, model: formatModel(retry.model) };
    const body = `${error.message} ${error.response?.body ?? ""}`;
    const failure = { ...error, body, final: !retry.decision.retry };
    const { action, model, delay = 0 } = await bridge.handleFailure(sessionID, turn, failure);
    if (action === "switch" && model) await host.session.switchModel({ sessionID, model });
    if (action === "switch" || action === "retry") retry.decision = { retry: true, delay };
    if (action === "stop") retry.decision = { retry: false };
  });
}

// src/index.ts
var index_default = { id: "omos", server: startV1, setup: startV2 };
export {
  index_default as default
};
