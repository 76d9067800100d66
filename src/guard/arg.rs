//! A command argument after shell expansion, as far as it is known without running anything.

use std::fmt;

pub(super) use super::quote::UNKNOWN;
use super::quote::quote_text;

/// The characters that can start a wildcard in a shell glob.
pub(super) const WILDCARD_STARTS: [char; 3] = ['*', '?', '['];

/// The source of an argument's text, ordered from the most to the least known.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    /// Fully determined by the shell line.
    #[default]
    Literal,
    /// Computed at run time, and harmless to print. The text is an estimate, which can justify a
    /// denial but never an approval.
    Computed,
    /// Taken from an inherited environment variable, which may hold a token.
    Environment,
}

/// One expanded argument. `Display` quotes and masks it for use in a reason.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Arg {
    /// The text without shell quoting, with [`UNKNOWN`] for each part that is not known.
    pub(super) text: String,
    /// Whether the wildcards in `text` are expanded to file names.
    pub(super) is_glob: bool,
    pub(super) origin: Origin,
    /// Whether an unquoted expansion may split it into several arguments.
    pub(super) may_split: bool,
}

impl Arg {
    /// Creates an argument without active wildcards. It is computed if `text` has [`UNKNOWN`].
    pub(super) fn literal(text: impl Into<String>) -> Self {
        let text = text.into();
        let origin = if text.contains(UNKNOWN) {
            Origin::Computed
        } else {
            Origin::Literal
        };
        Self {
            text,
            origin,
            ..Self::default()
        }
    }

    /// Creates an argument whose whole text is only known at run time.
    pub(super) fn unknown(origin: Origin) -> Self {
        Self {
            text: UNKNOWN.into(),
            origin,
            ..Self::default()
        }
    }

    /// Creates an argument that a program, rather than the shell, treats as a glob.
    pub(super) fn glob(text: impl Into<String>) -> Self {
        let arg = Self::literal(text);
        Self {
            is_glob: has_wildcard(&arg.text),
            ..arg
        }
    }

    /// Concatenates `args`, with a space between them.
    pub(super) fn join(args: &[Self]) -> Self {
        let mut joined = Self::default();
        for (index, arg) in args.iter().enumerate() {
            if index > 0 {
                joined.text.push(' ');
            }
            joined.append(arg);
        }
        joined
    }

    /// Returns an argument with `text` and the other attributes of `self`.
    pub(super) fn with_text(&self, text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..*self
        }
    }

    /// Marks the text as an estimate, by raising the origin to at least [`Origin::Computed`].
    pub(super) fn into_computed(self) -> Self {
        Self {
            origin: self.origin.max(Origin::Computed),
            ..self
        }
    }

    pub(super) fn is_literal(&self) -> bool {
        self.origin == Origin::Literal
    }

    /// Returns whether the program receives exactly `text`: it is literal and not a glob.
    pub(super) fn is_exact(&self) -> bool {
        self.is_literal() && !self.is_glob
    }

    /// Returns whether the text equals one of `candidates`.
    pub(super) fn is_one_of(&self, candidates: &[&str]) -> bool {
        candidates.contains(&self.text.as_str())
    }

    /// Appends the text of `suffix`, and keeps the less certain of each attribute.
    pub(super) fn append(&mut self, suffix: &Self) {
        self.text.push_str(&suffix.text);
        self.is_glob |= suffix.is_glob;
        self.may_split |= suffix.may_split;
        self.origin = self.origin.max(suffix.origin);
    }

    /// Splits the text at whitespace, as the shell's field splitting does.
    pub(super) fn split_fields(&self) -> Vec<Self> {
        self.text
            .split_whitespace()
            .map(|field| self.with_text(field))
            .collect()
    }

    /// Returns the name and the value if the text has the form `NAME=value`.
    pub(super) fn parse_assignment(&self) -> Option<(&str, Self)> {
        let (name, value) = self.text.split_once('=')?;
        is_variable_name(name).then(|| (name, self.with_text(value)))
    }

    /// Returns whether the text, as a path, has a `..` component.
    pub(super) fn has_parent_component(&self) -> bool {
        self.text.split('/').any(|component| component == "..")
    }

    /// Returns the last component of the text as a path.
    pub(super) fn file_name(&self) -> &str {
        self.text
            .trim_end_matches('/')
            .rsplit('/')
            .next()
            .unwrap_or_default()
    }
}

impl fmt::Display for Arg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&quote_text(&self.text))
    }
}

/// Returns whether `text` contains `*`, `?` or a pair of square brackets.
pub(super) fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?']) || (text.contains('[') && text.contains(']'))
}

/// Returns whether `c` can be part of a shell variable's name.
pub(super) fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub(super) fn is_variable_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_name_char)
}
