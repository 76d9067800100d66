//! Collects what `explain` reports about the team and about each agent.

mod agent;
mod lookup;
mod team;

pub(crate) use agent::{AgentDetails, AgentInspector, BYTES_PER_TOKEN};
pub(crate) use lookup::{AgentState, find_agent, find_enabled_agent, list_team_agents};
pub(crate) use team::{AgentSummary, summarize_agents};
