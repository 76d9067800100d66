//! Rejects fixes that would widen an agent's permissions.
//!
//! Fixes are applied to a preview, since what a rule overrides shows only once all files are
//! merged.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashSet;

use indexmap::IndexMap;

use super::edits::{is_omos_config, stage_file_edits, stage_root};
use crate::config::Config;
use crate::doctor::findings::Finding;
use crate::doctor::fix::Fix;
use crate::doctor::raw_config::has_wildcard;
use crate::error::Result;
use crate::fs::OverlayFs;
use crate::permission::{self, Rule};
use crate::resolve::{Mode, Resolution, ResolveOptions};
use crate::store::Plan;
use crate::syntax::jsonc::PlaceholderSyntax;
use crate::syntax::{Node, Span};
use crate::team::build_tool_pattern;

/// Isolating one unsafe fix takes several resolutions. After this many rejections, a batch that
/// contains an unsafe fix is rejected whole.
const MAX_ISOLATED_REJECTIONS: usize = 32;
/// Removing an invalid value can invalidate its parent, so removal is repeated up to this many
/// times.
const MAX_REMOVAL_PASSES: usize = 8;

/// The effective rules of each agent, by name.
pub(crate) type RulesByAgent = IndexMap<String, Vec<Rule>>;

/// How to evaluate a config file that is skipped because of an invalid value.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SkippedFiles {
    Ignore,
    /// Load it without its invalid values. Otherwise a fix to it would have no observable effect.
    LoadValidParts,
}

/// The findings whose fixes are safe, and a note on each of the others.
#[derive(Default)]
pub(crate) struct FixPartition<'a> {
    pub(crate) safe: Vec<&'a Finding>,
    pub(crate) rejection_notes: Vec<String>,
}

/// The state before the fixes, against which they are compared.
struct Baseline<'a> {
    files: OverlayFs,
    /// The resolution of `files` under the selected preset.
    resolution: Cow<'a, Resolution>,
    rules: &'a RulesByAgent,
}

pub(crate) struct FixValidator<'a> {
    files: &'a OverlayFs,
    options: ResolveOptions,
    /// The resolution of `files`.
    resolution: &'a Resolution,
    skipped_files: SkippedFiles,
}

impl<'a> FixValidator<'a> {
    pub(crate) fn new(
        files: &'a OverlayFs,
        options: &ResolveOptions,
        resolution: &'a Resolution,
        skipped_files: SkippedFiles,
    ) -> Self {
        // A fix may register the plugin, whose team is not comparable with omos's.
        let options = ResolveOptions {
            force_native: resolution.mode == Mode::Native,
            // A plugin that does not start has no agents to compare.
            assumes_plugin_starts: resolution.is_plugin_stopped(),
            ..options.clone()
        };
        Self {
            files,
            options,
            resolution,
            skipped_files,
        }
    }

    /// Splits `findings` by whether their fixes are safe.
    ///
    /// `baseline_rules` is updated with each agent's current rules. The caller keeps it between
    /// rounds, because an agent may be skipped for a round while its entry is partly fixed.
    pub(crate) fn partition_safe_fixes<'f>(
        &self,
        findings: &[&'f Finding],
        baseline_rules: &mut RulesByAgent,
    ) -> Result<FixPartition<'f>> {
        let mut plan = Plan::new_preview(self.files.clone());
        let resolution = if self.options.assumes_plugin_starts {
            Cow::Owned(self.load_resolution(self.files, None))
        } else {
            Cow::Borrowed(self.resolution)
        };
        let resolution = self.remove_invalid_values(&mut plan, resolution)?;
        baseline_rules.extend(iter_agent_rules(&resolution));
        let baseline = Baseline {
            files: plan.files,
            resolution,
            rules: baseline_rules,
        };

        let mut partition = FixPartition::default();
        self.bisect_batch(&baseline, findings, &mut partition)?;
        Ok(partition)
    }

    /// Accepts `batch` if it is safe together with the fixes accepted so far. Otherwise tries each
    /// half of it.
    fn bisect_batch<'f>(
        &self,
        baseline: &Baseline,
        batch: &[&'f Finding],
        partition: &mut FixPartition<'f>,
    ) -> Result<()> {
        let candidates = [&partition.safe, batch].concat();
        let Some(agent) = self.find_agent_widened_by(baseline, &candidates)? else {
            partition.safe.extend(batch);
            return Ok(());
        };

        if batch.len() > 1 && partition.rejection_notes.len() < MAX_ISOLATED_REJECTIONS {
            for half in batch.chunks(batch.len().div_ceil(2)) {
                self.bisect_batch(baseline, half, partition)?;
            }
            return Ok(());
        }

        for finding in batch {
            tracing::debug!(code = finding.diagnostic.check.name, "rejected unsafe fix");
            let message = &finding.diagnostic.message;
            partition.rejection_notes.push(format!(
                "not fixed, since that would widen the permissions of `{agent}`: {message}"
            ));
        }
        Ok(())
    }

    /// Returns an agent whose permissions the fixes of `findings` would widen under some preset.
    fn find_agent_widened_by(
        &self,
        baseline: &Baseline,
        findings: &[&Finding],
    ) -> Result<Option<String>> {
        let mut plan = Plan::new_preview(self.files.clone());
        stage_file_edits(&mut plan, findings)?;
        let resolution = self.load_resolution(&plan.files, None);
        let after = self.remove_invalid_values(&mut plan, Cow::Owned(resolution))?;

        let removed = RemovedNames::new(findings, &baseline.resolution, &after);
        if let Some(agent) = find_widened_agent(baseline.rules, &after, &removed) {
            return Ok(Some(agent));
        }

        for preset in find_changed_presets(&baseline.resolution.config, &after.config) {
            let preset_before = self.load_resolution(&baseline.files, Some(preset));
            let preset_after = self.load_resolution(&plan.files, Some(preset));
            let rules_before = iter_agent_rules(&preset_before).collect();
            if let Some(agent) = find_widened_agent(&rules_before, &preset_after, &removed) {
                return Ok(Some(agent));
            }
        }
        Ok(None)
    }

    /// Resolves `files` under `preset`, or under the selected preset if that is `None`.
    fn load_resolution(&self, files: &OverlayFs, preset: Option<&str>) -> Resolution {
        let preset = preset.or(self.options.preset.as_deref()).map(str::to_owned);
        let options = ResolveOptions {
            preset,
            ..self.options.clone()
        };
        Resolution::load(files, &options, self.resolution.search_scope.clone())
    }

    /// With [`SkippedFiles::LoadValidParts`], stages each skipped config file in `plan` without its
    /// invalid values. Takes and returns the current resolution of `plan`.
    fn remove_invalid_values(
        &self,
        plan: &mut Plan,
        mut resolution: Cow<'a, Resolution>,
    ) -> Result<Cow<'a, Resolution>> {
        if self.skipped_files == SkippedFiles::Ignore {
            return Ok(resolution);
        }
        for _ in 0..MAX_REMOVAL_PASSES {
            if !stage_removals(plan, &resolution)? {
                break;
            }
            resolution = Cow::Owned(self.load_resolution(&plan.files, None));
        }
        Ok(resolution)
    }
}

/// Removes each value that makes `resolution` skip a file. Returns whether `plan` changed.
fn stage_removals(plan: &mut Plan, resolution: &Resolution) -> Result<bool> {
    let mut spans_by_file = IndexMap::<_, Vec<&Span>>::new();
    for diagnostic in &resolution.diagnostics {
        if diagnostic.skips_file
            && let Some(span) = diagnostic.location.span()
            && is_omos_config(span.path())
        {
            spans_by_file.entry(span.path()).or_default().push(span);
        }
    }

    let mut has_changed = false;
    for (path, mut spans) in spans_by_file {
        let Ok(Some(original)) = plan.read_json(path, PlaceholderSyntax::Config) else {
            continue;
        };

        // Descending order keeps the remaining array indexes valid.
        spans.sort_by_key(|span| Reverse(span.start));
        spans.dedup_by_key(|span| span.start);
        let mut root = original.clone();
        for span in spans {
            root.remove_path(&original.find_path_at_offset(span.start));
        }

        if root != original {
            stage_root(plan, path, &root, &[])?;
            has_changed = true;
        }
    }
    Ok(has_changed)
}

/// The agent entries that apply under one preset, without their models.
#[derive(PartialEq)]
struct PresetEntries {
    preset_agents: Option<Node>,
    root_agents: Option<Node>,
}

impl PresetEntries {
    fn new(config: &Config, preset: &str) -> Self {
        let preset_agents = config.resolve_preset(preset).map(|agents| {
            strip_models(
                agents
                    .iter()
                    .map(|(name, agent)| (name.as_str(), &agent.node)),
            )
        });
        let root_agents = config
            .merged
            .get("agents")
            .map(|agents| strip_models(agents.entries()));
        Self {
            preset_agents,
            root_agents,
        }
    }
}

/// Returns an object of `entries` without their `model` and `variant`.
fn strip_models<'a>(entries: impl Iterator<Item = (&'a str, &'a Node)>) -> Node {
    Node::from_entries(entries.map(|(name, entry)| {
        let mut entry = entry.clone();
        entry.remove("model");
        entry.remove("variant");
        (name, entry)
    }))
}

/// Returns the inactive presets whose agents differ between `before` and `after` in more than their
/// models. Of several presets with the same difference, only the first is returned.
fn find_changed_presets<'a>(before: &Config, after: &'a Config) -> Vec<&'a str> {
    let selected = after.values.preset.as_deref();
    let mut names = Vec::new();
    let mut seen_changes = Vec::new();
    for name in after.values.presets.keys() {
        if Some(name) == selected {
            continue;
        }
        let change = [before, after].map(|config| PresetEntries::new(config, name));
        if change[0] != change[1] && !seen_changes.contains(&change) {
            seen_changes.push(change);
            names.push(name.as_str());
        }
    }
    names
}

/// The names whose rules may disappear without widening anything: misspellings that the fixes
/// replace, and the tools of MCP servers that the fixes disable.
struct RemovedNames(HashSet<String>);

impl RemovedNames {
    fn new(findings: &[&Finding], before: &Resolution, after: &Resolution) -> Self {
        let mut names = HashSet::new();
        for fix in findings.iter().flat_map(|finding| &finding.fixes) {
            if let Fix::ReplaceText(span, _) = fix {
                names.insert(span.text().trim_matches(['"', '\'', '!', ' ']).to_owned());
            }
        }

        let remaining_servers = after.mcp_servers();
        for server in before.mcp_servers().keys() {
            if !remaining_servers.contains_key(server) {
                names.insert(build_tool_pattern(server));
            }
        }
        Self(names)
    }

    fn contains(&self, name: &str) -> bool {
        self.0.contains(name.trim_matches(['!', ' ']))
    }
}

/// Iterates over the name and effective rules of each enabled agent. OpenCode's internal agents are
/// left out: they deny everything, so any top-level `ask` would count against a fix.
fn iter_agent_rules(resolution: &Resolution) -> impl Iterator<Item = (String, Vec<Rule>)> {
    resolution
        .agents()
        .values()
        .filter(|agent| agent.is_enabled() && !agent.is_internal())
        .map(|agent| (agent.name.clone(), resolution.collect_rules(agent)))
}

/// Returns the first agent whose rules in `after` allow more than its rules in `before`.
fn find_widened_agent(
    before: &RulesByAgent,
    after: &Resolution,
    removed: &RemovedNames,
) -> Option<String> {
    for (name, rules) in iter_agent_rules(after) {
        if before
            .get(&name)
            .is_some_and(|old_rules| is_widened(old_rules, &rules, removed))
        {
            return Some(name);
        }
    }
    None
}

/// Whether `after` allows more than `before`. A rule for a name in `removed` that `after` no longer
/// has restricted nothing, and is not compared.
fn is_widened(before: &[Rule], after: &[Rule], removed: &RemovedNames) -> bool {
    let remaining_subjects: HashSet<_> = after.iter().map(RuleSubject::new).collect();
    let mut compared_rules = Vec::new();
    for rule in before {
        let subject = RuleSubject::new(rule);
        let is_removed = removed.contains(subject.action)
            || subject.resource.is_some_and(|name| removed.contains(name));
        if !is_removed || remaining_subjects.contains(&subject) {
            compared_rules.push(rule.clone());
        }
    }
    !permission::preserves_restrictions(&compared_rules, after)
}

/// The names that a rule refers to.
#[derive(PartialEq, Eq, Hash)]
struct RuleSubject<'a> {
    action: &'a str,
    /// The agent or skill, if the rule names exactly one.
    resource: Option<&'a str>,
}

impl<'a> RuleSubject<'a> {
    fn new(rule: &'a Rule) -> Self {
        let names_one =
            ["task", "subagent", "skill"].contains(&&*rule.action) && !has_wildcard(&rule.pattern);
        Self {
            action: &rule.action,
            resource: names_one.then_some(&*rule.pattern),
        }
    }
}
