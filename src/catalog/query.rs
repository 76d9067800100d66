//! Runs OpenCode to get its list of models.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Deserializer, Value};
use tempfile::NamedTempFile;
use url::Url;
use uuid::Uuid;

use super::file::read_catalog_text;
use crate::env::Env;
use crate::error::{Context, Error, Result, bail};
use crate::host::Version;
use crate::http;
use crate::process::{POLL_INTERVAL, ProcessGroup};

const TIMEOUT: Duration = Duration::from_mins(1);
const MAX_RESPONSE_BYTES: u64 = 64 << 20;
const LIST_ARGUMENTS: &[&str] = &["models", "--verbose"];
/// With `--stdio`, the server prints its URL as JSON, and exits when its stdin is closed.
const SERVE_ARGUMENTS: &[&str] = &["serve", "--stdio", "--hostname", "127.0.0.1", "--port", "0"];

/// A running OpenCode, which is terminated on drop with whatever it has started.
struct HostProcess {
    group: ProcessGroup,
    /// A file, since a pipe would stay open for as long as any descendant runs.
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

/// Returns the entries of the models that `program`, which is OpenCode `version`, lists in the
/// working directory. Fails if it cannot be run, fails or times out.
pub(crate) fn query_host_models(env: &Env, version: Version, program: &Path) -> Result<Vec<Value>> {
    let mut command = Command::new(program);
    command.current_dir(&env.cwd).env("PWD", &env.cwd);
    let entries = if version.prints_model_details() {
        read_printed_models(command)
    } else {
        request_models(command)
    };
    entries.context("OpenCode did not list its models")
}

/// Runs v1's `models`, which prints one object for each model, after a line with its ID.
fn read_printed_models(mut command: Command) -> Result<Vec<Value>> {
    command.args(LIST_ARGUMENTS).stdin(Stdio::null());
    let mut host = HostProcess::start(command)?;
    let status = host.group.wait_with_timeout(TIMEOUT);
    let status = status.with_context(|| format!("it did not exit within {TIMEOUT:?}"))?;
    let entries = host.parse_output()?;
    if entries.is_empty() && !status.success() {
        return Err(host.describe_exit());
    }
    Ok(entries)
}

/// Starts a private v2 server, and requests its models once its plugins, which supply them, are
/// active. Until then it responds with an error or an empty list.
fn request_models(mut command: Command) -> Result<Vec<Value>> {
    let password = Uuid::new_v4().to_string();
    command.args(SERVE_ARGUMENTS).stdin(Stdio::piped());
    command.env("OPENCODE_PASSWORD", &password);
    let mut host = HostProcess::start(command)?;

    let start_time = Instant::now();
    while start_time.elapsed() < TIMEOUT {
        if host.group.wait_with_timeout(POLL_INTERVAL).is_some() {
            return Err(host.describe_exit());
        }
        if let Some(url) = host.find_server_url(&password)
            && request_list(&url, "/api/plugin").is_ok_and(|plugins| !plugins.is_empty())
        {
            return request_list(&url, "/api/model");
        }
    }
    bail!("its server did not start within {TIMEOUT:?}")
}

/// Returns the `data` of the response to `path` on the server at `url`.
fn request_list(url: &Url, path: &str) -> Result<Vec<Value>> {
    let body = http::get_bytes(&url.join(path)?, MAX_RESPONSE_BYTES, TIMEOUT)?;
    let mut response: Value = serde_json::from_slice(&body)?;
    let data = response.get_mut("data").context("it sent no `data`")?;
    Ok(serde_json::from_value(data.take())?)
}

impl HostProcess {
    fn start(mut command: Command) -> Result<Self> {
        let (stdout, stderr) = (NamedTempFile::new()?, NamedTempFile::new()?);
        command.stdout(stdout.reopen()?).stderr(stderr.reopen()?);
        Ok(Self {
            group: ProcessGroup::spawn(command)?,
            stdout,
            stderr,
        })
    }

    /// Returns each JSON object that starts a line of stdout.
    fn parse_output(&self) -> Result<Vec<Value>> {
        let output = read_catalog_text(self.stdout.path())?;
        let mut objects = Vec::new();
        let mut offset = 0;
        for line in output.split_inclusive('\n') {
            if line.starts_with('{') {
                let mut values = Deserializer::from_str(&output[offset..]).into_iter::<Value>();
                objects.extend(values.next().and_then(Result::ok));
            }
            offset += line.len();
        }
        Ok(objects)
    }

    /// Returns the URL of the server with `password` as its login, once it has printed that URL.
    fn find_server_url(&self, password: &str) -> Option<Url> {
        let objects = self.parse_output().ok()?;
        let text = objects.iter().find_map(|object| object["url"].as_str())?;
        let mut url = Url::parse(text).ok()?;
        url.set_username("opencode").ok()?;
        url.set_password(Some(password)).ok()?;
        Some(url)
    }

    /// Returns an error that quotes the last line of stderr.
    fn describe_exit(&self) -> Error {
        let bytes = fs::read(self.stderr.path()).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let line = text.lines().rfind(|line| !line.trim().is_empty());
        Error::fatal(line.unwrap_or("it exited without a message"))
    }
}

impl Drop for HostProcess {
    fn drop(&mut self) {
        self.group.terminate();
    }
}
