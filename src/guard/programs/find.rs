//! Parses the arguments of `find`, which are an expression rather than flags.

use crate::guard::arg::{Arg, Origin, UNKNOWN};
use crate::guard::call::{Call, Depth};
use crate::guard::word_list::WordList;

/// Options that precede the starting points.
const LEADING_OPTIONS: WordList = WordList("-H -L -P -E -x -s --");
/// Read-only words that take no value and leave most files matched.
const NULLARY_WORDS: WordList = WordList(
    "( ) ! , -a -and -o -or -not -print -print0 -ls -prune -quit -true -false -depth -xdev -mount \
     -daystart -follow -noleaf -readable -writable -executable",
);
/// Read-only words that take one value and leave most files matched.
const UNARY_WORDS: WordList = WordList("-type -xtype -maxdepth -mindepth -printf -regextype");
/// Tests that take no value and select a small subset of the files.
const NULLARY_FILTERS: WordList = WordList("-empty -nouser -nogroup");
/// Tests that take one value and select a small subset of the files.
const UNARY_FILTERS: WordList = WordList(
    "-name -iname -path -ipath -wholename -iwholename -regex -iregex -lname -ilname -size -mtime \
     -mmin -atime -amin -ctime -cmin -newer -anewer -cnewer -newermt -newerct -newerat -perm -user \
     -group -uid -gid -links -inum -samefile -fstype",
);
/// Actions that run a command, which ends at `;` or `+`.
const EXEC_ACTIONS: WordList = WordList("-exec -execdir -ok -okdir");

const MAX_ROOTS: usize = 8;
const MAX_NAME_PATTERNS: usize = 8;
/// The limit on replacements of a placeholder within one argument.
const MAX_REPLACEMENTS: usize = 4;

/// The parts of a `find` command that its verdict depends on.
#[derive(Default)]
pub(in crate::guard) struct FindExpression<'a> {
    /// The starting points.
    roots: Vec<Arg>,
    /// The values of the `-name` and `-iname` tests that are neither negated nor pruned.
    name_patterns: Vec<&'a Arg>,
    has_filter: bool,
    has_delete: bool,
    exec_commands: Vec<&'a [Arg]>,
    /// The first word that is not known to be read-only.
    unknown_word: Option<&'a Arg>,
}

impl<'a> FindExpression<'a> {
    pub(in crate::guard) fn parse(args: &'a [Arg]) -> Self {
        let option_count = args
            .iter()
            .take_while(|arg| LEADING_OPTIONS.contains(&arg.text))
            .count();
        let args = &args[option_count..];
        let root_count = args
            .iter()
            .take_while(|arg| !arg.text.starts_with('-') && !arg.is_one_of(&["(", "!"]))
            .count();
        let (roots, mut remaining) = args.split_at(root_count);

        let mut expression = Self {
            roots: roots.to_vec(),
            ..Self::default()
        };
        if roots.is_empty() {
            expression.roots.push(Arg::literal("."));
        }

        let mut is_negated = false;
        while let [word, following @ ..] = remaining {
            let is_pruned = following.get(1).is_some_and(|next| next.text == "-prune");
            if word.is_one_of(&["-name", "-iname"]) && !is_negated && !is_pruned {
                expression.name_patterns.extend(following.first());
            }

            let consumed_count = expression.parse_word(word, following);
            remaining = following.get(consumed_count..).unwrap_or_default();
            is_negated = word.is_one_of(&["!", "-not"]);
        }
        expression
    }

    /// Records `word`, and returns how many of the `following` words are its arguments.
    fn parse_word(&mut self, word: &'a Arg, following: &'a [Arg]) -> usize {
        let text = word.text.as_str();
        self.has_filter |= UNARY_FILTERS.contains(text) || NULLARY_FILTERS.contains(text);
        if UNARY_FILTERS.contains(text) || UNARY_WORDS.contains(text) {
            return 1;
        }
        if NULLARY_FILTERS.contains(text) || NULLARY_WORDS.contains(text) {
            return 0;
        }

        self.unknown_word.get_or_insert(word);
        self.has_delete |= text == "-delete";
        if !EXEC_ACTIONS.contains(text) {
            return 0;
        }
        let length = following
            .iter()
            .take_while(|arg| !arg.is_one_of(&[";", "+"]))
            .count();
        self.exec_commands.push(&following[..length]);
        length + 1
    }

    /// Returns globs that approximate the matched paths.
    pub(super) fn estimate_matches(&self) -> Vec<Arg> {
        let mut names: Vec<_> = self
            .name_patterns
            .iter()
            .take(MAX_NAME_PATTERNS)
            .map(|pattern| pattern.text.clone())
            .collect();
        if names.is_empty() {
            let any_name = if self.has_filter { UNKNOWN } else { '*' };
            names.push(any_name.to_string());
        }

        let mut matches = Vec::new();
        for root in self.roots.iter().take(MAX_ROOTS) {
            for name in &names {
                matches.push(Arg {
                    origin: Origin::Computed,
                    ..Arg::glob(format!("{}/{name}", root.text))
                });
            }
        }
        matches
    }

    /// Returns each `-exec` command once for each estimated match, which replaces its `{}`.
    pub(in crate::guard) fn expand_exec_commands(&self) -> Vec<Vec<Arg>> {
        let matches = self.estimate_matches();
        let mut commands = Vec::new();
        for argv in &self.exec_commands {
            for path in &matches {
                commands.push(substitute_placeholder(argv, "{}", path));
            }
        }
        commands
    }
}

/// Returns `argv` with `placeholder` replaced by `item`, as `find -exec` and `xargs -I` do.
pub(in crate::guard) fn substitute_placeholder(
    argv: &[Arg],
    placeholder: &str,
    item: &Arg,
) -> Vec<Arg> {
    argv.iter()
        .map(|arg| {
            if arg.text.contains(placeholder) {
                item.with_text(arg.text.replacen(placeholder, &item.text, MAX_REPLACEMENTS))
            } else {
                arg.clone()
            }
        })
        .collect()
}

/// Checks what `find` itself lists and deletes. The classifier assesses its `-exec` commands.
pub(super) fn check_find(call: &mut Call) {
    let expression = FindExpression::parse(call.args);
    if let Some(word) = expression.unknown_word {
        call.mark_unknown_flag(&word.text);
    }
    for root in &expression.roots {
        call.check_recursive_list(root);
    }
    if expression.has_delete {
        for path in &expression.estimate_matches() {
            call.check_remove(path, Depth::Shallow);
        }
    }
}
