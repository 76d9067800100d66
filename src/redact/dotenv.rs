//! Reads the assignments of a `.env` file.
//!
//! Its dialects differ, so an invalid line is skipped, and no variable is substituted.

/// Returns the name and the value of each assignment in `text`, including those that are commented
/// out. A quoted value keeps its escapes.
pub(super) fn parse_assignments(text: &str) -> Vec<(&str, &str)> {
    let mut assignments = Vec::new();
    for line in text.trim_start_matches('\u{feff}').split(['\n', '\r']) {
        let line = line.trim_start_matches(['#', ' ', '\t']);
        let line = line
            .strip_prefix("export ")
            .or(line.strip_prefix("export\t"))
            .unwrap_or(line);
        let Some((name, value)) = line.split_once(['=', ':']) else {
            continue;
        };
        let name = name.trim();
        let is_name = name
            .chars()
            .all(|c| c.is_alphanumeric() || "_.-".contains(c));
        if is_name && !name.is_empty() && !value.starts_with("//") {
            assignments.push((name, parse_value(value.trim())));
        }
    }
    assignments
}

/// Returns `text` without its quotes and its trailing comment.
fn parse_value(text: &str) -> &str {
    let Some(quote) = text.chars().next().filter(|c| "\"'`".contains(*c)) else {
        let comment_offset = text.find(" #").or(text.find("\t#"));
        return text[..comment_offset.unwrap_or(text.len())].trim_end();
    };
    let content = &text[1..];
    let closing_offset = content
        .match_indices(quote)
        .map(|(offset, _)| offset)
        .find(|offset| !ends_with_escape(&content[..*offset]));
    &content[..closing_offset.unwrap_or(content.len())]
}

/// Whether `text` ends with an odd number of backslashes.
fn ends_with_escape(text: &str) -> bool {
    (text.len() - text.trim_end_matches('\\').len()) % 2 == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_assignments_accepts_common_dialects() {
        let text =
            "\u{feff}A=1\r\nexport B = \"x \\\" y\" # c\n# C='old'\nD=a#b\t# c\nnot one\nE: é";
        let expected = [
            ("A", "1"),
            ("B", "x \\\" y"),
            ("C", "old"),
            ("D", "a#b"),
            ("E", "é"),
        ];
        assert_eq!(parse_assignments(text), expected);
    }

    #[test]
    fn parse_assignments_tab_after_export_is_accepted() {
        assert_eq!(parse_assignments("export\tA=1"), [("A", "1")]);
    }

    #[test]
    fn parse_assignments_quote_after_escaped_backslash_ends_value() {
        assert_eq!(parse_assignments(r#"A="x\\" # c"#), [("A", r"x\\")]);
    }
}
