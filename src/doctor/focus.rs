//! Restricts a run of `doctor` to the user's files or to the project's.

use std::path::Path;

use crate::diagnostic::Diagnostic;
use crate::env::Env;

/// Which files are reported on and fixed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Focus {
    Everything,
    User,
    Project,
}

impl Focus {
    /// Whether `diagnostic` is reported. `User` needs no filter, since it loads no project files.
    pub(super) fn includes(self, diagnostic: &Diagnostic, env: &Env) -> bool {
        self != Self::Project
            || !diagnostic
                .location
                .path()
                .is_some_and(|path| is_user_file(path, env))
    }
}

fn is_user_file(path: &Path, env: &Env) -> bool {
    let home_directories = [".opencode", ".claude", ".agents"].map(|name| env.home.join(name));
    env.config_dirs()
        .into_iter()
        .chain(home_directories)
        .chain([env.state_dir()])
        .any(|directory| path.starts_with(directory))
}
