//! Writes a modified tree, reusing the source text and the formatting of the original.

use super::diff::{MemberEdit, diff_members};
use super::layout::{
    Layout, SourceMember, get_line_indent, get_member_start, get_span, slice_source,
};
use crate::syntax::jsonc::{Document, find_comments};
use crate::syntax::node::{Node, Value};
use crate::syntax::print::{DEFAULT_INDENT, Printer};
use crate::syntax::span::{Source, Span};
use crate::syntax::text::Segment;

/// Returns the text of `document` with its value `old_root` changed to `new_root`.
pub(super) fn replace_root(
    document: &Document,
    old_root: &Node,
    new_root: &Node,
    discarded_keys: &[Span],
) -> String {
    let source = &document.source;
    let root_span = get_span(old_root);
    let mut writer = Writer {
        source,
        discarded_keys,
        printer: Printer {
            indent_unit: detect_indent_unit(source, old_root),
            line_ending: source.line_ending(),
            ..Printer::new(document.placeholder_syntax)
        },
        output: source.text[..root_span.start].to_owned(),
        is_in_line_comment: false,
    };
    writer.write_value(old_root, new_root, LineMode::Multiline);
    writer.output + &source.text[root_span.end..]
}

/// Returns the indentation of the first indented member of `root`, or else the default.
fn detect_indent_unit<'a>(source: &'a Source, root: &Node) -> &'a str {
    root.members()
        .map(|(_, member)| get_line_indent(source, get_member_start(member)))
        .find(|indent| !indent.is_empty())
        .unwrap_or(DEFAULT_INDENT)
}

/// Whether the members of a container are on separate lines.
#[derive(Clone, Copy, PartialEq)]
enum LineMode {
    Multiline,
    Inline,
}

/// The formatting conventions of a container, as inferred from its source text.
struct ContainerStyle<'a> {
    line_mode: LineMode,
    /// The indentation of a member on its own line.
    member_indent: String,
    /// A line ending and the indentation of a member.
    member_line_break: String,
    /// A line ending and the indentation of the closing bracket.
    closing_line_break: String,
    /// The whitespace after the opening bracket of an inline container.
    bracket_padding: &'a str,
    /// The whitespace after a comma in an inline container.
    comma_padding: &'a str,
    has_trailing_comma: bool,
}

impl<'a> ContainerStyle<'a> {
    /// Returns the trivia to write before the source member at `old_index`, or before a new member
    /// if that is `None`.
    ///
    /// On one line, padding belongs to the position, not to the member that was there.
    fn choose_leading_trivia(
        &'a self,
        layout: &Layout<'a>,
        old_index: Option<usize>,
        is_first: bool,
    ) -> &'a str {
        let is_multiline = self.line_mode == LineMode::Multiline;
        if let Some(old_index) = old_index {
            let trivia = layout.members[old_index].leading_trivia;
            let was_first = old_index == 0;
            if is_multiline || !is_blank(trivia) || was_first == is_first {
                return trivia;
            }
        }

        if is_multiline {
            &self.member_line_break
        } else if is_first {
            self.bracket_padding
        } else {
            self.comma_padding
        }
    }

    /// Returns the trivia to write before the closing bracket. `is_empty` is whether nothing has
    /// been written since the opening bracket.
    fn choose_closing_trivia(&'a self, layout: &Layout<'a>, is_empty: bool) -> &'a str {
        let trivia = layout.closing_trivia;
        if !is_blank(trivia) {
            return trivia;
        }
        if is_empty {
            return "";
        }
        if !layout.members.is_empty() || trivia.contains('\n') {
            return trivia;
        }
        match self.line_mode {
            LineMode::Multiline => &self.closing_line_break,
            LineMode::Inline => self.bracket_padding,
        }
    }
}

struct Writer<'a> {
    source: &'a Source,
    discarded_keys: &'a [Span],
    printer: Printer<'a>,
    output: String,
    /// Whether `output` ends in a `//` comment, so that the next token needs a new line.
    is_in_line_comment: bool,
}

impl<'a> Writer<'a> {
    /// Writes `new_node` in place of `old_node`, which is a member of a `parent_mode` container.
    fn write_value(&mut self, old_node: &'a Node, new_node: &Node, parent_mode: LineMode) {
        let span = get_span(old_node);
        if old_node == new_node {
            self.output.push_str(span.text());
            return;
        }

        let is_same_container_type = matches!(
            (&old_node.value, &new_node.value),
            (Value::Object(_), Value::Object(_)) | (Value::Array(_), Value::Array(_))
        );
        let is_unquoted_placeholder = span.text().starts_with("{env:");
        if is_same_container_type && !is_unquoted_placeholder {
            self.write_container(old_node, new_node, parent_mode);
            return;
        }

        let indent = get_line_indent(self.source, span.start);
        for comment in find_comments(span.text()) {
            self.output
                .extend([comment, self.printer.line_ending, indent]);
        }
        self.write_new_value(new_node, parent_mode, indent);
    }

    /// Writes `node`, which has no source text, on a line whose indentation is `indent`.
    fn write_new_value(&mut self, node: &Node, parent_mode: LineMode, indent: &str) {
        match parent_mode {
            LineMode::Multiline => self.printer.write_block(&mut self.output, node, indent),
            LineMode::Inline => self.printer.write_inline(&mut self.output, node),
        }
    }

    /// Writes the container `new_node`, reusing the members and trivia of `old_node`.
    fn write_container(&mut self, old_node: &'a Node, new_node: &Node, parent_mode: LineMode) {
        let old_text = get_span(old_node).text();
        let layout = Layout::new(self.source, old_node);
        let style = self.infer_style(old_node, &layout, parent_mode);

        self.output.push_str(&old_text[..1]);
        let content_start = self.output.len();
        self.write_trailing_trivia(layout.opening_trivia);
        self.write_members(&diff_members(&layout.members, new_node), &layout, &style);

        let is_empty = self.output.len() == content_start;
        self.write_leading_trivia(
            style.choose_closing_trivia(&layout, is_empty),
            &style.closing_line_break,
        );
        self.output.push_str(&old_text[old_text.len() - 1..]);
    }

    /// Infers how to format new members of `container` from its `layout`.
    fn infer_style(
        &self,
        container: &Node,
        layout: &Layout<'a>,
        parent_mode: LineMode,
    ) -> ContainerStyle<'a> {
        let members = &layout.members;
        let container_indent = get_line_indent(self.source, get_span(container).start);
        let last_line_starter = members
            .iter()
            .rfind(|member| member.leading_trivia.contains('\n'));
        let member_indent = match last_line_starter {
            Some(member) => get_line_indent(self.source, get_member_start(member.node)).to_owned(),
            None => format!("{container_indent}{}", self.printer.indent_unit),
        };

        let is_empty_object = members.is_empty() && container.is_object();
        let is_multiline = last_line_starter.is_some()
            || (is_empty_object && parent_mode == LineMode::Multiline)
            || (members.is_empty() && layout.closing_trivia.contains('\n'));
        let is_minified = members.first().and_then(SourceMember::key_separator) == Some(":");

        let line_ending = self.printer.line_ending;
        ContainerStyle {
            line_mode: if is_multiline {
                LineMode::Multiline
            } else {
                LineMode::Inline
            },
            member_line_break: format!("{line_ending}{member_indent}"),
            member_indent,
            closing_line_break: format!("{line_ending}{container_indent}"),
            bracket_padding: get_padding_before(members, 0).unwrap_or(if is_empty_object {
                " "
            } else {
                ""
            }),
            comma_padding: get_padding_before(members, 1).unwrap_or(if is_minified {
                ""
            } else {
                " "
            }),
            has_trailing_comma: members
                .last()
                .is_some_and(|member| member.trivia_before_comma.is_some()),
        }
    }

    /// Writes the members that result from `edits`, with their commas and trivia.
    fn write_members(&mut self, edits: &[MemberEdit], layout: &Layout<'a>, style: &ContainerStyle) {
        let is_written = |edit: &MemberEdit| !matches!(edit, MemberEdit::Remove { .. });
        let first_index = edits.iter().position(is_written);
        let last_index = edits.iter().rposition(is_written);

        for (index, edit) in edits.iter().enumerate() {
            let is_first = Some(index) == first_index;
            let needs_comma = Some(index) != last_index || style.has_trailing_comma;
            let comma = if needs_comma { "," } else { "" };
            match *edit {
                MemberEdit::Remove { old_index } => {
                    self.write_removed_comments(&layout.members[old_index], style);
                }
                MemberEdit::Keep {
                    old_index,
                    key,
                    node,
                } => {
                    let member = &layout.members[old_index];
                    let trivia = style.choose_leading_trivia(layout, Some(old_index), is_first);
                    self.write_leading_trivia(trivia, &style.member_line_break);
                    self.write_retained_key(member, key);
                    self.write_value(member.node, node, style.line_mode);
                    self.output
                        .extend([member.trivia_before_comma.unwrap_or_default(), comma]);
                    self.write_trailing_trivia(member.trailing_trivia);
                }
                MemberEdit::Add { key, node } => {
                    let trivia = style.choose_leading_trivia(layout, None, is_first);
                    self.write_leading_trivia(trivia, &style.member_line_break);
                    self.printer.write_key(&mut self.output, key);
                    self.write_new_value(node, style.line_mode, &style.member_indent);
                    self.output.push_str(comma);
                }
            }
        }
    }

    /// Writes `new_key` and the original colon of `member`. Writes nothing for an array item.
    fn write_retained_key(&mut self, member: &SourceMember, new_key: Option<&str>) {
        let (Some(key_span), Some(new_key)) = (&member.node.key_span, new_key) else {
            return;
        };
        if member.key == Some(new_key) {
            self.output.push_str(key_span.text());
        } else {
            self.printer
                .write_string(&mut self.output, &[Segment::Literal(new_key)]);
        }
        self.output
            .push_str(member.key_separator().unwrap_or_default());
    }

    /// Writes the comments in and around the removed `member`.
    fn write_removed_comments(&mut self, member: &SourceMember, style: &ContainerStyle) {
        let parts = [
            member.leading_trivia,
            slice_source(
                self.source,
                get_member_start(member.node),
                get_span(member.node).end,
            ),
            member.trivia_before_comma.unwrap_or_default(),
            member.trailing_trivia,
        ];
        let key_span = member.node.key_span.as_ref();
        // The comments above a member can be the heading of those that follow it.
        let kept_parts = match key_span {
            Some(span) if self.discarded_keys.contains(span) => &parts[..1],
            _ => &parts[..],
        };
        for comment in kept_parts.iter().copied().flat_map(find_comments) {
            if style.line_mode == LineMode::Multiline || self.is_in_line_comment {
                self.output.push_str(&style.member_line_break);
            } else {
                self.output.push(' ');
            }
            self.write_trailing_trivia(comment);
        }
    }

    /// Writes the `trivia` before a token. If a `//` comment is open and `trivia` does not end its
    /// line, `line_break` replaces the leading whitespace.
    fn write_leading_trivia(&mut self, trivia: &str, line_break: &str) {
        let ends_line = trivia
            .trim_start_matches([' ', '\t'])
            .starts_with(['\r', '\n']);
        if self.is_in_line_comment && !ends_line {
            self.output.extend([line_break, trivia.trim_start()]);
        } else {
            self.output.push_str(trivia);
        }
        self.is_in_line_comment = false;
    }

    /// Writes the `trivia` after a token, and records whether it ends in a `//` comment.
    fn write_trailing_trivia(&mut self, trivia: &str) {
        self.output.push_str(trivia);
        self.is_in_line_comment = find_comments(trivia)
            .last()
            .is_some_and(|comment| comment.starts_with("//"));
    }
}

/// Returns the leading trivia of `members[index]` if it exists and is only whitespace.
fn get_padding_before<'a>(members: &[SourceMember<'a>], index: usize) -> Option<&'a str> {
    let trivia = members.get(index)?.leading_trivia;
    is_blank(trivia).then_some(trivia)
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}
