//! Looks up the defined and the active profiles.

use indexmap::IndexMap;

use crate::bridge;
use crate::config::Settings;
use crate::config::profile::{self, NO_PROFILE, Profile};
use crate::diagnostic::format_suggestion;
use crate::error::{Error, Result};
use crate::fs::OverlayFs;
use crate::host::{SearchScope, Version};
use crate::syntax::Origin;

/// The profiles that a search scope defines, whether active or not.
pub(crate) struct ProfileSet {
    pub(crate) settings: Settings,
    pub(crate) profiles: IndexMap<String, Profile>,
}

impl ProfileSet {
    pub(crate) fn load(files: &OverlayFs, search_scope: &SearchScope) -> Self {
        let settings = Settings::load(files, search_scope, None);
        let mut profiles = IndexMap::new();
        for (name, definition) in profile::load_definitions(files, search_scope, &settings.layers) {
            let profile = Profile::new(&files.env, &name, definition, Origin::DEFAULT);
            profiles.insert(profile.name.clone(), profile);
        }
        // A project cannot redefine the profile that the user selected, so the active definition
        // replaces the merged one.
        for profile in settings.profiles.iter().rev() {
            profiles.insert(profile.name.clone(), profile.clone());
        }
        Self { settings, profiles }
    }

    pub(crate) fn is_active(&self, name: &str) -> bool {
        self.settings
            .profiles
            .iter()
            .any(|profile| profile.name == name)
    }

    /// The active profile that the nearest layer selects.
    pub(crate) fn nearest_active(&self) -> Option<&Profile> {
        self.settings.profiles.last()
    }

    /// Returns the profile `name`, or the nearest active one for `None`. Fails if there is none.
    pub(crate) fn get_profile(&self, name: Option<&str>) -> Result<&Profile> {
        match name {
            Some(NO_PROFILE) => Err(Error::user("`none` is not a profile, and sets no limits")
                .with_hint("see `omos profile list`")),
            Some(name) => self
                .profiles
                .get(name)
                .ok_or_else(|| self.build_unknown_error(name)),
            None => self.nearest_active().ok_or_else(|| {
                Error::user("no profile is active").with_hint("name one from `omos profile list`")
            }),
        }
    }

    /// The error includes the errors in the settings, because an invalid file may define `name`.
    pub(super) fn build_unknown_error(&self, name: &str) -> Error {
        let known_names = self.profiles.keys().map(String::as_str).chain([NO_PROFILE]);
        let diagnostics = self.settings.diagnostics.iter();
        Error::user(format!("there is no profile `{name}`"))
            .with_hint(format_suggestion(name, known_names))
            .with_diagnostics(
                diagnostics
                    .filter(|diagnostic| diagnostic.is_error())
                    .cloned(),
            )
    }
}

/// Returns the key and the description of each `policy` rule of `profile` that omos enforces.
pub(crate) fn list_enforced_policies(profile: &Profile) -> Vec<(&'static str, String)> {
    let mut policies = Vec::new();
    if profile.is_report_only() {
        let description = "Only tools and commands that provably change nothing may run.";
        policies.push(("reportOnly", description.to_owned()));
    }
    if profile.allows_safe_calls() {
        policies.push((
            "allowSafeCalls",
            "It does not ask about a shell line that only reads.".to_owned(),
        ));
    }
    if profile.protects_env_files() {
        policies.push(("allowEnvEdit", "No `.env` file may be changed.".to_owned()));
    }
    policies
}

/// Explains why an active profile is only partly enforced, if OpenCode does not load the bridge.
pub(crate) fn describe_enforcement_gap(files: &OverlayFs, version: Version) -> Option<String> {
    let failure = bridge::check_loading(files, version).err()?;
    Some(format!(
        "{}, so only the generated rules enforce this profile; {}",
        failure.describe(&files.env),
        failure.help()
    ))
}
