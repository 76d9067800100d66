//! Checks the `plugin` list in `opencode.json`.

use std::collections::HashMap;

use super::keys::is_typo_of;
use crate::diagnostic::Diagnostic;
use crate::doctor::context::UPSTREAM_PLUGINS;
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::inventory::HostInventory;
use crate::doctor::raw_config::has_unset_placeholder;
use crate::fs::OverlayFs;
use crate::host::PLUGIN_NAME;
use crate::syntax::Node;

declare_checks! {
    MISSING_PLUGIN = Warning "missing-plugin",
        "A local plugin does not exist",
        "A `plugin` entry that is a path or a `file://` URL does not exist. A relative path is \
         resolved against the config file's directory. OpenCode runs without the plugin, and \
         without any guard that it provides.";
    PLUGIN_CLASH = Warning "plugin-clash",
        "Registered plugins conflict",
        "oh-my-opencode and oh-my-openagent define the same agents as oh-my-opencode-slim, and the \
         one that loads last takes precedence. If one package is listed twice, it is unclear which \
         release runs.";
    MISSPELT_PLUGIN = Warning "misspelt-plugin",
        "The plugin's package name is misspelled",
        "OpenCode would install and run whatever package has that name, and nothing reads the \
         team's config.";
}

/// Reports plugins that are listed twice, conflict, are misspelled or do not exist.
pub(crate) fn check_plugins(inventory: &HostInventory, findings: &mut Findings) {
    let slim_plugin = inventory.host.find_slim_plugin();
    let mut spans_by_package = HashMap::new();
    for (specifier, entry) in inventory.host.plugin_entries() {
        let Some(span) = entry.span() else { continue };
        // An entry that starts with `-` removes a plugin.
        if specifier.starts_with('-') {
            continue;
        }
        let package = if inventory.host.is_slim_plugin(specifier) {
            PLUGIN_NAME
        } else {
            get_package_name(specifier)
        };

        if let Some(first_span) = spans_by_package.insert((span.path(), package), span) {
            findings.add(
                PLUGIN_CLASH
                    .report_at(span, format!("the plugin `{package}` is listed twice"))
                    .with_related(first_span, "first listed here")
                    .with_help("keep one entry"),
            );
        }
        if let Some((slim_specifier, slim_entry)) = slim_plugin
            && package == PLUGIN_NAME
            && specifier != slim_specifier
            && slim_entry
                .span()
                .is_some_and(|first| first.path() != span.path())
        {
            findings.add(
                PLUGIN_CLASH
                    .report_at(
                        span,
                        format!("two files register different releases of `{package}`"),
                    )
                    .with_related(&slim_entry.origin, "omos describes this one")
                    .with_help("write the same entry in both, or delete one"),
            );
        }
        if let Some((_, slim_entry)) = slim_plugin
            && UPSTREAM_PLUGINS.contains(&package)
        {
            let message = format!("`{package}` and `{PLUGIN_NAME}` define the same agents");
            findings.add(
                PLUGIN_CLASH
                    .report_at(span, message)
                    .with_related(&slim_entry.origin, "also registered")
                    .with_help("keep one of the two plugins"),
            );
        }
        if is_typo_of(package, PLUGIN_NAME) {
            findings.add(
                MISSPELT_PLUGIN
                    .report_at(span, format!("`{package}` is not the plugin's name"))
                    .with_suggestion(package, [PLUGIN_NAME], ""),
            );
        }
        findings.extend(check_local_plugin(inventory.files, specifier, entry));
    }
}

/// Returns the package name in `specifier`, without its version.
fn get_package_name(specifier: &str) -> &str {
    match specifier.rsplit_once('@') {
        Some((name, _)) if !name.is_empty() => name,
        _ => specifier,
    }
}

/// Reports `entry` if its `specifier` is a path or a `file://` URL that does not exist.
fn check_local_plugin(files: &OverlayFs, specifier: &str, entry: &Node) -> Option<Diagnostic> {
    let span = entry.span()?;
    let local_path = if specifier.starts_with(['.', '/', '~']) {
        specifier
    } else {
        specifier.strip_prefix("file://")?
    };
    let path = files.env.expand_path(local_path, span.path().parent()?);
    // The entry may be `[specifier, options]` or `{package, options}`.
    let specifier_node = entry
        .items()
        .first()
        .or(entry.get("package"))
        .unwrap_or(entry);
    if specifier.contains(['%', '*'])
        || has_unset_placeholder(specifier_node)
        || files.exists(&path)
    {
        return None;
    }

    let display_text = specifier_node
        .as_text()
        .map_or(specifier.into(), |text| text.to_template());
    Some(
        MISSING_PLUGIN
            .report_at(span, format!("the plugin {display_text} does not exist"))
            .with_consequence("OpenCode runs without it")
            .with_help("correct the path, or delete the entry"),
    )
}
