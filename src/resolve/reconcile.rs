//! Reconciles a lock file with its output, when Git, a dotfile manager or OpenCode has changed only
//! one of the two.
//!
//! A value that omos can show it generated is recorded as owned. Any other value in place of a
//! generated field keeps a record that it does not match, which marks it as modified.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use tracing::debug;

use super::regenerate::{OutputKind, Regenerator};
use super::{ResolveOptions, get_user_output_path};
use crate::config::agents::BUILT_IN_NAMES;
use crate::diagnostic::Diagnostic;
use crate::fs::OverlayFs;
use crate::git::RepositoryFile;
use crate::host::document::{
    appears_generated, collect_leaf_fields, find_agent_entry, has_agent_section,
    list_agent_entries, read_root_or_empty, retain_matching_entries, with_schema,
};
use crate::store::registry::read_personal_projects;
use crate::store::{History, Lockfile, ManagedEntries, has_equivalent_field, has_exclusion};
use crate::syntax::{KeyPath, Node};
use crate::team::REPLACED_HOST_AGENTS;

/// Reads the lock file of `output`, which belongs to `project` or else to the user, and reconciles
/// it with the content of `output`. Fails if the lock file is invalid.
pub(crate) fn load_or_recover_lockfile(
    files: &OverlayFs,
    options: &ResolveOptions,
    output: &Path,
    project: Option<&Path>,
) -> Result<Lockfile, Box<Diagnostic>> {
    let mut lockfile = Lockfile::read(files, output)?;
    if Lockfile::is_in_sync(files, output) {
        return Ok(lockfile);
    }
    let reconciler = Reconciler {
        files,
        options,
        output,
        project,
        root: read_root_or_empty(files, output),
    };
    if lockfile.team.is_some() {
        reconciler.reclaim_fields(&mut lockfile);
    } else if has_agent_section(&reconciler.root) {
        reconciler.recover_team(&mut lockfile);
        debug!(path = %output.display(), is_adopted = lockfile.team.is_some(), "no lock file records these agents");
    }
    Ok(lockfile)
}

struct Reconciler<'a> {
    files: &'a OverlayFs,
    options: &'a ResolveOptions,
    output: &'a Path,
    project: Option<&'a Path>,
    /// The content of `output`.
    root: Node,
}

impl Reconciler<'_> {
    /// Records in `lockfile` the values that omos generated earlier, or generates for any preset.
    fn reclaim_fields(&self, lockfile: &mut Lockfile) {
        let history = History::read_with_lockfiles(self.files, self.output);
        let Some(entries) = &mut lockfile.team else {
            return;
        };
        let mut paths = entries.find_earlier_values(&self.root, &history);
        paths.retain(|path| {
            let pointer = path.to_pointer();
            let mut packs = lockfile.packs.values();
            !packs.any(|pack| pack.managed_entries.fields.contains_key(&pointer))
        });
        let entries = Arc::make_mut(entries);
        entries.record_fields(&self.root, &paths);

        let modified_paths = entries.find_modified_paths(&self.root);
        if modified_paths.is_empty() {
            return;
        }
        let kind = match self.project {
            None => OutputKind::User,
            Some(project) if lockfile.shared => OutputKind::Shared(project),
            Some(project) => OutputKind::Personal(project),
        };
        for document in self.create_regenerator(kind).generate_all() {
            let paths = self.find_generated_values(&document, entries, &modified_paths);
            entries.record_fields(&self.root, &paths);
        }
    }

    /// Returns the fields in which the output equals `document`: those under `modified_paths`, and
    /// those of each agent that is entirely equal and is modified or unknown to `entries`.
    fn find_generated_values(
        &self,
        document: &Node,
        entries: &ManagedEntries,
        modified_paths: &[KeyPath],
    ) -> Vec<KeyPath> {
        let mut equal_entries = document.clone();
        retain_matching_entries(&mut equal_entries, &self.root);
        let mut prefixes = modified_paths.to_vec();
        for (name, entry) in list_agent_entries(&equal_entries) {
            let prefix = KeyPath::from_iter(["agent", name]);
            let is_unknown = entry.get("prompt").is_some()
                && entries
                    .select_records(std::slice::from_ref(&prefix))
                    .is_empty();
            if is_unknown || modified_paths.iter().any(|path| path.starts_with(&prefix)) {
                prefixes.push(prefix);
            }
        }

        let mut paths = self.find_equal_fields(document);
        paths.retain(|path| {
            prefixes.iter().any(|prefix| path.starts_with(prefix))
                && !entries.is_accepted(&self.root, &path.to_pointer())
        });
        paths
    }

    /// Rebuilds the team's record in `lockfile`, if the output is evidently a generated one.
    fn recover_team(&self, lockfile: &mut Lockfile) {
        let Some((kind, documents)) = self.identify_output() else {
            return;
        };
        let mut entries = ManagedEntries::default();
        for document in &documents {
            let mut document = Node::clone(document);
            // A user's MCP server can share fields with a built-in one.
            let agents = document.remove("agent");
            retain_matching_entries(&mut document, &self.root);
            document.insert("agent", agents.unwrap_or_else(Node::empty_object));
            entries.record_fields(&self.root, &self.find_equal_fields(&with_schema(document)));
        }

        for (path, _) in collect_leaf_fields(&self.root) {
            if let [section, name, _, ..] = &path[..]
                && section == "agent"
                && documents
                    .iter()
                    .any(|document| find_agent_entry(document, name).is_some())
            {
                entries.mark_modified(&path);
            }
        }
        for pack in lockfile.packs.values() {
            let pack_fields = &pack.managed_entries.fields;
            entries
                .fields
                .retain(|pointer, _| !pack_fields.contains_key(pointer));
        }
        lockfile.team = Some(Arc::new(entries));
        lockfile.shared = matches!(kind, OutputKind::Shared(_));
        self.reclaim_fields(lockfile);
    }

    /// Returns the kind of the output and the documents that omos generates for it, or `None` if
    /// nothing shows that omos wrote to it.
    fn identify_output(&self) -> Option<(OutputKind<'_>, Vec<Rc<Node>>)> {
        let is_excluded = self.project.is_some() && self.is_excluded_output();
        let kind = match self.project {
            Some(project)
                if is_excluded || read_personal_projects(self.files).contains(project) =>
            {
                OutputKind::Personal(project)
            }
            _ if !appears_generated(&self.root) => return None,
            Some(project) => OutputKind::Shared(project),
            None if self.output == get_user_output_path(self.files) => OutputKind::User,
            None => return None,
        };
        let regenerator = self.create_regenerator(kind);
        let is_generated = is_excluded || self.has_generated_entry(&regenerator.generate_current());
        is_generated.then(|| (kind, regenerator.generate_all()))
    }

    /// Whether omos excluded the output from Git, and no other worktree explains the exclusion.
    fn is_excluded_output(&self) -> bool {
        RepositoryFile::locate(&self.files.env, self.output).is_some_and(|file| {
            has_exclusion(self.files, &file)
                && file.list_worktree_counterparts().is_empty()
                && matches!(file.is_tracked(), Ok(false))
        })
    }

    /// Whether the output has a member's entire entry in `document`, or a built-in agent's
    /// description and prompt.
    fn has_generated_entry(&self, document: &Node) -> bool {
        let mut equal_entries = document.clone();
        retain_matching_entries(&mut equal_entries, &self.root);
        // Many users disable OpenCode's own subagents themselves, so those entries prove nothing.
        list_agent_entries(&equal_entries).any(|(name, _)| !REPLACED_HOST_AGENTS.contains(&name))
            || BUILT_IN_NAMES.iter().any(|name| {
                ["description", "prompt"].into_iter().all(|field| {
                    let path = KeyPath::from_iter(["agent", name, field]);
                    has_equivalent_field(&self.root, document, &path)
                })
            })
    }

    /// Returns the fields of `document` that have the same value in the output.
    fn find_equal_fields(&self, document: &Node) -> Vec<KeyPath> {
        collect_leaf_fields(document)
            .into_iter()
            .map(|(path, _)| path)
            .filter(|path| has_equivalent_field(&self.root, document, path))
            .collect()
    }

    fn create_regenerator<'a>(&'a self, kind: OutputKind<'a>) -> Regenerator<'a> {
        Regenerator::new(self.files, self.options.version, self.output, kind)
    }
}
