//! Computes an overlay: the smallest document that one config source must add for OpenCode to end
//! up with the desired agents.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::document::{
    build_disabled_entry, get_policy_statements, is_server_definition, set_agent_entry,
    set_server_entry, with_server_enabled,
};
use super::entry::AGENT_FIELDS;
use super::layering::{EntryIndex, remove_overridden_fields};
use super::permission_patch::{PatchKind, PatchSolver};
use super::{Agent, Host, is_mcp_server_enabled};
use crate::diagnostic::{Diagnostic, codes};
use crate::permission::Rule;
use crate::syntax::{Node, Object};

/// The agent that sessions start with if no source sets `default_agent`.
const HOST_DEFAULT_AGENT: &str = "build";

/// The configuration that OpenCode should end up with.
pub(crate) struct DesiredState<'a> {
    pub(crate) agents: &'a IndexMap<String, Agent>,
    pub(crate) default_agent: Option<&'a Node>,
    /// The top-level `model`.
    pub(crate) default_model: Option<&'a str>,
    pub(crate) mcp_servers: Object,
    /// The names of the MCP servers that an overlay may add, enable or disable.
    pub(crate) managed_servers: &'a [&'a str],
    /// The actions of disabled MCP servers, whose rules are irrelevant.
    pub(crate) ignored_actions: Vec<String>,
    pub(crate) policy_statements: &'a [Node],
}

pub(crate) struct Overlay {
    /// An empty object if the actual state is already the desired one.
    pub(crate) document: Node,
    /// The differences that no overlay can remove.
    pub(crate) diagnostics: Vec<Diagnostic>,
}

impl Overlay {
    /// Computes the document to merge into the source at `path`, so that `actual` becomes
    /// `desired`. A `path` that OpenCode does not read is treated as the last source.
    pub(crate) fn compute(desired: &DesiredState, actual: &Host, path: &Path) -> Self {
        let builder = OverlayBuilder {
            desired,
            actual,
            path,
            actual_agents: actual.build_agents(),
            actual_entries: EntryIndex::new(actual),
            lower_paths: actual.files[..actual.find_precedence_index(path)]
                .iter()
                .map(|file| &file.path)
                .collect(),
            top_level_rules: actual.collect_top_level_rules(),
        };
        let mut overlay = Self {
            document: Node::empty_object(),
            diagnostics: Vec::new(),
        };
        builder.add_default_agent(&mut overlay.document);
        builder.add_agents(&mut overlay);
        builder.add_servers(&mut overlay.document);
        builder.add_policy_statements(&mut overlay.document);
        overlay
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.document.is_empty_object()
    }
}

/// An agent's `model` and `variant`, which an overlay always sets together.
#[derive(Clone, Copy, PartialEq)]
struct ModelFields<'a> {
    model: Option<&'a str>,
    variant: Option<&'a str>,
}

impl<'a> ModelFields<'a> {
    fn from_agent(agent: &'a Agent) -> Self {
        Self {
            model: agent.model(),
            variant: agent.variant(),
        }
    }
}

struct OverlayBuilder<'a> {
    desired: &'a DesiredState<'a>,
    actual: &'a Host,
    path: &'a Path,
    actual_agents: IndexMap<String, Agent>,
    actual_entries: EntryIndex<'a>,
    /// The sources that OpenCode reads before `path`.
    lower_paths: HashSet<&'a PathBuf>,
    top_level_rules: Vec<Rule>,
}

impl OverlayBuilder<'_> {
    fn add_default_agent(&self, document: &mut Node) {
        if self.desired.default_agent != self.actual.default_agent() {
            let name = self.desired.default_agent.cloned();
            document.insert(
                "default_agent",
                name.unwrap_or_else(|| Node::built_in(HOST_DEFAULT_AGENT)),
            );
        }
    }

    fn add_agents(&self, overlay: &mut Overlay) {
        let removed_names = self
            .actual_agents
            .keys()
            .filter(|name| !self.desired.agents.contains_key(*name));
        for name in self.desired.agents.keys().chain(removed_names) {
            let entry = self.build_agent_entry(name, &mut overlay.diagnostics);
            if !entry.is_empty_object() {
                set_agent_entry(&mut overlay.document, name, entry);
            }
        }
    }

    /// Returns the overlay's entry for the agent `name`, which is empty if nothing differs.
    fn build_agent_entry(&self, name: &str, diagnostics: &mut Vec<Diagnostic>) -> Node {
        let version = self.actual.version;
        let entries = self.actual_entries.get(name);
        let lower_count =
            entries.partition_point(|entry| self.lower_paths.contains(&entry.file.path));
        let (lower_entries, higher_entries) = entries.split_at(lower_count);

        let desired = self
            .desired
            .agents
            .get(name)
            .filter(|agent| agent.is_enabled());
        let actual = self.actual_agents.get(name);
        let mut entry = match (desired, actual) {
            (None, Some(actual)) if actual.is_enabled() => build_disabled_entry(),
            (None, _) => Node::empty_object(),
            (Some(desired), None) => desired.to_entry(version),
            (Some(desired), Some(actual)) => self.diff_fields(desired, actual, diagnostics),
        };
        remove_overridden_fields(&mut entry, higher_entries);
        let (Some(desired), Some(actual)) = (desired, actual) else {
            return entry;
        };

        // Without this, a user-defined model would keep the variant generated for another model.
        if !version.binds_variant_to_model()
            && desired.variant().is_none()
            && actual.variant().is_some()
        {
            entry.insert("variant", Node::built_in(""));
        }

        let solver = PatchSolver {
            desired,
            lower_entries,
            higher_entries,
            overlay_path: self.path,
            top_level_rules: &self.top_level_rules,
            ignored_actions: &self.desired.ignored_actions,
            version,
        };
        let kind = if actual.is_enabled() {
            PatchKind::Incremental
        } else {
            PatchKind::SelfContained
        };
        if let Some(patch) = solver.solve(kind, diagnostics) {
            entry.insert("permission", patch);
        }
        entry
    }

    /// Returns an entry with the fields that turn `actual` into `desired`.
    fn diff_fields(
        &self,
        desired: &Agent,
        actual: &Agent,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Node {
        let mut changes = self.diff_model(desired, actual, diagnostics);
        for field in AGENT_FIELDS {
            if !["model", "variant", "permission"].contains(field)
                && let Some(value) = self.diff_field(field, desired, actual, diagnostics)
            {
                changes.insert(field, value);
            }
        }
        if actual.is_enabled() {
            return changes;
        }

        // A re-enabled agent has no fields on v2, and all of its old fields on v1.
        let mut entry = desired.to_entry(self.actual.version);
        entry.merge(changes);
        entry
    }

    /// Returns an entry with `model` and `variant` if either differs, and otherwise an empty one.
    fn diff_model(
        &self,
        desired: &Agent,
        actual: &Agent,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Node {
        let actual_fields = ModelFields::from_agent(actual);
        let mut new_fields = ModelFields::from_agent(desired);
        if new_fields.model.is_none()
            && !self.actual.version.lets_empty_string_unset_model()
            && let Some(stale_model) = actual.fields.get("model")
        {
            new_fields = self.find_initial_session_model().unwrap_or(actual_fields);
            let consequence = format!(
                "it runs on {}, regardless of the session's model",
                new_fields.model.unwrap_or_default()
            );
            diagnostics.push(
                self.report_stale_field(desired, "model", stale_model)
                    .with_consequence(consequence),
            );
        }

        if new_fields == actual_fields {
            return Node::empty_object();
        }
        Node::from_entries([
            (
                "model",
                Node::built_in(new_fields.model.unwrap_or_default()),
            ),
            (
                "variant",
                Node::built_in(new_fields.variant.unwrap_or_default()),
            ),
        ])
    }

    /// Returns the value to write for `field`, or `None` if it is unchanged or cannot be unset.
    fn diff_field(
        &self,
        field: &str,
        desired: &Agent,
        actual: &Agent,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<Node> {
        let actual_value = actual.fields.get(field);
        let Some(desired_value) = desired.fields.get(field) else {
            let stale_value = actual_value?;
            if let Some(is_set) = stale_value.as_bool() {
                return is_set.then(|| Node::built_in(false));
            }
            diagnostics.push(
                self.report_stale_field(desired, field, stale_value)
                    .with_consequence("it still applies, unless the bridge applies the live team"),
            );
            return None;
        };
        if actual_value == Some(desired_value) {
            return None;
        }

        // OpenCode merges objects, so an overlay cannot remove one of their keys.
        for (key, stale_value) in actual_value.into_iter().flat_map(Node::entries) {
            if desired_value.get(key).is_none() {
                diagnostics.push(self.report_stale_field(
                    desired,
                    &format!("{field}.{key}"),
                    stale_value,
                ));
            }
        }
        Some(desired_value.clone())
    }

    /// Returns the model that a session starts with, which best approximates an unset model.
    fn find_initial_session_model(&self) -> Option<ModelFields<'_>> {
        if let Some(name) = self.desired.default_agent.and_then(Node::as_str)
            && let Some(agent) = self.desired.agents.get(name)
            && agent.model().is_some()
        {
            return Some(ModelFields::from_agent(agent));
        }
        Some(ModelFields {
            model: Some(self.desired.default_model?),
            variant: None,
        })
    }

    /// Reports that `field` of `agent` keeps `stale_value` from a lower source.
    fn report_stale_field(&self, agent: &Agent, field: &str, stale_value: &Node) -> Diagnostic {
        let message = format!(
            "OpenCode {} cannot unset the `{field}` that `{}` has in a lower-precedence output",
            self.actual.version, agent.name
        );
        codes::CANNOT_UNSET
            .report_at(&stale_value.origin, message)
            .with_help(format!("give `{}` an explicit `{field}`", agent.name))
    }

    fn add_servers(&self, document: &mut Node) {
        let actual_servers = self.actual.merge_mcp_servers();
        for &name in self.desired.managed_servers {
            let actual = actual_servers
                .get(name)
                .filter(|server| is_server_definition(server));
            let entry = match (self.desired.mcp_servers.get(name), actual) {
                (Some(desired), None) => desired.clone(),
                (Some(desired), Some(actual))
                    if is_mcp_server_enabled(desired) != is_mcp_server_enabled(actual) =>
                {
                    with_server_enabled(desired, is_mcp_server_enabled(desired))
                }
                (None, Some(actual)) if is_mcp_server_enabled(actual) => {
                    with_server_enabled(actual, false)
                }
                _ => continue,
            };
            set_server_entry(document, name, entry);
        }
    }

    /// Adds the desired statements that no source has. OpenCode concatenates all `policies` lists.
    fn add_policy_statements(&self, document: &mut Node) {
        let actual_statements: Vec<_> = self
            .actual
            .files
            .iter()
            .flat_map(|file| get_policy_statements(&file.root))
            .collect();
        let missing_statements: Vec<_> = self
            .desired
            .policy_statements
            .iter()
            .filter(|statement| {
                !is_from_default_profile(statement) && !actual_statements.contains(statement)
            })
            .cloned()
            .collect();
        if !missing_statements.is_empty() {
            document.insert("policies", Node::built_in(missing_statements));
        }
    }
}

/// Whether `statement` comes from the user's default profile, which belongs only in the user's
/// output. Only those statements have a placeholder in their resource.
fn is_from_default_profile(statement: &Node) -> bool {
    statement
        .get("resource")
        .and_then(Node::as_text)
        .is_some_and(|resource| !resource.placeholders().is_empty())
}
