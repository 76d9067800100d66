//! Builds each member's `permission` from built-in rules, the user's rules, the `skills` and `mcps`
//! lists, and the active profiles.

use std::collections::HashSet;

use super::default_rules::{
    BUILT_IN_ORIGIN, PLUGIN_COUNCILLOR_TOOLS, allow_if, build_plugin_tool_rules, build_rules,
    move_known_actions_first,
};
use super::delegation::{TASK_ACTION, build_plugin_task_rules, list_allowed_subagents};
use super::grants::Baseline;
use super::member::{Member, Role};
use super::packages::{append_user_rules, build_package_rules};
use super::profile_rules::ProfileLimits;
use super::selectors::{SelectorList, build_skill_selectors};
use super::servers::build_tool_pattern;
use super::{COUNCIL, READ_ONLY_AGENTS, Team, TeamInputs};
use crate::permission::Effect::{self, Allow, Deny};
use crate::permission::{self, Rule, covers_pattern, may_patterns_overlap};
use crate::syntax::{Node, Origin};

const SKILL_ACTION: &str = "skill";

/// The actions that start or control other sessions, through which a subagent could exceed its own
/// permissions.
const PRIMARY_ONLY_ACTIONS: &[&str] =
    &["task", "automation_*", "opencode_api", "opencode_session_*"];
const EDIT_ACTIONS: &[&str] = &["edit", "opencode_worktree_*"];
const COUNCILLOR_ACTIONS: &[&str] = &["read", "glob", "grep", "list", "lsp"];
const ACP_DENIED_ACTIONS: &[&str] = &[
    "read", "edit", "bash", "task", "glob", "grep", "list", "webfetch", "question", "skill",
];

/// The state that the permissions of all members are built from.
pub(super) struct PermissionBuilder<'a> {
    team: &'a Team,
    inputs: &'a TeamInputs<'a>,
    profile_limits: &'a ProfileLimits,
    /// Empty in plugin mode, because the plugin's grants ignore the top-level rules.
    baseline: Baseline,
    /// The name and the display name of each member that has a display name.
    display_names: Vec<(&'a str, &'a str)>,
    has_acp_agents: bool,
}

impl<'a> PermissionBuilder<'a> {
    pub(super) fn new(
        team: &'a Team,
        inputs: &'a TeamInputs<'a>,
        profile_limits: &'a ProfileLimits,
    ) -> Self {
        let baseline_rules = if inputs.is_native() {
            inputs.host.collect_baseline_rules()
        } else {
            Vec::new()
        };
        Self {
            team,
            inputs,
            profile_limits,
            baseline: Baseline::new(baseline_rules),
            display_names: team.display_names().collect(),
            has_acp_agents: team.has_role(Role::Acp),
        }
    }

    /// Returns the `permission` field of `member`, or `None` if it has no rules.
    pub(super) fn build_permission(&self, member: &Member) -> Option<Node> {
        let base_permission = permission::build_permission_node(&self.build_base_rules(member));
        let mut permission = match &member.package {
            Some(manifest) => append_user_rules(
                self.merge_default_rules(member, base_permission),
                member,
                manifest,
                self.team,
            ),
            None => {
                self.merge_default_rules(member, self.merge_user_rules(member, base_permission))
            }
        };
        if member.role == Role::External && permission.is_empty_object() {
            return None;
        }
        if self.inputs.is_native() {
            permission = self.align_display_name_rules(permission);
        }
        permission =
            self.profile_limits
                .restrict_permission(&member.name, permission, &self.baseline.rules);
        (!permission.is_empty_object()).then_some(permission)
    }

    /// Merges the `subagents` and the `permission` in the config of `member` over `permission`.
    fn merge_user_rules(&self, member: &Member, mut permission: Node) -> Node {
        if let Some(list) = &member.config.subagents {
            permission = permission::merge_layer(
                permission,
                self.build_subagent_permission(member, list.origin()),
            );
        }
        if let Some(user_rules) = &member.config.permission {
            let mut user_rules = user_rules.clone();
            if member.loader.reorders_permission_keys() {
                move_known_actions_first(&mut user_rules);
            }
            permission = permission::merge_layer(permission, user_rules);
        }
        permission
    }

    /// Returns the `permission` value that limits `member` to its `subagents` list at `origin`.
    fn build_subagent_permission(&self, member: &Member, origin: &Origin) -> Node {
        let mut rules = vec![Rule::new(TASK_ACTION, "*", Deny, origin.clone())];
        for (name, origin) in list_allowed_subagents(member, self.team, self.inputs) {
            rules.extend(self.baseline.build_grant(TASK_ACTION, name, origin));
        }
        permission::build_permission_node(&rules)
    }

    /// Returns the rules that the user's rules are merged into. The user can override one of these
    /// only by naming its action, not with a wildcard.
    fn build_base_rules(&self, member: &Member) -> Vec<Rule> {
        if let Some(manifest) = &member.package {
            return build_package_rules(manifest, &self.baseline);
        }
        let is_native = self.inputs.is_native();
        let is_reading_council = member.is_built_in(COUNCIL) && member.loader.lets_council_read();
        if member.is_councillor() || is_reading_council {
            let plugin_tools = if is_native {
                &[]
            } else {
                PLUGIN_COUNCILLOR_TOOLS
            };
            let mut rules = build_rules(&["*"], Deny);
            for action in COUNCILLOR_ACTIONS.iter().chain(plugin_tools) {
                rules.extend(self.baseline.build_grant(action, "*", &BUILT_IN_ORIGIN));
            }
            if member.is_councillor() && !is_native {
                rules.extend(build_plugin_task_rules(member, self.team, self.inputs));
            }
            return rules;
        }
        match (member.role, member.name.as_str()) {
            (Role::BuiltIn, name) if is_native && READ_ONLY_AGENTS.contains(&name) => {
                build_rules(EDIT_ACTIONS, Deny)
            }
            (Role::BuiltIn, COUNCIL) => build_rules(&["*"], Deny),
            (Role::Acp, _) => build_rules(ACP_DENIED_ACTIONS, Deny),
            _ => Vec::new(),
        }
    }

    /// Merges the generated rules for tools, skills and MCP servers below `permission`.
    fn merge_default_rules(&self, member: &Member, mut permission: Node) -> Node {
        let is_native = self.inputs.is_native();
        let wildcard_effect = permission
            .get("*")
            .map_or(Allow, |rule| Effect::from_node(rule).unwrap_or(Deny));
        let has_defaults = wildcard_effect != Deny && member.role != Role::External;
        let has_explicit_skills = member.has_explicit_skills();
        let has_explicit_servers = member.config.mcp_servers.is_some();

        let mut default_rules = Vec::new();
        if has_defaults {
            default_rules = self.build_tool_rules(member);
            if is_native && !member.is_primary() {
                default_rules.extend(build_rules(PRIMARY_ONLY_ACTIONS, Deny));
                deny_unlisted_patterns(&mut permission);
            }
        }
        if has_explicit_skills || has_defaults {
            let style = self.select_grant_style(wildcard_effect, has_explicit_skills);
            default_rules.extend(self.build_skill_rules(member, &mut permission, style));
        }

        // A list in the config overrides the member's wildcard rule for the actions that it covers.
        let mut explicit_actions = HashSet::new();
        if has_explicit_servers || has_defaults {
            let style = self.select_grant_style(wildcard_effect, has_explicit_servers);
            let server_rules = self.build_server_rules(member, style);
            if has_explicit_servers {
                explicit_actions.extend(server_rules.iter().map(|rule| rule.action.clone()));
            }
            default_rules.extend(server_rules);
        }
        permission::merge_defaults(
            permission::build_permission_node(&default_rules),
            permission,
            |action| match action {
                SKILL_ACTION => has_explicit_skills,
                _ => explicit_actions.contains(action),
            },
        )
    }

    /// In native mode, an allow rule is only needed where a configured list must override the
    /// member's restrictive wildcard rule. The plugin always writes one.
    fn select_grant_style(&self, wildcard_effect: Effect, has_explicit_list: bool) -> GrantStyle {
        if !self.inputs.is_native() || (wildcard_effect > Allow && has_explicit_list) {
            GrantStyle::Explicit
        } else {
            GrantStyle::Implicit
        }
    }

    /// Returns the default rules for the tools that are reserved for primary agents.
    fn build_tool_rules(&self, member: &Member) -> Vec<Rule> {
        let mut rules = if member.is_primary() || !member.loader.denies_subagent_questions() {
            self.baseline.build_grant("question", "*", &BUILT_IN_ORIGIN)
        } else {
            build_rules(&["question"], Deny)
        };

        let may_run_acp = member.is_primary() || member.role == Role::Acp;
        if !self.inputs.is_native() {
            rules.extend(build_rules(&["acp_run"], allow_if(may_run_acp)));
            rules.extend(build_plugin_tool_rules(member));
            rules.extend(build_plugin_task_rules(member, self.team, self.inputs));
        } else if self.has_acp_agents && !may_run_acp {
            rules.extend(build_rules(&["acp_run"], Deny));
        }
        rules
    }

    /// Returns the `skill` rules of `member`, and updates the `skill` key of its `permission`.
    ///
    /// A `skills` list replaces that key. Without a list, the key's rules follow the default rules.
    /// `disabled_skills` overrides both.
    fn build_skill_rules(
        &self,
        member: &Member,
        permission: &mut Node,
        style: GrantStyle,
    ) -> Vec<Rule> {
        // The default skills must not override the member's wildcard rule.
        let omits_defaults = style == GrantStyle::Explicit && self.inputs.is_native();
        let default_skills = if omits_defaults {
            &[]
        } else {
            member.default_skills()
        };
        let mut list =
            build_skill_selectors(&member.config, default_skills, self.inputs.local_skills);
        if member.loader.applies_skill_exclusions_last() {
            list.selectors
                .sort_by_key(|selector| selector.excluded_name().is_some());
        }
        let mut rules = self.convert_skill_selectors(&list, style);

        if member.config.skills.is_some() {
            permission.remove(SKILL_ACTION);
        }
        let user_rules = permission.get(SKILL_ACTION).cloned();
        if let Some(user_rules) = &user_rules {
            rules.extend(permission::parse_rules(&Node::from_entries([(
                SKILL_ACTION,
                user_rules.clone(),
            )])));
        }
        for skill in self.inputs.config.values.disabled.skills.iter() {
            rules.push(Rule::new(SKILL_ACTION, skill, Deny, skill.origin().clone()));
        }

        if user_rules.is_some()
            && let Some(combined_rules) =
                permission::build_permission_node(&rules).remove(SKILL_ACTION)
        {
            permission.insert(SKILL_ACTION, combined_rules);
        }
        rules
    }

    /// Returns the rules that allow exactly the skills that `list` selects.
    fn convert_skill_selectors(&self, list: &SelectorList, style: GrantStyle) -> Vec<Rule> {
        let wildcard = list.find_wildcard();
        let mut rules = match (wildcard, style) {
            (Some(wildcard), GrantStyle::Explicit) => {
                self.baseline
                    .build_grant(SKILL_ACTION, "*", &wildcard.origin)
            }
            (Some(_), GrantStyle::Implicit) => Vec::new(),
            (None, _) => vec![Rule::new(SKILL_ACTION, "*", Deny, list.origin.clone())],
        };

        let mut excluded_names = Vec::new();
        for selector in &list.selectors {
            if let Some(name) = selector.excluded_name() {
                excluded_names.push(name);
                rules.push(Rule::new(SKILL_ACTION, name, Deny, selector.origin.clone()));
                continue;
            }
            let is_already_allowed = wildcard.is_some()
                && !excluded_names
                    .iter()
                    .any(|name| may_patterns_overlap(name, &selector.text));
            if !selector.is_wildcard() && !is_already_allowed {
                rules.extend(self.baseline.build_grant(
                    SKILL_ACTION,
                    &selector.text,
                    &selector.origin,
                ));
            }
        }
        rules
    }

    /// Returns the rules that allow exactly the MCP servers that the member's list selects.
    fn build_server_rules(&self, member: &Member, style: GrantStyle) -> Vec<Rule> {
        let list = member.build_server_selectors();
        let matcher = list.build_matcher();
        let mut rules = Vec::new();
        for server in &self.team.servers.names {
            let action = build_tool_pattern(server);
            if !matcher.matches(server) {
                rules.push(Rule::new(&action, "*", Deny, list.origin.clone()));
            } else if style == GrantStyle::Explicit || is_denied(&rules, &action) {
                rules.extend(self.baseline.build_grant(&action, "*", &list.origin));
            }
        }
        rules
    }

    /// Appends `task` rules to `permission`, so that each member's name and display name have the
    /// same effect. OpenCode treats the two as separate agents.
    fn align_display_name_rules(&self, permission: Node) -> Node {
        if self.display_names.is_empty() {
            return permission;
        }

        let mut rules = permission::parse_rules(&permission);
        let original_count = rules.len();
        let effective_rules = [self.baseline.rules.as_slice(), &rules].concat();
        for (name, display_name) in &self.display_names {
            rules.extend(build_aligning_rule(&effective_rules, name, display_name));
        }
        if rules.len() == original_count {
            permission
        } else {
            permission::build_permission_node(&rules)
        }
    }
}

/// How a selected skill or MCP server is allowed.
#[derive(Clone, Copy, PartialEq)]
enum GrantStyle {
    /// With an allow rule.
    Explicit,
    /// By the absence of a deny rule, where that is sufficient.
    Implicit,
}

/// Returns the `task` rule that gives `name` and `display_name` the same effect, if `rules` do not.
/// A rule for exactly `display_name` takes precedence.
fn build_aligning_rule(rules: &[Rule], name: &str, display_name: &str) -> Option<Rule> {
    let name_rule = permission::find_deciding_rule(rules, TASK_ACTION, name);
    let display_name_rule = permission::find_deciding_rule(rules, TASK_ACTION, display_name);
    let name_effect = name_rule.map_or(Allow, |rule| rule.effect);
    if name_effect == display_name_rule.map_or(Allow, |rule| rule.effect) {
        return None;
    }

    if let Some(rule) = display_name_rule
        && rule.pattern == display_name
    {
        return Some(Rule::new(
            TASK_ACTION,
            name,
            rule.effect,
            rule.origin.clone(),
        ));
    }
    let origin = name_rule.map_or(BUILT_IN_ORIGIN, |rule| rule.origin.clone());
    Some(Rule::new(TASK_ACTION, display_name, name_effect, origin))
}

/// Prepends `"*": "deny"` to each pattern map of `permission` for a primary-only action that has no
/// wildcard, so that the map allows only the patterns that it lists.
fn deny_unlisted_patterns(permission: &mut Node) {
    for action in PRIMARY_ONLY_ACTIONS {
        if let Some(patterns) = permission.get_mut(action)
            && patterns.is_object()
            && patterns.get("*").is_none()
        {
            patterns.set_or_prepend("*", Node::new(Deny.name(), BUILT_IN_ORIGIN));
        }
    }
}

/// Whether one of `rules` denies an action that covers `action`.
fn is_denied(rules: &[Rule], action: &str) -> bool {
    rules
        .iter()
        .any(|rule| rule.effect == Deny && covers_pattern(&rule.action, action))
}
