//! Lowers functions and classes.

use std::mem;

use arbitraitor_flow::tree::{Class, Function, Node, Parameter};
use oxc_ast::ast::{self, ArrowFunctionBody, ClassElement};

use super::{Extent, Lowering};

impl Lowering {
    pub(super) fn declare_function(&mut self, it: &ast::Function) -> Node {
        let name =
            it.id.as_ref().map_or(Node::Nothing, |id| self.declare(&id.name, Extent::Function));
        Node::assign(name, self.function(it))
    }

    pub(super) fn declare_class(&mut self, it: &ast::Class) -> Node {
        let name = it.id.as_ref().map_or(Node::Nothing, |id| self.declare(&id.name, Extent::Block));
        Node::assign(name, self.class(it))
    }

    pub(super) fn function(&mut self, it: &ast::Function) -> Node {
        self.callable(&it.params, true, |this| {
            it.body.as_ref().map(|body| this.statements(&body.statements)).unwrap_or_default()
        })
    }

    pub(super) fn arrow(&mut self, it: &ast::ArrowFunctionExpression) -> Node {
        self.callable(&it.params, false, |this| match &it.body {
            ArrowFunctionBody::FunctionBody(body) => this.statements(&body.statements),
            other => vec![Node::Return(Box::new(this.optional(other.as_expression())))],
        })
    }

    pub(super) fn class(&mut self, it: &ast::Class) -> Node {
        let bases = it.heritage.iter().map(|base| self.expression(&base.expression)).collect();
        let member = |element: &ClassElement| match element {
            ClassElement::MethodDefinition(it) => (self.key(&it.key), self.function(&it.value)),
            ClassElement::PropertyDefinition(it) => {
                (self.key(&it.key), self.optional(it.value.as_ref()))
            }
            ClassElement::AccessorProperty(it) => {
                (self.key(&it.key), self.optional(it.value.as_ref()))
            }
            ClassElement::StaticBlock(it) => (Node::text(""), self.block(&it.body)),
            ClassElement::TSIndexSignature(_) => (Node::Nothing, Node::Nothing),
        };
        let members = it.body.body.iter().map(member).collect();
        Node::Class(Box::new(Class { bases, members }))
    }

    fn callable(
        &mut self,
        declared: &ast::FormalParameters,
        has_this: bool,
        body: impl FnOnce(&mut Self) -> Vec<Node>,
    ) -> Node {
        let enclosing = (mem::take(&mut self.hoisted), mem::take(&mut self.lexical));
        let mut parameters = Vec::new();
        for it in &declared.items {
            let target = self.binding(&it.pattern, Extent::Function);
            parameters.push(Parameter::One(target, self.optional(it.initializer.as_deref())));
        }
        if let Some(it) = &declared.rest {
            parameters.push(Parameter::Rest(self.binding(&it.rest.argument, Extent::Function)));
        }
        let body = body(self);
        let receiver = has_this.then(|| self.builder.symbol("this"));
        let mut locals = mem::replace(&mut self.hoisted, enclosing.0);
        locals.extend(mem::replace(&mut self.lexical, enclosing.1).into_iter().chain(receiver));
        self.builder.function(Function { parameters, receiver, locals, body })
    }
}
