//! Checks the file that an agent's `reminder_file` names.

use crate::config::model::AgentRuntimeConfig;
use crate::diagnostic::Diagnostic;
use crate::doctor::declaration::declare_checks;
use crate::fs::OverlayFs;

declare_checks! {
    BROKEN_REMINDER = Warning "broken-reminder",
        "A `reminder_file` is missing, empty or loaded as an agent",
        "The path is relative to the directory of the file that sets it. Inside an agent \
         directory, do not end the name in `.md`: OpenCode loads every such file as an agent.";
}

/// Reports the `reminder_file` of `agent` if it is unreadable or empty, or also loads as an agent.
pub(crate) fn check_reminder_file(
    files: &OverlayFs,
    agent: &AgentRuntimeConfig,
) -> Option<Diagnostic> {
    let setting = agent.reminder_file.as_ref()?;
    let name = setting.as_str();
    let config_path = setting.origin().span()?.path();
    let directory = config_path.parent()?;
    let path = files.env.expand_path(name, directory);
    let is_in_agent_directory = config_path.extension()? == "md" && path.starts_with(directory);

    let (problem, help) = match files.read(&path) {
        Ok(None) => (
            "does not exist".to_owned(),
            "create it, or correct the path, which is relative to this file's directory",
        ),
        Err(cause) => (format!("cannot be read: {cause}"), cause.help()),
        Ok(Some(source)) if source.content().trim().is_empty() => {
            ("is empty".to_owned(), "write the reminder in it")
        }
        Ok(_) if is_in_agent_directory && name.ends_with(".md") => (
            "also loads as an agent".to_owned(),
            "end its name in `.txt`",
        ),
        Ok(_) => return None,
    };
    let message = format!("the `reminder_file` {name} {problem}");
    Some(
        BROKEN_REMINDER
            .report_at(setting.origin(), message)
            .with_help(help),
    )
}
