//! Reads OpenCode's config sources into a [`Host`].

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use tracing::debug;

use super::Version;
use super::capabilities::PERMISSION_VARIABLE;
use super::discovery::{
    CONFIG_FILE_NAMES, ConfigDir, SearchScope, SourceCandidate, SourceFormat, get_managed_dir,
    list_source_candidates,
};
use crate::diagnostic::{Diagnostic, codes};
use crate::env::Env;
use crate::fs::OverlayFs;
use crate::syntax::jsonc::PlaceholderSyntax;
use crate::syntax::{Node, Origin, Source};

/// One parsed source of OpenCode's config.
#[derive(Clone, Debug)]
pub(crate) struct HostFile {
    /// The file, or `$NAME` for an environment variable.
    pub(crate) path: PathBuf,
    pub(crate) format: SourceFormat,
    /// The project directory that the source belongs to, or `None` if it is global.
    pub(crate) project: Option<PathBuf>,
    /// The JSON document. A Markdown agent is represented as `{"agent": {NAME: {...}}}`.
    pub(crate) root: Node,
}

/// The config that one version of OpenCode reads.
#[derive(Clone, Debug)]
pub(crate) struct Host {
    pub(crate) version: Version,
    /// The sources that exist and parse, lowest precedence first.
    pub(crate) files: Vec<HostFile>,
    /// One error for each source that cannot be read or parsed.
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// Has the directories that `~` and `./` expand to in permission patterns.
    pub(super) env: Env,
    /// The entries of the plugin lists that are paths of local copies of oh-my-opencode-slim.
    pub(super) slim_checkouts: Vec<String>,
    /// Every source that OpenCode would read. `files` is a subsequence of these.
    candidates: Rc<[SourceCandidate]>,
}

impl Host {
    /// Reads every source in `scope`, as `version` does.
    pub(crate) fn load(files: &OverlayFs, version: Version, scope: &SearchScope) -> Self {
        Self::from_candidates(
            files,
            version,
            list_source_candidates(files, version, scope),
        )
    }

    /// Reads only `directory`, as if it were a global config directory.
    pub(crate) fn from_directory(files: &OverlayFs, version: Version, directory: &Path) -> Self {
        let config_dir = ConfigDir::global(directory.to_owned());
        let mut sources = config_dir.list_json_candidates(CONFIG_FILE_NAMES);
        sources.extend(config_dir.list_markdown_candidates(files));
        Self::from_candidates(files, version, sources)
    }

    fn from_candidates(files: &OverlayFs, version: Version, sources: Vec<SourceCandidate>) -> Self {
        let mut host_files = Vec::new();
        let mut diagnostics = Vec::new();
        for source in &sources {
            match read_source(files, version, source) {
                Ok(Some(root)) => {
                    debug!(path = %source.path.display(), "read OpenCode config");
                    host_files.push(HostFile {
                        path: source.path.clone(),
                        format: source.format.clone(),
                        project: source.project.clone(),
                        root,
                    });
                }
                Ok(None) => {}
                Err(error) => {
                    diagnostics.push(error.with_consequence(version.invalid_file_consequence()))
                }
            }
        }

        let mut host = Self {
            version,
            files: host_files,
            diagnostics,
            env: files.env.clone(),
            slim_checkouts: Vec::new(),
            candidates: sources.into(),
        };
        host.slim_checkouts = host.find_slim_checkouts(files);
        host
    }

    /// Returns the loaded source at `path`.
    pub(crate) fn find_file(&self, path: &Path) -> Option<&HostFile> {
        self.files.iter().find(|file| file.path == path)
    }

    /// Whether `path` is in the managed config, which belongs to an administrator.
    pub(crate) fn is_managed(&self, path: &Path) -> bool {
        path.starts_with(get_managed_dir(&self.env))
    }

    /// Returns the index that the source at `path` has in `files`, or would have if it existed.
    /// A path that OpenCode does not read sorts last.
    pub(crate) fn find_precedence_index(&self, path: &Path) -> usize {
        let mut index = 0;
        for candidate in self.candidates.iter() {
            if candidate.path == path {
                break;
            }
            let next_file = self.files.get(index);
            if next_file.is_some_and(|file| file.path == candidate.path) {
                index += 1;
            }
        }
        index
    }

    /// Returns the document of the JSON source at `path`. If that source is not loaded, an empty
    /// one is first inserted at its precedence.
    pub(crate) fn get_or_insert_root(&mut self, path: &Path) -> &mut Node {
        let index = self.find_precedence_index(path);
        if self.files.get(index).is_none_or(|file| file.path != path) {
            let candidate = self.candidates.iter().find(|source| source.path == path);
            let empty_file = HostFile {
                path: path.to_owned(),
                format: SourceFormat::Json,
                project: candidate.and_then(|source| source.project.clone()),
                root: Node::empty_object(),
            };
            self.files.insert(index, empty_file);
        }
        &mut self.files[index].root
    }

    /// Returns the value of the top-level `key` in the last source that sets it.
    pub(crate) fn find_setting(&self, key: &str) -> Option<&Node> {
        self.files.iter().rev().find_map(|file| file.root.get(key))
    }

    /// The top-level `default_agent`, which new sessions start with.
    pub(crate) fn default_agent(&self) -> Option<&Node> {
        self.find_setting("default_agent")
    }

    /// The top-level `model`, which an agent without a model uses.
    pub(crate) fn default_model(&self) -> Option<&str> {
        self.find_setting("model")?.as_str()
    }
}

/// Returns the content of `candidate` as a JSON document, or `None` if it is missing, empty or
/// ignored. Fails if a JSON source cannot be read or parsed.
fn read_source(
    files: &OverlayFs,
    version: Version,
    candidate: &SourceCandidate,
) -> Result<Option<Node>, Box<Diagnostic>> {
    let path = &candidate.path;
    let source = match &candidate.format {
        SourceFormat::Markdown(name_from_path) => {
            let entry = read_markdown_agent(files, version, path);
            return Ok(entry.map(|entry| nest_markdown_agent(version, name_from_path, entry)));
        }
        SourceFormat::Variable(name) => {
            let text = files.env.non_empty_var(name);
            text.map(|text| Source::new(path, text))
        }
        SourceFormat::Json => files
            .read(path)
            .map_err(|cause| Diagnostic::from_read_error(path, &cause))?,
    };

    match source {
        Some(source) => parse_json_source(files, &source, &candidate.format),
        None => Ok(None),
    }
}

/// Parses `source` as a config document. Returns `None` if it has no value.
fn parse_json_source(
    files: &OverlayFs,
    source: &Arc<Source>,
    format: &SourceFormat,
) -> Result<Option<Node>, Box<Diagnostic>> {
    let document = files
        .parse_jsonc(source, PlaceholderSyntax::Host)
        .map_err(|error| Diagnostic::from_syntax_error(&error))?;
    let Some(root) = document.root.clone() else {
        return Ok(None);
    };

    if *format == SourceFormat::Variable(PERMISSION_VARIABLE) {
        return Ok(Some(nest_under(&["permission"], root)));
    }
    if !root.is_object() {
        let message = format!("the config must be an object, not {}", root.type_name());
        let diagnostic = codes::INVALID_VALUE
            .report_at(&root.origin, message)
            .with_help("wrap the settings in `{` and `}`")
            .mark_blocking();
        return Err(diagnostic.into());
    }
    Ok(Some(root))
}

/// Reads the Markdown agent at `path` as an entry whose `prompt` is the file's body. Returns `None`
/// if the file is unreadable or `version` skips it.
fn read_markdown_agent(files: &OverlayFs, version: Version, path: &Path) -> Option<Node> {
    let source = files.read(path).ok()??;
    let markdown = files.parse_markdown(&source);
    let start = source.content_start();
    let (mut entry, body) = match &markdown.frontmatter {
        Ok(frontmatter) => (frontmatter.clone(), markdown.body.clone()),
        Err(_) if version.reads_invalid_frontmatter_as_prompt() => {
            let whole_file = source.create_span(start..source.text.trim_end().len());
            (Node::empty_object(), whole_file)
        }
        Err(_) => return None,
    };

    entry.origin = Origin::File(source.create_span(start..start));
    entry.remove("system");
    if !(body.text().is_empty() && version.ignores_empty_agent_body()) {
        entry.insert("prompt", Node::new(body.text(), Origin::File(body.clone())));
    }
    Some(entry)
}

/// Returns a document that has the Markdown agent `entry` under the name that `version` gives it.
fn nest_markdown_agent(version: Version, name_from_path: &str, entry: Node) -> Node {
    let name = entry
        .get_str("name")
        .filter(|_| version.identifies_agents_by_frontmatter())
        .unwrap_or(name_from_path)
        .to_owned();
    nest_under(&["agent", &name], entry)
}

/// Returns a document whose only content is `node` at `key_path`.
fn nest_under(key_path: &[&str], node: Node) -> Node {
    let mut root = Node::empty_object();
    root.set_path(key_path, node);
    root
}
