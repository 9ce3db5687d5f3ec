//! Parsing declarations and types.

use super::{
    Kind, Node, is_identifier, is_type_word,
    parse::{Parser, one_name_each},
    vector_type,
};

const QUALIFIERS: &str = "const volatile restrict global local constant private generic typedef \
    extern static auto register inline kernel read_only write_only read_write";

fn is_qualifier(word: &str) -> bool {
    let bare = if word.starts_with("__") { word.trim_matches('_') } else { word };
    QUALIFIERS.split(' ').any(|known| known == bare)
}

/// Whether a word is followed by an operand in parentheses that is kept as its tokens.
fn is_attribute(word: &str) -> bool {
    matches!(word, "__attribute__" | "__attribute" | "_Alignas" | "__kernel_exec" | "kernel_exec")
}

fn is_typeof(word: &str) -> bool {
    matches!(word, "__typeof__" | "__typeof")
}

impl Parser<'_> {
    pub(super) fn starts_type(&self, ahead: usize) -> bool {
        let word = self.peek(ahead);
        matches!(word, "struct" | "union" | "enum")
            || is_type_word(word)
            || is_qualifier(word)
            || is_attribute(word)
            || is_typeof(word)
            || self.typedefs.contains_key(word)
    }

    pub(super) fn is_vector(&self, ty: &Node) -> bool {
        let names_vector = |word: &Node| {
            vector_type(&word.text).is_some() || self.typedefs.get(&*word.text) == Some(&true)
        };
        ty.is_plain() && ty.children[0].children.iter().any(names_vector)
    }

    /// A declaration with its `;`, or a function's definition.
    pub(super) fn declaration(&mut self) -> Option<Node> {
        let mut parts = vec![self.specifiers()?];
        while !self.eat(";") {
            if parts.len() != 1 && !self.eat(",") {
                return None;
            }
            parts.push(self.declarator()?);
            if parts.len() == 2 && self.peek(0) == "{" {
                parts.push(self.block()?);
                return Some(Node::of(Kind::Function, parts));
            }
        }
        let declaration = Node::of(Kind::Declaration, parts);
        if declaration.has_specifier("typedef") {
            let names = declaration.children.iter().filter_map(|part| part.child(Kind::Binding));
            let is_vector = self.is_vector(&declaration);
            self.typedefs.extend(names.map(|name| (name.text.to_string(), is_vector)));
        }
        Some(declaration)
    }

    pub(super) fn type_name(&mut self) -> Option<Node> {
        Some(Node::of(Kind::Type, [self.specifiers()?, self.declarator()?]))
    }

    fn attribute(&mut self) -> Node {
        self.tokens_until(|last, _| last == ")")
    }

    fn specifiers(&mut self) -> Option<Node> {
        let (mut parts, mut has_type) = (Vec::new(), false);
        loop {
            let word = self.peek(0);
            parts.push(match word {
                "struct" | "union" | "enum" => self.nested(Self::record)?,
                _ if is_attribute(word) || is_typeof(word) => self.attribute(),
                _ if is_qualifier(word) || is_type_word(word) => {
                    Node::leaf(Kind::Word, self.take())
                }
                _ if !has_type && self.typedefs.contains_key(word) => {
                    Node::leaf(Kind::Name, self.take())
                }
                _ => return (!parts.is_empty()).then(|| Node::of(Kind::Specifiers, parts)),
            });
            has_type |= !is_qualifier(word) && !is_attribute(word);
        }
    }

    fn record(&mut self) -> Option<Node> {
        let (word, mut parts) = (self.take(), Vec::new());
        while is_attribute(self.peek(0)) {
            parts.push(self.attribute());
        }
        if is_identifier(self.peek(0)) {
            parts.push(Node::leaf(Kind::Tag, self.take()));
        }
        if word == "enum" && self.eat("{") {
            parts.push(Node::of(Kind::Enumerators, self.separated("}", Self::declarator)?));
        } else if self.eat("{") {
            let mut members = Vec::new();
            while !self.eat("}") {
                members.extend(one_name_each(self.declaration()?));
            }
            parts.push(Node::of(Kind::Members, members));
        }
        Some(Node::new(Kind::Record, word, parts))
    }

    /// The parts in the order that they are written; their nesting does not matter here.
    fn declarator(&mut self) -> Option<Node> {
        let (mut parts, mut open, mut is_named) = (Vec::new(), 0, false);
        loop {
            let word = self.peek(0);
            parts.push(match word {
                "(" if is_named => {
                    self.take();
                    let is_void = self.peek(1) == ")" && self.eat("void");
                    let list = self.separated(")", Self::type_name)?;
                    Node::new(Kind::Parameters, if is_void { "void" } else { "" }, list)
                }
                "(" | "*" => {
                    open += usize::from(word == "(");
                    Node::leaf(Kind::Word, self.take())
                }
                ")" if open > 0 => {
                    open -= 1;
                    Node::leaf(Kind::Word, self.take())
                }
                "[" => {
                    self.take();
                    Node::of(Kind::Dimension, self.separated("]", Self::assignment)?)
                }
                "=" => {
                    self.take();
                    Node::of(Kind::Initializer, [self.initializer()?])
                }
                _ if is_attribute(word) => self.attribute(),
                _ if is_qualifier(word) => Node::leaf(Kind::Word, self.take()),
                _ if is_identifier(word) && !is_named => {
                    is_named = true;
                    Node::leaf(Kind::Binding, self.take())
                }
                _ => return Some(Node::of(Kind::Declarator, parts)),
            });
        }
    }

    pub(super) fn initializer(&mut self) -> Option<Node> {
        if self.eat("{") {
            return Some(Node::of(Kind::List, self.separated("}", Self::initializer)?));
        }
        if matches!(self.peek(0), "." | "[") {
            let designators = self.tokens_until(|_, next| next == "=");
            self.expect("=")?;
            return Some(Node::of(
                Kind::Designated,
                [designators, self.nested(Self::initializer)?],
            ));
        }
        self.assignment()
    }
}
