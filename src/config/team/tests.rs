//! Tests of merging the user's and a project's `oh-my-opencode-slim.jsonc`.

use serde_json::{Value, json};

use crate::config::testing::{Fixture, is_in_project_file, load_config};
use crate::config::{Config, FileKind};
use crate::env::PRESET_VARIABLE;
use crate::host::Version;
use crate::plugin::Loader;

fn list_diagnostic_codes(config: &Config) -> Vec<&str> {
    config
        .diagnostics
        .iter()
        .map(|diagnostic| diagnostic.check.name)
        .collect()
}

fn get_agents_json(config: &Config) -> Value {
    let agents = config.values.agents.iter();
    agents
        .map(|(name, agent)| (name.as_str(), agent.node.to_json()))
        .collect()
}

#[test]
fn project_layer_merges_objects_but_replaces_lists() {
    let config = load_config(
        json!({"agents": {"oracle": {"model": "a/user", "options": {"x": 1}, "skills": ["a"]}}}),
        json!({"agents": {"oracle": {"options": {"y": 2}, "skills": ["b"]}}}),
    );

    assert_eq!(
        get_agents_json(&config),
        json!({"oracle": {"model": "a/user", "options": {"x": 1, "y": 2}, "skills": ["b"]}})
    );
}

#[test]
fn overriding_value_records_overridden_value() {
    let config = load_config(
        json!({"routingBlock": true}),
        json!({"routingBlock": false}),
    );
    let flag = config.merged.get("routingBlock").unwrap();

    assert!(is_in_project_file(&flag.origin));
    assert_eq!(flag.overridden.len(), 1);
    assert!(!is_in_project_file(&flag.overridden[0].origin));
}

#[test]
fn flat_preset_merges_with_structured_preset() {
    let config = load_config(
        json!({"preset": "p", "presets": {"p": {"oracle": {"model": "a/b"}}}}),
        json!({"presets": {"p": {"agents": {"oracle": {"variant": "high"}}}}}),
    );

    assert_eq!(
        get_agents_json(&config),
        json!({"oracle": {"model": "a/b", "variant": "high"}})
    );
}

#[test]
fn root_agents_override_preset_of_higher_layer() {
    let config = load_config(
        json!({"agents": {"oracle": {"model": "a/root"}}}),
        json!({"preset": "p", "presets": {"p": {"oracle": {"model": "a/preset"}}}}),
    );

    assert_eq!(
        get_agents_json(&config),
        json!({"oracle": {"model": "a/root"}})
    );
}

#[test]
fn canonical_name_overrides_alias_in_same_file() {
    let agents = json!({
        "explorer": {"model": "a/canonical"},
        "librarian": {"model": "a/alias", "variant": "low"},
    });
    let config = load_config(json!({"agents": agents}), json!({}));

    assert_eq!(
        get_agents_json(&config),
        json!({"explorer": {"model": "a/canonical", "variant": "low"}})
    );
}

#[test]
fn inherit_model_from_removes_lower_model() {
    let config = load_config(
        json!({"agents": {"fixer": {"model": "a/b"}}}),
        json!({"agents": {"fixer": {"inheritModelFrom": "session"}}}),
    );

    assert_eq!(
        get_agents_json(&config),
        json!({"fixer": {"inheritModelFrom": "session"}})
    );
}

#[test]
fn layer_with_invalid_value_is_skipped() {
    let config = load_config(
        json!({"routingBlock": false}),
        json!({"routingBlock": true, "agents": {"oracle": {"temperature": "hot"}}}),
    );

    assert_eq!(config.merged.to_json(), json!({"routingBlock": false}));
    assert_eq!(list_diagnostic_codes(&config), ["invalid-value"]);
}

#[test]
fn invalid_multiplexer_option_disables_panes() {
    let config = load_config(
        json!({"multiplexer": {"type": "tmux", "layout": 1}}),
        json!({}),
    );

    assert_eq!(
        config.merged.to_json(),
        json!({"multiplexer": {"type": "none"}})
    );
}

#[test]
fn preset_flag_overrides_variable_and_files() {
    let mut fixture = Fixture::new(FileKind::Plugin, &json!({"preset": "file"}), &json!({}));
    fixture.files.env = fixture
        .files
        .env
        .clone()
        .with_var(PRESET_VARIABLE, "variable");

    for (include_transient, flag, expected) in [
        (false, None, "file"),
        (true, None, "variable"),
        (true, Some("flag"), "flag"),
    ] {
        fixture.scope.include_transient = include_transient;
        let config = Config::load(
            &fixture.files,
            Version::V2,
            Loader::Native,
            &fixture.scope,
            flag,
        );
        assert_eq!(config.preset_name(), Some(expected));
    }
}

#[test]
fn broken_extends_blocks_writes_only_for_selected_preset() {
    let presets = json!({"good": {}, "bad": {"extends": "missing"}, "child": {"extends": "bad"}});

    for (selected_name, expected) in [("good", false), ("child", true)] {
        let config = load_config(
            json!({"presets": presets}),
            json!({"preset": selected_name}),
        );
        assert_eq!(list_diagnostic_codes(&config), ["broken-extends"]);
        assert_eq!(config.diagnostics[0].blocks_writes, expected);
    }
}
