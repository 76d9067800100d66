//! Inserts one permission rule so that it affects only the action and pattern that it names.

use crate::config::agents::resolve_alias;
use crate::ops::edit::ConfigEdit;
use crate::permission::{Effect, covers_pattern, expand_shorthand, may_patterns_overlap};
use crate::resolve::Mode;
use crate::syntax::Node;
use crate::team::READ_ONLY_AGENTS;

/// Returns the length of the prefix of `path` that ends in `permission`, if `path` names an action
/// or a pattern below that key.
fn find_permission_depth(path: &[String]) -> Option<usize> {
    (path.len().saturating_sub(2)..path.len())
        .find(|depth| *depth > 0 && path[depth - 1] == "permission")
}

/// For a `path` that ends in `AGENT.permission.ACTION.PATTERN`, returns the single effect that the
/// agent inherits for the action. A first pattern in the edited file would replace that effect.
pub(super) fn find_inherited_effect(edit: &ConfigEdit, path: &[String]) -> Option<Effect> {
    let [.., agent, _, action, pattern] = path else {
        return None;
    };
    if find_permission_depth(path) != Some(path.len() - 2) || pattern == "*" {
        return None;
    }
    let section = path[0].as_str();
    let agent = resolve_alias(agent);
    let resolution = edit.resolve_scope();

    // A rule in a preset does not inherit from the active preset, which may be another one.
    if section == "agents"
        && let Some(agent_config) = resolution.config.values.agents.get(agent)
        && let Some(permission) = &agent_config.permission
        && let Some(rule) = permission.get(action)
    {
        return Effect::from_node(rule);
    }

    let has_built_in_deny =
        resolution.mode == Mode::Native && action == "edit" && READ_ONLY_AGENTS.contains(&agent);
    (has_built_in_deny && section != "profiles").then_some(Effect::Deny)
}

/// Converts each bare effect above the rule at `path` to `{"*": effect}`, so that it can hold the
/// rule. If the rule's parent does not exist, creates it from `inherited_effect`.
pub(super) fn expand_parent_shorthands(
    root: &mut Node,
    path: &[String],
    inherited_effect: Option<Effect>,
) {
    let Some(permission_depth) = find_permission_depth(path) else {
        return;
    };
    for depth in permission_depth..path.len() {
        let parent_path = &path[..depth];
        if let Some(parent) = root.get_path_mut(parent_path) {
            if let Some(effect) = Effect::from_node(parent) {
                parent.value = build_wildcard_map(effect).value;
            }
        } else if depth == path.len() - 1
            && let Some(effect) = inherited_effect
        {
            root.set_path(parent_path, build_wildcard_map(effect));
        }
    }
}

fn build_wildcard_map(effect: Effect) -> Node {
    Node::built_in(expand_shorthand(Node::built_in(effect.name())))
}

/// Moves the rule at `path`, which is the last of its map, in front of narrower rules and of
/// stricter rules that overlap it. The last match wins, so it would otherwise override them.
pub(super) fn reorder_new_rule(root: &mut Node, path: &[String]) {
    if find_permission_depth(path).is_some()
        && let Some((pattern, parent_path)) = path.split_last()
        && let Some(rules) = root.get_path_mut(parent_path).and_then(Node::as_object_mut)
        && let Some((_, new_rule)) = rules.last()
    {
        let effect = Effect::from_node(new_rule);
        let last_index = rules.len() - 1;
        // The rule must stay behind every wider rule, or it would never apply.
        let min_index = rules
            .keys()
            .take(last_index)
            .rposition(|other_pattern| covers_pattern(other_pattern, pattern))
            .map_or(0, |index| index + 1);

        let offset = rules
            .iter()
            .skip(min_index)
            .position(|(other_pattern, other_rule)| {
                let is_stricter = effect.is_some() && Effect::from_node(other_rule) > effect;
                covers_pattern(pattern, other_pattern)
                    || (is_stricter && may_patterns_overlap(pattern, other_pattern))
            });
        if let Some(offset) = offset {
            rules.move_index(last_index, min_index + offset);
        }
    }
}
