//! `--force` together with `--only`.

use std::fs;

use crate::support::Sandbox;
use crate::support::packs::{AGENT, join_user_dir};

const USER_TEXT: &str = "The user's text.";

/// Writes [`USER_TEXT`] to each of `paths` in the user's config directory.
fn write_user_files(sandbox: &Sandbox, paths: &[&str]) {
    for path in paths {
        sandbox.write(&join_user_dir(path), USER_TEXT);
    }
}

/// Asserts that `preserved_paths` still have [`USER_TEXT`], and `replaced_paths` do not.
#[track_caller]
fn assert_replaced(sandbox: &Sandbox, replaced_paths: &[&str], preserved_paths: &[&str]) {
    for path in replaced_paths {
        assert_ne!(sandbox.read(&join_user_dir(path)), USER_TEXT, "{path}");
    }
    for path in preserved_paths {
        assert_eq!(sandbox.read(&join_user_dir(path)), USER_TEXT, "{path}");
    }
}

#[test]
fn force_with_only_replaces_only_named_conflict() {
    for arguments in [
        &["kit"][..],
        &["~/packs/kit"],
        &["kit", "--update"],
        &["--update"],
    ] {
        let sandbox = Sandbox::new();
        write_user_files(&sandbox, &["agents/a.md", "agents/b.md", "commands/c.md"]);
        let config = r#"{"command": {"c": {"template": "Greet."}}}"#;
        sandbox.write_pack(&[
            ("agents/a.md", AGENT),
            ("agents/b.md", AGENT),
            ("opencode.json", config),
        ]);
        sandbox.install_pack(&[]).assert_status(0);

        sandbox.run_ok(&[&["install", "--force", "--only", "agents/a"], arguments].concat());

        assert_replaced(
            &sandbox,
            &["agents/a.md"],
            &["agents/b.md", "commands/c.md"],
        );
    }
}

#[test]
fn force_with_only_keeps_edits_and_deletions_of_other_components() {
    let sandbox = Sandbox::new();
    let config = r#"{"agent": {
        "a": {"prompt": "{file:prompts/a.md}"},
        "b": {"prompt": "{file:prompts/b.md}"}
    }}"#;
    sandbox.write_pack(&[
        ("opencode.json", config),
        ("prompts/a.md", "A."),
        ("prompts/b.md", "B."),
        ("agents/e.md", AGENT),
        ("commands/c.md", "Read .opencode/c/x.md"),
        ("commands/d.md", "Read .opencode/d/x.md"),
        ("c/x.md", "C."),
        ("d/x.md", "D."),
    ]);
    sandbox.install_pack(&[]).assert_status(0);
    let selected_paths = ["prompts/a.md", "commands/c.md", "c/x.md"];
    let other_paths = ["prompts/b.md", "commands/d.md", "d/x.md"];
    write_user_files(&sandbox, &[selected_paths, other_paths].concat());
    fs::remove_file(sandbox.path(&join_user_dir("agents/e.md"))).unwrap();

    sandbox.run_ok(&[
        "install",
        "kit",
        "--update",
        "--force",
        "--only",
        "agents/a,commands/c",
    ]);

    assert_replaced(&sandbox, &selected_paths, &other_paths);
    assert!(!sandbox.exists(&join_user_dir("agents/e.md")));
}

#[test]
fn force_with_only_keeps_other_builtin_files() {
    let sandbox = Sandbox::new();
    sandbox.run_ok(&["install"]);
    sandbox.run_ok(&["install", "workflows"]);
    let selected_paths = [
        "commands/reflect.md",
        "commands/docs.md",
        "commands/secure.md",
    ];
    let other_paths = [
        "commands/deepwork.md",
        "commands/feature.md",
        "plugins/omos.js",
    ];
    write_user_files(&sandbox, &[selected_paths, other_paths].concat());

    sandbox.run_ok(&["install", "--force", "--only", "commands/reflect"]);
    sandbox.run_ok(&["install", "workflows", "--force", "--only", "commands/docs"]);
    sandbox.run_ok(&[
        "install",
        "--update",
        "--force",
        "--only",
        "commands/secure",
    ]);

    assert_replaced(&sandbox, &selected_paths, &other_paths);
}

#[test]
fn force_with_unknown_component_of_installed_pack_is_rejected() {
    let sandbox = Sandbox::new();
    sandbox.write_pack(&[("agents/reviewer.md", AGENT)]);
    sandbox.install_pack(&[]).assert_status(0);

    sandbox
        .install_pack(&["--force", "--only", "agents/reviwer"])
        .assert_status(1)
        .assert_stderr(&["the pack has no `agents/reviwer`"]);
}
