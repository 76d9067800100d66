//! The `acp_run` tool, which sends a task to an external agent over the Agent Client Protocol.

mod client;
mod connection;
mod lenient;
mod messages;
mod tool_call;

use std::path::Path;
use std::process::Command;

use client::Client;
use connection::Connection;
use indexmap::IndexMap;

use super::context::{Caller, HookContext};
use super::live::RunningTeam;
use super::protocol::{AcpReply, AcpTask, PermissionRequest};
use super::tool_definition::{InputSchema, ToolDefinition};
use crate::config::model::AcpAgentConfig;
use crate::env::Env;
use crate::error::{Context, Result, bail, ensure};
use crate::policy::{acp, trust};
use crate::redact;
use crate::resolve::{Mode, Resolution};
use crate::team::Role;

/// Returns the definition of `acp_run`, or `None` if there is no agent to run.
pub(super) fn build_tool_definition(resolution: &Resolution) -> Option<ToolDefinition> {
    let agent_names = list_agent_names(resolution);
    if agent_names.is_empty() {
        return None;
    }

    let agent = InputSchema::Choice {
        values: agent_names,
    };
    let prompt = InputSchema::String {
        description: "The whole task, with its context and limits",
    };
    let model = InputSchema::String {
        description: "The external agent's exact name for a model; empty for its default",
    };
    Some(ToolDefinition {
        description: "Give a task to an external agent, and return its answer.",
        input: InputSchema::Object {
            properties: IndexMap::from([("agent", agent), ("prompt", prompt), ("model", model)]),
            required: vec!["agent", "prompt"],
        },
    })
}

/// Runs `task` to completion, and returns the agent's answer or an error message.
pub(super) fn handle_task(context: &HookContext, task: &AcpTask, caller: &impl Caller) -> AcpReply {
    match run_task(context, task, caller) {
        Ok(answer) => AcpReply::Text(answer),
        Err(error) => AcpReply::Error(format!("ACP agent `{}`: {error}", task.agent)),
    }
}

/// Returns the names of the team's ACP agents. There are none if the tool is disabled, or in plugin
/// mode, where the plugin provides its own `acp_run`.
fn list_agent_names(resolution: &Resolution) -> Vec<String> {
    let is_disabled = resolution
        .config
        .values
        .disabled
        .tools
        .contains(acp::TOOL_NAME);
    if is_disabled || resolution.mode != Mode::Native {
        return Vec::new();
    }
    let members = resolution.team.members.values();
    members
        .filter(|member| member.role == Role::Acp)
        .map(|member| member.name.clone())
        .collect()
}

fn find_agent<'a>(resolution: &'a Resolution, name: &String) -> Option<&'a AcpAgentConfig> {
    if !list_agent_names(resolution).contains(name) {
        return None;
    }
    resolution.config.values.acp_agents.get(name)
}

/// Starts the agent of `task` once the user permits it, and returns its answer.
fn run_task(context: &HookContext, task: &AcpTask, caller: &impl Caller) -> Result<String> {
    let env = context.env();
    let resolution = RunningTeam::load(context).resolution;
    let agent = find_agent(&resolution, &task.agent).context("is not configured")?;
    ensure!(!task.prompt.trim().is_empty(), "`prompt` is empty");

    if let Some(project) = acp::find_untrusted_project(env, &resolution, &task.agent) {
        let hint = trust::format_trust_hint(env, project);
        bail!("an untrusted project configures it; {hint}");
    }
    let configured_cwd = agent.cwd.as_ref().map_or("", |cwd| cwd.as_str());
    let directory = env.expand_path(configured_cwd, &env.cwd);
    ensure!(
        directory.is_dir(),
        "its `cwd`, {}, is not a directory",
        env.display_path(&directory)
    );
    let launch_request = PermissionRequest::new(acp::LAUNCH_ACTION, &format_command_line(agent));
    ensure!(
        caller.request_permission(&launch_request, None),
        "the user did not agree to start it"
    );

    let connection = Connection::open(build_command(env, agent, &directory), agent.timeout)?;
    let request_effect = acp::decide_request_effect(agent, &resolution.settings.profiles);
    let model = task.model.as_deref().filter(|model| !model.is_empty());
    Client::new(connection, caller, &task.agent, request_effect).run_prompt(
        &directory,
        model,
        &task.prompt,
    )
}

/// Returns the command that starts `agent` in `directory`.
fn build_command(env: &Env, agent: &AcpAgentConfig, directory: &Path) -> Command {
    let program = agent.command.as_str();
    let program_path = if program.contains('/') {
        env.expand_path(program, directory)
    } else {
        env.find_executable(program)
            .unwrap_or_else(|| program.into())
    };

    let mut command = Command::new(program_path);
    command
        .args(agent.args.iter().map(|argument| &argument.value))
        .current_dir(directory)
        .env("PWD", directory)
        .envs(agent.env.iter().map(|(name, text)| (name, &text.value)));
    command
}

/// Returns the command line of `agent` for a permission prompt, with its placeholders unexpanded
/// and its secrets masked.
fn format_command_line(agent: &AcpAgentConfig) -> String {
    let arguments = agent
        .args
        .iter()
        .filter_map(|argument| argument.node.as_text());
    let mut words = vec![agent.command.to_template()];
    words.extend(arguments.map(|argument| argument.to_template()));
    redact::mask_secrets(&words.join(" ")).into_owned()
}
