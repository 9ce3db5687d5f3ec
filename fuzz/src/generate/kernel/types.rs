//! The types of generated code.

use std::{fmt, rc::Rc};

use refkern_ir::{Scalar, Type};

/// A scalar or a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Num {
    pub component: Scalar,
    pub components: u32,
}

pub const INT: Num = Num::scalar(Scalar::I32);
pub const UINT: Num = Num::scalar(Scalar::U32);

impl Num {
    pub const fn scalar(component: Scalar) -> Num {
        Num { component, components: 1 }
    }

    pub fn of(self, component: Scalar) -> Num {
        Num { component, ..self }
    }

    pub fn with_components(self, components: u32) -> Num {
        Num { components, ..self }
    }

    pub fn signed(self) -> Num {
        self.of(self.component.signed())
    }

    pub fn unsigned(self) -> Num {
        self.of(self.component.unsigned())
    }

    pub fn is_vector(self) -> bool {
        self.components > 1
    }

    pub fn is_float(self) -> bool {
        self.component.is_float()
    }

    /// Whether C's operators turn it into an `int`.
    pub fn is_promoted(self) -> bool {
        !self.is_vector() && !self.is_float() && self.component.size() < 4
    }

    /// The type of a comparison of two of these.
    pub fn truth(self) -> Num {
        if self.is_vector() { self.signed() } else { INT }
    }

    pub fn size(self) -> u32 {
        self.component.size() * self.components.next_power_of_two()
    }

    pub fn to_ir(self) -> Type {
        Type::with_components(self.component, self.components as _)
    }

    /// What follows `vload` or a scalar's name.
    pub fn suffix(self) -> String {
        if self.is_vector() { self.components.to_string() } else { String::new() }
    }
}

impl fmt::Display for Num {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = match self.component.is_float() {
            true => ["", "half", "float", "double"],
            false if self.component.is_signed() => ["char", "short", "int", "long"],
            false => ["uchar", "ushort", "uint", "ulong"],
        };
        f.write_str(names[self.component.size().ilog2() as usize])?;
        if self.is_vector() { write!(f, "{}", self.components) } else { Ok(()) }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ty {
    Num(Num),
    Array(Rc<Ty>, u32),
    Record(Rc<Record>),
}

/// A struct or a union, whose members are `m0`, `m1` and so on. A union's members are integers that
/// each fill it, so that any may be read.
#[derive(Debug, PartialEq)]
pub struct Record {
    pub name: String,
    pub is_union: bool,
    pub members: Vec<Ty>,
}

impl Ty {
    pub fn array(element: Num, len: u32) -> Ty {
        Ty::Array(Rc::new(Ty::Num(element)), len)
    }

    /// The declaration of `name` with this type.
    pub fn declare(&self, name: &str) -> String {
        match self {
            Ty::Num(num) => format!("{num} {name}"),
            Ty::Array(element, len) => element.declare(&format!("{name}[{len}]")),
            Ty::Record(record) => format!("{} {name}", record.name),
        }
    }

    pub fn align(&self) -> u32 {
        match self {
            Ty::Num(num) => num.size(),
            Ty::Array(element, _) => element.align(),
            Ty::Record(record) => record.members.iter().map(Ty::align).max().unwrap_or(1),
        }
    }

    pub fn size(&self) -> u32 {
        match self {
            Ty::Num(num) => num.size(),
            Ty::Array(element, len) => element.size() * len,
            Ty::Record(record) if record.is_union => record.members[0].size(),
            Ty::Record(record) => {
                let place = |end: u32, ty: &Ty| end.next_multiple_of(ty.align()) + ty.size();
                record.members.iter().fold(0, place).next_multiple_of(self.align())
            }
        }
    }

    /// Every number within `place`, which has this type.
    pub fn leaves(&self, place: &str) -> Vec<(String, Num)> {
        match self {
            Ty::Num(num) => vec![(place.to_owned(), *num)],
            Ty::Array(element, len) => {
                (0..*len).flat_map(|at| element.leaves(&format!("{place}[{at}]"))).collect()
            }
            Ty::Record(record) => {
                let count = if record.is_union { 1 } else { record.members.len() };
                let members = record.members.iter().take(count).enumerate();
                members.flat_map(|(at, ty)| ty.leaves(&super::text::member(place, at))).collect()
            }
        }
    }
}
