//! The `webfetch` tool, against a loopback server that each test starts.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Stdio;
use std::thread;

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{Sandbox, USER_CONFIG, merge_objects};

const PAGE: &str = r#"<!doctype html><title> The
  manual </title><style>p {}</style><nav><a href="/">Home</a></nav>
<main><h1>Install</h1><p>See <a href="../faq?a=1&amp;b=2">the FAQ</a>.<script>alert(1)</script></p>
<pre><code class="language-sh">make  all
make install</code></pre><ul><li>One<li>Two</ul><img src="data:image/png;base64,AAAA">
<table><tr><th>Key<th>Default<tr><td>a<td>1</table></main><footer>Legal</footer>"#;

/// A path, the status and headers of its response, and the body.
type Route = (&'static str, &'static str, Vec<u8>);

fn build_page(path: &'static str, html: &str) -> Route {
    (path, "200 OK\r\ncontent-type: text/html", html.into())
}

/// Serves `routes`, and returns the server's origin. A `CONNECT` is accepted as a proxy would.
fn start_server(routes: Vec<Route>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let mut read_request =
                || Vec::from_iter(lines.by_ref().take_while(|line| !line.is_empty()));
            let mut request = read_request();
            if request[0].starts_with("CONNECT") {
                write!(&stream, "HTTP/1.1 200 OK\r\n\r\n").unwrap();
                request = read_request();
            }
            let path = request[0].split(' ').nth(1).unwrap();
            let missing: Route = ("", "404 Not Found", Vec::new());
            let route = routes.iter().find(|route| path.ends_with(route.0));
            let (_, head, body) = route.unwrap_or(&missing);
            if head.is_empty() {
                thread::park();
            }
            let _ = write!(
                &stream,
                "HTTP/1.1 {head}\r\ncontent-length: {}\r\n\r\n",
                body.len()
            );
            let _ = (&stream).write_all(body);
        }
    });
    origin
}

/// Calls the tool with `input`, grants each permission request, and returns the reply.
fn call_tool(sandbox: &Sandbox, input: Value) -> Value {
    let mut command = sandbox.build_omos_command(&["hook"]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let event = json!({
        "event": "run", "host": "v2", "live": true, "directory": sandbox.cwd, "agent": "orchestrator",
        "tool": "webfetch", "input": input,
    });
    writeln!(stdin, "{event}").unwrap();

    let mut reply = Value::Null;
    for line in BufReader::new(child.stdout.take().unwrap()).lines() {
        reply = line.unwrap().parse().unwrap();
        if reply["ask"].is_string() {
            writeln!(stdin, "true").unwrap();
        }
    }
    assert!(child.wait().unwrap().success());
    reply
}

/// Fetches the first of `routes` with `options`, and returns the text with the origin as `$ORIGIN`.
fn fetch_text(routes: Vec<Route>, options: Value) -> String {
    let path = routes[0].0;
    let origin = start_server(routes);
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, "{}")]);
    let reply = call_tool(
        &sandbox,
        merge_objects(json!({"url": format!("{origin}{path}")}), options),
    );
    let prefix = if reply["failed"] == true {
        "error: "
    } else {
        ""
    };
    format!(
        "{prefix}{}",
        reply["text"].as_str().unwrap().replace(&origin, "$ORIGIN")
    )
}

#[test]
fn markdown_has_main_content_and_mentions_llms_file() {
    let routes = vec![
        ("/old", "301 Moved\r\nlocation: docs/v2/install", Vec::new()),
        build_page("/docs/v2/install", PAGE),
        (
            "/llms.txt",
            "200 OK\r\ncontent-type: text/plain",
            "Index".into(),
        ),
    ];
    assert_snapshot!(fetch_text(routes, json!({"timeout": null})), @r"
    redirected to: $ORIGIN/docs/v2/install
    title: The manual
    site index for models: $ORIGIN/llms.txt

    # Install

    See [the FAQ]($ORIGIN/docs/faq?a=1&b=2).

    ```sh
    make  all
    make install
    ```

    - One
    - Two

    | Key | Default |
    | - | - |
    | a | 1 |
    ");
}

#[test]
fn other_formats_return_text_or_source() {
    let fetch_as = |format| fetch_text(vec![build_page("/a", PAGE)], json!({"format": format}));
    assert_eq!(fetch_as("html"), PAGE);
    assert_snapshot!(fetch_as("text"), @"
    title: The manual

    Install

    See the FAQ.

    make  all
    make install

    One
    Two


    Key Default
    a 1
    ");
}

#[test]
fn markup_keeps_its_meaning_in_both_formats() {
    let html = r#"<p>2<sup>10</sup> <del>old</del> new <input type="checkbox" checked>Tests
        <dl><dt>term<dd>definition</dl><pre><div>a</div><div>  b<br>c</div></pre>
        <div role="tabpanel" hidden>Second tab</div>
        <table><tr><td>A<td>B<td>C<tr><td rowspan="2">a<td colspan="2">wide<tr><td>b<td>c</table>"#;
    let texts = ["markdown", "text"]
        .map(|format| fetch_text(vec![build_page("/a", html)], json!({"format": format})));
    assert_snapshot!(texts.join("\n---\n"), @r"
    2^10 (deleted: old) new (checked) Tests 

    term

    definition

    ```
    a
      b
    c
    ```

    Second tab

    | A | B | C |
    | - | - | - |
    | a | wide |   |
    | a | b | c |
    ---
    2^10 (deleted: old) new (checked) Tests

    term

    definition

    a
      b
    c


    Second tab

    A B C
    a wide
    a b c
    ");
}

#[test]
fn article_without_main_element_loses_its_boilerplate() {
    let paragraph = format!(
        "<p>{}</p>",
        "This sentence, which is long, explains the topic. ".repeat(9)
    );
    let html = format!(
        r#"<div class="sidebar"><a href="/x">Advertisement</a></div><div class="post">{}</div>"#,
        paragraph.repeat(4)
    );
    let text = fetch_text(vec![build_page("/a", &html)], json!({}));
    assert!(
        text.starts_with("This sentence") && !text.contains("Advertisement"),
        "{text}"
    );
}

#[test]
fn declared_charset_is_decoded() {
    let cases: [(&str, &[u8], &str); 4] = [
        (
            "200 OK\r\ncontent-type: text/plain; charset=\"ISO-8859-1\"",
            b"caf\xe9",
            "café",
        ),
        (
            "200 OK\r\ncontent-type: text/html",
            b"<META charset='gbk'><p>\xd6\xd0\xce\xc4",
            "中文",
        ),
        (
            "200 OK\r\ncontent-type: text/plain",
            b"\xff\xfea\0b\0",
            "ab",
        ),
        ("200 OK", "żółć".as_bytes(), "żółć"),
    ];
    for (head, body, expected) in cases {
        assert_eq!(
            fetch_text(vec![("/a", head, body.into())], json!({})),
            expected
        );
    }
}

#[test]
fn unusable_response_gives_error_that_names_cause() {
    let cases: [(Route, &str); 7] = [
        (
            ("/a", "422 Invalid", "no field".into()),
            "422 Unprocessable Entity\nno field",
        ),
        (
            ("/a", "302 Found\r\nlocation: /a", Vec::new()),
            "more than 10 times",
        ),
        (
            ("/a", "302 Found\r\nlocation: file:///a", Vec::new()),
            "not file",
        ),
        (
            ("/a", "200 OK\r\ncontent-type: application/zip", vec![0, 1]),
            "`application/zip`",
        ),
        (
            build_page("/a", &"<b>".repeat(5000)),
            "nested more than 256 levels",
        ),
        (("/a", "", Vec::new()), "time"),
        (("/a", "?", Vec::new()), "cannot fetch"),
    ];
    for (route, expected) in cases {
        let timeout = if route.1.is_empty() { 0.2 } else { 60.0 };
        let text = fetch_text(vec![route], json!({"timeout": timeout}));
        assert!(
            text.starts_with("error: ") && text.contains(expected),
            "{text}"
        );
    }
}

#[test]
fn large_body_is_truncated() {
    let route = (
        "/a",
        "200 OK\r\ncontent-type: text/plain",
        vec![b'x'; 11 << 20],
    );
    let text = fetch_text(vec![route], json!({}));
    assert_eq!(
        text.strip_prefix("truncated: after 10 MiB\n\n")
            .unwrap()
            .len(),
        10 << 20
    );
}

#[test]
fn image_is_attached() {
    let origin = start_server(vec![(
        "/a",
        "200 OK\r\ncontent-type: image/png",
        vec![0, 1, 2],
    )]);
    let reply = call_tool(&Sandbox::new(), json!({"url": format!("{origin}/a")}));
    assert_eq!(reply["image"]["url"], "data:image/png;base64,AAEC");
}

#[test]
fn proxy_variable_is_used() {
    let proxy = start_server(vec![("/a", "200 OK", "through the proxy".into())]);
    let mut sandbox = Sandbox::new();
    sandbox.set_var("HTTP_PROXY", &proxy);

    // This address is reserved for documentation, and only the proxy is connected to.
    let reply = call_tool(&sandbox, json!({"url": "http://192.0.2.1/a"}));

    assert_eq!(reply["text"], "through the proxy");
}
