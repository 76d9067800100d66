//! `omos usage`.

use clap_complete::ArgValueCandidates;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::model_labels::format_token_count;
use crate::cli::ui::{Cell, Style, Table, Ui};
use crate::cli::{Context, Status, complete};
use crate::error::Result;
use crate::ops::usage::{parse_start_time, report_usage};
use crate::redact;
use crate::text::{format_list, pluralize};
use crate::usage::{Grouping, Report, Row, Totals};

const MAX_PRINTED_ROWS: usize = 40;
const BAR_WIDTH: usize = 12;
/// The characters that fill one to eight eighths of a cell.
const BAR_CHARACTERS: [char; 8] = ['▏', '▎', '▍', '▌', '▋', '▊', '▉', '█'];

/// Show the tokens and the cost of past sessions
///
/// Reads OpenCode's database without changing it, also while OpenCode is running. The cost is the
/// one that OpenCode recorded from list prices, so a subscription or a discount is not reflected.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos usage                          Show each agent's share
  omos usage --by day --since 14d     Show the last two weeks
  omos usage --preset cheap           Estimate what that preset would have cost")]
pub(crate) struct Args {
    /// What each row stands for
    #[arg(long, value_name = "KEY", default_value = "agent")]
    by: Grouping,
    /// Count only requests from this date on, such as 2027-01-31, or within a duration such as 7d
    #[arg(long, value_name = "DATE", value_parser = parse_start_time)]
    since: Option<Timestamp>,
    /// Also price the same tokens on this preset's models
    #[arg(long, value_name = "NAME", add = ArgValueCandidates::new(complete::list_presets))]
    preset: Option<String>,
    /// Print every row as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    let files = context.open_files()?;
    let options = args.preset.as_ref().map(|_| context.build_options(&files));
    let preset = args.preset.as_deref();
    let report = {
        let _spinner = ui.start_spinner("Reading OpenCode's database");
        report_usage(&files, args.by, args.since, preset.zip(options.as_ref()))?
    };

    if args.json {
        // `print_json` would mask each `key` as if it were a secret.
        ui.print_data(&format!(
            "{:#}\n",
            render_report_json(&report, preset.is_some())
        ));
    } else if report.rows.is_empty() {
        ui.print_line("There are no requests to report.");
    } else {
        print_report(ui, context, &report, args.by, preset);
    }

    if !report.unpriced_models.is_empty() {
        let models = format_list(report.unpriced_models.iter().map(String::as_str));
        ui.print_warning(&format!(
            "the estimate leaves out the requests for {models}, for lack of a price"
        ));
    }
    if report.invalid_count > 0 {
        let messages = pluralize(report.invalid_count, "message");
        ui.print_warning(&format!(
            "the totals leave out {messages} that omos cannot parse"
        ));
    }
    Ok(Status::Success)
}

fn render_report_json(report: &Report, has_preset: bool) -> Value {
    let mut rows = Vec::new();
    for Row { key, title, totals } in &report.rows {
        let mut row = render_totals_json(key, totals, has_preset);
        if let Some(title) = title {
            row["title"] = redact::mask_secrets(title).into();
        }
        rows.push(row);
    }
    let mut document =
        json!({"rows": rows, "total": render_totals_json("total", &report.total, has_preset)});
    if has_preset {
        document["unpricedModels"] = json!(report.unpriced_models);
    }
    document
}

fn render_totals_json(key: &str, totals: &Totals, has_preset: bool) -> Value {
    // Rounding removes the noise of adding many floating-point numbers.
    let round_cost = |cost: f64| (cost * 1e9).round() / 1e9;
    let tokens = &totals.tokens;
    let mut row = json!({
        "key": key,
        "requests": totals.request_count,
        "input": tokens.input,
        "output": tokens.output,
        "reasoning": tokens.reasoning,
        "cacheRead": tokens.cache_read,
        "cacheWrite": tokens.cache_write,
        "cost": round_cost(totals.cost),
    });
    if has_preset {
        row["presetCost"] = totals.preset_cost.map(round_cost).into();
    }
    row
}

fn print_report(
    ui: &Ui,
    context: &Context,
    report: &Report,
    grouping: Grouping,
    preset: Option<&str>,
) {
    let key_heading = format!("{grouping:?}").to_uppercase();
    let headings = ["REQUESTS", "INPUT", "CACHED", "OUTPUT", "COST"]
        .into_iter()
        .chain(preset.map(|_| "ESTIMATE"));
    let mut table = Table::default();
    table.add_row(
        [Cell::dim(key_heading)]
            .into_iter()
            .chain(headings.map(|heading| Cell::dim(heading).align_right())),
    );

    // Of too many days, the latest are shown.
    let hidden_count = report.rows.len().saturating_sub(MAX_PRINTED_ROWS);
    let start_index = if grouping == Grouping::Day {
        hidden_count
    } else {
        0
    };
    let rows = &report.rows[start_index..][..report.rows.len() - hidden_count];
    // With a subscription every cost is 0, so the bars show tokens.
    let get_size = |totals: &Totals| {
        if report.total.cost > 0.0 {
            totals.cost
        } else {
            totals.count_all_tokens() as f64
        }
    };
    let max_size = rows
        .iter()
        .map(|row| get_size(&row.totals))
        .fold(f64::MIN_POSITIVE, f64::max);
    for row in rows {
        let label = match (&row.title, grouping) {
            (Some(title), _) if !title.is_empty() => title.clone(),
            (_, Grouping::Project) => context.env.display_path(row.key.as_ref()),
            _ => row.key.clone(),
        };
        let mut cells = build_cells(label.into(), &row.totals, preset.is_some());
        cells.push(Cell::styled(
            Style::Cyan,
            format_bar(get_size(&row.totals) / max_size),
        ));
        table.add_row(cells);
    }
    table.add_row(build_cells(
        Cell::bold("total"),
        &report.total,
        preset.is_some(),
    ));
    ui.print_table(&table);

    if hidden_count > 0 {
        ui.print_line(format!(
            "The total includes {}, which --json lists.",
            pluralize(hidden_count, "more row")
        ));
    }
    if let Some(name) = preset {
        ui.print_paragraphs(&format!(
            "The estimate prices the same tokens on the models of preset `{name}`. Those models would use other numbers of tokens."
        ));
    }
}

fn build_cells(label: Cell, totals: &Totals, has_preset: bool) -> Vec<Cell> {
    let hit_rate = totals
        .compute_cache_hit_rate()
        .map(|rate| format!("{:.0}%", rate * 100.0));
    let mut numbers = vec![
        totals.request_count.to_string(),
        format_token_count(totals.tokens.count_prompt_tokens()),
        hit_rate.unwrap_or_default(),
        format_token_count(totals.tokens.count_completion_tokens()),
        format_cost(totals.cost),
    ];
    if has_preset {
        numbers.push(
            totals
                .preset_cost
                .map_or_else(|| "unknown".to_owned(), format_cost),
        );
    }
    [label]
        .into_iter()
        .chain(numbers.into_iter().map(Cell::number))
        .collect()
}

fn format_cost(cost: f64) -> String {
    if cost > 0.0 && cost < 0.005 {
        return "<$0.01".to_owned();
    }
    format!("${cost:.2}")
}

/// Returns a bar that fills `share`, from 0 to 1, of [`BAR_WIDTH`] cells.
fn format_bar(share: f64) -> String {
    let step_count = BAR_CHARACTERS.len();
    let steps = (share * (BAR_WIDTH * step_count) as f64).ceil() as usize;
    let mut bar = BAR_CHARACTERS[step_count - 1]
        .to_string()
        .repeat(steps / step_count);
    bar.extend(
        (steps % step_count)
            .checked_sub(1)
            .map(|index| BAR_CHARACTERS[index]),
    );
    bar
}
