//! `omos models`.

use clap_complete::ArgValueCandidates;
use itertools::Itertools;
use serde_json::{Value, json};

use super::model_labels::{PRICE_UNIT, describe_catalog, format_prices, format_token_count};
use crate::catalog::{Catalog, Model, Status as ModelStatus};
use crate::cli::ui::{Cell, Style, Table, Ui};
use crate::cli::{Context, Status, complete};
use crate::error::Result;
use crate::ops::models::{ensure_source, load_catalog, refresh_catalog, search_models};

/// Without a query, a longer list is replaced by one row for each provider.
const MAX_UNFILTERED_MODELS: usize = 200;

/// Search the available models, with their variants and prices
///
/// The catalog is the file that OPENCODE_MODELS_PATH names, or else the list that OpenCode last
/// reported, or else v1's cache. Models that opencode.json declares are included. The exit status
/// is 1 if no model matches.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos models                     List the models
  omos models claude opus         List those whose ID has both words
  omos models --refresh           Ask OpenCode for its current list")]
pub(crate) struct Args {
    /// Words that the model's ID must contain
    #[arg(add = ArgValueCandidates::new(complete::list_providers))]
    query: Vec<String>,
    /// Run OpenCode and save the models that it lists
    #[arg(long)]
    refresh: bool,
    /// Print the models as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    let files = context.open_files()?;
    let version = context.build_options(&files).version;
    if args.refresh {
        let _spinner = ui.start_spinner("Asking OpenCode for its models");
        refresh_catalog(&files, version)?;
    }

    let catalog = load_catalog(&files, version);
    let models = search_models(&catalog, &args.query.join(" "));
    for error in catalog.list_syntax_errors() {
        ui.print_warning(&format!("in the model catalog, {error}"));
    }
    if models.is_empty() {
        ensure_source(&catalog)?;
    }
    if args.json {
        let list: Value = models
            .iter()
            .map(|model| render_model_json(&catalog, model))
            .collect();
        ui.print_json(list);
    } else if models.is_empty() {
        ui.print_line("No model matches.");
    } else if args.query.is_empty() && models.len() > MAX_UNFILTERED_MODELS {
        print_providers(ui, &catalog, &models);
    } else {
        print_models(ui, &catalog, &models);
    }
    ui.print_note(&describe_catalog(&context.env, &catalog));
    Ok(Status::from_success(!models.is_empty()))
}

fn render_model_json(catalog: &Catalog, model: &Model) -> Value {
    let cost = model.prices().map(|prices| {
        json!({
            "input": prices.input,
            "output": prices.output,
            "cacheRead": prices.cache_read,
            "cacheWrite": prices.cache_write,
        })
    });
    json!({
        "id": model.id,
        "status": model.status,
        "variants": model.variants.as_deref().unwrap_or_default(),
        "contextLimit": model.context_limit,
        "outputLimit": model.output_limit,
        "inputTypes": model.input_types,
        "toolCalls": model.calls_tools,
        "cost": cost,
        "connected": catalog.is_connected(model.provider()),
    })
}

fn print_models(ui: &Ui, catalog: &Catalog, models: &[&Model]) {
    let mut table = Table::with_header(&["MODEL", "PRICE", "CONTEXT", "VARIANTS", "NOTES"]);
    let is_disconnected = |model: &Model| catalog.is_connected(model.provider()) == Some(false);
    for model in models.iter().sorted_by_key(|model| is_disconnected(model)) {
        let notes = [
            (model.status != ModelStatus::Active).then(|| model.status.to_string()),
            is_disconnected(model).then(|| "not connected".to_owned()),
            (model.calls_tools == Some(false)).then(|| "no tools".to_owned()),
            (model.reads_images() == Some(true)).then(|| "images".to_owned()),
        ];
        let is_usable = model.can_run_agent() && !is_disconnected(model);
        table.add_row([
            Cell::styled(if is_usable { Style::Bold } else { Style::Dim }, &model.id),
            format_prices(model.prices()).into(),
            model
                .context_limit
                .map(format_token_count)
                .unwrap_or_default()
                .into(),
            model.variants.iter().flatten().join(" ").into(),
            Cell::dim(notes.into_iter().flatten().join(", ")),
        ]);
    }
    ui.print_table(&table);
    ui.print_line(PRICE_UNIT);
}

/// Prints how many of `models`, which are sorted by ID, each provider has.
fn print_providers(ui: &Ui, catalog: &Catalog, models: &[&Model]) {
    let mut table = Table::with_header(&["PROVIDER", "MODELS", ""]);
    let counts = models
        .iter()
        .map(|model| model.provider())
        .dedup_with_count();
    let is_connected = |provider: &str| catalog.is_connected(provider) == Some(true);
    for (count, provider) in counts.sorted_by_key(|(_, provider)| !is_connected(provider)) {
        let state = if is_connected(provider) {
            "connected"
        } else {
            ""
        };
        table.add_row([
            Cell::bold(provider),
            Cell::number(count.to_string()),
            Cell::styled(Style::Green, state),
        ]);
    }
    ui.print_table(&table);
    ui.print_line("`omos models PROVIDER/` lists the models of one provider.");
}
