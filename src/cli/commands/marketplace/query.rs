//! The verbs of `omos marketplace` that only read.

use clap_complete::ArgValueCandidates;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::cli::ui::{Cell, Line, Style, Table, Ui};
use crate::cli::{Context, Status, complete};
use crate::error::{Error, Result};
use crate::marketplace::{Manifest, ModelPolicy, PackageId, Routing, Selector};
use crate::ops::marketplace::{
    InstalledPackage, find_package, list_packages, open_registry, search_registry,
};
use crate::resolve::Resolution;

/// Search the registry
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos marketplace search               List every package
  omos marketplace search code review")]
pub(super) struct SearchArgs {
    /// Words that the ID, the tags or the description must have
    query: Vec<String>,
    /// Print the packages as JSON
    #[arg(long)]
    json: bool,
}

/// List the installed packages
#[derive(clap::Args, Default)]
#[command(after_help = "Examples:\n  omos marketplace list --json")]
pub(super) struct ListArgs {
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
}

/// Show a package's capabilities and prompt, from the store or else the registry
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  omos marketplace show alvin/validator@1.0.0")]
pub(super) struct ShowArgs {
    /// PUBLISHER/NAME, optionally followed by @VERSION
    #[arg(add = ArgValueCandidates::new(complete::list_packages))]
    package: Selector,
    /// Print the manifest as JSON
    #[arg(long)]
    json: bool,
}

/// Check installed packages against their digests
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  omos marketplace verify")]
pub(super) struct VerifyArgs {
    /// The packages [default: all]
    #[arg(value_name = "ID", add = ArgValueCandidates::new(complete::list_packages))]
    ids: Vec<PackageId>,
}

pub(super) fn run_search(ui: &Ui, context: &Context, args: SearchArgs) -> Result<Status> {
    let files = context.open_files()?;
    let registry = open_registry(&files, &context.build_options(&files))?;
    let spinner = ui.start_spinner("Searching the registry");
    let result = search_registry(&registry, &args.query.join(" "));
    drop(spinner);
    let result = result?;

    for warning in &result.warnings {
        ui.print_warning(warning);
    }
    if args.json {
        ui.print_json(result.summaries.iter().map(render_summary_json).collect());
    } else if result.summaries.is_empty() {
        ui.print_line("No package matches.");
    } else {
        let mut table = Table::with_header(&["PACKAGE", "VERSION", "DESCRIPTION"]);
        for summary in &result.summaries {
            table.add_row([
                Cell::bold(&summary.id),
                (&summary.version).into(),
                (&summary.description).into(),
            ]);
        }
        ui.print_table(&table);
    }
    Ok(Status::Success)
}

pub(super) fn run_list(ui: &Ui, context: &Context, args: ListArgs) -> Result<Status> {
    let packages = load_packages(context)?;
    if args.json {
        ui.print_json(packages.iter().map(render_installed_json).collect());
    } else if packages.is_empty() {
        ui.print_line("No package is installed. `omos marketplace search` lists those that exist.");
    } else {
        let mut table = Table::with_header(&["PACKAGE", "VERSION", "AGENT", "STATE"]);
        for installed in &packages {
            let version = installed
                .version
                .as_ref()
                .map_or("-".to_owned(), ToString::to_string);
            let agent = installed
                .package
                .as_ref()
                .map_or("-", |package| &package.manifest.agent_name);
            table.add_row([
                Cell::bold(installed.id.as_str()),
                version.into(),
                agent.into(),
                describe_state(installed).into(),
            ]);
        }
        ui.print_table(&table);
    }
    Ok(Status::Success)
}

pub(super) fn run_show(ui: &Ui, context: &Context, args: ShowArgs) -> Result<Status> {
    let files = context.open_files()?;
    let options = context.build_options(&files);
    let spinner = ui.start_spinner("Reading the package");
    let package = find_package(&files, &options, &args.package);
    drop(spinner);
    let package = package?;
    if args.json {
        ui.print_json(package.manifest_json().clone());
        return Ok(Status::Success);
    }

    let manifest = &package.manifest;
    ui.print_line(Line::styled(Style::Bold, &manifest.id).with_text(format!(
        " {}, by {}, {}",
        manifest.version, manifest.author.name, manifest.license
    )));
    ui.print_paragraphs(&manifest.description);
    ui.print_blank_line();
    let mut table = Table::default();
    table.add_row([Cell::dim("Agent"), (&manifest.agent_name).into()]);
    table.add_row([Cell::dim("Model"), describe_model(manifest).into()]);
    table.add_row([Cell::dim("Can use"), describe_capabilities(manifest).into()]);
    match &manifest.routing {
        Routing::Schema2 { when, .. } => table.add_row([Cell::dim("Delegate when"), when.into()]),
        Routing::Schema3 {
            delegate_when,
            avoid,
            ..
        } => {
            table.add_row([Cell::dim("Delegate when"), Cell::from_lines(delegate_when)]);
            table.add_row([Cell::dim("Avoid"), Cell::from_lines(avoid)]);
        }
    }
    ui.print_table(&table);
    ui.print_blank_line();
    ui.print_multiline_text(&manifest.prompt);
    Ok(Status::Success)
}

pub(super) fn run_verify(ui: &Ui, context: &Context, args: VerifyArgs) -> Result<Status> {
    let mut packages = load_packages(context)?;
    if let Some(id) = args
        .ids
        .iter()
        .find(|id| packages.iter().all(|installed| installed.id != **id))
    {
        return Err(Error::user(format!("{id} is not installed")));
    }
    packages.retain(|installed| args.ids.is_empty() || args.ids.contains(&installed.id));
    if packages.is_empty() {
        ui.print_line("No package is installed.");
    }
    for InstalledPackage { id, package, .. } in &packages {
        match package {
            Ok(package) => ui.print_line(
                Line::styled(Style::Success, "Verified")
                    .with_text(format!(" {id}@{}", package.version)),
            ),
            Err(problem) => ui.print_error(
                &Error::user(format!("{id} {problem}"))
                    .with_hint(format!("run `omos marketplace install {id}`")),
            ),
        }
    }
    Ok(Status::from_success(
        packages.iter().all(|installed| installed.package.is_ok()),
    ))
}

fn load_packages(context: &Context) -> Result<Vec<InstalledPackage>> {
    let files = context.open_files()?;
    list_packages(
        &files,
        &Resolution::load_for_cwd(&files, &context.build_options(&files)),
    )
}

fn describe_state(installed: &InstalledPackage) -> String {
    match &installed.package {
        Err(problem) => problem.trim_start_matches("is ").to_owned(),
        Ok(_) if installed.is_active => "active".to_owned(),
        Ok(_) if installed.is_enabled => "enabled, but inactive; `omos doctor` says why".to_owned(),
        Ok(_) => "disabled".to_owned(),
    }
}

fn describe_model(manifest: &Manifest) -> String {
    match &manifest.model {
        ModelPolicy::Session {} => "the session's".to_owned(),
        ModelPolicy::Orchestrator {} => "the orchestrator's".to_owned(),
        ModelPolicy::Builtin {} => {
            format!("the {}'s", manifest.extended_agent().unwrap_or_default())
        }
        ModelPolicy::Explicit { candidates } => candidates
            .iter()
            .filter_map(|model| model.as_str().or(model["id"].as_str()))
            .join(", "),
    }
}

/// Lists the tools, skills and MCP servers that `manifest` declares, and the agent that it extends.
pub(super) fn describe_capabilities(manifest: &Manifest) -> String {
    let skills = manifest
        .skills
        .iter()
        .map(|name| format!("the skill {name}"));
    let servers = manifest
        .mcps
        .iter()
        .map(|name| format!("the MCP server {name}"));
    let role = manifest
        .extended_agent()
        .map(|name| format!("what it gets by extending the {name}"));
    let list = manifest
        .tools
        .iter()
        .cloned()
        .chain(skills)
        .chain(servers)
        .chain(role)
        .join(", ");
    if list.is_empty() {
        "no tool".to_owned()
    } else {
        list
    }
}

fn render_summary_json(manifest: &Manifest) -> Value {
    json!({
        "id": manifest.id,
        "version": manifest.version,
        "agentName": manifest.agent_name,
        "description": manifest.description,
        "tools": manifest.tools,
        "skills": manifest.skills,
        "mcps": manifest.mcps,
        "tags": manifest.tags,
    })
}

fn render_installed_json(installed: &InstalledPackage) -> Value {
    let package = installed.package.as_ref();
    json!({
        "id": installed.id.as_str(),
        "version": installed.version.as_ref().map(ToString::to_string),
        "agentName": package.ok().map(|package| &package.manifest.agent_name),
        "enabled": installed.is_enabled,
        "active": installed.is_active,
        "error": package.err(),
    })
}
