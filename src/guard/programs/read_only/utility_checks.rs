//! Operand checks for individual built-ins and utilities.

use super::operands::{
    allow_no_operands, allow_one_operand, check_listed_paths, check_listed_trees, check_read_files,
    default_to_cwd, split_script_operand,
};
use crate::guard::arg::Arg;
use crate::guard::call::Call;
use crate::guard::flags::ParsedArgs;
use crate::guard::word_list::WordList;

/// Variables that hold no secret.
pub(in crate::guard) const PRINTABLE_VARIABLES: WordList = WordList(
    "? # $ ! - 0 HOME PWD OLDPWD PATH USER LOGNAME UID EUID SHELL SHLVL TERM LANG LC_ALL TZ \
     HOSTNAME OSTYPE TMPDIR EDITOR VISUAL PAGER RANDOM SECONDS COLUMNS LINES CI NODE_ENV \
     VIRTUAL_ENV JAVA_HOME GOPATH PYTHONPATH BASH_VERSION ZSH_VERSION XDG_CONFIG_HOME \
     XDG_DATA_HOME XDG_CACHE_HOME",
);

/// Flags with which the first operand of `grep` or `rg` is a file rather than the pattern.
const GREP_PATTERN_FLAGS: &[&str] = &["-e", "-f", "--regexp", "--file", "--files"];
const GREP_RECURSIVE_FLAGS: &[&str] = &["-r", "-R", "-d", "--recursive", "--dereference-recursive"];
/// Flags with which `grep` or `rg` shows no matched text.
const GREP_SUMMARY_FLAGS: &[&str] = &[
    "-q",
    "--quiet",
    "-c",
    "--count",
    "-l",
    "--files-with-matches",
    "--files",
];
const RIPGREP_HIDDEN_FLAGS: &[&str] = &["-u", "-.", "--unrestricted", "--hidden"];
const GREP_GLOB_FLAGS: &[&str] = &["--include", "-g", "--glob", "--iglob"];

/// Checks a program such as `echo`, which may print any of its arguments.
pub(super) fn check_printed_args(call: &mut Call, _: &ParsedArgs) {
    for arg in call.args {
        call.check_print(arg);
    }
}

pub(super) fn check_printf(call: &mut Call, parsed: &ParsedArgs) {
    let first_arg = call.args.iter().find(|arg| arg.text != "--");
    if first_arg.is_some_and(may_printf_assign) {
        call.mark_unsure("may set a variable");
    }
    check_printed_args(call, parsed);
}

/// Returns whether `first_arg` may make `printf` assign a variable, through `-v` or `%n`.
fn may_printf_assign(first_arg: &Arg) -> bool {
    let has_count_conversion = first_arg
        .text
        .split('%')
        .skip(1)
        .any(|conversion| conversion.chars().find(char::is_ascii_alphabetic) == Some('n'));
    !first_arg.is_exact() || first_arg.text.starts_with("-v") || has_count_conversion
}

/// Checks `test` and `[`. Their `-v` evaluates an array subscript, which can run a command, so no
/// argument may be or become `-v`.
pub(super) fn check_test(call: &mut Call, _: &ParsedArgs) {
    let may_contain_flag = call
        .args
        .iter()
        .any(|arg| arg.is_one_of(&["-v", "-R"]) || (arg.may_split && !arg.is_literal()));
    let may_be_flag_and_subscript = call.args.array_windows().any(|[flag, operand]| {
        !flag.is_exact() && (!operand.is_exact() || operand.text.contains('['))
    });
    if may_contain_flag || may_be_flag_and_subscript {
        call.mark_unsure("may evaluate one of its operands");
    }

    for arg in call.args {
        call.check_list(arg);
    }
}

/// Returns whether the value `option` of `set -o` only makes a script exit earlier.
pub(in crate::guard) fn is_strict_mode_option(option: &Arg) -> bool {
    option.is_one_of(&["pipefail", "errexit", "nounset"])
}

/// Checks that `set` only turns on strict-mode options.
pub(super) fn check_set(call: &mut Call, parsed: &ParsedArgs) {
    if call.args.is_empty() {
        call.mark_unsure("prints every variable, including secrets");
    } else if !parsed.values(&["-o"]).all(is_strict_mode_option) {
        call.mark_unsure("changes how the shell works or what it prints");
    }
    allow_no_operands(call, parsed);
}

/// Checks that `printenv` prints only [`PRINTABLE_VARIABLES`].
pub(super) fn check_printenv(call: &mut Call, parsed: &ParsedArgs) {
    let names = &parsed.operands;
    if names.is_empty()
        || !names
            .iter()
            .all(|name| PRINTABLE_VARIABLES.contains(&name.text))
    {
        call.mark_unsure("shows environment variables, which may hold secrets");
    }
}

/// Checks that `ps` shows no environment, through a BSD-style option or an output column.
pub(super) fn check_ps(call: &mut Call, parsed: &ParsedArgs) {
    let has_env_option = parsed
        .operands
        .iter()
        .any(|options| options.text.contains(['e', 'E']));
    let has_env_column = parsed
        .values(&["-o", "--format"])
        .any(|columns| columns.text.contains("env"));
    if has_env_option || has_env_column {
        call.mark_unsure("shows the environment of processes, which may hold secrets");
    }
}

/// Checks that each operand of `date` is a `+format` rather than a time to set.
pub(super) fn check_date(call: &mut Call, parsed: &ParsedArgs) {
    if !parsed
        .operands
        .iter()
        .all(|operand| operand.text.starts_with('+'))
    {
        call.mark_unsure("may set the clock");
    }
}

pub(super) fn check_ls(call: &mut Call, parsed: &ParsedArgs) {
    if parsed.has_any_flag(&["-R", "--recursive"]) {
        check_listed_trees(call, parsed);
    } else {
        check_listed_paths(call, parsed);
    }
}

/// Checks a program such as `uniq`, whose optional second operand is an output file.
pub(super) fn check_input_and_output(call: &mut Call, parsed: &ParsedArgs) {
    allow_one_operand(call, parsed);
    match &parsed.operands[..] {
        [input, output] if call.program() != "base64" => {
            call.check_read(input);
            call.check_overwrite(output);
        }
        _ => check_read_files(call, parsed),
    }
}

/// Checks the paths that `grep` or `rg` searches, and the file names that its globs select.
pub(super) fn check_grep(call: &mut Call, parsed: &ParsedArgs) {
    let files = split_script_operand(call, parsed, GREP_PATTERN_FLAGS).files;
    let is_recursive = call.program() == "rg" || parsed.has_any_flag(GREP_RECURSIVE_FLAGS);
    let is_summary = parsed.has_any_flag(GREP_SUMMARY_FLAGS);
    let reads_hidden_files = is_recursive && !is_summary && may_search_hidden_files(call, parsed);
    let lists_files = parsed.has_flag("--files");

    let paths = if is_recursive {
        default_to_cwd(files)
    } else {
        files.to_vec()
    };
    for path in &paths {
        if lists_files {
            call.check_recursive_list(path);
        } else if is_summary && call.resolver.resolve(path).is_dotenv() {
            call.check_summarize(path);
        } else if is_recursive {
            call.check_recursive_read(path);
        } else {
            call.check_read(path);
        }

        if reads_hidden_files && call.resolver.contains_project(&call.resolver.resolve(path)) {
            call.mark_unsure("searches the project's hidden files, such as `.env`");
        }
    }

    for glob in parsed
        .values(GREP_GLOB_FLAGS)
        .filter(|glob| !glob.text.starts_with('!'))
    {
        let selected_files = Arg::glob(&glob.text);
        if is_summary {
            call.check_summarize(&selected_files);
        } else {
            call.check_read(&selected_files);
        }
    }
}

/// Returns whether a recursive `grep` or `rg` includes hidden files, and no filter leaves out `.env`.
fn may_search_hidden_files(call: &Call, parsed: &ParsedArgs) -> bool {
    let selects_names = parsed.has_any_flag(&["-t", "--type"])
        || parsed
            .values(GREP_GLOB_FLAGS)
            .any(|glob| !glob.text.starts_with('!') && glob.text != "*");
    let excludes_dotenv = parsed
        .values(&["--exclude"])
        .any(|glob| glob.is_one_of(&[".env*", ".*"]));
    (call.program() != "rg" || parsed.has_any_flag(RIPGREP_HIDDEN_FLAGS))
        && !selects_names
        && !excludes_dotenv
}
