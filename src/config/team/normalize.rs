//! Rewrites one validated file into the canonical form in which layers are merged.

use crate::config::Layer;
use crate::config::agents::canonicalize_agent_names;
use crate::config::schema::MULTIPLEXER;
use crate::plugin::Loader;
use crate::syntax::Node;

/// Returns the content of `layer` in canonical form, or `None` if the layer is skipped.
pub(super) fn normalize_layer(layer: &Layer, loader: Loader) -> Option<Node> {
    let mut root = layer.value.clone()?;
    canonicalize_all_agent_names(&mut root, loader);
    flatten_councillors(&mut root);
    expand_marketplace_shorthand(&mut root);
    if let Some(raw_root) = layer.raw_root() {
        disable_invalid_multiplexer(&mut root, raw_root, loader);
    }
    Some(root)
}

/// Replaces the aliases in the root `agents` and in each preset with canonical names.
fn canonicalize_all_agent_names(root: &mut Node, loader: Loader) {
    if let Some(agents) = root.get_mut("agents") {
        canonicalize_agent_names(agents, loader);
    }

    let Some(presets) = root.get_mut("presets").and_then(Node::as_object_mut) else {
        return;
    };
    for preset in presets.values_mut() {
        if let Some(agents) = preset.get_mut("agents") {
            canonicalize_agent_names(agents, loader);
        }
    }
}

/// Replaces each council preset that has the `councillors` wrapper, which only older releases of
/// the plugin accept, with the members in it.
fn flatten_councillors(root: &mut Node) {
    let Some(presets) = root
        .get_path_mut(&["council", "presets"])
        .and_then(Node::as_object_mut)
    else {
        return;
    };
    for preset in presets.values_mut() {
        if let Some(members) = preset.remove("councillors") {
            preset.value = members.value;
        }
    }
}

/// Rewrites `marketplace: BOOL` as `marketplace: {enabled: BOOL}`.
fn expand_marketplace_shorthand(root: &mut Node) {
    if root.get_bool("marketplace").is_some()
        && let Some(enabled) = root.remove("marketplace")
    {
        root.set_path(&["marketplace", "enabled"], enabled);
    }
}

/// Sets `multiplexer.type` to `none` if validation dropped one of the `multiplexer` options that
/// `raw_root` has. The plugin disables panes in that case instead of using a default.
fn disable_invalid_multiplexer(root: &mut Node, raw_root: &Node, loader: Loader) {
    let Some(raw_section) = raw_root.get("multiplexer") else {
        return;
    };
    let dropped_option = raw_section.entries().find(|(key, _)| {
        MULTIPLEXER.find_field(key).is_some()
            && MULTIPLEXER.is_field_supported(loader, key)
            && root.get_path(&["multiplexer", key]).is_none()
    });
    if let Some((_, invalid_value)) = dropped_option {
        root.set_path(&["multiplexer", "type"], invalid_value.with_value("none"));
    }
}
