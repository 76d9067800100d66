//! The prompts and descriptions that are compiled into omos.

use super::member::{Member, Role};
use super::{
    COUNCIL, COUNCILLOR, DESIGNER, EXPLORER, FIXER, LIBRARIAN, OBSERVER, ORACLE, ORCHESTRATOR,
};

macro_rules! include_prompt {
    ($name:literal) => {
        include_str!(concat!("../assets/prompts/", $name, ".md"))
    };
}

/// The prompt of an ACP agent, in which `$NAME` is replaced with the agent's name.
pub(super) const ACP_PROMPT: &str = include_prompt!("acp");
pub(super) const CUSTOM_PRIMARY_PROMPT: &str = include_prompt!("primary");
pub(super) const CUSTOM_SUBAGENT_PROMPT: &str = include_prompt!("custom");
/// Tells the orchestrator how to delegate to an ACP agent.
pub(super) const ACP_ROUTING: &str = include_prompt!("routing/acp");
/// Tells the orchestrator how to consult the council. The list of its members follows.
pub(super) const COUNCIL_INSTRUCTIONS: &str = include_prompt!("convene");

/// The default texts of a built-in agent.
pub(super) struct StockAgent {
    name: &'static str,
    pub(super) description: &'static str,
    pub(super) prompt: &'static str,
    /// Tells the orchestrator when to delegate to the agent. It may be empty.
    pub(super) routing: &'static str,
}

const STOCK_AGENTS: &[StockAgent] = &[
    StockAgent {
        name: ORCHESTRATOR,
        description: "Leads the team: plans, delegates and verifies",
        prompt: include_prompt!("orchestrator"),
        routing: "",
    },
    StockAgent {
        name: EXPLORER,
        description: "Searches the codebase and library documentation",
        prompt: include_prompt!("explorer"),
        routing: include_prompt!("routing/explorer"),
    },
    // Only older releases of the plugin have this agent, and they use their own prompt.
    StockAgent {
        name: LIBRARIAN,
        description: "Researches library documentation and public code",
        prompt: include_prompt!("explorer"),
        routing: "",
    },
    StockAgent {
        name: ORACLE,
        description: "Advises on design, hard bugs and risky changes",
        prompt: include_prompt!("oracle"),
        routing: include_prompt!("routing/oracle"),
    },
    StockAgent {
        name: DESIGNER,
        description: "Builds and reviews user interfaces",
        prompt: include_prompt!("designer"),
        routing: include_prompt!("routing/designer"),
    },
    StockAgent {
        name: FIXER,
        description: "Implements a well-defined change",
        prompt: include_prompt!("fixer"),
        routing: include_prompt!("routing/fixer"),
    },
    StockAgent {
        name: OBSERVER,
        description: "Reads images, screenshots and PDFs",
        prompt: include_prompt!("observer"),
        routing: include_prompt!("routing/observer"),
    },
    StockAgent {
        name: COUNCIL,
        description: "Weighs the council's answers into one verdict",
        prompt: include_prompt!("council"),
        routing: include_prompt!("routing/council"),
    },
    StockAgent {
        name: COUNCILLOR,
        description: "Gives one independent answer for the council",
        prompt: include_prompt!("councillor"),
        routing: "",
    },
];

/// Returns the texts for a built-in agent or a council member, and `None` for any other `member`.
pub(super) fn find_stock_agent(member: &Member) -> Option<&'static StockAgent> {
    let name = match member.role {
        Role::BuiltIn => member.name.as_str(),
        Role::CouncilMember => COUNCILLOR,
        Role::Custom | Role::Acp | Role::Package | Role::External => return None,
    };
    find_stock_agent_by_name(name)
}

pub(super) fn find_stock_agent_by_name(name: &str) -> Option<&'static StockAgent> {
    STOCK_AGENTS.iter().find(|agent| agent.name == name)
}
