//! Checks that OpenCode would run with the selected config and enforce the selected profile.

use super::LaunchRequest;
use crate::bridge::{self, LoadFailure};
use crate::error::{Error, Result};
use crate::fs::OverlayFs;
use crate::resolve::{Resolution, ResolveOptions};

/// Fails if the config has a blocking error or a profile cannot be enforced. Returns a warning if
/// OpenCode can start but would not load an installed bridge.
pub(crate) fn check_preconditions(
    files: &OverlayFs,
    options: &ResolveOptions,
    resolution: &Resolution,
    request: &LaunchRequest,
) -> Result<Option<String>> {
    let blockers = resolution.find_write_blockers(&files.env);
    if !blockers.is_empty() {
        let mut error = Error::user("OpenCode was not started");
        // `doctor --fix` cannot correct a flag or a variable.
        if blockers
            .iter()
            .any(|blocker| blocker.location.path().is_some())
        {
            error = error.with_hint("fix the errors above; `omos doctor --fix` may do it for you");
        }
        return Err(error.with_diagnostics(blockers));
    }

    let warning = check_bridge(files, resolution, request)?;

    if let Some(profile) = &options.profile
        && let Some(flag) = bridge::find_flag(request.host_arguments, &["--server", "--attach"])
    {
        let message = format!("profile `{profile}` cannot reach a server that is already running");
        let hint = format!("remove `{flag}`, or select the profile with `omos profile apply`");
        return Err(Error::user(message).with_hint(hint));
    }
    Ok(warning)
}

/// If OpenCode would not load the bridge, fails where an active profile needs it, and otherwise
/// returns a warning. A bridge that is absent or was edited gets no warning.
fn check_bridge(
    files: &OverlayFs,
    resolution: &Resolution,
    request: &LaunchRequest,
) -> Result<Option<String>> {
    let load_result = LoadFailure::check_arguments(resolution.version, request.host_arguments)
        .and_then(|()| bridge::check_loading(files, resolution.version));
    let Err(failure) = load_result else {
        return Ok(None);
    };
    let cause = failure.describe(&files.env);

    let profiles = &resolution.settings.profiles;
    if !request.is_dry_run
        && let Some(profile) = profiles.iter().find(|profile| profile.has_restrictions())
    {
        let name = &profile.name;
        let message = format!("profile `{name}` cannot be enforced without the bridge: {cause}");
        return Err(Error::user(message).with_hint(failure.help()));
    }

    if matches!(failure, LoadFailure::NotInstalled | LoadFailure::Edited) {
        return Ok(None);
    }
    Ok(Some(format!(
        "the guard is off: {cause}; {}",
        failure.help()
    )))
}
