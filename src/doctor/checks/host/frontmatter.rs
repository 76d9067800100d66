//! Checks the YAML frontmatter of agents, commands and skills.

use super::delimiters::find_unread_settings;
use crate::diagnostic::{Diagnostic, Severity};
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::fix::{Fix, quote_string};
use crate::doctor::inventory::{HostInventory, MarkdownFile, MarkdownKind};
use crate::doctor::raw_config::get_file_name;
use crate::host::Version;
use crate::syntax::{KeyPath, Node, Source, Span, SyntaxError, frontmatter};

declare_checks! {
    INVALID_FRONTMATTER = Error "invalid-frontmatter" [Restriction],
        "A Markdown file's frontmatter does not parse",
        "OpenCode reports no error. v1 runs such an agent without its model and permission rules, \
         and v2 skips it. The usual causes are a bare `*` key, an unclosed quote, inconsistent \
         indentation, a no-break space, a doubled `---`, or a first line that is not `---`. For a \
         command or a skill it is a warning. `--fix` adds missing quotes and replaces no-break \
         spaces if that is sufficient.";
    CUT_VALUE = Warning "cut-value" [Restriction],
        "A description is truncated at a `#`",
        "In YAML a `#` after a space starts a comment, so the model never sees the rest of \
         `Fixes issue #12 and others`. `--fix` quotes the value.";
    UNQUOTED_COLON = Note "unquoted-colon" [Restriction],
        "An unquoted frontmatter value contains a colon",
        "Both OpenCode versions read it as text, but it is not valid YAML, and other tools that \
         share the file reject it. `--fix` quotes it.";
}

const QUOTE_VALUE_HELP: &str = "put the whole value in double quotes";

pub(crate) fn check_frontmatter(inventory: &HostInventory, findings: &mut Findings) {
    for (path, cause) in &inventory.unreadable_markdown_files {
        findings.add(
            Diagnostic::from_read_error(path, cause)
                .with_severity(Severity::Warning)
                .with_consequence("OpenCode does not load it"),
        );
    }

    for file in &inventory.markdown_files {
        if let Some((diagnostic, fixes)) = check_unicode_spaces(file, inventory.version) {
            findings.add_with_fixes(diagnostic, fixes);
            continue;
        }
        match (&file.markdown.frontmatter, &file.markdown.header) {
            (Err(error), _) => report_syntax_error(file, error, inventory.version, findings),
            (Ok(_), None) => check_delimiters(file, findings),
            (Ok(_), Some(header)) if header.end == file.source().text.len() => {
                let span = file.source().create_span(0..header.start);
                findings.add(
                    report_invalid_frontmatter(file, &span, "is never closed")
                        .with_help("end the frontmatter with a line that contains only `---`"),
                );
            }
            (Ok(settings), Some(_)) => {
                check_delimiters(file, findings);
                for value in &file.markdown.lenient_values {
                    check_unquoted_colon(value, findings);
                }
                if let Some(description) = settings.get("description") {
                    check_truncated_description(description, findings);
                }
            }
        }
    }
}

/// Returns the diagnostic for `problem`, which is an error only if `file` is an agent.
fn report_invalid_frontmatter(file: &MarkdownFile, span: &Span, problem: &str) -> Diagnostic {
    let message = format!(
        "the frontmatter of {} {problem}",
        get_file_name(span.path())
    );
    let diagnostic = INVALID_FRONTMATTER.report_at(span, message);
    if file.kind == MarkdownKind::Agent {
        diagnostic
    } else {
        diagnostic.with_severity(Severity::Warning)
    }
}

/// Reports the settings that OpenCode reads as part of the body of `file`.
fn check_delimiters(file: &MarkdownFile, findings: &mut Findings) {
    if let Some(settings) = find_unread_settings(file) {
        let diagnostic = report_invalid_frontmatter(file, &settings.span, &settings.problem)
            .with_consequence("it is read as plain text, and its settings are lost")
            .with_help(settings.help);
        findings.add_with_fixes(diagnostic, settings.fix);
    }
}

/// Reports the no-break and other Unicode spaces that change how the frontmatter of `file` parses,
/// with the fixes that replace them. YAML accepts only the ASCII space after a colon and as
/// indentation.
fn check_unicode_spaces(file: &MarkdownFile, version: Version) -> Option<(Diagnostic, Vec<Fix>)> {
    let spaces = find_unicode_spaces(file.markdown.header.as_ref()?);
    let first_space = spaces.first()?;

    let mut text = file.source().text.clone();
    for space in spaces.iter().rev() {
        text.replace_range(space.start..space.end, " ");
    }
    let corrected = frontmatter::parse(&Source::new("", text))
        .frontmatter
        .ok()?;
    let consequence = match &file.markdown.frontmatter {
        // Inside a block of text, such a space is content.
        Ok(settings) if list_key_paths(settings) == list_key_paths(&corrected) => return None,
        Ok(_) => "the setting on this line is lost".to_owned(),
        Err(_) => describe_parse_failure(file.kind, version),
    };

    let code_point = u32::from(first_space.text().chars().next()?);
    let name = if code_point == 0xA0 {
        "no-break"
    } else {
        "Unicode"
    };
    let problem = format!("has a {name} space (U+{code_point:04X}) where YAML needs a plain one");
    let diagnostic = report_invalid_frontmatter(file, first_space, &problem)
        .with_consequence(consequence)
        .with_help("replace it with a plain space");
    let fixes = spaces
        .into_iter()
        .map(|space| Fix::ReplaceText(space, " ".to_owned()));
    Some((diagnostic, fixes.collect()))
}

/// Returns the non-ASCII spaces in `header` that indent a line or follow its first colon.
fn find_unicode_spaces(header: &Span) -> Vec<Span> {
    let mut spaces = Vec::new();
    let mut line_start = header.start;
    for line in header.text().split_inclusive('\n') {
        if !line.is_ascii() {
            let indent_length = line.len() - line.trim_start().len();
            let value_start = line.find(':').map(|offset| offset + 1);
            for (offset, character) in line.char_indices() {
                let is_syntax = offset < indent_length || Some(offset) == value_start;
                if is_syntax && character.is_whitespace() && !character.is_ascii() {
                    let start = line_start + offset;
                    spaces.push(
                        header
                            .source
                            .create_span(start..start + character.len_utf8()),
                    );
                }
            }
        }
        line_start += line.len();
    }
    spaces
}

fn list_key_paths(settings: &Node) -> Vec<KeyPath> {
    let mut paths = Vec::new();
    settings.walk(&mut |path, _| paths.push(path.clone()));
    paths
}

/// Describes what `version` does with a file of `kind` whose frontmatter does not parse.
fn describe_parse_failure(kind: MarkdownKind, version: Version) -> String {
    match kind {
        MarkdownKind::Agent if version.reads_invalid_frontmatter_as_prompt() => {
            "the agent runs without its model and its restrictions".to_owned()
        }
        MarkdownKind::Command if version.reads_invalid_frontmatter_as_prompt() => {
            "the command's settings are lost".to_owned()
        }
        kind => format!("OpenCode skips this {}", kind.name()),
    }
}

/// Reports `error`, with a fix if its line only lacks quotes.
fn report_syntax_error(
    file: &MarkdownFile,
    error: &SyntaxError,
    version: Version,
    findings: &mut Findings,
) {
    let consequence = describe_parse_failure(file.kind, version);
    let problem = format!("does not parse: {}", error.message);
    let diagnostic = report_invalid_frontmatter(file, &error.span, &problem)
        .with_consequence(consequence)
        .with_help(&error.help);

    let fix = add_missing_quotes(error.span.text())
        .filter(|line| !continues_on_next_line(&error.span) && parses_past_line(&error.span, line))
        .map(|line| Fix::ReplaceText(error.span.clone(), line));
    findings.add_with_fixes(diagnostic, fix);
}

/// Returns the `key: value` in `line` with quotes around the key or the value that needs them.
fn add_missing_quotes(line: &str) -> Option<String> {
    if line.starts_with('*') {
        let (key, value) = line.rsplit_once(": ")?;
        return Some(format!(
            "{}: {}",
            quote_string(key.trim_end()),
            value.trim()
        ));
    }

    let (key, value) = line.split_once(": ")?;
    let value = value.trim();
    match value.chars().next()? {
        quote @ ('"' | '\'') if !value[1..].contains(quote) => {
            Some(format!("{key}: {value}{quote}"))
        }
        // A mistyped map must not become a string.
        '{' | '|' | '>' => None,
        _ if key == "permission" || key == "tools" => None,
        _ => Some(format!("{key}: {}", quote_string(value))),
    }
}

/// Whether the frontmatter parses with `replacement` for `line`, or at least fails on a later line.
fn parses_past_line(line: &Span, replacement: &str) -> bool {
    let mut text = line.source.text.clone();
    text.replace_range(line.start..line.end, replacement);
    match frontmatter::parse(&Source::new(line.path(), text)).frontmatter {
        Ok(_) => true,
        Err(error) => error.span.line() > line.line(),
    }
}

/// Whether the line after `value` is indented further, so that quoting `value` would split it.
fn continues_on_next_line(value: &Span) -> bool {
    let line_range = value.source.find_line_range(value.start);
    let mut indents = value.source.text[line_range.start..]
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(|line| line.len() - line.trim_start().len());
    let indent = indents.next();
    indent < indents.next()
}

/// Reports the unquoted `value` if it has a colon that strict YAML rejects.
fn check_unquoted_colon(value: &Span, findings: &mut Findings) {
    let text = value.text();
    if !text.contains(": ") && !text.ends_with(':') {
        return;
    }

    let message = "this value contains a colon, which strict YAML rejects without quotes";
    let fix = (!continues_on_next_line(value))
        .then(|| Fix::ReplaceText(value.clone(), quote_string(text)));
    findings.add_with_fixes(
        UNQUOTED_COLON
            .report_at(value, message)
            .with_help(QUOTE_VALUE_HELP),
        fix,
    );
}

/// Reports an unquoted `description` that ends at a `#` with no space after it, as in `issue #12`.
fn check_truncated_description(description: &Node, findings: &mut Findings) {
    let Some(parsed) = description.span() else {
        return;
    };
    if description.as_str() != Some(parsed.text()) {
        return;
    }

    let line_range = parsed.source.find_line_range(parsed.start);
    let intended = parsed.source.create_span(parsed.start..line_range.end);
    let comment = intended
        .text()
        .get(parsed.text().len()..)
        .and_then(|rest| rest.strip_prefix(" #"));
    if comment.is_some_and(|comment| comment.starts_with(char::is_alphanumeric)) {
        let message = "this description ends at the `#`, which starts a comment";
        let diagnostic = CUT_VALUE
            .report_at(&intended, message)
            .with_help(QUOTE_VALUE_HELP);
        let replacement = quote_string(intended.text().trim_end());
        findings.add_with_fixes(diagnostic, [Fix::ReplaceText(intended, replacement)]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bare_wildcard_key_is_quoted() {
        assert_eq!(add_missing_quotes("*: deny").unwrap(), r#""*": deny"#);
    }

    #[test]
    fn mistyped_map_is_not_quoted() {
        assert_eq!(add_missing_quotes("permission: edit: deny"), None);
    }
}
