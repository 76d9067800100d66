//! Reads, parses and validates each config file into a layer.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use tracing::debug;

use super::discovery::{CandidateState, FileKind};
use super::schema::{InvalidValuePolicy, ObjectSchema};
use super::validation::validate_for_loader;
use crate::diagnostic::{Diagnostic, codes};
use crate::fs::OverlayFs;
use crate::host::SearchScope;
use crate::plugin::Loader;
use crate::syntax::Node;
use crate::syntax::jsonc::{Document, PlaceholderSyntax};

/// One config file, before it is merged with the others.
#[derive(Clone, Debug)]
pub(crate) struct Layer {
    pub(crate) path: PathBuf,
    /// The project directory that the file belongs to, or `None` if it is the user's.
    pub(crate) project: Option<PathBuf>,
    /// The parsed file, or `None` if it cannot be read or parsed.
    pub(crate) document: Option<Rc<Document>>,
    /// The validated content, or `None` if the whole file is skipped.
    pub(crate) value: Option<Node>,
    is_refused: bool,
}

/// What the loader does with a file.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum LoadOutcome {
    Loaded,
    /// The file is discarded, and the other layers load.
    Skipped,
    /// The file stops the plugin from starting.
    Refused,
}

impl Layer {
    /// Loads the file at `path` and validates it against `schema` as `loader` does, appending any
    /// problems to `diagnostics`. The layer's `project` is `None`.
    pub(super) fn load(
        files: &OverlayFs,
        path: PathBuf,
        schema: &'static ObjectSchema,
        policy: InvalidValuePolicy,
        loader: Loader,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Self {
        let document = read_document(files, &path).unwrap_or_else(|error| {
            diagnostics.push(error.mark_file_skipped());
            None
        });

        let mut is_refused = false;
        let value = match document.as_ref().map(|document| &document.root) {
            None => None,
            Some(Some(root)) => {
                let result = validate_for_loader(root, schema, policy, loader);
                is_refused = result.is_refused;
                diagnostics.extend(result.diagnostics);
                result.value
            }
            Some(None) => {
                diagnostics.push(diagnose_empty_file(&path));
                None
            }
        };
        debug!(path = %path.display(), is_skipped = value.is_none(), "loaded config file");

        Self {
            path,
            project: None,
            document,
            value,
            is_refused,
        }
    }

    pub(crate) fn outcome(&self) -> LoadOutcome {
        match self.value {
            _ if self.is_refused => LoadOutcome::Refused,
            Some(_) => LoadOutcome::Loaded,
            None => LoadOutcome::Skipped,
        }
    }

    /// The file's content before validation, or `None` if it is empty or does not parse.
    pub(crate) fn raw_root(&self) -> Option<&Node> {
        self.document.as_ref()?.root.as_ref()
    }

    /// The value of `preset` as written, even if the layer is skipped.
    pub(crate) fn raw_preset_selection(&self) -> Option<&Node> {
        self.raw_root()?.get("preset")
    }

    /// The value of `profile` as written, even if the layer is skipped.
    pub(crate) fn raw_profile_selection(&self) -> Option<&Node> {
        self.raw_root()?.get("profile")
    }

    /// Returns the preset `name` as written, even if the layer is skipped.
    pub(crate) fn find_raw_preset(&self, name: &str) -> Option<&Node> {
        self.raw_root()?.get_path(&["presets", name])
    }

    /// Returns the name and the value of another preset that extends `parent`, even if the layer is
    /// skipped.
    pub(crate) fn find_raw_child_preset(&self, parent: &str) -> Option<(&str, &Node)> {
        let mut presets = self.raw_root()?.get("presets")?.entries();
        presets.find(|(name, preset)| *name != parent && preset.get_str("extends") == Some(parent))
    }

    /// The name and the value of each preset that the layer contributes.
    pub(crate) fn loaded_presets(&self) -> impl Iterator<Item = (&str, &Node)> {
        let presets = self.value.as_ref().and_then(|root| root.get("presets"));
        presets.into_iter().flat_map(Node::entries)
    }

    /// Whether this layer has an entry for `name` under `acpAgents`.
    pub(crate) fn defines_acp_agent(&self, name: &str) -> bool {
        self.value
            .as_ref()
            .is_some_and(|value| value.get_path(&["acpAgents", name]).is_some())
    }
}

impl FileKind {
    /// Loads the files of this kind in `scope`, lowest precedence first, appending any problems to
    /// `diagnostics`. The result includes the layers that are skipped.
    pub(crate) fn load_layers(
        self,
        files: &OverlayFs,
        scope: &SearchScope,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Vec<Layer> {
        self.load_layers_as(Loader::Native, files, scope, diagnostics)
    }

    /// Like [`Self::load_layers`], but validates each file as `loader` does.
    pub(super) fn load_layers_as(
        self,
        loader: Loader,
        files: &OverlayFs,
        scope: &SearchScope,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Vec<Layer> {
        let policy = match self {
            Self::Plugin => InvalidValuePolicy::SkipFile,
            Self::Settings => InvalidValuePolicy::DropKey,
        };

        self.list_candidates(files, scope)
            .into_iter()
            .filter(|candidate| candidate.state == CandidateState::Selected)
            .map(|candidate| Layer {
                project: candidate.project,
                ..Layer::load(
                    files,
                    candidate.path,
                    self.schema(),
                    policy,
                    loader,
                    diagnostics,
                )
            })
            .collect()
    }
}

/// Parses the file at `path`. Returns `None` if it does not exist.
fn read_document(files: &OverlayFs, path: &Path) -> Result<Option<Rc<Document>>, Box<Diagnostic>> {
    let source = files
        .read(path)
        .map_err(|cause| Diagnostic::from_read_error(path, &cause))?;
    let Some(source) = source else {
        return Ok(None);
    };

    let document = files
        .parse_jsonc(&source, PlaceholderSyntax::Config)
        .map_err(|error| Diagnostic::from_syntax_error(&error))?;
    Ok(Some(document))
}

fn diagnose_empty_file(path: &Path) -> Diagnostic {
    codes::SYNTAX_ERROR
        .report_at(path, "the file is empty")
        .with_help("write `{}`, or delete the file")
        .mark_blocking()
        .mark_file_skipped()
}
