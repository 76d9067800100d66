//! Chooses the models that an install assigns, from its flags or by prompting.

use super::TeamArgs;
use crate::catalog::{Catalog, DEFAULT_PROVIDER};
use crate::cli::commands::model_labels::{format_prices, print_team_models};
use crate::cli::ui::{Choice, Ui};
use crate::error::Result;
use crate::fs::OverlayFs;
use crate::host::{ModelRef, Version};
use crate::ops::install::ModelChoice;
use crate::ops::launch::OPENCODE_PROGRAM;
use crate::ops::models::{load_catalog, recommend_team, refresh_catalog};

/// Returns the models of `--provider`, with those of `--strong` and `--fast` over them.
pub(super) fn read_model_flags(
    ui: &Ui,
    files: &OverlayFs,
    version: Version,
    args: &TeamArgs,
) -> Result<ModelChoice> {
    let mut choice = ModelChoice::default();
    let Some(provider) = &args.provider else {
        choice.assign_tiers(args.strong.as_ref(), args.fast.as_ref());
        return Ok(choice);
    };
    let catalog = load_catalog(files, version);
    choice.0.extend(recommend_team(&catalog, provider, false)?);
    choice.assign_tiers(args.strong.as_ref(), args.fast.as_ref());
    print_team_models(ui, &catalog, &choice.0);
    Ok(choice)
}

/// Offers a team from each connected provider. Returns no models if OpenCode is not installed,
/// lists none, or the user declines.
pub(super) fn prompt_models(ui: &Ui, files: &OverlayFs, version: Version) -> Result<ModelChoice> {
    let mut choice = ModelChoice::default();
    let question = "Pick the team's models now? Otherwise the team follows OpenCode's.";
    if files.env.find_executable(OPENCODE_PROGRAM).is_none()
        || !ui.prompt_confirmation(question, true)?
    {
        return Ok(choice);
    }
    let spinner = ui.start_spinner("Asking OpenCode for its models");
    let refresh_result = refresh_catalog(files, version);
    drop(spinner);
    if let Err(error) = refresh_result {
        ui.print_note(&error.message);
    }

    let catalog = load_catalog(files, version);
    let providers: Vec<_> = catalog
        .provider_ids()
        .filter(|id| catalog.is_connected(id) != Some(false))
        .filter_map(|id| {
            let (_, lead_model) = recommend_team(&catalog, id, false).ok()?.swap_remove(0);
            Some(Choice {
                name: id.to_owned(),
                description: format!("led by {}", lead_model.model_name()),
            })
        })
        .collect();
    if providers.is_empty() {
        return Ok(choice);
    }
    // Every OpenCode has its own provider, so another one is more likely the user's choice.
    let own_provider = providers
        .iter()
        .map(|choice| choice.name.as_str())
        .find(|id| *id != DEFAULT_PROVIDER);
    let Some(provider) = ui.prompt_choice("provider", &providers, own_provider)? else {
        return Ok(choice);
    };

    choice.0.extend(recommend_team(&catalog, &provider, false)?);
    print_team_models(ui, &catalog, &choice.0);
    if !ui.prompt_confirmation("Use these models?", true)? {
        return prompt_tiers(ui, &catalog);
    }
    Ok(choice)
}

/// Asks for a strong and a fast model among those of the connected providers.
fn prompt_tiers(ui: &Ui, catalog: &Catalog) -> Result<ModelChoice> {
    let choices: Vec<_> = catalog
        .iter_models()
        .filter(|model| {
            model.can_run_agent() && catalog.is_connected(model.provider()) != Some(false)
        })
        .map(|model| Choice {
            name: model.id.clone(),
            description: format_prices(model.prices()),
        })
        .collect();
    let mut choice = ModelChoice::default();
    if let Some(strong) = ui.prompt_choice("strong model, to lead and advise", &choices, None)? {
        let fast = ui.prompt_choice("fast model, to search and edit", &choices, Some(&strong))?;
        choice.assign_tiers(
            Some(&ModelRef::parse(&strong)),
            fast.as_deref().map(ModelRef::parse).as_ref(),
        );
    }
    Ok(choice)
}
