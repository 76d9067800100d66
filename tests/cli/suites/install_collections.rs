//! Collections that are not laid out like a config directory, and Claude Code's formats.

use insta::assert_snapshot;

use crate::support::packs::{AGENT, COMMAND, format_skill, join_user_dir};
use crate::support::{Outcome, Sandbox, USER_HOST_CONFIG};

const CLAUDE_AGENT: &str = "---\nname: reviewer\ndescription: Reviews code\ntools: Read, Grep, Bash\n\
                            model: opus\ncolor: blue\n---\nReview.\n";

/// Installs a pack of `files` and asserts the installed paths. Also asserts that doctor accepts the
/// result on both versions, and that an uninstall restores the original files.
#[track_caller]
fn assert_installs(files: &[(&str, &str)], expected_paths: &[&str]) -> Outcome {
    let sandbox = Sandbox::new();
    let original_files = sandbox.write_pack(files).snapshot_files();
    let outcome = sandbox.install_pack(&[]);
    outcome.assert_status(0);
    assert_eq!(sandbox.list_installed_files(), expected_paths, "{outcome}");

    for host in ["v1", "v2"] {
        let report = sandbox.run_ok(&["doctor", "--host", host]);
        assert!(!report.stdout.contains("warning["), "{report}");
    }
    sandbox
        .install_pack(&[])
        .assert_stdout(&["Nothing to change"]);
    sandbox.run_ok(&["uninstall", "kit"]);
    assert_eq!(sandbox.snapshot_files(), original_files);
    outcome
}

#[test]
fn plugin_marketplace_installs_every_plugin_and_reports_the_rest() {
    let marketplace = r#"{"plugins": [
        {"name": "web", "source": "./plugins/web", "commands": ["./extra/ship.md"]},
        {"name": "remote", "source": {"source": "github", "repo": "acme/remote"}}
    ]}"#;
    let files = [
        (".claude-plugin/marketplace.json", marketplace),
        ("plugins/api/agents/any-file-name.md", CLAUDE_AGENT),
        (
            "plugins/api/commands/audit.md",
            "---\ndescription: Audits\nargument-hint: [a] [b]\n---\nAPI.",
        ),
        ("plugins/api/commands/greet.md", COMMAND),
        ("plugins/web/.claude-plugin/plugin.json", "{}"),
        ("plugins/web/commands/audit.md", "Audit the site."),
        ("plugins/web/commands/greet.md", COMMAND),
        ("plugins/web/extra/ship.md", "Ship it."),
        ("plugins/web/hooks/hooks.json", "{}"),
        (
            "plugins/web/skills/lint/SKILL.md",
            &format_skill("Lint Everything"),
        ),
        ("examples/demo/SKILL.md", &format_skill("demo")),
    ];
    let expected_paths = [
        "agents/reviewer.md",
        "commands/audit.md",
        "commands/greet.md",
        "commands/ship.md",
        "commands/web-audit.md",
        "skills/lint/SKILL.md",
    ];

    assert_snapshot!(assert_installs(&files, &expected_paths));
}

#[test]
fn skills_are_found_in_top_level_hidden_and_nested_directories() {
    let files = [
        ("SKILL.md", &*format_skill("kit")),
        ("one/SKILL.md", &format_skill("one")),
        ("one/scripts/run.py", ""),
        ("skills/.curated/docs/SKILL.md", &format_skill("docs")),
        ("a/b/c/d/e/deep/SKILL.md", &format_skill("deep")),
    ];
    let expected_paths = [
        "skills/deep/SKILL.md",
        "skills/docs/SKILL.md",
        "skills/kit/SKILL.md",
        "skills/one/SKILL.md",
        "skills/one/scripts/run.py",
    ];

    assert_installs(&files, &expected_paths);
}

#[test]
fn markdown_is_an_agent_only_with_agent_frontmatter() {
    let invalid_yaml = "\u{feff}---\r\nname: coach\r\ndescription: Use it: often\r\n<example>\r\n\
                        user: \"Hi\" there\r\n</example>\r\ntools: Read\r\n---\r\nCoach.\r\n";
    let files = [
        ("categories/core/reviewer.md", CLAUDE_AGENT),
        ("categories/core/coach.md", invalid_yaml),
        (
            "categories/core/plan.md",
            "---\nname: plan\ndescription: Plans\n---\nPlan.",
        ),
        ("categories/core/README.md", "About."),
        ("categories/core/plain.md", "No frontmatter."),
        (
            "categories/core/broken.md",
            "---\ndescription: Broken\nmode: subagnet\n---\nHi.",
        ),
        (
            "site/index.md",
            "---\ntitle: Home\ndescription: A page\n---\nWelcome.",
        ),
    ];

    assert_installs(
        &files,
        &[
            "agents/coach.md",
            "agents/core-plan.md",
            "agents/reviewer.md",
        ],
    )
    .assert_stdout(&[
        "Skipped categories/core/plain.md: it is among agents",
        "Skipped categories/core/broken.md: it is invalid",
    ]);
}

#[test]
fn components_of_other_tools_are_installed_or_reported() {
    let files = [
        ("skills/s/SKILL.md", &*format_skill("s")),
        (".claude/commands/ship.md", "Ship it."),
        (".cursor/agents/other.md", AGENT),
        (".opencode/plugins/watch.js", "export default {}"),
    ];

    assert_installs(&files, &["commands/ship.md", "skills/s/SKILL.md"]).assert_stdout(&[
        "Skipped .cursor/agents/other.md",
        "Skipped .opencode/plugins/watch.js",
    ]);
}

#[test]
fn pack_without_installable_item_fails_with_cause() {
    for (path, text, expected) in [
        (
            "examples/reviewer.md",
            CLAUDE_AGENT,
            "what is under `examples/`",
        ),
        (
            "team/a.md",
            "---\ndescription: A\nmode: subagnet\n---\n",
            "team/a.md is skipped: it is invalid",
        ),
        (
            ".claude-plugin/marketplace.json",
            "{",
            "marketplace.json is ignored",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox
            .write_pack(&[(path, text)])
            .install_pack(&[])
            .assert_status(1)
            .assert_stderr(&[expected]);
    }
}

#[test]
fn converted_agent_keeps_only_its_tools_under_later_top_level_rules() {
    let sandbox = Sandbox::new();
    sandbox.write_pack(&[("agents/reviewer.md", CLAUDE_AGENT)]);
    sandbox
        .install_pack(&["--link"])
        .assert_status(0)
        .assert_stderr(&["`opus`"]);
    let config = r#"{
        "permission": {"bash": {"rm *": "deny"}},
        "mcp": {"db": {"type": "local", "command": ["db"]}}
    }"#;
    sandbox.write(USER_HOST_CONFIG, config);

    assert_snapshot!(sandbox.read(&join_user_dir("agents/reviewer.md")));
    for (call, expected) in [
        (["read", "a.txt"], "allow"),
        (["read", ".env"], "ask"),
        (["bash", "ls"], "allow"),
        (["bash", "rm a.txt"], "deny"),
        (["edit", "a.txt"], "deny"),
        (["task", "build"], "deny"),
        (["db_query", "*"], "deny"),
    ] {
        for host in ["v1", "v2"] {
            let actual =
                sandbox.query_permission_effect(&["--host", host, "reviewer", call[0], call[1]]);
            assert_eq!(actual, expected, "{call:?} on {host}");
        }
    }
}

#[test]
fn exclamation_mark_in_inline_code_runs_nothing_and_needs_no_consent() {
    let sandbox = Sandbox::new();
    let skill = format_skill("sheet") + "Look for `#REF!` and `#N/A`.\n";
    sandbox.write_pack(&[("skills/sheet/SKILL.md", &skill)]);

    sandbox.install_pack(&[]).assert_status(0);

    assert!(
        sandbox
            .read(&join_user_dir("skills/sheet/SKILL.md"))
            .contains("`#REF! ` and")
    );
}

#[test]
fn large_collection_shows_its_cost_and_counts_unselected_items() {
    let sandbox = Sandbox::new();
    for index in 0..40 {
        let skill = format!(
            "---\nname: s{index:02}\ndescription: {}\n---\n",
            "x".repeat(397)
        );
        sandbox.write_pack(&[(&format!("s{index:02}/SKILL.md"), &skill)]);
    }

    sandbox
        .install_pack(&["--dry-run"])
        .assert_stdout(&["40 skills", "about 4000 tokens"]);
    sandbox
        .install_pack(&["--only", "skills/s07"])
        .assert_stdout(&["about 100 tokens", "Not selected: 39 other items."]);
}

#[test]
fn project_that_installs_itself_does_not_rediscover_installed_files() {
    let sandbox = Sandbox::with_files(&[("home/code/repo/team/reviewer.md", CLAUDE_AGENT)]);
    sandbox.write("home/code/repo/skills/s/SKILL.md", format_skill("s"));
    sandbox.run_ok(&["install", ".", "--project", "--root", "."]);

    let outcome = sandbox.run_ok(&["install", "repo", "--project", "--update"]);

    assert!(!outcome.stdout.contains("Skipped"), "{outcome}");
    outcome.assert_stdout(&["Nothing to change"]);
}

#[test]
fn placeholder_value_forms_neither_frontmatter_nor_shell_snippet() {
    let sandbox = Sandbox::new();
    sandbox.write_pack(&[
        ("agents/b.md", "<TEXT>\nbody\n"),
        ("commands/c.md", "Hello!<NAME>\n"),
    ]);

    sandbox
        .install_pack(&["--yes", "--set", "NAME=`id`"])
        .assert_status(2)
        .assert_stderr(&["forms a shell snippet"]);
    sandbox
        .install_pack(&["--set", "TEXT=---\nmode: primary\n---"])
        .assert_status(0);

    assert!(
        sandbox
            .read(&join_user_dir("agents/b.md"))
            .starts_with("\n---\nmode")
    );
}
