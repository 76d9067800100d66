//! Finds the settings that only the oh-my-opencode-slim plugin implements.

use super::Config;
use super::schema::PLUGIN;
use crate::syntax::{KeyPath, Node};

/// The paths of those settings, with `.` between the keys.
const PLUGIN_ONLY_PATHS: &[&str] = &[
    "autoinvoke_skills",
    "backgroundJobs.childInputWakeKinds.permission",
    "backgroundJobs.orchestratorWake.publicationWakeMinIntervalMs",
    "backgroundJobs.orchestratorWake.wakeOnTerminalPublication",
    "backgroundJobs.pruneEvictedSessions",
    "backgroundJobs.stopConfirmationMs",
    "backgroundJobs.waitForUserGuard",
    "companion",
    "freshForIndependentWork",
    "interview.autoOpenBrowser",
    "interview.dashboard",
    "interview.port",
    "interview.printState",
    "multiplexer.cmux_tui_binary",
    "multiplexer.equalize_panes",
    "questionTimeoutMs",
];

/// The keys within a feature's section that can disable the feature.
const TOGGLE_KEYS: &[&str] = &["enabled", "type", "mode"];

/// The strings that disable a feature, as `false` does.
const DISABLING_VALUES: &[&str] = &["none", "off"];

impl Config {
    /// Returns the path and value of each plugin-only setting that the files enable or configure.
    pub(crate) fn find_plugin_only_settings(&self) -> Vec<(KeyPath, &Node)> {
        let mut settings = Vec::new();
        for path in PLUGIN_ONLY_PATHS {
            let keys: Vec<_> = path.split('.').collect();
            if let Some(node) = self.merged.get_path(&keys)
                && is_configured(node)
                && !self.is_feature_disabled(keys[0])
            {
                settings.push((KeyPath::from_iter(keys), node));
            }
        }
        settings
    }

    /// Whether a toggle in the top-level section `key`, or its default, disables that feature.
    fn is_feature_disabled(&self, key: &str) -> bool {
        TOGGLE_KEYS
            .iter()
            .filter_map(|toggle| PLUGIN.get_or_default(&self.merged, &[key, toggle]))
            .any(|toggle| is_disabling_value(&toggle))
    }
}

/// Whether `node` is neither an empty object nor a value that disables its feature.
fn is_configured(node: &Node) -> bool {
    !node.is_empty_object() && !is_disabling_value(node)
}

fn is_disabling_value(node: &Node) -> bool {
    node.as_bool() == Some(false)
        || node
            .as_str()
            .is_some_and(|text| DISABLING_VALUES.contains(&text))
}
