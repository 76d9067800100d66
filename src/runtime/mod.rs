//! Answers the bridge's events. The bridge sends each one to `omos hook` and applies the reply.
//! Features with state use `omos serve`.

mod acp;
mod child_session;
mod context;
mod credentials;
mod dispatch;
mod events;
mod fallback;
mod fallback_protocol;
mod hooks;
mod jobs;
mod live;
mod model_selection;
mod notices;
mod panes;
mod protocol;
mod recovery;
mod request_settings;
mod runtime_config;
mod serve;
mod session_preset;
mod team_protocol;
mod tool_definition;
mod tools;
mod tui;
mod verdict;
mod wire_model;

pub(crate) use context::Caller;
pub(crate) use dispatch::handle_message;
pub(crate) use panes::{PaneMessage, PaneStyle, connect_to_pane};
pub(crate) use protocol::{InterimMessage, PermissionRequest};
pub(crate) use serve::Server;
