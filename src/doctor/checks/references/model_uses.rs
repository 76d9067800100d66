//! Collects every value in the configuration that names a model.

use crate::config::model::ModelSetting;
use crate::doctor::context::{CheckContext, TeamEntry};
use crate::host::definitions::SlashCommand;
use crate::syntax::{Node, Origin};

/// One model ID, and the variant that applies to it.
pub(crate) struct ModelUse {
    pub(crate) id: Node,
    pub(crate) variant: Option<Node>,
    /// Whether it applies under the selected preset.
    pub(crate) is_active: bool,
    /// Whether v2 discarded the value from its agent entry as malformed.
    pub(crate) is_discarded: bool,
    /// The agent that runs on it, if it belongs to one.
    pub(crate) agent: Option<String>,
    /// The preset that it is in.
    pub(crate) preset: Option<String>,
    /// Whether it is in the team's config, and not in one of OpenCode's files.
    pub(crate) is_in_team_config: bool,
}

impl ModelUse {
    /// Returns the help for replacing the model, if it is retired.
    pub(super) fn describe_replacement(&self) -> &'static str {
        if self.is_in_team_config {
            "`omos preset upgrade` proposes a successor"
        } else {
            "choose another model; `omos models` lists them"
        }
    }
}

/// A well-formed `provider/model` and its location.
#[derive(Clone, Copy)]
pub(super) struct ModelId<'a> {
    pub(super) text: &'a str,
    pub(super) provider: &'a str,
    pub(super) model: &'a str,
    pub(super) origin: &'a Origin,
}

/// Returns the models of the team's agents and council, and of OpenCode's agents, commands and
/// files.
pub(crate) fn collect_model_uses(context: &CheckContext) -> Vec<ModelUse> {
    let mut uses = Vec::new();
    for entry in &context.team_entries {
        let is_active = entry.is_active;
        let entry_uses = parse_model_uses(
            find_entry_model(context, entry),
            find_entry_variant(context, entry),
        );
        uses.extend(entry_uses.into_iter().map(|model_use| ModelUse {
            is_active,
            agent: Some(entry.canonical_name().to_owned()),
            preset: entry.preset.map(str::to_owned),
            ..model_use
        }));
    }
    for (name, member) in context.council_members() {
        let member_uses = parse_model_uses(member.get("model"), member.get("variant"));
        uses.extend(member_uses.into_iter().map(|model_use| ModelUse {
            agent: Some(format!("councillor-{name}")),
            ..model_use
        }));
    }
    for (_, agent) in context.iter_raw_values("acpAgents").flat_map(Node::entries) {
        uses.extend(parse_model_uses(agent.get("wrapperModel"), None));
    }
    for model_use in &mut uses {
        model_use.is_in_team_config = true;
    }

    let inventory = &context.inventory;
    for entry in &inventory.agent_entries {
        let accepted_model = entry.fields.get("model");
        let model = accepted_model.or(entry.raw.get("model"));
        let is_discarded = accepted_model.is_none() && model.and_then(Node::as_str).is_some();
        let entry_uses = parse_model_uses(model, entry.fields.get("variant"));
        uses.extend(entry_uses.into_iter().map(|model_use| ModelUse {
            is_discarded,
            agent: Some(entry.name.to_owned()),
            ..model_use
        }));
    }
    for SlashCommand { fields, .. } in &inventory.commands {
        uses.extend(parse_model_uses(fields.get("model"), fields.get("variant")));
    }
    for file in inventory.json_files() {
        for key in ["model", "small_model"] {
            uses.extend(parse_model_uses(file.root.get(key), None));
        }
    }
    uses
}

/// Returns the `model` of `entry`, or the merged model to which its lone `variant` applies.
fn find_entry_model<'a>(context: &CheckContext<'a>, entry: &TeamEntry<'a>) -> Option<&'a Node> {
    if let Some(model) = entry.node.get("model") {
        return Some(model);
    }
    if !entry.is_active || entry.node.get("variant").is_none() {
        return None;
    }
    Some(
        &context
            .find_merged_agent(entry.canonical_name())?
            .model
            .as_ref()?
            .node,
    )
}

/// Returns the `variant` of `entry`, or the one that it inherits if its model is the merged one.
fn find_entry_variant<'a>(context: &CheckContext<'a>, entry: &TeamEntry<'a>) -> Option<&'a Node> {
    if let Some(variant) = entry.node.get("variant") {
        return Some(variant);
    }
    let agent = context.find_merged_agent(entry.canonical_name())?;
    let is_merged_model = agent.model.as_ref()?.node.origin == entry.node.get("model")?.origin;
    Some(&agent.variant.as_ref().filter(|_| is_merged_model)?.node)
}

/// Returns one active use for each model in `model`. `variant` is the default for the first.
fn parse_model_uses(model: Option<&Node>, variant: Option<&Node>) -> Vec<ModelUse> {
    let Some(setting) = model.and_then(ModelSetting::parse) else {
        return Vec::new();
    };

    let mut uses = Vec::new();
    for (index, entry) in setting.entries().iter().enumerate() {
        let default_variant = if index == 0 { variant } else { None };
        let inline_variant = entry.variant.as_ref().map(|variant| &variant.node);
        uses.push(ModelUse {
            id: entry.id.node.clone(),
            variant: inline_variant.or(default_variant).cloned(),
            is_active: true,
            is_discarded: false,
            agent: None,
            preset: None,
            is_in_team_config: false,
        });
    }
    uses
}
