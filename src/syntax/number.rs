//! A JSON number that keeps its literal, so that copying it to another file changes no digit.

use std::str::FromStr;

/// A valid JSON number literal within the range of `f64`.
#[derive(Clone, Debug)]
pub(crate) struct Number(String);

impl Number {
    /// Returns the source text of the number.
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn as_f64(&self) -> Option<f64> {
        self.0.parse().ok()
    }

    /// Converts to a 64-bit integer or float, which drops the notation and any excess precision.
    pub(crate) fn to_json(&self) -> serde_json::Value {
        self.0
            .parse()
            .map_or(serde_json::Value::Null, serde_json::Value::Number)
    }

    /// Returns whether OpenCode, which parses every number as an `f64`, reads a different value.
    pub(crate) fn loses_precision(&self) -> bool {
        let rounded = self.as_f64().unwrap_or_default().to_string();
        get_significant_digits(&rounded) != get_significant_digits(&self.0)
    }
}

/// Returns the digits of the mantissa of `literal`, without leading and trailing zeros.
fn get_significant_digits(literal: &str) -> String {
    let mantissa = literal.split(['e', 'E']).next().unwrap_or(literal);
    mantissa
        .replace(['-', '.'], "")
        .trim_matches('0')
        .to_owned()
}

/// Compares exact values: `1.0` equals `1`, and two integers that round to one `f64` differ.
impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.as_f64() == other.as_f64()
            && get_significant_digits(&self.0) == get_significant_digits(&other.0)
    }
}

impl FromStr for Number {
    type Err = serde_json::Error;

    fn from_str(literal: &str) -> Result<Self, Self::Err> {
        literal.parse::<serde_json::Number>()?;
        Ok(Self(literal.into()))
    }
}

impl From<serde_json::Number> for Number {
    fn from(number: serde_json::Number) -> Self {
        Self(number.to_string())
    }
}
