//! The two protocols of a classifier: OpenAI's chat completions, and a service that takes the call
//! itself.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use crate::config::model::ClassifierConfig;
use crate::error::{Context as _, Result};
use crate::http;
use crate::policy::audit::mask_and_truncate;

const INSTRUCTIONS: &str = include_str!("../../assets/classifier.md");
const COMPLETIONS_PATH: &str = "/chat/completions";

/// One call, as the classifier sees it.
#[derive(Serialize)]
pub(super) struct Question {
    pub(super) tool: &'static str,
    pub(super) arguments: IndexMap<&'static str, String>,
    pub(super) cwd: String,
    pub(super) worktree: String,
    pub(super) context: Context,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Context {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) user_message: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Decision {
    Allow,
    Ask,
    Deny,
}

#[derive(Deserialize)]
pub(super) struct Judgement {
    pub(super) decision: Decision,
    /// From 0 to 100.
    pub(super) risk: Option<f64>,
    #[serde(default)]
    pub(super) categories: Vec<String>,
    #[serde(default)]
    pub(super) reason: String,
}

/// Sends `question` to `model`, or without one to the service at the configured URL.
pub(super) fn request_judgement(
    config: &ClassifierConfig,
    model: Option<&str>,
    question: &Question,
) -> Result<Judgement> {
    let url = Url::parse(&config.url).context("`url` is invalid")?;
    let reply = match model {
        Some(model) => request_completion(config, url, model, question)?,
        None => {
            let mut body = json!(question);
            body["policy"] = INSTRUCTIONS.into();
            http::post_json(&url, config.api_key.as_deref(), &body, config.timeout)?
        }
    };
    let mut judgement: Judgement =
        serde_json::from_value(reply).context("its reply is not a verdict")?;
    judgement.reason = mask_and_truncate(&judgement.reason);
    Ok(judgement)
}

/// Returns the JSON with which `model` answers `question`, at the API whose base is `url`.
fn request_completion(
    config: &ClassifierConfig,
    mut url: Url,
    model: &str,
    question: &Question,
) -> Result<Value> {
    let base_path = url
        .path()
        .trim_end_matches('/')
        .trim_end_matches(COMPLETIONS_PATH);
    url.set_path(&format!("{base_path}{COMPLETIONS_PATH}"));
    let body = json!({
        "model": model,
        "response_format": {"type": "json_object"},
        "messages": [
            {"role": "system", "content": INSTRUCTIONS},
            {"role": "user", "content": json!(question).to_string()},
        ],
    });

    let completion = http::post_json(&url, config.api_key.as_deref(), &body, config.timeout)?;
    let content = completion["choices"][0]["message"]["content"]
        .as_str()
        .context("its reply has no message")?;
    // Some models put the object in a Markdown code block.
    let content = content.trim().trim_matches('`').trim_start_matches("json");
    serde_json::from_str(content).context("its reply is not JSON")
}
