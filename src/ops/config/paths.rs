//! Lists every path where a config file may be, and whether it is read.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::config::{CandidateState, FileKind, Layer, LayerCandidate};
use crate::fs::OverlayFs;
use crate::host::{self, SearchScope};
use crate::resolve::{Resolution, ResolveOptions};

/// The candidate paths for one kind of file, lowest precedence first.
pub(crate) struct CandidateGroup {
    pub(crate) label: String,
    pub(crate) files: Vec<CandidateFile>,
}

pub(crate) struct CandidateFile {
    pub(crate) path: PathBuf,
    pub(crate) state: FileStatus,
    /// Why the file is not read although it exists. Empty otherwise.
    pub(crate) reason: String,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum FileStatus {
    Read,
    Missing,
    /// The file is outside the search scope.
    Ignored,
    /// Another file of the same layer is read instead.
    Hidden,
    /// The file has an error.
    Skipped,
}

/// Returns the candidate paths of the team config, `omos.jsonc` and OpenCode's config.
pub(crate) fn list_candidate_files(
    files: &OverlayFs,
    options: &ResolveOptions,
) -> Vec<CandidateGroup> {
    let resolution = Resolution::load_for_cwd(files, options);
    let config_layers = &resolution.config.layers;
    let settings_layers = &resolution.settings.layers;
    let mut groups = vec![
        CandidateGroup {
            label: "team config".to_owned(),
            files: list_layer_files(files, &resolution, FileKind::Plugin, config_layers),
        },
        CandidateGroup {
            label: "omos settings".to_owned(),
            files: list_layer_files(files, &resolution, FileKind::Settings, settings_layers),
        },
        CandidateGroup {
            label: format!("OpenCode {} config", resolution.version),
            files: list_host_files(files, &resolution),
        },
    ];
    groups.retain(|group| !group.files.is_empty());
    groups
}

/// Lists the candidates of `kind` for the user and for every ancestor of the working directory.
/// `layers` are those of `kind` that were loaded.
fn list_layer_files(
    files: &OverlayFs,
    resolution: &Resolution,
    kind: FileKind,
    layers: &[Layer],
) -> Vec<CandidateFile> {
    let mut ancestors: Vec<_> = files.env.cwd.ancestors().map(Path::to_owned).collect();
    ancestors.reverse();
    let search_scope = SearchScope {
        project_dirs: ancestors,
        ..SearchScope::USER
    };
    kind.list_candidates(files, &search_scope)
        .into_iter()
        .filter_map(|candidate| classify_layer_file(files, resolution, layers, candidate))
        .collect()
}

/// Returns the state of `candidate`, or `None` if it is both missing and outside the search scope.
fn classify_layer_file(
    files: &OverlayFs,
    resolution: &Resolution,
    layers: &[Layer],
    candidate: LayerCandidate,
) -> Option<CandidateFile> {
    let searched_projects = &resolution.search_scope.project_dirs;
    let is_searched = candidate
        .project
        .as_ref()
        .is_none_or(|project| searched_projects.contains(project));
    let path = candidate.path;

    let (state, reason) = match candidate.state {
        CandidateState::Missing if !is_searched => return None,
        CandidateState::Missing => (FileStatus::Missing, String::new()),
        _ if !is_searched && searched_projects.is_empty() => (
            FileStatus::Ignored,
            "project config is turned off".to_owned(),
        ),
        _ if !is_searched => (FileStatus::Ignored, "v1 stops at the Git root".to_owned()),
        CandidateState::ShadowedBy(other_path) => {
            let reason = format!("{} is read instead", files.env.display_path(&other_path));
            (FileStatus::Hidden, reason)
        }
        CandidateState::Selected => match layers.iter().find(|layer| layer.path == path) {
            Some(layer) if layer.value.is_some() => (FileStatus::Read, String::new()),
            Some(_) => (FileStatus::Skipped, find_skip_reason(resolution, &path)),
            None => (
                FileStatus::Ignored,
                "this project's output is shared".to_owned(),
            ),
        },
    };
    Some(CandidateFile {
        path,
        state,
        reason,
    })
}

fn list_host_files(files: &OverlayFs, resolution: &Resolution) -> Vec<CandidateFile> {
    let loaded_paths: HashSet<_> = resolution
        .host
        .files
        .iter()
        .map(|file| &file.path)
        .collect();
    let mut candidate_files = Vec::new();
    for candidate in
        host::list_source_candidates(files, resolution.version, &resolution.search_scope)
    {
        let path = candidate.path;
        let (state, reason) = if loaded_paths.contains(&path) {
            (FileStatus::Read, String::new())
        } else if files.exists(&path) {
            (FileStatus::Skipped, find_skip_reason(resolution, &path))
        } else {
            (FileStatus::Missing, String::new())
        };
        candidate_files.push(CandidateFile {
            path,
            state,
            reason,
        });
    }
    candidate_files
}

/// Returns the message of the first blocking diagnostic in the file at `path`, or an empty string.
fn find_skip_reason(resolution: &Resolution, path: &Path) -> String {
    resolution
        .diagnostics
        .iter()
        .find(|diagnostic| diagnostic.blocks_writes && diagnostic.location.path() == Some(path))
        .map(|diagnostic| diagnostic.message.clone())
        .unwrap_or_default()
}
