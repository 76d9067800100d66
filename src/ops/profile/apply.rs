//! Selects a profile, and installs the bridge that enforces it.

use super::query::ProfileSet;
use crate::bridge;
use crate::config::profile::{self, NO_PROFILE, Profile};
use crate::config::{FileKind, Settings};
use crate::env::Env;
use crate::error::{Error, Result};
use crate::ops::edit::{ConfigEdit, SwitchOutcome};
use crate::ops::refresh::ReloadMode;
use crate::ops::scope::ScopeFilter;
use crate::output::{CreatePolicy, Scope};
use crate::resolve::ResolveOptions;
use crate::store::Plan;

/// What else applies in the working directory beside the selected profile.
pub(crate) struct ProfileEffect {
    /// One message for each other profile that stays active.
    pub(crate) notes: Vec<String>,
}

/// Stages `name` as the selected profile, or removes the selection for `none`, and regenerates the
/// outputs. Fails if the profile is unknown or cannot be enforced, or a config file is invalid.
pub(crate) fn apply_profile(
    plan: &mut Plan,
    options: &ResolveOptions,
    filter: ScopeFilter,
    name: &str,
) -> Result<SwitchOutcome<ProfileEffect>> {
    let mut edit = ConfigEdit::new(plan, options, FileKind::Settings, filter, |layer| {
        layer.raw_profile_selection().is_some()
    });
    edit.ensure_parsable(&load_settings(&edit).diagnostics)?;

    if name == NO_PROFILE {
        edit.stage_selection("profile", None)?;
    } else {
        stage_profile(&mut edit, filter, name)?;
    }

    // Selecting a profile must not install a team that the user has not installed.
    let create_policy = if edit.is_user_output_managed() {
        CreatePolicy::Configured
    } else {
        CreatePolicy::Managed
    };
    let mut after = edit.finish_switch(create_policy)?;
    after
        .diagnostics
        .retain(|diagnostic| diagnostic.blocks_writes);
    Ok(SwitchOutcome {
        diagnostics: after.diagnostics,
        reload_mode: ReloadMode::find(&plan.files, &after.resolution),
        effect: describe_effect(&plan.files.env, &after.resolution.settings.profiles, name),
    })
}

fn load_settings(edit: &ConfigEdit) -> Settings {
    Settings::load(&edit.plan.files, &edit.search_scope(), None)
}

/// Stages the selection of the profile `name`, and the bridge if the profile needs it.
fn stage_profile(edit: &mut ConfigEdit, filter: ScopeFilter, name: &str) -> Result<()> {
    let (profile, scope) = find_defining_scope(edit, name)?;
    if filter == ScopeFilter::User && scope != Scope::User {
        let error = Error::user(format!("only this project defines profile `{name}`"));
        return Err(error.with_hint("apply it with --project"));
    }
    edit.set_scope(scope);

    if profile.has_restrictions() || !profile.list_instructions().is_empty() {
        stage_bridge(edit, name)?;
    }
    edit.stage_selection("profile", Some(name))?;

    // An error in a profile may have dropped one of its deny rules.
    let diagnostics = load_settings(edit).diagnostics;
    if diagnostics
        .iter()
        .any(|diagnostic| diagnostic.blocks_writes)
    {
        return Err(Error::blocked_write(diagnostics));
    }
    Ok(())
}

/// Returns the profile `name` and the outermost scope that defines it, among the edited scope and
/// the projects below it. Fails if none does.
fn find_defining_scope(edit: &ConfigEdit, name: &str) -> Result<(Profile, Scope)> {
    let files = &edit.plan.files;
    let search_scope = ScopeFilter::Any.to_search_scope(files, edit.options.version);
    let inner_scopes = search_scope
        .project_dirs
        .iter()
        .filter(|project| edit.scope.project() < Some(project))
        .cloned()
        .map(Scope::Project);

    for scope in std::iter::once(edit.scope.clone()).chain(inner_scopes) {
        let mut profiles =
            ProfileSet::load(files, &scope.to_search_scope(files, edit.options)).profiles;
        if let Some(profile) = profiles.swap_remove(name) {
            return Ok((profile, scope));
        }
    }
    Err(ProfileSet::load(files, &search_scope).build_unknown_error(name))
}

/// Stages the user's bridge, or the project's if it has its own. Fails if the bridge cannot be
/// installed or OpenCode would not load it.
fn stage_bridge(edit: &mut ConfigEdit, profile_name: &str) -> Result<()> {
    let files = &edit.plan.files;
    let scope = if bridge::read_status(files, &edit.scope).is_installed() {
        edit.scope.clone()
    } else {
        Scope::User
    };
    let path = files
        .env
        .display_path(&bridge::get_script_path(files, &scope));
    let summary = format!("profile `{profile_name}` cannot be enforced without the bridge");

    match bridge::read_status(files, &scope) {
        bridge::Status::Declined => {
            return Err(
                Error::user(format!("{summary}, which you declined with --no-bridge"))
                    .with_hint("add it with `omos install --only bridge`, then run this again"),
            );
        }
        bridge::Status::Edited => {
            let message = format!("{summary}, and {path} was edited or is not omos's");
            let hint =
                "move that file away, or replace it with `omos install --only bridge --force`";
            return Err(Error::user(message).with_hint(hint));
        }
        bridge::Status::Missing => edit.plan.notes.push(format!(
            "the bridge, {path}, is installed too: it enforces the profile and the guard"
        )),
        bridge::Status::Current | bridge::Status::Outdated => {}
    }

    bridge::install(edit.plan, &scope, edit.options.version, false)?;
    let files = &edit.plan.files;
    bridge::check_loading(files, edit.options.version).map_err(|failure| {
        Error::user(format!("{summary}: {}", failure.describe(&files.env)))
            .with_hint(failure.help())
    })
}

/// Describes the `active_profiles` other than `name`. Fails if `name` is not among them, or if it
/// is `none` and a profile is still active.
fn describe_effect(env: &Env, active_profiles: &[Profile], name: &str) -> Result<ProfileEffect> {
    let other_selections: Vec<_> = active_profiles
        .iter()
        .filter(|profile| profile.name != name)
        .map(|profile| {
            let location = profile.selected_by.format_location(env);
            format!("{location} still selects profile `{}` here", profile.name)
        })
        .collect();
    let is_effective = if name == NO_PROFILE {
        other_selections.is_empty()
    } else {
        active_profiles.iter().any(|profile| profile.name == name)
    };
    if is_effective {
        let notes = other_selections
            .iter()
            .map(|selection| format!("{selection}, and the stricter of the two applies"))
            .collect();
        return Ok(ProfileEffect { notes });
    }

    if let Some(selected) = env.non_empty_var(profile::PROFILE_VARIABLE) {
        let message = format!(
            "${} still selects profile `{selected}` here",
            profile::PROFILE_VARIABLE
        );
        return Err(Error::user(message).with_hint("unset that variable"));
    }
    let message = other_selections
        .first()
        .map_or("OpenCode does not read that file here", String::as_str);
    Err(Error::user(message).with_hint("run this again without --user or --project"))
}
