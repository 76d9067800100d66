//! Proves that a command is read-only: its program, each of its flags and the use of its operands
//! must be listed in a table. Any other command is at least unsure.

mod developer_tools;
mod git;
mod operands;
mod rule;
mod scripts;
mod services;
mod sql;
mod utilities;
mod utility_checks;

use super::find::check_find;
use crate::guard::arg::Arg;
use crate::guard::call::Call;
use crate::guard::word_list::WordList;

pub(in crate::guard) use utility_checks::{PRINTABLE_VARIABLES, is_strict_mode_option};

/// Programs that print their version and exit when `--version` is the only argument.
const VERSION_FLAG_PROGRAMS: WordList = WordList(
    "node npm npx pnpm yarn bun deno tsc python python3 pip pip3 uv poetry ruby gem bundle perl \
     php composer go cargo rustc rustup java javac dotnet swift gcc g++ cc clang make cmake git gh \
     docker docker-compose podman terraform aws psql sqlite3 mysql redis-cli bash zsh curl wget jq \
     rg grep sed tar opencode omos",
);

/// Returns whether the program `name` only prints its version when given `args`.
pub(in crate::guard) fn is_version_query(name: &str, args: &[Arg]) -> bool {
    let [arg] = args else {
        return false;
    };
    let programs = match arg.text.as_str() {
        "--version" => VERSION_FLAG_PROGRAMS,
        "-v" => WordList("node npm pnpm yarn bun tsc ruby perl php docker git"),
        "-V" => WordList("python python3 pip cargo rustc psql"),
        "-version" => WordList("java javac"),
        "version" => WordList("go git"),
        _ => return false,
    };
    programs.contains(name)
}

/// Raises the verdict of `call` unless it is provably read-only and reads no credentials.
pub(super) fn check_read_only(call: &mut Call) {
    if is_version_query(call.program(), call.args) {
        return;
    }
    match call.program() {
        "find" => {
            check_find(call);
            rule::check_args_are_literal(call);
            rule::check_globs_are_not_flags(call);
        }
        "git" => git::check_git(call),
        "docker" | "podman" => services::check_docker(call),
        "docker-compose" => services::check_compose(call, call.args),
        "gh" => rule::check_subcommand(call, developer_tools::GH_SUBCOMMANDS, call.args),
        "kubectl" => developer_tools::check_kubectl(call),
        "omos" => rule::check_subcommand(call, developer_tools::OMOS_SUBCOMMANDS, call.args),
        "npm" | "pnpm" => rule::check_subcommand(call, services::NPM_SUBCOMMANDS, call.args),
        "pip" | "pip3" => rule::check_subcommand(call, services::PIP_SUBCOMMANDS, call.args),
        name => {
            let mut rules = utilities::UTILITIES
                .iter()
                .chain(services::DATABASE_CLIENTS);
            match rules.find(|rule| rule.names.contains(name)) {
                Some(rule) => rule.check_args(call, call.args),
                None => call.mark_unsure("is not known to be read-only"),
            }
        }
    }
}
