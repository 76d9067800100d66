//! The settings and the guard with which tool calls and permission checks are evaluated.

use std::borrow::Cow;
use std::cell::OnceCell;

use super::guard::Guard;
use crate::config::model::{AgentRuntimeConfig, GuardConfig, SettingsValues};
use crate::config::profile::Profile;
use crate::config::{Config, Settings};
use crate::env::Env;
use crate::fs::OverlayFs;
use crate::host::{Host, SearchScope, Version};
use crate::plugin::Loader;
use crate::redact::Redactor;
use crate::resolve::{Resolution, ResolveOptions};

/// Evaluates the bridge's events for one working directory.
///
/// One is loaded for each tool call, so it reads only `omos.jsonc` up front and builds no team.
pub(crate) struct Evaluator<'a> {
    files: &'a OverlayFs,
    search_scope: SearchScope,
    settings: Cow<'a, Settings>,
    /// The team, if the caller has already resolved it.
    resolution: Option<&'a Resolution>,
    pub(super) version: Version,
    pub(crate) guard: Guard,
    /// Loaded on first use, since that searches the project for `.env` files.
    pub(super) redactor: OnceCell<Redactor>,
}

impl<'a> Evaluator<'a> {
    /// Loads the settings that apply to `version` in the working directory of `files`.
    pub(crate) fn load(files: &'a OverlayFs, version: Version) -> Self {
        let search_scope = SearchScope::from_dir(&files.env, version, &files.env.cwd);
        let settings = Settings::load(files, &search_scope, None);
        Self {
            guard: Guard::new(&files.env, &settings),
            files,
            search_scope,
            settings: Cow::Owned(settings),
            resolution: None,
            redactor: OnceCell::new(),
            version,
        }
    }

    /// Creates the evaluator for the settings and the team of `resolution`.
    pub(super) fn from_resolution(files: &'a OverlayFs, resolution: &'a Resolution) -> Self {
        Self {
            guard: Guard::new(&files.env, &resolution.settings),
            files,
            search_scope: resolution.search_scope.clone(),
            settings: Cow::Borrowed(&resolution.settings),
            resolution: Some(resolution),
            redactor: OnceCell::new(),
            version: resolution.version,
        }
    }

    pub(crate) fn settings(&self) -> &SettingsValues {
        &self.settings.values
    }

    pub(super) fn guard_config(&self) -> &GuardConfig {
        &self.settings.values.guard
    }

    pub(crate) fn has_classifier(&self) -> bool {
        self.guard_config().classifier.is_some()
    }

    pub(super) fn load_host(&self) -> Host {
        Host::load(self.files, self.version, &self.search_scope)
    }

    pub(super) fn load_resolution(&self) -> Cow<'a, Resolution> {
        match self.resolution {
            Some(resolution) => Cow::Borrowed(resolution),
            None => Cow::Owned(Resolution::load_for_cwd(
                self.files,
                &ResolveOptions::new(self.version),
            )),
        }
    }

    pub(super) fn env(&self) -> &Env {
        &self.files.env
    }

    /// The active profiles.
    pub(super) fn profiles(&self) -> &[Profile] {
        &self.settings.profiles
    }

    /// A classifier implies `autoAllow`, since it approves calls that are less certain.
    pub(super) fn is_auto_allow_enabled(&self) -> bool {
        self.guard_config().auto_allow || self.has_classifier()
    }

    /// Whether `guard.autoAllow` applies to `agent`.
    pub(super) fn is_auto_allowed(&self, agent: &str) -> bool {
        self.is_auto_allow_enabled() && self.may_skip_prompts(agent)
    }

    /// Whether `agent` is known, and no file sets `safe_commands: none` for it.
    pub(super) fn may_skip_prompts(&self, agent: &str) -> bool {
        !agent.is_empty()
            && !self.is_excluded_by_settings(agent)
            && !self.is_excluded_by_host_config(agent)
    }

    /// Whether `omos.jsonc` excludes `agent`, which may be a display name, from `autoAllow`.
    fn is_excluded_by_settings(&self, agent: &str) -> bool {
        let entries = &self.settings.values.agents;
        entries.iter().any(|(name, entry)| {
            entry.disables_auto_allow && (name == agent || self.has_display_name(name, agent))
        })
    }

    /// Whether an `opencode.json` entry or a Markdown file excludes `agent` from `autoAllow`.
    fn is_excluded_by_host_config(&self, agent: &str) -> bool {
        self.load_host().agent_entries().any(|entry| {
            entry.name == agent && AgentRuntimeConfig::new(entry.raw).disables_auto_allow
        })
    }

    /// Whether the team's config gives the agent `name` this `display_name`.
    fn has_display_name(&self, name: &str, display_name: &str) -> bool {
        let config = Config::load(
            self.files,
            self.version,
            Loader::Native,
            &self.search_scope,
            None,
        );
        let entry = config.values.agents.get(name);
        entry
            .and_then(|entry| entry.display_name.as_ref())
            .is_some_and(|configured_name| configured_name.value == display_name)
    }
}
