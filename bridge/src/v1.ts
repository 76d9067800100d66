// The hooks for OpenCode v1.

import type { Config, Hooks, PluginInput } from "@opencode-ai/plugin";
import { Bridge } from "./bridge.ts";
import type { JsonObject } from "./protocol.ts";
import { formatModel, listForeignCredentials, mergeInto, omitVariantKeys } from "./request.ts";
import { type PresetSelection, readSelection } from "./session-presets.ts";
import { SESSION_HEADER, V1Fallback } from "./v1-fallback.ts";
import { type JobHostEvent, V1Jobs } from "./v1-jobs.ts";
import { V1LoadCheck } from "./v1-load-check.ts";
import { createMessageHooks } from "./v1-messages.ts";
import { redactToolResult } from "./v1-redaction.ts";
import { applyTeamChanges, getLiveTeam, V1TeamReloader } from "./v1-team.ts";
import { appendToolNotes, createToolHooks } from "./v1-tools.ts";

const OUTDATED_TEAM_NOTICE = "the team has changed; OpenCode v1 loads it when this turn ends";
const STALE_AGENTS_NOTICE = "OpenCode reloaded without the team's rules; send the prompt again";
const TOAST_DURATION_MS = 10_000;

/** The events that the bridge reads. v1's published types lack `permission.asked`. */
type HostEvent =
  | {
      type: "session.created" | "session.deleted";
      properties: { info: { id: string; parentID?: string } };
    }
  | { type: "session.idle"; properties: { sessionID: string } }
  | {
      type: "permission.asked";
      properties: {
        id: string;
        sessionID: string;
        permission: string;
        patterns: string[];
        tool?: { callID: string };
      };
    };

type ParamsHook = NonNullable<Hooks["chat.params"]>;
type Model = Parameters<ParamsHook>[0]["model"];

export async function startV1({ client, directory }: PluginInput): Promise<Hooks> {
  const bridge = new Bridge("v1", directory, {
    team: getLiveTeam(directory),
    async listModels() {
      const { data } = await client.config.providers();
      return data?.providers.flatMap(({ models }) => Object.values(models)) ?? [];
    },
  });
  await bridge.reloadConfig("start");

  function showNotice(message: string): void {
    if (process.argv.includes("run")) process.stderr.write(`omos: ${message}\n`);
    const toast = {
      title: "omos",
      message,
      variant: "warning",
      duration: TOAST_DURATION_MS,
    } as const;
    client.tui.showToast({ body: toast }).catch(() => {});
  }

  const fallback = new V1Fallback(bridge, client, showNotice);
  const loadCheck = new V1LoadCheck(client, directory);
  const reloader = new V1TeamReloader(bridge, client, loadCheck);
  const jobHost = new V1Jobs(bridge, client);
  const { jobs } = jobHost;
  const taskTools = jobHost.defineTools();
  let hostConfig: Config = {};
  let classifierRules: boolean | undefined;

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
        check.then((notice) => notice && showNotice(notice));
      }
      if (event.type === "message.updated" && event.properties.info.role === "assistant") {
        const { sessionID, id, tokens, summary } = event.properties.info;
        if (!summary) bridge.cacheMonitor.recordRequest(sessionID, id, tokens);
      }
      await Promise.all([
        jobHost.handleEvent(event as JobHostEvent),
        handleEvent(bridge, fallback, client, event as HostEvent),
      ]);
    },

    async "chat.message"({ sessionID, model: requestedModel }, { message, parts }) {
      const isModelSwitch = parts.length === 1 && parts[0].type === "text" && parts[0].ignored;
      if (isModelSwitch) return;
      reloader.cancelCheck();
      if (await loadCheck.hasStaleAgents()) {
        reloader.scheduleCheck();
        showNotice(STALE_AGENTS_NOTICE);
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
        continuation: !requestedModel && typedParts.length === 0,
      });
      const loadedAgent = hostConfig.agent?.[message.agent];
      const model = reply.model ?? reloader.selectModel(sessionID, team, loadedAgent);
      if (model) message.model = { ...model, modelID: model.id };
      for (const notice of notices) showNotice(notice);
      if (team && reloader.isOutdated) showNotice(OUTDATED_TEAM_NOTICE);

      const addition = await bridge.reports.startRun(sessionID, message.agent, jobHost);
      const textPart = typedParts.find((part) => part.type === "text");
      if (addition && textPart) textPart.text += `\n\n${addition}`;
    },

    async "chat.params"(input, output) {
      const { sessionID, agent, message } = input;
      // A title or summary request has another agent than its message.
      if (agent === message.agent) {
        const turn = { agent, model: formatModel(message.model) };
        bridge.getSession(sessionID).turn = turn;
        await jobs.waitForSlot(sessionID, turn);
      }
      applyRequestSettings(
        bridge,
        input,
        output,
        acceptsTemperature(input.model, hostConfig.provider),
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
        callID,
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

    ...createMessageHooks(bridge, client),
  };
}

/** Returns the preset selection of the top-level session to which the session `id` belongs. */
async function findSelection(
  client: PluginInput["client"],
  id: string,
): Promise<PresetSelection | undefined> {
  // v1's published types lack `metadata`.
  const session: { parentID?: string; metadata?: JsonObject } | undefined = (
    await client.session.get({ path: { id } })
  ).data;
  if (session?.parentID) return findSelection(client, session.parentID);
  return readSelection(session?.metadata);
}

/**
 * v1 has no hook that can raise a permission prompt, so omos amends each agent's rules in `config`
 * instead. Returns whether they ask about every call that the classifier may judge.
 */
async function amendPermissions(bridge: Bridge, config: Config): Promise<boolean | undefined> {
  const agents = { ...config.agent };
  const fields = {
    permission: config.permission,
    agent: agents,
    servers: Object.keys(config.mcp ?? {}),
    acp: Boolean(bridge.config.acp),
  };
  const reply = bridge.config.ceiling
    ? bridge.call("config", fields)
    : bridge.tryCall("config", fields);
  const { permissions = {}, classifierRules } = await reply;
  for (const [name, permission] of Object.entries(permissions)) {
    agents[name] = { ...agents[name], permission };
  }
  config.agent = agents;
  return classifierRules;
}

async function handleEvent(
  bridge: Bridge,
  fallback: V1Fallback,
  client: PluginInput["client"],
  { type, properties }: HostEvent,
): Promise<void> {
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
        resources: patterns,
      };
      if (!bridge.pendingCalls.isApprovedById(check)) break;
      const path = { id: sessionID, permissionID: id };
      await client.postSessionIdPermissionsPermissionId({ path, body: { response: "once" } });
    }
  }
}

/**
 * v1 omits `temperature` for a model that is not in its catalog, unless the model's entry declares
 * it. omos sends it.
 */
function acceptsTemperature(model: Model, providers: Config["provider"]): boolean {
  const isInCatalog = "release_date" in model && Boolean(model.release_date);
  const declared = providers?.[model.providerID]?.models?.[model.id]?.temperature;
  return model.capabilities.temperature || (declared ?? !isInCatalog);
}

function applyRequestSettings(
  bridge: Bridge,
  { sessionID, agent, model, message }: Parameters<ParamsHook>[0],
  output: Parameters<ParamsHook>[1],
  isTemperatureAccepted: boolean,
): void {
  const settings = bridge.getRequestSettings(agent, sessionID);
  const { drop = [], options = {}, body = {}, sampling = {} } = settings;
  // v1's published types lack variants.
  const { variants } = model as { variants?: Record<string, JsonObject> };
  const { variant = "" } = message.model as { variant?: string };

  for (const key of drop) {
    if (!(key in (variants?.[variant] ?? {}))) delete output.options[key];
  }
  if (drop.includes("temperature")) Reflect.set(output, "temperature", undefined);
  const fields = model.api.npm === "@ai-sdk/openai-compatible" ? { ...body, ...options } : options;
  mergeInto(output.options, omitVariantKeys(fields, variants?.[variant]));

  if (sampling.topP !== undefined) output.topP = sampling.topP;
  if (sampling.maxTokens) output.maxOutputTokens = sampling.maxTokens;
  if (sampling.temperature !== undefined && isTemperatureAccepted) {
    output.temperature = sampling.temperature;
  }
}
