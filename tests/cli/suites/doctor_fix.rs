//! What `omos doctor --fix` changes, and what it must not change.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::*;

const OLD_CONFIG: &str = r#"{
  // Tuned last spring.
  "preset": "work",
  "tmux": { "enabled": true, "layout": "tiled" }, // side by side
  "presets": {
    "work": {
      "orcale": { "model": "acme/large" },
      /* the researcher */
      "librarian": { "model": "acme/small", "mcps": ["websearch", "context7", "grep_app"] },
      "explorer": { "model": "acme/small", "mcps": [] }
    }
  },
  "fallback": {
    "chains": {
      // when acme is down
      "oracle": ["acme/large", "other/large"]
    }
  }
}
"#;

#[track_caller]
fn assert_stdout_lacks(outcome: &Outcome, fragment: &str) {
    assert!(
        !outcome.stdout.contains(fragment),
        "stdout has {fragment:?}:\n{outcome}"
    );
}

/// Creates a sandbox with [`OLD_CONFIG`], and with `entry` as the only plugin.
fn create_legacy_sandbox(entry: &str) -> Sandbox {
    Sandbox::with_files(&[
        (USER_CONFIG, OLD_CONFIG),
        (USER_HOST_CONFIG, &format!(r#"{{ "plugin": ["{entry}"] }}"#)),
    ])
}

#[test]
fn legacy_config_is_migrated_in_one_run() {
    let sandbox = create_legacy_sandbox("oh-my-opencode-slim");
    let before = sandbox.snapshot_files();
    assert_snapshot!(sandbox.run(&["doctor", "--fix", "--dry-run"]));
    assert_eq!(sandbox.snapshot_files(), before);

    let expected = [
        "Updated ~/.config/opencode/oh-my-opencode-slim.jsonc",
        "write `gh_grep`",
        "delete the empty list",
    ];
    sandbox
        .run_ok(&["doctor", "--fix"])
        .assert_status(0)
        .assert_stdout(&expected);
    assert_snapshot!(sandbox.read(USER_CONFIG));
    assert_eq!(sandbox.read(&format!("{USER_CONFIG}.bak")), OLD_CONFIG);
    sandbox
        .run(&["doctor", "--fix"])
        .assert_status(0)
        .assert_stdout(&["Nothing to fix."]);
    sandbox.run_ok(&["undo"]);
    assert_eq!(sandbox.snapshot_files(), before);
}

#[test]
fn librarian_without_plugin_is_merged_into_explorer() {
    let config = OLD_CONFIG
        .replace(r#", "mcps": []"#, "")
        .replace("grep_app", "gh_grep");
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, &config)]);
    assert_eq!(
        sandbox.run_ok(&["doctor", "--fix", "--json"]).parse_json()["ok"],
        true
    );
    let text = sandbox.read(USER_CONFIG);
    assert!(!text.contains("librarian"), "{text}");
    assert!(text.contains("/* the researcher */"), "{text}");
    for tool in ["context7_query", "gh_grep_search"] {
        sandbox.run_ok(&["can", "explorer", tool]);
    }
}

#[test]
fn keys_read_by_pinned_release_are_kept() {
    let sandbox = create_legacy_sandbox("oh-my-opencode-slim@1.0.6");
    sandbox
        .run(&["doctor", "--fix"])
        .assert_status(0)
        .assert_stdout(&["the release that you pin may still read it"]);
    let text = sandbox.read(USER_CONFIG);
    for fragment in [
        "\"tmux\": {",
        "\"librarian\"",
        "\"websearch\"",
        "\"grep_app\"",
    ] {
        assert!(text.contains(fragment), "no {fragment} in {text}");
    }
}

#[test]
fn fix_that_loosens_a_rule_is_not_applied() {
    for host in [
        r#"{ "permission": { "bash": { "git *": "allow", "*": "deny" } } }"#,
        r#"{ "permission": { "*": "deny", "bsah": "allow" } }"#,
        r#"{ "permission": { "edit": "alow" } }"#,
        r#"{ "permission": { "write": "ask" } }"#,
        r#"{ "agent": { "plan": { "permission": { "Edit": "ask" } } } }"#,
        r#"{ "permision": { "external_directory": "allow" } }"#,
        r#"{ "agent": { "plan": { "permision": { "edit": "allow" } } } }"#,
        r#"{ "permission": { "edit": "deny", "bash": { "*": "deny", "ls *": "allow" }, "*": "ask" } }"#,
        r#"{ "permission": { "bash": { "git *": "deny", "git log *": "allow", "*": "ask" } } }"#,
        r#"{ "permission": { "edit": "deny" }, "agent": { "build": { "permision": { "edit": "allow" } } } }"#,
        r#"{ "permission": { "bash": { "rm *": "deny", "ls *": "allow" }, "*": "ask" } }"#,
    ] {
        let sandbox = Sandbox::with_files(&[(PROJECT_OUTPUT, host)]);
        let outcome = sandbox.run(&["doctor", "--fix", "--strict", "--host", "v1"]);
        outcome.assert_status(1).assert_stdout(&["Nothing to fix."]);
        assert_stdout_lacks(&outcome, "can fix");
        assert_eq!(sandbox.read(PROJECT_OUTPUT), host);
    }
    let sandbox = Sandbox::with_files(&[(
        USER_CONFIG,
        r#"{ "agents": { "oracle": { "permision": { "edit": "allow" } } } }"#,
    )]);
    sandbox
        .run(&["doctor", "--fix"])
        .assert_status(1)
        .assert_stdout(&["Nothing to fix."]);
    sandbox.write(
        USER_CONFIG,
        r#"{ "presets": { "spare": { "oracle": { "permission": { "write": "ask" } } } } }"#,
    );
    sandbox
        .run(&["doctor", "--fix", "--host", "v1"])
        .assert_status(1)
        .assert_stdout(&["Nothing to fix."]);
}

#[test]
fn fix_overriding_deny_in_other_file_is_rejected_individually() {
    let agent = format!("{USER_DIR}/agents/own.md");
    let text = "---\npermission:\n  bash:\n    *: allow\n---\nWork.\n";
    let sandbox = Sandbox::with_files(&[
        (
            USER_HOST_CONFIG,
            r#"{ "permission": { "bash": { "rm *": "deny" } } }"#,
        ),
        (
            PROJECT_OUTPUT,
            r#"{ "modle": "a/b", "agent": { "own": { "permission": { "edti": "ask" } } } }"#,
        ),
        (&agent, text),
    ]);
    sandbox
        .run(&["doctor", "--fix", "--host", "v1"])
        .assert_status(1)
        .assert_stderr(&["not fixed, since that would widen the permissions of `own`"]);
    assert_eq!(sandbox.read(&agent), text);
    assert_eq!(
        sandbox.read_json(PROJECT_OUTPUT),
        json!({"model": "a/b", "agent": {"own": {"permission": {"edit": "ask"}}}})
    );
    sandbox
        .run(&["doctor", "--fix", "--host", "v1"])
        .assert_status(1)
        .assert_stdout(&["Nothing to fix."]);
}

fn get_prompt_path(stem: &str) -> String {
    format!("{USER_DIR}/oh-my-opencode-slim/{stem}.md")
}

#[test]
fn prompt_file_with_underscore_prefix_is_not_renamed() {
    let sandbox = Sandbox::with_files(&[
        (&get_prompt_path("_orchestrator"), "Old."),
        (&get_prompt_path("oracel"), "New."),
    ]);
    sandbox.run_ok(&["doctor", "--fix"]);
    assert_eq!(
        ["_orchestrator", "orchestrator", "oracle"]
            .map(|name| sandbox.exists(&get_prompt_path(name))),
        [true, false, true]
    );
}

#[test]
fn master_fallbacks_are_appended_to_council_model() {
    let council = json!({
        "master": {"model": "m/m"},
        "master_fallback": ["q/r"],
        "presets": {"default": {"a": {"model": "a/b"}}},
    });
    let config = json!({"council": council, "agents": {"council": {"model": "a/x"}}});
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, &config.to_string())]);
    sandbox.run_ok(&["doctor", "--fix"]);
    assert_eq!(
        sandbox.read_json(USER_CONFIG)["agents"]["council"]["model"],
        json!(["a/x", "q/r"])
    );
}

#[test]
fn guard_typo_is_fixed_only_if_it_tightens() {
    for settings in [
        r#"{ "guard": { "enable": false } }"#,
        r#"{ "gaurd": { "enabled": false } }"#,
        r#"{ "gaurd": { "autoAllow": true } }"#,
        r#"{ "guard": { "comands": { "allow": ["rm *"] } } }"#,
        r#"{ "trusts": ["~/code"] }"#,
        r#"{ "trust": "~/" }"#,
    ] {
        let sandbox = Sandbox::with_files(&[(USER_SETTINGS, settings)]);
        sandbox
            .run(&["doctor", "--fix"])
            .assert_status(1)
            .assert_stdout(&["Nothing to fix."]);
    }
    let sandbox = Sandbox::with_files(&[(
        USER_SETTINGS,
        r#"{ "guard": { "comands": { "deny": ["make *"] } } }"#,
    )]);
    sandbox.run_ok(&["doctor", "--fix"]);
    sandbox
        .run(&["guard", "--", "make all"])
        .assert_status(1)
        .assert_stdout(&["deny"]);
}

#[test]
fn fallback_chain_is_appended_unless_model_is_in_other_layer() {
    let presets = json!({
        "a": { "explorer": { "model": "x/e" } },
        "b": { "fixer": { "model": "z/f" } },
        "c": {},
    });
    let fallback = json!({ "chains": { "fixer": ["y/2"] } });
    let sandbox = Sandbox::with_files(&[(
        USER_CONFIG,
        &json!({ "presets": presets, "fallback": fallback }).to_string(),
    )]);
    sandbox.run_ok(&["doctor", "--fix"]);
    let chains = ["a", "b", "c"]
        .map(|name| sandbox.read_json(USER_CONFIG)["presets"][name]["fixer"]["model"].take());
    assert_eq!(
        chains,
        [json!(["x/e", "y/2"]), json!(["z/f", "y/2"]), json!(["y/2"])]
    );

    sandbox.write(PROJECT_CONFIG, json!({ "fallback": fallback }).to_string());
    sandbox
        .run(&["doctor", "--fix"])
        .assert_status(1)
        .assert_stdout(&["Nothing to fix."]);
}

/// Returns the fixer's resolved model under the presets `a`, `b` and `c`.
fn resolve_fixer_models(sandbox: &Sandbox) -> [serde_json::Value; 3] {
    ["a", "b", "c"].map(|preset| {
        let mut config = sandbox
            .run_ok(&["resolve", "--preset", preset])
            .parse_json();
        config["agent"]["fixer"]["model"].take()
    })
}

#[test]
fn chain_migration_keeps_first_models() {
    let presets = json!({
        "a": {"orchestrator": {"model": "paid/big"}},
        "b": {"extends": "a", "orchestrator": {"model": "local/small"}},
        "c": {"extends": "b"},
    });
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, &json!({"presets": presets}).to_string())]);

    let before = resolve_fixer_models(&sandbox);
    assert_eq!(before, ["paid/big", "local/small", "local/small"]);

    let chained = json!({"presets": presets, "fallback": {"chains": {"fixer": ["d/e"]}}});
    sandbox
        .write(USER_CONFIG, chained.to_string())
        .run_ok(&["doctor", "--fix"]);
    assert_eq!(resolve_fixer_models(&sandbox), before);

    sandbox.write(
        USER_CONFIG,
        json!({"fallback": {"chains": {"oracle": ["d/e"]}}}).to_string(),
    );
    sandbox.write(
        PROJECT_CONFIG,
        json!({"preset": "p", "presets": {"p": {"oracle": {"model": "a/x"}}}}).to_string(),
    );
    sandbox
        .run(&["doctor", "--fix"])
        .assert_status(1)
        .assert_stdout(&["Nothing to fix."]);
}

#[test]
fn possibly_deliberate_name_gets_suggestion_without_fix() {
    let server = json!({"type": "remote", "url": "https://example.com/mcp"});
    let providers = json!({"antropic": {"models": {"big": {}}}, "own": {"models": {"sonet": {}}}});
    for (config, host) in [
        (json!({"_preset": "a", "presets": {"a": {}}}), json!({})),
        (
            json!({"preset": "team-b", "presets": {"team-a": {}}}),
            json!({}),
        ),
        (
            json!({"agents": {"fixer": {"mcps": ["*", "!mssql"]}}}),
            json!({"mcp": {"mysql": server}}),
        ),
        (
            json!({"agents": {"fixer": {"mcps": ["gitlab"]}}}),
            json!({"mcp": {"github": server}, "permission": {"gitlab_*": "deny"}}),
        ),
        (
            json!({"agents": {"fixer": {"skills": ["deploy"]}}}),
            json!({}),
        ),
        (
            json!({}),
            json!({"model": "anthropic/big", "small_model": "own/sonnet", "provider": providers}),
        ),
    ] {
        let sandbox = Sandbox::with_files(&[
            (USER_CONFIG, &config.to_string()),
            (USER_HOST_CONFIG, &host.to_string()),
        ]);
        sandbox.write(
            &format!("{USER_DIR}/skills/deploy/SKILL.md"),
            "---\nname: deplyo\ndescription: Ships\n---\n",
        );
        sandbox
            .run(&["doctor", "--fix", "--strict", "--host", "v1"])
            .assert_status(1)
            .assert_stdout(&["Nothing to fix.", "did you mean"]);
    }
}

#[test]
fn deny_for_misspelled_agent_is_corrected() {
    let sandbox = Sandbox::with_files(&[(
        USER_HOST_CONFIG,
        r#"{"permission": {"task": {"genral": "deny"}}, "tools": {"bash": "flase"}}"#,
    )]);
    sandbox.run_ok(&["doctor", "--fix", "--strict", "--host", "v1"]);
    assert_eq!(
        sandbox.read_json(USER_HOST_CONFIG),
        json!({"permission": {"task": {"general": "deny"}}, "tools": {"bash": false}})
    );
}

#[test]
fn two_typos_of_one_key_create_no_duplicate() {
    let sandbox = Sandbox::with_files(&[(
        USER_CONFIG,
        r#"{ "agents": { "fixer": { "modle": "a/b", "mdoel": "a/c" } } }"#,
    )]);
    sandbox
        .run(&["doctor", "--fix"])
        .assert_status(1)
        .assert_stdout(&["unknown key `agents.fixer.mdoel`"]);
    assert_eq!(
        sandbox.read(USER_CONFIG),
        r#"{ "agents": { "fixer": { "model": "a/b", "mdoel": "a/c" } } }"#
    );
}

#[test]
fn fix_that_would_stop_opencode_is_reverted() {
    let path = "home/code/repo/.opencode/agents/a.md";
    let agent = "---\ncolor: red\npermission:\n  *: deny\n---\nHi\n";
    let sandbox = Sandbox::with_files(&[(path, agent)]);
    let outcome = sandbox.run(&["doctor", "--fix", "--host", "v1"]);
    outcome
        .assert_status(1)
        .assert_stdout(&["Nothing to fix."])
        .assert_stderr(&["was not changed", "`color` must be"]);
    assert_stdout_lacks(&outcome, "can fix");
    assert_eq!(sandbox.read(path), agent);
}

#[cfg(unix)]
#[test]
fn fixed_file_keeps_symlink_line_endings_and_bom() {
    let sandbox = Sandbox::with_files(&[(
        "dotfiles/a.md",
        "\u{feff}---\r\ndescription: \"Reviews\r\nmode: subagnet\r\n---\r\nHi\r\n",
    )]);
    sandbox.create_symlink(
        "home/.config/opencode/agents/a.md",
        sandbox.path("dotfiles/a.md"),
    );
    sandbox.run_ok(&["doctor", "--fix", "--strict"]);
    assert_eq!(
        sandbox.read("dotfiles/a.md"),
        "\u{feff}---\r\ndescription: \"Reviews\"\r\nmode: subagent\r\n---\r\nHi\r\n"
    );
    assert!(
        sandbox
            .path("home/.config/opencode/agents/a.md")
            .is_symlink()
    );
}

#[test]
fn project_fix_keeps_user_files_unchanged() {
    let sandbox = create_legacy_sandbox("oh-my-opencode-slim");
    sandbox.write(PROJECT_CONFIG, r#"{ "autoUpdat": false }"#);
    sandbox
        .run(&["doctor", "--fix", "--project"])
        .assert_status(0)
        .assert_stdout(&["Fixed: unknown key `autoUpdat`"]);
    assert_eq!(sandbox.read(USER_CONFIG), OLD_CONFIG);
}

#[test]
fn multiline_value_and_prefixed_provider_are_not_fixed() {
    let sandbox = Sandbox::with_files(&[
        (
            &format!("{USER_DIR}/commands/c.md"),
            "---\ndescription: Use when: asked\n  or told\nagent: plan\n---\nhi\n",
        ),
        (
            "home/.cache/opencode/models.json",
            r#"{"openai": {"models": {"gpt-5": {}}}}"#,
        ),
        (USER_HOST_CONFIG, r#"{"model": "zopenai/gpt-5"}"#),
    ]);
    let before = sandbox.snapshot_files();
    sandbox
        .run_ok(&["doctor", "--fix", "--host", "v1"])
        .assert_status(0)
        .assert_stdout(&["Nothing to fix", "unquoted-colon", "`openai`?"]);
    assert_eq!(sandbox.snapshot_files(), before);
}

fn create_sandbox_with_skills(config: &serde_json::Value) -> Sandbox {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, &config.to_string())]);
    for name in ["deploy", "react-testing"] {
        sandbox.write(
            &format!("{USER_DIR}/skills/{name}/SKILL.md"),
            packs::format_skill(name),
        );
    }
    sandbox
}

/// Asserts that `config` has a diagnostic, that none is fixable, and that `--fix` changes nothing.
#[track_caller]
fn assert_not_fixed(config: &serde_json::Value) {
    let sandbox = create_sandbox_with_skills(config);
    let report = sandbox.run(&["doctor", "--json"]).parse_json();
    assert!(
        report["diagnostics"]
            .as_array()
            .unwrap()
            .iter()
            .any(|diagnostic| diagnostic["code"] != "unused-config"),
        "{config}"
    );
    assert!(
        !report.to_string().contains(r#""fixable":true"#),
        "{config}\n{report:#}"
    );
    let outcome = sandbox.run(&["doctor", "--fix"]);
    assert!(
        outcome.stdout.contains("Nothing to fix."),
        "{config}\n{outcome}"
    );
    assert_eq!(sandbox.read(USER_CONFIG), config.to_string());
}

#[test]
fn exclusion_with_whitespace_or_typo_stays_an_exclusion() {
    for (key, name, typo, call) in [
        ("mcps", "gh_grep", "gh_gerp", ["gh_grep_search", "query"]),
        ("skills", "deploy", "delpoy", ["skill", "deploy"]),
    ] {
        for token in [
            format!(" !{name}"),
            format!("! {name}"),
            format!("!{name} "),
            format!(" !{typo}"),
        ] {
            let sandbox =
                create_sandbox_with_skills(&json!({"agents": {"fixer": {key: ["*", token]}}}));
            sandbox.run_ok(&["doctor", "--fix"]);
            assert_eq!(
                sandbox.read_json(USER_CONFIG)["agents"]["fixer"][key],
                json!(["*", format!("!{name}")])
            );
            sandbox
                .run(&["can", "fixer", call[0], call[1]])
                .assert_status(1)
                .assert_stdout(&["deny"]);
        }
    }
}

#[test]
fn disabled_list_with_typo_is_fixed() {
    let sandbox = create_sandbox_with_skills(
        &json!({"disabled_mcps": ["gh_gerp"], "disabled_skills": ["delpoy"]}),
    );
    sandbox.run_ok(&["doctor", "--fix"]);
    assert_eq!(
        sandbox.read_json(USER_CONFIG),
        json!({"disabled_mcps": ["gh_grep"], "disabled_skills": ["deploy"]})
    );
}

#[test]
fn fix_that_widens_a_grant_is_not_applied_in_any_preset() {
    for agents in [
        json!({"fixer": {"mcps": ["gh_gerp"]}}),
        json!({"fixer": {"mcps": [" gh_grep"]}}),
        json!({"fixer": {"mcps": ["-gh_grep"]}}),
        json!({"fixer": {"mcps": ["grep_app"]}}),
        json!({"fixer": {"mcps": "gh_grep"}}),
        json!({"fixer": {"mpcs": ["*"]}}),
        json!({"fixer": {"skills_add": ["delpoy"]}}),
        json!({"fixer": {"skills": ["*", "!deploy"], "skills_remove": ["!delpoy"]}}),
        json!({"fixer": {"skils": ["*"]}}),
        json!({"fixer": {"skills_include_local": false, "skills_ad": ["deploy"]}}),
        json!({"orchestrator": {"skils": ["*"], "permission": {"skill": {"deploy": "deny"}}}}),
        json!({"fixre": {"model": "a/b", "mcps": ["gh_grep"]}}),
        json!({"librarian": {"mcps": ["context7"]}, "explorer": {"mcps": []}}),
    ] {
        assert_not_fixed(&json!({"agents": agents}));
        assert_not_fixed(&json!({"preset": "a", "presets": {"a": {}, "b": agents}}));
    }
}

#[test]
fn distinct_name_near_a_known_name_is_not_renamed() {
    for skills in [
        json!(["react-testing", "preact-testing"]),
        json!(["*", "!preact-testing"]),
        json!(["*", "!react-testing", "!react-testings"]),
        json!(["react-testing", "!react-testings"]),
    ] {
        assert_not_fixed(&json!({"agents": {"fixer": {"skills": skills}}}));
    }
    assert_not_fixed(&json!({"disabled_agents": ["designer", "designers"]}));
}

#[test]
fn skipped_file_with_misspelled_grant_loads_without_that_grant() {
    let config =
        json!({"agents": {"fixer": {"temperature": "0.5", "mcps": ["context7", "gh_gerp"]}}});
    let sandbox = create_sandbox_with_skills(&config);
    sandbox.run_ok(&["doctor", "--fix"]);
    sandbox.run_ok(&["can", "fixer", "context7_query"]);
    sandbox
        .run(&["can", "fixer", "gh_grep_search"])
        .assert_status(1)
        .assert_stdout(&["deny"]);
}

#[test]
fn stale_output_that_cannot_be_written_is_not_reported_as_fixed() {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, TWO_PRESETS)]);
    sandbox.run_ok(&["install"]);
    sandbox.write(
        PROJECT_CONFIG,
        r#"{"agents": {"oracle": {"model": "b/x"}}}"#,
    );
    sandbox
        .write(PROJECT_OUTPUT, "{}")
        .write(&format!("{PROJECT}/.opencode/opencode.json"), "{}");
    for arguments in [
        &["init"][..],
        &["add", "-A"],
        &["commit", "-m", "Add config"],
    ] {
        sandbox.run_git(PROJECT, arguments);
    }
    let before = sandbox.snapshot_files();
    let outcome = sandbox.run(&["doctor"]);
    outcome.assert_status(1).assert_stdout(&["tracked-output"]);
    assert_stdout_lacks(&outcome, "can fix");

    let outcome = sandbox.run(&["doctor", "--fix"]);
    outcome
        .assert_status(1)
        .assert_stdout(&["Nothing to fix.", "tracked-output"]);
    assert_stdout_lacks(&outcome, "Fixed:");
    assert_stdout_lacks(&outcome, "omos undo");
    assert_eq!(sandbox.snapshot_files(), before);
}

#[test]
fn fix_without_journal_entry_does_not_offer_undo() {
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, TWO_PRESETS)]);
    sandbox.run_ok(&["install"]);
    sandbox.write(
        "home/.local/state/omos/binary",
        format!("{}\n", sandbox.path("gone/omos").display()),
    );
    let outcome = sandbox.run(&["doctor", "--fix"]);
    outcome
        .assert_status(0)
        .assert_stdout(&["Fixed: the bridge"]);
    assert_stdout_lacks(&outcome, "omos undo");
}

#[test]
fn finding_rejected_by_validator_is_not_counted_as_fixable() {
    let sandbox = Sandbox::with_files(&[(
        USER_HOST_CONFIG,
        r#"{"permision": {"edit": "ask"}, "modle": "a/b"}"#,
    )]);
    sandbox
        .run(&["doctor"])
        .assert_status(1)
        .assert_stdout(&["can fix 1 problem."]);
    sandbox
        .run(&["doctor", "--fix"])
        .assert_status(1)
        .assert_stdout(&["Fixed:"])
        .assert_stderr(&["widen the permissions of `plan`"]);
    let outcome = sandbox.run(&["doctor"]);
    outcome.assert_status(1).assert_stdout(&["permision"]);
    assert_stdout_lacks(&outcome, "can fix");
}

#[cfg(unix)]
#[test]
fn fixable_check_in_a_linked_worktree_does_not_start_git() {
    use std::os::unix::fs::PermissionsExt;
    let mut sandbox = Sandbox::with_files(&[(
        PROJECT_CONFIG,
        r#"{"autoUpdat": false, "tmux": {"enabled": true}}"#,
    )]);
    sandbox.write(&format!("{PROJECT}/.git"), "gitdir: elsewhere");
    sandbox.write("bin/git", "#!/bin/sh\necho > \"$HOME/started\"\n");
    std::fs::set_permissions(
        sandbox.path("bin/git"),
        std::fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    let outcome = sandbox.set_var("PATH", "$ROOT/bin").run(&["doctor"]);
    assert!(outcome.stdout.contains("can fix 2 problems"), "{outcome}");
    assert!(!sandbox.exists("home/started"));
}

#[test]
fn deleted_key_takes_its_own_comments() {
    let config = r#"{
  // Behaviour
  "todoContinuation": {
    "cooldownMs": 3000, // three seconds
  }, // obsolete
  "setDefaultAgent": false, // mine
}
"#;
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, config)]);

    sandbox.run_ok(&["doctor", "--fix"]);

    assert_eq!(
        sandbox.read(USER_CONFIG),
        "{\n  // Behaviour\n  \"setDefaultAgent\": false, // mine\n}\n"
    );
}
