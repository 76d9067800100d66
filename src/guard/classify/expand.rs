//! Expands words to arguments: tildes, variables, substitutions, field splitting and braces.

use super::braces::expand_braces;
use super::{Classifier, PROCESS_SUBSTITUTION_PATH, WORK_PER_WORD};
use crate::guard::arg::{Arg, Origin, UNKNOWN, WILDCARD_STARTS, has_wildcard};
use crate::guard::shell::{Word, WordPart};

impl Classifier {
    /// Expands each of `words` to any number of arguments. Omits those beyond the work budget.
    pub(super) fn expand_words(&mut self, words: &[Word]) -> Vec<Arg> {
        let mut args = Vec::new();
        for word in words {
            let arg = self.expand_word(word);
            let mut fields = if arg.may_split {
                arg.split_fields()
            } else {
                vec![arg]
            };
            if word.iter().any(has_unquoted_brace) {
                fields = fields
                    .into_iter()
                    .flat_map(expand_braces)
                    .map(|field| self.expand_tilde(field))
                    .collect();
            }

            let work = fields
                .iter()
                .map(|field| field.text.len() + WORK_PER_WORD)
                .sum();
            if self.charge_work(work) {
                args.extend(fields);
            }
        }
        args
    }

    /// Expands `word` without field splitting or brace expansion, and assesses its substitutions.
    pub(super) fn expand_word(&mut self, word: &Word) -> Arg {
        let mut arg = Arg::default();
        for index in 0..word.len() {
            if let Some(value) = self.expand_part(word, index)
                && self.charge_work(value.text.len())
            {
                arg.append(&value);
            }
        }
        arg
    }

    /// Expands the part of `word` at `index`. Returns `None` if it contributes no text.
    fn expand_part(&mut self, word: &Word, index: usize) -> Option<Arg> {
        let value = match &word[index] {
            WordPart::Text {
                text,
                is_quoted: true,
            } => Arg::literal(text),
            WordPart::Text {
                text,
                is_quoted: false,
            } => {
                // A lone `[` is the `test` command. In a longer word, a later part may close it.
                let is_glob = text.contains(WILDCARD_STARTS) && (text != "[" || word.len() > 1);
                let value = Arg {
                    is_glob,
                    ..Arg::literal(text)
                };
                if index == 0 {
                    self.expand_tilde(value)
                } else {
                    value
                }
            }
            WordPart::Variable { name, is_quoted } => {
                apply_quoting(self.get_variable(name), *is_quoted)
            }
            WordPart::VariableWithDefault {
                name,
                default,
                is_quoted,
            } => apply_quoting(self.expand_variable_or_default(name, default), *is_quoted),
            WordPart::CommandSubstitution { script, is_quoted } => {
                let stdout = self.enter_subshell(|this| this.assess_node(script, None));
                let value = stdout.unwrap_or_else(|| Arg::unknown(Origin::Computed));
                apply_quoting(value.into_computed(), *is_quoted)
            }
            WordPart::ProcessSubstitution(script) => {
                self.enter_subshell(|this| this.assess_node(script, None));
                Arg::literal(PROCESS_SUBSTITUTION_PATH)
            }
            WordPart::Opaque(inner) => {
                self.expand_word(inner);
                self.mark_unsure("it uses an expansion whose effect is not known");
                return None;
            }
        };
        Some(value)
    }

    /// Estimates `${name:-default}`: the variable's value if it is known, and otherwise `default`.
    fn expand_variable_or_default(&mut self, name: &str, default: &Word) -> Arg {
        let mut value = self.get_variable(name);
        let default = self.expand_word(default);

        if value.text.contains(UNKNOWN) {
            value.text = default.text;
        }
        value.origin = value.origin.max(default.origin);
        value.into_computed()
    }

    /// Expands `~`, `~+` or `~user` at the start of `arg`, or at the start of its assigned value.
    fn expand_tilde(&self, arg: Arg) -> Arg {
        if let Some((name, value)) = arg.parse_assignment()
            && value.text.starts_with('~')
        {
            let value = self.expand_tilde(value);
            return value.with_text(format!("{name}={}", value.text));
        }
        let Some(rest) = arg.text.strip_prefix('~') else {
            return arg;
        };

        let resolver = &self.state.resolver;
        let (user, subpath) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        match user {
            "" => arg.with_text(format!("{}{subpath}", resolver.home)),
            "+" => arg.with_text(format!("{}{subpath}", resolver.cwd)),
            _ if user.starts_with(char::is_alphabetic) => arg.with_text(format!("/home/{rest}")),
            _ => Arg {
                origin: Origin::Computed,
                ..arg.with_text(format!("{UNKNOWN}{subpath}"))
            },
        }
    }
}

fn has_unquoted_brace(part: &WordPart) -> bool {
    matches!(part, WordPart::Text { text, is_quoted: false } if text.contains('{'))
}

/// Marks the expansion result `value` for field splitting and globbing unless it is quoted.
fn apply_quoting(value: Arg, is_quoted: bool) -> Arg {
    Arg {
        is_glob: value.is_glob || (!is_quoted && has_wildcard(&value.text)),
        may_split: !is_quoted,
        ..value
    }
}
