//! Operand checks that several read-only programs share.

use crate::guard::arg::Arg;
use crate::guard::call::Call;
use crate::guard::flags::ParsedArgs;

/// Accepts all operands, for a program that neither reads nor changes a file that they name.
pub(super) fn allow_any_operands(_: &mut Call, _: &ParsedArgs) {}

/// Rejects all operands, for a program that changes something when it is given one.
pub(super) fn allow_no_operands(call: &mut Call, parsed: &ParsedArgs) {
    check_operand_count(call, parsed, 0);
}

/// Rejects a second operand, for a program that changes something when it is given two.
pub(super) fn allow_one_operand(call: &mut Call, parsed: &ParsedArgs) {
    check_operand_count(call, parsed, 1);
}

/// Rejects more than `max_count` operands, and any glob, which may expand to more.
fn check_operand_count(call: &mut Call, parsed: &ParsedArgs, max_count: usize) {
    let operands = &parsed.operands;
    let excess = operands
        .get(max_count)
        .or_else(|| operands.iter().find(|arg| arg.is_glob));
    if let Some(operand) = excess {
        call.mark_unsure(format_args!(
            "may change something when it is given {operand}"
        ));
    }
}

/// Checks operands whose names or metadata are shown.
pub(super) fn check_listed_paths(call: &mut Call, parsed: &ParsedArgs) {
    for path in &default_to_cwd(&parsed.operands) {
        call.check_list(path);
    }
}

/// Checks operands below which every file name is shown.
pub(super) fn check_listed_trees(call: &mut Call, parsed: &ParsedArgs) {
    for root in &default_to_cwd(&parsed.operands) {
        call.check_recursive_list(root);
    }
}

/// Checks operands of which only a count, a hash or a type is shown.
pub(super) fn check_summarized_files(call: &mut Call, parsed: &ParsedArgs) {
    for path in &parsed.operands {
        call.check_summarize(path);
    }
}

/// Checks operands whose content is shown.
pub(super) fn check_read_files(call: &mut Call, parsed: &ParsedArgs) {
    for path in &parsed.operands {
        call.check_read(path);
    }
}

/// Checks operands below which the content of any file may be shown.
pub(super) fn check_read_trees(call: &mut Call, parsed: &ParsedArgs) {
    for path in &parsed.operands {
        call.check_recursive_read(path);
    }
}

/// Returns `paths`, or `.` if there are none.
pub(super) fn default_to_cwd(paths: &[Arg]) -> Vec<Arg> {
    if paths.is_empty() {
        vec![Arg::literal(".")]
    } else {
        paths.to_vec()
    }
}

/// The operands of a program that is called as `grep pattern files` or `sed script files`.
pub(super) struct ScriptOperands<'a> {
    /// The pattern or script, unless a flag provides it.
    pub(super) script: Option<&'a Arg>,
    pub(super) files: &'a [Arg],
}

/// Splits off the first operand as the script, unless one of `script_flags` is present. Marks
/// `call` unsure if the shell may expand that script to file names.
pub(super) fn split_script_operand<'a>(
    call: &mut Call,
    parsed: &'a ParsedArgs,
    script_flags: &[&str],
) -> ScriptOperands<'a> {
    match &parsed.operands[..] {
        [script, files @ ..] if !parsed.has_any_flag(script_flags) => {
            let resembles_path =
                script.text.contains(['*', '?', '/']) || script.text.starts_with('.');
            if script.is_glob && resembles_path {
                call.mark_unsure(format_args!(
                    "is given {script} without quotes, which can expand to file names"
                ));
            }
            ScriptOperands {
                script: Some(script),
                files,
            }
        }
        files => ScriptOperands {
            script: None,
            files,
        },
    }
}
