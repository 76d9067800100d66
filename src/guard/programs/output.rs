//! Estimates what a command prints, for the next stage of a pipeline or for a substitution.

use super::find::FindExpression;
use crate::guard::arg::Arg;
use crate::guard::call::Call;
use crate::guard::flags::FlagSpec;

/// Returns the estimated stdout of `call`, given its `stdin`, or `None` if there is no estimate.
pub(in crate::guard) fn estimate_output(call: &Call, stdin: Option<Arg>) -> Option<Arg> {
    let operands = FlagSpec::EMPTY.parse_leading(call.args).operands;
    let stdout = match call.program() {
        "echo" | "realpath" | "which" | "command" => Arg::join(&operands),
        "printf" => match &operands[..] {
            [] => return None,
            [format] => format.with_text(format.text.replace("\\n", "\n")),
            [_format, values @ ..] => Arg::join(values),
        },
        "pwd" => Arg::literal(&call.resolver.cwd),
        "find" => Arg::join(&FindExpression::parse(call.args).estimate_matches()),
        "cat" | "sort" | "uniq" | "head" | "tail" if operands.is_empty() => stdin?,
        "ls" if call.args.iter().any(|arg| arg.is_glob) => Arg::join(&operands),
        "ls" if operands.is_empty() && is_cwd_home_or_ancestor(call) => Arg::glob("*"),
        _ => return None,
    };
    Some(stdout.into_computed())
}

fn is_cwd_home_or_ancestor(call: &Call) -> bool {
    let cwd = call.resolver.resolve(&Arg::literal("."));
    call.resolver.contains_home(&cwd)
}
