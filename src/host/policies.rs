//! v2's `policies`: statements that restrict every agent, whatever its own rules allow.

use strum::{EnumString, IntoStaticStr};

use super::{Host, HostFile};
use crate::permission::{self, Effect, Resource, Rule};
use crate::syntax::Node;

/// What a statement controls.
#[derive(Clone, Copy, Debug, PartialEq, EnumString, IntoStaticStr)]
pub(crate) enum PolicyAction {
    /// A tool call, whose resource is `ACTION:RESOURCE`.
    #[strum(serialize = "tool.use")]
    Tool,
    /// Making a tool call without a permission prompt.
    #[strum(serialize = "experimental.tool.auto")]
    UnpromptedTool,
    #[strum(serialize = "provider.use")]
    Provider,
    #[strum(serialize = "mcp.use")]
    McpServer,
    #[strum(serialize = "skill.use")]
    Skill,
    #[strum(serialize = "plugin.use")]
    Plugin,
}

/// The statements of all sources. The last one that matches decides.
#[derive(Clone, Debug, Default)]
pub(crate) struct Policies {
    /// Each has the name of a [`PolicyAction`] as its action. Lowest precedence first.
    statements: Vec<Rule>,
}

impl Host {
    /// Returns the statements that this version applies. Unlike with other settings, an earlier
    /// source overrides a later one, so the user's override a project's. Managed config overrides
    /// both.
    pub(crate) fn collect_policies(&self) -> Policies {
        if !self.version.has_policies() {
            return Policies::default();
        }

        let (managed_files, other_files): (Vec<_>, Vec<_>) = self
            .files
            .iter()
            .partition(|file| self.is_managed(&file.path));
        let files = other_files.into_iter().rev().chain(managed_files);
        let mut policies = Policies {
            statements: files.flat_map(HostFile::parse_statements).collect(),
        };
        if !self.version.lets_policies_force_prompt() {
            let name: &str = PolicyAction::UnpromptedTool.into();
            policies.statements.retain(|rule| rule.action != name);
        }
        policies
    }
}

impl HostFile {
    /// Yields the valid statements under `experimental.policies`, then those under `policies`.
    fn parse_statements(&self) -> impl Iterator<Item = Rule> {
        let lists = [
            self.root.get_path(&["experimental", "policies"]),
            self.root.get("policies"),
        ];
        let items = lists.into_iter().flatten().flat_map(Node::items);
        items.filter_map(parse_statement)
    }
}

/// Parses `item`, an `{action, resource, effect}`. Returns `None` if it is invalid, or if its
/// action is no [`PolicyAction`].
fn parse_statement(item: &Node) -> Option<Rule> {
    let effect = Effect::from_node(item.get("effect")?).filter(|effect| *effect != Effect::Ask)?;
    let resource = item.get_str("resource")?;
    let (action, pattern) = match (item.get_str("action")?, resource.split_once(':')) {
        // The legacy form of three actions.
        ("integration.use", Some(("mcp", name))) => (PolicyAction::McpServer, name),
        ("integration.use", Some(("skill", name))) => (PolicyAction::Skill, name),
        ("integration.use", Some(("plugin", name))) => (PolicyAction::Plugin, name),
        (name, _) => (name.parse().ok()?, resource),
    };
    Some(Rule::new(
        action.into(),
        pattern,
        effect,
        item.origin.clone(),
    ))
}

impl Policies {
    /// Every statement, lowest precedence first.
    pub(crate) fn statements(&self) -> &[Rule] {
        &self.statements
    }

    /// Yields the statements for `action`, lowest precedence first.
    pub(crate) fn filter_statements(
        &self,
        action: PolicyAction,
    ) -> impl DoubleEndedIterator<Item = &Rule> {
        let name: &str = action.into();
        self.statements
            .iter()
            .filter(move |statement| statement.action == name)
    }

    /// Returns the statement that denies `action` for the provider, server, skill or plugin `name`.
    pub(crate) fn find_denial(&self, action: PolicyAction, name: &str) -> Option<&Rule> {
        self.find_matching_denial(action, |pattern| permission::matches_pattern(pattern, name))
    }

    /// Returns the statement that restricts a call of the permission action `tool` on `resource`.
    /// Its effect is `Ask` if it only forces a prompt.
    pub(crate) fn find_tool_restriction(&self, tool: &str, resource: &Resource) -> Option<Rule> {
        let forms = resource.forms.iter();
        let call = Resource {
            forms: forms.map(|form| format!("{tool}:{form}")).collect(),
            ..*resource
        };
        for (action, effect) in [
            (PolicyAction::Tool, Effect::Deny),
            (PolicyAction::UnpromptedTool, Effect::Ask),
        ] {
            if let Some(statement) = self.find_matching_denial(action, |text| call.matches(text)) {
                return Some(Rule {
                    effect,
                    ..statement.clone()
                });
            }
        }
        None
    }

    /// Returns the last statement for `action` whose pattern `is_match` accepts, if it is a deny.
    fn find_matching_denial(
        &self,
        action: PolicyAction,
        is_match: impl Fn(&str) -> bool,
    ) -> Option<&Rule> {
        self.filter_statements(action)
            .rfind(|statement| is_match(&statement.pattern))
            .filter(|statement| statement.effect == Effect::Deny)
    }

    /// Returns the `skill.use` and the `tool.use` statements as two lists of rules for the action
    /// `skill`. A skill is usable if neither list denies it.
    pub(crate) fn build_skill_rule_lists(&self) -> [Vec<Rule>; 2] {
        let skill_rules = self
            .filter_statements(PolicyAction::Skill)
            .map(|statement| build_skill_rule(statement, &statement.pattern));
        let tool_rules = self
            .filter_statements(PolicyAction::Tool)
            .filter_map(|statement| {
                let covers_all = permission::covers_pattern(&statement.pattern, "skill:*");
                let name = statement.pattern.strip_prefix("skill:");
                Some(build_skill_rule(
                    statement,
                    name.or(covers_all.then_some("*"))?,
                ))
            });
        [skill_rules.collect(), tool_rules.collect()]
    }
}

fn build_skill_rule(statement: &Rule, pattern: &str) -> Rule {
    Rule::new("skill", pattern, statement.effect, statement.origin.clone())
}
