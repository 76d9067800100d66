//! A compact notation for the guard's long lists of names.

/// A constant list of words, written as one string with a single space between words.
///
/// A word cannot contain a space, and no other character is special. To continue a list on the
/// next line, end the line with a space and a backslash.
#[derive(Clone, Copy)]
pub(super) struct WordList(pub(super) &'static str);

impl WordList {
    pub(super) fn iter(self) -> impl Iterator<Item = &'static str> {
        self.0.split(' ')
    }

    /// Returns whether one of the words equals `word`, case-sensitively.
    pub(super) fn contains(self, word: &str) -> bool {
        self.iter().any(|entry| entry == word)
    }
}
