//! Makes a JSON document safe to print, and keeps it valid JSON.

use std::borrow::Cow;
use std::{mem, slice};

use serde_json::Value;

use crate::redact;
use crate::text::is_control_char;

/// Escapes the control characters that JSON allows unescaped in a string, such as U+009B and U+202E.
pub(super) fn escape_remaining_control_chars(json_text: &str) -> String {
    let mut escaped = String::with_capacity(json_text.len());
    for character in json_text.chars() {
        if character > ' ' && is_control_char(character) {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Masks the secrets in every key and scalar of `document`. A masked number becomes a string.
pub(super) fn mask_json(mut document: Value) -> Value {
    mask_member("", &mut document);
    document
}

/// Masks the literal secrets in each string of `value`, and keeps the expressions in its code.
pub(super) fn mask_code_strings(value: &mut Value) {
    match value {
        Value::Object(members) => members.values_mut().for_each(mask_code_strings),
        Value::Array(items) => items.iter_mut().for_each(mask_code_strings),
        Value::String(text) => *text = redact::mask_literal_secrets(text).into_owned(),
        _ => {}
    }
}

/// Masks `value`, which is stored under `key`.
fn mask_member(key: &str, value: &mut Value) {
    match value {
        Value::Object(members) => {
            for (child_key, mut child) in mem::take(members) {
                mask_member(&child_key, &mut child);
                members.insert(redact::mask_secrets(&child_key).into_owned(), child);
            }
        }
        Value::Array(items) => {
            mask_scalars(format!("{}: [", Value::from(key)), items);
            for item in items.iter_mut().filter(|item| is_container(item)) {
                mask_member(key, item);
            }
        }
        scalar => mask_scalars(format!("{}: ", Value::from(key)), slice::from_mut(scalar)),
    }
}

/// Masks the scalars among `values`.
///
/// Whether a value is a secret depends on its key and on the items before it, as in
/// `["--api-key", "..."]`. The values are therefore scanned as a list after `context`.
fn mask_scalars(mut context: String, values: &mut [Value]) {
    let mut ranges = Vec::new();
    for value in values.iter() {
        let start = context.len();
        if is_container(value) {
            context += "null";
        } else {
            context += &value.to_string();
        }
        ranges.push(start..context.len());
        context += ", ";
    }

    // Masking preserves byte offsets.
    let masked_context = redact::mask_secrets(&context);
    for (value, range) in values.iter_mut().zip(ranges) {
        let masked_literal = &masked_context[range.clone()];
        if masked_literal != &context[range] && !is_container(value) {
            let masked_text = serde_json::from_str(masked_literal);
            *value =
                Value::String(masked_text.unwrap_or_else(|_| "*".repeat(masked_literal.len())));
        }
        // JSON escapes can hide a secret, such as one at the start of a line.
        if let Value::String(text) = value
            && let Cow::Owned(masked_text) = redact::mask_secrets(text)
        {
            *text = masked_text;
        }
    }
}

fn is_container(value: &Value) -> bool {
    value.is_object() || value.is_array()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn mask_json_secret_by_key_or_flag_masks_value() {
        let document = json!({
            "password": 123456,
            "nested": [{"apiKey": "a\"b1"}],
            "args": ["--api-key", "q7Zp2Lx9", "--verbose"],
        });
        let expected = json!({
            "password": "******",
            "nested": [{"apiKey": "*****"}],
            "args": ["--api-key", "********", "--verbose"],
        });
        assert_eq!(mask_json(document), expected);
    }

    #[test]
    fn mask_json_without_secret_keeps_document() {
        let document = json!({"maxTokens": 4096, "token": "{env:TOKEN}", "secret": {"a": [null]}});
        assert_eq!(mask_json(document.clone()), document);
    }
}
