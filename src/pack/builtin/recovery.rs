//! Rebuilds the records of the built-in packs after the lock file and omos's copy of it are lost.

use std::collections::BTreeSet;

use super::templates::{TEAM_ASSETS, WORKFLOW_ASSETS, render_components};
use super::{TEAM_PACK, WORKFLOWS_PACK, load_source_resolution};
use crate::error::Result;
use crate::fs::OverlayFs;
use crate::pack::component::Component;
use crate::pack::selection::Selection;
use crate::pack::target::InstallTarget;
use crate::resolve::ResolveOptions;
use crate::store::Content;
use crate::store::lockfile::PackRecord;
use crate::store::{Lockfile, Plan};

/// If `target` has no lock file, records each built-in pack of which it has an unmodified file.
pub(crate) fn recover_builtin_records(
    plan: &mut Plan,
    options: &ResolveOptions,
    target: &InstallTarget,
) -> Result<()> {
    if Lockfile::get_path(&target.output_path).exists() {
        return Ok(());
    }
    for (name, assets) in [(TEAM_PACK, TEAM_ASSETS), (WORKFLOWS_PACK, WORKFLOW_ASSETS)] {
        let files = &plan.files;
        let has_files = assets
            .iter()
            .any(|asset| files.exists(&target.resolve_path(asset.relative_path)));
        if !has_files || target.read_record(files, name)?.is_some() {
            continue;
        }
        let resolution = load_source_resolution(files, options, target);
        let components = render_components(files, &resolution, assets, &Selection::default());
        if let Some(record) = build_record(files, target, &components) {
            target.write_record(plan, name, record)?;
        }
    }
    Ok(())
}

/// Returns a record of those `components` that `target` has unmodified, or `None` if it has none.
/// Any other file at a component's path may be the user's own, so it is not recorded.
fn build_record(
    files: &OverlayFs,
    target: &InstallTarget,
    components: &[Component],
) -> Option<PackRecord> {
    let mut record = PackRecord {
        source: TEAM_PACK.to_owned(),
        ..PackRecord::default()
    };
    let mut present_selectors = BTreeSet::new();
    for component in components {
        for file in &component.files {
            let Ok(Some(source)) = files.read(&target.resolve_path(&file.relative_path)) else {
                continue;
            };
            present_selectors.insert(component.install_path.trim_end_matches(".md").to_owned());
            if Content::from(source.text.replace("\r\n", "\n")) == file.content {
                let hashes = &mut record.managed_entries.files;
                hashes.insert(file.relative_path.clone(), file.content.compute_hash());
            }
        }
    }
    if present_selectors.len() < components.len() {
        record.only = present_selectors;
    }
    (!record.managed_entries.files.is_empty()).then_some(record)
}
