//! A scripted, OpenAI-compatible model server that records its requests.

use std::collections::VecDeque;
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::{io, thread};

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::held_responses::HeldResponses;
use super::http;
use super::model_request::ModelRequest;
use super::process::wait_until;
use super::step::{Step, ToolCall};
use crate::support::Sandbox;

/// A handle to a mock server, which serves one model for each script.
///
/// As targets for `webfetch`, it also serves a redirect to `/X` at `/redirect/X`, and a text page
/// at any other path.
#[derive(Clone)]
pub struct MockModel {
    /// `http://HOST:PORT`.
    pub origin: String,
    pub held: Arc<HeldResponses>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// The remaining steps of each model.
    scripts: IndexMap<String, VecDeque<Step>>,
    requests: Vec<ModelRequest>,
    /// Whether a model follows its script while its subagents run in the background.
    continues_beside_subagents: bool,
    /// The total and the cached input tokens that each recorded request reports, in order.
    token_counts: Vec<(u64, u64)>,
}

impl MockModel {
    /// Starts a server with `scripts`, each a model's name and steps, and offers the models to the
    /// host of `sandbox` as `mock/NAME`. The first one is the default model.
    pub fn start(sandbox: &mut Sandbox, scripts: &[(&str, &[Step])]) -> Self {
        let model = Self::listen("127.0.0.1:0", scripts);
        sandbox.set_var(
            "OPENCODE_CONFIG_CONTENT",
            &model.build_host_config().to_string(),
        );
        model
    }

    /// Starts a server at `address`, without configuring any host to use it.
    pub fn listen(address: &str, scripts: &[(&str, &[Step])]) -> Self {
        let listener = TcpListener::bind(address).unwrap();
        let model = Self {
            origin: format!("http://{}", listener.local_addr().unwrap()),
            held: Arc::default(),
            state: Arc::default(),
        };
        for (name, steps) in scripts {
            model.set_script(name, steps);
        }

        let server = model.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                thread::spawn(move || server.handle_connection(&stream));
            }
        });
        model
    }

    /// Replaces the remaining steps of the model `name`.
    pub fn set_script(&self, name: &str, steps: &[Step]) {
        let mut state = self.state.lock().unwrap();
        state.scripts.insert(name.to_owned(), steps.to_vec().into());
    }

    /// Makes each model follow its script while its subagents run in the background.
    pub fn continue_beside_subagents(&self) {
        self.state.lock().unwrap().continues_beside_subagents = true;
    }

    /// Sets the total and the cached input tokens of the first requests. Later ones have one token.
    pub fn set_token_counts(&self, counts: &[(u64, u64)]) {
        self.state.lock().unwrap().token_counts = counts.to_vec();
    }

    /// Waits until a request to `model_name` contains `fragment`, and returns it.
    #[track_caller]
    pub fn wait_for_text(&self, model_name: &str, fragment: &str) -> ModelRequest {
        let request = wait_until(|| {
            let mut requests = self.list_requests_to(model_name).into_iter();
            requests.find(|request| request.body["messages"].to_string().contains(fragment))
        });
        let Some(request) = request else {
            let requests = self.list_requests_to(model_name);
            let messages = requests.last().map(ModelRequest::list_messages);
            panic!("{model_name} did not receive {fragment:?}: {messages:#?}");
        };
        request
    }

    /// Returns an OpenCode config in which this server is the provider `mock`.
    pub fn build_host_config(&self) -> Value {
        let state = self.state.lock().unwrap();
        let names: Vec<_> = state.scripts.keys().map(String::as_str).collect();
        let provider = Self::build_provider(&self.origin, &names);
        json!({"model": format!("mock/{}", names[0]), "provider": {"mock": provider}})
    }

    /// Returns a `provider` entry for the server at `origin`. Each of `model_names` has the
    /// variants `low` and `high`.
    pub fn build_provider(origin: &str, model_names: &[&str]) -> Value {
        let model = json!({
            "temperature": true,
            "tool_call": true,
            "limit": {"context": 200_000, "output": 8000},
            "variants": {"low": {"reasoningEffort": "low"}, "high": {"reasoningEffort": "high"}},
        });
        let models: Map<_, _> = model_names
            .iter()
            .map(|name| (name.to_string(), model.clone()))
            .collect();
        json!({
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": format!("{origin}/v1"), "apiKey": "none"},
            "models": models,
        })
    }

    /// Returns every request so far, including page fetches.
    pub fn list_requests(&self) -> Vec<ModelRequest> {
        self.state.lock().unwrap().requests.clone()
    }

    pub fn list_requests_to(&self, model_name: &str) -> Vec<ModelRequest> {
        let mut requests = self.list_requests();
        requests.retain(|request| request.model() == model_name);
        requests
    }

    /// Returns the model of each request, in order.
    pub fn list_requested_models(&self) -> Vec<String> {
        self.list_requests()
            .iter()
            .map(|request| request.model().to_owned())
            .filter(|name| !name.is_empty())
            .collect()
    }

    /// Returns the tool results in the last request to `model_name`.
    #[track_caller]
    pub fn list_tool_results(&self, model_name: &str) -> Vec<String> {
        let requests = self.list_requests_to(model_name);
        requests
            .last()
            .expect("the model received no request")
            .list_texts("tool")
    }

    /// Asserts that `model_name` received one tool result for each of `expected_fragments`, which
    /// contains that fragment.
    #[track_caller]
    pub fn assert_tool_results(&self, model_name: &str, expected_fragments: &[&str]) {
        let results = self.list_tool_results(model_name);
        assert_eq!(results.len(), expected_fragments.len(), "{results:#?}");
        for (index, fragment) in expected_fragments.iter().enumerate() {
            assert!(
                results[index].contains(fragment),
                "result {index} lacks {fragment:?}: {results:#?}"
            );
        }
    }

    /// Asserts that no request has a user message besides the prompt.
    #[track_caller]
    pub fn assert_no_added_user_messages(&self) {
        for request in self.list_requests() {
            let texts = request.list_texts("user");
            assert_eq!(texts.len(), 1, "{texts:#?}");
        }
    }

    /// Whether the body of any request contained `text`.
    pub fn has_received(&self, text: &str) -> bool {
        self.list_requests()
            .iter()
            .any(|request| request.body.to_string().contains(text))
    }

    fn handle_connection(&self, stream: &TcpStream) -> io::Result<()> {
        let message = http::read_message(stream)?;
        let request = ModelRequest {
            path: message.start_line[1].clone(),
            headers: message.headers,
            body: serde_json::from_str(&message.body).unwrap_or_default(),
        };
        let (request_number, step) = self.record_request(&request);

        if let Some(target) = request.path.strip_prefix("/redirect/") {
            return http::write_response(stream, 302, &[("location", &format!("/{target}"))], "");
        }
        if request.model().is_empty() {
            return http::write_response(
                stream,
                200,
                &[("content-type", "text/plain")],
                "mock page\n",
            );
        }

        let (delta, finish_reason) = match step {
            // Only omos's classifier makes a request without streaming.
            Step::Text(text) if request.body["stream"] != true => {
                let body = json!({"choices": [{"message": {"content": text}}]});
                return http::write_response(stream, 200, &[], &body.to_string());
            }
            Step::Text(text) => (
                json!({"role": "assistant", "content": request.fill_verdict_marker(&text)}),
                "stop",
            ),
            Step::Call(candidates) => (
                self.build_tool_call_delta(request_number, &request, &[candidates]),
                "tool_calls",
            ),
            Step::Parallel(calls) => (
                self.build_tool_call_delta(request_number, &request, &calls),
                "tool_calls",
            ),
            Step::Hold(text) => {
                let delta = json!({"role": "assistant", "content": text});
                let content = self.build_chunk(request_number, request.model(), delta, None);
                let ending =
                    self.build_chunk(request_number, request.model(), json!({}), Some("stop"));
                return self.held.stream_events(stream, &content, &ending);
            }
            Step::Fail(status, message) => {
                let headers = [
                    ("content-type", "application/json"),
                    ("retry-after-ms", "10"),
                ];
                let body = json!({"error": {"message": message}});
                return http::write_response(stream, status, &headers, &body.to_string());
            }
            Step::Disconnect | Step::Repeat(_) => return Ok(()),
        };
        let content = self.build_chunk(request_number, request.model(), delta, None);
        let ending = self.build_chunk(
            request_number,
            request.model(),
            json!({}),
            Some(finish_reason),
        );
        let events = format!("data: {content}\n\ndata: {ending}\n\ndata: [DONE]\n\n");
        http::write_response(
            stream,
            200,
            &[("content-type", "text/event-stream")],
            &events,
        )
    }

    /// Records `request`, and returns its number and the next step of its model.
    fn record_request(&self, request: &ModelRequest) -> (usize, Step) {
        // A model ends its turn until its subagent's result arrives. Such a request is not
        // recorded, and consumes no step.
        let mut state = self.state.lock().unwrap();
        if request.is_waiting_for_subagent() && !state.continues_beside_subagents {
            return (0, Step::text("Waiting."));
        }
        if request.is_for_title() {
            return (0, Step::text("A title"));
        }

        state.requests.push(request.clone());
        let step = state
            .scripts
            .get_mut(request.model())
            .and_then(take_next_step);
        (
            state.requests.len(),
            step.unwrap_or_else(|| Step::text("ok")),
        )
    }

    /// Returns one call for each list of candidates in `calls`. `$TASK` in its arguments is replaced
    /// by the first subagent that `request` mentions.
    fn build_tool_call_delta(
        &self,
        request_number: usize,
        request: &ModelRequest,
        calls: &[Vec<ToolCall>],
    ) -> Value {
        let mut tool_calls = Vec::new();
        for (index, candidates) in calls.iter().enumerate() {
            let call = ToolCall::choose(candidates, &request.list_tools());
            let arguments = call.arguments.to_string().replace("$MODEL", &self.origin);
            let arguments = arguments.replace("$TASK", &request.find_task_id());
            tool_calls.push(json!({
                "index": index,
                "id": format!("call_{request_number}_{index}"),
                "type": "function",
                "function": {"name": call.tool, "arguments": arguments},
            }));
        }
        json!({"role": "assistant", "tool_calls": tool_calls})
    }

    /// Returns one chunk of a streamed chat completion.
    fn build_chunk(
        &self,
        request_number: usize,
        model_name: &str,
        delta: Value,
        finish_reason: Option<&str>,
    ) -> Value {
        let state = self.state.lock().unwrap();
        let counts = request_number
            .checked_sub(1)
            .and_then(|index| state.token_counts.get(index));
        let (total, cached) = counts.copied().unwrap_or((1, 0));
        json!({
            "id": format!("reply-{request_number}"),
            "model": model_name,
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
            "usage": {
                    "prompt_tokens": total,
                    "prompt_tokens_details": {"cached_tokens": cached},
                    "completion_tokens": 1,
                    "total_tokens": total + 1,
                },
        })
    }
}

/// Removes and returns the first of `steps`. A repeated step stays in the queue.
fn take_next_step(steps: &mut VecDeque<Step>) -> Option<Step> {
    match steps.front()? {
        Step::Repeat(step) => Some(step.as_ref().clone()),
        _ => steps.pop_front(),
    }
}
