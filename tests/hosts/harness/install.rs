//! Sets up the parts of omos that a host reads: the bridge and the generated config.

use serde_json::{Value, json};

use super::host::Host;
use crate::support::{Sandbox, USER_CONFIG};

pub const BRIDGE_PATH: &str = "home/.config/opencode/plugins/omos.js";
/// The file from which the bridge reads the path of the omos binary.
pub const BINARY_RECORD: &str = "home/.local/state/omos/binary";

const BRIDGE_SCRIPT: &str = include_str!("../../../src/assets/bridge.js");

impl Host {
    /// Creates a sandbox that contains `files` and the bridge, but no team.
    pub fn create_bridged_sandbox(self, files: &[(&str, &str)]) -> Sandbox {
        let sandbox = self.create_sandbox(files);
        sandbox.write(BRIDGE_PATH, BRIDGE_SCRIPT);
        sandbox.write(BINARY_RECORD, concat!(env!("CARGO_BIN_EXE_omos"), "\n"));
        sandbox
    }
}

/// Saves `config` as the user's team config, with the remote MCP servers disabled, and generates
/// `opencode.json` from it.
pub fn write_team(host: Host, sandbox: &Sandbox, mut config: Value) {
    config["disabled_mcps"] = json!(["context7", "gh_grep"]);
    sandbox.write(USER_CONFIG, config.to_string());
    sandbox.run_ok(&["--host", host.name(), "resolve", "--write", "--user"]);
}
