//! The options for compiling one output and for refreshing several.

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CompileOptions {
    /// Whether to make a project's output a shared one, which can be committed.
    pub(crate) shared: bool,
    /// Whether to compile the local output above a project's shared one, and not the shared one.
    pub(crate) is_local: bool,
    /// Whether to take ownership of user-defined fields that conflict with the team.
    pub(crate) force: bool,
    /// Whether to record modified generated fields as the user's overrides.
    pub(crate) accept: bool,
    /// Whether to resolve a merge conflict in an output if only generated fields differ.
    pub(crate) resolves_conflicts: bool,
    /// Whether to report a merge conflict in a lock file, which any write resolves.
    pub(crate) reports_conflicts: bool,
    /// Whether the caller only needs to know if the outputs are up to date. Git is then not asked
    /// whether it ignores a stale output.
    pub(crate) check_only: bool,
}

/// Which outputs a refresh may create. Each variant includes those above it.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum CreatePolicy {
    /// None: only the outputs that omos already manages are refreshed.
    Managed,
    /// The user's output, and those of projects that have their own team config.
    Configured,
    /// Also those of projects that have only OpenCode's config, whose MCP servers and deny rules
    /// the team must respect.
    All,
}

/// Selects the outputs to refresh.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RefreshOptions {
    pub(crate) create_policy: CreatePolicy,
    /// Whether to refresh the user's output.
    pub(crate) includes_user: bool,
    /// Whether to refresh the projects in the working directory and its ancestors.
    pub(crate) includes_current_projects: bool,
    /// Whether to refresh the personal outputs of all other projects, which depend on the user's.
    pub(crate) includes_other_projects: bool,
    pub(crate) compile_options: CompileOptions,
}

impl RefreshOptions {
    /// Selects the user's output and those of all projects.
    pub(crate) fn for_all_scopes(create_policy: CreatePolicy) -> Self {
        Self {
            create_policy,
            includes_user: true,
            includes_current_projects: true,
            includes_other_projects: true,
            compile_options: CompileOptions::default(),
        }
    }
}
