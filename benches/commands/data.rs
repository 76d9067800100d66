//! Generates what omos reads besides the configuration: notes, a catalog, sessions and a registry.

use serde_json::{Value, json};

use crate::fixture::PRESET_AGENTS;
use crate::support::Sandbox;
use crate::support::database::UsageDatabase;
use crate::support::registry::{REGISTRY_DIR, build_manifest};

const NOTE_COUNT: usize = 100;
const MODEL_COUNT: usize = 100;
const REQUEST_COUNT: usize = 1000;
const PACKAGE_COUNT: usize = 20;

const CATALOG: &str = include_str!("../../tests/fixtures/catalog.json");
const REQUESTS_PER_SESSION: usize = 50;
const WORDS_PER_NOTE: usize = 80;
const VOCABULARY_SIZE: usize = 4999;

/// Writes `factor` times the typical amount of each kind of data.
pub fn write_data(sandbox: &mut Sandbox, factor: usize) {
    write_notes(sandbox, NOTE_COUNT * factor);
    write_catalog(sandbox, MODEL_COUNT * factor);
    write_sessions(sandbox, REQUEST_COUNT * factor);

    let manifests: Vec<_> = (0..PACKAGE_COUNT * factor)
        .map(|index| build_manifest(&format!("agent{index}"), "1.0.0", json!({})))
        .collect();
    sandbox.publish_packages("v3", &manifests);
    sandbox.set_var("OMOS_MARKETPLACE", &format!("$ROOT/{REGISTRY_DIR}"));
}

/// Writes `note_count` notes of the project.
pub fn write_notes(sandbox: &Sandbox, note_count: usize) {
    for index in 0..note_count {
        let words: Vec<_> = (1..=WORDS_PER_NOTE)
            .map(|position| format!("word{}", (index + 1) * position % VOCABULARY_SIZE))
            .collect();
        // One note in ten is not ASCII, which takes longer to fold.
        let ending = if index % 10 == 0 {
            "configuración 数据库"
        } else {
            "configuration"
        };
        let text = format!(
            "---\ndate: 2026-05-01 14:30:22\ntype: \"note\"\nsummary: \"{}\"\n---\n\n{} {ending}\n",
            words[..10].join(" "),
            words.join(" ")
        );
        sandbox.write(
            &format!("home/.local/share/omos/memory/projects/repo/20260501-143022-{index:08x}.md"),
            text,
        );
    }
}

/// Writes the tests' catalog, with `model_count` more models, among them those of the presets.
fn write_catalog(sandbox: &mut Sandbox, model_count: usize) {
    let mut catalog: Value = CATALOG.parse().unwrap();
    let models = &mut catalog["acme"]["models"];
    for index in 0..model_count / PRESET_AGENTS.len() {
        for agent in PRESET_AGENTS {
            let mut model = models["orca-3"].clone();
            model["id"] = format!("{agent}-{index}").into();
            models[format!("{agent}-{index}")] = model;
        }
    }
    sandbox.write("home/catalog.json", catalog.to_string());
    sandbox.set_var("OPENCODE_MODELS_PATH", "$ROOT/home/catalog.json");
}

fn write_sessions(sandbox: &Sandbox, request_count: usize) {
    let database = UsageDatabase::create(
        &sandbox.path("home/.local/share/opencode/opencode.db"),
        "v2",
    );
    database.connection.execute_batch("BEGIN").unwrap();
    for session_index in 0..request_count / REQUESTS_PER_SESSION {
        let id = format!("session{session_index}");
        database.add_session(&id, None, "/code/repo", 0);
        for _ in 0..REQUESTS_PER_SESSION {
            database.add_request(&id, 0, "orchestrator", "large", 1);
        }
    }
    database.connection.execute_batch("COMMIT").unwrap();
}
