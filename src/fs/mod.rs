//! A cached view of the file system, with staged writes overlaid on it.

mod disk;

use std::any::{Any, TypeId};
use std::cell::{LazyCell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

pub(crate) use disk::{
    DirectoryEntry, MAX_FILE_BYTES, ReadError, ReadResult, find_write_failure, follow_symlinks,
    read_file as read_uncached,
};

use crate::env::{Env, canonicalize};
use crate::syntax::frontmatter::{self, Markdown};
use crate::syntax::jsonc::{self, Document, PlaceholderResolver, PlaceholderSyntax};
use crate::syntax::{Node, Source, SyntaxError};

/// Reads each file and directory from disk once, and lets staged contents override the disk.
///
/// Clones share the cache, but each has its own staged contents.
#[derive(Clone)]
pub(crate) struct OverlayFs {
    pub(crate) env: Env,
    /// The pending content of each changed file. `None` is a pending deletion.
    staged: BTreeMap<PathBuf, Option<Rc<StagedSource>>>,
    cache: Rc<RefCell<Cache>>,
}

/// Staged text, which is produced when it is first read.
type StagedSource = LazyCell<Arc<Source>, Box<dyn FnOnce() -> Arc<Source>>>;

/// The results of disk reads, and the most recent parse of each path.
#[derive(Default)]
struct Cache {
    files: HashMap<PathBuf, ReadResult>,
    directories: HashMap<PathBuf, Rc<[DirectoryEntry]>>,
    jsonc_documents: HashMap<(PathBuf, PlaceholderSyntax), Rc<Document>>,
    markdown_documents: HashMap<PathBuf, Rc<Markdown>>,
    derived_documents: HashMap<String, Rc<Node>>,
    derived_values: HashMap<(TypeId, PathBuf), DerivedValue>,
}

/// A result of [`OverlayFs::get_or_derive_value`], and the files that it was derived from.
struct DerivedValue {
    sources: Vec<Option<Arc<Source>>>,
    value: Box<dyn Any>,
}

impl OverlayFs {
    pub(crate) fn new(env: &Env) -> Self {
        Self {
            env: env.clone(),
            staged: BTreeMap::new(),
            cache: Rc::default(),
        }
    }

    /// Makes later reads of `path` return `text`. `None` stages a deletion.
    pub(crate) fn stage(&mut self, path: &Path, text: Option<String>) {
        match text {
            Some(text) => self.stage_lazily(path, || text),
            None => _ = self.staged.insert(path.to_owned(), None),
        }
    }

    /// Makes later reads of `path` return the result of `load_text`, which the first one calls.
    pub(crate) fn stage_lazily(
        &mut self,
        path: &Path,
        load_text: impl FnOnce() -> String + 'static,
    ) {
        let source_path = path.to_owned();
        let source = StagedSource::new(Box::new(|| Source::new(source_path, load_text())));
        self.staged.insert(path.to_owned(), Some(Rc::new(source)));
    }

    /// Makes later reads of `path` return the text that `target` has now, which is empty if `target`
    /// is unreadable.
    pub(crate) fn stage_symlink(&mut self, path: &Path, target: &Path) {
        let staged_target = self.staged.get(target).cloned();
        let target = target.to_owned();
        self.stage_lazily(path, move || {
            let source = match staged_target {
                Some(staged_source) => staged_source.map(|source| Arc::clone(&source)),
                None => disk::read_file(&target).ok().flatten(),
            };
            source.map(|source| source.text.clone()).unwrap_or_default()
        });
    }

    /// Returns a view that shares the cache and has no staged contents.
    pub(crate) fn without_staged(&self) -> Self {
        Self {
            env: self.env.clone(),
            staged: BTreeMap::new(),
            cache: Rc::clone(&self.cache),
        }
    }

    /// Returns the text of the file at `path`, or `None` if it does not exist.
    pub(crate) fn read(&self, path: &Path) -> ReadResult {
        if let Some(source) = self.staged.get(path) {
            return Ok(source.as_ref().map(|source| Arc::clone(source)));
        }
        let files = &mut self.cache.borrow_mut().files;
        files
            .entry(path.to_owned())
            .or_insert_with(|| disk::read_file(path))
            .clone()
    }

    /// Returns the result of reading `path` from disk, or `None` if it has not been read.
    pub(crate) fn get_cached_read(&self, path: &Path) -> Option<ReadResult> {
        self.cache.borrow().files.get(path).cloned()
    }

    /// Returns whether `path` exists, even if it is a directory or is unreadable.
    pub(crate) fn exists(&self, path: &Path) -> bool {
        self.iter_staged_descendants(path).next().is_some() || !matches!(self.read(path), Ok(None))
    }

    /// Parses `source` as JSONC, or returns the cached document if it came from the same `source`.
    pub(crate) fn parse_jsonc(
        &self,
        source: &Arc<Source>,
        syntax: PlaceholderSyntax,
    ) -> Result<Rc<Document>, SyntaxError> {
        let key = (source.path.clone(), syntax);
        if let Some(document) = self.cache.borrow().jsonc_documents.get(&key)
            && Arc::ptr_eq(&document.source, source)
        {
            return Ok(Rc::clone(document));
        }

        let document = Rc::new(jsonc::parse(source, syntax, self)?);
        let documents = &mut self.cache.borrow_mut().jsonc_documents;
        documents.insert(key, Rc::clone(&document));
        Ok(document)
    }

    /// Parses `source` as Markdown, or returns the cached document if it came from the same
    /// `source`.
    pub(crate) fn parse_markdown(&self, source: &Arc<Source>) -> Rc<Markdown> {
        let documents = &mut self.cache.borrow_mut().markdown_documents;
        if let Some(document) = documents.get(&source.path)
            && Arc::ptr_eq(&document.body.source, source)
        {
            return Rc::clone(document);
        }

        let document = Rc::new(frontmatter::parse(source));
        documents.insert(source.path.clone(), Rc::clone(&document));
        document
    }

    /// Returns the cached document for `key`, or caches the result of `derive`. That result must
    /// depend only on `key` and the disk, and not on staged contents.
    pub(crate) fn get_or_derive_document(
        &self,
        key: String,
        derive: impl FnOnce() -> Node,
    ) -> Rc<Node> {
        if let Some(document) = self.cache.borrow().derived_documents.get(&key) {
            return Rc::clone(document);
        }
        let document = Rc::new(derive());
        let documents = &mut self.cache.borrow_mut().derived_documents;
        documents.insert(key, Rc::clone(&document));
        document
    }

    /// Returns the result of `derive`, which must depend only on the files at `paths`. It is cached
    /// by its type and the first path, until the text of one of those files changes.
    pub(crate) fn get_or_derive_value<T: Clone + 'static>(
        &self,
        paths: &[&Path],
        derive: impl FnOnce() -> T,
    ) -> T {
        let key = (TypeId::of::<T>(), paths[0].to_owned());
        let sources: Vec<_> = paths
            .iter()
            .map(|path| self.read(path).ok().flatten())
            .collect();
        if let Some(cached) = self.cache.borrow().derived_values.get(&key)
            && iter_texts(&cached.sources).eq(iter_texts(&sources))
            && let Some(value) = cached.value.downcast_ref::<T>()
        {
            return value.clone();
        }

        let value = derive();
        let derived_value = DerivedValue {
            sources,
            value: Box::new(value.clone()),
        };
        self.cache
            .borrow_mut()
            .derived_values
            .insert(key, derived_value);
        value
    }

    /// Returns the entries of `directory`, sorted by name. A missing or unreadable one has none.
    pub(crate) fn list_directory(&self, directory: &Path) -> Rc<[DirectoryEntry]> {
        let disk_entries = self.list_disk_directory(directory);
        if self.staged.is_empty() {
            return disk_entries;
        }

        let mut entries = BTreeMap::new();
        for entry in disk_entries.iter() {
            let is_deleted = matches!(self.staged.get(&entry.path), Some(None));
            if !is_deleted {
                entries.insert(entry.path.clone(), entry.clone());
            }
        }
        for relative_path in self.iter_staged_descendants(directory) {
            let mut components = relative_path.iter();
            let Some(name) = components.next() else {
                continue;
            };
            let path = directory.join(name);
            entries.entry(path.clone()).or_insert(DirectoryEntry {
                path,
                is_dir: components.next().is_some(),
                is_symlink: false,
            });
        }
        entries.into_values().collect()
    }

    /// Returns the reason that `directory` cannot be listed, or `None` if it can be, is missing or
    /// is a file.
    pub(crate) fn find_listing_error(&self, directory: &Path) -> Option<ReadError> {
        match self.read(directory).err()? {
            ReadError::IsDirectory if self.list_disk_directory(directory).is_empty() => {
                std::fs::read_dir(directory).err().map(ReadError::from)
            }
            error @ (ReadError::DanglingSymlink(_) | ReadError::SymlinkLoop | ReadError::Io(_)) => {
                Some(error)
            }
            _ => None,
        }
    }

    fn list_disk_directory(&self, directory: &Path) -> Rc<[DirectoryEntry]> {
        let directories = &mut self.cache.borrow_mut().directories;
        let entries = directories
            .entry(directory.to_owned())
            .or_insert_with(|| disk::read_directory(directory).into());
        Rc::clone(entries)
    }

    /// Yields the paths, relative to `directory`, of the staged files at or under it.
    fn iter_staged_descendants<'a>(
        &'a self,
        directory: &'a Path,
    ) -> impl Iterator<Item = &'a Path> {
        self.staged
            .range::<Path, _>((Bound::Included(directory), Bound::Unbounded))
            .take_while(move |(path, _)| path.starts_with(directory))
            .filter(|(_, source)| source.is_some())
            .filter_map(move |(path, _)| path.strip_prefix(directory).ok())
    }

    /// Returns the non-directory entries under `directory`, in depth-first order.
    ///
    /// Skips each subdirectory that `should_enter` rejects, and each symlink that would cause a
    /// loop.
    pub(crate) fn walk_directory(
        &self,
        directory: &Path,
        should_enter: &impl Fn(&DirectoryEntry) -> bool,
    ) -> Vec<DirectoryEntry> {
        let mut files = Vec::new();
        self.collect_files(directory, should_enter, &mut Vec::new(), &mut files);
        files
    }

    /// Appends the non-directory entries under `directory` to `files`.
    ///
    /// `symlink_parents` holds the canonical parent of each symlink followed to reach `directory`.
    fn collect_files(
        &self,
        directory: &Path,
        should_enter: &impl Fn(&DirectoryEntry) -> bool,
        symlink_parents: &mut Vec<PathBuf>,
        files: &mut Vec<DirectoryEntry>,
    ) {
        for entry in self.list_directory(directory).iter() {
            if !entry.is_dir {
                files.push(entry.clone());
                continue;
            }
            if !should_enter(entry) {
                continue;
            }
            if !entry.is_symlink {
                self.collect_files(&entry.path, should_enter, symlink_parents, files);
                continue;
            }

            let (Ok(target), Ok(parent)) = (canonicalize(&entry.path), canonicalize(directory))
            else {
                continue;
            };
            symlink_parents.push(parent);
            let is_loop = symlink_parents.iter().any(|path| path.starts_with(&target));
            if !is_loop {
                self.collect_files(&entry.path, should_enter, symlink_parents, files);
            }
            symlink_parents.pop();
        }
    }
}

impl PlaceholderResolver for OverlayFs {
    fn env(&self) -> &Env {
        &self.env
    }

    fn read_referenced_file(&self, path: &Path) -> Option<Arc<Source>> {
        self.read(path).ok().flatten()
    }
}

fn iter_texts(sources: &[Option<Arc<Source>>]) -> impl Iterator<Item = Option<&str>> {
    sources
        .iter()
        .map(|source| Some(source.as_ref()?.text.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_cache_is_keyed_by_syntax_and_source() {
        let files = OverlayFs::new(&Env::new("/nowhere", "/nowhere"));
        let source = Source::new("/nowhere/a", r#""{file:missing}""#);
        let config = files
            .parse_jsonc(&source, PlaceholderSyntax::Config)
            .unwrap();
        let host = files.parse_jsonc(&source, PlaceholderSyntax::Host).unwrap();
        assert_ne!(config.references.len(), host.references.len());

        let cached = files
            .parse_jsonc(&source, PlaceholderSyntax::Config)
            .unwrap();
        assert!(Rc::ptr_eq(&config, &cached));
        assert!(Rc::ptr_eq(
            &files.parse_markdown(&source),
            &files.parse_markdown(&source)
        ));

        let edited = Source::new("/nowhere/a", "1");
        let reparsed = files
            .parse_jsonc(&edited, PlaceholderSyntax::Config)
            .unwrap();
        assert_eq!(reparsed.source.text, "1");
        assert_eq!(files.parse_markdown(&edited).body.text(), "1");
    }
}
