//! Starts OpenCode with a preset or profile for one run. The selections are passed in its
//! environment, and no config is written.

mod preflight;
mod process;
mod slash_command;
mod template;
mod tui_state;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use slash_command::SlashCommand;
use template::PromptSegment;

use crate::bridge::{self, CONTENT_VARIABLE};
use crate::config::model::JobMode;
use crate::config::profile;
use crate::diagnostic::{Diagnostic, codes};
use crate::env::{Env, PRESET_VARIABLE};
use crate::error::{Result, ensure};
use crate::fs::OverlayFs;
use crate::host::Version;
use crate::output::build_overlaid_source;
use crate::resolve::{Mode, Resolution, ResolveOptions, format_model};
use crate::syntax::jsonc::PlaceholderSyntax;
use crate::syntax::print;
use crate::team::ORCHESTRATOR;

pub(crate) use preflight::check_preconditions;
pub(crate) use slash_command::list_commands;

pub(crate) const OPENCODE_PROGRAM: &str = "opencode";
const PROMPT_FLAG: &str = "--prompt=";
/// The operating system rejects a longer environment variable.
const MAX_VARIABLE_BYTES: usize = if cfg!(windows) { 32_000 } else { 131_000 };

pub(crate) struct LaunchRequest<'a> {
    /// `None` opens the TUI.
    pub(crate) prompt: Option<&'a str>,
    /// The arguments to pass on to OpenCode unchanged.
    pub(crate) host_arguments: &'a [OsString],
    /// Opens the TUI with a command's prompt, if the default agent runs that command. Only the TUI
    /// can answer the questions of a command such as `/interview`.
    pub(crate) prefers_tui: bool,
    pub(crate) is_dry_run: bool,
}

/// An invocation of OpenCode that is ready to start.
#[derive(Default)]
pub(crate) struct Launch {
    pub(crate) diagnostics: Vec<Diagnostic>,
    arguments: Vec<OsString>,
    variables: Vec<(&'static str, String)>,
    /// The prompt. It is sent on stdin, because `opencode run` quotes an argument with a space.
    input: Vec<PromptSegment>,
    /// The prompt with which the TUI starts.
    tui_prompt: Vec<PromptSegment>,
    /// A state directory in which the TUI has no saved variant to override the preset's.
    private_state_directory: Option<PathBuf>,
}

/// A flag of `opencode run` and its value.
type RunFlag = (&'static str, String);

impl Launch {
    /// Fails if the prompt is a slash command that cannot run, or if the generated config does not
    /// fit in an environment variable.
    pub(crate) fn new(
        files: &OverlayFs,
        options: &ResolveOptions,
        resolution: &Resolution,
        request: &LaunchRequest,
    ) -> Result<Self> {
        let mut launch = Self::default();
        launch
            .variables
            .push((bridge::RUN_VARIABLE, "1".to_owned()));
        if let Some(preset) = &options.preset {
            launch.variables.push((PRESET_VARIABLE, preset.clone()));
        }
        if let Some(profile) = &options.profile {
            launch
                .variables
                .push((profile::PROFILE_VARIABLE, profile.clone()));
        }

        let mut prompt = request.prompt;
        let mut command = None;
        if let Some(text) = prompt {
            command = slash_command::parse_slash_command(files, resolution, text)?;
        }
        // The TUI can send its first prompt before it has loaded the commands, so omos expands it.
        if let Some(command) = &command
            && request.prefers_tui
            && resolution.version.loads_team_before_tui_prompt()
            && runs_on_default_agent(resolution, command)
        {
            launch.tui_prompt = expand_command(command);
            prompt = None;
        }
        if resolution.mode == Mode::Native {
            launch.add_config_overlay(files, resolution)?;
            launch.add_job_variables(&files.env, resolution, prompt.is_some());
        }

        if let Some(prompt) = prompt {
            let flags = launch.set_prompt(resolution, prompt, command);
            launch.arguments.push("run".into());
            launch.add_default_flags(flags, request.host_arguments);
        } else if cfg!(unix)
            && let Some(preset) = &options.preset
        {
            let directory = tui_state::get_state_directory(&files.env, preset);
            launch
                .variables
                .push(("XDG_STATE_HOME", directory.display().to_string()));
            launch.private_state_directory = Some(directory);
        }

        launch.add_host_arguments(resolution.version, request.host_arguments);
        Ok(launch)
    }

    /// Passes the difference between `resolution` and the written config in [`CONTENT_VARIABLE`].
    fn add_config_overlay(&mut self, files: &OverlayFs, resolution: &Resolution) -> Result<()> {
        let source_name = format!("${CONTENT_VARIABLE}");
        let source = build_overlaid_source(resolution, files, Path::new(&source_name));
        self.diagnostics = source.diagnostics;
        if bridge::is_live_team_applied(files, resolution) {
            self.diagnostics
                .retain(|diagnostic| diagnostic.check != &codes::CANNOT_UNSET);
        }
        let Some(overlay) = source.root else {
            return Ok(());
        };

        let content = print::format_one_line(&overlay, PlaceholderSyntax::Host);
        ensure!(
            content.len() <= MAX_VARIABLE_BYTES,
            "this team is too large for {CONTENT_VARIABLE}; write the team first with \
             `omos resolve --write`, so that only the differences are passed"
        );
        let record = bridge::format_overlay_record(&files.env, &content);
        self.variables.push((bridge::OVERLAY_VARIABLE, record));
        self.variables.push((CONTENT_VARIABLE, content));
        Ok(())
    }

    /// Enables background delegation unless the user has decided otherwise, and tells the bridge if
    /// the run `is_headless`, so that it keeps the parent waiting for its subagents.
    fn add_job_variables(&mut self, env: &Env, resolution: &Resolution, is_headless: bool) {
        if resolution.version.has_background_flag()
            && resolution.config.values.jobs.mode != JobMode::Off
            && env.var(bridge::BACKGROUND_VARIABLE).is_none()
        {
            self.variables
                .push((bridge::BACKGROUND_VARIABLE, "true".to_owned()));
        }
        if is_headless {
            self.variables
                .push((bridge::HEADLESS_VARIABLE, "1".to_owned()));
        }
    }

    /// Sets the input to `prompt`, or to what `command` needs if the prompt is a slash command.
    /// Returns the flags that route it to the right agent and model.
    fn set_prompt(
        &mut self,
        resolution: &Resolution,
        prompt: &str,
        command: Option<SlashCommand>,
    ) -> Vec<RunFlag> {
        let orchestrator = resolution.team.members.get(ORCHESTRATOR);
        let orchestrator = orchestrator.map(|member| member.display_name_or_name());
        let Some(command) = command else {
            self.input = vec![PromptSegment::Text(prompt.to_owned())];
            return build_flags([("--agent", orchestrator)]);
        };
        let definition = &command.definition;

        if !resolution.version.has_command_flag() {
            self.input = expand_command(&command);
            let model = definition.model.as_deref();
            let model = model.map(|id| format_model(Some(id), definition.variant.as_deref()));
            return build_flags([
                ("--agent", definition.agent.as_deref().or(orchestrator)),
                ("--model", model.as_deref()),
            ]);
        }

        self.input = vec![PromptSegment::Text(command.arguments.to_owned())];
        let mut flags = build_flags([("--command", Some(command.name)), ("--agent", orchestrator)]);
        // v1 runs a command that names no agent on the top-level model, whatever `--agent` says.
        if definition.agent.is_none()
            && let Some(agent) = orchestrator.and_then(|name| resolution.find_agent(name))
        {
            flags.extend(build_flags([
                ("--model", agent.model()),
                ("--variant", agent.variant()),
            ]));
        }
        flags
    }

    /// Adds those of `flags` that `host_arguments` do not override.
    fn add_default_flags(&mut self, flags: Vec<RunFlag>, host_arguments: &[OsString]) {
        let has_model = has_any_flag(host_arguments, &["--model", "-m"]);
        for (flag, value) in flags {
            let is_overridden = has_any_flag(host_arguments, &[flag])
                || (has_model && matches!(flag, "--model" | "--variant"));
            if !is_overridden {
                self.arguments.extend([flag.into(), value.into()]);
            }
        }
    }

    /// Adds `host_arguments`, and `--standalone` where a background service would otherwise run the
    /// session: that service keeps the environment of the process that first started it.
    fn add_host_arguments(&mut self, version: Version, host_arguments: &[OsString]) {
        self.arguments.extend_from_slice(host_arguments);
        if version.has_background_service()
            && !has_any_flag(host_arguments, &["--standalone", "--server"])
        {
            let separator_index = self.arguments.iter().position(|argument| argument == "--");
            let index = separator_index.unwrap_or(self.arguments.len());
            self.arguments.insert(index, "--standalone".into());
        }
    }

    /// Formats the launch as a POSIX shell line. A template's shell snippets are shown, not run.
    pub(crate) fn to_shell_line(&self) -> String {
        let mut words = Vec::new();
        if !self.input.is_empty() {
            words.push(format!("printf %s {} |", quote_prompt(&self.input)));
        }
        for (name, value) in &self.variables {
            words.push(format!("{name}={}", quote_word(value)));
        }
        words.push(OPENCODE_PROGRAM.to_owned());
        if !self.tui_prompt.is_empty() {
            words.push(format!("{PROMPT_FLAG}{}", quote_prompt(&self.tui_prompt)));
        }
        for argument in &self.arguments {
            words.push(quote_word(&argument.to_string_lossy()));
        }
        words.join(" ")
    }
}

/// Whether `command` names no model, and no agent other than the default one.
fn runs_on_default_agent(resolution: &Resolution, command: &SlashCommand) -> bool {
    let definition = &command.definition;
    let default_agent = resolution.default_agent().and_then(|name| name.as_str());
    definition.model.is_none()
        && definition
            .agent
            .as_deref()
            .is_none_or(|agent| Some(agent) == default_agent)
}

fn expand_command(command: &SlashCommand) -> Vec<PromptSegment> {
    let template = command.definition.template.as_deref().unwrap_or_default();
    template::expand_template(template, command.arguments)
}

fn quote_prompt(prompt: &[PromptSegment]) -> String {
    let text: String = prompt.iter().map(PromptSegment::to_template_text).collect();
    quote_word(&text)
}

/// Returns those of `flags` that have a value.
fn build_flags<const N: usize>(flags: [(&'static str, Option<&str>); N]) -> Vec<RunFlag> {
    flags
        .into_iter()
        .filter_map(|(flag, value)| Some((flag, value?.to_owned())))
        .collect()
}

fn has_any_flag(arguments: &[OsString], flags: &[&str]) -> bool {
    bridge::find_flag(arguments, flags).is_some()
}

/// Quotes `word` for a POSIX shell. A word with a NUL byte cannot be quoted, and is left as it is.
fn quote_word(word: &str) -> String {
    shlex::try_quote(word).unwrap_or(word.into()).into_owned()
}
