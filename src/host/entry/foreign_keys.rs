//! The keys of an agent entry that v2 reads only in the other version's section.

use std::borrow::Cow;

use crate::host::{HostFile, SourceFormat, Version};
use crate::syntax::Node;

/// The keys that v2 ignores under `agents`, each with the key that it reads there.
const V1_KEYS: &[(&str, &str)] = &[
    ("permission", "permissions"),
    ("tools", "permissions"),
    ("prompt", "system"),
    ("disable", "disabled"),
    ("maxSteps", "steps"),
    ("variant", "model"),
    ("temperature", "request.body"),
    ("top_p", "request.body"),
    ("options", "request.body"),
];

/// The keys that v2 takes for provider options under `agent` and `mode`, each with the key that it
/// reads there.
const V2_KEYS: &[(&str, &str)] = &[
    ("permissions", "permission"),
    ("system", "prompt"),
    ("disabled", "disable"),
];

impl HostFile {
    /// Returns the keys that `version` ignores in an agent entry under this file's top-level
    /// `section_key`, each with the key that it reads instead.
    pub(crate) fn list_foreign_agent_keys(
        &self,
        section_key: &str,
        version: Version,
    ) -> &'static [(&'static str, &'static str)] {
        if !version.reads_v2_syntax() || matches!(self.format, SourceFormat::Markdown(_)) {
            &[]
        } else if section_key == "agents" {
            V1_KEYS
        } else {
            V2_KEYS
        }
    }
}

/// Returns `entry` without `foreign_keys`.
pub(super) fn remove_foreign_keys<'a>(
    entry: &'a Node,
    foreign_keys: &[(&str, &str)],
) -> Cow<'a, Node> {
    let mut entry = Cow::Borrowed(entry);
    for (key, _) in foreign_keys {
        if entry.get(key).is_some() {
            entry.to_mut().remove(key);
        }
    }
    entry
}
