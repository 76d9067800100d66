//! Compares omos's model of each host, and of the plugin, with what the real one loads.

mod calls;
mod sources;

use std::collections::BTreeSet;

use proptest::prelude::any;
use serde_json::{Map, Value, json};

use crate::harness::{Host, Server, find_slim_plugin};
use crate::support::generate::{
    PROBES, SeededRng, generate_host_agent, generate_permission, generate_team_agent,
};
use crate::support::rules::{Rule, find_effect};
use crate::support::{
    PROJECT, PROJECT_CONFIG, Sandbox, TWO_PRESETS, USER_CONFIG, USER_DIR, USER_HOST_CONFIG,
};

on_all_versions!(
    explain_matches_host_for_random_agents,
    explain_matches_built_in_agents,
    explain_matches_plugin_agents
);

/// How many agents, named `hand0` and so on, are defined only in OpenCode's own files.
const HOST_AGENT_COUNT: usize = 200;
/// How many agents, named `team0` and so on, the team's config defines.
const TEAM_AGENT_COUNT: usize = 40;
/// Calls for which the built-in agents' rules differ between releases.
const BUILT_IN_PROBES: &[(&str, &str)] = &[
    ("task", "explore"),
    ("execute", "*"),
    ("opencode_api", "*"),
    ("browser", "*"),
];
const NESTED_PROJECT: &str = "home/code/repo/pkg";
const CONFIG_DIRECTORIES: [&str; 5] = [
    USER_DIR,
    PROJECT,
    "home/code/repo/.opencode",
    NESTED_PROJECT,
    "home/code/repo/pkg/.opencode",
];

fn generate_names(prefix: &str, count: usize) -> impl Iterator<Item = String> {
    (0..count).map(move |index| format!("{prefix}{index}"))
}

/// Returns true for one call in six.
fn should_add_entry(rng: &mut SeededRng) -> bool {
    rng.generate(0..6) == 0
}

/// Writes random agents to every kind of config file in each of [`CONFIG_DIRECTORIES`].
fn write_random_configs(sandbox: &Sandbox) {
    let mut rng = SeededRng::new();
    // A quarter of the team's agents get entries in OpenCode's files too.
    let agent_names: Vec<_> = generate_names("hand", HOST_AGENT_COUNT)
        .chain(generate_names("team", TEAM_AGENT_COUNT / 4))
        .collect();

    for (directory_index, directory) in CONFIG_DIRECTORIES.iter().enumerate() {
        let json = generate_host_config(&mut rng, &agent_names, 2 * directory_index);
        let jsonc = generate_host_config(&mut rng, &agent_names, 2 * directory_index + 1);
        sandbox.write(&format!("{directory}/opencode.json"), format!("{json:#}"));
        sandbox.write(
            &format!("{directory}/opencode.jsonc"),
            format!("// A comment.\n{jsonc:#}"),
        );
    }

    for directory in CONFIG_DIRECTORIES
        .into_iter()
        .filter(|path| path.ends_with("opencode"))
    {
        for name in &agent_names {
            if should_add_entry(&mut rng) {
                let markdown = format_markdown_agent(&rng.generate(generate_host_agent()));
                sandbox.write(&format!("{directory}/agents/{name}.md"), markdown);
            }
        }

        let team: Map<_, _> = generate_names("team", TEAM_AGENT_COUNT)
            .map(|name| (name, rng.generate(generate_team_agent())))
            .collect();
        let config = json!({"preset": directory, "presets": {directory: team}});
        sandbox.write(
            &format!("{directory}/oh-my-opencode-slim.json"),
            config.to_string(),
        );
    }
}

/// Returns an `opencode.json` with entries for a random subset of `agent_names`. `file_index`
/// selects the agents that it must include, so that every agent is in at least one file.
fn generate_host_config(rng: &mut SeededRng, agent_names: &[String], file_index: usize) -> Value {
    let file_count = 2 * CONFIG_DIRECTORIES.len();
    let mut included_names = Vec::new();
    for (index, name) in agent_names.iter().enumerate() {
        let is_required = index < HOST_AGENT_COUNT && index % file_count == file_index;
        if is_required || should_add_entry(rng) {
            included_names.push(name.clone());
        }
    }

    let agents: Map<_, _> = included_names
        .into_iter()
        .map(|name| (name, rng.generate(generate_host_agent())))
        .collect();
    let mut config = json!({"$schema": "https://opencode.ai/config.json", "agent": agents});
    if rng.generate(any::<bool>()) {
        config["permission"] = rng.generate(generate_permission());
    }
    config
}

fn format_markdown_agent(entry: &Value) -> String {
    let mut frontmatter = String::new();
    for (key, value) in entry.as_object().unwrap() {
        frontmatter += &format!("{key}: {value}\n");
    }
    format!("---\ndescription: x\n{frontmatter}---\nBody")
}

/// Describes each difference between the `predicted` agents of `omos explain --json` and the host's
/// `actual` ones: in their names, their fields, and their effects for `probes`.
fn list_differences(
    host: Host,
    predicted: &Value,
    actual: &Value,
    probes: &[(&str, &str)],
) -> Vec<String> {
    let predicted_names: BTreeSet<_> = predicted.as_object().unwrap().keys().collect();
    let actual_names: BTreeSet<_> = actual.as_object().unwrap().keys().collect();
    let mut differences: Vec<_> = predicted_names
        .symmetric_difference(&actual_names)
        .map(|name| format!("only one side has {name}"))
        .collect();

    for name in predicted_names {
        for field in ["mode", "model", "variant"] {
            let omos_value = get_non_empty_text(&predicted[name][field]);
            let host_value = get_non_empty_text(&actual[name][field]);
            if omos_value != host_value {
                differences.push(format!(
                    "{name}.{field}: omos {omos_value:?}, host {host_value:?}"
                ));
            }
        }

        let omos_rules = parse_predicted_rules(&predicted[name]);
        let host_rules = parse_host_rules(&actual[name]).unwrap_or_default();
        for &(action, resource) in probes {
            let action = host.translate_action(action);
            let omos_effect = find_effect(&omos_rules, action, resource);
            let host_effect = find_effect(&host_rules, action, resource);
            if omos_effect != host_effect {
                differences.push(format!(
                    "{name} {action} {resource}: omos {omos_effect:?}, host {host_effect:?}"
                ));
            }
        }
    }
    differences
}

fn get_non_empty_text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

fn parse_predicted_rules(agent: &Value) -> Vec<Rule> {
    let rules = agent["rules"].as_array().unwrap();
    rules
        .iter()
        .map(|rule| ["action", "pattern", "effect"].map(|key| rule[key].as_str().unwrap().into()))
        .collect()
}

/// Returns `None` if `agent` is null, because the host does not have it.
fn parse_host_rules(agent: &Value) -> Option<Vec<Rule>> {
    serde_json::from_value(agent["permissions"].clone()).ok()
}

/// Asserts that `omos can` agrees with the host's `agents` on each probe, using a different agent
/// for each.
fn assert_can_matches_host(host: Host, sandbox: &Sandbox, agents: &Value) {
    for (index, (action, resource)) in PROBES.iter().enumerate() {
        let prefix = if index % 2 == 0 { "hand" } else { "team" };
        let name = format!("{prefix}{index}");
        let rules = parse_host_rules(&agents[&name]).unwrap();
        let expected = find_effect(&rules, host.translate_action(action), resource);

        let outcome = sandbox.run(&["can", &name, action, resource]);
        assert_eq!(outcome.stdout.lines().next(), expected, "{name} {action}");
    }
}

fn explain_matches_host_for_random_agents(host: Host) {
    let mut sandbox = host.create_sandbox(&[]);
    sandbox.run_git(PROJECT, &["init"]);
    // A personal output goes only into a file that Git ignores.
    sandbox.write(&format!("{PROJECT}/.gitignore"), "opencode.json\n");
    write_random_configs(&sandbox);
    sandbox
        .set_cwd(NESTED_PROJECT)
        .run_ok(&["resolve", "--write"]);
    let mut server = Server::start(host, &sandbox);

    for directory in [NESTED_PROJECT, PROJECT, "home/elsewhere"] {
        let report = sandbox
            .set_cwd(directory)
            .run_ok(&["explain", "--json"])
            .parse_json();
        let predicted = &report["agents"];
        let actual = server
            .set_directory(&sandbox.cwd)
            .wait_for_agents(|actual| list_differences(host, predicted, actual, PROBES).is_empty());

        let differences = list_differences(host, predicted, &actual, PROBES);
        assert_eq!(differences, [""; 0], "in {directory}");
        if directory == NESTED_PROJECT {
            assert_can_matches_host(host, &sandbox, &actual);
            assert!(actual.as_object().unwrap().len() >= HOST_AGENT_COUNT + TEAM_AGENT_COUNT);
        }
    }
}

fn explain_matches_built_in_agents(host: Host) {
    let mut sandbox = host.create_sandbox(&[]);
    sandbox.set_var("OH_MY_OPENCODE_SLIM_DISABLE", "1");
    let probes = [PROBES, BUILT_IN_PROBES].concat();

    let report = sandbox.run_ok(&["explain", "--json"]).parse_json();
    let predicted = &report["agents"];
    let actual = Server::start(host, &sandbox)
        .wait_for_agents(|actual| list_differences(host, predicted, actual, &probes).is_empty());

    assert!(report["hostVersion"].is_string());
    assert_eq!(list_differences(host, predicted, &actual, &probes), [""; 0]);
}

/// Returns those of `agents` that belong to the plugin's team.
fn select_team_agents(agents: &Value) -> Value {
    let names = [
        "orchestrator",
        "explorer",
        "oracle",
        "designer",
        "fixer",
        "critic",
    ];
    Value::from_iter(names.map(|name| (name, agents[name].clone())))
}

fn explain_matches_plugin_agents(host: Host) {
    let host_config =
        json!({"plugin": [find_slim_plugin()], "agent": {"designer": {"model": "hand/written"}}});
    let project_config = json!({
        "disabled_mcps": ["context7", "gh_grep"],
        "agents": {"explorer": {"model": ["project/own", "a/b"]}, "fixer": {"model": "a/b"}},
    });
    let sandbox = host.create_sandbox(&[
        (USER_CONFIG, TWO_PRESETS),
        (USER_HOST_CONFIG, &host_config.to_string()),
        (PROJECT_CONFIG, &project_config.to_string()),
    ]);

    let report = sandbox.run_ok(&["explain", "--json"]).parse_json();
    let agents = Server::start(host, &sandbox).wait_for_agents(|agents| {
        agents["designer"]["model"].is_string() && agents["critic"].is_object()
    });

    assert_eq!(report["mode"], "plugin");
    let predicted = select_team_agents(&report["agents"]);
    let actual = select_team_agents(&agents);
    assert_eq!(
        list_differences(host, &predicted, &actual, &[("edit", "a.txt")]),
        [""; 0]
    );
}
