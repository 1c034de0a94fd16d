//! Lowers a syntax tree into the shared tree.

mod expressions;
mod functions;
mod patterns;
mod statements;

use arbitraitor_flow::Builder;
use arbitraitor_flow::tree::{Node, Program, Symbol};
use oxc_span::GetSpan;

/// Lowers a script or a module.
pub fn lower(builder: Builder, program: &oxc_ast::ast::Program) -> Program {
    let mut lowering = Lowering { builder, hoisted: Vec::new(), lexical: Vec::new() };
    // Top-level names are globals, so that one declared without a value keeps any built-in meaning.
    let body = lowering.statements(&program.body);
    lowering.builder.finish(body)
}

struct Lowering {
    builder: Builder,
    /// The names that belong to the current function.
    hoisted: Vec<Symbol>,
    /// The names that belong to the current block.
    lexical: Vec<Symbol>,
}

/// What a declared name belongs to.
#[derive(Clone, Copy)]
enum Extent {
    Function,
    Block,
}

impl Lowering {
    fn declare(&mut self, name: &str, extent: Extent) -> Node {
        let symbol = self.builder.symbol(name);
        match extent {
            Extent::Function => self.hoisted.push(symbol),
            Extent::Block => self.lexical.push(symbol),
        }
        Node::Name(symbol)
    }

    /// A block with the names that `lower` declares.
    fn scoped(&mut self, lower: impl FnOnce(&mut Self) -> Vec<Node>) -> Node {
        let enclosing = std::mem::take(&mut self.lexical);
        let body = lower(self);
        Builder::scope(std::mem::replace(&mut self.lexical, enclosing), body)
    }

    /// Lowers one level down, unless that is too deep.
    fn nested(&mut self, node: &impl GetSpan, lower: impl FnOnce(&mut Self) -> Node) -> Node {
        if !self.builder.enter(node.span().start) {
            return Node::Unknown;
        }
        let lowered = lower(self);
        self.builder.leave();
        lowered
    }
}
