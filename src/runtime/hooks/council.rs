//! Gives the council's agent the answers of its members, so that the orchestrator need not repeat
//! them.

use itertools::Itertools;

use crate::resolve::Resolution;
use crate::runtime::child_session::{Child, ChildState};
use crate::runtime::context::HookContext;
use crate::runtime::live::RunningTeam;
use crate::team::{COUNCIL, Role};

/// Returns OpenCode's name for the agent that weighs the answers, if they are attached for it.
pub(in crate::runtime) fn find_council_agent(
    context: &HookContext,
    resolution: &Resolution,
) -> Option<String> {
    let is_disabled = resolution
        .config
        .values
        .disabled
        .hooks
        .contains("council-inject");
    let member = resolution.team.members.get(COUNCIL)?;
    (context.runs_native_team(resolution) && !is_disabled)
        .then(|| member.display_name_or_name().to_owned())
}

/// Formats each member's latest answer among `children`, which start with the latest. An answer
/// that precedes an earlier verdict belongs to that verdict's question.
pub(super) fn format_answers(context: &HookContext, children: &[Child]) -> Option<String> {
    let resolution = RunningTeam::load(context).resolution;
    let council_agent = find_council_agent(context, &resolution)?;
    let is_member = |child: &&Child| {
        let member = resolution.team.find_member(&child.agent);
        member.is_some_and(|member| member.role == Role::CouncilMember)
    };
    let answers = children
        .iter()
        .take_while(|child| child.agent != council_agent)
        .filter(is_member)
        .unique_by(|child| &child.agent)
        .sorted_by_key(|child| &child.agent)
        .map(format_answer)
        .join("\n\n");
    (!answers.is_empty()).then(|| format!("The seats answered as follows.\n\n{answers}"))
}

fn format_answer(child: &Child) -> String {
    // An answer must not be able to end its own element and pose as another seat's.
    let text = child.text.trim().replace("</answer", "<\\/answer");
    let body = match child.state {
        ChildState::Finished if text.is_empty() => "(no answer)".to_owned(),
        ChildState::Finished => text,
        state => format!("(no answer: {state})"),
    };
    format!("<answer seat=\"{}\">\n{body}\n</answer>", child.agent)
}
