//! Reads the usage from the JSON of one message, in the format of either OpenCode version.

use std::borrow::Cow;

use memchr::memmem;
use serde::Deserialize;

use crate::catalog::TokenCounts;

/// The shortest message for which skipping the content is faster than parsing it.
const MIN_SKIPPED_LENGTH: usize = 512;

#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub(super) struct Message<'a> {
    /// Only v1 has it, and has rows for the user's messages too.
    #[serde(borrow)]
    pub(super) role: Option<Text<'a>>,
    #[serde(borrow)]
    pub(super) agent: Option<Text<'a>>,
    /// The agent's name in messages of early releases of v1.
    #[serde(borrow)]
    pub(super) mode: Option<Text<'a>>,
    #[serde(borrow, rename = "providerID")]
    provider_id: Option<Text<'a>>,
    #[serde(borrow, rename = "modelID")]
    model_id: Option<Text<'a>>,
    #[serde(borrow)]
    model: Option<ModelField<'a>>,
    pub(super) cost: Option<f64>,
    tokens: Option<Tokens>,
}

/// A string that is copied only if it has an escape.
#[derive(Debug, Deserialize, PartialEq)]
pub(super) struct Text<'a>(#[serde(borrow)] pub(super) Cow<'a, str>);

#[derive(Debug, Deserialize, PartialEq)]
struct ModelField<'a> {
    #[serde(borrow, rename = "providerID")]
    provider_id: Option<Text<'a>>,
    #[serde(borrow)]
    id: Option<Text<'a>>,
}

/// The counts are JavaScript numbers, and a provider's faulty report can make one negative.
#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
struct Tokens {
    input: Option<f64>,
    output: Option<f64>,
    reasoning: Option<f64>,
    cache: CacheTokens,
}

#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
struct CacheTokens {
    read: Option<f64>,
    write: Option<f64>,
}

impl<'a> Message<'a> {
    /// Parses `json`. `buffer` may receive a shorter text, from which the result then borrows.
    pub(super) fn parse(json: &'a [u8], buffer: &'a mut Vec<u8>) -> serde_json::Result<Self> {
        if remove_content(json, buffer).is_some()
            && let Ok(message) = serde_json::from_slice::<Self>(buffer)
            && message.tokens.is_some()
            && message.agent.is_some()
            && message.model.is_some()
        {
            return Ok(message);
        }
        serde_json::from_slice(json)
    }

    /// Returns the provider and the name of the model.
    pub(super) fn model(&self) -> Option<(&str, &str)> {
        let (provider, name) = match &self.model {
            Some(model) => (&model.provider_id, &model.id),
            None => (&self.provider_id, &self.model_id),
        };
        Some((&provider.as_ref()?.0, &name.as_ref()?.0))
    }

    pub(super) fn count_tokens(&self) -> TokenCounts {
        let Some(tokens) = &self.tokens else {
            return TokenCounts::default();
        };
        let to_count = |value: Option<f64>| value.unwrap_or(0.0) as u64;
        TokenCounts {
            input: to_count(tokens.input),
            output: to_count(tokens.output),
            reasoning: to_count(tokens.reasoning),
            cache_read: to_count(tokens.cache.read),
            cache_write: to_count(tokens.cache.write),
        }
    }
}

/// Fills `buffer` with `json` without the text between its first `content` and its last `cost`.
///
/// On v2 that text has the reply and the tool output, which are most of the database. If the `cost`
/// is a nested one, the result has too many closing brackets and does not parse.
fn remove_content(json: &[u8], buffer: &mut Vec<u8>) -> Option<()> {
    if json.len() < MIN_SKIPPED_LENGTH {
        return None;
    }
    let content_start = memmem::find(json, br#","content":"#)?;
    let rest = &json[content_start..];
    let cost_start = memmem::rfind(rest, br#","cost":"#)?;
    buffer.clear();
    buffer.extend_from_slice(&json[..content_start]);
    buffer.extend_from_slice(&rest[cost_start..]);
    Some(())
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn parse_any_member_order_equals_full_parse() {
        let decoy = json!({"a": 1, "content": [], "cost": 9, "tokens": {"input": 9}});
        let members = [
            ("agent", json!("oracle")),
            ("model", json!({"id": "b", "providerID": "a"})),
            ("content", json!([r#","cost":7"#.repeat(100), decoy])),
            ("cost", json!(0.5)),
            ("tokens", json!({"input": 3})),
            ("metadata", decoy.clone()),
        ];
        for order in members.iter().cloned().permutations(members.len()) {
            let json = Value::from_iter(order).to_string();
            let expected: Message = serde_json::from_str(&json).unwrap();
            assert_eq!(
                Message::parse(json.as_bytes(), &mut Vec::new()).unwrap(),
                expected,
                "{json}"
            );
        }
    }
}
