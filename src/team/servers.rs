//! The built-in MCP servers, and the permission action of a server's tools.

use serde_json::json;

use super::{Mode, TeamInputs};
use crate::host::document::is_server_definition;
use crate::host::is_mcp_server_enabled;
use crate::syntax::{Node, Object, Text};

pub(super) const CONTEXT7: &str = "context7";
pub(super) const GH_GREP: &str = "gh_grep";
pub(crate) const BUILT_IN_SERVERS: [&str; 2] = [CONTEXT7, GH_GREP];
/// Without a timeout, a server that never responds blocks OpenCode v1 for a minute.
const SERVER_TIMEOUT_MS: u32 = 5000;

#[derive(Clone, Debug, Default)]
pub(super) struct McpServers {
    /// The entries to generate: the built-in servers that are neither disabled nor user-defined.
    pub(super) built_in_entries: Object,
    /// The names of those and of the servers in OpenCode's config. Shorter names come first,
    /// because the action `a_*` also matches the tools of the server `a_b`.
    pub(super) names: Vec<String>,
    /// The names of the servers that OpenCode's config disables.
    disabled_names: Vec<String>,
}

impl McpServers {
    pub(super) fn new(inputs: &TeamInputs) -> Self {
        let host_servers = inputs.host.merge_mcp_servers();
        let mut built_in_entries = Object::new();
        for name in BUILT_IN_SERVERS {
            let is_disabled = inputs.config.values.disabled.mcp_servers.contains(name);
            // An entry that only disables the server is no definition. v2 needs the complete entry.
            let is_user_defined = host_servers.get(name).is_some_and(is_server_definition);
            if !is_disabled && !is_user_defined {
                built_in_entries.insert(name.to_owned(), build_server_entry(name, inputs.mode));
            }
        }

        let mut names: Vec<_> = built_in_entries
            .keys()
            .chain(host_servers.keys())
            .cloned()
            .collect();
        names.sort_by(|left, right| (left.len(), left).cmp(&(right.len(), right)));
        names.dedup();
        Self {
            built_in_entries,
            names,
            disabled_names: host_servers
                .iter()
                .filter(|(_, server)| !is_mcp_server_enabled(server))
                .map(|(name, _)| name.clone())
                .collect(),
        }
    }

    pub(super) fn is_enabled(&self, name: &str) -> bool {
        self.names.iter().any(|other| other == name)
            && !self.disabled_names.iter().any(|other| other == name)
    }
}

/// Returns the `opencode.json` entry of `name`, which is one of [`BUILT_IN_SERVERS`].
pub(crate) fn build_server_entry(name: &str, mode: Mode) -> Node {
    let url = match name {
        CONTEXT7 => "https://mcp.context7.com/mcp",
        _ => "https://mcp.grep.app",
    };
    let mut entry = Node::built_in(json!({ "type": "remote", "url": url, "oauth": false }));
    if mode == Mode::Native {
        entry.insert("timeout", Node::built_in(f64::from(SERVER_TIMEOUT_MS)));
    }
    if name == CONTEXT7 {
        let mut api_key = Text::default();
        api_key.push_placeholder("{env:CONTEXT7_API_KEY}", Some(""));
        entry.set_path(&["headers", "CONTEXT7_API_KEY"], Node::built_in(api_key));
    }
    entry
}

/// Returns the permission action that matches every tool of `server`, such as `my_db_*` for
/// `my.db`.
pub(crate) fn build_tool_pattern(server: &str) -> String {
    let prefix = server.replace(
        |character: char| !character.is_ascii_alphanumeric() && character != '-',
        "_",
    );
    format!("{prefix}_*")
}
