//! Checks the `skills` and `mcps` lists, and the lists that disable skills and MCP servers.

mod checker;
mod list_item;
mod overridden;

use std::collections::BTreeSet;

use self::checker::{GrantChecker, RETIRED_SERVERS};
use self::list_item::GrantList;
use self::overridden::check_overridden_grants;
use crate::diagnostic::find_unique_suggestion;
use crate::doctor::checks::permissions::rules::{NOT_ENFORCED, is_restrictive_effect};
use crate::doctor::context::CheckContext;
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::raw_config::has_wildcard;
use crate::host::is_mcp_server_enabled;
use crate::syntax::{Node, Object};
use crate::team::BUILT_IN_SERVERS;

declare_checks! {
    UNKNOWN_SKILL = Warning "unknown-skill" [Repetitive],
        "A list names a skill that is not installed",
        "The agent does not get the skill, and no error is reported. omos searches the same \
         directories as OpenCode, and the skills that come with the plugin. Skills that other \
         plugins add are not visible to omos. It is only a note for an excluded skill or one named \
         after a registered plugin, unless it resembles an installed one.";
    UNKNOWN_MCP = Warning "unknown-mcp",
        "A list names an MCP server that is not defined",
        "Unknown names are dropped silently. The servers are `context7`, `gh_grep` and the keys of \
         `mcp` in OpenCode's config. The only patterns are `*` and `!name`.";
    RETIRED_MCP = Warning "retired-mcp",
        "A list names an MCP server that the plugin no longer ships",
        "`grep_app` was renamed `gh_grep`, and `websearch` was replaced by OpenCode's own search \
         tool. `--fix` deletes the second, and renames the first only in an exclusion, since that \
         grants nothing. It does neither if an older release of the plugin is pinned.";
    WRONG_LIST = Warning "wrong-list",
        "A name is in the wrong list",
        "MCP servers go in `mcps` and `disabled_mcps`, skills in `skills` and `disabled_skills`. \
         In the other list the name neither grants nor denies anything.";
    EMPTY_GRANT = Warning "empty-grant",
        "A list grants less than it appears to",
        "A list with only exclusions grants nothing: start it with `*`. A grant does not enable a \
         server that `disabled_mcps` or its own `enabled: false` disables, or a skill in \
         `disabled_skills`. Nor does it override a deny in OpenCode's top-level `permission` or \
         `tools`.";
    UNUSED_MCP = Note "unused-mcp",
        "A built-in MCP server is enabled, and no agent of the team may use it",
        "OpenCode still connects to it, which delays the first prompt. List it in `disabled_mcps`, \
         or from plugin 3.0.10 deny `mcp.use` for it in OpenCode's `policies`.";
}

pub(crate) fn check_grants(context: &CheckContext, findings: &mut Findings) {
    if !context.has_parsed_all_files() {
        findings.skip_check(
            &UNKNOWN_MCP,
            "a file that may define servers and skills does not load",
        );
        return;
    }

    let mut checker = GrantChecker::new(context);
    findings.merge_repeats(|findings| {
        for entry in &context.team_entries {
            for (key, node) in entry.node.entries() {
                let list = GrantList {
                    key,
                    node,
                    is_active: entry.is_active,
                };
                checker.check_list(&list, findings);
            }
        }
        for (key, node) in context.team_roots().flat_map(Node::entries) {
            if key.starts_with("disabled_") {
                let list = GrantList {
                    key,
                    node,
                    is_active: false,
                };
                checker.check_list(&list, findings);
            }
        }
    });

    check_overridden_grants(context, findings);
    check_unused_servers(context, &checker.servers, findings);
    findings.merge_repeats(|findings| check_skill_rules(context, &checker.skills, findings));
}

/// Returns the advice on how to disable a built-in MCP server under the installed release.
pub(super) fn describe_server_disabling(context: &CheckContext) -> &'static str {
    if context.resolution.loader().reads_disabled_resources() {
        "list it in `disabled_mcps`"
    } else {
        "deny `mcp.use` for it in the `policies` of OpenCode's config"
    }
}

/// Reports each enabled built-in server in `servers` that no member of the team may use.
fn check_unused_servers(context: &CheckContext, servers: &Object, findings: &mut Findings) {
    let members = &context.resolution.team.members;
    let Some(first_list) = members
        .values()
        .find_map(|member| member.config.mcp_servers.as_ref())
    else {
        return;
    };

    for name in BUILT_IN_SERVERS {
        if !servers.get(name).is_some_and(is_mcp_server_enabled)
            || members.values().any(|member| member.selects_server(name))
        {
            continue;
        }
        let mut lists = context
            .active_entries()
            .filter_map(|entry| entry.node.get("mcps"));
        let is_named = |item| item == name || RETIRED_SERVERS.contains(&(item, Some(name)));
        if !lists.any(|list| list.string_items().any(is_named)) {
            let message = format!("no agent of the team may use `{name}`");
            findings.add(
                UNUSED_MCP
                    .report_at(first_list.key_origin(), message)
                    .with_help(format!(
                        "{}, and OpenCode starts sooner",
                        describe_server_disabling(context)
                    )),
            );
        }
    }
}

/// Reports restrictions under `permission.skill` that misspell one of `skills`. Other unknown names
/// are accepted, since a rule may name a skill that only some projects have.
fn check_skill_rules(context: &CheckContext, skills: &BTreeSet<&str>, findings: &mut Findings) {
    for rules in context
        .permission_blocks()
        .filter_map(|block| block.get("skill"))
    {
        for (name, rule) in rules.entries() {
            if is_restrictive_effect(rule)
                && !has_wildcard(name)
                && !skills.contains(name)
                && let Some(suggestion) = find_unique_suggestion(name, skills.iter().copied())
                && rules.get(suggestion).is_none()
            {
                let message = format!("no installed skill is called `{name}`");
                findings.add(
                    UNKNOWN_SKILL
                        .report_at(rule.key_origin(), message)
                        .with_consequence(NOT_ENFORCED)
                        .with_suggestion(name, [suggestion], ""),
                );
            }
        }
    }
}
