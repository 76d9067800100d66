//! `omos preset upgrade`.

use clap_complete::{ArgValueCandidates, ArgValueCompleter};
use itertools::Itertools;

use crate::catalog::Succession;
use crate::cli::args::{LayerArgs, WriteArgs};
use crate::cli::commands::commit::commit_edit;
use crate::cli::commands::model_labels::{
    PRICE_UNIT, describe_catalog, format_model_prices, format_prices,
};
use crate::cli::ui::{Cell, Choice, Table, Ui};
use crate::cli::{Context, Status, complete};
use crate::error::{Error, Result};
use crate::host::ModelRef;
use crate::ops::models::ensure_source;
use crate::ops::preset::{Replacements, Upgrade, UsedModel, parse_replacement};

const KEEP_CHOICE: &str = "(keep it)";

/// Replace retired models with their successors
///
/// A successor is from the same provider and family, and the nearest in price and capability. A
/// free model is never replaced by a paid one unless you pick that. On a terminal you confirm each
/// successor or choose another. Comments and formatting stay.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos preset upgrade                   Choose a successor for each retired model
  omos preset upgrade cheap --dry-run   Show the proposals for one preset
  omos preset upgrade --yes             Accept every proposal
  omos preset upgrade --replace acme/large=other/large#high")]
pub(crate) struct Args {
    /// The preset to change, with those that it extends [default: every preset, the root agents and the council]
    #[arg(add = ArgValueCandidates::new(complete::list_presets))]
    name: Option<String>,
    /// Replace this model, retired or not; can be repeated. Other models change only with --yes
    #[arg(
        long,
        value_name = "OLD=NEW",
        value_parser = parse_replacement,
        add = ArgValueCompleter::new(complete::complete_replacement)
    )]
    replace: Vec<(String, ModelRef)>,
    #[command(flatten)]
    scope: LayerArgs,
    #[command(flatten)]
    write_args: WriteArgs,
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    let files = context.open_files()?;
    let options = context.build_options(&files);
    let upgrade = Upgrade::load(&files, &options, args.scope.to_filter(), args.name)?;
    if let Some(id) = args.replace.iter().map(|(id, _)| id).duplicates().next() {
        return Err(Error::fatal(format!(
            "--replace names `{id}` more than once"
        )));
    }
    let mut replacements = Replacements::from_iter(args.replace);
    let is_explicit = !replacements.is_empty();
    if !is_explicit {
        ensure_source(&upgrade.catalog)?;
    }

    let WriteArgs { dry_run, yes } = args.write_args;
    let mut models = upgrade.list_models(&replacements)?;
    let needs_answers = !yes && !dry_run && !is_explicit;
    if is_explicit && !yes {
        models.retain(|model| replacements.contains_key(&model.id));
    } else if needs_answers && ui.is_interactive() {
        // Prompt before taking the lock, so that no other writer waits for the answers.
        if !prompt_successors(ui, &models, &mut replacements)? {
            ui.print_line("Nothing was changed.");
            return Ok(Status::Failure);
        }
    } else {
        accept_successors(&models, &mut replacements);
    }

    print_replacements(ui, &upgrade, &models, &replacements);
    for node in upgrade.list_host_models(&replacements) {
        let (id, location) = (
            node.as_str().unwrap_or_default(),
            node.origin.format_location(&context.env),
        );
        ui.print_line(format!(
            "{id} stays: it is in OpenCode's own config, at {location}"
        ));
    }
    if !is_explicit {
        ui.print_note(&describe_catalog(&context.env, &upgrade.catalog));
    }
    if replacements.is_empty() {
        return Ok(Status::Success);
    }
    if needs_answers && !ui.is_interactive() {
        return Err(
            Error::fatal("nothing was written").with_hint("add --yes to accept these replacements")
        );
    }

    let mut plan = context.begin_plan(args.write_args)?;
    let outcome = upgrade.stage_replacements(&mut plan, &options, &replacements)?;
    commit_edit(ui, &plan, &outcome)
}

/// Adds the proposed successor of each of `models` that `replacements` lacks.
fn accept_successors(models: &[UsedModel], replacements: &mut Replacements) {
    for model in models {
        if let Some(succession) = &model.succession
            && let Ok(successor) = succession.successor
        {
            replacements
                .entry(model.id.clone())
                .or_insert_with(|| ModelRef::new(&successor.id, None));
        }
    }
}

/// Asks for the successor of each of `models`, and adds it to `replacements`. Returns `false` if
/// the user cancels.
fn prompt_successors(
    ui: &Ui,
    models: &[UsedModel],
    replacements: &mut Replacements,
) -> Result<bool> {
    for model in models {
        let Some(succession) = &model.succession else {
            continue;
        };
        let (proposal, keep_description) = match &succession.successor {
            Ok(successor) => (successor.id.as_str(), String::new()),
            Err(reason) => (KEEP_CHOICE, reason.clone()),
        };
        let mut choices = vec![Choice {
            name: KEEP_CHOICE.to_owned(),
            description: keep_description,
        }];
        for alternative in &succession.alternatives {
            choices.push(Choice {
                name: alternative.id.clone(),
                description: format_prices(alternative.prices()),
            });
        }

        let subject = format!(
            "model replaces {} {}",
            model.id,
            format_old_prices(succession)
        );
        match ui.prompt_choice(subject.trim_end(), &choices, Some(proposal))? {
            None => return Ok(false),
            Some(name) if name == KEEP_CHOICE => {}
            Some(name) => _ = replacements.insert(model.id.clone(), ModelRef::new(&name, None)),
        }
    }
    Ok(true)
}

/// Prints each of `models` with its replacement and both prices, or with the reason that it stays.
fn print_replacements(
    ui: &Ui,
    upgrade: &Upgrade,
    models: &[UsedModel],
    replacements: &Replacements,
) {
    if models.is_empty() {
        ui.print_line("No model of the team's config is retired.");
        return;
    }
    let mut table = Table::with_header(&["OLD", "PRICE", "NEW", "PRICE"]);
    let mut kept_lines = Vec::new();
    for model in models {
        let succession = model.succession.as_ref();
        let Some(new_model) = replacements.get(&model.id) else {
            let reason = succession.and_then(|succession| succession.successor.as_ref().err());
            kept_lines.push(format!(
                "{} stays: {}",
                model.id,
                reason.map_or("you kept it", String::as_str)
            ));
            continue;
        };
        let mut lines = vec![new_model.to_string()];
        for old_variant in &model.variants {
            match upgrade.select_variant(Some(old_variant), new_model).variant {
                Some(variant) if variant == *old_variant => {}
                variant => lines.push(format!(
                    "variant {old_variant} -> {}",
                    variant.as_deref().unwrap_or("(unset)")
                )),
            }
        }
        table.add_row([
            Cell::from(&model.id),
            succession.map(format_old_prices).unwrap_or_default().into(),
            Cell::from_lines(lines),
            format_model_prices(&upgrade.catalog, &new_model.id).into(),
        ]);
    }

    if !replacements.is_empty() {
        ui.print_table(&table);
        ui.print_line(PRICE_UNIT);
    }
    for line in &kept_lines {
        ui.print_line(line);
    }
    if !kept_lines.is_empty() {
        ui.print_note("`omos preset upgrade --replace OLD=NEW` replaces a model with any other");
    }
}

/// Formats the prices of the retired model, with `~` before another provider's.
fn format_old_prices(succession: &Succession) -> String {
    let prices = format_prices(succession.old_prices.as_ref());
    if succession.is_price_estimated && !prices.is_empty() {
        format!("~{prices}")
    } else {
        prices
    }
}
