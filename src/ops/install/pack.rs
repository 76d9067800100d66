//! Turns a pack's source and the install options into an install request, taking into account what
//! the lock file records.

use crate::env::Env;
use crate::error::{Error, Result, ensure};
use crate::fs::OverlayFs;
use crate::pack::{
    self, Checkout, InstallMode, InstallOutcome, InstallRequest, InstallTarget, InstalledPack,
    PackSource, PlannedInstall, Selection, SubdirectoryUrl, builtin,
};
use crate::resolve::ResolveOptions;
use crate::store::Plan;
use crate::store::lockfile::PackRecord;

#[derive(Clone)]
pub(crate) struct PackOptions {
    /// The components to install. Empty selects all, or those installed before.
    pub(crate) only: Selection,
    /// Backs up and replaces conflicting files.
    pub(crate) force: bool,
    /// Applies the changes in the source since the pack was installed.
    pub(crate) update: bool,
    /// Installs symlinks to a local source instead of copies.
    pub(crate) symlink: bool,
    /// The name and value of each placeholder.
    pub(crate) placeholder_values: Vec<(String, String)>,
    /// The Git branch, tag or commit.
    pub(crate) git_reference: Option<String>,
    /// The config directory within the pack.
    pub(crate) root: Option<String>,
    pub(crate) name: Option<String>,
}

impl PackOptions {
    /// Returns the components that may replace conflicting files, or `None` without `force`. They
    /// are this run's `only`, not the wider selection in the lock file.
    pub(crate) fn to_forced_selection(&self) -> Option<Selection> {
        self.force.then(|| self.only.clone())
    }
}

/// An install, update or restore of one pack.
pub(crate) struct PackInstall {
    pub(crate) request: InstallRequest,
    /// The pack's record in the lock file, if it is installed already.
    previous: Option<PackRecord>,
}

impl PackInstall {
    /// Prepares an install from `argument`: a directory, a Git URL or an installed pack's name.
    /// Fails if the pack's name belongs to a pack from another source.
    pub(crate) fn from_argument(
        files: &OverlayFs,
        target: &InstallTarget,
        options: &PackOptions,
        argument: &str,
    ) -> Result<Self> {
        let Some(url) = SubdirectoryUrl::parse(argument, options.git_reference.as_deref()) else {
            return Self::from_location(files, target, options, argument, None);
        };
        ensure!(
            url.directory.is_none() || options.root.is_none(),
            "the URL already selects a directory, so --root cannot be used"
        );
        let directory_name = url.directory.as_deref().and_then(derive_directory_name);
        let mut options = options.clone();
        options.git_reference = options.git_reference.or(url.reference);
        options.root = options.root.or(url.directory);
        Self::from_location(files, target, &options, &url.repository_url, directory_name)
    }

    /// Like [`Self::from_argument`], for an `argument` that selects no subdirectory. A new pack is
    /// named `default_name`, or else after its source.
    fn from_location(
        files: &OverlayFs,
        target: &InstallTarget,
        options: &PackOptions,
        argument: &str,
        default_name: Option<String>,
    ) -> Result<Self> {
        let env = &files.env;
        let packs = target.read_lockfile(files)?.packs;
        // A directory of the same name takes precedence, except in an update.
        let is_installed_name = packs.contains_key(argument)
            && (options.update || !env.to_absolute_path(argument).is_dir());
        let mut source = if is_installed_name {
            PackSource::from_record(env, target, &packs[argument])?
        } else {
            PackSource::parse(env, argument, options.git_reference.as_deref())?
        };
        let recorded_source = source.to_portable_string(env, target);

        let same_source_pack = packs
            .iter()
            .filter(|(name, pack)| {
                pack.source == recorded_source && matches_root(name, pack, options)
            })
            .min_by_key(|(_, pack)| pack.root.is_some());
        let name = match (&options.name, same_source_pack) {
            (Some(name), _) => name.clone(),
            _ if is_installed_name => argument.to_owned(),
            (None, Some((name, _))) => name.clone(),
            (None, None) => default_name.unwrap_or_else(|| source.derive_pack_name()),
        };
        let previous = packs.get(&name);
        ensure_name_available(&name, previous, &recorded_source, options)?;

        if let PackSource::Git { reference, .. } = &mut source {
            ensure!(
                !options.symlink,
                "--link needs a local directory; clone the repository, and install that"
            );
            let previous_reference = previous
                .filter(|pack| pack.source == recorded_source)
                .and_then(|pack| pack.reference.clone());
            *reference = options
                .git_reference
                .clone()
                .or(reference.take())
                .or(previous_reference);
        }

        let mut install = Self::new(name, source, previous, options, InstallMode::Install);
        install.request.required_selection = options.only.clone();
        if options.update || is_installed_name {
            install.inherit_previous_options(options);
        }
        Ok(install)
    }

    /// Prepares a restore of `installed` from its recorded source, or an update if `options` asks.
    pub(crate) fn from_installed(
        env: &Env,
        target: &InstallTarget,
        options: &PackOptions,
        installed: &InstalledPack,
    ) -> Result<Self> {
        let source = PackSource::from_record(env, target, &installed.record)?;
        let name = installed.name.clone();
        let previous = Some(&installed.record);
        let mut install = Self::new(name, source, previous, options, InstallMode::Restore);
        install.inherit_previous_options(options);
        Ok(install)
    }

    /// Builds the request from `options` and the pack's `previous` record. Its mode is
    /// `default_mode`, unless `options` asks for an update.
    fn new(
        name: String,
        source: PackSource,
        previous: Option<&PackRecord>,
        options: &PackOptions,
        default_mode: InstallMode,
    ) -> Self {
        let selection = match previous {
            Some(pack) => options.only.clone().union(&pack.only),
            None => options.only.clone(),
        };
        let mode = if options.update {
            InstallMode::Update
        } else {
            default_mode
        };
        let request = InstallRequest {
            pack_name: name,
            source,
            root: options.root.clone().or_else(|| previous?.root.clone()),
            selection,
            required_selection: Selection::default(),
            exclusions: match previous {
                Some(pack) if !options.only.0.is_empty() => {
                    options.only.subtract_from(&pack.excluded)
                }
                _ => Selection::default(),
            },
            use_symlinks: options.symlink,
            forced_selection: options.to_forced_selection(),
            mode,
            placeholder_values: options.placeholder_values.iter().cloned().collect(),
        };
        Self {
            request,
            previous: previous.cloned(),
        }
    }

    /// Keeps the previous install's selection, unless `options` has one, and its use of symlinks,
    /// unless the source is no longer a local directory.
    fn inherit_previous_options(&mut self, options: &PackOptions) {
        let Some(previous) = &self.previous else {
            return;
        };
        if options.only.0.is_empty() {
            self.request.selection = Selection(previous.only.clone());
            self.request.exclusions = Selection(previous.excluded.clone());
        }
        self.request.use_symlinks |=
            previous.uses_symlinks && matches!(self.request.source, PackSource::Directory(_));
    }

    pub(crate) fn is_remote(&self) -> bool {
        matches!(self.request.source, PackSource::Git { .. })
    }

    pub(crate) fn is_update(&self) -> bool {
        self.request.mode == InstallMode::Update
    }

    pub(crate) fn is_first_install(&self) -> bool {
        self.previous.is_none()
    }

    /// Whether this changes an installed pack, as opposed to adding or restoring one.
    pub(crate) fn is_reinstall(&self) -> bool {
        self.previous.is_some() && self.request.mode != InstallMode::Restore
    }

    pub(crate) fn format_source(&self, env: &Env, target: &InstallTarget) -> String {
        target.display_source(env, &self.request.source.to_portable_string(env, target))
    }

    /// Opens or clones the source. The recorded commit is used, unless this is an update or the Git
    /// reference has changed.
    pub(crate) fn fetch_source(&self) -> Result<Checkout> {
        let source = &self.request.source;
        let pinned_commit = match &self.previous {
            Some(pack) if !self.is_update() && pack.reference.as_deref() == source.reference() => {
                pack.commit.as_deref()
            }
            _ => None,
        };
        Checkout::from_source(source, pinned_commit)
    }

    /// Stages the content of `checkout` in `target`.
    pub(crate) fn stage_changes(
        &self,
        plan: &mut Plan,
        options: &ResolveOptions,
        target: &InstallTarget,
        checkout: &Checkout,
    ) -> Result<InstallOutcome> {
        pack::install_pack(plan, options, target, &self.request, checkout)
    }
}

/// Whether `options` selects the same part of a source as `pack`, whose name is `name`. A pack that
/// is named after a subdirectory does not stand for the whole source, except in an update.
fn matches_root(name: &str, pack: &PackRecord, options: &PackOptions) -> bool {
    match (&options.root, &pack.root) {
        (None, Some(root)) => {
            options.update || derive_directory_name(root).as_deref() != Some(name)
        }
        (requested_root, root) => requested_root == root,
    }
}

/// Returns the default name of a pack that is the subdirectory `path` of its source.
fn derive_directory_name(path: &str) -> Option<String> {
    pack::parse_pack_name(path.rsplit('/').next()?).ok()
}

/// Fails if `name` is reserved, or if `previous`, the pack of that name, has a source other than
/// `recorded_source`. An update may change the source of any pack that is not built in.
fn ensure_name_available(
    name: &str,
    previous: Option<&PackRecord>,
    recorded_source: &str,
    options: &PackOptions,
) -> Result<()> {
    let has_other_source = previous.is_some_and(|pack| {
        pack.source != recorded_source && (!options.update || pack.source == builtin::TEAM_PACK)
    });
    if !has_other_source && name != builtin::TEAM_PACK {
        return Ok(());
    }
    let owner = previous.map_or("omos", |pack| &pack.source);
    Err(
        Error::user(format!("the name `{name}` belongs to a pack from {owner}"))
            .with_hint("pick another with --name, or switch that pack's source with --update"),
    )
}

/// Returns the packs in `target` that lack files or config keys, or all of them for an update. The
/// built-in team is excluded.
pub(crate) fn list_pending_packs(
    files: &OverlayFs,
    target: &InstallTarget,
    options: &PackOptions,
) -> Result<Vec<InstalledPack>> {
    let mut packs = pack::list_installed_packs(files, target)?;
    packs
        .retain(|pack| pack.name != builtin::TEAM_PACK && (options.update || pack.needs_restoring));
    Ok(packs)
}

/// Whether the user must accept the risks in `planned` before `plan` is applied.
pub(crate) fn needs_consent(plan: &Plan, planned: &PlannedInstall) -> bool {
    !planned.risks.is_empty() && !plan.is_preview()
}
