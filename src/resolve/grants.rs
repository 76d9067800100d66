//! Queries about the skills and MCP servers that an agent may use.

use itertools::Itertools;

use super::Resolution;
use crate::host::{Agent, Policies, PolicyAction, find_server_disable_flag, is_mcp_server_enabled};
use crate::permission::{self, Effect, Rule, RuleIndex};
use crate::syntax::{Object, Origin};
use crate::team::{BUILT_IN_SERVERS, build_tool_pattern};

/// A set of names.
pub(crate) struct Selection {
    /// Whether the set is everything except `names`. Otherwise it is exactly `names`.
    pub(crate) is_inverted: bool,
    pub(crate) names: Vec<String>,
}

/// An MCP server that no agent can use.
pub(crate) struct DisabledServer {
    pub(crate) name: String,
    pub(crate) reason: &'static str,
    /// The location of the setting that disables the server.
    pub(crate) origin: Origin,
}

impl Resolution {
    /// Returns the skills that neither the rules of `agent` nor a policy denies.
    pub(crate) fn find_usable_skills(&self, agent: &Agent) -> Selection {
        let mut rule_lists = vec![self.collect_rules(agent)];
        rule_lists.extend(self.host.collect_policies().build_skill_rule_lists());
        let (exclusions, inclusions): (Vec<_>, Vec<_>) = rule_lists
            .iter()
            .map(|rules| select_skills(rules))
            .partition(|selection| selection.is_inverted);

        let is_inverted = inclusions.is_empty();
        let selections = if is_inverted { exclusions } else { inclusions };
        let names = selections.into_iter().flat_map(|selection| selection.names);
        let mut names: Vec<_> = names.unique().collect();
        if !is_inverted {
            names.retain(|name| {
                let mut lists = rule_lists.iter();
                lists.all(|rules| permission::evaluate_call(rules, "skill", name) < Effect::Deny)
            });
        }
        Selection { is_inverted, names }
    }

    /// Returns the names of those `servers` that are enabled and whose tools `agent` is not denied.
    pub(crate) fn find_usable_servers<'a>(
        &self,
        agent: &Agent,
        servers: &'a Object,
    ) -> Vec<&'a str> {
        let rules = self.collect_rules(agent);
        let rule_index = RuleIndex::new(&rules);
        let policies = self.host.collect_policies();
        let mut names = Vec::new();
        for (name, server) in servers {
            let tool_pattern = build_tool_pattern(name);
            let denial = policies
                .find_denial(PolicyAction::McpServer, name)
                .or_else(|| policies.find_denial(PolicyAction::Tool, &format!("{tool_pattern}:*")));
            if is_mcp_server_enabled(server)
                && denial.is_none()
                && rule_index.evaluate_call(&tool_pattern, "*") < Effect::Deny
            {
                names.push(name.as_str());
            }
        }
        names
    }

    /// Returns the servers that the team's config, OpenCode's config or a policy disables.
    pub(crate) fn list_disabled_servers(&self) -> Vec<DisabledServer> {
        let servers = self.mcp_servers();
        let policies = self.host.collect_policies();
        let names = BUILT_IN_SERVERS
            .into_iter()
            .chain(servers.keys().map(String::as_str));

        let mut disabled_servers = Vec::new();
        for name in names.unique() {
            let cause = match servers.get(name).map(find_server_disable_flag) {
                None => {
                    let item = self.config.values.disabled.mcp_servers.find(name);
                    item.map(|item| ("listed in disabled_mcps", item.origin()))
                }
                Some(Some(flag)) => Some(("disabled in OpenCode's config", &flag.origin)),
                Some(None) => policies
                    .find_denial(PolicyAction::McpServer, name)
                    .map(|statement| ("denied by a policy", &statement.origin)),
            };
            disabled_servers.extend(cause.map(|(reason, origin)| DisabledServer {
                name: name.to_owned(),
                reason,
                origin: origin.clone(),
            }));
        }
        disabled_servers
    }

    /// Returns the statement of `policies` that removes what a call of `action` on `resource`
    /// needs: the skill that it loads, or the MCP server whose tool it is.
    pub(super) fn find_removal<'a>(
        &self,
        policies: &'a Policies,
        action: &str,
        resource: &str,
    ) -> Option<&'a Rule> {
        if action == "skill" {
            return policies.find_denial(PolicyAction::Skill, resource);
        }
        policies.filter_statements(PolicyAction::McpServer).next()?;

        // The pattern for the server `a` also matches the tools of the server `a_b`.
        let servers = self.mcp_servers();
        let server_name = servers
            .keys()
            .filter(|name| permission::matches_pattern(&build_tool_pattern(name), action))
            .max_by_key(|name| name.len())?;
        policies.find_denial(PolicyAction::McpServer, server_name)
    }
}

/// Returns the skills that `rules` do not deny.
fn select_skills(rules: &[Rule]) -> Selection {
    let rules = permission::restrict_to_action(rules, "skill");
    let effective_rules = permission::find_effective_rules(&rules);
    let wildcard_rule = effective_rules.iter().rfind(|rule| rule.pattern == "*");
    let allows_by_default = wildcard_rule.is_none_or(|rule| rule.effect < Effect::Deny);
    let exceptions = effective_rules
        .iter()
        .filter(|rule| rule.pattern != "*" && !rule.is_host_default())
        .filter(|rule| (rule.effect == Effect::Deny) == allows_by_default)
        .map(|rule| rule.pattern.clone())
        .collect();
    Selection {
        is_inverted: allows_by_default,
        names: exceptions,
    }
}
