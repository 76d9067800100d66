//! The table of differences between the plugin's releases, and between them and native mode.
//!
//! Other code queries a behavior and does not compare releases. The config keys of each release
//! are in `config::schema`.

use std::fmt;

use super::release::{ALL_RELEASES, PluginRelease, ReleaseRange, before, since};
use crate::host::{Version, VersionNumber};

/// The program that loads the team's config and builds the agents.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Loader {
    /// omos itself.
    #[default]
    Native,
    /// This release of the plugin.
    Plugin(PluginRelease),
    /// The plugin, whose release is unknown and assumed to be this one.
    AssumedPlugin(PluginRelease),
}

impl Loader {
    /// The known or assumed release, or `None` in native mode.
    pub(crate) fn release(self) -> Option<PluginRelease> {
        match self {
            Self::Native => None,
            Self::Plugin(release) | Self::AssumedPlugin(release) => Some(release),
        }
    }

    /// Whether this is a release of the plugin within `range`.
    pub(crate) fn is_in(self, range: ReleaseRange) -> bool {
        self.release()
            .is_some_and(|release| range.contains(release))
    }

    /// Returns the names of the skills that come with the plugin. Native mode counts those of
    /// every release.
    pub(crate) fn list_bundled_skills(self) -> impl Iterator<Item = &'static str> {
        BUNDLED_SKILLS
            .iter()
            .filter(move |(range, _)| self == Self::Native || self.is_in(*range))
            .flat_map(|(_, names)| names.iter().copied())
    }

    /// Returns the names of the slash commands that the plugin registers. Native mode has none.
    pub(crate) fn list_plugin_commands(self) -> impl Iterator<Item = &'static str> {
        PLUGIN_COMMANDS
            .iter()
            .filter(move |(range, _)| self.is_in(*range))
            .flat_map(|(_, names)| names.iter().copied())
    }
}

impl fmt::Display for Loader {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.release() {
            Some(release) => write!(formatter, "plugin {release}"),
            None => formatter.write_str("omos"),
        }
    }
}

/// Defines one method of [`Loader`] for each row
/// `name = releases that have the behavior, native: whether native mode has it;`.
macro_rules! behaviors {
    ($($(#[$doc:meta])* $name:ident = $range:expr, native: $native:literal;)*) => {
        impl Loader {
            $($(#[$doc])*
            pub(crate) fn $name(self) -> bool {
                self.release().map_or($native, |release| const { $range }.contains(release))
            })*
        }
    };
}

// Config files.
behaviors! {
    /// Whether it reads the `.opencode` directories of the working directory's ancestors.
    reads_ancestor_directories = since(3, 0, 3), native: true;
    /// Whether an agent's `model` can be a list.
    reads_model_lists = since(1, 0, 0), native: true;
    /// Whether it reads `backgroundJobs.mode`.
    reads_background_job_mode = since(3, 0, 7), native: true;
    /// Whether `backgroundJobs.mode` can be, and defaults to, `managed`.
    manages_background_jobs = before(3, 0, 8), native: true;
    /// Whether an agent's entry can have `permission`.
    reads_agent_permission = before(3, 0, 10), native: true;
    /// Whether it applies `disabled_mcps` and `disabled_skills`.
    reads_disabled_resources = before(3, 0, 10), native: true;
}

// Agents.
behaviors! {
    /// Whether `librarian` is an alias of `explorer`. Otherwise it is a built-in agent.
    merges_librarian = since(3, 0, 5), native: true;
    /// Whether `disabled_agents` can list `orchestrator`.
    can_disable_orchestrator = since(3, 0, 10), native: true;
    /// Whether `disabled_agents` can list `councillor`.
    can_disable_councillor = since(3, 0, 10), native: false;
    /// Whether it disables OpenCode's `general` and `explore` subagents by default.
    replaces_host_subagents = since(3, 0, 5), native: true;
    /// Whether the mode of `council` is `all`. Otherwise it is `subagent`.
    makes_council_selectable = before(3, 0, 3), native: false;
    /// Whether `inheritModelFrom: "orchestrator"` copies the orchestrator's configured model.
    copies_orchestrator_model = before(3, 0, 2), native: false;
}

// Permissions.
behaviors! {
    /// Whether subagents are denied `question` by default.
    denies_subagent_questions = since(3, 0, 6), native: true;
    /// Whether advisory subagents may delegate to the observer, and to no other agent.
    lets_subagents_call_observer = since(3, 0, 4), native: false;
    /// Whether every subagent is denied delegation by default.
    denies_nested_delegation = since(3, 0, 8), native: true;
    /// Whether `oracle` has the skill `requesting-code-review` by default.
    grants_code_review_skill = before(3, 0, 8), native: true;
    /// Whether `council` may read files.
    lets_council_read = since(3, 0, 10), native: false;
    /// Whether an exclusion in a `skills` list overrides a later item.
    applies_skill_exclusions_last = since(3, 0, 11), native: false;
    /// Whether it moves the known actions of a `permission` ahead of `"*"`.
    reorders_permission_keys = before(3, 0, 3), native: false;
    /// Whether a string as an agent's `permission` crashes it.
    crashes_on_permission_shorthand = before(3, 0, 0), native: false;
    /// Whether it has the bugs in merging an agent's `permission`: a shorthand or a host entry
    /// replaces the other side, and generated rules override the user's.
    has_permission_merge_bugs = before(3, 0, 10), native: false;
}

/// The oldest OpenCode that loads the releases in each range. The last match applies.
const MINIMUM_HOSTS: &[(ReleaseRange, VersionNumber)] = &[
    (since(3, 0, 8), VersionNumber::new(2, 3, 0)),
    (since(3, 0, 9), VersionNumber::new(2, 4, 3)),
    (since(3, 0, 10), VersionNumber::new(2, 6, 0)),
];

impl PluginRelease {
    /// Returns the oldest OpenCode that loads this release, if `host` is older than that. A v2
    /// with an unknown number counts as new enough.
    pub(crate) fn find_unmet_minimum(self, host: Version) -> Option<VersionNumber> {
        let (_, minimum) = MINIMUM_HOSTS
            .iter()
            .rfind(|(range, _)| range.contains(self))?;
        let is_too_old = match host.number() {
            Some(number) => number < *minimum,
            None => host != Version::from(*minimum).to_major(),
        };
        is_too_old.then_some(*minimum)
    }

    /// Returns the newest known release that `host` loads.
    pub(crate) fn find_newest_for_host(host: Version) -> Self {
        let mut releases = Self::KNOWN.iter().copied();
        releases
            .rfind(|release| release.find_unmet_minimum(host).is_none())
            .unwrap_or(Self::OLDEST)
    }
}

const PLUGIN_COMMANDS: &[(ReleaseRange, &[&str])] = &[
    (
        ALL_RELEASES,
        &["deepwork", "interview", "preset", "reflect"],
    ),
    (before(3, 0, 7), &["loop"]),
    (since(3, 0, 4), &["implement"]),
    (since(3, 0, 7), &["killall", "subagent"]),
];

#[rustfmt::skip]
const BUNDLED_SKILLS: &[(ReleaseRange, &[&str])] = &[
    (ALL_RELEASES, &[
        "clonedeps", "codemap", "deepwork", "oh-my-opencode-slim", "reflect", "simplify",
        "verification-planning", "worktrees",
    ]),
    (since(3, 0, 5), &["ai-estimates", "deanchor", "step-back"]),
];
