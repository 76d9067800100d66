//! Panes in zellij.

use std::ffi::OsStr;

use super::multiplexer::{Multiplexer, run_program};
use crate::config::model::{MultiplexerConfig, PaneLayout};
use crate::env::Env;
use crate::error::Result;

/// How many panes the focus passes, at most, on its way back.
const MAX_FOCUS_MOVES: usize = 32;

struct Zellij;

pub(super) fn detect(env: &Env) -> Option<Box<dyn Multiplexer>> {
    env.non_empty_var("ZELLIJ_PANE_ID")?;
    Some(Box::new(Zellij))
}

impl Multiplexer for Zellij {
    fn open_pane(
        &mut self,
        config: &MultiplexerConfig,
        title: &str,
        command: &[&OsStr],
    ) -> Result<String> {
        let focused_pane = find_focused_pane()?;
        let name = format!("--name={title}");
        let mut arguments = vec!["action", "new-pane", "--close-on-exit", &name];
        // Without a direction, zellij stacks the new panes to the right of the first one.
        match config.layout {
            PaneLayout::MainVertical | PaneLayout::Tiled => {}
            PaneLayout::EvenHorizontal => arguments.push("--direction=right"),
            PaneLayout::MainHorizontal | PaneLayout::EvenVertical => {
                arguments.push("--direction=down");
            }
        }
        arguments.push("--");
        let id = run_program("zellij", &arguments, command)?;

        // A new pane always takes the focus, and no action focuses a pane by its ID.
        for _ in 0..MAX_FOCUS_MOVES {
            if find_focused_pane()? == focused_pane {
                break;
            }
            run_program("zellij", &["action", "focus-next-pane"], &[])?;
        }
        Ok(id)
    }
}

/// Returns the ID of the pane that the first client has focused.
fn find_focused_pane() -> Result<Option<String>> {
    let table = run_program("zellij", &["action", "list-clients"], &[])?;
    let first_row = table.lines().nth(1).unwrap_or_default();
    Ok(first_row.split_whitespace().nth(1).map(str::to_owned))
}
