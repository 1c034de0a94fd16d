//! Lowering the parser's words.

use shuck_ast as ast;
use shuck_ast::{BourneParameterExpansion as Bourne, ParameterOp, WordPart};

use super::escape::{spells_letters, unescape};
use super::parse::Lowering;
use super::{Block, Expansion, Operation, Parameter, Part, Word};
use crate::value;

/// How deep the parser follows `${...}` in every position.
const TRUSTED_BRACES: usize = 3;

impl Lowering<'_> {
    pub fn words<'w>(&mut self, words: impl IntoIterator<Item = &'w ast::Word>) -> Vec<Word> {
        words.into_iter().map(|word| self.word(word)).collect()
    }

    pub fn word(&mut self, word: &ast::Word) -> Word {
        let is_list = |brace: &ast::BraceSyntax| {
            brace.kind == ast::BraceSyntaxKind::Expansion(ast::BraceExpansionKind::CommaList)
                && brace.quote_context == ast::BraceQuoteContext::Unquoted
        };
        let mut lowered = Word {
            parts: Vec::with_capacity(word.parts.len()),
            braces: word.brace_syntax.iter().any(is_list),
            ..Word::default()
        };
        self.parts(&word.parts, false, &mut lowered);
        lowered
    }

    pub fn pattern(&mut self, pattern: &ast::Pattern) -> Word {
        let mut word = Word::default();
        for part in &pattern.parts {
            match &part.kind {
                ast::PatternPart::Word(inner) => self.parts(&inner.parts, true, &mut word),
                ast::PatternPart::Group { patterns, .. } => {
                    let inner = patterns.iter().map(|pattern| self.pattern(pattern));
                    word.expand(Expansion::Opaque(Word::joined(inner)), true);
                }
                _ => word.text(unescape(self.slice(part.span), |_| true)),
            }
        }
        word
    }

    pub fn here_document(&mut self, document: &ast::Heredoc) -> Word {
        use ast::HeredocBodyPart::*;
        let mut word = Word::default();
        for part in &document.body.parts {
            let expansion = match &part.kind {
                Literal(text) => {
                    word.text(text.as_str(self.source, part.span).to_owned());
                    continue;
                }
                Variable(name) => self.variable(name),
                CommandSubstitution { body, .. } => {
                    Expansion::Command(self.substitution(body, part.span))
                }
                ArithmeticExpansion { expression_word_ast, .. } => {
                    Expansion::Arithmetic(self.word(expression_word_ast))
                }
                Parameter(parameter) => self.braced(parameter),
            };
            word.expand(expansion, true);
        }
        word
    }

    /// The index of `name[index]`, unless it selects every element.
    pub fn subscript(&mut self, reference: &ast::VarRef) -> Option<Word> {
        let subscript = reference.subscript.as_ref()?;
        if subscript.kind != ast::SubscriptKind::Ordinary {
            return None;
        }
        Some(match &subscript.word_ast {
            Some(word) => self.word(word),
            None => Word::joined(self.arithmetic(subscript.arithmetic_ast.iter().collect())),
        })
    }

    fn slice(&self, span: ast::Span) -> &str {
        self.source.get(span.start.offset()..span.end.offset()).unwrap_or_default()
    }

    fn parts(&mut self, parts: &[ast::WordPartNode], quoted: bool, word: &mut Word) {
        for part in parts {
            match &part.kind {
                WordPart::Literal(text) => {
                    // The parser removes some escapes and leaves others, so start from the source.
                    let raw = text.syntax_str(self.source, part.span);
                    if quoted {
                        word.text(unescape(raw, |c| matches!(c, '$' | '`' | '"' | '\\')));
                    } else {
                        // One leading backslash is the usual way to avoid an alias.
                        word.escaped |= raw.bytes().skip(1).any(|byte| byte == b'\\');
                        word.text(unescape(raw, |_| true));
                    }
                }
                WordPart::SingleQuoted { value, dollar } => {
                    let text = value.slice(self.source);
                    if *dollar {
                        word.encoded |= spells_letters(self.slice(part.span));
                        word.text(value::without_new_holes(text, self.slice(part.span)));
                    } else {
                        word.text(text.to_owned());
                    }
                }
                WordPart::DoubleQuoted { parts, .. } if parts.is_empty() => {
                    word.text(String::new())
                }
                WordPart::DoubleQuoted { parts, .. } => self.parts(parts, true, word),
                WordPart::ZshQualifiedGlob(_) => word.text(self.slice(part.span).to_owned()),
                _ => word.expand(self.expansion(part), quoted),
            }
        }
    }

    fn expansion(&mut self, part: &ast::WordPartNode) -> Expansion {
        match &part.kind {
            WordPart::Variable(name) => self.variable(name),
            WordPart::CommandSubstitution { body, .. } => {
                Expansion::Command(self.substitution(body, part.span))
            }
            WordPart::ProcessSubstitution { body, is_input: true } => {
                Expansion::ReadFrom(self.substitution(body, part.span))
            }
            WordPart::ProcessSubstitution { body, .. } => {
                Expansion::WriteTo(self.substitution(body, part.span))
            }
            WordPart::ArithmeticExpansion { expression_word_ast, .. } => {
                Expansion::Arithmetic(self.word(expression_word_ast))
            }
            WordPart::Parameter(parameter) => self.braced(parameter),
            WordPart::ParameterExpansion { reference, operator, operand_word_ast, .. } => {
                self.operation(reference, operator, operand_word_ast.as_deref())
            }
            WordPart::ArrayAccess(reference) | WordPart::Transformation { reference, .. } => {
                self.access(reference, None)
            }
            WordPart::Substring { reference, offset_word_ast, length_word_ast, .. }
            | WordPart::ArraySlice { reference, offset_word_ast, length_word_ast, .. } => {
                self.substring(reference, offset_word_ast, length_word_ast.as_deref())
            }
            WordPart::IndirectExpansion { reference, operand_word_ast, .. } => {
                self.indirect(reference, operand_word_ast.as_deref())
            }
            WordPart::Length(reference) => {
                Expansion::Opaque(self.subscript(reference).unwrap_or_default())
            }
            _ => Expansion::Opaque(Word::default()),
        }
    }

    /// The parser drops a body that it cannot read, and misses backticks nested by escaping.
    fn substitution(&mut self, body: &ast::StmtSeq, span: ast::Span) -> Block {
        let (text, offset) = (self.slice(span), span.start.offset());
        let inner =
            |opener: usize| text.get(opener..text.len().saturating_sub(1)).unwrap_or_default();
        let again = if text.starts_with('`') && (body.stmts.is_empty() || text.contains('\\')) {
            unescape(inner(1), |c| matches!(c, '$' | '`' | '\\'))
        } else if body.stmts.is_empty() {
            inner(2).to_owned()
        } else {
            return self.block(body);
        };
        self.reparse(&again, offset)
    }

    /// Past a few levels the parser takes the rest as plain text, substitutions included.
    fn braced(&mut self, parameter: &ast::ParameterExpansion) -> Expansion {
        self.braces += 1;
        let expansion = self.braced_body(parameter);
        self.braces -= 1;
        let substitutes = |text: &str| text.contains("$(") || text.contains('`');
        if self.braces >= TRUSTED_BRACES
            && !is_active(&expansion)
            && substitutes(parameter.raw_body.slice(self.source))
        {
            self.fail(parameter.span.start.offset());
        }
        expansion
    }

    fn braced_body(&mut self, parameter: &ast::ParameterExpansion) -> Expansion {
        let bourne = match &parameter.syntax {
            ast::ParameterExpansionSyntax::Bourne(bourne) => bourne,
            ast::ParameterExpansionSyntax::Zsh(zsh) => return self.zsh(zsh),
        };
        match bourne {
            Bourne::Access { reference } | Bourne::Transformation { reference, .. } => {
                self.access(reference, None)
            }
            Bourne::Operation { reference, operator, operand_word_ast, .. } => {
                self.operation(reference, operator, operand_word_ast.as_deref())
            }
            Bourne::Slice { reference, offset_word_ast, length_word_ast, .. } => {
                self.substring(reference, offset_word_ast, length_word_ast.as_deref())
            }
            Bourne::Indirect { reference, operand_word_ast, .. } => {
                self.indirect(reference, operand_word_ast.as_deref())
            }
            Bourne::Length { reference } => {
                Expansion::Opaque(self.subscript(reference).unwrap_or_default())
            }
            Bourne::Indices { .. } | Bourne::PrefixMatch { .. } => {
                Expansion::Opaque(Word::default())
            }
        }
    }

    fn zsh(&mut self, zsh: &ast::ZshParameterExpansion) -> Expansion {
        use ast::ZshExpansionOperation::*;
        let mut word = Word::default();
        match &zsh.target {
            ast::ZshExpansionTarget::Reference(it) => word.expand(self.access(it, None), true),
            ast::ZshExpansionTarget::Nested(it) => word.expand(self.braced(it), true),
            ast::ZshExpansionTarget::Word(it) => word = self.word(it),
            ast::ZshExpansionTarget::Empty => {}
        }
        let operands = zsh.operation.iter().flat_map(|operation| match operation {
            PatternOperation { operand_word_ast: it, .. }
            | Defaulting { operand_word_ast: it, .. }
            | TrimOperation { operand_word_ast: it, .. }
            | Unknown { word_ast: it, .. } => [Some(&**it), None],
            ReplacementOperation {
                pattern_word_ast: first, replacement_word_ast: second, ..
            }
            | Slice { offset_word_ast: first, length_word_ast: second, .. } => {
                [Some(&**first), second.as_deref()]
            }
        });
        Expansion::Opaque(Word::joined([word].into_iter().chain(self.words(operands.flatten()))))
    }

    fn operation(
        &mut self,
        reference: &ast::VarRef,
        operator: &ParameterOp,
        operand: Option<&ast::Word>,
    ) -> Expansion {
        let word = operand.map(|word| self.word(word)).unwrap_or_default();
        let mut trim = |pattern, suffix, longest| Operation::Trim {
            pattern: self.pattern(pattern),
            suffix,
            longest,
        };
        let operation = match operator {
            ParameterOp::Error if !word.active => return self.access(reference, None),
            ParameterOp::UseDefault | ParameterOp::Error => {
                Operation::Default { word, assign: false }
            }
            ParameterOp::AssignDefault => Operation::Default { word, assign: true },
            ParameterOp::UseReplacement => Operation::IfSet(word),
            ParameterOp::RemovePrefixShort { pattern } => trim(pattern, false, false),
            ParameterOp::RemovePrefixLong { pattern } => trim(pattern, false, true),
            ParameterOp::RemoveSuffixShort { pattern } => trim(pattern, true, false),
            ParameterOp::RemoveSuffixLong { pattern } => trim(pattern, true, true),
            ParameterOp::ReplaceFirst { pattern, replacement_word_ast, .. }
            | ParameterOp::ReplaceAll { pattern, replacement_word_ast, .. } => Operation::Replace {
                pattern: self.pattern(pattern),
                with: self.word(replacement_word_ast),
                all: matches!(operator, ParameterOp::ReplaceAll { .. }),
            },
            ParameterOp::UpperFirst | ParameterOp::UpperAll => Operation::Upper,
            ParameterOp::LowerFirst | ParameterOp::LowerAll => Operation::Lower,
        };
        self.access(reference, Some(operation))
    }

    fn substring(
        &mut self,
        reference: &ast::VarRef,
        offset: &ast::Word,
        length: Option<&ast::Word>,
    ) -> Expansion {
        let (offset, length) = (self.word(offset), length.map(|length| self.word(length)));
        self.access(reference, Some(Operation::Slice { offset, length }))
    }

    fn indirect(&mut self, reference: &ast::VarRef, operand: Option<&ast::Word>) -> Expansion {
        let expansion = self.access(reference, Some(Operation::Indirect));
        match operand.map(|word| self.word(word)).filter(|word| word.active) {
            Some(mut word) => {
                word.expand(expansion, true);
                Expansion::Opaque(word)
            }
            None => expansion,
        }
    }

    fn access(&mut self, reference: &ast::VarRef, operation: Option<Operation>) -> Expansion {
        let parameter = self.parameter(&reference.name);
        match (self.subscript(reference), operation) {
            (Some(mut index), Some(operation)) if index.active => {
                index.expand(Expansion::Parameter(parameter, Some(Box::new(operation))), true);
                Expansion::Opaque(index)
            }
            (None, None) if is_starred(reference) => {
                Expansion::Parameter(parameter, Some(Box::new(Operation::Joined)))
            }
            (None, None) if reference.subscript.is_some() => {
                Expansion::Parameter(parameter, Some(Box::new(Operation::Elements)))
            }
            (index, operation) => Expansion::Parameter(
                parameter,
                operation.or(index.map(Operation::Element)).map(Box::new),
            ),
        }
    }

    fn variable(&mut self, name: &str) -> Expansion {
        Expansion::Parameter(
            self.parameter(name),
            (name == "*").then(|| Box::new(Operation::Joined)),
        )
    }

    fn parameter(&mut self, name: &str) -> Parameter {
        match name.parse() {
            Ok(position @ 1..) => Parameter::Positional(position),
            _ if name == "@" || name == "*" => Parameter::Arguments,
            _ => Parameter::Variable(self.symbols.slot(name)),
        }
    }
}

impl Word {
    /// `"$@"`
    pub(super) fn arguments() -> Self {
        let mut word = Self::default();
        word.expand(Expansion::Parameter(Parameter::Arguments, None), true);
        word
    }

    fn joined(words: impl IntoIterator<Item = Self>) -> Self {
        let mut joined = Self::default();
        for word in words {
            joined.active |= word.active;
            joined.parts.extend(word.parts);
        }
        joined
    }

    fn text(&mut self, text: String) {
        self.parts.push(Part::Text(text));
    }

    fn expand(&mut self, kind: Expansion, quoted: bool) {
        self.active |= is_active(&kind);
        self.parts.push(Part::Expansion { kind, quoted });
    }
}

fn is_active(expansion: &Expansion) -> bool {
    match expansion {
        Expansion::Command(_) | Expansion::ReadFrom(_) | Expansion::WriteTo(_) => true,
        Expansion::Arithmetic(word) | Expansion::Opaque(word) => word.active,
        Expansion::Parameter(_, operation) => operation.as_deref().is_some_and(has_active_operand),
    }
}

fn has_active_operand(operation: &Operation) -> bool {
    match operation {
        Operation::Default { word, assign } => *assign || word.active,
        Operation::IfSet(word) | Operation::Element(word) => word.active,
        Operation::Trim { pattern, .. } => pattern.active,
        Operation::Replace { pattern, with, .. } => pattern.active || with.active,
        Operation::Slice { offset, length } => offset.active || length.iter().any(|it| it.active),
        Operation::Elements
        | Operation::Joined
        | Operation::Indirect
        | Operation::Lower
        | Operation::Upper => false,
    }
}

fn is_starred(reference: &ast::VarRef) -> bool {
    let selector = reference.subscript.as_ref().and_then(|it| it.selector());
    reference.name.as_str() == "*" || selector == Some(ast::SubscriptSelector::Star)
}
