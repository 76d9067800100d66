//! Finds the agents of OpenCode's own that an install disables, and what still refers to them.

use crate::fs::OverlayFs;
use crate::host::Host;
use crate::resolve::Resolution;
use crate::syntax::Origin;
use crate::team::REPLACED_HOST_AGENTS;

pub(crate) struct DisabledHostAgent {
    pub(crate) name: &'static str,
    /// A description and the location of each command, prompt or setting that names the agent.
    pub(crate) references: Vec<(String, Origin)>,
}

/// Returns the agents that are enabled on disk and disabled by the changes staged in `files`.
/// `after` is the resolution with those changes.
pub(super) fn find_disabled_agents(
    files: &OverlayFs,
    after: &Resolution,
) -> Vec<DisabledHostAgent> {
    let [old_agents, new_agents] = [&files.without_staged(), files]
        .map(|files| Host::load(files, after.version, &after.search_scope).build_agents());

    let mut disabled_agents = Vec::new();
    for name in REPLACED_HOST_AGENTS {
        let [was_enabled, is_enabled] = [&old_agents, &new_agents]
            .map(|agents| agents.get(name).is_some_and(|agent| agent.is_enabled()));
        if was_enabled && !is_enabled {
            let references = find_references(files, after, name);
            disabled_agents.push(DisabledHostAgent { name, references });
        }
    }
    disabled_agents
}

/// Returns the user's commands, prompts and settings in `resolution` that name the agent `name`.
fn find_references(
    files: &OverlayFs,
    resolution: &Resolution,
    name: &str,
) -> Vec<(String, Origin)> {
    let host = &resolution.host;
    let mut references = Vec::new();
    for command in host.load_commands(files, &resolution.search_scope) {
        let fields = &command.fields;
        let agent = fields
            .get("agent")
            .filter(|agent| agent.as_str() == Some(name));
        let template = fields.get("template").filter(|template| {
            template
                .as_str()
                .is_some_and(|text| has_mention(text, name))
        });
        if let Some(node) = agent.or(template) {
            references.push((
                format!("the command /{}", command.name),
                node.origin.clone(),
            ));
        }
    }
    for agent in host.build_agents().values() {
        if let Some(prompt) = agent.prompt()
            && prompt.as_str().is_some_and(|text| has_mention(text, name))
        {
            references.push((
                format!("the prompt of {}", agent.name),
                prompt.origin.clone(),
            ));
        }
    }
    if let Some(setting) = host.default_agent()
        && setting.as_str() == Some(name)
    {
        references.push(("`default_agent`".to_owned(), setting.origin.clone()));
    }
    references
}

/// Whether `text` contains `@name` as a whole word.
fn has_mention(text: &str, name: &str) -> bool {
    text.split(|character: char| !character.is_alphanumeric() && !"@-_".contains(character))
        .any(|word| word.strip_prefix('@') == Some(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn has_mention_longer_name_or_address_returns_false() {
        assert!(has_mention("Ask `@explore`.", "explore"));
        assert!(!has_mention("Ask @explorer or me@explore.", "explore"));
    }
}
