//! The list of all checks, and the check that `doctor.allow` names only those.

use std::ptr;

use super::{files, host, permissions, references, team};
use crate::diagnostic::{Check, codes};
use crate::doctor::context::CheckContext;
use crate::doctor::declaration::{CheckGroup, CheckTag, declare_checks};
use crate::doctor::findings::Findings;
use crate::doctor::raw_config::iter_literals;

declare_checks! {
    UNKNOWN_CHECK = Warning "unknown-check",
        "`doctor.allow` names an unknown check",
        "The entry silences nothing. A finding shows its check's name in brackets.";
}

/// The checks that run while the config loads.
static RESOLVER_GROUP: CheckGroup = CheckGroup {
    checks: codes::CHECKS,
    tags: &[(&codes::ROUTING_WITHOUT_MENTION, CheckTag::Repetitive)],
};

/// A section of `docs/checks.md`.
struct Section {
    #[cfg_attr(not(test), expect(dead_code, reason = "a test generates the page"))]
    title: &'static str,
    groups: &'static [&'static CheckGroup],
}

static SECTIONS: &[Section] = &[
    Section {
        title: "Lost restrictions",
        groups: &[
            &host::frontmatter::GROUP,
            &permissions::dead_rules::GROUP,
            &permissions::overrides::GROUP,
            &permissions::actions::GROUP,
            &permissions::patterns::GROUP,
            &permissions::policies::GROUP,
            &permissions::plugin_bugs::GROUP,
            &permissions::pinned_release::GROUP,
            &files::url_rules::GROUP,
        ],
    },
    Section {
        title: "OpenCode's own files",
        groups: &[
            &host::invalid_values::GROUP,
            &host::keys::GROUP,
            &host::dropped_settings::GROUP,
            &host::duplicates::GROUP,
            &host::reminders::GROUP,
            &host::plugins::GROUP,
            &host::mcp_servers::GROUP,
            &host::skills::GROUP,
        ],
    },
    Section {
        title: "Dead config",
        groups: &[
            &files::locations::GROUP,
            &files::names::GROUP,
            &team::precedence::GROUP,
            &team::features::GROUP,
            &team::aliases::GROUP,
            &files::prompts::GROUP,
            &files::outputs::GROUP,
            &files::bridge::GROUP,
        ],
    },
    Section {
        title: "Broken references",
        groups: &[
            &references::agents::GROUP,
            &references::misspelled_agents::GROUP,
            &references::grants::GROUP,
            &references::models::GROUP,
            &references::model_support::GROUP,
            &files::missing_files::GROUP,
            &files::placeholders::GROUP,
            &GROUP,
        ],
    },
    Section {
        title: "Secrets and placeholders",
        groups: &[&files::secrets::GROUP],
    },
    Section {
        title: "Loading the team's config",
        groups: &[&RESOLVER_GROUP],
    },
];

fn iter_groups() -> impl Iterator<Item = &'static CheckGroup> + Clone {
    SECTIONS.iter().flat_map(|section| section.groups).copied()
}

/// Iterates over every check, in the order of `docs/checks.md`.
pub(crate) fn iter_checks() -> impl Iterator<Item = &'static Check> + Clone {
    iter_groups().flat_map(|group| group.checks).copied()
}

/// Whether `check` was declared with `tag`.
pub(crate) fn has_tag(check: &Check, tag: CheckTag) -> bool {
    iter_groups()
        .flat_map(|group| group.tags)
        .any(|(tagged_check, declared_tag)| ptr::eq(*tagged_check, check) && *declared_tag == tag)
}

/// Reports each item of `doctor.allow` that is not the code of a check.
pub(crate) fn check_silenced_codes(context: &CheckContext, findings: &mut Findings) {
    let Some(list) = context
        .resolution
        .settings
        .merged
        .get_path(&["doctor", "allow"])
    else {
        return;
    };
    for (name, item) in iter_literals(list) {
        if iter_checks().any(|check| check.name == name) {
            continue;
        }
        let diagnostic = UNKNOWN_CHECK
            .report_at(&item.origin, format!("there is no check called `{name}`"))
            .with_suggestion(name, iter_checks().map(|check| check.name), "delete it");
        findings.add_typo(diagnostic, name);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::fs;
    use std::path::Path;

    use super::*;

    const GENERATED_MARKER: &str =
        "<!-- The rest is generated from the checks: OMOS_BLESS=1 cargo test page_of_checks -->\n";

    /// Renders every check with its explanation as Markdown.
    fn render_sections() -> String {
        let mut markdown = String::new();
        for section in SECTIONS {
            markdown += &format!("\n## {}\n", section.title);
            for check in section.groups.iter().flat_map(|group| group.checks) {
                markdown += &format!(
                    "\n### `{}`\n\n**{}.** {}.\n\n{}\n",
                    check.name,
                    check.severity.name(),
                    check.summary,
                    check.explanation
                );
            }
        }
        markdown
    }

    #[test]
    fn check_codes_are_unique_and_well_formed() {
        let mut codes = HashSet::new();
        for check in iter_checks() {
            let code = check.name;
            assert!(codes.insert(code), "{code} is declared twice");
            assert!(
                code.bytes()
                    .all(|byte| byte.is_ascii_lowercase() || byte == b'-'),
                "{code}"
            );
            assert!(check.explanation.ends_with('.'), "{code}");
            assert!(!check.summary.ends_with('.'), "{code}");
        }
        assert!(codes.contains("dead-rule"));
    }

    #[test]
    fn page_of_checks_matches_declarations() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/checks.md");
        let actual = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
        let (introduction, _) = actual.split_once(GENERATED_MARKER).unwrap();
        let expected = format!("{introduction}{GENERATED_MARKER}{}", render_sections());

        #[allow(clippy::disallowed_methods)]
        if std::env::var_os("OMOS_BLESS").is_some() {
            fs::write(path, expected).unwrap();
            return;
        }
        assert!(
            actual == expected,
            "docs/checks.md is stale; run `OMOS_BLESS=1 cargo test page_of_checks`"
        );
    }
}
