//! `omos install`: its arguments, and the dispatch to the team, the workflows, a pack or the list.

mod list;
mod models;
mod pack;
mod preview;
mod summary;
mod team;
mod workflows;

use clap_complete::{ArgValueCandidates, ArgValueCompleter};

use super::git_hooks;
use crate::cli::args::{ScopeArgs, WriteArgs};
use crate::cli::ui::Ui;
use crate::cli::{Context, Status, complete};
use crate::error::Result;
use crate::host::ModelRef;
use crate::ops::install::{PackOptions, parse_model, select_target};
use crate::pack::{Selection, builtin, parse_pack_name};

pub(super) use summary::print_report_messages;

/// Install the team, or a pack of agents, commands and skills
///
/// Without SOURCE, writes a starter config if you have none, the generated agents, the built-in
/// commands and skills, and the bridge, and restores the packs that omos.lock lists. With --project
/// they go into the repository, to be committed. With SOURCE, installs that pack. Your files are
/// not overwritten, and `omos uninstall` or `omos undo` reverts the install.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos install                           Install the team
  omos install --provider anthropic      Install it with models from that provider
  omos install --replace-plugin          Show what differs from the plugin, then replace it
  omos install --project                 Give this repository a team to commit
  omos install workflows                 Add /feature, /bug-hunt, /code-review and more
  omos install ~/code/agents --link      Symlink a local checkout
  omos install https://example.com/me/agents.git#v2 --only agents,skills
  omos install agents --update           Update an installed pack
  omos install --list")]
pub(crate) struct Args {
    /// A directory, a Git URL with an optional //DIRECTORY and #REF, the name of an installed pack,
    /// or `workflows`
    #[arg(value_hint = clap::ValueHint::DirPath)]
    source: Option<String>,
    /// Install only these components: agents, commands, skills, plugins, tools, themes, profiles,
    /// mcp, config, bridge, or one item such as skills/NAME. With --project, git-hooks runs `omos
    /// review` before each commit and push
    #[arg(long, value_name = "PARTS", value_delimiter = ',', value_parser = git_hooks::parse_selector)]
    only: Vec<String>,
    /// Back up and replace conflicting files
    #[arg(long)]
    force: bool,
    /// List the installed packs
    #[arg(long, conflicts_with_all = ["source", "only", "force", "team"])]
    list: bool,
    /// Print the list as JSON
    #[arg(long, requires = "list")]
    json: bool,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    write_args: WriteArgs,
    #[command(flatten)]
    team: TeamArgs,
    #[command(flatten)]
    pack: PackArgs,
}

#[derive(clap::Args)]
#[group(id = "team", conflicts_with_all = ["source", "update"])]
#[command(next_help_heading = "Team options")]
struct TeamArgs {
    /// Unregister the oh-my-opencode-slim plugin, so that omos generates the agents
    #[arg(long)]
    replace_plugin: bool,
    /// Do not install the bridge, the OpenCode plugin that runs the guard, profiles and model
    /// fallback
    #[arg(long)]
    no_bridge: bool,
    /// Pick each agent's model from this provider: strong ones to lead and review, a cheap one to
    /// search
    #[arg(long, value_name = "ID", add = ArgValueCandidates::new(complete::list_providers))]
    provider: Option<String>,
    /// The model for the orchestrator and the oracle, as PROVIDER/MODEL[#VARIANT]
    #[arg(
        long,
        value_name = "MODEL",
        value_parser = parse_model,
        add = ArgValueCompleter::new(complete::complete_model)
    )]
    strong: Option<ModelRef>,
    /// The model for the explorer, the fixer and the designer, as PROVIDER/MODEL[#VARIANT]
    #[arg(
        long,
        value_name = "MODEL",
        value_parser = parse_model,
        add = ArgValueCompleter::new(complete::complete_model)
    )]
    fast: Option<ModelRef>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Pack options")]
struct PackArgs {
    /// Apply the changes in the source, keeping your edits [default without SOURCE: every pack]
    #[arg(long, conflicts_with = "list")]
    update: bool,
    /// Symlink the files of a local checkout, so that edits there apply immediately
    #[arg(long, requires = "source")]
    link: bool,
    /// Set the value of the placeholder <NAME>; can be repeated
    #[arg(
        long,
        value_name = "NAME=VALUE",
        value_parser = parse_placeholder_value,
        conflicts_with = "list"
    )]
    set: Vec<(String, String)>,
    /// The branch, tag or commit to install
    #[arg(long = "ref", value_name = "REF", requires = "source")]
    reference: Option<String>,
    /// Install only from this directory of the pack [default: search the whole pack]
    #[arg(long, value_name = "DIR", requires = "source")]
    root: Option<String>,
    /// The name to install the pack under [default: its directory or repository name]
    #[arg(long, requires = "source", value_parser = parse_name_argument)]
    name: Option<String>,
}

impl Args {
    fn selection(&self) -> Selection {
        Selection(self.only.iter().cloned().collect())
    }

    fn to_pack_options(&self) -> PackOptions {
        PackOptions {
            only: self.selection(),
            force: self.force,
            update: self.pack.update,
            symlink: self.pack.link,
            placeholder_values: self.pack.set.clone(),
            git_reference: self.pack.reference.clone(),
            root: self.pack.root.clone(),
            name: self.pack.name.clone(),
        }
    }
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    if args.list {
        return list::run(ui, context, &args);
    }
    if git_hooks::is_selected(&args.only, args.source.as_deref(), args.scope.to_filter())? {
        git_hooks::run_install(ui, context, args.write_args, args.force)?;
        return Ok(Status::Success);
    }
    let target = select_target(&context.open_files()?, args.scope.to_filter());
    match args.source.as_deref() {
        Some(builtin::WORKFLOWS_PACK) => {
            workflows::run(ui, context, &args, &target, &args.selection())?
        }
        Some(source) => pack::run(ui, context, &args, &target, source)?,
        None if args.pack.update => return pack::run_pending(ui, context, &args, &target),
        None => return team::run(ui, context, &args, &target),
    }
    Ok(Status::Success)
}

/// Parses `NAME=VALUE`. The name may be written as it is in the pack, in angle brackets.
fn parse_placeholder_value(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => {
            Ok((name.trim_matches(['<', '>']).to_owned(), value.to_owned()))
        }
        _ => Err("write it as NAME=VALUE"),
    }
}

fn parse_name_argument(text: &str) -> Result<String, String> {
    parse_pack_name(text).map_err(|error| error.message)
}
