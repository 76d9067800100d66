//! The `` !`command` `` snippets in a command template, which OpenCode runs in a shell.

use std::ops::Range;

pub(super) const SNIPPET_START: &str = "!`";
pub(super) const SNIPPET_END: &str = "`";

/// Returns the byte range of each non-empty command line in `template`, without its delimiters.
pub(super) fn find_shell_snippets(template: &str) -> Vec<Range<usize>> {
    let mut snippets = Vec::new();
    let mut offset = 0;
    while let Some(distance) = template[offset..].find(SNIPPET_START) {
        let start = offset + distance + SNIPPET_START.len();
        let Some(length) = template[start..].find(SNIPPET_END) else {
            break;
        };
        if length > 0 {
            snippets.push(start..start + length);
        }
        offset = start + length + SNIPPET_END.len();
    }
    snippets
}

/// Returns `template` with a space after each `!` that ends inline code, as in `` `#REF!` ``, and
/// that would start a snippet. Returns `None` if it has none.
pub(super) fn escape_accidental_snippets(template: &str) -> Option<String> {
    if find_shell_snippets(template).is_empty() {
        return None;
    }
    let mut escaped_template = String::new();
    for line in template.split_inclusive('\n') {
        let mut is_in_code = false;
        for character in line.chars() {
            if character == '`' {
                if is_in_code && escaped_template.ends_with('!') {
                    escaped_template.push(' ');
                }
                is_in_code = !is_in_code;
            }
            escaped_template.push(character);
        }
    }
    let removes_snippet =
        find_shell_snippets(&escaped_template).len() < find_shell_snippets(template).len();
    removes_snippet.then_some(escaped_template)
}

/// Quotes `value` so that a shell reads it as literal text when it follows `command_prefix`, which
/// may end inside quotes. Outside quotes, a leading `~/` is still expanded.
pub(super) fn quote_for_shell(value: &str, command_prefix: &str) -> String {
    if has_open_quote(command_prefix, '\'') {
        return escape_single_quotes(value);
    }
    if has_open_quote(command_prefix, '"') {
        return value
            .replace('\\', r"\\")
            .replace('"', "\\\"")
            .replace('$', r"\$");
    }
    if value
        .chars()
        .all(|character| character.is_alphanumeric() || "/._-~".contains(character))
    {
        return value.to_owned();
    }
    match value.strip_prefix("~/") {
        Some(subpath) => format!("~/'{}'", escape_single_quotes(subpath)),
        None => format!("'{}'", escape_single_quotes(value)),
    }
}

/// Whether `command_prefix` ends inside a string that `quote` closes.
fn has_open_quote(command_prefix: &str, quote: char) -> bool {
    shlex::split(command_prefix).is_none()
        && shlex::split(&format!("{command_prefix}{quote}")).is_some()
}

fn escape_single_quotes(text: &str) -> String {
    text.replace('\'', r"'\''")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn empty_and_unterminated_snippets_are_ignored() {
        let template = "!`ls` !`` `code` !`pwd` !`open";
        let snippets: Vec<_> = find_shell_snippets(template)
            .into_iter()
            .map(|range| &template[range])
            .collect();
        assert_eq!(snippets, ["ls", "pwd"]);
    }

    #[test]
    fn quoted_value_in_any_context_is_one_literal_word() {
        let value = r#"a 'b' "c" $d \e"#;
        for quote in ["", "'", "\""] {
            let prefix = format!("ls {quote}");
            let command = format!("{prefix}{}{quote}", quote_for_shell(value, &prefix));
            assert_eq!(shlex::split(&command).unwrap(), ["ls", value]);
        }
    }
}
