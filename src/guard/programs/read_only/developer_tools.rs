//! The read-only forms of `gh`, `kubectl` and `omos`.

use super::operands::allow_any_operands;
use super::rule::{Rule, check_flags, check_subcommand};
use crate::guard::call::Call;
use crate::guard::flags::{FlagSpec, ParsedArgs};

/// `--jq` and `--template` are not among the flags, since they can print environment variables.
pub(super) const GH_SUBCOMMANDS: &[Rule] = &[Rule::new(
    "pr.view pr.list pr.diff pr.checks pr.status issue.view issue.list issue.status run.list \
     run.view repo.view release.list release.view workflow.list",
    "-c -RLslAaBHSb: --repo: --limit: --state: --label: --author: --assignee: --base: --head: \
     --search: --branch: --status: --workflow: --job: --json: --comments --name-only --patch --log \
     --log-failed --required",
    allow_any_operands,
)];

pub(super) const OMOS_SUBCOMMANDS: &[Rule] = &[
    Rule::new(
        "doctor explain can guard models usage preset.list preset.show preset.diff profile.list \
     profile.show config.paths",
        "-r --json --strict --recursive --user --log --format: --host: --preset: --profile: --by: \
     --since: --plugin-version:",
        allow_any_operands,
    ),
    Rule::new(
        "memory.search memory.show memory.list",
        "-g -ptn: --project: --type: --limit: --global --all --timeline --json",
        allow_any_operands,
    ),
];

const KUBECTL_GLOBAL_FLAGS: FlagSpec = FlagSpec("-n: --namespace: --context:");
const KUBECTL_SUBCOMMANDS: &[Rule] = &[
    Rule::new(
        "get top",
        "-A -nlo: --namespace: --context: --all-namespaces --selector: --field-selector: --output: \
         --show-labels --no-headers --sort-by:",
        check_kubectl_output,
    ),
    Rule::new(
        "logs",
        "-fp -ncl: --namespace: --context: --container: --selector: --follow --previous --tail: \
         --since: --timestamps --all-containers",
        allow_any_operands,
    ),
    Rule::new(
        "version api-resources explain config.current-context config.get-contexts",
        "--client",
        allow_any_operands,
    ),
];

pub(super) fn check_kubectl(call: &mut Call) {
    let global = KUBECTL_GLOBAL_FLAGS.parse_leading(call.args);
    check_flags(call, &global);
    check_subcommand(call, KUBECTL_SUBCOMMANDS, &global.operands);
}

/// Checks that `kubectl get` prints a table. A whole object can hold a secret.
fn check_kubectl_output(call: &mut Call, parsed: &ParsedArgs) {
    let mut formats = parsed.values(&["-o", "--output"]);
    if !formats.all(|format| format.is_one_of(&["wide", "name"])) {
        call.mark_unsure("prints whole objects, which may hold secrets");
    }
}
