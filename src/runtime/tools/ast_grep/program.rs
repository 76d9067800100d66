//! Runs the `ast-grep` program, and reads its matches. It never lets the program write.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read, Seek, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde::Deserialize;
use tempfile::NamedTempFile;

use super::Query;
use crate::env::Env;
use crate::error::{Context, Result, bail};
use crate::process::ProcessGroup;
use crate::runtime::tools::call::Call;

pub(super) const MAX_MATCHES: usize = 500;
const MAX_OUTPUT_BYTES: u64 = 64 << 20;
const MAX_MESSAGE_BYTES: u64 = 2000;
const TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Match {
    file: PathBuf,
    pub(super) text: String,
    pub(super) range: MatchRange,
    /// The whole lines of the match, with those of its context.
    pub(super) lines: String,
    char_count: CharCount,
    pub(super) replacement: Option<String>,
    pub(super) replacement_offsets: Option<Range<usize>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct MatchRange {
    pub(super) byte_offset: Range<usize>,
    pub(super) start: Position,
}

#[derive(Deserialize)]
pub(super) struct Position {
    /// Zero-based.
    pub(super) line: usize,
}

#[derive(Deserialize)]
struct CharCount {
    /// The number of characters in `lines` before the match.
    leading: usize,
}

impl Match {
    /// Returns the zero-based number of the first of `lines`.
    pub(super) fn find_first_line(&self) -> usize {
        let leading_text = self.lines.chars().take(self.char_count.leading);
        let context_count = leading_text.filter(|character| *character == '\n').count();
        self.range.start.line.saturating_sub(context_count)
    }
}

pub(super) type MatchesByFile = BTreeMap<PathBuf, Vec<Match>>;

#[derive(Default)]
pub(super) struct Matches {
    /// By absolute path, each in the order of the file.
    pub(super) by_file: MatchesByFile,
    pub(super) is_truncated: bool,
    /// Sentences to print after the matches.
    pub(super) notes: Vec<String>,
}

/// Its other name, `sg`, usually belongs to a different program.
pub(in crate::runtime::tools) fn find_program(env: &Env) -> Option<PathBuf> {
    env.find_executable("ast-grep")
}

/// Returns the matches of `query` below `roots`, each with its replacement if `rewrite` is given.
pub(super) fn run_query(
    call: &Call,
    query: &Query,
    rewrite: Option<&str>,
    roots: &[PathBuf],
) -> Result<Matches> {
    // A project's own sgconfig.yml could make the program load a library from that project.
    let mut config_file = NamedTempFile::new()?;
    writeln!(config_file, "ruleDirs: []")?;
    let mut stderr_file = tempfile::tempfile()?;

    let mut command = Command::new(find_program(call.env()).context("ast-grep is not on PATH")?);
    command
        .args(["run", "--json=stream", "--config"])
        .arg(config_file.path())
        .arg(format!("--pattern={}", query.pattern))
        .arg(format!("--lang={}", query.lang))
        .arg(format!("--context={}", query.context))
        .args(rewrite.map(|text| format!("--rewrite={text}")))
        .args(query.globs.iter().map(|glob| format!("--globs={glob}")))
        .arg("--")
        .args(roots)
        .current_dir(&call.env().cwd)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(stderr_file.try_clone()?);
    let mut process = ProcessGroup::spawn(command).context("cannot start ast-grep")?;
    let stdout = process
        .pipes
        .stdout
        .take()
        .context("ast-grep has no output")?;
    let result = call.run_task(&mut TIMEOUT.clone(), move || read_matches(stdout));
    process.terminate();

    let mut matches = result?;
    stderr_file.rewind()?;
    let message = io::read_to_string(stderr_file.take(MAX_MESSAGE_BYTES)).unwrap_or_default();
    if matches.by_file.is_empty() && message.to_lowercase().starts_with("error") {
        bail!("ast-grep failed: {}", message.trim());
    }
    matches
        .notes
        .extend(message.lines().next().map(str::to_owned));
    Ok(matches)
}

fn read_matches(stdout: impl Read) -> Result<Matches> {
    let reader = BufReader::new(stdout.take(MAX_OUTPUT_BYTES));
    let mut matches = Matches::default();
    for (index, item) in serde_json::Deserializer::from_reader(reader)
        .into_iter()
        .enumerate()
    {
        if index == MAX_MATCHES {
            matches.is_truncated = true;
            break;
        }
        let item: Match = item.context("the output of ast-grep is too large or invalid")?;
        matches
            .by_file
            .entry(item.file.clone())
            .or_default()
            .push(item);
    }
    for file_matches in matches.by_file.values_mut() {
        file_matches.sort_by_key(|item| item.range.byte_offset.start);
    }
    Ok(matches)
}
