//! Renders diagnostics for a terminal, with source excerpts in the style of rustc.

use std::fmt::Write;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use itertools::Itertools;
use owo_colors::Style;

use super::concise::{format_position, format_repeat_count};
use super::excerpt::Excerpt;
use super::grouping::{DiagnosticGroup, group_by_cause};
use crate::diagnostic::{Diagnostic, Location, Severity};
use crate::env::Env;
use crate::text::{escape_control_chars, pluralize};

/// The number of related locations that [`Detail::Grouped`] shows for one diagnostic.
const MAX_RELATED_LOCATIONS: usize = 3;

/// With more causes than this, [`Detail::Grouped`] shows excerpts only for errors.
const MAX_CAUSES_WITH_EXCERPTS: usize = 2;

/// How much of a list of diagnostics is rendered.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Detail {
    /// Each cause once, with its other locations counted.
    Grouped,
    /// Each diagnostic, with an excerpt for each of its locations.
    Full,
}

/// Accumulates rendered diagnostics.
pub(crate) struct HumanRenderer<'a> {
    env: &'a Env,
    terminal_width: usize,
    use_color: bool,
    renderer: Renderer,
    output: String,
}

impl<'a> HumanRenderer<'a> {
    /// Creates a renderer that truncates excerpts to `terminal_width` columns.
    pub(crate) fn new(env: &'a Env, terminal_width: usize, use_color: bool) -> Self {
        let renderer = if use_color {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        Self {
            env,
            terminal_width,
            use_color,
            renderer: renderer.term_width(terminal_width),
            output: String::new(),
        }
    }

    /// Returns the diagnostics rendered so far.
    pub(crate) fn into_text(self) -> String {
        self.output
    }

    /// Renders `diagnostics`, with a blank line after each one or each group.
    pub(crate) fn add_diagnostics<'d>(
        &mut self,
        diagnostics: impl IntoIterator<Item = &'d Diagnostic>,
        detail: Detail,
    ) {
        if detail == Detail::Full {
            for diagnostic in diagnostics {
                self.add_with_excerpts(diagnostic, diagnostic.iter_secondary_locations(), &[]);
            }
            return;
        }

        let groups = group_by_cause(diagnostics);
        for group in &groups {
            let diagnostic = group.first;
            let notes = self.list_other_locations(group);
            if diagnostic.is_error() || groups.len() <= MAX_CAUSES_WITH_EXCERPTS {
                let related = diagnostic.related.iter().take(MAX_RELATED_LOCATIONS);
                let count = count_omitted_locations(group);
                let count_note = (count > 0).then(|| pluralize(count, "other location"));
                let notes: Vec<_> = notes.into_iter().chain(count_note).collect();
                self.add_with_excerpts(diagnostic, related, &notes);
            } else {
                self.add_without_excerpts(group, &notes);
            }
        }
    }

    /// Returns one line for each listed member of `group`.
    fn list_other_locations(&self, group: &DiagnosticGroup) -> Vec<String> {
        group
            .listed
            .iter()
            .map(|member| self.format_label(&member.message, &member.location, group.first))
            .collect()
    }

    /// Appends `location` to `label`. The path is omitted if it is that of `primary`.
    fn format_label(&self, label: &str, location: &Location, primary: &Diagnostic) -> String {
        if let Some(span) = location.span()
            && location.path() == primary.location.path()
        {
            return format!("{label} (line {})", span.line());
        }
        match format_position(location, self.env) {
            Some(position) => format!("{label} ({position})"),
            None => label.to_owned(),
        }
    }

    /// Renders `diagnostic` with excerpts for it and for `secondary_locations`. `also_lines`
    /// describe the other members of its group.
    fn add_with_excerpts<'d>(
        &mut self,
        diagnostic: &'d Diagnostic,
        secondary_locations: impl Iterator<Item = &'d (Location, String)>,
        also_lines: &[String],
    ) {
        let level = match diagnostic.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let title = level
            .primary_title(escape_control_chars(&diagnostic.message))
            .id(diagnostic.check.name);
        let mut group = self.add_location(Group::with_title(title), &diagnostic.location, None);

        for (location, label) in secondary_locations {
            group = self.add_location(group, location, Some(label));
        }
        for line in also_lines {
            let level = Level::NOTE.with_name("also");
            group = group.element(level.message(escape_control_chars(line)));
        }
        if let Some(consequence) = &diagnostic.consequence {
            group = group.element(Level::NOTE.message(escape_control_chars(consequence)));
        }
        if !diagnostic.help.is_empty() {
            group = group.element(Level::HELP.message(escape_control_chars(&diagnostic.help)));
        }

        self.output.push_str(&self.renderer.render(&[group]));
        self.output.push_str("\n\n");
    }

    /// Renders `group` without source lines, and with its consequence after the message.
    /// `also_lines` describe its listed members.
    fn add_without_excerpts(&mut self, group: &DiagnosticGroup, also_lines: &[String]) {
        let diagnostic = group.first;
        let heading = format!("{}[{}]", diagnostic.severity.name(), diagnostic.check.name);
        let bold = self.select_style(Style::new().bold());
        let heading_style = match diagnostic.severity {
            Severity::Error => bold.bright_red(),
            Severity::Warning => bold.yellow(),
            Severity::Note => bold.bright_green(),
        };
        let consequence = match &diagnostic.consequence {
            Some(consequence) => format!("; {}", escape_control_chars(consequence)),
            None => String::new(),
        };
        _ = writeln!(
            self.output,
            "{}: {}{consequence}",
            self.select_style(heading_style).style(heading),
            bold.style(escape_control_chars(&diagnostic.message))
        );

        let count = count_omitted_locations(group);
        let count_note = (count > 0).then(|| format_repeat_count(count));
        let position = format_position(&diagnostic.location, self.env);
        let position_line = position.into_iter().chain(count_note).join(" ");
        if !position_line.is_empty() {
            self.add_line(" -->", &position_line);
        }
        for (location, label) in diagnostic.related.iter().take(MAX_RELATED_LOCATIONS) {
            self.add_line("  = note:", &self.format_label(label, location, diagnostic));
        }
        for line in also_lines {
            self.add_line("  = also:", line);
        }
        if !diagnostic.help.is_empty() {
            self.add_line("  = help:", &diagnostic.help);
        }
        self.output.push('\n');
    }

    fn add_line(&mut self, prefix: &str, text: &str) {
        let prefix = self.select_style(Style::new().bold()).style(prefix);
        _ = writeln!(self.output, "{prefix} {}", escape_control_chars(text));
    }

    /// Returns `style`, or no style if color is disabled.
    fn select_style(&self, style: Style) -> Style {
        if self.use_color { style } else { Style::new() }
    }

    /// Adds the path and the excerpt of `location` to `group`, as far as they are available.
    ///
    /// `label` describes a related location, and is `None` for the primary one.
    fn add_location<'g>(
        &self,
        group: Group<'g>,
        location: &Location,
        label: Option<&'g str>,
    ) -> Group<'g> {
        let label = label.map(escape_control_chars);
        let Some(path) = location.path() else {
            return group.elements(label.map(|label| Level::NOTE.message(label)));
        };
        let path = escape_control_chars(&self.env.display_path(path)).into_owned();

        let span = location.span();
        let Some(excerpt) = span.and_then(|span| Excerpt::new(span, self.terminal_width)) else {
            let mut origin = Origin::path(path);
            if let Some(span) = span {
                origin = origin.line(span.line()).char_column(span.column());
            }
            return group
                .element(origin)
                .elements(label.map(|label| Level::NOTE.message(label)));
        };

        let kind = match label {
            Some(_) => AnnotationKind::Context,
            None => AnnotationKind::Primary,
        };
        let snippet = Snippet::source(excerpt.line)
            .path(path)
            .line_start(excerpt.line_number)
            .annotation(kind.span(excerpt.annotated_range).label(label));
        group.element(snippet)
    }
}

/// Returns the number of locations in `group` that [`Detail::Grouped`] does not show.
fn count_omitted_locations(group: &DiagnosticGroup) -> usize {
    let related_count = group.first.related.len();
    group.unlisted_count + related_count.saturating_sub(MAX_RELATED_LOCATIONS)
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use proptest::prelude::*;
    use proptest::sample::select;
    use unicode_width::UnicodeWidthStr;

    use super::super::excerpt::{
        ANNOTATION_MARGIN, GUTTER_WIDTH, MAX_EXCERPT_BYTES, escape_source_text, expand_tabs,
    };
    use super::*;
    use crate::diagnostic::codes::SYNTAX_ERROR;
    use crate::syntax::Source;
    use crate::syntax::jsonc::{self, PlaceholderSyntax};
    use crate::test_support::{build_proptest_config, create_empty_fs, generate_token_sequence};

    const TERMINAL_WIDTH: usize = 120;

    #[rustfmt::skip]
    const JSON_TOKENS: &[&str] = &[
        "{", "}", "[", "]", ",", ":", "\"", "\"a\"", "\"agents\"", "\\", "\\u00", "1e999", "-0",
        "true", "//", "/*", "*/", "\n", "\r", "{env:A}", "{env:Q}", "{env:", "{file:", "\u{feff}",
        "é",
    ];

    fn render_diagnostic(diagnostic: &Diagnostic) -> String {
        let env = Env::new("/home", "/home");
        let mut renderer = HumanRenderer::new(&env, TERMINAL_WIDTH, false);
        renderer.add_diagnostics([diagnostic], Detail::Grouped);
        renderer.into_text()
    }

    /// Renders an error at `range` of a file that contains `text`.
    fn render_error(text: &str, range: Range<usize>) -> String {
        let span = Source::new("/a", text).create_span(range);
        render_diagnostic(&SYNTAX_ERROR.report_at(&span, "invalid"))
    }

    /// Returns the zero-based display column of the first `character` in `line`.
    fn find_column(line: &str, character: char) -> Option<usize> {
        line.find(character).map(|offset| line[..offset].width())
    }

    #[test]
    fn related_location_is_rendered_with_label() {
        let source = Source::new("/a", "one\ntwo\n");
        let diagnostic = SYNTAX_ERROR
            .report_at(&source.create_span(4..7), "invalid")
            .with_related(&source.create_span(0..3), "defined here")
            .with_consequence("skipped")
            .with_help("fix it");
        insta::assert_snapshot!(render_diagnostic(&diagnostic), @r"
        error[syntax-error]: invalid
         --> /a:2:1
          |
        2 | two
          | ^^^
          |
         ::: /a:1:1
          |
        1 | one
          | --- defined here
          |
          = note: skipped
          = help: fix it
        ");
    }

    #[test]
    fn excerpt_masks_secrets_and_escapes_control_characters() {
        let output = render_error("\u{1b}\u{9b} \"token\": \"hunter22\"", 4..11);
        assert!(
            output.contains(r#"\u{1b}\u{9b} "token": "********""#),
            "{output}"
        );
    }

    #[test]
    fn tab_counts_as_one_column_in_location() {
        let output = render_error("\t\tx", 2..3);
        assert!(output.contains("/a:1:3\n"), "{output}");
    }

    #[test]
    fn minified_line_has_location_without_excerpt() {
        let output = render_error(&"x".repeat(MAX_EXCERPT_BYTES + 1), 9..10);
        assert_eq!(output, "error[syntax-error]: invalid\n--> /a:1:10\n\n");
    }

    #[test]
    fn span_at_any_boundary_is_annotated() {
        for text in ["", "\n", "\u{feff}é\r\n日"] {
            for start in 0..text.len() + 2 {
                for end in start..text.len() + 2 {
                    let output = render_error(text, start..end);
                    assert!(output.contains('^'), "{text:?} {start}..{end}: {output}");
                }
            }
        }
    }

    proptest! {
        #![proptest_config(build_proptest_config(2000))]

        #[test]
        fn arbitrary_jsonc_parses_or_renders_diagnostic(
            text in generate_token_sequence(JSON_TOKENS),
            syntax in select(&[PlaceholderSyntax::Config, PlaceholderSyntax::Host][..]),
        ) {
            let source = Source::new("/nowhere/a", text.as_str());
            match jsonc::parse(&source, syntax, &create_empty_fs()) {
                Ok(document) => {
                    let end = document.root.map_or(0, |root| root.span().unwrap().end);
                    prop_assert!(end <= text.len());
                }
                Err(error) => {
                    let output = render_diagnostic(&Diagnostic::from_syntax_error(&error));
                    prop_assert!(output.contains("help"));
                }
            }
        }

        #[test]
        fn excerpt_fits_width_with_aligned_annotation(
            [prefix, inner, suffix] in prop::array::uniform3("[a \t日é\u{1b}]{0,150}"),
        ) {
            let text = format!("{prefix}<{inner}>{suffix}\r\n");
            let output = render_error(&text, prefix.len()..prefix.len() + inner.len() + 2);
            let lines: Vec<_> = output.lines().collect();
            let (excerpt, underline) = (lines[3], lines[4]);

            prop_assert!(excerpt.width() <= TERMINAL_WIDTH, "{}", output);
            prop_assert!(underline.len() <= TERMINAL_WIDTH, "{}", output);
            prop_assert!(!excerpt.contains(char::is_control), "{}", output);
            prop_assert_eq!(find_column(excerpt, '<'), underline.find('^'), "{}", output);

            // Only an annotation that is nearly as wide as the terminal is shortened.
            let max_width = TERMINAL_WIDTH - GUTTER_WIDTH - 2 * ANNOTATION_MARGIN;
            if expand_tabs(&escape_source_text(&inner)).width() + 2 <= max_width {
                prop_assert_eq!(find_column(excerpt, '>'), underline.rfind('^'), "{}", output);
            } else {
                prop_assert!(underline.matches('^').count() + 1 >= max_width, "{}", output);
            }
        }
    }
}
