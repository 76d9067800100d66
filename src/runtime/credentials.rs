//! Finds the credentials in an agent's `options`, and the one provider that may receive them.

use super::protocol::Credentials;
use crate::host::{Agent, ModelRef};
use crate::redact;
use crate::syntax::{Node, Span};

/// Returns the options of `agent` that hold credentials, with the provider that each is for. An
/// agent without a model has none, since no provider is known.
pub(super) fn find_credentials(agent: &Agent) -> Credentials {
    let mut credentials = Credentials::new();
    let Some(model) = agent.fields.get("model") else {
        return credentials;
    };
    for (key, value) in agent.options().into_iter().flat_map(Node::entries) {
        if holds_credential(key, value)
            && let Some(id) = find_paired_model(model, value).as_str()
            && !id.is_empty()
        {
            credentials.insert(key.to_owned(), ModelRef::parse(id).provider().to_owned());
        }
    }
    credentials
}

fn holds_credential(key: &str, value: &Node) -> bool {
    (value.as_str().is_some() && redact::is_secret_key(key))
        || value
            .entries()
            .any(|(key, value)| holds_credential(key, value))
}

/// Returns the model that the file of `option` sets, which `model` may override, or else `model`.
fn find_paired_model<'a>(model: &'a Node, option: &Node) -> &'a Node {
    let option_path = option.span().map(Span::path);
    std::iter::once(model)
        .chain(model.overridden.iter().rev())
        .find(|node| node.as_str().is_some() && node.span().map(Span::path) == option_path)
        .unwrap_or(model)
}
