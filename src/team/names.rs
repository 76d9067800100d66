//! The rules for the name of a new agent.

use crate::config::agents::is_built_in_name;
use crate::config::is_valid_new_name;

pub(super) const COUNCIL_MEMBER_PREFIX: &str = "councillor-";

/// Why a name is rejected: a predicate that follows the name in the message, and the help text.
pub(crate) type NameProblem = (&'static str, &'static str);

/// Returns the reason why the user cannot give an agent `name`, or `None` if the name is allowed.
pub(crate) fn find_name_problem(name: &str) -> Option<NameProblem> {
    if !is_valid_agent_name(name) {
        Some((
            "is not a valid agent name",
            "use an ASCII letter, then letters, digits, `_` or `-`",
        ))
    } else if is_built_in_name(name) {
        Some(("is reserved for a built-in agent", "choose another name"))
    } else if name.starts_with(COUNCIL_MEMBER_PREFIX) {
        Some((
            "has the prefix that is reserved for council members",
            "define council members under `council.presets`",
        ))
    } else {
        None
    }
}

/// Whether `name` is an ASCII letter followed by letters, digits, `_` or `-`.
pub(crate) fn is_valid_agent_name(name: &str) -> bool {
    name.starts_with(|character: char| character.is_ascii_alphabetic()) && is_valid_new_name(name)
}
