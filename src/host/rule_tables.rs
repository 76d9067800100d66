//! OpenCode's built-in permission rules as data. The capability table assigns them to versions.

use crate::permission::Effect::{self, Allow, Ask, Deny};

/// Ordered rules, each as `(action, pattern, effect)`.
pub(crate) type RuleTable = &'static [(&'static str, &'static str, Effect)];

/// The rules that OpenCode adds for one of its built-in agents.
pub(crate) struct AgentRuleTables {
    pub(crate) agent_name: &'static str,
    pub(crate) tables: &'static [RuleTable],
}

impl AgentRuleTables {
    const fn new(agent_name: &'static str, tables: &'static [RuleTable]) -> Self {
        Self { agent_name, tables }
    }
}

const ALLOW_ALL: RuleTable = &[("*", "*", Allow)];
const DENY_ALL: RuleTable = &[("*", "*", Deny)];

pub(super) const DENY_BROWSER: RuleTable = &[("browser", "*", Deny), ("skill", "browser", Deny)];

pub(super) const PROTECT_ENV_FILES: RuleTable = &[
    ("read", "*.env", Ask),
    ("read", "*.env.*", Ask),
    ("read", "*.env.example", Allow),
];

const ALLOW_SEARCH: RuleTable = &[
    ("grep", "*", Allow),
    ("glob", "*", Allow),
    ("webfetch", "*", Allow),
    ("websearch", "*", Allow),
    ("read", "*", Allow),
];

pub(super) const V1_DEFAULTS: &[RuleTable] = &[
    ALLOW_ALL,
    &[
        ("doom_loop", "*", Ask),
        ("external_directory", "*", Ask),
        ("question", "*", Deny),
        ("plan_enter", "*", Deny),
        ("plan_exit", "*", Deny),
    ],
    PROTECT_ENV_FILES,
];

pub(super) const V2_DEFAULTS: &[RuleTable] = &[ALLOW_ALL, PROTECT_ENV_FILES];

pub(super) const V1_AGENTS: &[AgentRuleTables] = &[
    AgentRuleTables::new(
        "build",
        &[&[("question", "*", Allow), ("plan_enter", "*", Allow)]],
    ),
    AgentRuleTables::new(
        "plan",
        &[&[
            ("question", "*", Allow),
            ("plan_exit", "*", Allow),
            ("task", "general", Deny),
            ("edit", "*", Deny),
            ("edit", ".opencode/plans/*.md", Allow),
        ]],
    ),
    AgentRuleTables::new("general", &[&[("todowrite", "*", Deny)]]),
    AgentRuleTables::new(
        "explore",
        &[
            DENY_ALL,
            ALLOW_SEARCH,
            &[
                ("list", "*", Allow),
                ("bash", "*", Allow),
                ("external_directory", "*", Ask),
            ],
        ],
    ),
    AgentRuleTables::new("compaction", &[DENY_ALL]),
    AgentRuleTables::new("summary", &[DENY_ALL]),
    AgentRuleTables::new("title", &[DENY_ALL]),
];

pub(super) const V2_AGENTS: &[AgentRuleTables] = &[
    AgentRuleTables::new(
        "plan",
        &[&[("edit", "*", Deny), ("edit", "~/.opencode/plan/*", Allow)]],
    ),
    AgentRuleTables::new("general", &[&[("question", "*", Deny)]]),
    AgentRuleTables::new(
        "explore",
        &[
            DENY_ALL,
            ALLOW_SEARCH,
            PROTECT_ENV_FILES,
            &[("shell", "*", Allow), ("external_directory", "*", Allow)],
        ],
    ),
    AgentRuleTables::new("summary", &[DENY_ALL]),
    AgentRuleTables::new("title", &[DENY_ALL]),
];

pub(super) const DENY_GENERAL_DELEGATION: AgentRuleTables =
    AgentRuleTables::new("general", &[&[("subagent", "*", Deny)]]);

pub(super) const ALLOW_EXPLORE_SCRIPTS: AgentRuleTables =
    AgentRuleTables::new("explore", &[&[("execute", "*", Allow)]]);

pub(super) const DENY_PLAN_API: AgentRuleTables =
    AgentRuleTables::new("plan", &[&[("opencode_api", "*", Deny)]]);
