//! Finds a `webfetch-rules.json`, and converts its rules to `guard.urls`.

use std::path::PathBuf;

use crate::config::FileKind;
use crate::doctor::context::CheckContext;
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::fix::Fix;
use crate::doctor::fix::host_move::ListInsertion;
use crate::doctor::raw_config::read_source;
use crate::permission::{Effect, Rule};
use crate::syntax::jsonc::PlaceholderSyntax;
use crate::syntax::{KeyPath, Node};

declare_checks! {
    UNUSED_URL_RULES = Warning "unused-url-rules",
        "A `webfetch-rules.json` has rules that the guard does not have",
        "That file belongs to a plugin, and omos does not read it. `--fix` copies its rules to \
         `guard.urls` in your `omos.jsonc`, and keeps the file. In that file the last match wins, \
         while in the guard `deny` precedes `allow`, which precedes `ask`. An exception that this order \
         cannot express is reported, and not copied.";
}

const FILE_NAME: &str = "webfetch-rules.json";
const PATH_VARIABLE: &str = "OPENCODE_WEBFETCH_RULES";

pub(crate) fn check_url_rules(context: &CheckContext, findings: &mut Findings) {
    let env = &context.files.env;
    let path = match env.non_empty_var(PATH_VARIABLE) {
        Some(path) => env.to_absolute_path(path),
        None => env.config_dir().join(FILE_NAME),
    };
    let Some(source) = read_source(context.files, &path) else {
        return;
    };
    let document = context.files.parse_jsonc(&source, PlaceholderSyntax::Host);
    let Some(rules) = document
        .ok()
        .and_then(|document| parse_rules(document.root.as_ref()?))
    else {
        let message =
            "the file is not an object that maps each URL pattern to `allow`, `ask` or `deny`";
        findings.add(
            UNUSED_URL_RULES
                .report_at(&*path, message)
                .with_consequence("its rules cannot be converted"),
        );
        return;
    };

    let insertions = list_missing_patterns(context, &rules);
    if !insertions.is_empty() {
        let diagnostic = UNUSED_URL_RULES
            .report_at(&*path, "the guard does not apply the rules of this file")
            .with_help("copy them to `guard.urls` in your omos.jsonc");
        findings.add_with_fixes(
            diagnostic,
            [Fix::AddSettings(find_settings_path(context), insertions)],
        );
    }
    for index in (0..rules.len()).filter(|index| is_inexpressible(&rules, *index)) {
        let diagnostic = UNUSED_URL_RULES
            .report_at(
                rules[index].origin.clone(),
                "`guard.urls` cannot express this exception",
            )
            .with_consequence("the rule is not copied, so the guard is stricter for these URLs")
            .with_help("write narrower patterns in `guard.urls`, and delete this rule");
        findings.add(diagnostic);
    }
}

/// Returns the rules in order, without `"*": "ask"`, which has no effect in that file.
fn parse_rules(root: &Node) -> Option<Vec<Rule>> {
    let mut rules = Vec::new();
    for (pattern, node) in root.as_object()? {
        let effect = Effect::from_node(node)?;
        if pattern != "*" || effect != Effect::Ask {
            rules.push(Rule::new("webfetch", pattern, effect, node.key_origin()));
        }
    }
    Some(rules)
}

/// Whether the rule at `index` is an exception to an earlier `deny`, or an `allow` to which a later
/// `ask` makes one.
fn is_inexpressible(rules: &[Rule], index: usize) -> bool {
    let rule = &rules[index];
    let lifts_denial = rule.effect < Effect::Deny
        && rules[..index]
            .iter()
            .any(|earlier| earlier.effect == Effect::Deny && earlier.covers(rule));
    let has_exception = rule.effect == Effect::Allow
        && rules[index + 1..]
            .iter()
            .any(|later| later.effect == Effect::Ask && later.overlaps(rule));
    lifts_denial || has_exception
}

/// Returns the insertions that add each convertible one of `rules` that `guard.urls` lacks.
fn list_missing_patterns(context: &CheckContext, rules: &[Rule]) -> Vec<ListInsertion> {
    let urls = &context.resolution.settings.values.guard.urls;
    let mut insertions = Vec::new();
    for (effect, existing) in [
        (Effect::Allow, &urls.allow),
        (Effect::Ask, &urls.ask),
        (Effect::Deny, &urls.deny),
    ] {
        let mut items = Vec::new();
        for (index, rule) in rules.iter().enumerate() {
            let pattern = rule.pattern.to_string();
            let is_shadowed = rules[index + 1..].iter().any(|later| later.covers(rule));
            if rule.effect == effect
                && !is_shadowed
                && !is_inexpressible(rules, index)
                && !existing.contains(&pattern)
            {
                items.push(Node::built_in(pattern.as_str()));
            }
        }
        if !items.is_empty() {
            insertions.push(ListInsertion {
                path: KeyPath::from_iter(["guard", "urls", effect.name()]),
                items,
                is_prepended: false,
            });
        }
    }
    insertions
}

/// Returns the path of the user's `omos.jsonc`, which need not exist.
fn find_settings_path(context: &CheckContext) -> PathBuf {
    let layers = &context.resolution.settings.layers;
    match layers.iter().find(|layer| layer.project.is_none()) {
        Some(layer) => layer.path.clone(),
        None => {
            let [name, _] = FileKind::Settings.file_names();
            context.files.env.config_dir().join(name)
        }
    }
}
