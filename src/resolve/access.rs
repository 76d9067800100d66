//! Queries about whether an agent may make one tool call.

use std::path::{Path, PathBuf};

use super::Resolution;
use crate::env::Env;
use crate::git;
use crate::host::{PathMatching, Version};
use crate::permission::{Effect, Rule};

/// The result of checking one action on one resource.
#[derive(Clone, Debug)]
pub(crate) struct Decision {
    pub(crate) action: String,
    pub(crate) resource: String,
    /// Every matching rule, the deciding one first.
    pub(crate) rules: Vec<Rule>,
    /// The name of the profile whose limit decides, if any.
    pub(crate) profile: Option<String>,
    /// Why that profile's policy decides or, without a profile, why the guard does.
    pub(crate) reason: Option<String>,
    /// Whether OpenCode's exact version is unknown or untested, and may have a stricter effect.
    pub(crate) depends_on_release: bool,
}

impl Decision {
    pub(crate) fn effect(&self) -> Effect {
        get_deciding_effect(&self.rules)
    }
}

/// Returns the effect of the first of `rules`, which are the rules that match a call.
fn get_deciding_effect(rules: &[Rule]) -> Effect {
    rules.first().map_or(Effect::Allow, |rule| rule.effect)
}

impl Resolution {
    /// Checks `action` on `resource` against an agent's `rules`, from [`Self::collect_rules`],
    /// OpenCode's policies and the active profiles. `action` may have either version's name.
    pub(crate) fn decide_access(&self, rules: &[Rule], action: &str, resource: &str) -> Decision {
        let action = self.version.translate_action(action);
        let modes = self.version.path_matching_modes().iter();
        let results: Vec<_> = modes
            .map(|matching| self.match_rules_and_policies(*matching, rules, action, resource))
            .collect();
        let strictest_effect = results.iter().map(|rules| get_deciding_effect(rules)).max();
        let most_permissive_result = results
            .into_iter()
            .min_by_key(|rules| get_deciding_effect(rules));

        let mut decision = Decision {
            action: action.to_owned(),
            resource: resource.to_owned(),
            rules: most_permissive_result.unwrap_or_default(),
            profile: None,
            reason: None,
            depends_on_release: false,
        };
        self.apply_profiles(&mut decision);
        decision.depends_on_release = strictest_effect > Some(decision.effect());
        decision
    }

    /// Returns those of `rules` that match `action` on `resource`, the deciding one first. A
    /// stricter policy statement precedes them.
    fn match_rules_and_policies(
        &self,
        matching: PathMatching,
        rules: &[Rule],
        action: &str,
        resource: &str,
    ) -> Vec<Rule> {
        let host = &self.host;
        let resource_forms = host.build_resource(matching, action, resource);
        let mut matching_rules = host.list_matching_rules(matching, rules, action, &resource_forms);

        let policies = host.collect_policies();
        let statement = self
            .find_removal(&policies, action, resource)
            .cloned()
            .or_else(|| policies.find_tool_restriction(action, &resource_forms));
        if let Some(statement) = statement
            && statement.effect > get_deciding_effect(&matching_rules)
        {
            matching_rules.insert(0, statement);
        }
        matching_rules
    }

    /// Makes the limit of an active profile decide, if it is stricter than `decision`.
    fn apply_profiles(&self, decision: &mut Decision) {
        for profile in &self.settings.profiles {
            let Some(limit) = profile.find_restriction(&decision.action, &decision.resource) else {
                continue;
            };
            let is_compiled_into_rules = decision
                .rules
                .first()
                .is_some_and(|rule| rule.origin == limit.origin && rule.effect == limit.effect);
            if is_compiled_into_rules {
                decision.rules[0] = limit;
            } else if limit.effect > decision.effect() {
                decision.rules.insert(0, limit);
            } else {
                continue;
            }
            decision.profile = Some(profile.name.clone());
        }
    }
}

/// Returns the permission checks, as `(action, resource)`, that OpenCode makes before a file tool
/// performs `action` on the absolute `path`.
pub(crate) fn list_file_checks(
    env: &Env,
    version: Version,
    action: &str,
    path: &Path,
) -> Vec<(String, String)> {
    let git_root = git::find_root(&env.cwd);
    let is_in_project = path.starts_with(git_root.unwrap_or(&env.cwd));
    let resource = if version.matches_paths_from_git_root() {
        let filesystem_root = env.cwd.ancestors().last().unwrap_or(&env.cwd);
        make_relative(path, git_root.unwrap_or(filesystem_root))
    } else if is_in_project {
        make_relative(path, &env.cwd)
    } else {
        path.to_owned()
    };

    let mut checks = Vec::new();
    if !is_in_project {
        let pattern = path.with_file_name("*").display().to_string();
        checks.push(("external_directory".to_owned(), pattern));
    }
    checks.push((action.to_owned(), resource.display().to_string()));
    checks
}

fn make_relative(path: &Path, base: &Path) -> PathBuf {
    pathdiff::diff_paths(path, base).unwrap_or_else(|| path.to_owned())
}
