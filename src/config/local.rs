//! The local layer: a personal team config above a project's, which stays out of Git.

use super::Layer;
use super::discovery::{LOCAL_FILE_NAME, get_local_layer_path};
use crate::diagnostic::{Diagnostic, codes};
use crate::fs::OverlayFs;
use crate::host::{Host, SearchScope, Version};

/// Whether `scope` includes a local layer, even an unreadable one.
pub(crate) fn has_local_layer(files: &OverlayFs, scope: &SearchScope) -> bool {
    let projects = scope.filter_configured_projects(files).project_dirs;
    scope.includes_user
        && projects
            .iter()
            .any(|project| files.exists(&get_local_layer_path(project)))
}

impl Layer {
    pub(crate) fn is_local(&self) -> bool {
        self.path.ends_with(LOCAL_FILE_NAME)
    }
}

/// Removes the local layers from `layers` if the plugin is registered in `scope`, because it does
/// not read them. A warning replaces the entries of `diagnostics` for each.
pub(super) fn remove_unread_local_layers(
    files: &OverlayFs,
    version: Version,
    scope: &SearchScope,
    layers: &mut Vec<Layer>,
    diagnostics: &mut Vec<Diagnostic>,
) {
    if !layers.iter().any(Layer::is_local)
        || Host::load(files, version, scope)
            .find_slim_plugin()
            .is_none()
    {
        return;
    }
    for layer in layers.extract_if(.., |layer| layer.is_local()) {
        diagnostics.retain(|diagnostic| diagnostic.location.path() != Some(&layer.path));
        let message = "the oh-my-opencode-slim plugin does not read a local layer";
        diagnostics.push(
            codes::IGNORED_SETTING
                .report_at(&*layer.path, message)
                .with_consequence("this file has no effect")
                .with_help("run `omos install --replace-plugin`, or delete the file"),
        );
    }
}
