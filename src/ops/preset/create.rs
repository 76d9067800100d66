//! Creates a preset.

use indexmap::IndexMap;

use super::query::{load_config, resolve_agents};
use crate::config::agents::{BUILT_IN_NAMES, resolve_alias};
use crate::config::schema::StringFormat;
use crate::config::{Config, FileKind, is_valid_new_name};
use crate::diagnostic::find_unique_suggestion;
use crate::error::{Error, Result, ensure};
use crate::host::ModelRef;
use crate::ops::edit::{ConfigEdit, EditOutcome};
use crate::ops::scope::ScopeFilter;
use crate::resolve::ResolveOptions;
use crate::store::Plan;
use crate::syntax::{KeyPath, Node};
use crate::team::is_valid_agent_name;

const RESERVED_PRESET_PREFIX: &str = "__omo_";
const RESERVED_PRESET_NAMES: [&str; 3] = ["__proto__", "constructor", "prototype"];
/// The keys of a preset that do not name an agent.
const RESERVED_AGENT_NAMES: [&str; 3] = ["extends", "agents", "marketplace"];

pub(crate) struct NewPreset<'a> {
    /// A name that [`validate_preset_name`] accepts.
    pub(crate) name: &'a str,
    pub(crate) parent: Option<&'a str>,
    /// Later assignments to the same agent are its fallbacks.
    pub(crate) models: &'a [ModelAssignment],
    /// Accepts an agent name that looks like a typo of a built-in agent's.
    pub(crate) allows_similar_names: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ModelAssignment {
    pub(crate) agent: String,
    pub(crate) model: ModelRef,
}

impl ModelAssignment {
    /// Parses `agent=provider/model` or `agent=provider/model#variant`.
    pub(crate) fn parse(text: &str) -> Result<Self, &'static str> {
        let (agent, model) = text
            .split_once('=')
            .ok_or("write it as AGENT=PROVIDER/MODEL")?;
        let model = ModelRef::parse(model);
        if !StringFormat::ModelId.accepts(&model.id) {
            return Err("write the model as PROVIDER/MODEL");
        }
        Ok(Self {
            agent: resolve_alias(agent).to_owned(),
            model,
        })
    }
}

/// Fails if `name` has characters that a new preset may not use, or is reserved.
pub(crate) fn validate_preset_name(name: &str) -> Result<()> {
    let is_reserved =
        name.starts_with(RESERVED_PRESET_PREFIX) || RESERVED_PRESET_NAMES.contains(&name);
    if is_valid_new_name(name) && !is_reserved {
        return Ok(());
    }
    let hint = "use letters, digits, `-` and `_`; `__omo_*`, `__proto__`, `constructor` and \
                `prototype` are reserved";
    Err(Error::user(format!("invalid preset name `{name}`")).with_hint(hint))
}

/// Stages `preset` in the user's file, or in a project's if only that defines its parent. Fails if
/// the preset exists, its parent is unusable, or an agent name is invalid.
pub(crate) fn create_preset(
    plan: &mut Plan,
    options: &ResolveOptions,
    filter: ScopeFilter,
    preset: &NewPreset,
) -> Result<EditOutcome> {
    let name = preset.name;
    let user_presets = load_config(&plan.files, options, ScopeFilter::User)
        .values
        .presets;
    let project_parent = preset
        .parent
        .filter(|parent| !user_presets.contains_key(*parent));
    let edit = ConfigEdit::new(plan, options, FileKind::Plugin, filter, |layer| {
        project_parent.is_some_and(|parent| layer.find_raw_preset(parent).is_some())
    });

    let config = edit.resolve_scope().config;
    if let Some(existing) = config.values.presets.get(name) {
        let location = existing.key_origin().format_location(&edit.plan.files.env);
        let hint = format!("change it with `omos config set presets.{name}.AGENT.model MODEL`");
        let error = Error::user(format!("preset `{name}` already exists, at {location}"));
        return Err(error.with_hint(hint));
    }
    if let Some(parent) = preset.parent {
        resolve_agents(&config, parent)?;
    }
    for assignment in preset.models {
        validate_agent_name(&assignment.agent)?;
        if !preset.allows_similar_names {
            reject_agent_typo(&config, &assignment.agent)?;
        }
    }

    let key: KeyPath = ["presets", name].into_iter().collect();
    edit.stage_change(&key, format!("preset new {name}"), |root| {
        ensure!(
            root.get_path(&key).is_none() && root.set_path(&key, build_preset_node(preset)),
            "`presets` in that file is broken; run `omos doctor`"
        );
        Ok(())
    })
}

fn validate_agent_name(name: &str) -> Result<()> {
    if is_valid_agent_name(name) && !RESERVED_AGENT_NAMES.contains(&name) {
        return Ok(());
    }
    Err(Error::user(format!("`{name}` cannot name an agent here"))
        .with_hint("use a letter, then letters, digits, `_` or `-`"))
}

/// Fails if `name` is close to a built-in agent's name and `config` has no such agent.
fn reject_agent_typo(config: &Config, name: &str) -> Result<()> {
    let values = &config.values;
    let is_known = BUILT_IN_NAMES.contains(&name)
        || values.agents.contains_key(name)
        || values
            .presets
            .values()
            .any(|preset| preset.agents.contains_key(name));
    if !is_known
        && let Some(suggestion) = find_unique_suggestion(name, BUILT_IN_NAMES.iter().copied())
    {
        let hint = format!("did you mean `{suggestion}`? For a new custom agent, add --yes");
        return Err(Error::user(format!("there is no agent `{name}`")).with_hint(hint));
    }
    Ok(())
}

fn build_preset_node(preset: &NewPreset) -> Node {
    let mut chains = IndexMap::<&str, Vec<&ModelRef>>::new();
    for assignment in preset.models {
        chains
            .entry(&assignment.agent)
            .or_default()
            .push(&assignment.model);
    }

    let mut entries = Vec::new();
    if let Some(parent) = preset.parent {
        entries.push(("extends", Node::built_in(parent)));
    }
    for (agent, chain) in chains {
        entries.push((agent, build_agent_node(&chain)));
    }
    Node::from_entries(entries)
}

/// Builds an agent entry whose `model` is the single model in `chain`, or else a list.
fn build_agent_node(chain: &[&ModelRef]) -> Node {
    if let [model] = chain {
        return build_model_node("model", model);
    }
    let items: Vec<_> = chain
        .iter()
        .map(|model| match model.variant {
            Some(_) => build_model_node("id", model),
            None => Node::built_in(model.id.as_str()),
        })
        .collect();
    Node::from_entries([("model", Node::built_in(items))])
}

/// Builds an object with the ID of `model` under `id_key`, and its variant if it has one.
fn build_model_node(id_key: &str, model: &ModelRef) -> Node {
    let mut entries = vec![(id_key, Node::built_in(model.id.as_str()))];
    if let Some(variant) = &model.variant {
        entries.push(("variant", Node::built_in(variant.as_str())));
    }
    Node::from_entries(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_assignment_with_variant_splits_model() {
        let expected = ModelAssignment {
            agent: "oracle".to_owned(),
            model: ModelRef::new("acme/large", Some("high")),
        };
        assert_eq!(
            ModelAssignment::parse("oracle=acme/large#high"),
            Ok(expected)
        );
    }

    #[test]
    fn parse_assignment_without_agent_or_provider_fails() {
        assert!(ModelAssignment::parse("acme/large").is_err());
        assert!(ModelAssignment::parse("oracle=large#a/b").is_err());
    }
}
