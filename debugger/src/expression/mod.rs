//! The expressions of `print`, `watch` and conditions: a part of C, with no side effects.

mod evaluate;
mod number;
mod parse;

use std::fmt;

use refkern_interpreter::Address;
use refkern_ir::Type;

pub use self::number::Number;
use crate::shape::Ty;

pub struct Expression {
    text: String,
    tree: Tree,
}

enum Tree {
    Number(Number),
    Name(String),
    /// A work-item function, with its dimension.
    Call(String, Option<Box<Tree>>),
    Member(Box<Tree>, String),
    Index(Box<Tree>, Box<Tree>),
    /// `array[start..end]`.
    Slice(Box<Tree>, Box<[Tree; 2]>),
    Unary(&'static str, Box<Tree>),
    Binary(&'static str, Box<[Tree; 2]>),
}

/// Something that has bytes.
#[derive(Clone)]
pub struct Place {
    pub address: Address,
    pub ty: Ty,
}

pub enum Value {
    Place(Place),
    Number(Number),
    /// To this place.
    Pointer(Place),
    /// Several of a vector's.
    Components(Vec<Place>),
}

impl Place {
    pub fn new(address: Address, ty: Type) -> Place {
        Place { address, ty: Ty::Ir(ty) }
    }
}

impl Expression {
    /// The variables that it uses.
    pub fn names(&self) -> Vec<&str> {
        let (mut pending, mut names) = (vec![&self.tree], Vec::new());
        while let Some(tree) = pending.pop() {
            match tree {
                Tree::Number(_) => {}
                Tree::Name(name) => names.push(&name[..]),
                Tree::Call(_, dimension) => pending.extend(dimension.as_deref()),
                Tree::Member(operand, _) | Tree::Unary(_, operand) => pending.push(operand),
                Tree::Index(array, index) => pending.extend([&**array, index]),
                Tree::Slice(array, ends) => pending.extend([&**array, &ends[0], &ends[1]]),
                Tree::Binary(_, operands) => pending.extend(&**operands),
            }
        }
        names
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
