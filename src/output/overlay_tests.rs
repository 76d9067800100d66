//! Tests that the generated outputs, as OpenCode merges them, define the team that omos resolves.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use indexmap::IndexMap;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::diagnostic::Severity;
use crate::env::{Env, canonicalize};
use crate::fs::OverlayFs;
use crate::host::{Agent, Host, SearchScope, Version};
use crate::output::{CreatePolicy, RefreshOptions, RefreshOutcome, refresh_outputs};
use crate::permission;
use crate::resolve::{Resolution, ResolveOptions};
use crate::store::Plan;
use crate::syntax::Node;
use crate::test_support::{
    SAMPLE_CALLS, build_proptest_config, generate_permission, generate_string,
};

const WORKING_DIR: &str = "code/repo/pkg";
const USER_OUTPUT: &str = ".config/opencode/opencode.json";

/// The config layers, from lowest to highest precedence. All paths are relative to the home
/// directory.
const LAYER_PATHS: [&str; 3] = [
    ".config/opencode/oh-my-opencode-slim.jsonc",
    "code/repo/.opencode/oh-my-opencode-slim.jsonc",
    "code/repo/pkg/.opencode/oh-my-opencode-slim.json",
];

/// The files that can contain a user-defined agent. The last is also a generated output.
const HOST_CONFIG_PATHS: &[&str] = &[
    ".config/opencode/opencode.jsonc",
    "code/repo/opencode.jsonc",
    "code/repo/pkg/opencode.jsonc",
    "code/repo/pkg/opencode.json",
];

const MODELS: &[&str] = &["acme/large", "acme/small", "other/deep/nested"];
const VARIANTS: &[&str] = &["low", "high"];

/// The user's files in one test case.
#[derive(Debug)]
struct Scenario {
    /// The config for each of [`LAYER_PATHS`].
    layers: [Value; 3],
    /// A user-defined entry for `oracle`, and the one of [`HOST_CONFIG_PATHS`] that contains it.
    host_agent: Option<(Value, &'static str)>,
    top_level_permission: Option<Value>,
}

impl Scenario {
    fn write_files(&self, home: &Path) {
        write_file(&home.join("code/repo/.git/HEAD"), "");
        for (path, config) in LAYER_PATHS.iter().zip(&self.layers) {
            write_file(&home.join(path), &config.to_string());
        }
        if let Some((entry, path)) = &self.host_agent {
            write_file(
                &home.join(path),
                &json!({"agent": {"oracle": entry}}).to_string(),
            );
        }
        if let Some(permission) = &self.top_level_permission {
            write_file(
                &home.join(USER_OUTPUT),
                &json!({"permission": permission}).to_string(),
            );
        }
    }

    /// Returns the user-defined entry if it is in a file that omos also writes.
    fn get_entry_in_output(&self) -> Option<&Value> {
        let (entry, path) = self.host_agent.as_ref()?;
        path.ends_with(".json").then_some(entry)
    }
}

fn write_file(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// Builds an object from those of `fields` that have a value.
fn build_object<const N: usize>(fields: [(&str, Option<Value>); N]) -> Value {
    fields
        .into_iter()
        .filter_map(|(key, value)| Some((key, value?)))
        .collect()
}

/// Generates an agent entry for OpenCode's config.
fn generate_host_agent() -> impl Strategy<Value = Value> {
    let fields = (
        prop::option::of(generate_string(&["primary", "subagent", "all"])),
        prop::option::of(generate_string(MODELS)),
        prop::option::of(generate_string(VARIANTS)),
        prop::option::of(generate_permission()),
    );
    fields.prop_map(|(mode, model, variant, permission)| {
        build_object([
            ("mode", mode),
            ("model", model),
            ("variant", variant),
            ("permission", permission),
        ])
    })
}

/// Generates an agent entry for a preset. It always has a model, because v2 cannot unset one.
fn generate_team_agent() -> impl Strategy<Value = Value> {
    let skills = vec![
        json!([]),
        json!(["*"]),
        json!(["tidy"]),
        json!(["*", "!deploy"]),
    ];
    let mcp_servers = vec![json!([]), json!(["*"]), json!(["context7"])];
    let fields = (
        generate_string(MODELS),
        prop::option::of(generate_string(VARIANTS)),
        prop::option::of(generate_permission()),
        prop::option::of(select(skills)),
        prop::option::of(select(mcp_servers)),
    );
    fields.prop_map(|(model, variant, permission, skills, mcp_servers)| {
        build_object([
            ("model", Some(model)),
            ("variant", variant),
            ("permission", permission),
            ("skills", skills),
            ("mcps", mcp_servers),
        ])
    })
}

/// Generates a config that defines and selects the preset `preset_name`.
fn generate_layer(preset_name: &'static str) -> impl Strategy<Value = Value> {
    let disabled_agents = select(vec![json!([]), json!(["fixer"])]);
    (
        generate_team_agent(),
        generate_team_agent(),
        disabled_agents,
    )
        .prop_map(move |(oracle, fixer, disabled_agents)| {
            json!({
                "preset": preset_name,
                "presets": {preset_name: {"oracle": oracle, "fixer": fixer}},
                "disabled_agents": disabled_agents,
            })
        })
}

fn generate_scenario() -> impl Strategy<Value = Scenario> {
    let fields = (
        ["p0", "p1", "p2"].map(generate_layer),
        prop::option::weighted(0.8, (generate_host_agent(), select(HOST_CONFIG_PATHS))),
        prop::option::of(generate_permission()),
    );
    fields.prop_map(|(layers, host_agent, top_level_permission)| Scenario {
        layers,
        host_agent,
        top_level_permission,
    })
}

/// Adds every output to `plan`, as `omos resolve --write` does, and asserts that none has an error.
fn plan_outputs(plan: &mut Plan, version: Version) -> RefreshOutcome {
    let refresh = RefreshOptions::for_all_scopes(CreatePolicy::All);
    let result = refresh_outputs(plan, &ResolveOptions::new(version), refresh).unwrap();
    assert!(!result.is_blocked, "{:?}", result.diagnostics);
    for diagnostic in &result.diagnostics {
        assert!(!diagnostic.is_error(), "{diagnostic:?}");
    }
    result
}

fn get_enabled_names(agents: &IndexMap<String, Agent>) -> BTreeSet<&str> {
    agents
        .values()
        .filter(|agent| agent.is_enabled())
        .map(|agent| agent.name.as_str())
        .collect()
}

/// Asserts that OpenCode `version` loads from disk the agents that omos resolves in `env`.
fn assert_host_matches_resolution(env: &Env, version: Version) {
    let files = OverlayFs::new(env);
    let resolution = Resolution::load_for_cwd(&files, &ResolveOptions::new(version));
    let host = Host::load(
        &files,
        version,
        &SearchScope::from_dir(env, version, &env.cwd),
    );
    let host_agents = host.build_agents();
    assert_eq!(
        get_enabled_names(&host_agents),
        get_enabled_names(resolution.agents())
    );

    for name in get_enabled_names(&host_agents) {
        let expected = &resolution.agents()[name];
        let actual = &host_agents[name];
        assert_eq!(actual.mode(), expected.mode(), "{name}");
        assert_eq!(actual.model(), expected.model(), "{name}");
        assert_eq!(actual.variant(), expected.variant(), "{name}");
        assert_eq!(
            actual.prompt().and_then(Node::as_str),
            expected.prompt().and_then(Node::as_str),
            "{name}"
        );

        let expected_rules = resolution.collect_rules(expected);
        let actual_rules = host.collect_effective_rules(actual);
        for (action, resource) in SAMPLE_CALLS {
            let action = version.translate_action(action);
            assert_eq!(
                permission::evaluate_call(&actual_rules, action, resource),
                permission::evaluate_call(&expected_rules, action, resource),
                "{name} {action} {resource}"
            );
        }
    }
}

proptest! {
    #![proptest_config(build_proptest_config(60))]

    #[test]
    fn written_outputs_define_resolved_team(
        scenario in generate_scenario(),
        version in select(&Version::ALL[..]),
    ) {
        // v2 ignores a variant without a model, until an overlay adds a model to the same entry.
        let entry_in_output = scenario.get_entry_in_output();
        let has_variant_without_model = entry_in_output
            .is_some_and(|entry| entry.get("variant").is_some() && entry.get("model").is_none());
        prop_assume!(!(has_variant_without_model && version == Version::V2));

        let temp_dir = tempfile::tempdir().unwrap();
        let home = canonicalize(temp_dir.path()).unwrap();
        scenario.write_files(&home);
        let env = Env::new(&home, home.join(WORKING_DIR));

        let mut plan = Plan::begin(&env).unwrap();
        let diagnostics = plan_outputs(&mut plan, version).diagnostics;
        plan.apply("resolve --write").unwrap();

        // User-defined keys in an output can prevent a correction, and omos warns about that.
        let has_warning = diagnostics.iter().any(|warning| warning.severity == Severity::Warning);
        prop_assert!(!has_warning || entry_in_output.is_some(), "{:?}", diagnostics);
        prop_assume!(!has_warning);

        let mut second_plan = Plan::new_preview(OverlayFs::new(&env));
        plan_outputs(&mut second_plan, version);
        prop_assert_eq!(second_plan.render_diff(), "");
        assert_host_matches_resolution(&env, version);
    }
}
