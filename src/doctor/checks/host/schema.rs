//! The types that OpenCode accepts in `opencode.json`, outside agents, commands and rules.

use super::value_types::ValueType::{
    Any, Bool, BoolOr, BoolOrWord, Enum, List, Map, Number, OneOrMany, PositiveInteger, Record,
    Text, TextOr, V1Only, V2Only,
};
use super::value_types::{OBJECT, STRING_LIST, TypeChecker, ValueType};
use crate::doctor::findings::Findings;
use crate::doctor::inventory::HostInventory;
use crate::doctor::raw_config::iter_section;
use crate::host::entry::{Expected, find_invalid_permission};
use crate::syntax::Node;

const MODALITIES: ValueType = List(&Enum(&["text", "audio", "image", "video", "pdf"]));

const MODEL: ValueType = Record(&[
    ("id", Text),
    ("name", Text),
    ("tool_call", Bool),
    ("attachment", Bool),
    ("reasoning", V1Only(&Bool)),
    ("temperature", V1Only(&Bool)),
    (
        "limit",
        Record(&[("context!", Number), ("output!", Number), ("input", Number)]),
    ),
    ("cost", Record(&[("input!", Number), ("output!", Number)])),
    (
        "modalities",
        Record(&[("input", MODALITIES), ("output", MODALITIES)]),
    ),
    ("options", OBJECT),
    ("headers", Map(&Text)),
    ("variants", Map(&OBJECT)),
]);

const PROVIDER: ValueType = Record(&[
    ("name", Text),
    ("npm", Text),
    ("env", STRING_LIST),
    ("whitelist", V1Only(&STRING_LIST)),
    ("blacklist", V1Only(&STRING_LIST)),
    (
        "options",
        Record(&[
            ("apiKey", Text),
            ("baseURL", Text),
            ("timeout", BoolOr(&Number)),
        ]),
    ),
    ("models", Map(&MODEL)),
]);

/// An entry of `providers.NAME.models`.
const V2_MODEL: ValueType = Record(&[
    ("modelID", Text),
    ("name", Text),
    ("family", Text),
    ("package", Text),
    ("disabled", Bool),
    ("settings", OBJECT),
    ("headers", Map(&Text)),
    ("body", OBJECT),
    (
        "limit",
        Record(&[("context", Number), ("input", Number), ("output", Number)]),
    ),
    (
        "cost",
        OneOrMany(&Record(&[("input!", Number), ("output!", Number)])),
    ),
    (
        "capabilities",
        Record(&[
            ("tools", Bool),
            ("temperature", Bool),
            ("input", STRING_LIST),
            ("output", STRING_LIST),
            (
                "reasoning",
                Record(&[("supported!", Bool), ("effort", STRING_LIST)]),
            ),
        ]),
    ),
    (
        "variants",
        List(&Record(&[
            ("id!", Text),
            ("settings", OBJECT),
            ("headers", Map(&Text)),
            ("body", OBJECT),
        ])),
    ),
]);

/// An entry of `providers`.
const V2_PROVIDER: ValueType = Record(&[
    ("name", Text),
    ("package", Text),
    ("env", STRING_LIST),
    ("settings", Record(&[("timeout", BoolOr(&Number))])),
    ("headers", Map(&Text)),
    ("body", OBJECT),
    ("models", Map(&V2_MODEL)),
]);

const POLICIES: ValueType = List(&Record(&[
    ("action!", Text),
    ("resource!", Text),
    ("effect!", Enum(&["allow", "deny"])),
]));

/// The settings that v2 added, apart from agents, commands and rules.
const V2_SETTING_TYPES: &[(&str, ValueType)] = &[
    (
        "plugins",
        List(&TextOr(&Record(&[("package!", Text), ("options", OBJECT)]))),
    ),
    ("providers", OBJECT),
    ("commands", OBJECT),
    ("policies", POLICIES),
    ("update", Enum(&["disable", "notify", "auto"])),
    ("snapshots", Bool),
    ("timezone", Text),
    ("media", Record(&[("image", OBJECT)])),
    (
        "tool_output",
        Record(&[
            ("max_lines", PositiveInteger),
            ("max_bytes", PositiveInteger),
        ]),
    ),
    ("websearch", BoolOr(&Record(&[("provider!", Text)]))),
    ("worktree", Record(&[("directory!", Text)])),
    ("warming", BoolOr(&OBJECT)),
];

const LSP_OR_FORMATTER: ValueType = Record(&[
    ("command", STRING_LIST),
    ("extensions", STRING_LIST),
    ("disabled", Bool),
]);

const SERVER: ValueType = Record(&[
    ("command", STRING_LIST),
    ("url", Text),
    ("enabled", Bool),
    ("disabled", Bool),
    ("environment", Map(&Text)),
    ("headers", Map(&Text)),
]);

const SETTING_TYPES: &[(&str, ValueType)] = &[
    ("plugin", List(&Any)),
    ("instructions", STRING_LIST),
    ("enabled_providers", STRING_LIST),
    ("disabled_providers", STRING_LIST),
    ("model", Text),
    ("small_model", Text),
    ("default_agent", Text),
    ("username", Text),
    ("shell", Text),
    ("agent", OBJECT),
    ("agents", OBJECT),
    ("command", OBJECT),
    ("mcp", OBJECT),
    ("provider", OBJECT),
    ("tools", Map(&Bool)),
    ("snapshot", Bool),
    ("lsp", BoolOr(&Map(&LSP_OR_FORMATTER))),
    ("formatter", BoolOr(&Map(&LSP_OR_FORMATTER))),
    ("share", Enum(&["manual", "auto", "disabled"])),
    ("autoupdate", BoolOrWord("notify")),
    ("watcher", Record(&[("ignore", STRING_LIST)])),
    (
        "skills",
        Record(&[("paths", STRING_LIST), ("urls", STRING_LIST)]),
    ),
    (
        "compaction",
        Record(&[
            ("auto", Bool),
            ("reserved", Number),
            ("keep", V2Only(&Record(&[("tokens", Number)]))),
            ("buffer", V2Only(&TextOr(&Number))),
            ("prune", V1Only(&Bool)),
        ]),
    ),
    (
        "experimental",
        Record(&[
            ("mcp_timeout", Number),
            ("subagent_depth", V2Only(&Number)),
            ("policies", V2Only(&POLICIES)),
        ]),
    ),
    ("server", V1Only(&Record(&[("port", Number)]))),
    ("subagent_depth", V1Only(&Number)),
    (
        "logLevel",
        V1Only(&Enum(&["DEBUG", "INFO", "WARN", "ERROR"])),
    ),
];

/// Checks the types of the settings and providers in `root`, the root of an `opencode.json`.
pub(crate) fn check_setting_types(inventory: &HostInventory, root: &Node, findings: &mut Findings) {
    let mut checker = TypeChecker {
        inventory,
        component: "this setting".to_owned(),
        findings,
    };
    for (key, node) in root.entries() {
        if !is_v2_form(key, node)
            && let Some((_, value_type)) = SETTING_TYPES.iter().find(|(name, _)| *name == key)
        {
            checker.check_value(key, node, value_type);
        }
    }
    if let Some(block) = root.get("permission")
        && let Some(field) = find_invalid_permission(block, inventory.version)
    {
        checker.report_mismatch(field.key, field.node, field.expected);
    }

    for (id, provider) in iter_section(root, "provider") {
        checker.component = format!("the provider `{id}`");
        checker.check_value(id, provider, &PROVIDER);
    }
    if inventory.version.reads_v2_syntax() {
        check_v2_setting_types(&mut checker, root);
    }
}

/// Checks the types of the settings and providers that `root` has in v2's syntax.
fn check_v2_setting_types(checker: &mut TypeChecker, root: &Node) {
    checker.component = "this setting".to_owned();
    for (key, value_type) in V2_SETTING_TYPES {
        if let Some(node) = root.get(key) {
            checker.check_value(key, node, value_type);
        }
    }
    for (id, provider) in iter_section(root, "providers") {
        checker.component = format!("the provider `{id}`");
        checker.check_value(id, provider, &V2_PROVIDER);
    }
}

/// Whether `node` has a form that v2 added for `key`: a list of skills, or a model as an object.
fn is_v2_form(key: &str, node: &Node) -> bool {
    if key == "skills" {
        node.as_array().is_some()
    } else {
        key.ends_with("model") && node.get("providerID").is_some()
    }
}

/// Checks the types in the entry `server` of the MCP server `name`.
pub(crate) fn check_server_types(
    inventory: &HostInventory,
    name: &str,
    server: &Node,
    findings: &mut Findings,
) {
    let mut checker = TypeChecker {
        inventory,
        component: format!("the server `{name}`"),
        findings,
    };
    checker.check_value(name, server, &SERVER);
    if let Some(timeout) = server.get("timeout")
        && !timeout.is_object()
    {
        checker.check_value("timeout", timeout, &Number);
    }
    if let Some(oauth) = server.get("oauth")
        && !oauth.is_object()
        && oauth.as_bool() != Some(false)
    {
        checker.report_mismatch("oauth", oauth, Expected::ObjectOrFalse);
    }
}
