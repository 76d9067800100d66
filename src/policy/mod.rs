//! Combines permission rules, profiles and the guard into one decision, for `omos can` and for the
//! bridge.

pub(crate) mod acp;
mod agent_settings;
pub(crate) mod audit;
mod ceiling;
mod classifier;
mod evaluator;
mod finding;
mod guard;
mod host_api;
mod permission_check;
mod protected_files;
mod redaction;
mod request;
mod rule_checks;
mod secret_sources;
mod tool_action;
mod tool_call;
pub(crate) mod trust;
mod unloading;
mod v1_prompts;
pub(crate) mod v1_rules;

pub(crate) use agent_settings::AgentSettings;
pub(crate) use classifier::{ClassifierSession, VerdictCache};
pub(crate) use evaluator::Evaluator;
pub(crate) use guard::Guard;
pub(crate) use permission_check::{CheckVerdict, PermissionCheck};
pub(crate) use request::evaluate_request;
pub(crate) use rule_checks::find_strictest_effect;
pub(crate) use tool_action::list_accessed_files;
pub(crate) use tool_call::{ExpectedCheck, ToolCall, ToolDecision};
