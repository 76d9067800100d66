//! Request settings and reminders, as the provider receives them.

use serde_json::{Value, json};

use crate::harness::{Host, MockModel, ModelRequest, Step, write_team};
use crate::support::{Sandbox, USER_HOST_CONFIG, USER_SETTINGS};

on_all_versions!(
    every_setting_reaches_provider,
    markdown_agent_settings_reach_local_server,
    unsupported_temperature_is_omitted
);

/// The settings that must not appear at the top level of a request body.
const INTERNAL_KEYS: [&str; 5] = [
    "reminder",
    "reminder_file",
    "on_error_command",
    "safe_commands",
    "enable_thinking",
];

/// Asserts that the body of `request` has each field of `expected`, where `null` means absent, and
/// none of [`INTERNAL_KEYS`].
#[track_caller]
fn assert_body_fields(request: &ModelRequest, expected: &Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&request.body[key], value, "{key}");
    }
    for key in INTERNAL_KEYS {
        assert_eq!(request.body.get(key), None, "{key}");
    }
}

/// Asserts that `request` ends with a reminder that contains `text`, and that no other message
/// does.
#[track_caller]
fn assert_single_reminder(request: &ModelRequest, text: &str) {
    let messages = request.list_messages();
    let match_count = messages
        .iter()
        .filter(|message| message.text.contains(text))
        .count();
    assert_eq!(match_count, 1, "{messages:#?}");

    let reminder = messages.last().unwrap();
    assert_eq!(reminder.role, "user");
    assert!(
        reminder.text.starts_with("<system-reminder>"),
        "{reminder:?}"
    );
    assert!(reminder.text.contains(text), "{reminder:?}");
}

const WORKER: &str = "---
description: Works
mode: subagent
model: mock/sub
top_k: 7
min_p: lots
enable_thinking: true
safe_commands: none
on_error_command: 'true'
reminder: First rule
reminder_file: worker.txt
---
Work.
";

/// Creates a sandbox with a Markdown agent, reminder files, and an `omos.jsonc` in which the
/// orchestrator has `parameters` and `enable_thinking: false`.
fn create_configured_sandbox(host: Host, parameters: &Value) -> Sandbox {
    let mut settings = json!({"agents": {"orchestrator": parameters}});
    settings["agents"]["orchestrator"]["enable_thinking"] = false.into();
    host.create_bridged_sandbox(&[
        (USER_SETTINGS, &settings.to_string()),
        ("home/.config/opencode/agents/worker.md", WORKER),
        (
            "home/.config/opencode/agents/worker.txt",
            "\u{feff}Second rule\r\n",
        ),
        ("home/code/repo/reminder.txt", "Project rule\n"),
    ])
}

fn every_setting_reaches_provider(host: Host) {
    let parameters = json!({
        "top_p": 0.8, "top_k": 20, "min_p": 0.05, "presence_penalty": 1.5, "repeat_penalty": 1.1,
        "max_completion_tokens": 777, "reasoning_budget_tokens": 333, "reasoning_effort": "xhigh",
    });
    let mut sandbox = create_configured_sandbox(host, &parameters);
    let main_steps = [
        Step::delegate("worker", "Help"),
        Step::delegate("oracle", "Think"),
    ];
    let model = MockModel::start(
        &mut sandbox,
        &[
            ("main", &main_steps),
            ("sub", &[Step::shell("true")]),
            ("wise", &[]),
        ],
    );
    let options = json!({"seed": 5, "chat_template_kwargs": {"style": "terse"}});
    let oracle_options = json!({"reasoningEffort": "low", "textVerbosity": "low"});
    let config = json!({"agents": {
        "orchestrator": {"temperature": 0.3, "options": options},
        "oracle": {"model": "mock/wise", "options": oracle_options},
    }});
    write_team(host, &sandbox, config);

    host.run(&sandbox, &["hi"]).assert_status(0);
    host.run(&sandbox, &["again", "--continue"])
        .assert_status(0);

    assert_eq!(
        model.list_requested_models(),
        ["main", "sub", "sub", "main", "wise", "main", "main"]
    );
    for request in model.list_requests_to("main") {
        assert_body_fields(&request, &parameters);
        let kwargs = json!({"style": "terse", "enable_thinking": false});
        assert_body_fields(
            &request,
            &json!({"temperature": 0.3, "seed": 5, "chat_template_kwargs": kwargs}),
        );
        assert_single_reminder(&request, "Project rule");
    }
    for request in model.list_requests_to("sub") {
        let kwargs = json!({"enable_thinking": true});
        assert_body_fields(
            &request,
            &json!({"top_k": 7, "min_p": null, "seed": null, "chat_template_kwargs": kwargs}),
        );
        assert_single_reminder(&request, "First rule\n\nSecond rule\n\nProject rule");
    }
    let translated_options = json!({
        "reasoning_effort": "low", "verbosity": "low",
        "reasoningEffort": null, "textVerbosity": null,
    });
    assert_body_fields(&model.list_requests_to("wise")[0], &translated_options);
}

const WRITER: &str = "---
description: Drafts prose
mode: primary
model: litellm/my-model
temperature: 1.0
enable_thinking: false
reminder: |
  - Use few words
  - Ask — don't guess
---

You draft prose.
";

/// A local model is in no catalog, and its entry does not declare support for `temperature`.
fn markdown_agent_settings_reach_local_server(host: Host) {
    let mut sandbox =
        host.create_bridged_sandbox(&[("home/code/repo/.opencode/agents/writer.md", WRITER)]);
    let model = MockModel::start(&mut sandbox, &[("my-model", &[])]);
    let mut provider = MockModel::build_provider(&model.origin, &["my-model"]);
    provider["models"]["my-model"] = json!({});
    sandbox.write(
        USER_HOST_CONFIG,
        json!({"provider": {"litellm": provider}}).to_string(),
    );

    host.run(
        &sandbox,
        &["hi", "--agent", "writer", "-m", "litellm/my-model"],
    )
    .assert_status(0);

    let request = &model.list_requests_to("my-model")[0];
    assert_body_fields(
        request,
        &json!({"temperature": 1, "chat_template_kwargs": {"enable_thinking": false}}),
    );
    assert_single_reminder(request, "- Use few words\n- Ask — don't guess");
}

/// The provider rejects a request that has `temperature`. v1 knows that from the model's entry, and
/// v2 learns it from the first error.
fn unsupported_temperature_is_omitted(host: Host) {
    let mut sandbox = host.create_bridged_sandbox(&[(
        USER_SETTINGS,
        r#"{"agents": {"build": {"temperature": 0.2, "top_k": 3}}}"#,
    )]);
    let rejection = [Step::fail(400, "Unsupported parameter: 'temperature'")];
    let model = MockModel::start(&mut sandbox, &[("main", host.select(&[], &rejection[..]))]);
    let mut config = model.build_host_config();
    config["provider"]["mock"]["models"]["main"]["temperature"] = false.into();
    sandbox.set_var("OPENCODE_CONFIG_CONTENT", &config.to_string());

    host.run(&sandbox, &["hi"]).assert_status(0);

    assert_body_fields(
        &model.list_requests()[host.select(0, 1)],
        &json!({"temperature": null, "top_k": 3}),
    );
}
