//! Reads and merges the MCP servers in OpenCode's config.

use super::{Host, HostFile};
use crate::syntax::{Node, Object};

impl Host {
    /// Returns the MCP servers of all sources by name, merged as this version merges them.
    pub(crate) fn merge_mcp_servers(&self) -> Object {
        let mut servers = Object::new();
        for file in &self.files {
            for (name, server) in file.mcp_entries() {
                self.merge_server(&mut servers, file, name, server);
            }
        }
        servers
    }

    /// Merges `server`, the entry for `name` in `file`, into the lower sources' `servers`.
    fn merge_server(&self, servers: &mut Object, file: &HostFile, name: &str, server: &Node) {
        let merges_entries = self.version.merges_mcp_entries();
        if !merges_entries && server.get("type").is_none() {
            if self.version.reads_mcp_disabling_entries()
                && let Some(flag) = file.root.get_path(&["mcp", "servers", name, "disabled"])
                && flag.as_bool() == Some(true)
                && let Some(lower) = servers.get_mut(name)
            {
                lower.insert("disabled", flag.clone());
            }
            return;
        }

        match servers.get_mut(name) {
            Some(lower) if merges_entries => lower.merge(server.clone()),
            Some(lower) => lower.override_with(server.clone()),
            None => {
                servers.insert(name.into(), server.clone());
            }
        }
    }
}

impl HostFile {
    /// Returns the flag that v2 ignores in `server`, this file's entry for the server `name`:
    /// `enabled` under `mcp.servers`, and `disabled` directly under `mcp`.
    pub(crate) fn get_foreign_mcp_flag(&self, name: &str, server: &Node) -> &'static str {
        let nested_entry = self.root.get_path(&["mcp", "servers", name]);
        if nested_entry.is_some_and(|entry| std::ptr::eq(entry, server)) {
            "enabled"
        } else {
            "disabled"
        }
    }

    /// Returns the name and entry of each server directly under `mcp`, then under `mcp.servers`.
    pub(crate) fn mcp_entries(&self) -> impl Iterator<Item = (&str, &Node)> {
        let section = self.root.get("mcp");
        // With a `type`, `servers` is the name of a server.
        let nested_section = section
            .and_then(|section| section.get("servers"))
            .filter(|servers| servers.get_str("type").is_none());

        let direct_entries = section
            .into_iter()
            .flat_map(Node::entries)
            .filter(move |(name, _)| nested_section.is_none() || *name != "servers");
        let nested_entries = nested_section.into_iter().flat_map(Node::entries);
        direct_entries
            .chain(nested_entries)
            .filter(|(_, server)| server.is_object())
    }
}

/// Returns the `enabled: false` or `disabled: true` of the MCP entry `server`.
pub(crate) fn find_server_disable_flag(server: &Node) -> Option<&Node> {
    [("enabled", false), ("disabled", true)]
        .into_iter()
        .find_map(|(key, value)| server.get(key).filter(|flag| flag.as_bool() == Some(value)))
}

pub(crate) fn is_mcp_server_enabled(server: &Node) -> bool {
    find_server_disable_flag(server).is_none()
}
