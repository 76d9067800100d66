//! Renders a planned change as a unified diff.

use std::time::Duration;

use itertools::Itertools;
use owo_colors::{OwoColorize, Style};
use similar::udiff::UnifiedHunkHeader;
use similar::{ChangeTag, TextDiff};

use super::change::Change;
use super::file_state::FileState;
use crate::env::Env;
use crate::redact;
use crate::text::escape_control_chars;

const CONTEXT_LINE_COUNT: usize = 2;
/// After this time, the diff is still correct but no longer minimal.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

/// Returns the diff of `change`, with color codes and with secrets masked.
pub(crate) fn render_diff(change: &Change, env: &Env) -> String {
    let file_header = format!(
        "--- {}\n+++ {}",
        format_file_name(change, &change.before, env),
        format_file_name(change, &change.after, env)
    );
    let mut output = format!("{}\n", file_header.bold());

    let old_text = format_content(&change.before);
    let new_text = format_content(&change.after);
    // `similar`'s `diff_lines` would also split at a lone carriage return, which is displayed
    // escaped instead.
    let old_lines: Vec<_> = old_text.split_inclusive('\n').collect();
    let new_lines: Vec<_> = new_text.split_inclusive('\n').collect();
    let diff = TextDiff::configure()
        .timeout(DIFF_TIMEOUT)
        .diff_slices(&old_lines, &new_lines);

    for hunk in diff.grouped_ops(CONTEXT_LINE_COUNT) {
        output += &format!("{}\n", UnifiedHunkHeader::new(&hunk).cyan());
        for line in hunk
            .iter()
            .flat_map(|operation| diff.iter_changes(operation))
        {
            output += &render_line(line.tag(), line.value());
        }
    }
    output
}

/// Returns the name in the diff header for the side of `change` that has `state`.
fn format_file_name(change: &Change, state: &FileState, env: &Env) -> String {
    match state {
        FileState::Absent => "/dev/null".to_owned(),
        _ => escape_control_chars(&env.display_path(&change.path)).into_owned(),
    }
}

/// Returns the masked text of a text file, or a one-line description of a symlink or binary file.
fn format_content(state: &FileState) -> String {
    match state {
        FileState::Absent => "".into(),
        FileState::Symlink(target) => format!("symlink to {}\n", target.display()),
        FileState::File { content, .. } => match str::from_utf8(&content.read_or_empty()) {
            Ok(text) => redact::mask_secrets(text).into_owned(),
            Err(_) => format!("{} bytes of binary data\n", content.byte_count()),
        },
    }
}

/// Prefixes and colors `line` according to `tag`, and escapes control characters other than tabs.
fn render_line(tag: ChangeTag, line: &str) -> String {
    let style = match tag {
        ChangeTag::Delete => Style::new().red(),
        ChangeTag::Insert => Style::new().green(),
        ChangeTag::Equal => Style::new(),
    };
    let escaped_line = line
        .trim_end_matches(['\r', '\n'])
        .split('\t')
        .map(escape_control_chars)
        .join("\t");
    format!("{}\n", format_args!("{tag}{escaped_line}").style(style))
}
