//! Runs `omos resolve` on each case in `resolve.json`.

use std::collections::BTreeMap;

use libtest_mimic::Trial;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::support::rules::{find_effect, parse_rules};
use crate::support::{Outcome, Sandbox, USER_OUTPUT};
use crate::{create_trial, parse_cases};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ResolveCase {
    id: String,
    /// The behaviour that the case covers.
    about: String,
    /// The value of `--host`.
    host: String,
    /// File contents by path. All paths are relative to the sandbox's root.
    files: BTreeMap<String, String>,
    cwd: String,
    env: BTreeMap<String, String>,
    expect: Expectation,
}

/// The expected result of `omos resolve --effective`. An absent field is not checked.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Expectation {
    /// `null` means that the agent is absent or disabled.
    agents: BTreeMap<String, Option<AgentExpectation>>,
    #[serde(deserialize_with = "deserialize_present")]
    default_agent: Option<Value>,
    /// Permission checks, each as `[agent, action, resource, effect]`.
    permits: Vec<[String; 4]>,
    /// Text that stdout must not contain.
    output_lacks: Vec<String>,
    diagnostics: Option<DiagnosticLevel>,
    /// Text that stderr must contain.
    mentions: Vec<String>,
    /// Values in the output of `omos resolve --config`, by JSON pointer. `null` means unset.
    config: BTreeMap<String, Value>,
}

/// The expected fields of one agent. `null` means that a field is unset.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct AgentExpectation {
    #[serde(deserialize_with = "deserialize_present")]
    model: Option<Value>,
    #[serde(deserialize_with = "deserialize_present")]
    variant: Option<Value>,
    #[serde(deserialize_with = "deserialize_present")]
    mode: Option<Value>,
    #[serde(deserialize_with = "deserialize_present")]
    temperature: Option<Value>,
    #[serde(deserialize_with = "deserialize_present")]
    description: Option<Value>,
    #[serde(deserialize_with = "deserialize_present")]
    color: Option<Value>,
    #[serde(deserialize_with = "deserialize_present")]
    options: Option<Value>,
    #[serde(deserialize_with = "deserialize_present")]
    prompt: Option<Value>,
    /// Text that the prompt must contain.
    prompt_has: Vec<String>,
    /// Text that the prompt must not contain.
    prompt_lacks: Vec<String>,
}

/// The highest severity among the diagnostics of a run.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum DiagnosticLevel {
    Clean,
    Warning,
    Error,
}

/// Deserializes `null` as `Some(Value::Null)`, so that it differs from an absent field.
fn deserialize_present<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

pub fn create_trials() -> Vec<Trial> {
    let cases: Vec<ResolveCase> = parse_cases("resolve.json", include_str!("resolve.json"));
    cases
        .into_iter()
        .map(|case| create_trial(format!("resolve::{}", case.id), move || run_case(&case)))
        .collect()
}

fn run_case(case: &ResolveCase) {
    let sandbox = create_sandbox(case);
    let outcome = sandbox.run(&["resolve", "--effective", "--host", &case.host]);
    assert_diagnostics(case, &outcome);

    let forbidden_texts = case.expect.output_lacks.iter().map(String::as_str);
    for text in forbidden_texts.chain(["{file:"]) {
        assert!(!outcome.stdout.contains(text), "stdout contains {text:?}");
    }

    let document = parse_with_env(&outcome.stdout, &case.env);
    for (name, expected) in &case.expect.agents {
        assert_agent(name, &document["agent"][name], expected.as_ref());
    }
    if let Some(expected) = &case.expect.default_agent {
        assert_eq!(&document["default_agent"], expected, "default_agent");
    }
    assert_permissions(case, &document);
    assert_merged_config(case, &sandbox);
}

fn create_sandbox(case: &ResolveCase) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set_cwd(&case.cwd);
    for (path, content) in &case.files {
        sandbox.write(path, content);
    }
    for (name, value) in &case.env {
        sandbox.set_var(name, value);
    }
    sandbox
}

/// Parses `json` as OpenCode does: it first substitutes each `{env:NAME}` in the raw text, in one
/// pass.
fn parse_with_env(json: &str, env: &BTreeMap<String, String>) -> Value {
    let mut segments = json.split("{env:");
    let mut substituted = segments.next().unwrap().to_owned();
    for segment in segments {
        let (name, rest) = segment.split_once('}').unwrap();
        let literal = Value::from(env.get(name).map_or("", String::as_str)).to_string();
        substituted.push_str(literal.strip_circumfix('"', '"').unwrap());
        substituted.push_str(rest);
    }
    serde_json::from_str(&substituted).unwrap()
}

fn assert_diagnostics(case: &ResolveCase, outcome: &Outcome) {
    let actual = match outcome.status {
        0 if outcome.stderr.is_empty() => DiagnosticLevel::Clean,
        0 => DiagnosticLevel::Warning,
        1 => DiagnosticLevel::Error,
        _ => panic!("unexpected exit status:\n{outcome}"),
    };
    if let Some(expected) = case.expect.diagnostics {
        assert_eq!(actual, expected, "{}\n{}", case.about, outcome.stderr);
    }
    for text in &case.expect.mentions {
        outcome.assert_stderr(&[text]);
    }
}

/// Asserts that the agent `name` matches `expected`, or is not enabled if that is `None`.
fn assert_agent(name: &str, actual: &Value, expected: Option<&AgentExpectation>) {
    let is_enabled = !actual.is_null() && actual["disable"] != true;
    assert_eq!(is_enabled, expected.is_some(), "{name} is {actual}");
    let Some(expected) = expected else {
        return;
    };

    for (field, expected_value) in [
        ("model", &expected.model),
        ("variant", &expected.variant),
        ("mode", &expected.mode),
        ("temperature", &expected.temperature),
        ("description", &expected.description),
        ("color", &expected.color),
        ("options", &expected.options),
        ("prompt", &expected.prompt),
    ] {
        if let Some(expected_value) = expected_value {
            assert_eq!(&actual[field], expected_value, "{name}.{field}");
        }
    }

    let prompt = actual["prompt"].as_str().unwrap_or_default();
    for text in &expected.prompt_has {
        assert!(prompt.contains(text), "{name}.prompt lacks {text:?}");
    }
    for text in &expected.prompt_lacks {
        assert!(!prompt.contains(text), "{name}.prompt contains {text:?}");
    }
}

/// Evaluates each of the case's `permits` on the top-level rules followed by the agent's rules.
fn assert_permissions(case: &ResolveCase, document: &Value) {
    let user_json = case.files.get(USER_OUTPUT).map_or("{}", String::as_str);
    let user_config: Value = serde_json::from_str(user_json).unwrap();

    for [agent, action, resource, expected] in &case.expect.permits {
        let mut rules = parse_rules(&user_config["permission"]);
        rules.extend(parse_rules(&document["agent"][agent]["permission"]));

        // The OpenCode versions have different defaults for `question`, so it needs a rule.
        let default_effect = (action != "question").then_some("allow");
        let actual = find_effect(&rules, action, resource).or(default_effect);
        assert_eq!(
            actual,
            Some(expected.as_str()),
            "{agent} {action} {resource}"
        );
    }
}

fn assert_merged_config(case: &ResolveCase, sandbox: &Sandbox) {
    if case.expect.config.is_empty() {
        return;
    }
    let config = sandbox
        .run(&["resolve", "--config", "--host", &case.host])
        .parse_json();
    for (pointer, expected) in &case.expect.config {
        let actual = config.pointer(pointer).unwrap_or(&Value::Null);
        assert_eq!(actual, expected, "{pointer}");
    }
}
