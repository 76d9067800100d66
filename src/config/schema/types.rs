//! The types that the schema tables consist of, and the constructors that the tables use.

use itertools::Itertools;

use super::scalar::{NumberRange, StringFormat};
use crate::syntax::{Node, Value};
use crate::text::format_list;

/// The longest delay in milliseconds that a JavaScript timer supports.
pub(super) const MAX_TIMER_MS: f64 = 2_147_483_647.0;

/// The type of a config value.
#[derive(Clone, Copy)]
pub(crate) enum ValueType {
    Bool,
    /// Only `false`.
    False,
    Text(StringFormat),
    /// One of these strings.
    Enum(&'static [&'static str]),
    Number(NumberRange),
    List(&'static ValueType),
    NonEmptyList(&'static ValueType),
    UniqueList(&'static ValueType),
    /// A `disabled_*` list, in which a string counts as a list of one. If the valid names are
    /// given, other items are dropped.
    NameList(Option<&'static [&'static str]>),
    Object(&'static ObjectSchema),
    /// The first of these types that has the value's JSON type.
    Union(&'static [ValueType]),
    /// A flat or a structured preset, depending on the object's keys.
    Preset,
    /// Any JSON value, which is not validated.
    Any,
}

impl ValueType {
    /// The schema of an object of this type. `None` for a preset, which has two.
    pub(crate) fn as_object_schema(&self) -> Option<&'static ObjectSchema> {
        match self {
            Self::Object(schema) => Some(schema),
            Self::Union(branches) => branches.iter().find_map(Self::as_object_schema),
            _ => None,
        }
    }

    /// Whether values of this type have the JSON type of `value`.
    pub(crate) fn matches_json_type(&self, value: &Value) -> bool {
        match self {
            Self::Bool | Self::False => matches!(value, Value::Bool(_)),
            Self::Text(_) | Self::Enum(_) => matches!(value, Value::String(_)),
            Self::Number(_) => matches!(value, Value::Number(_)),
            Self::List(_) | Self::NonEmptyList(_) | Self::UniqueList(_) | Self::NameList(_) => {
                matches!(value, Value::Array(_))
            }
            Self::Object(_) | Self::Preset => matches!(value, Value::Object(_)),
            Self::Union(branches) => branches
                .iter()
                .any(|branch| branch.matches_json_type(value)),
            Self::Any => true,
        }
    }

    /// Returns a noun phrase for the valid values, which completes "it must be ...".
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Bool => "true or false".to_owned(),
            Self::False => "false".to_owned(),
            Self::Text(format) => format.describe().to_owned(),
            Self::Enum([name]) => format!("`{name}`"),
            Self::Enum(names) => format!("one of {}", format_list(names.iter().copied())),
            Self::Number(range) => range.describe(),
            Self::List(Self::Text(_)) | Self::NameList(_) => "a list of strings".to_owned(),
            Self::List(_) => "a list".to_owned(),
            Self::NonEmptyList(_) => "a list that is not empty".to_owned(),
            Self::UniqueList(_) => "a list without duplicates".to_owned(),
            Self::Object(_) | Self::Preset => "an object".to_owned(),
            Self::Union(branches) => branches.iter().map(Self::describe).join(", or "),
            Self::Any => "any value".to_owned(),
        }
    }
}

/// Returns the type of the numbers from `min` to `max`.
pub(super) const fn number(min: f64, max: f64) -> ValueType {
    ValueType::Number(NumberRange {
        min,
        max,
        is_integer: false,
        allows_zero: false,
    })
}

/// Returns the type of the integers from `min` to `max`.
pub(super) const fn integer(min: f64, max: f64) -> ValueType {
    ValueType::Number(NumberRange {
        min,
        max,
        is_integer: true,
        allows_zero: false,
    })
}

/// The keys that an object can have.
pub(crate) struct ObjectSchema {
    pub(crate) fields: &'static [FieldSchema],
    /// The handling of keys that are in neither `fields` nor `unsupported_keys`.
    pub(crate) unknown_keys: UnknownKeyPolicy,
    pub(crate) unsupported_keys: &'static [UnsupportedKeys],
}

/// How a key that its object's schema does not list is handled. This matches the plugin.
#[derive(Clone, Copy)]
pub(crate) enum UnknownKeyPolicy {
    /// The key is reported and ignored.
    Ignore,
    /// The key is reported, and the whole file is skipped.
    Reject,
    /// The key is a user-defined name for a value of this type.
    Accept(&'static ValueType),
}

/// Returns the schema of an object with `fields`.
pub(super) const fn object(
    unknown_keys: UnknownKeyPolicy,
    fields: &'static [FieldSchema],
) -> ObjectSchema {
    ObjectSchema {
        fields,
        unknown_keys,
        unsupported_keys: &[],
    }
}

/// Returns the schema of a map from user-defined names to values of `value_type`.
pub(super) const fn map_of(value_type: &'static ValueType) -> ObjectSchema {
    object(UnknownKeyPolicy::Accept(value_type), &[])
}

impl ObjectSchema {
    pub(super) const fn with_unsupported(self, keys: &'static [UnsupportedKeys]) -> Self {
        Self {
            unsupported_keys: keys,
            ..self
        }
    }

    pub(crate) fn find_field(&self, name: &str) -> Option<&'static FieldSchema> {
        self.fields.iter().find(|field| field.name == name)
    }

    pub(crate) fn field_names(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        self.fields.iter().map(|field| field.name)
    }

    /// Returns the group of unsupported keys that contains `key`.
    pub(crate) fn find_unsupported_key(&self, key: &str) -> Option<&'static UnsupportedKeys> {
        self.unsupported_keys
            .iter()
            .find(|group| group.names.contains(&key))
    }

    /// Returns the type of the value of `key`, or `None` if the object cannot have that key.
    pub(crate) fn find_value_type(&self, key: &str) -> Option<ValueType> {
        match (self.find_field(key), self.unknown_keys) {
            (Some(field), _) => Some(field.value_type),
            (None, UnknownKeyPolicy::Accept(value_type)) => Some(*value_type),
            (None, _) => None,
        }
    }

    /// Adds the default of every option that `node` lacks and `is_supported` accepts, at every
    /// depth.
    pub(crate) fn fill_defaults(
        &self,
        node: &mut Node,
        is_supported: &impl Fn(&Self, &str) -> bool,
    ) {
        let Some(object) = node.as_object_mut() else {
            return;
        };

        for field in self.fields {
            if !object.contains_key(field.name)
                && is_supported(self, field.name)
                && let Some(default) = field.default_value()
            {
                object.insert(field.name.into(), default);
            }
        }
        for (key, child) in object {
            if let Some(schema) = self
                .find_value_type(key)
                .as_ref()
                .and_then(ValueType::as_object_schema)
            {
                schema.fill_defaults(child, is_supported);
            }
        }
    }
}

/// One option of an object.
#[derive(Clone, Copy)]
pub(crate) struct FieldSchema {
    pub(crate) name: &'static str,
    pub(crate) value_type: ValueType,
    /// The text that editors and shell completions show.
    pub(crate) description: &'static str,
    pub(crate) default_json: Option<&'static str>,
    pub(crate) is_required: bool,
    /// `None` inherits the policy of the enclosing object.
    pub(crate) invalid_policy: Option<InvalidValuePolicy>,
}

/// How an invalid value is handled.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum InvalidValuePolicy {
    /// The value is reported, and the whole file is skipped.
    SkipFile,
    /// The value is reported and ignored.
    DropKey,
    /// The value is ignored without a diagnostic.
    UseDefault,
    /// The value is reported and becomes an empty string, which clears that of a lower layer.
    Clear,
}

/// Returns an optional field that has no default.
pub(super) const fn field(
    name: &'static str,
    value_type: ValueType,
    description: &'static str,
) -> FieldSchema {
    FieldSchema {
        name,
        value_type,
        description,
        default_json: None,
        is_required: false,
        invalid_policy: None,
    }
}

impl FieldSchema {
    pub(super) const fn with_default(mut self, json: &'static str) -> Self {
        self.default_json = Some(json);
        self
    }

    pub(super) const fn required(mut self) -> Self {
        self.is_required = true;
        self
    }

    pub(super) const fn with_invalid_policy(mut self, policy: InvalidValuePolicy) -> Self {
        self.invalid_policy = Some(policy);
        self
    }

    /// Returns the field's default, if it has one.
    pub(crate) fn default_value(&self) -> Option<Node> {
        let json: serde_json::Value = serde_json::from_str(self.default_json?).ok()?;
        Some(Node::built_in(json))
    }
}

/// Keys that native mode ignores: those that the plugin removed, or never released.
pub(crate) struct UnsupportedKeys {
    pub(crate) names: &'static [&'static str],
    pub(crate) is_unreleased: bool,
    /// Whether the plugin skips a file that has one of the keys.
    pub(crate) skips_file: bool,
    /// Whether the keys have no replacement, so that `doctor --fix` may delete them.
    pub(crate) is_removable: bool,
    pub(crate) help: &'static str,
}

impl UnsupportedKeys {
    /// Keys of an older release, whose replacement `help` names.
    pub(super) const fn replaced(names: &'static [&'static str], help: &'static str) -> Self {
        Self {
            names,
            is_unreleased: false,
            skips_file: false,
            is_removable: false,
            help,
        }
    }

    /// Keys of an older release that have no replacement.
    pub(super) const fn obsolete(names: &'static [&'static str]) -> Self {
        Self {
            is_removable: true,
            ..Self::replaced(names, "delete it; nothing replaces it")
        }
    }

    /// Keys that the plugin has documented, but that no release reads.
    pub(super) const fn unreleased(names: &'static [&'static str]) -> Self {
        Self {
            is_unreleased: true,
            ..Self::replaced(names, "delete it")
        }
    }

    pub(super) const fn with_help(mut self, help: &'static str) -> Self {
        self.help = help;
        self
    }

    pub(super) const fn skipping_file(mut self) -> Self {
        self.skips_file = true;
        self
    }
}
