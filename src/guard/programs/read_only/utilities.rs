//! The table of read-only shell built-ins and common utilities.

use super::operands::{
    allow_any_operands, allow_no_operands, check_listed_paths, check_listed_trees,
    check_read_files, check_read_trees, check_summarized_files,
};
use super::rule::Rule;
use super::scripts::{check_awk, check_jq, check_sed};
use super::utility_checks::{
    check_date, check_grep, check_input_and_output, check_ls, check_printed_args, check_printenv,
    check_printf, check_ps, check_set, check_test,
};

const GREP_FLAGS: &str = "# -EFGPivwxcLloqsbHhnTZzarRIU -emABCdD: -f< --regexp: --file< \
    --extended-regexp --fixed-strings --basic-regexp --perl-regexp --ignore-case --no-ignore-case \
    --invert-match --word-regexp --line-regexp --count --color --colour --files-with-matches \
    --files-without-match --max-count: --only-matching --quiet --silent --no-messages \
    --byte-offset --with-filename --no-filename --label: --line-number --null --null-data --text \
    --after-context: --before-context: --context: --binary-files: --exclude: --exclude-dir: \
    --include: --recursive --dereference-recursive --line-buffered --no-group-separator";
const RIPGREP_FLAGS: &str = "-FPUSisvwxclnNoqbHIaLpu0. -egtTmABCMdjrE: -f< --regexp: --file< \
    --glob: --iglob: --type: --type-not: --type-add: --type-list --fixed-strings --pcre2 \
    --multiline* --smart-case --ignore-case --case-sensitive --invert-match --word-regexp \
    --line-regexp --count* --files* --line-number --only-matching --quiet --byte-offset \
    --with-filename --text --follow --pretty --unrestricted --hidden --no-* --null --max-count: \
    --max-depth: --max-columns: --max-columns-preview --max-filesize: --after-context: \
    --before-context: --context: --threads: --replace: --encoding: --color: --colors: --column \
    --heading --json --vimgrep --stats --trim --sort: --sortr: --passthru --crlf \
    --one-file-system --line-buffered";
const DIFF_FLAGS: &str = "# -abBcdeEiNnpqrstTuwyZ -CUWxIFL: --brief --recursive --unified \
    --context --side-by-side --color --new-file --text --ignore-* --exclude: --label: --width: \
    --suppress-common-lines --strip-trailing-cr --minimal --report-identical-files \
    --show-c-function --from-file< --to-file<";
const SORT_FLAGS: &str = "-bcCdfghiMmnrRsuVz -ktS: --key: --field-separator: --buffer-size: \
    --reverse --unique --stable --numeric-sort --human-numeric-sort --general-numeric-sort \
    --version-sort --month-sort --random-sort --check --ignore-case --ignore-leading-blanks \
    --dictionary-order --merge --zero-terminated --parallel:";
const JQ_FLAGS: &str = "-rcjnesSCMaR --raw-output* --compact-output --join-output --null-input \
    --exit-status --slurp --tab --sort-keys --color-output --monochrome-output --ascii-output \
    --raw-input --indent: --stream --seq --arg --argjson";

pub(super) const UTILITIES: &[Rule] = &[
    // Built-ins
    Rule::new(
        "echo basename dirname true false : exit sleep seq",
        "*",
        check_printed_args,
    ),
    Rule::new("printf", "*", check_printf),
    Rule::new("test [", "*", check_test),
    Rule::new("pwd", "-LP", allow_no_operands),
    Rule::new(
        "ulimit umask jobs dirs",
        "-aHScdflmnpstuv",
        allow_no_operands,
    ),
    Rule::new(
        "command type which whereis",
        "-vVatpPsbm --all",
        allow_any_operands,
    ),
    Rule::new("set", "-eu -o:", check_set),
    Rule::new("printenv", "", check_printenv),
    Rule::new(
        "wait break continue expr factor cal tr yes",
        "*",
        allow_any_operands,
    ),
    // System information
    Rule::new(
        "uname whoami id groups logname tty arch nproc uptime users who w free getconf sw_vers \
         locale",
        "*",
        allow_any_operands,
    ),
    Rule::new(
        "lscpu lsblk lsb_release vm_stat pidof",
        "*",
        allow_any_operands,
    ),
    Rule::new(
        "pgrep",
        "-aflncxoiv -uUPgd: --full --list-name --list-full --count --exact",
        allow_any_operands,
    ),
    Rule::new(
        "ps",
        "-AaxefFlwHjTLcrm -opuUCgGt: --sort: --pid: --ppid: --user: --format: --forest \
         --no-headers",
        check_ps,
    ),
    Rule::new("lsof", "-nPtlaw -is? -pucd:", allow_any_operands),
    Rule::new(
        "ss netstat",
        "-tulpnaxrsie46 --tcp --udp --listening --numeric --processes --all",
        allow_any_operands,
    ),
    Rule::new(
        "hostname",
        "-sfdiIA --short --fqdn --domain --ip-address --all-ip-addresses",
        allow_no_operands,
    ),
    Rule::new(
        "date",
        "-uRj -drv: -I? --utc --universal --date: --reference: --iso-8601 --rfc-3339: --rfc-email",
        check_date,
    ),
    // File names and metadata
    Rule::new("ls", "* -I: --ignore: --hide:", check_ls),
    Rule::new("stat readlink realpath df", "*", check_listed_paths),
    Rule::new(
        "du",
        "-abcDhHkLlmPsSx0 -dBt: --all --bytes --total --human-readable --si --summarize \
         --apparent-size --max-depth: --exclude: --threshold: --block-size: --one-file-system \
         --time --inodes",
        check_listed_paths,
    ),
    Rule::new(
        "tree",
        "-adfihlpsugDFCnrtvxJQN -LIP+ --dirsfirst --gitignore --noreport --prune --du --charset: \
         --filelimit: --sort:",
        check_listed_trees,
    ),
    Rule::new(
        "fd fdfind",
        "-HIisgFalLpu01 -etdES: --hidden --no-ignore* --ignore-case --glob --fixed-strings \
         --absolute-path --follow --full-path --extension: --type: --max-depth: --exclude: --size: \
         --changed-within: --color: --max-results:",
        check_listed_trees,
    ),
    // Counts and hashes
    Rule::new(
        "wc",
        "-clmwL --bytes --chars --lines --words --max-line-length",
        check_summarized_files,
    ),
    Rule::new(
        "file",
        "-bLhiIk --brief --mime* --dereference --keep-going",
        check_summarized_files,
    ),
    Rule::new(
        "cksum sum md5 md5sum sha1sum sha224sum sha256sum sha384sum sha512sum b2sum shasum",
        "-bctqr -a: --binary --check --text --tag --quiet --status --strict --ignore-missing \
         --algorithm:",
        check_summarized_files,
    ),
    // File content
    Rule::new(
        "cat tac rev nl fold fmt expand unexpand paste comm join od strings numfmt tsort",
        "*",
        check_read_files,
    ),
    Rule::new(
        "head tail",
        "-0123456789qvzfFr -ncs: --lines: --bytes: --quiet --verbose --follow --retry --pid:",
        check_read_files,
    ),
    Rule::new(
        "cut",
        "-snzw -bcdf: --bytes: --characters: --delimiter: --fields: --complement --only-delimited \
         --output-delimiter:",
        check_read_files,
    ),
    Rule::new(
        "column",
        "-txnJ -socN: --table --separator: --output-separator: --json",
        check_read_files,
    ),
    Rule::new(
        "cmp",
        "-bls -in: --silent --quiet --verbose --print-bytes --bytes: --ignore-initial:",
        check_read_files,
    ),
    Rule::new("hexdump", "-bcCdovx -nse:", check_read_files),
    Rule::new(
        "base64 base32",
        "-dDi -wb: --decode --wrap: --ignore-garbage",
        check_input_and_output,
    ),
    Rule::new(
        "uniq",
        "-cdDiuz -fsw: --count --repeated --unique --ignore-case --skip-fields: --skip-chars: \
         --check-chars:",
        check_input_and_output,
    ),
    Rule::new(
        "xxd",
        "^ --a --b --e --i --u --p --ps --plain --r --c: --cols: --g: --l: --len: --s: --seek:",
        check_input_and_output,
    ),
    Rule::new(
        "shuf",
        "-erz -ni: --echo --repeat --head-count: --input-range:",
        check_read_files,
    ),
    Rule::new("sort", SORT_FLAGS, check_read_files),
    Rule::new("diff", DIFF_FLAGS, check_read_trees),
    Rule::new("grep egrep fgrep", GREP_FLAGS, check_grep),
    Rule::new("rg", RIPGREP_FLAGS, check_grep),
    Rule::new("jq", JQ_FLAGS, check_jq),
    Rule::new(
        "sed gsed",
        "-nErsuz -e: -f< --quiet --silent --regexp-extended --expression: --null-data",
        check_sed,
    ),
    Rule::new("awk gawk mawk nawk", "-Fv: -f<", check_awk),
];
