//! Finds the model that replaces a retired one.

use itertools::Itertools;
use jiff::civil::Date;

use super::model::{Model, Prices};
use super::name::ModelName;
use super::{Catalog, Provider};

/// The variants in order of reasoning effort.
const EFFORT_LEVELS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];
/// A successor may cost at most this many times as much as the retired model.
const MAX_PRICE_RATIO: f64 = 2.5;

// The distance of a candidate is the sum of these weights.
const WEIGHT_PER_DOUBLED_PRICE: f64 = 1.0;
const WEIGHT_PER_HALVED_PRICE: f64 = 0.4;
const WEIGHT_OF_DATA_SHARING: f64 = 2.0;
const WEIGHT_PER_DIFFERENT_WORD: f64 = 0.5;
const WEIGHT_PER_YEAR_OF_AGE: f64 = 1.5;
const WEIGHT_OF_LOWER_VERSION: f64 = 1.5;
const WEIGHT_OF_LOST_IMAGE_INPUT: f64 = 1.0;
const WEIGHT_OF_HALVED_CONTEXT: f64 = 0.5;
const WEIGHT_OF_OTHER_SIZE: f64 = 0.5;
const WEIGHT_OF_MODE: f64 = 0.5;
const WEIGHT_OF_UNSTABLE_NAME: f64 = 0.2;

/// What can replace one retired model.
pub(crate) struct Succession<'a> {
    /// The retired model's last prices, if they are known.
    pub(crate) old_prices: Option<Prices>,
    /// Whether `old_prices` are those of another provider.
    pub(crate) is_price_estimated: bool,
    /// The model to use unless the user picks another, or the reason that there is none.
    pub(crate) successor: Result<&'a Model, String>,
    /// Every usable model of the provider, the closest first.
    pub(crate) alternatives: Vec<&'a Model>,
}

/// What is known about the model to replace.
struct RetiredModel<'a> {
    name: ModelName,
    /// Its entry at its provider, or else at another provider.
    entry: Option<&'a Model>,
    is_free: bool,
    /// Whether its provider had it under this name, so that the name is no misspelling.
    is_deprecated: bool,
}

/// Returns the replacements for the model `id`, or `None` if its provider is unknown.
pub(crate) fn find_succession<'a>(catalog: &'a Catalog, id: &str) -> Option<Succession<'a>> {
    let (provider_id, name) = id.split_once('/')?;
    let provider = catalog.find_provider(provider_id)?;
    let own_entry = provider
        .models
        .get(name)
        .or(provider.retired.iter().find(|model| model.id == id));
    let old_prices = own_entry.and_then(Model::prices).copied();
    let name = ModelName::parse(name);
    let retired = RetiredModel {
        entry: own_entry.or_else(|| find_at_other_provider(catalog, &name)),
        is_free: old_prices.map_or_else(
            || name.has_word("free") || is_mostly_free(provider),
            |prices| prices.is_free(),
        ),
        is_deprecated: own_entry.is_some(),
        name,
    };

    let usable_models: Vec<_> = provider
        .models
        .values()
        .filter(|model| model.can_run_agent() && model.id != id)
        .collect();
    let newest_date = usable_models
        .iter()
        .filter_map(|model| parse_release_date(model))
        .max();
    let alternatives: Vec<_> = usable_models
        .into_iter()
        .map(|model| {
            (
                retired.rank_kinship(model),
                retired.measure_distance(model, newest_date),
                model,
            )
        })
        .sorted_by(|left, right| {
            left.0
                .cmp(&right.0)
                .then(left.1.total_cmp(&right.1))
                .then(left.2.id.cmp(&right.2.id))
        })
        .map(|(.., model)| model)
        .collect();
    Some(Succession {
        old_prices: retired
            .entry
            .and_then(Model::prices)
            .filter(|_| own_entry.is_some() || !retired.is_free)
            .copied(),
        is_price_estimated: own_entry.is_none(),
        successor: retired.select_successor(provider_id, &alternatives),
        alternatives,
    })
}

/// Returns the entry with the median price among those of any provider for the model `name`.
fn find_at_other_provider<'a>(catalog: &'a Catalog, name: &ModelName) -> Option<&'a Model> {
    let first_word = *name.words().first()?;
    let entries: Vec<_> = catalog
        .iter_models()
        .filter(|model| model.id.to_lowercase().contains(first_word))
        .filter(|model| name.is_same_model(&ModelName::parse(model.name())))
        .filter_map(|model| Some((find_paid_price(model)?, model)))
        .sorted_by(|left, right| left.0.total_cmp(&right.0))
        .collect();
    entries.get(entries.len() / 2).map(|(_, model)| *model)
}

fn find_paid_price(model: &Model) -> Option<f64> {
    model
        .prices()
        .filter(|prices| !prices.is_free())
        .map(Prices::sum)
}

fn is_free(model: &Model) -> bool {
    model.prices().is_some_and(Prices::is_free)
}

/// Whether a model of `provider` was probably free or covered by a subscription.
fn is_mostly_free(provider: &Provider) -> bool {
    provider
        .models
        .values()
        .filter(|model| is_free(model))
        .count()
        * 2
        > provider.models.len()
}

pub(super) fn parse_release_date(model: &Model) -> Option<Date> {
    model.release_date.as_ref()?.parse().ok()
}

/// How closely a candidate is related to the retired model, the closest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kinship {
    /// Its name differs only in spelling.
    SameModel,
    /// It has the same `family`, or the same words in its name.
    SameLine,
    /// Its name starts with the same word, such as `gpt`.
    SameBrand,
    Unrelated,
}

impl RetiredModel<'_> {
    fn rank_kinship(&self, candidate: &Model) -> Kinship {
        let name = ModelName::parse(candidate.name());
        let (words, old_words) = (name.words(), self.name.words());
        let old_family = self.entry.and_then(|entry| entry.family.as_ref());
        if words.first() != old_words.first() {
            Kinship::Unrelated
        } else if name.is_same_model(&self.name) && !(self.is_deprecated && name.is_unstable()) {
            Kinship::SameModel
        } else if !name.is_older_than(&self.name)
            && (words == old_words
                || (old_family.is_some() && old_family == candidate.family.as_ref()))
        {
            Kinship::SameLine
        } else {
            Kinship::SameBrand
        }
    }

    /// Returns the ratio of the price of `candidate` to that of the retired model, if both have one.
    fn compute_price_ratio(&self, candidate: &Model) -> Option<f64> {
        Some(find_paid_price(candidate)? / find_paid_price(self.entry?)?)
    }

    /// Returns how far `candidate` is from the retired model in name, price and capability.
    /// `newest_date` is the release date of the provider's newest model.
    fn measure_distance(&self, candidate: &Model, newest_date: Option<Date>) -> f64 {
        let name = ModelName::parse(candidate.name());
        let (words, old_words) = (name.words(), self.name.words());
        let shared_count = words.iter().filter(|word| old_words.contains(word)).count();
        let different_count = (words.len() + old_words.len()).saturating_sub(2 * shared_count);
        let mut distance = different_count as f64 * WEIGHT_PER_DIFFERENT_WORD;

        let doublings = self.compute_price_ratio(candidate).map_or(0.0, f64::log2);
        distance +=
            (doublings * WEIGHT_PER_DOUBLED_PRICE).max(-doublings * WEIGHT_PER_HALVED_PRICE);
        if let (Some(newest_date), Some(date)) = (newest_date, parse_release_date(candidate)) {
            distance += f64::from((newest_date - date).get_days()) / 365.0 * WEIGHT_PER_YEAR_OF_AGE;
        }

        let old = self.entry;
        let loses_images = old.and_then(Model::reads_images) == Some(true)
            && candidate.reads_images() == Some(false);
        let limits = old
            .and_then(|old| old.context_limit)
            .zip(candidate.context_limit);
        for (applies, weight) in [
            (name.is_older_than(&self.name), WEIGHT_OF_LOWER_VERSION),
            (
                name.shares_data() != self.name.shares_data(),
                WEIGHT_OF_DATA_SHARING,
            ),
            (loses_images, WEIGHT_OF_LOST_IMAGE_INPUT),
            (
                limits.is_some_and(|(old, new)| new < old / 2),
                WEIGHT_OF_HALVED_CONTEXT,
            ),
            (
                name.is_small() != self.name.is_small(),
                WEIGHT_OF_OTHER_SIZE,
            ),
            (candidate.is_mode, WEIGHT_OF_MODE),
            (name.is_unstable(), WEIGHT_OF_UNSTABLE_NAME),
        ] {
            if applies {
                distance += weight;
            }
        }
        distance
    }

    /// Returns the first of `alternatives` that may replace the retired model without the user
    /// picking it, or the reason that none may.
    fn select_successor<'a>(
        &self,
        provider: &str,
        alternatives: &[&'a Model],
    ) -> Result<&'a Model, String> {
        let mut related_models = alternatives
            .iter()
            .copied()
            .take_while(|model| self.rank_kinship(model) != Kinship::Unrelated)
            .peekable();
        let Some(closest) = related_models.peek().copied() else {
            return Err(format!("`{provider}` has no other model of this family"));
        };
        related_models
            .find(|model| self.find_objection(model).is_none())
            .ok_or_else(|| {
                let objection = self.find_objection(closest).unwrap_or_default();
                format!("the closest, {}, {objection}", closest.id)
            })
    }

    /// Returns why `candidate` needs the user's choice, as the predicate of a sentence.
    fn find_objection(&self, candidate: &Model) -> Option<String> {
        if self.is_free && !is_free(candidate) {
            return Some("is not free".to_owned());
        }
        let name = ModelName::parse(candidate.name());
        if name.shares_data() && !self.name.shares_data() && !self.is_free {
            return Some("may train on your prompts".to_owned());
        }
        if name.is_small() && !self.name.is_small() {
            return Some("is a smaller model".to_owned());
        }
        if name.is_older_than(&self.name) {
            return Some("is an older version".to_owned());
        }
        let ratio = self
            .compute_price_ratio(candidate)
            .filter(|ratio| *ratio > MAX_PRICE_RATIO)?;
        Some(format!("costs {ratio:.1} times as much"))
    }
}

/// Returns the variant of `model` that is closest to `variant`, or `None` if it has no such one.
pub(crate) fn map_variant<'a>(variant: &'a str, model: &'a Model) -> Option<&'a str> {
    let Some(variants) = &model.variants else {
        return Some(variant);
    };
    if variant == "default" || variants.iter().any(|name| name == variant) {
        return Some(variant);
    }
    let level = find_effort_level(variant)?;
    let ranked = variants
        .iter()
        .filter_map(|name| Some((find_effort_level(name)?, name)));
    // Of two that are equally close, the higher one keeps the agent's capability.
    let (_, closest) = ranked.min_by_key(|(other, _)| (other.abs_diff(level), *other < level))?;
    Some(closest)
}

fn find_effort_level(variant: &str) -> Option<usize> {
    let name = if variant == "thinking" {
        "high"
    } else {
        variant
    };
    EFFORT_LEVELS.iter().position(|level| *level == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn map_variant_missing_level_takes_closest() {
        for (variant, variants, expected) in [
            ("xhigh", &["low", "high"][..], Some("high")),
            ("medium", &["low", "high"], Some("high")),
            ("low", &["none", "thinking"], Some("thinking")),
            ("thinking", &["low", "high", "max"], Some("high")),
            ("custom", &["low"], None),
            ("high", &[], None),
        ] {
            let variants = Some(variants.iter().map(|name| (*name).to_owned()).collect());
            let model = Model {
                variants,
                ..Model::default()
            };
            assert_eq!(map_variant(variant, &model), expected, "{variant}");
        }
    }
}
