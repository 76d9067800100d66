//! Tests of permission matching, evaluation, merging and ceilings.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::syntax::Node;
use crate::test_support::{SAMPLE_CALLS, build_proptest_config, generate_permission};

fn parse_json_rules(permission: Value) -> Vec<Rule> {
    parse_rules(&Node::built_in(permission))
}

fn format_rules(rules: &[Rule]) -> Vec<String> {
    rules.iter().map(Rule::to_string).collect()
}

#[test]
fn pattern_matches_whole_text() {
    for (pattern, text, expected) in [
        ("*", "", true),
        ("a*b*c", "abxbc", true),
        ("a?c", "aéc", true),
        ("a?c", "ac", false),
        ("git", "git push", false),
        ("git *", "git", true),
        ("git *", "gitk", false),
        ("src/*", r"src\a", true),
    ] {
        assert_eq!(matches_pattern(pattern, text), expected, "{pattern} {text}");
    }
}

#[test]
fn pattern_covers_only_its_subsets() {
    for (general, specific, expected) in [
        ("git *", "git push*", true),
        ("git push*", "git *", false),
        ("a*", "a?", true),
        ("a?", "a*", false),
        ("git ?*", "git x *", true),
        ("git ?*", "git *", false),
    ] {
        assert_eq!(
            covers_pattern(general, specific),
            expected,
            "{general} {specific}"
        );
    }
}

#[test]
fn patterns_with_conflicting_literals_do_not_overlap() {
    assert!(may_patterns_overlap("docs/*", "*.md"));
    assert!(!may_patterns_overlap("docs/*", "src/*"));
    assert!(!may_patterns_overlap("*.rs", "*.md"));
}

#[test]
fn last_matching_rule_decides() {
    let rules =
        parse_json_rules(json!({"bash": {"*": "ask", "git *": "allow", "git push*": "deny"}}));
    assert_eq!(evaluate_call(&rules, "bash", "make"), Effect::Ask);
    assert_eq!(evaluate_call(&rules, "bash", "git log"), Effect::Allow);
    assert_eq!(evaluate_call(&rules, "bash", "git push"), Effect::Deny);
    assert_eq!(evaluate_call(&rules, "edit", "a"), Effect::Allow);
}

#[test]
fn integer_keys_are_parsed_first() {
    let rules = parse_json_rules(json!({"b": "ask", "10": "ask", "02": "ask", "9": "ask"}));
    assert_eq!(
        format_rules(&rules),
        ["9: ask", "10: ask", "b: ask", "02: ask"]
    );
}

#[test]
fn permission_node_omits_overridden_rules_and_unsupported_patterns() {
    let rules = parse_json_rules(json!({
        "bash": {"git *": "allow", "*": "ask"},
        "webfetch": {"*": "allow", "http:*": "deny"},
    }));
    assert_eq!(find_overriding_rules(&rules), [Some(1), None, None, None]);
    assert_eq!(
        build_permission_node(&rules).to_json(),
        json!({"bash": "ask", "webfetch": "deny"})
    );
}

#[test]
fn restriction_to_action_narrows_wildcard_rules() {
    let rules = parse_json_rules(json!({"*": "ask", "edit": "allow", "db_drop": "deny"}));
    assert_eq!(
        format_rules(&restrict_to_action(&rules, "db_*")),
        ["db_*: allow", "db_*: ask", "db_drop: deny"]
    );
}

#[test]
fn comparison_detects_loosened_pattern() {
    let strict = parse_json_rules(json!({"bash": "ask"}));
    let loose = parse_json_rules(json!({"bash": {"*": "ask", "git *": "allow"}}));
    assert!(preserves_restrictions(&loose, &strict));
    assert!(!preserves_restrictions(&strict, &loose));
    assert!(!are_equivalent(&strict, &loose));
    assert!(are_equivalent(
        &strict,
        &parse_json_rules(json!({"bash": {"*": "ask"}}))
    ));
}

#[test]
fn layer_wildcard_overrides_only_looser_keys() {
    let base = Node::built_in(json!({"edit": "deny", "read": "allow"}));
    let merged = merge_layer(base, Node::built_in("ask"));
    assert_eq!(
        format_rules(&parse_rules(&merged)),
        ["read: allow", "*: ask", "edit: deny"]
    );
}

#[test]
fn defaults_override_wildcard_only_if_stricter_or_forced() {
    let defaults = Node::built_in(json!({"read": "allow", "skill": "allow", "edit": "deny"}));
    let explicit = Node::built_in(json!({"*": "ask", "bash": "allow"}));
    let merged = merge_defaults(defaults, explicit, |key| key == "skill");
    assert_eq!(
        format_rules(&parse_rules(&merged)),
        [
            "read: allow",
            "*: ask",
            "edit: deny",
            "skill: allow",
            "bash: allow"
        ]
    );
}

#[test]
fn ceiling_tightens_rules_without_loosening_denies() {
    let ceiling = Ceiling::new(&parse_json_rules(
        json!({"bash": {"*": "ask", "rm *": "deny"}}),
    ));
    let current_rules = parse_json_rules(json!({"bash": {"git push*": "deny"}}));
    assert_eq!(
        format_rules(&ceiling.build_limiting_rules(&current_rules)),
        [
            "bash: ask",
            r#"bash "git push*": deny"#,
            r#"bash "rm *": deny"#
        ]
    );
}

#[test]
fn ceiling_omits_deny_with_exception() {
    let rules = parse_json_rules(json!({"edit": {"*": "deny", "docs/*": "allow"}}));
    assert!(Ceiling::new(&rules).build_limiting_rules(&[]).is_empty());
}

/// Returns whether `deny`, the rule of `base` that decides a call of `action`, must still apply
/// after a layer with `layer_rules` is merged over `base`.
fn must_preserve_deny(base: &Node, deny: &Rule, layer_rules: &[Rule], action: &str) -> bool {
    // The wildcard of `base` is only a fallback, and a map of patterns is reordered as a whole.
    let is_specific =
        deny.action != "*" && base.get(&deny.action).is_some_and(|node| !node.is_object());
    let is_named_by_layer = layer_rules.iter().any(|rule| rule.action == deny.action);
    let is_matched_by_layer = layer_rules
        .iter()
        .any(|rule| matches_pattern(&rule.action, action));
    let has_competing_key = parse_rules(base).iter().any(|rule| {
        rule.action != deny.action && rule.action != "*" && matches_pattern(&rule.action, action)
    });
    (is_specific && !is_named_by_layer) || (!is_matched_by_layer && !has_competing_key)
}

proptest! {
    #![proptest_config(build_proptest_config(2000))]

    #[test]
    fn merge_preserves_denies_that_layer_does_not_name(
        base in generate_permission().prop_map(Node::built_in),
        layer in generate_permission().prop_map(Node::built_in),
    ) {
        let base_rules = parse_rules(&base);
        let layer_rules = parse_rules(&layer);
        let merged_rules = parse_rules(&merge_layer(base.clone(), layer));

        for &(action, resource) in SAMPLE_CALLS {
            if let Some(rule) = find_deciding_rule(&base_rules, action, resource)
                && rule.effect == Effect::Deny
                && must_preserve_deny(&base, rule, &layer_rules, action)
            {
                let actual = evaluate_call(&merged_rules, action, resource);
                prop_assert_eq!(actual, Effect::Deny, "{} {}", action, resource);
            }
        }
    }

    #[test]
    fn index_agrees_with_linear_scan(permission in generate_permission()) {
        let rules = parse_json_rules(permission);
        let index = RuleIndex::new(&rules);
        for &(action, resource) in SAMPLE_CALLS {
            prop_assert_eq!(index.evaluate_call(action, resource), evaluate_call(&rules, action, resource));
        }
    }
}
