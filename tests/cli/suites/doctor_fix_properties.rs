//! `omos doctor --fix` on seeded rules and grants that span several files and have random typos.

use std::cell::Cell;
use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::support::generate::{PROBES, generate_permission};
use crate::support::*;

/// Each correct word with a typo or a wrong name for it.
const TYPOS: &[(&str, &str)] = &[
    ("bash", "bsah"),
    ("bash", "shell"),
    ("edit", "write"),
    ("edit", "Edit"),
    ("read", "raed"),
    ("db_*", "db"),
    ("permission", "permision"),
    ("deny", "dney"),
    ("ask", "aks"),
];

/// The strictness of the effect of each probed call, keyed by a description of the call.
type Verdicts = BTreeMap<String, usize>;

const HOST_VERSIONS: &[&str] = &["v1", "v2"];
const EFFECTS_BY_STRICTNESS: [&str; 3] = ["allow", "ask", "deny"];

/// Replaces the first JSON string `correct` in `text` by `typo`.
fn insert_typo(text: String, (correct, typo): (&str, &str)) -> String {
    text.replacen(&format!("\"{correct}\""), &format!("\"{typo}\""), 1)
}

/// Returns the rules that `omos explain` lists for `agent`, or `None` if it has none to list.
fn load_rules(sandbox: &Sandbox, agent: &str, flags: &[&str]) -> Option<Vec<rules::Rule>> {
    let outcome = sandbox.run(&[&["explain", agent, "--json"], flags].concat());
    let report: Value = serde_json::from_str(&outcome.stdout).ok()?;
    let rules = report["rules"].as_array()?.iter().map(|rule| {
        ["action", "pattern", "effect"].map(|key| rule[key].as_str().unwrap().to_owned())
    });
    Some(rules.collect())
}

/// Evaluates each of `probes` for each of `agents` that exists on `version` under `preset`.
fn collect_verdicts(
    sandbox: &Sandbox,
    version: &str,
    preset: Option<&str>,
    agents: &[&str],
    probes: &[(&str, &str)],
) -> Verdicts {
    let mut flags = vec!["--host", version];
    if let Some(preset) = preset {
        flags.extend(["--preset", preset]);
    }

    let mut verdicts = Verdicts::new();
    for agent in agents {
        let Some(agent_rules) = load_rules(sandbox, agent, &flags) else {
            continue;
        };
        for &(action, resource) in probes {
            let host_action = match (version, action) {
                ("v2", "bash") => "shell",
                ("v2", "task") => "subagent",
                _ => action,
            };
            let effect = rules::find_effect(&agent_rules, host_action, resource).unwrap_or("ask");
            let strictness = EFFECTS_BY_STRICTNESS
                .iter()
                .position(|name| *name == effect)
                .unwrap();
            verdicts.insert(
                format!("{preset:?} {agent} {action} {resource}"),
                strictness,
            );
        }
    }
    verdicts
}

/// Runs `--fix` twice, and asserts that the first run widens nothing and the second changes
/// nothing. Returns whether the first run applied a fix.
fn check_fix(
    sandbox: &Sandbox,
    version: &str,
    get_verdicts: impl Fn() -> Verdicts,
) -> Result<bool, TestCaseError> {
    let verdicts_before = get_verdicts();
    let tree_before = sandbox.snapshot_files();
    prop_assert!(!verdicts_before.is_empty());
    let is_fixable = sandbox
        .run(&["doctor", "--host", version])
        .stdout
        .contains("can fix");

    let fix_arguments = ["doctor", "--fix", "--host", version];
    let outcome = sandbox.run(&fix_arguments);
    let verdicts_after = get_verdicts();
    prop_assert!(!verdicts_after.is_empty());
    for (call, strictness) in verdicts_after {
        let effect = EFFECTS_BY_STRICTNESS[strictness];
        prop_assert!(
            verdicts_before
                .get(&call)
                .is_none_or(|before| strictness >= *before),
            "{call} is now {effect}\n{outcome}"
        );
    }
    let is_fixed = outcome.stdout.contains("Fixed:");
    prop_assert_eq!(
        is_fixed,
        sandbox.snapshot_files() != tree_before,
        "{}",
        outcome
    );
    prop_assert!(is_fixed || !is_fixable, "{outcome}");

    let second_outcome = sandbox.run(&fix_arguments);
    prop_assert!(
        second_outcome.stdout.contains("Nothing to fix."),
        "{outcome}\n{second_outcome}"
    );
    Ok(is_fixed)
}

/// Runs `test`, which returns whether it applied a fix, and requires a fix in at least a quarter of
/// the cases.
fn run_cases<S: Strategy>(strategy: S, test: impl Fn(S::Value) -> Result<bool, TestCaseError>) {
    const CASE_COUNT: u32 = 80;
    let fixed_count = Cell::new(0);
    let mut runner = TestRunner::new(ProptestConfig {
        max_shrink_iters: 100,
        ..build_proptest_config(CASE_COUNT)
    });
    let result = runner.run(&strategy, |case| {
        fixed_count.set(fixed_count.get() + u32::from(test(case)?));
        Ok(())
    });
    result.unwrap_or_else(|error| panic!("{error}"));
    assert!(
        fixed_count.get() >= CASE_COUNT / 4,
        "only {} of {CASE_COUNT} cases applied a fix",
        fixed_count.get()
    );
}

#[test]
fn rules_with_typos_are_never_widened() {
    let strategy = (
        select(HOST_VERSIONS),
        prop::array::uniform4(generate_permission()),
        prop::array::uniform4(subsequence(TYPOS, 0..4)),
        select(&["plan", "own", "oracle"][..]),
    );
    run_cases(strategy, |(version, rules, typos, agent)| {
        let [top_level, project, markdown, team] = rules;
        let server = json!({"type": "remote", "url": "https://example.com/mcp"});
        let texts = [
            (
                USER_HOST_CONFIG,
                json!({"permission": top_level, "mcp": {"db": server}}).to_string(),
            ),
            (
                PROJECT_OUTPUT,
                json!({"agent": {agent: {"permission": project}}}).to_string(),
            ),
            (
                "home/.config/opencode/agents/own.md",
                format!("---\n{}\n---\nWork.\n", json!({"permission": markdown})),
            ),
            (
                USER_CONFIG,
                json!({"agents": {"oracle": {"permission": team}}}).to_string(),
            ),
        ];
        let sandbox = Sandbox::new();
        for ((path, text), typos) in texts.into_iter().zip(typos) {
            // A skipped team file that loads again brings its allows with it, so it gets typos only
            // in action names.
            let typos = typos.into_iter().filter(|(correct, _)| {
                path != USER_CONFIG || !["permission", "deny", "ask"].contains(correct)
            });
            sandbox.write(path, typos.fold(text, insert_typo));
        }
        check_fix(&sandbox, version, || {
            collect_verdicts(
                &sandbox,
                version,
                None,
                &["build", "plan", "own", "oracle"],
                PROBES,
            )
        })
    });
}

const INSTALLED_SKILLS: [&str; 2] = ["deploy", "react-testing"];
const SKILL_NAMES: &[&str] = &[
    "*",
    "deploy",
    "delpoy",
    "Deploy",
    "react-testing",
    "react-tesitng",
    "preact-testing",
];
const SERVER_NAMES: &[&str] = &[
    "*",
    "gh_grep",
    "gh_gerp",
    "grep_app",
    "context7",
    "contetx7",
    "postgres",
    "postgrest",
];
/// The agents that the generated entries configure, and `build` as one that they do not.
const GRANT_AGENTS: &[&str] = &[
    "fixer",
    "orchestrator",
    "explorer",
    "librarian",
    "fixre",
    "build",
];
const GRANT_PROBES: &[(&str, &str)] = &[
    ("skill", "deploy"),
    ("skill", "react-testing"),
    ("skill", "preact-testing"),
    ("skill", "unlisted"),
    ("gh_grep_search", "*"),
    ("context7_query", "*"),
    ("postgres_query", "*"),
];

fn generate_list(names: &'static [&'static str]) -> impl Strategy<Value = Vec<String>> {
    let token = (
        select(&["", "", "", "!", "!", " !", "! ", " "][..]),
        select(names),
        select(&["", "", "", " "][..]),
    );
    prop::collection::vec(
        token.prop_map(|(prefix, name, suffix)| format!("{prefix}{name}{suffix}")),
        0..4,
    )
}

fn generate_agents() -> impl Strategy<Value = Value> {
    let name = select(
        &[
            "fixer",
            "fixer",
            "orchestrator",
            "explorer",
            "librarian",
            "fixre",
        ][..],
    );
    let skill_key = select(&["skills", "skills", "skills_add", "skills_remove"][..]);
    let skills = generate_list(SKILL_NAMES);
    let servers = generate_list(SERVER_NAMES);
    (name, skill_key, skills, servers).prop_map(|(name, skill_key, skills, servers)| {
json!({name: {"model": "a/b", skill_key: skills, "mcps": servers}})
})
}

/// Evaluates [`GRANT_PROBES`] under both presets.
fn collect_grant_verdicts(sandbox: &Sandbox, version: &str) -> Verdicts {
    ["active", "inactive"]
        .into_iter()
        .flat_map(|preset| {
            collect_verdicts(sandbox, version, Some(preset), GRANT_AGENTS, GRANT_PROBES)
        })
        .collect()
}

#[test]
fn grant_lists_with_mistakes_are_never_widened() {
    let strategy = (
        select(HOST_VERSIONS),
        any::<bool>(),
        prop::array::uniform3(generate_agents()),
    );
    run_cases(
        strategy,
        |(version, has_plugin, [root, active, inactive])| {
            let config = json!({
                "preset": "active",
                "agents": root,
                "presets": {"active": active, "inactive": inactive},
            });
            let plugins = Vec::from_iter(has_plugin.then_some("oh-my-opencode-slim"));
            let server = json!({"type": "local", "command": ["true"]});
            let host = json!({"plugin": plugins, "mcp": {"postgres": server}});
            let sandbox = Sandbox::with_files(&[
                (USER_CONFIG, &config.to_string()),
                (USER_HOST_CONFIG, &host.to_string()),
            ]);
            for name in INSTALLED_SKILLS {
                sandbox.write(
                    &format!("{USER_DIR}/skills/{name}/SKILL.md"),
                    packs::format_skill(name),
                );
            }
            check_fix(&sandbox, version, || {
                collect_grant_verdicts(&sandbox, version)
            })
        },
    );
}
