//! Reports a release that OpenCode cannot load, or that omos has no facts about.

use super::{InstalledPlugin, PluginRelease};
use crate::diagnostic::{Diagnostic, Location, codes};
use crate::host::{Host, Version};
use crate::syntax::Origin;

impl InstalledPlugin {
    /// Returns the problems with running this release on `host`.
    pub(crate) fn check_release(&self, host: &Host) -> Vec<Diagnostic> {
        [
            self.check_host_version(host.version),
            self.check_known_release(),
            self.check_blocker(),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    fn check_host_version(&self, host: Version) -> Option<Diagnostic> {
        let release = self.release;
        let minimum = release.find_unmet_minimum(host)?;
        let message = format!(
            "plugin {release} needs OpenCode {minimum} or later, but this is OpenCode {}",
            host.to_exact_string()
        );
        let help = format!(
            "upgrade OpenCode, pin the plugin to {}, or run `omos install --replace-plugin`",
            PluginRelease::find_newest_for_host(host)
        );
        let diagnostic = codes::INCOMPATIBLE_PLUGIN.report_at(self.get_location(), message);
        Some(
            diagnostic
                .with_consequence("OpenCode starts without the plugin")
                .with_help(help),
        )
    }

    fn check_blocker(&self) -> Option<Diagnostic> {
        let diagnostic = codes::BLOCKED_PLUGIN
            .report_at(
                self.blocker.as_ref()?,
                "this setting keeps the plugin from loading",
            )
            .with_related(self.get_location(), "registered here")
            .with_consequence("OpenCode starts without the team")
            .with_help("delete one of the two, or run `omos install --replace-plugin`");
        Some(diagnostic)
    }

    fn check_known_release(&self) -> Option<Diagnostic> {
        let release = self.release;
        let (comparison, closest, help) = if release > PluginRelease::NEWEST {
            ("newer", PluginRelease::NEWEST, "upgrade omos")
        } else if release < PluginRelease::OLDEST {
            ("older", PluginRelease::OLDEST, "upgrade the plugin")
        } else {
            return None;
        };
        let message = format!(
            "plugin {release} is {comparison} than any release that omos was tested on, so omos \
             describes {closest}"
        );
        Some(
            codes::UNTESTED_PLUGIN
                .report_at(self.get_location(), message)
                .with_help(help),
        )
    }

    fn get_location(&self) -> Location {
        let origin = self.entry.as_ref().map(|entry| entry.origin.clone());
        origin.unwrap_or(Origin::BuiltIn("--plugin-version")).into()
    }
}
