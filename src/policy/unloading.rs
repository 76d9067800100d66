//! Detects an edit that adds a setting with which v2 would stop loading the bridge.

use serde_json::Value;

use super::finding::{Finding, Severity};

/// The `plugins` entries that remove the bridge, and the policy action that can deny it.
const UNLOADING_SETTINGS: [&str; 3] = ["\"-omos\"", "\"-*\"", "plugin.use"];

/// Returns the denial of an edit that adds such a setting.
pub(super) fn build_denial() -> Finding {
    let reason = "it adds a setting that can turn the guard off, which only the user may do";
    Finding::new(Severity::Deny, reason)
}

/// Whether the `input` of an edit tool or of the shell adds such a setting.
pub(super) fn is_added_by_input(input: &Value) -> bool {
    let has_new_setting = ["content", "newString", "command"]
        .iter()
        .filter_map(|key| input[key].as_str())
        .any(has_unloading_setting);
    let has_old_setting = input["oldString"]
        .as_str()
        .is_some_and(has_unloading_setting);
    (has_new_setting && !has_old_setting)
        || input["patchText"].as_str().is_some_and(is_added_by_patch)
}

/// Whether an added line of `patch` contains such a setting.
pub(super) fn is_added_by_patch(patch: &str) -> bool {
    patch
        .lines()
        .any(|line| line.starts_with('+') && has_unloading_setting(line))
}

/// Backslashes in `text` are ignored, so that a quoted string inside a shell line matches too.
fn has_unloading_setting(text: &str) -> bool {
    let text = text.replace('\\', "");
    UNLOADING_SETTINGS
        .iter()
        .any(|setting| text.contains(setting))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn edit_that_keeps_existing_setting_adds_nothing() {
        let new_text = r#"["-omos", "other"]"#;
        assert!(is_added_by_input(
            &json!({"oldString": "[]", "newString": new_text})
        ));
        assert!(!is_added_by_input(
            &json!({"oldString": r#"["-omos"]"#, "newString": new_text})
        ));
    }
}
