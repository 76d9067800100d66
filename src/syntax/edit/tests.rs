//! Property tests of the JSONC editor.

use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use super::*;
use crate::syntax::jsonc::{PlaceholderSyntax, Region};
use crate::test_support::{build_proptest_config, create_empty_fs};

const KEYS: &[&str] = &["a", "b", "c.d", "é"];
const WHITESPACE: &[&str] = &["", " ", "\n  ", "\r\n\t"];

/// Comments in which `#` is replaced by a number, so that they can be told apart.
const COMMENT_TEMPLATES: &[&str] = &["/* c# */", " // c#, }\n", "\n\t// \"c#\r\n"];

const SCALARS: &[&str] = &[
    "1",
    "true",
    "null",
    r#""x // y""#,
    r#""{env:A}""#,
    r#""\u007benv:A}""#,
];

/// A change to the node that `target` selects, or to its member `child_key`.
#[derive(Clone, Debug)]
struct Mutation {
    target: Index,
    child_key: Option<&'static str>,
    /// The new value, or `None` to remove the node.
    value: Option<Value>,
}

impl Mutation {
    fn apply_to(self, root: &mut Node) {
        let mut paths = Vec::new();
        root.walk(&mut |path, _| paths.push(path.clone()));
        let mut path = self.target.get(&paths).clone();
        if let Some(key) = self.child_key {
            path.push(key);
        }
        if path.is_empty() {
            return;
        }

        let Some(value) = self.value else {
            root.remove_path(&path);
            return;
        };
        if let Some(existing) = root.get_path_mut(&path) {
            existing.value = value.into();
        } else {
            root.set_path(&path, Node::built_in(value));
        }
    }
}

fn generate_mutation() -> impl Strategy<Value = Mutation> {
    let values = vec![
        json!(2),
        json!("\"{env:X}\n"),
        json!([]),
        json!({}),
        json!([1, {"z": 2}]),
        json!({"b": 1, "a": {"z": null}}),
    ];
    (
        any::<Index>(),
        prop::option::of(select(KEYS)),
        prop::option::weighted(0.7, select(values)),
    )
        .prop_map(|(target, child_key, value)| Mutation {
            target,
            child_key,
            value,
        })
}

fn generate_trivia() -> impl Strategy<Value = String> {
    let comment = (0..1000_u32, select(COMMENT_TEMPLATES))
        .prop_map(|(id, template)| template.replace('#', &id.to_string()));
    prop_oneof![4 => select(WHITESPACE).prop_map(String::from), 1 => comment]
}

fn generate_container(
    member: impl Strategy<Value = String>,
    opening: char,
    closing: char,
) -> impl Strategy<Value = String> {
    let padded_member = (generate_trivia(), member, generate_trivia())
        .prop_map(|(before, member, after)| before + &member + &after);
    let members = prop::collection::vec(padded_member, 0..4);
    (members, any::<bool>(), generate_trivia()).prop_map(
        move |(members, has_trailing_comma, trivia)| {
            let comma = if has_trailing_comma && !members.is_empty() {
                ","
            } else {
                ""
            };
            format!("{opening}{}{comma}{trivia}{closing}", members.join(","))
        },
    )
}

fn generate_object(value: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    let member = (select(KEYS), generate_trivia(), value)
        .prop_map(|(key, trivia, value)| format!("\"{key}\":{trivia}{value}"));
    generate_container(member, '{', '}')
}

/// Generates a JSONC object with comments in any position, trailing commas and duplicate keys.
fn generate_document() -> impl Strategy<Value = String> {
    let scalar = select(SCALARS).prop_map(String::from);
    generate_object(scalar.prop_recursive(3, 16, 3, |value| {
        prop_oneof![
            generate_object(value.clone()),
            generate_container(value, '[', ']')
        ]
    }))
}

/// Parses `text` with `serde_json`, so that the editor is not verified by the parser that it uses.
fn parse_with_serde_json(text: &str) -> Value {
    let mut json = String::new();
    for (region, range) in jsonc::scan_regions(text) {
        match region {
            Region::Comment => {}
            Region::String => json.push_str(&text[range]),
            Region::Code => {
                for character in text[range].chars() {
                    if matches!(character, ']' | '}') {
                        json.truncate(json.trim_end().trim_end_matches(',').len());
                    }
                    json.push(character);
                }
            }
        }
    }
    serde_json::from_str(&json).unwrap_or_else(|error| panic!("{error}: {text}"))
}

proptest! {
    #![proptest_config(build_proptest_config(2000))]

    #[test]
    fn edited_text_round_trips_and_preserves_comments(
        text in generate_document(),
        mutations in prop::collection::vec(generate_mutation(), 1..4),
    ) {
        let files = create_empty_fs();
        let source = Source::new("a", text.as_str());
        let document = jsonc::parse(&source, PlaceholderSyntax::Config, &files).unwrap();
        let mut root = document.root.clone().unwrap();
        for mutation in mutations {
            mutation.apply_to(&mut root);
        }

        let edited = rewrite_document(&document, &root, &[], &files).unwrap();

        prop_assert_eq!(parse_with_serde_json(&edited.text), root.to_json());
        prop_assert_eq!(jsonc::find_comments(&edited.text).counts(), jsonc::find_comments(&text).counts());
    }
}
