//! The tools with which a parent controls its subagents: `task_status`, `task_cancel` and
//! `task_reply`.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::config::model::{JobMode, TeamValues};
use crate::runtime::child_session::Child;
use crate::runtime::context::HookContext;
use crate::runtime::live::RunningTeam;
use crate::runtime::tool_definition::{InputSchema, ToolDefinition};

/// How much of a subagent's latest text `task_status` returns.
const MAX_RESULT_BYTES: usize = 16_000;

#[derive(Clone, Copy, Deserialize, PartialEq, strum::IntoStaticStr)]
enum TaskTool {
    #[serde(rename = "task_status")]
    #[strum(serialize = "task_status")]
    Status,
    #[serde(rename = "task_cancel")]
    #[strum(serialize = "task_cancel")]
    Cancel,
    #[serde(rename = "task_reply")]
    #[strum(serialize = "task_reply")]
    Reply,
}

#[derive(Deserialize)]
pub(in crate::runtime) struct TaskEvent {
    tool: TaskTool,
    input: TaskInput,
    /// The child sessions of the caller, the most recently updated first.
    children: Vec<Child>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TaskInput {
    task_id: String,
    answers: Vec<String>,
}

#[derive(Default, Serialize)]
pub(in crate::runtime) struct TaskReply {
    /// The tool's output.
    text: String,
    /// Whether `text` is an error message.
    failed: bool,
    /// The session to cancel.
    #[serde(skip_serializing_if = "Option::is_none")]
    cancel: Option<String>,
    /// The answers to send to the session that the input names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    answers: Vec<String>,
}

impl TaskReply {
    fn from_text(text: String) -> Self {
        Self {
            text,
            ..Self::default()
        }
    }

    fn from_error(text: String) -> Self {
        Self {
            failed: true,
            ..Self::from_text(text)
        }
    }
}

/// Returns the tools that `values` enable, by name.
pub(super) fn list_definitions(values: &TeamValues) -> IndexMap<&'static str, ToolDefinition> {
    let tools: &[_] = match values.jobs.mode {
        JobMode::Managed => &[TaskTool::Status, TaskTool::Cancel, TaskTool::Reply],
        JobMode::Native => &[TaskTool::Status, TaskTool::Cancel],
        JobMode::Off => &[],
    };
    let mut definitions = IndexMap::new();
    for &tool in tools {
        let name = tool.into();
        if !values.disabled.tools.contains(name) {
            definitions.insert(name, define_tool(tool));
        }
    }
    definitions
}

fn define_tool(tool: TaskTool) -> ToolDefinition {
    let mut properties = IndexMap::from([("task_id", InputSchema::String { description: "" })]);
    let description = match tool {
        TaskTool::Status => "Show a subagent's state and latest text. An empty task_id lists all.",
        TaskTool::Cancel => "Stop a subagent.",
        TaskTool::Reply => {
            let answers = InputSchema::from_string_list("One for each question");
            properties.insert("answers", answers);
            "Answer a subagent's open questions."
        }
    };
    let mut required: Vec<_> = properties.keys().copied().collect();
    required.retain(|_| tool != TaskTool::Status);
    ToolDefinition {
        description,
        input: InputSchema::Object {
            properties,
            required,
        },
    }
}

pub(in crate::runtime) fn handle_task_tool(context: &HookContext, event: &TaskEvent) -> TaskReply {
    let id = &event.input.task_id;
    if event.tool == TaskTool::Status && id.is_empty() {
        let config = RunningTeam::load(context).resolution.config.values.jobs;
        return TaskReply::from_text(list_children(
            &event.children,
            config.max_sessions_per_agent,
        ));
    }
    let Some(child) = event.children.iter().find(|child| child.id == *id) else {
        return TaskReply::from_error(format!("`{id}` is not a subagent of this session"));
    };
    match event.tool {
        TaskTool::Status => TaskReply::from_text(describe_child(child)),
        TaskTool::Cancel if child.is_active() => TaskReply {
            cancel: Some(id.clone()),
            ..TaskReply::from_text(format!("Cancelled {id}. Its edits so far remain."))
        },
        TaskTool::Cancel => TaskReply::from_text(format!("{id} has already ended.")),
        TaskTool::Reply => answer_child(child, &event.input.answers),
    }
}

/// Lists the active `children`, and the latest `max_per_agent` others of each agent for reuse.
fn list_children(children: &[Child], max_per_agent: u64) -> String {
    let mut lines = Vec::new();
    let mut ended_counts = HashMap::new();
    for child in children {
        let ended_count = ended_counts.entry(&child.agent).or_insert(0);
        *ended_count += u64::from(!child.is_active());
        if child.is_active() || *ended_count <= max_per_agent {
            lines.push(child.format_summary());
        }
    }
    if lines.is_empty() {
        return "This session has no subagents.".to_owned();
    }
    if !children.iter().all(Child::is_active) {
        lines.push("To reuse a subagent's context, delegate to it again with its ID.".to_owned());
    }
    lines.join("\n")
}

fn describe_child(child: &Child) -> String {
    let mut description = child.format_summary();
    for question in &child.questions {
        description += &format!("\nIt asks: {question}");
    }
    let text = child.text.trim();
    let start = text.ceil_char_boundary(text.len().saturating_sub(MAX_RESULT_BYTES));
    if !text.is_empty() {
        let omission = if start > 0 { "[...]" } else { "" };
        description += &format!("\n\n{omission}{}", &text[start..]);
    }
    description
}

fn answer_child(child: &Child, answers: &[String]) -> TaskReply {
    let id = &child.id;
    let question_count = child.questions.len();
    if question_count == 0 {
        return TaskReply::from_error(format!(
            "{id} has no open question; to send it a message, delegate to it again with its ID"
        ));
    }
    if answers.len() != question_count {
        return TaskReply::from_error(format!(
            "`answers` has {} items, expected {question_count}",
            answers.len()
        ));
    }
    TaskReply {
        answers: answers.to_vec(),
        ..TaskReply::from_text(format!("Answered {id}."))
    }
}
