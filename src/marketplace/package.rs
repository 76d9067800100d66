//! A validated package bundle, with its digest.

use nodejs_semver::Version;
use serde_json::{Value, json};

use super::canonical::{compute_digest, format_canonical_json};
use super::id::{PackageId, parse_version};
use super::manifest::Manifest;
use super::validation::{check_prompt, parse_manifest};

pub(super) const MAX_BUNDLE_BYTES: u64 = 512 << 10;

#[derive(Clone, Debug)]
pub(crate) struct Package {
    pub(crate) id: PackageId,
    pub(crate) version: Version,
    pub(crate) manifest: Manifest,
    /// The SHA-256 of the canonical bundle.
    pub(crate) digest: String,
    /// `{"manifest": ...}`, with trimmed strings.
    bundle: Value,
}

impl Package {
    /// Parses and validates the bundle `text`. The error says what is invalid.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        if text.len() as u64 > MAX_BUNDLE_BYTES {
            return Err(format!("it is larger than {} KiB", MAX_BUNDLE_BYTES >> 10));
        }
        let mut bundle = parse_json(text)?;
        let has_one_key = bundle.as_object().is_some_and(|fields| fields.len() == 1);
        let Some(manifest_value) = bundle.get_mut("manifest").filter(|_| has_one_key) else {
            return Err("it must be an object whose only key is `manifest`".to_owned());
        };
        let manifest = parse_manifest(manifest_value)?;
        check_prompt(&manifest)?;
        Ok(Self {
            id: manifest.id.parse()?,
            version: parse_version(&manifest.version)?,
            manifest,
            digest: compute_digest(&bundle),
            bundle,
        })
    }

    /// The manifest as JSON.
    pub(crate) fn manifest_json(&self) -> &Value {
        &self.bundle["manifest"]
    }

    pub(super) fn to_canonical_json(&self) -> String {
        format_canonical_json(&self.bundle)
    }

    /// Returns the digest as an index and the store's lock file record it.
    pub(super) fn to_digest_record(&self) -> Value {
        let domain = format!("marketplace-agent-bundle-v{}", self.manifest.schema_version);
        json!({"algorithm": "sha256", "domain": domain, "value": self.digest})
    }

    /// Whether `summary`, from an index, is the manifest without its prompt.
    pub(super) fn matches_summary(&self, summary: &Value) -> bool {
        let mut expected = self.manifest_json().clone();
        if let Some(fields) = expected.as_object_mut() {
            fields.remove("prompt");
        }
        format_canonical_json(&expected) == format_canonical_json(summary)
    }
}

/// Parses `text`, which may start with a byte order mark, as strict JSON.
pub(super) fn parse_json(text: &str) -> Result<Value, String> {
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("it is not valid JSON: {error}"))
}
