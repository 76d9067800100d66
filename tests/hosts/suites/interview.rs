//! `/interview` on the hosts' own question tool, and `omos run --pick`.

use std::thread;

use serde_json::{Value, json};

use crate::harness::{Host, MAIN_PANE, MockModel, Server, Step, Terminal, wait_until};
use crate::support::PROJECT;

on_all_hosts!(interview_runs_to_finished_file);
on_all_versions!(picked_command_reaches_orchestrator_with_its_arguments);

const SPECIFICATION: &str = "---\nstatus: complete\n---\n\n# A lamp\n\n## Current spec\n\nREQ-001: It is blue.\n\n## Q&A history\n\nQ: Which color?\nA: Blue\n";

fn build_question(text: &str, labels: [&str; 2]) -> Step {
    let options = labels.map(|label| json!({"label": label, "description": label}));
    Step::call(
        "question",
        json!({"questions": [{"question": text, "header": "Lamp", "options": options}]}),
    )
}

/// Waits for the next question of the session `session_id`, and answers it with `label`.
fn answer_question(host: Host, server: &Server, session_id: &str, label: &str) {
    let resource = host.select("question".to_owned(), format!("session/{session_id}/form"));
    let id = wait_until(|| Some(server.get_resource(&resource)[0]["id"].as_str()?.to_owned()))
        .expect("no question was asked");
    let reply: Value = host.select(
        json!({"answers": [[label]]}),
        json!({"answer": {"q0": label}}),
    );
    server.send_request(
        "POST",
        &format!("{resource}/{id}/reply"),
        &reply.to_string(),
    );
}

fn interview_runs_to_finished_file(host: Host) {
    let mut sandbox = host.create_sandbox(&[]);
    let steps = [
        build_question("Which color?", ["Red", "Blue"]),
        build_question("Is it complete?", ["No", "Finished"]),
        Step::write("specs/a-lamp.md", SPECIFICATION),
    ];
    let model = MockModel::start(&mut sandbox, &[("main", &steps)]);
    sandbox.run_ok(&["install", "--strong", "mock/main"]);
    sandbox.run_ok(&["config", "set", "interview.outputFolder", "specs"]);
    let server = Server::start(host, &sandbox);
    wait_until(|| {
        server.list_commands()["interview"]
            .is_object()
            .then_some(())
    })
    .unwrap();

    let location = json!({"title": "test", "location": {"directory": sandbox.cwd}});
    let session = server.send_request(
        "POST",
        "session",
        &host.select(json!({"title": "test"}), location).to_string(),
    );
    let session_id = session["id"].as_str().unwrap();
    let command = host.select(
        json!({"command": "interview", "arguments": "A lamp"}),
        json!({"name": "interview", "text": "A lamp"}),
    );
    thread::scope(|scope| {
        // v1 responds only when the turn has ended.
        scope.spawn(|| {
            server.send_request(
                "POST",
                &format!("session/{session_id}/command"),
                &command.to_string(),
            )
        });
        answer_question(host, &server, session_id, "Blue");
        answer_question(host, &server, session_id, "Finished");
    });
    wait_until(|| (model.list_requests().len() == 4).then_some(())).unwrap();

    let prompt = model.list_requests()[0].list_texts("user").concat();
    assert!(
        prompt.contains("could build: A lamp") && prompt.contains("\"specs\""),
        "{prompt}"
    );
    let results = model.list_tool_results("main");
    assert!(
        results[0].contains("Blue") && results[1].contains("Finished"),
        "{results:?}"
    );
    assert_eq!(
        sandbox.read(&format!("{PROJECT}/specs/a-lamp.md")),
        SPECIFICATION
    );
}

fn picked_command_reaches_orchestrator_with_its_arguments(host: Host) {
    let mut sandbox = host.create_sandbox(&[]);
    let model = MockModel::start(&mut sandbox, &[("main", &[])]);
    sandbox.run_ok(&["install"]);
    let terminal = Terminal::open(&sandbox);

    terminal.start_tui(
        concat!(env!("CARGO_BIN_EXE_omos"), " run --pick"),
        "Which command?",
    );
    terminal.submit_text("lasting", "lasting");
    terminal.wait_for_text(MAIN_PANE, "/reflect");
    terminal.submit_text("the tests", "the tests");

    // A request for the session's title has the prompt too.
    model.wait_for_text("main", "Focus, if given: the tests");
    model.wait_for_text("main", "You lead a small team");
    if !host.is_late_v2() {
        terminal.submit_text("a later prompt", "a later prompt");
        model.wait_for_text("main", "a later prompt");
    }
}
