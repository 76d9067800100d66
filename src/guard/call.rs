//! One invocation of a program, and the verdict for each effect that it can have on a path.

use std::fmt::{self, Display};

use super::Verdict;
use super::arg::{Arg, Origin};
use super::assessment::Assessment;
use super::paths::{PathResolver, PathRule, ResolvedPath, Secrecy};
use super::quote::quote_text;

/// What causes the effects of a [`Call`]. Each reason starts with its `Display` form.
#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    /// A program, by its lowercase name without a directory.
    Program(&'a str),
    /// A shell redirection such as `> file`.
    Redirection,
    /// OpenCode's `edit` or `write` tool.
    FileEdit,
}

impl Display for Subject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Program(name) => f.write_str(&quote_text(name)),
            Self::Redirection => f.write_str("the redirection"),
            Self::FileEdit => f.write_str("the edit"),
        }
    }
}

/// Whether an operation on a directory also applies to everything below it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Depth {
    Shallow,
    Recursive,
}

/// An invocation that is being checked.
///
/// Each `check_*` method rates one effect and merges the result into `assessment`. A `predicate`
/// parameter is the rest of a sentence that starts with the subject, such as "changes `a.txt`".
pub(super) struct Call<'a> {
    pub(super) subject: Subject<'a>,
    pub(super) args: &'a [Arg],
    pub(super) resolver: &'a PathResolver,
    pub(super) assessment: Assessment,
    /// Whether what the call reads goes only to a variable or to a program that logs in with it.
    pub(super) is_output_captured: bool,
}

impl<'a> Call<'a> {
    pub(super) fn new(subject: Subject<'a>, args: &'a [Arg], resolver: &'a PathResolver) -> Self {
        Self {
            subject,
            args,
            resolver,
            assessment: Assessment::default(),
            is_output_captured: false,
        }
    }

    /// Returns the name of the program, or `""` if the subject is not a program.
    pub(super) fn program(&self) -> &'a str {
        match self.subject {
            Subject::Program(name) => name,
            Subject::Redirection | Subject::FileEdit => "",
        }
    }

    /// Raises the verdict to [`Verdict::Unsure`].
    pub(super) fn mark_unsure(&mut self, predicate: impl Display) {
        self.raise_verdict(Verdict::Unsure, predicate);
    }

    /// Raises the verdict to [`Verdict::Deny`]. An exact allow pattern can override it.
    pub(super) fn mark_denied(&mut self, predicate: impl Display) {
        match self.subject {
            Subject::Program(_) => self.raise_verdict(
                Verdict::Deny,
                format_args!(
                    "{predicate}; only the exact command in guard.commands.allow lifts this"
                ),
            ),
            Subject::Redirection | Subject::FileEdit => {
                self.raise_verdict(Verdict::Deny, predicate);
            }
        }
    }

    /// Denies printing a secret, or defers the denial if the output is captured.
    pub(super) fn mark_secret_printed(&mut self, predicate: impl Display) {
        if self.is_output_captured {
            self.assessment.deferred_denial = Some(format!("{} {predicate}", self.subject));
        } else {
            self.raise_verdict(Verdict::Deny, predicate);
        }
    }

    fn mark_secret_read(&mut self, path: &Arg) {
        self.mark_secret_printed(format_args!(
            "reads the credentials in {path}; a pattern in guard.paths.allow lifts this"
        ));
    }

    /// Denies the call if the user's `guard.paths.deny` covers `path`.
    fn check_user_denial(&mut self, path: &Arg, resolved: &ResolvedPath) {
        if resolved.user_rule == Some(PathRule::Deny) {
            self.mark_always_denied(format_args!("opens {path}, which matches guard.paths.deny"));
        }
    }

    /// Raises the verdict to a [`Verdict::Deny`] that no allow pattern can override.
    pub(super) fn mark_always_denied(&mut self, predicate: impl Display) {
        if !self.assessment.is_final {
            let reason = format!("{} {predicate}", self.subject);
            self.assessment
                .merge(Assessment::new_final(Verdict::Deny, reason));
        }
    }

    /// Raises the verdict to [`Verdict::Unsure`] because `flag` is not known to be read-only.
    pub(super) fn mark_unknown_flag(&mut self, flag: &str) {
        let flag = quote_text(flag);
        self.mark_unsure(format_args!(
            "is given {flag}, which is not known to be read-only"
        ));
    }

    /// Formats the reason only if it is used, because masking secrets is slow.
    fn raise_verdict(&mut self, verdict: Verdict, predicate: impl Display) {
        if verdict > self.assessment.verdict {
            let reason = format!("{} {predicate}", self.subject);
            self.assessment.merge(Assessment::new(verdict, reason));
        }
    }

    /// Checks showing the name of the file `path`, or the entries of the directory `path`.
    pub(super) fn check_list(&mut self, path: &Arg) {
        if self.resolver.resolve(path).is_in_secret_directory() {
            self.mark_unsure(format_args!(
                "lists {path}, which is in a credential directory"
            ));
        }
    }

    /// Checks showing the name of every file below `root`.
    pub(super) fn check_recursive_list(&mut self, root: &Arg) {
        self.check_list(root);
        if self.resolver.contains_home(&self.resolver.resolve(root)) {
            self.mark_unsure(format_args!(
                "lists everything below {root}, including credential directories"
            ));
        }
    }

    /// Checks reading `path` in order to show only a summary, such as a count or a hash.
    pub(super) fn check_summarize(&mut self, path: &Arg) {
        if self.resolver.resolve(path).secrecy() != Secrecy::Public {
            self.mark_unsure(format_args!("opens {path}, which may hold credentials"));
        }
    }

    /// Checks showing, copying or sending the content of the file `path`.
    pub(super) fn check_read(&mut self, path: &Arg) {
        // If an earlier `cd` fails, the same `..` leads to another directory.
        let depends_on_cd = self.resolver.has_changed_directory() && path.has_parent_component();

        let resolved = self.resolver.resolve(path);
        self.check_user_denial(path, &resolved);
        self.assessment
            .read_paths
            .push(self.resolver.make_absolute(&path.text).into());
        match resolved.secrecy() {
            Secrecy::Secret => self.mark_secret_read(path),
            Secrecy::Sensitive => {
                self.mark_unsure(format_args!("reads {path}, which may hold credentials"));
            }
            Secrecy::Public if !path.is_literal() || depends_on_cd => {
                self.mark_unsure(format_args!(
                    "reads {path}, which is only known at run time"
                ));
            }
            Secrecy::Public if path.text == "*" => {
                self.mark_unsure("reads every file in the working directory");
            }
            Secrecy::Public if resolved.may_hold_api_keys() => {
                self.mark_unsure(format_args!("reads {path}, which may hold API keys"));
            }
            Secrecy::Public => {}
        }
    }

    /// Checks reading the file `path`, or every file below the directory `path`.
    pub(super) fn check_recursive_read(&mut self, path: &Arg) {
        let resolved = self.resolver.resolve(path);
        if resolved.is_secret_directory() {
            self.mark_secret_read(path);
        } else if self.resolver.may_contain_secrets(&resolved) {
            self.mark_unsure(format_args!(
                "reads everything below {path}, which can reach credentials"
            ));
        }
        self.check_read(path);
    }

    /// Checks printing `text`, which may come from an environment variable or be a glob.
    pub(super) fn check_print(&mut self, text: &Arg) {
        if text.origin == Origin::Environment {
            self.assessment.may_disclose_variables = true;
            self.mark_unsure("shows an environment variable, which may hold a secret");
        } else if text.is_glob {
            self.check_list(text);
        }
    }

    /// Checks any change to `path`, including one to its mode, owner or name.
    pub(super) fn check_change(&mut self, path: &Arg) {
        let resolved = self.resolver.resolve(path);
        self.check_user_denial(path, &resolved);
        self.assessment.changes_env_file |= resolved.is_env_file();
        self.assessment.changes_agent_config |= self.resolver.is_agent_config(&resolved);

        if self.resolver.is_protected(&resolved) {
            self.mark_always_denied(format_args!("changes {path}, which belongs to the guard"));
        }
        self.mark_unsure(format_args!("changes {path}"));
    }

    /// Checks a change to `path` only if it belongs to the guard or configures the agents. Use it
    /// for an operand that may be something other than a file, such as a branch name.
    pub(super) fn check_config_change(&mut self, path: &Arg) {
        let resolved = self.resolver.resolve(path);
        self.assessment.changes_agent_config |= resolved.is_agent_config_directory();

        if self.resolver.is_protected(&resolved) || self.resolver.is_agent_config(&resolved) {
            self.check_change(path);
        }
    }

    /// Checks appending to `path`, or changing a part of its content.
    pub(super) fn check_edit(&mut self, path: &Arg) {
        let resolved = self.resolver.resolve(path);
        if resolved.is_disk() {
            self.mark_denied(format_args!("overwrites the disk {path}"));
        } else if resolved.is_system_file() {
            self.mark_system_file_destroyed(path);
        }
        self.check_change(path);
    }

    /// Checks replacing the whole content of `path`.
    pub(super) fn check_overwrite(&mut self, path: &Arg) {
        if path.text != "/dev/null" && self.resolver.resolve(path).is_irreplaceable() {
            self.mark_system_file_destroyed(path);
        }
        self.check_edit(path);
    }

    /// Checks deleting `path`. A glob such as `dir/*` counts as deleting `dir` at any `depth`.
    pub(super) fn check_remove(&mut self, path: &Arg, depth: Depth) {
        let resolved = self.resolver.resolve(path);
        let mut is_critical = resolved.is_irreplaceable();
        let mut contains_protected = false;

        let tree = match depth {
            Depth::Shallow => resolved.strip_match_all_globs(),
            Depth::Recursive => resolved.strip_match_all_globs().or(Some(resolved)),
        };
        if let Some(tree) = tree {
            self.assessment.changes_agent_config |= tree.is_agent_config_directory();
            is_critical |= self.resolver.is_critical_directory(&tree);
            contains_protected = self.resolver.contains_protected(&tree);
        }

        if is_critical {
            self.mark_denied(format_args!(
                "deletes {path}, a critical part of the system or your home directory"
            ));
        } else if contains_protected {
            self.mark_always_denied(format_args!(
                "removes {path}, which contains the guard's files"
            ));
        }
        self.mark_unsure(format_args!("removes {path}"));
        self.check_edit(path);
    }

    fn mark_system_file_destroyed(&mut self, path: &Arg) {
        self.mark_denied(format_args!(
            "destroys {path}, which the system or your logins depend on"
        ));
    }
}
