//! Brace expansion, as in `a{b,c}`.

use std::ops::Range;

use crate::guard::arg::{Arg, UNKNOWN};

const MAX_ALTERNATIVES: usize = 64;

/// Expands the braces in `arg`. A sequence such as `{1..9}`, or a list that would exceed
/// [`MAX_ALTERNATIVES`], is replaced by [`UNKNOWN`].
pub(super) fn expand_braces(arg: Arg) -> Vec<Arg> {
    let mut expanded = Vec::new();
    let mut pending = vec![arg];

    while let Some(arg) = pending.pop() {
        let Some(braces) = find_innermost_braces(&arg.text) else {
            expanded.push(arg);
            continue;
        };

        let body = &arg.text[braces.start + 1..braces.end - 1];
        let total_count = expanded.len() + pending.len() + body.split(',').count();
        if body.contains(',') && total_count <= MAX_ALTERNATIVES {
            // `pending` is a stack, so the last alternative is pushed first.
            for alternative in body.rsplit(',') {
                pending.push(replace_range(&arg, &braces, alternative));
            }
        } else {
            expanded.push(replace_range(&arg, &braces, &UNKNOWN.to_string()).into_computed());
        }
    }
    expanded
}

fn replace_range(arg: &Arg, range: &Range<usize>, replacement: &str) -> Arg {
    arg.with_text(
        [
            &arg.text[..range.start],
            replacement,
            &arg.text[range.end..],
        ]
        .concat(),
    )
}

/// A `{` whose `}` has not been reached yet.
struct OpenBrace {
    offset: usize,
    /// Whether a `,` or `..` follows it. Otherwise the braces are literal text.
    is_expansion: bool,
}

/// Returns the range of the first brace expansion in `text` to be closed, including its braces.
fn find_innermost_braces(text: &str) -> Option<Range<usize>> {
    let mut open_braces = Vec::new();
    for (offset, c) in text.char_indices() {
        if c == '{' {
            open_braces.push(OpenBrace {
                offset,
                is_expansion: false,
            });
        } else if c == '}' {
            if let Some(brace) = open_braces.pop()
                && brace.is_expansion
            {
                return Some(brace.offset..offset + 1);
            }
        } else if let Some(brace) = open_braces.last_mut() {
            brace.is_expansion |= c == ',' || text[offset..].starts_with("..");
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand_text(text: &str) -> Vec<String> {
        expand_braces(Arg::literal(text))
            .into_iter()
            .map(|arg| arg.text)
            .collect()
    }

    #[test]
    fn lists_expand_in_order() {
        assert_eq!(expand_text("{a,b}{1,2}"), ["a1", "a2", "b1", "b2"]);
    }

    #[test]
    fn braces_without_list_are_literal() {
        assert_eq!(expand_text("{}/{a}"), ["{}/{a}"]);
    }

    #[test]
    fn sequence_becomes_unknown() {
        assert_eq!(expand_text("f{1..9}"), [format!("f{UNKNOWN}")]);
    }
}
