//! Lowers statements.

use arbitraitor_flow::tree::Node;
use oxc_ast::ast::{
    BinaryOperator, BindingPattern, Declaration, ExportDefaultDeclarationKind, Expression,
    ForStatement, ForStatementInit, ForStatementLeft, IfStatement, ImportDeclaration,
    ImportDeclarationSpecifier, Statement, TryStatement, UpdateOperator, VariableDeclaration,
};

use super::{Extent, Lowering};

impl Lowering {
    /// Imports and function declarations come first, as they do when the program runs.
    pub(super) fn statements(&mut self, statements: &[Statement]) -> Vec<Node> {
        let (early, late): (Vec<_>, Vec<_>) =
            statements.iter().partition(|statement| match statement {
                Statement::ExportDeclaration(it) => {
                    matches!(it.declaration, Declaration::FunctionDeclaration(_))
                }
                other => matches!(
                    other,
                    Statement::FunctionDeclaration(_) | Statement::ImportDeclaration(_)
                ),
            });
        early.into_iter().chain(late).map(|statement| self.statement(statement)).collect()
    }

    pub(super) fn block(&mut self, statements: &[Statement]) -> Node {
        self.scoped(|this| this.statements(statements))
    }

    fn statement(&mut self, statement: &Statement) -> Node {
        self.nested(statement, |this| this.lower_statement(statement))
    }

    fn lower_statement(&mut self, statement: &Statement) -> Node {
        match statement {
            Statement::ExpressionStatement(it) => self.expression(&it.expression),
            Statement::BlockStatement(it) => self.block(&it.body),
            Statement::ReturnStatement(it) => {
                Node::Return(Box::new(self.optional(it.argument.as_ref())))
            }
            Statement::ThrowStatement(it) => Node::discard(vec![self.expression(&it.argument)]),
            Statement::IfStatement(it) => self.conditions(it),
            Statement::ForStatement(it) => self.scoped(|this| this.counted(it)),
            Statement::ForInStatement(it) => self.each(&it.left, &it.right, &it.body),
            Statement::ForOfStatement(it) => self.each(&it.left, &it.right, &it.body),
            Statement::WhileStatement(it) => self.repeat(Some(&it.test), &it.body, None),
            Statement::DoWhileStatement(it) => self.repeat(Some(&it.test), &it.body, None),
            Statement::SwitchStatement(it) => self.scoped(|this| {
                let mut arms = Vec::new();
                for case in &it.cases {
                    let test = this.optional(case.test.as_ref());
                    arms.push(Node::Block(vec![
                        test,
                        Node::Block(this.statements(&case.consequent)),
                    ]));
                }
                vec![this.expression(&it.discriminant), Node::Branch(arms)]
            }),
            Statement::TryStatement(it) => self.attempt(it),
            Statement::LabeledStatement(it) => self.statement(&it.body),
            Statement::WithStatement(it) => {
                Node::Block(vec![self.expression(&it.object), self.statement(&it.body)])
            }
            Statement::ImportDeclaration(it) => self.import(it),
            Statement::ExportDeclaration(it) => self.declaration(&it.declaration),
            Statement::ExportDefaultDeclaration(it) => match &it.declaration {
                ExportDefaultDeclarationKind::FunctionDeclaration(it) => self.declare_function(it),
                ExportDefaultDeclarationKind::ClassDeclaration(it) => self.declare_class(it),
                other => self.optional(other.as_expression()),
            },
            other => other.as_declaration().map_or(Node::Nothing, |it| self.declaration(it)),
        }
    }

    fn declaration(&mut self, declaration: &Declaration) -> Node {
        match declaration {
            Declaration::VariableDeclaration(it) => self.variables(it),
            Declaration::FunctionDeclaration(it) => self.declare_function(it),
            Declaration::ClassDeclaration(it) => self.declare_class(it),
            _ => Node::Nothing,
        }
    }

    fn variables(&mut self, declaration: &VariableDeclaration) -> Node {
        let mut nodes = Vec::new();
        for declarator in &declaration.declarations {
            let target = self.binding(&declarator.id, extent(declaration));
            if let Some(value) = &declarator.init {
                nodes.push(Node::assign(target, self.expression(value)));
            }
        }
        Node::Block(nodes)
    }

    /// Follows `else if` in a loop, so that a long chain is not a deep tree.
    fn conditions(&mut self, mut it: &IfStatement) -> Node {
        let first = self.expression(&it.test);
        let mut arms = vec![self.statement(&it.consequent)];
        while let Some(alternate) = &it.alternate {
            let Statement::IfStatement(next) = alternate else {
                arms.push(self.statement(alternate));
                break;
            };
            arms.push(Node::Block(vec![
                self.expression(&next.test),
                self.statement(&next.consequent),
            ]));
            it = next;
        }
        Node::Block(vec![first, Node::Branch(arms)])
    }

    fn counted(&mut self, it: &ForStatement) -> Vec<Node> {
        let start = match &it.init {
            Some(ForStatementInit::VariableDeclaration(declaration)) => self.variables(declaration),
            other => self.optional(other.as_ref().and_then(ForStatementInit::as_expression)),
        };
        let Some((counter, end)) = counter(it) else {
            return vec![start, self.repeat(it.test.as_ref(), &it.body, it.update.as_ref())];
        };
        let bounds = vec![self.builder.name(counter), self.expression(end)];
        let range = Node::call(it.span.start, Node::Import("Array.range".into()), bounds);
        let body = Node::Block(vec![self.statement(&it.body), self.optional(it.update.as_ref())]);
        vec![start, Node::each(self.builder.name(counter), range, body)]
    }

    fn repeat(
        &mut self,
        test: Option<&Expression>,
        body: &Statement,
        update: Option<&Expression>,
    ) -> Node {
        let test = test.map_or(Node::Bool(true), |test| self.expression(test));
        let mut nodes = match self.statement(body) {
            Node::Block(nodes) => nodes,
            other => vec![other],
        };
        nodes.extend(update.map(|update| self.expression(update)));
        Node::repeat(test, nodes)
    }

    fn each(&mut self, left: &ForStatementLeft, source: &Expression, body: &Statement) -> Node {
        self.scoped(|this| {
            let target = match left {
                ForStatementLeft::VariableDeclaration(it) => {
                    it.declarations.first().map(|first| this.binding(&first.id, extent(it)))
                }
                other => other.as_assignment_target().map(|target| this.target(target)),
            };
            vec![Node::each(
                target.unwrap_or(Node::Nothing),
                this.expression(source),
                this.statement(body),
            )]
        })
    }

    fn attempt(&mut self, it: &TryStatement) -> Node {
        let mut nodes = vec![self.block(&it.block.body)];
        if let Some(handler) = &it.handler {
            nodes.push(Node::Branch(vec![self.scoped(|this| {
                let caught =
                    handler.param.as_ref().map(|it| this.binding(&it.pattern, Extent::Block));
                let caught = Node::assign(caught.unwrap_or(Node::Nothing), Node::Unknown);
                vec![caught, this.block(&handler.body.body)]
            })]));
        }
        nodes.extend(it.finalizer.as_ref().map(|finalizer| self.block(&finalizer.body)));
        Node::Block(nodes)
    }

    fn import(&mut self, it: &ImportDeclaration) -> Node {
        let library = || {
            Node::call(
                it.span.start,
                Node::Import("require".into()),
                vec![Node::text(&it.source.value)],
            )
        };
        // No identifier has this name.
        let shared = "imported module";
        let mut nodes = vec![Node::assign(self.builder.name(shared), library())];
        for specifier in it.specifiers.iter().flatten() {
            let mut value = self.builder.name(shared);
            if let ImportDeclarationSpecifier::ImportSpecifier(named) = specifier {
                value = Node::member(value, Node::text(&named.imported.name()));
            }
            nodes.push(Node::assign(self.declare(&specifier.local().name, Extent::Block), value));
        }
        Node::Block(nodes)
    }
}

fn extent(declaration: &VariableDeclaration) -> Extent {
    if declaration.kind.is_var() { Extent::Function } else { Extent::Block }
}

/// The variable and the end of `for (let i = start; i < end; i++)`.
fn counter<'s, 'a>(it: &'s ForStatement<'a>) -> Option<(&'s str, &'s Expression<'a>)> {
    let ForStatementInit::VariableDeclaration(start) = it.init.as_ref()? else { return None };
    let BindingPattern::BindingIdentifier(name) = &start.declarations.first()?.id else {
        return None;
    };
    let Expression::BinaryExpression(test) = it.test.as_ref()? else { return None };
    let Expression::UpdateExpression(update) = it.update.as_ref()? else { return None };
    let counts = test.operator == BinaryOperator::LessThan
        && test.left.is_specific_id(&name.name)
        && update.operator == UpdateOperator::Increment;
    counts.then_some((name.name.as_str(), &test.right))
}
