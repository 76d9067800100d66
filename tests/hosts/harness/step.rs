//! The steps of a mock model's script.

use serde_json::{Value, json};

/// How a model responds to one request. A model with no steps left responds with "ok".
#[derive(Clone)]
pub enum Step {
    Text(String),
    /// One tool call, chosen from these candidates by [`ToolCall::choose`].
    Call(Vec<ToolCall>),
    /// Several tool calls in one response, each chosen from its candidates.
    Parallel(Vec<Vec<ToolCall>>),
    /// Streams this text, and keeps the response open until the test or the host ends it.
    Hold(String),
    /// An HTTP error with this status and message.
    Fail(u16, String),
    /// Closes the connection without a response.
    Disconnect,
    /// Applies the step to every remaining request.
    Repeat(Box<Step>),
}

impl Step {
    pub fn text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    pub fn fail(status: u16, message: &str) -> Self {
        Self::Fail(status, message.to_owned())
    }

    /// Calls `tool`. `$MODEL` in `arguments` is replaced by the mock server's origin.
    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::call_any(&[tool], arguments)
    }

    /// Calls whichever of `tools` the host offers.
    pub fn call_any(tools: &[&str], arguments: Value) -> Self {
        let calls = tools
            .iter()
            .map(|tool| ToolCall::new(tool, arguments.clone()));
        Self::Call(calls.collect())
    }

    /// Runs `code` as a Code Mode script.
    pub fn script(code: &str) -> Self {
        Self::call("execute", json!({"code": code}))
    }

    pub fn shell(command: &str) -> Self {
        Self::call_any(&["bash", "shell"], json!({"command": command}))
    }

    pub fn read(path: &str) -> Self {
        Self::call("read", json!({"filePath": path, "path": path}))
    }

    pub fn write(path: &str, content: &str) -> Self {
        Self::call(
            "write",
            json!({"filePath": path, "path": path, "content": content}),
        )
    }

    /// Starts `agent` as a subagent.
    pub fn delegate(agent: &str, prompt: &str) -> Self {
        Self::Call(ToolCall::list_delegations(agent, prompt))
    }

    /// Starts each of `agents` as a background subagent, in one response.
    pub fn delegate_in_background(agents: &[&str]) -> Self {
        let mut calls = Vec::new();
        for (index, agent) in agents.iter().enumerate() {
            let mut candidates = ToolCall::list_delegations(agent, "Work");
            for call in &mut candidates {
                call.arguments["background"] = true.into();
                call.arguments["description"] = format!("job {index}").into();
            }
            calls.push(candidates);
        }
        Self::Parallel(calls)
    }

    pub fn hold(text: &str) -> Self {
        Self::Hold(text.to_owned())
    }

    pub fn repeat(self) -> Self {
        Self::Repeat(Box::new(self))
    }
}

#[derive(Clone)]
pub struct ToolCall {
    pub tool: String,
    pub arguments: Value,
}

impl ToolCall {
    fn new(tool: &str, arguments: Value) -> Self {
        Self {
            tool: tool.to_owned(),
            arguments,
        }
    }

    /// Returns the call with which each OpenCode version starts `agent`.
    fn list_delegations(agent: &str, prompt: &str) -> Vec<Self> {
        let v1_arguments = json!({"subagent_type": agent, "description": "d", "prompt": prompt});
        let v2_arguments = json!({"agent": agent, "description": "d", "prompt": prompt});
        vec![
            Self::new("task", v1_arguments),
            Self::new("subagent", v2_arguments),
        ]
    }

    /// Returns the first of `candidates` whose tool is among `offered_tools`. Otherwise returns a
    /// script that makes the last one, if scripts are offered, or else the first one.
    pub fn choose(candidates: &[Self], offered_tools: &[&str]) -> Self {
        if let Some(call) = candidates
            .iter()
            .find(|call| offered_tools.contains(&call.tool.as_str()))
        {
            return call.clone();
        }
        if offered_tools.contains(&"execute")
            && let Some(script_call) = candidates.last().and_then(Self::to_script_call)
        {
            return script_call;
        }
        candidates[0].clone()
    }

    /// Returns the `execute` call with which a model in Code Mode would make this call.
    fn to_script_call(&self) -> Option<Self> {
        let Self { tool, arguments } = self;
        let code = match tool.as_str() {
            "webfetch" => format!("return await (await fetch({})).text()", arguments["url"]),
            "shell" | "read" | "write" | "edit" | "patch" => {
                format!("return await tools.{tool}({arguments})")
            }
            _ => return None,
        };
        Some(Self::new("execute", json!({"code": code})))
    }
}
