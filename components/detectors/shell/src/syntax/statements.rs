//! Lowering the parser's statements.

use std::rc::Rc;

use shuck_ast as ast;
use shuck_ast::{BinaryOp, BuiltinCommand, Command, CompoundCommand as Compound, ConditionalExpr};

use super::parse::Lowering;
use super::{Arm, Assignment, Block, Node, Part, Redirect, RedirectKind, Statement, Word};

impl Lowering<'_> {
    pub fn block(&mut self, sequence: &ast::StmtSeq) -> Block {
        sequence.stmts.iter().map(|statement| self.statement(statement)).collect()
    }

    pub fn statement(&mut self, statement: &ast::Stmt) -> Statement {
        Statement {
            node: self.command(&statement.command),
            redirects: statement.redirects.iter().map(|redirect| self.redirect(redirect)).collect(),
            background: matches!(statement.terminator, Some(ast::StmtTerminator::Background(_))),
            at: self.place(statement.span.start.offset()),
        }
    }

    fn command(&mut self, command: &Command) -> Node {
        match command {
            Command::Simple(simple) => {
                // The parser gives a bare assignment a name that is nowhere in the text.
                let name = Some(&simple.name).filter(|name| {
                    !simple.args.is_empty() || name.span.start.offset() != name.span.end.offset()
                });
                Node::Simple {
                    assignments: simple.assignments.iter().map(|a| self.assignment(a)).collect(),
                    words: self.words(name.into_iter().chain(&simple.args)),
                }
            }
            Command::Builtin(builtin) => self.builtin(builtin),
            Command::Decl(declaration) => self.declaration(declaration),
            Command::Binary(binary) => self.chain(binary),
            Command::Compound(compound) => self.compound(compound),
            Command::Function(function) => {
                let names = function.header.entries.iter().filter_map(|e| e.static_name.as_ref());
                let names = names.map(|name| name.as_str().to_owned()).collect();
                Node::Function { names, body: Rc::new(self.statement(&function.body)) }
            }
            Command::AnonymousFunction(function) => {
                let arguments = self.words(&function.args);
                Node::Group(vec![
                    self.expanding(arguments, function.span),
                    self.statement(&function.body),
                ])
            }
        }
    }

    fn builtin(&mut self, builtin: &BuiltinCommand) -> Node {
        let (first, rest, assignments) = match builtin {
            BuiltinCommand::Break(it) => (&it.depth, &it.extra_args, &it.assignments),
            BuiltinCommand::Continue(it) => (&it.depth, &it.extra_args, &it.assignments),
            BuiltinCommand::Return(it) => (&it.code, &it.extra_args, &it.assignments),
            BuiltinCommand::Exit(it) => (&it.code, &it.extra_args, &it.assignments),
        };
        let mut words = self.words(first.iter().chain(rest));
        words.extend(assignments.iter().flat_map(|assignment| self.assignment(assignment).words));
        self.exits += usize::from(!matches!(builtin, BuiltinCommand::Continue(_)));
        match builtin {
            BuiltinCommand::Return(_) | BuiltinCommand::Exit(_) => Node::Leave(words),
            _ => Node::Expand(words),
        }
    }

    fn declaration(&mut self, declaration: &ast::DeclClause) -> Node {
        let local = !matches!(declaration.variant.as_str(), "export" | "readonly");
        let mut assignments: Vec<_> =
            declaration.assignments.iter().map(|a| self.assignment(a)).collect();
        let mut computed = Vec::new();
        for operand in &declaration.operands {
            match operand {
                ast::DeclOperand::Assignment(it) => assignments.push(self.assignment(it)),
                ast::DeclOperand::Name(reference) if local => {
                    let variable = self.symbols.slot(&reference.name);
                    assignments.push(Assignment {
                        variable,
                        words: vec![],
                        array: false,
                        append: false,
                    });
                }
                ast::DeclOperand::Name(reference) => {
                    computed.push(Word {
                        parts: vec![Part::Text(reference.name.to_string())],
                        ..Word::default()
                    });
                }
                ast::DeclOperand::Flag(word) | ast::DeclOperand::Dynamic(word) => {
                    computed.push(self.word(word));
                }
            }
        }
        let global =
            computed.iter().any(|word| word.literal().is_some_and(|it| it.starts_with("-g")));
        Node::Declare { local: local && !global, assignments, computed }
    }

    /// Flattens by iteration, since the parser nests a long chain as deep as it is long.
    fn chain(&mut self, mut binary: &ast::BinaryCommand) -> Node {
        let is_pipe = |op| matches!(op, BinaryOp::Pipe | BinaryOp::PipeAll);
        let pipe = is_pipe(binary.op);
        let mut links = Vec::new();
        loop {
            links.push((binary.op == BinaryOp::Or, self.statement(&binary.right)));
            match &binary.left.command {
                Command::Binary(left)
                    if is_pipe(left.op) == pipe && binary.left.redirects.is_empty() =>
                {
                    binary = left;
                }
                _ => break,
            }
        }
        links.push((false, self.statement(&binary.left)));
        links.reverse();
        if pipe {
            Node::Pipeline(links.into_iter().map(|(_, stage)| stage).collect())
        } else {
            Node::AndOr(links)
        }
    }

    fn compound(&mut self, compound: &Compound) -> Node {
        match compound {
            Compound::If(it) => {
                let mut arms = vec![self.arm(&it.condition, &it.then_branch)];
                arms.extend(it.elif_branches.iter().map(|(test, body)| self.arm(test, body)));
                arms.extend(
                    it.else_branch.iter().map(|body| Arm { test: vec![], body: self.block(body) }),
                );
                Node::Branches(arms)
            }
            Compound::Case(it) => self.case(it),
            Compound::For(it) => {
                let name = it.targets.first().and_then(|target| target.name.as_deref());
                let words = match &it.words {
                    Some(words) => self.words(words),
                    None => vec![Word::arguments()],
                };
                self.for_loop(name.unwrap_or("_"), words, &it.body)
            }
            Compound::Foreach(it) => {
                let words = self.words(&it.words);
                self.for_loop(&it.variable, words, &it.body)
            }
            Compound::Select(it) => {
                let words = self.words(&it.words);
                self.for_loop(&it.variable, words, &it.body)
            }
            Compound::Repeat(it) => {
                let words = vec![self.word(&it.count)];
                self.for_loop("_", words, &it.body)
            }
            Compound::ArithmeticFor(it) => {
                let header = [&it.init_ast, &it.condition_ast, &it.step_ast];
                let words = self.arithmetic(header.into_iter().flatten().collect());
                let test = vec![self.expanding(words, it.span)];
                self.while_loop(test, it.condition_ast.is_none(), &it.body)
            }
            Compound::While(it) => {
                let test = self.block(&it.condition);
                let fixed = always_gives(&test, true);
                self.while_loop(test, fixed, &it.body)
            }
            Compound::Until(it) => {
                let test = self.block(&it.condition);
                let fixed = always_gives(&test, false);
                self.while_loop(test, fixed, &it.body)
            }
            Compound::Subshell(body) => Node::Subshell(self.block(body)),
            Compound::BraceGroup(body) => Node::Group(self.block(body)),
            Compound::Arithmetic(it) => Node::Expand(self.arithmetic(it.expr_ast.iter().collect())),
            Compound::Time(it) => {
                Node::Group(it.command.iter().map(|s| self.statement(s)).collect())
            }
            Compound::Conditional(it) => Node::Expand(self.conditional(&it.expression)),
            Compound::Coproc(it) => Node::Coprocess {
                variable: self.symbols.slot(&it.name),
                body: Box::new(self.statement(&it.body)),
            },
            Compound::Always(it) => {
                let mut block = self.block(&it.body);
                block.extend(self.block(&it.always_body));
                Node::Group(block)
            }
        }
    }

    fn case(&mut self, case: &ast::CaseCommand) -> Node {
        let mut words = vec![self.word(&case.word)];
        let patterns = case.cases.iter().flat_map(|item| &item.patterns);
        words.extend(patterns.map(|pattern| self.pattern(pattern)));
        let mut arms = vec![Arm { test: vec![self.expanding(words, case.span)], body: vec![] }];
        arms.extend(
            case.cases.iter().map(|item| Arm { test: vec![], body: self.block(&item.body) }),
        );
        Node::Branches(arms)
    }

    fn arm(&mut self, test: &ast::StmtSeq, body: &ast::StmtSeq) -> Arm {
        Arm { test: self.block(test), body: self.block(body) }
    }

    fn while_loop(&mut self, test: Block, fixed: bool, body: &ast::StmtSeq) -> Node {
        let exits = self.exits;
        let arm = Arm { test, body: self.block(body) };
        Node::While { arm, endless: fixed && self.exits == exits }
    }

    fn for_loop(&mut self, name: &str, words: Vec<Word>, body: &ast::StmtSeq) -> Node {
        Node::For { variable: self.symbols.slot(name), words, body: self.block(body) }
    }

    fn expanding(&self, mut words: Vec<Word>, span: ast::Span) -> Statement {
        words.retain(|word| word.active || word.literal().is_some_and(|it| !it.is_ascii()));
        let at = self.place(span.start.offset());
        Statement { node: Node::Expand(words), redirects: vec![], background: false, at }
    }

    fn conditional(&mut self, expression: &ConditionalExpr) -> Vec<Word> {
        let mut words = Vec::new();
        let mut pending = vec![expression];
        while let Some(expression) = pending.pop() {
            match expression {
                ConditionalExpr::Binary(it) => pending.extend([&*it.right, &*it.left]),
                ConditionalExpr::Unary(it) => pending.push(&it.expr),
                ConditionalExpr::Parenthesized(it) => pending.push(&it.expr),
                ConditionalExpr::Word(it) | ConditionalExpr::Regex(it) => words.push(self.word(it)),
                ConditionalExpr::Pattern(it) => words.push(self.pattern(it)),
                ConditionalExpr::VarRef(it) => words.extend(self.subscript(it)),
            }
        }
        words
    }

    /// The shell words inside arithmetic, where substitutions can hide.
    pub fn arithmetic(&mut self, mut pending: Vec<&ast::ArithmeticExprNode>) -> Vec<Word> {
        use ast::ArithmeticExpr::*;
        let mut words = Vec::new();
        while let Some(node) = pending.pop() {
            match &node.kind {
                Number(_) | Variable(_) => {}
                ShellWord(word) => words.push(self.word(word)),
                Indexed { index: inner, .. }
                | Parenthesized { expression: inner }
                | Unary { expr: inner, .. }
                | Postfix { expr: inner, .. } => pending.push(inner),
                Binary { left, right, .. } => pending.extend([&**left, &**right]),
                Conditional { condition, then_expr, else_expr } => {
                    pending.extend([&**condition, &**then_expr, &**else_expr]);
                }
                Assignment { target, value, .. } => {
                    pending.push(value);
                    if let ast::ArithmeticLvalue::Indexed { index, .. } = target {
                        pending.push(index);
                    }
                }
            }
        }
        words
    }

    fn assignment(&mut self, assignment: &ast::Assignment) -> Assignment {
        let mut words = match &assignment.value {
            ast::AssignmentValue::Scalar(word) => vec![self.word(word)],
            ast::AssignmentValue::Compound(array) => {
                self.words(array.elements.iter().map(|element| match element {
                    ast::ArrayElem::Sequential(value)
                    | ast::ArrayElem::Keyed { value, .. }
                    | ast::ArrayElem::KeyedAppend { value, .. } => &value.word,
                }))
            }
        };
        // Setting one element is taken as adding one.
        let subscript = self.subscript(&assignment.target);
        let element = subscript.is_some();
        words.extend(subscript.filter(|word| word.active));
        Assignment {
            variable: self.symbols.slot(&assignment.target.name),
            words,
            array: element || matches!(assignment.value, ast::AssignmentValue::Compound(_)),
            append: element || assignment.append,
        }
    }

    fn redirect(&mut self, redirect: &ast::Redirect) -> Redirect {
        use ast::RedirectKind::*;
        let kind = match redirect.kind {
            Output | Clobber | OutputBoth => RedirectKind::Write,
            Append => RedirectKind::Append,
            Input => RedirectKind::Read,
            ReadWrite => RedirectKind::ReadWrite,
            HereDoc | HereDocStrip | HereString => RedirectKind::Text,
            DupOutput => RedirectKind::CopyOutput,
            DupInput => RedirectKind::CopyInput,
        };
        let mut word = match &redirect.target {
            ast::RedirectTarget::Word(word) => self.word(word),
            ast::RedirectTarget::Heredoc(document) => self.here_document(document),
        };
        if redirect.kind == HereString {
            word.parts.push(Part::Text("\n".to_owned()));
        }
        Redirect { descriptor: redirect.fd, kind, word }
    }
}

/// Whether `test` has the same `outcome` every time.
fn always_gives(test: &[Statement], outcome: bool) -> bool {
    let Some(Node::Simple { words, .. }) = test.last().map(|it| &it.node) else { return false };
    match words.first().and_then(Word::literal) {
        Some("true" | ":" | "sleep") => outcome,
        Some("[") => outcome && words.len() == 3 && words[1].literal().is_some(),
        name => !outcome && name == Some("false"),
    }
}
