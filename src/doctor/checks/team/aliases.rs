//! Checks entries under an agent's old name, such as `librarian`, which was merged into `explorer`.

use crate::config::agents::resolve_alias;
use crate::diagnostic::{Diagnostic, Severity};
use crate::doctor::context::{CheckContext, TeamEntry};
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::fix::{Fix, rename_key};
use crate::doctor::raw_config::find_literal;
use crate::syntax::{KeyPath, Node};

declare_checks! {
    LIBRARIAN_MERGE = Warning "librarian-merge",
        "A setting is lost or moves because `librarian` is now an alias of `explorer`",
        "In omos, and in the plugin from release 3.0.5, the two are one agent, and each field of \
         `explorer` takes precedence. So the `\"mcps\": []` that old installers gave the explorer \
         removes the research servers, the librarian's model is dropped, and disabling the \
         librarian disables the explorer. Deleting the empty list changes nothing in older \
         releases. `--fix` does not delete it, since that grants the explorer those servers.";
    OLD_AGENT_NAME = Note "old-agent-name",
        "An agent is configured under an old name",
        "`librarian` and `explore` are aliases of `explorer`, and `frontend-ui-ux-engineer` of \
         `designer`. Without the plugin, `--fix` merges the entry into the one with the current \
         name, unless the two differ in model, prompt or rules.";
}

pub(crate) const MERGE_NOTE: &str =
    "`librarian` is an alias of `explorer` in omos, and in the plugin from 3.0.5";
/// If two entries disagree on one of these fields, only the user can merge them.
const CONFLICT_FIELDS: &[&str] = &[
    "model",
    "inheritModelFrom",
    "prompt",
    "orchestratorPrompt",
    "permission",
];

pub(crate) fn check_agent_aliases(context: &CheckContext, findings: &mut Findings) {
    findings.merge_repeats(|findings| {
        for entry in &context.team_entries {
            if entry.name != entry.canonical_name() {
                check_alias_entry(context, entry, findings);
            }
        }
    });

    if context.resolution.loader().merges_librarian()
        && let Some(list) = context.find_raw_value("disabled_agents")
        && let Some(item) = find_literal(list, "librarian")
        && find_literal(list, "explorer").is_none()
    {
        findings.add(
            LIBRARIAN_MERGE
                .report_at(&item.origin, "disabling `librarian` disables `explorer`")
                .with_consequence(MERGE_NOTE)
                .with_help("delete it to keep the explorer, or write `explorer`"),
        );
    }
}

/// Reports the settings of `alias` that the canonical entry overrides, or else its old name.
fn check_alias_entry(context: &CheckContext, alias: &TeamEntry, findings: &mut Findings) {
    let canonical = alias.parent.get(alias.canonical_name());
    let mut losses = Vec::new();
    if let Some(canonical) = canonical {
        losses.extend(check_lost_servers(alias, canonical));
        losses.extend(check_lost_model(alias, canonical));
    }
    if !losses.is_empty() || context.is_plugin_mode() {
        findings.extend(losses);
        return;
    }

    let has_conflict =
        canonical.is_some_and(|canonical| has_conflicting_field(alias.node, canonical));
    let fix = match &alias.node.key_span {
        Some(key) if !has_conflict => Fix::edit_equivalent(key, merge_alias_entry),
        _ => None,
    };
    let canonical_name = alias.canonical_name();
    let message = format!("`{}` is an old name of `{canonical_name}`", alias.name);
    let diagnostic = OLD_AGENT_NAME
        .report_at(alias.node.key_origin(), message)
        .with_help(format!("move its settings to `{canonical_name}`"));
    findings.add_with_fixes(diagnostic, fix);
}

/// Reports an empty `mcps` in the `canonical` entry that overrides the servers of `alias`.
fn check_lost_servers(alias: &TeamEntry, canonical: &Node) -> Option<Diagnostic> {
    let alias_list = alias.node.get("mcps")?;
    let canonical_list = canonical.get("mcps")?;
    if alias_list.items().is_empty() || !canonical_list.as_array()?.is_empty() {
        return None;
    }

    let message = format!(
        "the empty `mcps` of `{}` overrides the servers of `{}`",
        alias.canonical_name(),
        alias.name
    );
    Some(
        LIBRARIAN_MERGE
            .report_at(canonical_list.key_origin(), message)
            .with_related(alias_list.key_origin(), "these are lost")
            .with_consequence(MERGE_NOTE)
            .with_help("delete the empty list"),
    )
}

/// Reports the `model` of `alias` if the `canonical` entry has a different one.
fn check_lost_model(alias: &TeamEntry, canonical: &Node) -> Option<Diagnostic> {
    let alias_model = alias.node.get("model")?;
    let canonical_model = canonical.get("model")?;
    if alias_model == canonical_model {
        return None;
    }

    let canonical_name = alias.canonical_name();
    let message = format!(
        "the model of `{}` is overridden by that of `{canonical_name}`",
        alias.name
    );
    let help = format!("give `{canonical_name}` the model that you want for both roles");
    let diagnostic = LIBRARIAN_MERGE
        .report_at(alias_model.key_origin(), message)
        .with_related(canonical_model.key_origin(), "this one is used")
        .with_consequence(MERGE_NOTE)
        .with_help(help);
    if alias.is_active {
        Some(diagnostic)
    } else {
        Some(diagnostic.with_severity(Severity::Note))
    }
}

fn has_conflicting_field(alias: &Node, canonical: &Node) -> bool {
    if alias.get("model").is_some() && canonical.get("inheritModelFrom").is_some() {
        return true;
    }
    alias.entries().any(|(field, value)| {
        CONFLICT_FIELDS.contains(&field) && canonical.get(field).is_some_and(|other| other != value)
    })
}

/// Merges the entry at `path` into the one with the canonical name, as the resolver does.
fn merge_alias_entry(root: &mut Node, path: &KeyPath) -> Option<()> {
    let (alias, parent_path) = path.split_last()?;
    let canonical_name = resolve_alias(alias);
    let agents = root.get_path_mut(parent_path)?;
    if agents.get(canonical_name).is_none() {
        return rename_key(agents, alias, canonical_name);
    }

    let alias_fields = agents.remove(alias)?.into_object();
    let canonical = agents.get_mut(canonical_name)?;
    for (field, mut node) in alias_fields {
        if let Some(existing) = canonical.get_mut(&field) {
            node.merge(existing.clone());
            existing.value = node.value;
        } else {
            canonical.insert(&field, node);
        }
    }
    Some(())
}
