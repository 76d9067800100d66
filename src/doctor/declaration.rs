//! Declares checks together with the tags that control how their diagnostics are listed.

use crate::diagnostic::Check;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum CheckTag {
    /// The check finds a restriction that is not enforced, so it sorts first within a severity.
    Restriction,
    /// One cause, such as a missing skills directory, tends to produce many diagnostics, so those
    /// in one file are collapsed.
    Repetitive,
}

/// The checks that one module declares.
pub(crate) struct CheckGroup {
    pub(crate) checks: &'static [&'static Check],
    pub(crate) tags: &'static [(&'static Check, CheckTag)],
}

/// Declares a static for each row `CONSTANT = Severity "code" [Tag, ..], "summary", "explanation";`
/// and a [`CheckGroup`] named `GROUP` that lists them. The tags are optional.
macro_rules! declare_checks {
    ($(
        $constant:ident = $severity:ident $name:literal $([$($tag:ident),+])?,
        $summary:literal, $explanation:literal;
    )*) => {
        $crate::checks! { $($constant = $severity $name, $summary, $explanation;)* }

        pub(crate) static GROUP: $crate::doctor::declaration::CheckGroup =
            $crate::doctor::declaration::CheckGroup {
                checks: CHECKS,
                tags: &[$($($((&$constant, $crate::doctor::declaration::CheckTag::$tag),)+)?)*],
            };
    };
}

pub(super) use declare_checks;
