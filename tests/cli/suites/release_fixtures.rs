//! Opens a home that omos 0.1.0 wrote. `tests/fixtures/release-0.1.0/README.md` describes the
//! fixture.
//!
//! The loader is a frozen implementation of 0.1.0's hash and journal format, independent of the
//! library. If a test fails after a format change, add a migration to omos: do not adapt the loader
//! or the fixture.

#![cfg(unix)]

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Outcome, Sandbox, USER_CONFIG, USER_DIR, USER_OUTPUT};

const ROOT_PLACEHOLDER: &str = "/OMOS_FIXTURE_ROOT";
const JOURNAL_DIRECTORY: &str = "home/.local/state/omos/journal/";
const JOURNAL_ENTRY_COUNT: usize = 11;
const PERSONAL_PROJECT: &str = "home/code/personal";
const PERSONAL_OUTPUT: &str = "home/code/personal/opencode.json";
const PERSONAL_EXCLUDE_FILE: &str = "home/code/personal/.git/info/exclude";
const SHARED_PROJECT: &str = "home/code/shared";
const SHARED_OUTPUT: &str = "home/code/shared/opencode.json";
const PACK_REPOSITORY: &str = "home/packs/notes";
const PACK_COMMIT: &str = "00713b223b3492d9066e21abc0d4440827e1a755";
const PACK_AGENT: &str = "home/.config/opencode/agents/archivist.md";
const DISPLACED_COMMAND: &str = "home/.config/opencode/commands/changelog.md";
const BRIDGE_SCRIPT: &str = "home/.config/opencode/plugins/omos.js";

fn get_fixture_path(relative_path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures/release-0.1.0")
        .join(relative_path)
}

/// Reads `path` from the fixture's `original` or `snapshot` tree, in which `.git` is stored as
/// `dot-git`.
fn read_fixture_file(tree: &str, path: &str) -> String {
    let path = get_fixture_path(tree).join(path.replace("/.git/", "/dot-git/"));
    fs::read_to_string(&path)
        .unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
}

/// 0.1.0's hash: the first 8 bytes of the SHA-256 of `text`, in hexadecimal.
fn compute_hash(text: &str) -> String {
    let mut hash = String::new();
    for byte in &Sha256::digest(text)[..8] {
        hash.push_str(&format!("{byte:02x}"));
    }
    hash
}

/// A journal file of format 1: a line of JSON, then the previous content of each step that replaced
/// a regular file.
struct JournalEntry {
    header: Value,
    /// One element for each step of `header`, which is `None` if the step replaced no regular file.
    previous_contents: Vec<Option<String>>,
}

impl JournalEntry {
    fn parse(text: &str) -> Self {
        let (header_line, mut remainder) = text.split_once('\n').unwrap();
        let header: Value = serde_json::from_str(header_line).unwrap();
        let mut previous_contents = Vec::new();
        for step in header["steps"].as_array().unwrap() {
            let Some(length) = step["before"]["file"]["length"].as_u64() else {
                previous_contents.push(None);
                continue;
            };
            let content;
            (content, remainder) = remainder.split_at(length as usize);
            previous_contents.push(Some(content.to_owned()));
        }
        assert_eq!(
            remainder, "",
            "journal entry {} is longer than its steps declare",
            header["title"]
        );
        Self {
            header,
            previous_contents,
        }
    }
}

/// Rewrites the fixture's text to what 0.1.0 would have written under another root directory.
struct Relocator {
    root: String,
    /// Maps the hash of each text that contains the root to the hash of its relocated form.
    hashes: BTreeMap<String, String>,
}

impl Relocator {
    fn new(root: &Path) -> Self {
        let root = root.to_str().unwrap().to_owned();
        assert_eq!(
            json!(root).to_string(),
            format!("\"{root}\""),
            "the sandbox root must need no JSON escapes"
        );
        Self {
            root,
            hashes: BTreeMap::new(),
        }
    }

    /// Records a `text` whose hash may appear in a path or in a journal header.
    fn register_hash(&mut self, text: &str) {
        if text.contains(ROOT_PLACEHOLDER) {
            self.hashes.insert(
                compute_hash(text),
                compute_hash(&text.replace(ROOT_PLACEHOLDER, &self.root)),
            );
        }
    }

    fn relocate_text(&self, text: &str) -> String {
        let mut relocated = text.replace(ROOT_PLACEHOLDER, &self.root);
        for (stored_hash, relocated_hash) in &self.hashes {
            relocated = relocated.replace(stored_hash, relocated_hash);
        }
        relocated
    }

    /// Also recomputes the byte length of each previous content.
    fn relocate_journal_entry(&self, text: &str) -> String {
        let JournalEntry {
            mut header,
            previous_contents,
        } = JournalEntry::parse(text);
        let mut body = String::new();
        for (step_index, content) in previous_contents.iter().enumerate() {
            if let Some(content) = content {
                let content = self.relocate_text(content);
                header["steps"][step_index]["before"]["file"]["length"] = content.len().into();
                body.push_str(&content);
            }
        }
        format!("{}\n{body}", self.relocate_text(&header.to_string()))
    }
}

enum SnapshotContent {
    Directory,
    File(String),
    Symlink(String),
}

/// One row of `snapshot.tsv`.
struct SnapshotEntry {
    path: String,
    mode: u32,
    content: SnapshotContent,
}

fn read_snapshot() -> Vec<SnapshotEntry> {
    let mut entries = Vec::new();
    for row in fs::read_to_string(get_fixture_path("snapshot.tsv"))
        .unwrap()
        .lines()
    {
        let columns: Vec<_> = row.split('\t').collect();
        let content = match columns[..] {
            ["d", _, _] => SnapshotContent::Directory,
            ["f", _, path] => SnapshotContent::File(read_fixture_file("snapshot", path)),
            ["l", _, _, target] => SnapshotContent::Symlink(target.to_owned()),
            _ => panic!("invalid row in snapshot.tsv: {row:?}"),
        };
        let mode = u32::from_str_radix(columns[1], 8).unwrap();
        entries.push(SnapshotEntry {
            path: columns[2].to_owned(),
            mode,
            content,
        });
    }
    entries
}

fn build_relocator(root: &Path, snapshot: &[SnapshotEntry]) -> Relocator {
    let mut relocator = Relocator::new(root);
    // The state directory of a pack is named by the hash of the absolute path of its config
    // directory.
    relocator.register_hash(&format!("{ROOT_PLACEHOLDER}/{USER_DIR}"));
    // The `after` hash of a journal step covers either a current file or a previous content in a
    // later entry.
    for entry in snapshot {
        match &entry.content {
            SnapshotContent::Directory => {}
            SnapshotContent::Symlink(target) => {
                relocator.register_hash(&format!("link to {target}"))
            }
            SnapshotContent::File(text) if entry.path.starts_with(JOURNAL_DIRECTORY) => {
                for content in JournalEntry::parse(text).previous_contents.iter().flatten() {
                    relocator.register_hash(content);
                }
            }
            SnapshotContent::File(text) => relocator.register_hash(text),
        }
    }
    relocator
}

/// Creates the Git repositories as `generate.sh` did, so that the pack has the commit that
/// `omos.lock` records.
fn create_repositories(sandbox: &mut Sandbox) {
    for repository in [PERSONAL_PROJECT, SHARED_PROJECT, PACK_REPOSITORY] {
        sandbox.run_git(repository, &["init", "--template=", "--object-format=sha1"]);
    }
    sandbox
        .set_var("GIT_AUTHOR_DATE", "2026-01-01T00:00:00Z")
        .set_var("GIT_COMMITTER_DATE", "2026-01-01T00:00:00Z");
    assert_eq!(commit_pack(sandbox, "Add the pack"), PACK_COMMIT);
}

/// Returns the ID of the new commit.
fn commit_pack(sandbox: &Sandbox, message: &str) -> String {
    sandbox.run_git(PACK_REPOSITORY, &["add", "--all"]);
    sandbox.run_git(
        PACK_REPOSITORY,
        &["commit", "--no-gpg-sign", "--message", message],
    );
    sandbox
        .run_git(PACK_REPOSITORY, &["rev-parse", "HEAD"])
        .trim()
        .to_owned()
}

/// Returns a sandbox that holds the home as 0.1.0 left it, with the home as its working directory.
pub fn load_release_home() -> Sandbox {
    let mut sandbox = Sandbox::new();
    let snapshot = read_snapshot();
    let relocator = build_relocator(&sandbox.root, &snapshot);
    for entry in &snapshot {
        let path = relocator.relocate_text(&entry.path);
        match &entry.content {
            SnapshotContent::Directory => fs::create_dir_all(sandbox.path(&path)).unwrap(),
            SnapshotContent::File(text) if path.starts_with(JOURNAL_DIRECTORY) => {
                sandbox.write(&path, relocator.relocate_journal_entry(text));
            }
            SnapshotContent::File(text) => {
                sandbox.write(&path, relocator.relocate_text(text));
            }
            SnapshotContent::Symlink(target) => {
                sandbox.create_symlink(&path, relocator.relocate_text(target));
                continue;
            }
        }
        fs::set_permissions(sandbox.path(&path), fs::Permissions::from_mode(entry.mode)).unwrap();
    }
    // The state file `binary` names this path, where an upgrade replaces the executable.
    sandbox.create_symlink("bin/omos", env!("CARGO_BIN_EXE_omos"));
    create_repositories(&mut sandbox);
    sandbox.set_cwd("home");
    sandbox
}

/// Returns the journal entries of a newly loaded home, newest first.
fn read_journal(sandbox: &Sandbox) -> Vec<JournalEntry> {
    let mut entries = Vec::new();
    for number in (1..=JOURNAL_ENTRY_COUNT).rev() {
        entries.push(JournalEntry::parse(
            &sandbox.read(&format!("{JOURNAL_DIRECTORY}{number:08}")),
        ));
    }
    entries
}

/// Parses an `opencode.json` whose only comments are whole lines.
fn read_output(sandbox: &Sandbox, path: &str) -> Value {
    let text = sandbox.read(path);
    let json_lines: Vec<_> = text
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"))
        .collect();
    serde_json::from_str(&json_lines.join("\n"))
        .unwrap_or_else(|error| panic!("{path}: {error}\n{text}"))
}

/// Returns the files and symlinks under `directory` by relative path, without omos's state and
/// Git's internal files.
fn read_user_files(directory: &Path) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    let mut pending_directories = vec![directory.to_owned()];
    while let Some(current_directory) = pending_directories.pop() {
        for entry in fs::read_dir(current_directory).unwrap() {
            let path = entry.unwrap().path();
            let name = path
                .strip_prefix(directory)
                .unwrap()
                .to_str()
                .unwrap()
                .replace("/dot-git/", "/.git/");
            if name == ".local" || (name.contains("/.git/") && !name.contains("/.git/info")) {
                continue;
            }
            if let Ok(target) = fs::read_link(&path) {
                files.insert(name, format!("symlink to {}", target.display()));
            } else if path.is_dir() {
                pending_directories.push(path);
            } else {
                files.insert(name, fs::read_to_string(&path).unwrap());
            }
        }
    }
    files
}

#[track_caller]
fn find_pack(sandbox: &Sandbox, name: &str) -> Option<Value> {
    let packs = sandbox
        .run_ok(&["install", "--list", "--json"])
        .parse_json();
    packs
        .as_array()
        .unwrap()
        .iter()
        .find(|pack| pack["name"] == name)
        .cloned()
}

#[track_caller]
fn assert_original_content(sandbox: &Sandbox, path: &str) {
    assert_eq!(
        sandbox.read(path),
        read_fixture_file("original", path),
        "{path} differs from the original"
    );
}

/// Accepts exit status 1, because a later release may generate other content and report 0.1.0's as
/// stale.
#[track_caller]
fn assert_lockfile_recognized(outcome: &Outcome) {
    assert!(matches!(outcome.status, 0 | 1), "{outcome}");
    for code in ["broken-ledger", "modified-output"] {
        assert!(
            !outcome.to_string().contains(code),
            "unexpected diagnostic {code}:\n{outcome}"
        );
    }
}

#[track_caller]
fn assert_user_fields_preserved(sandbox: &Sandbox) {
    let output = read_output(sandbox, USER_OUTPUT);
    assert_eq!(output["username"], "fixture-user");
    assert_eq!(output["agent"]["oracle"]["temperature"], 0.3);
    assert_eq!(output["agent"]["fixer"]["permission"]["webfetch"], "deny");
    assert_eq!(output["permission"]["bash"]["terraform destroy *"], "deny");
    assert!(
        sandbox
            .read(USER_OUTPUT)
            .contains("// The user wrote this comment and every field below.")
    );
}

/// Uninstalls everything. A generated field that omos misclassified as user-defined would remain in
/// an output.
#[track_caller]
fn assert_uninstall_restores_outputs(sandbox: &mut Sandbox) {
    sandbox
        .set_cwd(SHARED_PROJECT)
        .run_ok(&["uninstall", "--project"]);
    sandbox.set_cwd("home");
    sandbox.run_ok(&["uninstall", "notes"]);
    sandbox.run_ok(&["uninstall", "linked"]);
    sandbox.run_ok(&["uninstall"]);
    assert_original_content(sandbox, USER_OUTPUT);
    assert_original_content(sandbox, SHARED_OUTPUT);
    assert!(!sandbox.exists(PERSONAL_OUTPUT));
}

#[test]
fn explain_release_home_reports_stored_settings() {
    let mut sandbox = load_release_home();
    let team = sandbox.run_ok(&["explain", "--json"]).parse_json();
    assert_eq!(team["mode"], "native");
    assert_eq!(team["preset"], "resilient");
    assert_eq!(team["profiles"][0]["name"], "careful");
    assert_eq!(team["agents"]["oracle"]["model"], "acme/large");
    assert_eq!(
        team["agents"]["oracle"]["fallbacks"][0]["id"],
        "other/large"
    );
    assert_eq!(
        team["agents"]["oracle"]["fields"]["temperature"]["value"],
        0.3
    );
    assert_eq!(team["agents"]["fixer"]["model"], "acme/small");
    assert_eq!(team["agents"]["archivist"]["mode"], "subagent");

    let project_team = sandbox
        .set_cwd(PERSONAL_PROJECT)
        .run_ok(&["explain", "--json"])
        .parse_json();
    assert_eq!(project_team["agents"]["fixer"]["model"], "acme/project");
}

#[test]
fn install_list_release_home_reports_unmodified_packs() {
    let sandbox = load_release_home();
    for name in ["built-in", "linked", "notes"] {
        let pack = find_pack(&sandbox, name).unwrap_or_else(|| panic!("pack {name} is not listed"));
        assert_eq!(pack["edited"], json!([]), "{pack}");
        assert_eq!(pack["missing"], json!([]), "{pack}");
    }
    assert_eq!(find_pack(&sandbox, "linked").unwrap()["link"], true);

    let pack = find_pack(&sandbox, "notes").unwrap();
    assert_eq!(pack["source"], "file://~/packs/notes");
    assert_eq!(pack["ref"], "main");
    assert_eq!(pack["commit"], PACK_COMMIT);
    for name in ["archivist", "changelog", "note-taking", "notes"] {
        assert!(
            pack["holds"].to_string().contains(&format!("\"{name}\"")),
            "{name} is not in {pack}"
        );
    }
}

#[test]
fn undo_list_release_journal_reports_every_entry() {
    let sandbox = load_release_home();
    let journal = read_journal(&sandbox);
    let listed_entries = sandbox.run_ok(&["undo", "--list", "--json"]).parse_json();
    assert_eq!(
        listed_entries.as_array().unwrap().len(),
        JOURNAL_ENTRY_COUNT
    );
    for (index, entry) in journal.iter().enumerate() {
        assert_eq!(listed_entries[index]["command"], entry.header["title"]);
        assert_eq!(listed_entries[index]["time"], entry.header["time"]);
        assert_eq!(
            listed_entries[index]["files"][0],
            entry.header["steps"][0]["path"]
        );
    }
}

#[test]
fn read_only_commands_release_home_recognize_lockfiles() {
    let mut sandbox = load_release_home();
    let files_before = read_user_files(&sandbox.path("home"));
    for directory in ["home", PERSONAL_PROJECT, SHARED_PROJECT] {
        sandbox.set_cwd(directory);
        let doctor_outcome = sandbox.run(&["doctor", "--json"]);
        assert!(doctor_outcome.parse_json().is_object());
        assert_lockfile_recognized(&doctor_outcome);
        assert_lockfile_recognized(&sandbox.run(&["resolve", "--check"]));
    }
    assert_eq!(read_user_files(&sandbox.path("home")), files_before);
}

#[test]
fn resolve_write_release_home_preserves_ownership() {
    for host in ["v1", "v2"] {
        let mut sandbox = load_release_home();
        for directory in ["home", PERSONAL_PROJECT, SHARED_PROJECT] {
            sandbox.set_cwd(directory);
            assert_lockfile_recognized(&sandbox.run_ok(&["--host", host, "resolve", "--write"]));
            sandbox.run_ok(&["--host", host, "resolve", "--check"]);
            assert_lockfile_recognized(&sandbox.run_ok(&["--host", host, "doctor", "--json"]));
        }
        assert_user_fields_preserved(&sandbox);
        assert_eq!(
            read_output(&sandbox, USER_OUTPUT)["mcp"]["notes"]["environment"]["NOTEBOOK"],
            "fixture-notebook"
        );
        assert_eq!(
            read_output(&sandbox, PERSONAL_OUTPUT)["agent"]["fixer"]["model"],
            "acme/project"
        );
        assert_uninstall_restores_outputs(&mut sandbox);
    }
}

/// The new config cannot produce the stored values, so only the hashes in `omos.lock` identify them
/// as generated.
#[test]
fn resolve_write_changed_config_replaces_generated_fields() {
    let mut sandbox = load_release_home();
    let config =
        json!({"agents": {"oracle": {"model": "changed/oracle", "prompt": "Changed prompt."}}});
    sandbox.write(USER_CONFIG, config.to_string());
    sandbox.write(
        &format!("{PERSONAL_PROJECT}/.opencode/oh-my-opencode-slim.jsonc"),
        json!({"agents": {"fixer": {"model": "changed/fixer"}}}).to_string(),
    );
    sandbox.run(&["resolve", "--check"]).assert_status(1);

    // The working directory is outside the project, which omos finds through `projects.json`.
    assert_lockfile_recognized(&sandbox.run_ok(&["resolve", "--write"]));
    sandbox.run_ok(&["resolve", "--check"]);
    let oracle = &read_output(&sandbox, USER_OUTPUT)["agent"]["oracle"];
    assert_eq!(oracle["model"], "changed/oracle");
    assert!(
        oracle["prompt"]
            .as_str()
            .unwrap()
            .contains("Changed prompt."),
        "{oracle}"
    );
    assert_eq!(
        read_output(&sandbox, PERSONAL_OUTPUT)["agent"]["fixer"]["model"],
        "changed/fixer"
    );
    assert_user_fields_preserved(&sandbox);
    assert_uninstall_restores_outputs(&mut sandbox);
}

#[test]
fn undo_every_release_entry_restores_original_bytes() {
    let sandbox = load_release_home();
    for entry in read_journal(&sandbox) {
        sandbox.run_ok(&["undo"]);
        for (step_index, expected_content) in entry.previous_contents.iter().enumerate() {
            let step = &entry.header["steps"][step_index];
            let path = Path::new(step["real"].as_str().unwrap());
            let context = format!("{} after undoing {}", path.display(), entry.header["title"]);
            if let Some(expected_content) = expected_content {
                assert_eq!(
                    &fs::read_to_string(path).unwrap(),
                    expected_content,
                    "{context}"
                );
                let mode = path.metadata().unwrap().permissions().mode() & 0o7777;
                assert_eq!(step["before"]["file"]["mode"], mode, "{context}");
            } else {
                assert!(
                    path.symlink_metadata().is_err(),
                    "expected no file at {context}"
                );
            }
        }
    }
    assert_eq!(
        sandbox.run_ok(&["undo", "--list", "--json"]).parse_json(),
        json!([])
    );
    assert_eq!(
        read_user_files(&sandbox.path("home")),
        read_user_files(&get_fixture_path("original/home"))
    );
    assert!(!sandbox.exists(&format!("{USER_DIR}/skills")));
}

#[test]
fn undo_after_new_change_continues_into_release_journal() {
    let sandbox = load_release_home();
    let files_before = read_user_files(&sandbox.path("home"));
    sandbox.run_ok(&["preset", "apply", "default"]);
    sandbox.run_ok(&["undo"]);
    assert_eq!(read_user_files(&sandbox.path("home")), files_before);
    sandbox.run_ok(&["undo"]);
    assert!(!sandbox.exists(PERSONAL_OUTPUT));
}

#[test]
fn pack_update_new_commit_reuses_stored_value_and_keeps_backup() {
    let sandbox = load_release_home();
    let agent_source = format!("{PACK_REPOSITORY}/opencode/agents/archivist.md");
    let config_source = format!("{PACK_REPOSITORY}/opencode/opencode.json");
    sandbox.write(
        &agent_source,
        sandbox.read(&agent_source) + "Name the note's date.\n",
    );
    sandbox.write(
        &config_source,
        sandbox
            .read(&config_source)
            .replace("notes-server", "updated-server"),
    );
    let new_commit = commit_pack(&sandbox, "Update the pack");

    sandbox.run_ok(&["install", "notes", "--update", "--yes"]);
    assert_eq!(find_pack(&sandbox, "notes").unwrap()["commit"], new_commit);
    assert_eq!(sandbox.read(PACK_AGENT), sandbox.read(&agent_source));
    let output = read_output(&sandbox, USER_OUTPUT);
    assert_eq!(output["mcp"]["notes"]["command"], json!(["updated-server"]));
    assert_eq!(
        output["mcp"]["notes"]["environment"]["NOTEBOOK"],
        "fixture-notebook"
    );
    assert_eq!(output["instructions"].as_array().unwrap().len(), 1);
    assert_user_fields_preserved(&sandbox);

    sandbox.run_ok(&["uninstall", "notes"]);
    assert_original_content(&sandbox, DISPLACED_COMMAND);
}

#[test]
fn pack_update_linked_pack_keeps_stored_selection() {
    let sandbox = load_release_home();
    sandbox.run_ok(&["install", "linked", "--update", "--yes"]);
    assert!(
        sandbox
            .path(&format!("{USER_DIR}/commands/standup.md"))
            .is_symlink()
    );
    assert!(!sandbox.exists(&format!("{USER_DIR}/commands/excluded.md")));
}

#[test]
fn pack_restore_missing_file_uses_recorded_commit() {
    let sandbox = load_release_home();
    let expected_agent = sandbox.read(PACK_AGENT);
    sandbox.write(
        &format!("{PACK_REPOSITORY}/opencode/agents/archivist.md"),
        format!("{expected_agent}Newer.\n"),
    );
    commit_pack(&sandbox, "Update the pack");
    fs::remove_file(sandbox.path(PACK_AGENT)).unwrap();

    sandbox.run_ok(&["install", "notes", "--yes"]);
    assert_eq!(sandbox.read(PACK_AGENT), expected_agent);
}

#[test]
fn pack_uninstall_release_pack_restores_displaced_file() {
    let sandbox = load_release_home();
    sandbox.run_ok(&["uninstall", "notes"]);
    assert_eq!(find_pack(&sandbox, "notes"), None);
    assert_original_content(&sandbox, DISPLACED_COMMAND);
    for path in [
        "agents/archivist.md",
        "skills/note-taking",
        "notes-style.md",
    ] {
        assert!(
            !sandbox.exists(&format!("{USER_DIR}/{path}")),
            "{path} was not removed"
        );
    }
    let output = read_output(&sandbox, USER_OUTPUT);
    assert_eq!(output["mcp"].get("notes"), None);
    // `found_empty` records that this list and this directory existed before the pack.
    assert_eq!(output["instructions"], json!([]));
    assert!(sandbox.exists(&format!("{USER_DIR}/agents")));
    assert_user_fields_preserved(&sandbox);
}

#[test]
fn install_release_home_upgrades_bridge_and_built_in_files() {
    let sandbox = load_release_home();
    sandbox.run_ok(&["install", "--yes"]);
    let new_sandbox = Sandbox::new();
    new_sandbox.run_ok(&["install", "--yes"]);
    assert!(
        sandbox.read(BRIDGE_SCRIPT) == new_sandbox.read(BRIDGE_SCRIPT),
        "{BRIDGE_SCRIPT} was not upgraded"
    );
    assert_eq!(
        find_pack(&sandbox, "built-in").unwrap()["edited"],
        json!([])
    );
    sandbox.run_ok(&["resolve", "--check"]);
}

#[test]
fn team_uninstall_release_home_removes_project_output_and_exclusion() {
    let sandbox = load_release_home();
    sandbox.run_ok(&["uninstall"]);
    for path in [
        PERSONAL_OUTPUT,
        &format!("{PERSONAL_PROJECT}/omos.lock"),
        BRIDGE_SCRIPT,
    ] {
        assert!(!sandbox.exists(path), "{path} was not removed");
    }
    for path in [
        "commands/deepwork.md",
        "commands/reflect.md",
        "skills/simplify",
        "skills/requesting-code-review",
    ] {
        assert!(
            !sandbox.exists(&format!("{USER_DIR}/{path}")),
            "{path} was not removed"
        );
    }
    assert_original_content(&sandbox, PERSONAL_EXCLUDE_FILE);
    assert_eq!(
        read_output(&sandbox, USER_OUTPUT)["agent"].get("orchestrator"),
        None
    );
    assert_user_fields_preserved(&sandbox);
    // The edited starter config, the shared output and the packs are outside the scope of this
    // command.
    for path in [USER_CONFIG, SHARED_OUTPUT, PACK_AGENT] {
        assert_eq!(
            sandbox.read(path),
            read_fixture_file("snapshot", path),
            "{path} was changed"
        );
    }
}

#[test]
fn team_uninstall_shared_project_removes_starter_and_keeps_output_file() {
    let mut sandbox = load_release_home();
    sandbox
        .set_cwd(SHARED_PROJECT)
        .run_ok(&["uninstall", "--project"]);
    assert_original_content(&sandbox, SHARED_OUTPUT);
    for path in ["omos.lock", ".opencode/oh-my-opencode-slim.jsonc"] {
        assert!(
            !sandbox.exists(&format!("{SHARED_PROJECT}/{path}")),
            "{path} was not removed"
        );
    }
}
