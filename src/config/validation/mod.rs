//! Validates one file against a schema, reporting every problem and returning the usable content.

mod messages;
mod releases;

use itertools::Itertools;

use super::presets::is_structured_preset;
use super::schema::{
    FLAT_PRESET, InvalidValuePolicy, ObjectSchema, PRESET_MARKETPLACE, STRUCTURED_PRESET,
    StringFormat, UnknownKeyPolicy, ValueType,
};
use crate::diagnostic::{Diagnostic, Severity, codes, find_closest_name};
use crate::plugin::Loader;
use crate::syntax::{KeyPath, Node, Object, Value};

const SETTING_IS_IGNORED: &str = "this setting is ignored";
const KEY_IS_IGNORED: &str = "this key is ignored";

/// The result of validating one document.
#[derive(Clone)]
pub(crate) struct ValidationResult {
    /// The content without the dropped keys, with every preset in the structured form. `None` if
    /// the whole file is skipped.
    pub(crate) value: Option<Node>,
    /// Whether a key stops the plugin from starting.
    pub(crate) is_refused: bool,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

/// Validates `root` against `schema`. `policy` applies to each invalid value whose field does not
/// set another. A `root` that is not an object always skips the file.
pub(crate) fn validate_document(
    root: &Node,
    schema: &'static ObjectSchema,
    policy: InvalidValuePolicy,
) -> ValidationResult {
    validate_for_loader(root, schema, policy, Loader::Native)
}

/// Like [`validate_document`], but also applies the rules of the release that `loader` is.
pub(super) fn validate_for_loader(
    root: &Node,
    schema: &'static ObjectSchema,
    policy: InvalidValuePolicy,
    loader: Loader,
) -> ValidationResult {
    let policy = if root.is_object() {
        policy
    } else {
        InvalidValuePolicy::SkipFile
    };
    let mut validator = Validator {
        loader,
        ..Validator::default()
    };
    let value = validator.check_value(root, &ValueType::Object(schema), policy);

    ValidationResult {
        value: if validator.is_file_skipped {
            None
        } else {
            value
        },
        is_refused: validator.is_refused,
        diagnostics: validator.diagnostics,
    }
}

/// Walks one document. Each `check_*` method returns the validated copy of its node, or `None` if
/// that node is dropped.
#[derive(Default)]
struct Validator {
    loader: Loader,
    /// The path of the current node.
    path: KeyPath,
    diagnostics: Vec<Diagnostic>,
    is_file_skipped: bool,
    is_refused: bool,
}

impl Validator {
    /// Calls `visit` with `key` appended to the current path.
    fn visit_child<T>(&mut self, key: impl Into<String>, visit: impl FnOnce(&mut Self) -> T) -> T {
        self.path.push(key);
        let result = visit(self);
        self.path.pop();
        result
    }

    /// Records `diagnostic` for the current path, with `consequence`.
    fn report(&mut self, diagnostic: Diagnostic, consequence: &str) {
        self.diagnostics.push(
            diagnostic
                .with_key_path(&self.path)
                .with_consequence(consequence),
        );
    }

    /// Records `diagnostic` for the current path as an error that skips the whole file.
    fn skip_file(&mut self, diagnostic: Diagnostic) {
        self.is_file_skipped = true;
        let error = diagnostic
            .with_severity(Severity::Error)
            .mark_blocking()
            .with_key_path(&self.path);
        self.diagnostics.push(error.mark_file_skipped());
    }

    /// Records `diagnostic`, which is about an invalid or missing value, as `policy` requires.
    fn report_with_policy(&mut self, mut diagnostic: Diagnostic, policy: InvalidValuePolicy) {
        match policy {
            InvalidValuePolicy::SkipFile => self.skip_file(diagnostic),
            InvalidValuePolicy::DropKey => self.report(diagnostic, SETTING_IS_IGNORED),
            InvalidValuePolicy::Clear => {
                diagnostic.check = &codes::COERCED_VALUE;
                self.report(
                    diagnostic.with_severity(Severity::Warning),
                    "the agent gets no variant",
                );
            }
            InvalidValuePolicy::UseDefault => {}
        }
    }

    fn check_value(
        &mut self,
        node: &Node,
        value_type: &ValueType,
        policy: InvalidValuePolicy,
    ) -> Option<Node> {
        match (value_type, &node.value) {
            (ValueType::Any, _) => Some(strip_duplicate_keys(node)),
            (ValueType::NameList(valid_names), _) => {
                self.check_name_list(node, *valid_names, policy)
            }
            (ValueType::Union(branches), value)
                if let Some(branch) = branches
                    .iter()
                    .find(|branch| branch.matches_json_type(value)) =>
            {
                self.check_value(node, branch, policy)
            }
            (ValueType::Object(schema), Value::Object(_)) => {
                self.check_object(node, schema, policy)
            }
            (ValueType::Preset, Value::Object(_)) => self.check_preset(node, policy),
            (ValueType::List(item_type), Value::Array(_)) => {
                Some(self.check_items(node, item_type, policy))
            }
            (ValueType::NonEmptyList(item_type), Value::Array(items)) if !items.is_empty() => {
                Some(self.check_items(node, item_type, policy))
            }
            (ValueType::UniqueList(item_type), Value::Array(_))
                if node.string_items().all_unique() =>
            {
                Some(self.check_items(node, item_type, policy))
            }
            _ if is_valid_scalar(node, value_type) => Some(normalize_scalar(node, value_type)),
            _ => {
                self.report_invalid_value(node, value_type, policy);
                (policy == InvalidValuePolicy::Clear).then(|| node.with_value(""))
            }
        }
    }

    fn report_invalid_value(
        &mut self,
        node: &Node,
        value_type: &ValueType,
        policy: InvalidValuePolicy,
    ) {
        if let Some(diagnostic) = messages::diagnose_renamed_value(&self.path, node) {
            self.report(diagnostic, SETTING_IS_IGNORED);
        } else {
            let diagnostic = messages::diagnose_invalid_value(&self.path, node, value_type);
            self.report_with_policy(diagnostic, policy);
        }
    }

    /// Returns `list` with only its valid items.
    fn check_items(
        &mut self,
        list: &Node,
        item_type: &ValueType,
        policy: InvalidValuePolicy,
    ) -> Node {
        let mut valid_items = Vec::new();
        for (index, item) in list.items().iter().enumerate() {
            valid_items.extend(self.visit_child(index.to_string(), |validator| {
                validator.check_value(item, item_type, policy)
            }));
        }
        list.with_value(valid_items)
    }

    /// Checks a `disabled_*` list. With `valid_names`, other items are dropped, and so is a list
    /// that has only such items.
    fn check_name_list(
        &mut self,
        node: &Node,
        valid_names: Option<&[&str]>,
        policy: InvalidValuePolicy,
    ) -> Option<Node> {
        const ITEM_TYPE: ValueType = ValueType::Text(StringFormat::Plain);

        let list = self.coerce_to_list(node)?;
        let Some(valid_names) = valid_names else {
            return Some(self.check_items(&list, &ITEM_TYPE, policy));
        };

        let mut valid_items = Vec::new();
        for (index, item) in list.items().iter().enumerate() {
            if item
                .as_str()
                .is_some_and(|name| valid_names.contains(&name))
            {
                valid_items.push(normalize_scalar(item, &ITEM_TYPE));
                continue;
            }
            let diagnostic = messages::diagnose_unknown_name(&self.path, item, valid_names);
            self.visit_child(index.to_string(), |validator| {
                validator.report(diagnostic, "this name is ignored");
            });
        }

        if valid_items.is_empty() && !list.items().is_empty() {
            return None;
        }
        Some(node.with_value(valid_items))
    }

    /// Returns `node` if it is a list. Otherwise reports it, and returns a list of one item for a
    /// string and `None` for any other value.
    fn coerce_to_list(&mut self, node: &Node) -> Option<Node> {
        if node.as_array().is_some() {
            return Some(node.clone());
        }

        let diagnostic = messages::diagnose_non_list(&self.path, node);
        if node.as_str().is_none() {
            self.report(diagnostic, SETTING_IS_IGNORED);
            return None;
        }
        self.report(diagnostic, "it is read as a list of one");
        Some(node.with_value(vec![node.clone()]))
    }

    /// Returns `node` with only its valid entries, or `None` if it lacks a required key.
    fn check_object(
        &mut self,
        node: &Node,
        schema: &ObjectSchema,
        policy: InvalidValuePolicy,
    ) -> Option<Node> {
        let mut valid_entries = Object::new();
        for (key, child) in node.entries() {
            let value = self.visit_child(key, |validator| {
                validator.check_entry(key, child, schema, policy)
            });
            if let Some(value) = value {
                valid_entries.insert(key.into(), value);
            }
        }

        let mut has_required_keys = true;
        for field in schema.fields {
            if field.is_required && node.get(field.name).is_none() {
                let diagnostic = messages::diagnose_missing_key(&self.path, node, field);
                self.report_with_policy(diagnostic, policy);
                has_required_keys = false;
            }
        }
        has_required_keys.then(|| node.with_value(valid_entries))
    }

    /// Checks `node`, which is the value of `key` in an object with `schema`, against that schema
    /// alone. `policy` is the one for that key.
    fn check_schema_entry(
        &mut self,
        key: &str,
        node: &Node,
        schema: &ObjectSchema,
        policy: InvalidValuePolicy,
    ) -> Option<Node> {
        if let Some(field) = schema.find_field(key) {
            if is_routing_prompt_of_orchestrator(&self.path) {
                self.skip_file(messages::diagnose_orchestrator_prompt(node));
            }
            return self.check_value(node, &field.value_type, policy);
        }

        if let Some(unsupported) = schema.find_unsupported_key(key) {
            let diagnostic = messages::diagnose_unsupported_key(&self.path, node, unsupported);
            if unsupported.skips_file {
                self.skip_file(diagnostic);
            } else {
                self.report(diagnostic, KEY_IS_IGNORED);
            }
            return None;
        }

        if let UnknownKeyPolicy::Accept(value_type) = schema.unknown_keys {
            return self.check_value(node, value_type, policy);
        }
        self.report_unknown_key(key, node, schema, policy);
        None
    }

    fn report_unknown_key(
        &mut self,
        key: &str,
        node: &Node,
        schema: &ObjectSchema,
        policy: InvalidValuePolicy,
    ) {
        let diagnostic = messages::diagnose_unknown_key(&self.path, key, node, schema, self.loader);
        if matches!(schema.unknown_keys, UnknownKeyPolicy::Reject)
            && policy == InvalidValuePolicy::SkipFile
        {
            self.skip_file(diagnostic);
        } else {
            self.report(diagnostic, KEY_IS_IGNORED);
        }
    }

    /// Checks a flat or structured preset, and returns it in the structured form.
    fn check_preset(&mut self, node: &Node, policy: InvalidValuePolicy) -> Option<Node> {
        if is_structured_preset(node) {
            return self.check_object(node, &STRUCTURED_PRESET, policy);
        }

        let mut preset = Object::new();
        let mut agents = Object::new();
        for (key, child) in node.entries() {
            self.visit_child(key, |validator| {
                if is_preset_option(key, child) {
                    let value = validator.check_entry(key, child, &STRUCTURED_PRESET, policy);
                    preset.extend(value.map(|value| (key, value)));
                } else if is_misspelled_extends(key, child) {
                    validator.report_unknown_key(key, child, &STRUCTURED_PRESET, policy);
                } else {
                    let value = validator.check_entry(key, child, &FLAT_PRESET, policy);
                    agents.extend(value.map(|value| (key, value)));
                }
            });
        }
        preset.insert("agents".into(), node.with_value(agents));
        Some(node.with_value(preset))
    }
}

/// Whether `node` is a boolean, number or string that `value_type` accepts.
fn is_valid_scalar(node: &Node, value_type: &ValueType) -> bool {
    match (value_type, &node.value) {
        (ValueType::Bool, Value::Bool(_)) => true,
        (ValueType::False, Value::Bool(flag)) => !flag,
        (ValueType::Number(range), _) => node.as_f64().is_some_and(|number| range.accepts(number)),
        (ValueType::Enum(names), Value::String(text)) => names.contains(&text.as_str()),
        (ValueType::Text(format), Value::String(text)) => {
            // OpenCode expands these placeholders in an environment that omos cannot read.
            let is_expanded_later = format.is_passthrough() && !text.placeholders().is_empty();
            is_expanded_later || format.accepts(text.as_str())
        }
        _ => false,
    }
}

/// Returns a copy of the scalar `node` without its duplicate keys. Its placeholders are replaced
/// with their values, unless `value_type` passes them through to OpenCode.
fn normalize_scalar(node: &Node, value_type: &ValueType) -> Node {
    let mut scalar = node.with_value(node.value.clone());
    let is_passthrough = matches!(value_type, ValueType::Text(format) if format.is_passthrough());
    if !is_passthrough && let Value::String(text) = &mut scalar.value {
        text.inline_values();
        if matches!(value_type, ValueType::Text(StringFormat::RelativePath)) {
            *text = text.as_str().trim().into();
        }
    }
    scalar
}

/// Returns `node` without the values that duplicate keys overrode. `doctor` reports those, and
/// they are not part of a value's provenance.
fn strip_duplicate_keys(node: &Node) -> Node {
    if !node.is_object() {
        return node.with_value(node.value.clone());
    }
    let entries = node
        .entries()
        .map(|(key, child)| (key, strip_duplicate_keys(child)));
    node.with_value(Object::from_iter(entries))
}

/// Whether `path` is the `orchestratorPrompt` of the built-in orchestrator, which cannot have one.
fn is_routing_prompt_of_orchestrator(path: &[String]) -> bool {
    matches!(path, [.., agent, key] if agent == "orchestrator" && key == "orchestratorPrompt")
        && path[0] != "acpAgents"
}

/// Whether `key: value` in a flat preset is its `extends` or `marketplace` option, as opposed to an
/// agent of that name.
fn is_preset_option(key: &str, value: &Node) -> bool {
    match key {
        "extends" => !value.is_object(),
        "marketplace" => PRESET_MARKETPLACE
            .field_names()
            .any(|list_key| value.get(list_key).is_some()),
        _ => false,
    }
}

fn is_misspelled_extends(key: &str, value: &Node) -> bool {
    value.as_str().is_some() && find_closest_name(key, ["extends"]).is_some()
}
