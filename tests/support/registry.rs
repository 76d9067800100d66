//! A marketplace registry in a sandbox, with small packages.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Sandbox, merge_objects};

/// The directory that `OMOS_MARKETPLACE` names in every sandbox.
pub const REGISTRY_DIR: &str = "registry";
pub const STORE_DIR: &str = "home/.local/share/opencode/storage/oh-my-opencode-slim/marketplace";

/// Returns the manifest of `acme/NAME`, a read-only agent, with the top-level `overrides`.
pub fn build_manifest(name: &str, version: &str, overrides: Value) -> Value {
    let manifest = json!({
        "schemaVersion": 3,
        "id": format!("acme/{name}"),
        "version": version,
        "displayName": "Sample",
        "description": format!("The {name} inspects files."),
        "agentName": name,
        "prompt": format!("You are the {name}, version {version}. Keep {{env:HOME}} — as written.\n"),
        "skills": [],
        "mcps": [],
        "tags": ["inspection"],
        "tools": ["read", "grep"],
        "author": {"name": "Acme"},
        "license": "MIT",
        "compatibility": {"plugin": ">=3.0.0-beta.11 <4.0.0"},
        "model": {"source": "session"},
        "routing": {
            "lane": "Inspection",
            "stats": ["Fast"],
            "delegateWhen": ["A file needs a second look."],
            "avoid": ["Any edit."],
        },
    });
    merge_objects(manifest, overrides)
}

impl Sandbox {
    /// Writes an index of `manifests`, and their artifacts, to the registry's `channel`.
    pub fn publish_packages(&self, channel: &str, manifests: &[Value]) -> &Self {
        let mut entries = Vec::new();
        for manifest in manifests {
            let mut bundle = json!({"manifest": manifest});
            bundle.sort_all_objects();
            let [id, version] = ["id", "version"].map(|key| manifest[key].as_str().unwrap());
            let artifact_path = format!("artifacts/{id}/{version}.json");
            self.write(
                &format!("{REGISTRY_DIR}/{channel}/{artifact_path}"),
                format!("{bundle}\n"),
            );

            let digest = Sha256::digest(bundle.to_string());
            let mut summary = manifest.clone();
            summary.as_object_mut().unwrap().remove("prompt");
            entries.push(json!({
                "id": id,
                "version": version,
                "artifactPath": artifact_path,
                "summary": summary,
                "digest": {
                    "algorithm": "sha256",
                    "domain": format!("marketplace-agent-bundle-v{}", manifest["schemaVersion"]),
                    "value": digest.iter().map(|byte| format!("{byte:02x}")).collect::<String>(),
                },
            }));
        }
        let index = json!({"schemaVersion": 3, "entries": entries});
        self.write(
            &format!("{REGISTRY_DIR}/{channel}/index.json"),
            index.to_string(),
        )
    }
}
