//! Which part of the configuration a value comes from.

use std::fmt;

/// The kind of source that sets a value. `explain` prints its `Display` form as the `reason`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ValueSource {
    /// The selected preset, by name.
    Preset(String),
    /// A preset that the selected one extends, by name.
    ParentPreset(String),
    /// The top-level `agents` of the team's config.
    RootAgents,
    /// Another top-level key of the team's config, such as `council`.
    TopLevelKey(String),
    /// One of OpenCode's JSON config files.
    HostFile,
    MarkdownAgent,
    PromptFile,
    Profile,
    Environment,
    /// No file sets the value. The label describes what does.
    BuiltIn(&'static str),
}

impl ValueSource {
    pub(crate) fn is_preset(&self) -> bool {
        matches!(self, Self::Preset(_) | Self::ParentPreset(_))
    }
}

impl fmt::Display for ValueSource {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Preset(name) => write!(formatter, "preset {name}"),
            Self::ParentPreset(name) => write!(formatter, "parent preset {name}"),
            Self::RootAgents => formatter.write_str("root agents"),
            Self::TopLevelKey(key) => formatter.write_str(key),
            Self::HostFile => formatter.write_str("OpenCode config"),
            Self::MarkdownAgent => formatter.write_str("Markdown agent"),
            Self::PromptFile => formatter.write_str("prompt file"),
            Self::Profile => formatter.write_str("profile"),
            Self::Environment => formatter.write_str("environment"),
            Self::BuiltIn(label) => formatter.write_str(label),
        }
    }
}
