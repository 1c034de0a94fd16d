//! Functions, classes, parameters, attributes and type names.

use super::lexer::{Parser, is_name};
use super::{Kind, Node, Parameter};

impl Parser<'_> {
    pub fn function(&mut self) -> Kind {
        let name = self.take_while(|c| !matches!(c, ' ' | '\n' | '(' | '{')).to_lowercase();
        let name = name.rsplit(':').next().unwrap_or_default().to_owned();
        self.skip_lines();
        let parameters = if self.peek() == '(' { self.parameters() } else { Vec::new() };
        Kind::Function(name, self.block(parameters))
    }

    /// A class becomes its methods and its properties' initial values.
    pub fn class(&mut self) -> Kind {
        self.take_while(|c| c != '{');
        self.expect("{", "a class has no body");
        let mut members = Vec::new();
        loop {
            self.skip_separators();
            if self.eat("}") {
                break;
            } else if self.at_attribute() {
                members.extend(self.attribute());
            } else if self.peek() == '[' {
                self.type_name();
            } else if self.at_variable() {
                self.variable();
                members.extend(self.initial_value());
            } else if !is_name(self.peek()) {
                self.fail("a class has an unknown member");
                break;
            } else if !self.eat_keyword("static") && !self.eat_keyword("hidden") {
                self.method(&mut members);
            }
        }
        Kind::Sequence(members)
    }

    /// A list of parameters, with its parentheses.
    pub fn parameters(&mut self) -> Vec<Parameter> {
        let mut found = Vec::new();
        let mut is_switch = false;
        self.expect("(", "a parameter list is missing");
        loop {
            self.skip_lines();
            if self.at_attribute() {
                // Validation attributes hold code. An unnamed parameter gets it evaluated.
                let blocks = self.attribute().into_iter();
                let blocks = blocks.filter(|node| matches!(node.kind, Kind::Block(_)));
                found.extend(blocks.map(|block| Parameter {
                    name: String::new(),
                    is_switch: true,
                    default: Some(block),
                }));
            } else if self.peek() == '[' {
                is_switch = self.type_name() == "switch";
            } else if self.at_variable() {
                let name = self.variable();
                found.push(Parameter { name, is_switch, default: self.initial_value() });
                is_switch = false;
            } else if !self.eat(",") {
                self.expect(")", "a parameter list is not closed");
                return found;
            }
        }
    }

    pub fn at_attribute(&self) -> bool {
        if self.peek() != '[' {
            return false;
        }
        let name = self.rest()[1..].chars().take(120);
        name.into_iter().find(|&c| !is_name(c) && c != '.' && c != ' ') == Some('(')
    }

    /// Takes `[Name(value, Key = value)]`, and returns the values.
    pub fn attribute(&mut self) -> Vec<Node> {
        self.take_while(|c| c != '(');
        self.bump();
        let mut values = Vec::new();
        loop {
            self.skip_lines();
            if self.peek().is_alphabetic() {
                self.take_while(is_name);
                values.extend(self.initial_value());
            } else if self.peek() != ')' {
                values.push(self.expression(false));
            }
            self.skip_lines();
            if !self.eat(",") {
                break;
            }
        }
        self.expect(")", "an attribute is not closed");
        self.expect("]", "an attribute is not closed");
        values
    }

    /// Takes `[System.Name[Argument]]`, and returns `name[argument]`.
    pub fn type_name(&mut self) -> String {
        self.bump();
        let mut name = String::new();
        let mut open = 1;
        loop {
            match self.peek() {
                '[' => open += 1,
                ']' => open -= 1,
                c if is_name(c) || ".,+`= -".contains(c) => {}
                _ => {
                    self.fail("a type's name is not closed");
                    break;
                }
            }
            let c = self.bump();
            if open == 0 {
                break;
            }
            name.push(c.to_ascii_lowercase());
        }
        name.trim().trim_start_matches("system.").to_owned()
    }

    fn method(&mut self, members: &mut Vec<Node>) {
        let at = self.position;
        let name = format!("::{}", self.take_while(is_name).to_lowercase());
        let parameters = self.parameters();
        self.skip_lines();
        if self.eat(":") && self.eat_keyword("base") {
            members.push(self.parenthesized());
        }
        let body = self.block(parameters);
        members.push(self.node(at, Kind::Function(name, body)));
    }

    fn initial_value(&mut self) -> Option<Node> {
        self.skip_lines();
        self.eat("=").then(|| self.expression(false))
    }
}
