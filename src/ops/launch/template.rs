//! Expands a slash command's template, which `opencode run` on v2 would treat as plain text.

#[derive(Debug, PartialEq)]
pub(super) enum PromptSegment {
    Text(String),
    /// A shell line, to be replaced with its output.
    Shell(String),
}

impl PromptSegment {
    pub(super) fn to_template_text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Shell(line) => format!("!`{line}`"),
        }
    }
}

/// Substitutes `arguments` for `$ARGUMENTS`, `$1`, `$2` and so on in `template`, as OpenCode does.
///
/// The highest position takes all remaining words. Arguments never become shell code. If the
/// template has no placeholder, they are appended.
pub(super) fn expand_template(template: &str, arguments: &str) -> Vec<PromptSegment> {
    let substitution = Substitution::new(template, arguments);
    let mut segments = Vec::new();
    let mut remaining = template;
    while let Some((text, after_opening)) = remaining.split_once("!`")
        && let Some((line, after_closing)) = after_opening.split_once('`')
    {
        segments.push(PromptSegment::Text(substitution.expand_text(text)));
        segments.push(PromptSegment::Shell(substitution.expand_shell_line(line)));
        remaining = after_closing;
    }
    segments.push(PromptSegment::Text(substitution.expand_text(remaining)));

    let has_placeholder = substitution.max_position.is_some() || template.contains("$ARGUMENTS");
    if !has_placeholder && !arguments.is_empty() {
        segments.push(PromptSegment::Text(format!("\n\n{arguments}")));
    }
    segments
}

/// The values of a template's placeholders.
struct Substitution<'a> {
    arguments: &'a str,
    /// `arguments`, split as a shell would split them.
    words: Vec<String>,
    /// The highest `$N` in the template.
    max_position: Option<usize>,
}

impl<'a> Substitution<'a> {
    fn new(template: &str, arguments: &'a str) -> Self {
        let words = shlex::split(arguments)
            .unwrap_or_else(|| arguments.split_whitespace().map(str::to_owned).collect());
        let positions = template.split('$').skip(1).filter_map(parse_position);
        Self {
            arguments,
            words,
            max_position: positions.map(|(position, _)| position).max(),
        }
    }

    fn expand_text(&self, text: &str) -> String {
        self.replace_placeholders(text, self.arguments, |words| words.join(" "))
    }

    fn expand_shell_line(&self, line: &str) -> String {
        self.replace_placeholders(line, &quote_words(&self.words), quote_words)
    }

    /// Replaces `$ARGUMENTS` in `text` with `all_arguments`, and each `$N` with its words as
    /// `join_words` formats them.
    fn replace_placeholders(
        &self,
        text: &str,
        all_arguments: &str,
        join_words: fn(&[String]) -> String,
    ) -> String {
        let mut parts = text.split('$');
        let mut expanded = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            if let Some(suffix) = part.strip_prefix("ARGUMENTS") {
                expanded.extend([all_arguments, suffix]);
            } else if let Some((position, suffix)) = parse_position(part) {
                expanded.extend([&join_words(self.get_placeholder_words(position)), suffix]);
            } else {
                expanded.extend(["$", part]);
            }
        }
        expanded
    }

    /// Returns the words for the placeholder at the one-based `position`.
    fn get_placeholder_words(&self, position: usize) -> &[String] {
        let end = if Some(position) == self.max_position {
            self.words.len()
        } else {
            position
        };
        self.words.get(position - 1..end).unwrap_or_default()
    }
}

fn quote_words(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}

/// Returns the positive number that `text` starts with, and the text after it.
fn parse_position(text: &str) -> Option<(usize, &str)> {
    let digit_count = text.bytes().take_while(u8::is_ascii_digit).count();
    let (digits, suffix) = text.split_at(digit_count);
    let position = digits.parse().ok().filter(|position| *position > 0)?;
    Some((position, suffix))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand_to_text(template: &str, arguments: &str) -> String {
        let segments = expand_template(template, arguments);
        segments
            .iter()
            .map(PromptSegment::to_template_text)
            .collect()
    }

    #[test]
    fn expand_template_highest_position_takes_remaining_words() {
        assert_eq!(expand_to_text("$1: $2 ($0)", "a b c"), "a: b c ($0)");
    }

    #[test]
    fn expand_template_shell_line_quotes_arguments() {
        assert_eq!(
            expand_to_text("!`echo $ARGUMENTS`", "'a; b' c"),
            "!`echo 'a; b' c`"
        );
    }

    #[test]
    fn expand_template_without_placeholder_appends_arguments() {
        assert_eq!(expand_to_text("Review", "src"), "Review\n\nsrc");
    }
}
