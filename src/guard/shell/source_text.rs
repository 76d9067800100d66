//! Recovers the source text of nodes in brush-parser's syntax tree.

use brush_parser::SourceSpan;
use brush_parser::ast::{
    CommandPrefixOrSuffixItem as CommandItem, IoFileRedirectTarget, IoHereDocument, IoRedirect,
    SimpleCommand,
};

/// The character sets that can precede the target of a redirection such as `2>& 1`, right to left.
const REDIRECT_OPERATOR_CHARS: [&str; 4] = [" \t", "&|", "<>", "0123456789"];

/// Returns the text of `command` in `script`, including its assignments and redirections.
pub(super) fn extract_command_text<'a>(script: &'a str, command: &SimpleCommand) -> &'a str {
    let prefix = command.prefix.as_ref().map_or(&[][..], |prefix| &prefix.0);
    let suffix = command.suffix.as_ref().map_or(&[][..], |suffix| &suffix.0);
    let mut spans: Vec<_> = prefix
        .iter()
        .chain(suffix)
        .filter_map(get_item_span)
        .collect();
    spans.extend(command.word_or_name.iter().flat_map(|word| &word.loc));

    let start = spans.iter().map(|span| span.start.byte_offset).min();
    let end = spans.iter().map(|span| span.end.byte_offset).max();
    let mut start = script.floor_char_boundary(start.unwrap_or(0));

    // Only the target of a redirection has a span, so extend the range over its operator.
    if let Some(CommandItem::IoRedirect(_)) = prefix.first() {
        for chars in REDIRECT_OPERATOR_CHARS {
            start = script[..start]
                .trim_end_matches(|c| chars.contains(c))
                .len();
        }
    }
    script
        .get(start..end.unwrap_or(0))
        .unwrap_or_default()
        .trim()
}

/// Returns the trimmed text of `span` in `script`, or `""` if `span` is out of range.
pub(super) fn extract_span_text<'a>(script: &'a str, span: &SourceSpan) -> &'a str {
    let range = span.start.byte_offset..span.end.byte_offset;
    script.get(range).unwrap_or_default().trim()
}

fn get_item_span(item: &CommandItem) -> Option<&SourceSpan> {
    match item {
        CommandItem::Word(word) | CommandItem::AssignmentWord(_, word) => word.loc.as_ref(),
        CommandItem::ProcessSubstitution(_, subshell) => Some(&subshell.loc),
        CommandItem::IoRedirect(redirect) => get_redirect_target_span(redirect),
    }
}

fn get_redirect_target_span(redirect: &IoRedirect) -> Option<&SourceSpan> {
    match redirect {
        IoRedirect::File(_, _, target) => match target {
            IoFileRedirectTarget::Filename(word) | IoFileRedirectTarget::Duplicate(word) => {
                word.loc.as_ref()
            }
            IoFileRedirectTarget::ProcessSubstitution(_, subshell) => Some(&subshell.loc),
            IoFileRedirectTarget::Fd(_) => None,
        },
        IoRedirect::HereString(_, word)
        | IoRedirect::OutputAndError(word, _)
        | IoRedirect::HereDocument(_, IoHereDocument { here_end: word, .. }) => word.loc.as_ref(),
    }
}
