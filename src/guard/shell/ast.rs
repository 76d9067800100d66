//! The guard's syntax tree for shell scripts.

/// A command, or a construct that contains commands.
pub(in crate::guard) enum Node {
    Simple(SimpleCommand),
    /// Commands that run one after another in the same shell.
    Sequence(Vec<Node>),
    /// Code that runs only under some condition.
    Branch(Box<Node>),
    Pipeline(Vec<Node>),
    Subshell(Box<Node>),
    /// A command that ends with `&`.
    Background(Box<Node>),
    /// A `for` loop, or without a `variable`, a `while` or `until` loop with its condition.
    Loop {
        variable: Option<LoopVariable>,
        body: Box<Node>,
    },
    /// A function definition.
    Function {
        name: String,
        body: Box<Node>,
    },
    /// A compound command with its redirections.
    Redirected(Box<Node>, Vec<Redirect>),
    /// Words that are expanded but not run, as in `case` and `[[`.
    Words(Vec<Word>),
}

/// The `name in values` part of a `for` loop.
pub(in crate::guard) struct LoopVariable {
    pub(in crate::guard) name: String,
    pub(in crate::guard) values: Vec<Word>,
}

/// A command such as `NAME=value program argument > file`.
#[derive(Default)]
pub(in crate::guard) struct SimpleCommand {
    pub(in crate::guard) assignments: Vec<Assignment>,
    /// The program and its arguments.
    pub(in crate::guard) words: Vec<Word>,
    pub(in crate::guard) redirects: Vec<Redirect>,
    /// The source text, including the assignments and redirections.
    pub(in crate::guard) source: String,
}

pub(in crate::guard) struct Assignment {
    pub(in crate::guard) name: String,
    pub(in crate::guard) value: Word,
}

pub(in crate::guard) struct Redirect {
    pub(in crate::guard) kind: RedirectKind,
    /// The file or descriptor, or for [`RedirectKind::InlineInput`], the input text.
    pub(in crate::guard) target: Word,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::guard) enum RedirectKind {
    Read,
    Overwrite,
    /// Any redirection that can write to a file without truncating it.
    Append,
    /// `>&`, whose target is a descriptor or a file.
    Duplicate,
    /// A here-document or a here-string.
    InlineInput,
}

/// A shell word before expansion.
pub(in crate::guard) type Word = Vec<WordPart>;

pub(in crate::guard) enum WordPart {
    /// Literal text, without its quotes and escapes.
    Text { text: String, is_quoted: bool },
    /// `$name` or `${name}`.
    Variable { name: String, is_quoted: bool },
    /// `${name:-default}`.
    VariableWithDefault {
        name: String,
        default: Word,
        is_quoted: bool,
    },
    /// `$(script)`, or the same in backticks.
    CommandSubstitution { script: Node, is_quoted: bool },
    /// `<(script)` or `>(script)`.
    ProcessSubstitution(Node),
    /// Syntax whose effect is not modelled, so that the line cannot be safe. The parts inside it
    /// may still run commands.
    Opaque(Word),
}

impl WordPart {
    /// Creates a [`WordPart::Opaque`] without content.
    pub(super) fn opaque() -> Self {
        Self::Opaque(Vec::new())
    }
}

/// Returns whether `word` is a single text part that equals `expected`.
pub(in crate::guard) fn is_plain_text(word: &Word, expected: &str) -> bool {
    matches!(&word[..], [WordPart::Text { text, .. }] if text == expected)
}

impl Node {
    /// Creates a node that runs nothing, but prevents the line from being safe.
    pub(super) fn opaque() -> Self {
        Self::Words(vec![vec![WordPart::opaque()]])
    }

    /// Calls `visit` for every simple command, including those in substitutions.
    pub(in crate::guard) fn visit_commands(&self, visit: &mut dyn FnMut(&SimpleCommand)) {
        match self {
            Self::Simple(command) => {
                visit(command);
                visit_words(
                    command
                        .assignments
                        .iter()
                        .map(|assignment| &assignment.value),
                    visit,
                );
                visit_words(&command.words, visit);
                visit_words(
                    command.redirects.iter().map(|redirect| &redirect.target),
                    visit,
                );
            }
            Self::Sequence(nodes) | Self::Pipeline(nodes) => {
                for node in nodes {
                    node.visit_commands(visit);
                }
            }
            Self::Branch(body)
            | Self::Subshell(body)
            | Self::Background(body)
            | Self::Function { body, .. } => body.visit_commands(visit),
            Self::Loop { variable, body } => {
                if let Some(variable) = variable {
                    visit_words(&variable.values, visit);
                }
                body.visit_commands(visit);
            }
            Self::Redirected(body, redirects) => {
                visit_words(redirects.iter().map(|redirect| &redirect.target), visit);
                body.visit_commands(visit);
            }
            Self::Words(words) => visit_words(words, visit),
        }
    }
}

/// Calls `visit` for every simple command in the substitutions of `words`.
fn visit_words<'a>(
    words: impl IntoIterator<Item = &'a Word>,
    visit: &mut dyn FnMut(&SimpleCommand),
) {
    for part in words.into_iter().flatten() {
        match part {
            WordPart::CommandSubstitution { script, .. }
            | WordPart::ProcessSubstitution(script) => {
                script.visit_commands(visit);
            }
            WordPart::Opaque(inner) | WordPart::VariableWithDefault { default: inner, .. } => {
                visit_words([inner], visit);
            }
            WordPart::Text { .. } | WordPart::Variable { .. } => {}
        }
    }
}
