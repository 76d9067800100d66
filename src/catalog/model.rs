//! A model's status, capabilities and prices.

use serde::{Deserialize, Serialize};

const TOKENS_PER_PRICE_UNIT: f64 = 1e6;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Status {
    #[default]
    Active,
    Beta,
    Alpha,
    /// OpenCode no longer offers the model.
    Deprecated,
}

/// One model. A property that its source does not state is `None`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Model {
    /// `provider/model`.
    pub(crate) id: String,
    pub(crate) status: Status,
    /// The product line, such as `claude-opus`.
    pub(crate) family: Option<String>,
    /// `YYYY-MM-DD`.
    pub(crate) release_date: Option<String>,
    pub(crate) variants: Option<Vec<String>>,
    pub(crate) context_limit: Option<u64>,
    pub(crate) output_limit: Option<u64>,
    /// The kinds of input that it reads, such as `text` and `image`.
    pub(crate) input_types: Option<Vec<String>>,
    pub(crate) calls_tools: Option<bool>,
    /// Whether its purpose is not text generation, as with an image or an embedding model.
    pub(crate) is_special_purpose: bool,
    /// Whether it is another model at a different speed or service tier, such as `gpt-5-fast`.
    pub(crate) is_mode: bool,
    /// The base prices, followed by those for longer contexts.
    pub(crate) price_tiers: Vec<Prices>,
    /// Whether OpenCode's config has an entry for it.
    #[serde(skip)]
    pub(crate) is_declared: bool,
}

/// Prices in USD per million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Prices {
    pub(crate) input: f64,
    pub(crate) output: f64,
    /// 0 if the model has no separate price for it.
    pub(crate) cache_read: f64,
    /// 0 if the model has no separate price for it.
    pub(crate) cache_write: f64,
    /// These prices apply to a request that has more input tokens than this.
    pub(crate) context_above: u64,
}

/// The tokens of one or more requests. No token is in two of the counts.
#[derive(Clone, Copy, Debug, Default, Hash, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TokenCounts {
    pub(crate) input: u64,
    pub(crate) output: u64,
    pub(crate) reasoning: u64,
    pub(crate) cache_read: u64,
    pub(crate) cache_write: u64,
}

impl TokenCounts {
    /// The number of tokens that the model read, cached or not.
    pub(crate) fn count_prompt_tokens(&self) -> u64 {
        let cached_count = self.cache_read.saturating_add(self.cache_write);
        self.input.saturating_add(cached_count)
    }

    /// The number of tokens that the model wrote, reasoning included.
    pub(crate) fn count_completion_tokens(&self) -> u64 {
        self.output.saturating_add(self.reasoning)
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.reasoning = self.reasoning.saturating_add(other.reasoning);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
    }
}

impl Prices {
    pub(crate) fn is_free(&self) -> bool {
        self.input == 0.0 && self.output == 0.0
    }

    /// A single figure by which to compare the prices of models.
    pub(super) fn sum(&self) -> f64 {
        self.input + self.output
    }
}

impl Model {
    pub(crate) fn provider(&self) -> &str {
        self.id.split_once('/').map_or("", |(provider, _)| provider)
    }

    /// The ID without its provider.
    pub(crate) fn name(&self) -> &str {
        self.id.split_once('/').map_or("", |(_, name)| name)
    }

    pub(crate) fn prices(&self) -> Option<&Prices> {
        self.price_tiers.first()
    }

    pub(crate) fn is_deprecated(&self) -> bool {
        self.status == Status::Deprecated
    }

    /// Whether it reads images, if that is known.
    pub(crate) fn reads_images(&self) -> Option<bool> {
        let types = self.input_types.as_ref()?;
        Some(types.iter().any(|name| name == "image"))
    }

    /// Whether OpenCode offers it, and nothing says that it cannot run an agent.
    pub(crate) fn can_run_agent(&self) -> bool {
        !self.is_deprecated() && !self.is_special_purpose && self.calls_tools != Some(false)
    }

    /// Returns the cost in USD of one request with `tokens`, or `None` if the model has no prices.
    /// A cached token without a price of its own costs as much as any other input.
    pub(crate) fn compute_cost(&self, tokens: &TokenCounts) -> Option<f64> {
        let prompt_count = tokens.count_prompt_tokens();
        let prices = self
            .price_tiers
            .iter()
            .rfind(|tier| tier.context_above < prompt_count)
            .or(self.prices())?;
        let get_cache_price = |price: f64| if price > 0.0 { price } else { prices.input };
        let cost = tokens.input as f64 * prices.input
            + tokens.count_completion_tokens() as f64 * prices.output
            + tokens.cache_read as f64 * get_cache_price(prices.cache_read)
            + tokens.cache_write as f64 * get_cache_price(prices.cache_write);
        Some(cost / TOKENS_PER_PRICE_UNIT)
    }

    /// Applies `declaration`, the entry for this model in OpenCode's config.
    pub(super) fn apply_declaration(&mut self, declaration: Self) {
        self.is_declared = true;
        self.context_limit = declaration.context_limit.or(self.context_limit);
        self.output_limit = declaration.output_limit.or(self.output_limit);
        self.calls_tools = declaration.calls_tools.or(self.calls_tools);
        self.input_types = declaration.input_types.or(self.input_types.take());
        if !declaration.price_tiers.is_empty() {
            self.price_tiers = declaration.price_tiers;
        }
        for name in declaration.variants.into_iter().flatten() {
            let variants = self.variants.get_or_insert_default();
            if !variants.contains(&name) {
                variants.push(name);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_tiered_model() -> Model {
        let base = Prices {
            input: 2.0,
            output: 10.0,
            cache_read: 0.5,
            ..Prices::default()
        };
        let long = Prices {
            input: 4.0,
            context_above: 5_000_000,
            ..base
        };
        Model {
            price_tiers: vec![base, long],
            ..Model::default()
        }
    }

    #[test]
    fn cost_cache_write_without_price_counts_as_input() {
        let million = 1_000_000;
        let tokens = TokenCounts {
            input: million,
            output: million,
            reasoning: million,
            cache_read: million,
            cache_write: million,
        };
        assert_eq!(build_tiered_model().compute_cost(&tokens), Some(24.5));
    }

    #[test]
    fn cost_long_prompt_uses_higher_tier() {
        let tokens = TokenCounts {
            input: 6_000_000,
            ..TokenCounts::default()
        };
        assert_eq!(build_tiered_model().compute_cost(&tokens), Some(24.0));
        assert_eq!(Model::default().compute_cost(&tokens), None);
    }
}
