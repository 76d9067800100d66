//! Saves an image that a model cannot read, so that the observer can read it instead.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use tempfile::NamedTempFile;

use crate::error::{Context, Result, ensure};
use crate::runtime::context::HookContext;
use crate::runtime::live::RunningTeam;
use crate::team::OBSERVER;
use crate::text::hash_bytes;

const IMAGE_DIRECTORY: &str = ".opencode/images";
/// The content of a `.gitignore` that ignores its whole directory.
const IGNORE_ALL: &str = "*\n";
/// OpenCode's `read` tool cannot load a larger image.
const MAX_IMAGE_BYTES: usize = 20 << 20;
const MAX_NAME_LENGTH: usize = 40;

#[derive(Deserialize)]
pub(in crate::runtime) struct ImageEvent {
    session: String,
    #[serde(default)]
    name: String,
    mime: String,
    /// In Base64.
    data: String,
}

/// Returns the text that replaces the image of `event`, or `None` if it stays in the request.
pub(super) fn route_image(context: &HookContext, event: &ImageEvent) -> Option<String> {
    let resolution = RunningTeam::load(context).resolution;
    let observer = resolution
        .team
        .members
        .get(OBSERVER)?
        .display_name_or_name();
    let path = save_image(&context.env().cwd, event)
        .inspect_err(|error| tracing::debug!(error.message, "cannot save an image"))
        .ok()?;
    Some(format!(
        "[The user attached an image that you cannot see. It is saved at {}. To learn what it \
         shows, give @{observer} that path and your question.]",
        path.display()
    ))
}

/// Saves the image below `project` where Git ignores it, and returns its path.
fn save_image(project: &Path, event: &ImageEvent) -> Result<PathBuf> {
    let bytes = BASE64_STANDARD
        .decode(&event.data)
        .context("invalid Base64")?;
    ensure!(bytes.len() <= MAX_IMAGE_BYTES, "the image is too large");

    let image_directory = project.join(IMAGE_DIRECTORY);
    let session_directory = image_directory.join(sanitize_name(&event.session));
    let ignore_path = image_directory.join(".gitignore");
    let paths = [&image_directory, &session_directory, &ignore_path];
    ensure!(
        !paths.iter().any(|path| path.is_symlink()),
        "its path has a symlink"
    );
    fs::create_dir_all(&session_directory)?;
    if !ignore_path.exists() {
        fs::write(&ignore_path, IGNORE_ALL)?;
    }
    ensure!(
        fs::read_to_string(&ignore_path)?.trim() == IGNORE_ALL.trim(),
        "Git may not ignore it"
    );

    let stem = Path::new(&event.name)
        .file_stem()
        .unwrap_or("image".as_ref());
    let subtype = event.mime.split(['/', '+']).nth(1).unwrap_or_default();
    let path = session_directory.join(format!(
        "{}-{}.{}",
        sanitize_name(&stem.to_string_lossy()),
        hash_bytes(&bytes),
        sanitize_name(subtype)
    ));
    if path.is_symlink() || !path.exists() {
        let mut file = NamedTempFile::new_in(&session_directory)?;
        file.write_all(&bytes)?;
        file.persist(&path).context("cannot rename the file")?;
    }
    Ok(path)
}

/// Returns the start of `name`, with `_` in place of each character that is special in a path.
fn sanitize_name(name: &str) -> String {
    let characters = name.chars().take(MAX_NAME_LENGTH);
    characters
        .map(|c| {
            if c.is_alphanumeric() || c == '-' {
                c
            } else {
                '_'
            }
        })
        .collect()
}
