//! Release numbers of the plugin, and ranges of them.

use std::fmt;
use std::str::FromStr;

use crate::host::VersionNumber;

/// The major, minor and patch number of a release of the plugin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PluginRelease(VersionNumber);

impl PluginRelease {
    /// The releases that omos has facts about, oldest first.
    #[rustfmt::skip]
    pub(crate) const KNOWN: &[Self] = &[
        release(2, 2, 24), release(2, 2, 25), release(3, 0, 0), release(3, 0, 1), release(3, 0, 2),
        release(3, 0, 3), release(3, 0, 4), release(3, 0, 5), release(3, 0, 6), release(3, 0, 7),
        release(3, 0, 8), release(3, 0, 9), release(3, 0, 10), release(3, 0, 11),
    ];
    pub(crate) const OLDEST: Self = Self::KNOWN[0];
    pub(crate) const NEWEST: Self = Self::KNOWN[Self::KNOWN.len() - 1];

    /// Returns the newest known release with the number `major`, or else its first release.
    pub(super) fn find_newest_in_major(major: u16) -> Self {
        let mut releases = Self::KNOWN.iter().copied();
        releases
            .rfind(|known| known.0.major == major)
            .unwrap_or(release(major, 0, 0))
    }
}

impl FromStr for PluginRelease {
    type Err = String;

    /// Parses an exact version, which may start with `=` or `v`. A prerelease counts as its release.
    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split(['-', '+']).next().unwrap_or(text);
        VersionNumber::parse(numbers.trim_start_matches(['=', 'v']))
            .map(Self)
            .ok_or_else(|| format!("expected an exact version, such as {}", Self::NEWEST))
    }
}

impl fmt::Display for PluginRelease {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

const fn release(major: u16, minor: u16, patch: u16) -> PluginRelease {
    PluginRelease(VersionNumber::new(major, minor, patch))
}

/// The releases from `start` up to, but not including, `end`. `None` is unbounded.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ReleaseRange {
    pub(crate) start: Option<PluginRelease>,
    pub(crate) end: Option<PluginRelease>,
}

pub(crate) const ALL_RELEASES: ReleaseRange = ReleaseRange {
    start: None,
    end: None,
};

/// Returns the range of the given release and all later ones.
pub(crate) const fn since(major: u16, minor: u16, patch: u16) -> ReleaseRange {
    ReleaseRange {
        start: Some(release(major, minor, patch)),
        end: None,
    }
}

/// Returns the range of the releases that are older than the given one.
pub(crate) const fn before(major: u16, minor: u16, patch: u16) -> ReleaseRange {
    ALL_RELEASES.before(major, minor, patch)
}

impl ReleaseRange {
    /// Returns this range without the given release and later ones.
    pub(crate) const fn before(mut self, major: u16, minor: u16, patch: u16) -> Self {
        self.end = Some(release(major, minor, patch));
        self
    }

    pub(crate) fn contains(self, release: PluginRelease) -> bool {
        self.start.is_none_or(|start| start <= release) && self.end.is_none_or(|end| release < end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exact_version_parses_with_prefix_or_suffix() {
        for text in ["3.0.10", "v3.0.10", "=3.0.10", "3.0.10-beta.1", "3.0.10+5"] {
            assert_eq!(text.parse(), Ok(release(3, 0, 10)), "{text}");
        }
    }

    #[test]
    fn tag_or_range_does_not_parse() {
        for text in [
            "",
            "latest",
            "^3.0.1",
            "3.0",
            "3.0.x",
            "3..1",
            "1.2.3.4",
            "3.0.99999999999",
        ] {
            assert!(text.parse::<PluginRelease>().is_err(), "{text}");
        }
    }

    #[test]
    fn range_includes_start_and_excludes_end() {
        let range = since(3, 0, 2).before(3, 0, 10);
        let matches = [1, 2, 9, 10].map(|patch| range.contains(release(3, 0, patch)));
        assert_eq!(matches, [false, true, true, false]);
    }
}
