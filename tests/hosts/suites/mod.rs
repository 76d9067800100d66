//! One module for each feature that is tested against real hosts.

mod acp;
mod bridge;
mod classifier;
mod code_mode;
mod differential;
mod doctor;
mod escalation;
mod fallback;
mod guard;
mod harness;
mod hooks;
mod install;
mod inventory;
mod jobs;
mod live_team;
mod marketplace;
mod models;
mod packs;
mod profiles;
mod redaction;
mod requests;
mod run;
mod team;
mod tools;
mod tui;
