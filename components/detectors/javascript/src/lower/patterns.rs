//! Lowers the left sides of declarations and assignments.

use arbitraitor_flow::tree::Node;
use oxc_ast::ast::{
    AssignmentTarget, AssignmentTargetMaybeDefault, AssignmentTargetProperty, BindingPattern,
    SimpleAssignmentTarget,
};

use super::{Extent, Lowering};

impl Lowering {
    pub(super) fn binding(&mut self, pattern: &BindingPattern, extent: Extent) -> Node {
        self.nested(pattern, |this| match pattern {
            BindingPattern::BindingIdentifier(it) => this.declare(&it.name, extent),
            BindingPattern::AssignmentPattern(it) => {
                Node::assign(this.binding(&it.left, extent), this.expression(&it.right))
            }
            BindingPattern::ArrayPattern(it) => {
                let mut items = Vec::new();
                for item in &it.elements {
                    items.push(
                        item.as_ref().map_or(Node::Nothing, |item| this.binding(item, extent)),
                    );
                }
                items.extend(
                    it.rest.iter().map(|rest| spread(this.binding(&rest.argument, extent))),
                );
                Node::List(items)
            }
            BindingPattern::ObjectPattern(it) => {
                let mut entries = Vec::new();
                for property in &it.properties {
                    entries.push((this.key(&property.key), this.binding(&property.value, extent)));
                }
                let rest = it.rest.iter().map(|rest| spread(this.binding(&rest.argument, extent)));
                entries.extend(rest.map(|rest| (Node::Nothing, rest)));
                Node::Record(entries)
            }
        })
    }

    pub(super) fn target(&mut self, target: &AssignmentTarget) -> Node {
        self.nested(target, |this| match target {
            AssignmentTarget::ArrayAssignmentTarget(it) => {
                let mut items = Vec::new();
                for item in &it.elements {
                    items.push(item.as_ref().map_or(Node::Nothing, |item| this.defaulted(item)));
                }
                items.extend(it.rest.iter().map(|rest| spread(this.target(&rest.target))));
                Node::List(items)
            }
            AssignmentTarget::ObjectAssignmentTarget(it) => {
                let mut entries: Vec<_> =
                    it.properties.iter().map(|it| this.property_target(it)).collect();
                entries.extend(
                    it.rest.iter().map(|rest| (Node::Nothing, spread(this.target(&rest.target)))),
                );
                Node::Record(entries)
            }
            other => other
                .as_simple_assignment_target()
                .map_or(Node::Nothing, |it| this.simple_target(it)),
        })
    }

    pub(super) fn simple_target(&mut self, target: &SimpleAssignmentTarget) -> Node {
        match target {
            SimpleAssignmentTarget::AssignmentTargetIdentifier(it) => self.builder.name(&it.name),
            other => other.as_member_expression().map_or(Node::Nothing, |it| self.member(it)),
        }
    }

    fn defaulted(&mut self, target: &AssignmentTargetMaybeDefault) -> Node {
        match target {
            AssignmentTargetMaybeDefault::AssignmentTargetWithDefault(it) => {
                Node::assign(self.target(&it.binding), self.expression(&it.init))
            }
            other => other.as_assignment_target().map_or(Node::Nothing, |it| self.target(it)),
        }
    }

    fn property_target(&mut self, property: &AssignmentTargetProperty) -> (Node, Node) {
        match property {
            AssignmentTargetProperty::AssignmentTargetPropertyIdentifier(it) => {
                let name = self.builder.name(&it.binding.name);
                (Node::text(&it.binding.name), Node::assign(name, self.optional(it.init.as_ref())))
            }
            AssignmentTargetProperty::AssignmentTargetPropertyProperty(it) => {
                (self.key(&it.name), self.defaulted(&it.binding))
            }
        }
    }
}

pub(super) fn spread(node: Node) -> Node {
    Node::Spread(Box::new(node))
}
