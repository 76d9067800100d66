//! Reversible edits of an agent's frontmatter. OpenCode prefers a Markdown file to `opencode.json`,
//! so a preset can set the model of a pack's agent only while the file's own is commented out.

use std::borrow::Cow;

use super::{find_header, parse};
use crate::syntax::Source;

const COMMENT_PREFIX: &str = "# overridden by omos: ";
const DISABLE_LINE: &str = "disable: true # set by omos";
/// The frontmatter that disables an agent whose file has none.
const DISABLING_HEADER: &str = "---\ndisable: true # set by omos, with this frontmatter\n---\n";

/// What the team's config does to an agent that a Markdown file defines.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum AgentOverride {
    /// It sets the model.
    Model,
    Disable,
}

impl AgentOverride {
    /// The keys of the file that no longer apply.
    pub(crate) fn overridden_keys(self) -> &'static [&'static str] {
        match self {
            Self::Model => &["model", "variant"],
            Self::Disable => &["disable"],
        }
    }

    /// Returns `text` with the override applied. Returns `None` if that takes more than commenting
    /// out whole lines, as for frontmatter in JSON.
    pub(crate) fn apply(self, text: &str) -> Option<String> {
        let markdown = parse(&Source::new("", text));
        let Some(header) = markdown.header else {
            let prefix = if self == Self::Disable {
                DISABLING_HEADER
            } else {
                ""
            };
            return Some(format!("{prefix}{text}"));
        };
        let mut expected_fields = markdown.frontmatter.ok()?;

        let mut edited_text = text[..header.start].to_owned();
        for line in header.text().split_inclusive('\n') {
            if let Some((key, _)) = line.split_once(':')
                && self.overridden_keys().contains(&key.trim_end())
            {
                edited_text += COMMENT_PREFIX;
            }
            edited_text += line;
        }
        if self == Self::Disable {
            // Frontmatter without a closing delimiter can end in the middle of a line.
            if !edited_text.ends_with('\n') {
                return None;
            }
            edited_text.extend([DISABLE_LINE, header.source.line_ending()]);
        }
        edited_text += &text[header.end..];

        let mut actual_fields = parse(&Source::new("", &edited_text)).frontmatter.ok()?;
        if self == Self::Disable {
            actual_fields.remove("disable")?;
        }
        for key in self.overridden_keys() {
            expected_fields.remove(key);
        }
        (actual_fields == expected_fields).then_some(edited_text)
    }
}

/// Returns `text` as it was before an [`AgentOverride`] was applied. The result is borrowed if none
/// was.
pub(crate) fn remove_agent_override(text: &str) -> Cow<'_, str> {
    if let Some(original_text) = text.strip_prefix(DISABLING_HEADER) {
        return original_text.to_owned().into();
    }
    let header_length = find_header(&Source::new("", text)).map_or(0, |header| header.end);
    let (header, body) = text.split_at(header_length);
    if !header.contains(COMMENT_PREFIX) && !header.contains(DISABLE_LINE) {
        return text.into();
    }
    let lines = header
        .split_inclusive('\n')
        .filter(|line| line.trim_end() != DISABLE_LINE)
        .map(|line| line.strip_prefix(COMMENT_PREFIX).unwrap_or(line));
    lines.chain([body]).collect::<String>().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn removed_override_restores_every_byte() {
        for text in [
            "---\nmodel: a/b # fast\nvariant: high\noptions:\n  model: kept\n---\nmodel: body\n",
            "\u{feff}---\r\ndisable: false\r\nmodel: \"a/b\"\r\n---\r\nBody",
            "No frontmatter.\n",
        ] {
            for agent_override in [AgentOverride::Model, AgentOverride::Disable] {
                let edited_text = agent_override.apply(text).unwrap();
                assert_eq!(remove_agent_override(&edited_text), text);
            }
        }
    }

    #[test]
    fn model_that_spans_lines_is_not_overridden() {
        for text in [
            "---\n{\"model\": \"a/b\"}\n---\n",
            "---\nmode: all\nmodel: >\n  a/b\n---\n",
        ] {
            assert_eq!(AgentOverride::Model.apply(text), None, "{text}");
        }
    }

    #[test]
    fn removed_override_without_closing_delimiter_restores_text() {
        let text = "---\nmodel: a/b\n";
        for agent_override in [AgentOverride::Model, AgentOverride::Disable] {
            let edited_text = agent_override.apply(text).unwrap();
            assert_eq!(remove_agent_override(&edited_text), text);
        }
    }

    #[test]
    fn disable_override_after_unterminated_line_is_refused() {
        assert_eq!(AgentOverride::Disable.apply("---\n "), None);
    }
}
