//! Makes a pack's files available on this machine, by cloning them if necessary.

use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tracing::debug;

use super::PackSource;
use super::git_url::strip_credentials;
use super::repository::Repository;
use crate::env::canonicalize;
use crate::error::{Context, Result, ensure};

/// A pack's local directory, or a temporary clone that is deleted when this value is dropped.
pub(crate) struct Checkout {
    directory: PathBuf,
    commit: Option<String>,
    submodules: Vec<String>,
    _temporary_directory: Option<TempDir>,
}

impl Checkout {
    /// Checks out `source`. For a Git source, `pinned_commit` overrides the source's ref. Fails if
    /// the ref is invalid or the clone fails.
    pub(crate) fn from_source(source: &PackSource, pinned_commit: Option<&str>) -> Result<Self> {
        let url = match source {
            PackSource::Git { url, .. } => url,
            PackSource::Directory(directory) => {
                return Ok(Self {
                    directory: directory.clone(),
                    commit: None,
                    submodules: Vec::new(),
                    _temporary_directory: None,
                });
            }
        };
        let revision = pinned_commit.or(source.reference()).unwrap_or("HEAD");
        ensure!(
            !revision.starts_with(['-', '+']) && !revision.contains([':', '*']),
            "`{revision}` is not a Git ref"
        );

        let temporary_directory = tempfile::Builder::new()
            .prefix("omos-")
            .tempdir()
            .context("cannot create a temporary directory")?;
        let directory = canonicalize(temporary_directory.path())?.join(source.derive_pack_name());
        debug!(
            url = strip_credentials(url),
            revision,
            ?directory,
            "cloning pack"
        );
        let repository = Repository {
            directory: &directory,
            remote_url: url,
        };
        let commit = repository
            .clone_revision(revision)
            .with_context(|| format!("cannot clone {}", strip_credentials(url)))?;
        Ok(Self {
            submodules: repository.list_submodules()?,
            directory,
            commit: Some(commit),
            _temporary_directory: Some(temporary_directory),
        })
    }

    /// The canonical path of the pack's top-level directory.
    pub(crate) fn directory(&self) -> &Path {
        &self.directory
    }

    /// The relative paths of a clone's submodules, which are empty directories.
    pub(crate) fn submodules(&self) -> &[String] {
        &self.submodules
    }

    /// The full ID of the checked-out commit. `None` for a local directory.
    pub(crate) fn commit(&self) -> Option<&str> {
        self.commit.as_deref()
    }
}
