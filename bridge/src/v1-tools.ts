// The tools that omos adds to OpenCode v1, and the notes that it appends to any tool's output.

import type { Hooks, ToolContext, ToolDefinition } from "@opencode-ai/plugin";
import type { Bridge } from "./bridge.ts";
import { type AskUser, listAlwaysPatterns } from "./client.ts";
import type { JsonObject, ToolSchema } from "./protocol.ts";

/** Returns the hooks that register `taskTools` and the other tools in the config of `bridge`. */
export function createToolHooks(bridge: Bridge, taskTools: Record<string, ToolDefinition>): Hooks {
  const { tools: schemas = {}, acp } = bridge.config;
  const tools = { ...taskTools };
  for (const [name, schema] of Object.entries(schemas)) {
    tools[name] = defineTool(schema, (input, context) => runTool(bridge, name, input, context));
  }
  if (acp) {
    tools.acp_run = defineTool(acp, (input, context) =>
      bridge.runAcpTask(input, {
        signal: context.abort,
        ask(request) {
          // The call's title stays visible in a client whose dialog omits the pattern.
          context.metadata({ title: request.resource });
          return createAskUser(context)(request);
        },
        reportProgress: (title) => context.metadata({ title }),
      }),
    );
  }

  return {
    tool: tools,
    // v1 would mark every argument as required.
    async "tool.definition"({ toolID }, definition) {
      if (toolID in schemas) Object.assign(definition, { jsonSchema: schemas[toolID].input });
    },
  };
}

export function defineTool(schema: ToolSchema, execute: ToolDefinition["execute"]): ToolDefinition {
  // v1 accepts JSON Schema here, although its types name Zod.
  const args = schema.input.properties as ToolDefinition["args"];
  return { description: schema.description, args, execute };
}

async function runTool(
  bridge: Bridge,
  tool: string,
  input: unknown,
  context: ToolContext & { callID?: string },
): ReturnType<ToolDefinition["execute"]> {
  const { sessionID: session, agent, abort, callID = "" } = context;
  const ask: AskUser = (request) =>
    createAskUser(context)(request).finally(() =>
      // The guard's approval of the call does not extend to the target of a redirect.
      bridge.pendingCalls.remove(session, callID, input),
    );
  const { text = "", image } = await bridge.runTool({ session, agent, tool, input }, abort, ask);
  return { output: text, attachments: image && [{ type: "file", ...image }] };
}

function createAskUser(context: ToolContext): AskUser {
  return ({ ask: permission, resource, patch }) => {
    const patterns = [resource];
    const always = listAlwaysPatterns(permission, resource);
    const metadata = patch ? { filepath: resource, diff: patch } : { url: resource };
    return context.ask({ permission, patterns, always, metadata });
  };
}

/** Appends the warning about a repeated call, or a subagent's changed files, to `result`. */
export async function appendToolNotes(
  bridge: Bridge,
  { tool, sessionID, args }: { tool: string; sessionID: string; args: unknown },
  result: { output?: string; content?: object[]; metadata?: JsonObject } | undefined,
): Promise<void> {
  if (!result) return;
  const { output, content, metadata } = result;
  let text = bridge.callHistory.recordOutput(sessionID, tool, args, output ?? content);
  if (tool === "task" && !metadata?.background) {
    text = await bridge.reports.takeReport(metadata?.sessionId);
  }
  if (!text) return;
  // An MCP tool has `content` in place of `output`.
  if (content) content.push({ type: "text", text });
  else result.output = `${output}\n\n${text}`;
}
