//! `projects.json`: the project directories that have a personal output.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::plan::Plan;
use crate::env::Env;
use crate::error::{Result, ensure};
use crate::fs::OverlayFs;

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Registry {
    version: u32,
    projects: BTreeSet<PathBuf>,
}

fn get_registry_path(env: &Env) -> PathBuf {
    env.state_dir().join("projects.json")
}

/// Returns the registered projects. A missing or invalid registry counts as empty.
pub(crate) fn read_personal_projects(files: &OverlayFs) -> BTreeSet<PathBuf> {
    let Ok(Some(source)) = files.read(&get_registry_path(&files.env)) else {
        return BTreeSet::new();
    };
    serde_json::from_str::<Registry>(&source.text)
        .map(|registry| registry.projects)
        .unwrap_or_default()
}

/// Stages the addition of `project` to the registry, unless it is registered.
pub(crate) fn register_project(plan: &mut Plan, project: &Path) -> Result<()> {
    ensure!(
        project.to_str().is_some(),
        "cannot record the project {}, because its path is not UTF-8",
        project.display()
    );
    let mut projects = read_personal_projects(&plan.files);
    if projects.insert(project.to_owned()) {
        write_registry(plan, projects)?;
    }
    Ok(())
}

/// Stages the removal of `project` from the registry, if it is registered.
pub(crate) fn unregister_project(plan: &mut Plan, project: &Path) -> Result<()> {
    let mut projects = read_personal_projects(&plan.files);
    if projects.remove(project) {
        write_registry(plan, projects)?;
    }
    Ok(())
}

fn write_registry(plan: &mut Plan, projects: BTreeSet<PathBuf>) -> Result<()> {
    let registry = Registry {
        version: FORMAT_VERSION,
        projects,
    };
    let text = serde_json::to_string_pretty(&registry)? + "\n";
    plan.write_internal_text(&get_registry_path(&plan.files.env), text)
}
