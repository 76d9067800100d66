//! Stage 1: where a pack comes from, and access to its files.

mod checkout;
mod git_url;
mod reader;
mod repository;

use std::path::{Path, PathBuf};

use url::Url;

pub(crate) use self::checkout::Checkout;
pub(crate) use self::git_url::SubdirectoryUrl;
use self::git_url::{is_git_url, parse_file_url, split_git_reference, strip_credentials};
pub(super) use self::reader::PackReader;
use super::paths::format_home_relative;
use super::target::InstallTarget;
use crate::env::{Env, canonicalize};
use crate::error::{Context, Result, ensure};
use crate::store::lockfile::PackRecord;

const FILE_SCHEME: &str = "file://";
/// The name of a pack whose source has no usable name.
const FALLBACK_PACK_NAME: &str = "pack";

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum PackSource {
    /// A local directory, by its canonical path.
    Directory(PathBuf),
    Git {
        url: String,
        /// The branch, tag or commit. `None` is the remote's `HEAD`.
        reference: Option<String>,
    },
}

impl PackSource {
    /// Parses `text` as a directory or Git URL, optionally followed by `#REF` or `@REF`, which
    /// `reference` overrides. A directory is cloned if it has a ref or is a bare repository. Fails
    /// if `text` is neither a URL nor an existing directory.
    pub(crate) fn parse(env: &Env, text: &str, reference: Option<&str>) -> Result<Self> {
        let (location, inline_reference) = if env.expand_path(text, &env.cwd).is_dir() {
            (text, None)
        } else {
            split_git_reference(text)
        };
        let reference = reference
            .or(inline_reference)
            .filter(|name| !name.is_empty())
            .map(str::to_owned);
        if is_git_url(location) && !env.expand_path(location, &env.cwd).is_dir() {
            return Ok(Self::Git {
                url: location.to_owned(),
                reference,
            });
        }

        let directory = resolve_directory(env, location, &env.cwd).with_context(|| {
            format!("`{location}` is not a directory, a Git URL or an installed pack")
        })?;
        let is_bare_repository =
            directory.join("HEAD").is_file() && directory.join("objects").is_dir();
        if (reference.is_some() || is_bare_repository)
            && let Ok(url) = Url::from_file_path(&directory)
        {
            return Ok(Self::Git {
                url: url.into(),
                reference,
            });
        }
        Ok(Self::Directory(directory))
    }

    /// Returns the source in `record`, from the lock file of `target`. Fails if it is a directory
    /// that does not exist.
    pub(crate) fn from_record(
        env: &Env,
        target: &InstallTarget,
        record: &PackRecord,
    ) -> Result<Self> {
        if !is_git_url(&record.source) {
            return resolve_directory(env, &record.source, target.base_directory())
                .map(Self::Directory)
                .with_context(|| format!("the directory {} does not exist", record.source));
        }

        let expanded_url = record
            .source
            .strip_prefix(FILE_SCHEME)
            .filter(|path| path.starts_with("~/"))
            .and_then(|path| Url::from_file_path(env.expand_path(path, &env.home)).ok());
        Ok(Self::Git {
            url: expanded_url.map_or_else(|| record.source.clone(), String::from),
            reference: record.reference.clone(),
        })
    }

    /// Returns the source as the lock file stores it and messages show it: without credentials,
    /// and with a path that is valid on another machine.
    pub(crate) fn to_portable_string(&self, env: &Env, target: &InstallTarget) -> String {
        match self {
            Self::Directory(directory) => target.format_portable_path(env, directory),
            Self::Git { url, .. } => {
                match parse_file_url(url).and_then(|path| format_home_relative(env, &path)) {
                    Some(home_relative_path) => format!("{FILE_SCHEME}{home_relative_path}"),
                    None => strip_credentials(url),
                }
            }
        }
    }

    pub(crate) fn reference(&self) -> Option<&str> {
        match self {
            Self::Git { reference, .. } => reference.as_deref(),
            Self::Directory(_) => None,
        }
    }

    /// Returns the name of the directory or repository, made safe for a path and a command line.
    pub(crate) fn derive_pack_name(&self) -> String {
        let location = match self {
            Self::Directory(directory) => directory.to_string_lossy().into_owned(),
            Self::Git { url, .. } => match parse_file_url(url) {
                Some(path) => path.to_string_lossy().into_owned(),
                None => strip_credentials(url),
            },
        };
        let sanitized_name = location
            .rsplit(['/', '\\', ':'])
            .find(|segment| !["", ".git", ".opencode"].contains(segment))
            .unwrap_or_default()
            .trim_end_matches(".git")
            .replace(|character| !is_name_character(character), "-");
        match sanitized_name.trim_start_matches(['.', '-']) {
            "" => FALLBACK_PACK_NAME.to_owned(),
            name => name.to_owned(),
        }
    }
}

/// Validates the value of `--name`.
pub(crate) fn parse_pack_name(name: &str) -> Result<String> {
    let is_valid =
        !name.is_empty() && !name.starts_with(['.', '-']) && name.chars().all(is_name_character);
    ensure!(is_valid, "use letters, digits, `.`, `_` and `-`");
    Ok(name.to_owned())
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || "._-".contains(character)
}

/// Returns the canonical form of `path`, which is relative to `base`, if it is a directory.
fn resolve_directory(env: &Env, path: &str, base: &Path) -> Option<PathBuf> {
    canonicalize(&env.expand_path(path, base))
        .ok()
        .filter(|directory| directory.is_dir())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_url_with_credentials_and_ref_is_recorded_without_them() {
        for (text, expected_url, expected_reference) in [
            (
                "https://me:s3cret@example.com/a/kit.git#v1",
                "https://example.com/a/kit.git",
                Some("v1"),
            ),
            (
                "https://t0ken@example.com/a/kit/?key=1",
                "https://example.com/a/kit",
                None,
            ),
            (
                "https://example.com/a/kit@v2",
                "https://example.com/a/kit",
                Some("v2"),
            ),
            (
                "ssh://git:pw@example.com:22/kit.git@topic/x",
                "ssh://git@example.com:22/kit.git",
                Some("topic/x"),
            ),
            (
                "git@example.com:a/kit.git",
                "git@example.com:a/kit.git",
                None,
            ),
        ] {
            let source = PackSource::parse(&Env::new("/nowhere", "/nowhere"), text, None).unwrap();
            let PackSource::Git { url, .. } = &source else {
                panic!("{text} is not a URL")
            };
            assert_eq!(strip_credentials(url), expected_url);
            assert_eq!(source.reference(), expected_reference);
            assert_eq!(source.derive_pack_name(), "kit");
        }
    }
}
