//! Detects a `git push` that can discard the commits of a remote branch.

use crate::guard::call::Call;
use crate::guard::flags::FlagSpec;

/// `--force-with-lease` is not among these, since it fails if it would discard unseen commits.
pub(in crate::guard) const REMOTE_REWRITE_FLAGS: &[&str] =
    &["-f", "--force", "--mirror", "-d", "--delete", "--prune"];

const GLOBAL_FLAGS: FlagSpec = FlagSpec("-Cc: --git-dir: --work-tree: --namespace:");
const PUSH_FLAGS: FlagSpec = FlagSpec("-o: --push-option: --repo: *");

pub(super) fn check_git_push(call: &mut Call) {
    if call.program() != "git" {
        return;
    }
    let operands = GLOBAL_FLAGS.parse_leading(call.args).operands;
    let [subcommand, args @ ..] = &operands[..] else {
        return;
    };
    if subcommand.text != "push" {
        return;
    }

    let parsed = PUSH_FLAGS.parse(args);
    let has_rewriting_refspec = parsed
        .operands
        .iter()
        .any(|refspec| refspec.text.len() > 1 && refspec.text.starts_with(['+', ':']));
    if (parsed.has_any_flag(REMOTE_REWRITE_FLAGS) || has_rewriting_refspec)
        && !parsed.has_flag("-n")
    {
        call.assessment.rewrites_remote = true;
        call.mark_unsure("overwrites or deletes a remote branch");
    }
}
