//! The top-level help, which groups the subcommands by task.

/// The heading of each group, and the names of its subcommands.
const COMMAND_GROUPS: &[(&str, &[&str])] = &[
    (
        "Install",
        &["install", "uninstall", "marketplace", "completions"],
    ),
    ("Inspect", &["doctor", "explain", "can", "guard"]),
    ("Configure", &["config", "profile", "resolve", "undo"]),
    ("Choose models", &["preset", "models", "usage"]),
    ("Work", &["run", "review", "memory"]),
];

/// Replaces the flat list of subcommands in the help of `command` with [`COMMAND_GROUPS`].
pub(super) fn group_subcommands(command: clap::Command) -> clap::Command {
    let heading_style = command.get_styles().get_header();
    let name_style = command.get_styles().get_literal();

    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (heading, names) in COMMAND_GROUPS {
        template += &format!("\n{heading_style}{heading}:{heading_style:#}\n");
        for subcommand in names
            .iter()
            .filter_map(|name| command.find_subcommand(name))
        {
            let name = subcommand.get_name();
            let summary = subcommand.get_about().cloned().unwrap_or_default();
            template += &format!("  {name_style}{name:11}{name_style:#}  {summary}\n");
        }
    }
    template += &format!("\n{heading_style}Options:{heading_style:#}\n{{options}}{{after-help}}");
    command.help_template(template)
}
