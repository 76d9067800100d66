//! Lowers brush-parser's syntax tree to the guard's.

use brush_parser::ast::{
    self, CommandPrefixOrSuffixItem as CommandItem, CompoundCommand, CompoundList,
    ExtendedTestExpr, IoFileRedirectKind, IoFileRedirectTarget, IoRedirect,
};

use super::ast::{
    Assignment, LoopVariable, Node, Redirect, RedirectKind, SimpleCommand, Word, WordPart,
};
use super::source_text::{extract_command_text, extract_span_text};
use super::{ParseResult, Parser};
use crate::guard::word_list::WordList;

/// The `[[` operators that evaluate their operands as arithmetic, in which an array subscript can
/// run a command.
const ARITHMETIC_TEST_OPERATORS: WordList = WordList("-v -R -eq -ne -lt -le -gt -ge");

/// Lowers `program`, which brush-parser produced from `source`. `parser` parses nested scripts.
pub(super) fn lower_program(
    parser: &mut Parser,
    source: &str,
    program: &ast::Program,
) -> ParseResult<Node> {
    Lowerer { parser, source }.lower_lists(&program.complete_commands)
}

struct Lowerer<'a> {
    parser: &'a mut Parser,
    source: &'a str,
}

impl Lowerer<'_> {
    /// Lowers `lists` to one sequence. A pipeline after `&&` or `||` becomes a branch.
    fn lower_lists<'list>(
        &mut self,
        lists: impl IntoIterator<Item = &'list CompoundList>,
    ) -> ParseResult<Node> {
        let mut nodes = Vec::new();
        for ast::CompoundListItem(and_or, separator) in lists.into_iter().flat_map(|list| &list.0) {
            let mut pipelines = vec![self.lower_pipeline(&and_or.first)?];
            for (_, pipeline) in and_or.iter().skip(1) {
                pipelines.push(Node::Branch(self.lower_pipeline(pipeline)?.into()));
            }

            match separator {
                ast::SeparatorOperator::Async => {
                    nodes.push(Node::Background(Node::Sequence(pipelines).into()));
                }
                ast::SeparatorOperator::Sequence => nodes.extend(pipelines),
            }
        }
        Ok(Node::Sequence(nodes))
    }

    /// Lowers `lists` to a sequence with one branch for each list.
    fn lower_branches<'list>(
        &mut self,
        lists: impl IntoIterator<Item = &'list CompoundList>,
    ) -> ParseResult<Node> {
        let mut branches = Vec::new();
        for list in lists {
            branches.push(Node::Branch(self.lower_lists([list])?.into()));
        }
        Ok(Node::Sequence(branches))
    }

    fn lower_pipeline(&mut self, pipeline: &ast::Pipeline) -> ParseResult<Node> {
        if let [command] = &pipeline.seq[..] {
            return self.lower_command(command);
        }
        let stages = pipeline.seq.iter().map(|stage| self.lower_command(stage));
        Ok(Node::Pipeline(stages.collect::<ParseResult<_>>()?))
    }

    fn lower_command(&mut self, command: &ast::Command) -> ParseResult<Node> {
        match command {
            ast::Command::Simple(simple) => self.lower_simple_command(simple).map(Node::Simple),
            ast::Command::Compound(compound, redirects) => {
                let body = self.lower_compound_command(compound)?;
                self.attach_redirects(body, redirects.as_ref())
            }
            ast::Command::Function(definition) => {
                let ast::FunctionBody(body, redirects) = &definition.body;
                let function = Node::Function {
                    name: definition.fname.value.clone(),
                    body: self.lower_compound_command(body)?.into(),
                };
                self.attach_redirects(function, redirects.as_ref())
            }
        }
    }

    fn attach_redirects(
        &mut self,
        body: Node,
        list: Option<&ast::RedirectList>,
    ) -> ParseResult<Node> {
        let mut redirects = Vec::new();
        for redirect in list.iter().flat_map(|list| &list.0) {
            redirects.push(self.lower_redirect(redirect)?);
        }
        Ok(Node::Redirected(body.into(), redirects))
    }

    fn lower_compound_command(&mut self, command: &CompoundCommand) -> ParseResult<Node> {
        Ok(match command {
            CompoundCommand::BraceGroup(group) => self.lower_lists([&group.list])?,
            CompoundCommand::Subshell(subshell) => {
                Node::Subshell(self.lower_lists([&subshell.list])?.into())
            }
            CompoundCommand::IfClause(clause) => self.lower_if(clause)?,
            CompoundCommand::CaseClause(clause) => self.lower_case(clause)?,
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                let ast::WhileOrUntilClauseCommand(condition, body, ..) = clause;
                Node::Loop {
                    variable: None,
                    body: self.lower_lists([condition, &body.list])?.into(),
                }
            }
            CompoundCommand::ForClause(clause) => Node::Loop {
                variable: Some(LoopVariable {
                    name: clause.variable_name.clone(),
                    values: self.lower_words(clause.values.iter().flatten())?,
                }),
                body: self.lower_lists([&clause.body.list])?.into(),
            },
            CompoundCommand::ArithmeticForClause(clause) => {
                Node::Sequence(vec![Node::opaque(), self.lower_lists([&clause.body.list])?])
            }
            CompoundCommand::Coprocess(coprocess) => {
                Node::Sequence(vec![Node::opaque(), self.lower_command(&coprocess.body)?])
            }
            CompoundCommand::ExtendedTest(test) => Node::Words(self.lower_test(&test.expr)?),
            CompoundCommand::Arithmetic(arithmetic) => self.lower_arithmetic(arithmetic)?,
        })
    }

    fn lower_if(&mut self, clause: &ast::IfClauseCommand) -> ParseResult<Node> {
        let mut lists = vec![&clause.condition, &clause.then];
        for else_clause in clause.elses.iter().flatten() {
            lists.extend(&else_clause.condition);
            lists.push(&else_clause.body);
        }
        self.lower_branches(lists)
    }

    fn lower_case(&mut self, clause: &ast::CaseClauseCommand) -> ParseResult<Node> {
        let patterns = clause.cases.iter().flat_map(|case| &case.patterns);
        let words = self.lower_words(patterns.chain([&clause.value]))?;
        let branches = self.lower_branches(clause.cases.iter().flat_map(|case| &case.cmd))?;
        Ok(Node::Sequence(vec![Node::Words(words), branches]))
    }

    /// Lowers `((expression))`, and `( (command) )`, which brush-parser also reads as arithmetic.
    fn lower_arithmetic(&mut self, arithmetic: &ast::ArithmeticCommand) -> ParseResult<Node> {
        let text = extract_span_text(self.source, &arithmetic.loc);
        if let Some(rest) = text.strip_prefix('(')
            && !rest.starts_with('(')
        {
            let subshell = format!("(\n{rest}");
            return self
                .parser
                .parse_nested(|parser| parser.parse_script(&subshell));
        }

        let expression = self.parser.parse_here_document(&arithmetic.expr.value)?;
        Ok(Node::Words(vec![vec![WordPart::Opaque(expression)]]))
    }

    /// Returns the words that the `[[` expression `test` expands.
    fn lower_test(&mut self, test: &ExtendedTestExpr) -> ParseResult<Vec<Word>> {
        match test {
            ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                let mut words = self.lower_test(left)?;
                words.extend(self.lower_test(right)?);
                Ok(words)
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => {
                self.lower_test(inner)
            }
            ExtendedTestExpr::UnaryTest(operator, operand) => {
                self.lower_test_operands(&operator.to_string(), &[operand])
            }
            ExtendedTestExpr::BinaryTest(operator, left, right) => {
                self.lower_test_operands(&operator.to_string(), &[left, right])
            }
        }
    }

    /// Lowers the `operands` of a `[[` test. Appends an opaque word if `operator` could evaluate
    /// one of them as an arithmetic expression.
    fn lower_test_operands(
        &mut self,
        operator: &str,
        operands: &[&ast::Word],
    ) -> ParseResult<Vec<Word>> {
        let mut words = self.lower_words(operands.iter().copied())?;
        if ARITHMETIC_TEST_OPERATORS.contains(operator)
            && !operands.iter().all(|operand| is_number(&operand.value))
        {
            words.push(vec![WordPart::opaque()]);
        }
        Ok(words)
    }

    fn lower_word(&mut self, word: &ast::Word) -> ParseResult<Word> {
        self.parser.parse_word(&word.value)
    }

    fn lower_words<'word>(
        &mut self,
        words: impl IntoIterator<Item = &'word ast::Word>,
    ) -> ParseResult<Vec<Word>> {
        words
            .into_iter()
            .map(|word| self.lower_word(word))
            .collect()
    }

    fn lower_simple_command(&mut self, command: &ast::SimpleCommand) -> ParseResult<SimpleCommand> {
        let mut lowered = SimpleCommand {
            source: extract_command_text(self.source, command).to_owned(),
            ..SimpleCommand::default()
        };

        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            if let CommandItem::AssignmentWord(assignment, word) = item {
                lowered
                    .assignments
                    .push(self.lower_assignment(assignment, word)?);
            } else {
                self.append_item(&mut lowered, item)?;
            }
        }
        lowered
            .words
            .extend(self.lower_words(&command.word_or_name)?);
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            self.append_item(&mut lowered, item)?;
        }
        Ok(lowered)
    }

    /// Lowers `assignment`, whose whole text is `word`. An array assignment or a `+=` is opaque.
    fn lower_assignment(
        &mut self,
        assignment: &ast::Assignment,
        word: &ast::Word,
    ) -> ParseResult<Assignment> {
        if let ast::AssignmentName::VariableName(name) = &assignment.name
            && let ast::AssignmentValue::Scalar(value) = &assignment.value
            && !assignment.append
        {
            return Ok(Assignment {
                name: name.clone(),
                value: self.lower_word(value)?,
            });
        }
        Ok(Assignment {
            name: "_".to_owned(),
            value: vec![WordPart::Opaque(self.lower_word(word)?)],
        })
    }

    /// Lowers `item` and adds it to the words or the redirections of `command`.
    fn append_item(&mut self, command: &mut SimpleCommand, item: &CommandItem) -> ParseResult<()> {
        match item {
            CommandItem::IoRedirect(redirect) => {
                command.redirects.push(self.lower_redirect(redirect)?);
            }
            CommandItem::Word(word) | CommandItem::AssignmentWord(_, word) => {
                command.words.push(self.lower_word(word)?);
            }
            CommandItem::ProcessSubstitution(_, subshell) => {
                command
                    .words
                    .push(self.lower_process_substitution(subshell)?);
            }
        }
        Ok(())
    }

    fn lower_process_substitution(&mut self, subshell: &ast::SubshellCommand) -> ParseResult<Word> {
        let script = self.lower_lists([&subshell.list])?;
        Ok(vec![WordPart::ProcessSubstitution(script)])
    }

    fn lower_redirect(&mut self, redirect: &IoRedirect) -> ParseResult<Redirect> {
        let target = match redirect {
            IoRedirect::File(_, _, target) => self.lower_redirect_target(target)?,
            IoRedirect::OutputAndError(word, _) | IoRedirect::HereString(_, word) => {
                self.lower_word(word)?
            }
            IoRedirect::HereDocument(_, document) => self.lower_here_document(document)?,
        };
        Ok(Redirect {
            kind: classify_redirect(redirect),
            target,
        })
    }

    fn lower_redirect_target(&mut self, target: &IoFileRedirectTarget) -> ParseResult<Word> {
        match target {
            IoFileRedirectTarget::Filename(word) | IoFileRedirectTarget::Duplicate(word) => {
                self.lower_word(word)
            }
            IoFileRedirectTarget::Fd(descriptor) => self.parser.parse_word(&descriptor.to_string()),
            IoFileRedirectTarget::ProcessSubstitution(_, subshell) => {
                self.lower_process_substitution(subshell)
            }
        }
    }

    fn lower_here_document(&mut self, document: &ast::IoHereDocument) -> ParseResult<Word> {
        let text = &document.doc.value;
        if !document.requires_expansion {
            return Ok(vec![WordPart::Text {
                text: text.clone(),
                is_quoted: true,
            }]);
        }

        let mut word = self.parser.parse_here_document(text)?;
        // Bash joins continued lines before it looks for the delimiter; brush-parser does not.
        if text.contains("\\\n") {
            word.push(WordPart::opaque());
        }
        Ok(word)
    }
}

fn classify_redirect(redirect: &IoRedirect) -> RedirectKind {
    use IoFileRedirectKind as FileKind;

    match redirect {
        // A file that is opened as stdout or stderr can be written through /dev/stdout.
        IoRedirect::File(Some(1 | 2), FileKind::Read | FileKind::DuplicateInput, _) => {
            RedirectKind::Append
        }
        IoRedirect::File(_, kind, _) => match kind {
            FileKind::Read | FileKind::DuplicateInput => RedirectKind::Read,
            FileKind::Write | FileKind::Clobber => RedirectKind::Overwrite,
            FileKind::Append | FileKind::ReadAndWrite => RedirectKind::Append,
            FileKind::DuplicateOutput => RedirectKind::Duplicate,
        },
        IoRedirect::OutputAndError(_, is_append) if *is_append => RedirectKind::Append,
        IoRedirect::OutputAndError(..) => RedirectKind::Overwrite,
        IoRedirect::HereString(..) | IoRedirect::HereDocument(..) => RedirectKind::InlineInput,
    }
}

/// Returns whether the unexpanded word `text` is always an integer.
fn is_number(text: &str) -> bool {
    text.parse::<i64>().is_ok() || matches!(text, "$?" | "$#")
}
