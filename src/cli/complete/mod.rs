//! Dynamic shell completion: the registration scripts, and the candidates for each argument.

mod models;

use std::ffi::OsString;
use std::sync::OnceLock;

use clap_complete::env::Shells;
use clap_complete::{CompleteEnv, CompletionCandidate};

use crate::config::profile;
use crate::config::schema::{ObjectSchema, PLUGIN, SETTINGS};
use crate::doctor;
use crate::env::Env;
use crate::fs::OverlayFs;
use crate::host::{ACTIONS, DetectionMode, Version};
use crate::marketplace::PackageStore;
use crate::ops::install::list_pack_names;
use crate::resolve::{Resolution, ResolveOptions, detect_version};

pub(super) use models::{
    complete_assignment, complete_config_value, complete_model, complete_replacement,
    list_providers,
};

/// The completion script sets this variable to the shell's name when it requests candidates.
const COMPLETE_VARIABLE: &str = "OMOS_COMPLETE";

/// When zsh loads the script from `fpath`, the script itself must answer the first request.
const ZSH_AUTOLOAD_CALL: &str = "
if [[ $funcstack[1] == _omos ]]; then
    _clap_dynamic_completer_omos
fi
";

/// The value of [`COMPLETE_VARIABLE`], which clap unsets before it calls the completers.
static REQUESTING_SHELL: OnceLock<OsString> = OnceLock::new();

/// Returns the completion script for `shell`, or `None` if the shell is not supported. The script
/// calls `omos` by name, so that it works for every install.
pub(crate) fn generate_completion_script(shell: &str) -> Option<String> {
    // clap's script for Bash fails inside quotes and after `:` or `=`.
    if shell == "bash" {
        return Some(include_str!("omos.bash").to_owned());
    }

    let mut script = Vec::new();
    Shells::builtins()
        .completer(shell)?
        .write_registration(COMPLETE_VARIABLE, "omos", "omos", "omos", &mut script)
        .ok()?;
    if shell == "zsh" {
        script.extend(ZSH_AUTOLOAD_CALL.as_bytes());
    }
    String::from_utf8(script).ok()
}

/// Prints the candidates and returns true if a shell is requesting completions.
#[expect(clippy::disallowed_methods, reason = "runs before `Env` exists")]
pub(super) fn handle_completion_request(build_command: fn() -> clap::Command) -> bool {
    let Some(shell) = std::env::var_os(COMPLETE_VARIABLE) else {
        return false;
    };
    REQUESTING_SHELL.get_or_init(|| shell);

    let current_directory = std::env::current_dir().ok();
    CompleteEnv::with_factory(build_command)
        .var(COMPLETE_VARIABLE)
        .try_complete(std::env::args_os(), current_directory.as_deref())
        .unwrap_or_else(|error| error.exit())
}

pub(super) fn list_presets() -> Vec<CompletionCandidate> {
    build_candidates(|files| {
        let config = resolve_current_directory(files).config;
        config.preset_names().map(str::to_owned).collect()
    })
}

pub(super) fn list_profiles() -> Vec<CompletionCandidate> {
    build_candidates(|files| {
        let resolution = resolve_current_directory(files);
        let definitions =
            profile::load_definitions(files, &resolution.search_scope, &resolution.settings.layers);
        let names = definitions
            .keys()
            .map(String::as_str)
            .chain([profile::NO_PROFILE]);
        names.map(str::to_owned).collect()
    })
}

pub(super) fn list_agents() -> Vec<CompletionCandidate> {
    build_candidates(|files| {
        let resolution = resolve_current_directory(files);
        let agents = resolution
            .agents()
            .values()
            .filter(|agent| agent.is_enabled());
        agents.map(|agent| agent.name.clone()).collect()
    })
}

pub(super) fn list_packs() -> Vec<CompletionCandidate> {
    build_candidates(list_pack_names)
}

pub(super) fn list_packages() -> Vec<CompletionCandidate> {
    build_candidates(|files| {
        let ids = PackageStore::open(files)
            .map(|store| store.list_ids())
            .unwrap_or_default();
        ids.iter().map(ToString::to_string).collect::<Vec<_>>()
    })
}

pub(super) fn list_host_versions() -> Vec<CompletionCandidate> {
    let names = Version::ALL.map(Version::to_exact_string);
    names.map(CompletionCandidate::new).into()
}

pub(super) fn list_actions() -> Vec<CompletionCandidate> {
    ACTIONS.iter().map(CompletionCandidate::new).collect()
}

pub(super) fn list_checks() -> Vec<CompletionCandidate> {
    doctor::iter_checks()
        .map(|check| CompletionCandidate::new(check.name).help(Some(check.summary.into())))
        .collect()
}

pub(super) fn list_config_keys() -> Vec<CompletionCandidate> {
    let mut candidates = Vec::new();
    collect_schema_keys(&PLUGIN, "", &mut candidates);
    collect_schema_keys(&SETTINGS, "", &mut candidates);
    candidates
}

/// Appends each key of `schema` and of its nested objects to `candidates`, with `prefix` in front.
fn collect_schema_keys(
    schema: &ObjectSchema,
    prefix: &str,
    candidates: &mut Vec<CompletionCandidate>,
) {
    for field in schema.fields.iter().filter(|field| field.name != "$schema") {
        let key = format!("{prefix}{}", field.name);
        candidates.push(CompletionCandidate::new(&key).help(Some(field.description.into())));
        if let Some(nested_schema) = field.value_type.as_object_schema() {
            collect_schema_keys(nested_schema, &format!("{key}."), candidates);
        }
    }
}

fn resolve_current_directory(files: &OverlayFs) -> Resolution {
    let (version, _) = detect_version(files, DetectionMode::InspectOnly);
    Resolution::load_for_cwd(files, &ResolveOptions::new(version))
}

/// Converts the names that `load_names` reads from the user's files into candidates. Names with
/// control characters are dropped.
fn build_candidates(
    load_names: impl FnOnce(&OverlayFs) -> Vec<String>,
) -> Vec<CompletionCandidate> {
    let Ok(env) = Env::from_process(None) else {
        return Vec::new();
    };
    load_names(&OverlayFs::new(&env))
        .into_iter()
        .filter(|name| !name.contains(char::is_control))
        .map(|name| CompletionCandidate::new(escape_for_shell(name)))
        .collect()
}

/// Escapes `name` for clap's scripts for PowerShell and for Bash, which users of 0.1.0 have saved.
/// They insert a candidate into the command line unquoted, and a cloned project can choose the name.
fn escape_for_shell(name: String) -> String {
    let escape_character = match REQUESTING_SHELL.get().and_then(|shell| shell.to_str()) {
        Some("bash") => '\\',
        Some("powershell") => '`',
        _ => return name,
    };
    let mut escaped = String::new();
    for character in name.chars() {
        if !character.is_alphanumeric() && !"-_./+".contains(character) {
            escaped.push(escape_character);
        }
        escaped.push(character);
    }
    escaped
}
