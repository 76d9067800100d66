//! Parses shell text into a small syntax tree that holds only what a verdict depends on.

mod ast;
mod lower;
mod source_text;
mod timeout;
mod word;
mod workarounds;

use brush_parser::ParserOptions;
use brush_parser::ast::Program;

pub(super) use ast::{
    Assignment, LoopVariable, Node, Redirect, RedirectKind, SimpleCommand, Word, WordPart,
    is_plain_text,
};
pub(super) use timeout::run_with_timeout;

const MAX_LINE_BYTES: usize = 64 << 10;
/// The limit on the total size of a line and of all scripts that are nested in it.
const MAX_PARSED_BYTES: usize = 512 << 10;
/// What each script adds to the parsed size besides its text, so that tiny scripts are not free.
const SCRIPT_OVERHEAD_BYTES: usize = 32;
/// The limit on `$(`, `${` and `$[`, each of which may open a level of recursion in brush-parser.
/// Those in a here-document count too, and a script that is written with one contains many.
const MAX_EXPANSIONS: usize = 2048;
const MAX_NESTING_DEPTH: usize = 48;

/// Why a line could not be parsed. The message is used as the reason for the verdict.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(super) enum ParseError {
    #[error("it does not parse as a shell line")]
    Syntax,
    #[error("it is longer than {} KiB", MAX_LINE_BYTES >> 10)]
    TooLong,
    #[error("it is too complex to classify")]
    TooComplex,
    #[error("it takes too long to parse")]
    Timeout,
    #[error("omos could not start a thread to parse it")]
    ThreadSpawn,
}

type ParseResult<T> = Result<T, ParseError>;

/// Parses one line and the scripts nested in it, with limits that apply to all of them together.
///
/// Use it only inside [`run_with_timeout`].
#[derive(Default)]
pub(super) struct Parser {
    depth: usize,
    parsed_bytes: usize,
}

impl Parser {
    /// Parses `text` as Bash. Fails if it is invalid or exceeds a limit.
    pub(super) fn parse_script(&mut self, text: &str) -> ParseResult<Node> {
        match self.parse_and_lower(text) {
            Err(ParseError::Syntax)
                if let Some(rewritten) = workarounds::parenthesize_case_patterns(text) =>
            {
                // A `(` may have been inserted into quoted text, so the result must not be safe.
                let script = self.parse_and_lower(&rewritten)?;
                Ok(Node::Sequence(vec![script, Node::opaque()]))
            }
            result => result,
        }
    }

    fn parse_and_lower(&mut self, text: &str) -> ParseResult<Node> {
        let program = self.parse_program(text)?;
        lower::lower_program(self, text, &program)
    }

    /// Runs brush-parser on `text`, unless that would exceed a limit.
    fn parse_program(&mut self, text: &str) -> ParseResult<Program> {
        if text.len() > MAX_LINE_BYTES {
            return Err(ParseError::TooLong);
        }
        self.parsed_bytes += text.len() + SCRIPT_OVERHEAD_BYTES;
        if self.parsed_bytes > MAX_PARSED_BYTES || count_expansions(text) > MAX_EXPANSIONS {
            return Err(ParseError::TooComplex);
        }

        // A `<<''` here-document ends at an empty line, and a trailing backslash consumes the
        // first newline.
        let terminated = format!("{text}\n\n\n");
        let options = ParserOptions::default();
        let mut tokens =
            brush_parser::uncached_tokenize_str(&terminated, &options.tokenizer_options())
                .map_err(|_| ParseError::Syntax)?;
        if workarounds::is_too_slow_to_parse(&tokens) {
            return Err(ParseError::TooComplex);
        }

        workarounds::remove_final_case_terminators(&mut tokens);
        brush_parser::parse_tokens(&tokens, &options).map_err(|_| ParseError::Syntax)
    }

    /// Calls `parse` one nesting level deeper. Fails beyond [`MAX_NESTING_DEPTH`].
    fn parse_nested<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<T> {
        if self.depth == MAX_NESTING_DEPTH {
            return Err(ParseError::TooComplex);
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }
}

fn count_expansions(text: &str) -> usize {
    text.as_bytes()
        .windows(2)
        .filter(|pair| matches!(pair, [b'$', b'(' | b'{' | b'[']))
        .count()
}
