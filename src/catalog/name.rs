//! Splits a model's name into its words and its version, so that names can be compared.

use itertools::Itertools;

/// Words that say how a model is offered, and not which model it is. `p` stands for a decimal point.
const NEUTRAL_WORDS: [&str; 8] = [
    "preview", "latest", "exp", "instruct", "it", "free", "internal", "p",
];
/// Words that mark an offer whose provider may train on the user's prompts.
const DATA_SHARING_WORDS: [&str; 2] = ["free", "contributor"];
/// Words that mark the smaller or faster model of a line.
const SMALL_MODEL_WORDS: [&str; 9] = [
    "mini",
    "nano",
    "flash",
    "lite",
    "haiku",
    "air",
    "small",
    "fast",
    "highspeed",
];
/// A longer number is a date or a parameter count, and not part of a version.
const MAX_VERSION_DIGITS: usize = 2;

pub(super) struct ModelName {
    /// The runs of letters and of digits in the name's last path segment, in lowercase.
    tokens: Vec<String>,
}

impl ModelName {
    pub(super) fn parse(name: &str) -> Self {
        let segment = name.rsplit('/').next().unwrap_or(name).to_lowercase();
        let runs = segment
            .chars()
            .chunk_by(|character| (character.is_alphabetic(), character.is_numeric()));
        let tokens = runs
            .into_iter()
            .filter(|((is_letter, is_digit), _)| *is_letter || *is_digit)
            .map(|(_, run)| run.collect())
            .collect();
        Self { tokens }
    }

    pub(super) fn has_word(&self, word: &str) -> bool {
        self.tokens.iter().any(|token| token == word)
    }

    /// The words that identify the line, such as `claude` and `opus`. After the first, a single
    /// letter is only a prefix or a unit of a number, as in `k2` or `70b`.
    pub(super) fn words(&self) -> Vec<&str> {
        let mut words = Vec::new();
        for token in self.iter_significant_tokens() {
            if token.starts_with(char::is_alphabetic) && (token.len() > 1 || words.is_empty()) {
                words.push(token);
            }
        }
        words
    }

    /// The first two numbers of the version, such as `[4, 5]`. A missing one is 0.
    fn version(&self) -> [u32; 2] {
        let short_tokens = self
            .tokens
            .iter()
            .filter(|token| token.len() <= MAX_VERSION_DIGITS);
        let mut numbers = short_tokens.filter_map(|token| token.parse().ok());
        [numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)]
    }

    /// Whether the name has a version, and a lower one than `other`.
    pub(super) fn is_older_than(&self, other: &Self) -> bool {
        self.version() != [0, 0] && self.version() < other.version()
    }

    /// Whether the names differ only in case, separators and neutral words.
    pub(super) fn is_same_model(&self, other: &Self) -> bool {
        self.iter_significant_tokens()
            .eq(other.iter_significant_tokens())
    }

    pub(super) fn shares_data(&self) -> bool {
        DATA_SHARING_WORDS.iter().any(|word| self.has_word(word))
    }

    pub(super) fn is_small(&self) -> bool {
        SMALL_MODEL_WORDS.iter().any(|word| self.has_word(word))
    }

    /// Whether it is a preview or an alias, either of which can change without notice.
    pub(super) fn is_unstable(&self) -> bool {
        ["preview", "latest", "exp"]
            .iter()
            .any(|word| self.has_word(word))
    }

    fn iter_significant_tokens(&self) -> impl Iterator<Item = &str> {
        let tokens = self.tokens.iter().map(String::as_str);
        tokens.filter(|token| !NEUTRAL_WORDS.contains(token))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_name_separates_words_from_version() {
        let name = ModelName::parse("vendor/Kimi-K2.7-code-20260612:free");
        assert_eq!(name.words(), ["kimi", "code"]);
        assert_eq!(name.version(), [2, 7]);
        assert!(name.shares_data());
    }

    #[test]
    fn same_model_ignores_separators_but_not_version() {
        let name = ModelName::parse("claude-haiku-4.5");
        assert!(name.is_same_model(&ModelName::parse("claude-haiku-4-5-preview")));
        assert!(!name.is_same_model(&ModelName::parse("claude-haiku-5-5")));
    }
}
