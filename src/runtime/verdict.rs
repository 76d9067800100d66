//! Translates the `tool`, `permission`, `output` and `config` events for `policy`, and its verdicts into
//! replies.

use super::context::HookContext;
use super::hooks;
use super::protocol::{
    ConfigEvent, ConfigReply, OutputEvent, OutputReply, PermissionEvent, PermissionReply,
    ToolDirective, ToolEvent, ToolReply,
};
use crate::permission::Effect;
use crate::policy::v1_rules::{self, HostPermissions};
use crate::policy::{CheckVerdict, ExpectedCheck, PermissionCheck, ToolCall, ToolDecision};

pub(super) fn handle_tool_call(context: &HookContext, mut event: ToolEvent) -> ToolReply {
    // The hooks run first, so that the guard judges the path that the tool will use.
    let mut reply = hooks::prepare_tool_call(context, &mut event);
    if reply.directive.is_some() {
        return reply;
    }

    let call = ToolCall {
        session: &event.session,
        agent: &event.agent,
        tool: &event.tool,
        input: &event.input,
        is_tracked: event.is_tracked,
        has_classifier_rules: event.has_classifier_rules,
    };
    let verdict = context
        .load_evaluator()
        .evaluate_tool_call(&call, &mut event.classifier);

    let action = context.version.translate_action(&event.tool);
    reply.directive = match verdict.decision {
        ToolDecision::Defer => None,
        ToolDecision::Approve => Some(ToolDirective::Approve(action.to_owned())),
        ToolDecision::AskAtCheck => Some(ToolDirective::Question(action.to_owned())),
        ToolDecision::AskNow => Some(ToolDirective::Confirm(action.to_owned())),
        ToolDecision::Deny { reason } => Some(ToolDirective::Refuse(format_refusal(&reason))),
    };

    reply.cache = event.classifier.cache;
    if let Some(check) = verdict.expected_check {
        reply.action = Some(action.to_owned());
        if let ExpectedCheck::Shell { commands } = check {
            reply.resources = Some(commands);
        }
    }
    reply
}

pub(super) fn handle_permission_check(
    context: &HookContext,
    mut event: PermissionEvent,
) -> PermissionReply {
    let check = PermissionCheck {
        session: &event.session,
        agent: &event.agent,
        action: &event.action,
        resources: &event.resources,
        host_effect: Effect::from_name(&event.effect),
        is_unattended: event.is_unattended,
        shell_line: event.shell_line.as_deref(),
        body_preview: event.body_preview.as_deref(),
        patches: &event.patches,
    };

    let verdict = context
        .load_evaluator()
        .evaluate_permission_check(&check, &mut event.classifier);
    let (effect, message) = match verdict {
        None => (None, None),
        Some(CheckVerdict::Allow) => (Some(Effect::Allow), None),
        Some(CheckVerdict::Ask { reason }) => (Some(Effect::Ask), Some(reason)),
        Some(CheckVerdict::Deny { reason }) => (Some(Effect::Deny), Some(format_refusal(&reason))),
    };
    PermissionReply {
        effect: effect.map(Effect::name),
        message,
        cache: event.classifier.cache,
    }
}

pub(super) fn handle_output(context: &HookContext, event: &OutputEvent) -> OutputReply {
    let OutputEvent {
        session,
        agent,
        tool,
        texts,
    } = event;
    OutputReply {
        texts: context
            .load_evaluator()
            .redact_output(session, agent, tool, texts),
    }
}

pub(super) fn handle_config(context: &HookContext, event: &ConfigEvent) -> ConfigReply {
    let agents = event
        .agents
        .iter()
        .map(|(name, entry)| (name.as_str(), &entry["permission"]));
    let host_permissions = HostPermissions {
        global: &event.permission,
        agents: agents.collect(),
        mcp_servers: &event.mcp_servers,
        has_acp_tool: event.has_acp_tool,
    };
    let evaluator = context.load_evaluator();
    ConfigReply {
        permissions: v1_rules::amend_permissions(&evaluator, &host_permissions),
        has_classifier_rules: evaluator.has_classifier(),
    }
}

/// Returns the message that a model receives for a call that is denied for `reason`.
pub(super) fn format_refusal(reason: &str) -> String {
    format!(
        "omos refused this call: {reason}. Do not try to work around this; tell the user \
         if the task needs it."
    )
}
