//! Generates configurations of any size.

use serde_json::{Map, Value, json};

use crate::jobs::run_omos;
use crate::support::{PROJECT, Sandbox, USER_CONFIG, USER_DIR, USER_HOST_CONFIG};

/// The size of a large real configuration. Nine in ten public configs have no more presets.
pub const TYPICAL_SIZE: Size = Size {
    preset_count: 4,
    layer_count: 1,
    rule_count: 12,
    agent_count: 3,
    skill_count: 8,
};
pub const PRESET_AGENTS: [&str; 5] = ["orchestrator", "explorer", "oracle", "designer", "fixer"];
const MCP_SERVER_COUNT: usize = 3;

#[derive(Clone, Copy)]
pub struct Size {
    preset_count: usize,
    /// The number of nested project configs.
    layer_count: usize,
    /// The number of shell rules, both in the team's config and in OpenCode's.
    rule_count: usize,
    /// The number of custom agents, and also of Markdown agents.
    agent_count: usize,
    skill_count: usize,
}

/// A field of [`Size`].
#[derive(Clone, Copy, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "lowercase")]
pub enum Dimension {
    Presets,
    Layers,
    Rules,
    Agents,
    Skills,
}

impl Size {
    /// Multiplies the count of `dimension` by `factor`.
    pub fn scale(mut self, dimension: Dimension, factor: usize) -> Self {
        match dimension {
            Dimension::Presets => self.preset_count *= factor,
            Dimension::Layers => self.layer_count *= factor,
            Dimension::Rules => self.rule_count *= factor,
            Dimension::Agents => self.agent_count *= factor,
            Dimension::Skills => self.skill_count *= factor,
        }
        self
    }
}

/// Creates a configuration like [`create_sandbox`], with omos installed and its outputs generated.
pub fn create_installed_sandbox(size: Size) -> Sandbox {
    let sandbox = create_sandbox(size);
    for arguments in ["install --yes", "resolve --write"] {
        assert!(
            run_omos(&sandbox, arguments).is_some(),
            "`omos {arguments}` failed"
        );
    }
    sandbox
}

/// Creates a home with a team config, an OpenCode config, Markdown agents and skills, and a
/// repository of nested projects, the deepest of which is the working directory.
pub fn create_sandbox(size: Size) -> Sandbox {
    let mut sandbox = Sandbox::with_files(&[
        (
            USER_CONFIG,
            &format!("// Mine.\n{:#}", build_team_config(size)),
        ),
        (USER_HOST_CONFIG, &format!("{:#}", build_host_config(size))),
    ]);
    write_markdown_files(&sandbox, size);

    sandbox.run_git(PROJECT, &["init"]);
    for depth in 0..size.layer_count {
        let directory = format!("{PROJECT}{}", "/d".repeat(depth));
        let layer = json!({"agents": {"oracle": {"temperature": (depth % 10) as f64 / 10.0}}});
        let layer_path = format!("{directory}/.opencode/oh-my-opencode-slim.json");
        sandbox
            .set_cwd(&directory)
            .write(&layer_path, layer.to_string());
    }
    sandbox
}

fn build_team_config(size: Size) -> Value {
    let mut agents = build_numbered_entries("custom", size.agent_count, |index| {
        json!({
            "model": "acme/small",
            "prompt": "Do one thing well.",
            "orchestratorPrompt": format!("@custom{index} does it."),
        })
    });
    let fixer = json!({"permission": {"bash": build_shell_rules(size.rule_count, "allow")}});
    agents.insert("fixer".to_owned(), fixer);

    let presets = build_numbered_entries("preset", size.preset_count, build_preset);
    json!({"preset": "preset0", "presets": presets, "agents": agents})
}

fn build_preset(index: usize) -> Value {
    let mut preset = json!({});
    for agent in PRESET_AGENTS {
        preset[agent] = json!({
            "model": [format!("acme/{agent}-{index}"), "other/spare"],
            "variant": "high",
            "skills": ["skill0"],
            "mcps": ["context7"],
        });
    }
    preset
}

fn build_host_config(size: Size) -> Value {
    let server = json!({"type": "remote", "url": "https://example.com/mcp"});
    json!({
        "$schema": "https://opencode.ai/config.json",
        "mcp": build_numbered_entries("server", MCP_SERVER_COUNT, |_| server.clone()),
        "permission": {"bash": build_shell_rules(size.rule_count, "deny")},
    })
}

/// Returns an `ask` for every command, followed by `rule_count` rules with `effect`.
fn build_shell_rules(rule_count: usize, effect: &str) -> Value {
    let mut rules = json!({"*": "ask"});
    for index in 0..rule_count {
        rules[format!("tool{index} run *")] = effect.into();
    }
    rules
}

/// Returns `count` entries, whose keys are `prefix` followed by their index.
fn build_numbered_entries(
    prefix: &str,
    count: usize,
    build_value: impl Fn(usize) -> Value,
) -> Map<String, Value> {
    (0..count)
        .map(|index| (format!("{prefix}{index}"), build_value(index)))
        .collect()
}

/// Writes the user's Markdown agents and skills.
fn write_markdown_files(sandbox: &Sandbox, size: Size) {
    let body = "Some advice, at about the length of a line.\n".repeat(30);
    for index in 0..size.agent_count {
        let frontmatter = "description: Helps out\nmode: subagent\npermission:\n  edit: deny";
        let path = format!("{USER_DIR}/agents/helper{index}.md");
        sandbox.write(&path, format!("---\n{frontmatter}\n---\n{body}"));
    }
    for index in 0..size.skill_count {
        let frontmatter = format!("name: skill{index}\ndescription: Use it for task {index}");
        let path = format!("{USER_DIR}/skills/skill{index}/SKILL.md");
        sandbox.write(&path, format!("---\n{frontmatter}\n---\n{body}"));
    }
}
