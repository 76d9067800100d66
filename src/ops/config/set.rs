//! Sets one value in a config file.

use super::{ConfigKey, permission};
use crate::config::schema::ValueType;
use crate::config::{get_local_layer_path, key};
use crate::diagnostic::find_closest_name;
use crate::error::{Error, Result, ensure};
use crate::fs::OverlayFs;
use crate::ops::edit::{ConfigEdit, EditOutcome};
use crate::ops::scope::ScopeFilter;
use crate::permission::Effect;
use crate::resolve::{ResolveOptions, load_config};
use crate::store::Plan;
use crate::syntax::jsonc::PlaceholderSyntax;
use crate::syntax::{KeyPath, Node, Value};

/// Stages `arguments` as the value of `config_key`, typed by the schema. Several arguments form a
/// list. Fails if the file would become invalid.
pub(crate) fn set_value(
    plan: &mut Plan,
    options: &ResolveOptions,
    filter: ScopeFilter,
    config_key: &ConfigKey,
    arguments: &[String],
) -> Result<EditOutcome> {
    let kind = config_key.file_kind();
    let edit = ConfigEdit::new(plan, options, kind, filter, |layer| {
        config_key.is_set_in(kind, layer.raw_root())
    });
    let root = edit.read_root().ok().flatten();
    let path = key::resolve_key_path(&config_key.path, kind, root.as_ref());

    let mut notes = Vec::new();
    let value_type = ValueType::Object(kind.schema()).find_type_at(&path);
    let value = parse_value(&edit.plan.files, &path, value_type, arguments, &mut notes)?;
    notes.extend(describe_overridden_presets(&edit, &path));
    notes.extend(describe_misspelled_preset(&edit, &path));
    if filter == ScopeFilter::Project {
        notes.extend(describe_local_override(&edit, &path));
    }
    let inherited_effect = permission::find_inherited_effect(&edit, &path);

    let outcome = edit.stage_change(&path, format!("config set {path}"), |root| {
        insert_value(root, &path, value, inherited_effect)
    })?;
    Ok(EditOutcome { notes, ..outcome })
}

/// Returns a note if `path` is an agent's model in the root `agents`, and presets also set it.
fn describe_overridden_presets(edit: &ConfigEdit, path: &KeyPath) -> Option<String> {
    let [section, agent, field] = &path[..] else {
        return None;
    };
    if section != "agents" || field != "model" {
        return None;
    }

    let config = load_config(&edit.plan.files, edit.options, &edit.search_scope());
    let has_model = |preset: &str| {
        let agents = config.resolve_preset(preset).unwrap_or_default();
        let entry = agents.get(config.resolve_alias(agent));
        entry.is_some_and(|entry| entry.model.is_some())
    };
    let mut preset_names = config
        .preset_name()
        .into_iter()
        .chain(config.preset_names());
    let preset = preset_names.find(|preset| has_model(preset))?;
    Some(format!(
        "`{path}` overrides every preset; to change one preset only, unset it and set \
         `presets.{preset}.{agent}.model`"
    ))
}

/// Returns a note if `path` is in a new preset whose name is close to that of an existing one.
fn describe_misspelled_preset(edit: &ConfigEdit, path: &KeyPath) -> Option<String> {
    let [section, name, ..] = &path[..] else {
        return None;
    };
    if section != "presets" {
        return None;
    }

    let config = load_config(&edit.plan.files, edit.options, &edit.search_scope());
    if config.preset_names().any(|existing| existing == name) {
        return None;
    }
    let suggestion = find_closest_name(name, config.preset_names())?;
    Some(format!(
        "this creates the preset `{name}`; did you mean `{suggestion}`?"
    ))
}

/// Returns a note if the local layer of the edited project sets `path` to a value that replaces it.
fn describe_local_override(edit: &ConfigEdit, path: &KeyPath) -> Option<String> {
    let local_path = get_local_layer_path(edit.scope.project()?);
    let root = edit
        .plan
        .read_json(&local_path, PlaceholderSyntax::Config)
        .ok()??;
    if root.get_path(path)?.is_object() {
        return None;
    }
    Some(format!(
        "{} also sets `{path}`, and takes precedence for you",
        edit.plan.files.env.display_path(&local_path)
    ))
}

/// Converts `arguments` to a value of `value_type` for the key at `path`. Appends to `notes` where
/// a number is not stored or read as it was typed.
fn parse_value(
    files: &OverlayFs,
    path: &KeyPath,
    value_type: Option<ValueType>,
    arguments: &[String],
    notes: &mut Vec<String>,
) -> Result<Node> {
    if matches!(value_type, Some(ValueType::Text(_))) && arguments.len() > 1 {
        let error = Error::user(format!("`{path}` takes one value"));
        return Err(error.with_hint("put the whole text in quotes"));
    }

    let mut value = key::parse_value(arguments, value_type, files);
    if matches!(value_type, None | Some(ValueType::Any))
        && let Value::Number(number) = &value.value
        && let Some(parsed) = number.as_f64()
        && !is_round_trip(&arguments[0], parsed)
    {
        notes.push(format!(
            "the value of `{path}` is stored as a string, because as a number it would be read as \
             {parsed}"
        ));
        value = Node::built_in(arguments[0].as_str());
    }

    value.walk(&mut |inner_path, node| {
        if matches!(&node.value, Value::Number(number) if number.loses_precision()) {
            let full_path: KeyPath = path.iter().chain(inner_path.iter()).cloned().collect();
            notes.push(format!(
                "OpenCode rounds the number at `{full_path}` to a 64-bit float; only a string \
                 keeps every digit"
            ));
        }
    });
    Ok(value)
}

/// Whether `argument` is a conventional notation of `parsed`, such as `0.5`, `1.0` or `1e-5`.
/// Anything else, such as `2024.10` or `12e3`, is more likely a version or an identifier.
fn is_round_trip(argument: &str, parsed: f64) -> bool {
    if argument.contains("e-") {
        return argument == format!("{parsed:e}");
    }
    argument.strip_suffix(".0").unwrap_or(argument) == parsed.to_string()
}

/// Sets `value` at `path` in `root`. If it is a permission rule, the other rules keep their effect.
fn insert_value(
    root: &mut Node,
    path: &KeyPath,
    value: Node,
    inherited_effect: Option<Effect>,
) -> Result<()> {
    permission::expand_parent_shorthands(root, path, inherited_effect);
    if let Some(existing) = root.get_path_mut(path) {
        existing.value = value.value;
        return Ok(());
    }

    ensure!(
        root.set_path(path, value),
        "cannot set `{path}`: a parent value is not an object; set the parent instead"
    );
    permission::reorder_new_rule(root, path);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_round_trip_conventional_notation_returns_true() {
        assert!(is_round_trip("0.5", 0.5));
        assert!(is_round_trip("1.0", 1.0));
        assert!(is_round_trip("1e-5", 1e-5));
    }

    #[test]
    fn is_round_trip_version_or_identifier_returns_false() {
        assert!(!is_round_trip("2024.10", 2024.1));
        assert!(!is_round_trip("12e3", 12e3));
    }
}
