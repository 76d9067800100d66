//! The sidebar, the panes and the slash commands, in each host's real TUI inside tmux.

use serde_json::{Value, json};

use crate::harness::{Host, MAIN_PANE, MockModel, Step, Terminal, kill_servers};
use crate::support::{Sandbox, USER_CONFIG, merge_objects};

on_all_versions!(
    panes_and_sidebar_follow_subagents,
    commands_open_and_stop_subagents,
    sessions_keep_own_presets
);

/// The agent below the prompt, which appears once the TUI has loaded the team.
const READY_TEXT: &str = "Orchestrator · ";
const SECRET: &str = "k8Zq41mmPx7Rt2Lw";

/// Installs a team with `config` and the presets `usual` and `other`, whose orchestrator and fixer
/// use the models `NAME` and `NAME-sub`.
fn install_team(host: Host, config: Value) -> (Sandbox, MockModel) {
    let presets = Value::from_iter([("usual", 0.25), ("other", 0.75)].map(
        |(name, temperature)| {
            let orchestrator = json!({"model": format!("mock/{name}"), "temperature": temperature});
            let fixer = json!({"model": format!("mock/{name}-sub"), "temperature": temperature});
            (name, json!({"orchestrator": orchestrator, "fixer": fixer}))
        },
    ));
    let team =
        json!({"preset": "usual", "presets": presets, "disabled_mcps": ["context7", "gh_grep"]});
    let mut sandbox = host.create_sandbox(&[
        (USER_CONFIG, &merge_objects(team, config).to_string()),
        ("home/code/repo/.env", &format!("API_TOKEN={SECRET}\n")),
    ]);

    let names = ["usual", "usual-sub", "other", "other-sub"];
    let model = MockModel::listen("127.0.0.1:0", &names.map(|name| (name, &[] as &[Step])));
    model.continue_beside_subagents();
    let mut host_config = model.build_host_config();
    for name in names {
        // Each request has one token of input, which then costs one cent.
        host_config["provider"]["mock"]["models"][name]["cost"] =
            json!({"input": 10_000, "output": 0});
    }
    sandbox.set_var("OPENCODE_CONFIG_CONTENT", &host_config.to_string());
    sandbox.set_var("OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS", "true");
    sandbox.run_ok(&["install", "--yes"]);
    (sandbox, model)
}

fn panes_and_sidebar_follow_subagents(host: Host) {
    let multiplexer = json!({"type": "auto", "main_pane_size": 70, "agents": ["*", "!oracle"]});
    let (sandbox, model) = install_team(host, json!({"multiplexer": multiplexer}));
    let output = format!("uses {SECRET} and \u{1b}[2J so far ");
    model.set_script("usual-sub", &[Step::hold(&output).repeat()]);
    model.set_script("usual", &[Step::delegate_in_background(&["fixer"; 3])]);
    let terminal = Terminal::open(&sandbox);
    terminal.start_tui("opencode", READY_TEXT);

    terminal.submit_text("first prompt", "first prompt");

    let panes = terminal.wait_for_panes(3);
    for pane in &panes {
        terminal.wait_for_text(pane, r"uses **************** and \u{1b}[2J so far");
    }
    // An earlier pane has been resized, which hides its heading until its next output.
    let screen = terminal.wait_for_text(&panes[2], "");
    assert!(screen.starts_with("fixer mock/usual-sub"), "{screen}");
    assert_eq!(terminal.query_pane(MAIN_PANE, "#{pane_active}"), "1");
    let width: u32 = terminal
        .query_pane(MAIN_PANE, "#{pane_width}")
        .parse()
        .unwrap();
    assert!((138..=141).contains(&width), "{width}");
    for fragment in ["▼ omos usual", "● fixer ×3", "↳ job 2", "temperature 0.25"] {
        terminal.wait_for_text(MAIN_PANE, fragment);
    }

    // A new server continues with the same sessions.
    assert!(kill_servers() > 0);
    model.held.release(1);
    terminal.wait_for_text(MAIN_PANE, "● fixer ×2");
    terminal.wait_for_panes(2);
    model.held.release(2);
    terminal.wait_for_panes(0);
    terminal.wait_for_text(MAIN_PANE, "○ fixer");
    terminal.wait_for_text(MAIN_PANE, "with $0.03 in subagents");

    sandbox.write(USER_CONFIG, sandbox.read(USER_CONFIG) + "]");
    terminal.wait_for_text(MAIN_PANE, "! ~/.config");
    sandbox.write(USER_CONFIG, sandbox.read(USER_CONFIG).trim_end_matches(']'));
    terminal.wait_for_screen(MAIN_PANE, "no error", |screen| !screen.contains("! ~/"));

    model.set_script("usual", &[Step::delegate_in_background(&["fixer"; 3])]);
    terminal.submit_text("second prompt", "second prompt");
    terminal.wait_for_panes(3);
    terminal.kill_tui();
    terminal.wait_for_panes(0);
}

fn commands_open_and_stop_subagents(host: Host) {
    let (sandbox, model) = install_team(host, json!({"compactSidebar": false}));
    model.set_script("usual-sub", &[Step::hold("child text ").repeat()]);
    model.set_script("usual", &[Step::delegate_in_background(&["fixer"; 2])]);
    let terminal = Terminal::open(&sandbox);
    terminal.start_tui("opencode", READY_TEXT);
    terminal.submit_text("first prompt", "first prompt");
    model.held.wait_for_counts(2, 2);
    terminal.wait_for_text(MAIN_PANE, "  mock/usual-sub");

    terminal.submit_text("/killall now", "/killall now");
    terminal.wait_for_text(MAIN_PANE, "Stopped 2 subagents.");
    model.held.wait_for_counts(2, 0);
    terminal.submit_text("second prompt", "second prompt");
    let messages = model
        .wait_for_text("usual", "second prompt")
        .body
        .to_string();
    assert!(messages.contains(host.select("was stopped by the user", "cancelled")));

    terminal.submit_text("/subagent fixer", "/subagent fixer");
    terminal.submit_text("", "○ fixer job");
    terminal.wait_for_text(MAIN_PANE, "child text");
    assert!(!model.has_received("/killall") && !model.has_received("/subagent fixer"));
}

/// Picks `preset` in the dialog of `/preset`, and then the scope that starts with `scope`.
fn pick_preset(host: Host, terminal: &Terminal, preset: &str, scope: &str) {
    terminal.submit_text("/prese", "Switch the team's preset");
    if host != Host::V1 {
        terminal.submit_text("", "/preset ");
    }
    terminal.wait_for_text(MAIN_PANE, "(default)");
    filter_choices(terminal, preset, "usual-sub");
    terminal.wait_for_text(MAIN_PANE, "saved in the config");
    let other_description = match scope {
        "Default" => "its future subagents",
        _ => "saved in the config",
    };
    filter_choices(terminal, scope, other_description);
}

/// Types `filter` in a dialog, and selects the remaining choice once `hidden_text` is gone from it.
fn filter_choices(terminal: &Terminal, filter: &str, hidden_text: &str) {
    let count_before = terminal
        .wait_for_text(MAIN_PANE, "")
        .matches(hidden_text)
        .count();
    terminal.press_key(filter);
    terminal.wait_for_screen(MAIN_PANE, "a filtered list", |screen| {
        screen.matches(hidden_text).count() < count_before
    });
    terminal.press_key("Enter");
}

/// Sends `prompt`, and asserts that it and its delegation use the models of `preset`.
#[track_caller]
fn assert_turn_uses_preset(terminal: &Terminal, model: &MockModel, prompt: &str, preset: &str) {
    let answer = format!("answer to {prompt}");
    let task = format!("task for {prompt}");
    model.set_script(
        preset,
        &[Step::delegate("fixer", &task), Step::text(&answer)],
    );
    terminal.submit_text(prompt, prompt);

    let temperature = if preset == "usual" { 0.25 } else { 0.75 };
    assert_eq!(
        model.wait_for_text(preset, prompt).body["temperature"],
        temperature
    );
    let child_request = model.wait_for_text(&format!("{preset}-sub"), &task);
    assert_eq!(child_request.body["temperature"], temperature);
    terminal.wait_for_text(MAIN_PANE, &answer);
    terminal.wait_for_text(MAIN_PANE, "○ orchestrator");
}

fn sessions_keep_own_presets(host: Host) {
    let (sandbox, model) = install_team(host, json!({}));
    let original_config = sandbox.read(USER_CONFIG);
    let command_line = host.select("opencode", "opencode --standalone");
    let terminal = Terminal::open(&sandbox);
    terminal.start_tui(command_line, READY_TEXT);
    assert_turn_uses_preset(&terminal, &model, "prompt one", "usual");

    let request_count = model.list_requests().len();
    pick_preset(host, &terminal, "other", "This");
    terminal.wait_for_text(MAIN_PANE, "other (this session)");
    assert_eq!(model.list_requests().len(), request_count);
    assert_turn_uses_preset(&terminal, &model, "prompt two", "other");
    assert_eq!(sandbox.read(USER_CONFIG), original_config);

    terminal.exit_tui();
    terminal.start_tui(
        &format!("{command_line} --continue"),
        "other (this session)",
    );
    terminal.wait_for_text(MAIN_PANE, "Orchestrator · other mock");
    assert_turn_uses_preset(&terminal, &model, "prompt three", "other");

    terminal.submit_text("/new", "/new");
    terminal.wait_for_text(MAIN_PANE, "Ask anything");
    assert_turn_uses_preset(&terminal, &model, "prompt four", "usual");

    pick_preset(host, &terminal, "other", "Default");
    terminal.wait_for_text(MAIN_PANE, "Preset other is the default.");
    terminal.wait_for_text(MAIN_PANE, "▼ omos other");
    assert_eq!(sandbox.read_json(USER_CONFIG)["preset"], "other");
    assert_turn_uses_preset(&terminal, &model, "prompt five", "other");

    terminal.submit_text("/preset usual", "/preset usual");
    terminal.wait_for_text(MAIN_PANE, "usual (this session)");
    assert_turn_uses_preset(&terminal, &model, "prompt six", "usual");
    assert!(!model.has_received("/preset"));
}
