//! Ranks notes for a query with BM25.

use std::path::Path;

use super::note::Note;
use super::reader::ScannedNote;
use super::terms::{Term, fold_text, parse_terms};

/// BM25's `k1`: how quickly further matches of one term stop counting.
const SATURATION: f64 = 1.2;
/// BM25's `b`: how much a long note is discounted.
const LENGTH_DISCOUNT: f64 = 0.75;

pub(crate) struct Query {
    terms: Vec<Term>,
}

/// What ranking needs of one note.
pub(crate) struct TermStatistics {
    /// The frequency of each term of the query. A match in the summary counts again.
    frequencies: Vec<f64>,
    body_bytes: usize,
}

impl Query {
    pub(crate) fn parse(text: &str) -> Self {
        Self {
            terms: parse_terms(text),
        }
    }

    pub(crate) fn measure_note(&self, note: &Note) -> TermStatistics {
        let mut frequencies = vec![0.0; self.terms.len()];
        for text in [&note.note_type, &note.summary, &note.body] {
            let text = fold_text(text);
            for (frequency, term) in frequencies.iter_mut().zip(&self.terms) {
                *frequency += term.measure_frequency(&text);
            }
        }
        TermStatistics {
            frequencies,
            body_bytes: note.body.len(),
        }
    }

    /// Returns the paths of those `notes` that match a term, best first. Equal ones keep their order.
    pub(crate) fn rank_notes<'a>(
        &self,
        notes: &[ScannedNote<'a, TermStatistics>],
    ) -> Vec<&'a Path> {
        let note_count = notes.len() as f64;
        let total_bytes: usize = notes.iter().map(|note| note.measurement.body_bytes).sum();
        let average_bytes = (total_bytes as f64 / note_count).max(1.0);

        let mut rarities = Vec::new();
        for index in 0..self.terms.len() {
            let matches = notes
                .iter()
                .filter(|note| note.measurement.frequencies[index] > 0.0);
            let match_count = matches.count() as f64;
            rarities.push((1.0 + (note_count - match_count + 0.5) / (match_count + 0.5)).ln());
        }

        let mut matches = Vec::new();
        for note in notes {
            let score = note.measurement.compute_score(&rarities, average_bytes);
            if score > 0.0 {
                matches.push((score, note.path));
            }
        }
        matches.sort_by(|(left, _), (right, _)| right.total_cmp(left));
        matches.into_iter().map(|(_, path)| path).collect()
    }
}

impl TermStatistics {
    /// Returns the score for terms with `rarities`, which is 0 if none matches.
    fn compute_score(&self, rarities: &[f64], average_bytes: f64) -> f64 {
        let length_factor =
            1.0 - LENGTH_DISCOUNT + LENGTH_DISCOUNT * self.body_bytes as f64 / average_bytes;
        let mut score = 0.0;
        for (frequency, rarity) in self.frequencies.iter().zip(rarities) {
            score += rarity * frequency / (frequency + SATURATION * length_factor);
        }
        // A long note with every term ranks above a short one with a single term.
        let matched_terms = self
            .frequencies
            .iter()
            .filter(|frequency| **frequency > 0.0);
        score * matched_terms.count() as f64
    }
}
