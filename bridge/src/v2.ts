// The hooks for OpenCode v2.

import type { Plugin } from "@opencode/plugin";
import { Bridge } from "./bridge.ts";
import type { Jobs } from "./jobs.ts";
import { findModelSwitch } from "./live-team.ts";
import type { JsonObject, RequestSettings } from "./protocol.ts";
import {
  formatModel,
  listForeignCredentials,
  mergeInto,
  omitKeys,
  omitVariantKeys,
} from "./request.ts";
import { readSelection } from "./session-presets.ts";
import { V2Jobs } from "./v2-jobs.ts";
import { addMessageHooks } from "./v2-messages.ts";
import { addRedactionHooks } from "./v2-redaction.ts";
import { SubstitutionGuard } from "./v2-substitution.ts";
import { V2TeamApplier } from "./v2-team.ts";
import { addAcpTool, addPermissionHooks, addTools } from "./v2-tools.ts";

type Host = Plugin.Context;
/** The settings of the variant that each session's current request uses, by session ID. */
type VariantSettings = Map<string, JsonObject | undefined>;

/** Registers the hooks, and returns the function that stops the bridge. */
export async function startV2(host: Host): Promise<(() => void) | undefined> {
  // v1 calls this too, with a context that has no hooks.
  if (!host.session?.hook) return undefined;

  const bridge = new Bridge("v2", host.location.directory, {
    listModels: async () => (await host.model.list()).data,
  });
  const teamApplier = new V2TeamApplier(host, bridge.team);
  const variantSettings: VariantSettings = new Map();
  const jobHost = new V2Jobs(bridge, host);
  const { jobs } = jobHost;

  // These cost time or tokens on every request, so each is added only once the config needs it.
  const inactiveFeatures = new Map([
    ["editBodies", () => addBodyHook(host, bridge, variantSettings)],
    ["acp", () => addAcpTool(host, bridge)],
    ["tools", () => addTools(host, bridge)],
    ["jobs", () => jobHost.addHooks()],
  ] as const);
  async function activateFeatures(): Promise<void> {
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
  followSessionEvents(host, bridge, jobs, variantSettings, subscription.signal).catch(() => {});
  if (bridge.team.changes)
    applyTeamAfterStart(host, teamApplier, subscription.signal).catch(() => {});
  return () => {
    subscription.abort();
    jobs.stop();
  };
}

/** Applies the team once OpenCode has loaded its config, so that a client lists the right agents. */
async function applyTeamAfterStart(
  host: Host,
  teamApplier: V2TeamApplier,
  signal: AbortSignal,
): Promise<void> {
  for await (const { type, location } of host.event.subscribe({ signal })) {
    if (type === "agent.updated" && location?.directory === host.location.directory) break;
  }
  if (!signal.aborted) await teamApplier.update();
}

/** Returns the settings of `request`, without the credentials of other providers than its own. */
function getProviderSettings(
  bridge: Bridge,
  request: { sessionID: string; agent: string; model: { providerID: string } },
): RequestSettings {
  const { sessionID, agent, model } = request;
  const settings = bridge.getRequestSettings(agent, sessionID);
  const preset = bridge.presets.find(sessionID, agent);
  const credentials = preset ? preset.credentials : bridge.config.credentials?.[agent];
  const keys = listForeignCredentials(model.providerID, credentials);
  if (keys.length === 0) return settings;
  return {
    ...settings,
    options: omitKeys(settings.options, keys),
    body: omitKeys(settings.body, keys),
  };
}

/**
 * Records successful requests, and frees a session's state when it ends, until `signal` is aborted.
 */
async function followSessionEvents(
  host: Host,
  bridge: Bridge,
  jobs: Jobs,
  variantSettings: VariantSettings,
  signal: AbortSignal,
): Promise<void> {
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
        bridge.cacheMonitor
          .checkSession(data.sessionID)
          .then((notice) => notice && showNotice(host, data.sessionID, notice))
          .catch(() => {});
        break;
      case "session.deleted":
        variantSettings.delete(data.sessionID);
        jobs.removeSession(data.sessionID);
        bridge.endSession(data.sessionID);
    }
  }
}

/** Adds `notice` to a session, since a server plugin cannot show a toast. */
function showNotice(host: Host, sessionID: string, notice: string): Promise<unknown> {
  const text = `omos: ${notice}`;
  return host.session.synthetic({ sessionID, text, description: text, resume: false });
}

async function addPromptHook(
  host: Host,
  bridge: Bridge,
  jobHost: V2Jobs,
  onReload: () => Promise<void>,
): Promise<void> {
  const substitutions = new SubstitutionGuard(host, bridge.models);
  await host.session.hook("prompt", async ({ sessionID, prompt }) => {
    const session = await host.session.get({ sessionID });
    bridge.getSession(sessionID).parent = session.parentID;
    // A script can start a subagent too, so this is the one event that every delegation causes.
    if (session.parentID) jobHost.jobs.suspendJob(session.parentID);
    const turn = { agent: session.agent, model: session.model && formatModel(session.model) };
    const { notices, team, ...reply } = await bridge.handlePrompt(sessionID, {
      ...turn,
      text: prompt.text,
      // A child session has a copy of its parent's metadata.
      findSelection() {
        const selection = readSelection(session.metadata);
        // A switch persists, so after the first turn the replaced model is the user's own choice.
        return selection && session.time.idle ? { preset: selection.preset } : selection;
      },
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

/** Holds a subagent's request until it has a slot, and offers the task tools only with `subagent`. */
async function addSlotHook(host: Host, bridge: Bridge, jobs: Jobs): Promise<void> {
  await host.session.hook("context", async ({ sessionID, agent, model, tools }) => {
    const session = bridge.getSession(sessionID);
    session.turn = { agent, model: formatModel(model) };
    if (!("subagent" in tools)) {
      for (const name of Object.keys(bridge.config.jobs?.tools ?? {})) delete tools[name];
    }
    await jobs.waitForSlot(sessionID, session.turn);
  });
}

/** Adds the agent's options to each request. */
async function addContextHook(
  host: Host,
  bridge: Bridge,
  variantSettings: VariantSettings,
): Promise<void> {
  await host.session.hook("context", async (request) => {
    const { sessionID, model } = request;
    const settings = getProviderSettings(bridge, request);
    const { options, body, sampling } = settings;

    const models = model.variant && (options || body) ? (await host.model.list()).data : [];
    const catalogEntry = models.find(
      ({ providerID, id }) => providerID === model.providerID && id === model.id,
    );
    const variant = catalogEntry?.variants.find(({ id }) => id === model.variant);
    variantSettings.set(sessionID, variant?.settings);
    mergeInto(request.options, { ...omitVariantKeys(options, variant?.settings), ...sampling });

    const rejectedKeys =
      bridge.sessions.get(sessionID)?.memory?.refused[`${model.providerID}/${model.id}`];
    for (const key of rejectedKeys ?? []) delete request.options[key];
  });
}

/**
 * Adds the agent's `body` fields to each chat-completions request, since v2 passes on only options
 * that it knows.
 */
async function addBodyHook(
  host: Host,
  bridge: Bridge,
  variantSettings: VariantSettings,
): Promise<void> {
  await host.session.hook("http.request", async (call) => {
    const { body } = getProviderSettings(bridge, call);
    if (!body || call.kind !== "primary") return;
    if (!new URL(call.request.url).pathname.endsWith("/chat/completions")) return;

    const originalBody = (await call.request.clone().json()) as JsonObject;
    const mergedBody = mergeInto(
      originalBody,
      omitVariantKeys(body, variantSettings.get(call.sessionID)),
    );
    call.request = new Request(call.request, { body: JSON.stringify(mergedBody) });
  });
}

async function addRetryHook(host: Host, bridge: Bridge): Promise<void> {
  await host.session.hook("retry", async (retry) => {
    const { sessionID, agent, error } = retry;
    const { watchFailures, sampling } = bridge.getRequestSettings(agent, sessionID);
    if (!watchFailures && !sampling) return;

    const turn = { agent, model: formatModel(retry.model) };
    const body = `${error.message} ${error.response?.body ?? ""}`;
    const failure = { ...error, body, final: !retry.decision.retry };
    const { action, model, delay = 0 } = await bridge.handleFailure(sessionID, turn, failure);

    // v2 shows a switch in the session by itself, so there is no notice.
    if (action === "switch" && model) await host.session.switchModel({ sessionID, model });
    if (action === "switch" || action === "retry") retry.decision = { retry: true, delay };
    if (action === "stop") retry.decision = { retry: false };
  });
}
