//! A reference to a model, as OpenCode and its users write it.

use std::fmt;

/// A model and its variant, written `provider/model#variant`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ModelRef {
    /// `provider/model`.
    pub(crate) id: String,
    pub(crate) variant: Option<String>,
}

impl ModelRef {
    /// Creates a reference to the model `id`. An empty `variant` counts as `None`.
    pub(crate) fn new(id: &str, variant: Option<&str>) -> Self {
        Self {
            id: id.to_owned(),
            variant: variant.filter(|name| !name.is_empty()).map(str::to_owned),
        }
    }

    /// Parses `provider/model` or `provider/model#variant`.
    pub(crate) fn parse(text: &str) -> Self {
        match text.split_once('#') {
            Some((id, variant)) => Self::new(id, Some(variant)),
            None => Self::new(text, None),
        }
    }

    /// The part of the ID before the first `/`, or the whole ID if it has none.
    pub(crate) fn provider(&self) -> &str {
        self.id
            .split_once('/')
            .map_or(&self.id, |(provider, _)| provider)
    }

    /// The part of the ID after the first `/`, which is empty if it has none.
    pub(crate) fn model_name(&self) -> &str {
        self.id.split_once('/').map_or("", |(_, name)| name)
    }
}

impl fmt::Display for ModelRef {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.variant {
            Some(variant) => write!(formatter, "{}#{variant}", self.id),
            None => formatter.write_str(&self.id),
        }
    }
}
