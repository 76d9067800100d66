//! Checks a value of `opencode.json` against a description of its type.

use self::ValueType::{
    Any, Bool, BoolOr, BoolOrWord, Enum, List, Map, Number, OneOrMany, PositiveInteger, Record,
    Text, TextOr, V1Only, V2Only,
};
use super::invalid_values::{HOST_REJECTS, report_invalid_field};
use crate::doctor::findings::Findings;
use crate::doctor::inventory::HostInventory;
use crate::host::entry::{Expected, InvalidField, is_positive_integer};
use crate::syntax::Node;

pub(super) const STRING_LIST: ValueType = List(&Text);
pub(super) const OBJECT: ValueType = Map(&Any);

pub(super) enum ValueType {
    Any,
    Text,
    Bool,
    Number,
    PositiveInteger,
    Enum(&'static [&'static str]),
    BoolOrWord(&'static str),
    List(&'static ValueType),
    Map(&'static ValueType),
    /// An object's fields. A name that ends in `!` is required, and unknown keys are accepted.
    Record(&'static [(&'static str, ValueType)]),
    BoolOr(&'static ValueType),
    TextOr(&'static ValueType),
    /// One value, or a list of them.
    OneOrMany(&'static ValueType),
    /// v2 ignores this setting, whatever its value.
    V1Only(&'static ValueType),
    /// v1 does not validate this setting.
    V2Only(&'static ValueType),
}

pub(super) struct TypeChecker<'a> {
    pub(super) inventory: &'a HostInventory<'a>,
    /// The part of the file that v2 skips because of any invalid value in it.
    pub(super) component: String,
    pub(super) findings: &'a mut Findings,
}

impl TypeChecker<'_> {
    /// Reports each part of `node`, the value of `key`, that does not match `value_type`.
    pub(super) fn check_value(&mut self, key: &str, node: &Node, value_type: &ValueType) {
        match value_type {
            V1Only(_) if !self.inventory.version.validates_v1_only_settings() => {}
            BoolOr(_) if node.as_bool().is_some() => {}
            V2Only(_) if !self.inventory.version.reads_v2_syntax() => {}
            TextOr(_) if node.as_str().is_some() => {}
            OneOrMany(inner) if node.as_array().is_some() => {
                self.check_value(key, node, &List(inner));
            }
            V1Only(inner) | V2Only(inner) | BoolOr(inner) | TextOr(inner) | OneOrMany(inner) => {
                self.check_value(key, node, inner)
            }
            Text if node.as_str().is_none() => self.report_mismatch(key, node, Expected::String),
            Bool if node.as_bool().is_none() => self.report_mismatch(key, node, Expected::Boolean),
            Number if node.as_f64().is_none() => self.report_mismatch(key, node, Expected::Number),
            PositiveInteger if !is_positive_integer(node) => {
                self.report_mismatch(key, node, Expected::PositiveInteger);
            }
            Enum(words) if !node.as_str().is_some_and(|word| words.contains(&word)) => {
                self.report_mismatch(key, node, Expected::OneOf(words));
            }
            BoolOrWord(word) if node.as_bool().is_none() && node.as_str() != Some(word) => {
                self.report_mismatch(key, node, Expected::BooleanOrWord(word));
            }
            List(_) if node.as_array().is_none() && key == "command" => {
                self.report_mismatch(key, node, Expected::CommandLine);
            }
            List(_) if node.as_array().is_none() => self.report_mismatch(key, node, Expected::List),
            List(item_type) => {
                for item in node.items() {
                    self.check_value(&format!("{key}[]"), item, item_type);
                }
            }
            Map(_) | Record(_) if !node.is_object() => {
                self.report_mismatch(key, node, Expected::Object)
            }
            Map(entry_type) => {
                for (entry_key, entry) in node.entries() {
                    self.check_value(entry_key, entry, entry_type);
                }
            }
            Record(fields) => self.check_fields(key, node, fields),
            Any | Text | Bool | Number | PositiveInteger | Enum(_) | BoolOrWord(_) => {}
        }
    }

    /// Checks the `fields` of `object`, the value of `key`, and reports missing required ones.
    fn check_fields(&mut self, key: &str, object: &Node, fields: &[(&str, ValueType)]) {
        for (field, field_type) in fields {
            let name = field.trim_end_matches('!');
            if let Some(node) = object.get(name) {
                self.check_value(name, node, field_type);
            } else if field.ends_with('!') {
                self.findings.add(
                    HOST_REJECTS
                        .report_at(object.key_origin(), format!("`{key}` has no `{name}`"))
                        .with_consequence(self.inventory.describe_rejection(&self.component))
                        .with_help(format!("add `{name}`, or delete `{key}`")),
                );
            }
        }
    }

    pub(super) fn report_mismatch(&mut self, key: &str, node: &Node, expected: Expected) {
        let field = InvalidField {
            key,
            node,
            expected,
        };
        report_invalid_field(self.inventory, &field, &self.component, self.findings);
    }
}
