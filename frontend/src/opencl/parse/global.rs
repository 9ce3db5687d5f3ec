//! Globals: constants, and variables that are as old as their program.

use refkern_ir::{Constant, GlobalId, Space};

use super::{Parser, declarator::Declarator, scope::Meaning, specifier::Specifiers};
use crate::opencl::{
    language::PROGRAM_VARIABLES,
    lex::{Keyword, Tok},
    report::{Result, fail},
    tree::Global,
    types::Kind,
};

impl Parser<'_> {
    pub(super) fn has_program_variables(&self) -> bool {
        self.check.language.meets(&[PROGRAM_VARIABLES])
    }

    /// Declares a global in `space`, and reads its initialiser.
    pub(super) fn global(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
        space: Space,
    ) -> Result<()> {
        let (name, is_extern) = (declarator.name, specifiers.storage == Some(Keyword::Extern));
        let mut ty = declarator.ty.in_space(space);
        if specifiers.is_inferred {
            // The initialiser is read twice: first for its type alone.
            let start = self.position;
            self.in_constant_data(|this| this.inferring_initializer(&mut ty))?;
            self.position = start;
        }
        let id = self.linked_global(specifiers, &Declarator { ty, params: None, ..*declarator })?;
        self.note_global(specifiers, declarator, id);
        self.declare(name, Meaning::Global(id))?;
        let is_defined = self.check.unit.globals[id].value.is_some();
        match self.eat(Tok::Assign) {
            true if is_defined => {
                fail(name.span, format!("'{}' is already defined", self.text(name.text)))
            }
            true => {
                let mut ty = self.check.unit.globals[id].ty;
                let initial = self.in_constant_data(|this| this.initializer(&mut ty))?;
                let (value, unspecified) = self
                    .check
                    .required_constant(|check| check.constant_data(ty.kind, &initial, name.span))?;
                self.check.size(ty.kind, &format!("'{}'", self.text(name.text)), name.span)?;
                let global = &mut self.check.unit.globals[id];
                (global.ty, global.value, global.span) = (ty, Some(value), name.span);
                global.unspecified = unspecified;
                Ok(())
            }
            false if !is_extern && space == Space::Global => {
                self.tentative.push(id);
                Ok(())
            }
            false if is_extern || is_defined => Ok(()),
            false => {
                fail(name.span, "a variable in the constant address space must be initialised")
            }
        }
    }

    fn in_constant_data<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.in_constant_data, true);
        let result = rule(self);
        self.in_constant_data = outer;
        result
    }

    /// The global that an earlier declaration made, or else a new one.
    fn linked_global(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
    ) -> Result<GlobalId> {
        let has_linkage = specifiers.storage == Some(Keyword::Extern) || self.function.is_none();
        let &Declarator { name, ty, attributes, .. } = declarator;
        let align = attributes.aligned.max(ty.align).unwrap_or(1);
        let unit = &mut self.check.unit;
        match self.scopes.linked[name.text].as_ref().filter(|_| has_linkage) {
            Some(&Meaning::Global(id))
                if unit.types.are_compatible(unit.globals[id].ty.kind, ty.kind)
                    && unit.globals[id].ty.space() == ty.space() =>
            {
                let global = &mut unit.globals[id];
                global.align = global.align.max(align);
                if matches!(global.ty.kind, Kind::Array(_, None)) {
                    global.ty = ty;
                }
                Ok(id)
            }
            Some(_) => fail(
                name.span,
                format!("'{}' is already declared with another type", self.text(name.text)),
            ),
            None => {
                let id = unit.globals.push(Global {
                    name: name.text,
                    ty,
                    align,
                    span: name.span,
                    is_external: has_linkage && specifiers.storage != Some(Keyword::Static),
                    value: None,
                    unspecified: Vec::new(),
                });
                if has_linkage {
                    self.scopes.linked[name.text] = Some(Meaning::Global(id));
                }
                Ok(id)
            }
        }
    }

    /// Gives zero to the variables that have had no initialiser.
    pub(super) fn define_tentative(&mut self) -> Result<()> {
        for id in std::mem::take(&mut self.tentative) {
            // C gives one element to an array whose length is still unknown.
            if let Kind::Array(_, len @ None) = &mut self.check.unit.globals[id].ty.kind {
                *len = Some(1);
            }
            let Global { name, ty, span, .. } = self.check.unit.globals[id];
            if let Err(error) = self.check.size(ty.kind, &format!("'{}'", self.text(name)), span) {
                self.check.report.recover(error)?;
            }
            self.check.unit.globals[id].value.get_or_insert(Constant::Zero);
        }
        Ok(())
    }
}
