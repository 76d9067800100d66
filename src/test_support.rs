//! Fixtures and generators that the unit tests of several modules share.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use crate::env::Env;
use crate::fs::OverlayFs;
use crate::permission::Effect;

const RNG_SEED: u64 = 0x6f6d_6f73;

/// Pairs of a v1 action name and a resource that distinguish the generated permissions.
pub(crate) const SAMPLE_CALLS: &[(&str, &str)] = &[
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

/// Each generated action, with the resource patterns that it can have.
const ACTION_PATTERNS: &[(&str, &[&str])] = &[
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

/// Builds a configuration that runs the same `case_count` cases every time.
pub(crate) fn build_proptest_config(case_count: u32) -> Config {
    Config {
        cases: case_count,
        rng_seed: RngSeed::Fixed(RNG_SEED),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Creates a file system whose home does not exist, with the variables `A` and `Q` set. Only the
/// value of `A` is valid JSON.
pub(crate) fn create_empty_fs() -> OverlayFs {
    let env = Env::new("/nowhere", "/nowhere")
        .with_var("A", "1")
        .with_var("Q", "\"é");
    OverlayFs::new(&env)
}

/// Generates a concatenation of `tokens`, with occasional arbitrary text.
pub(crate) fn generate_token_sequence(
    tokens: &'static [&'static str],
) -> impl Strategy<Value = String> {
    let token = prop_oneof![9 => select(tokens).prop_map(String::from), 1 => any::<String>()];
    prop::collection::vec(token, 0..24).prop_map(|tokens| tokens.concat())
}

/// Generates a JSON string that is one of `choices`.
pub(crate) fn generate_string(choices: &'static [&'static str]) -> impl Strategy<Value = Value> {
    select(choices).prop_map(Value::from)
}

/// Generates a `permission` value: an effect, or a map from actions to effects or pattern maps.
pub(crate) fn generate_permission() -> impl Strategy<Value = Value> {
    let entry = select(ACTION_PATTERNS)
        .prop_flat_map(|(action, patterns)| (Just(action), generate_action_value(patterns)));
    let actions = prop::collection::vec(entry, 1..5).prop_map(Value::from_iter);
    prop_oneof![1 => generate_string(Effect::NAMES), 7 => actions]
}

/// Generates an effect, or a map from some of `patterns` to effects.
fn generate_action_value(patterns: &'static [&'static str]) -> BoxedStrategy<Value> {
    if patterns.is_empty() {
        return generate_string(Effect::NAMES).boxed();
    }
    let entry = (select(patterns), generate_string(Effect::NAMES));
    let pattern_map = prop::collection::vec(entry, 1..4).prop_map(Value::from_iter);
    prop_oneof![generate_string(Effect::NAMES), pattern_map].boxed()
}
