//! Checks for settings in `opencode.json` that OpenCode v2 drops: those of v1 that it does not
//! translate, and keys of one version's syntax inside a section of the other's.

use super::keys::RESTRICTIONS_NOT_ENFORCED;
use crate::diagnostic::{Diagnostic, Severity};
use crate::doctor::checks::permissions::rules::has_restriction;
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::raw_config::iter_section;
use crate::host::{HostFile, Version};
use crate::syntax::Node;

declare_checks! {
    DROPPED_SETTING = Warning "dropped-setting",
        "OpenCode v2 drops a setting",
        "v2 translates most of v1's syntax, but omits some settings, such as a provider's \
         `whitelist`, and says so only in its log. Without any message it ignores v1's keys under \
         `agents`, `providers` and `mcp.servers`, and its own under `agent` and `mcp`. If a file \
         defines one name in both syntaxes, it uses the v2 entry alone. It is an error when a \
         restriction is lost, and a note for a model's metadata. Run `omos doctor --host v2` \
         before you upgrade.";
}

const NO_REPLACEMENT: &str = "delete it, unless you also run v1";
const PROVIDER_FILTER_HELP: &str =
    "set `\"disabled\": true` on each model to hide, under `providers.NAME.models`";
const MODALITIES_HELP: &str = "write `input` and `output` under `capabilities`";
const CAPABILITIES_HELP: &str = "move it under `capabilities`";

/// The path of each setting that v2 drops, with the help for it. `*` stands for any key.
#[rustfmt::skip]
const DROPPED_PATHS: &[(&[&str], &str)] = &[
    (&["logLevel"], NO_REPLACEMENT),
    (&["server"], NO_REPLACEMENT),
    (&["layout"], NO_REPLACEMENT),
    (&["subagent_depth"], "write `experimental.subagent_depth`"),
    (&["compaction", "prune"], NO_REPLACEMENT),
    (&["compaction", "tail_turns"], "write a number of tokens in `compaction.keep.tokens`"),
    (&["experimental", "disable_paste_summary"], NO_REPLACEMENT),
    (&["experimental", "batch_tool"], NO_REPLACEMENT),
    (&["experimental", "openTelemetry"], NO_REPLACEMENT),
    (&["experimental", "continue_loop_on_deny"], NO_REPLACEMENT),
    (&["experimental", "primary_tools"], "deny these tools in the rules of each subagent"),
    (&["provider", "*", "whitelist"], PROVIDER_FILTER_HELP),
    (&["provider", "*", "blacklist"], PROVIDER_FILTER_HELP),
    (&["providers", "*", "whitelist"], PROVIDER_FILTER_HELP),
    (&["providers", "*", "blacklist"], PROVIDER_FILTER_HELP),
    (&["providers", "*", "npm"], "write `package`"),
    (&["providers", "*", "api"], "write `settings.baseURL`"),
    (&["providers", "*", "options"], "write `settings`"),
    (&["providers", "*", "models", "*", "id"], "write `modelID`"),
    (&["providers", "*", "models", "*", "options"], "write `settings`"),
    (&["providers", "*", "models", "*", "tool_call"], "write `capabilities.tools`"),
    (&["providers", "*", "models", "*", "modalities"], MODALITIES_HELP),
    (&["providers", "*", "models", "*", "reasoning"], CAPABILITIES_HELP),
    (&["providers", "*", "models", "*", "temperature"], CAPABILITIES_HELP),
    (&["commands", "*", "variant"], "append it to `model`, as in `provider/model#variant`"),
    (&["mcp", "servers", "*", "oauth", "clientId"], "write `client_id`"),
    (&["mcp", "servers", "*", "oauth", "clientSecret"], "write `client_secret`"),
    (&["mcp", "servers", "*", "oauth", "callbackPort"], "write `callback_port`"),
    (&["mcp", "servers", "*", "oauth", "redirectUri"], "write `redirect_uri`"),
];

/// The keys of a model under `provider` that v2 drops. They only describe the model.
const MODEL_METADATA_KEYS: &[&str] = &[
    "release_date",
    "attachment",
    "reasoning",
    "temperature",
    "experimental",
];

/// The sections that map names to entries, each as `(v1 path, v2 path)`.
const PARALLEL_SECTIONS: &[(&str, &[&str])] = &[
    ("agent", &["agents"]),
    ("command", &["commands"]),
    ("provider", &["providers"]),
    ("mcp", &["mcp", "servers"]),
];

/// Reports each setting in the JSON `file` that `version`, a release of v2, drops.
pub(crate) fn check_dropped_settings(file: &HostFile, version: Version, findings: &mut Findings) {
    findings.merge_repeats(|findings| {
        for (path, help) in DROPPED_PATHS {
            for node in find_nodes(&file.root, path) {
                let name = format_setting_name(path);
                findings.add(report_dropped_key(node, &name).with_help(*help));
            }
        }
        check_model_metadata(&file.root, findings);
    });
    check_agent_keys(file, version, findings);
    check_server_flags(file, findings);
    check_replaced_entries(&file.root, findings);
}

/// Returns the values at `path` in `root`, where `*` stands for any key.
fn find_nodes<'a>(root: &'a Node, path: &[&str]) -> Vec<&'a Node> {
    match path {
        [] => vec![root],
        ["*", rest @ ..] => root
            .entries()
            .flat_map(|(_, child)| find_nodes(child, rest))
            .collect(),
        [key, rest @ ..] => root
            .get(key)
            .map(|child| find_nodes(child, rest))
            .unwrap_or_default(),
    }
}

fn format_setting_name(path: &[&str]) -> String {
    path.join(".").replace('*', "NAME")
}

fn report_dropped_key(node: &Node, name: &str) -> Diagnostic {
    DROPPED_SETTING.report_at(node.key_origin(), format!("OpenCode v2 ignores `{name}`"))
}

/// Adds one note for the metadata of all models under `provider` in `root`.
fn check_model_metadata(root: &Node, findings: &mut Findings) {
    let mut fields = find_nodes(root, &["provider", "*", "models", "*"])
        .into_iter()
        .flat_map(Node::entries)
        .filter(|(key, _)| MODEL_METADATA_KEYS.contains(key));
    let Some((key, node)) = fields.next() else {
        return;
    };

    let mut diagnostic = report_dropped_key(node, &format!("provider.NAME.models.NAME.{key}"))
        .with_severity(Severity::Note)
        .with_help("describe the model under `providers`, in its `capabilities`");
    for (key, node) in fields {
        diagnostic
            .repeats
            .push((node.key_origin().into(), format!("`{key}` is ignored too")));
    }
    findings.add(diagnostic);
}

/// Reports the keys of each agent in `file` that belong to the other version's section.
fn check_agent_keys(file: &HostFile, version: Version, findings: &mut Findings) {
    for section_key in version.agent_section_keys() {
        for (name, entry) in iter_section(&file.root, section_key) {
            for &(key, replacement) in file.list_foreign_agent_keys(section_key, version) {
                let Some(node) = entry.get(key) else { continue };
                // Another check reports a `permissions` that is not a list.
                if key == "permissions" && node.as_array().is_none() {
                    continue;
                }

                let mut diagnostic =
                    report_dropped_key(node, &format!("{section_key}.{name}.{key}")).with_help(
                        format!("under `{section_key}`, write it in `{replacement}`"),
                    );
                if let Some(consequence) = describe_lost_restriction(key, node) {
                    diagnostic = diagnostic
                        .with_severity(Severity::Error)
                        .with_consequence(consequence);
                }
                findings.add(diagnostic);
            }
        }
    }
}

/// Describes the restriction that is lost with `node`, the value of `key` in an agent, if any.
fn describe_lost_restriction(key: &str, node: &Node) -> Option<&'static str> {
    let is_restrictive = match key {
        "disable" | "disabled" => return (node.as_bool()?).then_some("the agent stays enabled"),
        "permission" => has_restriction(node),
        "permissions" => node
            .items()
            .iter()
            .any(|rule| rule.get_str("effect") != Some("allow")),
        "tools" => node
            .entries()
            .any(|(_, flag)| flag.as_bool() == Some(false)),
        _ => false,
    };
    is_restrictive.then_some(RESTRICTIONS_NOT_ENFORCED)
}

/// Reports each MCP server in `file` that only the other version's flag disables.
fn check_server_flags(file: &HostFile, findings: &mut Findings) {
    for (name, server) in file.mcp_entries() {
        let disables = |key: &str| server.get_bool(key) == Some(key == "disabled");
        let (key, own_key) = match file.get_foreign_mcp_flag(name, server) {
            "enabled" => ("enabled", "disabled"),
            _ => ("disabled", "enabled"),
        };
        if let Some(flag) = server.get(key)
            && disables(key)
            && !disables(own_key)
            && server.get("type").is_some()
        {
            let message = format!(
                "OpenCode v2 ignores `{key}` here, so the MCP server `{name}` stays enabled"
            );
            findings.add(
                DROPPED_SETTING
                    .report_at(flag.key_origin(), message)
                    .with_help(format!("write `\"{own_key}\": {}`", own_key == "disabled")),
            );
        }
    }
}

/// Reports each entry in v1's syntax whose name `root` also defines, differently, in v2's.
fn check_replaced_entries(root: &Node, findings: &mut Findings) {
    for (v1_key, v2_path) in PARALLEL_SECTIONS {
        let Some(v2_section) = root.get_path(v2_path) else {
            continue;
        };
        for (name, entry) in iter_section(root, v1_key) {
            if let Some(winner) = v2_section.get(name).filter(|winner| *winner != entry) {
                findings.add(
                    report_dropped_key(entry, &format!("{v1_key}.{name}"))
                        .with_related(winner.key_origin(), "this entry replaces it")
                        .with_help("move the settings that v2 needs into the other entry"),
                );
            }
        }
    }
}
