//! Reads the installed packages, and computes the file updates that add or remove one. The layout
//! is the plugin's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use nodejs_semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::canonical::format_canonical_json;
use super::id::{PackageId, parse_version};
use super::package::{Package, parse_json};
use crate::env::Env;
use crate::error::{Error, Result};
use crate::fs::OverlayFs;

const LOCK_FILE: &str = "lock.json";
const LOCK_FORMAT_VERSION: u32 = 2;
const BUNDLE_FILE: &str = "package.json";
const DIGEST_FILE: &str = "sha256";

/// Returns the store's directory. Like the plugin, this ignores a relative `XDG_DATA_HOME`.
pub(crate) fn get_store_directory(env: &Env) -> PathBuf {
    let data_home = match env.var("XDG_DATA_HOME") {
        Some(path) if Path::new(path).is_absolute() => env.data_home(),
        _ => env.home.join(".local/share"),
    };
    data_home.join("opencode/storage/oh-my-opencode-slim/marketplace")
}

/// Returns the path of `lock.json`, which has the digest of every installed package.
pub(crate) fn get_lock_path(env: &Env) -> PathBuf {
    get_store_directory(env).join(LOCK_FILE)
}

/// Where an installed package came from.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(
    tag = "kind",
    rename_all = "kebab-case",
    rename_all_fields = "camelCase"
)]
pub(crate) enum PackageSource {
    Registry {
        registry: String,
        index_url: String,
        package_url: String,
    },
    Local {
        path: PathBuf,
    },
    InMemory {
        label: String,
    },
}

/// The new text of a file in the store. `None` deletes the file.
pub(crate) struct FileUpdate {
    pub(crate) path: PathBuf,
    pub(crate) text: Option<String>,
}

/// `lock.json`. Its entries stay untyped, so that an invalid one affects only its own package.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct StoreLock {
    schema_version: u32,
    packages: BTreeMap<String, Value>,
}

pub(crate) struct PackageStore {
    directory: PathBuf,
    lock: StoreLock,
}

impl PackageStore {
    /// Reads `lock.json`. Fails if it is invalid or has another format.
    pub(crate) fn open(files: &OverlayFs) -> Result<Self> {
        let directory = get_store_directory(&files.env);
        let path = directory.join(LOCK_FILE);
        let lock = read_lock(files, &path).map_err(|cause| {
            Error::user(format!(
                "cannot use {}: {cause}",
                files.env.display_path(&path)
            ))
            .with_hint("restore the file, or delete it and install the packages again")
        })?;
        Ok(Self { directory, lock })
    }

    pub(crate) fn list_ids(&self) -> Vec<PackageId> {
        self.lock
            .packages
            .keys()
            .filter_map(|id| id.parse().ok())
            .collect()
    }

    pub(crate) fn contains(&self, id: &PackageId) -> bool {
        self.lock.packages.contains_key(id.as_str())
    }

    /// Returns the version of `id` that `lock.json` records, even if its files are corrupt.
    pub(crate) fn find_version(&self, id: &PackageId) -> Option<Version> {
        parse_version(self.lock.packages.get(id.as_str())?["manifestVersion"].as_str()?).ok()
    }

    pub(crate) fn find_source(&self, id: &PackageId) -> Option<PackageSource> {
        PackageSource::deserialize(&self.lock.packages.get(id.as_str())?["source"]).ok()
    }

    /// Returns the `agentName` in the stored bundle of `id`, without verifying the bundle.
    pub(crate) fn read_agent_name(&self, files: &OverlayFs, id: &PackageId) -> Option<String> {
        let path = self.find_package_directory(id)?.join(BUNDLE_FILE);
        let bundle = parse_json(&files.read(&path).ok()??.text).ok()?;
        Some(bundle["manifest"]["agentName"].as_str()?.to_owned())
    }

    /// Reads and verifies the package `id`. The error is a predicate, such as "is not installed".
    pub(crate) fn load_package(
        &self,
        files: &OverlayFs,
        id: &PackageId,
    ) -> Result<Package, String> {
        let entry = self
            .lock
            .packages
            .get(id.as_str())
            .ok_or("is not installed")?;
        self.read_verified_package(files, id, entry)
            .map_err(|cause| format!("is corrupt: {cause}"))
    }

    fn read_verified_package(
        &self,
        files: &OverlayFs,
        id: &PackageId,
        entry: &Value,
    ) -> Result<Package, String> {
        let directory = self
            .find_package_directory(id)
            .ok_or("lock.json has no valid version for it")?;
        let read_text = |name| match files.read(&directory.join(name)) {
            Ok(Some(source)) => Ok(source),
            Ok(None) => Err(format!("its {name} is missing")),
            Err(error) => Err(format!("cannot read its {name}: {error}")),
        };
        let package = Package::parse(&read_text(BUNDLE_FILE)?.text)?;
        if read_text(DIGEST_FILE)?.text.trim() != package.digest
            || entry["digest"] != package.to_digest_record()
        {
            return Err("its content does not match its digest".to_owned());
        }
        let has_same_identity = package.id == *id
            && entry["manifestVersion"] == package.manifest.version
            && entry["manifestSchemaVersion"] == package.manifest.schema_version;
        if !has_same_identity {
            return Err("its ID or version differs from the one in lock.json".to_owned());
        }
        Ok(package)
    }

    /// Returns the updates that store `package` in place of any other version of it.
    pub(crate) fn insert_package(
        mut self,
        package: &Package,
        source: &PackageSource,
    ) -> Vec<FileUpdate> {
        let old_directory = self.find_package_directory(&package.id);
        let entry = json!({
            "manifestSchemaVersion": package.manifest.schema_version,
            "manifestVersion": package.manifest.version,
            "source": source,
            "digest": package.to_digest_record(),
        });
        self.lock.packages.insert(package.id.to_string(), entry);

        let directory = self.get_version_directory(&package.id, &package.version);
        let mut updates = vec![
            build_update(directory.join(BUNDLE_FILE), &package.to_canonical_json()),
            build_update(directory.join(DIGEST_FILE), &package.digest),
            self.build_lock_update(),
        ];
        if let Some(old_directory) = old_directory.filter(|path| *path != directory) {
            updates.extend(build_deletions(&old_directory));
        }
        updates
    }

    /// Returns the updates that delete the package `id`.
    pub(crate) fn remove_package(mut self, id: &PackageId) -> Vec<FileUpdate> {
        let directory = self.find_package_directory(id);
        self.lock.packages.remove(id.as_str());
        let deletions = directory.iter().flat_map(|path| build_deletions(path));
        [self.build_lock_update()]
            .into_iter()
            .chain(deletions)
            .collect()
    }

    fn build_lock_update(&self) -> FileUpdate {
        build_update(
            self.directory.join(LOCK_FILE),
            &format_canonical_json(&json!(self.lock)),
        )
    }

    fn find_package_directory(&self, id: &PackageId) -> Option<PathBuf> {
        Some(self.get_version_directory(id, &self.find_version(id)?))
    }

    fn get_version_directory(&self, id: &PackageId, version: &Version) -> PathBuf {
        self.directory
            .join("packages")
            .join(id.as_str())
            .join(version.to_string())
    }
}

fn read_lock(files: &OverlayFs, path: &Path) -> Result<StoreLock, String> {
    let Some(source) = files.read(path).map_err(|error| error.to_string())? else {
        return Ok(StoreLock {
            schema_version: LOCK_FORMAT_VERSION,
            packages: BTreeMap::new(),
        });
    };
    let value = parse_json(&source.text)?;
    if value["schemaVersion"] != LOCK_FORMAT_VERSION {
        return Err(format!("its `schemaVersion` is not {LOCK_FORMAT_VERSION}"));
    }
    serde_json::from_value(value).map_err(|error| error.to_string())
}

fn build_update(path: PathBuf, line: &str) -> FileUpdate {
    FileUpdate {
        path,
        text: Some(format!("{line}\n")),
    }
}

fn build_deletions(package_directory: &Path) -> [FileUpdate; 2] {
    [BUNDLE_FILE, DIGEST_FILE].map(|name| FileUpdate {
        path: package_directory.join(name),
        text: None,
    })
}
