//! Masks the secrets in a text that arrives in pieces, where a secret can span several.

use super::known::{Redactor, is_word_boundary};
use super::{SecretMatch, find_secrets, mask_matches, merge_overlapping_matches};

/// How much released text is kept, so that the key or header before a secret is still seen.
const CONTEXT_BYTES: usize = 8192;
/// The length at which a word is released although it has not ended.
const MAX_WORD_BYTES: usize = 65_536;

#[derive(Default)]
pub(crate) struct StreamMasker {
    /// The end of the released text, followed by the text that is held back.
    text: String,
    released_length: usize,
}

impl StreamMasker {
    /// Appends `piece`, and returns the masked text up to the end of the last complete word.
    pub(crate) fn push_text(&mut self, piece: &str, redactor: &Redactor) -> String {
        self.text.push_str(piece);
        if self.text.len() - self.released_length > MAX_WORD_BYTES {
            return self.flush_text(redactor);
        }
        let words = self.text.trim_end_matches(|c| !is_word_boundary(c));
        let end = words.len() - redactor.measure_incomplete_secret(words);
        self.release_text(end, redactor)
    }

    /// Returns the masked text that is still held back.
    pub(crate) fn flush_text(&mut self, redactor: &Redactor) -> String {
        self.release_text(self.text.len(), redactor)
    }

    fn release_text(&mut self, end: usize, redactor: &Redactor) -> String {
        if end <= self.released_length {
            return String::new();
        }
        let mut secrets = find_secrets(&self.text);
        for range in redactor.find_ranges(&self.text) {
            secrets.push(SecretMatch::without_key(&self.text, range));
        }
        let masked = mask_matches(&self.text, &merge_overlapping_matches(secrets));
        let released = masked[self.released_length..end].to_owned();

        let context_start = self
            .text
            .floor_char_boundary(end.saturating_sub(CONTEXT_BYTES));
        self.text.drain(..context_start);
        self.released_length = end - context_start;
        released
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::redact::KnownSecrets;

    #[test]
    fn push_text_any_piece_size_masks_same_text() {
        let mut secrets = KnownSecrets::default();
        secrets.add_dotenv("DB_PASSWORD='tiger 9fine lantern'");
        let redactor = Redactor::new(secrets);
        let text: Vec<_> = "语言 api_key = k8Zq41mmPx7Rt2 or tiger 9fine lantern, tiger end"
            .chars()
            .collect();

        for piece_size in 1..text.len() {
            let mut masker = StreamMasker::default();
            let mut output = String::new();
            for piece in text.chunks(piece_size) {
                output += &masker.push_text(&String::from_iter(piece), &redactor);
            }
            output += &masker.flush_text(&redactor);
            assert_eq!(
                output,
                "语言 api_key = ************** or *******************, tiger end"
            );
        }
    }
}
