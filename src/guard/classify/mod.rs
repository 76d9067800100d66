//! Walks a script as the shell would, tracking `cd` and variables, and assesses each command.
//!
//! The `assess_*` methods of [`Classifier`] merge their verdict into its assessment, and return an
//! estimate of the standard output.

mod braces;
mod capture;
mod commands;
mod expand;
mod patterns;
mod variables;
mod wrapper_table;
mod wrappers;

use std::collections::HashMap;
use std::mem;

use super::arg::Arg;
use super::assessment::Assessment;
use super::call::{Call, Subject};
use super::paths::PathResolver;
use super::quote::quote_text;
use super::shell::{self, LoopVariable, Node, ParseError, Parser};
use super::{ExecContext, Policy};

/// The limit on commands that run one another, as in `sudo env nice ls`.
const MAX_WRAPPER_DEPTH: usize = 32;
/// The work budget for one line, in units of about one byte. Loops and variables multiply the
/// work, so every expanded word and byte is charged.
const MAX_WORK: usize = 4 << 20;
const WORK_PER_WORD: usize = 256;
const WORK_PER_VARIABLE: usize = 16;
/// The path that a process substitution expands to.
const PROCESS_SUBSTITUTION_PATH: &str = "/dev/fd/63";

/// The assessment of a whole line.
pub(super) struct LineAssessment {
    pub(super) assessment: Assessment,
    /// Whether a redirection writes to a file, even in a command that an allow pattern matches.
    pub(super) writes_by_redirect: bool,
}

impl From<Assessment> for LineAssessment {
    fn from(assessment: Assessment) -> Self {
        Self {
            assessment,
            writes_by_redirect: false,
        }
    }
}

/// Assesses the shell line `line`, and applies the command patterns of `policy`.
pub(super) fn assess_line(line: &str, context: &ExecContext, policy: &Policy) -> LineAssessment {
    let mut classifier = Classifier::new(context, policy.clone());
    let script = line.to_owned();
    let outcome = shell::run_with_timeout(move || {
        classifier.assess_script(&script, None);
        classifier.deny_disclosed_capture();
        LineAssessment {
            assessment: classifier.assessment,
            writes_by_redirect: classifier.writes_by_redirect,
        }
    });
    let mut result = outcome.unwrap_or_else(|error| Assessment::from_parse_error(error).into());

    // A pattern such as `curl * | sh` matches no single command, and a deny pattern must also
    // apply to a line that cannot be parsed.
    if let Some(denial) = patterns::match_deny_patterns(policy, line.trim()) {
        result.assessment.merge(denial);
    }
    result
}

/// The estimated text on stdin or stdout, or `None` if there is no estimate.
type Stream = Option<Arg>;

/// The state that a subshell gets a copy of.
#[derive(Clone)]
struct ShellState {
    resolver: PathResolver,
    /// The variables that the line has assigned.
    variables: HashMap<String, Arg>,
    /// The name of the function whose body is being assessed.
    current_function: Option<String>,
    is_in_loop: bool,
    is_in_background: bool,
    /// Whether stdout goes only to a variable, or to a program that logs in with it.
    is_output_captured: bool,
}

/// An abstract interpreter for one shell line.
struct Classifier {
    policy: Policy,
    parser: Parser,
    state: ShellState,
    assessment: Assessment,
    writes_by_redirect: bool,
    /// The reason to deny the line if it discloses a variable, once one holds a secret.
    captured_secret: Option<String>,
    wrapper_depth: usize,
    work_done: usize,
}

impl Classifier {
    fn new(context: &ExecContext, policy: Policy) -> Self {
        Self {
            policy,
            parser: Parser::default(),
            state: ShellState {
                resolver: PathResolver::new(context),
                variables: HashMap::new(),
                current_function: None,
                is_in_loop: false,
                is_in_background: false,
                is_output_captured: false,
            },
            assessment: Assessment::default(),
            writes_by_redirect: false,
            captured_secret: None,
            wrapper_depth: 0,
            work_done: 0,
        }
    }

    fn mark_unsure(&mut self, reason: impl Into<String>) {
        self.assessment.merge(Assessment::unsure(reason));
    }

    /// Runs `check` on a call of `subject` in the working directory, and merges its assessment.
    fn check_call(&mut self, subject: Subject, check: impl FnOnce(&mut Call)) {
        let mut call = Call::new(subject, &[], &self.state.resolver);
        call.is_output_captured = self.state.is_output_captured;
        check(&mut call);
        self.assessment.merge(call.assessment);
    }

    /// Charges `work` to the budget. Returns `false`, and marks the line unsure, if the budget or
    /// [`MAX_WRAPPER_DEPTH`] is exceeded.
    fn charge_work(&mut self, work: usize) -> bool {
        self.work_done += work;
        let is_within_limits =
            self.work_done <= MAX_WORK && self.wrapper_depth <= MAX_WRAPPER_DEPTH;
        if !is_within_limits {
            self.assessment
                .merge(Assessment::from_parse_error(ParseError::TooComplex));
        }
        is_within_limits
    }

    /// Returns a copy of the shell state, and charges its size to the budget.
    fn copy_state(&mut self) -> ShellState {
        let variables_size: usize = self
            .state
            .variables
            .iter()
            .map(|(name, value)| name.len() + value.text.len() + WORK_PER_VARIABLE)
            .sum();
        self.charge_work(WORK_PER_WORD + variables_size);
        self.state.clone()
    }

    /// Calls `assess`, and then discards its changes to the shell state.
    fn enter_subshell(&mut self, assess: impl FnOnce(&mut Self) -> Stream) -> Stream {
        let outer_state = self.copy_state();
        let stdout = assess(self);
        self.state = outer_state;
        stdout
    }

    /// Parses and assesses `text`. A parse error makes the line unsure.
    fn assess_script(&mut self, text: &str, stdin: Stream) -> Stream {
        match self.parser.parse_script(text) {
            Ok(script) => self.assess_node(&script, stdin),
            Err(error) => {
                self.assessment.merge(Assessment::from_parse_error(error));
                None
            }
        }
    }

    fn assess_node(&mut self, node: &Node, stdin: Stream) -> Stream {
        let stdin_length = stdin.as_ref().map_or(0, |stdin| stdin.text.len());
        if !self.charge_work(1 + stdin_length) {
            return None;
        }

        match node {
            Node::Simple(command) => self.assess_simple_command(command, stdin),
            Node::Sequence(nodes) => self.assess_sequence(nodes, &stdin),
            Node::Pipeline(stages)
                if let [sources @ .., last] = &stages[..]
                    && capture::is_login_command(last) =>
            {
                self.capture_output(|this| this.assess_pipeline(sources, stdin));
                self.enter_subshell(|this| this.assess_node(last, None))
            }
            Node::Pipeline(stages) => self.assess_pipeline(stages, stdin),
            Node::Branch(body) => self.enter_branch(|this| this.assess_node(body, stdin)),
            Node::Subshell(body) => self.enter_subshell(|this| this.assess_node(body, stdin)),
            Node::Background(body) => self.enter_subshell(|this| {
                this.state.is_in_background = true;
                this.assess_node(body, stdin)
            }),
            Node::Function { name, body } => {
                self.enter_subshell(|this| this.assess_function(name, body))
            }
            Node::Redirected(body, redirects) => {
                let stdin = self.assess_redirects(redirects).or(stdin);
                self.assess_node(body, stdin)
            }
            Node::Loop { variable, body } => self.enter_branch(|this| {
                this.assess_loop(variable.as_ref(), body);
                None
            }),
            Node::Words(words) => {
                self.expand_words(words);
                None
            }
        }
    }

    /// Assesses each of `nodes` with the same `stdin`, and returns the output of the last one.
    fn assess_sequence(&mut self, nodes: &[Node], stdin: &Stream) -> Stream {
        let mut stdout = None;
        for node in nodes {
            stdout = self.assess_node(node, stdin.clone());
        }
        stdout
    }

    fn assess_pipeline(&mut self, stages: &[Node], stdin: Stream) -> Stream {
        let mut stream = stdin;
        for stage in stages {
            stream = self.enter_subshell(|this| this.assess_node(stage, stream));
        }
        stream
    }

    /// Assesses the `body` of the function `name` at its definition, whether or not it is called.
    fn assess_function(&mut self, name: &str, body: &Node) -> Stream {
        self.mark_unsure(format!(
            "it defines the function {}, which may shadow a command",
            quote_text(name)
        ));
        self.state.current_function = Some(name.to_owned());
        self.state.is_in_background = false;
        self.assess_node(body, None)
    }

    fn assess_loop(&mut self, variable: Option<&LoopVariable>, body: &Node) {
        let was_in_loop = mem::replace(&mut self.state.is_in_loop, true);
        match variable {
            Some(variable) => self.assess_for_loop(variable, body),
            None => {
                self.assess_node(body, None);
            }
        }
        self.state.is_in_loop = was_in_loop;
    }

    /// Assesses `body` once for each value of `variable`, and at least once.
    fn assess_for_loop(&mut self, variable: &LoopVariable, body: &Node) {
        let values = self.expand_words(&variable.values);
        if values.is_empty() {
            self.assess_node(body, None);
            self.state.variables.remove(&variable.name);
        }
        for value in values {
            self.assign_variable(&variable.name, value);
            self.assess_node(body, None);
            // The next iteration is not a reassignment, and after the loop the value is unknown.
            self.state.variables.remove(&variable.name);
        }
    }
}
