//! Checks for placeholders that are not expanded, and for variables that are unset or unsafe.

use crate::diagnostic::{Diagnostic, Severity, codes};
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::inventory::HostInventory;
use crate::doctor::raw_config::has_placeholder;
use crate::env::Env;
use crate::redact;
use crate::syntax::Node;
use crate::syntax::jsonc::{PlaceholderReference, PlaceholderSyntax, Region};

declare_checks! {
    LITERAL_PLACEHOLDER = Warning "literal-placeholder",
        "A placeholder is written in a form that is not expanded",
        "Only `{env:NAME}` is read from the environment; `${NAME}` and `$NAME` stay as they are. \
         `{file:path}` works in OpenCode's JSON alone, and neither works in Markdown.";
}

/// The prefixes and suffixes that other tools put around a variable's name.
const FOREIGN_DELIMITERS: [(&str, &str); 5] = [
    ("${", "}"),
    ("$", ""),
    ("{ENV:", "}"),
    ("{{", "}}"),
    ("%", "%"),
];
/// Longer text between braces is not examined, which keeps the search linear.
const MAX_PLACEHOLDER_LENGTH: usize = 256;
/// context7 works without a key, so a config may refer to this variable even if it is unset.
const OPTIONAL_VARIABLE: &str = "CONTEXT7_API_KEY";

/// Reports `node`, the value of `key`, if it is a placeholder in a form that `syntax` does not
/// expand.
pub(crate) fn check_placeholder_syntax(
    node: &Node,
    key: &str,
    syntax: PlaceholderSyntax,
) -> Option<Diagnostic> {
    let span = node.span()?;
    let text = node.as_str()?;
    let value = text.strip_prefix("Bearer ").unwrap_or(text);

    // OpenCode expands `${NAME}` in a `baseURL`, and `$ARGUMENTS` in a command.
    let is_expanded = key == "template" || key == "baseURL" && value.starts_with("${");
    if !key.is_empty()
        && !is_expanded
        && let Some(name) = parse_foreign_variable(value)
        && span.text().contains(name)
    {
        return Some(
            LITERAL_PLACEHOLDER
                .report_at(
                    span,
                    format!("`{value}` is plain text, unlike `{{env:{name}}}`"),
                )
                .with_help("write `{env:NAME}` to read a variable from the environment"),
        );
    }

    if let Some((written, corrected)) = find_misspelled_placeholder(span.text()) {
        return Some(
            LITERAL_PLACEHOLDER
                .report_at(span, format!("`{written}` is not a placeholder"))
                .with_help(format!("write `{corrected}`")),
        );
    }

    if value.strip_prefix("{env:").is_some_and(is_variable_name) && span.text().contains(value) {
        return Some(
            LITERAL_PLACEHOLDER
                .report_at(span, format!("`{value}` is never closed"))
                .with_help(format!("write `{value}}}`")),
        );
    }

    if syntax == PlaceholderSyntax::Config
        && span.text().starts_with("\"{file:")
        && text.ends_with('}')
    {
        let message = format!(
            "`{}` is plain text in this file",
            span.text().trim_matches('"')
        );
        return Some(
            LITERAL_PLACEHOLDER
                .report_at(span, message)
                .with_help("put a prompt in oh-my-opencode-slim/AGENT.md, beside this file"),
        );
    }
    None
}

/// Returns the first text in `source_text` that misspells `{env:NAME}` or `{file:path}`, such as
/// `{evn:NAME}` or `{env.NAME}`, with its correction.
fn find_misspelled_placeholder(source_text: &str) -> Option<(&str, String)> {
    for (start, _) in source_text.match_indices('{') {
        let rest = &source_text[start..];
        let context = &rest[..rest.floor_char_boundary(MAX_PLACEHOLDER_LENGTH)];
        if let Some(end) = context.find('}')
            && let Some(corrected) = correct_placeholder(&context[1..end])
        {
            return Some((&context[..=end], corrected));
        }
    }
    None
}

/// Returns the placeholder that `content`, the text between two braces, is a misspelling of.
fn correct_placeholder(content: &str) -> Option<String> {
    if content.starts_with("env:") || content.starts_with("file:") {
        return None;
    }
    let (prefix, argument) = content.split_once([':', '.', '=', ';'])?;
    let prefix = prefix.trim().trim_start_matches('$').to_lowercase();
    let argument = argument.trim();

    let resembles = |word| strsim::osa_distance(&prefix, word) <= 1;
    if (resembles("env") || prefix == "environment") && is_variable_name(argument) {
        return Some(format!("{{env:{argument}}}"));
    }
    let is_path = argument.starts_with(['.', '~', '/']) && !argument.contains([' ', '{']);
    (resembles("file") && is_path).then(|| format!("{{file:{argument}}}"))
}

/// Returns the variable's name if `value` is a placeholder in another tool's syntax.
fn parse_foreign_variable(value: &str) -> Option<&str> {
    FOREIGN_DELIMITERS
        .into_iter()
        .filter_map(|(prefix, suffix)| value.strip_circumfix(prefix, suffix))
        .find(|name| is_variable_name(name))
}

fn is_variable_name(name: &str) -> bool {
    !name.is_empty()
        && name
            .bytes()
            .all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
}

/// Reports placeholders in the frontmatter `settings`, where OpenCode expands none.
pub(crate) fn check_frontmatter_placeholders(settings: &Node, findings: &mut Findings) {
    for key in ["model", "variant", "agent"] {
        if let Some(span) = settings.get(key).and_then(Node::span)
            && has_placeholder(span.text())
        {
            findings.add(
                LITERAL_PLACEHOLDER
                    .report_at(
                        span,
                        "OpenCode does not expand placeholders in a Markdown file",
                    )
                    .with_help("write the value itself, or set this field in opencode.json"),
            );
        }
    }
}

/// Reports an `{env:NAME}` outside comments whose variable is not set.
pub(crate) fn check_variable_is_set(
    env: &Env,
    reference: &PlaceholderReference,
) -> Option<Diagnostic> {
    let name = reference.variable_name()?;
    if reference.region == Region::Comment
        || env.var(name).is_some()
        || name == OPTIONAL_VARIABLE
        || redact::is_pasted_key(name)
    {
        return None;
    }

    let is_malformed = name.contains([':', '$', ' ']);
    // A CI runner checks the files without the secrets that they refer to.
    let severity = if env.is_flag_enabled("CI") && !is_malformed {
        Severity::Note
    } else {
        Severity::Warning
    };
    let help = if is_malformed {
        "write the variable's name alone: `{env:NAME}` takes no `$` and no default"
    } else {
        "set it in the shell that starts OpenCode"
    };
    Some(
        codes::UNSET_VARIABLE
            .report_at(&reference.span, format!("the variable {name} is not set"))
            .with_severity(severity)
            .with_consequence("the placeholder expands to an empty string")
            .with_help(help),
    )
}

/// Reports an `{env:NAME}` whose unescaped value would make its JSON string invalid.
pub(crate) fn check_variable_escaping(
    inventory: &HostInventory,
    reference: &PlaceholderReference,
) -> Option<Diagnostic> {
    if !inventory.version.inserts_variables_unescaped() || reference.region != Region::String {
        return None;
    }
    let name = reference.variable_name()?;
    let value = inventory.files.env.var(name)?;
    if serde_json::from_str::<String>(&format!("\"{value}\"")).is_ok() {
        return None;
    }

    let message = format!("the variable {name} contains a quote, backslash or line break");
    Some(
        codes::UNSAFE_VARIABLE
            .report_at(&reference.span, message)
            .with_consequence(inventory.version.invalid_file_consequence())
            .with_help("change its value, or put the text in a file and use `{file:path}`"),
    )
}
