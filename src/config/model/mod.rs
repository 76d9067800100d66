//! The merged config as typed structs.
//!
//! Code outside `config` reads these, and never looks up a value by its key.

mod agent;
mod interview;
mod lower;
mod profile;
mod sessions;
mod settings;
mod team;
#[cfg(test)]
mod tests;

pub(crate) use agent::{
    AcpAgentConfig, AcpPermissionMode, AgentConfig, AgentMap, ModelEntry, ModelSetting,
};
pub(crate) use lower::{NameList, Sourced};
pub(super) use profile::ProfileValues;
#[cfg(test)]
pub(crate) use sessions::PeriodicWake;
pub(crate) use sessions::{
    ConcurrencyLimits, JobMode, JobsConfig, MultiplexerConfig, MultiplexerType, PaneLayout,
    SidebarConfig,
};
pub(crate) use settings::{AgentRuntimeConfig, ClassifierConfig, GuardConfig, SettingsValues};
pub(crate) use team::{CouncilConfig, FallbackConfig, TeamValues};
