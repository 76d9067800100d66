//! Corrects or refuses a path that does not exist.

use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use itertools::Itertools;
use serde_json::{Map, Value};

use crate::env::Env;

/// Replaces each path in `input` that misspells the project's directory, and returns the new fields.
pub(super) fn rescue_paths(env: &Env, input: &mut Value) -> Map<String, Value> {
    let mut fields = Map::new();
    for key in ["filePath", "path"] {
        if let Some(path) = input[key].as_str().map(Path::new)
            && is_missing(path)
            && let Some(new_path) = move_into_workspace(path, &env.cwd)
            && new_path.exists()
            && let Some(text) = new_path.to_str()
        {
            input[key] = text.into();
            fields.insert(key.to_owned(), text.into());
        }
    }
    fields
}

/// Returns an error message if the `path` of a search's `input` does not exist.
pub(super) fn check_search_path(env: &Env, input: &Value) -> Option<String> {
    let path = env.expand_path(input["path"].as_str()?, &env.cwd);
    is_missing(&path).then(|| format!("The path {} does not exist.", path.display()))
}

fn is_missing(path: &Path) -> bool {
    path.metadata()
        .is_err_and(|error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory))
}

/// Finds the longest end of `workspace` inside the absolute `path`, and joins what follows it to
/// `workspace`. Returns `None` if that end occurs twice, or if `path` is already in `workspace`.
fn move_into_workspace(path: &Path, workspace: &Path) -> Option<PathBuf> {
    let segments = path.components().collect_vec();
    if !path.is_absolute()
        || path.starts_with(workspace)
        || segments.contains(&Component::ParentDir)
    {
        return None;
    }
    let mut names = workspace.components().collect_vec();
    names.retain(|name| matches!(name, Component::Normal(_)));

    for start in 0..names.len() {
        let suffix = &names[start..];
        let offsets = segments
            .windows(suffix.len())
            .positions(|window| window == suffix);
        match offsets.collect_vec()[..] {
            [] => {}
            [offset] => {
                let remainder = &segments[offset + suffix.len()..];
                return Some(
                    workspace
                        .components()
                        .chain(remainder.iter().copied())
                        .collect(),
                );
            }
            _ => return None,
        }
    }
    None
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn move_into_workspace_needs_one_occurrence_of_its_end() {
        for (path, expected) in [
            ("/w/app/src/a.rs", Some("/w/team/app/src/a.rs")),
            ("/home/team/app/app/a", Some("/w/team/app/app/a")),
            ("/app", Some("/w/team/app")),
            ("/x/app/y/app/a", None),
            ("/x/app/../a", None),
            ("/w/team/app/app/a", None),
            ("/x/application/a", None),
            ("app/a", None),
        ] {
            let actual = move_into_workspace(Path::new(path), Path::new("/w/team/app"));
            assert_eq!(actual.as_deref(), expected.map(Path::new), "{path}");
        }
    }
}
