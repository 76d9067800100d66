//! Terminal panes, each of which shows one running subagent.

mod channel;
mod host_client;
mod kitty;
mod multiplexer;
mod tmux;
mod transcript;
mod zellij;

use std::collections::HashMap;
use std::env::current_exe;

use serde_json::Value;

use super::context::HookContext;
use crate::config::model::{MultiplexerConfig, MultiplexerType};
use crate::env::Env;
use crate::error::{Context as _, Result, ensure};
use crate::redact::Redactor;
use channel::PaneChannel;
use multiplexer::Multiplexer;
use transcript::Transcript;

pub(crate) use channel::{PaneMessage, PaneStyle, connect_to_pane};
pub(super) use host_client::HostConnection;
pub(super) use transcript::describe_tool_call;

const MAX_PANES: usize = 8;

/// What a pane says about its subagent.
pub(super) struct PaneSubject<'a> {
    pub(super) session: &'a str,
    pub(super) agent: &'a str,
    pub(super) model: &'a str,
    pub(super) title: &'a str,
}

struct Pane {
    /// The multiplexer's ID of the pane.
    id: String,
    channel: PaneChannel,
    /// `None` if the pane runs OpenCode's own client.
    transcript: Option<Transcript>,
}

/// The open panes of one TUI. They close when this is dropped.
pub(super) struct Panes {
    multiplexer: Box<dyn Multiplexer>,
    config: MultiplexerConfig,
    /// By session ID.
    open_panes: HashMap<String, Pane>,
}

impl Panes {
    /// Returns `None` if `config` disables panes, or if the TUI does not run in its multiplexer.
    pub(super) fn detect(env: &Env, config: &MultiplexerConfig) -> Option<Self> {
        if env.is_flag_enabled(host_client::PANE_VARIABLE) {
            return None;
        }
        let multiplexer = match config.kind {
            MultiplexerType::None => None,
            MultiplexerType::Tmux => tmux::detect(env),
            MultiplexerType::Zellij => zellij::detect(env),
            MultiplexerType::Kitty => kitty::detect(env),
            MultiplexerType::Auto => tmux::detect(env)
                .or_else(|| zellij::detect(env))
                .or_else(|| kitty::detect(env)),
        }?;
        Some(Self {
            multiplexer,
            config: config.clone(),
            open_panes: HashMap::new(),
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.open_panes.is_empty()
    }

    /// Opens a pane for `subject`. It runs the configured viewer if that can reach `connection`.
    pub(super) fn open_pane(
        &mut self,
        context: &HookContext,
        subject: &PaneSubject,
        connection: &HostConnection,
        redactor: &Redactor,
    ) -> Result<()> {
        ensure!(
            self.open_panes.len() < MAX_PANES,
            "at most {MAX_PANES} panes are open at once"
        );
        let binary = current_exe().context("cannot find the omos binary")?;
        let channel = PaneChannel::listen().context("cannot create its socket")?;
        let socket_path = channel.path();
        let command = [binary.as_os_str(), "watch".as_ref(), socket_path.as_ref()];
        let id = self
            .multiplexer
            .open_pane(&self.config, subject.agent, &command)?;

        let viewer = self.config.viewer.as_deref();
        let client =
            viewer.map(|viewer| connection.build_command(context, viewer, subject.session));
        let transcript = match client {
            Some(Ok(command)) => {
                channel.send_message(PaneMessage::Client(command));
                None
            }
            Some(Err(reason)) => Some(Transcript::start(&channel, subject, reason, redactor)),
            None => Some(Transcript::start(&channel, subject, "", redactor)),
        };
        let pane = Pane {
            id,
            channel,
            transcript,
        };
        self.open_panes.insert(subject.session.to_owned(), pane);
        Ok(())
    }

    /// Shows a piece of the text of `session`. `None` ends the text.
    pub(super) fn show_text(&mut self, session: &str, piece: Option<&str>, redactor: &Redactor) {
        if let Some((transcript, channel)) = self.find_transcript(session) {
            match piece {
                Some(piece) => transcript.append_text(channel, piece, redactor),
                None => transcript.end_text(channel, redactor),
            }
        }
    }

    pub(super) fn show_tool_call(
        &mut self,
        session: &str,
        tool: &str,
        input: &Value,
        redactor: &Redactor,
    ) {
        if let Some((transcript, channel)) = self.find_transcript(session) {
            transcript.append_tool_call(channel, tool, input, redactor);
        }
    }

    pub(super) fn close_pane(&mut self, session: &str) {
        let Some(Pane { id, channel, .. }) = self.open_panes.remove(session) else {
            return;
        };
        drop(channel);
        let is_last = self.open_panes.is_empty();
        self.multiplexer.close_pane(&self.config, &id, is_last);
    }

    fn find_transcript(&mut self, session: &str) -> Option<(&mut Transcript, &PaneChannel)> {
        let pane = self.open_panes.get_mut(session)?;
        Some((pane.transcript.as_mut()?, &pane.channel))
    }
}

impl Drop for Panes {
    fn drop(&mut self) {
        let sessions: Vec<_> = self.open_panes.keys().cloned().collect();
        for session in sessions {
            self.close_pane(&session);
        }
    }
}
