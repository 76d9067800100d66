//! Lets a line pass a secret to a local program without printing it, as `TOKEN=$(gh auth token) make`
//! does.

use std::mem;

use super::Classifier;
use crate::guard::Verdict;
use crate::guard::arg::{Arg, Origin};
use crate::guard::assessment::Assessment;
use crate::guard::shell::{Node, is_plain_text};
use crate::guard::word_list::WordList;

const LOGIN_PROGRAMS: WordList =
    WordList("docker podman buildah skopeo nerdctl helm oras crane gh");
/// The flags with which those programs read a credential from stdin.
const LOGIN_FLAGS: WordList = WordList("--password-stdin --with-token");
/// Programs that can print every variable.
const VARIABLE_PRINTERS: WordList = WordList("env printenv set export declare typeset envsubst");
/// Programs that print or send their arguments.
const ARGUMENT_DISCLOSERS: WordList = WordList(
    "curl wget http https xh nc ncat socat ssh dig nslookup python python3 node ruby perl awk jq",
);

/// Returns whether `node` is a command that logs in with the credential on its stdin.
pub(super) fn is_login_command(node: &Node) -> bool {
    let Node::Simple(command) = node else {
        return false;
    };
    let is_listed = |list: WordList, word| list.iter().any(|text| is_plain_text(word, text));
    command
        .words
        .first()
        .is_some_and(|word| is_listed(LOGIN_PROGRAMS, word))
        && command
            .words
            .iter()
            .any(|word| is_listed(LOGIN_FLAGS, word))
}

impl Classifier {
    /// Calls `assess` for commands whose output is captured. They may read a secret if they do
    /// nothing else. Returns the result of `assess`, and whether they read one.
    pub(super) fn capture_output<T>(&mut self, assess: impl FnOnce(&mut Self) -> T) -> (T, bool) {
        let outer_assessment = mem::take(&mut self.assessment);
        let was_captured = mem::replace(&mut self.state.is_output_captured, true);
        let result = assess(self);
        self.state.is_output_captured = was_captured;

        let mut assessment = mem::replace(&mut self.assessment, outer_assessment);
        let denial = assessment.deferred_denial.take();
        let has_secret = denial.is_some();
        match denial {
            Some(reason) if assessment.verdict == Verdict::Safe && !assessment.is_final => {
                self.captured_secret = Some(reason);
                self.mark_unsure("it passes a credential to a program");
            }
            Some(reason) => assessment.merge(Assessment::new(Verdict::Deny, reason)),
            None => {}
        }
        self.assessment.merge(assessment);
        (result, has_secret)
    }

    /// Records whether the program `name` may print or send a variable when it is given `args`.
    pub(super) fn check_variable_disclosure(&mut self, name: &str, args: &[Arg]) {
        let prints_variables = VARIABLE_PRINTERS.contains(name)
            && (name == "printenv"
                || args.iter().all(|arg| {
                    arg.is_one_of(&["-p", "-x", "-0"])
                        || (name == "env" && arg.parse_assignment().is_some())
                }));
        let sends_variable = ARGUMENT_DISCLOSERS.contains(name)
            && args.iter().any(|arg| arg.origin == Origin::Environment);
        self.assessment.may_disclose_variables |= prints_variables || sends_variable;
    }

    /// Denies a line that captures a secret and may also disclose a variable.
    pub(super) fn deny_disclosed_capture(&mut self) {
        if self.assessment.may_disclose_variables
            && let Some(reason) = self.captured_secret.take()
        {
            self.assessment
                .merge(Assessment::new(Verdict::Deny, reason));
        }
    }
}
