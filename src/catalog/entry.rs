//! Reads one model's JSON entry. The entries of models.dev, of OpenCode's config and of each
//! version's model list name the same properties in slightly different ways.

use jiff::Timestamp;
use serde_json::Value;

use super::model::{Model, Prices, Status};
use crate::host::Version;

/// The variants that OpenCode derives from a budget of reasoning tokens.
const BUDGET_VARIANTS: [&str; 2] = ["high", "max"];

/// Returns the model `id` with the properties that `entry` states.
pub(super) fn parse_entry(id: String, entry: &Value) -> Model {
    let capabilities = &entry["capabilities"];
    let tool_flags = [
        &entry["tool_call"],
        &capabilities["toolcall"],
        &capabilities["tools"],
    ];
    let output_types =
        list_names(&entry["modalities"]["output"]).or_else(|| list_names(&capabilities["output"]));
    let base_name = entry["modelID"].as_str().or(entry["api"]["id"].as_str());
    Model {
        status: serde_json::from_value(entry["status"].clone()).unwrap_or(Status::Active),
        family: entry["family"].as_str().map(str::to_owned),
        release_date: parse_release_date(entry),
        variants: list_names(&entry["variants"]),
        context_limit: parse_token_count(&entry["limit"]["context"]),
        output_limit: parse_token_count(&entry["limit"]["output"]),
        input_types: list_names(&entry["modalities"]["input"])
            .or_else(|| list_names(&capabilities["input"])),
        calls_tools: tool_flags.into_iter().find_map(Value::as_bool),
        is_special_purpose: entry["type"].as_str().is_some_and(|kind| kind != "chat")
            || output_types.is_some_and(|types| types != ["text"])
            // Safety classifiers, such as Llama Guard, are listed as chat models.
            || id.contains("guard"),
        is_mode: base_name.is_some_and(|name| id.contains(&format!("/{name}-"))),
        price_tiers: parse_price_tiers(&entry["cost"]),
        is_declared: false,
        id,
    }
}

/// Returns the models that `version` builds from the models.dev `entry` of `id`: the model itself,
/// and one for each of its modes.
pub(super) fn expand_catalog_entry(version: Version, id: String, entry: &Value) -> Vec<Model> {
    let base = Model {
        variants: derive_variants(version, entry),
        ..parse_entry(id, entry)
    };
    let mut models = Vec::new();
    for (name, mode) in entry["experimental"]["modes"]
        .as_object()
        .into_iter()
        .flatten()
    {
        let mut model = Model {
            id: format!("{}-{name}", base.id),
            is_mode: true,
            ..base.clone()
        };
        if mode["cost"].is_object() {
            model.price_tiers = parse_price_tiers(&mode["cost"]);
        }
        models.push(model);
    }
    models.insert(0, base);
    models
}

/// Returns the variants that `version` gives the model of the models.dev `entry`, or `None` if they
/// depend on more than the entry.
fn derive_variants(version: Version, entry: &Value) -> Option<Vec<String>> {
    if entry["reasoning"] == false {
        return Some(Vec::new());
    }
    let options = entry["reasoning_options"].as_array()?;
    let find_option = |kind: &str| options.iter().find(|option| option["type"] == kind);
    let has_toggle = find_option("toggle").is_some();

    let mut variants = if let Some(effort) = find_option("effort") {
        list_names(&effort["values"])?
    } else if find_option("budget_tokens").is_some() {
        BUDGET_VARIANTS.map(str::to_owned).into()
    } else if !has_toggle {
        Vec::new()
    } else if version.derives_variants_from_toggle() {
        vec!["thinking".to_owned()]
    } else {
        return None;
    };
    if has_toggle
        && version.derives_variants_from_toggle()
        && !variants.iter().any(|name| name == "none")
    {
        variants.insert(0, "none".to_owned());
    }
    Some(variants)
}

/// Returns the names in `value`: a list of names or of objects with an `id`, or an object whose
/// keys are names. A name that is `false` or `disabled` is left out.
fn list_names(value: &Value) -> Option<Vec<String>> {
    let names: Vec<&str> = match value {
        Value::Array(items) => items
            .iter()
            .filter_map(|item| item.as_str().or(item["id"].as_str()))
            .collect(),
        Value::Object(members) => members
            .iter()
            .filter(|(_, member)| **member != false && member["disabled"] != true)
            .map(|(name, _)| name.as_str())
            .collect(),
        _ => return None,
    };
    Some(names.into_iter().map(str::to_owned).collect())
}

/// Returns `value` if it is a positive number. As in JavaScript, `2e5` and `200000.0` are integers.
fn parse_token_count(value: &Value) -> Option<u64> {
    Some(value.as_f64()? as u64).filter(|count| *count > 0)
}

fn parse_release_date(entry: &Value) -> Option<String> {
    if let Some(date) = entry["release_date"].as_str() {
        return (!date.is_empty()).then(|| date.to_owned());
    }
    let milliseconds = entry["time"]["released"]
        .as_i64()
        .filter(|time| *time > 0)?;
    Some(
        Timestamp::from_millisecond(milliseconds)
            .ok()?
            .strftime("%F")
            .to_string(),
    )
}

/// Parses `cost`: a list of tiers, or the base prices with further `tiers`.
fn parse_price_tiers(cost: &Value) -> Vec<Prices> {
    let entries: Vec<&Value> = match cost {
        Value::Array(items) => items.iter().collect(),
        _ => [cost]
            .into_iter()
            .chain(cost["tiers"].as_array().into_iter().flatten())
            .collect(),
    };
    let mut tiers: Vec<_> = entries.into_iter().filter_map(parse_prices).collect();
    tiers.sort_by_key(|tier| tier.context_above);
    tiers
}

fn parse_prices(entry: &Value) -> Option<Prices> {
    let parse_cache_price = |key: &str, nested_key: &str| {
        entry[key]
            .as_f64()
            .or(entry["cache"][nested_key].as_f64())
            .unwrap_or(0.0)
    };
    Some(Prices {
        input: entry["input"].as_f64()?,
        output: entry["output"].as_f64()?,
        cache_read: parse_cache_price("cache_read", "read"),
        cache_write: parse_cache_price("cache_write", "write"),
        context_above: parse_token_count(&entry["tier"]["size"]).unwrap_or(0),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn parse_entry_three_formats_give_same_model() {
        let limit = json!({"context": 9000, "output": 100});
        let cost = json!({"input": 1, "output": 2, "cache": {"read": 0.1, "write": 0}});
        let declared = json!({
            "release_date": "2026-07-24", "limit": limit, "tool_call": true,
            "modalities": {"input": ["text", "image"]}, "variants": {"high": {}, "low": {"disabled": true}},
            "cost": {"input": 1, "output": 2, "cache_read": 0.1},
        });
        let listed_by_v1 = json!({
            "release_date": "2026-07-24", "limit": limit, "cost": cost, "variants": {"high": {}},
            "capabilities": {"toolcall": true, "input": {"text": true, "audio": false, "image": true}},
        });
        let listed_by_v2 = json!({
            "time": {"released": 1_784_851_200_000_i64}, "limit": limit, "cost": [cost], "variants": [{"id": "high"}],
            "capabilities": {"tools": true, "input": ["text", "image"]},
        });

        let expected = parse_entry("a/b".to_owned(), &declared);

        assert_eq!(expected.reads_images(), Some(true));
        assert_eq!(parse_entry("a/b".to_owned(), &listed_by_v1), expected);
        assert_eq!(parse_entry("a/b".to_owned(), &listed_by_v2), expected);
    }

    #[test]
    fn derive_variants_toggle_depends_on_version() {
        let entry = json!({"reasoning_options": [{"type": "toggle"}, {"type": "budget_tokens"}]});
        assert_eq!(
            derive_variants(Version::V1, &entry).unwrap(),
            ["high", "max"]
        );
        assert_eq!(
            derive_variants(Version::V2, &entry).unwrap(),
            ["none", "high", "max"]
        );

        let entry = json!({"reasoning_options": [{"type": "toggle"}]});
        assert_eq!(derive_variants(Version::V1, &entry), None);
        assert_eq!(
            derive_variants(Version::V2, &entry).unwrap(),
            ["none", "thinking"]
        );
    }

    #[test]
    fn parse_entry_limit_written_as_float_is_read() {
        let model = parse_entry("a/b".to_owned(), &json!({"limit": {"context": 2e5}}));

        assert_eq!(model.context_limit, Some(200_000));
    }
}
