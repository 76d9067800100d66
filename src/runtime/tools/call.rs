//! One running tool call, and the checks that each of its actions must pass.

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::env::Env;
use crate::error::{Error, Result, bail, ensure};
use crate::policy::{ClassifierSession, Evaluator, ToolCall, ToolDecision};
use crate::process::POLL_INTERVAL;
use crate::resolve::list_file_checks;
use crate::runtime::context::{Caller, HookContext};
use crate::runtime::protocol::PermissionRequest;
use crate::runtime::verdict::format_refusal;

pub(super) struct Call<'a> {
    pub(super) context: &'a HookContext,
    pub(super) evaluator: Evaluator<'a>,
    pub(super) session: &'a str,
    pub(super) agent: &'a str,
    caller: &'a dyn Caller,
}

impl<'a> Call<'a> {
    pub(super) fn new(
        context: &'a HookContext,
        caller: &'a dyn Caller,
        session: &'a str,
        agent: &'a str,
    ) -> Self {
        Self {
            evaluator: context.load_evaluator(),
            context,
            session,
            agent,
            caller,
        }
    }

    pub(super) fn env(&self) -> &Env {
        self.context.env()
    }

    /// Fails if the guard or a profile would refuse OpenCode's own `tool` with `input`. Their
    /// questions come with [`Self::request_permission`].
    pub(super) fn check_guard(&self, tool: &str, input: &Value) -> Result<()> {
        let call = ToolCall {
            session: self.session,
            agent: self.agent,
            tool,
            input,
            is_tracked: false,
            has_classifier_rules: self.evaluator.has_classifier(),
        };
        let mut classifier = ClassifierSession::default();
        match self
            .evaluator
            .evaluate_tool_call(&call, &mut classifier)
            .decision
        {
            ToolDecision::Deny { reason } => Err(Error::user(format_refusal(&reason))),
            _ => Ok(()),
        }
    }

    /// Fails unless OpenCode's rules or the user grant `request`.
    pub(super) fn request_permission(&self, request: &PermissionRequest) -> Result<()> {
        ensure!(
            self.caller.request_permission(request, None),
            "`{}` is not permitted for {}",
            request.action,
            request.resource
        );
        Ok(())
    }

    /// Requests access to the directory of `path` if that is outside the project. Returns the
    /// resource under which OpenCode's rules know the file.
    pub(super) fn request_directory(&self, path: &Path) -> Result<String> {
        let mut checks = list_file_checks(self.env(), self.context.version, "read", path);
        let (_, resource) = checks.pop().unwrap_or_default();
        for (action, pattern) in checks {
            self.request_permission(&PermissionRequest::new(&action, &pattern))?;
        }
        Ok(resource)
    }

    /// Runs `task` on another thread, and subtracts its duration from `time_left`. Fails if that
    /// runs out, or if the call is cancelled. The thread then ends with the process.
    pub(super) fn run_task<T: Send + 'static>(
        &self,
        time_left: &mut Duration,
        task: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || sender.send(task().map_err(|error| error.message)));
        let start_time = Instant::now();
        let result = loop {
            match receiver.recv_timeout(POLL_INTERVAL) {
                Ok(result) => break result,
                Err(RecvTimeoutError::Disconnected) => bail!("omos could not process it"),
                Err(RecvTimeoutError::Timeout) => {}
            }
            ensure!(!self.caller.is_disconnected(), "the call was cancelled");
            ensure!(start_time.elapsed() < *time_left, "the call timed out");
        };
        *time_left = time_left.saturating_sub(start_time.elapsed());
        result.map_err(Error::fatal)
    }
}
