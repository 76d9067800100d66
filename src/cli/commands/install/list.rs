//! `omos install --list`.

use serde_json::{Value, json};

use super::Args;
use crate::cli::ui::{Table, Ui};
use crate::cli::{Context, Status};
use crate::error::Result;
use crate::ops::install::{ScopedPack, list_installed_packs};
use crate::output::Scope;
use crate::pack::{ComponentKind, InstalledPack};
use crate::text::pluralize;

const SHORT_COMMIT_LENGTH: usize = 7;

pub(super) fn run(ui: &Ui, context: &Context, args: &Args) -> Result<Status> {
    let packs = list_installed_packs(&context.open_files()?, args.scope.to_filter())?;
    if args.json {
        ui.print_json(packs.iter().map(render_pack_json).collect());
    } else if packs.is_empty() {
        ui.print_line("Nothing is installed. `omos install` sets up the team.");
    } else {
        let mut table = Table::with_header(&["NAME", "SCOPE", "SOURCE", "CONTENTS"]);
        for ScopedPack { scope, pack } in &packs {
            table.add_row([
                &pack.name,
                format_scope(scope),
                &format_source(pack),
                &format_contents(pack),
            ]);
        }
        ui.print_table(&table);
    }
    Ok(Status::Success)
}

fn format_scope(scope: &Scope) -> &'static str {
    match scope {
        Scope::User => "user",
        Scope::Project(_) => "project",
    }
}

fn format_source(pack: &InstalledPack) -> String {
    let mut text = pack.source.clone();
    if let Some(reference) = &pack.record.reference {
        text += &format!("#{reference}");
    }
    if let Some(commit) = &pack.record.commit {
        text += &format!(
            " at {}",
            commit.get(..SHORT_COMMIT_LENGTH).unwrap_or(commit)
        );
    }
    if pack.record.uses_symlinks {
        text += " (linked)";
    }
    text
}

/// Counts the components of `pack` by kind, followed by those that were edited or are missing.
fn format_contents(pack: &InstalledPack) -> String {
    let mut counts = Vec::new();
    for (kind, names) in &pack.component_names {
        counts.push(match kind {
            ComponentKind::Bridge => "the bridge".to_owned(),
            _ => pluralize(names.len(), kind.display_name()),
        });
    }
    for (label, keys) in [
        ("edited", &pack.edited_files),
        ("missing", &pack.missing_files),
    ] {
        if !keys.is_empty() {
            counts.push(format!("{} {label}", keys.len()));
        }
    }
    counts.join(", ")
}

fn render_pack_json(ScopedPack { scope, pack }: &ScopedPack) -> Value {
    let components: Value = pack
        .component_names
        .iter()
        .map(|(kind, names)| (kind.as_str(), json!(names)))
        .collect();
    json!({
        "name": pack.name,
        "scope": format_scope(scope),
        "source": pack.source,
        "ref": pack.record.reference,
        "commit": pack.record.commit,
        "link": pack.record.uses_symlinks,
        "holds": components,
        "edited": pack.edited_files,
        "missing": pack.missing_files,
    })
}
