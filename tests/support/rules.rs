//! An independent implementation of OpenCode's rule matching, so that tests do not check omos
//! against its own code.

use serde_json::Value;

/// An action, a pattern and an effect.
pub type Rule = [String; 3];

/// Returns the effect of the last of `rules` that matches `action` and `resource`.
pub fn find_effect<'a>(rules: &'a [Rule], action: &str, resource: &str) -> Option<&'a str> {
    let [_, _, effect] = rules
        .iter()
        .rfind(|[action_pattern, resource_pattern, _]| {
            matches_pattern(action_pattern, action) && matches_pattern(resource_pattern, resource)
        })?;
    Some(effect)
}

/// Returns the rules of a `permission` value, in order.
pub fn parse_rules(permission: &Value) -> Vec<Rule> {
    let mut rules = Vec::new();
    for (action, patterns) in list_entries(permission) {
        for (pattern, effect) in list_entries(patterns) {
            rules.push([action, pattern, effect.as_str().unwrap()].map(String::from));
        }
    }
    rules
}

/// Returns the entries of an object. A shorthand `value` is the single entry for `*`.
fn list_entries(value: &Value) -> Vec<(&str, &Value)> {
    match value {
        Value::Object(map) => map
            .iter()
            .map(|(key, value)| (key.as_str(), value))
            .collect(),
        Value::Null => Vec::new(),
        shorthand => vec![("*", shorthand)],
    }
}

/// Whether `pattern` matches `text`. A trailing ` *` also matches no arguments at all.
fn matches_pattern(pattern: &str, text: &str) -> bool {
    let pattern: Vec<_> = pattern.chars().collect();
    let text: Vec<_> = text.chars().collect();
    matches_glob(&pattern, &text)
        || pattern
            .strip_suffix(&[' ', '*'])
            .is_some_and(|prefix| matches_glob(prefix, &text))
}

fn matches_glob(pattern: &[char], text: &[char]) -> bool {
    match (pattern, text) {
        ([], _) => text.is_empty(),
        (['*', rest @ ..], _) => (0..=text.len()).any(|start| matches_glob(rest, &text[start..])),
        ([expected, pattern_rest @ ..], [actual, text_rest @ ..]) => {
            (*expected == '?' || expected == actual) && matches_glob(pattern_rest, text_rest)
        }
        (_, []) => false,
    }
}
