//! Describes the values that OpenCode accepts for a field.

use std::fmt;

use itertools::Itertools;

/// The valid values of a field. It displays as a noun phrase, such as "a number".
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Expected {
    Boolean,
    Number,
    PositiveInteger,
    String,
    ModelId,
    Color,
    List,
    /// A list of a program and its arguments.
    CommandLine,
    Object,
    ObjectOrFalse,
    ToolFlags,
    OneOf(&'static [&'static str]),
    BooleanOrWord(&'static str),
}

impl Expected {
    pub(crate) const EFFECT: Self = Self::OneOf(&["allow", "ask", "deny"]);
}

impl fmt::Display for Expected {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Boolean => "true or false",
            Self::Number => "a number",
            Self::PositiveInteger => "a whole number above 0",
            Self::String => "a string",
            Self::ModelId => "a string such as \"provider/model\"",
            Self::Color => "\"#RRGGBB\" in quotes, or a theme color",
            Self::List => "a list",
            Self::CommandLine => "a list, with the program first",
            Self::Object => "an object",
            Self::ObjectOrFalse => "false or an object",
            Self::ToolFlags => "a map of tool names to true or false",
            Self::BooleanOrWord(word) => return write!(formatter, "true, false or {word:?}"),
            Self::OneOf(words) => {
                let (last, others) = words.split_last().ok_or(fmt::Error)?;
                let others = others.iter().map(|word| format!("{word:?}")).join(", ");
                return write!(formatter, "{others} or {last:?}");
            }
        })
    }
}
