//! Lowers expressions.

use arbitraitor_flow::tree::{Node, Operator};
use oxc_ast::ast::{
    Argument, ArrayExpressionElement, AssignmentExpression, BinaryOperator, ChainElement,
    ConditionalExpression, Expression, MemberExpression, ObjectPropertyKind, PropertyKey,
    TemplateLiteral, UnaryExpression, UnaryOperator,
};

use super::Lowering;
use super::patterns::spread;
use crate::library::library;

impl Lowering {
    pub(super) fn expression(&mut self, expression: &Expression) -> Node {
        self.nested(expression, |this| this.lower_expression(expression))
    }

    pub(super) fn optional(&mut self, expression: Option<&Expression>) -> Node {
        expression.map_or(Node::Nothing, |expression| self.expression(expression))
    }

    pub(super) fn member(&mut self, member: &MemberExpression) -> Node {
        let owner = self.expression(member.object());
        let key = match member {
            MemberExpression::ComputedMemberExpression(it) => self.expression(&it.expression),
            MemberExpression::StaticMemberExpression(it) => {
                self.builder.member_name(&it.property.name)
            }
            MemberExpression::PrivateFieldExpression(it) => Node::text(&it.field.name),
        };
        Node::member(owner, key)
    }

    pub(super) fn key(&mut self, key: &PropertyKey) -> Node {
        match key {
            PropertyKey::StaticIdentifier(it) => self.builder.member_name(&it.name),
            PropertyKey::PrivateIdentifier(it) => Node::text(&it.name),
            other => self.optional(other.as_expression()),
        }
    }

    fn lower_expression(&mut self, expression: &Expression) -> Node {
        match expression {
            Expression::Identifier(it) if it.name == "undefined" => Node::Nothing,
            // The parser undoes escapes in names.
            Expression::Identifier(it)
                if it.span.size() as usize > it.name.len() && library(&it.name).is_some() =>
            {
                Node::member(
                    Node::Import("globalThis".into()),
                    Node::Disguised(it.name.as_str().into()),
                )
            }
            Expression::Identifier(it) => self.builder.name(&it.name),
            Expression::ThisExpression(_) => self.builder.name("this"),
            Expression::StringLiteral(it) => {
                Node::literal(&it.value, it.raw.as_deref().unwrap_or_default())
            }
            Expression::NumericLiteral(it) if it.value.fract() == 0.0 => {
                Node::Number(it.value as i64)
            }
            Expression::BooleanLiteral(it) => Node::Bool(it.value),
            Expression::NullLiteral(_) => Node::Nothing,
            // A pattern with no operators in it matches its own text.
            Expression::RegExpLiteral(it)
                if !it.regex.pattern.text.contains(|c| r"\^$.|?*+([{".contains(c)) =>
            {
                Node::text(&it.regex.pattern.text)
            }
            Expression::TemplateLiteral(it) => self.template(it),
            Expression::TaggedTemplateExpression(it) => {
                Node::call(it.span.start, self.expression(&it.tag), vec![self.template(&it.quasi)])
            }
            Expression::CallExpression(it) => self.call(it.span.start, &it.callee, &it.arguments),
            Expression::NewExpression(it) => self.call(it.span.start, &it.callee, &it.arguments),
            Expression::ImportExpression(it) => {
                let arguments =
                    vec![self.expression(&it.source), self.optional(it.options.as_ref())];
                Node::call(it.span.start, Node::Import("require".into()), arguments)
            }
            Expression::ChainExpression(it) => match &it.expression {
                ChainElement::CallExpression(it) => {
                    self.call(it.span.start, &it.callee, &it.arguments)
                }
                other => other.as_member_expression().map_or(Node::Unknown, |it| self.member(it)),
            },
            Expression::ArrayExpression(it) => {
                let item = |item: &ArrayExpressionElement| match item {
                    ArrayExpressionElement::SpreadElement(it) => {
                        spread(self.expression(&it.argument))
                    }
                    other => self.optional(other.as_expression()),
                };
                Node::List(it.elements.iter().map(item).collect())
            }
            Expression::ObjectExpression(it) => {
                let entry = |property: &ObjectPropertyKind| match property {
                    ObjectPropertyKind::ObjectProperty(it) => {
                        (self.key(&it.key), self.expression(&it.value))
                    }
                    ObjectPropertyKind::SpreadProperty(it) => {
                        (Node::Nothing, spread(self.expression(&it.argument)))
                    }
                };
                Node::Record(it.properties.iter().map(entry).collect())
            }
            Expression::FunctionExpression(it) => self.function(it),
            Expression::ArrowFunctionExpression(it) => self.arrow(it),
            Expression::ClassExpression(it) => self.class(it),
            Expression::AssignmentExpression(it) => self.assignment(it),
            Expression::UpdateExpression(it) => {
                Node::assign(self.simple_target(&it.argument), Node::Unknown)
            }
            Expression::BinaryExpression(_) | Expression::LogicalExpression(_) => {
                self.chain(expression)
            }
            Expression::UnaryExpression(it) => self.unary(it),
            Expression::ConditionalExpression(it) => self.conditional(it),
            Expression::SequenceExpression(it) => {
                Node::Block(it.expressions.iter().map(|part| self.expression(part)).collect())
            }
            Expression::AwaitExpression(it) => self.expression(&it.argument),
            // Compilers turn `await` into `yield`.
            Expression::YieldExpression(it) => self.optional(it.argument.as_ref()),
            Expression::PrivateInExpression(it) => Node::discard(vec![self.expression(&it.right)]),
            other => other.as_member_expression().map_or(Node::Unknown, |it| self.member(it)),
        }
    }

    fn call(&mut self, at: u32, callee: &Expression, arguments: &[Argument]) -> Node {
        let callee = self.expression(callee);
        let argument = |argument: &Argument| match argument {
            Argument::SpreadElement(it) => spread(self.expression(&it.argument)),
            other => self.optional(other.as_expression()),
        };
        Node::call(at, callee, arguments.iter().map(argument).collect())
    }

    fn template(&mut self, it: &TemplateLiteral) -> Node {
        let mut parts = Vec::new();
        for (index, literal) in it.quasis.iter().enumerate() {
            let raw = &literal.value.raw;
            parts.push(Node::literal(literal.value.cooked.as_ref().unwrap_or(raw), raw));
            parts.extend(it.expressions.get(index).map(|field| self.expression(field)));
        }
        Node::Template(parts)
    }

    fn assignment(&mut self, it: &AssignmentExpression) -> Node {
        let value = self.expression(&it.right);
        if it.operator.is_assign() {
            return Node::At(it.span.start, Box::new(Node::assign(self.target(&it.left), value)));
        }
        let operator = it.operator.to_binary_operator().map_or(Operator::Either, operator);
        // Lowering a target twice would double at each level if it held assignments of its own.
        let old = match it.left.as_member_expression() {
            Some(member) if !is_plain(member) => Node::Unknown,
            _ => self.target(&it.left),
        };
        Node::assign(self.target(&it.left), Node::binary(old, operator, value))
    }

    /// Walks down the left side in a loop, because a long sum is as deep as it is long.
    fn chain(&mut self, mut left: &Expression) -> Node {
        let mut rest = Vec::new();
        loop {
            left = match left {
                Expression::BinaryExpression(it) => {
                    rest.push((operator(it.operator), self.expression(&it.right)));
                    &it.left
                }
                Expression::LogicalExpression(it) => {
                    rest.push((Operator::Either, Node::Branch(vec![self.expression(&it.right)])));
                    &it.left
                }
                _ => break,
            };
        }
        rest.reverse();
        Node::Chain(Box::new(self.expression(left)), rest)
    }

    fn unary(&mut self, it: &UnaryExpression) -> Node {
        match (it.operator, self.expression(&it.argument)) {
            // Minifiers write `!0` and `!1`.
            (UnaryOperator::LogicalNot, Node::Number(number)) => Node::Bool(number == 0),
            (UnaryOperator::UnaryNegation, value) => {
                Node::binary(Node::Number(0), Operator::Subtract, value)
            }
            (UnaryOperator::Void, value) => Node::Block(vec![value, Node::Nothing]),
            (_, value) => Node::discard(vec![value]),
        }
    }

    fn conditional(&mut self, mut it: &ConditionalExpression) -> Node {
        let mut arms = Vec::new();
        loop {
            arms.push(Node::Block(vec![
                self.expression(&it.test),
                self.expression(&it.consequent),
            ]));
            match &it.alternate {
                Expression::ConditionalExpression(next) => it = next,
                last => {
                    arms.push(self.expression(last));
                    return Node::Branch(arms);
                }
            }
        }
    }
}

/// `a.b`, `this.b` or `a[b]`.
fn is_plain(member: &MemberExpression) -> bool {
    let is_name =
        |it: &Expression| matches!(it, Expression::Identifier(_) | Expression::ThisExpression(_));
    match member {
        MemberExpression::ComputedMemberExpression(it) => {
            is_name(&it.object) && is_name(&it.expression)
        }
        other => is_name(other.object()),
    }
}

fn operator(operator: BinaryOperator) -> Operator {
    match operator {
        BinaryOperator::Addition => Operator::Add,
        BinaryOperator::Subtraction => Operator::Subtract,
        BinaryOperator::Multiplication => Operator::Multiply,
        BinaryOperator::Remainder => Operator::Remainder,
        BinaryOperator::BitwiseAnd => Operator::And,
        BinaryOperator::BitwiseXOR => Operator::Xor,
        _ if operator.is_equality() || operator.is_compare() || operator.is_relational() => {
            Operator::Compare
        }
        _ => Operator::Other,
    }
}
