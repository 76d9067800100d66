//! Which `plugin` entries count as oh-my-opencode-slim.

use serde_json::json;

use crate::support::packs::join_user_dir;
use crate::support::{Sandbox, USER_HOST_CONFIG};

const SLIM_ENTRIES: &[&str] = &[
    "oh-my-opencode-slim",
    "oh-my-opencode-slim@^2.2.24",
    "npm:oh-my-opencode-slim@latest",
    "slim@npm:oh-my-opencode-slim",
    "@acme/slim@npm:oh-my-opencode-slim@2.2.24",
    "oh-my-opencode-slim@npm:@acme/fork",
    "acme/oh-my-opencode-slim",
    "github:acme/oh-my-opencode-slim#feature/x",
    "slim@git+https://example.com/acme/oh-my-opencode-slim.git#v2",
    "git@example.com:acme/oh-my-opencode-slim.git",
    "https://example.com/oh-my-opencode-slim/-/oh-my-opencode-slim-2.2.24.tgz",
    "https://example.com/acme/oh-my-opencode-slim/archive/refs/tags/v2.2.24.tar.gz",
    "oh-my-opencode-slim-2.2.24.tgz",
    "file:../oh-my-opencode-slim-3.0.0-beta.1.tgz",
    "/code/oh-my-opencode-slim/",
    "/code/oh-my-opencode-slim-master",
    "./plugins/oh-my-opencode-slim/src/index.ts",
    "file:///code/oh-my-opencode-slim/dist/index.js",
    "file:///cache/oh-my-opencode-slim@latest/node_modules/oh-my-opencode-slim/dist/tui.js",
    r"C:\code\oh-my-opencode-slim\dist\index.js",
];

const UNRELATED_ENTRIES: &[&str] = &[
    "oh-my-opencode-slim-theme",
    "oh-my-opencode-slim-2fa@1.0.0",
    "oh-my-opencode-slim.extras",
    "@acme/oh-my-opencode-slim-theme",
    "@acme/oh-my-opencode-slim",
    "@oh-my-opencode-slim/theme",
    "theme@oh-my-opencode-slim",
    "theme@npm:oh-my-opencode-slim-theme",
    "github:oh-my-opencode-slim/theme",
    "github:acme/theme#fix/oh-my-opencode-slim",
    "https://example.com/acme/oh-my-opencode-slim-theme.git",
    "https://example.com/@acme/oh-my-opencode-slim/-/oh-my-opencode-slim-1.0.0.tgz",
    "./oh-my-opencode-slim-theme-1.0.0.tgz",
    "./oh-my-opencode-slim/notify.js",
    "./plugins/oh-my-opencode-slim-notify.js",
    "file:///code/oh-my-opencode-slim-theme/dist/index.js",
    "file:///code/oh-my-opencode-slim/node_modules/theme/dist/index.js",
];

#[test]
fn replace_plugin_with_mixed_entries_removes_only_slim_entries() {
    let config = json!({"plugin": ([SLIM_ENTRIES, UNRELATED_ENTRIES].concat())}).to_string();
    let tui_config_path = join_user_dir("tui.json");
    let sandbox = Sandbox::with_files(&[(USER_HOST_CONFIG, &config), (&tui_config_path, &config)]);

    sandbox.run_ok(&["install", "--replace-plugin"]);

    for path in [USER_HOST_CONFIG, &tui_config_path] {
        assert_eq!(sandbox.read_json(path)["plugin"], json!(UNRELATED_ENTRIES));
    }
}

#[test]
fn install_with_unrelated_entries_succeeds() {
    let sandbox = Sandbox::with_files(&[(
        USER_HOST_CONFIG,
        &json!({"plugin": UNRELATED_ENTRIES}).to_string(),
    )]);
    sandbox.run_ok(&["install"]);
}
