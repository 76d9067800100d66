//! Tests of lowering merged config into typed values.

use std::time::Duration;

use serde_json::{Value, json};

use super::{AcpPermissionMode, AgentRuntimeConfig, ModelSetting, ProfileValues};
use crate::config::testing::{is_in_project_file, load_config, load_settings};
use crate::host::ModelRef;
use crate::syntax::{Node, Origin};

fn parse_model_setting(json: Value) -> Option<ModelSetting> {
    ModelSetting::parse(&Node::built_in(json))
}

/// Formats each entry of `setting` as `provider/model#variant`.
fn format_models(setting: &ModelSetting) -> Vec<String> {
    setting
        .entries()
        .iter()
        .map(|entry| {
            ModelRef::new(
                &entry.id,
                entry.variant.as_ref().map(|variant| variant.as_str()),
            )
            .to_string()
        })
        .collect()
}

#[test]
fn empty_config_has_schema_defaults() {
    let values = load_config(json!({}), json!({})).values;

    assert!(values.preset.is_none());
    assert!(values.council.is_none());
    assert!(values.set_default_agent);
    assert!(values.is_fallback_enabled());
    assert_eq!(values.fallback.max_retries, 3);
    assert_eq!(values.fallback.retry_delay, Duration::from_millis(500));
    assert!(values.disabled.agents.contains("observer"));
    assert_eq!(*values.disabled.agents.origin(), Origin::DEFAULT);
}

#[test]
fn partial_section_has_defaults_for_unset_fields() {
    let values = load_config(json!({"fallback": {"maxRetries": 0}}), json!({})).values;

    assert_eq!(values.fallback.max_retries, 0);
    assert!(values.fallback.enabled);
}

#[test]
fn empty_settings_have_schema_defaults() {
    let values = load_settings(json!({}), json!({})).values;

    assert!(values.guard.enabled);
    assert!(!values.guard.auto_allow);
    assert!(values.trusted_directories.is_empty());
}

#[test]
fn each_field_has_origin_of_its_layer() {
    let config = load_config(
        json!({"agents": {"oracle": {"model": "a/b", "variant": "low"}}}),
        json!({"agents": {"oracle": {"variant": "high"}}}),
    );
    let oracle = &config.values.agents["oracle"];
    let variant = oracle.variant.as_ref().unwrap();

    assert!(!is_in_project_file(oracle.model.as_ref().unwrap().origin()));
    assert!(is_in_project_file(variant.origin()));
    assert_eq!(variant.origin().span().unwrap().text(), r#""high""#);
    assert_eq!(variant.key_origin().span().unwrap().text(), r#""variant""#);
    assert_eq!(variant.node.overridden[0].as_str(), Some("low"));
}

#[test]
fn empty_preset_name_selects_no_preset() {
    let config = load_config(
        json!({"preset": "p", "presets": {"p": {}}}),
        json!({"preset": ""}),
    );

    assert!(config.values.preset.is_none());
    assert!(config.values.preset_agents.is_none());
}

#[test]
fn disabled_alias_disables_canonical_agent() {
    let values = load_config(json!({"disabled_agents": ["librarian"]}), json!({})).values;

    assert_eq!(
        values.disabled.find_agent("explorer").unwrap().value,
        "librarian"
    );
    assert!(values.disabled.find_agent("observer").is_none());
}

#[test]
fn disabled_hook_disables_fallback() {
    let config = load_config(
        json!({"disabled_hooks": ["foreground-fallback"]}),
        json!({}),
    );

    assert!(!config.values.is_fallback_enabled());
}

#[test]
fn model_string_is_single() {
    let setting = parse_model_setting(json!("a/b")).unwrap();

    assert!(!setting.is_chain());
    assert_eq!(format_models(&setting), ["a/b"]);
}

#[test]
fn model_list_of_one_is_chain() {
    assert!(parse_model_setting(json!(["a/b"])).unwrap().is_chain());
}

#[test]
fn model_list_accepts_strings_and_objects() {
    let list = json!(["a/b", {"id": "c/d", "variant": "high"}, {"id": "e/f", "variant": ""}]);

    assert_eq!(
        format_models(&parse_model_setting(list).unwrap()),
        ["a/b", "c/d#high", "e/f"]
    );
}

#[test]
fn model_of_wrong_type_is_ignored() {
    let setting = parse_model_setting(json!([1, {"variant": "high"}, "a/b"])).unwrap();

    assert_eq!(format_models(&setting), ["a/b"]);
    assert!(parse_model_setting(json!(1)).is_none());
}

#[test]
fn acp_agent_has_defaults_and_wrapper_model() {
    let entry = json!({"command": "agent", "wrapperModel": "a/b"});
    let config = load_config(json!({"acpAgents": {"external": entry}}), json!({}));
    let agent = &config.values.acp_agents["external"];

    assert_eq!(agent.permission_mode, AcpPermissionMode::Ask);
    assert_eq!(agent.timeout, None);
    assert_eq!(
        format_models(agent.wrapper.model.as_ref().unwrap()),
        ["a/b"]
    );
}

#[test]
fn runtime_setting_of_wrong_type_is_ignored() {
    let entry = Node::built_in(json!({"top_k": "many", "enable_thinking": false}));
    let runtime_config = AgentRuntimeConfig::new(&entry);

    assert!(runtime_config.top_k.is_none());
    assert_eq!(runtime_config.enable_thinking, Some(false));
}

#[test]
fn profile_has_canonical_rules_and_enabled_instructions() {
    let values = ProfileValues::new(&Node::built_in(json!({
        "permission": {"shell": "ask"},
        "policy": {"reportOnly": false, "allowEnvEdit": false, "requireTests": true},
    })));
    let instruction_keys = values
        .policy
        .instructions
        .iter()
        .map(|instruction| instruction.key);

    assert_eq!(values.rules[0].action, "bash");
    assert!(values.policy.report_only.is_none());
    assert!(values.policy.env_protection.is_some());
    assert_eq!(Vec::from_iter(instruction_keys), ["requireTests"]);
}
