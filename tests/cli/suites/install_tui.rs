//! The TUI plugin, which is installed and removed with the bridge.

use serde_json::json;

use crate::support::Sandbox;

const TUI_CONFIG: &str = "home/.config/opencode/tui.json";
const TUI_SCRIPT: &str = "home/.config/opencode/plugins/omos/tui.js";
const ENTRY: &str = "./plugins/omos/tui.js";

#[test]
fn uninstall_on_v1_restores_tui_config() {
    let originals = [
        None,
        Some("{}\n"),
        Some("\u{feff}{\r\n\t// Mine.\r\n\t\"theme\": \"dark\",\r\n}\r\n"),
        Some("{ \"plugin\": [] }"),
        Some("{ \"plugin\": [\"other\"] }"),
    ];
    for original in originals {
        let sandbox = Sandbox::with_files(original.map(|text| (TUI_CONFIG, text)).as_slice());

        sandbox.run_ok(&["--host", "v1", "install", "--yes"]);
        sandbox.run_ok(&["--host", "v1", "install", "--yes"]);
        assert_eq!(sandbox.read(TUI_CONFIG).matches(ENTRY).count(), 1);
        sandbox.run_ok(&["--host", "v1", "uninstall", "--yes"]);

        let restored = sandbox.exists(TUI_CONFIG).then(|| sandbox.read(TUI_CONFIG));
        assert_eq!(restored.as_deref(), original);
        assert!(!sandbox.exists("home/.config/opencode/plugins"));
    }
}

#[test]
fn doctor_fix_registers_plugin_after_move_to_v1() {
    let sandbox = Sandbox::new();
    sandbox.run_ok(&["--host", "v2", "install", "--yes"]);
    assert!(sandbox.exists(TUI_SCRIPT) && !sandbox.exists(TUI_CONFIG));

    let outcome = sandbox.run(&["--host", "v1", "doctor"]);
    assert!(
        outcome
            .to_string()
            .contains("does not load the bridge's TUI plugin")
    );
    sandbox.run(&["--host", "v1", "doctor", "--fix"]);

    assert_eq!(sandbox.read_json(TUI_CONFIG), json!({"plugin": [ENTRY]}));
}

#[test]
fn install_with_invalid_tui_config_keeps_it_and_says_so() {
    for text in ["{ \"plugin\": ", "{ \"plugin\": 1 }", "[]"] {
        let sandbox = Sandbox::with_files(&[(TUI_CONFIG, text)]);

        let outcome = sandbox.run_ok(&["--host", "v1", "install", "--yes"]);

        outcome.assert_stderr(&["tui.json", ENTRY]);
        assert_eq!(sandbox.read(TUI_CONFIG), text);
    }
}

#[test]
fn edited_script_is_kept() {
    let sandbox = Sandbox::new();
    sandbox.run_ok(&["install", "--yes"]);
    sandbox.write(TUI_SCRIPT, "// Mine.");

    sandbox
        .run_ok(&["install", "--yes"])
        .assert_stderr(&["tui.js was edited"]);
    sandbox.run_ok(&["uninstall", "--yes"]);

    assert_eq!(sandbox.read(TUI_SCRIPT), "// Mine.");
}
