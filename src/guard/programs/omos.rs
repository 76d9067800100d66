//! Detects the `omos` commands through which an agent could widen its own permissions.

use crate::guard::call::Call;
use crate::guard::flags::FlagSpec;
use crate::guard::word_list::WordList;

/// The global flags that take a value.
const GLOBAL_FLAGS: FlagSpec = FlagSpec("-C: --host: --color: --preset: --profile:");
/// The config keys that control the guard and the profiles.
const PROTECTED_KEYS: WordList = WordList("guard profile profiles trust safe_commands");

/// Denies a change to the guard or the profile, and records any other change to the config.
pub(super) fn check_omos(call: &mut Call) {
    let parsed = GLOBAL_FLAGS.parse(call.args);
    let operands: Vec<_> = parsed
        .operands
        .iter()
        .map(|arg| arg.text.as_str())
        .collect();

    let writes_config = match operands[..] {
        ["config", "set" | "unset" | "edit", ..]
        | ["preset", "apply" | "new" | "rm" | "upgrade", ..] => true,
        ["install", ..] => !parsed.has_flag("--list"),
        ["doctor" | "resolve", ..] => parsed.has_any_flag(&["--fix", "--force"]),
        _ => false,
    };
    if writes_config && !parsed.has_any_flag(&["--dry-run", "-n"]) {
        call.assessment.changes_agent_config = true;
    }

    let changes_guard = match operands[..] {
        ["config", "set" | "unset", key_path, ..] => has_protected_key(key_path),
        ["undo", ..] => !parsed.has_flag("--list"),
        ["profile", "apply", ..] | ["uninstall" | "trust", ..] => true,
        _ => false,
    };
    if changes_guard {
        call.mark_always_denied("would change the guard or the profile, which only you may do");
    }
}

fn has_protected_key(key_path: &str) -> bool {
    key_path
        .split(['.', '[', '/', '"'])
        .any(|key| PROTECTED_KEYS.contains(key))
}
