//! `omos marketplace`: the registry, the store and the edits of presets.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::time::Duration;
use std::{fs, thread};

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::registry::{REGISTRY_DIR, STORE_DIR, build_manifest};
use crate::support::{Outcome, PROJECT_CONFIG, Sandbox, USER_CONFIG, USER_OUTPUT};

const CONFIG: &str = r#"{
  "preset": "work",
  "presets": {
    // The daily one.
    "work": {
      "oracle": { "model": "acme/deep" }
    }
  }
}
"#;

fn build_sample(name: &str, version: &str) -> Value {
    build_manifest(name, version, json!({}))
}

fn create_sandbox() -> Sandbox {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, CONFIG)]);
    sandbox.run_ok(&["resolve", "--write"]);
    let future = build_manifest(
        "linter",
        "2.0.0",
        json!({"compatibility": {"plugin": ">=9.0.0"}}),
    );
    let manifests = [
        build_sample("linter", "1.9.0"),
        build_sample("linter", "1.10.0"),
        future,
        build_sample("scout", "1.0.0"),
    ];
    sandbox.publish_packages("v3", &manifests);
    sandbox
}

fn run_marketplace(sandbox: &Sandbox, line: &str) -> Outcome {
    let arguments: Vec<_> = ["marketplace"].into_iter().chain(line.split(' ')).collect();
    sandbox.run(&arguments)
}

/// Serves the sandbox's registry on a loopback port, and points omos at it. A missing file is a
/// redirect.
fn serve_registry(sandbox: &mut Sandbox) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    sandbox.set_var(
        "OMOS_MARKETPLACE",
        &format!("http://user:hunter2@{}", listener.local_addr().unwrap()),
    );
    let directory = sandbox.path(REGISTRY_DIR);
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let path = request[0].split(' ').nth(1).unwrap();
            let _ = match fs::read_to_string(directory.join(&path[1..])) {
                Ok(body) => write!(stream, "HTTP/1.0 200 OK\r\n\r\n{body}"),
                Err(_) => write!(
                    stream,
                    "HTTP/1.0 302 Found\r\nLocation: /v3/index.json\r\n\r\n"
                ),
            };
        }
    });
}

fn has_agent(sandbox: &Sandbox, name: &str) -> bool {
    sandbox.read_json(USER_OUTPUT)["agent"][name].is_object()
}

fn replace_in_file(sandbox: &Sandbox, path: &str, old_text: &str, new_text: &str) {
    sandbox.write(path, sandbox.read(path).replacen(old_text, new_text, 1));
}

#[test]
fn package_lifecycle_over_http_keeps_comments() {
    let mut sandbox = create_sandbox();
    serve_registry(&mut sandbox);
    let original_output = sandbox.read(USER_OUTPUT);

    let mut transcript = String::new();
    for line in [
        "search",
        "search INSPECTION scout",
        "install acme/linter@1.9.0",
        "install acme/linter",
        "show acme/linter",
        "update",
        "update",
        "verify",
        "disable acme/linter",
        "list",
        "enable acme/linter",
        "install acme/linter@2.0.0",
        "install acme/lintr",
        "uninstall acme/linter",
    ] {
        transcript += &format!("$ {line}\n{}\n", run_marketplace(&sandbox, line));
        if line == "update" {
            assert!(sandbox.read(USER_OUTPUT).contains("version 1.10.0"));
            assert!(!sandbox.exists(&format!("{STORE_DIR}/packages/acme/linter/1.9.0")));
            assert!(
                !sandbox
                    .read(&format!("{STORE_DIR}/lock.json"))
                    .contains("hunter2")
            );
        }
    }

    assert_snapshot!(transcript);
    assert_eq!(sandbox.read(USER_CONFIG), CONFIG);
    assert_eq!(sandbox.read(USER_OUTPUT), original_output);
}

#[test]
fn store_has_plugin_format_and_install_can_be_undone() {
    let sandbox = create_sandbox();
    let original_files = sandbox.snapshot_files();
    run_marketplace(&sandbox, "install acme/scout --dry-run").assert_stdout(&["Would install"]);
    assert_eq!(sandbox.snapshot_files(), original_files);

    run_marketplace(&sandbox, "install acme/scout").assert_status(0);

    let directory = format!("{STORE_DIR}/packages/acme/scout/1.0.0");
    let entry = &sandbox.read_json(&format!("{REGISTRY_DIR}/v3/index.json"))["entries"][3];
    assert_eq!(
        sandbox.read(&format!("{directory}/package.json")),
        sandbox.read(&format!(
            "{REGISTRY_DIR}/v3/artifacts/acme/scout/1.0.0.json"
        ))
    );
    assert_eq!(
        sandbox.read(&format!("{directory}/sha256")).trim_end(),
        entry["digest"]["value"]
    );
    assert_snapshot!(
        sandbox
            .read(&format!("{STORE_DIR}/lock.json"))
            .replace(sandbox.root.to_str().unwrap(), "$ROOT")
    );
    sandbox.run_ok(&["undo"]);
    assert_eq!(sandbox.snapshot_files(), original_files);
}

#[test]
fn changed_byte_in_registry_is_refused_and_other_package_installs() {
    let sandbox = create_sandbox();
    replace_in_file(
        &sandbox,
        &format!("{REGISTRY_DIR}/v3/artifacts/acme/scout/1.0.0.json"),
        "You are",
        "You arE",
    );

    run_marketplace(&sandbox, "install acme/scout acme/linter")
        .assert_status(1)
        .assert_stderr(&["acme/scout@1.0.0 is refused", "digest"]);

    assert!(has_agent(&sandbox, "linter"));
    assert!(!sandbox.exists(&format!("{STORE_DIR}/packages/acme/scout")));
}

#[test]
fn summary_that_hides_tool_is_refused() {
    let sandbox = create_sandbox();
    sandbox.publish_packages(
        "v3",
        &[build_manifest("scout", "1.0.0", json!({"tools": ["bash"]}))],
    );
    replace_in_file(
        &sandbox,
        &format!("{REGISTRY_DIR}/v3/index.json"),
        "bash",
        "read",
    );

    run_marketplace(&sandbox, "install acme/scout")
        .assert_status(1)
        .assert_stderr(&["differs from the summary"]);
}

#[test]
fn corrupt_package_fails_alone_and_install_repairs_it() {
    let sandbox = create_sandbox();
    run_marketplace(&sandbox, "install acme/scout acme/linter").assert_status(0);
    replace_in_file(
        &sandbox,
        &format!("{STORE_DIR}/packages/acme/scout/1.0.0/package.json"),
        "grep",
        "bash",
    );

    run_marketplace(&sandbox, "verify")
        .assert_status(1)
        .assert_stdout(&["Verified acme/linter"])
        .assert_stderr(&["acme/scout is corrupt"]);
    sandbox
        .run_ok(&["resolve", "--write"])
        .assert_stderr(&["inactive-package"]);
    assert!(has_agent(&sandbox, "linter") && !has_agent(&sandbox, "scout"));

    run_marketplace(&sandbox, "install acme/scout").assert_status(0);
    assert!(has_agent(&sandbox, "scout"));
}

#[test]
fn oversized_response_and_redirect_are_refused() {
    let mut sandbox = create_sandbox();
    serve_registry(&mut sandbox);
    let artifact_path = format!("{REGISTRY_DIR}/v3/artifacts/acme/scout/1.0.0.json");

    sandbox.write(&artifact_path, " ".repeat(600 << 10));
    run_marketplace(&sandbox, "install acme/scout")
        .assert_status(2)
        .assert_stderr(&["larger than 512 KiB"]);
    fs::remove_file(sandbox.path(&artifact_path)).unwrap();
    run_marketplace(&sandbox, "install acme/scout")
        .assert_status(2)
        .assert_stderr(&["status 302"]);
}

#[test]
fn invalid_index_entry_is_reported_and_older_channel_is_used() {
    let sandbox = create_sandbox();
    let routing = json!({"description": "Old", "when": "Always", "keywords": []});
    sandbox.publish_packages(
        "v3",
        &[build_manifest("bad", "1.0.0", json!({"tools": ["sudo"]}))],
    );
    sandbox.publish_packages(
        "v2",
        &[build_manifest(
            "old",
            "1.0.0",
            json!({"schemaVersion": 2, "routing": routing}),
        )],
    );

    let outcome = run_marketplace(&sandbox, "search --json");

    outcome.assert_stderr(&["acme/bad is invalid", "`sudo`"]);
    assert_eq!(outcome.parse_json()[0]["id"], "acme/old");
    run_marketplace(&sandbox, "install acme/old").assert_status(0);
    assert!(sandbox.read(USER_OUTPUT).contains("Delegate when: Always"));
}

#[test]
fn import_validates_bundle_and_requires_newer_version() {
    let sandbox = create_sandbox();
    let import_manifest = |overrides| {
        let bundle = json!({"manifest": build_manifest("mine", "1.0.0", overrides)});
        sandbox.write(
            "home/mine.json",
            format!("\u{feff}{bundle:#}").replace('\n', "\r\n"),
        );
        run_marketplace(&sandbox, "import ../../mine.json")
    };
    for (overrides, expected) in [
        (json!({"extra": 1}), "unknown field `extra`"),
        (json!({"agentName": "../x"}), "`agentName` must"),
        (json!({"version": "1.0"}), "not an exact version"),
        (json!({"tools": "read"}), "tools: invalid type"),
        (json!({"prompt": " "}), "`prompt` must"),
        (json!({"color": null}), "`color` must not be null"),
        (json!({"model": {"source": "builtin"}}), "`extends` must"),
    ] {
        import_manifest(overrides)
            .assert_status(1)
            .assert_stderr(&[expected]);
    }

    import_manifest(json!({})).assert_status(0);
    import_manifest(json!({"prompt": "Changed."}))
        .assert_status(1)
        .assert_stderr(&["is not newer"]);
    import_manifest(json!({"version": "1.0.1", "tools": ["bash"]}))
        .assert_stdout(&["can now use bash"]);
    assert!(!has_agent(&sandbox, "mine"));
}

#[test]
fn project_disables_inherited_package_with_exclusion() {
    let sandbox = create_sandbox();
    run_marketplace(&sandbox, "install acme/scout").assert_status(0);

    run_marketplace(&sandbox, "disable acme/scout --project").assert_status(0);

    assert_eq!(
        sandbox.read_json(PROJECT_CONFIG)["presets"]["work"]["marketplace"],
        json!({"agents_remove": ["acme/scout"]})
    );
    assert!(has_agent(&sandbox, "scout"));
    assert_eq!(
        run_marketplace(&sandbox, "list --json").parse_json()[0]["active"],
        false
    );
    run_marketplace(&sandbox, "enable acme/scout").assert_status(0);
    assert!(!sandbox.read(PROJECT_CONFIG).contains("scout"));
}

#[test]
fn install_without_config_creates_and_selects_preset() {
    let sandbox = Sandbox::new();
    sandbox.publish_packages("v3", &[build_sample("scout", "1.0.0")]);

    run_marketplace(&sandbox, "install acme/scout")
        .assert_status(0)
        .assert_stderr(&["run `omos install`"]);

    assert!(sandbox.run_ok(&["resolve"]).parse_json()["agent"]["scout"].is_object());
}

#[test]
fn install_waits_for_lease_of_plugin() {
    let sandbox = create_sandbox();
    let lease_path = format!(
        "{STORE_DIR}/marketplace.lock/{}.00000000-0000-4000-8000-000000000000.lease",
        std::process::id()
    );
    sandbox.write(&lease_path, "");
    let mut command = sandbox.build_omos_command(&["marketplace", "install", "acme/scout"]);

    thread::scope(|scope| {
        let install = scope.spawn(|| command.output().unwrap());
        thread::sleep(Duration::from_millis(500));
        assert!(!sandbox.exists(&format!("{STORE_DIR}/lock.json")));
        fs::remove_file(sandbox.path(&lease_path)).unwrap();
        assert!(install.join().unwrap().status.success());
    });

    assert!(has_agent(&sandbox, "scout"));
    assert_eq!(
        sandbox
            .path(&format!("{STORE_DIR}/marketplace.lock"))
            .read_dir()
            .unwrap()
            .count(),
        0
    );
}
