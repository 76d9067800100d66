//! Strings that record which of their parts were expanded from `{env:NAME}` or `{file:PATH}`.

use std::borrow::Cow;
use std::ops::Range;

/// A string with its placeholders expanded, which can also be printed with them unexpanded.
#[derive(Clone, Debug, Default)]
pub(crate) struct Text {
    value: String,
    placeholders: Vec<Placeholder>,
}

/// An `{env:NAME}` or `{file:PATH}` in a [`Text`].
#[derive(Clone, Debug)]
pub(crate) struct Placeholder {
    /// The range of the expansion in the expanded string.
    range: Range<usize>,
    /// The source text of the placeholder, including its braces.
    pub(crate) token: String,
    /// Whether the variable is unset or the file is unreadable.
    pub(crate) is_unset: bool,
    /// Whether `token` is printed in place of the expansion, for OpenCode to expand.
    pub(crate) is_deferred: bool,
}

impl Placeholder {
    /// Returns the `NAME` of `{env:NAME}`, or `None` for a file placeholder.
    pub(crate) fn variable_name(&self) -> Option<&str> {
        parse_variable_name(&self.token)
    }

    /// Returns a copy whose expansion starts at `start`.
    fn with_start(&self, start: usize) -> Self {
        Self {
            range: start..start + self.range.len(),
            ..self.clone()
        }
    }
}

/// Returns `NAME` if `token` is `{env:NAME}`.
pub(super) fn parse_variable_name(token: &str) -> Option<&str> {
    token.strip_circumfix("{env:", '}')
}

/// A part of the printed form of a [`Text`].
pub(super) enum Segment<'a> {
    Literal(&'a str),
    Placeholder(&'a str),
}

impl Text {
    /// Returns the expanded string. It can contain a secret, so display the template instead.
    pub(crate) fn as_str(&self) -> &str {
        &self.value
    }

    /// Returns the string with its deferred placeholders unexpanded.
    pub(crate) fn to_template(&self) -> Cow<'_, str> {
        if self.count_deferred_placeholders() == 0 {
            return Cow::Borrowed(&self.value);
        }
        self.to_segments()
            .into_iter()
            .map(|(Segment::Literal(text) | Segment::Placeholder(text))| text)
            .collect()
    }

    /// Splits the string into its deferred placeholders and the literal text around them.
    pub(super) fn to_segments(&self) -> Vec<Segment<'_>> {
        let mut segments = Vec::new();
        let mut offset = 0;
        for placeholder in &self.placeholders {
            if placeholder.is_deferred {
                segments.push(Segment::Literal(
                    &self.value[offset..placeholder.range.start],
                ));
                segments.push(Segment::Placeholder(&placeholder.token));
                offset = placeholder.range.end;
            }
        }
        segments.push(Segment::Literal(&self.value[offset..]));
        segments
    }

    pub(crate) fn placeholders(&self) -> &[Placeholder] {
        &self.placeholders
    }

    pub(crate) fn placeholders_mut(&mut self) -> &mut [Placeholder] {
        &mut self.placeholders
    }

    fn count_deferred_placeholders(&self) -> usize {
        self.placeholders
            .iter()
            .filter(|placeholder| placeholder.is_deferred)
            .count()
    }

    pub(crate) fn push_str(&mut self, literal: &str) {
        self.value.push_str(literal);
    }

    /// Appends the deferred placeholder `token`. An `expansion` of `None` marks it as unset.
    pub(crate) fn push_placeholder(&mut self, token: &str, expansion: Option<&str>) {
        let start = self.value.len();
        self.value.push_str(expansion.unwrap_or_default());
        self.placeholders.push(Placeholder {
            range: start..self.value.len(),
            token: token.to_owned(),
            is_unset: expansion.is_none(),
            is_deferred: true,
        });
    }

    /// Appends `other`, including its placeholders.
    pub(crate) fn push_text(&mut self, other: &Text) {
        for placeholder in &other.placeholders {
            let start = self.value.len() + placeholder.range.start;
            self.placeholders.push(placeholder.with_start(start));
        }
        self.value.push_str(&other.value);
    }

    /// Splits at the first `delimiter` outside a placeholder. Both parts keep their placeholders.
    pub(crate) fn split_once(&self, delimiter: char) -> Option<(Text, Text)> {
        let head_end = self
            .value
            .match_indices(delimiter)
            .map(|(offset, _)| offset)
            .find(|offset| !self.is_inside_placeholder(*offset))?;
        let tail_start = head_end + delimiter.len_utf8();

        let mut head = Text::from(&self.value[..head_end]);
        let mut tail = Text::from(&self.value[tail_start..]);
        for placeholder in &self.placeholders {
            if placeholder.range.end <= head_end {
                head.placeholders.push(placeholder.clone());
            } else {
                let start = placeholder.range.start - tail_start;
                tail.placeholders.push(placeholder.with_start(start));
            }
        }
        Some((head, tail))
    }

    fn is_inside_placeholder(&self, offset: usize) -> bool {
        self.placeholders
            .iter()
            .any(|placeholder| placeholder.range.contains(&offset))
    }

    /// Makes every placeholder print as its expansion, for a string that omos must interpret.
    pub(crate) fn inline_values(&mut self) {
        for placeholder in &mut self.placeholders {
            placeholder.is_deferred = false;
        }
    }

    /// Returns a copy with `transform` applied to each literal part, but not to the placeholders.
    pub(crate) fn map_literals(&self, transform: impl Fn(&str) -> String) -> Text {
        let mut mapped = Text::default();
        let mut offset = 0;
        for placeholder in &self.placeholders {
            mapped.push_str(&transform(&self.value[offset..placeholder.range.start]));
            mapped
                .placeholders
                .push(placeholder.with_start(mapped.value.len()));
            mapped.push_str(&self.value[placeholder.range.clone()]);
            offset = placeholder.range.end;
        }
        mapped.push_str(&transform(&self.value[offset..]));
        mapped
    }
}

/// Two texts are equal if they are printed identically.
impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.count_deferred_placeholders() == other.count_deferred_placeholders()
            && self.to_template() == other.to_template()
    }
}

impl From<String> for Text {
    fn from(value: String) -> Self {
        Self {
            value,
            placeholders: Vec::new(),
        }
    }
}

impl From<&str> for Text {
    fn from(value: &str) -> Self {
        value.to_owned().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn split_once_ignores_delimiter_inside_placeholder() {
        let mut text = Text::default();
        text.push_placeholder("{env:A}", Some("a#b"));
        text.push_str("#");
        text.push_placeholder("{env:B}", Some("c"));

        let (head, tail) = text.split_once('#').unwrap();
        assert_eq!([head.as_str(), tail.as_str()], ["a#b", "c"]);
        assert_eq!(
            [head.to_template(), tail.to_template()],
            ["{env:A}", "{env:B}"]
        );
    }

    #[test]
    fn placeholder_differs_from_identical_literal() {
        let mut text = Text::default();
        text.push_placeholder("{env:A}", Some("a"));
        assert_ne!(text, Text::from("{env:A}"));

        text.inline_values();
        assert_eq!(text, Text::from("a"));
    }
}
