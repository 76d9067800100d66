//! Generates a JSON Schema from the schema tables, for editors.

use std::ptr;

use serde_json::{Map, Value, json};

use super::agents::{AGENT, FLAT_PRESET, STRUCTURED_PRESET};
use super::plugin::PLUGIN;
use super::scalar::{NumberRange, SIDEBAR_COLORS, StringFormat};
use super::types::{FieldSchema, ObjectSchema, UnknownKeyPolicy, ValueType};
use crate::host::entry::THEME_COLORS;
use crate::syntax::Node;

/// Returns the draft 7 JSON Schema, with `title`, of a file whose top level is `root`.
pub(crate) fn build_json_schema(title: &str, root: &'static ObjectSchema) -> Value {
    let mut schema =
        json!({ "$schema": "http://json-schema.org/draft-07/schema#", "title": title });
    extend_object(&mut schema, convert_object(root));
    if ptr::eq(root, &PLUGIN) {
        schema["definitions"] = json!({ "agent": convert_object(&AGENT) });
    }
    schema
}

/// Appends the entries of the object `source` to the object `target`.
fn extend_object(target: &mut Value, source: Value) {
    if let (Value::Object(target), Value::Object(source)) = (target, source) {
        target.extend(source);
    }
}

fn convert_type(value_type: &ValueType) -> Value {
    match value_type {
        ValueType::Bool => json!({ "type": "boolean" }),
        ValueType::False => json!({ "const": false }),
        ValueType::Text(format) => convert_string_format(*format),
        ValueType::Enum(names) => json!({ "enum": names }),
        ValueType::Number(range) => convert_number_range(*range),
        ValueType::List(item) => json!({ "type": "array", "items": convert_type(item) }),
        ValueType::NonEmptyList(item) => {
            json!({ "type": "array", "items": convert_type(item), "minItems": 1 })
        }
        ValueType::UniqueList(item) => {
            json!({ "type": "array", "items": convert_type(item), "uniqueItems": true })
        }
        ValueType::NameList(None) => json!({ "type": "array", "items": { "type": "string" } }),
        ValueType::NameList(Some(names)) => json!({ "type": "array", "items": { "enum": names } }),
        ValueType::Object(schema) if ptr::eq(*schema, &AGENT) => {
            json!({ "$ref": "#/definitions/agent" })
        }
        ValueType::Object(schema) => convert_object(schema),
        ValueType::Union(branches) => {
            json!({ "anyOf": Vec::from_iter(branches.iter().map(convert_type)) })
        }
        ValueType::Preset => build_preset_schema(),
        ValueType::Any => json!({}),
    }
}

/// Returns the schema of a preset in either form.
fn build_preset_schema() -> Value {
    let structured = convert_object(&STRUCTURED_PRESET);
    let mut flat = convert_object(&FLAT_PRESET);
    // In a flat preset, each of these is either the option or an agent of that name.
    for key in ["extends", "marketplace"] {
        let alternatives = json!([structured["properties"][key], flat["additionalProperties"]]);
        flat["properties"][key] = json!({ "anyOf": alternatives });
    }
    json!({ "anyOf": [flat, structured] })
}

fn convert_object(object: &ObjectSchema) -> Value {
    let mut properties = Map::new();
    for field in object.fields {
        properties.insert(field.name.to_owned(), convert_field(field));
    }
    for group in object
        .unsupported_keys
        .iter()
        .filter(|group| !group.skips_file)
    {
        let description = format!("Ignored: {}.", group.help);
        for &name in group.names {
            let property = json!({ "deprecated": true, "description": description });
            properties.insert(name.to_owned(), property);
        }
    }

    let additional_properties = match object.unknown_keys {
        UnknownKeyPolicy::Accept(value_type) => convert_type(value_type),
        UnknownKeyPolicy::Ignore | UnknownKeyPolicy::Reject => json!(false),
    };
    let mut schema = json!({
        "type": "object",
        "properties": properties,
        "additionalProperties": additional_properties,
    });

    let required_fields = object.fields.iter().filter(|field| field.is_required);
    let required_names: Vec<_> = required_fields.map(|field| field.name).collect();
    if !required_names.is_empty() {
        schema["required"] = json!(required_names);
    }
    schema
}

fn convert_field(field: &FieldSchema) -> Value {
    let mut property = json!({ "description": field.description });
    extend_object(&mut property, convert_type(&field.value_type));
    if let Some(default) = field.default_value()
        && !default.is_object()
    {
        property["default"] = default.to_json();
    }
    property
}

fn convert_string_format(format: StringFormat) -> Value {
    let pattern = match format {
        StringFormat::Plain | StringFormat::Passthrough => return json!({ "type": "string" }),
        StringFormat::NonEmpty | StringFormat::Pattern | StringFormat::NonEmptyPassthrough => {
            return json!({ "type": "string", "minLength": 1 });
        }
        StringFormat::Color => &build_color_pattern(&[]),
        StringFormat::SidebarColor => &build_color_pattern(SIDEBAR_COLORS),
        StringFormat::HostVersion => r"^(v1|v2|v?\d+\.\d+\.\d+)$",
        StringFormat::ModelId => r"^[^\s/]+/.+$",
        StringFormat::RelativePath => r"^(?![/\\]|.:|(.*[/\\])?\.\.([/\\]|$)).+$",
        StringFormat::PackageId => r"^[a-z0-9][a-z0-9._-]{0,63}/[a-z0-9][a-z0-9._-]{0,63}$",
    };
    // A string with a placeholder is valid, because its value is unknown until the file is loaded.
    json!({ "type": "string", "pattern": format!(r"{pattern}|\{{env:") })
}

/// Returns the pattern of `#RRGGBB`, the theme colors and `extra_names`.
fn build_color_pattern(extra_names: &[&str]) -> String {
    let names = [THEME_COLORS, extra_names].concat();
    format!("^(#[0-9A-Fa-f]{{6}}|{})$", names.join("|"))
}

fn convert_number_range(range: NumberRange) -> Value {
    let mut schema = json!({ "type": if range.is_integer { "integer" } else { "number" } });
    for (key, bound) in [("minimum", range.min), ("maximum", range.max)] {
        if bound == f64::MIN_POSITIVE {
            schema["exclusiveMinimum"] = json!(0);
        } else if bound.is_finite() {
            // `Node` prints an integral value without a fraction.
            schema[key] = Node::built_in(bound).to_json();
        }
    }

    if range.allows_zero {
        json!({ "anyOf": [{ "const": 0 }, schema] })
    } else {
        schema
    }
}
