//! Constant data.

use refkern_ir::{Constant, GlobalId, Scalar, Type, with_stack};

use super::{
    Error, Result,
    items::Reader,
    lexer::{Kind, Token},
    number, refuse,
};

impl Reader<'_, '_> {
    /// From after a global's name to its `=`.
    pub(super) fn global_type(&mut self, id: GlobalId) -> Result<()> {
        self.cursor.expect(":")?;
        self.module.globals[id].ty = self.ty()?;
        self.module.globals[id].align = self.alignment()?;
        self.module.globals[id].is_read_only = self.cursor.eat("read_only");
        self.cursor.expect("=")
    }

    pub(super) fn alignment(&mut self) -> Result<u32> {
        Ok(self.cursor.count_after("align", "an alignment")?.unwrap_or(1))
    }

    /// Nests no deeper than `ty` does.
    pub(super) fn constant(&mut self, ty: Type) -> Result<Constant> {
        if self.cursor.eat("zero") {
            return Ok(Constant::Zero);
        }
        if self.cursor.eat("{") {
            return with_stack(|| self.parts(ty));
        }
        match ty {
            Type::Pointer(..) if self.cursor.eat("&") => {
                let global = self.globals.find(self.cursor.name('@')?)?;
                let offset = self.cursor.count_after("at", "an offset")?;
                Ok(Constant::Address(global, offset.unwrap_or(0)))
            }
            Type::BOOL if self.cursor.eat("true") => Ok(Constant::Bits(1)),
            Type::BOOL if self.cursor.eat("false") => Ok(Constant::Bits(0)),
            Type::Scalar(scalar) => {
                scalar_bits(self.cursor.kind(Kind::Number, "a number")?, scalar).map(Constant::Bits)
            }
            _ => {
                let what = format!("a value of type {}", self.module.types.describe(ty));
                Err(self.cursor.expected(&what))
            }
        }
    }

    /// What follows a `{`.
    fn parts(&mut self, ty: Type) -> Result<Constant> {
        if matches!(ty, Type::Struct(id) if self.module.types[id].is_union) {
            let (index, member) = self.field(ty)?;
            self.cursor.expect(":")?;
            let value = self.constant(member)?;
            self.cursor.expect("}")?;
            return Ok(Constant::Member(index, Box::new(value)));
        }
        let mut items = Vec::new();
        while self.cursor.has_item("}", items.len())? {
            let (types, index) = (&self.module.types, items.len() as u32);
            let part = match ty {
                Type::Array(_, len) => types.element(ty).filter(|_| index < len),
                Type::Vector(_, components) => {
                    types.element(ty).filter(|_| index < components.into())
                }
                _ => types.field(ty, index).map(|field| field.ty),
            };
            let Some(part) = part else {
                refuse!(self.cursor.here(), "{} has only {index} parts", types.describe(ty));
            };
            items.push(self.constant(part)?);
        }
        Ok(Constant::List(items))
    }
}

/// The bits of a number, whose suffix, if it has one, must name `scalar`.
pub(super) fn scalar_bits(token: Token, scalar: Scalar) -> Result<u64> {
    let bits = match number::split_type(token.text) {
        (_, Some(other)) if other != scalar => Err("its suffix names another type"),
        (digits, _) => number::bits(digits, scalar),
    };
    bits.map_err(|why| Error::new(token.span, format!("{token} is no {scalar}: {why}")))
}
