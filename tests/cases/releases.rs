//! Runs `omos doctor` on each config in `releases.json` with a release of the plugin pinned, and
//! compares the result with what the loader of that release does.

use libtest_mimic::Trial;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::{create_trial, parse_cases};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReleaseCase {
    id: String,
    release: String,
    config: Value,
    /// `loads`, `warns`, `skipped` or `refused`.
    outcome: String,
    /// The path of the key that causes any outcome other than `loads`.
    key: Option<String>,
}

pub fn create_trials() -> Vec<Trial> {
    parse_cases::<ReleaseCase>("releases.json", include_str!("releases.json"))
        .into_iter()
        .map(|case| create_trial(format!("releases::{}", case.id), move || run_case(&case)))
        .collect()
}

fn run_case(case: &ReleaseCase) {
    let host_config = json!({ "plugin": [format!("oh-my-opencode-slim@{}", case.release)] });
    let sandbox = Sandbox::with_files(&[
        (
            "home/.config/opencode/opencode.json",
            &host_config.to_string(),
        ),
        (
            "home/.config/opencode/oh-my-opencode-slim.json",
            &case.config.to_string(),
        ),
    ]);

    let report = sandbox
        .run(&["doctor", "--json", "--host", "2.8.1"])
        .parse_json();

    let expected_outcome = match case.outcome.as_str() {
        "loads" | "warns" => "loaded",
        other => other,
    };
    assert_eq!(
        report["configs"][0]["outcome"], expected_outcome,
        "{report:#}"
    );
    assert_eq!(report["pluginVersion"], *case.release);
    assert!(
        expected_outcome == "loaded" || report["ok"] == false,
        "{report:#}"
    );
    match &case.key {
        Some(key) => assert!(names_key(&report, key), "{report:#}"),
        None => assert!(
            !report["diagnostics"].to_string().contains("unknown-key"),
            "{report:#}"
        ),
    }
}

/// Whether an error or a warning in `report` names one of the last two segments of `key`.
fn names_key(report: &Value, key: &str) -> bool {
    let diagnostics = report["diagnostics"].as_array().unwrap();
    diagnostics
        .iter()
        .filter(|diagnostic| diagnostic["severity"] != "note")
        .filter_map(|diagnostic| diagnostic["message"].as_str())
        .any(|message| {
            key.rsplit('.')
                .take(2)
                .any(|segment| message.contains(segment))
        })
}
