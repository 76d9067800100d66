//! A private tmux server, in which a test types into a host's real TUI.

use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};

use super::process::wait_until;
use crate::support::Sandbox;

/// The first pane of the server, in which the TUI runs.
pub const MAIN_PANE: &str = "%0";

/// v2's TUI ignores an Enter that follows the text at once.
const TYPING_DELAY: Duration = Duration::from_millis(500);

pub struct Terminal<'a> {
    sandbox: &'a Sandbox,
}

impl<'a> Terminal<'a> {
    /// Starts a shell in a window of 200 columns.
    pub fn open(sandbox: &'a Sandbox) -> Self {
        let terminal = Self { sandbox };
        terminal.run_tmux(&["new-session", "-d", "-x", "200", "-y", "50", "/bin/sh"]);
        terminal
    }

    /// Runs `command_line` in the shell, and waits until the TUI shows `ready_text`.
    #[track_caller]
    pub fn start_tui(&self, command_line: &str, ready_text: &str) {
        self.run_tmux(&["send-keys", "-t", MAIN_PANE, "-l", command_line]);
        self.press_key("Enter");
        self.wait_for_text(MAIN_PANE, ready_text);
    }

    /// Types `text`, and presses Enter once the TUI shows `echoed_text`.
    #[track_caller]
    pub fn submit_text(&self, text: &str, echoed_text: &str) {
        self.run_tmux(&["send-keys", "-t", MAIN_PANE, "-l", text]);
        self.wait_for_text(MAIN_PANE, echoed_text);
        thread::sleep(TYPING_DELAY);
        self.press_key("Enter");
    }

    pub fn press_key(&self, key: &str) {
        self.run_tmux(&["send-keys", "-t", MAIN_PANE, key]);
    }

    /// Waits until `pane` shows `fragment`, and returns its text.
    #[track_caller]
    pub fn wait_for_text(&self, pane: &str, fragment: &str) -> String {
        self.wait_for_screen(pane, fragment, |screen| screen.contains(fragment))
    }

    /// Waits until the text of `pane` satisfies `predicate`, and returns it.
    #[track_caller]
    pub fn wait_for_screen(
        &self,
        pane: &str,
        description: &str,
        predicate: impl Fn(&str) -> bool,
    ) -> String {
        let capture = || self.run_tmux(&["capture-pane", "-pJ", "-t", pane]);
        let screen = wait_until(|| Some(capture()).filter(|screen| predicate(screen)));
        let Some(screen) = screen else {
            panic!("expected {description:?} in:\n{}", capture());
        };
        screen
    }

    /// Waits until there are `count` panes besides the main one, and returns their IDs.
    #[track_caller]
    pub fn wait_for_panes(&self, count: usize) -> Vec<String> {
        wait_until(|| (self.list_panes().len() == count).then_some(()));
        let panes = self.list_panes();
        assert_eq!(panes.len(), count, "{}", self.wait_for_text(MAIN_PANE, ""));
        panes
    }

    /// Returns the value of the tmux `format` for `pane`.
    pub fn query_pane(&self, pane: &str, format: &str) -> String {
        let value = self.run_tmux(&["display-message", "-p", "-t", pane, format]);
        value.trim().to_owned()
    }

    /// Leaves the TUI, and waits for the shell.
    #[track_caller]
    pub fn exit_tui(&self) {
        self.submit_text("/exit", "/exit");
        let is_in_shell = || self.query_pane(MAIN_PANE, "#{pane_current_command}") == "sh";
        wait_until(|| is_in_shell().then_some(())).expect("the TUI did not exit");
    }

    /// Sends `SIGKILL` to the program that the shell is running.
    pub fn kill_tui(&self) {
        let shell_id = self.query_pane(MAIN_PANE, "#{pane_pid}");
        let children = fs::read_to_string(format!("/proc/{shell_id}/task/{shell_id}/children"));
        let process_id = Pid::from_raw(children.unwrap().trim().parse().unwrap());
        kill_process(process_id.unwrap(), Signal::KILL).unwrap();
    }

    fn list_panes(&self) -> Vec<String> {
        let ids = self.run_tmux(&["list-panes", "-F", "#{pane_id}"]);
        let other_ids = ids.lines().filter(|id| *id != MAIN_PANE);
        other_ids.map(str::to_owned).collect()
    }

    fn run_tmux(&self, arguments: &[&str]) -> String {
        let mut command = self.sandbox.build_command("tmux");
        command.arg("-uS").arg(self.sandbox.path("tmux.socket"));
        command.env("LANG", "C.UTF-8").args(arguments);
        let output = command.output().expect("the TUI tests need tmux");
        assert!(output.status.success(), "tmux {arguments:?}: {output:?}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    }
}

/// Sends `SIGKILL` to every `omos serve` in the test's PID namespace, and returns their number.
pub fn kill_servers() -> usize {
    let mut count = 0;
    for entry in fs::read_dir("/proc").unwrap().flatten() {
        if let Ok(process_id) = entry.file_name().to_string_lossy().parse()
            && is_omos_server(&entry.path())
        {
            kill_process(Pid::from_raw(process_id).unwrap(), Signal::KILL).unwrap();
            count += 1;
        }
    }
    count
}

fn is_omos_server(process_directory: &Path) -> bool {
    let command_line = fs::read(process_directory.join("cmdline")).unwrap_or_default();
    command_line.ends_with(b"omos\0serve\0")
}
