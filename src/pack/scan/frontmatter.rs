//! Rewrites the frontmatter of a pack's Markdown files.

use std::path::PathBuf;

use super::v1_syntax::translate_agent;
use crate::config::is_valid_new_name;
use crate::host::entry::find_invalid_permission;
use crate::host::{HostFile, SourceFormat, Version};
use crate::syntax::jsonc::PlaceholderSyntax;
use crate::syntax::{Node, Source, Span, frontmatter, print};

/// Formats `fields` as the lines between the `---` delimiters. Each value is written as JSON, which
/// is valid YAML.
pub(super) fn format_frontmatter(fields: &Node, newline: &str) -> String {
    let mut lines = String::new();
    for (key, value) in fields.entries() {
        let key = if is_valid_new_name(key) {
            key.to_owned()
        } else {
            format_json(&Node::built_in(key))
        };
        lines += &format!("{key}: {}{newline}", format_json(value));
    }
    lines
}

/// Returns `text` with `fields` in place of `header`, the lines between its delimiters.
pub(super) fn replace_frontmatter(text: &str, header: &Span, fields: &Node) -> String {
    let lines = format_frontmatter(fields, header.source.line_ending());
    [&text[..header.start], &lines, &text[header.end..]].concat()
}

/// Formats `node` as JSON, and escapes the characters that JSON allows in a string and YAML does not.
fn format_json(node: &Node) -> String {
    let mut json = String::new();
    for character in print::format_one_line(node, PlaceholderSyntax::Config).chars() {
        if matches!(
            character,
            '\u{7f}'..='\u{9f}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        ) {
            json += &format!("\\u{:04x}", u32::from(character));
        } else {
            json.push(character);
        }
    }
    json
}

/// Returns the Markdown agent `text` in v1's syntax, or `None` if it has no valid `permissions`.
///
/// That key holds either v2's list of rules, or a map that is a typo for `permission`. v1 would
/// load the agent without those rules, and v2 skips an agent with the typo.
pub(crate) fn translate_markdown_agent(text: &str) -> Option<String> {
    if !text.contains("permissions") {
        return None;
    }
    let markdown = frontmatter::parse(&Source::new("", text));
    let header = markdown.header?;
    let fields = markdown.frontmatter.ok()?;
    let permissions = fields.get("permissions")?;
    if permissions.as_array().is_none()
        && find_invalid_permission(permissions, Version::V1).is_some()
    {
        return None;
    }

    let file = HostFile {
        path: PathBuf::new(),
        format: SourceFormat::Markdown(String::new()),
        project: None,
        root: Node::from_entries([("agent", Node::from_entries([("", fields)]))]),
    };
    let translated_fields = translate_agent(file.read_agent_entries(Version::V2).first()?);
    Some(replace_frontmatter(text, &header, &translated_fields))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_frontmatter_unprintable_characters_round_trip() {
        let fields = Node::from_entries([("description", Node::built_in("a\u{7f}\u{92}\u{ffff}"))]);
        let text = format!("---\n{}---\n", format_frontmatter(&fields, "\n"));

        let markdown = frontmatter::parse(&Source::new("", text));

        assert_eq!(markdown.frontmatter.unwrap(), fields);
    }
}
