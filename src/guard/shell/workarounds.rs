//! Workarounds for input that brush-parser misreads or takes too long to parse.

use brush_parser::Token;

use crate::guard::arg::is_name_char;
use crate::guard::word_list::WordList;

/// Tokens that may each open a level of recursion in brush-parser.
const OPENING_TOKENS: WordList = WordList("( { if while until for case coproc function ! [[");
const MAX_OPENING_TOKENS: usize = 512;
/// brush-parser's running time doubles with each open parenthesis or `case`.
const MAX_BACKTRACKING_DEPTH: usize = 8;
const MAX_SUBSCRIPT_BRACKETS: usize = 4;
const WORD_DELIMITERS: [char; 10] = [' ', '\t', '\n', ';', '&', '|', '<', '>', '(', ')'];
const CASE_TERMINATORS: [&str; 3] = [";;", ";&", ";;&"];

/// Inserts the optional `(` before each `case` pattern that follows a `$(` in `script`. Returns
/// `None` if there is no such pattern.
///
/// Without the `(`, brush-parser reads the pattern's `)` as the end of the enclosing `$(`.
pub(super) fn parenthesize_case_patterns(script: &str) -> Option<String> {
    let (head, tail) = script.split_at(script.find("$(")?);
    let mut rewritten = head.to_owned();
    let mut expects_in = false;
    let mut expects_pattern = false;

    for chunk in tail.split_inclusive(WORD_DELIMITERS) {
        let word = chunk.trim_end_matches(WORD_DELIMITERS);
        if expects_pattern && !chunk.trim().is_empty() {
            expects_pattern = false;
            if !word.is_empty() && word != "esac" {
                rewritten.push('(');
            }
        }
        rewritten.push_str(chunk);

        if word == "case" {
            expects_in = true;
        } else if word == "in" && expects_in {
            expects_in = false;
            expects_pattern = true;
        }
        if CASE_TERMINATORS
            .iter()
            .any(|terminator| rewritten.ends_with(terminator))
        {
            expects_pattern = true;
        }
    }
    (rewritten.len() > script.len()).then_some(rewritten)
}

/// Replaces the optional terminator before each `esac` in `tokens` with a newline.
///
/// After a `;;`, brush-parser reads `esac)` as one more pattern.
pub(super) fn remove_final_case_terminators(tokens: &mut [Token]) {
    let mut is_before_esac = false;
    for token in tokens.iter_mut().rev() {
        if token.to_str() == "\n" {
            continue;
        }
        if let Token::Operator(operator, _) = token
            && is_before_esac
            && CASE_TERMINATORS.contains(&operator.as_str())
        {
            "\n".clone_into(operator);
        }
        is_before_esac = token.to_str() == "esac";
    }
}

/// Returns whether brush-parser would recurse too deeply or backtrack too long on `tokens`.
pub(super) fn is_too_slow_to_parse(tokens: &[Token]) -> bool {
    let mut depth = 0_usize;
    let mut opening_count = 0;
    let mut has_case = false;

    for token in tokens.iter().map(Token::to_str) {
        has_case |= token == "case";
        match token {
            "(" | "case" => depth += 1,
            // After `case`, a `)` may end a pattern and close nothing.
            ")" if !has_case => depth = depth.saturating_sub(1),
            _ => {}
        }
        if OPENING_TOKENS.contains(token) {
            opening_count += 1;
        }

        if depth > MAX_BACKTRACKING_DEPTH
            || opening_count > MAX_OPENING_TOKENS
            || has_complex_subscript(token)
        {
            return true;
        }
    }
    false
}

/// Returns whether `word` starts with `name[` and has many opening brackets. brush-parser tries
/// every word as `name[index]=value`, and its grammar for the index backtracks.
fn has_complex_subscript(word: &str) -> bool {
    let after_name = word.trim_start_matches(is_name_char);
    after_name.len() < word.len()
        && after_name.starts_with('[')
        && after_name.matches(['[', '(', '{']).count() > MAX_SUBSCRIPT_BRACKETS
}
