//! A tolerant syntax tree of OpenCL C. A driver's bug often depends on the form of the source, so
//! the reducer edits that form. The tree knows no types: the front end judges every edit.

mod declaration;
mod expression;
mod parse;
mod print;
mod query;

use std::sync::Arc;

pub use parse::parse;
pub use query::{Effects, Uses, is_identifier, is_type_word, vector_type};

/// What a node is. The comments give its text and its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// File-scope items.
    Unit,
    /// A line that is kept as it is, such as a pragma.
    Line,
    /// Tokens that were not understood, as `Word`s and `Name`s.
    Tokens,
    /// A keyword or a punctuator.
    Word,
    /// An absent part of a `for`.
    Empty,

    /// `Specifiers`, `Declarator`, `Block`.
    Function,
    /// `Specifiers`, then `Declarator`s.
    Declaration,
    /// As a `Declaration`, in a cast or a parameter list.
    Type,
    /// `Word`s, a typedef's `Name`, `Tokens` for attributes, a `Record`.
    Specifiers,
    /// `struct`, `union` or `enum`: attributes, a `Tag`, `Members` or `Enumerators`.
    Record,
    Tag,
    /// `Declaration`s.
    Members,
    /// `Declarator`s.
    Enumerators,
    /// `Word`s, attributes, a `Binding`, `Dimension`s, `Parameters`, an `Initializer`.
    Declarator,
    /// The name being declared.
    Binding,
    /// An expression, or none.
    Dimension,
    /// `Type`s.
    Parameters,
    /// An expression or a `List`.
    Initializer,

    Block,
    /// A condition and one or two `Block`s.
    If,
    /// Three clauses and a `Block`.
    For,
    /// `while` or `switch`: an expression and a `Block`.
    Headed,
    /// A `Block` and a condition.
    Do,
    /// `case` with an expression, or `default`.
    Case,
    Label,
    /// The label's name.
    Goto,
    /// `break`, `continue` or `return`, perhaps with an expression.
    Jump,
    /// An expression.
    Statement,

    Name,
    Literal,
    Prefix,
    Postfix,
    /// Assignments and the comma too.
    Binary,
    Conditional,
    /// A `Type` and an expression or a `List`.
    Cast,
    /// A `Type` and the parts.
    Vector,
    /// The function's name: arguments, which may be `Type`s.
    Call,
    Index,
    /// The name after `.`.
    Member,
    /// The name after `->`.
    Arrow,
    /// Initializers in braces.
    List,
    /// The designators as `Tokens`, and an initializer.
    Designated,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub kind: Kind,
    pub text: Arc<str>,
    pub children: Vec<Node>,
}

/// Which child to take at each level, from the root.
pub type Path = Vec<usize>;

impl Node {
    pub fn new(kind: Kind, text: &str, children: impl Into<Vec<Node>>) -> Node {
        Node { kind, text: text.into(), children: children.into() }
    }

    pub fn leaf(kind: Kind, text: &str) -> Node {
        Node::new(kind, text, [])
    }

    pub fn of(kind: Kind, children: impl Into<Vec<Node>>) -> Node {
        Node::new(kind, "", children)
    }

    pub fn is(&self, kind: Kind, text: &str) -> bool {
        self.kind == kind && &*self.text == text
    }

    pub fn child(&self, kind: Kind) -> Option<&Node> {
        self.children.iter().find(|child| child.kind == kind)
    }

    pub fn child_mut(&mut self, kind: Kind) -> Option<&mut Node> {
        self.children.iter_mut().find(|child| child.kind == kind)
    }

    pub fn at(&self, path: &[usize]) -> &Node {
        path.iter().fold(self, |node, &index| &node.children[index])
    }

    pub fn at_mut(&mut self, path: &[usize]) -> &mut Node {
        path.iter().fold(self, |node, &index| &mut node.children[index])
    }

    /// Puts any number of nodes in the place of one, which is not the root.
    pub fn splice(&mut self, path: &[usize], nodes: impl IntoIterator<Item = Node>) {
        if let Some((&index, parent)) = path.split_last() {
            self.at_mut(parent).children.splice(index..=index, nodes);
        }
    }

    /// This node and all below it, parents first.
    pub fn all(&self) -> impl Iterator<Item = &Node> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let node = stack.pop()?;
            stack.extend(node.children.iter().rev());
            Some(node)
        })
    }

    /// The nodes below this one that `wanted` picks, given each and its parent; parents first.
    pub fn find(&self, wanted: impl Fn(&Node, &Node) -> bool) -> Vec<(Path, &Node)> {
        let (mut found, mut stack) = (Vec::new(), vec![(Path::new(), self, self)]);
        while let Some((path, node, parent)) = stack.pop() {
            for (index, child) in node.children.iter().enumerate().rev() {
                stack.push(([&path[..], &[index]].concat(), child, node));
            }
            if !path.is_empty() && wanted(node, parent) {
                found.push((path, node));
            }
        }
        found
    }

    /// Changes this node and all below it, children first.
    pub fn rewrite(&mut self, change: &mut impl FnMut(&mut Node)) {
        self.children.iter_mut().for_each(|child| child.rewrite(change));
        change(self);
    }

    pub fn height(&self) -> usize {
        1 + self.children.iter().map(Node::height).max().unwrap_or(0)
    }
}
