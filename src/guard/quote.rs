//! Formats untrusted text for use in a reason.

use crate::redact;

/// The placeholder for text that is only known at run time: U+FFFC OBJECT REPLACEMENT CHARACTER.
/// It is an ordinary character to the shell parser, so it survives in a nested script.
pub(super) const UNKNOWN: char = '\u{fffc}';

const MAX_QUOTED_CHARS: usize = 120;

/// Returns `text` in backticks, with secrets masked, control characters replaced by spaces, and
/// at most [`MAX_QUOTED_CHARS`] characters kept.
pub(super) fn quote_text(text: &str) -> String {
    let masked = redact::mask_secrets(text);
    let mut chars = masked.chars();

    let mut quoted = String::from("`");
    quoted.extend(chars.by_ref().take(MAX_QUOTED_CHARS).map(to_printable));
    if chars.next().is_some() {
        quoted.push('…');
    }
    quoted.push('`');
    quoted
}

fn to_printable(c: char) -> char {
    let is_bidi_control = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if c == UNKNOWN {
        '…'
    } else if c.is_control() || is_bidi_control {
        ' '
    } else {
        c
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_become_spaces() {
        assert_eq!(quote_text("a\nb\x1b\u{202e}c"), "`a b  c`");
    }

    #[test]
    fn text_over_limit_is_truncated() {
        let longest = "é".repeat(MAX_QUOTED_CHARS);
        assert_eq!(quote_text(&longest), format!("`{longest}`"));
        assert_eq!(quote_text(&format!("{longest}x")), format!("`{longest}…`"));
    }
}
