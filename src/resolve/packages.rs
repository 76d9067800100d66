//! Loads the marketplace packages that the selected preset enables.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::config::Config;
use crate::config::agents::is_built_in_name;
use crate::diagnostic::Diagnostic;
use crate::fs::OverlayFs;
use crate::host::{Host, SearchScope};
use crate::marketplace::{Manifest, PackageId, PackageStore};
use crate::syntax::Node;
use crate::team::{EnabledPackage, report_inactive_package};

/// Returns the enabled packages that are installed, intact and compatible, and whose skills exist.
/// Each other one is reported in `diagnostics`.
pub(super) fn load_enabled_packages(
    files: &OverlayFs,
    config: &Config,
    host: &Host,
    scope: &SearchScope,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<EnabledPackage> {
    let mut packages = Vec::new();
    if !config.is_marketplace_enabled() {
        return packages;
    }
    for item in config.list_enabled_packages() {
        let manifest = match load_manifest(files, config, item) {
            Ok(manifest) => manifest,
            Err(diagnostic) => {
                diagnostics.push(*diagnostic);
                continue;
            }
        };
        if let Some(skill) = find_missing_skill(files, config, host, scope, &manifest) {
            let help = format!(
                "install that skill, or set `agents.{}.skills` to those that you have",
                manifest.agent_name
            );
            diagnostics.push(report_inactive_package(
                item,
                &format!("needs the skill `{skill}`"),
                &help,
            ));
            continue;
        }
        packages.push(EnabledPackage {
            item: item.clone(),
            manifest: Arc::new(manifest),
        });
    }
    packages
}

/// Returns the manifest of the package whose ID is the list item `item`.
fn load_manifest(
    files: &OverlayFs,
    config: &Config,
    item: &Node,
) -> Result<Manifest, Box<Diagnostic>> {
    let report = |problem: &str, help: &str| Box::new(report_inactive_package(item, problem, help));
    let id: PackageId = item
        .as_str()
        .unwrap_or_default()
        .parse()
        .map_err(|help: String| report("has an invalid ID", &help))?;
    let store = PackageStore::open(files)
        .map_err(|error| report(&format!("is unavailable: {error}"), &error.hints.join("; ")))?;
    let manifest = store
        .load_package(files, &id)
        .map_err(|problem| report(&problem, &format!("run `omos marketplace install {id}`")))?
        .manifest;
    if !manifest.is_compatible(config.loader) {
        return Err(report(
            &manifest.describe_incompatibility(config.loader),
            &format!("run `omos marketplace update {id}`"),
        ));
    }
    Ok(manifest)
}

/// Returns a skill that `manifest` requires and that is absent or disabled. The user's `skills` for
/// the agent replaces that requirement.
fn find_missing_skill<'a>(
    files: &OverlayFs,
    config: &Config,
    host: &Host,
    scope: &SearchScope,
    manifest: &'a Manifest,
) -> Option<&'a String> {
    let user_entry = config.values.agents.get(&manifest.agent_name);
    if manifest.skills.is_empty() || user_entry.is_some_and(|entry| entry.skills.is_some()) {
        return None;
    }
    let installed_skills = host.load_skills(files, scope);
    manifest.skills.iter().find(|name| {
        let is_bundled = config.loader.release().is_some()
            && config
                .loader
                .list_bundled_skills()
                .any(|skill| skill == *name);
        let is_installed = installed_skills
            .iter()
            .any(|skill| skill.id.as_ref() == Some(*name));
        !(is_bundled || is_installed) || config.values.disabled.skills.contains(name)
    })
}

/// Returns the names of the custom agents of `config` that only adjust a package's agent. Such an
/// entry defines no agent, which would lack the package's restrictions, while the package is inactive.
pub(super) fn find_package_entries(files: &OverlayFs, config: &Config) -> BTreeSet<String> {
    let agents = &config.values.agents;
    let mut names = BTreeSet::new();
    if agents.keys().all(|name| is_built_in_name(name)) {
        return names;
    }

    let store = PackageStore::open(files).ok();
    let enabled_ids: Vec<PackageId> = config
        .list_enabled_packages()
        .into_iter()
        .filter_map(|item| item.as_str()?.parse().ok())
        .collect();
    let stored_ids = store
        .as_ref()
        .map(PackageStore::list_ids)
        .unwrap_or_default();
    for id in enabled_ids.iter().chain(&stored_ids) {
        for name in list_agent_names(files, store.as_ref(), id) {
            if agents
                .get(&name)
                .is_some_and(|entry| entry.prompt.is_none() || enabled_ids.contains(id))
            {
                names.insert(name);
            }
        }
    }
    names
}

/// Returns the name of the agent of the package `id`. If `store` has no intact copy, returns the
/// likely names: the one in the corrupt copy, and the last part of `id`.
pub(crate) fn list_agent_names(
    files: &OverlayFs,
    store: Option<&PackageStore>,
    id: &PackageId,
) -> Vec<String> {
    if let Some(Ok(package)) = store.map(|store| store.load_package(files, id)) {
        return vec![package.manifest.agent_name];
    }
    let mut names = Vec::from_iter(store.and_then(|store| store.read_agent_name(files, id)));
    names.extend(id.as_str().rsplit('/').next().map(str::to_owned));
    names
}
