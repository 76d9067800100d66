//! Fills in and translates a pack's components, and installs them with the files that they need.

use std::collections::BTreeSet;

use super::files::{FileInstaller, InstallStatus};
use super::notes::describe_unexpanded_references;
use super::ownership::PackOwnership;
use super::request::{InstallMode, InstallRequest};
use crate::error::Result;
use crate::pack::component::{Component, ComponentId, ComponentKind, PackFile};
use crate::pack::paths::exists_on_disk;
use crate::pack::report::InstallReport;
use crate::pack::scan::ScannedPack;
use crate::pack::scan::config::ConfigEntry;
use crate::pack::scan::frontmatter::translate_markdown_agent;
use crate::pack::scan::placeholders::{
    MarkdownKind, PlaceholderValues, fill_markdown, find_placeholder_names,
};
use crate::pack::scan::references::FileReference;
use crate::pack::scan::risks::RiskCollector;
use crate::pack::scan::support_files::{PACKAGE_FILE, is_reserved_path};
use crate::store::Plan;
use crate::store::lockfile::PackRecord;

/// A referenced file whose own path is reserved or in use is installed in `packs/NAME/`.
const FALLBACK_DIRECTORY: &str = "packs";
const LFS_REASON: &str =
    "it is a Git LFS pointer; run `git clone` with Git LFS installed, and install that directory";

/// The results that each step of an install adds to.
pub(super) struct PendingInstall<'a> {
    pub(super) plan: &'a mut Plan,
    pub(super) report: InstallReport,
    pub(super) risks: RiskCollector,
}

impl<'a> PendingInstall<'a> {
    pub(super) fn new(plan: &'a mut Plan) -> Self {
        Self {
            plan,
            report: InstallReport::default(),
            risks: RiskCollector::default(),
        }
    }
}

/// What was found in the text files of one component while they were filled in.
#[derive(Default)]
struct FillSummary {
    placeholder_names: BTreeSet<String>,
    warnings: Vec<String>,
}

/// Wraps a [`FileInstaller`] with the steps that only a third-party pack needs.
pub(super) struct ComponentInstaller<'a> {
    file_installer: FileInstaller<'a>,
    ownership: &'a PackOwnership<'a>,
    values: &'a PlaceholderValues,
    mode: InstallMode,
    use_symlinks: bool,
    markdown_placeholders: BTreeSet<String>,
}

impl<'a> ComponentInstaller<'a> {
    pub(super) fn new(
        file_installer: FileInstaller<'a>,
        ownership: &'a PackOwnership<'a>,
        request: &InstallRequest,
        values: &'a PlaceholderValues,
    ) -> Self {
        let mode = match request.mode {
            // If no file exists, only the lock file was copied here, and the user deleted nothing.
            InstallMode::Update if !ownership.has_installed_files() => InstallMode::Install,
            mode => mode,
        };
        Self {
            file_installer,
            ownership,
            values,
            mode,
            use_symlinks: request.use_symlinks,
            markdown_placeholders: BTreeSet::new(),
        }
    }

    /// The names of all placeholders in the Markdown and text files installed so far.
    pub(super) fn markdown_placeholders(&self) -> &BTreeSet<String> {
        &self.markdown_placeholders
    }

    /// Returns a lock file record of the files installed so far.
    pub(super) fn to_record(&self) -> PackRecord {
        self.file_installer.to_record()
    }

    /// Whether the file at `relative_path` is among those installed so far.
    pub(super) fn contains_file(&self, relative_path: &str) -> bool {
        self.file_installer.contains_file(relative_path)
    }

    /// Resolves the conflicts of the config entry `id`. Returns whether it can be installed.
    pub(super) fn reserve_entry_name(
        &mut self,
        pending: &mut PendingInstall,
        id: &ComponentId,
    ) -> Result<bool> {
        self.file_installer
            .reserve_entry_name(pending.plan, &mut pending.report, id)
    }

    /// Installs `components`, and returns those that were not skipped.
    pub(super) fn install_components(
        &mut self,
        pending: &mut PendingInstall,
        components: Vec<Component>,
    ) -> Result<Vec<Component>> {
        let mut installed_components = Vec::new();
        for mut component in components {
            if self.install_component(pending, &mut component, self.mode)? != InstallStatus::Skipped
            {
                installed_components.push(component);
            }
        }
        Ok(installed_components)
    }

    /// Installs the support files that `components` need, and returns them, skipped or not.
    pub(super) fn install_support_files(
        &mut self,
        pending: &mut PendingInstall,
        pack: &ScannedPack,
        components: &[Component],
    ) -> Result<Vec<Component>> {
        let mut support_files = pack.find_support_files(components)?;
        let forced_components = components
            .iter()
            .filter(|component| self.file_installer.is_forced(&component.id));
        for support_file in pack.find_support_files(forced_components)? {
            self.file_installer
                .force_support_file(&support_file.install_path);
        }

        for support_file in &mut support_files {
            self.install_component(pending, support_file, self.mode)?;
        }
        Ok(support_files)
    }

    /// Installs the files of `references`, and rewrites `entry` to point at them. Stops with
    /// [`InstallStatus::Skipped`] at the first file that has a conflict.
    pub(super) fn install_references(
        &mut self,
        pending: &mut PendingInstall,
        entry: &mut ConfigEntry,
        references: &mut [FileReference],
    ) -> Result<InstallStatus> {
        let fallback_directory = format!("{FALLBACK_DIRECTORY}/{}", self.ownership.pack_name());
        let mut status = InstallStatus::Unchanged;
        for reference in references {
            if reference
                .files
                .iter()
                .any(|file| self.needs_fallback_path(file, &fallback_directory))
            {
                reference.move_into(&fallback_directory);
            }
            for file in &reference.files {
                match self.install_referenced_file(pending, &entry.id, file)? {
                    InstallStatus::Skipped => return Ok(InstallStatus::Skipped),
                    InstallStatus::Changed => status = InstallStatus::Changed,
                    InstallStatus::Unchanged => {}
                }
            }
            reference.rewrite_entry(entry, &pending.plan.files.env, self.ownership.target());
        }
        Ok(status)
    }

    /// Whether `file` belongs in `fallback_directory`: its own path is reserved or used by someone
    /// else, or an earlier install put it there.
    fn needs_fallback_path(&self, file: &PackFile, fallback_directory: &str) -> bool {
        let relative_path = &file.relative_path;
        if self.contains_file(relative_path) {
            return false;
        }
        let is_foreign = exists_on_disk(&self.ownership.target().resolve_path(relative_path))
            && !self.ownership.is_installed(relative_path);
        is_foreign
            || is_reserved_path(relative_path)
            || self
                .ownership
                .is_installed(&format!("{fallback_directory}/{relative_path}"))
    }

    /// Installs `file`, which the config entry `entry_id` references.
    fn install_referenced_file(
        &mut self,
        pending: &mut PendingInstall,
        entry_id: &ComponentId,
        file: &PackFile,
    ) -> Result<InstallStatus> {
        let path = self.ownership.target().resolve_path(&file.relative_path);
        if self.contains_file(&file.relative_path) && pending.plan.files.exists(&path) {
            return Ok(InstallStatus::Unchanged);
        }
        if self.file_installer.is_forced(entry_id) {
            self.file_installer.force_support_file(&file.relative_path);
        }

        // v1 does not start without the file, so it is restored even if the user deleted it.
        let mode = match self.mode {
            InstallMode::Update => InstallMode::Install,
            mode => mode,
        };
        self.install_component(
            pending,
            &mut Component::from_support_file(file.clone()),
            mode,
        )
    }

    fn install_component(
        &mut self,
        pending: &mut PendingInstall,
        component: &mut Component,
        mode: InstallMode,
    ) -> Result<InstallStatus> {
        let has_definition = component.find_definition_file().is_some();
        for pointer in component.files.extract_if(.., |file| file.is_lfs_pointer()) {
            pending
                .report
                .add_skipped(pointer.relative_path, LFS_REASON);
        }
        if component.files.is_empty()
            || (has_definition && component.find_definition_file().is_none())
        {
            return Ok(InstallStatus::Skipped);
        }

        let mut summary = FillSummary::default();
        for file in &mut component.files {
            match self.rewrite_text(component.id.kind, file, &mut summary)? {
                Some(text) => file.content = text.into(),
                // OpenCode modifies `package.json`, so that file is always a copy.
                None => {
                    file.is_symlinked = self.use_symlinks
                        && !file.is_rewritten()
                        && file.relative_path != PACKAGE_FILE
                }
            }
        }

        let status = self.file_installer.install_component(
            pending.plan,
            &mut pending.report,
            component,
            mode,
        )?;
        if status != InstallStatus::Skipped {
            self.markdown_placeholders.extend(summary.placeholder_names);
        }
        if status == InstallStatus::Changed {
            pending.report.warnings.extend(summary.warnings);
            pending.risks.add_component(component);
        }
        Ok(status)
    }

    /// Returns the text of `file` with its placeholders filled in and, for an agent, in v1's
    /// syntax. Returns `None` if it is installed unchanged.
    fn rewrite_text(
        &self,
        kind: ComponentKind,
        file: &PackFile,
        summary: &mut FillSummary,
    ) -> Result<Option<String>> {
        let relative_path = &file.relative_path;
        if !relative_path.ends_with(".md") && !relative_path.ends_with(".txt") {
            return Ok(None);
        }
        let Some(text) = file.read_text() else {
            return Ok(None);
        };
        let text = text.as_str();

        let names = find_placeholder_names(text);
        let mut filled_text = None;
        if names.iter().any(|name| self.values.contains_key(name)) {
            let markdown_kind = MarkdownKind::from_file(kind, relative_path);
            filled_text = Some(fill_markdown(text, self.values, markdown_kind)?);
            summary.warnings.extend(describe_unexpanded_references(
                relative_path,
                text,
                self.values,
            ));
        }
        summary.placeholder_names.extend(names);

        if kind == ComponentKind::Agent {
            return Ok(
                translate_markdown_agent(filled_text.as_deref().unwrap_or(text)).or(filled_text),
            );
        }
        Ok(filled_text)
    }
}
