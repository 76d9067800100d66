//! Loads slash commands from JSON config and Markdown files.

use std::path::{Path, PathBuf};

use crate::fs::OverlayFs;
use crate::host::discovery::find_markdown_files;
use crate::host::{Host, HostFile, SearchScope, Version, find_config_dirs};
use crate::syntax::{Node, Origin};

/// One definition of a slash command.
#[derive(Clone, Debug)]
pub(crate) struct SlashCommand {
    pub(crate) name: String,
    /// The JSON entry, or the frontmatter with the body as `template`.
    pub(crate) fields: Node,
}

impl Host {
    /// Returns every command definition in `scope` that parses, those in JSON first.
    pub(crate) fn load_commands(
        &self,
        files: &OverlayFs,
        scope: &SearchScope,
    ) -> Vec<SlashCommand> {
        let directories: Vec<_> = find_config_dirs(files, self.version, scope)
            .into_iter()
            .map(|(directory, _)| directory)
            .collect();
        self.load_commands_from_dirs(files, &directories)
    }

    /// Returns the commands in the loaded JSON sources, followed by the Markdown commands in the
    /// config directories `directories`.
    pub(crate) fn load_commands_from_dirs(
        &self,
        files: &OverlayFs,
        directories: &[PathBuf],
    ) -> Vec<SlashCommand> {
        let mut commands = Vec::new();
        for file in &self.files {
            let sections = ["command", "commands"].map(|key| file.root.get(key));
            for (name, fields) in sections.into_iter().flatten().flat_map(Node::entries) {
                commands.push(SlashCommand {
                    name: name.to_owned(),
                    fields: fields.clone(),
                });
            }
        }

        for directory in directories {
            for (name, path) in find_markdown_files(files, directory, "command") {
                commands.extend(read_markdown_command(files, self.version, &name, &path));
            }
        }
        commands
    }
}

/// Reads the command at `path`, which is called `default_name` unless its frontmatter renames it.
/// Returns `None` if the file is unreadable or its frontmatter does not parse.
fn read_markdown_command(
    files: &OverlayFs,
    version: Version,
    default_name: &str,
    path: &Path,
) -> Option<SlashCommand> {
    let source = files.read(path).ok()??;
    let markdown = files.parse_markdown(&source);
    let mut fields = markdown.frontmatter.clone().ok()?;
    let template = Node::new(markdown.body.text(), Origin::File(markdown.body.clone()));
    fields.insert("template", template);

    let name = match fields.get_str("name") {
        Some(name) if version.identifies_commands_by_frontmatter() => name,
        _ => default_name,
    };
    Some(SlashCommand {
        name: name.to_owned(),
        fields,
    })
}

/// The fields of a slash command that determine how it runs.
#[derive(Default)]
pub(crate) struct CommandDefinition {
    pub(crate) template: Option<String>,
    pub(crate) agent: Option<String>,
    pub(crate) model: Option<String>,
    pub(crate) variant: Option<String>,
}

impl CommandDefinition {
    /// Reads `fields`: a command's JSON entry, or its frontmatter with the body as `template`.
    pub(crate) fn new(fields: &Node) -> Self {
        Self {
            template: fields.get_str("template").map(str::to_owned),
            agent: fields.get_str("agent").map(str::to_owned),
            model: fields.get_str("model").map(str::to_owned),
            variant: fields.get_str("variant").map(str::to_owned),
        }
    }
}

impl HostFile {
    /// Returns the names of the commands that the file defines, in either version's syntax.
    pub(crate) fn command_names(&self) -> impl Iterator<Item = &str> {
        ["command", "commands"]
            .into_iter()
            .filter_map(|key| self.root.get(key))
            .flat_map(Node::entries)
            .map(|(name, _)| name)
    }
}
