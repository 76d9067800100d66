//! The environment in which an event is handled, and the channel back to the bridge.

use std::time::Duration;

use super::protocol::{Envelope, PermissionRequest};
use crate::bridge::{self, HEADLESS_VARIABLE, RUN_VARIABLE, WrittenTeam};
use crate::config::profile;
use crate::env::{DISABLE_VARIABLE, Env, PRESET_VARIABLE};
use crate::fs::OverlayFs;
use crate::host::Version;
use crate::policy::Evaluator;
use crate::resolve::{Resolution, ResolveOptions};

/// The bridge, while it waits for the reply to a long-running event.
pub(crate) trait Caller {
    /// Has OpenCode check `request`, which may prompt the user, and returns whether it is granted
    /// within `timeout`.
    fn request_permission(&self, request: &PermissionRequest, timeout: Option<Duration>) -> bool;

    /// Shows `title` as the current activity of the tool call.
    fn report_progress(&self, title: &str);

    /// Whether the call was cancelled, or OpenCode has exited.
    fn is_disconnected(&self) -> bool;
}

/// The files, variables and OpenCode version that apply to one event.
pub(super) struct HookContext {
    /// The files, in an environment without the overlay of `omos run`.
    pub(super) files: OverlayFs,
    pub(super) version: Version,
    /// Whether the bridge can apply a live team.
    pub(super) is_live_bridge: bool,
    /// The value of `OMOS_PROFILE` in the background service's environment, which is not applied.
    pub(super) ignored_profile: Option<String>,
    /// The preset and disable variables in that environment, which are not applied either.
    pub(super) ignored_variables: Vec<&'static str>,
    /// The preset that the session has selected for itself.
    pub(super) session_preset: Option<String>,
    /// The environment with the overlay of `omos run`, if it has one.
    overlaid_env: Option<Env>,
}

impl HookContext {
    /// Creates the context of `envelope`, without the variables of `process_env` that do not apply
    /// to its session.
    pub(super) fn new(process_env: &Env, envelope: &Envelope) -> Self {
        let mut env = process_env.clone();
        env.cwd = env.to_absolute_path(&envelope.directory);

        let mut ignored_profile = None;
        let mut ignored_variables = Vec::new();
        if envelope.is_service {
            ignored_profile = env
                .non_empty_var(profile::PROFILE_VARIABLE)
                .map(str::to_owned);
            ignored_variables = env.list_team_variables();
            env = remove_team_variables(env)
                .with_var(profile::PROFILE_VARIABLE, "")
                .with_var(RUN_VARIABLE, "")
                .with_var(HEADLESS_VARIABLE, "");
        }

        let original_env = bridge::remove_run_overlay(&env);
        Self {
            files: OverlayFs::new(original_env.as_ref().unwrap_or(&env)),
            version: envelope.host,
            is_live_bridge: envelope.is_live_bridge,
            session_preset: envelope.preset.clone(),
            ignored_profile,
            ignored_variables,
            overlaid_env: original_env.is_some().then_some(env),
        }
    }

    pub(super) fn env(&self) -> &Env {
        &self.files.env
    }

    /// Whether omos builds the team of `resolution`, and the bridge can run its tools and hooks.
    pub(super) fn runs_native_team(&self, resolution: &Resolution) -> bool {
        self.is_live_bridge && bridge::has_native_team(resolution)
    }

    /// Loads what a verdict needs, which is much less than [`Self::resolve_files`] reads.
    pub(super) fn load_evaluator(&self) -> Evaluator<'_> {
        Evaluator::load(&self.files, self.version)
    }

    pub(super) fn resolve_files(&self, files: &OverlayFs) -> Resolution {
        Resolution::load_for_cwd(files, &ResolveOptions::new(self.version))
    }

    /// Resolves the team of `preset`. Returns `None` if the config has errors with it.
    pub(super) fn resolve_preset(&self, preset: &str) -> Option<Resolution> {
        let options = ResolveOptions {
            preset: Some(preset.to_owned()),
            ..ResolveOptions::new(self.version)
        };
        let resolution = Resolution::load_for_cwd(&self.files, &options);
        let is_usable = resolution.config.resolve_preset(preset).is_some()
            && resolution.find_write_blockers(self.env()).is_empty();
        is_usable.then_some(resolution)
    }

    /// Resolves the team of the generated config, which ignores the preset and disable variables.
    /// Returns `None` if neither is set, or if `omos run` has applied them.
    pub(super) fn resolve_without_variables(&self) -> Option<Resolution> {
        let env = self.env();
        if env.list_team_variables().is_empty() || env.is_flag_enabled(RUN_VARIABLE) {
            return None;
        }
        Some(self.resolve_files(&OverlayFs::new(&remove_team_variables(env.clone()))))
    }

    /// Loads the team that OpenCode builds by itself in the search scope of `resolution`.
    pub(super) fn load_written_team(&self, resolution: &Resolution) -> WrittenTeam {
        match &self.overlaid_env {
            Some(env) => WrittenTeam::load(&OverlayFs::new(env), resolution),
            None => WrittenTeam::load(&self.files, resolution),
        }
    }
}

fn remove_team_variables(env: Env) -> Env {
    env.with_var(PRESET_VARIABLE, "")
        .with_var(DISABLE_VARIABLE, "")
}
