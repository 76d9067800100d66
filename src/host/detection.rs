//! Detects the version of the `opencode` program on `PATH`.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use memchr::memmem;
use tracing::debug;

use super::Version;
use super::version_command::{self, DetectionMode};
use crate::env::{Env, canonicalize};

/// How many trailing components of the binary's path can name its npm package.
const MAX_PACKAGE_DEPTH: usize = 4;
const MAX_MANIFEST_BYTES: u64 = 64 << 10;

/// Both versions' binaries contain this, followed by their version number, near their end.
const USER_AGENT_PREFIX: &[u8] = b"--user-agent=opencode/";
/// How many bytes at the end of the binary are searched for [`USER_AGENT_PREFIX`], in successive
/// attempts. On macOS, a code signature of about 1% of the binary follows it.
const BINARY_TAIL_SIZES: [u64; 3] = [128 << 10, 1 << 20, 8 << 20];
/// How many bytes after [`USER_AGENT_PREFIX`] are searched for the version number.
const MAX_USER_AGENT_BYTES: usize = 128;

impl Version {
    /// Returns the version of the `opencode` on `PATH`, or `None` if there is no such program or
    /// its version cannot be determined in this `mode`.
    pub(crate) fn detect_installed(env: &Env, mode: DetectionMode) -> Option<Self> {
        let program = env.find_executable("opencode")?;
        let binary = canonicalize(&program).ok()?;

        let version = detect_from_user_agent(&binary)
            .or_else(|| detect_from_package(&binary))
            .or_else(|| version_command::query_version(env, &program, mode));
        debug!(binary = %binary.display(), ?version, "detected the OpenCode version");
        version
    }
}

/// Returns the version of the npm package that contains `binary`.
fn detect_from_package(binary: &Path) -> Option<Version> {
    let mut directories = binary.ancestors().take(MAX_PACKAGE_DEPTH);
    let major_version = directories.clone().find_map(|directory| {
        Version::ALL
            .into_iter()
            .find(|version| directory.ends_with(version.npm_directory_name()))
    })?;
    let number = directories.find_map(read_package_version);
    Some(major_version.with_build(&number.unwrap_or_default()))
}

/// Returns the `version` in the `package.json` of `directory`.
fn read_package_version(directory: &Path) -> Option<String> {
    let path = directory.join("package.json");
    let metadata = path.metadata().ok()?;
    if !metadata.is_file() || metadata.len() > MAX_MANIFEST_BYTES {
        return None;
    }
    let manifest: serde_json::Value = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
    manifest["version"].as_str().map(str::to_owned)
}

/// Returns the version in the user agent string that is embedded in `binary`.
fn detect_from_user_agent(binary: &Path) -> Option<Version> {
    for tail_size in BINARY_TAIL_SIZES {
        let tail = read_binary_tail(binary, tail_size).ok()?;
        if let Some(index) = memmem::rfind(&tail, USER_AGENT_PREFIX) {
            let start = index + USER_AGENT_PREFIX.len();
            let end = tail.len().min(start + MAX_USER_AGENT_BYTES);
            return parse_user_agent(&String::from_utf8_lossy(&tail[start..end]));
        }
        if (tail.len() as u64) < tail_size {
            break;
        }
    }
    None
}

/// Returns the last `byte_count` bytes of `binary`, or all of a shorter file.
fn read_binary_tail(binary: &Path, byte_count: u64) -> io::Result<Vec<u8>> {
    let mut file = File::open(binary)?;
    let offset = file.metadata()?.len().saturating_sub(byte_count);
    file.seek(SeekFrom::Start(offset))?;

    let mut tail = Vec::new();
    file.take(byte_count).read_to_end(&mut tail)?;
    Ok(tail)
}

/// Parses the `text` after [`USER_AGENT_PREFIX`]: `BUILD` on v1, and `CHANNEL/BUILD/cli` on v2.
fn parse_user_agent(text: &str) -> Option<Version> {
    let user_agent = text.split([' ', '\0']).next()?;
    match user_agent.strip_suffix("/cli") {
        Some(prefix) => Some(Version::V2.with_build(prefix.rsplit('/').next()?)),
        None => Version::from_build(user_agent),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn user_agent_form_decides_major_version_of_preview_build() {
        for (text, expected) in [
            ("1.19.5 --use-system-ca", Some("1.19.5")),
            ("latest/2.2.5/cli\0", Some("2.2.5")),
            ("0.0.0-dev-202601011200 --", Some("v1")),
            ("feature/x/0.0.0-feature-19000/cli --", Some("v2")),
            ("${version}", None),
        ] {
            let actual = parse_user_agent(text).map(Version::to_exact_string);
            assert_eq!(actual.as_deref(), expected, "{text}");
        }
    }
}
