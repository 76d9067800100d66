//! Matches one path component against a table pattern or a shell glob.

use glob::{MatchOptions, Pattern};

use crate::guard::arg::WILDCARD_STARTS;

/// A longer glob is approximated, which bounds the time to match it.
const MAX_GLOB_LENGTH: usize = 64;
/// The number of literal characters from which a glob counts as targeting a particular name.
const MIN_SPECIFIC_CHARS: usize = 3;

/// Returns whether `name` matches `pattern`, one component of a pattern in `tables`.
pub(super) fn matches_table_component(pattern: &str, name: &str) -> bool {
    let Some((prefix, after_star)) = pattern.split_once('*') else {
        return pattern == name;
    };
    let Some(rest) = name.strip_prefix(prefix) else {
        return false;
    };
    match after_star.strip_suffix('*') {
        Some(infix) => rest.contains(infix),
        None => rest.ends_with(after_star),
    }
}

/// Returns whether the shell may expand `glob` to `name`. Only a literal dot matches a leading one.
pub(super) fn matches_shell_glob(glob: &str, name: &str) -> bool {
    let options = MatchOptions {
        require_literal_leading_dot: true,
        ..MatchOptions::new()
    };
    Pattern::new(&convert_shell_glob(glob)).is_ok_and(|pattern| pattern.matches_with(name, options))
}

/// Converts `glob` to the syntax of the `glob` crate. If it is too long or has a character class
/// such as `[[:alpha:]]`, everything from its first wildcard is replaced by `*`.
fn convert_shell_glob(glob: &str) -> String {
    let is_unsupported = glob.contains("[:") || glob.len() > MAX_GLOB_LENGTH;
    let mut converted = match glob.find(WILDCARD_STARTS) {
        Some(offset) if is_unsupported => format!("{}*", &glob[..offset]),
        _ => glob.replace("[^", "[!"),
    };
    while converted.contains("**") {
        converted = converted.replace("**", "*");
    }
    converted
}

/// Returns whether `glob` targets a particular name, as `id_*` does, rather than all files of a
/// directory or of a type, as `*` and `*.json` do.
pub(super) fn is_specific_glob(glob: &str) -> bool {
    let stem = if glob.starts_with('*') {
        glob.split('.').next().unwrap_or_default()
    } else {
        glob
    };
    let literal_count = stem
        .chars()
        .filter(|c| c.is_alphanumeric() || matches!(c, '.' | '_'))
        .count();
    literal_count >= MIN_SPECIFIC_CHARS && !glob.starts_with('[')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn table_component_supports_one_or_two_stars() {
        assert!(matches_table_component("secrets.y*ml", "secrets.yaml"));
        assert!(matches_table_component("*.so*", "libc.so.6"));
        assert!(!matches_table_component("*.pem", "key.pem.txt"));
    }

    #[test]
    fn shell_glob_requires_literal_leading_dot() {
        assert!(matches_shell_glob(".e*", ".env"));
        assert!(!matches_shell_glob("*", ".env"));
    }

    #[test]
    fn character_class_matches_any_suffix() {
        assert!(matches_shell_glob(".e[[:digit:]]x", ".env"));
    }
}
