//! Stage 3: adds the installation or removal of a pack's files and config to a plan.

mod components;
mod config;
mod displacement;
mod file_status;
mod files;
mod known_skips;
mod listing;
mod name_index;
mod notes;
mod ownership;
mod removal;
mod request;
mod saved_values;
mod uninstall;

use std::mem;

use itertools::Itertools;
use tracing::debug;

use self::components::{ComponentInstaller, PendingInstall};
use self::config::{ConfigFragment, ConfigMerger};
pub(super) use self::config::{is_config_present, list_recorded_ids};
pub(super) use self::files::FileInstaller;
use self::listing::ListedItem;
pub(super) use self::name_index::{NameIndex, is_team_active};
pub(super) use self::ownership::PackOwnership;
pub(super) use self::removal::remove_stale_files;
pub(crate) use self::request::{InstallMode, InstallOutcome, InstallRequest, PlannedInstall};
pub(super) use self::uninstall::{remove_components, remove_pack};
use super::scan::layout::Layout;
use super::scan::placeholders::PlaceholderValues;
use super::scan::{ScanOptions, ScannedPack, scan_pack};
use super::source::{Checkout, PackReader};
use super::target::InstallTarget;
use crate::env::{canonicalize, canonicalize_or_keep};
use crate::error::{Error, Result};
use crate::resolve::{Resolution, ResolveOptions};
use crate::store::Plan;
use crate::store::lockfile::PackRecord;

/// Adds the files, config and lock file record of the pack in `checkout` to `plan`. Fails if the
/// pack or the user's OpenCode config is invalid.
pub(super) fn add_pack(
    plan: &mut Plan,
    options: &ResolveOptions,
    target: &InstallTarget,
    request: &InstallRequest,
    checkout: &Checkout,
) -> Result<InstallOutcome> {
    let resolution = target.load_resolution(&plan.files, options);
    if resolution
        .host
        .diagnostics
        .iter()
        .any(|diagnostic| diagnostic.blocks_writes)
    {
        return Err(Error::blocked_write(resolution.host.diagnostics));
    }
    let mut values = saved_values::load_values(&plan.files, target, &request.pack_name);
    values.extend(request.placeholder_values.clone());

    let reader = PackReader::new(&plan.files.env, checkout.directory());
    let layout = Layout::detect(&reader, request.root.as_deref())?;
    ensure_distinct_directories(&layout, target)?;
    let ownership = PackOwnership::load(&plan.files, target, &request.pack_name)?;
    let scan_options = ScanOptions {
        installed_paths: &ownership.previous_record().source_paths,
        pack_name: &request.pack_name,
        selection: &request.selection,
        required_selection: &request.required_selection,
        exclusions: &request.exclusions,
        destination: &canonicalize_or_keep(&target.config_directory),
        placeholder_values: &values,
        host: &resolution.host,
    };
    let mut pending = PendingInstall::new(plan);
    notes::report_submodules(&mut pending.report, checkout, request.root.as_deref());
    let pack = scan_pack(reader, layout, &scan_options, &mut pending.report)?;

    let previous_hash = &ownership.previous_record().content_hash;
    if request.mode == InstallMode::Install
        && !previous_hash.is_empty()
        && *previous_hash != pack.content_hash
    {
        ensure_same_root(request, &pack, ownership.previous_record())?;
        debug!(
            pack = request.pack_name,
            "source changed since the last install"
        );
        return Ok(InstallOutcome::SourceChanged);
    }

    let installer = PackInstaller {
        request,
        checkout,
        resolution: &resolution,
        ownership: &ownership,
        values: &values,
    };
    installer.install_pack(pending, pack)
}

/// Fails if `request` selects a root of `pack` other than the one in `previous_record`.
fn ensure_same_root(
    request: &InstallRequest,
    pack: &ScannedPack,
    previous_record: &PackRecord,
) -> Result<()> {
    let root = pack.reader.display_path(&pack.layout.root);
    if request.root.is_none() || previous_record.root.as_ref() == Some(&root) {
        return Ok(());
    }
    let name = &request.pack_name;
    Err(Error::user(format!("{name} is installed from another root, and selecting `{root}` would replace all its items"))
        .with_hint(format!("to keep them, add --name with a new name; to remove them and keep only `{root}`, add --update")))
}

/// Fails if the pack's root is the config directory of `target`.
fn ensure_distinct_directories(layout: &Layout, target: &InstallTarget) -> Result<()> {
    if canonicalize(&target.config_directory).is_ok_and(|directory| directory == layout.root) {
        let message = "the pack's root is the config directory that it would be installed in";
        let hint = "OpenCode already reads it; to let omos manage it, move it elsewhere and \
                    install it from there";
        return Err(Error::user(message).with_hint(hint));
    }
    Ok(())
}

/// Runs the steps that install a scanned pack.
struct PackInstaller<'a> {
    request: &'a InstallRequest,
    checkout: &'a Checkout,
    /// The user's config before the install.
    resolution: &'a Resolution,
    ownership: &'a PackOwnership<'a>,
    /// The saved placeholder values, overridden by those of `request`.
    values: &'a PlaceholderValues,
}

impl PackInstaller<'_> {
    fn install_pack(
        &self,
        mut pending: PendingInstall,
        mut pack: ScannedPack,
    ) -> Result<InstallOutcome> {
        let target = self.ownership.target();
        let name_index = NameIndex::new(&pending.plan.files, self.resolution, target);
        let file_installer = FileInstaller::new(
            self.ownership,
            &name_index,
            self.request.forced_selection.clone(),
        )
        .with_checkout(self.checkout.directory());
        let mut installer =
            ComponentInstaller::new(file_installer, self.ownership, self.request, self.values);

        let components =
            installer.install_components(&mut pending, mem::take(&mut pack.components))?;
        let support_files = installer.install_support_files(&mut pending, &pack, &components)?;
        notes::note_incompatible_plugins(&mut pending.report, &components, self.resolution.version);
        notes::note_other_scope_paths(&mut pending.report, &components, &support_files, target);
        notes::note_executable_skills(&mut pending.report, &components);
        notes::note_inner_skills(&mut pending.report, &components);
        notes::note_renamed_items(&mut pending.report);

        let user_host = config::exclude_pack(&self.resolution.host, self.ownership);
        let fragment = ConfigMerger::new(
            &mut pending,
            &mut installer,
            self.ownership,
            &self.resolution.host,
            &user_host,
        )?
        .merge_config(&pack, &self.request.selection)?;
        let mut record = installer.to_record();
        record.source_paths = pack.list_source_paths(&components);
        let missing_names = self.write_config(&mut pending, &pack, &mut record, fragment)?;
        if !missing_names.is_empty() {
            return Ok(InstallOutcome::NeedsValues(missing_names));
        }
        pending.risks.add_agent_rules(
            &pending.plan.files,
            &user_host,
            self.resolution,
            !self.ownership.previous_record().source.is_empty(),
        );

        let markdown_placeholders = installer.markdown_placeholders();
        notes::note_unfilled_placeholders(&mut pending.report, markdown_placeholders, self.values);
        let used_names = markdown_placeholders | &pack.config_placeholders;
        notes::note_unused_values(
            &mut pending.report,
            &used_names,
            &self.request.placeholder_values,
        );

        self.finish_install(&mut pending, &pack, record)?;
        Ok(InstallOutcome::Planned(Box::new(PlannedInstall {
            root: pack.reader.display_path(&pack.layout.root),
            report: pending.report,
            risks: pending.risks.into_risks(),
            items: components
                .iter()
                .map(ListedItem::from_component)
                .chain(
                    pack.config
                        .list_component_ids()
                        .iter()
                        .map(ListedItem::from_config_id),
                )
                .unique_by(|item| item.selector.clone())
                .collect(),
            discovered_count: components
                .iter()
                .filter(|component| component.is_discovered)
                .count(),
            warnings: pack.warnings,
        })))
    }

    /// Writes `fragment` to `opencode.json`, and records it in `record`. If it has placeholders
    /// without a value, writes nothing and returns their names.
    fn write_config(
        &self,
        pending: &mut PendingInstall,
        pack: &ScannedPack,
        record: &mut PackRecord,
        mut fragment: ConfigFragment,
    ) -> Result<Vec<String>> {
        let target = self.ownership.target();
        let previous_record = self.ownership.previous_record();
        record.managed_entries.fields = previous_record.managed_entries.fields.clone();
        record.managed_entries.preexisting_objects =
            previous_record.managed_entries.preexisting_objects.clone();
        record.list_item_hashes = previous_record.list_item_hashes.clone();
        record.suspended_fields = previous_record.suspended_fields.clone();

        // Config that came with the dotfiles has values that were never given on this machine.
        if self.request.mode == InstallMode::Restore
            && is_config_present(&config::read_output(pending.plan, target)?, previous_record)
        {
            return Ok(Vec::new());
        }

        let mut missing_names = fragment.find_placeholder_names();
        missing_names.retain(|name| {
            pack.config_placeholders.contains(name) && !self.values.contains_key(name)
        });
        if !missing_names.is_empty() {
            return Ok(Vec::from_iter(missing_names));
        }

        record.suspended_fields =
            fragment.extract_suspended_fields(&previous_record.suspended_fields);
        for key_path in config::write_config(
            pending.plan,
            target,
            &self.request.pack_name,
            record,
            fragment,
        )? {
            config::report_overridden_field(&mut pending.report, &key_path);
        }
        config::hash_filled_keys(&mut record.managed_entries, self.values);
        Ok(Vec::new())
    }

    /// Removes the files that the pack no longer has, completes and writes `record`, and saves the
    /// placeholder values.
    fn finish_install(
        &self,
        pending: &mut PendingInstall,
        pack: &ScannedPack,
        mut record: PackRecord,
    ) -> Result<()> {
        let PendingInstall { plan, report, .. } = pending;
        let request = self.request;
        let target = self.ownership.target();
        let previous_record = self.ownership.previous_record();

        record.content_hash = pack.content_hash.clone();
        if request.mode == InstallMode::Restore {
            // A restore removes nothing, and a later update must still see a change in the source.
            record.content_hash = previous_record.content_hash.clone();
            record.source_paths = previous_record.source_paths.clone();
            for (relative_path, hash) in &previous_record.managed_entries.files {
                record
                    .managed_entries
                    .files
                    .entry(relative_path.clone())
                    .or_insert_with(|| hash.clone());
            }
        }
        remove_stale_files(plan, report, self.ownership, &record)?;

        let is_first_install = previous_record.source.is_empty();
        if is_first_install {
            notes::note_standalone_config_files(report, pack, &record);
        }

        record.source = request.source.to_portable_string(&plan.files.env, target);
        record.reference = request.source.reference().map(str::to_owned);
        record.commit = self.checkout.commit().map(str::to_owned);
        if request.root.is_some() {
            record.root = Some(pack.reader.display_path(&pack.layout.root));
        }
        record.only = request.selection.0.clone();
        record.excluded = request.exclusions.0.clone();
        record.uses_symlinks = request.use_symlinks;
        target.write_record(plan, &request.pack_name, record)?;

        notes::warn_about_tracked_values(
            report,
            plan,
            target,
            &pack.config_placeholders,
            self.values,
        );
        known_skips::remove_repeated_skips(plan, report, self.ownership, request.mode)?;
        if plan.visible_changes().next().is_some() {
            saved_values::save_values(plan, target, &request.pack_name, self.values)?;
        }
        Ok(())
    }
}
