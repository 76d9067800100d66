//! Validates a manifest as the plugin does, so that it can load every package that omos stores.

use std::ops::RangeInclusive;

use itertools::Itertools;
use nodejs_semver::Range;
use serde_json::Value;
use url::Url;

use super::canonical::format_canonical_json;
use super::id::{PackageId, parse_version};
use super::manifest::{Manifest, ModelPolicy, PromptMode, READ_ONLY_TOOLS, Routing, WRITE_TOOLS};
use crate::host::entry::is_color;

const MAX_PROMPT_LENGTH: usize = 100_000;
const NAME_LIST_SIZES: RangeInclusive<usize> = 0..=128;
const MAX_NAME_LENGTH: usize = 200;
const ROUTING_LIST_SIZES: RangeInclusive<usize> = 1..=8;
const MAX_ROUTING_LINE_LENGTH: usize = 256;

/// The error names the field and the rule that it breaks.
type Validation<T = ()> = Result<T, String>;

/// Trims the strings of the manifest `value`, which may lack `prompt`, and returns its typed form.
pub(super) fn parse_manifest(value: &mut Value) -> Validation<Manifest> {
    normalize_value("manifest", value)?;
    let manifest: Manifest =
        serde_path_to_error::deserialize(&*value).map_err(|error| error.to_string())?;
    check_identity(&manifest)?;
    check_capabilities(&manifest)?;
    check_model(&manifest)?;
    check_routing(&manifest)?;
    Ok(manifest)
}

pub(super) fn check_prompt(manifest: &Manifest) -> Validation {
    check_text("prompt", &manifest.prompt, MAX_PROMPT_LENGTH)
}

/// Trims each string under `value`, the field `key`, except the prompt. Fails for a null.
fn normalize_value(key: &str, value: &mut Value) -> Validation {
    match value {
        Value::Null => return Err(format!("`{key}` must not be null")),
        Value::String(text) if key != "prompt" => {
            *text = text.trim_matches(is_ecmascript_whitespace).to_owned()
        }
        // ECMAScript does not distinguish `3.0` from `3`.
        Value::Number(_) => *value = format_canonical_json(value).parse().unwrap_or_default(),
        Value::Array(items) => {
            for item in items {
                normalize_value(key, item)?;
            }
        }
        Value::Object(fields) => {
            for (child_key, child) in fields {
                normalize_value(child_key, child)?;
            }
        }
        _ => {}
    }
    Ok(())
}

fn is_ecmascript_whitespace(character: char) -> bool {
    character == '\u{feff}' || (character.is_whitespace() && character != '\u{85}')
}

fn check_identity(manifest: &Manifest) -> Validation {
    require(
        manifest.id.parse::<PackageId>()?.as_str() == manifest.id,
        "id",
        "be lowercase",
    )?;
    parse_version(&manifest.version)?;
    check_text("displayName", &manifest.display_name, 120)?;
    check_line("description", &manifest.description, 1000)?;
    check_text("license", &manifest.license, 64)?;
    check_lines("tags", &manifest.tags, NAME_LIST_SIZES, MAX_NAME_LENGTH)?;

    let name = &manifest.agent_name;
    let is_valid_name = name.len() <= 64
        && name.starts_with(|character: char| character.is_ascii_lowercase())
        && name
            .chars()
            .all(|character| matches!(character, 'a'..='z' | '0'..='9' | '_' | '-'));
    require(
        is_valid_name,
        "agentName",
        "be a lowercase letter, then up to 63 of those, digits, `_` or `-`",
    )?;

    let author = &manifest.author;
    check_text("author.name", &author.name, 120)?;
    require(
        author.email.as_deref().is_none_or(is_email_address),
        "author.email",
        "be an email address",
    )?;
    require(
        author
            .url
            .as_deref()
            .is_none_or(|url| Url::parse(url).is_ok()),
        "author.url",
        "be a URL",
    )?;

    let range = &manifest.compatibility.plugin;
    check_text("compatibility.plugin", range, 64)?;
    require(
        Range::parse(range).is_ok(),
        "compatibility.plugin",
        "be a range of versions",
    )?;
    require(
        manifest.color.as_deref().is_none_or(is_color),
        "color",
        "be #RRGGBB or a theme color",
    )
}

fn is_email_address(text: &str) -> bool {
    text.split_once('@')
        .is_some_and(|(user, domain)| !user.is_empty() && domain.contains('.'))
        && text.chars().all(|character| character.is_ascii_graphic())
}

fn check_capabilities(manifest: &Manifest) -> Validation {
    for (field, names) in [
        ("skills", &manifest.skills),
        ("mcps", &manifest.mcps),
        ("tools", &manifest.tools),
    ] {
        check_lines(field, names, NAME_LIST_SIZES, MAX_NAME_LENGTH)?;
    }
    for tool in &manifest.tools {
        let is_known =
            READ_ONLY_TOOLS.contains(&tool.as_str()) || WRITE_TOOLS.contains(&tool.as_str());
        require(
            is_known,
            "tools",
            &format!("not have the unknown tool `{tool}`"),
        )?;
    }
    Ok(())
}

fn check_model(manifest: &Manifest) -> Validation {
    let is_in_range = manifest
        .temperature
        .is_none_or(|value| (0.0..=2.0).contains(&value));
    require(is_in_range, "temperature", "be from 0 to 2")?;
    match &manifest.model {
        ModelPolicy::Builtin {} => require(
            manifest.extends.is_some(),
            "extends",
            "be set for the model source `builtin`",
        ),
        ModelPolicy::Explicit { candidates } => {
            require(
                (1..=16).contains(&candidates.len()),
                "model.candidates",
                "have 1 to 16 items",
            )?;
            candidates.iter().try_for_each(check_model_candidate)
        }
        _ => Ok(()),
    }
}

fn check_model_candidate(candidate: &Value) -> Validation {
    const FIELD: &str = "model.candidates";
    let id = candidate
        .as_str()
        .or(candidate["id"].as_str())
        .unwrap_or_default();
    let has_provider = id
        .split_once('/')
        .is_some_and(|(provider, model)| !provider.is_empty() && !model.is_empty());
    require(has_provider, FIELD, "have IDs of the form PROVIDER/MODEL")?;
    check_line(FIELD, id, MAX_NAME_LENGTH)?;
    for (key, value) in candidate.as_object().into_iter().flatten() {
        match key.as_str() {
            "id" => {}
            "variant" => check_text(FIELD, value.as_str().unwrap_or_default(), 100)?,
            _ => return Err(format!("`{FIELD}` has the unknown field `{key}`")),
        }
    }
    Ok(())
}

fn check_routing(manifest: &Manifest) -> Validation {
    match (manifest.schema_version, &manifest.routing) {
        (
            2,
            Routing::Schema2 {
                description,
                when,
                keywords,
            },
        ) => {
            check_line("routing.description", description, 500)?;
            check_line("routing.when", when, 500)?;
            check_lines(
                "routing.keywords",
                keywords,
                NAME_LIST_SIZES,
                MAX_NAME_LENGTH,
            )
        }
        (
            3,
            Routing::Schema3 {
                lane,
                stats,
                delegate_when,
                avoid,
                additional_instructions,
            },
        ) => {
            let appends = manifest
                .extends
                .as_ref()
                .is_none_or(|extension| extension.prompt_mode == PromptMode::Append);
            require(appends, "extends.promptMode", "be `append`")?;
            check_line("routing.lane", lane, MAX_ROUTING_LINE_LENGTH)?;
            for (field, lines) in [
                ("routing.stats", stats),
                ("routing.delegateWhen", delegate_when),
                ("routing.avoid", avoid),
            ] {
                check_lines(field, lines, ROUTING_LIST_SIZES, MAX_ROUTING_LINE_LENGTH)?;
            }
            let sizes = 0..=*ROUTING_LIST_SIZES.end();
            check_lines(
                "routing.additionalInstructions",
                additional_instructions,
                sizes,
                MAX_ROUTING_LINE_LENGTH,
            )
        }
        (2 | 3, _) => require(false, "routing", "have the fields of its `schemaVersion`"),
        _ => require(false, "schemaVersion", "be 2 or 3"),
    }
}

/// Checks that `text` is not blank, and has at most `max_length` UTF-16 code units.
fn check_text(field: &str, text: &str, max_length: usize) -> Validation {
    let is_valid = !text.trim().is_empty() && text.encode_utf16().count() <= max_length;
    require(
        is_valid,
        field,
        &format!("have 1 to {max_length} characters"),
    )
}

fn check_line(field: &str, text: &str, max_length: usize) -> Validation {
    require(!text.contains(['\r', '\n']), field, "have no line break")?;
    check_text(field, text, max_length)
}

fn check_lines(
    field: &str,
    lines: &[String],
    sizes: RangeInclusive<usize>,
    max_length: usize,
) -> Validation {
    let rule = format!("have {} to {} different items", sizes.start(), sizes.end());
    require(
        sizes.contains(&lines.len()) && lines.iter().all_unique(),
        field,
        &rule,
    )?;
    lines
        .iter()
        .try_for_each(|line| check_line(field, line, max_length))
}

fn require(condition: bool, field: &str, rule: &str) -> Validation {
    if condition {
        Ok(())
    } else {
        Err(format!("`{field}` must {rule}"))
    }
}
