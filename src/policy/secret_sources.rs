//! Collects the secrets that the project, the user's files and the environment hold.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use crate::config::FileKind;
use crate::env::Env;
use crate::git::{self, RepositoryFile};
use crate::guard::{is_dotenv_file, is_key_file, is_template_file, list_home_credential_paths};
use crate::host::{Host, SourceFormat};
use crate::redact::{self, KnownSecrets};
use crate::syntax::Node;

const MAX_SOURCE_BYTES: u64 = 1 << 20;
/// The limits on the search for a project's secrets, which runs for each tool call.
const MAX_DIRECTORIES: usize = 2000;
const MAX_DEPTH: usize = 4;
const MAX_FILES_PER_KIND: usize = 256;
#[rustfmt::skip]
const SKIPPED_DIRECTORIES: &[&str] = &[
    ".git", "node_modules", "target", "vendor", "dist", "build", ".next", ".venv", "venv",
    "__pycache__", ".cache", ".cargo", ".rustup", ".npm", ".local", "Library",
];
/// The keys of OpenCode's config under which any random string is a credential.
const CREDENTIAL_SECTIONS: &[&str] = &["headers", "environment", "command"];

/// Loads every source for which `is_readable` is false: what the user lets agents read is no secret.
pub(super) fn collect_secrets(
    env: &Env,
    host: &Host,
    is_readable: impl Fn(&Path) -> bool,
) -> KnownSecrets {
    let mut secrets = KnownSecrets::default();
    let read_source = |path: &Path| read_small_file(path).filter(|_| !is_readable(path));

    let project_files = find_project_files(env);
    for path in project_files.dotenv_paths {
        match read_source(&path) {
            Some(text) if is_template_file(&get_file_name(&path)) => secrets.add_template(&text),
            Some(text) => secrets.add_dotenv(&text),
            None => {}
        }
    }
    for (name, value) in env.iter_vars() {
        secrets.add_setting(name, value);
    }
    for path in list_credential_files(env) {
        if let Some(text) = read_source(&path) {
            secrets.add_credential_file(&get_file_name(&path), &text);
        }
    }

    for path in project_files.sensitive_paths {
        secrets.add_sensitive_file(&read_source(&path).unwrap_or_default());
    }

    for file in host.files.iter().filter(|file| !is_readable(&file.path)) {
        if matches!(file.format, SourceFormat::Json) {
            add_host_config(&mut secrets, &file.root);
            secrets.add_config(&read_small_file(&file.path).unwrap_or_default());
        }
    }
    for text in list_team_files(env)
        .iter()
        .filter_map(|path| read_source(path))
    {
        secrets.add_config(&text);
    }
    secrets
}

/// Adds the secrets in `root`, whose `{env:}` and `{file:}` references are already expanded.
fn add_host_config(secrets: &mut KnownSecrets, root: &Node) {
    root.walk(&mut |path, node| {
        let (Some(key), Some(value)) = (path.last(), node.as_str()) else {
            return;
        };
        let is_in_credential_section = path
            .iter()
            .any(|key| CREDENTIAL_SECTIONS.contains(&key.as_str()));
        if path.first().is_some_and(|section| section == "mcp")
            && is_in_credential_section
            && redact::is_pasted_key(value)
            && !value.contains(['/', '.'])
        {
            secrets.add_setting("mcp-token", value);
        } else if !matches!(
            key.as_str(),
            "prompt" | "system" | "template" | "description"
        ) {
            secrets.add_setting(key, value);
        }
    });
}

/// The files with secrets below the working directory and its repository, nearest first.
struct ProjectFiles {
    /// The `.env` files and their templates, after the user's own.
    dotenv_paths: Vec<PathBuf>,
    /// The files that may hold a private key or a deployment's secrets.
    sensitive_paths: Vec<PathBuf>,
}

fn find_project_files(env: &Env) -> ProjectFiles {
    let mut dotenv_paths = vec![env.home.join(".env"), env.config_dir().join(".env")];
    let mut sensitive_paths = Vec::new();
    let mut queue = VecDeque::from([(env.cwd.clone(), 0)]);
    if let Some(root) = git::find_root(&env.cwd) {
        let ancestors = env
            .cwd
            .ancestors()
            .skip(1)
            .take_while(|path| path.starts_with(root));
        queue.extend(ancestors.map(|path| (path.to_owned(), 0)));
        // A linked worktree lacks the ignored files, whose secrets still belong to the project.
        let git_entry = RepositoryFile::locate_in_work_tree(&root.join(".git"));
        let main_work_tree = git_entry.and_then(|entry| entry.find_main_work_tree());
        queue.extend(main_work_tree.map(|path| (path, 0)));
    }

    for _ in 0..MAX_DIRECTORIES {
        let Some((directory, depth)) = queue.pop_front() else {
            break;
        };
        for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let name = name.to_string_lossy();
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                if is_dotenv_file(&name) {
                    dotenv_paths.push(entry.path());
                } else if is_key_file(&name) {
                    sensitive_paths.push(entry.path());
                }
            } else if depth < MAX_DEPTH
                && !SKIPPED_DIRECTORIES.contains(&&*name)
                && !env.cwd.starts_with(entry.path())
            {
                queue.push_back((entry.path(), depth + 1));
            }
        }
    }
    dotenv_paths.truncate(MAX_FILES_PER_KIND);
    sensitive_paths.truncate(MAX_FILES_PER_KIND);
    ProjectFiles {
        dotenv_paths,
        sensitive_paths,
    }
}

/// Returns the paths at which well-known credential files may exist.
fn list_credential_files(env: &Env) -> Vec<PathBuf> {
    let mut paths: Vec<_> = list_home_credential_paths()
        .filter(|path| !is_dotenv_file(path))
        .map(|path| env.home.join(path))
        .collect();
    for name in ["auth.json", "mcp-auth.json"] {
        paths.push(env.data_home().join("opencode").join(name));
    }
    paths.extend([".npmrc", "config/master.key"].map(|path| env.cwd.join(path)));

    for entry in fs::read_dir(env.home.join(".ssh"))
        .into_iter()
        .flatten()
        .flatten()
    {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_public = name.ends_with(".pub")
            || [
                "known_hosts",
                "authorized_keys",
                "allowed_signers",
                "config",
            ]
            .iter()
            .any(|prefix| name.starts_with(prefix));
        paths.extend((!is_public).then(|| entry.path()));
    }
    paths
}

/// Returns the paths at which the user's and the project's team config and settings may exist.
fn list_team_files(env: &Env) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for directory in [env.config_dir(), env.cwd.join(".opencode")] {
        for kind in [FileKind::Plugin, FileKind::Settings] {
            paths.extend(kind.file_names().map(|name| directory.join(name)));
        }
    }
    paths
}

/// Reads a regular file. Invalid UTF-8 is replaced, so that it does not hide the other lines.
fn read_small_file(path: &Path) -> Option<String> {
    let metadata = fs::metadata(path).ok()?;
    if !metadata.is_file() || metadata.len() > MAX_SOURCE_BYTES {
        return None;
    }
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}

fn get_file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
