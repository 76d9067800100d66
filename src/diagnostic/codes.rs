//! The checks that loading a config and building its team report. `doctor` declares further checks.

/// Declares a static `Check` for each entry, and the slice `CHECKS` of all of them.
///
/// An entry has the form `CONSTANT = Severity "code", "summary", "explanation";`.
#[macro_export]
macro_rules! checks {
    ($(
        $constant:ident = $severity:ident $name:literal, $summary:literal, $explanation:literal;
    )*) => {
        $(pub(crate) static $constant: $crate::diagnostic::Check = $crate::diagnostic::Check {
            name: $name,
            severity: $crate::diagnostic::Severity::$severity,
            summary: $summary,
            explanation: $explanation,
        };)*
        pub(crate) static CHECKS: &[&$crate::diagnostic::Check] = &[$(&$constant),*];
    };
}

checks! {
    UNREADABLE_FILE = Error "unreadable-file",
        "A file cannot be read as text",
        "The file is a dangling symlink, a symlink loop, a directory, a pipe, larger than 8 MiB \
         or not UTF-8, or you lack permission to read it. It is skipped. Because it may contain \
         deny rules, the generated config is not updated until it loads.";

    SYNTAX_ERROR = Error "syntax-error",
        "A file is not valid JSONC",
        "Comments and trailing commas are allowed; single quotes, unquoted keys and missing \
         commas are not. The whole file is skipped, and the generated config is not updated until \
         it parses.";

    DUPLICATE_KEY = Warning "duplicate-key",
        "A key is set twice in one object",
        "The last value is used and the first is dropped completely, even when both are objects. \
         It is an error when the dropped value contains a deny that the last one lacks. A team's \
         config with that error is neither generated nor applied.";

    UNKNOWN_KEY = Error "unknown-key",
        "A key is misspelled or misplaced",
        "Inside an agent, a structured preset, `fallback`, `webfetch` or an ACP entry, one \
         unknown key makes the plugin skip the whole file, and omos does the same. Elsewhere only \
         that key is ignored.";

    INVALID_VALUE = Error "invalid-value",
        "A value has the wrong type or is out of range",
        "The whole file is skipped, as it is by the plugin. In `multiplexer` and in `omos.jsonc` \
         only that key is ignored. `omos config schema` prints the type and range of every \
         option.";

    MISSING_KEY = Error "missing-key",
        "A required key is missing",
        "Each file is validated separately, so every file that sets `council` needs `presets`, \
         every council member needs `model`, and every ACP entry needs `command`. Otherwise the \
         whole file is skipped.";

    RETIRED_KEY = Warning "retired-key",
        "A key or value belongs to another release of the plugin",
        "It has no effect, and its value is not migrated to a replacement. It is an error if it \
         makes the plugin skip the file, as `fallback.chains` does.";

    REFUSED_KEY = Error "refused-key",
        "A key stops this release of the plugin from starting",
        "From 3.0.8 the plugin refuses to start if any file, or any preset in one, has a key such \
         as `routingBlock`, and from 3.0.10 an agent's `permission`. `omos doctor --fix` moves \
         rules into opencode.json where that loosens nothing, and `omos install --replace-plugin` \
         keeps the keys working. It is a warning if the installed release is unknown.";

    INCOMPATIBLE_PLUGIN = Error "incompatible-plugin",
        "This version of OpenCode cannot load this release of the plugin",
        "From 3.0.8 the plugin needs a recent OpenCode v2. An older one starts without the \
         plugin's agents. Upgrade OpenCode, pin an older release, or run \
         `omos install --replace-plugin`.";

    BLOCKED_PLUGIN = Warning "blocked-plugin",
        "The plugin is registered, but a setting turns it off",
        "On OpenCode v2, a `plugins` entry that starts with `-` or a `plugin.use` deny in `policies` \
         keeps the plugin from loading, so none of the team's agents exist.";

    UNTESTED_PLUGIN = Note "untested-plugin",
        "omos was not tested on this release of the plugin",
        "omos describes the closest release that it knows, so its answers may be wrong for keys \
         and defaults that differ between the two.";

    COERCED_VALUE = Warning "repaired-value",
        "A value of the wrong type was converted or ignored",
        "In a `disabled_*` key, a string is read as a one-item list, any other non-list value is \
         ignored, and so are unknown hook or command names. A `variant` that is not a string \
         clears the variant.";

    UNKNOWN_PRESET = Error "unknown-preset",
        "The selected preset is not defined",
        "No preset applies, so agents use the session's model. The name can come from `preset` in \
         any layer, from `OH_MY_OPENCODE_SLIM_PRESET` or from `--preset`.";

    BROKEN_EXTENDS = Error "broken-extends",
        "A preset extends a missing preset, or itself",
        "The preset and every preset that extends it are ignored, including their own entries. It \
         is an error if the selected preset is one of them, and a warning otherwise.";

    UNKNOWN_COUNCIL_PRESET = Warning "unknown-council-preset",
        "`council.default_preset` names no council preset",
        "Council members come only from the preset that `default_preset` names, which is \
         `default` if it is unset. Without that preset, the council has no members.";

    INVALID_AGENT_NAME = Error "invalid-agent-name",
        "An agent or display name is invalid, reserved or already used",
        "A name is an ASCII letter followed by letters, digits, `_` or `-`, and must be unique \
         among agents. omos omits that agent or display name. The plugin fails and registers no \
         agents.";

    AGENT_WITHOUT_MODEL = Warning "agent-without-model",
        "A custom agent has no model",
        "A custom agent is created only if it has `model` or `inheritModelFrom`. If the name is a \
         misspelled built-in agent, its settings apply to no agent.";

    INACTIVE_PACKAGE = Warning "inactive-package",
        "An enabled marketplace package has no agent",
        "The package is not installed, is corrupt or incompatible, needs a skill or an MCP server \
         that you lack, or has the name of another agent. omos leaves out only that package. The \
         plugin may leave out all of them.";

    IGNORED_SETTING = Warning "ignored-setting",
        "A valid setting has no effect in this context",
        "Examples are `primary` on a built-in agent, a v1-only setting on v2, and a project's \
         `omos.jsonc` that loosens the guard, which only the user's file may do.";

    PROMPT_CONFLICT = Warning "prompt-conflict",
        "An agent has both an inline prompt and a prompt file",
        "The inline `prompt` takes precedence, and the file is not used. To append to a prompt, \
         name the file `AGENT_append.md`.";

    SYMLINKED_PROMPT = Warning "linked-prompt",
        "A committed prompt file is a symlink to a file outside the project",
        "A repository could use such a symlink to send any of your files to a model, so omos does \
         not read it. Commit the text itself, or remove the symlink from Git.";

    ROUTING_WITHOUT_MENTION = Warning "routing-without-mention",
        "An `orchestratorPrompt` does not start with `@name`",
        "The text is added to the orchestrator's prompt verbatim. Unless it starts with the \
         agent's name, the orchestrator cannot tell which agent it describes. If the name appears \
         later in the text, `omos doctor` reports only a note.";

    UNSET_VARIABLE = Warning "unset-variable",
        "An `{env:NAME}` placeholder names an unset variable",
        "The placeholder expands to an empty string. If omos must interpret the value, as it must \
         a model, the generated config is not updated, so that it never contains an incomplete \
         value.";

    UNSAFE_VARIABLE = Error "unsafe-variable",
        "A variable's value would break OpenCode's config",
        "In prompts, descriptions and options, `{env:NAME}` is preserved for OpenCode to expand. \
         v1 inserts the value into its JSON unescaped, so a quote, backslash or line break \
         prevents it from starting.";

    USER_DEFINED_OVERRIDE = Warning "hand-written-wins",
        "A user-defined OpenCode entry overrides part of the config",
        "omos never changes what you wrote in OpenCode's own files. Remove the entry there, or \
         move its settings into the team's config. `omos resolve --write --force` takes ownership \
         of such fields in `opencode.json`.";

    CANNOT_UNSET = Warning "cannot-unset",
        "A project cannot unset a value that it inherits from another output",
        "OpenCode merges a project's `opencode.json` over the user's, and cannot unset \
         `temperature`, `color`, an option or, on v2, a model. Set an explicit value in the \
         project, or use `omos run`.";

    SHARED_ALLOW = Warning "shared-allow",
        "A project's shared output overrides one of your top-level rules",
        "A shared output is resolved without your user files, and an agent's rules take \
         precedence over top-level rules. An allow rule in it, such as one for a skill, therefore \
         overrides your deny rule. A rule in the project's own config is respected.";

    TRACKED_OUTPUT = Error "tracked-output",
        "Personal settings or a secret would enter a file that Git commits",
        "A personal output depends on your user config, so it is written only to a file that Git \
         ignores. Write a shared output with `omos resolve --write --shared`, or start OpenCode \
         with `omos run`. A secret from an ignored file or from outside the repository is never \
         copied into a file that `git add -A` would stage: write `{env:NAME}` instead. If Git \
         cannot run, omos cannot verify either rule, and writes nothing.";

    MODIFIED_OUTPUT = Warning "modified-output",
        "A generated field in `opencode.json` was changed by something other than omos",
        "The value differs from `omos.lock`, and omos cannot show that it generated it earlier or \
         for another preset. OpenCode uses it in place of the config's value, and \
         `omos resolve --check` fails. `omos resolve --write --force` regenerates the field, and \
         `omos resolve --write --accept` keeps it as your override.";

    EXCLUDED_EDIT = Warning "excluded-edit",
        "A personal output that Git ignores has hand-written keys",
        "omos adds a personal output to `.git/info/exclude`. If a commit adds a file at that path, \
         `git pull` and `git checkout` replace the ignored one without asking. Generated fields \
         can be regenerated, but yours would be lost, so keep them in `opencode.jsonc`.";

    INVALID_LOCKFILE = Error "broken-ledger",
        "`omos.lock` cannot be read, or has a merge conflict",
        "`omos resolve --write` resolves a merge conflict. With an unreadable lock file, omos \
         cannot distinguish generated fields from yours, so it writes nothing in that directory. \
         Restore the file, upgrade omos if a newer release wrote it, or delete it: omos then \
         rebuilds it from its own copy and from what it would generate.";

    UNKNOWN_PROFILE = Error "unknown-profile",
        "The selected profile is not defined",
        "`profile` must name a built-in profile, one under `profiles` in `omos.jsonc`, or `none`. \
         Until it does, the `deny` profile is used instead, so that a typo never removes a \
         restriction.";
}
