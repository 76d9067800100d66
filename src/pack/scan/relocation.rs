//! Changes the paths that diagnostics show, from a temporary location to one that the user knows.

use std::path::{Path, PathBuf};

use crate::diagnostic::{Diagnostic, Location};
use crate::syntax::Source;

/// Replaces each path in `diagnostic` for which `map_path` returns another.
pub(in crate::pack) fn relocate_diagnostic(
    diagnostic: &mut Diagnostic,
    map_path: &impl Fn(&Path) -> Option<PathBuf>,
) {
    let secondary_locations = diagnostic.related.iter_mut().chain(&mut diagnostic.repeats);
    for location in secondary_locations
        .map(|(location, _)| location)
        .chain([&mut diagnostic.location])
    {
        let Some(new_path) = location.path().and_then(map_path) else {
            continue;
        };
        match location {
            Location::Span(span) => span.source = Source::new(new_path, &span.source.text),
            _ => *location = Location::File(new_path),
        }
    }
}
