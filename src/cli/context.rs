//! The environment and the global options, from which a subcommand gets its files and its plan.

use std::cell::OnceCell;

use super::args::WriteArgs;
use crate::bridge;
use crate::env::Env;
use crate::error::Result;
use crate::fs::OverlayFs;
use crate::host::{DetectionMode, SearchScope, Version};
use crate::resolve::{self, ResolveOptions};
use crate::store::{self, Plan};

pub(super) struct Context {
    pub(super) env: Env,
    /// The value of `--host`.
    pub(super) requested_version: Option<Version>,
    host_version: OnceCell<HostVersion>,
}

/// The OpenCode version to target.
#[derive(Clone, Copy)]
pub(super) struct HostVersion {
    pub(super) version: Version,
    /// How the version was determined, such as `from --host`.
    pub(super) source: &'static str,
}

impl HostVersion {
    pub(super) fn to_label(self) -> String {
        let label = format!("OpenCode {} ({})", self.version, self.source);
        if let Some(notice) = self.version.describe_untested_release() {
            format!("{label}; {notice}")
        } else if let Some(number) = self.version.number() {
            format!("{label}, version {number}")
        } else {
            label
        }
    }
}

impl Context {
    pub(super) fn new(env: Env, requested_version: Option<Version>) -> Self {
        Self {
            env,
            requested_version,
            host_version: OnceCell::new(),
        }
    }

    /// Returns the file system for reading, after reverting any interrupted write.
    pub(super) fn open_files(&self) -> Result<OverlayFs> {
        store::recover_interrupted_plan(&self.env)?;
        Ok(OverlayFs::new(&self.env))
    }

    /// Like [`Self::begin_empty_plan`], with the update of each outdated bridge already staged.
    pub(super) fn begin_plan(&self, write_args: WriteArgs) -> Result<Plan> {
        let mut plan = self.begin_empty_plan(write_args)?;
        let host = self.detect_host(&plan.files, DetectionMode::AllowExecution);
        let search_scope = SearchScope::from_dir(&self.env, host.version, &self.env.cwd);
        bridge::update_outdated_scripts(&mut plan, &search_scope, host.version)?;
        Ok(plan)
    }

    /// Returns a preview for `--dry-run`, and otherwise a plan that holds the write lock.
    pub(super) fn begin_empty_plan(&self, write_args: WriteArgs) -> Result<Plan> {
        if write_args.dry_run {
            Ok(Plan::new_preview(self.open_files()?))
        } else {
            Plan::begin(&self.env)
        }
    }

    /// Returns the OpenCode version to target. Only the first call detects it, using `detection`.
    pub(super) fn detect_host(&self, files: &OverlayFs, detection: DetectionMode) -> HostVersion {
        *self.host_version.get_or_init(|| {
            let (version, source) = match self.requested_version {
                Some(version) => (version, "from --host"),
                None => resolve::detect_version(files, detection),
            };
            tracing::debug!(%version, source, "selected the OpenCode version");
            HostVersion { version, source }
        })
    }

    /// Returns the resolver options for the target version, with no preset or profile override.
    pub(super) fn build_options(&self, files: &OverlayFs) -> ResolveOptions {
        ResolveOptions::new(
            self.detect_host(files, DetectionMode::AllowExecution)
                .version,
        )
    }
}
