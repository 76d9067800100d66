//! The argument syntax that `cp`, `mv`, `rsync` and similar programs share.

use crate::guard::arg::Arg;
use crate::guard::flags::{FlagSpec, ParsedArgs};

pub(super) const COPY_FLAGS: FlagSpec = FlagSpec("-tS: --target-directory: --suffix:");
pub(super) const RSYNC_FLAGS: FlagSpec = FlagSpec(
    "-efT: --rsh: --filter: --exclude: --include: --exclude-from: --include-from: --files-from:",
);

pub(super) struct CopyOperands<'a> {
    pub(super) sources: &'a [Arg],
    pub(super) target: &'a Arg,
}

impl<'a> CopyOperands<'a> {
    /// Takes the target from `-t`, or else from the last operand. Returns `None` if there is none.
    pub(super) fn from_args(parsed: &'a ParsedArgs) -> Option<Self> {
        if let Some(target) = parsed.values(&["-t", "--target-directory"]).next() {
            return Some(Self {
                sources: &parsed.operands,
                target,
            });
        }
        let (target, sources) = parsed.operands.split_last()?;
        Some(Self { sources, target })
    }
}

/// Returns the values of the `dd` operands `key=value` in `args`.
pub(super) fn find_dd_operands(args: &[Arg], key: &str) -> Vec<Arg> {
    args.iter()
        .filter_map(Arg::parse_assignment)
        .filter(|(name, _)| *name == key)
        .map(|(_, value)| value)
        .collect()
}
