//! Detects programs that are never read-only but can show, copy or send credentials.

use super::command_pattern::{matches_any_command, matches_command};
use super::copy::{COPY_FLAGS, CopyOperands, RSYNC_FLAGS, find_dd_operands};
use crate::guard::arg::Arg;
use crate::guard::call::Call;
use crate::guard::flags::{FlagSpec, ParsedArgs};
use crate::guard::urls::is_metadata_url;
use crate::guard::word_list::WordList;

/// Programs that may show the content of any operand.
const VIEWERS: WordList = WordList(
    "less more most bat batcat view vi vim nvim nano emacs ed ex zcat gzcat bzcat xzcat zless hd \
     pr pv sdiff vimdiff colordiff delta split csplit iconv uuencode basenc xclip look plutil \
     sqlite3 gzip bzip2 xz zstd age mail mutt",
);
/// Programs whose first operand is a pattern, and whose other operands are searched.
const SEARCH_TOOLS: WordList = WordList("ag ack ugrep zgrep");
/// Programs that archive or send each operand recursively.
const ARCHIVERS: WordList = WordList("7z 7za rar cpio pax ditto croc wormhole");
const INTERPRETERS: WordList = WordList("python python3 node bun deno ruby perl php");
/// Function calls in the languages of [`INTERPRETERS`] that read the file in their first argument.
const FILE_READ_CALLS: WordList = WordList(
    "open( expanduser( readFileSync( readFile( readTextFile( File.read( file_get_contents(",
);

/// Command patterns that print stored credentials.
const CREDENTIAL_PRINT_COMMANDS: &[&str] = &[
    "gh auth token",
    "gh auth status -t|--show-token",
    "git credential fill",
    "security find-generic-password|find-internet-password -w|-g",
    "security dump-keychain|export",
    "gpg|gpg2 --export-secret-keys|--export-secret-key|--export-secret-subkeys",
    "secret-tool lookup|search",
    "gcloud auth print-access-token|print-identity-token",
    "az account get-access-token",
    "aws configure export-credentials",
    "aws configure get aws_secret_access_key|aws_session_token",
    "kubectl config view --raw",
    "getent shadow|gshadow",
    "heroku auth:token",
    "pass show",
];
/// Command patterns that copy local files to another system.
const UPLOAD_COMMANDS: &[&str] = &[
    "aws s3 cp|sync|mv",
    "gsutil cp|rsync",
    "gcloud storage cp",
    "rclone copy|copyto|sync|cat",
    "gh gist create",
    "gh release upload",
    "docker|podman|kubectl cp",
];
const GPG_ENCODE_COMMAND: &str = "gpg|gpg2 -c|--symmetric|-e|--encrypt|--enarmor";

const SCP_FLAGS: FlagSpec = FlagSpec("-iFoPJcSl:");
const TAR_FLAGS: FlagSpec = FlagSpec("-fCXT: --file: --directory: --exclude: --exclude-from:");
const TAR_ADD_FLAGS: &[&str] = &["-c", "-r", "-u", "--create", "--append", "--update"];
const WGET_FLAGS: FlagSpec = FlagSpec("-i< -Oo: --post-file< --body-file< --input-file<");
const CURL_FLAGS: FlagSpec = FlagSpec(
    "-T< --upload-file< -dFHoAeuXbKE: --data: --data-ascii: --data-binary: --data-urlencode: \
     --data-raw: --json: --form: --header: --output: --url:",
);
/// Flags whose value may name a file to send, after `@` or `<`.
const CURL_DATA_FLAGS: &[&str] = &[
    "-d",
    "-F",
    "-H",
    "--data",
    "--data-ascii",
    "--data-binary",
    "--data-urlencode",
    "--json",
    "--form",
    "--header",
];

/// Checks whether `call` is a command that prints stored credentials, and returns whether it is.
pub(super) fn check_credential_print(call: &mut Call) -> bool {
    let is_print = matches_any_command(call, CREDENTIAL_PRINT_COMMANDS);
    if is_print {
        call.mark_secret_printed(
            "prints stored credentials; only the exact command in guard.commands.allow lifts this",
        );
    }
    is_print
}

/// Checks the files that `call` shows, copies or sends.
pub(super) fn check_disclosure(call: &mut Call) {
    if matches!(call.program(), "curl" | "wget" | "http" | "https" | "xh") {
        check_http_request(call);
        return;
    }
    for path in &find_disclosed_paths(call) {
        call.check_recursive_read(path);
    }
}

/// Returns the files and directories whose content `call` shows, copies or sends.
fn find_disclosed_paths(call: &Call) -> Vec<Arg> {
    let args = call.args;
    match call.program() {
        "cp" | "mv" | "ln" | "install" => find_copied_paths(call, &COPY_FLAGS.parse(args)),
        "scp" => find_transferred_paths(call, SCP_FLAGS),
        "rsync" => find_transferred_paths(call, RSYNC_FLAGS),
        "tar" | "gtar" | "bsdtar" => find_tar_inputs(args),
        "zip" => find_zip_inputs(args),
        "dd" => find_dd_operands(args, "if"),
        "openssl" if may_print_private_key(call) => FlagSpec("^ --in<").parse(args).input_files,
        "yq" | "dasel" => find_query_inputs(args),
        name if INTERPRETERS.contains(name) => find_interpreter_inputs(call),
        name if SEARCH_TOOLS.contains(name) => parse_operands(args).into_iter().skip(1).collect(),
        name if VIEWERS.contains(name) || ARCHIVERS.contains(name) => parse_operands(args),
        _ if matches_command(call, GPG_ENCODE_COMMAND) => parse_operands(args),
        _ if matches_any_command(call, UPLOAD_COMMANDS) => find_uploaded_paths(call),
        _ => Vec::new(),
    }
}

fn parse_operands(args: &[Arg]) -> Vec<Arg> {
    FlagSpec::EMPTY.parse(args).operands
}

fn may_print_private_key(call: &Call) -> bool {
    !matches_command(call, "openssl -pubout|-noout") || matches_command(call, "openssl -text")
}

/// Returns the sources of a copy, each without its `host:` prefix.
fn find_copied_paths(call: &Call, parsed: &ParsedArgs) -> Vec<Arg> {
    let Some(CopyOperands { sources, target }) = CopyOperands::from_args(parsed) else {
        return Vec::new();
    };
    // A local copy of `.env` under a name such as `.env.bak` is as protected as the original.
    let keeps_dotenv_name = !target.text.contains(':')
        && (target.is_one_of(&[".", "./"]) || call.resolver.resolve(target).is_dotenv());

    sources
        .iter()
        .filter(|source| !(keeps_dotenv_name && call.resolver.resolve(source).is_dotenv()))
        .map(|source| source.with_text(source.text.rsplit(':').next().unwrap_or_default()))
        .collect()
}

/// Returns the sources of `scp` or `rsync`, whose `-t` does not name the target directory.
fn find_transferred_paths(call: &Call, flags: FlagSpec) -> Vec<Arg> {
    let operands = flags.parse(call.args).operands;
    find_copied_paths(call, &FlagSpec::EMPTY.parse(&operands))
}

fn find_uploaded_paths(call: &Call) -> Vec<Arg> {
    let mut operands = FlagSpec("--exclude: --include:").parse(call.args).operands;
    // Except for `gh`, the last operand is the destination.
    if call.program() != "gh" {
        operands.pop();
    }
    operands
}

/// Returns the paths that `tar` adds to an archive.
fn find_tar_inputs(args: &[Arg]) -> Vec<Arg> {
    let mut args = args.to_vec();
    // The first argument may be flags without a dash, as in `tar czf`.
    if let Some(first) = args.first_mut()
        && !first.text.starts_with('-')
    {
        first.text.insert(0, '-');
    }

    let parsed = TAR_FLAGS.parse(&args);
    if !parsed.has_any_flag(TAR_ADD_FLAGS) {
        return Vec::new();
    }
    let directory = parsed.values(&["-C", "--directory"]).last();
    parsed
        .operands
        .iter()
        .map(|path| match directory {
            Some(directory) if !path.text.starts_with('/') => {
                path.with_text(format!("{}/{}", directory.text, path.text))
            }
            _ => path.clone(),
        })
        .collect()
}

/// Returns the operands of `zip` that precede its list of exclusions.
fn find_zip_inputs(args: &[Arg]) -> Vec<Arg> {
    let end = args
        .iter()
        .position(|arg| arg.is_one_of(&["-x", "--exclude"]));
    parse_operands(&args[..end.unwrap_or(args.len())])
}

/// Returns the input files of `yq` or `dasel`. A filter such as `.env` resembles a file name, but
/// is followed by one.
fn find_query_inputs(args: &[Arg]) -> Vec<Arg> {
    let mut operands = parse_operands(args);
    operands.retain(|operand| !operand.is_one_of(&["e", "eval", "ea", "eval-all"]));

    let starts_with_filter = operands.len() > 1 && !operands[0].text.contains('/');
    if starts_with_filter {
        operands.remove(0);
    }
    operands
}

/// Returns the files that an inline program names literally and reads. Its other effects are not
/// analyzed.
fn find_interpreter_inputs(call: &Call) -> Vec<Arg> {
    let parsed = FlagSpec("-ceErm: -i? --eval:").parse(call.args);
    let is_line_filter = matches!(call.program(), "perl" | "ruby")
        && parsed.has_any_flag(&["-n", "-p"])
        && !parsed.has_flag("-i");
    let is_printing_module = parsed
        .values(&["-m"])
        .any(|module| module.is_one_of(&["json.tool", "base64"]));
    if is_line_filter || is_printing_module {
        return parsed.operands;
    }

    let mut paths = Vec::new();
    for code in parsed.values(&["-c", "-e", "-E", "-r", "--eval"]) {
        for call_start in FILE_READ_CALLS.iter() {
            paths.extend(
                code.text
                    .split(call_start)
                    .skip(1)
                    .filter_map(parse_read_path),
            );
        }
    }
    paths
}

/// Returns the path in `arguments`, the source text after `open(`. Returns `None` if the path is
/// not a string literal, or if the mode argument opens the file for writing.
fn parse_read_path(arguments: &str) -> Option<Arg> {
    let (path, rest) = arguments
        .strip_prefix(['"', '\''])?
        .split_once(['"', '\''])?;
    let mode = rest.trim_start_matches([',', ' ', '"', '\'']);
    (!mode.starts_with(['w', 'a', 'x'])).then(|| Arg::literal(path))
}

/// Checks the URLs that an HTTP client requests, and the local files that it reads or sends.
fn check_http_request(call: &mut Call) {
    let flags = if call.program() == "curl" {
        CURL_FLAGS
    } else {
        WGET_FLAGS
    };
    let parsed = flags.parse(call.args);
    let mut paths = parsed.input_files.clone();

    for url in parsed.operands.iter().chain(parsed.values(&["--url"])) {
        if is_metadata_url(&url.text) {
            call.mark_denied("calls a cloud metadata service, which serves credentials");
        }
        if let Some(path) = url.text.strip_prefix("file://") {
            paths.push(url.with_text(path));
        }
    }

    paths.extend(
        parsed
            .values(CURL_DATA_FLAGS)
            .filter_map(parse_attached_path),
    );
    // HTTPie and xh take request items as operands.
    if !matches!(call.program(), "curl" | "wget") {
        paths.extend(parsed.operands.iter().filter_map(parse_attached_path));
    }

    for path in &paths {
        call.check_recursive_read(path);
    }
}

/// Returns the path in request `data` such as `@path` or `field=<path;type=text/plain`.
fn parse_attached_path(data: &Arg) -> Option<Arg> {
    let (field, attachment) = data.text.split_once(['@', '<'])?;
    if field.contains(' ') {
        return None;
    }
    let path = attachment.split(';').next().unwrap_or_default();
    Some(data.with_text(path))
}
