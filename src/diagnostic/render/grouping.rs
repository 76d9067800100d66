//! Groups the diagnostics that have one cause, so that a report explains each cause once.

use indexmap::IndexMap;
use itertools::Itertools;

use crate::diagnostic::Diagnostic;

/// The number of other messages that a group lists. Any further ones are only counted.
const MAX_LISTED_MESSAGES: usize = 8;

/// Diagnostics with the same check, severity, consequence and help.
pub(super) struct DiagnosticGroup<'a> {
    pub(super) first: &'a Diagnostic,
    /// The members to list after `first`, each with a message of its own.
    pub(super) listed: Vec<&'a Diagnostic>,
    /// The number of locations besides the primary ones of `first` and `listed`.
    pub(super) unlisted_count: usize,
}

impl<'a> DiagnosticGroup<'a> {
    /// Creates the group of `members`, which must not be empty.
    fn new(members: &[&'a Diagnostic]) -> Self {
        let listed: Vec<_> = members
            .iter()
            .copied()
            .unique_by(|diagnostic| &diagnostic.message)
            .skip(1)
            .take(MAX_LISTED_MESSAGES)
            .collect();
        let repeat_count: usize = members.iter().map(|member| member.repeats.len()).sum();
        Self {
            first: members[0],
            unlisted_count: members.len() - 1 - listed.len() + repeat_count,
            listed,
        }
    }
}

/// Groups `diagnostics` by cause, in the order of each group's first member.
pub(super) fn group_by_cause<'a>(
    diagnostics: impl IntoIterator<Item = &'a Diagnostic>,
) -> Vec<DiagnosticGroup<'a>> {
    let mut members_by_cause = IndexMap::<_, Vec<_>>::new();
    for diagnostic in diagnostics {
        let cause = (
            diagnostic.check.name,
            diagnostic.severity,
            &diagnostic.consequence,
            &diagnostic.help,
        );
        members_by_cause.entry(cause).or_default().push(diagnostic);
    }
    members_by_cause
        .values()
        .map(|members| DiagnosticGroup::new(members))
        .collect()
}
