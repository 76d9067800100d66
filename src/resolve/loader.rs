//! Selects the program whose rules the team's config is loaded by.

use super::ResolveOptions;
use crate::config::Config;
use crate::fs::OverlayFs;
use crate::host::{Host, SearchScope};
use crate::plugin::{InstalledPlugin, Loader, ReleaseSource};

/// Returns the plugin that `host` registers or `options` names.
pub(super) fn detect_plugin(
    files: &OverlayFs,
    options: &ResolveOptions,
    host: &Host,
) -> Option<InstalledPlugin> {
    let mut plugin = InstalledPlugin::detect(files, host, options.plugin_release)?;
    if options.assumes_plugin_starts {
        plugin.source = ReleaseSource::Assumed;
    }
    Some(plugin)
}

/// Loads the team's config in `scope` as the working directory's loader does, without building the
/// agents.
pub(crate) fn load_config(
    files: &OverlayFs,
    options: &ResolveOptions,
    scope: &SearchScope,
) -> Config {
    let version = options.version;
    let host_scope = SearchScope::from_dir(&files.env, version, &files.env.cwd);
    let host = Host::load(files, version, &host_scope);
    let loader = match detect_plugin(files, options, &host) {
        Some(plugin) if !options.force_native => plugin.loader(),
        _ => Loader::Native,
    };
    Config::load(files, version, loader, scope, options.preset.as_deref())
}
