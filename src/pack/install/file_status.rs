//! Compares a file in the config directory with its lock file record and with the pack's version.

use super::ownership::PackOwnership;
use crate::env::Env;
use crate::pack::component::{PackFile, is_executable};
use crate::store::FileState;

#[derive(Clone, Copy, Debug)]
pub(super) enum FileStatus {
    UpToDate,
    /// Absent and not recorded.
    New,
    /// Absent but recorded.
    Deleted,
    /// A recorded symlink without a target. One that came with dotfiles points into the home
    /// directory of another machine.
    Dangling,
    /// As recorded, while the pack has another version.
    Outdated,
    /// Different from both the record and the pack.
    Edited,
}

/// Compares `actual`, the state at the destination of `file`, with the recorded hash and with
/// `desired`, the state that installing `file` produces.
pub(super) fn classify_file(
    env: &Env,
    ownership: &PackOwnership,
    file: &PackFile,
    actual: &FileState,
    desired: &FileState,
) -> FileStatus {
    if actual == desired {
        return FileStatus::UpToDate;
    }
    let Some(recorded_hash) = ownership.get_recorded_hash(&file.relative_path) else {
        return match actual {
            FileState::Absent => FileStatus::New,
            _ => FileStatus::Edited,
        };
    };

    let target = ownership.target();
    let path = target.resolve_path(&file.relative_path);
    let is_unmodified = target.matches_hash(env, actual, recorded_hash);
    if is_unmodified
        && target.hash_state(env, desired).as_ref() == Some(recorded_hash)
        && !differs_in_executable_bit(actual, desired)
    {
        FileStatus::UpToDate
    } else if *actual == FileState::Absent {
        FileStatus::Deleted
    } else if file.is_symlinked && path.is_symlink() && !path.exists() {
        FileStatus::Dangling
    } else if is_unmodified {
        FileStatus::Outdated
    } else {
        FileStatus::Edited
    }
}

fn differs_in_executable_bit(left: &FileState, right: &FileState) -> bool {
    left.mode()
        .zip(right.mode())
        .is_some_and(|(left_mode, right_mode)| {
            is_executable(left_mode) != is_executable(right_mode)
        })
}
