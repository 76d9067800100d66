//! Package IDs, and selectors of a version.

use std::fmt;
use std::str::FromStr;

use nodejs_semver::Version;

const MAX_PART_LENGTH: usize = 64;

/// A valid `publisher/name`, which is also safe as a relative path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct PackageId(String);

impl PackageId {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether `text`, an item of a config's list, is this ID.
    pub(crate) fn matches(&self, text: &str) -> bool {
        text.trim().eq_ignore_ascii_case(&self.0)
    }
}

impl FromStr for PackageId {
    type Err = String;

    /// Parses `text`, ignoring case and surrounding whitespace.
    fn from_str(text: &str) -> Result<Self, String> {
        let id = text.trim().to_ascii_lowercase();
        match id.split_once('/') {
            Some((publisher, name)) if is_valid_part(publisher) && is_valid_part(name) => {
                Ok(Self(id))
            }
            _ => Err("a package ID has the form PUBLISHER/NAME".to_owned()),
        }
    }
}

impl fmt::Display for PackageId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

fn is_valid_part(part: &str) -> bool {
    part.len() <= MAX_PART_LENGTH
        && part.starts_with(|character: char| character.is_ascii_alphanumeric())
        && part
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "._-".contains(character))
}

/// Parses an exact SemVer version in its canonical spelling, which is safe as a file name.
pub(super) fn parse_version(text: &str) -> Result<Version, String> {
    Version::parse(text)
        .ok()
        .filter(|version| version.to_string() == text)
        .ok_or_else(|| format!("`{text}` is not an exact version, such as 1.0.0"))
}

/// `ID` or `ID@VERSION`.
#[derive(Clone, Debug)]
pub(crate) struct Selector {
    pub(crate) id: PackageId,
    /// `None` selects the highest compatible version.
    pub(crate) version: Option<Version>,
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (id, version) = match text.split_once('@') {
            Some((id, version)) => (id, Some(parse_version(version.trim())?)),
            None => (text, None),
        };
        Ok(Self {
            id: id.parse()?,
            version,
        })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.version {
            Some(version) => write!(formatter, "{}@{version}", self.id),
            None => self.id.fmt(formatter),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selector_is_normalized_and_never_leaves_its_directory() {
        let selector: Selector = " Acme/Linter@1.2.0-rc.1 ".parse().unwrap();
        assert_eq!(selector.to_string(), "acme/linter@1.2.0-rc.1");
        for text in [
            "linter",
            "../x",
            "a/..",
            "a/b/c",
            "a/b@^1.0.0",
            "a/b@v1.0.0",
            "a/b@1.0.0/..",
        ] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
