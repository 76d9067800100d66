//! Moves a session to its agent's new model. A client selects the agent's model once, and keeps
//! sending it after the config has changed.

use std::collections::BTreeMap;

use crate::host::{Agent, ModelRef};
use crate::resolve::Resolution;

/// The number of models that are remembered for each agent.
const MAX_REMEMBERED_MODELS: usize = 16;

/// Returns the model of `agent` as `provider/model#variant`.
pub(in crate::runtime) fn format_agent_model(agent: &Agent) -> Option<String> {
    Some(ModelRef::new(agent.model()?, agent.variant()).to_string())
}

/// Adds the current model of each primary agent in `resolution` to `models`.
pub(super) fn record_models(models: &mut BTreeMap<String, Vec<String>>, resolution: &Resolution) {
    for agent in resolution.agents().values() {
        if !agent.is_subagent()
            && let Some(model) = format_agent_model(agent)
        {
            let history = models.entry(agent.name.clone()).or_default();
            history.retain(|earlier| *earlier != model);
            history.insert(0, model);
            history.truncate(MAX_REMEMBERED_MODELS);
        }
    }
}

/// Whether `session_model` is one of the agent's `earlier_models` and not its `current_model`. Any
/// other model, and another variant of an unchanged model, is the user's own choice.
pub(super) fn is_superseded(
    session_model: &str,
    earlier_models: &[String],
    current_model: &str,
) -> bool {
    let mut session = ModelRef::parse(session_model);
    session.variant.take_if(|variant| variant == "default");
    let current = ModelRef::parse(current_model);

    earlier_models.iter().any(|earlier| {
        let earlier = ModelRef::parse(earlier);
        if earlier.id == current.id {
            session == earlier && earlier != current
        } else {
            session.id == earlier.id
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_superseded_earlier_model_ignores_variant() {
        assert!(is_superseded("a/old#low", &["a/old#high".into()], "a/new"));
    }

    #[test]
    fn is_superseded_changed_variant_matches_only_earlier_variant() {
        let earlier = ["a/same".to_owned()];
        assert!(is_superseded("a/same#default", &earlier, "a/same#high"));
        assert!(!is_superseded("a/same#low", &earlier, "a/same#high"));
    }

    #[test]
    fn is_superseded_user_choice_is_false() {
        assert!(!is_superseded("b/own", &["a/old".into()], "a/new"));
        assert!(!is_superseded("a/new", &["a/new".into()], "a/new"));
    }
}
