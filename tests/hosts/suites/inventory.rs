//! Every tool and permission action that a host offers is one that omos has classified.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use omos::host::ToolKind;

use crate::harness::{Host, MockModel, Server};

on_all_hosts!(offered_tools_are_classified);
on_all_versions!(checked_actions_are_classified);

/// A plugin that writes the name and permission action of each of v2's tools to `$TOOL_LIST`,
/// including the tools that only scripts can call.
const TOOL_LISTER: &str = r#"import { writeFileSync } from "node:fs";
export default {
  id: "tool-lister",
  server: async () => ({}),
  async setup(host) {
    await host.session?.hook("context", async () => {
      const tools = await host.tool.list();
      const names = tools.flatMap((tool) => [tool.id, tool.options?.permission ?? tool.id]);
      writeFileSync(process.env.TOOL_LIST, JSON.stringify(names));
    });
  },
};"#;

/// Asserts that `names` is plausibly complete, and that [`ToolKind`] classifies each one.
#[track_caller]
fn assert_classified(names: BTreeSet<String>) {
    assert!(names.len() > 8, "incomplete list: {names:?}");
    assert!(names.contains("read"), "incomplete list: {names:?}");
    assert!(names.contains("edit"), "incomplete list: {names:?}");

    let unclassified: Vec<_> = names
        .iter()
        .filter(|name| ToolKind::classify(name).is_none())
        .collect();
    assert!(
        unclassified.is_empty(),
        "add {unclassified:?} to the table of tool kinds"
    );
}

fn offered_tools_are_classified(host: Host) {
    let mut sandbox =
        host.create_sandbox(&[("home/.config/opencode/plugins/tool-lister.js", TOOL_LISTER)]);
    let flags = if host == Host::CodeMode {
        "all,todo"
    } else {
        "all,todo,-full_codemode"
    };
    sandbox
        .set_var("OPENCODE_FLAGS", flags)
        .set_var("OPENCODE_EXPERIMENTAL", "1")
        .set_var("TOOL_LIST", "$ROOT/tools.json");
    let model = MockModel::start(&mut sandbox, &[("main", &[])]);

    host.run(&sandbox, &["hi"]).assert_status(0);

    let registered_names = if host == Host::V1 {
        Server::start(host, &sandbox).get_resource("experimental/tool/ids")
    } else {
        sandbox.read_json("tools.json")
    };
    let mut names: BTreeSet<String> = serde_json::from_value(registered_names).unwrap();
    names.extend(
        model.list_requests()[0]
            .list_tools()
            .into_iter()
            .map(str::to_owned),
    );
    assert_classified(names);
}

/// Returns each string literal in `code` that follows `key:` and is followed by `, next_key:`.
fn find_literals(code: &str, key: &str, next_key: &str) -> Vec<String> {
    let mut literals = Vec::new();
    for text in code.split(&format!("{key}:")).skip(1) {
        let Some((literal, rest)) = text
            .trim_start()
            .strip_prefix('"')
            .and_then(|text| text.split_once('"'))
        else {
            continue;
        };
        if rest
            .trim_start_matches(',')
            .trim_start()
            .starts_with(&format!("{next_key}:"))
        {
            literals.push(literal.to_owned());
        }
    }
    literals
}

fn read_lossy_text(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned()
}

/// No host lists its actions, so they are collected from the permission checks in its code and from
/// its agents' rules.
fn checked_actions_are_classified(host: Host) {
    let code = read_lossy_text(&host.find_binary());
    let (key, next_key) = host.select(("permission", "patterns"), ("action", "resources"));
    let mut names = BTreeSet::from_iter(find_literals(&code, key, next_key));

    let sandbox = host.create_sandbox(&[]);
    let agents = Server::start(host, &sandbox).wait_for_agents(|agents| agents["plan"].is_object());
    for agent in agents.as_object().unwrap().values() {
        for rule in agent["permissions"].as_array().unwrap() {
            let action = rule[0].as_str().unwrap();
            if !action.contains('*') {
                names.insert(action.to_owned());
            }
        }
    }
    assert_classified(names);
}
