//! The read-only forms of container tools, package managers and database clients.

use super::operands::{allow_any_operands, allow_no_operands, allow_one_operand};
use super::rule::{Rule, check_flags, check_subcommand};
use super::sql::is_read_only_query;
use crate::guard::arg::Arg;
use crate::guard::call::Call;
use crate::guard::flags::{FlagSpec, ParsedArgs};
use crate::guard::word_list::WordList;

const LOGS_FLAGS: &str = "-ft -n: --follow --tail: --since: --until: --timestamps --details \
    --no-color --no-log-prefix";
const COMPOSE_GLOBAL_FLAGS: FlagSpec =
    FlagSpec("-fp: --file: --project-name: --profile: --project-directory: --env-file:");

const DOCKER_SUBCOMMANDS: &[Rule] = &[
    Rule::new(
        "ps images container.ls container.list container.ps image.ls image.list network.ls \
         volume.ls context.ls",
        "-aqsl -fn: --all --quiet --size --latest --last: --filter: --format: --no-trunc --digests",
        allow_any_operands,
    ),
    Rule::new("logs container.logs", LOGS_FLAGS, allow_any_operands),
    Rule::new(
        "inspect container.inspect image.inspect",
        "-s -f: --format: --size --type:",
        check_inspect_format,
    ),
    Rule::new(
        "network.inspect volume.inspect",
        "-f: --format:",
        allow_any_operands,
    ),
    Rule::new(
        "version info system.info system.df context.show",
        "-v -f: --format: --verbose",
        allow_no_operands,
    ),
    Rule::new(
        "stats history image.history port diff",
        "-aqH --all --quiet --no-stream --no-trunc --format:",
        allow_any_operands,
    ),
    Rule::new("top", "", allow_one_operand),
];

const COMPOSE_SUBCOMMANDS: &[Rule] = &[
    Rule::new(
        "ps ls images top version",
        "-aq --all --quiet --services --status: --filter: --format: --no-trunc --short",
        allow_any_operands,
    ),
    Rule::new("logs", LOGS_FLAGS, allow_any_operands),
];

pub(super) const NPM_SUBCOMMANDS: &[Rule] = &[
    Rule::new(
        "ls list ll la outdated explain why root prefix",
        "-aglp -w: --all --global --long --parseable --json --depth: --omit: --include: --prod \
         --production --dev --workspace: --workspaces --link --package-lock-only",
        allow_any_operands,
    ),
    Rule::new("view info show v", "--json", check_registry_names),
    Rule::new(
        "audit",
        "--json --omit: --audit-level: --production",
        allow_no_operands,
    ),
];

pub(super) const PIP_SUBCOMMANDS: &[Rule] = &[Rule::new(
    "list show freeze check",
    "-fve --files --verbose --format: --user --local --editable",
    allow_any_operands,
)];

pub(super) const DATABASE_CLIENTS: &[Rule] = &[
    Rule::new(
        "psql",
        "-AtqxXwlHE -cdhpUFP: --command: --dbname: --host: --port: --username: --no-align \
         --tuples-only --quiet --expanded --no-psqlrc --no-password --list --csv --html \
         --field-separator:",
        check_psql,
    ),
    Rule::new(
        "sqlite3",
        "^ --readonly --safe --header --noheader --column --csv --json --line --list --table --box \
         --markdown --batch --bail --separator: --nullvalue:",
        check_sqlite,
    ),
];

const PSQL_DESCRIBE_COMMANDS: WordList =
    WordList(r"\d \dt \di \dv \dm \ds \df \dn \du \dx \dp \dT \l \list \conninfo");
const SQLITE_DESCRIBE_COMMANDS: WordList = WordList(".tables .schema .indexes .indices .databases");

/// Checks `docker` or `podman`.
pub(super) fn check_docker(call: &mut Call) {
    match call.args {
        [subcommand, args @ ..] if subcommand.text == "compose" => check_compose(call, args),
        args => check_subcommand(call, DOCKER_SUBCOMMANDS, args),
    }
}

/// Checks `args`, which follow `docker compose` or `docker-compose`.
pub(super) fn check_compose(call: &mut Call, args: &[Arg]) {
    let global = COMPOSE_GLOBAL_FLAGS.parse_leading(args);
    check_flags(call, &global);
    check_subcommand(call, COMPOSE_SUBCOMMANDS, &global.operands);
}

/// Checks that `docker inspect` has a format that leaves out the container's variables.
fn check_inspect_format(call: &mut Call, parsed: &ParsedArgs) {
    let selects_other_fields = parsed
        .values(&["-f", "--format"])
        .last()
        .is_some_and(|format| {
            let mut fields = format
                .text
                .split([' ', '{', '}', '(', ')'])
                .filter(|word| word.starts_with('.'));
            format.text.contains('.')
                && !fields.any(|field| matches!(field, "." | ".Config") || field.contains("Env"))
        });
    if !selects_other_fields {
        call.mark_unsure("shows a container's variables, which may hold secrets");
    }
}

/// Checks that each operand names a package in the registry. npm clones a package that is given by
/// a Git URL, and runs its `prepare` script.
fn check_registry_names(call: &mut Call, parsed: &ParsedArgs) {
    if let Some(package) = parsed
        .operands
        .iter()
        .find(|package| is_url_or_path(&package.text))
    {
        call.mark_unsure(format_args!(
            "fetches {package}, which is not a name in the registry"
        ));
    }
}

fn is_url_or_path(package: &str) -> bool {
    package.contains(':') || (package.contains('/') && !package.starts_with('@'))
}

/// Checks that `psql` is not interactive, and runs only read-only queries and describe commands.
fn check_psql(call: &mut Call, parsed: &ParsedArgs) {
    let is_interactive = !parsed.has_any_flag(&["-c", "--command", "-l", "--list"]);
    let is_read_only = parsed
        .values(&["-c", "--command"])
        .map(|command| command.text.trim())
        .all(|command| is_psql_describe_command(command) || is_read_only_query(command));

    if is_interactive || parsed.has_flag("-P") || !is_read_only {
        call.mark_unsure("may run something other than a read-only query");
    }
}

/// Returns whether `text` is one meta-command such as `\dt+ users`, without a backtick expansion.
fn is_psql_describe_command(text: &str) -> bool {
    let command = text.split(' ').next().unwrap_or_default();
    PSQL_DESCRIBE_COMMANDS.contains(command.trim_end_matches(['+', 'S']))
        && !text[1..].contains(['\\', '`', '\n'])
}

/// Checks that `sqlite3` gets a database and only read-only queries and describe commands.
fn check_sqlite(call: &mut Call, parsed: &ParsedArgs) {
    if let [database, commands @ ..] = &parsed.operands[..]
        && !commands.is_empty()
        && commands.iter().all(|command| {
            is_sqlite_describe_command(&command.text) || is_read_only_query(&command.text)
        })
    {
        call.check_read(database);
    } else {
        call.mark_unsure("may run something other than a read-only query");
    }
}

fn is_sqlite_describe_command(text: &str) -> bool {
    let command = text.split(' ').next().unwrap_or_default();
    SQLITE_DESCRIBE_COMMANDS.contains(command) && !text.contains('\n')
}
