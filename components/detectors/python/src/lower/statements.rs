//! Lowers statements, functions and classes.

use std::mem;

use arbitraitor_flow::Builder;
use arbitraitor_flow::tree::{Class, Function, Node, Parameter};
use ruff_python_ast::{self as ast, Expr, Stmt};
use ruff_text_size::Ranged;

use super::Lowering;
use super::expressions::operator;

impl Lowering<'_> {
    pub(super) fn statements(&mut self, statements: &[Stmt]) -> Vec<Node> {
        statements
            .iter()
            .map(|statement| self.nested(statement, |this| this.statement(statement)))
            .collect()
    }

    /// A function whose first parameter, in a method, is its receiver.
    pub(super) fn function(
        &mut self,
        declared: Option<&ast::Parameters>,
        is_method: bool,
        body: impl FnOnce(&mut Self) -> Vec<Node>,
    ) -> Node {
        let enclosing = (mem::take(&mut self.locals), mem::take(&mut self.outer));
        let mut parameters = declared.map(|declared| self.parameters(declared)).unwrap_or_default();
        let receiver = match parameters.first() {
            Some(&Parameter::One(Node::Name(name), _)) if is_method => Some(name),
            _ => None,
        };
        parameters.drain(..usize::from(receiver.is_some()));
        let body = body(self);
        let mut locals = mem::replace(&mut self.locals, enclosing.0);
        let mut outer = mem::replace(&mut self.outer, enclosing.1);
        outer.sort_unstable();
        locals.retain(|name| outer.binary_search(name).is_err());
        self.builder.function(Function { parameters, receiver, locals, body })
    }

    fn block(&mut self, statements: &[Stmt]) -> Node {
        Node::Block(self.statements(statements))
    }

    fn statement(&mut self, statement: &Stmt) -> Node {
        match statement {
            Stmt::Expr(it) => self.expression(&it.value),
            Stmt::Return(it) => Node::Return(Box::new(self.optional(it.value.as_deref()))),
            Stmt::Assign(it) => self.assignment(&it.targets, &it.value),
            Stmt::AnnAssign(it) => {
                let annotation = self.expression(&it.annotation);
                let assignment = it
                    .value
                    .as_ref()
                    .map(|value| self.assignment(std::slice::from_ref(&it.target), value));
                Node::Block([annotation].into_iter().chain(assignment).collect())
            }
            Stmt::AugAssign(it) => {
                let (old, change) = (self.expression(&it.target), self.expression(&it.value));
                Node::assign(self.target(&it.target), Node::binary(old, operator(it.op), change))
            }
            Stmt::FunctionDef(it) => Node::assign(self.bind(&it.name), self.definition(it, false)),
            Stmt::ClassDef(it) => Node::assign(self.bind(&it.name), self.class(it)),
            Stmt::Import(it) => {
                Node::Block(it.names.iter().map(|alias| self.import(alias)).collect())
            }
            Stmt::ImportFrom(it) => {
                Node::Block(it.names.iter().map(|alias| self.import_from(it, alias)).collect())
            }
            Stmt::If(it) => {
                let mut arms =
                    vec![Node::Block(vec![self.expression(&it.test), self.block(&it.body)])];
                for clause in &it.elif_else_clauses {
                    arms.push(Node::Block(vec![
                        self.optional(clause.test.as_ref()),
                        self.block(&clause.body),
                    ]));
                }
                Node::Branch(arms)
            }
            Stmt::For(it) => {
                let each = Node::each(
                    self.target(&it.target),
                    self.expression(&it.iter),
                    self.block(&it.body),
                );
                Node::Block(vec![each, self.block(&it.orelse)])
            }
            Stmt::While(it) => {
                let repeat = Node::repeat(self.expression(&it.test), self.statements(&it.body));
                Node::Block(vec![repeat, self.block(&it.orelse)])
            }
            Stmt::With(it) => {
                let mut nodes = Vec::new();
                for item in &it.items {
                    let target =
                        item.optional_vars.as_ref().map_or(Node::Nothing, |name| self.target(name));
                    nodes.push(Node::assign(target, self.expression(&item.context_expr)));
                }
                nodes.push(self.block(&it.body));
                Node::Block(nodes)
            }
            Stmt::Try(it) => {
                let body = self.block(&it.body);
                let handlers = it.handlers.iter().map(|handler| self.handler(handler)).collect();
                Node::Block(vec![
                    body,
                    Node::Branch(handlers),
                    self.block(&it.orelse),
                    self.block(&it.finalbody),
                ])
            }
            Stmt::Match(it) => {
                let subject = self.expression(&it.subject);
                let case = |case: &ast::MatchCase| {
                    Node::Block(vec![self.optional(case.guard.as_deref()), self.block(&case.body)])
                };
                Node::Block(vec![subject, Node::Branch(it.cases.iter().map(case).collect())])
            }
            Stmt::Raise(it) => Node::Block(vec![
                self.optional(it.exc.as_deref()),
                self.optional(it.cause.as_deref()),
            ]),
            Stmt::Assert(it) => {
                Node::Block(vec![self.expression(&it.test), self.optional(it.msg.as_deref())])
            }
            Stmt::Delete(it) => Node::Block(self.expressions(&it.targets)),
            Stmt::TypeAlias(it) => self.expression(&it.value),
            Stmt::Global(ast::StmtGlobal { names, .. })
            | Stmt::Nonlocal(ast::StmtNonlocal { names, .. }) => {
                self.outer.extend(names.iter().map(|name| self.builder.symbol(name)));
                Node::Nothing
            }
            Stmt::Pass(_) | Stmt::Break(_) | Stmt::Continue(_) | Stmt::IpyEscapeCommand(_) => {
                Node::Nothing
            }
        }
    }

    fn assignment(&mut self, targets: &[Expr], value: &Expr) -> Node {
        let value = self.expression(value);
        if let [target] = targets {
            let assignment = Node::assign(self.target(target), value);
            return Node::At(target.start().into(), Box::new(assignment));
        }
        // No identifier has this name.
        let shared = "assigned value";
        let mut nodes = vec![Node::assign(self.bind(shared), value)];
        for target in targets {
            nodes.push(Node::assign(self.target(target), self.builder.name(shared)));
        }
        Node::Block(nodes)
    }

    fn handler(&mut self, handler: &ast::ExceptHandler) -> Node {
        let ast::ExceptHandler::ExceptHandler(handler) = handler;
        let name = handler.name.as_ref().map_or(Node::Nothing, |name| self.bind(name));
        let caught = Node::discard(vec![self.optional(handler.type_.as_deref())]);
        Node::Block(vec![Node::assign(name, caught), self.block(&handler.body)])
    }

    fn import(&mut self, alias: &ast::Alias) -> Node {
        let package = alias.name.split('.').next().unwrap_or_default();
        let (name, path) =
            alias.asname.as_ref().map_or((package, package), |name| (name, &alias.name));
        Node::assign(self.bind(name), Node::Import(path.into()))
    }

    fn import_from(&mut self, import: &ast::StmtImportFrom, alias: &ast::Alias) -> Node {
        let module = import.module.as_deref().filter(|_| import.level == 0).unwrap_or(".");
        if alias.name.as_str() == "*" {
            return Node::ImportAll(module.into());
        }
        let name = self.bind(alias.asname.as_ref().unwrap_or(&alias.name));
        Node::assign(name, Node::Import(format!("{module}.{}", alias.name).into()))
    }

    fn parameters(&mut self, declared: &ast::Parameters) -> Vec<Parameter> {
        let one = |this: &mut Self, it: &ast::ParameterWithDefault| {
            Parameter::One(this.bind(&it.parameter.name), this.optional(it.default.as_deref()))
        };
        let mut parameters = Vec::new();
        parameters
            .extend(declared.posonlyargs.iter().chain(&declared.args).map(|it| one(self, it)));
        parameters.extend(declared.vararg.iter().map(|it| Parameter::Rest(self.bind(&it.name))));
        parameters.extend(declared.kwonlyargs.iter().map(|it| one(self, it)));
        parameters.extend(declared.kwarg.iter().map(|it| Parameter::Keywords(self.bind(&it.name))));
        parameters
    }

    /// Decorators and annotations are evaluated, and the function is taken to stay what it is.
    fn definition(&mut self, it: &ast::StmtFunctionDef, in_class: bool) -> Node {
        let is_static = |decorator: &ast::Decorator| matches!(&decorator.expression, Expr::Name(name) if name.id == "staticmethod");
        let is_method = in_class && !it.decorator_list.iter().any(is_static);
        let annotations = it.parameters.iter().filter_map(|parameter| parameter.annotation());
        let mut nodes = self.decorators(&it.decorator_list);
        nodes.extend(
            annotations.chain(it.returns.as_deref()).map(|annotation| self.expression(annotation)),
        );
        nodes
            .push(self.function(Some(&it.parameters), is_method, |this| this.statements(&it.body)));
        Node::Block(nodes)
    }

    fn decorators(&mut self, decorators: &[ast::Decorator]) -> Vec<Node> {
        let call = |it: &ast::Decorator| {
            Node::call(it.start().into(), self.expression(&it.expression), vec![Node::Unknown])
        };
        decorators.iter().map(call).collect()
    }

    fn class(&mut self, it: &ast::StmtClassDef) -> Node {
        let mut nodes = self.decorators(&it.decorator_list);
        let mut bases = self.expressions(it.bases());
        bases.extend(it.keywords().iter().map(|keyword| self.expression(&keyword.value)));
        let enclosing = mem::take(&mut self.locals);
        let mut members = Vec::new();
        for statement in &it.body {
            let name = match statement {
                Stmt::FunctionDef(method) => Some(method.name.as_str()),
                Stmt::Assign(it) => {
                    it.targets.first().and_then(Expr::as_name_expr).map(|name| name.id.as_str())
                }
                Stmt::AnnAssign(it) => it.target.as_name_expr().map(|name| name.id.as_str()),
                _ => None,
            };
            let value = self.nested(statement, |this| match statement {
                // A method's name is not a variable to the other methods.
                Stmt::FunctionDef(method) => this.definition(method, true),
                other => this.statement(other),
            });
            members.push((self.builder.member_name(name.unwrap_or_default()), value));
        }
        nodes.push(Node::Class(Box::new(Class { bases, members })));
        Builder::scope(mem::replace(&mut self.locals, enclosing), nodes)
    }
}
