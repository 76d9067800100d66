//! One note, and the format of its file.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use uuid::Uuid;

/// The maximum size of the text of a new note.
pub(crate) const MAX_TEXT_BYTES: usize = 64 * 1024;
pub(super) const ID_PREFIX: &str = "obs_";
const FORMAT_VERSION: &str = "1";
const DEFAULT_TYPE: &str = "note";
const MAX_NAME_BYTES: usize = 100;
const RESERVED_CHARACTERS: &str = "/\\:*?\"<>|";
const SUMMARY_CHARACTERS: usize = 100;
const BYTES_PER_TOKEN: usize = 4;
/// The format of the time with which a file name starts.
const FILE_TIME_FORMAT: &str = "%Y%m%d-%H%M%S";

#[derive(Debug)]
pub(crate) struct Note {
    pub(crate) id: String,
    pub(crate) path: PathBuf,
    pub(crate) project: String,
    pub(crate) note_type: String,
    /// The local time of writing, to the second.
    pub(crate) date: String,
    /// The exact time of writing, by which notes are ordered.
    pub(crate) created: Timestamp,
    pub(crate) summary: String,
    pub(crate) body: String,
}

impl Note {
    /// Creates a note with `text`, written now, whose file is in `project_directory`.
    pub(crate) fn new(project_directory: &Path, note_type: &str, text: &str) -> Self {
        let now = ZonedDateTime::now();
        let random_digits = &Uuid::new_v4().simple().to_string()[..8];
        let stem = format!("{}-{random_digits}", now.strftime(FILE_TIME_FORMAT));
        let path = project_directory.join(format!("{stem}.md"));
        Self {
            id: derive_id(&path),
            project: derive_project(&path),
            path,
            note_type: note_type.to_owned(),
            date: now.strftime("%Y-%m-%d %H:%M:%S").to_string(),
            created: now.timestamp(),
            summary: summarize_text(text),
            body: trim_body(&normalize_line_endings(text)),
        }
    }

    /// Parses `text`, the content of the file at `path`. Every field is optional. Fails for a newer
    /// format.
    pub(super) fn parse(path: &Path, text: &str, time_zone: &TimeZone) -> Result<Self, String> {
        let text = normalize_line_endings(text.trim_start_matches('\u{feff}'));
        let (fields, body) = split_header(&text);
        let read_field = |key: &str| {
            let (_, value) = fields.iter().find(|(name, _)| *name == key)?;
            Some(unquote_value(value)).filter(|value| !value.is_empty())
        };
        if let Some(version) = read_field("version").filter(|version| version != FORMAT_VERSION) {
            return Err(format!("its format {version} needs a newer omos"));
        }

        let id = derive_id(path);
        let date = read_field("date");
        let local_time = date
            .as_ref()
            .and_then(|date| date.parse().ok())
            .or_else(|| parse_id_time(&id));
        let created = read_field("created")
            .and_then(|time| time.parse().ok())
            .or_else(|| time_zone.to_timestamp(local_time?).ok())
            .unwrap_or_default();
        Ok(Self {
            id,
            path: path.to_owned(),
            project: derive_project(path),
            note_type: read_field("type").unwrap_or_else(|| DEFAULT_TYPE.to_owned()),
            date: date
                .or_else(|| Some(local_time?.to_string().replace('T', " ")))
                .unwrap_or_default(),
            created,
            summary: summarize_text(read_field("summary").as_deref().unwrap_or(body)),
            body: trim_body(body),
        })
    }

    /// Returns the content of the note's file. A JSON string is also a valid YAML string.
    pub(crate) fn to_markdown(&self) -> String {
        let [project, note_type, summary] = [&self.project, &self.note_type, &self.summary]
            .map(|text| serde_json::Value::from(text.as_str()));
        let lines = [
            "---".to_owned(),
            format!("id: {}", self.id),
            format!("date: {}", self.date),
            format!("project: {project}"),
            format!("type: {note_type}"),
            format!("summary: {summary}"),
            format!("tokens_est: {}", self.body.len().div_ceil(BYTES_PER_TOKEN)),
            format!("created: {}", self.created),
            format!("version: {FORMAT_VERSION}"),
            "---".to_owned(),
        ];
        format!("{}\n\n{}\n", lines.join("\n"), self.body)
    }
}

/// Validates the name of a project or a type, which must be one file name on every platform.
pub(crate) fn parse_name(text: &str) -> Result<String, String> {
    if text.is_empty() || text.len() > MAX_NAME_BYTES {
        return Err(format!("a name has 1 to {MAX_NAME_BYTES} bytes"));
    }
    if sanitize_name(text) != text {
        return Err(format!(
            "a name has no `{RESERVED_CHARACTERS}` or control character, and no dot or space at either end"
        ));
    }
    Ok(text.to_owned())
}

/// Returns `text` without the characters that [`parse_name`] refuses. The result can be empty.
pub(super) fn sanitize_name(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_NAME_BYTES)]
        .replace(
            |character: char| character.is_control() || RESERVED_CHARACTERS.contains(character),
            "-",
        )
        .trim_matches(['.', ' '])
        .to_owned()
}

pub(super) fn derive_id(path: &Path) -> String {
    format!(
        "{ID_PREFIX}{}",
        path.file_stem().unwrap_or_default().display()
    )
}

fn derive_project(path: &Path) -> String {
    let name = path.parent().and_then(Path::file_name);
    name.unwrap_or_default().display().to_string()
}

fn parse_id_time(id: &str) -> Option<DateTime> {
    let (time, _) = id.strip_prefix(ID_PREFIX)?.rsplit_once('-')?;
    DateTime::strptime(FILE_TIME_FORMAT, time).ok()
}

/// Splits `text` into the `key: value` pairs of its header, and its body. The header is not parsed
/// as YAML, because shell scripts write it without escaping.
fn split_header(text: &str) -> (Vec<(&str, &str)>, &str) {
    let mut lines = text.split_inclusive('\n');
    let Some(first_line) = lines.next().filter(|line| line.trim_end() == "---") else {
        return (Vec::new(), text);
    };
    let mut fields = Vec::new();
    let mut offset = first_line.len();
    for line in lines {
        offset += line.len();
        if line.trim_end() == "---" {
            return (fields, &text[offset..]);
        }
        fields.extend(
            line.split_once(':')
                .map(|(key, value)| (key.trim(), value.trim())),
        );
    }
    (Vec::new(), text)
}

fn unquote_value(value: &str) -> String {
    if value.contains('\\')
        && let Ok(text) = serde_json::from_str(value)
    {
        return text;
    }
    let unquoted = ['"', '\'']
        .into_iter()
        .find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    unquoted.unwrap_or(value).to_owned()
}

fn normalize_line_endings(text: &str) -> Cow<'_, str> {
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text.into()
    }
}

fn trim_body(text: &str) -> String {
    text.trim_start_matches('\n').trim_end().to_owned()
}

/// Returns the start of `text` on one line.
fn summarize_text(text: &str) -> String {
    let text = text.trim_start();
    let end = text
        .char_indices()
        .nth(SUMMARY_CHARACTERS)
        .map_or(text.len(), |(offset, _)| offset);
    text[..end].split_whitespace().join(" ")
}

#[cfg(test)]
mod tests {
    use std::path::Component;

    use proptest::prelude::*;

    use super::*;
    use crate::test_support::build_proptest_config;

    proptest! {
        #![proptest_config(build_proptest_config(200))]

        #[test]
        fn written_note_parses_to_same_values(text in "(---|\n|\r|type: x|[\"'\\\\: a漢é]){1,40}") {
            let note = Note::new(Path::new("projects/api"), "bug fix", &text);
            let parsed = Note::parse(&note.path, &note.to_markdown(), &TimeZone::UTC).unwrap();
            prop_assert_eq!(format!("{parsed:?}"), format!("{note:?}"));
        }

        #[test]
        fn accepted_name_is_one_path_component(text in "[./\\\\: a\n\u{0}]{0,4}") {
            if let Ok(name) = parse_name(&text) {
                let components: Vec<_> = Path::new(&name).components().collect();
                prop_assert_eq!(components, [Component::Normal(name.as_ref())]);
            }
        }
    }
}
