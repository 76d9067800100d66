//! Short labels for the parts of a resolution.

use crate::config::LoadOutcome;
use crate::env::Env;
use crate::plugin::ReleaseSource;
use crate::resolve::{Mode, Resolution, Selection};

pub(crate) fn format_mode(mode: Mode) -> &'static str {
    match mode {
        Mode::Plugin => "plugin",
        Mode::Native => "native",
    }
}

/// Returns the plugin's release, or `None` in native mode or if the release is unknown.
pub(crate) fn format_plugin_version(resolution: &Resolution) -> Option<String> {
    Some(resolution.plugin.as_ref()?.known_release()?.to_string())
}

/// Returns the plugin's release and how it was determined, or `None` in native mode.
pub(crate) fn format_plugin(resolution: &Resolution) -> Option<String> {
    let plugin = resolution.plugin.as_ref()?;
    let source = match plugin.source {
        ReleaseSource::Flag => "from --plugin-version",
        ReleaseSource::Pinned => "pinned",
        ReleaseSource::Package => "installed",
        ReleaseSource::Assumed => "assumed; no installed release was found",
    };
    Some(format!("{} ({source})", plugin.release))
}

/// Returns the path of each layer of the team config and of `omos.jsonc`, marking those that
/// do not load.
pub(crate) fn format_layers(env: &Env, resolution: &Resolution) -> Vec<String> {
    let layers = resolution
        .config
        .layers
        .iter()
        .chain(&resolution.settings.layers);
    layers
        .map(|layer| match layer.outcome() {
            LoadOutcome::Loaded => env.display_path(&layer.path),
            outcome => format!("{} ({outcome})", env.display_path(&layer.path)),
        })
        .collect()
}

/// Lists the names in `selection` if that fits in `max_width` columns, and otherwise counts them.
pub(super) fn format_selection(selection: &Selection, max_width: usize) -> String {
    let count = selection.names.len();
    if count == 0 {
        return if selection.is_inverted { "all" } else { "none" }.to_owned();
    }

    let prefix = if selection.is_inverted {
        "all but "
    } else {
        ""
    };
    let list = format!("{prefix}{}", selection.names.join(", "));
    if list.len() <= max_width {
        list
    } else if selection.is_inverted {
        format!("all but {count}")
    } else {
        format!("{count} named")
    }
}
