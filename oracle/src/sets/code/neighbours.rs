//! The bytes beside a store that it may change too: padding, and the rest of a union.

use refkern_ir::{Expr, Type, Value};

use super::{
    Step,
    lower::{Frame, Lowering},
};
use crate::{
    padding::{beyond_member, own_padding},
    sets::Cause,
};

impl<'a> Lowering<'a> {
    /// Comes before a store through `pointer`, and spoils those bytes of each whole that it is a
    /// part of.
    pub(super) fn spoil_neighbours(&mut self, frame: &Frame<'a>, pointer: Value) {
        let types = &self.module.types;
        for (whole, part) in frame.survey.wholes(pointer) {
            let ty = self.target(frame.function.type_of(whole)).1;
            let (bytes, cause) = match (ty, part) {
                (Type::Struct(id), &Expr::Field { field, .. }) if types.structs[id].is_union => {
                    (beyond_member(types, ty, field), Some(Cause::Union))
                }
                _ => (own_padding(types, ty), None),
            };
            if !bytes.is_empty() {
                let address = self.address(frame, whole);
                self.emit(Step::Spoil { address, bytes: bytes.into(), cause });
            }
        }
    }
}
