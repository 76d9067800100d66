//! Checks the scripts of sed, awk and jq. Each check accepts a subset that cannot write.

use super::operands::{ScriptOperands, split_script_operand};
use crate::guard::call::Call;
use crate::guard::flags::{FlagSpec, ParsedArgs};

/// The sed separators, address characters, and commands that take no argument and write no file.
const SED_HARMLESS_CHARS: &str = " \t\n;,$!~+{}pPdDqQnNgGhHxl=";
/// The flags of the `s` command that neither write (`w`) nor execute (`e`).
const SED_SUBSTITUTE_FLAGS: [char; 4] = ['g', 'p', 'i', 'I'];
/// Text with which an awk program may run a command, read another file or show a variable. A line
/// continuation could split any of these words.
const AWK_UNSAFE_TOKENS: &[&str] = &[
    "system", "getline", "ENVIRON", "ARGV", "SYMTAB", "@", "\\\n",
];
const JQ_UNSAFE_IDENTIFIERS: &[&str] = &["env", "ENV", "import", "include"];

pub(super) fn check_sed(call: &mut Call, parsed: &ParsedArgs) {
    let ScriptOperands { script, files } =
        split_script_operand(call, parsed, &["-e", "--expression", "-f"]);
    let mut scripts = parsed.values(&["-e", "--expression"]).chain(script);
    if parsed.has_flag("-f") || !scripts.all(|script| is_read_only_sed_script(&script.text)) {
        call.mark_unsure("has a script that may write a file or run a command");
    }

    // An in-place edit shows no content.
    if !parsed.has_any_flag(&["-i", "--in-place"]) {
        for file in files {
            call.check_read(file);
        }
    }
}

fn is_read_only_sed_script(mut script: &str) -> bool {
    loop {
        script = script
            .trim_start_matches(|c: char| c.is_ascii_digit() || SED_HARMLESS_CHARS.contains(c));
        if script.is_empty() {
            return true;
        }
        match skip_delimited_sed_command(script) {
            Some(rest) => script = rest,
            None => return false,
        }
    }
}

/// Returns `script` after its leading `/regex/` address, `s` command or `y` command. Returns `None`
/// if it starts with anything else.
fn skip_delimited_sed_command(script: &str) -> Option<&str> {
    if let Some(regex) = script.strip_prefix('/') {
        return Some(skip_sed_field(regex, '/', SedField::Regex)?.trim_start_matches('I'));
    }

    let mut chars = script.chars();
    let first_field = match chars.next()? {
        's' => SedField::Regex,
        'y' => SedField::Text,
        _ => return None,
    };
    let delimiter = chars.next()?;
    if !delimiter.is_ascii_punctuation() || matches!(delimiter, '\\' | '[' | ']') {
        return None;
    }

    let replacement = skip_sed_field(chars.as_str(), delimiter, first_field)?;
    let flags = skip_sed_field(replacement, delimiter, SedField::Text)?;
    Some(flags.trim_start_matches(SED_SUBSTITUTE_FLAGS))
}

/// The syntax of a delimited part of a sed command.
#[derive(Clone, Copy, PartialEq)]
enum SedField {
    /// May contain bracket expressions.
    Regex,
    Text,
}

/// Returns `text` after the `delimiter` that ends its first `field`, or `None` if that is missing
/// or ambiguous.
///
/// Inside a bracket expression, a delimiter is literal text. Some versions of sed disagree, so only
/// the common form `[^/]*` is accepted.
fn skip_sed_field(text: &str, delimiter: char, field: SedField) -> Option<&str> {
    let is_regex = field == SedField::Regex;
    let mut chars = text.chars();
    let mut bracket_depth = 0;
    // A `]` is literal while the bracket expression is still empty.
    let mut is_bracket_empty = true;

    loop {
        let c = chars.next()?;
        let rest = chars.as_str();
        match c {
            '\n' => return None,
            _ if c == delimiter && bracket_depth == 1 && rest.starts_with("]*") => {
                is_bracket_empty = false;
            }
            _ if c == delimiter => return (bracket_depth == 0).then_some(rest),
            '\\' if bracket_depth == 0 => {
                chars.next();
            }
            '[' if is_regex && bracket_depth == 0 => {
                bracket_depth = 1;
                is_bracket_empty = true;
            }
            '[' if is_regex && rest.starts_with([':', '.', '=']) => bracket_depth += 1,
            ']' if bracket_depth > 0 && !is_bracket_empty => bracket_depth -= 1,
            '^' if is_bracket_empty => {}
            _ => is_bracket_empty = false,
        }
    }
}

pub(super) fn check_awk(call: &mut Call, parsed: &ParsedArgs) {
    let ScriptOperands { script, files } = split_script_operand(call, parsed, &["-f"]);
    if !script.is_some_and(|script| is_read_only_awk_program(&script.text)) {
        call.mark_unsure("has a program that may write a file, run a command or show variables");
    }
    for file in files {
        call.check_read(file);
    }
}

fn is_read_only_awk_program(program: &str) -> bool {
    let program = program.replace("||", "").replace(">=", "");
    // Before the first `print`, a `>` can only compare, and a `|` needs `getline` to run anything.
    let has_redirection = program
        .split_once("print")
        .is_some_and(|(_, rest)| rest.contains(['>', '|']));
    !has_redirection
        && !AWK_UNSAFE_TOKENS
            .iter()
            .any(|token| program.contains(token))
}

pub(super) fn check_jq(call: &mut Call, _: &ParsedArgs) {
    // `--arg` and `--argjson` take two values, which a `FlagSpec` cannot express.
    let mut args = Vec::new();
    let mut remaining = call.args.iter();
    while let Some(arg) = remaining.next() {
        if arg.is_one_of(&["--arg", "--argjson"]) {
            remaining.nth(1);
        } else {
            args.push(arg.clone());
        }
    }

    let parsed = FlagSpec("--indent:").parse(&args);
    let ScriptOperands { script, files } = split_script_operand(call, &parsed, &[]);
    if script.is_some_and(|filter| has_jq_external_input(&filter.text)) {
        call.mark_unsure("has a filter that may show environment variables or other files");
    }
    for file in files {
        call.check_read(file);
    }
}

/// Returns whether the jq `filter` may read the environment or a module.
fn has_jq_external_input(filter: &str) -> bool {
    // After a dot, these identifiers are field names.
    let filter = filter
        .replace(".env", ".x")
        .replace(".import", ".x")
        .replace(".include", ".x");
    split_identifiers(&filter).any(|identifier| JQ_UNSAFE_IDENTIFIERS.contains(&identifier))
}

/// Returns each run of letters, digits and underscores in `code`.
pub(super) fn split_identifiers(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|identifier| !identifier.is_empty())
}
