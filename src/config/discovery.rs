//! Finds the user's and the projects' config files of each kind.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::schema::{AGENT, AGENT_SETTINGS, ObjectSchema, PLUGIN, SETTINGS, build_json_schema};
use crate::fs::{OverlayFs, ReadError};
use crate::host::SearchScope;
use crate::syntax::Node;

/// The JSON Schema that omos writes beside an `omos.jsonc` that it creates, because no website
/// serves that schema.
pub(crate) const SETTINGS_SCHEMA_FILE: &str = "omos.schema.json";

pub(crate) const LOCAL_FILE_NAME: &str = "oh-my-opencode-slim.local.jsonc";

const PLUGIN_SCHEMA_URL: &str =
    "https://unpkg.com/oh-my-opencode-slim@latest/oh-my-opencode-slim.schema.json";

/// The kinds of config file that users write for omos.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FileKind {
    /// `oh-my-opencode-slim.json[c]`.
    Plugin,
    /// `omos.json[c]`.
    Settings,
}

/// A path at which a config file is searched for.
#[derive(Clone, Debug)]
pub(crate) struct LayerCandidate {
    pub(crate) path: PathBuf,
    /// The project directory that the file belongs to, or `None` if it is the user's.
    pub(crate) project: Option<PathBuf>,
    pub(crate) state: CandidateState,
}

/// Whether a [`LayerCandidate`] exists and is loaded.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum CandidateState {
    Missing,
    Selected,
    /// It exists, but the file at this path is loaded instead.
    ShadowedBy(PathBuf),
}

impl FileKind {
    /// The file names of this kind, the preferred one first.
    pub(crate) fn file_names(self) -> [&'static str; 2] {
        match self {
            Self::Plugin => ["oh-my-opencode-slim.jsonc", "oh-my-opencode-slim.json"],
            Self::Settings => ["omos.jsonc", "omos.json"],
        }
    }

    pub(crate) fn schema(self) -> &'static ObjectSchema {
        match self {
            Self::Plugin => &PLUGIN,
            Self::Settings => &SETTINGS,
        }
    }

    /// Returns the text of the JSON Schema for this kind of file.
    pub(crate) fn format_schema(self) -> String {
        format!(
            "{:#}\n",
            build_json_schema(self.file_names()[0], self.schema())
        )
    }

    /// Returns the kind that is not `self`.
    pub(crate) fn other(self) -> Self {
        match self {
            Self::Plugin => Self::Settings,
            Self::Settings => Self::Plugin,
        }
    }

    /// Returns the kind whose schema has `key_path`, and `Plugin` if both or neither have it.
    pub(crate) fn from_key_path(key_path: &[String]) -> Self {
        let is_settings_key = match key_path {
            [section, _, field] if section == "agents" => {
                AGENT.find_field(field).is_none() && AGENT_SETTINGS.find_field(field).is_some()
            }
            [section, ..] => {
                PLUGIN.find_field(section).is_none() && SETTINGS.find_field(section).is_some()
            }
            [] => false,
        };
        if is_settings_key {
            Self::Settings
        } else {
            Self::Plugin
        }
    }

    /// Returns the initial content of a new file of this kind.
    pub(crate) fn build_initial_root(self) -> Node {
        Node::built_in(match self {
            Self::Plugin => json!({ "$schema": PLUGIN_SCHEMA_URL }),
            Self::Settings => {
                json!({ "$schema": format!("./{SETTINGS_SCHEMA_FILE}"), "version": 1 })
            }
        })
    }

    /// Returns every candidate in `scope`, lowest layer first. A local layer is personal, so it is
    /// listed only together with the user's.
    pub(crate) fn list_candidates(
        self,
        files: &OverlayFs,
        scope: &SearchScope,
    ) -> Vec<LayerCandidate> {
        let user_dirs = if scope.includes_user {
            files.env.config_dirs()
        } else {
            Vec::new()
        };

        let mut candidates = self.list_layer_candidates(files, &user_dirs, None);
        for project in &scope.project_dirs {
            let config_dir = project.join(".opencode");
            // `OPENCODE_CONFIG_DIR` can name a project's directory, which must not load twice.
            if !user_dirs.contains(&config_dir) {
                candidates.extend(self.list_layer_candidates(files, &[config_dir], Some(project)));
            }
            if self == Self::Plugin && scope.includes_user {
                candidates.extend(find_local_candidate(files, project));
            }
        }
        candidates
    }

    /// Returns the candidates in `directories` for the one layer of `project`, or of the user if
    /// `project` is `None`. The first file that exists shadows the others.
    fn list_layer_candidates(
        self,
        files: &OverlayFs,
        directories: &[PathBuf],
        project: Option<&Path>,
    ) -> Vec<LayerCandidate> {
        let mut candidates = Vec::new();
        let mut selected_path: Option<PathBuf> = None;
        for directory in directories {
            let directory_exists = files.exists(directory);
            for name in self.file_names() {
                let path = directory.join(name);
                let content = if directory_exists {
                    files.read(&path)
                } else {
                    Ok(None)
                };
                let state = match (content, &selected_path) {
                    (Ok(None), _) => CandidateState::Missing,
                    (_, Some(selected_path)) => CandidateState::ShadowedBy(selected_path.clone()),
                    // The plugin continues past a dangling symlink, so it shadows nothing. It is
                    // still loaded, to be reported as a skipped layer.
                    (Err(ReadError::DanglingSymlink(_)), None) => CandidateState::Selected,
                    (_, None) => {
                        selected_path = Some(path.clone());
                        CandidateState::Selected
                    }
                };
                candidates.push(LayerCandidate {
                    path,
                    project: project.map(Path::to_owned),
                    state,
                });
            }
        }
        candidates
    }

    /// Returns the file to edit for `project`, or for the user if `project` is `None`: the file
    /// that is loaded, or else the path of a new one.
    pub(crate) fn find_file_to_edit(self, files: &OverlayFs, project: Option<&Path>) -> PathBuf {
        let scope = SearchScope {
            includes_user: project.is_none(),
            project_dirs: Vec::from_iter(project.map(Path::to_owned)),
            include_transient: false,
        };
        for candidate in self.list_candidates(files, &scope) {
            if candidate.state == CandidateState::Selected {
                return candidate.path;
            }
        }

        let directory = match project {
            Some(project) => project.join(".opencode"),
            None => files.env.config_dir(),
        };
        directory.join(self.file_names()[0])
    }
}

/// Returns the path of the local layer of the directory `project`.
pub(crate) fn get_local_layer_path(project: &Path) -> PathBuf {
    project.join(".opencode").join(LOCAL_FILE_NAME)
}

/// Returns the local layer of `project`, if it has one.
fn find_local_candidate(files: &OverlayFs, project: &Path) -> Option<LayerCandidate> {
    let path = get_local_layer_path(project);
    (files.exists(&project.join(".opencode")) && files.exists(&path)).then(|| LayerCandidate {
        path,
        project: Some(project.to_owned()),
        state: CandidateState::Selected,
    })
}
