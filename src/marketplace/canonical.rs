//! The canonical JSON of which a package's digest is computed.

use itertools::Itertools;
use serde_json::Value;
use sha2::{Digest, Sha256};

/// ECMAScript prints a smaller number with an exponent.
const MIN_DECIMAL_NUMBER: f64 = 1e-6;

/// Formats `value` compactly, with keys sorted by UTF-16 code unit and numbers as in ECMAScript.
pub(super) fn format_canonical_json(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(format_canonical_json).join(",")),
        Value::Object(fields) => {
            let entries = fields
                .iter()
                .sorted_by(|(left, _), (right, _)| left.encode_utf16().cmp(right.encode_utf16()))
                .map(|(key, child)| {
                    format!(
                        "{}:{}",
                        Value::from(key.as_str()),
                        format_canonical_json(child)
                    )
                })
                .join(",");
            format!("{{{entries}}}")
        }
        Value::Number(number) => format_number(number.as_f64().unwrap_or_default()),
        _ => value.to_string(),
    }
}

fn format_number(number: f64) -> String {
    if number == 0.0 {
        "0".to_owned()
    } else if number.abs() < MIN_DECIMAL_NUMBER {
        format!("{number:e}")
    } else {
        number.to_string()
    }
}

/// Returns the SHA-256 of the canonical form of `value`, in lowercase hexadecimal.
pub(super) fn compute_digest(value: &Value) -> String {
    let digest = Sha256::digest(format_canonical_json(value));
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn canonical_json_matches_ecmascript() {
        let value = json!({"\u{ffff}": [1.0, -0.0, 0.25, 1e-7], "😀": "é\u{1f}\n\u{7f}", "a": {"c": 1, "b": true}});
        assert_eq!(
            format_canonical_json(&value),
            "{\"a\":{\"b\":true,\"c\":1},\"😀\":\"é\\u001f\\n\u{7f}\",\"\u{ffff}\":[1,0,0.25,1e-7]}"
        );
    }
}
