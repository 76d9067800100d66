//! Builds the command that shows a session in OpenCode's own client, for `multiplexer.viewer`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::bridge::find_flag;
use crate::runtime::context::HookContext;

/// The variable that tells a client in a pane not to open panes of its own.
pub(super) const PANE_VARIABLE: &str = "OMOS_PANE";

/// The prefixes of the variables that locate OpenCode's config, server and password.
const INHERITED_PREFIXES: [&str; 3] = ["OPENCODE_", "XDG_", "HOME"];

/// How the TUI was started.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(in crate::runtime) struct HostConnection {
    /// The path of OpenCode's executable.
    executable: PathBuf,
    arguments: Vec<String>,
    /// The URL of v1's server, if it listens on a port.
    url: Option<String>,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct ClientCommand {
    pub(crate) program: PathBuf,
    pub(crate) arguments: Vec<String>,
    pub(crate) variables: Vec<(String, String)>,
    pub(crate) directory: PathBuf,
}

impl HostConnection {
    /// Returns the command that shows `session` in `viewer`, which is `tui` or `mini`. Fails with
    /// the reason if another process cannot reach the server.
    pub(super) fn build_command(
        &self,
        context: &HookContext,
        viewer: &str,
        session: &str,
    ) -> Result<ClientCommand, &'static str> {
        let env = context.env();
        let is_mini = viewer == "mini";
        let mut arguments = Vec::new();
        if context.version.has_background_service() {
            arguments.extend(is_mini.then_some("mini"));
            if self.has_flag("--standalone") {
                return Err("`multiplexer.viewer` cannot reach a standalone server");
            }
            if let Some(url) = self.find_server_argument() {
                arguments.extend(["--server", url]);
            }
        } else {
            let url = self.url.as_deref();
            let url = url.ok_or("`multiplexer.viewer` needs OpenCode to run with --port")?;
            arguments.extend(["attach", url]);
            arguments.extend(is_mini.then_some("--mini"));
        }
        arguments.extend(["--session", session]);

        let mut variables = vec![(PANE_VARIABLE.to_owned(), "1".to_owned())];
        for (name, value) in env.iter_vars() {
            if INHERITED_PREFIXES
                .iter()
                .any(|prefix| name.starts_with(prefix))
            {
                variables.push((name.to_owned(), value.to_owned()));
            }
        }
        Ok(ClientCommand {
            program: self.executable.clone(),
            arguments: arguments.into_iter().map(str::to_owned).collect(),
            variables,
            directory: env.cwd.clone(),
        })
    }

    fn has_flag(&self, flag: &str) -> bool {
        let arguments: Vec<_> = self.arguments.iter().map(Into::into).collect();
        find_flag(&arguments, &[flag]).is_some()
    }

    fn find_server_argument(&self) -> Option<&str> {
        let mut arguments = self.arguments.iter();
        let flag = arguments.find(|argument| argument.starts_with("--server"))?;
        flag.strip_prefix("--server=")
            .or(arguments.next().map(String::as_str))
    }
}
