//! `omos serve`, called as the bridge and the TUI plugin call it.

mod jobs;
#[cfg(unix)]
mod panes;
mod sidebar;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::{Sandbox, USER_CONFIG, merge_objects};

/// A running `omos serve`, whose input ends on drop.
struct Connection {
    process: Child,
    stdout: BufReader<ChildStdout>,
}

impl Connection {
    /// Starts a server as `host`, and returns it with the result of `start`.
    fn start(sandbox: &Sandbox, host: &str, params: Value) -> (Self, Value) {
        let mut command = sandbox.build_omos_command(&["serve"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let stdout = BufReader::new(process.stdout.take().unwrap());
        let mut connection = Self { process, stdout };

        let envelope = json!({"host": host, "directory": sandbox.cwd, "live": true});
        let result = connection.call("start", merge_objects(envelope, params));
        (connection, result)
    }

    /// Calls `method`, and returns its result.
    fn call(&mut self, method: &str, params: Value) -> Value {
        self.send_message(json!({"id": 1, "method": method, "params": params}));
        self.read_message()["result"].take()
    }

    /// Sends the notification `method`, and returns the parameters of those that the server has
    /// sent since the previous call.
    fn notify(&mut self, method: &str, params: Value) -> Vec<Value> {
        self.send_message(json!({"method": method, "params": params}));
        // The error for this request marks the end of the notifications.
        self.send_message(json!({"id": 1, "method": "unknown"}));
        let messages = std::iter::repeat_with(|| self.read_message());
        messages
            .take_while(|message| message.get("id").is_none())
            .map(|mut message| message["params"].take())
            .collect()
    }

    fn send_message(&mut self, message: Value) {
        writeln!(self.process.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn read_message(&mut self) -> Value {
        let mut line = String::new();
        self.stdout.read_line(&mut line).unwrap();
        line.parse().unwrap()
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.process.stdin = None;
        self.process.wait().unwrap();
    }
}

fn create_sandbox(config: Value) -> Sandbox {
    Sandbox::with_files(&[(USER_CONFIG, &config.to_string())])
}

#[test]
fn serve_invalid_lines_get_errors_and_later_lines_are_handled() {
    let sandbox = create_sandbox(json!({}));
    let lines = [
        "{",
        "[1]",
        r#"{"id": 1, "method": "listPresets", "params": {}}"#,
        r#"{"id": 2, "method": "other"}"#,
        r#"{"id": 3, "method": "start", "params": {"host": "v9"}}"#,
        r#"{"id": 4, "method": "start", "params": {"host": "v2", "directory": "."}}"#,
    ];

    let outcome = sandbox.run_with_input(&["serve"], &lines.join("\r\n"));

    outcome.assert_status(0);
    let responses = outcome
        .stdout
        .lines()
        .map(|line| line.parse::<Value>().unwrap());
    let codes = Value::from_iter(responses.map(|mut response| response["error"]["code"].take()));
    assert_eq!(codes, json!([-32700, -32600, -32600, -32601, -32602, null]));
}
