// The TUI plugin for OpenCode v2.

import type { Plugin } from "@opencode/plugin/tui";
import { formatModel } from "../request.ts";
import { addSelection, readSelection } from "../session-presets.ts";
import { createCommands } from "./commands.ts";
import type { TuiHost } from "./host.ts";
import { markNewSessions } from "./new-sessions.ts";
import { renderSidebar } from "./sidebar.ts";
import { Tracker } from "./tracker.ts";

type Context = Plugin.Context;

/** Registers the TUI's features, and returns the function that stops them. */
export async function startV2Tui(context: Context): Promise<(() => void) | undefined> {
  const host = createHost(context);
  const tracker = new Tracker(host);
  const features = await tracker.start();
  if (!features) return undefined;
  followSessions(context, tracker);
  followOutput(context, tracker);
  markNewSessions(context.client.session, () => {
    // v2's TUI adopts the model that replaces it, so it is carried over only once.
    const model = tracker.carriedModel;
    tracker.carriedModel = undefined;
    return model;
  });

  if (features.sidebar) {
    context.ui.slot({ prepend: "sidebar.content", render: () => renderSidebar(host, tracker) });
  }
  const commands = createCommands(host, tracker, features.commands).map(({ name, title, run }) => ({
    id: `omos.${name}`,
    title,
    group: "omos",
    palette: true as const,
    // Without `arguments`, a command that has one would go to the model as text.
    slash: { name, arguments: true as const },
    run,
  }));
  // A layer needs a component to own it, which this function has lost at its first `await`.
  context.ui.slot({
    append: "app",
    render() {
      context.keymap.layer(() => ({ mode: "global", commands }));
      return null;
    },
  });
  return () => tracker.stop();
}

function followSessions({ data: events }: Context, tracker: Tracker): void {
  events.on("session.created", ({ data: { sessionID: id, parentID, agent, title, model } }) =>
    tracker.updateSession({
      id,
      parent: parentID,
      agent,
      title,
      model: model && formatModel(model),
    }),
  );
  events.on("session.deleted", ({ data }) => tracker.removeSession(data.sessionID));
  for (const state of ["started", "succeeded", "failed", "interrupted"] as const) {
    events.on(`session.execution.${state}`, ({ data }) =>
      tracker.updateSession({ id: data.sessionID, running: state === "started" }),
    );
  }
  events.on("session.step.started", ({ data: { sessionID: id, agent, model } }) =>
    tracker.updateSession({ id, agent, model: formatModel(model) }),
  );
  events.on("session.model.selected", ({ data }) =>
    tracker.updateSession({ id: data.sessionID, model: formatModel(data.model) }),
  );
  events.on("session.agent.selected", ({ data }) =>
    tracker.updateSession({ id: data.sessionID, agent: data.agent }),
  );
  events.on("session.usage.updated", ({ data }) =>
    tracker.updateSession({ id: data.sessionID, cost: data.cost }),
  );
}

function followOutput({ data: events }: Context, tracker: Tracker): void {
  // A call's name and its input arrive in separate events.
  const toolNames = new Map<string, string>();
  events.on("session.text.delta", ({ data }) =>
    tracker.reportOutput({ type: "text", id: data.sessionID, text: data.delta }),
  );
  events.on("session.text.ended", ({ data }) =>
    tracker.reportOutput({ type: "text", id: data.sessionID }),
  );
  events.on("session.tool.input.started", ({ data }) => toolNames.set(data.id, data.name));
  events.on("session.tool.called", ({ data: { sessionID, id, input } }) => {
    tracker.reportOutput({ type: "tool", id: sessionID, tool: toolNames.get(id) ?? "tool", input });
    toolNames.delete(id);
  });
}

function createHost(context: Context): TuiHost {
  const { ui, client, data } = context;
  const location = context.location ?? data.location.default();
  return {
    version: "v2",
    directory: location.directory,
    getFocus() {
      const route = ui.router.current();
      return route.type === "session" ? route.sessionID : undefined;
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
    listChildIds: async (parentID) =>
      (await client.session.list({ parentID })).data.map(({ id }) => id),
    createSession: async () => (await client.session.create({ location })).id,
    openSession: (sessionID) => ui.router.navigate({ type: "session", sessionID }),
    cancelSession: (sessionID) => client.session.interrupt({ sessionID }),
    async savePreset({ id: sessionID }, { name, models }, isOwn) {
      const session = await client.session.get({ sessionID });
      const metadata = addSelection(session.metadata, { preset: isOwn ? name : null });
      await client.session.update({ sessionID, metadata });
      const model = session.agent && models[session.agent];
      if (model) await client.session.switchModel({ sessionID, model });
    },
  };
}
