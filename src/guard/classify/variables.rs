//! Tracks the values of shell variables, and detects assignments that can change what runs.

use super::{Classifier, Stream};
use crate::guard::arg::{Arg, Origin, is_variable_name};
use crate::guard::flags::FlagSpec;
use crate::guard::programs::PRINTABLE_VARIABLES;
use crate::guard::quote::quote_text;
use crate::guard::word_list::WordList;

/// Environment variables that cannot change which program runs or which files it accesses.
const HARMLESS_VARIABLES: WordList = WordList(
    "LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_NUMERIC LC_TIME TZ TERM COLUMNS LINES \
     NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE CI GIT_OPTIONAL_LOCKS GIT_TERMINAL_PROMPT",
);
/// Lowercase names that the shell or a program interprets.
const SPECIAL_LOWERCASE_VARIABLES: WordList =
    WordList("_ argv path cdpath fpath module_path http_proxy https_proxy all_proxy");
/// Uppercase names that scripts commonly use, and that nothing else interprets.
const LOCAL_UPPERCASE_VARIABLES: WordList =
    WordList("F D P N FILE FILES DIR SRC LOG NAME BASE BRANCH PATTERN COUNT");

impl Classifier {
    /// Returns the value of the variable `name`, as far as it is known.
    pub(super) fn get_variable(&self, name: &str) -> Arg {
        if let Some(value) = self.state.variables.get(name) {
            return value.clone();
        }

        let resolver = &self.state.resolver;
        let home = &resolver.home;
        match name {
            "HOME" | "USERPROFILE" => Arg::literal(home),
            "PWD" => Arg::literal(&resolver.cwd),
            "XDG_CONFIG_HOME" => Arg::literal(format!("{home}/.config")).into_computed(),
            "XDG_DATA_HOME" => Arg::literal(format!("{home}/.local/share")).into_computed(),
            _ if PRINTABLE_VARIABLES.contains(name) => Arg::unknown(Origin::Computed),
            _ => Arg::unknown(Origin::Environment),
        }
    }

    /// Records `name=value`. Unless `name` is local to scripts, it may already be exported.
    pub(super) fn assign_variable(&mut self, name: &str, value: Arg) {
        if !is_script_local(name) {
            self.check_exported_variable(name, &value);
        }

        let previous_value = self.state.variables.insert(name.to_owned(), value);
        if previous_value.is_some() {
            // Either assignment may be the one that ran.
            self.mark_unsure(format!("it sets {} more than once", quote_text(name)));
        }
    }

    /// Marks the line unsure unless `name=value` is harmless in a program's environment.
    pub(super) fn check_exported_variable(&mut self, name: &str, value: &Arg) {
        let disables_pager = matches!(name, "PAGER" | "GIT_PAGER") && value.is_one_of(&["", "cat"]);
        let is_harmless = disables_pager || HARMLESS_VARIABLES.contains(name);
        if !is_harmless || !value.is_literal() {
            self.mark_unsure(format!(
                "it sets {}, which may change what runs",
                quote_text(name)
            ));
        }
    }

    /// Applies `export`, `declare` or a similar `builtin`. Only `export NAME=value` can be safe.
    pub(super) fn declare_variables(&mut self, builtin: &str, args: &[Arg]) {
        let assignments: Vec<_> = args.iter().filter_map(Arg::parse_assignment).collect();
        if builtin != "export" || args.is_empty() || assignments.len() < args.len() {
            self.mark_unsure(format!(
                "{} may show or change variables",
                quote_text(builtin)
            ));
        }

        for (name, value) in assignments {
            self.check_exported_variable(name, &value);
            self.assign_variable(name, value);
        }
    }

    /// Applies `unset`, after which each variable expands to nothing.
    pub(super) fn unset_variables(&mut self, args: &[Arg]) {
        self.mark_unsure("`unset` changes variables");
        for name in args.iter().filter(|arg| is_variable_name(&arg.text)) {
            self.state
                .variables
                .insert(name.text.clone(), Arg::default());
        }
    }

    /// Applies the `read` built-in. Its input was checked where it was produced, so the values are
    /// harmless to print.
    pub(super) fn read_variables(&mut self, args: &[Arg]) {
        let parsed = FlagSpec("-r").parse_leading(args);
        let has_only_names = parsed
            .operands
            .iter()
            .all(|name| is_variable_name(&name.text));
        if parsed.unknown_flag.is_some() || !has_only_names {
            self.mark_unsure("`read` is given arguments other than variable names");
        }

        for name in &parsed.operands {
            self.assign_variable(&name.text, Arg::unknown(Origin::Computed));
        }
    }

    /// Marks every value as uncertain, because a new shell inherits only exported variables.
    pub(super) fn invalidate_variables(&mut self) {
        for value in self.state.variables.values_mut() {
            value.origin = Origin::Environment;
        }
    }

    /// Calls `assess` for code that may not run. Afterwards, the variables that it introduced are
    /// uncertain: each may still have an inherited value.
    pub(super) fn enter_branch(&mut self, assess: impl FnOnce(&mut Self) -> Stream) -> Stream {
        let previous_variables = self.copy_state().variables;
        let stdout = assess(self);

        for (name, value) in &mut self.state.variables {
            if !previous_variables.contains_key(name) {
                value.origin = Origin::Environment;
            }
        }
        stdout
    }
}

/// Returns whether, by convention, neither the shell nor a program interprets the variable `name`.
fn is_script_local(name: &str) -> bool {
    if name.contains(char::is_uppercase) {
        LOCAL_UPPERCASE_VARIABLES.contains(name)
    } else {
        !SPECIAL_LOWERCASE_VARIABLES.contains(name) && !name.starts_with("npm_")
    }
}
