//! Splits a query into terms, and measures how often a text has each, in any script.

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use itertools::Itertools;
use memchr::memmem::Finder;

/// The weight of a match at the start of a longer word, where a whole word has 1.
const PREFIX_WEIGHT: f64 = 0.5;
/// The weight of a match later in a word, as in `AuthService`.
const INFIX_WEIGHT: f64 = 0.2;
/// A shorter term matches inside too many unrelated words.
const MIN_INFIX_CHARACTERS: usize = 4;
const MIN_STEM_BYTES: usize = 4;
/// The English endings that a term loses, so that `tokens` finds `token`.
const SUFFIXES: &[&str] = &["ing", "ed", "es", "s"];

pub(super) struct Term {
    word: String,
    /// Finds `word` without its ending.
    stem_finder: Finder<'static>,
}

impl Term {
    fn new(word: String) -> Self {
        let stem = SUFFIXES
            .iter()
            .filter_map(|suffix| word.strip_suffix(suffix))
            .find(|stem| stem.len() >= MIN_STEM_BYTES)
            .unwrap_or(&word);
        Self {
            stem_finder: Finder::new(stem).into_owned(),
            word,
        }
    }

    /// Returns the weighted number of matches in `text`, a result of [`fold_text`].
    pub(super) fn measure_frequency(&self, text: &str) -> f64 {
        let offsets = self.stem_finder.find_iter(text.as_bytes());
        offsets
            .map(|offset| self.weigh_match(&text[..offset], &text[offset..]))
            .sum()
    }

    /// Returns the weight of the match with which `remainder` starts, after `preceding_text`.
    fn weigh_match(&self, preceding_text: &str, remainder: &str) -> f64 {
        if !self.word.starts_with(is_word_character) {
            return 1.0;
        }
        if preceding_text.ends_with(is_word_character) {
            let is_long = self.word.chars().count() >= MIN_INFIX_CHARACTERS;
            return if is_long { INFIX_WEIGHT } else { 0.0 };
        }
        match remainder.strip_prefix(&self.word) {
            Some(following_text) if !following_text.starts_with(is_word_character) => 1.0,
            _ => PREFIX_WEIGHT,
        }
    }
}

/// Returns the distinct terms of `query`: its words, and in a script that does not separate words,
/// each pair of adjacent characters. A query of only punctuation is one term.
pub(super) fn parse_terms(query: &str) -> Vec<Term> {
    let query = fold_text(query.trim());
    let mut words: Vec<String> = Vec::new();
    for token in query.split(is_separator) {
        for (is_unspaced, run) in &token
            .chars()
            .chunk_by(|character| is_unspaced_script(*character))
        {
            let characters: Vec<_> = run.collect();
            if is_unspaced && characters.len() > 1 {
                words.extend(characters.windows(2).map(String::from_iter));
            } else {
                words.push(String::from_iter(characters));
            }
        }
    }
    if words.is_empty() && !query.is_empty() {
        words.push(query);
    }
    words.into_iter().unique().map(Term::new).collect()
}

/// Returns `text` without differences of case, accents and Unicode form.
pub(super) fn fold_text(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut folded_text = String::with_capacity(text.len());
    for character in DecomposingNormalizerBorrowed::new_nfkd()
        .normalize(text)
        .chars()
    {
        match character {
            // Latin, Greek and Cyrillic accents, and the optional vowels of Hebrew and Arabic.
            '\u{300}'..='\u{36f}' | '\u{5b0}'..='\u{5bd}' | '\u{64b}'..='\u{652}' => {}
            'ς' => folded_text.push('σ'),
            'ı' => folded_text.push('i'),
            'ß' => folded_text.push_str("ss"),
            _ if character.is_ascii() => folded_text.push(character.to_ascii_lowercase()),
            _ => folded_text.extend(character.to_lowercase()),
        }
    }
    ComposingNormalizerBorrowed::new_nfc()
        .normalize(&folded_text)
        .into_owned()
}

fn is_separator(character: char) -> bool {
    character.is_whitespace()
        || character.is_ascii_punctuation()
        || matches!(character, '¡' | '¿' | '«' | '»' | '،' | '؟' | '।' | '\u{2010}'..='\u{206f}' | '\u{3001}'..='\u{3003}' | '\u{3008}'..='\u{301f}')
}

/// Whether `character` continues a word of a script that has spaces between words.
fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() && !is_unspaced_script(character)
}

/// Whether `character` is Thai, Lao, Tibetan, Burmese, Khmer, Japanese or Chinese, or is Korean, in
/// which particles are attached to words.
fn is_unspaced_script(character: char) -> bool {
    matches!(
        character,
        '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3005}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{20000}'..='\u{3ffff}'
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn has_match(query: &str, text: &str) -> bool {
        let text = fold_text(text);
        parse_terms(query)
            .iter()
            .any(|term| term.measure_frequency(&text) > 0.0)
    }

    #[test]
    fn query_matches_in_any_script() {
        for (query, text) in [
            ("tokens", "The token expires"),
            ("service", "Extract AuthService"),
            ("configuracion", "La CONFIGURACIÓN"),
            ("café", "cafe\u{301}"),
            ("БАЗА", "база данных"),
            ("οδος", "ΟΔΟΣ"),
            ("数据库迁移", "先迁移再重启数据库"),
            ("api", "使用ＡＰＩ网关"),
            ("캐시를", "캐시가 만료됨"),
            ("ข้อมูล", "ฐานข้อมูลช้า"),
            ("डेटाबेस", "नया डेटाबेस है"),
            ("++", "C++ build"),
        ] {
            assert!(has_match(query, text), "{query} in {text}");
        }
    }

    #[test]
    fn short_term_does_not_match_inside_word() {
        assert!(!has_match("log", "the catalog"));
    }
}
