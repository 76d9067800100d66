//! Checks for prompt files that apply to no agent, or to an unexpected one.

use std::collections::{BTreeSet, HashSet};

use super::secrets::{TextKind, check_markdown_secrets};
use crate::config::agents::{BUILT_IN_NAMES, resolve_alias};
use crate::config::is_valid_new_name;
use crate::diagnostic::{Diagnostic, find_closest_name, find_unique_suggestion};
use crate::doctor::checks::team::aliases::{LIBRARIAN_MERGE, MERGE_NOTE};
use crate::doctor::context::{CheckContext, TeamEntry};
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::fix::Fix;
use crate::doctor::raw_config::read_source;
use crate::doctor::typos::has_same_version;
use crate::fs::DirectoryEntry as DirEntry;
use crate::resolve::list_prompt_directories;
use crate::syntax::Node;

declare_checks! {
    ORPHAN_PROMPT = Warning "orphan-prompt",
        "A prompt file belongs to no agent or preset",
        "Prompt files are `oh-my-opencode-slim/AGENT.md` and `AGENT_append.md`, or the same inside \
         a directory named after a preset. `AGENT` is the agent's name in the config, not its \
         display name. `--fix` renames a file whose name is a typo of such a name.";
    EMPTY_PROMPT = Warning "empty-prompt",
        "An empty file replaces an agent's whole prompt",
        "`AGENT.md` is used as it is, so the agent runs with no instructions. Delete the file to \
         get the stock prompt.";
}

/// Extensions that users write in place of `md`.
const MISTAKEN_EXTENSIONS: &[&str] = &["txt", "markdown", "MD"];

pub(crate) fn check_prompt_files(context: &CheckContext, findings: &mut Findings) {
    let directories =
        list_prompt_directories(context.files, &context.resolution.search_scope, None);
    if directories.is_empty() {
        return;
    }

    let agents = BUILT_IN_NAMES
        .iter()
        .copied()
        .chain(context.team_entries.iter().map(TeamEntry::canonical_name));
    let checker = PromptChecker {
        context,
        known_stems: agents
            .flat_map(|name| [name.to_owned(), format!("{name}_append")])
            .collect(),
        presets: context
            .iter_raw_values("presets")
            .flat_map(Node::entries)
            .map(|(name, _)| name)
            .collect(),
    };
    for (directory, _) in &directories {
        for entry in context.files.list_directory(directory).iter() {
            if entry.is_dir {
                checker.check_preset_directory(entry, findings);
            } else {
                checker.check_file(entry, findings);
            }
        }
    }
}

struct PromptChecker<'a> {
    context: &'a CheckContext<'a>,
    /// `AGENT` and `AGENT_append` for each agent.
    known_stems: BTreeSet<String>,
    presets: HashSet<&'a str>,
}

impl PromptChecker<'_> {
    /// Checks the files in a preset's `directory`, or reports it if no preset can use it.
    fn check_preset_directory(&self, directory: &DirEntry, findings: &mut Findings) {
        let name = directory.name();
        let entries = self.context.files.list_directory(&directory.path);
        let is_preset = self.presets.contains(name);
        if is_preset && is_valid_new_name(name) {
            for file in entries.iter().filter(|entry| !entry.is_dir) {
                self.check_file(file, findings);
            }
            return;
        }

        let prompt_file = entries.iter().find(|entry| {
            entry
                .name()
                .strip_suffix(".md")
                .is_some_and(|stem| self.known_stems.contains(stem))
        });
        if let Some(file) = prompt_file
            && self.context.has_parsed_all_files()
        {
            let message = format!("the prompts in {name}/ belong to no preset that can use them");
            let help = if is_preset {
                "rename the preset and its directory with letters, digits, `_` and `-` alone"
            } else {
                "name the directory for a preset, or delete it"
            };
            findings.add(
                ORPHAN_PROMPT
                    .report_at(&*file.path, message)
                    .with_suggestion(name, self.presets.iter().copied(), help),
            );
        }
    }

    /// Checks the content of `file` if it is an agent's prompt, and its name otherwise.
    fn check_file(&self, file: &DirEntry, findings: &mut Findings) {
        let Some((stem, extension)) = file.name().rsplit_once('.') else {
            return;
        };
        if file.name().starts_with('.') {
            return;
        }
        let agent = stem.strip_suffix("_append").unwrap_or(stem);
        let is_known_agent = self.known_stems.contains(resolve_alias(agent));

        if is_known_agent && extension == "md" {
            self.check_content(file, stem, agent, findings);
        } else if stem.eq_ignore_ascii_case("readme") || !self.context.has_parsed_all_files() {
            // The file is documentation, or may belong to an agent in a file that does not parse.
        } else if is_known_agent && MISTAKEN_EXTENSIONS.contains(&extension) {
            findings.add(report_orphan(file, Some(stem)));
        } else if extension == "md" {
            let suggestion = find_closest_name(stem, self.known_stems.iter().map(String::as_str));
            let fix =
                suggestion.and_then(|suggestion| self.build_rename_fix(file, stem, suggestion));
            findings.add_with_fixes(report_orphan(file, suggestion), fix);
        }
    }

    /// Returns a fix that renames `file` if its `stem` is clearly a typo of `suggestion`.
    fn build_rename_fix(&self, file: &DirEntry, stem: &str, suggestion: &str) -> Option<Fix> {
        // A valid name with something added, as in `_oracle.md`, was disabled on purpose.
        let is_typo = !stem.contains(suggestion)
            && has_same_version(stem, suggestion)
            && find_unique_suggestion(stem, self.known_stems.iter().map(String::as_str)).is_some();
        let to = file.path.with_file_name(format!("{suggestion}.md"));
        (is_typo && !self.context.files.exists(&to)).then(|| Fix::MoveFile {
            from: file.path.clone(),
            to,
        })
    }

    /// Checks `file`, the prompt of `agent` whose name without `.md` is `stem`.
    fn check_content(&self, file: &DirEntry, stem: &str, agent: &str, findings: &mut Findings) {
        if agent == "librarian" {
            findings.add(
                LIBRARIAN_MERGE
                    .report_at(
                        &*file.path,
                        format!("{} applies to `explorer`", file.name()),
                    )
                    .with_consequence(MERGE_NOTE)
                    .with_help("make sure that it suits the explorer, and rename it"),
            );
        }

        // A symlink may point anywhere, so it is read only if the resolver has read it.
        let loaded_file = self.context.resolution.prompt_files.get(stem);
        if file.is_symlink && loaded_file.is_none_or(|loaded_file| loaded_file.path != file.path) {
            return;
        }
        let Some(source) = read_source(self.context.files, &file.path) else {
            return;
        };

        check_markdown_secrets(&source, 0, TextKind::Prompt, findings);
        if stem == agent && source.content().trim().is_empty() {
            let message = format!("{} is empty, so `{agent}` has no prompt", file.name());
            findings.add(
                EMPTY_PROMPT
                    .report_at(&*file.path, message)
                    .with_help("write the prompt, or delete the file"),
            );
        }
    }
}

fn report_orphan(file: &DirEntry, suggested_stem: Option<&str>) -> Diagnostic {
    let help = match suggested_stem {
        Some(stem) => format!("did you mean {stem}.md?"),
        None => "name it AGENT.md or AGENT_append.md, or move it elsewhere".to_owned(),
    };
    ORPHAN_PROMPT
        .report_at(
            &*file.path,
            format!("{} is the prompt file of no agent", file.name()),
        )
        .with_consequence("it is never read")
        .with_help(help)
}
