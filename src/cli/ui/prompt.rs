//! Interactive prompts on a terminal.

use std::io::{self, IsTerminal};

use inquire::{Confirm, InquireError, MultiSelect, Select, Text};
use unicode_width::UnicodeWidthStr;

use super::Ui;
use crate::diagnostic::format_suggestion;
use crate::error::{Result, bail};
use crate::redact::sanitize_text;
use crate::text::{pluralize, truncate_to_width};

const PAGE_SIZE: usize = 12;
/// The columns of the cursor and the checkbox before a choice, `> [x] `, and a last empty column.
const CHOICE_MARGIN: usize = 7;

/// An item of a selection prompt.
pub(crate) struct Choice {
    pub(crate) name: String,
    pub(crate) description: String,
}

impl Ui {
    /// Whether a user can answer a prompt.
    pub(crate) fn is_interactive(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    /// Asks for one of `choices` with a fuzzy finder, starting at `current_name`. `noun` says what
    /// is being selected.
    ///
    /// Returns the choice's name, or `None` if the user cancels. Fails with a list of the choices
    /// if there is no terminal or no choice.
    pub(crate) fn prompt_choice(
        &self,
        noun: &str,
        choices: &[Choice],
        current_name: Option<&str>,
    ) -> Result<Option<String>> {
        let mut names = choices.iter().map(|choice| choice.name.as_str());
        if !self.is_interactive() || choices.is_empty() {
            bail!("missing {noun} name: {}", format_suggestion("", names));
        }

        let labels = self.format_choices(choices);
        let start_index = names
            .position(|name| Some(name) == current_name)
            .unwrap_or(0);
        let answer = Select::new(&format!("Which {noun}?"), labels)
            .with_starting_cursor(start_index)
            .with_page_size(PAGE_SIZE)
            .raw_prompt();
        Ok(allow_cancel(answer)?.map(|selected| choices[selected.index].name.clone()))
    }

    /// Asks `question`, whose answer is any number of `choices`, initially all. Returns their names, or `None` if the
    /// user cancels.
    pub(crate) fn prompt_choices(
        &self,
        question: &str,
        choices: &[Choice],
    ) -> Result<Option<Vec<String>>> {
        let answer = MultiSelect::new(question, self.format_choices(choices))
            .with_all_selected_by_default()
            .with_page_size(PAGE_SIZE)
            .with_scorer(&|filter, _, label, _| {
                label
                    .to_lowercase()
                    .contains(&filter.to_lowercase())
                    .then_some(0)
            })
            .with_formatter(&|selected| pluralize(selected.len(), "item"))
            .raw_prompt();
        Ok(allow_cancel(answer)?.map(|selected| {
            selected
                .iter()
                .map(|item| choices[item.index].name.clone())
                .collect()
        }))
    }

    /// Returns one line for each of `choices`, with aligned descriptions.
    fn format_choices(&self, choices: &[Choice]) -> Vec<String> {
        let name_width = choices
            .iter()
            .map(|choice| choice.name.width())
            .max()
            .unwrap_or(0);
        let mut labels = Vec::new();
        for Choice { name, description } in choices {
            let padding = " ".repeat(name_width - name.width());
            let label = sanitize_text(&format!("{name}{padding}  {description}"));
            labels.push(truncate_to_width(&label, self.text_width() - CHOICE_MARGIN));
        }
        labels
    }

    /// Asks a yes-or-no `question`. Cancelling counts as no.
    pub(crate) fn prompt_confirmation(&self, question: &str, default: bool) -> Result<bool> {
        let answer = Confirm::new(&sanitize_text(question))
            .with_default(default)
            .prompt();
        Ok(allow_cancel(answer)?.unwrap_or(false))
    }

    /// Asks for a line of text. Returns `None` if the user cancels.
    pub(crate) fn prompt_text(&self, question: &str) -> Result<Option<String>> {
        allow_cancel(Text::new(&sanitize_text(question)).prompt())
    }
}

/// Converts Esc and Ctrl-C into `None`.
fn allow_cancel<T>(answer: Result<T, InquireError>) -> Result<Option<T>> {
    match answer {
        Err(InquireError::OperationCanceled | InquireError::OperationInterrupted) => Ok(None),
        answer => Ok(Some(answer?)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_choice_fits_terminal_with_checkbox() {
        for label in ["x".repeat(94), "x".repeat(200), "漢".repeat(80)] {
            let row = format!("> [x] {}", truncate_to_width(&label, 100 - CHOICE_MARGIN));
            assert!(row.width() < 100 && row.ends_with('…'), "{row}");
        }
    }
}
