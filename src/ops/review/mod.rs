//! Has an agent judge changes. Anything other than a verdict is an error, never a pass.

mod reviewer;

use std::time::Duration;

use self::reviewer::{Reply, Reviewer};
use crate::error::{Error, Result};
use crate::fs::OverlayFs;
use crate::host::ModelRef;
use crate::policy::Evaluator;
use crate::process::Interrupt;
use crate::redact::mask_literal_secrets;
use crate::resolve::ResolveOptions;
use crate::review::{ChangeSet, Judgment, scan_for_leaks, split_diff};

/// The size of the parts of a diff that a model could not review whole: about 50,000 tokens.
const PART_BYTES: usize = 200_000;

pub(crate) struct ReviewOptions {
    /// `None` selects the oracle's model.
    pub(crate) model: Option<ModelRef>,
    /// The time limit of gitleaks, and of each run of OpenCode.
    pub(crate) timeout: Duration,
    pub(crate) interrupt: Interrupt,
}

pub(crate) enum ReviewOutcome {
    /// There is no change, so no request was made.
    Empty,
    /// gitleaks printed this report and did not accept the changes, so no request was made.
    Leak(String),
    Judged {
        judgment: Judgment,
        /// Whether a secret was masked, so that the reviewer could not read files.
        has_masked_secrets: bool,
    },
}

/// Reviews `changes`. Fails on a timeout, an error of Git or OpenCode, or a reply with no verdict.
pub(crate) fn review_changes(
    files: &OverlayFs,
    options: &ResolveOptions,
    review_options: &ReviewOptions,
    changes: &ChangeSet,
) -> Result<ReviewOutcome> {
    let diff = changes.read_diff(&files.env.cwd)?;
    // A secret that one commit adds and the next removes is in no combined diff.
    if let Some(report) = scan_for_leaks(
        &files.env,
        changes,
        review_options.timeout,
        &review_options.interrupt,
    )? {
        return Ok(ReviewOutcome::Leak(report));
    }
    if diff.is_empty() {
        return Ok(ReviewOutcome::Empty);
    }

    let redacted_diff = Evaluator::load(files, options.version)
        .build_redactor()
        .redact_text(&diff);
    // Each file is masked alone, so that a key without an end marker hides no later file.
    let masked_diff: String = redacted_diff
        .split_inclusive("\ndiff --")
        .map(mask_literal_secrets)
        .collect();
    // The changed files still hold what was masked.
    let has_masked_secrets = masked_diff != diff;
    let reviewer = Reviewer::new(files, options, review_options, !has_masked_secrets)?;

    let judgment = match reviewer.request_verdict(&masked_diff, "this change")? {
        Reply::Verdict(judgment) => judgment,
        Reply::Inconclusive(_) if masked_diff.len() > PART_BYTES => {
            review_parts(&reviewer, &masked_diff)?
        }
        Reply::Inconclusive(cause) => return Err(Error::fatal(cause)),
    };
    Ok(ReviewOutcome::Judged {
        judgment,
        has_masked_secrets,
    })
}

/// Reviews `diff` in parts, since its size may be why it got no verdict. Every part must pass.
fn review_parts(reviewer: &Reviewer, diff: &str) -> Result<Judgment> {
    let parts = split_diff(diff, PART_BYTES);
    let mut is_pass = true;
    let mut sections = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        let label = format!("part {} of {}", index + 1, parts.len());
        match reviewer.request_verdict(
            part,
            &format!("{label} of a change; others review the rest"),
        )? {
            Reply::Verdict(judgment) => {
                is_pass &= judgment.is_pass;
                sections.push(format!("In {label}:\n{}", judgment.findings));
            }
            Reply::Inconclusive(cause) => return Err(Error::fatal(cause).with_context(label)),
        }
    }
    Ok(Judgment {
        is_pass,
        findings: sections.join("\n\n"),
    })
}
