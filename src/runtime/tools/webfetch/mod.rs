//! The `webfetch` tool.

mod client;
mod html;
mod response;
mod simplify;

use std::net::SocketAddr;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexMap;
use serde::Deserialize;
use strum::VariantNames;
use url::Url;

use super::call::Call;
use super::{Image, RunReply};
use crate::error::{Context, Result, ensure};
use crate::runtime::tool_definition::{InputSchema, ToolDefinition};
use client::Client;
use response::{MAX_BODY_BYTES, Response};

const DEFAULT_TIMEOUT_SECONDS: f64 = 30.0;
const MAX_TIMEOUT_SECONDS: f64 = 120.0;
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/// Providers reject a larger image.
const MAX_IMAGE_BYTES: usize = 3 << 20;

#[derive(Deserialize)]
pub(super) struct FetchInput {
    url: String,
    #[serde(default)]
    format: Format,
    /// In seconds.
    timeout: Option<f64>,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum Format {
    #[default]
    Markdown,
    Text,
    Html,
}

impl Format {
    /// The value of the `Accept` header.
    fn accepted_types(self) -> &'static str {
        match self {
            Self::Markdown | Self::Text => "text/markdown, text/html;q=0.9, */*;q=0.8",
            Self::Html => "text/html, */*;q=0.8",
        }
    }
}

pub(super) fn define_tool() -> ToolDefinition {
    let values = Format::VARIANTS.iter().map(ToString::to_string).collect();
    let description = "Seconds, at most 120";
    ToolDefinition {
        description: "Fetch a URL, by default as Markdown of the page's main content.",
        input: InputSchema::Object {
            properties: IndexMap::from([
                ("url", InputSchema::String { description: "" }),
                ("format", InputSchema::Choice { values }),
                ("timeout", InputSchema::Number { description }),
            ]),
            required: vec!["url"],
        },
    }
}

pub(super) fn fetch_page(call: &Call, input: &FetchInput) -> Result<RunReply> {
    fetch_with_resolver(call, input, |url| url.socket_addrs(|| None))
}

/// Returns the addresses of a URL's host.
type Resolver = fn(&Url) -> std::io::Result<Vec<SocketAddr>>;

fn fetch_with_resolver(call: &Call, input: &FetchInput, resolver: Resolver) -> Result<RunReply> {
    let url = Url::parse(&input.url).context("`url` is invalid")?;
    let seconds = input.timeout.filter(|seconds| *seconds > 0.0);
    let seconds = seconds
        .unwrap_or(DEFAULT_TIMEOUT_SECONDS)
        .min(MAX_TIMEOUT_SECONDS);
    let mut client = Client::new(call, resolver, Duration::from_secs_f64(seconds));
    let response = client.follow_redirects(url.clone(), input.format.accepted_types())?;

    let mut headers = Vec::new();
    if response.url != url {
        headers.push(format!("redirected to: {}", response.url));
    }
    if IMAGE_TYPES.contains(&response.media_type.as_str()) {
        return attach_image(response);
    }
    if response.is_truncated {
        headers.push(format!("truncated: after {} MiB", MAX_BODY_BYTES >> 20));
    }

    let mut text = response.decode_text()?;
    if response.is_html() && input.format != Format::Html {
        let (page_url, is_markdown) = (response.url.clone(), input.format == Format::Markdown);
        let convert = move || html::extract_content(&text, &page_url, is_markdown);
        let content = call.run_task(&mut client.time_left, convert)?;
        headers.extend(content.title.map(|title| format!("title: {title}")));
        if let Some(index_url) = client.find_llms_file(&response) {
            headers.push(format!("site index for models: {index_url}"));
        }
        text = content.text;
    }
    if text.trim().is_empty() {
        headers.push("the page has no text; it may need JavaScript".to_owned());
    }
    if !headers.is_empty() {
        text = format!("{}\n\n{text}", headers.join("\n"));
    }
    Ok(text.into())
}

fn attach_image(response: Response) -> Result<RunReply> {
    ensure!(
        response.body.len() <= MAX_IMAGE_BYTES,
        "the image is larger than {} MiB",
        MAX_IMAGE_BYTES >> 20
    );
    let mime = response.media_type;
    let url = format!(
        "data:{mime};base64,{}",
        BASE64_STANDARD.encode(response.body)
    );
    Ok(RunReply {
        image: Some(Image { mime, url }),
        ..format!("The image at {} is attached.", response.url).into()
    })
}

/// No address in these tests but the test's own loopback server is ever connected to.
#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use serde_json::json;

    use super::*;
    use crate::env::Env;
    use crate::runtime::context::{Caller, HookContext};
    use crate::runtime::protocol::PermissionRequest;

    /// Grants what OpenCode's default rules would, and answers the guard's questions with `answer`.
    struct FakeCaller {
        answer: bool,
        reasons: RefCell<Vec<String>>,
    }

    impl Caller for FakeCaller {
        fn request_permission(&self, request: &PermissionRequest, _: Option<Duration>) -> bool {
            self.reasons.borrow_mut().extend(request.reason.clone());
            request.reason.is_none() || self.answer
        }

        fn report_progress(&self, _title: &str) {}

        fn is_disconnected(&self) -> bool {
            false
        }
    }

    /// Resolves every name to loopback.
    fn resolve_to_loopback(url: &Url) -> std::io::Result<Vec<SocketAddr>> {
        Ok(vec![([127, 0, 0, 1], url.port().unwrap()).into()])
    }

    /// Serves one response whose body is the request's `host` header, and returns the port.
    fn serve_host_header() -> u16 {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        std::thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let headers: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let host = headers
                .iter()
                .find(|line| line.starts_with("host"))
                .unwrap();
            write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{host}").unwrap();
        });
        port
    }

    /// Fetches a name that only the fake resolver knows. Returns the output and the questions.
    fn fetch_rebound_name(host: &str, answer: bool) -> (String, Vec<String>) {
        let home = tempfile::tempdir().unwrap();
        let envelope = serde_json::from_value(json!({"host": host, "directory": "."})).unwrap();
        let context = HookContext::new(&Env::new(home.path(), home.path()), &envelope);
        let reasons = RefCell::default();
        let caller = FakeCaller { answer, reasons };
        let input = FetchInput {
            url: format!("http://docs.invalid:{}/", serve_host_header()),
            format: Format::Text,
            timeout: None,
        };

        let call = Call::new(&context, &caller, "session", "agent");
        let result = fetch_with_resolver(&call, &input, resolve_to_loopback);
        let text = result.map_or_else(|error| error.message, |reply| reply.text);
        (text, caller.reasons.take())
    }

    #[test]
    fn public_name_with_local_address_is_refused_on_v1() {
        let (text, _) = fetch_rebound_name("v1", true);
        assert!(
            text.contains("resolves to the private address 127.0.0.1"),
            "{text}"
        );
    }

    #[test]
    fn public_name_with_local_address_connects_only_after_approval_on_v2() {
        let (text, reasons) = fetch_rebound_name("v2", false);
        assert!(
            text.contains("not permitted") && reasons.len() == 1,
            "{text}"
        );

        let (text, _) = fetch_rebound_name("v2", true);
        assert!(text.starts_with("host: docs.invalid:"), "{text}");
    }
}
