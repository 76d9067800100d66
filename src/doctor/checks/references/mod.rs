//! Checks for names of agents, skills, MCP servers and models that refer to nothing.

pub(super) mod agents;
pub(super) mod grants;
pub(super) mod misspelled_agents;
pub(super) mod model_support;
mod model_uses;
pub(crate) mod models;

use crate::doctor::context::CheckContext;
use crate::doctor::findings::Findings;

/// The label on a plugin that is likely to define an unknown name.
const MAY_PROVIDE_LABEL: &str = "this plugin may provide it";

/// Checks the names under which agents are defined, and then the references to them.
pub(crate) fn check_agent_names(context: &CheckContext, findings: &mut Findings) {
    findings
        .merge_repeats(|findings| misspelled_agents::check_misspelled_agents(context, findings));
    findings.merge_repeats(|findings| agents::check_replaced_primary_agents(context, findings));
    agents::check_agent_references(context, findings);
}
