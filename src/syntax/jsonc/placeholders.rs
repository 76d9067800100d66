//! Finds and expands `{env:NAME}` and `{file:PATH}` as the plugin and OpenCode do.

use std::iter;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::scan::{Region, scan_regions};
use crate::env::Env;
use crate::syntax::span::{Source, Span};
use crate::syntax::text::{Text, parse_variable_name};

const ENV_PREFIX: &str = "{env:";
const FILE_PREFIX: &str = "{file:";

/// The kinds of placeholder that a file supports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum PlaceholderSyntax {
    /// Only `{env:NAME}`, as in the plugin's config and `omos.jsonc`.
    Config,
    /// Both `{env:NAME}` and `{file:PATH}`, as in OpenCode's files.
    Host,
}

/// Supplies the values of placeholders.
pub(crate) trait PlaceholderResolver {
    /// Returns the environment that supplies variables and the home directory.
    fn env(&self) -> &Env;

    /// Returns the file at `path`, or `None` if it is missing or unreadable.
    fn read_referenced_file(&self, path: &Path) -> Option<Arc<Source>>;
}

/// An occurrence of `{env:NAME}` or `{file:PATH}` in a file.
#[derive(Debug)]
pub(crate) struct PlaceholderReference {
    pub(crate) span: Span,
    /// Whether the placeholder is unquoted, in a string or in a comment.
    pub(crate) region: Region,
}

impl PlaceholderReference {
    /// Returns the `NAME` of `{env:NAME}`, or `None` for a file placeholder.
    pub(crate) fn variable_name(&self) -> Option<&str> {
        parse_variable_name(self.span.text())
    }

    /// Returns the file that `{file:PATH}` refers to, or `None` for a variable placeholder.
    ///
    /// If the config is a symlink, `PATH` is relative to the symlink's directory, not the target's.
    pub(crate) fn resolve_file_path(&self, env: &Env) -> Option<PathBuf> {
        resolve_file_token(self.span.text(), self.span.path(), env)
    }
}

/// Returns every placeholder in `source`, including those in comments.
pub(super) fn find_references(
    source: &Arc<Source>,
    syntax: PlaceholderSyntax,
) -> Vec<PlaceholderReference> {
    let mut references = Vec::new();
    for (region, region_range) in scan_regions(&source.text) {
        let offset = region_range.start;
        for range in find_placeholders(&source.text[region_range], syntax) {
            let span = source.create_span(offset + range.start..offset + range.end);
            references.push(PlaceholderReference { span, region });
        }
    }
    references
}

/// Expands each `{env:NAME}` in plain `text`, such as a command-line argument.
pub(crate) fn expand_variables(text: &str, env: &Env) -> Text {
    let mut expanded = Text::default();
    let mut offset = 0;
    for range in find_placeholders(text, PlaceholderSyntax::Config) {
        expanded.push_str(&text[offset..range.start]);
        offset = range.end;
        push_variable(&mut expanded, &text[range], env);
    }
    expanded.push_str(&text[offset..]);
    expanded
}

/// Unescapes `raw_text`, the contents of a JSON string in the file `config_path`, and expands its
/// placeholders. Returns `None` if it has none.
///
/// Placeholders are recognized before unescaping, so `\u007benv:NAME}` is literal text.
pub(super) fn expand_json_string(
    raw_text: &str,
    config_path: &Path,
    syntax: PlaceholderSyntax,
    resolver: &dyn PlaceholderResolver,
) -> Option<Text> {
    let mut ranges = find_placeholders(raw_text, syntax).peekable();
    ranges.peek()?;

    let mut expanded = Text::default();
    let mut offset = 0;
    for range in ranges {
        expanded.push_str(&unescape_json(&raw_text[offset..range.start]));
        offset = range.end;

        let token = &raw_text[range];
        if let Some(path) = resolve_file_token(token, config_path, resolver.env()) {
            let source = resolver.read_referenced_file(&path);
            expanded.push_placeholder(token, source.as_ref().map(|source| source.content().trim()));
        } else {
            push_variable(&mut expanded, token, resolver.env());
        }
    }
    expanded.push_str(&unescape_json(&raw_text[offset..]));
    Some(expanded)
}

/// Appends the `{env:NAME}` placeholder `token` to `text`, with its value in `env`.
fn push_variable(text: &mut Text, token: &str, env: &Env) {
    let value = parse_variable_name(token).and_then(|name| env.var(name));
    text.push_placeholder(token, value);
}

/// Decodes the JSON escapes in `raw_text`, or returns it unchanged if one is invalid.
fn unescape_json(raw_text: &str) -> String {
    serde_json::from_str(&format!("\"{raw_text}\"")).unwrap_or_else(|_| raw_text.to_owned())
}

/// Returns the absolute path that `token` in the file `config_path` names, if it is `{file:PATH}`.
fn resolve_file_token(token: &str, config_path: &Path, env: &Env) -> Option<PathBuf> {
    let raw_path = token.strip_circumfix(FILE_PREFIX, '}')?;
    let path = expand_variables(&raw_path.replace("\\\\", "\\"), env);
    Some(env.expand_path(path.as_str(), config_path.parent()?))
}

/// Yields the range of each non-empty placeholder in `text` that `syntax` supports.
fn find_placeholders(text: &str, syntax: PlaceholderSyntax) -> impl Iterator<Item = Range<usize>> {
    let mut offset = 0;
    iter::from_fn(move || {
        loop {
            let start = offset + text[offset..].find('{')?;
            offset = start + 1;

            let candidate = &text[start..];
            let (prefix, name_length) = if let Some(name) = candidate.strip_prefix(ENV_PREFIX) {
                (ENV_PREFIX, name.find('}')?)
            } else if let Some(path) = candidate.strip_prefix(FILE_PREFIX)
                && syntax == PlaceholderSyntax::Host
            {
                (FILE_PREFIX, find_file_token_end(path)?)
            } else {
                continue;
            };
            if name_length > 0 {
                offset = start + prefix.len() + name_length + 1;
                return Some(start..offset);
            }
        }
    })
}

/// Returns the offset of the closing brace in `text`, which follows `{file:`. The braces of nested
/// `{env:NAME}` placeholders are skipped, except for the last brace of `text`.
fn find_file_token_end(text: &str) -> Option<usize> {
    let mut segment_start = 0;
    let mut brace_offset = text.find('}')?;
    while text[segment_start..brace_offset].contains(ENV_PREFIX) {
        segment_start = brace_offset + 1;
        let Some(length) = text[segment_start..].find('}') else {
            break;
        };
        brace_offset = segment_start + length;
    }
    Some(brace_offset)
}
