//! Checks for secrets in plain text, and for template placeholders that were never replaced.

use std::ops::Range;
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Severity};
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::inventory::{HostInventory, MarkdownKind};
use crate::doctor::raw_config::read_source;
use crate::host::SourceFormat;
use crate::redact;
use crate::syntax::Source;
use crate::syntax::jsonc::{Region, scan_regions};

declare_checks! {
    PLAINTEXT_SECRET = Warning "plaintext-secret",
        "A file contains a key, token or password in plain text",
        "Config files get committed, synced and pasted, and prompts are sent to a provider. Keep \
         the secret in a variable and write `{env:NAME}`, or in OpenCode's config `{file:path}`. \
         If the file was ever shared, replace the secret. omos masks it in everything that it \
         prints.";
    UNFILLED_PLACEHOLDER = Warning "unfilled-placeholder",
        "A template placeholder, such as `<YOUR_MODEL>`, was not replaced",
        "It is used literally: as a model or a path that does not exist, or as a key that is \
         rejected. In prose only `<YOUR_...>` is reported, and in a skill, where it is often an \
         example, it is a note.";
}

/// The number of secrets reported for one file. Any further ones are still masked.
const MAX_REPORTED_SECRETS: usize = 200;
/// A value with one of these words is a template's placeholder for a secret.
const PLACEHOLDER_WORDS: &[&str] = &["your", "changeme", "change-me", "change_me", "replace"];
/// Vendors' tokens are longer than this.
const MAX_EXAMPLE_PASSWORD_LENGTH: usize = 19;
/// A longer value is reported even in a counterexample, where it may have been pasted.
const MAX_COUNTEREXAMPLE_LENGTH: usize = 32;
/// The words with which a caption or a comment presents code as a mistake.
#[rustfmt::skip]
const COUNTEREXAMPLE_WORDS: &[&str] = &[
    "bad", "wrong", "incorrect", "insecure", "unsafe", "vulnerable", "never", "don't", "avoid",
    "hardcoded",
];
const PROSE_KEYS: &[&str] = &[
    "prompt",
    "system",
    "orchestratorPrompt",
    "template",
    "description",
    "reminder",
];
const SECRET_SUFFIXES: &[&str] = &["TOKEN", "KEY", "SECRET", "PASSWORD"];
/// Shorter uppercase names, such as `<T>`, are not placeholders.
const MIN_UPPERCASE_NAME_LENGTH: usize = 3;

/// The kind of text in which a `<PLACEHOLDER>` occurs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TextKind {
    /// A config value, such as a model or a path.
    Value,
    Prompt,
    /// Text that documents other tools, where a placeholder is usually an example.
    Skill,
}

/// Checks OpenCode's JSON files, including those that do not parse, and its Markdown files.
pub(crate) fn check_host_secrets(inventory: &HostInventory, findings: &mut Findings) {
    let host = inventory.host;
    let parsed_paths = host
        .files
        .iter()
        .filter(|file| file.format == SourceFormat::Json)
        .map(|file| &*file.path);
    let invalid_paths = host
        .diagnostics
        .iter()
        .filter_map(|diagnostic| diagnostic.location.path());
    for path in parsed_paths.chain(invalid_paths) {
        if let Some(source) = read_source(inventory.files, path) {
            check_json_secrets(&source, findings);
        }
    }

    for file in &inventory.markdown_files {
        let frontmatter_end = file.markdown.header.as_ref().map_or(0, |header| header.end);
        let kind = if file.kind == MarkdownKind::Skill {
            TextKind::Skill
        } else {
            TextKind::Prompt
        };
        check_markdown_secrets(file.source(), frontmatter_end, kind, findings);
    }
}

/// Reports the secrets and template placeholders in the JSONC text `source`.
pub(crate) fn check_json_secrets(source: &Arc<Source>, findings: &mut Findings) {
    for secret in source.secrets().iter().take(MAX_REPORTED_SECRETS) {
        let value = source.text[secret.range.clone()].to_lowercase();
        if secret.is_certain && !is_truncated(source, secret) {
            findings.add(
                report_secret(source, secret)
                    .with_help("move it to a variable, and write `{env:NAME}` here"),
            );
        } else if PLACEHOLDER_WORDS.iter().any(|word| value.contains(word))
            && iter_string_ranges(source).any(|range| range.contains(&secret.range.start))
        {
            let name = secret.name.as_deref().unwrap_or("this value");
            let span = source.create_span(secret.range.clone());
            findings.add(
                UNFILLED_PLACEHOLDER
                    .report_at(&span, format!("`{name}` still contains a placeholder"))
                    .with_help("write `{env:NAME}` here, and set that variable"),
            );
        }
    }

    if !source.text.contains('<') {
        return;
    }
    findings.merge_repeats(|findings| {
        // The string before a string value is its key.
        let mut previous_string = "";
        for range in iter_string_ranges(source) {
            let kind = if PROSE_KEYS.contains(&previous_string) {
                TextKind::Prompt
            } else {
                TextKind::Value
            };
            previous_string = source.text[range.clone()].trim_matches('"');
            check_template_placeholders(source, range, kind, findings);
        }
    });
}

fn iter_string_ranges(source: &Source) -> impl Iterator<Item = Range<usize>> {
    scan_regions(&source.text)
        .filter(|(region, _)| *region == Region::String)
        .map(|(_, range)| range)
}

/// Reports the secrets and template placeholders in `source`, whose body starts at
/// `frontmatter_end`.
pub(crate) fn check_markdown_secrets(
    source: &Arc<Source>,
    frontmatter_end: usize,
    kind: TextKind,
    findings: &mut Findings,
) {
    for secret in source
        .secrets()
        .iter()
        .filter(|secret| secret.is_certain && !is_truncated(source, secret))
        .take(MAX_REPORTED_SECRETS)
    {
        // Code samples in the body assign arbitrary values to `token` and `password`.
        let is_code_sample = secret.range.start >= frontmatter_end
            && secret.name.is_some()
            && !redact::is_random(&source.text[secret.range.clone()]);
        if !is_code_sample && !is_fenced_example(source, secret, kind) {
            let help =
                "delete it: this text is sent to the model, and `{env:NAME}` works only in JSON";
            findings.add(report_secret(source, secret).with_help(help));
        }
    }
    findings.merge_repeats(|findings| {
        check_template_placeholders(source, 0..source.text.len(), kind, findings);
    });
}

/// Whether `secret` ends in an ellipsis, so that it shows only the form of a token.
fn is_truncated(source: &Source, secret: &redact::SecretMatch) -> bool {
    let value = &source.text[secret.range.clone()];
    let tail = &source.text[secret.range.start + value.trim_end_matches(['.', '…']).len()..];
    tail.starts_with("...") || tail.starts_with('…')
}

/// Whether `secret` is a short password in a code block that is part of a skill, or that is
/// presented as a counterexample.
fn is_fenced_example(source: &Source, secret: &redact::SecretMatch, kind: TextKind) -> bool {
    let Some(block_start) = find_open_fence(&source.text[..secret.range.start]) else {
        return false;
    };
    let value = &source.text[secret.range.clone()];
    if kind == TextKind::Skill
        && value.len() <= MAX_EXAMPLE_PASSWORD_LENGTH
        && !redact::is_random(value)
    {
        return true;
    }

    let caption = source.text[..block_start].trim_end();
    let caption_start = caption.rfind('\n').map_or(0, |offset| offset + 1);
    let context_end = source.find_line_range(secret.range.start).end;
    let context = source.text[caption_start..context_end].to_lowercase();
    let has_marker = context.contains(['❌', '✗'])
        || context
            .split(|character: char| !character.is_alphanumeric() && character != '\'')
            .any(|word| COUNTEREXAMPLE_WORDS.contains(&word));
    has_marker
        && (secret.name.is_some() || !redact::is_random(value))
        && value.len() <= MAX_COUNTEREXAMPLE_LENGTH
}

/// Returns the offset of the code fence that is still open at the end of `text`.
fn find_open_fence(text: &str) -> Option<usize> {
    let mut open_fence = None;
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        let content = line.trim_start();
        if content.starts_with("```") || content.starts_with("~~~") {
            open_fence = open_fence.xor(Some(offset));
        }
        offset += line.len();
    }
    open_fence
}

fn report_secret(source: &Arc<Source>, secret: &redact::SecretMatch) -> Diagnostic {
    let subject = match &secret.name {
        Some(name) => format!("`{name}`"),
        None => "this line".to_owned(),
    };
    let span = source.create_span(secret.range.clone());
    PLAINTEXT_SECRET.report_at(&span, format!("{subject} contains a secret in plain text"))
}

/// Reports each placeholder such as `<YOUR_MODEL>` in the `range` of `source`.
fn check_template_placeholders(
    source: &Arc<Source>,
    range: Range<usize>,
    kind: TextKind,
    findings: &mut Findings,
) {
    let text = &source.text[range.clone()];
    for (offset, _) in text.match_indices('<') {
        let Some(name) = parse_placeholder_name(&text[offset..], kind) else {
            continue;
        };
        let start = range.start + offset;
        let span = source.create_span(start..start + name.len() + "<>".len());
        let mut diagnostic =
            UNFILLED_PLACEHOLDER.report_at(&span, format!("`<{name}>` was not replaced"));

        // In prose this is an example, and the real secret must never replace it.
        let is_example_secret =
            kind != TextKind::Value && SECRET_SUFFIXES.iter().any(|suffix| name.ends_with(suffix));
        if is_example_secret || kind == TextKind::Skill {
            diagnostic.severity = Severity::Note;
        }
        let help = if is_example_secret {
            "leave an example as it is, and keep secrets out of prompts"
        } else {
            "replace it with your own value"
        };
        findings.add(diagnostic.with_help(help));
    }
}

/// Returns `NAME` if `text` starts with a `<NAME>` that counts as a placeholder in `kind`.
fn parse_placeholder_name(text: &str, kind: TextKind) -> Option<&str> {
    let rest = text.strip_prefix('<')?;
    let name_length = rest
        .find(|character: char| !character.is_ascii_alphanumeric() && !"_-".contains(character))?;
    let (name, remainder) = rest.split_at(name_length);

    let is_placeholder = match kind {
        TextKind::Prompt | TextKind::Skill => name.starts_with("YOUR_"),
        TextKind::Value => {
            name.to_lowercase().starts_with("your")
                || name.len() >= MIN_UPPERCASE_NAME_LENGTH && !name.contains(char::is_lowercase)
        }
    };
    (is_placeholder && remainder.starts_with('>')).then_some(name)
}
