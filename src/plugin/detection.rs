//! Determines the installed release of the plugin without using the network.

use std::path::Path;

use super::{Loader, PluginRelease};
use crate::fs::OverlayFs;
use crate::host::{Host, PLUGIN_NAME, read_slim_manifest, resolve_plugin_path};
use crate::syntax::{Node, Origin};

/// How the release of an [`InstalledPlugin`] was determined.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ReleaseSource {
    /// `--plugin-version` names it.
    Flag,
    /// The plugin's entry in OpenCode's config has an exact version.
    Pinned,
    /// The plugin's `package.json` has it, in a checkout or in OpenCode's package cache.
    Package,
    /// Nothing names it, so it is the newest that this version of OpenCode can run.
    Assumed,
}

/// The plugin that builds the agents in plugin mode.
#[derive(Clone, Debug)]
pub(crate) struct InstalledPlugin {
    pub(crate) release: PluginRelease,
    pub(crate) source: ReleaseSource,
    /// The entry that registers it. `None` if only `--plugin-version` selects plugin mode.
    pub(crate) entry: Option<Node>,
    /// The setting that keeps it from loading.
    pub(crate) blocker: Option<Origin>,
}

impl InstalledPlugin {
    /// Returns the plugin that `host` registers, if any. A `release_flag` replaces the installed
    /// release, and applies even if no plugin is registered.
    pub(crate) fn detect(
        files: &OverlayFs,
        host: &Host,
        release_flag: Option<PluginRelease>,
    ) -> Option<Self> {
        let registration = host.find_slim_plugin();
        let (release, source) = if let Some(release) = release_flag {
            (release, ReleaseSource::Flag)
        } else {
            let (specifier, entry) = registration?;
            find_release(files, host, specifier, entry)
                .unwrap_or_else(|| (assume_release(specifier, host), ReleaseSource::Assumed))
        };
        Some(Self {
            release,
            source,
            entry: registration.map(|(_, entry)| entry.clone()),
            blocker: host.find_slim_plugin_blocker(),
        })
    }

    /// The release, or `None` if it is only assumed.
    pub(crate) fn known_release(&self) -> Option<PluginRelease> {
        (self.source != ReleaseSource::Assumed).then_some(self.release)
    }

    pub(crate) fn loader(&self) -> Loader {
        self.known_release()
            .map_or(Loader::AssumedPlugin(self.release), Loader::Plugin)
    }
}

/// Returns the release that `specifier`, from the plugin list's `entry`, loads.
fn find_release(
    files: &OverlayFs,
    host: &Host,
    specifier: &str,
    entry: &Node,
) -> Option<(PluginRelease, ReleaseSource)> {
    let installed_release = match resolve_plugin_path(files, specifier, entry) {
        Some(path) => path
            .ancestors()
            .find_map(|directory| read_package_release(files, directory)),
        None if let Some(release) = parse_pinned_release(specifier) => {
            return Some((release, ReleaseSource::Pinned));
        }
        None => find_cached_release(files, host, specifier),
    };
    Some((installed_release?, ReleaseSource::Package))
}

/// Returns the newest release that `host` can run, within the major version of a range in
/// `specifier`.
fn assume_release(specifier: &str, host: &Host) -> PluginRelease {
    let newest = PluginRelease::find_newest_for_host(host.version);
    let major = specifier.rsplit_once('@').and_then(|(_, range)| {
        range
            .trim_start_matches(['^', '~', 'v'])
            .split('.')
            .next()?
            .parse()
            .ok()
    });
    major.map_or(newest, |major| {
        newest.min(PluginRelease::find_newest_in_major(major))
    })
}

/// Returns the exact version or Git tag at the end of `specifier`.
fn parse_pinned_release(specifier: &str) -> Option<PluginRelease> {
    let (_, version) = specifier.rsplit_once(['@', '#'])?;
    version.parse().ok()
}

/// Returns the release that OpenCode's package cache holds for exactly `specifier`.
fn find_cached_release(files: &OverlayFs, host: &Host, specifier: &str) -> Option<PluginRelease> {
    let cache_key = if specifier == PLUGIN_NAME {
        format!("{PLUGIN_NAME}@latest")
    } else {
        specifier.to_owned()
    };
    let cache_directory = files.env.cache_home().join("opencode");
    let read_release = |install_directory: &Path| {
        read_package_release(
            files,
            &install_directory.join("node_modules").join(PLUGIN_NAME),
        )
    };

    if !host.version.timestamps_cached_packages() {
        return read_release(&cache_directory.join("packages").join(cache_key));
    }
    // Each install is in a directory that is named after its time in milliseconds.
    let installs = files.list_directory(&cache_directory.join("npm").join(cache_key));
    let (_, release) = installs
        .iter()
        .filter_map(|install| {
            let timestamp: u64 = install.name().parse().ok()?;
            Some((timestamp, read_release(&install.path)?))
        })
        .max()?;
    Some(release)
}

/// Returns the `version` in the `package.json` of `directory`, if that package is the plugin.
fn read_package_release(files: &OverlayFs, directory: &Path) -> Option<PluginRelease> {
    read_slim_manifest(files, directory)?["version"]
        .as_str()?
        .parse()
        .ok()
}
