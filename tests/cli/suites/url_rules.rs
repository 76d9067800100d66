//! Doctor's conversion of `webfetch-rules.json` to `guard.urls`.

use serde_json::json;

use crate::support::{Sandbox, USER_SETTINGS};

const RULES_PATH: &str = "home/.config/opencode/webfetch-rules.json";

#[test]
fn fix_copies_rules_and_never_loosens_them() {
    let rules = json!({
        "*": "ask",
        "https://docs.example.com/*": "allow",
        "https://example.org/*": "allow",
        "https://example.org/admin/*": "ask",
        "https://example.net/*": "deny",
    });
    let sandbox = Sandbox::with_files(&[(RULES_PATH, &rules.to_string())]);
    sandbox
        .run(&["doctor"])
        .assert_stdout(&["unused-url-rules", "cannot express this exception"]);

    sandbox.run(&["doctor", "--fix", "--yes"]);

    let expected = json!({
        "allow": ["https://docs.example.com/*"],
        "ask": ["https://example.org/admin/*"],
        "deny": ["https://example.net/*"],
    });
    assert_eq!(sandbox.read_json(USER_SETTINGS)["guard"]["urls"], expected);
    assert!(sandbox.exists(RULES_PATH));
    let report = sandbox.run(&["doctor"]).stdout;
    assert!(
        report.contains("cannot express") && !report.contains("does not apply"),
        "{report}"
    );
}
