//! Checks for skills that OpenCode skips, or loads under an unexpected name.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

use super::duplicates::DEFINED_TWICE;
use super::keys::check_key_spelling;
use crate::diagnostic::{Diagnostic, Severity};
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::inventory::HostInventory;
use crate::doctor::raw_config::{get_file_name, read_source};
use crate::fs::{DirectoryEntry as DirEntry, OverlayFs};
use crate::host::Version;
use crate::host::definitions::Skill;

declare_checks! {
    SKILL_NAME_MISMATCH = Warning "skill-name-mismatch",
        "A skill's `name` differs from its directory",
        "v1 identifies a skill by its `name` and v2 by its directory, so a `skills` list or a \
         permission rule can match on only one of them. A backup directory such as `deploy.bak` \
         also loads as a skill: keep backups elsewhere.";
    SKIPPED_SKILL = Warning "skipped-skill",
        "OpenCode does not load or offer a skill",
        "The file must be called `SKILL.md`, in a directory of its own. v1 needs a `name`. A \
         `description` must be text, and without one a model cannot tell when to use the skill.";
}

const SKILL_FILE_NAME: &str = "SKILL.md";
const SKILL_KEYS: &[&str] = &[
    "name",
    "description",
    "license",
    "compatibility",
    "metadata",
];

pub(crate) fn check_skills(inventory: &HostInventory, findings: &mut Findings) {
    let mut skills_by_id = HashMap::new();
    for skill in &inventory.skills {
        if let Ok(settings) = &skill.markdown.frontmatter
            && skill.path.ends_with(SKILL_FILE_NAME)
        {
            check_key_spelling(inventory, settings, SKILL_KEYS, findings);
            findings.extend(check_skill_name(inventory.version, skill));
            findings.extend(check_skill_description(skill));
        }

        if inventory.version.picks_duplicate_skill_arbitrarily()
            && let Some(id) = skill.id.as_deref()
            && let Some(other) = skills_by_id.insert(id, skill)
            && other.markdown.body.source.text != skill.markdown.body.source.text
        {
            let message = format!("two different skills are called `{id}`");
            findings.add(
                DEFINED_TWICE
                    .report_at(&*skill.path, message)
                    .with_related(&*other.path, "the other one")
                    .with_consequence("which one v1 loads varies")
                    .with_help("rename or delete one of them"),
            );
        }
    }

    for root in &inventory.skill_roots {
        for entry in inventory.files.list_directory(root).iter() {
            if entry.is_dir {
                findings.extend(check_skill_directory(inventory.files, &entry.path));
            } else {
                findings.extend(check_single_file_skill(inventory, entry));
            }
        }
    }
}

fn get_directory_name(skill: &Skill) -> Cow<'_, str> {
    get_file_name(skill.path.parent().unwrap_or(&skill.path))
}

/// Reports a `name` that differs from the skill's directory, or is missing where it is required.
fn check_skill_name(version: Version, skill: &Skill) -> Option<Diagnostic> {
    let directory = get_directory_name(skill);
    if let Some(node) = skill.get_frontmatter_value("name")
        && let Some(name) = node.as_str()
    {
        if name == directory {
            return None;
        }
        let message = format!("the skill `{name}` is in a directory called `{directory}`");
        return Some(
            SKILL_NAME_MISMATCH
                .report_at(&node.origin, message)
                .with_consequence(format!(
                    "OpenCode v1 calls it `{name}`, and v2 `{directory}`"
                ))
                .with_help(format!(
                    "write `name: {directory}`, or rename the directory"
                )),
        );
    }

    if !version.identifies_skills_by_frontmatter() {
        return None;
    }
    let message = format!("the skill in `{directory}` has no `name`");
    Some(
        SKIPPED_SKILL
            .report_at(&*skill.path, message)
            .with_consequence("OpenCode v1 skips it")
            .with_help(format!("add `name: {directory}` to its frontmatter")),
    )
}

/// Reports a `description` that is missing or is not a string.
fn check_skill_description(skill: &Skill) -> Option<Diagnostic> {
    let directory = get_directory_name(skill);
    match skill.get_frontmatter_value("description") {
        Some(node) if node.as_str().is_none() => {
            let message = format!(
                "the `description` of `{directory}` must be a string, not {}",
                node.type_name()
            );
            Some(
                SKIPPED_SKILL
                    .report_at(node.key_origin(), message)
                    .with_consequence("OpenCode skips this skill")
                    .with_help("write it as text, in double quotes"),
            )
        }
        None if skill.id.is_some() => {
            let message = format!("the skill `{directory}` has no `description`");
            Some(
                SKIPPED_SKILL
                    .report_at(&*skill.path, message)
                    .with_consequence("a model cannot tell when to use it")
                    .with_help("add one to its frontmatter"),
            )
        }
        _ => None,
    }
}

/// Reports a skill `directory` whose `SKILL.md` is unreadable or misnamed.
fn check_skill_directory(files: &OverlayFs, directory: &Path) -> Option<Diagnostic> {
    let entries = files.list_directory(directory);
    if let Some(file) = entries.iter().find(|file| file.name() == SKILL_FILE_NAME) {
        return check_readable(files, &file.path);
    }

    let file = entries
        .iter()
        .find(|file| ["skill.md", "skills.md"].contains(&&*file.name().to_lowercase()))?;
    let message = format!("OpenCode does not load a skill from {}", file.name());
    Some(
        SKIPPED_SKILL
            .report_at(&*file.path, message)
            .with_help("rename it SKILL.md"),
    )
}

/// Reports a file directly in a skills directory that is a broken symlink, or a skill that v1
/// skips.
fn check_single_file_skill(inventory: &HostInventory, entry: &DirEntry) -> Option<Diagnostic> {
    let files = inventory.files;
    if entry.is_symlink
        && let Some(diagnostic) = check_readable(files, &entry.path)
    {
        return Some(diagnostic);
    }
    if inventory.version.reads_single_file_skills() || entry.name() == SKILL_FILE_NAME {
        return None;
    }

    let name = entry.name().strip_suffix(".md")?;
    let markdown = files.parse_markdown(&read_source(files, &entry.path)?);
    let is_skill = markdown
        .frontmatter
        .as_ref()
        .is_ok_and(|settings| settings.get("description").is_some());
    if !is_skill {
        return None;
    }
    let message = format!("OpenCode v1 does not load a skill from {name}.md");
    Some(
        SKIPPED_SKILL
            .report_at(&*entry.path, message)
            .with_help(format!("move it to {name}/SKILL.md")),
    )
}

fn check_readable(files: &OverlayFs, path: &Path) -> Option<Diagnostic> {
    let cause = files.read(path).err()?;
    Some(Diagnostic::from_read_error(path, &cause).with_severity(Severity::Warning))
}
