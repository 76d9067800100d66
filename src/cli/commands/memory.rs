//! `omos memory`.

use std::io::{self, IsTerminal, Read};

use serde_json::{Value, json};

use super::commit::{CommitState, commit_and_list_changes, commit_plan};
use crate::cli::args::WriteArgs;
use crate::cli::ui::{Line, Style, Ui};
use crate::cli::{Context, Status};
use crate::error::{Context as _, Result, ensure};
use crate::memory::{GLOBAL_PROJECT, MAX_TEXT_BYTES, Note, parse_name};
use crate::ops::memory::{
    NoteFilter, NoteList, add_note, list_neighbors, list_notes, load_notes, remove_notes,
    search_notes,
};

const DEFAULT_LIMIT: usize = 10;

/// Save and find notes that outlast a session
///
/// A note belongs to the current repository, whose worktrees share it, or is global. Agents use
/// these commands through the `memory` skill.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos memory add --type decision 'Sessions live in Redis db 1'
  omos memory search redis sessions
  omos memory show a1b2c3d4 --timeline")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Add(AddArgs),
    Search(SearchArgs),
    Show(ShowArgs),
    /// List the newest notes of this project, and the global ones
    #[command(after_help = "Examples:\n  omos memory list --type decision")]
    List(ListArgs),
    Rm(RemoveArgs),
}

/// Save a note with its secrets masked, and print its ID
#[derive(clap::Args)]
#[command(after_help = "Examples:
  omos memory add --type bugfix 'The worker hangs on an empty subject'
  omos memory add --global 'Answer in British English'")]
struct AddArgs {
    /// The note's text [default: read from stdin]
    #[arg(allow_hyphen_values = true)]
    text: Option<String>,
    /// The kind of note, such as decision, bugfix or config
    #[arg(long = "type", short = 't', value_name = "TYPE", default_value = "note", value_parser = parse_name)]
    note_type: String,
    #[command(flatten)]
    project_args: ProjectArgs,
    #[command(flatten)]
    write_args: WriteArgs,
}

/// Search the notes of this project and the global ones, best match first
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  omos memory search --all --type decision retry policy")]
struct SearchArgs {
    /// The words to look for
    #[arg(required = true)]
    query: Vec<String>,
    #[command(flatten)]
    list_args: ListArgs,
}

/// Print whole notes
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  omos memory show a1b2c3d4 --timeline")]
struct ShowArgs {
    /// The IDs of the notes, or their last parts
    #[arg(value_name = "ID", required = true, value_delimiter = ',')]
    ids: Vec<String>,
    /// Also list the notes of the same project that were written just before and after
    #[arg(long)]
    timeline: bool,
    /// Print the notes as JSON
    #[arg(long)]
    json: bool,
}

/// Delete notes
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  omos memory rm a1b2c3d4")]
struct RemoveArgs {
    /// The IDs of the notes, or their last parts
    #[arg(value_name = "ID", required = true, value_delimiter = ',')]
    ids: Vec<String>,
    #[command(flatten)]
    write_args: WriteArgs,
}

#[derive(clap::Args)]
struct ListArgs {
    #[command(flatten)]
    project_args: ProjectArgs,
    /// Cover every project
    #[arg(long, conflicts_with_all = ["project", "global"])]
    all: bool,
    /// Cover only notes of this type
    #[arg(long = "type", short = 't', value_name = "TYPE", value_parser = parse_name)]
    note_type: Option<String>,
    /// The maximum number of notes to print, or 0 for no limit [default: 10, or no limit for
    /// `list --json`]
    #[arg(long, short = 'n', value_name = "COUNT")]
    limit: Option<usize>,
    /// Print the notes as JSON, without their bodies
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
struct ProjectArgs {
    /// Use this project instead of the current one
    #[arg(long, short, value_name = "NAME", value_parser = parse_name)]
    project: Option<String>,
    /// Use the global notes, which every project sees
    #[arg(long, short, conflicts_with = "project")]
    global: bool,
}

impl ProjectArgs {
    fn selected_name(&self) -> Option<&str> {
        self.project
            .as_deref()
            .or(self.global.then_some(GLOBAL_PROJECT))
    }
}

impl ListArgs {
    /// `default_limit` applies without `--limit`. A limit of 0 is none.
    fn to_filter(&self, default_limit: usize) -> NoteFilter<'_> {
        NoteFilter {
            project: self.project_args.selected_name(),
            includes_all_projects: self.all,
            note_type: self.note_type.as_deref(),
            limit: match self.limit.unwrap_or(default_limit) {
                0 => usize::MAX,
                limit => limit,
            },
        }
    }
}

pub(super) fn run(ui: &Ui, context: &Context, args: Args) -> Result<Status> {
    match args.command {
        Command::Add(args) => run_add(ui, context, &args)?,
        Command::Search(SearchArgs { query, list_args }) => {
            let filter = list_args.to_filter(DEFAULT_LIMIT);
            let list = search_notes(&context.env, &filter, &query.join(" "))?;
            print_list(ui, context, &list, &list_args);
        }
        Command::Show(args) => run_show(ui, context, &args)?,
        Command::List(args) => {
            let filter = args.to_filter(if args.json { 0 } else { DEFAULT_LIMIT });
            print_list(ui, context, &list_notes(&context.env, &filter)?, &args);
        }
        Command::Rm(args) => {
            let mut plan = context.begin_empty_plan(args.write_args)?;
            remove_notes(&mut plan, &args.ids)?;
            commit_and_list_changes(ui, &plan, &format!("memory rm {}", args.ids.join(" ")))?;
        }
    }
    Ok(Status::Success)
}

fn run_add(ui: &Ui, context: &Context, args: &AddArgs) -> Result<()> {
    let text = match args.text.as_deref() {
        None | Some("-") => read_piped_text()?,
        Some(text) => {
            let is_flag = text.starts_with('-') && !text.contains(char::is_whitespace);
            ensure!(!is_flag, "unknown option `{text}`");
            text.to_owned()
        }
    };
    let mut plan = context.begin_empty_plan(args.write_args)?;
    let version = context.build_options(&plan.files).version;
    let note = add_note(
        &mut plan,
        version,
        args.project_args.selected_name(),
        &args.note_type,
        &text,
    )?;
    if commit_plan(ui, &plan, &format!("memory add {}", note.id))? == CommitState::Applied {
        ui.print_line(note.id);
    }
    if note.has_masked_secrets {
        ui.print_note(
            "a possible secret in the note is masked; `omos memory show` prints what is saved",
        );
    }
    Ok(())
}

/// Reads stdin, up to a little more than a note may have.
fn read_piped_text() -> Result<String> {
    ensure!(
        !io::stdin().is_terminal(),
        "give the note's text as an argument, or on stdin"
    );
    let mut bytes = Vec::new();
    io::stdin()
        .take(MAX_TEXT_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() > MAX_TEXT_BYTES {
        // The limit can fall inside a character, and the size is the error to report.
        return Ok(String::from_utf8_lossy(&bytes).into_owned());
    }
    String::from_utf8(bytes).context("the note is not UTF-8")
}

fn run_show(ui: &Ui, context: &Context, args: &ShowArgs) -> Result<()> {
    let mut documents = Vec::new();
    for (index, note) in load_notes(&context.env, &args.ids)?.iter().enumerate() {
        let neighbors = if args.timeline {
            list_neighbors(&context.env, note)?
        } else {
            Vec::new()
        };
        if args.json {
            let mut document = render_note_json(note);
            document["body"] = note.body.as_str().into();
            if args.timeline {
                document["timeline"] = neighbors.iter().map(render_note_json).collect();
            }
            documents.push(document);
            continue;
        }

        if index > 0 {
            ui.print_blank_line();
        }
        ui.print_line(format_heading(note));
        ui.print_multiline_text(&note.body);
        if args.timeline {
            ui.print_blank_line();
            print_summaries(ui, &neighbors);
        }
    }
    if args.json {
        ui.print_code_json(documents.into());
    }
    Ok(())
}

fn print_list(ui: &Ui, context: &Context, list: &NoteList, args: &ListArgs) {
    for (path, cause) in &list.failures {
        ui.print_warning(&format!(
            "skipped {}: {cause}",
            context.env.display_path(path)
        ));
    }
    let notes = &list.notes;
    let total_count = list.total_count;

    if args.json {
        ui.print_code_json(notes.iter().map(render_note_json).collect());
        return;
    }
    print_summaries(ui, notes);
    let kind = match &args.note_type {
        Some(note_type) => format!("note of the type `{note_type}`"),
        None => "note".to_owned(),
    };
    if total_count == 0 && args.all {
        ui.print_note(&format!("found no {kind}"));
    } else if total_count == 0 {
        let scope = match args.project_args.selected_name() {
            Some(name) => format!(" in the project `{name}`"),
            None => String::new(),
        };
        ui.print_note(&format!(
            "found no {kind}{scope}; --all covers every project"
        ));
    } else if notes.len() < total_count {
        ui.print_note(&format!(
            "these are {} of {total_count} notes; --limit shows more",
            notes.len()
        ));
    }
}

fn print_summaries(ui: &Ui, notes: &[Note]) {
    for note in notes {
        ui.print_line(
            format_heading(note)
                .with_text("  ")
                .with_code(&note.summary),
        );
    }
}

fn format_heading(note: &Note) -> Line {
    Line::styled(Style::Bold, &note.id).with_styled(
        Style::Dim,
        format!("  {}  {}", note.project, note.note_type),
    )
}

fn render_note_json(note: &Note) -> Value {
    json!({
        "id": note.id,
        "date": note.date,
        "project": note.project,
        "type": note.note_type,
        "summary": note.summary,
    })
}
