//! Recognizes a command by its program and by keywords among its arguments.

use crate::guard::call::Call;

/// Returns whether `call` matches `pattern`, such as `gh auth status -t|--show-token`.
///
/// A pattern is a list of terms with one space between them, and a term is a list of alternatives
/// with `|` between them. The first term must equal the program's name. Each other term must equal
/// a whole argument, at any position and ignoring ASCII case. Additional arguments are ignored.
pub(super) fn matches_command(call: &Call, pattern: &str) -> bool {
    let mut terms = pattern.split(' ');
    let programs = terms.next().unwrap_or_default();

    programs.split('|').any(|program| program == call.program())
        && terms.all(|term| term.split('|').any(|keyword| has_argument(call, keyword)))
}

/// Returns whether `call` matches one of `patterns`. See [`matches_command`] for their syntax.
pub(super) fn matches_any_command(call: &Call, patterns: &[&str]) -> bool {
    patterns
        .iter()
        .any(|pattern| matches_command(call, pattern))
}

fn has_argument(call: &Call, keyword: &str) -> bool {
    call.args
        .iter()
        .any(|arg| arg.text.eq_ignore_ascii_case(keyword))
}
