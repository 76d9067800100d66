//! Fills the placeholders in the strings of a JSONC file.

use super::{
    PlaceholderValues, find_env_references, find_names_with_env_reference, replace_placeholders,
};
use crate::error::{Error, Result};
use crate::syntax::jsonc::{PlaceholderSyntax, Region, scan_regions};
use crate::syntax::{Node, Text, print};

/// Returns the JSONC `text` with `values` filled into its keys and string values. Fails if a value
/// for a key has an `{env:X}` reference.
pub(crate) fn fill_json(text: &str, values: &PlaceholderValues) -> Result<String> {
    let mut filled_text = String::new();
    let mut offset = 0;
    for (_, range) in scan_regions(text).filter(|(region, _)| *region == Region::String) {
        filled_text += &text[offset..range.start];
        offset = range.end;
        let string = &text[range];

        // A key cannot hold a reference, and skipping the key could drop a deny rule.
        if let Some(name) = find_names_with_env_reference(string, values).first()
            && is_object_key(&text[offset..])
        {
            let message = format!(
                "the value of {name} has `{{env:...}}`, which is not supported in the key {string}"
            );
            return Err(Error::user(message)
                .with_hint(format!("give a literal value with --set {name}=VALUE")));
        }
        filled_text += &replace_placeholders(string, values, |value, _| escape_json_value(value));
    }
    Ok(filled_text + &text[offset..])
}

/// Escapes `value` for a JSON string, so that OpenCode expands its `{env:X}` and nothing else.
fn escape_json_value(value: &str) -> String {
    let mut text = Text::default();
    let mut offset = 0;
    for range in find_env_references(value) {
        text.push_str(&value[offset..range.start]);
        offset = range.end;
        text.push_placeholder(&value[range], None);
    }
    text.push_str(&value[offset..]);

    let quoted_text = print::format_one_line(&Node::built_in(text), PlaceholderSyntax::Host);
    quoted_text[1..quoted_text.len() - 1].to_owned()
}

/// Whether the JSONC string that precedes `remainder` is an object key.
fn is_object_key(remainder: &str) -> bool {
    for (region, range) in scan_regions(remainder) {
        let token = remainder[range].trim_start();
        if region != Region::Comment && !token.is_empty() {
            return token.starts_with(':');
        }
    }
    false
}
