// Tool calls and permission checks on OpenCode v2.

import type { Plugin } from "@opencode/plugin";
import type { Bridge } from "./bridge.ts";
import { type AskUser, listAlwaysPatterns } from "./client.ts";

type Host = Plugin.Context;

/**
 * The actions whose every check goes to omos. Only the check covers redirects, and a script's
 * `file()` and `fetch()`.
 */
const CLASSIFIED_ACTIONS = [
  "read",
  "edit",
  "webfetch",
  "opencode_api",
  "acp_launch",
  "acp_request",
];

/** The fields of a check's `metadata` that omos reads. */
interface CheckMetadata {
  unattended?: boolean;
  command?: string;
  input?: { body?: string };
  files?: { patch?: string }[];
  /** Why one of omos's own tools needs a prompt. */
  omosReason?: string;
}

/** Returns a function that asks the user on behalf of the tool call `call`. */
function createAskUser(
  host: Host,
  call: { sessionID: string; agent: string; messageID: string; id: string },
): AskUser {
  const { sessionID, agent, messageID, id } = call;
  const source = { type: "tool", messageID, id } as const;
  return ({ ask: action, resource, patch, reason }) => {
    const metadata = {
      ...(action === "webfetch" && { url: resource }),
      ...(patch && { files: [{ file: resource, patch }] }),
      ...(reason && { omosReason: reason }),
    };
    const request = { sessionID, agent, action, resources: [resource], source, metadata };
    // The guard asks these again whatever is saved.
    if (reason || action.startsWith("acp_")) return host.permission.assert(request);
    return host.permission.assert({ ...request, save: listAlwaysPatterns(action, resource) });
  };
}

export async function addPermissionHooks(host: Host, bridge: Bridge): Promise<void> {
  await host.tool.hook("execute.before", (call) => {
    const { sessionID, agent, tool, input, id } = call;
    // A script may repeat a call on purpose.
    const repeats = call.codemode ? 0 : bridge.callHistory.countRepeats(sessionID, tool, input);
    const toolCall = { session: sessionID, agent, tool, input, tracked: true, repeats };
    return bridge.checkToolCall(toolCall, id, createAskUser(host, call));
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
    const parts =
      typeof content === "string" ? [{ type: "text" as const, text: content }] : content;
    call.result = { ...call.result, content: [...parts, { type: "text", text }] };
  });

  await host.permission.hook("evaluate", async (evaluation) => {
    const { sessionID, agent, action, resources, effect } = evaluation;
    const { unattended, command, input, files, omosReason }: CheckMetadata =
      evaluation.metadata ?? {};
    const isClassified = unattended || CLASSIFIED_ACTIONS.includes(action);

    if (isClassified || bridge.config.ceiling) {
      const verdict = await bridge.checkPermission({
        session: sessionID,
        agent,
        action,
        resources,
        effect,
        ...(unattended && { unattended, command }),
        ...(action === "opencode_api" && { body: input?.body }),
        ...(action === "edit" && { patches: files?.flatMap((file) => file.patch ?? []) }),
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

/** Adds the tools in the config of `bridge`, in place of OpenCode's own of the same names. */
export async function addTools(host: Host, bridge: Bridge): Promise<void> {
  await host.tool.transform((tools) => {
    for (const [tool, schema] of Object.entries(bridge.config.tools ?? {})) {
      tools.remove(tool);
      tools.add({
        ...schema,
        name: tool,
        // An agent that may not edit is then not offered the tool.
        options: { codemode: false, ...(tool === "ast_grep_replace" && { permission: "edit" }) },
        async execute(input, call) {
          const fields = { session: call.sessionID, agent: call.agent, tool, input };
          const output = await bridge.runTool(fields, call.signal, createAskUser(host, call));
          const { text = "", image } = output;
          const files = image ? [{ type: "file" as const, uri: image.url, mime: image.mime }] : [];
          return { content: [{ type: "text" as const, text }, ...files] };
        },
      });
    }
  });
}

export async function addAcpTool(host: Host, bridge: Bridge): Promise<void> {
  await host.tool.transform((tools) => {
    if (!bridge.config.acp) return;
    tools.add({
      ...bridge.config.acp,
      name: "acp_run",
      options: { codemode: false },
      async execute(input, call) {
        const content = await bridge.runAcpTask(input, {
          signal: call.signal,
          ask: createAskUser(host, call),
          reportProgress: (title) => call.progress({ title }),
        });
        return { content };
      },
    });
  });
}
