//! Loads configs from in-memory files for unit tests.

use std::path::Path;

use serde_json::Value;

use super::{Config, FileKind, Settings};
use crate::env::Env;
use crate::fs::OverlayFs;
use crate::host::{SearchScope, Version};
use crate::plugin::Loader;
use crate::syntax::Origin;

/// A user's file and a project's file of one kind, staged over a temporary directory.
pub(super) struct Fixture {
    pub(super) files: OverlayFs,
    pub(super) scope: SearchScope,
    _root: tempfile::TempDir,
}

impl Fixture {
    pub(super) fn new(kind: FileKind, user_json: &Value, project_json: &Value) -> Self {
        let root = tempfile::tempdir().unwrap();
        let project = root.path().join("project");
        let env = Env::new(root.path().join("home"), &project);

        let mut files = OverlayFs::new(&env);
        let layers = [
            (env.config_dir(), user_json),
            (project.join(".opencode"), project_json),
        ];
        for (directory, json) in layers {
            std::fs::create_dir_all(&directory).unwrap();
            files.stage(
                &directory.join(kind.file_names()[0]),
                Some(json.to_string()),
            );
        }

        let scope = SearchScope {
            project_dirs: vec![project],
            ..SearchScope::USER
        };
        Self {
            files,
            scope,
            _root: root,
        }
    }
}

/// Loads a user's and a project's `oh-my-opencode-slim.jsonc`.
pub(super) fn load_config(user_json: Value, project_json: Value) -> Config {
    let fixture = Fixture::new(FileKind::Plugin, &user_json, &project_json);
    Config::load(
        &fixture.files,
        Version::V2,
        Loader::Native,
        &fixture.scope,
        None,
    )
}

/// Loads a user's and a project's `omos.jsonc`.
pub(super) fn load_settings(user_json: Value, project_json: Value) -> Settings {
    let fixture = Fixture::new(FileKind::Settings, &user_json, &project_json);
    Settings::load(&fixture.files, &fixture.scope, None)
}

/// Whether `origin` is in the project's file. Panics if it is not in a file.
pub(super) fn is_in_project_file(origin: &Origin) -> bool {
    let directory = origin.span().unwrap().path().parent().unwrap();
    directory.ends_with(Path::new("project/.opencode"))
}
