//! Queries about provenance: the source of each value, the values that it overrides, and why an
//! agent is disabled.

use std::collections::HashSet;
use std::fmt;
use std::path::Path;

use super::Resolution;
use super::value_source::ValueSource;
use crate::env::Env;
use crate::host::entry::AGENT_FIELDS;
use crate::host::{Agent, SourceFormat};
use crate::syntax::{Node, Origin, Value};
use crate::team::{DisabledReason, Member, ModelSource};

const MODEL_FIELD: &str = "model";
/// The fields that `explain` displays in sections of their own.
const SEPARATELY_EXPLAINED_FIELDS: [&str; 3] = ["permission", "prompt", "disable"];

/// A value with a description of its source.
#[derive(Clone, Debug)]
pub(crate) struct SourcedValue {
    pub(crate) value: Node,
    /// Text for display. Use [`Resolution::find_source`] to test where the value comes from.
    pub(crate) reason: String,
}

impl SourcedValue {
    fn new(value: Node, reason: &Reason) -> Self {
        Self {
            value,
            reason: reason.to_string(),
        }
    }
}

/// One field of an agent.
#[derive(Clone, Debug)]
pub(crate) struct ResolvedField {
    pub(crate) name: &'static str,
    pub(crate) effective: SourcedValue,
    /// The values that it overrides, highest precedence first.
    pub(crate) overridden: Vec<SourcedValue>,
}

/// An agent that the team or OpenCode's config disables.
pub(crate) struct DisabledAgentRef<'a> {
    pub(crate) name: &'a str,
    pub(crate) reason: DisabledReason,
    /// The location of the setting that disables the agent.
    pub(crate) origin: &'a Origin,
}

impl DisabledAgentRef<'_> {
    /// Returns the reason, followed by its location if a file sets it.
    pub(crate) fn format_reason(&self, env: &Env) -> String {
        match self.origin.span() {
            Some(_) => format!("{} ({})", self.reason, self.origin.format_location(env)),
            None => self.reason.to_string(),
        }
    }

    /// Returns a sentence that names the agent and the reason.
    pub(crate) fn format_message(&self, env: &Env) -> String {
        format!("{} is off: {}", self.name, self.format_reason(env))
    }
}

/// Why a field has its value.
enum Reason {
    SetBy(ValueSource),
    /// The source sets it with an `{env:NAME}` placeholder.
    SetByPlaceholder(ValueSource),
    /// The model defaults to that of this agent.
    DefaultFromAgent(&'static str),
    Inherited,
    Stripped,
    Unset,
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::SetBy(source) => source.fmt(formatter),
            Self::SetByPlaceholder(source) => write!(formatter, "{source}, from the environment"),
            Self::DefaultFromAgent(agent) => write!(formatter, "filled from {agent}"),
            Self::Inherited => formatter.write_str("inherited"),
            Self::Stripped => formatter.write_str("stripped"),
            Self::Unset => formatter.write_str("default"),
        }
    }
}

impl Resolution {
    /// Returns the part of the configuration that contains the value at `origin`.
    pub(crate) fn find_source(&self, origin: &Origin) -> ValueSource {
        let span = match origin {
            Origin::File(span) => span,
            Origin::Variable(_) => return ValueSource::Environment,
            Origin::BuiltIn(label) => return ValueSource::BuiltIn(label),
        };
        let Some(layer) = self
            .config
            .layers
            .iter()
            .find(|layer| layer.path == span.path())
        else {
            return classify_file(self, span.path());
        };

        // Below a shared output, the user's layers have their own selected preset.
        if layer.project.is_none()
            && let Some(shared_output) = &self.shared_output
        {
            return shared_output.user_resolution.find_source(origin);
        }
        match layer.raw_root() {
            Some(root) => classify_config_key(
                &root.find_path_at_offset(span.start),
                self.config.preset_name(),
            ),
            None => classify_file(self, span.path()),
        }
    }

    /// Describes the source of the value at `origin`, as `explain` prints it.
    pub(crate) fn describe_source(&self, origin: &Origin) -> String {
        find_reason(self, origin).to_string()
    }

    /// Returns each field that `agent` has, except for [`SEPARATELY_EXPLAINED_FIELDS`]. `model` is
    /// always included, and is null if unset.
    pub(crate) fn explain_fields(&self, agent: &Agent) -> Vec<ResolvedField> {
        let member = self.team.find_member(&agent.name);
        let mut fields = Vec::new();
        for &name in AGENT_FIELDS
            .iter()
            .filter(|name| !SEPARATELY_EXPLAINED_FIELDS.contains(name))
        {
            match agent.fields.get(name) {
                Some(value) if value.as_str() != Some("") => {
                    fields.push(explain_field(self, member, name, value))
                }
                _ if name == MODEL_FIELD => fields.push(explain_unset_model(self, member)),
                _ => {}
            }
        }
        fields
    }

    /// Returns the agents that the team disables, followed by those that OpenCode's config
    /// disables.
    pub(crate) fn list_disabled_agents(&self) -> Vec<DisabledAgentRef<'_>> {
        let mut disabled_agents = Vec::new();
        for agent in &self.team.disabled_agents {
            if !self
                .agents()
                .get(&agent.name)
                .is_some_and(Agent::is_enabled)
            {
                disabled_agents.push(DisabledAgentRef {
                    name: &agent.name,
                    reason: agent.reason,
                    origin: &agent.origin,
                });
            }
        }

        let listed_names: HashSet<_> = disabled_agents.iter().map(|agent| agent.name).collect();
        for agent in self.agents().values() {
            if !listed_names.contains(agent.name.as_str())
                && let Some(flag) = agent.disable_flag()
            {
                let reason = match flag.span() {
                    Some(_) => DisabledReason::DisabledInHostConfig,
                    None => DisabledReason::ReplacedByTeam,
                };
                disabled_agents.push(DisabledAgentRef {
                    name: &agent.name,
                    reason,
                    origin: &flag.origin,
                });
            }
        }
        disabled_agents
    }

    /// Returns the origin of the prompt that omos generates for `member`, if it generates one.
    pub(crate) fn find_generated_prompt_origin(&self, member: &Member) -> Option<&Origin> {
        self.find_generated_field(member, "prompt")
            .map(|prompt| &prompt.origin)
    }
}

/// Classifies a value by its `key_path` in a layer of the team's config.
fn classify_config_key(key_path: &[String], selected_preset: Option<&str>) -> ValueSource {
    match key_path {
        [section, name, ..] if section == "presets" => {
            if selected_preset == Some(name) {
                ValueSource::Preset(name.clone())
            } else {
                ValueSource::ParentPreset(name.clone())
            }
        }
        [section, ..] if section == "agents" => ValueSource::RootAgents,
        _ => ValueSource::TopLevelKey(key_path.first().cloned().unwrap_or_default()),
    }
}

/// Classifies a value by the `path` of its file, which is not a layer of the team's config.
fn classify_file(resolution: &Resolution, path: &Path) -> ValueSource {
    match resolution.host.find_file(path).map(|file| &file.format) {
        Some(SourceFormat::Markdown(_)) => ValueSource::MarkdownAgent,
        Some(SourceFormat::Variable(_)) => ValueSource::Environment,
        Some(SourceFormat::Json) => ValueSource::HostFile,
        None if path.extension().is_some_and(|extension| extension == "md") => {
            ValueSource::PromptFile
        }
        None => ValueSource::Profile,
    }
}

fn find_reason(resolution: &Resolution, origin: &Origin) -> Reason {
    let source = resolution.find_source(origin);
    let source_text = origin.span().map(|span| span.text()).unwrap_or_default();
    if source_text.contains("{env:") && !source_text.contains('\n') {
        Reason::SetByPlaceholder(source)
    } else {
        Reason::SetBy(source)
    }
}

fn attach_sources<'a>(
    resolution: &Resolution,
    values: impl IntoIterator<Item = &'a Node>,
) -> Vec<SourcedValue> {
    values
        .into_iter()
        .map(|value| SourcedValue::new(value.clone(), &find_reason(resolution, &value.origin)))
        .collect()
}

/// Explains the field `name`, which has `value`, of the agent that is `member` if it is on the
/// team.
fn explain_field(
    resolution: &Resolution,
    member: Option<&Member>,
    name: &'static str,
    value: &Node,
) -> ResolvedField {
    let generated_value = member.and_then(|member| resolution.find_generated_field(member, name));
    let is_generated = generated_value.is_some_and(|generated| generated.origin == value.origin);

    let mut overridden: Vec<_> = value
        .overridden
        .iter()
        .rev()
        .filter(|node| node.span().is_some())
        .collect();
    // omos does not write a field that the user defines, so OpenCode's merge never sees that value.
    if !is_generated
        && let Some(generated) = generated_value
        && !overridden
            .iter()
            .any(|node| node.origin == generated.origin)
    {
        if generated.span().is_some() {
            overridden.push(generated);
        }
        overridden.extend(generated.overridden.iter().rev());
    }

    let is_generated_model = is_generated && name == MODEL_FIELD;
    let reason = match member.map(|member| &member.model.source) {
        Some(ModelSource::Agent(agent)) if is_generated_model => Reason::DefaultFromAgent(agent),
        Some(ModelSource::PresetAgent(agent)) if is_generated_model => {
            Reason::DefaultFromAgent(agent)
        }
        _ => find_reason(resolution, &value.origin),
    };
    ResolvedField {
        name,
        effective: SourcedValue::new(value.clone(), &reason),
        overridden: attach_sources(resolution, overridden),
    }
}

/// Explains why the agent, which is `member` if it is on the team, has no model.
fn explain_unset_model(resolution: &Resolution, member: Option<&Member>) -> ResolvedField {
    let (directive, reason) = match member.map(|member| &member.model.source) {
        Some(ModelSource::Inherited(directive)) => (directive, Reason::Inherited),
        Some(ModelSource::Stripped(directive)) => (directive, Reason::Stripped),
        _ => (&Node::built_in(Value::Null), Reason::Unset),
    };
    ResolvedField {
        name: MODEL_FIELD,
        effective: SourcedValue::new(Node::new(Value::Null, directive.origin.clone()), &reason),
        overridden: attach_sources(resolution, directive.overridden.iter().rev()),
    }
}

/// Formats a model as `provider/model#variant`. An agent without an `id` uses the session's model.
pub(crate) fn format_model(id: Option<&str>, variant: Option<&str>) -> String {
    let id = id.unwrap_or("(session)");
    match variant {
        Some(variant) => format!("{id}#{variant}"),
        None => id.to_owned(),
    }
}

impl ResolvedField {
    pub(crate) fn is_model(&self) -> bool {
        self.name == "model"
    }

    pub(crate) fn is_variant(&self) -> bool {
        self.name == "variant"
    }
}
