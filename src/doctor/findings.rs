//! Collects the diagnostics that the checks produce, each with its fixes.

use std::ffi::OsString;

use indexmap::IndexMap;

use super::fix::Fix;
use crate::diagnostic::{Check, Diagnostic};

/// A diagnostic and the fixes that together resolve it.
pub(crate) struct Finding {
    pub(crate) diagnostic: Diagnostic,
    pub(crate) fixes: Vec<Fix>,
}

/// A check that could not run.
pub(crate) struct SkippedCheck {
    pub(crate) check: &'static Check,
    pub(crate) reason: String,
}

#[derive(Default)]
pub(crate) struct Findings {
    /// In the order in which they were added.
    pub(crate) items: Vec<Finding>,
    pub(crate) skipped: Vec<SkippedCheck>,
}

impl Findings {
    pub(crate) fn add(&mut self, diagnostic: Diagnostic) {
        self.add_with_fixes(diagnostic, None);
    }

    pub(crate) fn extend(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        for diagnostic in diagnostics {
            self.add(diagnostic);
        }
    }

    /// Adds `diagnostic`, which is marked as fixable unless `fixes` is empty.
    pub(crate) fn add_with_fixes(
        &mut self,
        mut diagnostic: Diagnostic,
        fixes: impl IntoIterator<Item = Fix>,
    ) {
        let fixes: Vec<_> = fixes.into_iter().collect();
        diagnostic.is_fixable = !fixes.is_empty();
        self.items.push(Finding { diagnostic, fixes });
    }

    /// Adds `diagnostic`, with a fix that replaces `word` by its suggestion if `word` is a typo.
    pub(crate) fn add_typo(&mut self, diagnostic: Diagnostic, word: &str) {
        let fix = Fix::correct_typo(&diagnostic, word);
        self.add_with_fixes(diagnostic, fix);
    }

    /// Like [`Self::add_typo`], but adds `diagnostic` without a fix unless `is_fix_safe`.
    pub(crate) fn add_typo_if(&mut self, is_fix_safe: bool, diagnostic: Diagnostic, word: &str) {
        if is_fix_safe {
            self.add_typo(diagnostic, word);
        } else {
            self.add(diagnostic);
        }
    }

    /// Adds the findings of `other` with their fixes, passing each diagnostic through `transform`.
    pub(crate) fn append_mapped(
        &mut self,
        other: Self,
        transform: impl Fn(Diagnostic) -> Diagnostic,
    ) {
        for Finding { diagnostic, fixes } in other.items {
            self.items.push(Finding {
                diagnostic: transform(diagnostic),
                fixes,
            });
        }
    }

    /// Calls `run_check`, and merges those of its findings that have the same file and message into
    /// one finding with repeats. It is fixable only if each of them is.
    pub(crate) fn merge_repeats(&mut self, run_check: impl FnOnce(&mut Self)) {
        let mut unmerged = Self::default();
        run_check(&mut unmerged);

        let mut merged = IndexMap::<_, Finding>::new();
        for finding in unmerged.items {
            let key = (
                get_file_key(&finding.diagnostic),
                finding.diagnostic.message.clone(),
            );
            if let Some(first) = merged.get_mut(&key) {
                first.diagnostic.is_fixable &= finding.diagnostic.is_fixable;
                first
                    .diagnostic
                    .repeats
                    .push((finding.diagnostic.location, "also here".to_owned()));
                first.fixes.extend(finding.fixes);
            } else {
                merged.insert(key, finding);
            }
        }

        self.items.extend(merged.into_values());
        self.skipped.extend(unmerged.skipped);
    }

    /// Records that `check` could not run.
    pub(crate) fn skip_check(&mut self, check: &'static Check, reason: impl Into<String>) {
        self.skipped.push(SkippedCheck {
            check,
            reason: reason.into(),
        });
    }
}

/// Returns the path of `diagnostic` as bytes, which hash and compare faster than path components.
pub(crate) fn get_file_key(diagnostic: &Diagnostic) -> Option<OsString> {
    diagnostic.location.path().map(OsString::from)
}
