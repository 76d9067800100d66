//! Checks the files that `{file:path}` and `instructions` name in OpenCode's config.

use crate::diagnostic::{Diagnostic, Severity};
use crate::doctor::declaration::declare_checks;
use crate::doctor::inventory::HostInventory;
use crate::doctor::raw_config::has_unset_placeholder;
use crate::fs::OverlayFs;
use crate::host::HostFile;
use crate::syntax::Node;
use crate::syntax::jsonc::{PlaceholderReference, Region};

declare_checks! {
    MISSING_FILE = Error "missing-file",
        "A `{file:path}` or an `instructions` entry names no readable file",
        "v1 does not start without the file of a `{file:path}`, even inside a `/* */` comment. v2 \
         substitutes an empty string, which is a warning. A relative path is resolved against the \
         config file's directory; for a symlink, against the symlink's directory.";
}

/// Reports a `{file:path}` that OpenCode expands and whose file cannot be read.
pub(crate) fn check_file_reference(
    inventory: &HostInventory,
    reference: &PlaceholderReference,
) -> Option<Diagnostic> {
    let version = inventory.version;
    let span = &reference.span;
    let path = reference.resolve_file_path(&inventory.files.env)?;

    let line_range = span.source.find_line_range(span.start);
    let is_line_comment = span.source.text[line_range].trim_start().starts_with("//");
    if reference.region == Region::Comment
        && (is_line_comment || !version.expands_files_in_block_comments())
    {
        return None;
    }
    let problem = match inventory.files.read(&path) {
        Ok(Some(_)) => return None,
        Ok(None) => "does not exist".to_owned(),
        Err(cause) => format!("cannot be read: {cause}"),
    };

    let diagnostic = MISSING_FILE
        .report_at(span, format!("the file of `{}` {problem}", span.text()))
        .with_help(
            "create the file, or correct the path, which is relative to this file's directory",
        );
    if version.stops_on_invalid_config() {
        Some(diagnostic.with_consequence(version.invalid_file_consequence()))
    } else {
        Some(
            diagnostic
                .with_severity(Severity::Warning)
                .with_consequence("the placeholder expands to an empty string"),
        )
    }
}

/// Reports an `item` of the `instructions` in `file` that names one local file that does not exist.
///
/// A relative path is searched for upwards from the working directory. One in the user's config is
/// not checked, since it may be for other projects.
pub(crate) fn check_instructions_path(
    files: &OverlayFs,
    file: &HostFile,
    item: &Node,
) -> Option<Diagnostic> {
    let path = item.as_str()?;
    let span = item.span()?;
    let is_glob_or_url = path.contains(['*', '?', '{', '[']) || path.contains("://");
    if is_glob_or_url
        || has_unset_placeholder(item)
        || file.project.is_none() && !path.starts_with(['/', '~'])
    {
        return None;
    }

    let mut directories = files.env.cwd.ancestors().chain(span.path().parent());
    if directories.any(|directory| files.exists(&files.env.expand_path(path, directory))) {
        return None;
    }
    let message = format!("the instructions in {} do not exist", span.text());
    Some(
        MISSING_FILE
            .report_at(span, message)
            .with_severity(Severity::Warning)
            .with_help("create the file, or correct the path"),
    )
}
