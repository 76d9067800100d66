//! Routes each event to its handler.

use serde_json::Value;
use tracing::debug;

use super::context::{Caller, HookContext};
use super::events::{Event, Message, Reply};
use super::live::RunningTeam;
use super::{
    acp, hooks, jobs, model_selection, notices, recovery, runtime_config, session_preset, tools,
    verdict,
};
use crate::catalog;
use crate::env::Env;
use crate::host::{Host, SearchScope};

/// Handles the event in `message`, and returns the reply as JSON. `caller` receives the prompts and
/// progress reports that precede the reply.
pub(crate) fn handle_message(env: &Env, message: Message, caller: &impl Caller) -> Value {
    let context = HookContext::new(env, &message.envelope);
    let event_name: &str = (&message.event).into();
    debug!(event_name, version = %context.version, "handling a hook event");

    let reply = dispatch_event(&context, message.event, caller);
    serde_json::to_value(reply).expect("every map in a reply has string keys")
}

fn dispatch_event(context: &HookContext, event: Event, caller: &impl Caller) -> Reply {
    match event {
        Event::Start(event) => {
            let team = RunningTeam::load(context);
            let (config, _) = runtime_config::build_runtime_config(context, &team, event);
            Reply::RuntimeConfig(Box::new(config))
        }
        Event::Prompt(event) => {
            let team = RunningTeam::load(context);
            let (mut config, diagnostics) =
                runtime_config::build_runtime_config(context, &team, event);
            config.notices = notices::collect_notices(context, &team, diagnostics);
            Reply::RuntimeConfig(Box::new(config))
        }
        Event::Config(event) => Reply::Config(verdict::handle_config(context, &event)),
        Event::Tool(event) => Reply::Tool(verdict::handle_tool_call(context, event)),
        Event::Permission(event) => {
            Reply::Permission(verdict::handle_permission_check(context, event))
        }
        Event::Failure(event) => {
            Reply::Failure(Box::new(recovery::handle_failure(context, &event)))
        }
        Event::Select(event) => Reply::Select(model_selection::select_model(context, &event)),
        Event::Output(event) => Reply::Output(verdict::handle_output(context, &event)),
        Event::Models { models } => {
            save_models(context, &models);
            Reply::Empty {}
        }
        Event::Acp { input } => Reply::Acp(acp::handle_task(context, &input, caller)),
        Event::Preset(event) => Reply::Preset(session_preset::apply_to_turn(context, &event)),
        Event::Delegate(event) => Reply::Delegate(jobs::handle_delegation(context, &event)),
        Event::Run(event) => Reply::Run(tools::run_tool(context, event, caller)),
        Event::Hook(event) => Reply::Hook(hooks::handle_event(context, event)),
        Event::Task(event) => Reply::Task(jobs::handle_task_tool(context, &event)),
    }
}

/// Saves `models` as the catalog. A failure only leaves the previous list in place.
fn save_models(context: &HookContext, models: &[Value]) {
    let env = context.env();
    let search_scope = SearchScope::from_dir(env, context.version, &env.cwd);
    let host = Host::load(&context.files, context.version, &search_scope);
    if let Err(error) = catalog::save_model_list(env, &host, models) {
        debug!(%error, "cannot save the list of models");
    }
}
