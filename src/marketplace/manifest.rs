//! A package's manifest as typed values.

use nodejs_semver::{Range, Version};
use serde::Deserialize;
use serde_json::Value;

use crate::plugin::{Loader, PluginRelease};

/// The tools that change nothing.
pub(super) const READ_ONLY_TOOLS: &[&str] = &[
    "read",
    "glob",
    "grep",
    "ast_grep_search",
    "webfetch",
    "websearch",
];
pub(super) const WRITE_TOOLS: &[&str] = &[
    "edit",
    "write",
    "apply_patch",
    "ast_grep_replace",
    "bash",
    "execute",
];

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Manifest {
    pub(crate) schema_version: u8,
    pub(crate) id: String,
    pub(crate) version: String,
    /// The name in the catalog, which is not the agent's.
    pub(crate) display_name: String,
    pub(crate) description: String,
    pub(crate) agent_name: String,
    /// Empty in the summary that an index has.
    #[serde(default)]
    pub(crate) prompt: String,
    pub(crate) skills: Vec<String>,
    pub(crate) mcps: Vec<String>,
    pub(crate) tools: Vec<String>,
    pub(crate) tags: Vec<String>,
    pub(crate) author: Author,
    pub(crate) license: String,
    pub(crate) compatibility: Compatibility,
    pub(crate) model: ModelPolicy,
    pub(crate) temperature: Option<f64>,
    pub(crate) color: Option<String>,
    pub(crate) extends: Option<Extension>,
    pub(crate) routing: Routing,
}

impl Manifest {
    /// Whether the package supports `loader`. omos itself counts as the newest plugin release.
    pub(crate) fn is_compatible(&self, loader: Loader) -> bool {
        let release = loader.release().unwrap_or(PluginRelease::NEWEST);
        match (
            Range::parse(&self.compatibility.plugin),
            Version::parse(release.to_string()),
        ) {
            (Ok(range), Ok(version)) => range.satisfies(&version),
            _ => false,
        }
    }

    /// Returns a predicate that says why [`Self::is_compatible`] is false for `loader`.
    pub(crate) fn describe_incompatibility(&self, loader: Loader) -> String {
        let release = loader.release().unwrap_or(PluginRelease::NEWEST);
        format!(
            "needs release {} of the plugin, not {release}",
            self.compatibility.plugin
        )
    }

    /// Returns the first tool that can change something.
    pub(crate) fn find_write_tool(&self) -> Option<&str> {
        self.tools
            .iter()
            .map(String::as_str)
            .find(|tool| WRITE_TOOLS.contains(tool))
    }

    /// The name of the built-in agent that the package extends.
    pub(crate) fn extended_agent(&self) -> Option<&'static str> {
        Some(self.extends.as_ref()?.builtin.into())
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Author {
    pub(crate) name: String,
    pub(crate) email: Option<String>,
    pub(crate) url: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Compatibility {
    /// An npm range of plugin releases.
    pub(crate) plugin: String,
}

/// Where the agent's model comes from. The variants have braces so that unknown keys are refused.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, tag = "source", rename_all = "lowercase")]
pub(crate) enum ModelPolicy {
    Session {},
    Orchestrator {},
    Builtin {},
    /// A fallback chain, in the form of the config's `model` list.
    Explicit {
        candidates: Vec<Value>,
    },
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Extension {
    builtin: ExtendedAgent,
    pub(crate) prompt_mode: PromptMode,
}

#[derive(Clone, Copy, Debug, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum ExtendedAgent {
    #[serde(alias = "librarian")]
    Explorer,
    Oracle,
    Designer,
    Fixer,
    Observer,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum PromptMode {
    Append,
    Replace,
}

/// When the orchestrator should delegate to the agent.
#[derive(Clone, Debug, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    rename_all_fields = "camelCase",
    expecting = "`routing` needs exactly `lane`, `stats`, `delegateWhen` and `avoid`, or in schema 2 `description`, `when` and `keywords`"
)]
pub(crate) enum Routing {
    Schema2 {
        description: String,
        when: String,
        keywords: Vec<String>,
    },
    Schema3 {
        lane: String,
        stats: Vec<String>,
        delegate_when: Vec<String>,
        avoid: Vec<String>,
        #[serde(default)]
        additional_instructions: Vec<String>,
    },
}
