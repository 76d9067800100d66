//! Fills a pack's `<NAME>` placeholders, escaping each value so that it stays literal text.
//!
//! The one exception is `{env:X}` in a JSON string value, which is left for OpenCode to expand.

mod json;
mod markdown;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub(super) use self::json::fill_json;
pub(crate) use self::markdown::{MarkdownKind, fill_markdown};

/// The value of each placeholder, by its name without the angle brackets.
pub(crate) type PlaceholderValues = BTreeMap<String, String>;

/// A single letter, as in `<T>`, is not a placeholder.
const MIN_NAME_LENGTH: usize = 2;

struct Placeholder<'a> {
    name: &'a str,
    /// The byte range in the text, including the angle brackets.
    range: Range<usize>,
}

fn find_placeholders(text: &str) -> impl Iterator<Item = Placeholder<'_>> {
    text.match_indices('<').filter_map(|(start, _)| {
        let remainder = &text[start + 1..];
        let name_length =
            remainder.find(|character| !matches!(character, 'A'..='Z' | '0'..='9' | '_'))?;
        let (name, after_name) = remainder.split_at(name_length);
        let is_placeholder = name_length >= MIN_NAME_LENGTH
            && name.starts_with(|character: char| character.is_ascii_uppercase())
            && after_name.starts_with('>');
        is_placeholder.then(|| Placeholder {
            name,
            range: start..start + name_length + "<>".len(),
        })
    })
}

pub(crate) fn find_placeholder_names(text: &str) -> BTreeSet<String> {
    find_placeholders(text)
        .map(|placeholder| placeholder.name.to_owned())
        .collect()
}

/// Replaces each placeholder in `text` that has a value with `escape_value(value, offset)`, where
/// `offset` is that of the placeholder. Placeholders within a value are not replaced.
fn replace_placeholders(
    text: &str,
    values: &PlaceholderValues,
    escape_value: impl Fn(&str, usize) -> String,
) -> String {
    let mut filled_text = String::new();
    let mut offset = 0;
    for Placeholder { name, range } in find_placeholders(text) {
        if let Some(value) = values.get(name) {
            filled_text += &text[offset..range.start];
            filled_text += &escape_value(value, range.start);
            offset = range.end;
        }
    }
    filled_text + &text[offset..]
}

/// Returns the byte range of each `{env:X}` in `value`. X must be a variable name, so that the
/// range needs no JSON escaping.
fn find_env_references(value: &str) -> Vec<Range<usize>> {
    let mut references = Vec::new();
    for (start, prefix) in value.match_indices("{env:") {
        let Some((variable, _)) = value[start + prefix.len()..].split_once('}') else {
            break;
        };
        if is_variable_name(variable) {
            references.push(start..start + prefix.len() + variable.len() + 1);
        }
    }
    references
}

fn is_variable_name(name: &str) -> bool {
    !name.is_empty()
        && name
            .chars()
            .all(|character| character.is_alphanumeric() || "_-.".contains(character))
}

/// Whether `value` has any text outside its `{env:X}` references.
pub(crate) fn has_literal_text(value: &str) -> bool {
    let reference_length: usize = find_env_references(value).iter().map(Range::len).sum();
    reference_length < value.len()
}

/// Returns the names of the placeholders in `text` whose value has an `{env:X}` reference.
pub(crate) fn find_names_with_env_reference(
    text: &str,
    values: &PlaceholderValues,
) -> BTreeSet<String> {
    let mut names = find_placeholder_names(text);
    names.retain(|name| {
        values
            .get(name)
            .is_some_and(|value| !find_env_references(value).is_empty())
    });
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placeholder_search_ignores_html_and_type_parameters() {
        let names = find_placeholder_names("<div> Vec<T> <1ST> <OPEN <API_KEY2> <LAST");
        assert_eq!(Vec::from_iter(names), ["API_KEY2"]);
    }

    #[test]
    fn placeholder_inside_value_is_not_replaced() {
        let values = [("AA".into(), "<BB>".into()), ("BB".into(), "b".into())].into();
        let filled_text = replace_placeholders("<AA> <BB> <CC>", &values, |value, _| value.into());
        assert_eq!(filled_text, "<BB> b <CC>");
    }
}
