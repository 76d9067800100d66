//! `omos preset diff`.

use clap_complete::ArgValueCandidates;
use serde_json::{Value, json};

use crate::catalog::Prices;
use crate::cli::commands::model_labels::{PRICE_UNIT, format_prices};
use crate::cli::ui::{Cell, Table, Ui};
use crate::cli::{Context, Status, complete};
use crate::error::Result;
use crate::ops::preset::{AgentDiff, diff_presets};

/// Show the agents that differ between two presets
///
/// Compares the resolved teams, so a model that root `agents` or OpenCode's own config overrides is
/// not a difference.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos preset diff cheap best
  omos preset diff cheap best --json")]
pub(crate) struct Args {
    /// The first preset
    #[arg(add = ArgValueCandidates::new(complete::list_presets))]
    from: String,
    /// The preset to compare it with
    #[arg(add = ArgValueCandidates::new(complete::list_presets))]
    to: String,
    /// Print the differences as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    let files = context.open_files()?;
    let diff = diff_presets(&files, &context.build_options(&files), &args.from, &args.to)?;

    if args.json {
        ui.print_json(diff.agents.iter().map(render_agent_diff_json).collect());
    } else if diff.agents.is_empty() {
        ui.print_line("The two presets give the same team.");
    } else {
        let mut table = Table::with_header(&["AGENT", &args.from, &args.to]);
        for AgentDiff {
            agent,
            from,
            to,
            prices,
        } in &diff.agents
        {
            table.add_row([
                Cell::bold(agent),
                build_side_cell(from, prices[0].as_ref()),
                build_side_cell(to, prices[1].as_ref()),
            ]);
        }
        ui.print_table(&table);
        if diff
            .agents
            .iter()
            .flat_map(|agent| agent.prices)
            .any(|prices| prices.is_some())
        {
            ui.print_line(PRICE_UNIT);
        }
    }
    ui.print_notes(&diff.overrides);
    Ok(Status::Success)
}

fn render_agent_diff_json(diff: &AgentDiff) -> Value {
    let mut document = json!({ "agent": diff.agent, "from": diff.from, "to": diff.to });
    for (key, prices) in ["fromCost", "toCost"].into_iter().zip(diff.prices) {
        if let Some(prices) = prices {
            document[key] = json!({ "input": prices.input, "output": prices.output });
        }
    }
    document
}

/// Builds the cell of one side's `lines`, with `prices` after the first, which is the model.
fn build_side_cell(lines: &[String], prices: Option<&Prices>) -> Cell {
    let mut lines = lines.to_vec();
    if prices.is_some() {
        lines[0] = format!("{} {}", lines[0], format_prices(prices));
    }
    Cell::from_lines(lines)
}
