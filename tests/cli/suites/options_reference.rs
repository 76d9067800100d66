//! Generates `docs/options.md` from the JSON Schemas that the binary prints.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use serde_json::Value;

use super::generated::should_bless;
use crate::support::Sandbox;

const INTRODUCTION: &str = "# Options

This page lists every option of both config files. In a key, `*` stands for a name that you choose. omos also validates
the options that only the plugin acts on, and `omos doctor` reports those that have no effect in your setup.
[Configuration](configuration.md) says where the files are and how they merge.

<!-- Generated from the schema tables: OMOS_BLESS=1 cargo test options_reference -->
";

/// Returns the alternatives of `schema`, which is its own only one unless it is a union.
fn list_alternatives(schema: &Value) -> Vec<&Value> {
    match schema["anyOf"].as_array() {
        Some(branches) => branches.iter().flat_map(list_alternatives).collect(),
        None => vec![schema],
    }
}

fn describe_range(schema: &Value) -> String {
    match (schema.get("minimum"), schema.get("maximum")) {
        (Some(minimum), Some(maximum)) => format!(" from {minimum} to {maximum}"),
        (Some(minimum), None) => format!(" of at least {minimum}"),
        _ if schema.get("exclusiveMinimum").is_some() => " above 0".to_owned(),
        _ => String::new(),
    }
}

/// Describes the values that `schema`, which is not a union, accepts.
fn describe_alternative(schema: &Value) -> String {
    if let Some(constant) = schema.get("const") {
        return format!("`{constant}`");
    }
    if let Some(values) = schema["enum"].as_array() {
        let names: Vec<_> = values.iter().filter_map(Value::as_str).collect();
        return format!("`{}`", names.join("`, `"));
    }
    if schema.get("$ref").is_some() {
        return "[agent](#an-agent)".to_owned();
    }
    match schema["type"].as_str() {
        Some("array") => format!("list of {}", describe_type(&schema["items"])),
        Some(name) => format!("{name}{}", describe_range(schema)),
        None => "any".to_owned(),
    }
}

fn describe_type(schema: &Value) -> String {
    let mut descriptions: Vec<_> = list_alternatives(schema)
        .into_iter()
        .map(describe_alternative)
        .collect();
    descriptions.dedup();
    descriptions.join(" or ")
}

/// Appends the key and the schema of each option inside `schema` to `options`, at every depth.
fn collect_options<'a>(schema: &'a Value, prefix: &str, options: &mut Vec<(String, &'a Value)>) {
    // A preset's last alternative is its structured form, whose keys have one meaning each.
    for alternative in list_alternatives(schema).into_iter().rev() {
        for (name, property) in alternative["properties"].as_object().into_iter().flatten() {
            if property.get("deprecated").is_none() {
                options.push((format!("{prefix}{name}"), property));
                collect_options(property, &format!("{prefix}{name}."), options);
            }
        }
        let entry_schema = &alternative["additionalProperties"];
        if entry_schema.is_object() {
            if entry_schema.get("$ref").is_some() {
                options.push((format!("{prefix}*"), entry_schema));
            }
            collect_options(entry_schema, &format!("{prefix}*."), options);
        }
    }
}

fn render_section(heading: &str, schema: &Value) -> String {
    let mut options = Vec::new();
    collect_options(schema, "", &mut options);
    let mut rendered_keys = HashSet::new();
    options.retain(|(key, _)| rendered_keys.insert(key.clone()));

    let mut section =
        format!("\n## {heading}\n\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n");
    for (key, option) in options {
        let value_type = describe_type(option);
        let default = option.get("default").map(|value| format!("`{value}`"));
        let default = default.unwrap_or_default();
        let description = option["description"].as_str();
        let description = description.unwrap_or("The settings of the agent with this name.");
        section += &format!("| `{key}` | {value_type} | {default} | {description} |\n");
    }
    section
}

fn load_schema(flags: &[&str]) -> Value {
    let output = Sandbox::new().run_ok(&[&["config", "schema"], flags].concat());
    serde_json::from_str(&output.stdout).unwrap()
}

#[test]
fn options_page_matches_schemas() {
    let team_schema = load_schema(&[]);
    let expected = [
        INTRODUCTION.to_owned(),
        render_section("An agent", &team_schema["definitions"]["agent"]),
        render_section("`oh-my-opencode-slim.jsonc`", &team_schema),
        render_section("`omos.jsonc`", &load_schema(&["--omos"])),
    ]
    .concat();

    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/options.md");
    if should_bless() {
        fs::write(&path, &expected).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == expected,
        "docs/options.md is stale: run `OMOS_BLESS=1 cargo test options_reference`"
    );
}
