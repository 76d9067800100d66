//! The versions of OpenCode.

use std::fmt;
use std::str::FromStr;

/// The newest releases of v1 and v2 that the host tests run on.
const NEWEST_TESTED_V1: VersionNumber = VersionNumber::new(1, 19, 6);
const NEWEST_TESTED_V2: VersionNumber = VersionNumber::new(2, 8, 1);

/// A version of OpenCode: its major version and, if known, its exact number. The
/// [`capabilities`](super::capabilities) table lists the differences.
///
/// It displays as `v1` or `v2`. [`to_exact_string`](Self::to_exact_string) gives the number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Version {
    pub(super) major: Major,
    number: Option<VersionNumber>,
}

/// A major version. Releases before 1.0 count as v1, and releases after 2.x as v2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Major {
    V1,
    V2,
}

/// The exact number of a release, such as 2.8.1. Numbers are ordered from oldest to newest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct VersionNumber {
    pub(crate) major: u16,
    pub(crate) minor: u16,
    pub(crate) patch: u16,
}

/// The error for text that is not a [`Version`].
#[derive(Debug, thiserror::Error)]
#[error("expected {}", Version::SYNTAX)]
pub(crate) struct ParseVersionError;

impl Version {
    /// v1, with an unknown number.
    pub(crate) const V1: Self = Self::from_major(Major::V1);
    /// v2, with an unknown number.
    pub(crate) const V2: Self = Self::from_major(Major::V2);
    pub(crate) const ALL: [Self; 2] = [Self::V1, Self::V2];

    /// A noun phrase for the text that [`parse`](Self::parse) accepts.
    pub(crate) const SYNTAX: &str = "`v1`, `v2`, or an exact version such as `2.8.1`";

    const fn from_major(major: Major) -> Self {
        Self {
            major,
            number: None,
        }
    }

    /// Parses `v1`, `v2`, or an exact version with an optional `v` prefix.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        match text {
            "v1" => Some(Self::V1),
            "v2" => Some(Self::V2),
            _ => VersionNumber::parse(text.strip_prefix('v').unwrap_or(text)).map(Self::from),
        }
    }

    /// Parses the version that a build reports. A prerelease, such as `2.9.0-rc.1`, gives only the
    /// major version.
    pub(super) fn from_build(build: &str) -> Option<Self> {
        let release = build.split(['-', '+']).next()?;
        let version = Self::from(VersionNumber::parse(release.trim_start_matches('v'))?);
        Some(if release == build {
            version
        } else {
            version.to_major()
        })
    }

    /// Returns this major version with the exact number in `build`, if that is one of its releases.
    /// The previews of every major version are numbered `0.0.0-CHANNEL-N`.
    pub(crate) fn with_build(self, build: &str) -> Self {
        Self::from_build(build)
            .filter(|version| version.major == self.major)
            .unwrap_or(self)
    }

    /// The exact number, or `None` if only the major version is known.
    pub(crate) fn number(self) -> Option<VersionNumber> {
        self.number
    }

    /// Returns [`V1`](Self::V1) or [`V2`](Self::V2), without the exact number.
    pub(crate) fn to_major(self) -> Self {
        Self::from_major(self.major)
    }

    /// Returns the exact number if it is known, and otherwise `v1` or `v2`.
    pub(crate) fn to_exact_string(self) -> String {
        self.number
            .map_or_else(|| self.to_string(), |number| number.to_string())
    }

    /// Returns the major version that `self` does not belong to.
    pub(crate) fn other(self) -> Self {
        match self.major {
            Major::V1 => Self::V2,
            Major::V2 => Self::V1,
        }
    }

    /// Returns a notice if this version is newer than every tested release of its major version.
    pub(crate) fn describe_untested_release(self) -> Option<String> {
        let newest_tested = match self.major {
            Major::V1 => NEWEST_TESTED_V1,
            Major::V2 => NEWEST_TESTED_V2,
        };
        let number = self.number.filter(|number| *number > newest_tested)?;
        Some(format!(
            "OpenCode {number} is newer than any version that omos was tested on, and is treated \
             as {newest_tested}"
        ))
    }
}

impl From<VersionNumber> for Version {
    fn from(number: VersionNumber) -> Self {
        Self {
            major: if number.major < 2 {
                Major::V1
            } else {
                Major::V2
            },
            number: Some(number),
        }
    }
}

impl FromStr for Version {
    type Err = ParseVersionError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text).ok_or(ParseVersionError)
    }
}

impl TryFrom<String> for Version {
    type Error = ParseVersionError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self.major {
            Major::V1 => "v1",
            Major::V2 => "v2",
        })
    }
}

impl VersionNumber {
    pub(crate) const fn new(major: u16, minor: u16, patch: u16) -> Self {
        Self {
            major,
            minor,
            patch,
        }
    }

    /// Parses `MAJOR.MINOR.PATCH`. Returns `None` for a prerelease, whose behavior is unknown.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        if text.contains('+') {
            return None;
        }
        let mut parts = text.splitn(3, '.').map(|part| part.parse().ok());
        Some(Self::new(parts.next()??, parts.next()??, parts.next()??))
    }
}

impl serde::Serialize for VersionNumber {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Display for VersionNumber {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_valid_text_keeps_major_and_number() {
        for (text, major, exact) in [
            ("v1", "v1", "v1"),
            ("0.15.2", "v1", "0.15.2"),
            ("v2.8.1", "v2", "2.8.1"),
            ("10.0.0", "v2", "10.0.0"),
        ] {
            let version = Version::parse(text).unwrap();

            assert_eq!(version.to_string(), major);
            assert_eq!(version.to_exact_string(), exact);
        }
    }

    #[test]
    fn parse_invalid_text_returns_none() {
        for text in ["", "v3", "2", "2.8", "2.8.1.0", "2.+8.1", "2.8.99999999"] {
            assert_eq!(Version::parse(text), None, "{text}");
        }
    }
}
