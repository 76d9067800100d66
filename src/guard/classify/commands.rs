//! Assesses simple commands: their assignments, their redirections and the program that they run.

use std::mem;

use super::braces::expand_braces;
use super::patterns::{match_allow_patterns, match_deny_patterns};
use super::wrapper_table::Wrapper;
use super::{Classifier, PROCESS_SUBSTITUTION_PATH, Stream};
use crate::guard::arg::{Arg, Origin};
use crate::guard::call::{Call, Subject};
use crate::guard::programs::{self, FindExpression};
use crate::guard::shell::{Assignment, Redirect, RedirectKind, SimpleCommand, is_plain_text};
use crate::guard::word_list::WordList;

/// Directories in which a program is trusted to be the one that its name suggests.
const STANDARD_BIN_DIRECTORIES: WordList =
    WordList("/bin/ /usr/bin/ /usr/local/bin/ /opt/homebrew/bin/");
/// Redirection targets that are not regular files.
const HARMLESS_TARGETS: &[&str] = &[
    "/dev/null",
    "/dev/stdout",
    "/dev/stderr",
    "/dev/fd/1",
    "/dev/fd/2",
    PROCESS_SUBSTITUTION_PATH,
];

impl Classifier {
    pub(super) fn assess_simple_command(
        &mut self,
        command: &SimpleCommand,
        stdin: Stream,
    ) -> Stream {
        let is_export = command
            .words
            .first()
            .is_some_and(|word| is_plain_text(word, "export"));
        let args = if is_export {
            let (mut args, has_secret) =
                self.capture_output(|this| this.expand_words(&command.words));
            for arg in args.iter_mut().skip(1).filter(|_| has_secret) {
                arg.origin = Origin::Environment;
            }
            args
        } else {
            self.expand_words(&command.words)
        };

        // Assignments before a program stay in its command line, as they would after `env`.
        let mut argv = Vec::new();
        for Assignment { name, value } in &command.assignments {
            let (mut value, has_secret) = self.capture_output(|this| this.expand_word(value));
            value.is_glob = false;
            value.may_split = false;
            if has_secret {
                value.origin = Origin::Environment;
            }
            if args.is_empty() {
                self.assign_variable(name, value);
            } else {
                argv.push(value.with_text(format!("{name}={}", value.text)));
            }
        }
        argv.extend(args);

        let stdin = self.assess_redirects(&command.redirects).or(stdin);
        self.assess_argv(&argv, stdin)
    }

    /// Assesses `redirects`, and returns the text that they supply on stdin.
    pub(super) fn assess_redirects(&mut self, redirects: &[Redirect]) -> Stream {
        let mut stdin = None;
        for redirect in redirects {
            let target = self.expand_word(&redirect.target);
            match redirect.kind {
                RedirectKind::InlineInput => {
                    self.check_call(Subject::Redirection, |call| call.check_print(&target));
                    stdin = Some(target);
                }
                RedirectKind::Read => {
                    for file in expand_braces(target) {
                        self.check_call(Subject::Redirection, |call| call.check_read(&file));
                    }
                }
                // A captured secret could be sent to stderr.
                _ if self.state.is_output_captured
                    && target.is_one_of(&["2", "/dev/stderr", "/dev/fd/2"]) =>
                {
                    self.mark_unsure("it redirects captured output");
                }
                kind if is_harmless_output(kind, &target) => {}
                RedirectKind::Append => {
                    self.writes_by_redirect = true;
                    self.check_call(Subject::Redirection, |call| call.check_edit(&target));
                }
                RedirectKind::Overwrite | RedirectKind::Duplicate => {
                    self.writes_by_redirect = true;
                    self.check_call(Subject::Redirection, |call| call.check_overwrite(&target));
                }
            }
        }
        stdin
    }

    /// Assesses the expanded command `argv`, which the shell or a wrapper runs. If one of the
    /// user's patterns applies to the command, it replaces the command's assessment.
    pub(super) fn assess_argv(&mut self, argv: &[Arg], stdin: Stream) -> Stream {
        let program = argv.first()?;
        let text = Arg::join(argv).text;
        if !self.charge_work(text.len()) {
            return None;
        }

        let outer_assessment = mem::take(&mut self.assessment);
        self.wrapper_depth += 1;
        let stdout = self.assess_invocation(program, &argv[1..], stdin);
        self.wrapper_depth -= 1;
        let command_assessment = mem::replace(&mut self.assessment, outer_assessment);

        let text_without_directory = [program.file_name(), &text[program.text.len()..]].concat();
        let home = &self.state.resolver.home;
        let pattern_assessment = match_deny_patterns(&self.policy, &text)
            .or_else(|| match_deny_patterns(&self.policy, &text_without_directory))
            .or_else(|| match_allow_patterns(&self.policy, &text, &command_assessment, home));
        self.assessment
            .merge(pattern_assessment.unwrap_or(command_assessment));
        stdout
    }

    /// Dispatches on `program`: an assignment, a shell built-in, a wrapper or any other program.
    fn assess_invocation(&mut self, program: &Arg, args: &[Arg], stdin: Stream) -> Stream {
        if let Some((variable, value)) = program.parse_assignment() {
            // `IFS= read` is the idiom for reading whole lines.
            let is_line_read =
                program.text == "IFS=" && args.first().is_some_and(|next| next.text == "read");
            if !is_line_read {
                self.check_exported_variable(variable, &value);
            }
            return self.assess_argv(args, stdin);
        }

        let file_name = program.file_name().to_lowercase();
        let name = file_name.strip_suffix(".exe").unwrap_or(&file_name);
        self.check_program_identity(program, name);
        self.check_variable_disclosure(name, args);

        match name {
            "cd" | "pushd" | "popd" => self.change_directory(name, args),
            "export" | "local" | "declare" | "readonly" | "typeset" => {
                self.declare_variables(name, args);
            }
            "unset" => self.unset_variables(args),
            "read" => self.read_variables(args),
            _ if let Some(wrapper) = Wrapper::detect(name, args) => {
                return self.assess_wrapper(wrapper, name, args, stdin);
            }
            _ => return self.assess_program(name, args, stdin),
        }
        None
    }

    /// Checks that `program` is the standard program `name`, and that it is not a function that
    /// calls itself in the background.
    fn check_program_identity(&mut self, program: &Arg, name: &str) {
        let is_standard = program.text.strip_suffix(name).is_some_and(|directory| {
            directory.is_empty() || STANDARD_BIN_DIRECTORIES.contains(directory)
        });
        if !program.is_exact() {
            self.mark_unsure("the program it runs is only known at run time");
        } else if !is_standard {
            self.mark_unsure(format!("{program} is not a standard program"));
        }

        let is_recursive = self.state.current_function.as_ref() == Some(&program.text);
        if is_recursive && self.state.is_in_background {
            self.check_call(Subject::Program(name), |call| {
                call.mark_denied("is a fork bomb: it calls itself in the background");
            });
        }
    }

    /// Assesses the program `name` by the rules in `programs`.
    fn assess_program(&mut self, name: &str, args: &[Arg], stdin: Stream) -> Stream {
        if name == "find" {
            for argv in FindExpression::parse(args).expand_exec_commands() {
                self.enter_subshell(|this| this.assess_argv(&argv, None));
            }
        }

        let mut call = Call::new(Subject::Program(name), args, &self.state.resolver);
        call.is_output_captured = self.state.is_output_captured;
        programs::check_program(&mut call);
        let stdout = programs::estimate_output(&call, stdin);
        self.assessment.merge(call.assessment);
        stdout
    }

    /// Applies `cd`, `pushd` or `popd`, as `builtin` names it, to the shell state.
    pub(super) fn change_directory(&mut self, builtin: &str, args: &[Arg]) {
        let resolver = &self.state.resolver;
        let operands: Vec<_> = args
            .iter()
            .filter(|arg| !arg.is_one_of(&["-P", "-L", "--"]))
            .collect();
        let target = match operands[..] {
            [] if builtin == "cd" => Arg::literal(&resolver.home),
            [target] if !target.text.starts_with(['-', '+']) && !target.is_glob => target.clone(),
            _ => Arg::unknown(Origin::Computed),
        };

        // A `cd` may fail or repeat. That is harmless only while every directory in which it could
        // leave the shell is in the project.
        let may_leave_project = self.state.is_in_loop
            || (resolver.has_changed_directory()
                && (!resolver.is_cwd_in_project() || target.text.contains("../")));
        let new_resolver = resolver.with_cwd(&target);

        self.check_call(Subject::Program(builtin), |call| call.check_list(&target));
        if may_leave_project || !target.is_literal() {
            self.mark_unsure("the working directory is only known at run time");
        }
        self.charge_work(new_resolver.cwd.len());
        self.state.resolver = new_resolver;
    }
}

/// Returns whether an output redirection of `kind` to `target` cannot write to a file.
fn is_harmless_output(kind: RedirectKind, target: &Arg) -> bool {
    // Output that is sent to descriptor 0 could reach a file that was opened for reading.
    let is_descriptor = target.text == "-"
        || target
            .text
            .parse::<u8>()
            .is_ok_and(|descriptor| descriptor > 0);
    target.is_literal()
        && (target.is_one_of(HARMLESS_TARGETS)
            || (kind == RedirectKind::Duplicate && is_descriptor))
}
