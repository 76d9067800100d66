//! Checks for misspelled and misplaced keys in any object of OpenCode's files.

use crate::config::is_commented_out;
use crate::diagnostic::{Severity, find_closest_name, find_unique_suggestion};
use crate::doctor::checks::permissions::rules::{could_loosen, has_restriction};
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::inventory::HostInventory;
use crate::host::entry::AGENT_MODES;
use crate::host::{ACTIONS, canonicalize_action};
use crate::permission;
use crate::syntax::Node;

declare_checks! {
    MISSPELT_KEY = Warning "misspelt-key",
        "A key in OpenCode's files is misspelled or misplaced",
        "OpenCode ignores unknown keys, and v1 sends those of an agent to the model's provider. It \
         is an error when a restriction is lost. Keys that resemble no known key are not reported, \
         since providers and plugins add their own. `--fix` renames the key, unless that would \
         relax a restriction.";
}

/// The consequence of a key for rules that OpenCode does not read.
pub(crate) const RESTRICTIONS_NOT_ENFORCED: &str = "the restrictions under it are not enforced";

/// Provider options whose names resemble a known key.
const PROVIDER_OPTIONS: &[&str] = &[
    "reasoningEffort",
    "topK",
    "top_a",
    "minP",
    "presencePenalty",
    "enableThinking",
    "stop",
];

/// Reports each key of `parent` that is not in `known_keys` and resembles one that is.
pub(crate) fn check_key_spelling(
    inventory: &HostInventory,
    parent: &Node,
    known_keys: &[&str],
    findings: &mut Findings,
) {
    for (key, node) in parent.entries() {
        // `mode` is a valid key elsewhere, and not a typo for `model`.
        if known_keys.contains(&key)
            || PROVIDER_OPTIONS.contains(&key)
            || is_commented_out(key)
            || key == "mode"
        {
            continue;
        }

        // `modle` is as close to `mode` as to `model`, so its value decides.
        let is_model = node
            .as_str()
            .is_some_and(|text| !AGENT_MODES.contains(&text))
            && is_typo_of(key, "model");
        let candidates = known_keys
            .iter()
            .copied()
            .filter(|name| !is_model || *name != "mode");
        if let Some(suggestion) = find_closest_name(key, candidates)
            && is_typo_of(key, suggestion)
        {
            report_misspelled_key(inventory, parent, key, suggestion, findings);
        }
    }
}

/// Whether `key` is within a typo's edit distance of `known_key`.
pub(crate) fn is_typo_of(key: &str, known_key: &str) -> bool {
    find_unique_suggestion(key, [known_key]).is_some()
}

/// Reports that `key` in `parent` should be `suggestion`. It is an error if a restriction is lost.
pub(crate) fn report_misspelled_key(
    inventory: &HostInventory,
    parent: &Node,
    key: &str,
    mut suggestion: &str,
    findings: &mut Findings,
) {
    let Some(node) = parent.get(key) else { return };
    if suggestion == "permissions" && node.as_array().is_none() {
        suggestion = "permission";
    }

    let loses_restriction = match suggestion {
        "permission" => has_restriction(node),
        "permissions" => true,
        "tools" => has_flag(node, false),
        _ => false,
    };
    let fix_could_loosen = match suggestion {
        "permission" => could_loosen(
            &permission::parse_rules(node),
            &inventory.get_effective_rules(parent),
        ),
        "permissions" => true,
        "tools" => has_flag(node, true),
        _ => false,
    };

    let mut diagnostic = MISSPELT_KEY
        .report_at(
            node.key_origin(),
            format!("OpenCode does not recognize the key `{key}`"),
        )
        .with_suggestion(key, [suggestion], format!("did you mean `{suggestion}`?"));
    diagnostic = if loses_restriction {
        diagnostic
            .with_severity(Severity::Error)
            .with_consequence(RESTRICTIONS_NOT_ENFORCED)
    } else {
        diagnostic.with_consequence("this setting has no effect")
    };
    let is_fix_safe = parent.get(suggestion).is_none() && !fix_could_loosen;
    findings.add_typo_if(is_fix_safe, diagnostic, key);
}

/// Whether the `tools` map sets any tool to `value`.
fn has_flag(tools: &Node, value: bool) -> bool {
    tools
        .entries()
        .any(|(_, flag)| flag.as_bool() == Some(value))
}

/// Reports restrictions directly in `parent` that belong under `permission`, as happens when they
/// are indented one level too little.
pub(crate) fn check_rules_outside_permission(parent: &Node, findings: &mut Findings) {
    for (key, node) in parent.entries() {
        let is_action = key == "*" || ACTIONS.contains(&canonicalize_action(key));
        if is_action && has_restriction(node) {
            let message = format!("the rule for `{key}` is outside `permission`");
            findings.add(
                MISSPELT_KEY
                    .report_at(node.key_origin(), message)
                    .with_severity(Severity::Error)
                    .with_consequence("it is not enforced")
                    .with_help("move it under `permission`"),
            );
        }
    }
}
