//! Checks `permissions`, v2's list of rules, which is easily confused with the `permission` map.

use std::ptr;

use super::invalid_values::{HOST_REJECTS, report_invalid_field};
use super::keys::{RESTRICTIONS_NOT_ENFORCED, check_key_spelling};
use crate::doctor::checks::permissions::rules::could_loosen;
use crate::doctor::findings::Findings;
use crate::doctor::inventory::{HostInventory, is_markdown_source};
use crate::doctor::raw_config::iter_section;
use crate::host::HostFile;
use crate::host::entry::{Expected, InvalidField};
use crate::permission::{self, Effect};
use crate::syntax::Node;

const RULE_KEYS: &[&str] = &["action", "resource", "effect"];
const SKIPPED_COMPONENT: &str = "this entry";

/// Checks the `permissions` of `parent`, which is the root of `file` or an agent entry in it.
pub(crate) fn check_permission_list(
    inventory: &HostInventory,
    file: &HostFile,
    parent: &Node,
    findings: &mut Findings,
) {
    let Some(list) = parent.get("permissions") else {
        return;
    };
    // Under `agent`, v2 takes the key for a provider option and loads the rest of the entry.
    let is_provider_option = inventory.version.reads_v2_syntax()
        && iter_section(&file.root, "agent").any(|(_, entry)| ptr::eq(entry, parent));
    let consequence = if is_markdown_source(file) || is_provider_option {
        RESTRICTIONS_NOT_ENFORCED.to_owned()
    } else {
        inventory.describe_rejection(SKIPPED_COMPONENT)
    };

    if list.as_array().is_none() {
        let message = "`permissions` is not the key for a map of rules";
        let diagnostic = HOST_REJECTS
            .report_at(list.key_origin(), message)
            .with_consequence(consequence)
            .with_suggestion("permissions", ["permission"], "");
        let is_fix_safe = parent.get("permission").is_none()
            && !could_loosen(
                &permission::parse_rules(list),
                &inventory.get_effective_rules(parent),
            );
        findings.add_typo_if(is_fix_safe, diagnostic, "permissions");
    } else if inventory.version.reads_v2_syntax() {
        for rule in list.items() {
            check_list_item(inventory, rule, findings);
        }
    } else {
        let message = "`permissions` is v2's syntax, which OpenCode v1 does not read";
        findings.add(
            HOST_REJECTS
                .report_at(list.key_origin(), message)
                .with_consequence(consequence)
                .with_help(
                    "write the rules as a `permission` map, which both OpenCode versions read",
                ),
        );
    }
}

fn check_list_item(inventory: &HostInventory, rule: &Node, findings: &mut Findings) {
    check_key_spelling(inventory, rule, RULE_KEYS, findings);

    if let Some(missing_key) = RULE_KEYS.iter().find(|key| rule.get_str(key).is_none()) {
        findings.add(
            HOST_REJECTS
                .report_at(&rule.origin, format!("this rule has no `{missing_key}`"))
                .with_consequence(inventory.describe_rejection(SKIPPED_COMPONENT))
                .with_help("give it `action`, `resource` and `effect`"),
        );
    } else if let Some(node) = rule.get("effect")
        && Effect::from_node(node).is_none()
    {
        let field = InvalidField {
            key: "effect",
            node,
            expected: Expected::EFFECT,
        };
        report_invalid_field(inventory, &field, SKIPPED_COMPONENT, findings);
    }
}
