//! Splits the source text of an array or object into members and trivia (whitespace and comments).

use crate::syntax::jsonc::find_in_code;
use crate::syntax::node::Node;
use crate::syntax::span::{Source, Span};

/// The source text of a container between its brackets.
pub(super) struct Layout<'a> {
    /// The trivia on the line of the opening bracket.
    pub(super) opening_trivia: &'a str,
    /// The members in source order, including duplicate keys.
    pub(super) members: Vec<SourceMember<'a>>,
    /// The trivia between the line of the last member and the closing bracket.
    pub(super) closing_trivia: &'a str,
}

/// A member of a container, with the trivia around it.
pub(super) struct SourceMember<'a> {
    /// The key, or `None` for an array item.
    pub(super) key: Option<&'a str>,
    pub(super) node: &'a Node,
    /// Whether a later occurrence of the same key overrides this member.
    pub(super) is_shadowed: bool,
    pub(super) leading_trivia: &'a str,
    /// The trivia between the value and its comma, or `None` if there is no comma.
    pub(super) trivia_before_comma: Option<&'a str>,
    /// The trivia on the rest of the line.
    pub(super) trailing_trivia: &'a str,
}

impl<'a> Layout<'a> {
    /// Computes the layout of `container`, which must have been parsed from `source`.
    pub(super) fn new(source: &'a Source, container: &'a Node) -> Self {
        let span = get_span(container);
        let mut members = collect_members(container);

        // The trivia before each member, and lastly before the closing bracket, ends here.
        let mut gap_ends: Vec<_> = members
            .iter()
            .map(|member| get_member_start(member.node))
            .collect();
        gap_ends.push(span.end - 1);

        let first_gap = slice_source(source, span.start + 1, gap_ends[0]);
        let (opening_trivia, mut pending_trivia) = split_at_line_end(first_gap);
        for (member, gap_end) in members.iter_mut().zip(&gap_ends[1..]) {
            let mut gap = slice_source(source, get_span(member.node).end, *gap_end);
            if let Some(comma_offset) = find_in_code(gap, ',') {
                member.trivia_before_comma = Some(&gap[..comma_offset]);
                gap = &gap[comma_offset + 1..];
            }
            member.leading_trivia = pending_trivia;
            (member.trailing_trivia, pending_trivia) = split_at_line_end(gap);
        }

        Self {
            opening_trivia,
            members,
            closing_trivia: pending_trivia,
        }
    }
}

impl<'a> SourceMember<'a> {
    fn without_trivia(key: Option<&'a str>, node: &'a Node) -> Self {
        Self {
            key,
            node,
            is_shadowed: false,
            leading_trivia: "",
            trivia_before_comma: None,
            trailing_trivia: "",
        }
    }

    /// Returns the text between the key and the value, or `None` for an array item.
    pub(super) fn key_separator(&self) -> Option<&'a str> {
        let key_span = self.node.key_span.as_ref()?;
        Some(slice_source(
            &key_span.source,
            key_span.end,
            get_span(self.node).start,
        ))
    }
}

/// Returns the members of `container`, including duplicate keys, in source order and without
/// trivia.
fn collect_members(container: &Node) -> Vec<SourceMember<'_>> {
    let mut members = Vec::new();
    for (key, node) in container.members() {
        for duplicate in &node.overridden {
            members.push(SourceMember {
                is_shadowed: true,
                ..SourceMember::without_trivia(key, duplicate)
            });
        }
        members.push(SourceMember::without_trivia(key, node));
    }
    members.sort_by_key(|member| get_member_start(member.node));
    members
}

/// Splits `trivia` before its first line ending outside a comment. If it has none, the first part
/// is empty, so that all of it belongs to the next member.
fn split_at_line_end(trivia: &str) -> (&str, &str) {
    match find_in_code(trivia, '\n') {
        Some(offset) => trivia.split_at(trivia[..offset].trim_end_matches('\r').len()),
        None => ("", trivia),
    }
}

/// Returns the span of `node`. Panics unless `node` was parsed from a file.
pub(super) fn get_span(node: &Node) -> &Span {
    node.span().expect("a parsed value has a span")
}

/// Returns the offset of the key of the parsed `node`, or of its value if it has no key.
pub(super) fn get_member_start(node: &Node) -> usize {
    node.key_span.as_ref().unwrap_or(get_span(node)).start
}

/// Returns the leading whitespace of the line of `source` that contains `offset`.
pub(super) fn get_line_indent(source: &Source, offset: usize) -> &str {
    let line = &source.text[source.find_line_range(offset)];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Returns the text of `source` from `start` to `end`, or an empty string if the range is reversed.
/// It is reversed between values that one unquoted placeholder expands to.
pub(super) fn slice_source(source: &Source, start: usize, end: usize) -> &str {
    source.text.get(start..end).unwrap_or_default()
}
