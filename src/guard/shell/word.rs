//! Splits one shell word into text, variables and substitutions.
//!
//! brush-parser's word grammar does not support here-documents. In `"$(cat <<'EOF' ... EOF)"`, the
//! usual way to write a commit message, it ends the substitution at the first `)` of the message
//! and parses the rest as code.

use super::ast::{Word, WordPart};
use super::{ParseError, ParseResult, Parser};
use crate::guard::arg::{UNKNOWN, is_name_char};

/// The special parameters with a one-character name, apart from the digits.
const SPECIAL_PARAMETERS: &str = "@*#?-$!";
/// The characters besides digits that an arithmetic expression without variables may contain.
const ARITHMETIC_OPERATORS: &str = " +-*/%()<>";

impl Parser {
    /// Parses `text` as one word of a command.
    pub(super) fn parse_word(&mut self, text: &str) -> ParseResult<Word> {
        self.parse_nested(|parser| WordScanner::new(parser, text, Quoting::Unquoted).scan_word())
    }

    /// Parses `text` like the body of a here-document: substitutions run, and quotes are literal.
    pub(super) fn parse_here_document(&mut self, text: &str) -> ParseResult<Word> {
        self.parse_nested(|parser| {
            WordScanner::new(parser, text, Quoting::HereDocument).scan_word()
        })
    }
}

/// The quoting context at the scanner's position.
#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    Unquoted,
    DoubleQuoted,
    /// Like `DoubleQuoted`, but `"` is an ordinary character.
    HereDocument,
}

/// Consumes `remaining` and appends what it finds to `word`.
struct WordScanner<'a> {
    parser: &'a mut Parser,
    remaining: &'a str,
    quoting: Quoting,
    word: Word,
}

impl<'a> WordScanner<'a> {
    fn new(parser: &'a mut Parser, text: &'a str, quoting: Quoting) -> Self {
        Self {
            parser,
            remaining: text,
            quoting,
            word: Vec::new(),
        }
    }

    fn scan_word(mut self) -> ParseResult<Word> {
        while let Some(c) = self.consume_char() {
            match (c, self.quoting) {
                ('\\', _) => self.scan_escape(),
                ('\'', Quoting::Unquoted) => self.scan_single_quoted()?,
                ('"', Quoting::Unquoted) => self.switch_quoting(Quoting::DoubleQuoted),
                ('"', Quoting::DoubleQuoted) => self.switch_quoting(Quoting::Unquoted),
                ('`', _) => self.scan_backticks()?,
                ('$', _) => self.scan_expansion()?,
                // An extended glob in Bash, and in zsh a glob qualifier, which can run code.
                ('(', Quoting::Unquoted) => self.word.push(WordPart::opaque()),
                _ => self.push_text(c.encode_utf8(&mut [0; 4]), self.is_quoted()),
            }
        }
        Ok(self.word)
    }

    fn is_quoted(&self) -> bool {
        self.quoting != Quoting::Unquoted
    }

    fn peek_char(&self) -> Option<char> {
        self.remaining.chars().next()
    }

    fn consume_char(&mut self) -> Option<char> {
        let c = self.peek_char()?;
        self.consume_bytes(c.len_utf8());
        Some(c)
    }

    fn consume_bytes(&mut self, length: usize) -> &'a str {
        let (consumed, remaining) = self.remaining.split_at(length);
        self.remaining = remaining;
        consumed
    }

    /// Consumes the next unescaped `delimiter`, and returns the text before it.
    fn consume_until(&mut self, delimiter: char) -> ParseResult<&'a str> {
        let start = self.remaining;
        loop {
            let length = start.len() - self.remaining.len();
            let c = self.consume_char().ok_or(ParseError::Syntax)?;
            if c == delimiter {
                return Ok(&start[..length]);
            }
            if c == '\\' {
                self.consume_char();
            }
        }
    }

    /// Consumes `open` through its matching `close`, and returns the text between them.
    fn consume_brackets(&mut self, open: char, close: char) -> ParseResult<&'a str> {
        let inner = find_bracketed_text(self.remaining, open, close).ok_or(ParseError::Syntax)?;
        self.consume_bytes(open.len_utf8() + inner.len() + close.len_utf8());
        Ok(inner)
    }

    /// Appends `text`, and merges it into the last part if that has the same quoting.
    fn push_text(&mut self, text: &str, is_quoted: bool) {
        if let Some(WordPart::Text {
            text: last_text,
            is_quoted: is_last_quoted,
        }) = self.word.last_mut()
            && *is_last_quoted == is_quoted
        {
            last_text.push_str(text);
        } else {
            self.word.push(WordPart::Text {
                text: text.to_owned(),
                is_quoted,
            });
        }
    }

    fn push_quoted_text(&mut self, text: &str) {
        self.push_text(text, true);
    }

    fn push_variable(&mut self, name: &str) {
        self.word.push(WordPart::Variable {
            name: name.to_owned(),
            is_quoted: self.is_quoted(),
        });
    }

    /// Appends `text` as unmodelled syntax, keeping the substitutions inside it.
    fn push_opaque(&mut self, text: &str) -> ParseResult<()> {
        let inner = self.parser.parse_here_document(text)?;
        self.word.push(WordPart::Opaque(inner));
        Ok(())
    }

    fn switch_quoting(&mut self, quoting: Quoting) {
        self.quoting = quoting;
        // Even `""` is a part of the word.
        self.push_quoted_text("");
    }

    /// Scans what follows a backslash.
    fn scan_escape(&mut self) {
        match (self.peek_char(), self.quoting) {
            (Some('\n'), _) => {
                self.consume_char();
            }
            (Some(c), Quoting::Unquoted)
            | (Some(c @ '"'), Quoting::DoubleQuoted)
            | (Some(c @ ('$' | '`' | '\\')), _) => {
                let text = self.consume_bytes(c.len_utf8());
                self.push_quoted_text(text);
            }
            _ => self.push_quoted_text("\\"),
        }
    }

    fn scan_single_quoted(&mut self) -> ParseResult<()> {
        let (text, remaining) = self.remaining.split_once('\'').ok_or(ParseError::Syntax)?;
        self.remaining = remaining;
        self.push_quoted_text(text);
        Ok(())
    }

    fn scan_backticks(&mut self) -> ParseResult<()> {
        let text = self
            .consume_until('`')?
            .replace("\\`", "`")
            .replace("\\$", "$")
            .replace("\\\\", "\\");
        let script = self.parser.parse_script(&text)?;
        self.word.push(WordPart::CommandSubstitution {
            script,
            is_quoted: self.is_quoted(),
        });
        Ok(())
    }

    /// Scans what follows a `$`.
    fn scan_expansion(&mut self) -> ParseResult<()> {
        match self.peek_char() {
            Some('\'') if !self.is_quoted() => {
                self.consume_char();
                let text = decode_ansi_c_escapes(self.consume_until('\'')?);
                self.push_quoted_text(&text);
            }
            // `$"text"` is a locale-translated string, which is treated as `"text"`.
            Some('"') if !self.is_quoted() => {}
            Some('(') if starts_with_arithmetic(self.remaining) => {
                self.scan_arithmetic('(', ')')?
            }
            Some('(') => self.scan_command_substitution()?,
            Some('[') => self.scan_arithmetic('[', ']')?,
            Some('{') => self.scan_parameter_expansion()?,
            Some(c) if c.is_ascii_digit() || SPECIAL_PARAMETERS.contains(c) => {
                let name = self.consume_bytes(1);
                self.push_variable(name);
            }
            Some(c) if is_name_char(c) => {
                let name = self.consume_bytes(get_name_length(self.remaining));
                self.push_variable(name);
            }
            _ => self.push_quoted_text("$"),
        }
        Ok(())
    }

    /// Scans the expression of `$((...))` or `$[...]`, whose outer brackets are `open` and `close`.
    fn scan_arithmetic(&mut self, open: char, close: char) -> ParseResult<()> {
        let expression = self.consume_brackets(open, close)?;
        // Like the exit status `$?`, the result is an unknown number.
        self.push_variable("?");

        let is_constant = expression
            .chars()
            .all(|c| c.is_ascii_digit() || ARITHMETIC_OPERATORS.contains(c));
        if !is_constant {
            self.push_opaque(expression)?;
        }
        Ok(())
    }

    /// Scans the `{...}` of `${name}`, with an optional operation after the name.
    fn scan_parameter_expansion(&mut self) -> ParseResult<()> {
        let inner = self.consume_brackets('{', '}')?;
        let (name, operation) = inner.split_at(get_name_length(inner));
        if operation.is_empty() {
            self.push_variable(name);
            return Ok(());
        }

        if let Some(default) = operation.strip_prefix(":-")
            && !default.contains(['"', '\'', '\\'])
        {
            let default = self.parser.parse_here_document(default)?;
            self.word.push(WordPart::VariableWithDefault {
                name: name.to_owned(),
                default,
                is_quoted: self.is_quoted(),
            });
            return Ok(());
        }

        // The empty name is never assigned, so its value is unknown.
        let preserves_value = operation
            .trim_start_matches(':')
            .starts_with(['-', '?', '='])
            || operation == "%/";
        self.push_variable(if preserves_value { name } else { "" });
        self.push_opaque(operation)
    }

    /// Scans the `(...)` of `$(...)`. Only the grammar determines which `)` ends it: the first one
    /// up to which the text parses as a subshell.
    fn scan_command_substitution(&mut self) -> ParseResult<()> {
        for (end, _) in self.remaining.match_indices(')') {
            let subshell = format!("(\n{}", &self.remaining[1..=end]);
            let script = match self.parser.parse_script(&subshell) {
                Err(ParseError::Syntax) => continue,
                result => result?,
            };

            self.consume_bytes(end + 1);
            self.word.push(WordPart::CommandSubstitution {
                script,
                is_quoted: self.is_quoted(),
            });
            return Ok(());
        }
        Err(ParseError::Syntax)
    }
}

/// Returns the length of the variable name at the start of `text`.
fn get_name_length(text: &str) -> usize {
    text.find(|c| !is_name_char(c)).unwrap_or(text.len())
}

/// Returns the text between the bracket `open`, with which `text` must start, and its `close`.
fn find_bracketed_text(text: &str, open: char, close: char) -> Option<&str> {
    let after_open = text.strip_prefix(open)?;
    let mut depth = 0;
    for (offset, c) in after_open.char_indices() {
        if c == open {
            depth += 1;
        } else if c == close && depth == 0 {
            return Some(&after_open[..offset]);
        } else if c == close {
            depth -= 1;
        }
    }
    None
}

/// Returns whether `text` starts with `((...))`, as opposed to `((a); (b))`.
fn starts_with_arithmetic(text: &str) -> bool {
    let Some(inner) = find_bracketed_text(text, '(', ')') else {
        return false;
    };
    find_bracketed_text(inner, '(', ')')
        .is_some_and(|expression| expression.len() + "()".len() == inner.len())
}

/// Decodes the backslash escapes in the body of `$'...'`. An unsupported one gives [`UNKNOWN`].
fn decode_ansi_c_escapes(mut text: &str) -> String {
    let mut decoded = String::new();
    while let Some((plain, escape)) = text.split_once('\\') {
        decoded.push_str(plain);
        let (c, rest) = decode_escape(escape);
        if c == '\0' {
            // The shell ends the string at a NUL.
            return decoded;
        }
        decoded.push(c);
        text = rest;
    }
    decoded + text
}

/// Decodes the escape at the start of `text`, which follows a backslash. Returns the character and
/// the rest of `text`.
fn decode_escape(text: &str) -> (char, &str) {
    let decoded = match text.chars().next() {
        Some('n') => Some(('\n', &text[1..])),
        Some('t') => Some(('\t', &text[1..])),
        Some(c @ ('\\' | '\'' | '"')) => Some((c, &text[1..])),
        Some('x') => decode_code_point(&text[1..], 16, 2),
        Some('u') => decode_code_point(&text[1..], 16, 4),
        Some('U') => decode_code_point(&text[1..], 16, 8),
        _ => decode_code_point(text, 8, 3),
    };
    decoded.unwrap_or((UNKNOWN, text))
}

/// Decodes up to `max_digits` leading digits of `text`. Returns the character and the rest.
fn decode_code_point(text: &str, radix: u32, max_digits: usize) -> Option<(char, &str)> {
    let length = text
        .chars()
        .take(max_digits)
        .take_while(|c| c.is_digit(radix))
        .count();
    let (digits, rest) = text.split_at(length);
    let code_point = u32::from_str_radix(digits, radix).ok()?;
    Some((char::from_u32(code_point)?, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ansi_c_escapes_are_decoded() {
        assert_eq!(decode_ansi_c_escapes(r"\x41\102\u0043\n\'"), "ABC\n'");
        assert_eq!(decode_ansi_c_escapes(r"a\0b"), "a");
        assert_eq!(decode_ansi_c_escapes(r"\q"), format!("{UNKNOWN}q"));
    }

    #[test]
    fn nested_subshells_are_not_arithmetic() {
        assert!(starts_with_arithmetic("((1 + (2)))x"));
        assert!(!starts_with_arithmetic("((a); (b))"));
    }
}
