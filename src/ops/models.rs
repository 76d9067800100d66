//! Loads, refreshes and searches the model catalog.

use itertools::Itertools;

use super::launch::OPENCODE_PROGRAM;
use crate::catalog::{self, Catalog, Model, REFRESH_HINT, TeamModels};
use crate::diagnostic::format_suggestion;
use crate::error::{Context, Error, Result};
use crate::fs::OverlayFs;
use crate::host::{Host, ModelRef, SearchScope, Version};
use crate::team::{OBSERVER, ORCHESTRATOR};

/// The variant that the oracle gets, if its model has it.
const REVIEW_VARIANT: &str = "high";

fn load_host(files: &OverlayFs, version: Version) -> Host {
    let search_scope = SearchScope::from_dir(&files.env, version, &files.env.cwd);
    Host::load(files, version, &search_scope)
}

/// Loads the catalog that applies in the working directory.
pub(crate) fn load_catalog(files: &OverlayFs, version: Version) -> Catalog {
    Catalog::load(&files.env, &load_host(files, version))
}

/// Runs the installed OpenCode, which must be `version`, and saves the models that it lists.
pub(crate) fn refresh_catalog(files: &OverlayFs, version: Version) -> Result<()> {
    let env = &files.env;
    let program = env
        .find_executable(OPENCODE_PROGRAM)
        .context("`opencode` is not on PATH")?;
    let entries = catalog::query_host_models(env, version, &program)?;
    catalog::save_model_list(env, &load_host(files, version), &entries)
}

/// Fails with the reason if `catalog` has no source.
pub(crate) fn ensure_source(catalog: &Catalog) -> Result<()> {
    match &catalog.source {
        Ok(_) => Ok(()),
        Err(reason) => Err(Error::fatal(reason)),
    }
}

/// Returns the models whose ID contains each word of `query` in any case, sorted by ID.
pub(crate) fn search_models<'a>(catalog: &'a Catalog, query: &str) -> Vec<&'a Model> {
    let query = query.to_lowercase();
    let matches_query = |model: &&Model| {
        let id = model.id.to_lowercase();
        query.split_whitespace().all(|word| id.contains(word))
    };
    catalog
        .iter_models()
        .filter(matches_query)
        .sorted_by_key(|model| &model.id)
        .collect()
}

/// Returns a model of `provider` for each of the team's agents. Fails if the catalog lacks that
/// provider, or it has no model that can run an agent.
pub(crate) fn recommend_team(
    catalog: &Catalog,
    provider: &str,
    has_observer: bool,
) -> Result<Vec<(&'static str, ModelRef)>> {
    let Some(entry) = catalog.find_provider(provider) else {
        ensure_source(catalog)?;
        return Err(
            Error::user(format!("the catalog has no provider `{provider}`"))
                .with_hint(format_suggestion(provider, catalog.provider_ids()))
                .with_hint(format!("if you have just connected it, {REFRESH_HINT}")),
        );
    };
    let Some(TeamModels {
        strong,
        balanced,
        cheap,
        vision,
    }) = catalog::recommend_models(entry)
    else {
        return Err(Error::user(format!(
            "`{provider}` has no model that calls tools"
        )));
    };

    let has_review_variant = strong
        .variants
        .iter()
        .flatten()
        .contains(&REVIEW_VARIANT.to_owned());
    let mut team = vec![
        (ORCHESTRATOR, ModelRef::new(&strong.id, None)),
        (
            "oracle",
            ModelRef::new(&strong.id, has_review_variant.then_some(REVIEW_VARIANT)),
        ),
        ("explorer", ModelRef::new(&cheap.id, None)),
        ("designer", ModelRef::new(&balanced.id, None)),
        ("fixer", ModelRef::new(&balanced.id, None)),
    ];
    team.extend(
        vision
            .filter(|_| has_observer)
            .map(|model| (OBSERVER, ModelRef::new(&model.id, None))),
    );
    Ok(team)
}
