//! Lowers expressions.

use std::mem;

use arbitraitor_flow::Builder;
use arbitraitor_flow::tree::{Call, Node, Operator};
use ruff_python_ast::{self as ast, Expr};
use ruff_text_size::Ranged;

use super::Lowering;
use crate::library::library;

impl Lowering<'_> {
    pub(super) fn expression(&mut self, expression: &Expr) -> Node {
        self.nested(expression, |this| this.lower_expression(expression))
    }

    pub(super) fn expressions(&mut self, expressions: &[Expr]) -> Vec<Node> {
        expressions.iter().map(|expression| self.expression(expression)).collect()
    }

    pub(super) fn optional(&mut self, expression: Option<&Expr>) -> Node {
        expression.map_or(Node::Nothing, |expression| self.expression(expression))
    }

    /// The left side of an assignment.
    pub(super) fn target(&mut self, target: &Expr) -> Node {
        self.nested(target, |this| match target {
            Expr::Name(name) => this.bind(&name.id),
            Expr::List(ast::ExprList { elts, .. }) | Expr::Tuple(ast::ExprTuple { elts, .. }) => {
                Node::List(elts.iter().map(|item| this.target(item)).collect())
            }
            Expr::Starred(it) => Node::Spread(Box::new(this.target(&it.value))),
            other => this.lower_expression(other),
        })
    }

    fn lower_expression(&mut self, expression: &Expr) -> Node {
        match expression {
            // The parser turns look-alike letters into plain ones, as the interpreter does.
            Expr::Name(it) if !self.spelling(it).is_ascii() && library(&it.id).is_some() => {
                Node::member(
                    Node::Import("builtins".into()),
                    Node::Disguised(it.id.as_str().into()),
                )
            }
            Expr::Name(it) => self.builder.name(&it.id),
            Expr::StringLiteral(it) if it.value.is_implicit_concatenated() => {
                let piece =
                    |piece: &ast::StringLiteral| Node::literal(&piece.value, self.spelling(piece));
                Node::Template(it.value.iter().map(piece).collect())
            }
            Expr::StringLiteral(it) => Node::literal(it.value.to_str(), self.spelling(it)),
            Expr::BytesLiteral(it) => Node::literal(
                &it.value.bytes().map(char::from).collect::<String>(),
                self.spelling(it),
            ),
            Expr::NumberLiteral(it) => {
                it.value.as_int().and_then(ast::Int::as_i64).map_or(Node::Unknown, Node::Number)
            }
            Expr::BooleanLiteral(it) => Node::Bool(it.value),
            Expr::NoneLiteral(_) => Node::Nothing,
            Expr::FString(it) => {
                let mut parts = Vec::new();
                for part in &it.value {
                    match part {
                        ast::FStringPart::Literal(literal) => {
                            parts.push(Node::text(&literal.value))
                        }
                        ast::FStringPart::FString(it) => {
                            self.interpolate(it.elements.iter(), &mut parts)
                        }
                    }
                }
                Node::Template(parts)
            }
            Expr::TString(it) => {
                let mut parts = Vec::new();
                self.interpolate(it.value.elements(), &mut parts);
                Node::Template(parts)
            }
            Expr::Attribute(it) => {
                Node::member(self.expression(&it.value), self.builder.member_name(&it.attr))
            }
            Expr::Subscript(it) => match &*it.slice {
                Expr::Slice(slice) => {
                    let method =
                        Node::member(self.expression(&it.value), Node::text("__getslice__"));
                    Node::call(it.start().into(), method, self.bounds(slice))
                }
                key => Node::member(self.expression(&it.value), self.expression(key)),
            },
            Expr::Slice(it) => Node::discard(self.bounds(it)),
            Expr::Call(it) => self.call(it),
            Expr::BinOp(it) => self.chain(it),
            Expr::BoolOp(it) => Node::Branch(self.expressions(&it.values)),
            Expr::UnaryOp(it) => {
                let operator = match it.op {
                    ast::UnaryOp::USub => Operator::Subtract,
                    ast::UnaryOp::Not => Operator::Compare,
                    ast::UnaryOp::UAdd | ast::UnaryOp::Invert => Operator::Other,
                };
                Node::binary(Node::Number(0), operator, self.expression(&it.operand))
            }
            Expr::Compare(it) => {
                let operands = [&*it.left].into_iter().chain(&it.comparators);
                Node::discard(operands.map(|operand| self.expression(operand)).collect())
            }
            Expr::If(it) => {
                let test = self.expression(&it.test);
                Node::Block(vec![
                    test,
                    Node::Branch(vec![self.expression(&it.body), self.expression(&it.orelse)]),
                ])
            }
            Expr::Named(it) => Node::assign(self.target(&it.target), self.expression(&it.value)),
            Expr::Lambda(it) => self.function(it.parameters.as_deref(), false, |this| {
                vec![Node::Return(Box::new(this.expression(&it.body)))]
            }),
            Expr::List(ast::ExprList { elts, .. })
            | Expr::Tuple(ast::ExprTuple { elts, .. })
            | Expr::Set(ast::ExprSet { elts, .. }) => Node::List(self.expressions(elts)),
            Expr::Dict(it) => {
                let entry = |item: &ast::DictItem| match &item.key {
                    Some(key) => (self.expression(key), self.expression(&item.value)),
                    None => (Node::Nothing, self.spread(&item.value)),
                };
                Node::Record(it.items.iter().map(entry).collect())
            }
            Expr::ListComp(ast::ExprListComp { elt, generators, .. })
            | Expr::SetComp(ast::ExprSetComp { elt, generators, .. })
            | Expr::Generator(ast::ExprGenerator { elt, generators, .. }) => {
                self.comprehension(generators, &|this| this.expression(elt))
            }
            Expr::DictComp(it) => {
                let pairs = self.comprehension(&it.generators, &|this| {
                    Node::List(vec![this.optional(it.key.as_deref()), this.expression(&it.value)])
                });
                Node::Record(vec![(Node::Nothing, Node::Spread(Box::new(pairs)))])
            }
            Expr::Starred(it) => self.spread(&it.value),
            Expr::Await(it) => self.expression(&it.value),
            Expr::Yield(it) => {
                Node::Return(Box::new(Node::List(vec![self.optional(it.value.as_deref())])))
            }
            Expr::YieldFrom(it) => Node::Return(Box::new(self.expression(&it.value))),
            Expr::EllipsisLiteral(_) | Expr::IpyEscapeCommand(_) => Node::Unknown,
        }
    }

    fn spread(&mut self, value: &Expr) -> Node {
        Node::Spread(Box::new(self.expression(value)))
    }

    fn bounds(&mut self, slice: &ast::ExprSlice) -> Vec<Node> {
        [&slice.lower, &slice.upper, &slice.step]
            .map(|bound| self.optional(bound.as_deref()))
            .into()
    }

    fn call(&mut self, call: &ast::ExprCall) -> Node {
        let callee = self.expression(&call.func);
        let arguments = self.expressions(&call.arguments.args);
        let keyword = |keyword: &ast::Keyword| match &keyword.arg {
            Some(name) => (Node::text(name), self.expression(&keyword.value)),
            None => (Node::Nothing, self.spread(&keyword.value)),
        };
        let keywords = call.arguments.keywords.iter().map(keyword).collect();
        Node::Call(Box::new(Call { at: call.start().into(), callee, arguments, keywords }))
    }

    /// Walks down the left side in a loop, because a long sum is as deep as it is long.
    fn chain(&mut self, mut link: &ast::ExprBinOp) -> Node {
        let mut rest = vec![(operator(link.op), self.expression(&link.right))];
        while let Expr::BinOp(left) = &*link.left {
            link = left;
            rest.push((operator(link.op), self.expression(&link.right)));
        }
        rest.reverse();
        Node::Chain(Box::new(self.expression(&link.left)), rest)
    }

    fn interpolate<'a>(
        &mut self,
        elements: impl Iterator<Item = &'a ast::InterpolatedStringElement>,
        parts: &mut Vec<Node>,
    ) {
        for element in elements {
            parts.push(match element {
                ast::InterpolatedStringElement::Literal(literal) => Node::text(&literal.value),
                ast::InterpolatedStringElement::Interpolation(field) => {
                    self.nested(field, |this| {
                        let mut nodes = Vec::new();
                        if let Some(format) = &field.format_spec {
                            this.interpolate(format.elements.iter(), &mut nodes);
                        }
                        nodes.push(this.expression(&field.expression));
                        Node::Block(nodes)
                    })
                }
            });
        }
    }

    fn comprehension(
        &mut self,
        loops: &[ast::Comprehension],
        item: &dyn Fn(&mut Self) -> Node,
    ) -> Node {
        let Some((first, inner)) = loops.split_first() else { return item(self) };
        self.nested(first, |this| {
            let source = this.expression(&first.iter);
            let enclosing = mem::take(&mut this.locals);
            let target = this.target(&first.target);
            let locals = mem::replace(&mut this.locals, enclosing);
            let mut body = this.expressions(&first.ifs);
            body.push(this.comprehension(inner, item));
            // The source is evaluated outside the scope: it may use the target's name.
            let shared = "iterated value";
            let outside = Node::assign(this.bind(shared), source);
            let each = Node::each(target, this.builder.name(shared), Node::Block(body));
            Node::Block(vec![outside, Builder::scope(locals, vec![each])])
        })
    }
}

pub(super) fn operator(operator: ast::Operator) -> Operator {
    match operator {
        ast::Operator::Add => Operator::Add,
        ast::Operator::Sub => Operator::Subtract,
        ast::Operator::Mult => Operator::Multiply,
        ast::Operator::Div => Operator::Divide,
        ast::Operator::Mod => Operator::Remainder,
        ast::Operator::BitAnd => Operator::And,
        ast::Operator::BitOr => Operator::Or,
        ast::Operator::BitXor => Operator::Xor,
        _ => Operator::Other,
    }
}
