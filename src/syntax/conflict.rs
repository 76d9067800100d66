//! Finds the conflict markers that a Git merge leaves in a file, and extracts both sides.

use std::ops::Range;

const START_MARKER: &str = "<<<<<<<";
const BASE_MARKER: &str = "|||||||";
const SEPARATOR: &str = "=======";
const END_MARKER: &str = ">>>>>>>";

/// The part of a conflicted file that a line belongs to.
#[derive(Clone, Copy, PartialEq)]
enum Section {
    Common,
    Ours,
    Base,
    Theirs,
}

/// Returns the range of the first marker in `text` that starts a conflict.
pub(crate) fn find_conflict_marker(text: &str) -> Option<Range<usize>> {
    let (start, _) = text
        .match_indices(START_MARKER)
        .find(|(offset, _)| *offset == 0 || text[..*offset].ends_with('\n'))?;
    Some(start..start + START_MARKER.len())
}

/// Returns our and their version of `text`, or `None` if it has no conflict. The lines after a
/// start marker that is never closed belong to both.
pub(crate) fn split_conflict(text: &str) -> Option<[String; 2]> {
    find_conflict_marker(text)?;
    let mut ours = String::new();
    let mut theirs = String::new();
    let mut section = Section::Common;
    let mut conflict_start = 0;
    for line in text.split_inclusive('\n') {
        match line.get(..START_MARKER.len()) {
            Some(START_MARKER) => {
                section = Section::Ours;
                conflict_start = ours.len();
            }
            Some(BASE_MARKER) => section = Section::Base,
            Some(SEPARATOR) => section = Section::Theirs,
            Some(END_MARKER) => section = Section::Common,
            _ => {
                if matches!(section, Section::Common | Section::Ours) {
                    ours.push_str(line);
                }
                if matches!(section, Section::Common | Section::Theirs) {
                    theirs.push_str(line);
                }
            }
        }
    }
    if section == Section::Ours {
        theirs.push_str(&ours[conflict_start..]);
    }
    Some([ours, theirs])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn split_diff3_conflict_omits_base() {
        let text = "a\n<<<<<<< HEAD\r\nb\n||||||| base\nc\n=======\r\nd\n>>>>>>> other\ne\n";
        assert_eq!(split_conflict(text).unwrap(), ["a\nb\ne\n", "a\nd\ne\n"]);
    }

    #[test]
    fn split_unclosed_conflict_returns_equal_sides() {
        assert_eq!(
            split_conflict("a\n<<<<<<< HEAD\nb\n").unwrap(),
            ["a\nb\n", "a\nb\n"]
        );
    }

    #[test]
    fn split_marker_inside_line_returns_none() {
        assert_eq!(split_conflict("\"<<<<<<< HEAD\"\n"), None);
    }
}
