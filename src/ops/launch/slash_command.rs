//! Recognizes a prompt of the form `/name arguments`.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::template::{PromptSegment, expand_template};
use crate::config::schema::COMMAND_NAMES;
use crate::diagnostic::format_suggestion;
use crate::error::{Error, Result};
use crate::fs::OverlayFs;
use crate::host::BUILT_IN_COMMANDS;
use crate::host::definitions::CommandDefinition;
use crate::permission::Effect;
use crate::resolve::{Mode, Resolution};

pub(super) struct SlashCommand<'a> {
    pub(super) name: &'a str,
    pub(super) arguments: &'a str,
    /// Empty for a command that OpenCode or a plugin defines.
    pub(super) definition: CommandDefinition,
}

/// Returns the command that `prompt` invokes, or `None` for a plain prompt, which may start with a
/// path. Fails if the command is unknown, needs the TUI, or runs a shell line that a profile
/// denies.
pub(super) fn parse_slash_command<'a>(
    files: &OverlayFs,
    resolution: &Resolution,
    prompt: &'a str,
) -> Result<Option<SlashCommand<'a>>> {
    let Some(invocation) = prompt.strip_prefix('/') else {
        return Ok(None);
    };
    let (name, arguments) = invocation
        .split_once(char::is_whitespace)
        .unwrap_or((invocation, ""));
    let known_commands = resolution
        .host
        .load_commands(files, &resolution.search_scope);
    let known_command = known_commands.iter().rfind(|command| command.name == name);
    let command = SlashCommand {
        name,
        arguments: arguments.trim(),
        definition: known_command
            .map(|command| CommandDefinition::new(&command.fields))
            .unwrap_or_default(),
    };

    if let Some(template) = &command.definition.template {
        if has_denied_shell_line(resolution, &expand_template(template, command.arguments)) {
            let message = format!("/{name} runs a shell line, which the profile denies");
            return Err(Error::user(message).with_hint("choose another --profile"));
        }
        return Ok(Some(command));
    }
    if name.is_empty() || name.contains(['/', '.']) {
        return Ok(None);
    }

    let is_built_in = BUILT_IN_COMMANDS.contains(&name)
        || (resolution.mode == Mode::Plugin && COMMAND_NAMES.contains(&name));
    // Any plugin may register the command when OpenCode starts.
    let has_plugins = resolution.host.plugin_entries().next().is_some();
    if resolution.version.has_command_flag()
        && (is_built_in || has_plugins || is_skill(files, resolution, name))
    {
        return Ok(Some(command));
    }

    if is_built_in {
        return Err(
            Error::user(format!("on OpenCode v2, only the TUI can run /{name}"))
                .with_hint("start `omos run` without a prompt"),
        );
    }
    let known_names = known_commands.iter().map(|command| command.name.as_str());
    Err(Error::user(format!("there is no command /{name}"))
        .with_hint(format_suggestion(name, known_names)))
}

/// Returns the description of each command that a file defines, by name.
pub(crate) fn list_commands(
    files: &OverlayFs,
    resolution: &Resolution,
) -> BTreeMap<String, String> {
    let mut descriptions = BTreeMap::new();
    for command in resolution
        .host
        .load_commands(files, &resolution.search_scope)
    {
        let description = command.fields.get_str("description").unwrap_or_default();
        descriptions.insert(command.name, description.split_whitespace().join(" "));
    }
    descriptions
}

/// Whether an active profile denies a shell line among `segments`.
fn has_denied_shell_line(resolution: &Resolution, segments: &[PromptSegment]) -> bool {
    segments.iter().any(|segment| {
        let PromptSegment::Shell(line) = segment else {
            return false;
        };
        let profiles = resolution.settings.profiles.iter();
        profiles
            .filter_map(|profile| profile.find_restriction("bash", line))
            .any(|rule| rule.effect == Effect::Deny)
    })
}

fn is_skill(files: &OverlayFs, resolution: &Resolution, name: &str) -> bool {
    let skills = resolution.host.load_skills(files, &resolution.search_scope);
    skills.iter().any(|skill| skill.id.as_deref() == Some(name))
}
