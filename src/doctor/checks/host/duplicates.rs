//! Checks for an agent or command that is defined under both the singular and the plural name.

use std::collections::HashMap;
use std::path::Path;

use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::inventory::HostInventory;
use crate::doctor::raw_config::{has_same_text, iter_section};
use crate::fs::OverlayFs;
use crate::host::definitions::find_markdown_files;
use crate::syntax::Node;

declare_checks! {
    DEFINED_TWICE = Warning "defined-twice",
        "An agent, command or skill is defined twice at the same level",
        "With both `agent/x.md` and `agents/x.md`, or two different skills with the same name, v1 \
         loads one, and which one varies between runs. With `agent.x` and `agents.x` in one file, \
         each OpenCode version reads only its own spelling.";
}

pub(crate) fn check_duplicate_definitions(inventory: &HostInventory, findings: &mut Findings) {
    for file in inventory.json_files() {
        check_agent_sections(&file.root, findings);
    }
    for directory in &inventory.config_directories {
        for kind in ["agent", "command"] {
            check_markdown_directories(inventory.files, directory, kind, findings);
        }
    }
}

/// Reports each agent that `root` has under both `agent` and `agents`.
fn check_agent_sections(root: &Node, findings: &mut Findings) {
    for (name, v2_entry) in iter_section(root, "agents") {
        let Some(v1_entry) = root.get_path(&["agent", name]) else {
            continue;
        };
        let message = format!("`{name}` is under both `agent` and `agents`");
        findings.add(
            DEFINED_TWICE
                .report_at(v2_entry.key_origin(), message)
                .with_related(
                    v1_entry.key_origin(),
                    "v1 reads only this one, and v2 only the other",
                )
                .with_help("merge the two under `agent`, which both OpenCode versions read"),
        );
    }
}

/// Reports each name that has different files in the two subdirectories of `directory` for `kind`.
fn check_markdown_directories(
    files: &OverlayFs,
    directory: &Path,
    kind: &str,
    findings: &mut Findings,
) {
    let mut paths_by_name = HashMap::new();
    for (name, path) in find_markdown_files(files, directory, kind) {
        if let Some(other_path) = paths_by_name.insert(name.clone(), path.clone())
            && !has_same_text(files, &other_path, &path)
        {
            let message = format!("the {kind} `{name}` is in both {kind}/ and {kind}s/");
            findings.add(
                DEFINED_TWICE
                    .report_at(&*path, message)
                    .with_related(&*other_path, "the other definition")
                    .with_help("keep one of the two files"),
            );
        }
    }
}
