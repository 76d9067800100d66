//! Decides whether an agent may perform an action, for `omos can`.

use serde_json::{Value, json};

use super::evaluator::Evaluator;
use super::finding::Severity;
use super::rule_checks::{evaluate_rules, find_strictest_effect};
use super::tool_action::ToolAction;
use super::tool_call::{ToolCall, ToolDecision};
use crate::bridge;
use crate::fs::OverlayFs;
use crate::host::{Agent, ToolKind};
use crate::permission::{Effect, Rule};
use crate::resolve::{Decision, Resolution};
use crate::syntax::Origin;

const BRIDGE_ORIGIN: Origin = Origin::BuiltIn("the guard");

/// The final answer to a request.
pub(crate) struct RequestAnswer {
    /// One decision for each check that OpenCode makes, or a single one if the bridge is stricter.
    pub(crate) decisions: Vec<Decision>,
    /// Whether the user's classifier can change the answer at run time.
    pub(crate) depends_on_classifier: bool,
}

/// Decides whether `agent` may perform `action` on `resource`. The guard counts wherever OpenCode
/// loads the bridge.
pub(crate) fn evaluate_request(
    files: &OverlayFs,
    resolution: &Resolution,
    agent: &Agent,
    action: &str,
    resource: &str,
) -> RequestAnswer {
    let mut answer = RequestAnswer {
        decisions: evaluate_rules(resolution, agent, &files.env, action, resource),
        depends_on_classifier: false,
    };
    let implied_action = match action {
        "ast_grep_replace" => Some("edit"),
        "ast_grep_search" => Some("grep"),
        _ => None,
    };
    if let Some(implied_action) = implied_action {
        let implied = evaluate_request(files, resolution, agent, implied_action, resource);
        answer.decisions.extend(implied.decisions);
    }
    if resource != "*"
        && find_strictest_effect(&answer.decisions) != Effect::Deny
        && let Some(input) = build_tool_input(action, resource)
        && bridge::check_loading(files, resolution.version).is_ok()
    {
        let call = ToolCall {
            session: "",
            agent: &agent.name,
            tool: resolution.version.translate_action(action),
            input: &input,
            is_tracked: false,
            has_classifier_rules: resolution.settings.values.guard.classifier.is_some(),
        };
        apply_bridge_verdict(
            &Evaluator::from_resolution(files, resolution),
            &call,
            resource,
            &mut answer,
        );
    }
    answer
}

/// Returns the input with which the tool of `action` acts on `resource`, if the guard checks it.
fn build_tool_input(action: &str, resource: &str) -> Option<Value> {
    let key = match ToolKind::classify(action)? {
        ToolKind::Shell => "command",
        ToolKind::ReadFile | ToolKind::EditFile => "path",
        ToolKind::Fetch => "url",
        ToolKind::SearchWeb => "query",
        _ => return None,
    };
    Some(json!({key: resource}))
}

/// Changes `answer` as the bridge changes the result of OpenCode's rules for `call` on `resource`.
fn apply_bridge_verdict(
    evaluator: &Evaluator,
    call: &ToolCall,
    resource: &str,
    answer: &mut RequestAnswer,
) {
    let action = ToolAction::parse(evaluator.env(), call.tool, call.input);
    let guard_finding = evaluator.apply_guard_to_call(call, &action);
    answer.depends_on_classifier = guard_finding
        .as_ref()
        .is_some_and(|finding| evaluator.needs_classifier(&action, finding));
    let Some((finding, decision)) = evaluator.decide_call(call, &action, guard_finding) else {
        return;
    };

    let effect = match (decision, &action) {
        (ToolDecision::Approve, _) => {
            for decision in &mut answer.decisions {
                if decision.action == call.tool && decision.effect() == Effect::Ask {
                    decision.rules.insert(
                        0,
                        Rule::new(call.tool, &decision.resource, Effect::Allow, BRIDGE_ORIGIN),
                    );
                    decision.profile = None;
                    decision.reason = Some(finding.reason.clone());
                }
            }
            return;
        }
        (ToolDecision::Deny { .. }, _) => Effect::Deny,
        // v1 has no rule that asks about a file that may hold a secret.
        (ToolDecision::Defer, ToolAction::ReadFiles(_)) => return,
        _ if finding.severity == Severity::Ask => Effect::Ask,
        _ => return,
    };
    if effect > find_strictest_effect(&answer.decisions) {
        answer.decisions = vec![Decision {
            action: call.tool.to_owned(),
            resource: resource.to_owned(),
            rules: vec![Rule::new(call.tool, resource, effect, BRIDGE_ORIGIN)],
            profile: None,
            reason: Some(finding.reason),
            depends_on_release: false,
        }];
    }
}
