//! Repeats the resolver's checks for the entries outside the selected preset, which it does not
//! build.

use std::collections::HashSet;

use crate::config::agents::is_built_in_name;
use crate::diagnostic::{Diagnostic, Severity, codes};
use crate::doctor::checks::resolver::add_resolver_diagnostic;
use crate::doctor::context::{CheckContext, TeamEntry};
use crate::doctor::findings::Findings;
use crate::doctor::raw_config::specifies_model;
use crate::team::{check_routing_mention, find_name_problem, report_missing_model};

pub(crate) fn check_inactive_entries(context: &CheckContext, findings: &mut Findings) {
    let agents_with_model: HashSet<_> = context
        .team_entries
        .iter()
        .filter(|entry| specifies_model(entry.node))
        .map(TeamEntry::canonical_name)
        .collect();

    findings.merge_repeats(|findings| {
        for entry in &context.team_entries {
            let name = entry.canonical_name();
            let is_built = entry.is_active && context.find_merged_agent(name).is_some();
            if is_built {
                continue;
            }
            if let Some(diagnostic) = check_routing_prompt(entry) {
                add_resolver_diagnostic(context, diagnostic, findings);
            }
            let has_markdown_file =
                !context.is_plugin_mode() && context.find_host_field(name, "prompt").is_some();
            if is_built_in_name(name) || has_markdown_file {
                continue;
            }

            let origin = entry.node.key_origin();
            if let Some((problem, help)) = find_name_problem(name) {
                findings.add(
                    codes::INVALID_AGENT_NAME
                        .report_at(origin, format!("`{name}` {problem}"))
                        .with_severity(Severity::Warning)
                        .with_consequence("it is an error once this entry applies")
                        .with_help(help),
                );
            } else if !agents_with_model.contains(name) && context.has_parsed_all_files() {
                findings.add(report_missing_model(name, origin));
            }
        }
    });
}

/// Reports an `orchestratorPrompt` in `entry` that does not mention the agent.
fn check_routing_prompt(entry: &TeamEntry) -> Option<Diagnostic> {
    let prompt = entry.node.get("orchestratorPrompt")?;
    let name = entry.canonical_name();
    let display_name = entry
        .node
        .get_str("displayName")
        .map_or(name, |text| text.trim_start_matches('@'));
    check_routing_mention(name, display_name, prompt)
}
