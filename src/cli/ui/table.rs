//! Borderless tables that wrap to fit the terminal.

use comfy_table::{
    Attribute, CellAlignment, Color, ColumnConstraint, ContentArrangement, Width, presets,
};
use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::line::Style;
use crate::redact::sanitize_text;
use crate::text::truncate_to_width;

const COLUMN_GAP: u16 = 2;
/// A line up to this wide is wrapped only if the table does not fit otherwise.
const SHORT_LINE_WIDTH: usize = 12;
/// A wider line is truncated, because comfy-table adds widths as `u16`.
const MAX_LINE_WIDTH: usize = 60_000;

#[derive(Default)]
pub(crate) struct Table {
    rows: Vec<Vec<Cell>>,
}

/// Text in one style, sanitized when the cell is created. It may have several lines.
pub(crate) struct Cell {
    text: String,
    style: Style,
    is_right_aligned: bool,
}

impl Cell {
    pub(crate) fn from_lines(lines: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self {
            text: lines
                .into_iter()
                .map(|line| sanitize_text(line.as_ref()))
                .join("\n"),
            style: Style::Plain,
            is_right_aligned: false,
        }
    }

    pub(crate) fn styled(style: Style, text: impl AsRef<str>) -> Self {
        Self {
            text: sanitize_text(text.as_ref()),
            style,
            is_right_aligned: false,
        }
    }

    /// Creates a right-aligned cell.
    pub(crate) fn number(text: impl AsRef<str>) -> Self {
        Self::from(text).align_right()
    }

    pub(crate) fn align_right(self) -> Self {
        Self {
            is_right_aligned: true,
            ..self
        }
    }

    pub(crate) fn bold(text: impl AsRef<str>) -> Self {
        Self::styled(Style::Bold, text)
    }

    pub(crate) fn dim(text: impl AsRef<str>) -> Self {
        Self::styled(Style::Dim, text)
    }

    /// Returns the narrowest width that wraps neither inside a word nor inside a short line.
    fn measure_min_width(&self) -> usize {
        let word_widths = self.text.split_whitespace().map(str::width);
        let line_widths = self
            .text
            .lines()
            .map(|line| line.width().min(SHORT_LINE_WIDTH));
        word_widths.chain(line_widths).max().unwrap_or(0)
    }

    fn measure_max_width(&self) -> usize {
        self.text.lines().map(str::width).max().unwrap_or(0)
    }

    /// Converts the cell for a column that is at least `column_width` wide.
    fn to_comfy_cell(&self, column_width: usize) -> comfy_table::Cell {
        let mut lines = self.text.lines().map(|line| {
            truncate_to_width(line, MAX_LINE_WIDTH)
                .split(' ')
                .map(|word| wrap_word(word, column_width))
                .join(" ")
        });
        let mut cell = comfy_table::Cell::new(lines.join("\n"));
        if self.is_right_aligned {
            cell = cell.set_alignment(CellAlignment::Right);
        }
        if self.text.is_empty() {
            return cell;
        }
        match self.style {
            Style::Plain => cell,
            Style::Bold => cell.add_attribute(Attribute::Bold),
            Style::Dim => cell.add_attribute(Attribute::Dim),
            Style::Heading => cell.add_attributes(vec![Attribute::Bold, Attribute::Underlined]),
            Style::Green => cell.fg(Color::DarkGreen),
            Style::Yellow => cell.fg(Color::DarkYellow),
            Style::Cyan => cell.fg(Color::DarkCyan),
            Style::Success => cell.fg(Color::DarkGreen).add_attribute(Attribute::Bold),
            Style::Warning => cell.fg(Color::DarkYellow).add_attribute(Attribute::Bold),
            Style::Error => cell.fg(Color::DarkRed).add_attribute(Attribute::Bold),
            Style::Note => cell.fg(Color::DarkCyan).add_attribute(Attribute::Bold),
        }
    }
}

impl<T: AsRef<str>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::styled(Style::Plain, text)
    }
}

impl Table {
    pub(crate) fn with_header(headings: &[&str]) -> Self {
        Self {
            rows: vec![headings.iter().map(Cell::dim).collect()],
        }
    }

    pub(crate) fn add_row(&mut self, cells: impl IntoIterator<Item = impl Into<Cell>>) {
        self.rows.push(cells.into_iter().map(Into::into).collect());
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Lays the table out in at most `max_width` columns, with color codes and a final newline.
    pub(super) fn render(&self, max_width: usize) -> String {
        if self.is_empty() {
            return String::new();
        }
        let mut table = comfy_table::Table::new();
        table
            .load_style(presets::NOTHING)
            .set_content_arrangement(ContentArrangement::Dynamic)
            .set_width(u16::try_from(max_width).unwrap_or(u16::MAX))
            .enforce_styling()
            .style_text_only();

        let min_widths = self.compute_min_widths(max_width);
        for row in &self.rows {
            let cells = row.iter().zip(&min_widths);
            table.add_row(cells.map(|(cell, width)| cell.to_comfy_cell(*width)));
        }
        for (index, column) in table.column_iter_mut().enumerate() {
            let gap = if index + 1 == min_widths.len() {
                0
            } else {
                COLUMN_GAP
            };
            let min_width = u16::try_from(min_widths[index]).unwrap_or(u16::MAX);
            let boundary = Width::Fixed(min_width.saturating_add(gap));
            column
                .set_padding((0, gap))
                .set_constraint(ColumnConstraint::LowerBoundary(boundary));
        }
        table.trim_fmt() + "\n"
    }

    /// Returns the minimum width of each column. No word (a model ID, for example) is broken if all
    /// of them fit in `max_width`. Otherwise the widest columns are narrowed until the table fits.
    fn compute_min_widths(&self, max_width: usize) -> Vec<usize> {
        let mut widths = self.measure_columns(|cell| cell.measure_min_width().min(max_width));
        let total_gap = usize::from(COLUMN_GAP) * widths.len().saturating_sub(1);
        let available_width = max_width.saturating_sub(total_gap);
        if widths.iter().sum::<usize>() <= available_width {
            return widths;
        }

        // A word must be broken anyway, so the first column, which labels the rows, is not wrapped
        // unless it would take more than half of the table.
        let line_widths = self.measure_columns(Cell::measure_max_width);
        widths[0] = line_widths[0].min(available_width / 2);
        while widths.iter().sum::<usize>() > available_width
            && let Some(widest) = widths[1..].iter_mut().filter(|width| **width > 0).max()
        {
            *widest -= 1;
        }
        widths
    }

    /// Returns the maximum of `measure_cell` over each column.
    fn measure_columns(&self, measure_cell: impl Fn(&Cell) -> usize) -> Vec<usize> {
        let column_count = self.rows.iter().map(Vec::len).max().unwrap_or(0);
        let mut widths = vec![0; column_count];
        for row in &self.rows {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = measure_cell(cell).max(*width);
            }
        }
        widths
    }
}

/// Inserts line breaks after slashes, or where that is not enough after hyphens, if `word` is wider
/// than `max_width`. `comfy_table` would break a path or a model ID at any character.
fn wrap_word(word: &str, max_width: usize) -> String {
    let mut wrapped = String::new();
    let mut line_width = 0;
    let segments = word.split_inclusive('/').flat_map(|part| {
        let is_too_wide = part.width() > max_width;
        part.split_inclusive(move |character| is_too_wide && character == '-')
    });
    for segment in segments {
        if line_width > 0 && line_width + segment.width() > max_width {
            wrapped.push('\n');
            line_width = 0;
        }
        wrapped += segment;
        line_width += segment.width();
    }
    wrapped
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODEL_ID: &str = "provider/a-model-with-a-long-name#high";

    fn render_model_row(max_width: usize) -> String {
        let mut table = Table::default();
        table.add_row(["oracle", MODEL_ID, "a description that can wrap at spaces"]);
        table.render(max_width)
    }

    #[test]
    fn render_narrow_table_keeps_model_id_whole() {
        let text = render_model_row(62);
        assert!(text.contains(MODEL_ID), "{text}");
    }

    #[test]
    fn render_any_width_fits() {
        for max_width in 40..100 {
            let text = render_model_row(max_width);
            assert!(text.lines().all(|line| line.width() <= max_width), "{text}");
        }
    }

    #[test]
    fn render_line_wider_than_u16_is_truncated() {
        let mut table = Table::default();
        table.add_row(["word ".repeat(14_000), "end".to_owned()]);

        assert_eq!(table.render(80).matches("word").count(), MAX_LINE_WIDTH / 5);
    }
}
