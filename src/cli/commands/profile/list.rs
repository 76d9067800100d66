//! `omos profile list`.

use serde_json::{Value, json};

use crate::cli::args::ScopeArgs;
use crate::cli::ui::{Cell, Style, Table, Ui};
use crate::cli::{Context, Status};
use crate::error::Result;
use crate::ops::profile::ProfileSet;
use crate::permission::Effect;

/// The actions of the EDIT, SHELL and WEB columns.
const LISTED_ACTIONS: [&str; 3] = ["edit", "bash", "webfetch"];

/// List the profiles, marking the active ones
#[derive(clap::Args, Default)]
#[command(after_help = "Examples:
  omos profile list
  omos profile list --json | jq -r '.[] | select(.active).name'")]
pub(crate) struct Args {
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    scope: ScopeArgs,
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    let files = context.open_files()?;
    let version = context.build_options(&files).version;
    let search_scope = args.scope.to_filter().to_search_scope(&files, version);
    let profile_set = ProfileSet::load(&files, &search_scope);

    if args.json {
        ui.print_json(render_profiles_json(&profile_set));
    } else {
        ui.print_table(&build_profile_table(&profile_set));
        if profile_set.nearest_active().is_none() {
            ui.print_line("No profile is active. Choose one with `omos profile apply NAME`.");
        }
    }
    ui.print_error_diagnostics(&profile_set.settings.diagnostics);
    Ok(Status::from_diagnostics(&profile_set.settings.diagnostics))
}

fn build_profile_table(profile_set: &ProfileSet) -> Table {
    let mut table = Table::with_header(&["", "PROFILE", "EDIT", "SHELL", "WEB", "PURPOSE"]);
    for (name, profile) in &profile_set.profiles {
        let (marker, style) = if profile_set.is_active(name) {
            ("*", Style::Success)
        } else {
            (" ", Style::Plain)
        };
        let mut cells = vec![Cell::styled(style, marker), Cell::styled(style, name)];
        for action in LISTED_ACTIONS {
            let effect = profile
                .find_restriction(action, "*")
                .map_or(Effect::Allow, |rule| rule.effect);
            cells.push(Cell::styled(effect.into(), effect.name()));
        }
        cells.push(profile.description().into());
        table.add_row(cells);
    }
    table
}

fn render_profiles_json(profile_set: &ProfileSet) -> Value {
    let mut entries = Vec::new();
    for (name, profile) in &profile_set.profiles {
        let span = profile.definition.span();
        entries.push(json!({
            "name": name,
            "active": profile_set.is_active(name),
            "description": profile.description(),
            "file": span.map(|span| span.path().display().to_string()),
            "line": span.map(|span| span.line()),
        }));
    }
    entries.into()
}
