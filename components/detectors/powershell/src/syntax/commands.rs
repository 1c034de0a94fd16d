//! Pipelines, assignments, commands and their arguments.

use super::lexer::{Parser, is_name};
use super::{Argument, Kind, Node};

impl Parser<'_> {
    /// Pipelines joined by `&&` or `||`.
    pub fn pipelines(&mut self) -> Kind {
        let mut found = vec![self.pipeline()];
        while self.eat("&&") || self.eat("||") {
            self.skip_lines();
            found.push(self.pipeline());
        }
        self.eat("&");
        if found.len() == 1 { found.remove(0).kind } else { Kind::Sequence(found) }
    }

    pub fn at_command_end(&self) -> bool {
        matches!(self.peek(), '\0' | '\n' | ';' | '|' | '&' | ')' | '}')
    }

    /// One value in a command's arguments.
    pub fn argument(&mut self) -> Node {
        self.nested(|parser| {
            let first = parser.peek();
            let is_word = match first {
                '(' | '{' | '\'' | '"' => false,
                '@' => !matches!(parser.peek_at(1), '(' | '{' | '\'' | '"'),
                _ => !parser.at_variable() && !parser.sees("$("),
            };
            if is_word {
                return parser.bare_word(None);
            }
            let value = parser.accesses();
            if first == '$' && !parser.at_word_end() && parser.peek() != '>' {
                parser.bare_word(Some(value))
            } else {
                value.kind
            }
        })
    }

    fn pipeline(&mut self) -> Node {
        let at = self.position;
        let mut stages = Vec::new();
        loop {
            let mut files = Vec::new();
            let mut stage = if self.at_expression() {
                let value = self.expression(true);
                if let Some(operator) = self.assignment_operator() {
                    self.skip_lines();
                    let assigned = Box::new(self.statement());
                    return self.node(at, Kind::Assign(Box::new(value), operator, assigned));
                }
                while self.redirection(&mut files) {
                    self.skip_space();
                }
                if !self.at_command_end() {
                    self.fail("a word follows an expression");
                }
                value
            } else {
                self.command(&mut files)
            };
            if !files.is_empty() {
                let files = self.node(at, Kind::Array(files));
                stage = self.node(at, Kind::Redirect(Box::new(stage), Box::new(files)));
            }
            stages.push(stage);
            if !self.eat_pipe() {
                break;
            }
        }
        if stages.len() == 1 { stages.remove(0) } else { self.node(at, Kind::Pipeline(stages)) }
    }

    /// A pipe may also start the next line.
    fn eat_pipe(&mut self) -> bool {
        let start = self.position;
        self.skip_lines();
        let found = !self.sees("||") && self.eat("|");
        if found {
            self.skip_lines();
        } else {
            self.position = start;
        }
        found
    }

    fn at_expression(&self) -> bool {
        match self.peek() {
            '$' | '(' | '@' | '\'' | '"' | '[' | '{' | '!' | ',' | '+' | '-' => true,
            '0'..='9' | '.' => self.peek_number().is_some(),
            _ => false,
        }
    }

    fn assignment_operator(&mut self) -> Option<Option<char>> {
        if self.eat("=") || self.eat("??=") {
            return Some(None);
        }
        let operator = self.peek();
        ("+-*/%".contains(operator) && self.peek_at(1) == '=').then(|| {
            self.bump();
            self.bump();
            Some(operator)
        })
    }

    fn command(&mut self, files: &mut Vec<Node>) -> Node {
        let at = self.position;
        if self.peek() == '&' || (self.peek() == '.' && " $('\"{".contains(self.peek_at(1))) {
            self.bump();
            self.skip_space();
        }
        if self.at_command_end() {
            self.fail("a command is missing");
            return self.empty();
        }
        let name = self.argument();
        let mut arguments = Vec::new();
        loop {
            self.skip_space();
            if self.at_command_end() {
                return self.node(at, Kind::Command(Box::new(name), arguments));
            } else if self.eat("--%") {
                for word in self.take_while(|c| c != '\n' && c != '|').split_whitespace() {
                    let word = Kind::Text(word.trim_matches('"').to_owned());
                    arguments.push(Argument::Plain(self.node(at, word)));
                }
            } else if self.peek() == '@' && is_name(self.peek_at(1)) {
                arguments.push(Argument::Splat(self.variable()));
            } else if let Some(named) = self.named_argument() {
                arguments.push(named);
            } else if !self.eat(",") && !self.redirection(files) {
                arguments.push(Argument::Plain(self.argument_list()));
            }
        }
    }

    fn named_argument(&mut self) -> Option<Argument> {
        let start = self.position;
        if !self.peek_at(1).is_alphabetic() || !self.eat("-") {
            return None;
        }
        let name = self.take_while(is_name).to_owned();
        if self.eat(":") {
            self.skip_space();
            Some(Argument::Named(name, Some(self.argument_list())))
        } else if self.at_word_end() || matches!(self.peek(), '\'' | '"') {
            Some(Argument::Named(name, None))
        } else {
            self.position = start;
            None
        }
    }

    fn argument_list(&mut self) -> Node {
        let at = self.position;
        let mut items = vec![self.argument()];
        self.skip_space();
        while self.eat(",") {
            self.skip_lines();
            items.push(self.argument());
            self.skip_space();
        }
        if items.len() == 1 { items.remove(0) } else { self.node(at, Kind::Array(items)) }
    }

    /// Takes a redirection, if one comes next, and adds its file to `files`.
    fn redirection(&mut self, files: &mut Vec<Node>) -> bool {
        if matches!(self.peek(), '1'..='6' | '*') && self.peek_at(1) == '>' {
            self.bump();
        }
        if !self.eat(">") {
            return false;
        }
        self.eat(">");
        if !self.eat("&1") && !self.eat("&2") {
            self.skip_space();
            files.push(self.argument());
        }
        true
    }
}
