//! Suggests the intended name for a misspelled one.

use crate::text::format_list;

/// A name may differ by one edit for every this many characters, and always by at least one.
const CHARS_PER_EDIT: usize = 3;
const MAX_EDIT_DISTANCE: usize = 4;

/// The maximum edit distance of a suggestion that may be applied automatically.
const MAX_CONFIDENT_DISTANCE: usize = 2;

/// How many separators a name may add or omit in addition to its edits.
const MAX_SEPARATOR_DIFFERENCE: usize = 3;

/// A known name that is similar to a misspelled one. Candidates sort from best to worst.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate<'a> {
    distance: usize,
    pub(super) name: &'a str,
}

/// Returns those of `known_names` that are similar but not equal to `input`, best first.
///
/// The comparison ignores case and separators.
pub(super) fn rank_candidates<'a>(
    input: &str,
    known_names: impl IntoIterator<Item = &'a str>,
) -> Vec<Candidate<'a>> {
    let max_distance = (input.chars().count() / CHARS_PER_EDIT).clamp(1, MAX_EDIT_DISTANCE);
    let normalized_input = normalize_name(input);

    let mut candidates = Vec::new();
    for name in known_names {
        let length_difference = name.len().abs_diff(input.len());
        if name == input || length_difference > max_distance + MAX_SEPARATOR_DIFFERENCE {
            continue;
        }
        let distance = strsim::osa_distance(&normalized_input, &normalize_name(name));
        if distance <= max_distance {
            candidates.push(Candidate { distance, name });
        }
    }
    candidates.sort_unstable();
    candidates.dedup();
    candidates
}

/// Converts `name` to lowercase and removes its separators.
fn normalize_name(name: &str) -> String {
    name.to_lowercase().replace(['-', '_', ' '], "")
}

/// Returns the best of the ranked `candidates`, unless it is tied or exceeds
/// [`MAX_CONFIDENT_DISTANCE`].
pub(super) fn select_unique_candidate<'a>(candidates: &[Candidate<'a>]) -> Option<&'a str> {
    match candidates {
        [best, second, ..] if best.distance == second.distance => None,
        [best, ..] if best.distance <= MAX_CONFIDENT_DISTANCE => Some(best.name),
        _ => None,
    }
}

/// Returns the one of `known_names` that is most similar to `input`, if any is similar.
pub(crate) fn find_closest_name<'a>(
    input: &str,
    known_names: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    rank_candidates(input, known_names)
        .first()
        .map(|candidate| candidate.name)
}

/// Returns the one of `known_names` that `input` is unambiguously a typo of.
pub(crate) fn find_unique_suggestion<'a>(
    input: &str,
    known_names: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    select_unique_candidate(&rank_candidates(input, known_names))
}

/// Formats a hint that suggests the closest of `known_names` to `input`, or else lists them.
pub(crate) fn format_suggestion<'a>(
    input: &str,
    known_names: impl IntoIterator<Item = &'a str> + Clone,
) -> String {
    if let Some(name) = find_closest_name(input, known_names.clone()) {
        return format!("did you mean `{name}`?");
    }

    let choices = format_list(known_names);
    if choices.is_empty() {
        "none is defined".to_owned()
    } else {
        format!("choose one of {choices}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn closest_name_ignores_case_and_separators() {
        assert_eq!(
            find_closest_name("Max_Retries", ["model", "maxRetries"]),
            Some("maxRetries")
        );
        assert_eq!(find_closest_name("timeout", ["model", "maxRetries"]), None);
    }

    #[test]
    fn tied_candidates_have_no_unique_suggestion() {
        assert_eq!(find_unique_suggestion("modes", ["model", "mode"]), None);
        assert_eq!(
            find_unique_suggestion("modle", ["model", "model"]),
            Some("model")
        );
    }
}
