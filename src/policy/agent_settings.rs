//! Loads one agent's run-time settings: those of its entry or Markdown file, overridden by
//! `omos.jsonc`.

use std::path::{Path, PathBuf};

use super::trust;
use crate::config::model::AgentRuntimeConfig;
use crate::config::schema::{AGENT_SETTINGS, InvalidValuePolicy};
use crate::config::validate_document;
use crate::diagnostic::{Diagnostic, Location, codes};
use crate::env::{Env, canonicalize};
use crate::fs::OverlayFs;
use crate::git;
use crate::guard::{self, Access, ExecContext};
use crate::host::Agent;
use crate::host::entry::AGENT_FIELDS;
use crate::resolve::Resolution;
use crate::syntax::{Node, Origin};

/// The name of a project's reminder file, which applies to every agent.
const PROJECT_REMINDER_NAME: &str = "reminder.txt";

/// The run-time settings that are in effect for one agent.
pub(crate) struct AgentSettings {
    /// The valid settings, without an `on_error_command` from an untrusted project.
    pub(crate) config: AgentRuntimeConfig,
    /// The texts that are appended to each request, in order.
    pub(crate) reminders: Vec<Node>,
    /// The settings that are ignored, and why. Errors in `omos.jsonc` itself are reported by the
    /// resolution.
    pub(crate) diagnostics: Vec<Diagnostic>,
}

impl AgentSettings {
    /// Merges the settings of `agent`, and reads its reminder files.
    pub(crate) fn load(files: &OverlayFs, resolution: &Resolution, agent: &Agent) -> Self {
        let (mut config, mut diagnostics) = merge_settings(resolution, agent);
        if let Some(diagnostic) = check_command_trust(&files.env, resolution, &config) {
            diagnostics.push(diagnostic);
            config.remove_error_command();
        }

        let mut reminders = Vec::new();
        if let Some(reminder) = &config.reminder {
            reminders.push(reminder.node.clone());
        }
        let agent_file = find_agent_reminder_file(&files.env, resolution, &config);
        for file in [agent_file, find_project_reminder_file(files)]
            .into_iter()
            .flatten()
        {
            match file.read(files) {
                Ok(text) => reminders.push(text),
                Err(error) => diagnostics.push(file.to_diagnostic(&files.env, &error)),
            }
        }

        Self {
            config,
            reminders,
            diagnostics,
        }
    }

    /// Returns the keys and values that are not also fields of `agent`, followed by the reminders.
    pub(crate) fn list_entries_beyond_fields(&self, agent: &Agent) -> Vec<(&str, &Node)> {
        let mut entries = Vec::new();
        for (key, value) in self.config.node.entries() {
            let is_agent_field = AGENT_FIELDS.contains(&key)
                && agent
                    .fields
                    .get(key)
                    .is_some_and(|field| field.origin == value.origin);
            if key != "reminder" && !is_agent_field {
                entries.push((key, value));
            }
        }
        entries.extend(self.reminders.iter().map(|reminder| ("reminder", reminder)));
        entries
    }
}

/// Returns the valid run-time keys of `agent`, overridden by its entries in `omos.jsonc`, and a
/// diagnostic for each invalid key.
fn merge_settings(resolution: &Resolution, agent: &Agent) -> (AgentRuntimeConfig, Vec<Diagnostic>) {
    let runtime_fields = agent
        .fields
        .entries()
        .filter(|(key, _)| AGENT_SETTINGS.find_field(key).is_some())
        .map(|(key, value)| (key, value.clone()));
    let validated = validate_document(
        &Node::from_entries(runtime_fields),
        &AGENT_SETTINGS,
        InvalidValuePolicy::DropKey,
    );
    let mut merged = validated.value.unwrap_or_else(Node::empty_object);

    // If `agent.name` is a display name, its entry overrides that of the member's config name.
    let mut entry_names = vec![&agent.name];
    if let Some(member) = resolution.team.find_member(&agent.name)
        && member.name != agent.name
    {
        entry_names.insert(0, &member.name);
    }
    for name in entry_names {
        if let Some(entry) = resolution.settings.values.agents.get(name) {
            merged.merge(entry.node.clone());
        }
    }
    (AgentRuntimeConfig::new(&merged), validated.diagnostics)
}

/// Returns a diagnostic if an untrusted project sets the `on_error_command` of `config`.
fn check_command_trust(
    env: &Env,
    resolution: &Resolution,
    config: &AgentRuntimeConfig,
) -> Option<Diagnostic> {
    let command = config.on_error_command.as_ref()?;
    let project = find_owning_project(env, resolution, command.origin())?;
    if resolution.settings.is_trusted_project(env, project) {
        return None;
    }

    let message = "a project's `on_error_command` needs your consent";
    let diagnostic = codes::IGNORED_SETTING
        .report_at(command.key_origin(), message)
        .with_consequence("it is not run")
        .with_help(trust::format_trust_hint(env, project));
    Some(diagnostic)
}

/// Returns the project whose file contains `origin`, or `None` if it is one of the user's own.
fn find_owning_project<'a>(
    env: &Env,
    resolution: &'a Resolution,
    origin: &Origin,
) -> Option<&'a Path> {
    let path = origin.span()?.path();
    let host_file = resolution.host.find_file(path);
    let settings_layer = resolution
        .settings
        .layers
        .iter()
        .find(|layer| layer.path == path);
    host_file
        .and_then(|file| file.project.as_deref())
        .or_else(|| settings_layer?.project.as_deref())
        .filter(|directory| trust::is_project_directory(env, directory))
}

/// A file whose text is appended to an agent's requests.
struct ReminderFile<'a> {
    path: PathBuf,
    /// The project that names the file, or `None` if the user's own config does.
    project: Option<&'a Path>,
    /// The location that a diagnostic about the file points to.
    location: Location,
}

/// Why a reminder file is not used. Each message completes "the reminder in PATH ...".
#[derive(Debug, thiserror::Error)]
enum ReminderError {
    #[error("is outside the project that references it")]
    OutsideProject,
    #[error("may hold credentials")]
    Sensitive,
    #[error("is empty")]
    Empty,
    #[error("is missing")]
    Missing,
    #[error("cannot be read: {0}")]
    Unreadable(String),
}

/// Resolves the `reminder_file` of `config` against the directory of the file that sets it.
fn find_agent_reminder_file<'a>(
    env: &Env,
    resolution: &'a Resolution,
    config: &AgentRuntimeConfig,
) -> Option<ReminderFile<'a>> {
    let setting = config.reminder_file.as_ref()?;
    let base_directory = setting
        .origin()
        .span()
        .and_then(|span| span.path().parent())
        .unwrap_or(&env.cwd);
    Some(ReminderFile {
        path: env.expand_path(setting, base_directory),
        project: find_owning_project(env, resolution, setting.origin()),
        location: Location::from(setting.origin()),
    })
}

/// Returns the nearest `reminder.txt` from the working directory up to its repository's root.
fn find_project_reminder_file(files: &OverlayFs) -> Option<ReminderFile<'_>> {
    let cwd = &files.env.cwd;
    let root = git::find_root(cwd).unwrap_or(cwd);
    let project = cwd
        .ancestors()
        .take_while(|directory| directory.starts_with(root))
        .find(|directory| files.exists(&directory.join(PROJECT_REMINDER_NAME)))?;

    let path = project.join(PROJECT_REMINDER_NAME);
    Some(ReminderFile {
        location: Location::from(path.as_path()),
        path,
        project: Some(project),
    })
}

impl ReminderFile<'_> {
    /// Returns the file's trimmed text, with LF line endings.
    fn read(&self, files: &OverlayFs) -> Result<Node, ReminderError> {
        self.check_project_access(&files.env)?;
        let source = files
            .read(&self.path)
            .map_err(|error| ReminderError::Unreadable(error.to_string()))?
            .ok_or(ReminderError::Missing)?;

        let text = source.content().trim();
        if text.is_empty() {
            return Err(ReminderError::Empty);
        }
        let origin =
            Origin::File(source.create_span(source.content_start()..source.content_start()));
        Ok(Node::new(text.replace("\r\n", "\n"), origin))
    }

    /// Fails if a project names a file outside itself, or one that may contain credentials.
    ///
    /// A cloned repository must not be able to send an arbitrary file of the user's to a model.
    fn check_project_access(&self, env: &Env) -> Result<(), ReminderError> {
        let (Some(project), Ok(target)) = (self.project, canonicalize(&self.path)) else {
            return Ok(());
        };

        let root = git::find_root(project)
            .filter(|root| trust::is_project_directory(env, root))
            .unwrap_or(project);
        if !canonicalize(root).is_ok_and(|root| target.starts_with(root)) {
            return Err(ReminderError::OutsideProject);
        }

        let context = ExecContext::new(&env.home, &env.cwd);
        if guard::check_read_access(&target, &context).access != Access::Pass {
            return Err(ReminderError::Sensitive);
        }
        Ok(())
    }

    fn to_diagnostic(&self, env: &Env, error: &ReminderError) -> Diagnostic {
        let message = format!("the reminder in {} {error}", env.display_path(&self.path));
        codes::IGNORED_SETTING
            .report_at(self.location.clone(), message)
            .with_consequence("it is not sent")
            .with_help("fix that file, or specify another one")
    }
}
