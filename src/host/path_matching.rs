//! The ways in which OpenCode versions match paths.

/// The actions whose resources are paths.
pub(super) const PATH_ACTIONS: &[&str] = &["read", "edit", "external_directory"];

/// How a version matches the resources of [`PATH_ACTIONS`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum PathMatching {
    /// A path is text, like any other resource.
    Literal,
    /// A relative path also matches by its absolute form, a pattern's leading `./` is the working
    /// directory, and case is ignored on macOS.
    Resolved,
}

impl PathMatching {
    /// Whether case is ignored in the resources of `action`. `os` is a value of
    /// [`std::env::consts::OS`].
    pub(crate) fn ignores_case(self, os: &str, action: &str) -> bool {
        os == "windows" || (os == "macos" && self.resolves_paths_of(action))
    }

    pub(super) fn resolves_paths_of(self, action: &str) -> bool {
        self == Self::Resolved && PATH_ACTIONS.contains(&action)
    }
}

#[cfg(test)]
mod tests {
    use super::PathMatching::{Literal, Resolved};

    #[test]
    fn case_sensitivity_depends_on_system_version_and_action() {
        for (matching, os, action, expected) in [
            (Literal, "windows", "bash", true),
            (Literal, "macos", "edit", false),
            (Resolved, "macos", "edit", true),
            (Resolved, "macos", "shell", false),
            (Resolved, "linux", "edit", false),
        ] {
            assert_eq!(matching.ignores_case(os, action), expected, "{os} {action}");
        }
    }
}
