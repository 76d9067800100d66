//! A model as the bridge and OpenCode write it.

use serde::{Deserialize, Serialize};

use crate::host::ModelRef;

/// The wire form of a [`ModelRef`]. It is read from `provider/model#variant`, and written as the
/// object that both OpenCode versions accept.
#[derive(Clone, Deserialize, Serialize)]
#[serde(from = "String", into = "HostModel")]
pub(super) struct WireModel(pub(super) ModelRef);

impl WireModel {
    /// Normalizes `model` to the form in which the bridge would report it back: its ID contains a
    /// `/`, and the variant `default` counts as none.
    pub(super) fn new(model: &ModelRef) -> Self {
        let id = format!("{}/{}", model.provider(), model.model_name());
        let variant = model.variant.as_deref().filter(|name| *name != "default");
        Self(ModelRef::new(&id, variant))
    }
}

impl From<String> for WireModel {
    fn from(text: String) -> Self {
        Self::new(&ModelRef::parse(&text))
    }
}

#[derive(Serialize)]
struct HostModel {
    #[serde(rename = "providerID")]
    provider_id: String,
    id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    variant: Option<String>,
}

impl From<WireModel> for HostModel {
    fn from(WireModel(model): WireModel) -> Self {
        Self {
            provider_id: model.provider().to_owned(),
            id: model.model_name().to_owned(),
            variant: model.variant,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wire_model_default_variant_is_omitted() {
        let model = WireModel::from("acme/deep/nested#default".to_owned());
        assert_eq!(
            serde_json::to_string(&model).unwrap(),
            r#"{"providerID":"acme","id":"deep/nested"}"#
        );
    }
}
