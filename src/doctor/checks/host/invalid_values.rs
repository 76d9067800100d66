//! Reports a value that OpenCode rejects, with a fix where the intended value is clear.

use crate::diagnostic::Diagnostic;
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::fix::{Fix, quote_string};
use crate::doctor::inventory::HostInventory;
use crate::doctor::raw_config::is_written_at;
use crate::host::entry::{Expected, InvalidField, THEME_COLORS, is_color};
use crate::syntax::{Node, Value};

declare_checks! {
    HOST_REJECTS = Error "host-rejects",
        "OpenCode rejects a value in its own config",
        "One invalid value in an agent, a command, a provider, an MCP server or a setting stops v1 \
         from starting. v2 skips the whole entry, including its deny rules, and logs nothing if it \
         is a Markdown file. `--fix` corrects misspelled words, quoted numbers and an unquoted \
         `#RRGGBB`.";
}

/// A longer string is described by its type and not quoted.
const MAX_QUOTED_LENGTH: usize = 32;

/// Whether `diagnostic` is about a value that stops v1 from starting.
pub(crate) fn is_host_rejection(diagnostic: &Diagnostic) -> bool {
    diagnostic.check == &HOST_REJECTS
}

/// Reports the invalid `field`. `component` names what v2 skips because of it, such as "this
/// entry".
pub(crate) fn report_invalid_field(
    inventory: &HostInventory,
    field: &InvalidField,
    component: &str,
    findings: &mut Findings,
) {
    let &InvalidField {
        key,
        node,
        expected,
    } = field;
    let word = node
        .as_str()
        .filter(|word| word.len() <= MAX_QUOTED_LENGTH && is_written_at(&node.origin, word));
    let actual = match word {
        Some(word) => format!("the string `{word}`"),
        None => node.type_name().to_owned(),
    };
    let origin = if node.value == Value::Null {
        node.key_origin()
    } else {
        node.origin.clone()
    };
    let help = format!("write {expected}");
    let diagnostic = HOST_REJECTS
        .report_at(origin, format!("`{key}` must be {expected}, not {actual}"))
        .with_consequence(inventory.describe_rejection(component))
        .with_help(&help);

    let choices = list_choices(field);
    if let Some(fix) = quote_hex_color(node) {
        let help = "put the color in quotes: an unquoted `#` starts a comment";
        findings.add_with_fixes(diagnostic.with_help(help), [fix]);
    } else if let Some(word) = word
        && word.contains(':')
        && node.span().is_some_and(|span| span.text() == word)
    {
        findings.add(diagnostic.with_help("put a space after the colon"));
    } else if let Some(word) = word
        && !choices.is_empty()
    {
        let diagnostic = diagnostic.with_suggestion(word, choices, help);
        let is_fix_safe = diagnostic.suggestion.as_deref() != Some("allow");
        findings.add_typo_if(is_fix_safe, diagnostic, word);
    } else if matches!(expected, Expected::List | Expected::CommandLine) {
        findings.add_with_fixes(diagnostic, Fix::wrap_in_list(node));
    } else if matches!(
        expected,
        Expected::Number | Expected::PositiveInteger | Expected::Boolean
    ) {
        findings.add_with_fixes(diagnostic, Fix::unquote_scalar(node));
    } else {
        findings.add(diagnostic);
    }
}

/// Returns the valid words of which the value of `field` may be a misspelling.
fn list_choices(field: &InvalidField) -> Vec<&'static str> {
    let is_quoted_boolean = matches!(field.node.as_str(), Some("true" | "false"));
    match field.expected {
        Expected::Color => THEME_COLORS.to_vec(),
        Expected::Boolean if !is_quoted_boolean => vec!["true", "false"],
        Expected::OneOf(words) => words.to_vec(),
        Expected::BooleanOrWord(word) => vec![word],
        _ => Vec::new(),
    }
}

/// Returns a fix for `color: #RRGGBB`, which YAML reads as null followed by a comment.
fn quote_hex_color(node: &Node) -> Option<Fix> {
    let key = node.key_span.as_ref()?;
    if key.text() != "color" || node.value != Value::Null {
        return None;
    }

    let line_range = key.source.find_line_range(key.start);
    let rest_of_line = key.source.create_span(key.end..line_range.end);
    let value = rest_of_line.text().strip_prefix(':')?.trim();
    let (color, comment) = value.split_at(value.find(" #").unwrap_or(value.len()));
    let color = color.trim_end();
    if !is_color(color) {
        return None;
    }

    let replacement = format!(": {}{comment}", quote_string(color));
    Some(Fix::ReplaceText(rest_of_line, replacement))
}
