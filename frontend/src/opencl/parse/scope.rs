//! What names mean, block by block.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use refkern_ir::{GlobalId, Sampler, Scalar};

use super::Parser;
use crate::opencl::{
    builtins::Predeclared,
    lex::{Symbol, Token},
    report::{Result, fail},
    tree::{FunctionId, LocalId},
    types::{Kind, Type, builtin_typedef, is_address_sized},
};

#[derive(Clone)]
pub enum Meaning {
    Local(LocalId),
    Global(GlobalId),
    /// More than one only where they are `overloadable`.
    Functions(Rc<[FunctionId]>),
    Typedef {
        ty: Type,
        /// It stands for `size_t` or its kin, which the type itself has forgotten.
        is_address_sized: bool,
    },
    Enumerator(Scalar, u64),
    /// A sampler with a constant initialiser, which nothing can change.
    Sampler(Sampler),
}

/// A name's meaning, and the depth of the scope that declared it.
type Binding<T> = Option<(T, usize)>;

/// One of C's name spaces.
pub struct Names<T: Clone> {
    visible: SecondaryMap<Symbol, Binding<T>>,
    /// For each open scope, what its declarations hide.
    hidden: Vec<Vec<(Symbol, Binding<T>)>>,
}

impl<T: Clone> Default for Names<T> {
    fn default() -> Self {
        Names { visible: SecondaryMap::new(), hidden: Vec::new() }
    }
}

impl<T: Clone> Names<T> {
    pub fn get(&self, name: Symbol) -> Option<&T> {
        self.visible[name].as_ref().map(|(meaning, _)| meaning)
    }

    /// As `get`, in the innermost scope alone.
    pub fn get_here(&self, name: Symbol) -> Option<&T> {
        self.visible[name].as_ref().filter(|(_, depth)| *depth == self.hidden.len()).map(|(m, _)| m)
    }

    pub fn is_at_file_scope(&self) -> bool {
        self.hidden.is_empty()
    }

    pub fn set(&mut self, name: Symbol, meaning: T) {
        let old = self.visible[name].replace((meaning, self.hidden.len()));
        if let Some(scope) = self.hidden.last_mut() {
            scope.push((name, old));
        }
    }

    fn close(&mut self) {
        for (name, old) in self.hidden.pop().into_iter().flatten().rev() {
            self.visible[name] = old;
        }
    }
}

#[derive(Default)]
pub struct Scopes {
    pub ordinary: Names<Meaning>,
    /// Records, and enums as their integer types.
    pub tags: Names<Kind>,
    /// Functions and `extern` objects, which are the same wherever they are declared.
    pub linked: SecondaryMap<Symbol, Option<Meaning>>,
}

impl Parser<'_> {
    pub(super) fn scoped<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scopes.ordinary.hidden.push(Vec::new());
        self.scopes.tags.hidden.push(Vec::new());
        let result = rule(self);
        let (names, end) =
            (&self.scopes.ordinary, self.tokens[self.position.saturating_sub(1)].span);
        for &(name, _) in names.hidden.last().into_iter().flatten() {
            if let Some(&Meaning::Local(id)) = names.get(name) {
                self.check.unit.locals[id].scope_end = end;
            }
        }
        self.scopes.ordinary.close();
        self.scopes.tags.close();
        result
    }

    pub(super) fn declare(&mut self, name: Token, meaning: Meaning) -> Result<()> {
        self.note_name(name, &meaning);
        let is_allowed = match (self.scopes.ordinary.get_here(name.text), &meaning) {
            (None, _) | (Some(Meaning::Functions(_)), Meaning::Functions(_)) => true,
            (Some(Meaning::Global(old)), Meaning::Global(new)) => old == new,
            (Some(Meaning::Typedef { ty: old, .. }), Meaning::Typedef { ty: new, .. }) => {
                self.check.plain_extension(name.span, "a repeated typedef");
                old == new
            }
            _ => false,
        };
        if !is_allowed {
            return fail(name.span, format!("'{}' is already declared", self.text(name.text)));
        }
        self.scopes.ordinary.set(name.text, meaning);
        Ok(())
    }

    pub(super) fn is_address_sized(&self, name: Symbol) -> bool {
        match self.scopes.ordinary.get(name) {
            Some(meaning) => matches!(meaning, Meaning::Typedef { is_address_sized: true, .. }),
            None => is_address_sized(self.text(name)),
        }
    }

    /// The type that a typedef's name stands for.
    pub(super) fn typedef(&self, name: Symbol) -> Option<Type> {
        match self.scopes.ordinary.get(name) {
            Some(Meaning::Typedef { ty, .. }) => Some(*ty),
            Some(_) => None,
            None => match self.check.predeclared(self.text(name)) {
                Some(Predeclared::Type(kind)) => Some(kind.into()),
                _ => builtin_typedef(self.text(name)).map(Type::from),
            },
        }
    }
}
