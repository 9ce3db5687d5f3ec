//! Floats that are only chosen and moved, which a device that flushes may flush all the same.
//!
//! `a < b ? a : b` may become one `min` instruction, however it is written and wherever the result
//! goes. So a chosen float may always be flushed, and once a comparison has met a subnormal, so may
//! any float whose bits come to be seen. In other launches a copy stays exact.

use refkern_ir::{Scalar, Type, Types, with_stack};

use super::{
    Address, Reg, Step,
    lower::{Lowering, Regs},
};
use crate::sets::{ops::Floats, value::Format};

/// A compiler takes no larger aggregate apart into numbers that it could choose among.
const MOST_BYTES: u64 = 1024;

impl Lowering<'_> {
    /// The components of a value that was chosen.
    pub(super) fn chosen(&mut self, ty: Type, components: &[Reg]) -> Regs {
        self.flushed(ty, components, true)
    }

    /// The components of a value that is stored or reinterpreted.
    pub(super) fn exposed(&mut self, ty: Type, components: &[Reg]) -> Regs {
        if self.compares_floats { self.flushed(ty, components, false) } else { components.into() }
    }

    /// The same for the floats within an aggregate value.
    pub(super) fn expose_members(&mut self, address: Address, ty: Type) {
        let types = &self.module.types;
        if !self.compares_floats || types.size(ty) > MOST_BYTES {
            return;
        }
        let mut floats = Vec::new();
        add_floats(types, ty, address.offset, &mut floats);
        for (offset, scalar) in floats {
            if let Some(format) = self.flushing_format(scalar) {
                self.emit(Step::FlushStored { address: Address { offset, ..address }, format });
            }
        }
    }

    fn flushed(&mut self, ty: Type, components: &[Reg], is_chosen: bool) -> Regs {
        match ty.scalar().and_then(|scalar| self.flushing_format(scalar)) {
            Some(format) => self.each_component(ty, |to, at| Step::Flush {
                format,
                to,
                value: components[at],
                is_chosen,
            }),
            None => components.into(),
        }
    }

    fn flushing_format(&self, scalar: Scalar) -> Option<Format> {
        Format::of(scalar).filter(|&format| Floats::new(format, self.rules).changes_operands())
    }
}

/// The offset and the type of each float in `ty`.
fn add_floats(types: &Types, ty: Type, at: u32, floats: &mut Vec<(u32, Scalar)>) {
    let count = match ty {
        Type::Scalar(scalar) if scalar.is_float() => return floats.push((at, scalar)),
        Type::Array(_, len) if types.size(ty) > 0 => len,
        Type::Vector(_, components) => components.into(),
        _ => 0,
    };
    with_stack(|| {
        for field in (0..).map_while(|index| types.field(ty, index)) {
            add_floats(types, field.ty, at + field.offset, floats);
        }
        if let Some(element) = types.element(ty) {
            for index in 0..count {
                add_floats(types, element, at + index * types.size(element) as u32, floats);
            }
        }
    });
}
