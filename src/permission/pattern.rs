//! OpenCode's wildcard patterns.
//!
//! `*` matches any sequence of characters, `?` matches one character, and a trailing ` *` is
//! optional. A backslash is equivalent to a slash.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

const WILDCARDS: [char; 2] = ['*', '?'];

/// The suffix that also matches nothing, so that `git *` matches `git`.
const OPTIONAL_SUFFIX: &str = " *";

/// Returns whether `pattern` matches the whole of `text`.
pub(crate) fn matches_pattern(pattern: &str, text: &str) -> bool {
    iter_variants(pattern).any(|variant| matches_glob(variant, text, |_| true))
}

/// Returns whether the pattern `general` matches every text that the pattern `specific` matches.
pub(crate) fn covers_pattern(general: &str, specific: &str) -> bool {
    // Most pairs of rules differ in their first letter.
    let first_letter = general.bytes().next().filter(u8::is_ascii_alphabetic);
    if first_letter.is_some() && first_letter != specific.bytes().next() {
        return false;
    }
    iter_variants(specific).all(|specific| {
        iter_variants(general).any(|general| matches_glob(general, specific, |c| c != '*'))
    })
}

/// Returns whether some text may match both patterns. The result can be a false positive.
pub(crate) fn may_patterns_overlap(left: &str, right: &str) -> bool {
    if !left.contains(WILDCARDS) || !right.contains(WILDCARDS) {
        return matches_pattern(left, right) || matches_pattern(right, left);
    }

    let [left_prefix, right_prefix] = [left, right].map(get_literal_prefix);
    let [left_suffix, right_suffix] = [left, right].map(get_literal_suffix);
    (left_prefix.starts_with(right_prefix) || right_prefix.starts_with(left_prefix))
        && (left_suffix.ends_with(right_suffix) || right_suffix.ends_with(left_suffix))
}

/// Yields `pattern`, and then `pattern` without [`OPTIONAL_SUFFIX`] if it ends in that.
fn iter_variants(pattern: &str) -> impl Iterator<Item = &str> {
    [Some(pattern), pattern.strip_suffix(OPTIONAL_SUFFIX)]
        .into_iter()
        .flatten()
}

/// Returns whether `pattern` matches `text`, without special handling of [`OPTIONAL_SUFFIX`].
///
/// A `?` matches only the characters for which `matches_question_mark` is true.
fn matches_glob(pattern: &str, text: &str, matches_question_mark: impl Fn(char) -> bool) -> bool {
    let mut pattern_chars = pattern.chars();
    let mut text_chars = text.chars();
    // The positions in the pattern and the text after the most recent `*`.
    let mut backtrack_point = None;
    loop {
        let expected = pattern_chars.next();
        if expected == Some('*') {
            backtrack_point = Some((pattern_chars.clone(), text_chars.clone()));
            continue;
        }

        let is_match = match (expected, text_chars.next()) {
            (None, None) => return true,
            (Some('?'), Some(actual)) => matches_question_mark(actual),
            (Some('/' | '\\'), Some(actual)) => matches!(actual, '/' | '\\'),
            (expected, actual) => expected == actual,
        };
        if is_match {
            continue;
        }

        // Retry with the most recent `*` consuming one more character.
        let Some((pattern_after_star, text_after_star)) = &mut backtrack_point else {
            return false;
        };
        if text_after_star.next().is_none() {
            return false;
        }
        pattern_chars = pattern_after_star.clone();
        text_chars = text_after_star.clone();
    }
}

/// Returns the text before the first wildcard or backslash of `pattern`, without trailing spaces.
fn get_literal_prefix(pattern: &str) -> &str {
    let end = pattern.find(['*', '?', '\\']).unwrap_or(pattern.len());
    pattern[..end].trim_end_matches(' ')
}

/// Returns the text after the last wildcard or backslash of `pattern`.
fn get_literal_suffix(pattern: &str) -> &str {
    pattern.rsplit(['*', '?', '\\']).next().unwrap_or_default()
}

/// Indexes patterns by their literal prefix, so that a lookup need not test every pattern.
#[derive(Default)]
pub(super) struct PatternIndex<'a> {
    ids_by_prefix: HashMap<&'a str, Vec<usize>>,
    prefix_lengths: BTreeSet<usize>,
}

impl<'a> PatternIndex<'a> {
    pub(super) fn insert(&mut self, pattern: &'a str, id: usize) {
        let prefix = get_literal_prefix(pattern);
        self.prefix_lengths.insert(prefix.len());
        self.ids_by_prefix.entry(prefix).or_default().push(id);
    }

    /// Yields the IDs of the patterns whose literal prefix is a prefix of `text`.
    pub(super) fn find_candidates(&self, text: &str) -> impl Iterator<Item = usize> {
        // A prefix has no backslash, and its slashes also match backslashes.
        let text: Cow<str> = if text.contains('\\') {
            text.replace('\\', "/").into()
        } else {
            text.into()
        };
        self.prefix_lengths
            .range(..=text.len())
            .filter_map(move |length| self.ids_by_prefix.get(text.get(..*length)?))
            .flatten()
            .copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn find_candidates_backslash_in_text_matches_slash_in_prefix() {
        let mut index = PatternIndex::default();
        index.insert("docs/*", 7);

        assert_eq!(index.find_candidates(r"docs\a.md").collect::<Vec<_>>(), [7]);
    }

    #[test]
    fn may_patterns_overlap_different_separators_in_suffix_is_true() {
        assert!(may_patterns_overlap("*/a.md", r"*\a.md"));
    }
}
