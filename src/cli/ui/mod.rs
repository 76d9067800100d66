//! The only printer.
//!
//! [`Ui`] accepts text only as a [`Line`], a [`Table`], a diagnostic, a diff or JSON, and masks
//! secrets and escapes control characters in each. The methods with `data` in their name are the
//! exception: they print output that another program consumes.

mod json;
mod line;
mod prompt;
mod stdout;
mod table;

use std::cell::OnceCell;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use anstream::{AutoStream, ColorChoice};
use indicatif::{ProgressBar, ProgressFinish};
use itertools::Itertools;
use serde_json::Value;

use crate::diagnostic::render::human;
use crate::diagnostic::{self, Diagnostic};
use crate::env::Env;
use crate::error::{Error, Result, bail};
use crate::redact;
use crate::store::{Change, Plan, render_diff};
use crate::text::escape_control_chars;

pub(super) use line::{Line, Style};
pub(super) use prompt::Choice;
pub(super) use table::{Cell, Table};

const SPINNER_INTERVAL: Duration = Duration::from_millis(100);
const DEFAULT_TEXT_WIDTH: usize = 80;
const MIN_TEXT_WIDTH: usize = 40;
const MAX_PARAGRAPH_WIDTH: usize = 100;
const DEFAULT_DIAGNOSTIC_WIDTH: usize = 120;
const MIN_DIAGNOSTIC_WIDTH: usize = 60;

#[derive(Clone, Copy)]
pub(super) enum Stream {
    Stdout,
    Stderr,
}

#[derive(Default)]
pub(super) struct Ui {
    /// `None` until the arguments are parsed. Diagnostics can only arise after that.
    env: Option<Env>,
    /// The first failed write to stdout. The command still runs to its end, and
    /// [`Self::flush_stdout`] then reports the error.
    stdout_error: OnceCell<io::Error>,
}

impl Ui {
    pub(super) fn set_env(&mut self, env: Env) {
        self.env = Some(env);
    }

    pub(super) fn set_color_choice(&self, choice: clap::ColorChoice) {
        match choice {
            clap::ColorChoice::Always => ColorChoice::Always.write_global(),
            clap::ColorChoice::Never => ColorChoice::Never.write_global(),
            clap::ColorChoice::Auto => {}
        }
    }

    /// The number of columns to lay text out in.
    pub(super) fn text_width(&self) -> usize {
        self.detect_terminal_width()
            .unwrap_or(DEFAULT_TEXT_WIDTH)
            .max(MIN_TEXT_WIDTH)
    }

    /// Prints `line` to stdout.
    pub(super) fn print_line(&self, line: impl Into<Line>) {
        self.write_styled(Stream::Stdout, &line.into().render());
    }

    /// Prints `line` to stdout without a line ending.
    pub(super) fn print_fragment(&self, line: Line) {
        self.write_styled(Stream::Stdout, line.render().trim_end_matches('\n'));
    }

    /// Draws `line` in the terminal's first row, and lets only the rows below it scroll.
    pub(super) fn pin_first_line(&self, line: Line) {
        // Save the cursor, set the scroll region, erase the first row and disable wrapping.
        self.print_data("\x1b7\x1b[2r\x1b[H\x1b[2K\x1b[?7l");
        self.print_fragment(line);
        // Enable wrapping and restore the cursor.
        self.print_data("\x1b[?7h\x1b8");
    }

    pub(super) fn print_blank_line(&self) {
        self.write_styled(Stream::Stdout, "\n");
    }

    pub(super) fn print_table(&self, table: &Table) {
        self.write_styled(Stream::Stdout, &table.render(self.text_width()));
    }

    /// Prints each line of `text` to stdout as a word-wrapped paragraph.
    pub(super) fn print_paragraphs(&self, text: &str) {
        let mut table = Table::default();
        table.add_row([Cell::from_lines(text.lines())]);
        self.write_styled(
            Stream::Stdout,
            &table.render(self.text_width().min(MAX_PARAGRAPH_WIDTH)),
        );
    }

    /// Prints `text` to stdout, keeping its line breaks, its tabs and the expressions in its code.
    pub(super) fn print_multiline_text(&self, text: &str) {
        self.print_data(&escape_lines(&redact::mask_literal_secrets(text)));
    }

    /// Prints `value` to stdout as indented JSON.
    pub(super) fn print_json(&self, value: Value) {
        self.print_json_data(&format!("{:#}\n", json::mask_json(value)));
    }

    /// Like [`Self::print_json`], for a `value` with fixed keys whose strings can hold source code.
    pub(super) fn print_code_json(&self, mut value: Value) {
        json::mask_code_strings(&mut value);
        self.print_json_data(&format!("{value:#}\n"));
    }

    /// Prints `value` to stdout as JSON on one line.
    pub(super) fn print_compact_json(&self, value: Value) {
        self.print_json_data(&format!("{}\n", json::mask_json(value)));
    }

    /// Prints the JSON `text` to stdout, with the same value but no raw control characters.
    pub(super) fn print_json_data(&self, text: &str) {
        self.print_data(&json::escape_remaining_control_chars(text));
    }

    /// Prints `text` and a line break to stdout: escaped on a terminal, and otherwise byte for byte.
    pub(super) fn print_string_data(&self, text: &str) {
        if io::stdout().is_terminal() {
            self.print_data(&escape_lines(&format!("{text}\n")));
        } else {
            self.print_data(&format!("{text}\n"));
        }
    }

    /// Prints `text` to stdout byte for byte.
    pub(super) fn print_data(&self, text: &str) {
        self.record_stdout_result(stdout::write_bytes(text.as_bytes()));
    }

    /// Prints `text` to stdout with secrets masked, and otherwise byte for byte.
    pub(super) fn print_masked_data(&self, text: &str) {
        self.print_data(&redact::mask_secrets(text));
    }

    /// Prints the output of `--help` or `--version`, which clap returns as an error.
    pub(super) fn print_help(&self, help: &clap::Error) {
        self.write_styled(Stream::Stdout, &help.render().ansi().to_string());
    }

    /// Prints the changes in `plan` as a unified diff.
    pub(super) fn print_diff(&self, stream: Stream, plan: &Plan) {
        self.write_styled(stream, &plan.render_diff());
    }

    /// Prints `change`, which is part of no plan, as a unified diff.
    pub(super) fn print_change(&self, change: &Change, env: &Env) {
        self.write_styled(Stream::Stdout, &render_diff(change, env));
    }

    /// Prints `message` to stderr before a slow step.
    pub(super) fn print_progress(&self, message: &str) {
        self.write_styled(Stream::Stderr, &Line::from(message).render());
    }

    /// Shows a spinner with `message` until the result is dropped, if stderr is a terminal.
    pub(super) fn start_spinner(&self, message: &'static str) -> ProgressBar {
        if !io::stderr().is_terminal() {
            return ProgressBar::hidden();
        }
        let spinner = ProgressBar::new_spinner()
            .with_message(message)
            .with_finish(ProgressFinish::AndClear);
        spinner.enable_steady_tick(SPINNER_INTERVAL);
        spinner
    }

    pub(super) fn print_note(&self, message: &str) {
        self.print_labeled(Style::Note, "note:", message);
    }

    pub(super) fn print_notes(&self, messages: impl IntoIterator<Item = impl AsRef<str>>) {
        for message in messages {
            self.print_note(message.as_ref());
        }
    }

    pub(super) fn print_warning(&self, message: &str) {
        self.print_labeled(Style::Warning, "warning:", message);
    }

    /// Prints the diagnostics, the message and the hints of `error` to stderr.
    pub(super) fn print_error(&self, error: &Error) {
        self.print_diagnostics(&error.diagnostics);
        self.print_labeled(Style::Error, "error:", &error.message);
        let hints = error.hints.join("; ");
        if !hints.is_empty() {
            self.print_labeled(Style::Note, "help:", &hints);
        }
    }

    /// Prints `diagnostics` to stderr, without duplicates.
    pub(super) fn print_diagnostics<'a>(
        &self,
        diagnostics: impl IntoIterator<Item = &'a Diagnostic>,
    ) {
        let mut unique_diagnostics: Vec<_> = diagnostics.into_iter().cloned().collect();
        diagnostic::remove_duplicates(&mut unique_diagnostics);
        self.print_diagnostics_to(Stream::Stderr, &unique_diagnostics);
    }

    /// Prints only the errors among `diagnostics`, for a command whose answer they may change.
    pub(super) fn print_error_diagnostics(&self, diagnostics: &[Diagnostic]) {
        self.print_diagnostics(
            diagnostics
                .iter()
                .filter(|diagnostic| diagnostic.is_error()),
        );
    }

    /// Prints each of `diagnostics` to `stream`, with its source excerpt.
    pub(super) fn print_diagnostics_to<'a>(
        &self,
        stream: Stream,
        diagnostics: impl IntoIterator<Item = &'a Diagnostic>,
    ) {
        self.print_diagnostics_with_detail(stream, diagnostics, human::Detail::Grouped);
    }

    /// Prints as much of `diagnostics` to `stream` as `detail` selects.
    pub(super) fn print_diagnostics_with_detail<'a>(
        &self,
        stream: Stream,
        diagnostics: impl IntoIterator<Item = &'a Diagnostic>,
        detail: human::Detail,
    ) {
        let Some(env) = &self.env else {
            return;
        };
        let width = self
            .detect_terminal_width()
            .unwrap_or(DEFAULT_DIAGNOSTIC_WIDTH);
        let mut report =
            human::HumanRenderer::new(env, width.max(MIN_DIAGNOSTIC_WIDTH), stream.has_color());
        report.add_diagnostics(diagnostics, detail);
        self.write_styled(stream, &report.into_text());
    }

    /// Flushes stdout, and fails if any write to it failed. A broken pipe is not an error: the
    /// reader needs no more output.
    pub(super) fn flush_stdout(&self) -> Result<()> {
        self.record_stdout_result(io::stdout().flush());
        match self.stdout_error.get() {
            Some(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                bail!("cannot write to stdout: {error}")
            }
            _ => Ok(()),
        }
    }

    fn print_labeled(&self, style: Style, label: &str, message: &str) {
        let line = Line::styled(style, label).with_text(" ").with_text(message);
        self.write_styled(Stream::Stderr, &line.render());
    }

    /// Writes `text`, which is already masked and escaped and may contain color codes.
    fn write_styled(&self, stream: Stream, text: &str) {
        match stream {
            // There is nowhere to report a failed write to stderr.
            Stream::Stderr => _ = anstream::stderr().write_all(text.as_bytes()),
            Stream::Stdout if text.contains('\u{1b}') && !stream.has_color() => {
                self.print_data(&anstream::adapter::strip_str(text).to_string());
            }
            // Only a Windows console may need the color codes translated.
            Stream::Stdout if cfg!(windows) => {
                self.record_stdout_result(anstream::stdout().write_all(text.as_bytes()));
            }
            Stream::Stdout => self.print_data(text),
        }
    }

    fn record_stdout_result(&self, result: io::Result<()>) {
        if let Err(error) = result {
            self.stdout_error.get_or_init(|| error);
        }
    }

    /// Returns the value of `COLUMNS`, or else the width of the terminal on stdout.
    fn detect_terminal_width(&self) -> Option<usize> {
        let columns = self.env.as_ref().and_then(|env| env.var("COLUMNS"));
        if let Some(width) = columns.and_then(|columns| columns.parse().ok()) {
            return Some(width);
        }
        let (width, _) = terminal_size::terminal_size_of(io::stdout())?;
        Some(width.0.into())
    }
}

impl Stream {
    fn has_color(self) -> bool {
        let choice = match self {
            Self::Stdout => AutoStream::choice(&io::stdout()),
            Self::Stderr => AutoStream::choice(&io::stderr()),
        };
        choice != ColorChoice::Never
    }
}

/// Escapes the control characters in `text` other than tabs, and ends each line with a line feed.
fn escape_lines(text: &str) -> String {
    text.lines()
        .map(|line| line.split('\t').map(escape_control_chars).join("\t") + "\n")
        .collect()
}
