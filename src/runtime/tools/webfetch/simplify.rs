//! Rewrites the markup whose meaning would be lost in Markdown or plain text.

use dom_query::{Document, NodeRef, Selection};

/// The text before and after each element that matches a selector.
const MARKERS: [(&str, &str, &str); 5] = [
    ("sup:not(:has(a))", "^", ""),
    ("sub", "_", ""),
    ("del, s", "(deleted: ", ")"),
    ("input[type=checkbox][checked]", "", "(checked) "),
    ("pre br, pre div", "", "\n"),
];
const BLOCK_ELEMENTS: &str = "dt, dd, aside, details, summary, figcaption";
/// The most rows or columns that one cell is repeated in.
const MAX_SPAN: usize = 64;
/// The most cells that expanding the spans of one page may add. Beyond it, no span is expanded.
const MAX_ADDED_CELLS: usize = 100_000;

pub(super) fn simplify_markup(document: &Document) {
    for (selector, prefix, suffix) in MARKERS {
        let elements = document.select(selector);
        elements.before_html(prefix);
        elements.after_html(suffix);
    }
    for block in document.select("pre:has(br, div)").nodes() {
        block.set_text(block.text());
    }
    document.select(BLOCK_ELEMENTS).rename("div");

    let expands_spans = count_added_cells(document) <= MAX_ADDED_CELLS;
    // A table that contains blocks is usually a layout, and is better read as paragraphs.
    for table in document
        .select("table:not(:has(table, pre, h1, h2, h3))")
        .iter()
    {
        if expands_spans {
            expand_spans(&table);
        }
        if !table.select("th").exists() {
            table.select_single("tr").children().rename("th");
        }
    }
}

/// Returns an upper bound on the number of cells that [`expand_spans`] adds to `document`.
fn count_added_cells(document: &Document) -> usize {
    let mut cell_count = 0;
    for cell in document.select("[colspan], [rowspan]").nodes() {
        cell_count += read_span(cell, "colspan") * read_span(cell, "rowspan") - 1;
    }
    cell_count
}

/// Adds cells to `table`, so that each cell spans one row and one column. A cell that spans rows is
/// repeated in each.
fn expand_spans(table: &Selection) {
    // The text of the cell above, and the number of rows that it still spans, by column.
    let mut spans: Vec<(String, usize)> = Vec::new();
    for row in table.select("tr").nodes() {
        let mut column = 0;
        for cell in row.element_children() {
            while let Some(filler) = take_spanned_cell(row, &mut spans, column) {
                cell.insert_before(&filler);
                column += 1;
            }
            for index in 0..read_span(&cell, "colspan") {
                let text = if index == 0 {
                    cell.text().to_string()
                } else {
                    String::new()
                };
                spans.resize(spans.len().max(column + 1), Default::default());
                spans[column] = (text, read_span(&cell, "rowspan") - 1);
                if index > 0 {
                    cell.insert_after(&row.tree.new_element("td"));
                }
                column += 1;
            }
            cell.remove_attrs(&["colspan", "rowspan"]);
        }
        while let Some(filler) = take_spanned_cell(row, &mut spans, column) {
            row.append_child(&filler);
            column += 1;
        }
    }
}

/// Returns a new cell for `column` of `row`, if a cell above spans it.
fn take_spanned_cell<'a>(
    row: &NodeRef<'a>,
    spans: &mut [(String, usize)],
    column: usize,
) -> Option<NodeRef<'a>> {
    let (text, row_count) = spans.get_mut(column)?;
    *row_count = row_count.checked_sub(1)?;
    let cell = row.tree.new_element("td");
    cell.set_text(text.as_str());
    Some(cell)
}

fn read_span(cell: &NodeRef, attribute: &str) -> usize {
    let span = cell.attr(attribute).and_then(|value| value.parse().ok());
    span.unwrap_or(1).clamp(1, MAX_SPAN)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn simplify_markup_excessive_spans_are_not_expanded() {
        let cells = "<td colspan=64 rowspan=64>a".repeat(30);
        let document = Document::from(format!("<table><tr>{cells}{}", "<tr>".repeat(63)));

        simplify_markup(&document);

        assert_eq!(document.select("td, th").length(), 30);
    }
}
