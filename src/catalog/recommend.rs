//! Picks a provider's models for the roles of a team. Price stands in for capability.

use std::cmp::{Ordering, Reverse};
use std::collections::HashSet;

use itertools::Itertools;

use super::Provider;
use super::model::{Model, Prices};
use super::name::ModelName;
use super::successor::parse_release_date;

/// A model that is this much older than the provider's newest belongs to an earlier generation.
const GENERATION_DAYS: i32 = 150;
/// A model with a higher output price, in USD per million tokens, is too costly as a default.
const MAX_OUTPUT_PRICE: f64 = 30.0;
/// A brand is little known if another one has more than this many times as many models.
const MAX_BRAND_RATIO: usize = 3;
/// The strong model should cost at least this many times as much as the cheap one.
const MIN_PRICE_RATIO: f64 = 3.0;
const MIN_CONTEXT_LIMIT: u64 = 100_000;

pub(crate) struct TeamModels<'a> {
    /// For leading and reviewing.
    pub(crate) strong: &'a Model,
    /// For writing code.
    pub(crate) balanced: &'a Model,
    /// For searching.
    pub(crate) cheap: &'a Model,
    /// The cheapest one that reads images.
    pub(crate) vision: Option<&'a Model>,
}

/// Returns `None` if `provider` has no model that can run an agent.
pub(crate) fn recommend_models(provider: &Provider) -> Option<TeamModels<'_>> {
    let mut models: Vec<_> = provider
        .models
        .values()
        .filter(|model| model.can_run_agent())
        .collect();
    prefer_models(&mut models, |model| !model.is_mode);
    let all_models = models.clone();
    prefer_main_brands(&mut models);
    prefer_safe_defaults(&mut models);
    prefer_current_generation(&mut models);
    models.sort_by(|left, right| compare_strength(left, right));

    let strong = models.last()?;
    Some(TeamModels {
        strong,
        balanced: models[models.len() / 2],
        cheap: find_cheap_model(&all_models, models[0], strong),
        vision: models
            .iter()
            .copied()
            .find(|model| model.reads_images() == Some(true)),
    })
}

/// Returns `cheapest_current` if it costs much less than `strong`, and otherwise the newest of
/// `models` that does.
fn find_cheap_model<'a>(
    models: &[&'a Model],
    cheapest_current: &'a Model,
    strong: &Model,
) -> &'a Model {
    let max_price = get_price(strong) / MIN_PRICE_RATIO;
    if get_price(cheapest_current) <= max_price {
        return cheapest_current;
    }
    let is_suitable = |model: &&&Model| {
        get_price(model) > 0.0
            && get_price(model) <= max_price
            && !ModelName::parse(model.name()).shares_data()
            && has_enough_context(model)
    };
    let newest = models
        .iter()
        .filter(is_suitable)
        .max_by_key(|model| (&model.release_date, Reverse(model.id.len())));
    newest.map_or(cheapest_current, |model| model)
}

/// Drops the models of a brand, such as `gpt`, that has few among `models`. A provider that resells
/// hundreds of models has many that are little known.
fn prefer_main_brands(models: &mut Vec<&Model>) {
    let get_brand = |model: &Model| {
        ModelName::parse(model.name())
            .words()
            .first()
            .map(|word| (*word).to_owned())
    };
    let counts = models.iter().map(|model| get_brand(model)).counts();
    let max_count = counts.values().copied().max().unwrap_or(0);
    prefer_models(models, |model| {
        counts[&get_brand(model)] * MAX_BRAND_RATIO >= max_count
    });
}

fn prefer_safe_defaults(models: &mut Vec<&Model>) {
    let parse_name = |model: &Model| ModelName::parse(model.name());
    // Amazon Bedrock lists each model once for each region.
    prefer_models(models, |model| parse_name(model).has_word("global"));
    prefer_models(models, |model| !parse_name(model).shares_data());
    prefer_models(models, |model| !parse_name(model).is_unstable());
    prefer_models(models, |model| {
        model
            .prices()
            .is_some_and(|prices| prices.output <= MAX_OUTPUT_PRICE)
    });
    prefer_models(models, has_enough_context);
}

/// Keeps the recent `models` that no newer model of the same line has superseded.
fn prefer_current_generation(models: &mut Vec<&Model>) {
    if let Some(newest_date) = models
        .iter()
        .filter_map(|model| parse_release_date(model))
        .max()
    {
        prefer_models(models, |model| {
            parse_release_date(model)
                .is_some_and(|date| (newest_date - date).get_days() <= GENERATION_DAYS)
        });
    }

    // Of two names for one model, the shorter one stays.
    models.sort_by_key(|model| (Reverse(&model.release_date), model.id.len()));
    let mut seen_lines = HashSet::new();
    models.retain(|model| {
        let name = ModelName::parse(model.name());
        let line = model
            .family
            .clone()
            .unwrap_or_else(|| name.words().join("-"));
        seen_lines.insert((line, name.is_small()))
    });
}

/// Keeps only those `models` that are preferred, unless none is.
fn prefer_models(models: &mut Vec<&Model>, is_preferred: impl Fn(&Model) -> bool) {
    if models.iter().any(|model| is_preferred(model)) {
        models.retain(|model| is_preferred(model));
    }
}

fn compare_strength(left: &Model, right: &Model) -> Ordering {
    let is_large = |model: &Model| !ModelName::parse(model.name()).is_small();
    get_price(left)
        .total_cmp(&get_price(right))
        .then(is_large(left).cmp(&is_large(right)))
        .then(left.release_date.cmp(&right.release_date))
}

/// Returns the sum of the input and output prices, which is 0 if they are unknown.
fn get_price(model: &Model) -> f64 {
    model.prices().map_or(0.0, Prices::sum)
}

fn has_enough_context(model: &Model) -> bool {
    model
        .context_limit
        .is_none_or(|limit| limit >= MIN_CONTEXT_LIMIT)
}
