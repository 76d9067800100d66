//! A row of the read-only tables, and how it is applied to a call.

use crate::guard::arg::{Arg, WILDCARD_STARTS};
use crate::guard::call::Call;
use crate::guard::flags::{FlagSpec, ParsedArgs};
use crate::guard::word_list::WordList;

/// Programs that at most print their arguments, so that those may be unknown.
const TEXT_ONLY_PROGRAMS: WordList =
    WordList("echo printf basename dirname test [ true false : exit sleep seq");
/// Programs that have no flag which writes or runs anything, so that a glob may expand to a flag.
const NEVER_WRITING_PROGRAMS: WordList = WordList(
    "du wc head tail cut cmp grep egrep fgrep cksum md5sum sha1sum sha256sum sha512sum shasum",
);
const MAX_SUBCOMMAND_WORDS: usize = 2;

/// Checks what a program does with its operands and flag values.
type OperandCheck = fn(&mut Call, &ParsedArgs);

/// The conditions under which some programs or subcommands are read-only.
pub(super) struct Rule {
    /// The programs or subcommands. A dot joins the words of a subcommand: `stash.list` stands for
    /// `stash list`.
    pub(super) names: WordList,
    /// The flags that are allowed.
    flags: FlagSpec,
    check_operands: OperandCheck,
}

impl Rule {
    /// Creates a rule from the notations of [`WordList`] (`names`) and [`FlagSpec`] (`flags`).
    pub(super) const fn new(
        names: &'static str,
        flags: &'static str,
        check_operands: OperandCheck,
    ) -> Self {
        Self {
            names: WordList(names),
            flags: FlagSpec(flags),
            check_operands,
        }
    }

    /// Checks `args`, the arguments of `call` that follow the program or the subcommand.
    pub(super) fn check_args(&self, call: &mut Call, args: &[Arg]) {
        let parsed = self.flags.parse(args);
        check_flags(call, &parsed);
        (self.check_operands)(call, &parsed);

        if TEXT_ONLY_PROGRAMS.contains(call.program()) {
            return;
        }
        check_args_are_literal(call);
        if !self.flags.accepts_any_flag() && !NEVER_WRITING_PROGRAMS.contains(call.program()) {
            check_globs_are_not_flags(call);
        }
    }

    /// Whether this rule is for a subcommand of the subcommand `group`.
    fn is_in_group(&self, group: &Arg) -> bool {
        self.names.iter().any(|name| {
            name.split_once('.')
                .is_some_and(|(first, _)| first == group.text)
        })
    }

    fn matches_subcommand(&self, words: &[Arg]) -> bool {
        self.names
            .iter()
            .any(|name| name.split('.').eq(words.iter().map(|word| &word.text)))
    }
}

/// Checks `args` by the rule in `rules` for the longest subcommand with which they start.
pub(super) fn check_subcommand(call: &mut Call, rules: &[Rule], args: &[Arg]) {
    for word_count in (1..=MAX_SUBCOMMAND_WORDS).rev() {
        if let Some((words, remaining)) = args.split_at_checked(word_count)
            && let Some(rule) = rules.iter().find(|rule| rule.matches_subcommand(words))
        {
            rule.check_args(call, remaining);
            return;
        }
    }

    match args.first() {
        Some(word) if rules.iter().any(|rule| rule.is_in_group(word)) => {
            call.mark_unsure(format_args!(
                "is not read-only with these arguments of {word}"
            ));
        }
        Some(word) => call.mark_unsure(format_args!("has no read-only subcommand {word}")),
        None => call.mark_unsure("is given no subcommand"),
    }
}

/// Checks that every flag in `parsed` is allowed, and checks the files that their values name.
pub(super) fn check_flags(call: &mut Call, parsed: &ParsedArgs) {
    if let Some(flag) = &parsed.unknown_flag {
        call.mark_unknown_flag(flag);
    }
    for file in &parsed.input_files {
        call.check_read(file);
    }
    for glob in parsed.glob_values() {
        call.check_summarize(glob);
    }
}

pub(super) fn check_args_are_literal(call: &mut Call) {
    if !call.args.iter().all(Arg::is_literal) {
        call.mark_unsure("has an argument that is only known at run time");
    }
}

/// Checks that no glob before `--` can expand to a file name that starts with a dash.
pub(super) fn check_globs_are_not_flags(call: &mut Call) {
    let glob = call
        .args
        .iter()
        .take_while(|arg| arg.text != "--")
        .find(|arg| arg.is_glob && arg.text.starts_with(WILDCARD_STARTS));
    if let Some(glob) = glob {
        call.mark_unsure(format_args!("is given {glob}, which can expand to a flag"));
    }
}
