//! Classifies OpenCode's tools and permission actions by what a call can access.

use super::canonicalize_action;
use crate::permission;

/// What a tool or permission action can access. It selects the guard's check and the profile
/// restriction that applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolKind {
    Shell,
    ReadFile,
    SearchFiles,
    ListFiles,
    EditFile,
    Fetch,
    SearchWeb,
    Delegate,
    LoadSkill,
    /// Schedules a prompt, a script or a shell command that runs unattended.
    Automation,
    /// Calls OpenCode's HTTP API, whose request bodies can name files and shell commands.
    HostApi,
    /// Changes the directory that the session's relative paths start from.
    ChangeDirectory,
    /// Opens a URL in the desktop app's browser.
    OpenPage,
    /// Uploads local files to a page in that browser.
    UploadFiles,
    /// Has no side effects. OpenCode checks each file or URL that it opens as a separate action.
    ReadOnly,
    /// Changes OpenCode's state or calls a paid service. OpenCode checks each file or URL as a
    /// separate action.
    Mutating,
}

/// The canonical name patterns of each kind. The first pattern that matches decides.
pub(crate) const TOOL_KINDS: &[(ToolKind, &[&str])] = &[
    (ToolKind::Shell, &["bash"]),
    (ToolKind::ReadFile, &["read"]),
    (ToolKind::SearchFiles, &["grep"]),
    (ToolKind::ListFiles, &["glob", "list"]),
    (ToolKind::EditFile, &["edit"]),
    (ToolKind::Fetch, &["webfetch"]),
    (ToolKind::SearchWeb, &["websearch"]),
    (ToolKind::Delegate, &["task"]),
    (ToolKind::LoadSkill, &["skill"]),
    (
        ToolKind::Automation,
        &["automation_create", "automation_update"],
    ),
    (ToolKind::HostApi, &["opencode_api"]),
    (ToolKind::ChangeDirectory, &["cd"]),
    (
        ToolKind::OpenPage,
        &["browser_navigate", "browser_tabs_open"],
    ),
    (
        ToolKind::UploadFiles,
        &["browser_files_drop", "browser_files_upload"],
    ),
    (ToolKind::ReadOnly, READ_ONLY_TOOLS),
    (ToolKind::Mutating, MUTATING_TOOLS),
];

const READ_ONLY_TOOLS: &[&str] = &[
    "lsp",
    "question",
    "todowrite",
    "todoread",
    "codesearch",
    "external_directory",
    "doom_loop",
    "execute",
    "cancel",
    "task_status",
    "task_cancel",
    "task_reply",
    "invalid",
    "plan_enter",
    "plan_exit",
    "StructuredOutput",
    "structured_output",
    "automation_list",
    "machine_list",
    "opencode_artifact_read",
    "opencode_session_read",
    "opencode_session_search",
    "opencode_models",
    "opencode_session_rename",
    "opencode_list_mcp_events",
    "opencode_list_mcp_resources",
    "opencode_read_mcp_resource",
];

const MUTATING_TOOLS: &[&str] = &[
    "artifact_publish",
    "browser",
    "browser_*",
    "classify",
    "generate_image",
    "generate_text",
    "generate_video",
    "handoff",
    "machine_copy",
    "machine_move",
    "opencode_artifact_create",
    "opencode_artifact_delete",
    "opencode_artifact_update",
    "automation_delete",
    "automation_pause",
    "automation_resume",
    "opencode_session_create",
    "opencode_session_interrupt",
    "opencode_session_move",
    "opencode_session_prompt",
    "opencode_watch_mcp_event",
    "opencode_worktree_create",
    "opencode_worktree_list",
    "opencode_worktree_remove",
    "workflow_tool_approval",
];

impl ToolKind {
    /// Classifies a tool or action `name` of either OpenCode version. Returns `None` for a tool
    /// of a plugin or an MCP server.
    pub fn classify(name: &str) -> Option<Self> {
        let name = canonicalize_action(name);
        for (kind, patterns) in TOOL_KINDS {
            if patterns
                .iter()
                .any(|pattern| permission::matches_pattern(pattern, name))
            {
                return Some(*kind);
            }
        }
        None
    }

    /// Whether OpenCode checks its permission rules, under the tool's action, before every call.
    pub(crate) fn is_checked_by_host(self) -> bool {
        matches!(
            self,
            Self::Shell
                | Self::ReadFile
                | Self::SearchFiles
                | Self::ListFiles
                | Self::EditFile
                | Self::Fetch
                | Self::SearchWeb
                | Self::Delegate
                | Self::LoadSkill
        )
    }

    /// Whether a `reportOnly` profile permits the call. Shell commands are included because the
    /// guard classifies each one.
    pub(crate) fn is_allowed_in_reports(self) -> bool {
        self == Self::ReadOnly || (self.is_checked_by_host() && self != Self::EditFile)
    }
}
