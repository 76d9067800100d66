//! Obtains packages, and stages them in the store. Nothing is locked while the network is used.

use std::path::Path;

use super::query::build_unknown_id_error;
use crate::error::{Context, Error, Result};
use crate::fs::OverlayFs;
use crate::marketplace::{
    Download, FileUpdate, Package, PackageId, PackageSource, PackageStore, Registry, Selector,
    get_store_directory,
};
use crate::store::{FileState, Plan};

/// The result of obtaining several packages, each of which can fail alone.
#[derive(Default)]
pub(crate) struct Acquisition {
    pub(crate) downloads: Vec<Download>,
    /// The requested packages that the store already has.
    pub(crate) present_ids: Vec<PackageId>,
    pub(crate) errors: Vec<Error>,
}

impl Acquisition {
    /// Records the `result` for `id`, which is `None` if nothing had to be downloaded.
    fn add_result(&mut self, id: &PackageId, result: Result<Option<Download>>) {
        match result {
            Ok(Some(download)) => self.downloads.push(download),
            Ok(None) => self.present_ids.push(id.clone()),
            Err(error)
                if self
                    .errors
                    .iter()
                    .any(|other| other.message == error.message) => {}
            Err(error) => self.errors.push(error),
        }
    }

    /// Returns the IDs of all packages that did not fail.
    pub(crate) fn list_ids(&self) -> Vec<PackageId> {
        let downloaded_ids = self.downloads.iter().map(|download| &download.package.id);
        downloaded_ids.chain(&self.present_ids).cloned().collect()
    }
}

/// Downloads each of `selectors`, unless the store has an intact copy. A corrupt one is downloaded
/// again at its recorded version.
pub(crate) fn fetch_for_install(
    files: &OverlayFs,
    registry: &Registry,
    selectors: &[Selector],
) -> Result<Acquisition> {
    let store = PackageStore::open(files)?;
    let mut acquisition = Acquisition::default();
    for Selector { id, version } in selectors {
        let installed_version = store.find_version(id);
        let selector = Selector {
            id: id.clone(),
            version: version.clone().or(installed_version.clone()),
        };
        if selector.version == installed_version && store.load_package(files, id).is_ok() {
            acquisition.add_result(id, Ok(None));
        } else {
            acquisition.add_result(id, registry.download_package(&selector).map(Some));
        }
    }
    Ok(acquisition)
}

/// Downloads the newer versions of `ids`, or of every package from a registry if `ids` is empty.
pub(crate) fn fetch_updates(
    files: &OverlayFs,
    registry: &Registry,
    ids: &[PackageId],
) -> Result<Acquisition> {
    let store = PackageStore::open(files)?;
    let mut selected_ids = ids.to_vec();
    if ids.is_empty() {
        selected_ids = store.list_ids();
        selected_ids
            .retain(|id| matches!(store.find_source(id), Some(PackageSource::Registry { .. })));
    }
    let mut acquisition = Acquisition::default();
    for id in &selected_ids {
        acquisition.add_result(id, fetch_update(files, &store, registry, id));
    }
    Ok(acquisition)
}

fn fetch_update(
    files: &OverlayFs,
    store: &PackageStore,
    registry: &Registry,
    id: &PackageId,
) -> Result<Option<Download>> {
    if !store.contains(id) {
        return Err(build_unknown_id_error(id, "installed", &store.list_ids()));
    }
    let selector = Selector {
        id: id.clone(),
        version: None,
    };
    let is_current = store.find_version(id).as_ref() >= Some(registry.resolve_version(&selector)?);
    if is_current && store.load_package(files, id).is_ok() {
        return Ok(None);
    }
    registry.download_package(&selector).map(Some)
}

/// Reads the bundle at `path`. Fails if it is invalid, or older than the installed version.
pub(crate) fn read_package_file(files: &OverlayFs, path: &Path) -> Result<Download> {
    let path = files.env.to_absolute_path(path);
    let display_path = files.env.display_path(&path);
    let source = files
        .read(&path)
        .with_context(|| format!("cannot read {display_path}"))?;
    let source = source.with_context(|| format!("{display_path} does not exist"))?;
    let package = Package::parse(&source.text)
        .map_err(|cause| Error::user(format!("{display_path} is not a valid package: {cause}")))?;

    let id = &package.id;
    if let Ok(installed) = PackageStore::open(files)?.load_package(files, id)
        && installed.version >= package.version
        && installed.digest != package.digest
    {
        let message = format!(
            "{id}@{} is installed, and {display_path} is not newer",
            installed.version
        );
        return Err(Error::user(message).with_hint(format!(
            "raise its `version`, or run `omos marketplace uninstall {id}` first"
        )));
    }
    Ok(Download {
        package,
        source: PackageSource::Local { path },
    })
}

/// Stages each of `downloads` in the store. Returns the package that each one replaces, if any.
pub(crate) fn store_packages(
    plan: &mut Plan,
    downloads: &[Download],
) -> Result<Vec<Option<Package>>> {
    plan.lock_package_store()?;
    let mut replaced_packages = Vec::new();
    for Download { package, source } in downloads {
        let store = PackageStore::open(&plan.files)?;
        replaced_packages.push(store.load_package(&plan.files, &package.id).ok());
        stage_updates(plan, store.insert_package(package, source))?;
    }
    Ok(replaced_packages)
}

pub(super) fn stage_updates(plan: &mut Plan, updates: Vec<FileUpdate>) -> Result<()> {
    let store_directory = get_store_directory(&plan.files.env);
    for FileUpdate { path, text } in updates {
        if let Some(text) = text {
            plan.write_text(&path, text)?;
            continue;
        }
        plan.set_state(&path, FileState::Absent)?;
        for directory in path
            .ancestors()
            .skip(1)
            .take_while(|directory| *directory != store_directory)
        {
            plan.remove_dir_if_empty(directory);
        }
    }
    Ok(())
}
