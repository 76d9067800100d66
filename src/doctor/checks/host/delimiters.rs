//! Finds settings in a Markdown file that OpenCode reads as prompt text, because their delimiters
//! are missing, misplaced or of another kind.

use itertools::Itertools;

use crate::doctor::fix::Fix;
use crate::doctor::inventory::MarkdownFile;
use crate::syntax::{Source, Span, frontmatter};

const DELIMITER: &str = "---";
/// How many lines are searched for the end of frontmatter that has no opening delimiter.
const MAX_FRONTMATTER_LINES: usize = 200;
/// With more lines than this before it, a `---` is taken for a horizontal rule.
const MAX_LINES_BEFORE_DELIMITER: usize = 2;
const COMMON_KEYS: &[&str] = &[
    "description",
    "mode",
    "permission",
    "permissions",
    "tools",
    "name",
];
/// The characters of which users make a delimiter line: rules, TOML's `+++`, and code fences.
const DELIMITER_CHARACTERS: &str = "-–—*+=_~`.";
/// The languages with which a code fence around settings may be labeled.
const FENCE_LANGUAGES: &[&str] = &["yaml", "yml", "toml", "markdown", "md"];

/// Settings that are not read as frontmatter.
pub(super) struct UnreadSettings {
    pub(super) span: Span,
    /// The predicate of a sentence whose subject is the frontmatter.
    pub(super) problem: String,
    pub(super) help: &'static str,
    pub(super) fix: Option<Fix>,
}

/// Returns the settings at the start of the body of `file`, if there are any.
pub(super) fn find_unread_settings(file: &MarkdownFile) -> Option<UnreadSettings> {
    match &file.markdown.header {
        None => find_late_frontmatter(file).or_else(|| find_undelimited_settings(file)),
        Some(header) => find_settings_after_header(file, header),
    }
}

/// Finds frontmatter that does not start on the first line. The fix removes leading whitespace.
fn find_late_frontmatter(file: &MarkdownFile) -> Option<UnreadSettings> {
    let body = &file.markdown.body;
    let source = file.source();
    let (preceding_text, _) = body.text().split_once(DELIMITER)?;
    let start = body.start + preceding_text.len();
    if start == source.content_start()
        || preceding_text.lines().count() > MAX_LINES_BEFORE_DELIMITER
        || count_common_keys(&source.text[start..]) == 0
    {
        return None;
    }

    let whitespace = source.create_span(source.content_start()..start);
    Some(UnreadSettings {
        span: source.create_span(start..start + DELIMITER.len()),
        problem: "does not start on the first line".to_owned(),
        help: "make `---` the first line",
        fix: preceding_text
            .is_empty()
            .then(|| Fix::ReplaceText(whitespace, String::new())),
    })
}

/// Finds settings whose opening `---` is missing, or is another kind of delimiter.
fn find_undelimited_settings(file: &MarkdownFile) -> Option<UnreadSettings> {
    let body = &file.markdown.body;
    let mut lines = body.text().lines().take(MAX_FRONTMATTER_LINES).peekable();
    let opening_line = lines.next_if(|line| is_delimiter_line(line));
    // Without any delimiter, one `name: ...` line is too little evidence.
    if !starts_with_settings(lines.clone(), is_delimiter_line, 1)
        && !starts_with_settings(lines, |line| line.trim().is_empty(), 2)
    {
        return None;
    }

    let problem = match opening_line {
        Some(line) => format!("has no opening `---`, but \"{}\"", line.trim()),
        None => "has no opening `---`".to_owned(),
    };
    let source = file.source();
    Some(UnreadSettings {
        span: source.create_span(source.find_line_range(body.start)),
        problem,
        help: "write it as YAML, between two lines of three plain hyphens",
        fix: None,
    })
}

/// Finds settings that follow `header`, which an extra `---` line has closed too early.
fn find_settings_after_header(file: &MarkdownFile, header: &Span) -> Option<UnreadSettings> {
    let mut lines = file
        .markdown
        .body
        .text()
        .lines()
        .take(MAX_FRONTMATTER_LINES)
        .peekable();
    let is_hyphen_line = |line: &str| line.trim() == DELIMITER;
    lines.next_if(|line| is_hyphen_line(line));
    let is_header_empty = header.text().trim().is_empty();
    let has_settings = starts_with_settings(lines.clone(), is_hyphen_line, 1)
        || is_header_empty && starts_with_settings(lines, |line| line.trim().is_empty(), 1);
    has_settings.then(|| UnreadSettings {
        span: file
            .source()
            .create_span(header.end..header.end + DELIMITER.len()),
        problem: "ends at this `---`, before the settings below it".to_owned(),
        help: "keep one `---` line above all the settings and one below them",
        fix: None,
    })
}

/// Whether `lines`, up to the first that passes `is_end`, are YAML or TOML with at least
/// `min_key_count` of [`COMMON_KEYS`].
fn starts_with_settings<'a>(
    lines: impl Iterator<Item = &'a str> + Clone,
    is_end: impl Fn(&str) -> bool,
    min_key_count: usize,
) -> bool {
    let first_key = lines
        .clone()
        .find(|line| !line.trim().is_empty())
        .and_then(|line| line.split_once([':', '=']));
    if first_key.is_none_or(|(key, _)| key.trim().contains(' ')) {
        return false;
    }
    let Some(line_count) = lines.clone().position(is_end) else {
        return false;
    };

    let mut block = lines.take(line_count);
    let toml_key_count = block
        .clone()
        .filter_map(|line| line.split_once('='))
        .filter(|(key, _)| COMMON_KEYS.contains(&key.trim()))
        .count();
    toml_key_count >= min_key_count
        || count_common_keys(&format!("---\n{}\n---\n", block.join("\n"))) >= min_key_count
}

/// Returns the number of [`COMMON_KEYS`] in the frontmatter with which `text` starts.
fn count_common_keys(text: &str) -> usize {
    let settings = frontmatter::parse(&Source::new("", text)).frontmatter;
    settings.map_or(0, |settings| {
        COMMON_KEYS
            .iter()
            .filter(|key| settings.get(key).is_some())
            .count()
    })
}

/// Whether `line` consists of [`DELIMITER_CHARACTERS`], apart from the language of a code fence.
fn is_delimiter_line(line: &str) -> bool {
    let line = line.trim();
    let label = line.trim_start_matches(|character| {
        DELIMITER_CHARACTERS.contains(character) || character == ' '
    });
    label.len() < line.len()
        && (label.is_empty()
            || line.starts_with(['`', '~', '+']) && FENCE_LANGUAGES.contains(&label))
}
