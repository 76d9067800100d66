//! Checks the paths that OpenCode's file tools are given.
//!
//! Symlinks are not followed, so the caller must check the canonical path too.

use std::path::Path;

use super::arg::Arg;
use super::call::{Call, Subject};
use super::paths::{PathResolver, PathRule, ResolvedPath, Secrecy, to_posix_path};
use super::{Access, AccessDecision, ExecContext, Verdict};

const ALLOW_HINT: &str = "a pattern in guard.paths.allow lifts this";
const ORDINARY_FILE_REASON: &str = "it is an ordinary file";

/// Decides whether the `read` tool may read the file at `path`.
pub fn check_read_access(path: &Path, context: &ExecContext) -> AccessDecision {
    let file = Arg::literal(to_posix_path(path));
    let resolved = PathResolver::new(context).resolve(&file);
    match resolved.secrecy() {
        Secrecy::Secret if resolved.user_rule == Some(PathRule::Deny) => {
            AccessDecision::new(Access::Deny, format!("{file} matches guard.paths.deny"))
        }
        Secrecy::Secret => AccessDecision::new(
            Access::Deny,
            format!("{file} holds credentials; {ALLOW_HINT}"),
        ),
        Secrecy::Sensitive => AccessDecision::new(
            Access::Ask,
            format!("{file} may hold credentials; {ALLOW_HINT}"),
        ),
        Secrecy::Public => AccessDecision::new(Access::Pass, ORDINARY_FILE_REASON),
    }
}

/// Decides whether the `grep` tool, which also searches hidden directories, may search the file
/// or directory at `path`.
pub fn check_search_access(path: &Path, context: &ExecContext) -> AccessDecision {
    let resolver = PathResolver::new(context);
    let root = Arg::literal(to_posix_path(path));
    let resolved = resolver.resolve(&root);

    if resolved.is_secret_directory() || resolver.contains_home(&resolved) {
        let reason = format!("a search of {root} reaches credentials; name a narrower directory");
        return AccessDecision::new(Access::Deny, reason);
    }
    if resolver.may_contain_secrets(&resolved) && !path.starts_with(&context.cwd) {
        let reason = format!("a search of {root} may reach credentials");
        return AccessDecision::new(Access::Ask, reason);
    }
    check_read_access(path, context)
}

/// Decides whether the `edit` and `write` tools may change the file at `path`.
pub fn check_write_access(path: &Path, context: &ExecContext) -> AccessDecision {
    let resolver = PathResolver::new(context);
    let file = Arg::literal(to_posix_path(path));
    let mut call = Call::new(Subject::FileEdit, &[], &resolver);
    call.check_edit(&file);

    if call.assessment.verdict == Verdict::Deny {
        AccessDecision::new(Access::Deny, call.assessment.reason)
    } else if call.assessment.changes_agent_config {
        AccessDecision::new(Access::Ask, format!("{file} sets the agents' permissions"))
    } else {
        AccessDecision::new(Access::Pass, ORDINARY_FILE_REASON)
    }
}

/// Returns whether the file `name` is `.env` or a variant, such as `prod.env` or `.env.example`.
pub fn is_dotenv_file(name: &str) -> bool {
    let is_variant = || {
        let resolved = resolve_name(name);
        resolved.is_env_file() || (resolved.is_dotenv() && resolved.is_template())
    };
    matches!(name, ".envrc" | ".dev.vars") || (name.contains(".env") && is_variant())
}

/// Returns whether the file `name` is a template, such as `.env.example`.
pub fn is_template_file(name: &str) -> bool {
    resolve_name(name).is_template()
}

fn resolve_name(name: &str) -> ResolvedPath {
    PathResolver::new(&ExecContext::new("/", "/")).resolve(&Arg::literal(name))
}

/// Returns what the user's `guard.paths` says about `path`.
pub fn find_path_rule(path: &Path, context: &ExecContext) -> Option<PathRule> {
    PathResolver::new(context)
        .resolve(&Arg::literal(to_posix_path(path)))
        .user_rule
}
