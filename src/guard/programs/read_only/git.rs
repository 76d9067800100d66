//! The read-only subcommands of Git.

use super::operands::{
    allow_any_operands, allow_no_operands, allow_one_operand, default_to_cwd, split_script_operand,
};
use super::rule::{Rule, check_flags, check_subcommand};
use crate::guard::arg::Arg;
use crate::guard::call::Call;
use crate::guard::flags::{FlagSpec, ParsedArgs};
use crate::guard::word_list::WordList;

const GLOBAL_FLAGS: FlagSpec = FlagSpec(
    "-P -Cc: --no-pager --no-optional-locks --literal-pathspecs --no-replace-objects --git-dir: \
     --work-tree:",
);
/// The limit on `-C` flags that are followed.
const MAX_DIRECTORY_CHANGES: usize = 4;
/// Values of `-c` that only affect the presentation, as do those that start with `color.`.
const DISPLAY_SETTINGS: WordList =
    WordList("core.pager=cat core.quotepath=false core.quotepath=off");
/// Config sections that may be shown. Others can hold a token, in a URL, a header or a password.
const PRINTABLE_SECTIONS: WordList = WordList(
    "user core init pull push branch color diff merge commit alias fetch rebase gpg tag status log",
);

const LOG_AND_DIFF_FLAGS: &str = "# -pusbwWRzamrtgciEFP -nSGL: -UMCB? --oneline --graph --all \
    --decorate* --format --pretty --date: --abbrev* --stat* --shortstat --numstat --dirstat \
    --summary --compact-summary --name-only --name-status --raw --patch* --no-* --color* \
    --word-diff* --unified --cached --staged --merge-base --check --quiet --exit-code --ignore-* \
    --diff-filter: --diff-algorithm: --minimal --patience --histogram --find-renames \
    --find-copies* --function-context --full-* --binary --text --relative* --submodule --author: \
    --committer: --grep: --since: --until: --after: --before: --max-count: --skip: --follow \
    --reverse --merges --first-parent --topo-order --date-order --branches --tags --remotes \
    --left-right --left-only --right-only --cherry* --ancestry-path --not --boundary --parents \
    --children --source --count --objects --all-match --invert-grep --regexp-ignore-case \
    --extended-regexp --fixed-strings --pickaxe-* --walk-reflogs --simplify-* --root --cc \
    --include-untracked";
const BRANCH_FLAGS: &str = "--list --sort: --format: --color --no-color --column --no-column \
    --contains --no-contains --merged --no-merged --points-at --ignore-case -arvli -n? --all \
    --remotes --verbose --show-current --abbrev --no-abbrev";

/// Flags with which `git branch` and `git tag` list references rather than create one.
const REF_FILTER_FLAGS: &[&str] = &[
    "-l",
    "--list",
    "--contains",
    "--no-contains",
    "--merged",
    "--no-merged",
    "--points-at",
];
/// Flags with which a diff shows no file content, unless one of [`PATCH_FLAGS`] is present too.
const SUMMARY_FLAGS: &[&str] = &[
    "--stat",
    "--name-only",
    "--name-status",
    "--numstat",
    "--shortstat",
    "--quiet",
];
const PATCH_FLAGS: &[&str] = &[
    "-p",
    "-u",
    "-U",
    "-L",
    "-c",
    "--cc",
    "--patch",
    "--patch-with-stat",
    "--patch-with-raw",
    "--unified",
    "--word-diff",
    "--color-words",
];
const EXCLUDE_PATHSPEC_PREFIXES: [&str; 3] = [":!", ":^", ":(exclude"];

const SUBCOMMANDS: &[Rule] = &[
    Rule::new(
        "status",
        "-sbvz -u? --short --branch --porcelain --long --verbose --untracked-files --ignored \
         --show-stash --no-* --ahead-behind --ignore-submodules",
        allow_any_operands,
    ),
    Rule::new(
        "diff show diff-tree diff-index diff-files stash.show",
        LOG_AND_DIFF_FLAGS,
        check_printed_content,
    ),
    Rule::new(
        "log whatchanged range-diff rev-list reflog.show stash.list",
        LOG_AND_DIFF_FLAGS,
        check_log,
    ),
    Rule::new("reflog", LOG_AND_DIFF_FLAGS, check_reflog),
    Rule::new(
        "shortlog",
        "# -snec --summary --numbered --email --all --no-merges --since: --until: --after: \
         --before: --author:",
        allow_any_operands,
    ),
    Rule::new(
        "blame annotate",
        "-bcefklnpstw -L: -MC? --porcelain --line-porcelain --date: --show-* --since: --abbrev \
         --root",
        check_printed_content,
    ),
    Rule::new(
        "grep",
        "# -nliIwvcEFPGhHoqWpLz -eABCm: --line-number --files-with* --name-only --ignore-case \
         --word-regexp --count --invert-match --extended-regexp --fixed-strings --perl-regexp \
         --cached --untracked --heading --break --color --no-color --and --or --not --all-match \
         --only-matching --context: --max-depth: --full-name --show-function",
        check_grep,
    ),
    Rule::new("cat-file", "-ptse", check_printed_content),
    Rule::new("branch", BRANCH_FLAGS, check_ref_listing),
    Rule::new(
        "tag",
        "-li -n? --list --sort: --format: --contains --no-contains --merged --no-merged \
         --points-at --column",
        check_ref_listing,
    ),
    Rule::new("remote", "-v --verbose", allow_no_operands),
    Rule::new(
        "remote.get-url remote.show",
        "-n --push --all",
        check_remote_query,
    ),
    Rule::new(
        "config",
        "--get --get-all --global --local --system --show-origin --show-scope --bool --int --type: \
         --default:",
        check_config_query,
    ),
    Rule::new(
        "config.get",
        "--all --global --local --system --show-origin --show-scope",
        check_config_query,
    ),
    Rule::new("symbolic-ref", "-q --quiet --short", allow_one_operand),
    Rule::new(
        "ls-files",
        "-cdmoiskutvz -x: --cached --deleted --modified --others --ignored --stage --unmerged \
         --directory --eol --exclude: --exclude-standard --error-unmatch --full-name \
         --recurse-submodules --no-empty-directory",
        allow_any_operands,
    ),
    Rule::new(
        "rev-parse ls-tree describe merge-base name-rev show-ref show-branch for-each-ref \
         count-objects check-ignore check-attr cherry worktree.list submodule.status",
        "*",
        allow_any_operands,
    ),
];

/// Checks Git's global flags, and then its subcommand in the directory that `-C` selects.
pub(super) fn check_git(call: &mut Call) {
    let global = GLOBAL_FLAGS.parse_leading(call.args);
    check_flags(call, &global);
    if global.has_any_flag(&["--git-dir", "--work-tree"])
        || !global.values(&["-c"]).all(is_display_setting)
    {
        call.mark_unsure("is given config options that can make it run a program");
    }

    let directories: Vec<_> = global.values(&["-C"]).collect();
    let mut resolver = call.resolver.clone();
    for directory in directories.iter().take(MAX_DIRECTORY_CHANGES) {
        resolver = resolver.with_cwd(directory);
    }

    let mut subcommand_call = Call::new(call.subject, call.args, &resolver);
    subcommand_call.check_list(&Arg::literal("."));
    if directories.len() > MAX_DIRECTORY_CHANGES || !directories.into_iter().all(Arg::is_exact) {
        subcommand_call.mark_unsure("runs in a directory that is only known at run time");
    }
    check_subcommand(&mut subcommand_call, SUBCOMMANDS, &global.operands);
    call.assessment.merge(subcommand_call.assessment);
}

fn is_display_setting(setting: &Arg) -> bool {
    setting.text.starts_with("color.") || DISPLAY_SETTINGS.contains(&setting.text)
}

/// Checks a subcommand that shows the content of its operands, each of which is a revision, a path
/// or `revision:path`.
fn check_printed_content(call: &mut Call, parsed: &ParsedArgs) {
    let is_summary = parsed.has_any_flag(SUMMARY_FLAGS) && !parsed.has_any_flag(PATCH_FLAGS);
    let pathspecs = parsed
        .operands
        .iter()
        .filter(|operand| !is_exclusion(operand));

    for path in pathspecs.chain(parsed.values(&["-L"])).map(extract_path) {
        if is_summary {
            call.check_summarize(&path);
        } else {
            call.check_recursive_read(&path);
        }
    }
}

fn is_exclusion(pathspec: &Arg) -> bool {
    EXCLUDE_PATHSPEC_PREFIXES
        .iter()
        .any(|prefix| pathspec.text.starts_with(prefix))
}

/// Returns the path in `operand` as a glob, without a `revision:` or `:(magic)` prefix.
fn extract_path(operand: &Arg) -> Arg {
    Arg::glob(operand.text.rsplit([':', ')']).next().unwrap_or_default())
}

/// Checks a subcommand such as `git log`, which shows file content only as a patch.
fn check_log(call: &mut Call, parsed: &ParsedArgs) {
    if !parsed.has_any_flag(PATCH_FLAGS) {
        return;
    }
    check_printed_content(call, parsed);

    let mut pathspecs = call.args.iter().skip_while(|arg| arg.text != "--").skip(1);
    if !parsed.has_flag("-L") && pathspecs.all(|pathspec| pathspec.is_one_of(&[".", "./"])) {
        call.mark_unsure("shows the history of every file, which may hold credentials");
    }
}

fn check_reflog(call: &mut Call, parsed: &ParsedArgs) {
    let write_actions = ["expire", "delete", "drop", "write"];
    if parsed
        .operands
        .iter()
        .any(|operand| operand.is_one_of(&write_actions))
    {
        call.mark_unsure("changes the reflog");
    }
    check_log(call, parsed);
}

fn check_grep(call: &mut Call, parsed: &ParsedArgs) {
    let pathspecs = split_script_operand(call, parsed, &["-e"]).files;
    if parsed.has_flag("--untracked") {
        for pathspec in &default_to_cwd(pathspecs) {
            call.check_recursive_read(&extract_path(pathspec));
        }
    }
    for pathspec in pathspecs.iter().filter(|pathspec| !is_exclusion(pathspec)) {
        call.check_read(&extract_path(pathspec));
    }
}

/// Checks `git branch` and `git tag`. Without a filter flag, an operand is a reference to create.
fn check_ref_listing(call: &mut Call, parsed: &ParsedArgs) {
    if !parsed.has_any_flag(REF_FILTER_FLAGS) {
        allow_no_operands(call, parsed);
    }
}

/// Checks that `git remote show NAME` has `-n`, without which it contacts the remote.
fn check_remote_query(call: &mut Call, parsed: &ParsedArgs) {
    let is_show = call.args.iter().any(|arg| arg.text == "show");
    if is_show && !parsed.has_flag("-n") && !parsed.operands.is_empty() {
        call.mark_unsure("contacts the remote");
    }
}

/// Checks that `git config` reads one key, and that the key cannot hold a token.
fn check_config_query(call: &mut Call, parsed: &ParsedArgs) {
    allow_one_operand(call, parsed);
    if !parsed
        .operands
        .first()
        .is_some_and(|key| is_printable_key(&key.text))
    {
        call.mark_unsure("may show a setting that holds a token");
    }
}

fn is_printable_key(key: &str) -> bool {
    key == "remote.origin.url"
        || key
            .split_once('.')
            .is_some_and(|(section, _)| PRINTABLE_SECTIONS.contains(section))
}
