//! Sorts, deduplicates and collapses findings for display.

use std::collections::HashSet;
use std::ffi::OsString;

use indexmap::IndexMap;

use super::checks::registry::has_tag;
use super::declaration::CheckTag;
use super::findings::{Finding, get_file_key};
use crate::diagnostic::Diagnostic;

/// The number of findings of a repetitive check in one file from which they are collapsed.
const MIN_COLLAPSED_COUNT: usize = 3;

/// Sorts `findings` by severity, then lost restrictions first, then by location. Removes duplicates
/// and collapses those of repetitive checks.
pub(crate) fn order_findings(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_cached_key(|Finding { diagnostic, .. }| {
        let is_restriction = has_tag(diagnostic.check, CheckTag::Restriction);
        (
            diagnostic.severity,
            !is_restriction,
            get_location_key(diagnostic),
        )
    });

    // Two checks that suggest the same word at one location have found the same mistake.
    let mut seen = HashSet::new();
    findings.retain(|Finding { diagnostic, .. }| {
        let text = diagnostic
            .suggestion
            .as_ref()
            .unwrap_or(&diagnostic.message);
        seen.insert((get_location_key(diagnostic), text.clone()))
    });

    collapse_repetitive(findings)
}

/// Returns the file and the byte offset of `diagnostic`.
fn get_location_key(diagnostic: &Diagnostic) -> (Option<OsString>, Option<usize>) {
    (
        get_file_key(diagnostic),
        diagnostic.location.span().map(|span| span.start),
    )
}

/// Replaces the findings of one repetitive check in one file by the first of them, with the rest as
/// repeats. A finding with a suggestion is never collapsed.
fn collapse_repetitive(findings: Vec<Finding>) -> Vec<Finding> {
    let mut groups = IndexMap::<_, Vec<Finding>>::new();
    for (index, finding) in findings.into_iter().enumerate() {
        let diagnostic = &finding.diagnostic;
        let is_collapsible =
            diagnostic.suggestion.is_none() && has_tag(diagnostic.check, CheckTag::Repetitive);
        let unique_id = (!is_collapsible).then_some(index);
        let key = (
            diagnostic.check.name,
            diagnostic.severity,
            get_file_key(diagnostic),
            unique_id,
        );
        groups.entry(key).or_default().push(finding);
    }

    for group in groups.values_mut() {
        if group.len() < MIN_COLLAPSED_COUNT {
            continue;
        }
        let remaining = group.split_off(1);
        let first = &mut group[0].diagnostic;
        first.message += &format!(" (and {} more like it)", remaining.len());
        for Finding { diagnostic, .. } in remaining {
            first
                .repeats
                .push((diagnostic.location, diagnostic.message));
            first.repeats.extend(diagnostic.repeats);
        }
    }
    groups.into_values().flatten().collect()
}
