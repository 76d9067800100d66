//! Reads the state that OpenCode's terminal interface saves between sessions.

use crate::fs::OverlayFs;
use crate::syntax::Node;
use crate::syntax::jsonc::PlaceholderSyntax;

/// Returns an object that maps each model ID to the variant last used with it, which overrides the
/// config in the TUI. The object is empty if the state file is missing or invalid.
pub(crate) fn read_saved_variants(files: &OverlayFs) -> Node {
    read_model_state(files)
        .and_then(|mut state| state.remove("variant"))
        .unwrap_or_else(Node::empty_object)
}

fn read_model_state(files: &OverlayFs) -> Option<Node> {
    let path = files.env.state_home().join("opencode/model.json");
    let source = files.read(&path).ok()??;
    let document = files.parse_jsonc(&source, PlaceholderSyntax::Config).ok()?;
    document.root.clone()
}
