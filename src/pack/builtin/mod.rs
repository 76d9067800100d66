//! Stage 4: the two packs that are embedded in the binary, which are the team's commands and skills
//! and the optional workflows. Their files depend on the config, and are refreshed when it changes.

mod recovery;
pub(crate) mod registration;
pub(crate) mod team;
mod templates;

use tracing::debug;

pub(crate) use self::recovery::recover_builtin_records;
use self::templates::{Asset, TEAM_ASSETS, WORKFLOW_ASSETS, render_components};
use super::component::{Component, hash_contents};
use super::install::{
    FileInstaller, InstallMode, NameIndex, PackOwnership, is_team_active, remove_stale_files,
};
use super::report::InstallReport;
use super::selection::{Selection, matches_selector};
use super::target::InstallTarget;
use crate::bridge;
use crate::error::{Error, Result};
use crate::fs::OverlayFs;
use crate::host::SearchScope;
use crate::output::{RefreshOptions, Scope};
use crate::resolve::{Resolution, ResolveOptions, restrict_to_repository};
use crate::store::Plan;
use crate::store::lockfile::{BUILT_IN_SOURCE, PackRecord};

/// The lock file's name for the team's pack, and its `source` for both built-in packs.
pub(crate) const TEAM_PACK: &str = BUILT_IN_SOURCE;
pub(crate) const WORKFLOWS_PACK: &str = "workflows";
/// The selectors for the parts of the team that are not files of its pack.
const GENERATED_TEAM_SELECTORS: [&str; 2] = ["agents", "bridge"];

/// Installs or updates the components in `requested_selection` of the built-in pack `pack_name`.
/// `forced_selection` has those that `--force` applies to. Fails if the config is invalid, a
/// selector matches nothing, or a third-party pack has that name.
pub(crate) fn install_builtin_pack(
    plan: &mut Plan,
    options: &ResolveOptions,
    target: &InstallTarget,
    pack_name: &str,
    requested_selection: &Selection,
    forced_selection: Option<Selection>,
) -> Result<InstallReport> {
    recover_builtin_records(plan, options, target)?;
    let selection = match target.read_record(&plan.files, pack_name)? {
        None => requested_selection.clone(),
        Some(record) if record.source == TEAM_PACK => requested_selection.union(&record.only),
        Some(record) => {
            let message = format!(
                "a pack named `{pack_name}` is already installed, from {}",
                record.source
            );
            return Err(Error::user(message)
                .with_hint("uninstall it, or install it again under another --name"));
        }
    };
    let resolution = load_source_resolution(&plan.files, options, target);
    if blocks_writes(&resolution) {
        return Err(Error::blocked_write(resolution.diagnostics));
    }

    let pack = BuiltinPack {
        name: pack_name,
        resolution: &resolution,
        selection,
    };
    pack.validate_selection(&plan.files, requested_selection)?;

    let mut report = InstallReport::default();
    if pack_name == WORKFLOWS_PACK && !is_team_active(&plan.files, &resolution) {
        report.notes.push(
            "there are few agents to delegate to until `omos install` sets up the team".to_owned(),
        );
    }
    pack.install_files(plan, &mut report, target, forced_selection)?;
    Ok(report)
}

/// Updates the installed built-in files that a config change has made stale, and restores the
/// missing ones, in the scopes of `outputs`. `user_resolution` is that of the user's scope, if the
/// caller already has it.
pub(crate) fn refresh_builtin_packs(
    plan: &mut Plan,
    options: &ResolveOptions,
    outputs: RefreshOptions,
    user_resolution: Option<Resolution>,
) -> Result<()> {
    if outputs.includes_user {
        let target = InstallTarget::new(&plan.files, Scope::User);
        refresh_stale_packs(plan, options, &target, user_resolution)?;
        restore_missing_bridge(plan, options, &target.scope)?;
    }
    if !outputs.includes_current_projects {
        return Ok(());
    }

    let env = &plan.files.env;
    let mut projects = SearchScope::from_dir(env, options.version, &env.cwd).project_dirs;
    projects.retain(|project| {
        *project != env.config_dir() && plan.files.exists(&project.join(".opencode"))
    });
    for project in projects {
        let target = InstallTarget::new(&plan.files, Scope::Project(project));
        refresh_target(plan, options, &target)?;
        restore_missing_bridge(plan, options, &target.scope)?;
    }
    Ok(())
}

/// Installs the bridge in `scope` if the lock file records it and its file is missing.
fn restore_missing_bridge(plan: &mut Plan, options: &ResolveOptions, scope: &Scope) -> Result<()> {
    if bridge::is_recorded(&plan.files, scope)
        && !plan
            .files
            .exists(&bridge::get_script_path(&plan.files, scope))
    {
        bridge::install(plan, scope, options.version, false)?;
    }
    Ok(())
}

/// Updates the stale built-in files in `target`. Does nothing if the config is invalid.
pub(crate) fn refresh_target(
    plan: &mut Plan,
    options: &ResolveOptions,
    target: &InstallTarget,
) -> Result<()> {
    refresh_stale_packs(plan, options, target, None)
}

fn refresh_stale_packs(
    plan: &mut Plan,
    options: &ResolveOptions,
    target: &InstallTarget,
    cached_resolution: Option<Resolution>,
) -> Result<()> {
    // An invalid lock file is reported where the outputs are refreshed.
    if target.read_lockfile(&plan.files).is_err() {
        return Ok(());
    }
    recover_builtin_records(plan, options, target)?;
    let mut records = target.read_lockfile(&plan.files)?.packs;
    records.retain(|name, record| {
        record.source == TEAM_PACK && [TEAM_PACK, WORKFLOWS_PACK].contains(&name.as_str())
    });
    if records.is_empty() {
        return Ok(());
    }
    let resolution =
        cached_resolution.unwrap_or_else(|| load_source_resolution(&plan.files, options, target));
    if blocks_writes(&resolution) {
        return Ok(());
    }

    for (name, record) in records {
        let mut paths = record.managed_entries.files.keys();
        let is_complete = paths.all(|path| plan.files.exists(&target.resolve_path(path)));
        let pack = BuiltinPack {
            name: &name,
            resolution: &resolution,
            selection: Selection(record.only),
        };
        if is_complete
            && hash_contents(&pack.render_selected(&plan.files), &[]) == record.content_hash
        {
            continue;
        }

        debug!(pack = name, directory = ?target.config_directory, "refreshing stale built-in pack");
        let mut report = InstallReport::default();
        pack.install_files(plan, &mut report, target, None)?;
        for item in report.skipped_items {
            plan.notes
                .push(format!("{} was not updated: {}", item.label, item.reason));
        }
    }
    Ok(())
}

/// Resolves the config that the built-in files in `target` are rendered from. Beside a shared
/// output they are committed too, so only the repository's files count.
fn load_source_resolution(
    files: &OverlayFs,
    options: &ResolveOptions,
    target: &InstallTarget,
) -> Resolution {
    if !target.scope.has_shared_output(files) {
        return target.load_resolution(files, options);
    }
    let search_scope = target.scope.to_search_scope(files, options);
    let repository_scope = restrict_to_repository(&search_scope, &target.output_path);
    Resolution::load(files, options, repository_scope)
}

fn blocks_writes(resolution: &Resolution) -> bool {
    resolution
        .diagnostics
        .iter()
        .any(|diagnostic| diagnostic.blocks_writes)
}

/// The selected components of a built-in pack, for one resolved config.
struct BuiltinPack<'a> {
    name: &'a str,
    resolution: &'a Resolution,
    selection: Selection,
}

impl BuiltinPack<'_> {
    fn assets(&self) -> &'static [Asset] {
        if self.name == TEAM_PACK {
            TEAM_ASSETS
        } else {
            WORKFLOW_ASSETS
        }
    }

    fn render_selected(&self, files: &OverlayFs) -> Vec<Component> {
        render_components(files, self.resolution, self.assets(), &self.selection)
    }

    /// Fails if a selector in `selection` matches no enabled component of the pack.
    fn validate_selection(&self, files: &OverlayFs, selection: &Selection) -> Result<()> {
        let components =
            render_components(files, self.resolution, self.assets(), &Selection::default());
        for selector in selection.selectors() {
            let is_generated =
                self.name == TEAM_PACK && GENERATED_TEAM_SELECTORS.contains(&selector);
            let has_match = components
                .iter()
                .any(|component| matches_selector(selector, component.id.kind, &component.id.name));
            if !is_generated && !has_match {
                return Err(
                    Error::user(format!("there is no `{selector}` to install here"))
                        .with_hint("omit --only to see the available components"),
                );
            }
        }
        Ok(())
    }

    /// Installs the selected components, removes all others, and writes the pack's record.
    fn install_files(
        self,
        plan: &mut Plan,
        report: &mut InstallReport,
        target: &InstallTarget,
        forced_selection: Option<Selection>,
    ) -> Result<()> {
        let ownership = PackOwnership::load(&plan.files, target, self.name)?;
        let name_index = NameIndex::new(&plan.files, self.resolution, target);
        let mut components = self.render_selected(&plan.files);
        let content_hash = hash_contents(&components, &[]);

        let mut installer = FileInstaller::new(&ownership, &name_index, forced_selection);
        for component in &mut components {
            installer.install_component(plan, report, component, InstallMode::Install)?;
        }

        let record = PackRecord {
            source: TEAM_PACK.to_owned(),
            only: self.selection.0,
            content_hash,
            starter_hash: ownership.previous_record().starter_hash.clone(),
            ..installer.to_record()
        };
        remove_stale_files(plan, report, &ownership, &record)?;
        target.write_record(plan, self.name, record)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor;
    use crate::env::{Env, canonicalize};
    use crate::host::{BUILT_IN_COMMANDS, Version};
    use crate::pack::component::ComponentKind;

    #[test]
    fn installed_builtin_packs_are_valid_on_both_versions() {
        let temporary_directory = tempfile::tempdir().unwrap();
        let home = canonicalize(temporary_directory.path()).unwrap();
        let env = Env::new(&home, &home);
        let options = ResolveOptions::new(Version::V1);
        let mut plan = Plan::begin(&env).unwrap();
        let target = InstallTarget::new(&plan.files, Scope::User);

        team::install_team(
            &mut plan,
            &options,
            &target,
            &team::TeamInstallRequest::default(),
        )
        .unwrap();
        let selection = Selection::default();
        let report = install_builtin_pack(
            &mut plan,
            &options,
            &target,
            WORKFLOWS_PACK,
            &selection,
            None,
        )
        .unwrap();
        plan.apply("install").unwrap();

        for name in &report.installed[&ComponentKind::Command] {
            assert!(
                target
                    .resolve_path(&format!("commands/{name}.md"))
                    .is_file()
            );
            assert!(!BUILT_IN_COMMANDS.contains(&name.as_str()), "{name}");
        }
        let files = OverlayFs::new(&env);
        for version in Version::ALL {
            assert_eq!(
                doctor::check_directory(&files, version, &target.config_directory),
                []
            );
        }
    }
}
