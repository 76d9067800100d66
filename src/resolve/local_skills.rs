//! Finds the project skills that `skills_include_local` grants.

use std::collections::BTreeSet;
use std::path::Path;

use crate::config::Config;
use crate::config::model::AgentConfig;
use crate::fs::OverlayFs;
use crate::host::SearchScope;

/// Returns the sorted names of the skills of the projects in `scope`, or none if no agent in
/// `config` includes them. Like the plugin, it does not follow symlinks.
pub(super) fn find_local_skills(
    files: &OverlayFs,
    scope: &SearchScope,
    config: &Config,
) -> Vec<String> {
    if !config
        .values
        .agents
        .values()
        .any(AgentConfig::includes_local_skills)
    {
        return Vec::new();
    }

    let skill_directories = scope
        .project_dirs
        .iter()
        .flat_map(|project| [".opencode", ".agents"].map(|name| project.join(name).join("skills")))
        .filter(|directory| !directory.is_symlink());
    let mut names = BTreeSet::new();
    for directory in skill_directories {
        for entry in files.walk_directory(&directory, &|subdirectory| !subdirectory.is_symlink) {
            if entry.name() == "SKILL.md"
                && !entry.is_symlink
                && let Some(name) = read_skill_name(files, &entry.path)
                && is_literal_name(&name)
            {
                names.insert(name);
            }
        }
    }
    names.into_iter().collect()
}

/// Returns the `name` in the frontmatter of the file at `path`.
fn read_skill_name(files: &OverlayFs, path: &Path) -> Option<String> {
    let markdown = files.parse_markdown(&files.read(path).ok()??);
    let frontmatter = markdown.frontmatter.as_ref().ok()?;
    frontmatter.get_str("name").map(str::to_owned)
}

/// Whether `name` can be added to a `skills` list without acting as a pattern or an exclusion.
fn is_literal_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(['*', '?']) && !name.starts_with('!')
}
