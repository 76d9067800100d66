//! Checks the MCP server entries in `opencode.json`.

use super::invalid_values::HOST_REJECTS;
use super::keys::{MISSPELT_KEY, check_key_spelling};
use super::schema::check_server_types;
use crate::diagnostic::{Diagnostic, Severity, codes};
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::fix::Fix;
use crate::doctor::inventory::HostInventory;
use crate::doctor::raw_config::get_literal;
use crate::env::Env;
use crate::host::{Version, is_mcp_server_enabled};
use crate::syntax::{Node, Origin};

declare_checks! {
    BROKEN_SERVER = Warning "broken-server",
        "An MCP server's command or URL is invalid",
        "No shell splits `command`, so `[\"npx -y tool\"]` names one program with spaces in its \
         name. A `url` needs its `https://` or `http://`.";
}

const SERVER_KEYS: &[&str] = &[
    "type",
    "url",
    "command",
    "environment",
    "headers",
    "oauth",
    "enabled",
    "disabled",
    "timeout",
    "cwd",
    "codemode",
    "protocol",
    "pool",
    "identity",
];
const SERVER_TYPE_HELP: &str =
    "write `\"type\": \"local\"` with a `command`, or `\"type\": \"remote\"` with a `url`";

/// Checks the entry `server` of the MCP server `name`.
pub(crate) fn check_mcp_server(
    inventory: &HostInventory,
    name: &str,
    server: &Node,
    findings: &mut Findings,
) {
    check_key_spelling(inventory, server, SERVER_KEYS, findings);
    check_foreign_keys(server, findings);

    let mut type_findings = Findings::default();
    check_server_types(inventory, name, server, &mut type_findings);
    findings.append_mapped(type_findings, |diagnostic| {
        downgrade_if_read_as_flag(inventory.version, server, diagnostic)
    });

    findings.extend(check_unsplit_command(&inventory.files.env, name, server));
    findings.extend(check_url_scheme(name, server));
    check_transport(inventory, name, server, findings);
}

/// Reports `env` and `args`, which other tools read in a server's entry.
fn check_foreign_keys(server: &Node, findings: &mut Findings) {
    for (key, help) in [
        ("env", "write `environment`"),
        ("args", "add the arguments to the `command` list"),
    ] {
        let Some(node) = server.get(key) else {
            continue;
        };
        let fix = match &node.key_span {
            Some(span) if key == "env" && server.get("environment").is_none() => {
                Fix::replace_word(span, key, "environment")
            }
            _ => None,
        };
        let message = format!("OpenCode does not read `{key}` in an MCP server");
        findings.add_with_fixes(
            MISSPELT_KEY
                .report_at(node.key_origin(), message)
                .with_help(help),
            fix,
        );
    }
}

/// Makes `diagnostic` a warning if `version` reads the invalid entry `server` as only its
/// `enabled`.
fn downgrade_if_read_as_flag(
    version: Version,
    server: &Node,
    diagnostic: Diagnostic,
) -> Diagnostic {
    if version.reads_invalid_mcp_entry_as_flag() && server.get_bool("enabled").is_some() {
        diagnostic
            .with_severity(Severity::Warning)
            .with_consequence("the server is not started")
    } else {
        diagnostic
    }
}

/// Reports a missing or unknown `type`, or a missing `command` or `url` for that type.
fn check_transport(inventory: &HostInventory, name: &str, server: &Node, findings: &mut Findings) {
    let Some(type_node) = server.get("type") else {
        if server.get("command").is_some() || server.get("url").is_some() {
            let diagnostic =
                report_rejected_server(inventory, name, server.key_origin(), "has no `type`");
            findings.add(downgrade_if_read_as_flag(
                inventory.version,
                server,
                diagnostic,
            ));
        }
        return;
    };

    let required_key = match type_node.as_str().unwrap_or(type_node.type_name()) {
        "local" => "command",
        "remote" => "url",
        unknown_type => {
            let problem = format!("has the unknown type `{unknown_type}`");
            let diagnostic =
                report_rejected_server(inventory, name, type_node.origin.clone(), &problem)
                    .with_suggestion(unknown_type, ["local", "remote"], SERVER_TYPE_HELP);
            findings.add_typo(diagnostic, unknown_type);
            return;
        }
    };
    if server.get(required_key).is_none() {
        let problem = format!("has no `{required_key}`");
        findings.add(report_rejected_server(
            inventory,
            name,
            server.key_origin(),
            &problem,
        ));
    }
}

fn report_rejected_server(
    inventory: &HostInventory,
    name: &str,
    origin: Origin,
    problem: &str,
) -> Diagnostic {
    HOST_REJECTS
        .report_at(origin, format!("the MCP server `{name}` {problem}"))
        .with_consequence(inventory.describe_rejection(&format!("the server `{name}`")))
        .with_help(SERVER_TYPE_HELP)
}

/// Reports a `command` whose only item is a whole command line, such as `["npx -y tool"]`.
fn check_unsplit_command(env: &Env, name: &str, server: &Node) -> Option<Diagnostic> {
    let [program] = server.get("command")?.items() else {
        return None;
    };
    let command_line = get_literal(program)?;
    let (first_word, _) = command_line.split_once(char::is_whitespace)?;
    if first_word.contains(['/', '\\']) || env.find_executable(command_line).is_some() {
        return None;
    }

    let problem = "has its arguments in the program's name";
    Some(
        report_broken_server(name, program, problem)
            .with_help("give each word a string of its own"),
    )
}

fn check_url_scheme(name: &str, server: &Node) -> Option<Diagnostic> {
    let node = server.get("url")?;
    let url = get_literal(node)?;
    if url.contains("://") || url.contains(['<', '$']) {
        return None;
    }
    Some(
        report_broken_server(name, node, "has a URL without a scheme")
            .with_help("start it with `https://`"),
    )
}

fn report_broken_server(name: &str, node: &Node, problem: &str) -> Diagnostic {
    BROKEN_SERVER
        .report_at(&node.origin, format!("the MCP server `{name}` {problem}"))
        .with_consequence("it does not start")
}

/// Reports entries that only disable a server. v2 replaces a server's entry whole, and ignores one
/// that has no `type`.
pub(crate) fn check_untyped_disabling_entries(inventory: &HostInventory, findings: &mut Findings) {
    let servers = inventory.host.merge_mcp_servers();
    for (name, entry) in inventory.json_files().flat_map(|file| file.mcp_entries()) {
        if !is_mcp_server_enabled(entry)
            && entry.get("type").is_none()
            && let Some(server) = servers.get(name)
            && is_mcp_server_enabled(server)
        {
            let message =
                format!("OpenCode v2 ignores this entry, so the MCP server `{name}` stays enabled");
            findings.add(
                codes::IGNORED_SETTING
                    .report_at(entry.key_origin(), message)
                    .with_related(server.key_origin(), "defined here")
                    .with_help("repeat the whole entry with the server disabled"),
            );
        }
    }
}
