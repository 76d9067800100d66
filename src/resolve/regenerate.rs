//! Computes what omos would generate for an output that had no team yet, as evidence of which of
//! its values are generated.

use std::path::Path;
use std::rc::Rc;

use super::effective::build_desired_state;
use super::managed::build_managed_document;
use super::shared::{build_shared_document, restrict_to_repository};
use super::{Mode, Resolution, ResolveOptions};
use crate::config::Config;
use crate::fs::OverlayFs;
use crate::host::document::remove_team_keys;
use crate::host::overlay::Overlay;
use crate::host::{Host, OUTPUT_FILE_NAME, SearchScope, Version};
use crate::plugin::Loader;
use crate::store::Lockfile;
use crate::syntax::Node;
use crate::team::BUILT_IN_SERVERS;

/// The number of presets that are tried, since each needs a resolution.
const MAX_PRESETS: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(super) enum OutputKind<'a> {
    User,
    /// The shared output of the project in this directory.
    Shared(&'a Path),
    /// The personal output of the project in this directory.
    Personal(&'a Path),
}

pub(super) struct Regenerator<'a> {
    files: OverlayFs,
    version: Version,
    output: &'a Path,
    kind: OutputKind<'a>,
}

impl<'a> Regenerator<'a> {
    pub(super) fn new(
        files: &OverlayFs,
        version: Version,
        output: &'a Path,
        kind: OutputKind<'a>,
    ) -> Self {
        Self {
            // A staged edit of the config must not prevent omos from recognizing its own output.
            files: files.without_staged(),
            version,
            output,
            kind,
        }
    }

    /// Returns the document for the selected preset.
    pub(super) fn generate_current(&self) -> Rc<Node> {
        self.generate_document(None)
    }

    /// Returns the document for the selected preset, followed by one for each preset.
    pub(super) fn generate_all(&self) -> Vec<Rc<Node>> {
        let config = Config::load(
            &self.files,
            self.version,
            Loader::Native,
            &self.build_scope(),
            None,
        );
        let mut documents = vec![self.generate_current()];
        for preset in config.values.presets.keys().take(MAX_PRESETS) {
            documents.push(self.generate_document(Some(preset)));
        }
        documents
    }

    fn generate_document(&self, preset: Option<&str>) -> Rc<Node> {
        let key = format!("{:?}", (self.output, self.kind, self.version, preset));
        self.files.get_or_derive_document(key, || {
            let scope = self.build_scope();
            let host = self.load_host(&scope);
            let resolution = self.resolve_team(scope, host.clone(), preset);
            match self.kind {
                OutputKind::User => build_managed_document(&resolution),
                OutputKind::Shared(_) => build_shared_document(&resolution),
                OutputKind::Personal(_) => {
                    Overlay::compute(&build_desired_state(&resolution), &host, self.output).document
                }
            }
        })
    }

    fn build_scope(&self) -> SearchScope {
        let (OutputKind::Shared(project) | OutputKind::Personal(project)) = self.kind else {
            return SearchScope::USER;
        };
        let scope = SearchScope::from_dir(&self.files.env, self.version, project).persistent_only();
        match self.kind {
            OutputKind::Shared(_) => restrict_to_repository(&scope, self.output),
            _ => scope,
        }
    }

    /// Loads OpenCode's sources, without the keys of `output` that may be generated.
    fn load_host(&self, scope: &SearchScope) -> Host {
        let mut host = Host::load(&self.files, self.version, scope);
        for file in &mut host.files {
            if file.path == self.output {
                remove_team_keys(&mut file.root, &BUILT_IN_SERVERS);
            }
        }
        host
    }

    fn resolve_team(&self, scope: SearchScope, mut host: Host, preset: Option<&str>) -> Resolution {
        // The other outputs are not recovered here, so that two recoveries cannot recurse.
        for file in &mut host.files {
            if file.path.ends_with(OUTPUT_FILE_NAME)
                && let Ok(lockfile) = Lockfile::read(&self.files, &file.path)
                && let Some(team_entries) = lockfile.team
            {
                file.root = team_entries.strip_owned_fields(&file.root);
            }
        }
        let options = ResolveOptions {
            preset: preset.map(str::to_owned),
            ..ResolveOptions::new(self.version)
        };
        Resolution::build(&self.files, &options, scope, host, Mode::Native)
    }
}
