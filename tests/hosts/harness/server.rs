//! A host's private API server, with its responses normalized across versions.

use std::net::TcpStream;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use url::form_urlencoded;

use super::host::Host;
use super::http;
use super::process::{Process, TIMEOUT, wait_until};
use crate::support::Sandbox;

/// `opencode:test` in Base64.
const AUTHORIZATION: &str = "Basic b3BlbmNvZGU6dGVzdA==";

/// A running `opencode serve`, which is killed on drop.
pub struct Server {
    host: Host,
    address: String,
    /// The project directory that requests are about.
    directory: PathBuf,
    process: Process,
}

impl Server {
    /// Starts a server for the working directory of `sandbox`, and waits until it listens.
    pub fn start(host: Host, sandbox: &Sandbox) -> Self {
        let mut command = host.build_command(
            sandbox,
            &["serve", "--hostname", "127.0.0.1", "--port", "0"],
        );
        command.args(host.select(None, Some("--stdio")));
        command.envs([
            ("OPENCODE_SERVER_PASSWORD", "test"),
            ("OPENCODE_PASSWORD", "test"),
            ("OPENCODE_DB", ":memory:"),
        ]);

        let mut process = Process::start(command);
        let address = wait_until(|| {
            assert!(
                !process.has_exited(),
                "the server stopped:\n{}",
                process.read_output()
            );
            parse_address(&process.read_output())
        });
        let Some(address) = address else {
            panic!("the server did not start:\n{}", process.read_output());
        };
        Self {
            host,
            address,
            directory: sandbox.cwd.clone(),
            process,
        }
    }

    /// Makes later requests apply to `directory`, which avoids starting a second server.
    pub fn set_directory(&mut self, directory: &Path) -> &mut Self {
        self.directory = directory.to_owned();
        self
    }

    /// Returns the agents by name. Each has `mode`, `model`, `variant`, `temperature`, `top_p`,
    /// `options`, `hidden`, `color`, `steps`, `description` and `prompt`, and `permissions` as
    /// `[action, pattern, effect]` lists in the host's own order and action names.
    #[track_caller]
    pub fn list_agents(&self) -> Value {
        let agents = self.get_resource("agent");
        match self.host {
            Host::V1 => index_by_name(&agents, normalize_v1_agent),
            _ => index_by_name(&agents, normalize_v2_agent),
        }
    }

    /// Returns the agents once `is_ready` holds for them, or as they are after the timeout. Under
    /// load, v2 responds before it has loaded its config.
    #[track_caller]
    pub fn wait_for_agents(&self, is_ready: impl Fn(&Value) -> bool) -> Value {
        wait_until(|| Some(self.list_agents()).filter(&is_ready))
            .unwrap_or_else(|| self.list_agents())
    }

    /// Returns the commands by name. v2 reports only `description`. v1 lists skills too, with
    /// `source: "skill"`.
    #[track_caller]
    pub fn list_commands(&self) -> Value {
        index_by_name(&self.get_loaded_resource("command"), Value::clone)
    }

    /// Returns the skills by ID, each with `name`, `description`, `path` and `content`.
    #[track_caller]
    pub fn list_skills(&self) -> Value {
        index_by_name(&self.get_loaded_resource("skill"), |skill| {
            json!({
                "name": skill["name"],
                "description": skill["description"],
                "path": skill[self.host.select("location", "path")],
                "content": skill["content"],
            })
        })
    }

    /// Requests `resource` after the agent list, which on v2 is the only request that waits for the
    /// config to load.
    #[track_caller]
    fn get_loaded_resource(&self, resource: &str) -> Value {
        self.get_resource("agent");
        self.get_resource(resource)
    }

    /// Creates a session of the default agent on `provider/model`, and sends it a prompt. On v2 the
    /// turn may still be running afterwards.
    #[track_caller]
    pub fn prompt_new_session(&self, provider: &str, model: &str) {
        self.prompt_with_files(provider, model, &[]);
    }

    /// Like [`Self::prompt_new_session`], with a PNG file attached for each of the `data:` `urls`.
    #[track_caller]
    pub fn prompt_with_files(&self, provider: &str, model: &str, urls: &[&str]) {
        let mut parts = vec![json!({"type": "text", "text": "hi"})];
        let mut files = Vec::new();
        for url in urls {
            parts.push(
                json!({"type": "file", "mime": "image/png", "filename": "a b.png", "url": url}),
            );
            files.push(json!({"uri": url, "name": "a b.png"}));
        }
        let v2_session = json!({
            "title": "test",
            "location": {"directory": self.directory},
            "model": {"providerID": provider, "id": model},
        });
        let v1_prompt = json!({
            "model": {"providerID": provider, "modelID": model},
            "parts": parts,
        });
        let session = self.host.select(json!({"title": "test"}), v2_session);
        let session = self.send_request("POST", "session", &session.to_string());

        let endpoint = self.host.select("message", "prompt");
        let resource = format!("session/{}/{endpoint}", session["id"].as_str().unwrap());
        let prompt = self
            .host
            .select(v1_prompt, json!({"text": "hi", "files": files}));
        self.send_request("POST", &resource, &prompt.to_string());
    }

    /// Sends a `GET` for `resource`, named without v2's `/api/`, and returns the payload. Panics
    /// unless the status is 2xx.
    #[track_caller]
    pub fn get_resource(&self, resource: &str) -> Value {
        self.send_request("GET", resource, "")
    }

    /// Like [`Self::get_resource`], with any `method` and a JSON `body`.
    #[track_caller]
    pub fn send_request(&self, method: &str, resource: &str, body: &str) -> Value {
        let prefix = self.host.select("", "/api");
        let directory_key = self.host.select("directory", "location[directory]");
        let query = form_urlencoded::Serializer::new(String::new())
            .append_pair(directory_key, self.directory.to_str().unwrap())
            .finish();
        let start_line = format!("{method} {prefix}/{resource}?{query} HTTP/1.1");
        let headers = [
            ("host", self.address.as_str()),
            ("authorization", AUTHORIZATION),
            ("content-type", "application/json"),
        ];

        // Under load, v2 responds with 503 until its plugins have started.
        let response = wait_until(|| {
            let stream = TcpStream::connect(&self.address).unwrap();
            stream.set_read_timeout(Some(TIMEOUT)).unwrap();
            http::write_message(&stream, &start_line, &headers, body).unwrap();
            let response = http::read_message(&stream).unwrap_or_else(|error| {
                panic!("{start_line}: {error}\n{}", self.process.read_output())
            });
            (response.start_line[1] != "503").then_some(response)
        });
        let response = response.expect("the server stayed unavailable");
        let status = &response.start_line[1];
        assert!(
            status.starts_with('2'),
            "{start_line}: {status} {}",
            response.body
        );

        let mut body: Value = serde_json::from_str(&response.body).unwrap_or_default();
        match body.get_mut("data") {
            Some(data) if self.host != Host::V1 => data.take(),
            _ => body,
        }
    }
}

/// Returns the address that a server has announced in `output`, once the port is complete.
fn parse_address(output: &str) -> Option<String> {
    let (_, rest) = output.split_once("http://127.0.0.1:")?;
    let (port, _) = rest.split_once(|c: char| !c.is_ascii_digit())?;
    Some(format!("127.0.0.1:{port}"))
}

/// Converts the list `items` to an object of normalized items, sorted by `id` or else `name`.
fn index_by_name(items: &Value, normalize: impl Fn(&Value) -> Value) -> Value {
    let mut index = Map::new();
    for item in items.as_array().unwrap() {
        let name = item.get("id").unwrap_or(&item["name"]).as_str().unwrap();
        index.insert(name.to_owned(), normalize(item));
    }
    index.sort_keys();
    index.into()
}

fn normalize_v1_agent(raw_agent: &Value) -> Value {
    let agent = json!({
        "model": format_model(&raw_agent["model"], "modelID"),
        "variant": raw_agent["variant"],
        "temperature": raw_agent["temperature"],
        "top_p": raw_agent["topP"],
        "options": raw_agent["options"].as_object().cloned().unwrap_or_default(),
        "prompt": raw_agent["prompt"],
        "permissions": normalize_rules(&raw_agent["permission"], ["permission", "pattern", "action"]),
    });
    add_common_fields(agent, raw_agent)
}

fn normalize_v2_agent(raw_agent: &Value) -> Value {
    let mut body = raw_agent["request"]["body"]
        .as_object()
        .cloned()
        .unwrap_or_default();
    let agent = json!({
        "model": format_model(&raw_agent["model"], "id"),
        "variant": raw_agent["model"]["variant"],
        "temperature": body.shift_remove("temperature"),
        "top_p": body.shift_remove("top_p"),
        "options": body,
        "prompt": raw_agent["system"],
        "permissions": normalize_rules(&raw_agent["permissions"], ["action", "resource", "effect"]),
    });
    add_common_fields(agent, raw_agent)
}

/// Copies the fields that have the same name in both versions from `raw_agent` to `agent`.
fn add_common_fields(mut agent: Value, raw_agent: &Value) -> Value {
    for field in ["mode", "color", "steps", "description"] {
        agent[field] = raw_agent[field].clone();
    }
    agent["hidden"] = (raw_agent["hidden"] == true).into();
    agent
}

/// Returns `provider/model` for the object `model`, whose model ID is under `id_key`.
fn format_model(model: &Value, id_key: &str) -> Option<String> {
    Some(format!(
        "{}/{}",
        model["providerID"].as_str()?,
        model[id_key].as_str()?
    ))
}

/// Converts each object in `rules` to the list of its values under `keys`.
fn normalize_rules(rules: &Value, keys: [&str; 3]) -> Value {
    let rules = rules.as_array().unwrap();
    rules
        .iter()
        .map(|rule| json!(keys.map(|key| &rule[key])))
        .collect()
}
