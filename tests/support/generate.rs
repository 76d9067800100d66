//! Proptest strategies for agents and their permission rules.

use std::fmt::Debug;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

/// Calls, as (v1 action, resource), that distinguish the generated rules from each other.
pub const PROBES: &[(&str, &str)] = &[
    ("bash", "git status"),
    ("bash", "git push origin"),
    ("bash", "git"),
    ("bash", "make"),
    ("edit", "docs/a.md"),
    ("edit", "src/a.rs"),
    ("read", "src/a.rs"),
    ("read", ".env"),
    ("read", "docs/a.md"),
    ("task", "fixer"),
    ("task", "oracle"),
    ("skill", "tidy"),
    ("skill", "deploy"),
    ("skill", "simplify"),
    ("webfetch", "https://example.com"),
    ("question", "*"),
    ("glob", "*"),
    ("db_query", "*"),
    ("db_drop", "*"),
    ("context7_query", "*"),
];

/// Each action with the patterns that its rules may have. One with none gets only an effect.
const PATTERNS: &[(&str, &[&str])] = &[
    ("*", &[]),
    ("bash", &["*", "git *", "git push*", "git status"]),
    ("edit", &["*", "docs/*", "*.md"]),
    ("read", &["*", "*.env", "docs/*"]),
    ("task", &["*", "fixer"]),
    ("skill", &["*", "tidy", "dep*"]),
    ("webfetch", &[]),
    ("question", &[]),
    ("db_*", &[]),
    ("db_drop", &[]),
];

const EFFECTS: &[&str] = &["allow", "ask", "deny"];
const MODELS: &[&str] = &["acme/large", "acme/small", "other/deep/nested"];
const MODES: &[&str] = &["primary", "subagent", "all"];
const VARIANTS: &[&str] = &["low", "high"];

/// A key of a JSON object with its value.
type Field = (&'static str, Value);

fn select_string(choices: &'static [&'static str]) -> impl Strategy<Value = Value> {
    select(choices).prop_map(Value::from)
}

/// Generates either no field, or `key` with one of `values`.
fn generate_optional_field(
    key: &'static str,
    values: impl Strategy<Value = Value>,
) -> impl Strategy<Value = Option<Field>> {
    prop::option::of(values).prop_map(move |value| Some((key, value?)))
}

/// Generates the value of one action in a `permission`: an effect, or effects for some `patterns`.
fn generate_action_rules(patterns: &'static [&'static str]) -> BoxedStrategy<Value> {
    if patterns.is_empty() {
        return select_string(EFFECTS).boxed();
    }
    let rule = (select(patterns), select_string(EFFECTS));
    let rules = prop::collection::vec(rule, 1..4).prop_map(Value::from_iter);
    prop_oneof![select_string(EFFECTS), rules].boxed()
}

/// Generates a `permission` value: a shorthand effect, or an object with rules for some actions.
pub fn generate_permission() -> impl Strategy<Value = Value> {
    let action = select(PATTERNS)
        .prop_flat_map(|(action, patterns)| (Just(action), generate_action_rules(patterns)));
    let actions = prop::collection::vec(action, 1..5).prop_map(Value::from_iter);
    prop_oneof![1 => select_string(EFFECTS), 7 => actions]
}

/// Generates an agent entry for `opencode.json`.
pub fn generate_host_agent() -> impl Strategy<Value = Value> {
    let fields = (
        generate_optional_field("mode", select_string(MODES)),
        generate_optional_field("model", select_string(MODELS)),
        generate_optional_field("variant", select_string(VARIANTS)),
        generate_optional_field("permission", generate_permission()),
    );
    fields.prop_map(|(mode, model, variant, rules)| {
        [mode, model, variant, rules]
            .into_iter()
            .flatten()
            .collect()
    })
}

/// Generates an agent entry for the team's config. It always has a model, because a later layer
/// cannot unset one on v2.
pub fn generate_team_agent() -> impl Strategy<Value = Value> {
    let skills = select(vec![
        json!([]),
        json!(["*"]),
        json!(["tidy"]),
        json!(["*", "!deploy"]),
    ]);
    let servers = select(vec![json!([]), json!(["*"]), json!(["context7"])]);
    let fields = (
        select_string(MODELS),
        generate_optional_field("variant", select_string(VARIANTS)),
        generate_optional_field("permission", generate_permission()),
        generate_optional_field("skills", skills),
        generate_optional_field("mcps", servers),
    );
    fields.prop_map(|(model, variant, rules, skills, servers)| {
        let fields = [Some(("model", model)), variant, rules, skills, servers];
        fields.into_iter().flatten().collect()
    })
}

/// Generates the same sequence of values on every run.
pub struct SeededRng(TestRunner);

impl SeededRng {
    pub fn new() -> Self {
        Self(TestRunner::new(super::build_proptest_config(1)))
    }

    /// Returns the next value of `strategy`.
    pub fn generate<T: Debug>(&mut self, strategy: impl Strategy<Value = T>) -> T {
        strategy.new_tree(&mut self.0).unwrap().current()
    }
}
