//! Chooses the path and the content of a personal output: a project's overlay on the user's output,
//! which must stay out of Git.

use std::path::{Path, PathBuf};

use super::options::CompileOptions;
use super::placement::{
    Obstacle, find_obstacle, has_committable_content, is_tracked, report_no_usable_path,
    report_tracked_output,
};
use super::render::render_output;
use crate::diagnostic::{Diagnostic, codes};
use crate::fs::OverlayFs;
use crate::host::document::read_root_or_empty;
use crate::host::layering::merge_below;
use crate::host::overlay::Overlay;
use crate::host::{Host, SourceFormat};
use crate::resolve::{Resolution, build_desired_state, get_project_output_paths};
use crate::store::Lockfile;
use crate::syntax::Node;

pub(super) struct PersonalOutputPlanner<'a> {
    pub(super) files: &'a OverlayFs,
    pub(super) resolution: &'a Resolution,
    pub(super) project: &'a Path,
    /// The path and the lock file of the output that the project already has.
    pub(super) existing_output: Option<&'a (PathBuf, Lockfile)>,
    pub(super) options: CompileOptions,
}

impl PersonalOutputPlanner<'_> {
    /// Returns the path of the output and the overlay to write there.
    ///
    /// The path is `preferred_path`, unless Git would commit that or an outer project overrides it.
    /// Fails if neither of the project's two paths is usable.
    pub(super) fn plan_output(
        &self,
        preferred_path: &Path,
    ) -> Result<(PathBuf, Overlay), Box<Diagnostic>> {
        let [_, inner_path] = get_project_output_paths(self.project);
        let desired = build_desired_state(self.resolution);
        let mut actual = self.load_host_without_project_output();

        let mut path = preferred_path.to_owned();
        if self.resolution.version.prefers_nearest_dot_opencode()
            && self.find_overriding_output(&actual, &path).is_some()
        {
            path = inner_path;
        }
        let mut overlay = Overlay::compute(&desired, &actual, &path);

        if let Some(other_path) = self.find_replacement_path(&path, &overlay)? {
            path = other_path;
            overlay = Overlay::compute(&desired, &actual, &path);
        }

        if let Some(outer_path) = self.find_overriding_output(&actual, &path) {
            merge_below(actual.get_or_insert_root(&path), &overlay.document);
            // The empty path is treated as the last source, so this overlay is what still differs.
            if !Overlay::compute(&desired, &actual, Path::new("")).is_empty() {
                return Err(self.report_overriding_output(&outer_path));
            }
        }
        Ok((path, overlay))
    }

    /// Returns the project's other output path if `overlay` cannot be written to `path`. Fails if
    /// neither is usable, or if Git tracks the existing output and that would change.
    fn find_replacement_path(
        &self,
        path: &Path,
        overlay: &Overlay,
    ) -> Result<Option<PathBuf>, Box<Diagnostic>> {
        if self.is_up_to_date(path, &overlay.document) {
            if overlay.is_empty()
                || !has_committable_content(self.files, path, self.get_lockfile(path))?
            {
                return Ok(None);
            }
        } else if self.options.check_only
            && !self.options.is_local
            && !is_tracked(self.files, path)?
        {
            return Ok(None);
        }

        self.ensure_existing_output_untracked()?;
        if overlay.is_empty() {
            return Ok(None);
        }
        let Some(obstacle) = find_obstacle(self.files, path, self.get_lockfile(path))? else {
            return Ok(None);
        };
        let [default_path, inner_path] = get_project_output_paths(self.project);
        if self.options.is_local {
            return Err(report_no_usable_path(path, [obstacle, Obstacle::Tracked]));
        }
        let other_path = if path == default_path {
            inner_path
        } else {
            default_path
        };
        match find_obstacle(self.files, &other_path, self.get_lockfile(&other_path))? {
            None => Ok(Some(other_path)),
            Some(other) => Err(report_no_usable_path(&other_path, [obstacle, other])),
        }
    }

    /// Returns the lock file of the existing output, if that is at `path`.
    fn get_lockfile(&self, path: &Path) -> Option<&Lockfile> {
        let (existing_path, lockfile) = self.existing_output?;
        (existing_path == path).then_some(lockfile)
    }

    /// Loads OpenCode's sources as they are, except for the generated fields of this project.
    fn load_host_without_project_output(&self) -> Host {
        let mut host = Host::load(
            self.files,
            self.resolution.version,
            &self.resolution.search_scope,
        );
        // A local output lies above the shared output at the first path.
        let skipped_count = usize::from(self.options.is_local);
        for path in get_project_output_paths(self.project)
            .into_iter()
            .skip(skipped_count)
        {
            if let Some(stripped_file) = self.resolution.host.find_file(&path) {
                *host.get_or_insert_root(&path) = stripped_file.root.clone();
            }
        }
        // These edits are staged together with the output.
        for edit in &self.resolution.pack_agent_edits.files {
            if edit.project.as_deref() == Some(self.project)
                && let Some(edited_file) = self.resolution.host.find_file(&edit.path)
            {
                *host.get_or_insert_root(&edit.path) = edited_file.root.clone();
            }
        }
        host
    }

    /// Returns an outer project's output that OpenCode reads after `path`, which happens if that
    /// output is in its `.opencode` directory.
    fn find_overriding_output(&self, actual: &Host, path: &Path) -> Option<PathBuf> {
        for file in &actual.files[actual.find_precedence_index(path)..] {
            if file.project.is_some()
                && file.format == SourceFormat::Json
                && let Some(stripped_file) = self.resolution.host.find_file(&file.path)
                && stripped_file.root != file.root
            {
                return Some(file.path.clone());
            }
        }
        None
    }

    /// Whether writing `document` to `path` would change nothing.
    fn is_up_to_date(&self, path: &Path, document: &Node) -> bool {
        let Some((existing_path, lockfile)) = self.existing_output else {
            return document.is_empty_object();
        };
        existing_path == path
            && render_output(self.files, path, lockfile.clone(), document, &[])
                .is_ok_and(|(output, _)| output.root == read_root_or_empty(self.files, path))
    }

    /// Fails if Git now tracks generated fields in the existing output, which omos then neither
    /// changes nor deletes.
    fn ensure_existing_output_untracked(&self) -> Result<(), Box<Diagnostic>> {
        if let Some((path, lockfile)) = self.existing_output
            && lockfile
                .team
                .as_ref()
                .is_some_and(|entries| !entries.fields.is_empty())
            && is_tracked(self.files, path)?
        {
            return Err(Box::new(report_tracked_output(path).mark_blocking()));
        }
        Ok(())
    }

    fn report_overriding_output(&self, outer_path: &Path) -> Box<Diagnostic> {
        let message = format!(
            "OpenCode {} lets this output override any output that omos can write in the subdirectory",
            self.resolution.version
        );
        let diagnostic = codes::TRACKED_OUTPUT
            .report_at(outer_path, message)
            .with_help("start OpenCode there with `omos run`");
        Box::new(diagnostic.mark_blocking())
    }
}
