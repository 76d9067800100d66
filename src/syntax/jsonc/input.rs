//! The text that the JSONC parser reads, and the mapping of its offsets back to the file.

use std::ops::Range;
use std::sync::Arc;

use super::placeholders::PlaceholderReference;
use super::scan::Region;
use crate::env::Env;
use crate::syntax::span::{Source, Span};

/// The text of a file without its byte order mark, and with each unquoted `{env:NAME}` expanded.
pub(super) struct ParserInput<'a> {
    pub(super) source: &'a Arc<Source>,
    pub(super) text: String,
    /// The expansions, in order.
    pub(super) substitutions: Vec<Substitution>,
}

/// The expansion of an unquoted `{env:NAME}`.
pub(super) struct Substitution {
    /// The range of the placeholder in the file.
    pub(super) source_range: Range<usize>,
    /// The range of its value in the parser's input.
    pub(super) input_range: Range<usize>,
}

impl<'a> ParserInput<'a> {
    /// Builds the input for `source`, whose placeholders are `references`.
    pub(super) fn new(
        source: &'a Arc<Source>,
        references: &[PlaceholderReference],
        env: &Env,
    ) -> Self {
        let mut text = String::new();
        let mut substitutions = Vec::new();
        let mut offset = source.content_start();
        for reference in references {
            if reference.region == Region::Code
                && let Some(name) = reference.variable_name()
            {
                text.push_str(&source.text[offset..reference.span.start]);
                offset = reference.span.end;

                let value_start = text.len();
                text.push_str(env.var(name).unwrap_or_default());
                substitutions.push(Substitution {
                    source_range: reference.span.start..reference.span.end,
                    input_range: value_start..text.len(),
                });
            }
        }
        text.push_str(&source.text[offset..]);

        Self {
            source,
            text,
            substitutions,
        }
    }

    /// Maps `range` of the input to a span of the file. A bound inside a substitution moves outward
    /// to include the whole placeholder.
    pub(super) fn map_to_span(&self, range: Range<usize>) -> Span {
        let start = match self.find_substitution_before(range.start + 1) {
            Some(substitution) => substitution
                .map_later_offset(range.start)
                .unwrap_or(substitution.source_range.start),
            None => self.source.content_start() + range.start,
        };
        let end = match self.find_substitution_before(range.end) {
            Some(substitution) => substitution
                .map_later_offset(range.end)
                .unwrap_or(substitution.source_range.end),
            None => self.source.content_start() + range.end,
        };
        self.source.create_span(start..end)
    }

    /// Returns the last substitution that starts before `offset` in the input.
    fn find_substitution_before(&self, offset: usize) -> Option<&Substitution> {
        let count = self
            .substitutions
            .partition_point(|substitution| substitution.input_range.start < offset);
        self.substitutions[..count].last()
    }
}

impl Substitution {
    /// Maps the input `offset` to a file offset, or returns `None` if it precedes the value's end.
    fn map_later_offset(&self, offset: usize) -> Option<usize> {
        Some(self.source_range.end + offset.checked_sub(self.input_range.end)?)
    }
}
