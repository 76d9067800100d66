//! Panes in tmux.

use std::ffi::OsStr;

use super::multiplexer::{Multiplexer, run_program};
use crate::config::model::{MultiplexerConfig, PaneLayout};
use crate::env::Env;
use crate::error::Result;

struct Tmux {
    /// The pane of the TUI.
    main_pane: String,
    /// The layout of the window before the first pane opened.
    original_layout: Option<String>,
}

pub(super) fn detect(env: &Env) -> Option<Box<dyn Multiplexer>> {
    Some(Box::new(Tmux {
        main_pane: env.non_empty_var("TMUX_PANE")?.to_owned(),
        original_layout: None,
    }))
}

impl Tmux {
    /// Runs `subcommand` with `arguments` on the window of the TUI.
    fn run_subcommand(&self, subcommand: &str, arguments: &[&str]) -> Result<String> {
        let arguments = [&[subcommand, "-t", &self.main_pane], arguments].concat();
        run_program("tmux", &arguments, &[])
    }

    /// Arranges the window. The size option is set only meanwhile, since it is the user's too.
    fn apply_layout(&self, config: &MultiplexerConfig) -> Result<()> {
        let size_option = match config.layout {
            PaneLayout::MainHorizontal => "main-pane-height",
            _ => "main-pane-width",
        };
        let size = format!("{}%", config.main_pane_percent);
        let previous_size = self.run_subcommand("show-options", &["-wqv", size_option])?;
        self.run_subcommand("set-option", &["-w", size_option, &size])?;
        self.run_subcommand("select-layout", &[config.layout.into()])?;
        match previous_size.as_str() {
            "" => self.run_subcommand("set-option", &["-wu", size_option])?,
            size => self.run_subcommand("set-option", &["-w", size_option, size])?,
        };
        Ok(())
    }
}

impl Multiplexer for Tmux {
    fn open_pane(
        &mut self,
        config: &MultiplexerConfig,
        _title: &str,
        command: &[&OsStr],
    ) -> Result<String> {
        if self.original_layout.is_none() {
            let layout = self.run_subcommand("display-message", &["-p", "#{window_layout}"])?;
            self.original_layout = Some(layout);
        }
        // `-f` adds the pane at the edge of the window, so the earlier ones keep their order.
        let arguments = [
            "split-window",
            "-t",
            &self.main_pane,
            "-dfhPF",
            "#{pane_id}",
        ];
        let id = run_program("tmux", &arguments, command)?;
        let keep_closed = ["set-option", "-p", "-t", &id, "remain-on-exit", "off"];
        if let Err(error) = run_program("tmux", &keep_closed, &[]).and(self.apply_layout(config)) {
            tracing::debug!(error.message, "cannot arrange the panes");
        }
        Ok(id)
    }

    fn close_pane(&mut self, config: &MultiplexerConfig, id: &str, is_last: bool) {
        // These fail if the user has closed the pane or the window, or has added a pane.
        let _ = run_program("tmux", &["kill-pane", "-t", id], &[]);
        if !is_last {
            let _ = self.apply_layout(config);
        } else if let Some(layout) = self.original_layout.take() {
            let _ = self.run_subcommand("select-layout", &[&layout]);
        }
    }
}
