//! Normalizes paths and looks them up in the path tables, without accessing the file system.

mod resolved_path;
mod resolver;
mod tables;
mod user_rules;
mod wildcard;

pub(super) use resolved_path::{ResolvedPath, Secrecy};
pub(super) use resolver::{PathResolver, to_posix_path};
pub use tables::{is_key_file, list_home_credential_paths};
pub use user_rules::PathRule;
