//! The options of `omos.jsonc` and of profile files.

use super::agents::PERMISSION;
use super::scalar::StringFormat::{
    HostVersion, NonEmpty, NonEmptyPassthrough, Passthrough, Pattern, Plain,
};
use super::types::UnknownKeyPolicy::{Accept, Ignore};
use super::types::ValueType::{self, Bool, Enum, List, Object, Text};
use super::types::{ObjectSchema, field, integer, map_of, number, object};

const ANY_NUMBER: ValueType = number(f64::NEG_INFINITY, f64::INFINITY);
const POSITIVE_INTEGER: ValueType = integer(1.0, f64::INFINITY);

/// The root of `omos.jsonc`.
#[rustfmt::skip]
pub(crate) static SETTINGS: ObjectSchema = object(Ignore, &[
    field("$schema", Text(Passthrough), "The JSON Schema that editors validate this file against."),
    field("version", integer(1.0, 1.0), "The version of this file's format.").with_default("1"),
    field("host", Text(HostVersion),
        "The OpenCode version, such as `v2` or `2.8.1`, which overrides detection on PATH."),
    field("profile", Text(NonEmpty), "The name of the active profile, or `none`."),
    field("profiles", Object(&map_of(&Object(&PROFILE))), "Custom profiles by name."),
    field("guard", Object(&GUARD),
        "The guard, which checks shell commands, URLs and access to credentials.")
        .with_default("{}"),
    field("agents", Object(&map_of(&Object(&AGENT_SETTINGS))), "Run-time settings by agent name."),
    field("trust", List(&Text(NonEmpty)),
        "Directories whose projects may specify commands to run.").with_default("[]"),
    field("languageRule", Object(&LANGUAGE_RULE),
        "Tells models that drift into another language which one to write in."),
    field("reportChangedFiles", Bool,
        "Append the files that Git shows a subagent changed to its result.").with_default("false"),
    field("doctor", Object(&DOCTOR), "Options for `omos doctor`.").with_default("{}"),
]);

#[rustfmt::skip]
pub(crate) static GUARD: ObjectSchema = object(Ignore, &[
    field("enabled", Bool, "Block the calls that the guard denies.").with_default("true"),
    field("autoAllow", Bool, "Run safe calls without a prompt. This never overrides a `deny`.")
        .with_default("false"),
    field("commands", Object(&PATTERNS), "Custom patterns for shell commands.").with_default("{}"),
    field("urls", Object(&URL_PATTERNS), "Custom patterns for URLs.").with_default("{}"),
    field("paths", Object(&PATTERNS), "Custom patterns for files.").with_default("{}"),
    field("redact", Bool, "Replace the values of known secrets in tool output.")
        .with_default("true"),
    field("classifier", Object(&CLASSIFIER), "A service that judges the calls that are `unsure`."),
]);

#[rustfmt::skip]
pub(crate) static URL_PATTERNS: ObjectSchema = object(Ignore, &[
    field("allow", List(&Text(Pattern)), "Patterns to allow.").with_default("[]"),
    field("ask", List(&Text(Pattern)), "Patterns to ask about.").with_default("[]"),
    field("deny", List(&Text(Pattern)), "Patterns to deny.").with_default("[]"),
]);

#[rustfmt::skip]
pub(crate) static CLASSIFIER: ObjectSchema = object(Ignore, &[
    field("url", Text(NonEmpty),
        "The base URL of an OpenAI-compatible API or, without `model`, the URL of a service.")
        .required(),
    field("model", Text(NonEmpty), "The model that judges each call."),
    field("escalationModel", Text(NonEmpty), "A second model, which reviews each denial."),
    field("apiKey", Text(Plain), "The bearer token, usually written as `{env:NAME}`."),
    field("timeoutMs", integer(1.0, 60_000.0), "The timeout of each request, in milliseconds.")
        .with_default("8000"),
    field("includeUserMessage", Bool, "Send the start of your latest message with each call.")
        .with_default("true"),
]);

/// `guard.commands` and `guard.paths`.
#[rustfmt::skip]
static PATTERNS: ObjectSchema = object(Ignore, &[
    field("allow", List(&Text(Pattern)), "Patterns to allow.").with_default("[]"),
    field("deny", List(&Text(Pattern)), "Patterns to deny.").with_default("[]"),
]);

#[rustfmt::skip]
pub(crate) static LANGUAGE_RULE: ObjectSchema = object(Ignore, &[
    field("language", Text(NonEmpty), "The language to write in.").with_default(r#""English""#),
    field("models", List(&Text(Pattern)), "Patterns for the `provider/model` IDs that get the rule.")
        .with_default(
            r#"["*glm*", "*deepseek*", "*qwen*", "*kimi*", "*moonshot*", "*minimax*", "*/yi-*"]"#),
]);

#[rustfmt::skip]
pub(crate) static DOCTOR: ObjectSchema = object(Ignore, &[
    field("allow", List(&Text(Plain)), "The names of the checks to suppress.").with_default("[]"),
]);

/// An entry under `agents`. A Markdown agent's frontmatter accepts the same keys.
#[rustfmt::skip]
pub(crate) static AGENT_SETTINGS: ObjectSchema = object(Ignore, &[
    field("reminder", Text(NonEmptyPassthrough), "Text to append to every request."),
    field("reminder_file", Text(NonEmpty),
        "A file with text to append to every request, relative to this file's directory."),
    field("on_error_command", Text(NonEmptyPassthrough),
        "A shell command to run when the model's server is unreachable."),
    field("safe_commands", Enum(&["none", "on"]),
        "`none` disables `guard.autoAllow` for this agent."),
    field("temperature", ANY_NUMBER, "The sampling temperature of every request."),
    field("top_p", ANY_NUMBER, "The top-p sampling threshold of every request."),
    field("top_k", integer(f64::NEG_INFINITY, f64::INFINITY),
        "The top-k sampling limit of every request."),
    field("min_p", ANY_NUMBER, "The min-p sampling threshold of every request."),
    field("presence_penalty", ANY_NUMBER, "The presence penalty of every request."),
    field("repeat_penalty", ANY_NUMBER, "The repetition penalty of every request."),
    field("max_completion_tokens", POSITIVE_INTEGER, "The output token limit of every request."),
    field("reasoning_budget_tokens", integer(-1.0, f64::INFINITY),
        "The reasoning token budget of every request."),
    field("reasoning_effort", Enum(&["none", "minimal", "low", "medium", "high", "xhigh"]),
        "The reasoning effort of every request."),
    field("enable_thinking", Bool, "Enable thinking. It is sent under `chat_template_kwargs`."),
]);

/// An entry under `profiles`.
#[rustfmt::skip]
pub(crate) static PROFILE: ObjectSchema = object(Ignore, &[
    field("description", Text(Plain), "The profile's purpose."),
    field("permission", PERMISSION, "The maximum permissions of any agent."),
    field("policy", Object(&POLICY), "Additional restrictions and instructions."),
]);

/// The root of a `profiles/NAME.json` file, which packs provide.
#[rustfmt::skip]
pub(crate) static PROFILE_FILE: ObjectSchema = object(Accept(&ValueType::Any), &[
    field("description", Text(Plain), "The profile's purpose."),
    field("opencode", Object(&PROFILE_FILE_OPENCODE), "The profile's OpenCode settings."),
    field("policy", Object(&POLICY), "Additional restrictions and instructions."),
]);

#[rustfmt::skip]
static PROFILE_FILE_OPENCODE: ObjectSchema = object(Accept(&ValueType::Any), &[
    field("permission", PERMISSION, "The maximum permissions of any agent."),
]);

/// A profile's `policy`.
#[rustfmt::skip]
pub(crate) static POLICY: ObjectSchema = object(Ignore, &[
    field("reportOnly", Bool, "Enforced: no tool may make changes."),
    field("allowEnvEdit", Bool, "Enforced if `false`: `.env` files cannot be edited."),
    field("allowSafeCalls", Bool, "Enforced: the profile does not ask about `safe` shell lines."),
    field("maxFilesPerIteration", POSITIVE_INTEGER,
        "Instruction: change at most this many files in one step."),
    field("requireExplanation", Bool, "Instruction: explain a change before making it."),
    field("requireTests", Bool, "Instruction: write tests before the code."),
    field("requireDiffReview", Bool, "Instruction: show a change before applying it."),
    field("checkpointBeforeChanges", Bool, "Instruction: summarize the state before a change."),
    field("requireCheckpoint", Bool, "Instruction: save a checkpoint before a change."),
    field("requireRollback", Bool, "Instruction: describe how to roll back a change."),
    field("requireSecurityReview", Bool, "Instruction: review each change for security."),
    field("trackDecisions", Bool, "Instruction: record decisions and their reasons."),
    field("documentAllChanges", Bool, "Instruction: record each change and its reason."),
]);
