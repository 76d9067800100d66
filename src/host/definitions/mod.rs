//! Finds the commands and skills that OpenCode loads.

mod commands;
mod skills;

pub(crate) use super::discovery::{find_definition_dirs, find_markdown_files};
pub(crate) use commands::{CommandDefinition, SlashCommand};
pub(crate) use skills::{Skill, load_skills_from_dir};
