//! Infers the spaces that each generic pointer of a function may lead to.
//!
//! Values and plain variables are followed. A pointer that comes from memory or from a number may be
//! global, or in any space that some pointer took there.

use std::{collections::HashMap, ops::BitOr};

use refkern_ir::{Expr, Function, Op, Space, StmtKind, Type, Value, VariableId};

/// A set of spaces; the empty one is that of null.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Spaces(u8);

impl Spaces {
    /// Stands for all that memory and numbers may hold, until that is known.
    const STORED: Spaces = Spaces(1 << 7);

    pub fn only(space: Space) -> Spaces {
        Spaces(1 << space as u8)
    }

    /// The members, with the global space last.
    pub fn list(self) -> Vec<Space> {
        let all = [Space::Local, Space::Private, Space::Global].into_iter();
        all.filter(|&space| self.0 & Spaces::only(space).0 != 0).collect()
    }

    /// The set, given what memory and numbers may hold.
    pub fn given(self, stored: Spaces) -> Spaces {
        if self.0 & Spaces::STORED.0 == 0 { self } else { self | stored }
    }
}

impl BitOr for Spaces {
    type Output = Spaces;

    fn bitor(self, other: Spaces) -> Spaces {
        Spaces(self.0 | other.0)
    }
}

#[derive(Default)]
pub(super) struct PointerSpaces {
    pub values: HashMap<Value, Spaces>,
    /// The generic pointer variables whose address is never taken.
    pub variables: HashMap<VariableId, Spaces>,
    /// The spaces of the generic pointers that go to memory or become numbers.
    pub stored: Spaces,
    /// Likewise for the other pointers that become numbers.
    pub numbered: Spaces,
    /// Whether a number becomes a generic pointer.
    pub takes_numbers: bool,
}

pub(super) fn space_of(ty: Type) -> Option<Space> {
    if let Type::Pointer(space, _) = ty { Some(space) } else { None }
}

impl PointerSpaces {
    pub fn of(function: &Function) -> PointerSpaces {
        let mut found = PointerSpaces::default();
        let generic = function.variables.iter().filter(|(_, variable)| {
            variable.space == Space::Private && space_of(variable.ty) == Some(Space::Generic)
        });
        found.variables.extend(generic.map(|(id, _)| (id, Spaces::default())));
        function.body.visit(&mut |stmt| {
            if let StmtKind::Let(_, Expr::Address(id)) = stmt.kind {
                found.variables.remove(&id);
            }
        });
        loop {
            let before = found.variables.clone();
            function.body.visit(&mut |stmt| found.step(function, &stmt.kind));
            if found.variables == before {
                return found;
            }
        }
    }

    fn step(&mut self, function: &Function, kind: &StmtKind) {
        let space = |value| space_of(function.type_of(value));
        let known = |value| self.values.get(&value).copied().unwrap_or_default();
        match *kind {
            StmtKind::Let(result, ref expr) if space(result) == Some(Space::Generic) => {
                let spaces = match *expr {
                    Expr::Zero => Spaces::default(),
                    Expr::CastSpace { pointer, .. } => {
                        space(pointer).map(Spaces::only).unwrap_or_default()
                    }
                    Expr::Bitcast(number) if space(number).is_none() => {
                        self.takes_numbers = true;
                        Spaces::STORED
                    }
                    Expr::Bitcast(pointer)
                    | Expr::Offset { pointer, .. }
                    | Expr::Element { pointer, .. }
                    | Expr::Field { pointer, .. } => known(pointer),
                    Expr::Op(Op::Choose, ref operands) => known(operands[1]) | known(operands[2]),
                    Expr::Get(id) => self.variables.get(&id).copied().unwrap_or(Spaces::STORED),
                    _ => Spaces::STORED,
                };
                self.values.insert(result, spaces);
            }
            StmtKind::Let(result, Expr::Bitcast(pointer)) if space(result).is_none() => {
                self.stored = self.stored | known(pointer);
                if let Some(named @ (Space::Local | Space::Private)) = space(pointer) {
                    self.numbered = self.numbered | Spaces::only(named);
                }
            }
            StmtKind::Set(id, value) => {
                let spaces = known(value);
                let holder = self.variables.get_mut(&id).unwrap_or(&mut self.stored);
                *holder = *holder | spaces;
            }
            StmtKind::Store { value, .. } => self.stored = self.stored | known(value),
            _ => {}
        }
    }
}
