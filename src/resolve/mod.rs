//! The resolver, which determines everything that applies in a directory. It reads through
//! [`OverlayFs`], so it also sees staged edits.

mod access;
mod checks;
mod effective;
mod external_agents;
mod grants;
mod loader;
mod local_skills;
mod managed;
mod ownership;
mod packages;
mod prompt_files;
mod provenance;
mod reconcile;
mod regenerate;
mod shared;
mod source_directories;
mod value_source;
mod variables;

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use tracing::debug;

use crate::config::{self, Config, Layer, Settings, has_local_layer};
use crate::diagnostic::{Diagnostic, codes};
use crate::env::{Env, PRESET_VARIABLE};
use crate::fs::OverlayFs;
use crate::host::document::find_agent_entry;
use crate::host::{Agent, DetectionMode, Host, ModelRef, OUTPUT_FILE_NAME, SearchScope, Version};
use crate::permission::Rule;
use crate::plugin::{InstalledPlugin, Loader, PluginRelease};
use crate::syntax::{Node, Object};
use crate::team::{
    self, EnabledPackage, ExternalAgents, Member, PromptFiles, PromptPart, Team, TeamInputs,
};

pub(crate) use access::{Decision, list_file_checks};
pub(crate) use effective::build_desired_state;
pub(crate) use external_agents::{AgentFileEdit, PackAgentEdits, PackFieldEdit};
pub(crate) use grants::Selection;
pub(crate) use loader::load_config;
pub(crate) use managed::{build_managed_document, merge_built_in_servers};
pub(crate) use packages::list_agent_names;
pub(crate) use prompt_files::{PROMPT_DIRECTORY, list_prompt_directories};
pub(crate) use provenance::{DisabledAgentRef, ResolvedField, SourcedValue, format_model};
pub(crate) use reconcile::load_or_recover_lockfile;
pub(crate) use shared::{build_shared_document, restrict_to_repository};

pub(crate) use crate::team::Mode;

/// The choices made on the command line.
#[derive(Clone, Debug)]
pub(crate) struct ResolveOptions {
    pub(crate) version: Version,
    pub(crate) preset: Option<String>,
    pub(crate) profile: Option<String>,
    /// Whether to use [`Mode::Native`] even if the plugin is registered.
    pub(crate) force_native: bool,
    /// The release of the plugin to resolve for, in place of the installed one. It selects
    /// [`Mode::Plugin`] even if the plugin is not registered.
    pub(crate) plugin_release: Option<PluginRelease>,
    /// Whether to build the team that the files intend even if the plugin would not start, with the
    /// keys that its release refuses.
    pub(crate) assumes_plugin_starts: bool,
}

impl ResolveOptions {
    pub(crate) fn new(version: Version) -> Self {
        Self {
            version,
            preset: None,
            profile: None,
            force_native: false,
            plugin_release: None,
            assumes_plugin_starts: false,
        }
    }
}

/// Returns the OpenCode version to use if the command line names none, and a description of how it
/// was determined.
pub(crate) fn detect_version(
    files: &OverlayFs,
    detection: DetectionMode,
) -> (Version, &'static str) {
    if let Some(version) = Settings::read_host_version(files) {
        (version, "from omos.jsonc")
    } else if let Some(version) = Version::detect_installed(&files.env, detection) {
        (version, "found on PATH")
    } else {
        (Version::V2, "assumed")
    }
}

/// Returns the path of the user's `opencode.json`.
pub(crate) fn get_user_output_path(files: &OverlayFs) -> PathBuf {
    files.env.config_dir().join(OUTPUT_FILE_NAME)
}

/// Returns the two paths at which `project` can have an output, the default first.
pub(crate) fn get_project_output_paths(project: &Path) -> [PathBuf; 2] {
    [
        project.join(OUTPUT_FILE_NAME),
        project.join(".opencode").join(OUTPUT_FILE_NAME),
    ]
}

/// The config, the team and OpenCode's own config for one search scope.
#[derive(Clone, Debug)]
pub(crate) struct Resolution {
    pub(crate) version: Version,
    pub(crate) search_scope: SearchScope,
    pub(crate) mode: Mode,
    /// The plugin that builds the agents. `None` in native mode.
    pub(crate) plugin: Option<InstalledPlugin>,
    pub(crate) config: Config,
    pub(crate) settings: Settings,
    pub(crate) prompt_files: PromptFiles,
    /// OpenCode's config as users and packs wrote it. In native mode, generated fields are removed.
    pub(crate) host: Host,
    pub(crate) team: Team,
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// The edits that packs' agents need. `host` already reflects them.
    pub(crate) pack_agent_edits: PackAgentEdits,
    external_agents: ExternalAgents,
    packages: Vec<EnabledPackage>,
    package_entries: BTreeSet<String>,
    user_output_path: PathBuf,
    shared_output: Option<Box<shared::SharedOutput>>,
    has_generated_output: bool,
    /// The agents that `host` defines.
    pub(crate) host_agents: IndexMap<String, Agent>,
    local_skills: Vec<String>,
    document: OnceCell<Node>,
    agents: OnceCell<IndexMap<String, Agent>>,
}

impl Resolution {
    /// Resolves the working directory, including the transient choices of the environment.
    pub(crate) fn load_for_cwd(files: &OverlayFs, options: &ResolveOptions) -> Self {
        let env = &files.env;
        Self::load(
            files,
            options,
            SearchScope::from_dir(env, options.version, &env.cwd),
        )
    }

    /// Reads and resolves the sources in `scope`. Problems are reported in `diagnostics`.
    pub(crate) fn load(files: &OverlayFs, options: &ResolveOptions, scope: SearchScope) -> Self {
        let mut host = Host::load(files, options.version, &scope);
        if host.find_slim_plugin().is_some() && !options.force_native {
            return Self::build(files, options, scope, host, Mode::Plugin);
        }

        let outputs = ownership::remove_generated_fields(&mut host, files, options);
        if options.plugin_release.is_some() && !options.force_native {
            return Self::build(files, options, scope, host, Mode::Plugin);
        }
        // A personal choice applies to the user's whole config, even below a shared output.
        let applies_shared_output = scope.includes_user
            && !has_transient_choice(&files.env, options, &scope)
            && !has_local_layer(files, &scope);
        let mut resolution = match outputs.nearest_shared_output {
            Some(path) if applies_shared_output => {
                shared::resolve_with_shared_output(files, options, scope, host, path)
            }
            _ => Self::build(files, options, scope, host, Mode::Native),
        };
        resolution.has_generated_output = outputs.has_generated_fields;
        resolution
    }

    /// Like [`Self::load`], but uses `host` as OpenCode's config, all of which counts as
    /// user-defined.
    pub(crate) fn build(
        files: &OverlayFs,
        options: &ResolveOptions,
        scope: SearchScope,
        mut host: Host,
        mode: Mode,
    ) -> Self {
        let plugin = match mode {
            Mode::Native => None,
            Mode::Plugin => loader::detect_plugin(files, options, &host),
        };
        let loader = plugin
            .as_ref()
            .map_or(Loader::Native, InstalledPlugin::loader);
        let config = Config::load(
            files,
            options.version,
            loader,
            &scope,
            options.preset.as_deref(),
        );
        let settings = Settings::load(files, &scope, options.profile.as_deref());
        let mut diagnostics = [
            &config.diagnostics[..],
            &settings.diagnostics,
            &host.diagnostics,
        ]
        .concat();
        diagnostics.extend(plugin.iter().flat_map(|plugin| plugin.check_release(&host)));
        diagnostics.extend(source_directories::check_source_directories(
            files,
            &scope,
            config.preset_name(),
        ));
        let prompt_files =
            prompt_files::load_prompt_files(files, &scope, &config, &mut diagnostics);
        let is_team_disabled = scope.include_transient && files.env.is_team_disabled();
        let (external_agents, pack_agent_edits) = match mode {
            Mode::Native => external_agents::resolve_external_agents(files, &config, &mut host),
            Mode::Plugin => Default::default(),
        };
        let packages =
            packages::load_enabled_packages(files, &config, &host, &scope, &mut diagnostics);
        let package_entries = match mode {
            Mode::Native => packages::find_package_entries(files, &config),
            Mode::Plugin => BTreeSet::new(),
        };
        debug!(?mode, ?scope, is_team_disabled, "resolving the team");

        let mut resolution = Self {
            version: options.version,
            mode,
            plugin,
            local_skills: local_skills::find_local_skills(files, &scope, &config),
            search_scope: scope,
            config,
            settings,
            prompt_files,
            host_agents: host.build_agents(),
            host,
            team: Team::new_disabled(),
            diagnostics,
            user_output_path: get_user_output_path(files),
            pack_agent_edits,
            external_agents,
            packages,
            package_entries,
            shared_output: None,
            has_generated_output: false,
            document: OnceCell::new(),
            agents: OnceCell::new(),
        };
        if !is_team_disabled {
            resolution.team = Team::build(&resolution.team_inputs());
            resolution
                .diagnostics
                .extend(resolution.team.diagnostics.iter().cloned());
        }
        if mode == Mode::Native {
            resolution
                .diagnostics
                .extend(variables::check_unsafe_values(&resolution, &files.env));
            resolution
                .diagnostics
                .extend(checks::check_host_conflicts(&resolution, files));
        }
        resolution
    }

    /// The program that builds the agents, whose methods are the table of behaviors by release.
    pub(crate) fn loader(&self) -> Loader {
        self.config.loader
    }

    /// Whether this is plugin mode, and the plugin registers no agent.
    pub(crate) fn is_plugin_stopped(&self) -> bool {
        let Some(plugin) = &self.plugin else {
            return false;
        };
        let is_too_new = plugin
            .known_release()
            .is_some_and(|release| release.find_unmet_minimum(self.version).is_some());
        let has_invalid_name = self.team.diagnostics.iter().any(|diagnostic| {
            diagnostic.check == &codes::INVALID_AGENT_NAME && diagnostic.is_error()
        });
        is_too_new || plugin.blocker.is_some() || has_invalid_name || self.config.is_refused()
    }

    fn team_inputs(&self) -> TeamInputs<'_> {
        TeamInputs {
            mode: self.mode,
            config: &self.config,
            profiles: &self.settings.profiles,
            prompt_files: &self.prompt_files,
            local_skills: &self.local_skills,
            host: &self.host,
            host_agents: &self.host_agents,
            external_agents: &self.external_agents,
            packages: &self.packages,
            package_entries: &self.package_entries,
        }
    }

    /// The generated `opencode.json`, without any user-defined fields.
    pub(crate) fn generated_document(&self) -> &Node {
        self.document
            .get_or_init(|| team::build_document(&self.team, &self.team_inputs()))
    }

    /// Returns `field` of the generated entry of `member`.
    pub(crate) fn find_generated_field(&self, member: &Member, field: &str) -> Option<&Node> {
        find_agent_entry(self.generated_document(), member.display_name_or_name())?.get(field)
    }

    pub(crate) fn build_prompt_parts(&self, member: &Member) -> Vec<PromptPart> {
        team::build_prompt_parts(member, &self.team, &self.team_inputs())
    }

    /// Every agent that OpenCode has once the outputs are up to date, including disabled agents.
    pub(crate) fn agents(&self) -> &IndexMap<String, Agent> {
        self.agents.get_or_init(|| match self.mode {
            Mode::Native => effective::compute_native_agents(self),
            Mode::Plugin => effective::compute_plugin_agents(self),
        })
    }

    /// Returns the agent for `name`, which may be a display name or an alias and may start with
    /// `@`.
    pub(crate) fn find_agent(&self, name: &str) -> Option<&Agent> {
        let name = name.strip_prefix('@').unwrap_or(name);
        match self.agents().get(name) {
            Some(agent) if agent.is_enabled() => Some(agent),
            disabled_agent => self
                .agents()
                .get(self.config.resolve_alias(name))
                .or(disabled_agent),
        }
    }

    /// The name of the agent that sessions start with, or `None` if OpenCode chooses it.
    pub(crate) fn default_agent(&self) -> Option<&Node> {
        let generated_name = self
            .team
            .default_agent
            .as_ref()
            .filter(|_| !self.is_plugin_stopped());
        let Some(user_name) = self.host.default_agent() else {
            return generated_name;
        };
        // The plugin replaces a user-defined default agent that is a subagent.
        let is_replaced = self.mode == Mode::Plugin
            && generated_name.is_some()
            && self
                .agents()
                .get(user_name.as_str().unwrap_or_default())
                .is_some_and(Agent::is_subagent);
        if is_replaced {
            generated_name
        } else {
            Some(user_name)
        }
    }

    /// The name of the selected preset. If a shared output's project selects none, it is the
    /// user's.
    pub(crate) fn preset(&self) -> Option<&Node> {
        if let Some(preset) = &self.config.values.preset {
            return Some(&preset.node);
        }
        self.shared_output.as_ref()?.user_resolution.preset()
    }

    /// Returns the built-in MCP servers, followed by those in OpenCode's config.
    pub(crate) fn mcp_servers(&self) -> Object {
        let mut servers = merge_built_in_servers(self);
        for (name, server) in self.host.merge_mcp_servers() {
            servers.entry(name).or_insert(server);
        }
        servers
    }

    /// Returns the models that `agent` falls back to if its initial model fails, in order.
    pub(crate) fn list_fallback_models(&self, agent: &Agent) -> Vec<ModelRef> {
        let Some(member) = self.team.find_member(&agent.name) else {
            return Vec::new();
        };
        let mut chain = member.model.chain.clone();
        if let Some(index) = chain
            .iter()
            .position(|model| agent.model() == Some(&model.id))
        {
            chain.remove(index);
        }
        chain
    }

    /// Returns every rule that OpenCode evaluates for `agent`, in order. Profiles limit it further.
    pub(crate) fn collect_rules(&self, agent: &Agent) -> Vec<Rule> {
        self.host.collect_effective_rules(agent)
    }

    /// Whether any output in the search scope has generated fields, even stale ones.
    pub(crate) fn has_generated_output(&self) -> bool {
        self.has_generated_output
    }

    /// Returns the diagnostics that prevent writing this team.
    pub(crate) fn find_write_blockers(&self, env: &Env) -> Vec<Diagnostic> {
        let mut diagnostics = self.diagnostics.clone();
        diagnostics.retain(|diagnostic| diagnostic.blocks_writes);
        diagnostics.extend(variables::check_unset_variables(self, env));
        diagnostics.extend(variables::check_unquoted_placeholders(self));
        diagnostics.extend(self.find_dropped_denies());
        diagnostics
    }

    /// Returns a diagnostic for each key that a layer of the team's config sets twice.
    pub(crate) fn find_duplicate_keys(&self) -> impl Iterator<Item = Diagnostic> {
        let roots = self.config.layers.iter().filter_map(Layer::raw_root);
        roots.flat_map(config::find_duplicate_keys)
    }

    /// Returns a blocking error for each duplicate key that drops a deny.
    pub(crate) fn find_dropped_denies(&self) -> impl Iterator<Item = Diagnostic> {
        let errors = self.find_duplicate_keys().filter(Diagnostic::is_error);
        errors.map(Diagnostic::mark_blocking)
    }
}

/// Whether a flag or a variable selects a preset or disables the team for this run only.
fn has_transient_choice(env: &Env, options: &ResolveOptions, scope: &SearchScope) -> bool {
    let has_variable = env.non_empty_var(PRESET_VARIABLE).is_some() || env.is_team_disabled();
    options.preset.is_some() || (scope.include_transient && has_variable)
}
