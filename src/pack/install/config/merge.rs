//! Decides which entries of a pack's config are installed, and installs the files they reference.

use super::hashed_keys::resolve_hashed_keys;
use super::permissions::RuleMerger;
use super::{
    ConfigFragment, Field, ListItem, PERMISSION_KEY, build_document, read_output,
    report_overridden_field,
};
use crate::error::Result;
use crate::host::document::collect_leaf_fields;
use crate::host::{Host, is_slim_plugin_specifier};
use crate::pack::component::{ComponentKind, PackFile};
use crate::pack::install::components::{ComponentInstaller, PendingInstall};
use crate::pack::install::files::InstallStatus;
use crate::pack::install::ownership::PackOwnership;
use crate::pack::scan::ScannedPack;
use crate::pack::scan::config::ConfigEntry;
use crate::pack::scan::references::{FileReference, ReferenceKind, find_references};
use crate::pack::selection::Selection;
use crate::permission::{self, Rule};
use crate::syntax::jsonc::PlaceholderSyntax;
use crate::syntax::{KeyPath, Node, print};

/// Builds the [`ConfigFragment`] of one pack.
pub(in crate::pack::install) struct ConfigMerger<'a, 'plan, 'pack> {
    pending: &'a mut PendingInstall<'plan>,
    installer: &'a mut ComponentInstaller<'pack>,
    ownership: &'a PackOwnership<'a>,
    /// All of OpenCode's config before the install.
    host: &'a Host,
    /// The JSON files of `host`, without the pack's fields and list items.
    user_host: &'a Host,
    /// The content of the target's `opencode.json` before the install.
    output_root: Node,
    fragment: ConfigFragment,
}

impl<'a, 'plan, 'pack> ConfigMerger<'a, 'plan, 'pack> {
    /// Fails if the target's `opencode.json` is invalid.
    pub(crate) fn new(
        pending: &'a mut PendingInstall<'plan>,
        installer: &'a mut ComponentInstaller<'pack>,
        ownership: &'a PackOwnership<'a>,
        host: &'a Host,
        user_host: &'a Host,
    ) -> Result<Self> {
        Ok(Self {
            output_root: read_output(pending.plan, ownership.target())?,
            pending,
            installer,
            ownership,
            host,
            user_host,
            fragment: ConfigFragment::default(),
        })
    }

    /// Returns the part of the config of `pack` that is in `selection` and conflicts with nothing.
    /// Fails if a selected entry references a file outside the pack.
    pub(crate) fn merge_config(
        mut self,
        pack: &ScannedPack,
        selection: &Selection,
    ) -> Result<ConfigFragment> {
        for entry in &pack.config.entries {
            if !selection.contains_component(&entry.id) {
                continue;
            }
            let references = find_references(&pack.reader, &pack.layout, entry)?;
            if self.accept_entry(entry, &references)? {
                self.install_entry(entry.clone(), references)?;
            }
        }
        if selection.contains(ComponentKind::Config, PERMISSION_KEY) {
            self.merge_top_level_rules(&pack.config.rules);
        }
        Ok(self.fragment)
    }

    /// Returns whether `entry` is to be installed. Reports why not, and resolves a name conflict.
    fn accept_entry(&mut self, entry: &ConfigEntry, references: &[FileReference]) -> Result<bool> {
        if let Some(reference) = references
            .iter()
            .find(|reference| reference.files.is_empty())
        {
            let label = match entry.list_key() {
                Some(list_key) => format!("an entry of `{list_key}`"),
                None => entry.format_label(),
            };
            let warning = format!(
                "{label} is skipped: {} is missing from the pack",
                reference.raw_path
            );
            self.pending.report.warnings.push(warning);
            return Ok(false);
        }
        if let Some(reason) = self.find_skip_reason(entry, references) {
            self.pending
                .report
                .add_skipped(entry.format_label(), reason);
            return Ok(false);
        }
        if self.is_auto_loaded_plugin(entry, references) {
            return Ok(false);
        }
        if ComponentKind::WITH_CONFIG_SECTION.contains(&entry.id.kind) {
            return self.installer.reserve_entry_name(self.pending, &entry.id);
        }
        Ok(true)
    }

    /// Installs the files in `references`, and adds `entry` to the fragment and the report.
    fn install_entry(
        &mut self,
        mut entry: ConfigEntry,
        mut references: Vec<FileReference>,
    ) -> Result<()> {
        let file_status =
            self.installer
                .install_references(self.pending, &mut entry, &mut references)?;
        if file_status == InstallStatus::Skipped {
            return Ok(());
        }

        let mut has_changed = file_status == InstallStatus::Changed;
        if let Some(list_key) = entry.list_key() {
            has_changed |= !self
                .output_root
                .get(list_key)
                .is_some_and(|list| list.items().contains(&entry.value));
            self.fragment.list_items.push(ListItem {
                list_key,
                value: entry.value.clone(),
            });
        } else {
            let fields = self.select_fields(&entry);
            if fields.is_empty() {
                return Ok(());
            }
            has_changed |= self.differs_from_output(&fields);
            self.fragment.fields.extend(fields);
        }

        let name = match entry.specifier().and_then(Node::as_str) {
            Some(specifier) if entry.id.kind == ComponentKind::Plugin => specifier,
            _ => &entry.id.name,
        };
        self.pending.report.add_installed(entry.id.kind, name);
        if has_changed {
            self.pending.risks.add_config_entry(&entry, &references);
            if entry.id.kind == ComponentKind::Config {
                self.pending
                    .report
                    .settings
                    .push(format_setting(&entry.key_path, &entry.value));
            }
        }
        Ok(())
    }

    fn merge_top_level_rules(&mut self, pack_rules: &[Rule]) {
        let installed_permission = self.extract_installed_permission();
        let fields = RuleMerger::new(
            self.user_host,
            &self.ownership.target().output_path,
            &installed_permission,
        )
        .merge_rules(pack_rules, &mut self.pending.report);
        if !fields.is_empty() {
            self.pending
                .report
                .add_installed(ComponentKind::Config, PERMISSION_KEY);
        }
        if self.differs_from_output(&fields)
            && let Some(permission) = build_document(&fields).get(PERMISSION_KEY)
        {
            for (action, rules) in permission.entries() {
                let key_path = KeyPath::from_iter([PERMISSION_KEY, action]);
                self.pending
                    .report
                    .settings
                    .push(format_setting(&key_path, rules));
            }
            self.pending
                .risks
                .add_top_level_rules(permission::parse_rules(permission));
        }
        self.fragment.fields.extend(fields);
    }

    /// Returns the part of the top-level `permission` in `opencode.json` that the pack still owns.
    fn extract_installed_permission(&self) -> Node {
        let entries = resolve_hashed_keys(
            &self.ownership.previous_record().managed_entries,
            &self.output_root,
        );
        let owned_pointers = entries.find_owned_pointers(&self.output_root);
        let mut owned_fields = Node::empty_object();
        self.output_root.walk(&mut |key_path, value| {
            if owned_pointers.contains(key_path.to_pointer().as_str()) {
                owned_fields.set_path(key_path, value.clone());
            }
        });
        owned_fields
            .remove(PERMISSION_KEY)
            .unwrap_or_else(Node::empty_object)
    }

    fn differs_from_output(&self, fields: &[Field]) -> bool {
        fields
            .iter()
            .any(|(key_path, value)| self.output_root.get_path(key_path) != Some(value))
    }

    /// Returns why `entry` is skipped, for a reason other than a name conflict.
    fn find_skip_reason(
        &self,
        entry: &ConfigEntry,
        references: &[FileReference],
    ) -> Option<&'static str> {
        let text = entry
            .specifier()
            .unwrap_or(&entry.value)
            .as_str()
            .unwrap_or_default();
        match entry.top_level_key() {
            "plugin" if text.is_empty() => Some("it names no package or path"),
            "plugin" if is_slim_plugin_specifier(text) => Some(
                "it would replace the team that omos generates; register it manually to use it",
            ),
            "plugin" if references.is_empty() && self.is_package_registered(text) => {
                Some("your config already lists it")
            }
            _ if self.is_already_listed(entry, references) => Some("your config already lists it"),
            "default_agent" if self.is_set_by_team(entry) => {
                Some("the team sets the default agent")
            }
            "default_agent" if !self.has_agent(text) => {
                Some("it names an agent that is not installed")
            }
            _ => None,
        }
    }

    /// Whether the user registers any version of the plugin package in `specifier`.
    fn is_package_registered(&self, specifier: &str) -> bool {
        self.user_host
            .plugin_entries()
            .any(|(user_specifier, _)| strip_version(user_specifier) == strip_version(specifier))
    }

    /// Whether the setting of `default_agent_entry` is in the output, and comes from neither the
    /// user nor the pack.
    fn is_set_by_team(&self, default_agent_entry: &ConfigEntry) -> bool {
        self.user_host.default_agent().is_none()
            && self
                .output_root
                .get_path(&default_agent_entry.key_path)
                .is_some()
            && !self.ownership.owns_field(&default_agent_entry.key_path)
    }

    fn has_agent(&self, name: &str) -> bool {
        self.pending.report.is_installed(ComponentKind::Agent, name)
            || self.host.build_agents().contains_key(name)
    }

    /// Whether the user already lists identical copies of the files of `entry`, copied manually or
    /// left after the lock file was lost. OpenCode would load each of them twice.
    fn is_already_listed(&self, entry: &ConfigEntry, references: &[FileReference]) -> bool {
        let (Some(list_key), [reference]) = (entry.list_key(), references) else {
            return false;
        };
        let mut rewritten_entry = entry.clone();
        reference.rewrite_entry(
            &mut rewritten_entry,
            &self.pending.plan.files.env,
            self.ownership.target(),
        );

        let is_listed = self
            .user_host
            .files
            .iter()
            .filter_map(|file| file.root.get(list_key))
            .flat_map(Node::items)
            .any(|item| *item == entry.value || *item == rewritten_entry.value);
        is_listed
            && reference
                .files
                .iter()
                .all(|file| self.has_identical_copy(file))
    }

    fn has_identical_copy(&self, file: &PackFile) -> bool {
        let path = self.ownership.target().resolve_path(&file.relative_path);
        let Ok(Some(source)) = self.pending.plan.files.read(&path) else {
            return false;
        };
        *source.text.as_bytes() == *file.content.read_or_empty()
    }

    /// Whether `entry` registers a script directly in the plugin directory, which both versions
    /// load without an entry, and for which v2 warns about one. An entry that passes options to an
    /// installed script is still needed.
    fn is_auto_loaded_plugin(&self, entry: &ConfigEntry, references: &[FileReference]) -> bool {
        let Some(script) = references
            .iter()
            .find(|reference| is_plugin_script(reference))
        else {
            return false;
        };
        let is_in_plugin_directory =
            script
                .install_path
                .split_once('/')
                .is_some_and(|(directory_name, subpath)| {
                    ComponentKind::Plugin.matches_name(directory_name) && !subpath.contains('/')
                });
        let has_options = entry.value.as_str().is_none();
        is_in_plugin_directory
            && !(has_options && self.installer.contains_file(&script.install_path))
    }

    /// Splits `entry` into fields, and drops those that the user sets in any JSON config file.
    fn select_fields(&mut self, entry: &ConfigEntry) -> Vec<Field> {
        // An incomplete command or server stops v1 from starting, so each is a single field. An
        // agent is split, because the team adds rules to it.
        let is_atomic = entry.key_path.len() > 1 && entry.id.kind != ComponentKind::Agent;
        let mut fields = vec![(entry.key_path.clone(), entry.value.clone())];
        if !is_atomic {
            fields = collect_leaf_fields(&build_document(&fields));
        }

        let output_path = &self.ownership.target().output_path;
        fields.retain(|(key_path, value)| {
            // A field that is already installed stays, even if another file overrides it.
            let is_installed = self.ownership.owns_field(key_path);
            let user_value = self
                .user_host
                .files
                .iter()
                .filter(|file| !is_installed || file.path == *output_path)
                .find_map(|file| file.root.get_path(key_path));
            if user_value.is_some_and(|user_value| user_value != value) {
                report_overridden_field(&mut self.pending.report, key_path);
            }
            user_value.is_none()
        });
        fields
    }
}

/// Whether `reference` is to a plugin's script, and not to its directory.
fn is_plugin_script(reference: &FileReference) -> bool {
    reference.kind == ReferenceKind::Plugin
        && reference
            .files
            .iter()
            .any(|file| file.relative_path == reference.install_path)
}

/// Returns the package name in `specifier`, without its `@version`.
fn strip_version(specifier: &str) -> &str {
    match specifier.rsplit_once('@') {
        Some((name, _)) if !name.is_empty() => name,
        _ => specifier,
    }
}

fn format_setting(key_path: &KeyPath, value: &Node) -> String {
    format!(
        "{key_path}: {}",
        print::format_one_line(value, PlaceholderSyntax::Host)
    )
}
