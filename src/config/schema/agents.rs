//! The options that define agents and presets in `oh-my-opencode-slim.json[c]`.

use super::scalar::StringFormat::{
    self, Color, NonEmpty, NonEmptyPassthrough, PackageId, Passthrough, Plain,
};
use super::types::InvalidValuePolicy::Clear;
use super::types::UnknownKeyPolicy::{Accept, Ignore, Reject};
use super::types::ValueType::{
    self, Bool, Enum, List, NonEmptyList, Object, Text, Union, UniqueList,
};
use super::types::{
    MAX_TIMER_MS, ObjectSchema, UnsupportedKeys, field, integer, map_of, number, object,
};
use crate::permission::Effect;

const STRING_LIST: ValueType = List(&Text(Plain));

/// A map from agent names to entries.
pub(super) static AGENTS: ObjectSchema = map_of(&Object(&AGENT));

/// One agent's entry, under the root `agents` or in a preset.
#[rustfmt::skip]
pub(crate) static AGENT: ObjectSchema = object(Reject, &[
    field("model", MODEL, "A `provider/model`, or a list of models in fallback order."),
    field("variant", Text(Plain), "The model's variant, such as `high`.")
        .with_invalid_policy(Clear),
    field("inheritModelFrom", Enum(&["session", "orchestrator"]),
        "Use the session's current model."),
    field("temperature", number(0.0, 2.0), "The sampling temperature."),
    field("options", Object(&map_of(&ValueType::Any)), "Options for the model's provider."),
    field("prompt", Text(NonEmptyPassthrough), "Replaces the agent's prompt."),
    field("orchestratorPrompt", Text(NonEmptyPassthrough),
        "Tells the orchestrator when to delegate to this agent. Start it with `@name`."),
    field("description", Text(NonEmptyPassthrough), "The description in the agent list."),
    field("displayName", Text(NonEmpty), "An alias for displaying and invoking the agent."),
    field("color", Text(Color), "The agent's colour in the terminal."),
    field("primary", Bool, "Make a custom agent a primary agent instead of a subagent."),
    field("permission", PERMISSION, "The agent's permission rules. The last match applies."),
    field("skills", STRING_LIST, "The allowed skills: names, `*` and `!name`."),
    field("skills_add", STRING_LIST, "Skills to add to `skills`."),
    field("skills_remove", STRING_LIST, "Skills to remove from `skills`."),
    field("skills_include_local", Bool, "Add the project's skills to `skills`."),
    field("mcps", STRING_LIST, "The allowed MCP servers: names, `*` and `!name`."),
    field("subagents", List(&Text(NonEmpty)), "The only agents that this agent may delegate to."),
]);

/// An agent's `model`: an ID, or a fallback chain of IDs and [`MODEL_ENTRY`] objects.
pub(super) const MODEL: ValueType = Union(&[
    Text(Plain),
    NonEmptyList(&Union(&[Text(Plain), Object(&MODEL_ENTRY)])),
]);

#[rustfmt::skip]
pub(crate) static MODEL_ENTRY: ObjectSchema = object(Ignore, &[
    field("id", Text(Plain), "The model, as `provider/model`.").required(),
    field("variant", Text(Plain), "The variant of this model."),
]);

const EFFECT: ValueType = Enum(Effect::NAMES);

/// A `permission` value: one effect for all actions, or [`RULES`].
pub(super) const PERMISSION: ValueType = Union(&[EFFECT, Object(&RULES)]);

/// The rules for one action: an effect, or a map from patterns to effects.
const ACTION_RULES: ValueType = Union(&[EFFECT, Object(&map_of(&EFFECT))]);

/// A map from actions to their rules. The listed actions do not accept patterns.
#[rustfmt::skip]
static RULES: ObjectSchema = object(Accept(&ACTION_RULES), &[
    field("question", EFFECT, "Permission to ask the user a question."),
    field("webfetch", EFFECT, "Permission to fetch a URL."),
    field("websearch", EFFECT, "Permission to search the web."),
    field("codesearch", EFFECT, "Permission to search public code."),
    field("todowrite", EFFECT, "Permission to update the task list."),
    field("doom_loop", EFFECT, "Permission to keep repeating an identical tool call."),
]);

/// A preset that has its agents under `agents`.
#[rustfmt::skip]
pub(crate) static STRUCTURED_PRESET: ObjectSchema = object(Reject, &[
    field("extends", Text(NonEmpty), "The preset that this one inherits from."),
    field("agents", Object(&AGENTS), "Agent settings by agent name."),
    field("marketplace", Object(&PRESET_MARKETPLACE), "The marketplace agents to enable."),
]);

/// A preset whose keys are agent names. Its `extends` and `marketplace` are the options of
/// [`STRUCTURED_PRESET`], unless their values have the form of an agent entry.
pub(crate) static FLAT_PRESET: ObjectSchema = map_of(&Object(&AGENT));

#[rustfmt::skip]
pub(crate) static PRESET_MARKETPLACE: ObjectSchema = object(Reject, &[
    field("agents", UniqueList(&Text(PackageId)), "Packages that replace the inherited list."),
    field("agents_add", UniqueList(&Text(PackageId)), "Packages to add to the inherited list."),
    field("agents_remove", UniqueList(&Text(PackageId)),
        "Packages to remove from the inherited list."),
]);

/// An entry under `acpAgents`.
#[rustfmt::skip]
pub(crate) static ACP_AGENT: ObjectSchema = object(Reject, &[
    field("command", Text(NonEmptyPassthrough), "The executable to start, without arguments.")
        .required(),
    field("args", List(&Text(Passthrough)), "The arguments for `command`.").with_default("[]"),
    field("env", Object(&map_of(&Text(Passthrough))), "Additional environment variables.")
        .with_default("{}"),
    field("cwd", Text(NonEmptyPassthrough), "The working directory. The default is the session's."),
    field("description", Text(NonEmptyPassthrough), "The description in the agent list."),
    field("prompt", Text(NonEmptyPassthrough), "Replaces the wrapper agent's prompt."),
    field("orchestratorPrompt", Union(&[Text(NonEmptyPassthrough), ValueType::False]),
        "Tells the orchestrator when to delegate to this agent. `false` tells it nothing."),
    field("wrapperModel", Text(StringFormat::ModelId),
        "The model of the wrapper agent, which relays tasks to the program."),
    field("permissionMode", Enum(&["ask", "allow", "reject"]),
        "The response to the program's permission requests.").with_default(r#""ask""#),
    field("timeoutMs", integer(0.0, MAX_TIMER_MS),
        "The timeout of one run, in milliseconds. 0 disables it.").with_default("0"),
]);

#[rustfmt::skip]
pub(crate) static COUNCIL: ObjectSchema = object(Ignore, &[
    field("presets", Object(&map_of(&Object(&COUNCIL_PRESET))), "Named sets of council members.")
        .required(),
    field("default_preset", Text(Plain), "The name of the council preset to use.")
        .with_default(r#""default""#),
]).with_unsupported(&[
    UnsupportedKeys::replaced(&["master", "master_fallback"],
        "set the `council` agent's `model` instead"),
    UnsupportedKeys::obsolete(&[
        "master_timeout", "timeout", "councillors_timeout", "councillor_retries",
        "councillor_execution_mode",
    ]),
]);

/// A map from the names of council members to their entries.
pub(super) static COUNCIL_PRESET: ObjectSchema =
    map_of(&Object(&COUNCIL_MEMBER)).with_unsupported(&[
        UnsupportedKeys::replaced(
            &["master"],
            "rename this council member to keep it; the `council` agent now summarizes",
        ),
        UnsupportedKeys::replaced(
            &["councillors"],
            "move the council members out of it, one level up",
        ),
    ]);

#[rustfmt::skip]
static COUNCIL_MEMBER: ObjectSchema = object(Ignore, &[
    field("model", COUNCIL_MODEL, "A `provider/model`, or a list of models in fallback order.")
        .required(),
    field("variant", Text(Plain), "The variant for models that specify none."),
    field("prompt", Text(Passthrough), "Instructions for this council member's perspective."),
]);

/// A council member's `model`. Unlike in [`MODEL`], each ID must be `provider/model`.
const COUNCIL_MODEL: ValueType = Union(&[
    Text(StringFormat::ModelId),
    NonEmptyList(&Union(&[
        Text(StringFormat::ModelId),
        Object(&COUNCIL_MODEL_ENTRY),
    ])),
]);

#[rustfmt::skip]
static COUNCIL_MODEL_ENTRY: ObjectSchema = object(Ignore, &[
    field("id", Text(StringFormat::ModelId), "The model, as `provider/model`.").required(),
    field("variant", Text(Plain), "The variant of this model."),
]);
