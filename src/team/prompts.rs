//! Assembles each member's prompt from stock text, the config and prompt files.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::delegation::is_listed_subagent;
use super::member::{Member, Role};
use super::servers::{CONTEXT7, GH_GREP};
use super::stock_prompts::{self, find_stock_agent, find_stock_agent_by_name};
use super::{COUNCIL, EXPLORER, ORCHESTRATOR, Team, TeamInputs};
use crate::config::agents::resolve_alias;
use crate::config::model::Sourced;
use crate::diagnostic::{Diagnostic, codes};
use crate::marketplace::{Manifest, PromptMode};
use crate::syntax::{Node, Origin, Source, Text};

const STOCK_ORIGIN: Origin = Origin::BuiltIn("built in");

/// The sentence that the explorer's prompt gets for each built-in MCP server that it can use.
const SERVER_HINTS: [(&str, &str); 2] = [
    (
        CONTEXT7,
        "The context7 tools look up a library's current documentation.",
    ),
    (
        GH_GREP,
        "The gh_grep tools search public code for real uses of an API.",
    ),
];

/// The prompt file with the highest precedence for each file stem, such as `oracle` or
/// `oracle_append`. Agent aliases in the stems are resolved.
pub(crate) type PromptFiles = HashMap<String, Arc<Source>>;

/// One section of a prompt.
#[derive(Clone, Debug)]
pub(crate) struct PromptPart {
    /// The name that `explain` displays for the part.
    pub(crate) label: String,
    pub(crate) text: Text,
    pub(crate) origin: Origin,
    /// Whether the text is the content of a prompt file.
    pub(crate) is_file: bool,
}

impl PromptPart {
    fn new(label: &str, text: impl Into<Text>, origin: Origin) -> Self {
        Self {
            label: label.to_owned(),
            text: text.into(),
            origin,
            is_file: false,
        }
    }

    fn from_stock(label: &str, text: impl Into<Text>) -> Self {
        Self::new(label, text, STOCK_ORIGIN)
    }

    fn from_config(label: &str, text: &Sourced<Text>) -> Self {
        Self::new(label, text.value.clone(), text.origin().clone())
    }

    /// Normalizes line endings, which depend on the Git checkout and must not affect the output.
    fn from_file(label: &str, file: &Arc<Source>) -> Self {
        let text = file.content().replace("\r\n", "\n").replace('\r', "\n");
        let origin = Origin::File(file.create_span(file.content_start()..file.content_start()));
        Self {
            is_file: true,
            ..Self::new(label, text, origin)
        }
    }
}

/// Returns the description for a `member` whose config sets none.
pub(super) fn build_description(member: &Member) -> Text {
    let name = &member.name;
    if let Some(stock_agent) = find_stock_agent(member) {
        stock_agent.description.into()
    } else if let Some(command) = &member.acp_command {
        let mut text = Text::from(format!("Relays a task to the ACP agent '{name}', run by "));
        text.push_text(command);
        text
    } else if member.is_primary() {
        format!("Primary orchestrator '{name}'").into()
    } else {
        format!("Custom subagent '{name}'").into()
    }
}

/// Returns the parts of the prompt of `member`, in order.
pub(crate) fn build_prompt_parts(
    member: &Member,
    team: &Team,
    inputs: &TeamInputs,
) -> Vec<PromptPart> {
    let mut parts = match (&member.config.prompt, find_prompt_file(member, "", inputs)) {
        (Some(prompt), _) if member.role == Role::CouncilMember => {
            let mut parts = build_stock_parts(member, team, inputs);
            parts.push(PromptPart::from_config("council member prompt", prompt));
            parts
        }
        (Some(prompt), _) => vec![PromptPart::from_config("inline prompt", prompt)],
        (None, Some(file)) => vec![PromptPart::from_file("prompt file", file)],
        (None, None) => build_stock_parts(member, team, inputs),
    };
    if let Some(file) = find_prompt_file(member, "_append", inputs) {
        parts.push(PromptPart::from_file("appended file", file));
    }

    // The orchestrator gets these parts even if the user replaces its prompt.
    if member.is_built_in(ORCHESTRATOR) {
        parts.extend(build_custom_routing_parts(member, team, inputs));
        parts.extend(build_council_part(team));
        apply_display_names(&mut parts, team);
    }
    parts
}

/// Joins `parts` with blank lines. The result has the origin of the first part.
pub(super) fn join_prompt_parts(parts: &[PromptPart]) -> Node {
    let mut text = Text::default();
    for (index, part) in parts.iter().enumerate() {
        if index > 0 {
            text.push_str("\n\n");
        }
        text.push_text(&part.text);
    }
    Node::new(
        text,
        parts
            .first()
            .map_or(STOCK_ORIGIN, |part| part.origin.clone()),
    )
}

/// Returns the file whose stem is the member's name followed by `suffix`. Council members and ACP
/// agents have no prompt files.
fn find_prompt_file<'a>(
    member: &Member,
    suffix: &str,
    inputs: &TeamInputs<'a>,
) -> Option<&'a Arc<Source>> {
    match member.role {
        Role::BuiltIn | Role::Custom | Role::Package | Role::External => {
            inputs.prompt_files.get(&format!("{}{suffix}", member.name))
        }
        Role::CouncilMember | Role::Acp => None,
    }
}

/// Returns the parts of the default prompt of `member`.
fn build_stock_parts(member: &Member, team: &Team, inputs: &TeamInputs) -> Vec<PromptPart> {
    if let Some(manifest) = &member.package {
        return build_package_parts(manifest);
    }
    if member.role == Role::External {
        return Vec::new();
    }
    let prompt = match find_stock_agent(member) {
        Some(stock_agent) => stock_agent.prompt,
        None if member.role == Role::Acp => {
            &stock_prompts::ACP_PROMPT.replace("$NAME", &member.name)
        }
        None if member.is_primary() => stock_prompts::CUSTOM_PRIMARY_PROMPT,
        None => stock_prompts::CUSTOM_SUBAGENT_PROMPT,
    };
    let mut parts = vec![PromptPart::from_stock("stock prompt", prompt.trim_end())];
    if member.is_built_in(EXPLORER) {
        parts.extend(build_server_hints_part(member, team));
    }
    if member.is_built_in(ORCHESTRATOR) && inputs.config.values.routing_block {
        parts.extend(build_routing_block(member, team, inputs));
    }
    parts
}

/// Returns the prompt of a package, after that of the built-in agent that it appends to.
fn build_package_parts(manifest: &Manifest) -> Vec<PromptPart> {
    let mut parts = Vec::new();
    if manifest
        .extends
        .as_ref()
        .is_some_and(|extension| extension.prompt_mode == PromptMode::Append)
        && let Some(stock_agent) = manifest.extended_agent().and_then(find_stock_agent_by_name)
    {
        parts.push(PromptPart::from_stock(
            "stock prompt",
            stock_agent.prompt.trim_end(),
        ));
    }
    parts.push(PromptPart::new(
        "package prompt",
        manifest.prompt.as_str(),
        Origin::BuiltIn("marketplace"),
    ));
    parts
}

/// Describes the built-in MCP servers that `member` can use. Returns `None` if there are none.
fn build_server_hints_part(member: &Member, team: &Team) -> Option<PromptPart> {
    let hints = SERVER_HINTS
        .iter()
        .filter(|(server, _)| {
            member.selects_server(server) && team.servers.names.iter().any(|name| name == server)
        })
        .map(|(_, hint)| hint)
        .join(" ");
    (!hints.is_empty()).then(|| PromptPart::from_stock("research tools", hints))
}

/// Tells the orchestrator when to delegate to each enabled built-in agent.
fn build_routing_block(
    orchestrator: &Member,
    team: &Team,
    inputs: &TeamInputs,
) -> Option<PromptPart> {
    let has_council_members = team.has_role(Role::CouncilMember);
    let routing: String = team
        .members
        .values()
        .filter(|member| has_council_members || !member.is_built_in(COUNCIL))
        .filter(|member| is_listed_subagent(orchestrator, member, team, inputs))
        .filter_map(find_stock_agent)
        .map(|stock_agent| stock_agent.routing)
        .collect();
    (!routing.is_empty())
        .then(|| PromptPart::from_stock("routing block", format!("<Agents>\n{routing}</Agents>")))
}

/// Returns a heading, then each `orchestratorPrompt` and the default routing of each ACP agent.
fn build_custom_routing_parts(
    orchestrator: &Member,
    team: &Team,
    inputs: &TeamInputs,
) -> Vec<PromptPart> {
    let mut parts = Vec::new();
    for member in team.members.values() {
        if member.config.omits_routing || !is_listed_subagent(orchestrator, member, team, inputs) {
            continue;
        }
        let label = format!("routing for {}", member.name);
        if let Some(prompt) = &member.config.orchestrator_prompt {
            parts.push(PromptPart::from_config(&label, prompt));
        } else if member.role == Role::Acp {
            parts.push(PromptPart::new(
                &label,
                build_acp_routing(member),
                member.config.node.key_origin(),
            ));
        }
    }
    if !parts.is_empty() {
        parts.insert(
            0,
            PromptPart::from_stock("routing heading", "## More about this team"),
        );
    }
    parts
}

fn build_acp_routing(member: &Member) -> Text {
    let mut text = Text::from(format!("@{}: ", member.name));
    match &member.config.description {
        Some(description) => text.push_text(description),
        None => text.push_text(&build_description(member)),
    }
    text.push_str(&format!("\n{}", stock_prompts::ACP_ROUTING.trim_end()));
    text
}

/// Tells the orchestrator how to consult the council. Returns `None` if it has no members.
fn build_council_part(team: &Team) -> Option<PromptPart> {
    let member_list = team
        .members
        .values()
        .filter(|member| member.role == Role::CouncilMember)
        .map(|member| format!("- {}", member.name))
        .join("\n");
    if member_list.is_empty() {
        return None;
    }
    let text = format!("{}{member_list}", stock_prompts::COUNCIL_INSTRUCTIONS);
    Some(PromptPart::from_stock("council", text))
}

/// Rewrites each `@name` in `parts` to the display name of that member.
fn apply_display_names(parts: &mut [PromptPart], team: &Team) {
    let display_names: HashMap<_, _> = team.display_names().collect();
    if display_names.is_empty() {
        return;
    }
    for part in parts {
        part.text = part
            .text
            .map_literals(|literal| rename_mentions(literal, &display_names));
    }
}

/// Replaces each complete `@name` that is a key of `new_names`, but not an address like `me@name`.
fn rename_mentions(text: &str, new_names: &HashMap<&str, &str>) -> String {
    let mut segments = text.split('@');
    let mut output = segments.next().unwrap_or_default().to_owned();
    for segment in segments {
        let name = parse_leading_name(segment);
        let is_address = output.ends_with(|character: char| character.is_ascii_alphanumeric());
        let new_name = match new_names.get(name) {
            Some(new_name) if !is_address => new_name,
            _ => name,
        };
        output.extend(["@", new_name, &segment[name.len()..]]);
    }
    output
}

/// Returns the longest prefix of `text` that consists of characters allowed in an agent name.
fn parse_leading_name(text: &str) -> &str {
    let end = text.find(|character: char| {
        !character.is_ascii_alphanumeric() && !matches!(character, '_' | '-')
    });
    &text[..end.unwrap_or(text.len())]
}

/// Reports prompt files that an inline prompt overrides, and routing prompts without a mention.
pub(super) fn check_prompts(team: &Team, inputs: &TeamInputs) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for member in team.members.values() {
        diagnostics.extend(check_prompt_conflict(member, inputs));
        if member.is_built_in(ORCHESTRATOR) {
            diagnostics.extend(team.members.values().filter_map(|member| {
                let prompt = member.config.orchestrator_prompt.as_ref()?;
                check_routing_mention(&member.name, member.display_name_or_name(), &prompt.node)
            }));
        }
    }
    diagnostics
}

/// Reports a `member` that has both an inline `prompt` and a prompt file.
fn check_prompt_conflict(member: &Member, inputs: &TeamInputs) -> Option<Diagnostic> {
    let inline_prompt = member.config.prompt.as_ref()?;
    let file = find_prompt_file(member, "", inputs)?;
    let name = &member.name;
    let file_name = file.path.file_name().unwrap_or_default().display();
    let diagnostic = codes::PROMPT_CONFLICT
        .report_at(
            inline_prompt.key_origin(),
            format!("`{name}` has an inline `prompt` and also {file_name}"),
        )
        .with_related(&*file.path, "this file is not used")
        .with_help(format!(
            "delete one of the two, or rename the file {name}_append.md"
        ));
    Some(diagnostic)
}

/// Reports an `orchestrator_prompt` that does not start by mentioning `agent` or its
/// `display_name`. For an agent without a display name, pass its name twice.
pub(crate) fn check_routing_mention(
    agent: &str,
    display_name: &str,
    orchestrator_prompt: &Node,
) -> Option<Diagnostic> {
    if let Some(mention) = orchestrator_prompt.as_str()?.trim_start().strip_prefix('@')
        && let name = parse_leading_name(mention)
        && (name == agent || [agent, display_name].contains(&resolve_alias(name)))
    {
        return None;
    }
    let message = format!("the `orchestratorPrompt` of `{agent}` does not start with `@{agent}`");
    let help = "start it with that mention, so that the orchestrator knows whom it is about";
    Some(
        codes::ROUTING_WITHOUT_MENTION
            .report_at(&orchestrator_prompt.origin, message)
            .with_help(help),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rename_mentions_addresses_and_longer_names_are_unchanged() {
        let new_names = HashMap::from([("oracle", "sage")]);
        assert_eq!(
            rename_mentions("@oracle, me@oracle, @oracle-2 (@oracle)", &new_names),
            "@sage, me@oracle, @oracle-2 (@sage)"
        );
    }
}
