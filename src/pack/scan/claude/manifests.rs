//! Reads `.claude-plugin/marketplace.json` and `plugin.json`, which can declare agents and commands
//! outside the default directories, and plugins outside the pack.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::env::normalize_path;
use crate::pack::component::ComponentKind;
use crate::pack::report::InstallReport;
use crate::pack::source::PackReader;
use crate::syntax::Node;
use crate::syntax::jsonc::PlaceholderSyntax;

const PLUGIN_DIRECTORY: &str = ".claude-plugin";
/// The files of a plugin that configure Claude Code itself.
const UNSUPPORTED_FILES: [&str; 2] = ["hooks/hooks.json", ".mcp.json"];

/// What the manifests read so far declare.
#[derive(Default)]
pub(in crate::pack::scan) struct PluginManifests {
    declared_kinds: HashMap<PathBuf, ComponentKind>,
}

impl PluginManifests {
    /// Reads the manifests of `directory`, and adds what OpenCode cannot use to `report`.
    pub(crate) fn read_directory(
        &mut self,
        reader: &PackReader,
        directory: &Path,
        report: &mut InstallReport,
    ) {
        self.add_declared_paths(
            directory,
            &read_manifest(reader, directory, "plugin.json", report),
        );

        let marketplace = read_manifest(reader, directory, "marketplace.json", report);
        let plugin_root = marketplace["metadata"]["pluginRoot"]
            .as_str()
            .unwrap_or(".");
        for plugin in marketplace["plugins"].as_array().into_iter().flatten() {
            if let Some(source) = plugin["source"].as_str() {
                self.add_declared_paths(&directory.join(plugin_root).join(source), plugin);
            } else if let Some(name) = plugin["name"].as_str() {
                report.add_skipped(
                    format!("Claude Code plugin {name}"),
                    "its source is another repository",
                );
            }
        }

        for path in UNSUPPORTED_FILES.map(|name| directory.join(name)) {
            if path.is_file() {
                report.add_skipped(
                    reader.display_path(&path),
                    "omos does not convert Claude Code's hooks and servers",
                );
            }
        }
    }

    /// Returns the kind of component that a manifest declares the file or directory `path` to hold.
    pub(crate) fn get_declared_kind(&self, path: &Path) -> Option<ComponentKind> {
        self.declared_kinds.get(path).copied()
    }

    /// Records the paths in `manifest`, which are relative to `plugin_directory`.
    fn add_declared_paths(&mut self, plugin_directory: &Path, manifest: &Value) {
        for (key, kind) in [
            ("agents", ComponentKind::Agent),
            ("commands", ComponentKind::Command),
        ] {
            let value = &manifest[key];
            let items = value.as_array().into_iter().flatten().chain([value]);
            for relative_path in items.filter_map(Value::as_str) {
                self.declared_kinds
                    .insert(normalize_path(&plugin_directory.join(relative_path)), kind);
            }
        }
    }
}

/// Whether `directory` is a Claude Code plugin, or a marketplace of them.
pub(in crate::pack::scan) fn is_plugin_directory(directory: &Path) -> bool {
    directory.join(PLUGIN_DIRECTORY).is_dir()
}

/// Returns the manifest `file_name` of `directory`, or null if it is missing or invalid.
fn read_manifest(
    reader: &PackReader,
    directory: &Path,
    file_name: &str,
    report: &mut InstallReport,
) -> Value {
    let path = directory.join(PLUGIN_DIRECTORY).join(file_name);
    if !reader.contains_path(&path) {
        return Value::Null;
    }
    let cause = match reader.files().read(&path) {
        Ok(None) => return Value::Null,
        Ok(Some(source)) => match reader
            .files()
            .parse_jsonc(&source, PlaceholderSyntax::Config)
        {
            Ok(document) => {
                return document
                    .root
                    .as_ref()
                    .map(Node::to_json)
                    .unwrap_or_default();
            }
            Err(error) => error.message,
        },
        Err(error) => error.to_string(),
    };
    report.warnings.push(format!(
        "{} is ignored: {cause}",
        reader.display_path(&path)
    ));
    Value::Null
}
