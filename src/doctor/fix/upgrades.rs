//! Fixes for the keys that a newer release of the plugin replaces with other settings.

use std::rc::Rc;

use serde_json::json;

use super::Fix;
use super::host_move::{HostMove, ListInsertion};
use crate::doctor::context::CheckContext;
use crate::host::document::is_server_definition;
use crate::syntax::{KeyPath, Node};
use crate::team::BUILT_IN_SERVERS;

/// Returns the fix that replaces `list`, the value of `disabled_skills` or `disabled_mcps` at
/// `path`, with statements in OpenCode's `policies`.
pub(super) fn move_disabled_list(
    context: &CheckContext,
    path: &KeyPath,
    list: &Node,
) -> Option<Fix> {
    let resolution = context.resolution;
    // Until OpenCode is upgraded, an older release applies the list and OpenCode may not.
    if resolution
        .loader()
        .release()?
        .find_unmet_minimum(resolution.version)
        .is_some()
    {
        return None;
    }
    let names: Vec<_> = list.string_items().chain(list.as_str()).collect();
    let (action, names) = if path[0] == "disabled_mcps" {
        ("mcp.use", select_plugin_servers(context, names))
    } else {
        ("skill.use", names)
    };

    let source = list.span()?.path();
    let layer = resolution
        .config
        .layers
        .iter()
        .find(|layer| layer.path == source)?;
    let mut host_move = HostMove::new(context, layer, vec![path.clone()])?;
    let statements = names.iter().map(|name| {
        Node::built_in(json!({ "action": action, "resource": name, "effect": "deny" }))
    });
    if !names.is_empty() {
        host_move.insertions.push(ListInsertion {
            path: KeyPath::from_iter(["policies"]),
            items: statements.collect(),
            is_prepended: false,
        });
    }
    Some(Fix::MoveToHost(Rc::new(host_move)))
}

/// Returns `names` without the built-in servers that the user has replaced with their own, which
/// `disabled_mcps` leaves enabled.
fn select_plugin_servers<'a>(context: &CheckContext, mut names: Vec<&'a str>) -> Vec<&'a str> {
    let host_servers = context.resolution.host.merge_mcp_servers();
    names.retain(|name| {
        !BUILT_IN_SERVERS.contains(name)
            || !host_servers.get(*name).is_some_and(is_server_definition)
    });
    names
}

/// Returns the fix that deletes `section`, the `webfetch` of the file `root`, and lists the tool in
/// `disabled_tools` if the section disables it.
pub(super) fn migrate_webfetch(context: &CheckContext, root: &Node, section: &Node) -> Option<Fix> {
    if section.get_bool("enabled") != Some(false) {
        return Fix::delete_unused(section);
    }
    // A list in one file replaces that in another.
    let list_count = context.iter_raw_values("disabled_tools").count();
    if list_count > usize::from(root.get("disabled_tools").is_some()) {
        return None;
    }

    Fix::edit_tree(section.key_span.as_ref()?, |root, path| {
        if root.get("disabled_tools").is_none() {
            root.insert("disabled_tools", Node::built_in(json!([])));
        }
        let tools = root.get_mut("disabled_tools")?.as_array_mut()?;
        if !tools.iter().any(|tool| tool.as_str() == Some("webfetch")) {
            tools.push(Node::built_in("webfetch"));
        }
        root.remove_path(path).map(drop)
    })
}

/// Replaces `backgroundJobs.enabled`, which is at `path`, with `mode`.
pub(super) fn migrate_jobs_flag(root: &mut Node, path: &KeyPath) -> Option<()> {
    let is_enabled = root.remove_path(path)?.as_bool();
    let mode_path = ["backgroundJobs", "mode"];
    if is_enabled == Some(false) && root.get_path(&mode_path).is_none() {
        root.set_path(&mode_path, Node::built_in("off"));
    }
    Some(())
}
