//! Heuristics that distinguish a typo from a deliberate name that resembles a known one.

/// Up to this length, substituting one letter of a word produces a distinct name.
const MAX_SHORT_WORD_LENGTH: usize = 5;
/// Below this length, two edits produce a distinct name.
const MIN_LONG_NAME_LENGTH: usize = 10;

/// Whether `left` and `right` have the same digits, and the same letters directly after digits.
/// Names that differ there, such as `gpt-4` and `gpt-4o`, are distinct.
pub(crate) fn has_same_version(left: &str, right: &str) -> bool {
    extract_version_chars(left) == extract_version_chars(right)
}

fn extract_version_chars(name: &str) -> Vec<u8> {
    let digits = name.bytes().filter(u8::is_ascii_digit);
    let suffix_letters = name
        .as_bytes()
        .windows(2)
        .filter(|pair| pair[0].is_ascii_digit() && pair[1].is_ascii_alphabetic())
        .map(|pair| pair[1].to_ascii_lowercase());
    digits.chain(suffix_letters).collect()
}

/// Whether the user-chosen `name` may be deliberate although it resembles `suggestion`.
///
/// One substituted letter in a short word makes a new name (`mysql` and `mssql`, `team-a` and
/// `team-b`), and so do two edits in a longer one (`github` and `gitlab`).
pub(crate) fn may_be_distinct_name(name: &str, suggestion: &str) -> bool {
    let mut word_pairs = name.split(is_separator).zip(suggestion.split(is_separator));
    if word_pairs.any(|(left, right)| is_short_word_variant(left, right)) {
        return true;
    }
    name.len() < MIN_LONG_NAME_LENGTH
        && strsim::osa_distance(&normalize_name(name), &normalize_name(suggestion)) > 1
}

fn is_separator(character: char) -> bool {
    !character.is_alphanumeric()
}

fn normalize_name(name: &str) -> String {
    name.to_lowercase().replace(is_separator, "")
}

/// Whether two short words differ in exactly one letter. One vowel for another is still a typo,
/// unless the words have only one or two letters.
fn is_short_word_variant(left: &str, right: &str) -> bool {
    if left.len() != right.len() || left.len() > MAX_SHORT_WORD_LENGTH {
        return false;
    }
    let differences: Vec<_> = left
        .bytes()
        .zip(right.bytes())
        .filter(|(left, right)| !left.eq_ignore_ascii_case(right))
        .collect();
    let [(left_letter, right_letter)] = differences[..] else {
        return false;
    };

    let is_vowel_typo =
        left.len() > 2 && b"aeiou".contains(&left_letter) && b"aeiou".contains(&right_letter);
    !is_vowel_typo
}

/// Whether the names differ in length and in their first letter. Extra leading characters make a
/// distinct name: `preact` and `react`, `qt-ui` and `tui`.
pub(crate) fn differs_in_prefix(name: &str, suggestion: &str) -> bool {
    name.len() != suggestion.len() && get_initial(name) != get_initial(suggestion)
}

fn get_initial(name: &str) -> Option<char> {
    name.chars()
        .next()
        .map(|initial| initial.to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_with_suffix_letter_differs() {
        assert!(!has_same_version("gpt-4", "gpt-4o"));
        assert!(has_same_version("gtp-4o", "gpt-4O"));
    }

    #[test]
    fn name_with_substituted_letters_may_be_distinct() {
        assert!(may_be_distinct_name("mssql", "mysql"));
        assert!(may_be_distinct_name("gitlab", "github"));
    }

    #[test]
    fn name_with_wrong_vowel_or_transposition_is_typo() {
        assert!(!may_be_distinct_name("werk", "work"));
        assert!(!may_be_distinct_name("wrok", "work"));
    }
}
