//! The tools that search and rewrite code by its syntax, with the `ast-grep` program.

mod program;
mod rewrite;

use std::path::PathBuf;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::json;

use super::call::Call;
use super::{REPLACE, SEARCH};
use crate::error::{Context, Result, ensure};
use crate::runtime::protocol::PermissionRequest;
use crate::runtime::tool_definition::{InputSchema, ToolDefinition};
use crate::text::{pluralize, truncate_to_width};
use program::{MAX_MATCHES, Match, Matches};

pub(super) use program::find_program;

const MAX_LISTED_LINES: usize = 20;
const MAX_LINE_WIDTH: usize = 240;

#[derive(Deserialize)]
pub(super) struct Query {
    pattern: String,
    lang: String,
    #[serde(default)]
    paths: Vec<String>,
    #[serde(default)]
    globs: Vec<String>,
    /// The number of lines to show around each match.
    #[serde(default)]
    context: u8,
    rewrite: Option<String>,
    #[serde(rename = "dryRun")]
    is_dry_run: Option<bool>,
}

pub(super) fn define_search_tool() -> ToolDefinition {
    let description = "Lines around each match";
    define_tool(
        "Search code by syntax with ast-grep. In pattern, $X matches one node and $$$X several.",
        [("context", InputSchema::Number { description })],
        &[],
    )
}

pub(super) fn define_replace_tool() -> ToolDefinition {
    let description = "Default true";
    define_tool(
        "Rewrite each match of an ast-grep pattern. rewrite can use its $X.",
        [
            ("rewrite", InputSchema::String { description: "" }),
            ("dryRun", InputSchema::Boolean { description }),
        ],
        &["rewrite"],
    )
}

fn define_tool(
    description: &'static str,
    own_properties: impl IntoIterator<Item = (&'static str, InputSchema)>,
    own_required: &[&'static str],
) -> ToolDefinition {
    let mut properties = IndexMap::from([
        ("pattern", InputSchema::String { description: "" }),
        ("lang", InputSchema::String { description: "" }),
        ("paths", InputSchema::from_string_list("")),
        ("globs", InputSchema::from_string_list("")),
    ]);
    properties.extend(own_properties);
    let required = [&["pattern", "lang"], own_required].concat();
    ToolDefinition {
        description,
        input: InputSchema::Object {
            properties,
            required,
        },
    }
}

pub(super) fn search_code(call: &Call, query: &Query) -> Result<String> {
    let matches = find_matches(call, SEARCH, query, None)?;
    Ok(format_matches(call, &matches, "Found"))
}

pub(super) fn replace_code(call: &Call, query: &Query) -> Result<String> {
    let rewrite = query.rewrite.as_deref().context("`rewrite` is missing")?;
    rewrite::check_variables(&query.pattern, rewrite)?;
    let mut matches = find_matches(call, REPLACE, query, Some(rewrite))?;
    let nested_count = rewrite::remove_nested_matches(&mut matches.by_file);

    let mut text = if query.is_dry_run == Some(false) {
        ensure!(
            !matches.is_truncated,
            "nothing was changed: there are more than {MAX_MATCHES} matches; narrow `paths`"
        );
        rewrite::apply_replacements(call, &matches.by_file)?;
        format_matches(call, &matches, "Replaced")
    } else {
        format_matches(call, &matches, "With dryRun false, this would replace")
    };
    if nested_count > 0 {
        text += &format!("\nMatches inside another match, left as they are: {nested_count}.");
    }
    Ok(text)
}

/// Runs `query` for `tool` once it is permitted, and omits the files that the guard protects.
fn find_matches(call: &Call, tool: &str, query: &Query, rewrite: Option<&str>) -> Result<Matches> {
    let env = call.env();
    let paths = query
        .paths
        .iter()
        .map(|path| env.expand_path(path, &env.cwd));
    let mut roots: Vec<PathBuf> = paths.collect();
    if roots.is_empty() {
        roots.push(env.cwd.clone());
    }
    for root in &roots {
        call.check_guard("grep", &json!({"path": root}))?;
        call.request_directory(&if root.is_dir() {
            root.join("*")
        } else {
            root.clone()
        })?;
        ensure!(root.exists(), "{} does not exist", root.display());
    }
    call.request_permission(&PermissionRequest::new(tool, "*"))?;
    call.request_permission(&PermissionRequest::new("grep", &query.pattern))?;

    let mut matches = program::run_query(call, query, rewrite, &roots)?;
    let file_count = matches.by_file.len();
    matches
        .by_file
        .retain(|path, _| call.evaluator.guard.is_readable(path));
    if matches.by_file.len() < file_count {
        let files = pluralize(file_count - matches.by_file.len(), "file");
        matches
            .notes
            .push(format!("The guard withheld the matches in {files}."));
    }
    Ok(matches)
}

/// Lists `matches` by file, after a summary that starts with `verb`.
fn format_matches(call: &Call, matches: &Matches, verb: &str) -> String {
    let match_count: usize = matches.by_file.values().map(Vec::len).sum();
    let mut lines = vec![match match_count {
        0 => "No match.".to_owned(),
        _ => format!(
            "{verb} {match_count} in {}:",
            pluralize(matches.by_file.len(), "file")
        ),
    }];
    for (path, file_matches) in &matches.by_file {
        let path = path.strip_prefix(&call.env().cwd).unwrap_or(path);
        lines.push(format!("\n{}", path.display()));
        let file_lines = file_matches.iter().flat_map(format_match);
        if file_matches[0].replacement.is_some() {
            lines.extend(file_lines);
        } else {
            lines.extend(file_lines.unique());
        }
    }
    if matches.is_truncated {
        lines.push(format!("Only the first {MAX_MATCHES} matches are listed."));
    }
    lines.extend_from_slice(&matches.notes);
    lines.join("\n")
}

/// Returns the numbered lines of `item`, followed by its replacement if it has one.
fn format_match(item: &Match) -> Vec<String> {
    let text = if item.replacement.is_some() {
        &item.text
    } else {
        &item.lines
    };
    let first_number = match item.replacement {
        Some(_) => item.range.start.line + 1,
        None => item.find_first_line() + 1,
    };
    let numbered = (first_number..).zip(text.lines());
    let mut lines: Vec<_> = numbered
        .map(|(number, line)| format!("{number}: {line}"))
        .collect();
    if lines.len() > MAX_LISTED_LINES {
        lines.truncate(MAX_LISTED_LINES);
        lines.push("...".to_owned());
    }
    lines.extend(item.replacement.iter().map(|text| format!("=> {text}")));
    lines
        .iter()
        .map(|line| truncate_to_width(line, MAX_LINE_WIDTH))
        .collect()
}
