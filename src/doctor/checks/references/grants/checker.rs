//! Checks each item of a list against the installed skills and the defined MCP servers.

use std::collections::{BTreeSet, HashMap};

use super::list_item::{GrantKind, GrantList, ListItem};
use super::{EMPTY_GRANT, RETIRED_MCP, UNKNOWN_MCP, UNKNOWN_SKILL, WRONG_LIST};
use crate::config::agents::BUILT_IN_NAMES;
use crate::diagnostic::{Diagnostic, Severity, codes};
use crate::doctor::checks::references::MAY_PROVIDE_LABEL;
use crate::doctor::context::CheckContext;
use crate::doctor::findings::Findings;
use crate::doctor::fix::Fix;
use crate::doctor::raw_config::{find_literal, has_wildcard};
use crate::host::is_mcp_server_enabled;
use crate::syntax::Object;
use crate::team::BUILT_IN_SERVERS;

/// The skills that the plugin's defaults and templates name, although it does not install them.
const DEFAULT_SKILLS: &[&str] = &["loop-engineering", "requesting-code-review"];
/// The servers that the plugin no longer ships, each with its successor.
pub(super) const RETIRED_SERVERS: [(&str, Option<&str>); 2] =
    [("grep_app", Some("gh_grep")), ("websearch", None)];
const NAME_IGNORED: &str = "the name is ignored";

/// The help and the suggestion for an unknown name.
struct Advice {
    help: String,
    suggestion: Option<String>,
}

pub(crate) struct GrantChecker<'a> {
    context: &'a CheckContext<'a>,
    pub(crate) skills: BTreeSet<&'a str>,
    /// The servers in OpenCode's config, and the built-in ones that are enabled.
    pub(crate) servers: Object,
    /// Cached, because presets repeat their lists.
    advice_by_name: HashMap<(GrantKind, String), Advice>,
}

impl<'a> GrantChecker<'a> {
    pub(crate) fn new(context: &'a CheckContext<'a>) -> Self {
        let mut skills: BTreeSet<_> = context
            .inventory
            .skills
            .iter()
            .filter_map(|skill| skill.id.as_deref())
            .collect();
        skills.extend(DEFAULT_SKILLS);
        for name in context.resolution.loader().list_bundled_skills() {
            skills.insert(name);
        }
        skills.extend(context.inventory.version.bundled_skill_names());
        Self {
            context,
            skills,
            servers: context.resolution.mcp_servers(),
            advice_by_name: HashMap::new(),
        }
    }

    /// Checks `list` and its items, unless it is not a list of skills or servers.
    pub(crate) fn check_list(&mut self, list: &GrantList, findings: &mut Findings) {
        let Some(kind) = list.kind() else { return };
        for item in list.iter_items() {
            if item.text.trim_start_matches('!') != item.name {
                self.check_whitespace(kind, &item, findings);
                continue;
            }
            match kind {
                GrantKind::Skill => self.check_skill_name(&item, findings),
                GrantKind::Server => self.check_server_name(&item, findings),
            }

            if list.is_active && !item.is_exclusion {
                findings.extend(match kind {
                    GrantKind::Skill => self.check_granted_skill_is_enabled(&item),
                    GrantKind::Server => self.check_granted_server_is_enabled(&item),
                });
            } else if list.key == "disabled_mcps" {
                findings.extend(self.check_disabled_server_is_built_in(&item));
            }
        }
        findings.extend(check_only_exclusions(list));
    }

    /// Returns the help for a name that belongs in the list `key`, or in its `disabled_` list.
    fn suggest_lists(&self, key: &str) -> String {
        if self.context.resolution.loader().reads_disabled_resources() {
            format!("list it in `{key}`, or in `disabled_{key}`")
        } else {
            format!("list it in `{key}`")
        }
    }

    fn is_server(&self, name: &str) -> bool {
        self.servers.contains_key(name) || BUILT_IN_SERVERS.contains(&name)
    }

    /// Reports an `item` with whitespace around its `!` or its name, which the resolver does not
    /// trim, unless a skill or a server has exactly that name.
    fn check_whitespace(&self, kind: GrantKind, item: &ListItem, findings: &mut Findings) {
        let untrimmed_name = item.text.trim_start_matches('!');
        if self.skills.contains(untrimmed_name) || self.is_server(untrimmed_name) {
            return;
        }

        let check = match kind {
            GrantKind::Skill => &UNKNOWN_SKILL,
            GrantKind::Server => &UNKNOWN_MCP,
        };
        let trimmed = if item.is_negated {
            format!("!{}", item.name)
        } else {
            item.name.to_owned()
        };
        let fix = item.replace_in_restriction(item.text, &trimmed);
        let message = format!(
            "`{}` matches nothing, because whitespace is part of the name",
            item.text
        );
        let mut diagnostic = check
            .report_at(&item.node.origin, message)
            .with_consequence(NAME_IGNORED)
            .with_help(format!("write `{trimmed}`"));
        if item.name.is_empty() {
            findings.add(diagnostic.with_help("delete this item"));
            return;
        }
        diagnostic.suggestion = Some(trimmed);
        findings.add_with_fixes(diagnostic, fix);
    }

    /// Reports `item` if it names no installed skill.
    fn check_skill_name(&mut self, item: &ListItem, findings: &mut Findings) {
        let name = item.name;
        if self.skills.contains(name) || has_wildcard(name) {
            return;
        }
        if self.is_server(name) || RETIRED_SERVERS.iter().any(|(retired, _)| *retired == name) {
            let help = if self.is_server(name) {
                self.suggest_lists("mcps")
            } else {
                "delete it; that server is no longer built in".to_owned()
            };
            findings.add(
                WRONG_LIST
                    .report_at(
                        &item.node.origin,
                        format!("`{name}` is an MCP server, not a skill"),
                    )
                    .with_help(help),
            );
            return;
        }

        let verb = if item.is_exclusion {
            "excluded"
        } else {
            "granted"
        };
        let message = format!("the skill `{name}` is {verb}, but not installed");
        let mut diagnostic = self.add_advice(
            UNKNOWN_SKILL.report_at(&item.node.origin, message),
            GrantKind::Skill,
            name,
        );

        let inventory = &self.context.inventory;
        let plugin = self.context.find_providing_plugin(name);
        if let Some(plugin) = plugin {
            diagnostic = diagnostic.with_related(&plugin.origin, MAY_PROVIDE_LABEL);
        }
        let has_remote_skills = inventory
            .host
            .find_setting("skills")
            .is_some_and(|skills| skills.get("urls").is_some());
        if diagnostic.suggestion.is_none()
            && (item.is_exclusion || has_remote_skills || plugin.is_some())
        {
            diagnostic = diagnostic.with_severity(Severity::Note);
        }

        // If a skill's directory has this name, the typo is in that skill's own `name`.
        let mut directories = inventory
            .skills
            .iter()
            .filter_map(|skill| skill.path.parent());
        let is_fix_safe = item.can_apply_suggestion(&diagnostic)
            && !directories.any(|directory| directory.ends_with(name));
        findings.add_typo_if(is_fix_safe, diagnostic, name);
    }

    /// Reports `item` if it names no MCP server.
    fn check_server_name(&mut self, item: &ListItem, findings: &mut Findings) {
        let name = item.name;
        let origin = &item.node.origin;
        if self.is_server(name) {
            return;
        }

        if let Some((_, successor)) = RETIRED_SERVERS.iter().find(|(retired, _)| *retired == name) {
            self.report_retired_server(item, *successor, findings);
        } else if self.skills.contains(name) {
            findings.add(
                WRONG_LIST
                    .report_at(origin, format!("`{name}` is a skill, not an MCP server"))
                    .with_help(self.suggest_lists("skills")),
            );
        } else if BUILT_IN_NAMES.contains(&name) {
            let help = if self.context.resolution.loader().reads_agent_permission() {
                "list it in `disabled_agents`, or in `permission.task`"
            } else {
                "list it in `disabled_agents`, or delete the name"
            };
            findings.add(
                WRONG_LIST
                    .report_at(origin, format!("`{name}` is an agent, not an MCP server"))
                    .with_help(help),
            );
        } else {
            let diagnostic = UNKNOWN_MCP
                .report_at(origin, format!("there is no MCP server called `{name}`"))
                .with_consequence(NAME_IGNORED);
            let diagnostic = self.add_advice(diagnostic, GrantKind::Server, name);
            findings.add_typo_if(item.can_apply_suggestion(&diagnostic), diagnostic, name);
        }
    }

    fn report_retired_server(
        &self,
        item: &ListItem,
        successor: Option<&str>,
        findings: &mut Findings,
    ) {
        let help = match successor {
            Some(successor) if item.has_sibling(successor) => {
                format!("delete it; the list has its successor `{successor}`")
            }
            Some(successor) => format!("write `{successor}`"),
            None => "delete it; OpenCode has a search tool of its own".to_owned(),
        };
        let message = format!("the MCP server `{}` is no longer built in", item.name);
        let diagnostic = RETIRED_MCP
            .report_at(&item.node.origin, message)
            .with_help(help);
        if self.context.pins_old_release() {
            findings.add(
                diagnostic.with_consequence("only the old release that you pin may still have it"),
            );
            return;
        }

        let fix = match successor {
            Some(successor) if !item.has_sibling(successor) => {
                item.replace_in_restriction(item.name, successor)
            }
            _ => Fix::delete_unused(item.node),
        };
        findings.add_with_fixes(diagnostic.with_consequence(NAME_IGNORED), fix);
    }

    /// Returns `diagnostic` with the help and any suggestion for the unknown `name`.
    fn add_advice(
        &mut self,
        mut diagnostic: Diagnostic,
        kind: GrantKind,
        name: &str,
    ) -> Diagnostic {
        // The closest name alone would grant what such an item was written to exclude.
        if let Some(excluded) = name
            .strip_prefix('-')
            .or(name.split_once('!').map(|(_, rest)| rest))
        {
            let help = format!(
                "to exclude it, write \"!{}\" as an item of its own",
                excluded.trim()
            );
            return diagnostic.with_help(help);
        }

        let cache_key = (kind, name.to_owned());
        if let Some(advice) = self.advice_by_name.get(&cache_key) {
            diagnostic.help = advice.help.clone();
            diagnostic.suggestion = advice.suggestion.clone();
            return diagnostic;
        }

        diagnostic = match kind {
            GrantKind::Skill => diagnostic.with_suggestion(
                name,
                self.skills.iter().copied(),
                "install it, or delete the name",
            ),
            GrantKind::Server => {
                let servers = self
                    .servers
                    .keys()
                    .map(String::as_str)
                    .chain(BUILT_IN_SERVERS);
                diagnostic.with_suggestion(
                    name,
                    servers,
                    "define it under `mcp` in OpenCode's config, or delete the name",
                )
            }
        };
        let advice = Advice {
            help: diagnostic.help.clone(),
            suggestion: diagnostic.suggestion.clone(),
        };
        self.advice_by_name.insert(cache_key, advice);
        diagnostic
    }

    fn check_granted_skill_is_enabled(&self, item: &ListItem) -> Option<Diagnostic> {
        let disabled_skills = &self.context.resolution.config.values.disabled.skills;
        let disabling_item = find_literal(&disabled_skills.node, item.name)?;
        let message = format!(
            "the skill `{}` is granted, but in `disabled_skills`",
            item.name
        );
        Some(
            EMPTY_GRANT
                .report_at(&item.node.origin, message)
                .with_related(&disabling_item.origin, "disabled here")
                .with_help("delete one of the two"),
        )
    }

    fn check_granted_server_is_enabled(&self, item: &ListItem) -> Option<Diagnostic> {
        let name = item.name;
        let disabled_servers = &self.context.resolution.config.values.disabled.mcp_servers;
        let disabling_node = match self.servers.get(name) {
            Some(server) if !is_mcp_server_enabled(server) => {
                server.get("enabled").or(server.get("disabled"))?
            }
            None if self.is_server(name) => &disabled_servers.find(name)?.node,
            _ => return None,
        };
        let message = format!("the MCP server `{name}` is granted, but disabled");
        Some(
            EMPTY_GRANT
                .report_at(&item.node.origin, message)
                .with_related(&disabling_node.origin, "disabled here")
                .with_help("enable it, or delete the name"),
        )
    }

    /// Reports an `item` of `disabled_mcps` that names a user-defined server, which stays enabled.
    fn check_disabled_server_is_built_in(&self, item: &ListItem) -> Option<Diagnostic> {
        let server = self.servers.get(item.name)?;
        let is_user_defined = server.key_span.is_some();
        if !is_user_defined || !is_mcp_server_enabled(server) {
            return None;
        }

        let message = format!(
            "`disabled_mcps` does not disable the user-defined server `{}`",
            item.name
        );
        Some(
            codes::IGNORED_SETTING
                .report_at(&item.node.origin, message)
                .with_related(server.key_origin(), "still enabled")
                .with_help("set `\"enabled\": false` in its entry"),
        )
    }
}

/// Reports a `skills` or `mcps` list that has only exclusions, and therefore grants nothing.
fn check_only_exclusions(list: &GrantList) -> Option<Diagnostic> {
    let has_only_exclusions = list.node.string_items().next().is_some()
        && list
            .node
            .string_items()
            .all(|text| text.starts_with('!') && text != "!*");
    if !has_only_exclusions || !["skills", "mcps"].contains(&list.key) {
        return None;
    }

    let message = format!(
        "this `{}` list only excludes, so it grants nothing",
        list.key
    );
    Some(
        EMPTY_GRANT
            .report_at(list.node.key_origin(), message)
            .with_help("start it with \"*\" to grant all the rest, or write []"),
    )
}
