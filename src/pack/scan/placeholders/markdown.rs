//! Fills the placeholders in the frontmatter and body of a Markdown file.

use std::ops::Range;

use super::{Placeholder, PlaceholderValues, find_placeholders, replace_placeholders};
use crate::error::{Result, ensure};
use crate::pack::component::ComponentKind;
use crate::pack::scan::frontmatter::format_frontmatter;
use crate::pack::scan::shell_snippets::{
    SNIPPET_END, SNIPPET_START, find_shell_snippets, quote_for_shell,
};
use crate::syntax::{Node, Source, Value, frontmatter};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum MarkdownKind {
    /// A file that OpenCode can run as a command, and whose shell snippets it then executes.
    CommandTemplate,
    Plain,
}

impl MarkdownKind {
    /// Classifies the file at `relative_path`, which belongs to a component of `component_kind`.
    pub(crate) fn from_file(component_kind: ComponentKind, relative_path: &str) -> Self {
        match component_kind {
            ComponentKind::Command => Self::CommandTemplate,
            // v1 offers every skill as a command too.
            ComponentKind::Skill if relative_path.ends_with("/SKILL.md") => Self::CommandTemplate,
            _ => Self::Plain,
        }
    }
}

/// Returns `text` with `values` filled in. Fails if a value would start or end a shell snippet in a
/// command template.
pub(crate) fn fill_markdown(
    text: &str,
    values: &PlaceholderValues,
    kind: MarkdownKind,
) -> Result<String> {
    let markdown = frontmatter::parse(&Source::new("", text));
    let (Some(header), Ok(mut fields)) = (markdown.header, markdown.frontmatter) else {
        let filled_text = fill_body(text, values, kind)?;
        // After a line break, which OpenCode trims, a value cannot start frontmatter.
        let [had_header, has_header] = [text, &filled_text].map(starts_with_delimiter);
        let prefix = if has_header && !had_header { "\n" } else { "" };
        return Ok(format!("{prefix}{filled_text}"));
    };
    fill_node(&mut fields, values);

    // A value with a colon, a quote or a line break changes the structure of the YAML. The
    // frontmatter is then serialized again from the parsed fields.
    let opening = &text[..header.start];
    let mut filled_header = fill_unescaped(header.text(), values);
    let reparsed = frontmatter::parse(&Source::new("", format!("{opening}{filled_header}---\n")));
    if !reparsed
        .frontmatter
        .is_ok_and(|reparsed_fields| reparsed_fields == fields)
    {
        filled_header = format_frontmatter(&fields, header.source.line_ending());
    }

    let filled_body = fill_body(&text[header.end..], values, kind)?;
    Ok([opening, &filled_header, &filled_body].concat())
}

fn starts_with_delimiter(text: &str) -> bool {
    text.trim_start_matches('\u{feff}').starts_with("---")
}

fn fill_unescaped(text: &str, values: &PlaceholderValues) -> String {
    replace_placeholders(text, values, |value, _| value.to_owned())
}

/// Fills `values` into all keys and strings under `node`.
fn fill_node(node: &mut Node, values: &PlaceholderValues) {
    match &mut node.value {
        Value::String(text) => *text = fill_unescaped(text.as_str(), values).into(),
        Value::Array(items) => {
            for item in items.iter_mut() {
                fill_node(item, values);
            }
        }
        Value::Object(object) => {
            for child in object.values_mut() {
                fill_node(child, values);
            }
            **object = object
                .drain(..)
                .map(|(key, child)| (fill_unescaped(&key, values), child))
                .collect();
        }
        _ => {}
    }
}

/// Fills `values` into `body`, and quotes those that are inside a shell snippet.
fn fill_body(body: &str, values: &PlaceholderValues, kind: MarkdownKind) -> Result<String> {
    if kind == MarkdownKind::Plain {
        return Ok(fill_unescaped(body, values));
    }

    let snippets = find_shell_snippets(body);
    for Placeholder { name, range } in find_placeholders(body) {
        let delimiter = match find_enclosing_snippet(&snippets, range.start) {
            Some(_) => SNIPPET_END,
            None => SNIPPET_START,
        };
        ensure!(
            !values
                .get(name)
                .is_some_and(|value| value.contains(delimiter)),
            "the value of {name} has a backtick that OpenCode would run"
        );
    }

    let filled_body = replace_placeholders(body, values, |value, offset| {
        match find_enclosing_snippet(&snippets, offset) {
            Some(snippet) => quote_for_shell(value, &body[snippet.start..offset]),
            None => value.to_owned(),
        }
    });
    // A value can also complete a delimiter that the text around its placeholder begins.
    ensure!(
        find_shell_snippets(&filled_body).len() == snippets.len(),
        "a value of --set forms a shell snippet with the text around its placeholder"
    );
    Ok(filled_body)
}

/// Returns the item of `snippets`, which are sorted, that contains `offset`.
fn find_enclosing_snippet(snippets: &[Range<usize>], offset: usize) -> Option<&Range<usize>> {
    let index = snippets.partition_point(|snippet| snippet.end <= offset);
    snippets
        .get(index)
        .filter(|snippet| snippet.contains(&offset))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn find_enclosing_snippet_offset_at_boundary_respects_range() {
        let snippets = [2..4, 7..9];

        assert_eq!(find_enclosing_snippet(&snippets, 4), None);
        assert_eq!(find_enclosing_snippet(&snippets, 7), Some(&(7..9)));
        assert_eq!(find_enclosing_snippet(&snippets, 9), None);
    }
}
