//! Panes in kitty, which calls them windows.

use std::ffi::OsStr;

use super::multiplexer::{Multiplexer, run_program};
use crate::config::model::{MultiplexerConfig, PaneLayout};
use crate::env::Env;
use crate::error::{Result, ensure};

struct Kitty {
    /// The option that selects the tab of the TUI.
    tab_option: String,
    /// Whether kitty listens on a socket. Without one, its client would write to the TUI's terminal.
    has_socket: bool,
}

pub(super) fn detect(env: &Env) -> Option<Box<dyn Multiplexer>> {
    Some(Box::new(Kitty {
        tab_option: format!(
            "--match=window_id:{}",
            env.non_empty_var("KITTY_WINDOW_ID")?
        ),
        has_socket: env.non_empty_var("KITTY_LISTEN_ON").is_some(),
    }))
}

impl Multiplexer for Kitty {
    fn open_pane(
        &mut self,
        config: &MultiplexerConfig,
        title: &str,
        command: &[&OsStr],
    ) -> Result<String> {
        ensure!(
            self.has_socket,
            "set `allow_remote_control` and `listen_on` in kitty.conf"
        );
        let layout = match config.layout {
            PaneLayout::MainVertical => "tall",
            PaneLayout::MainHorizontal => "fat",
            PaneLayout::Tiled => "grid",
            PaneLayout::EvenHorizontal => "horizontal",
            PaneLayout::EvenVertical => "vertical",
        };
        // This fails for a layout that is not in the user's `enabled_layouts`.
        let _ = run_program(
            "kitty",
            &["@", "goto-layout", &self.tab_option, layout],
            &[],
        );

        let title = format!("--title={title}");
        let arguments = [
            "@",
            "launch",
            &self.tab_option,
            "--keep-focus",
            &title,
            "--",
        ];
        run_program("kitty", &arguments, command)
    }
}
