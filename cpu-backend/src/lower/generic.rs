//! Generic pointers. A pointer keeps its object in every space, so a cast changes nothing, and only
//! a question about the space costs anything. That folds away where the object is known.

use cranelift_codegen::ir::condcodes::IntCC;
use refkern_ir::Space;

use super::{Lowering, pointer::Pointer};
use crate::lanes::{Fault, ObjectId, Pure, Use, Val, Vals};

impl Lowering<'_> {
    /// A generic pointer as one into `space`.
    pub(super) fn narrow(&mut self, scalars: &[Val], space: Space, or_null: bool) -> Vals {
        let pointer = self.pointer_of(scalars);
        let (null, is_there) =
            (self.object_value(ObjectId::NULL), self.b.lies_in(pointer.object, space));
        if or_null {
            let null = self.start_of(null);
            let nulls = self.scalars_of(null);
            let choose = |(&own, null)| self.b.select(is_there, own, null);
            return scalars.iter().zip(nulls).map(choose).collect();
        }
        if self.checked {
            let actual = self.b.space_of(pointer.object);
            let (is_elsewhere, is_null) = (self.b.not(is_there), self.is_nothing(pointer));
            let has_object = self.b.not(is_null);
            let is_faulty = self.b.binary(Pure::And, is_elsewhere, has_object);
            self.check(Fault::WrongSpace(space), is_faulty, &[actual]);
        }
        scalars.into()
    }

    /// Whether it has no object, or is a captured null.
    fn is_nothing(&mut self, pointer: Pointer) -> Val {
        let (has_none, address) =
            (self.b.lies_in(pointer.object, Space::Generic), self.address_of(pointer));
        let is_null = self.b.compare_with(IntCC::Equal, address, 0);
        self.b.binary(Pure::Or, has_none, is_null)
    }

    pub(super) fn refuse_private_atomic(&mut self, pointer: Pointer, space: Space) {
        if self.checked && space.may_be(Space::Private) {
            let actual = self.b.space_of(pointer.object);
            let is_private = self.b.compare_with(IntCC::Equal, actual, Space::Private as u64);
            self.check(Fault::PrivateAtomic, is_private, &[actual]);
        }
    }

    /// A vector that is stored in pieces must hold something, if it goes to global memory.
    pub(super) fn require_output(&mut self, to: &[Val], space: Space, vector: &[Val]) {
        if space == Space::Generic && self.checked {
            let (label, condition) = (self.b.label(), self.b.lies_in(to[0], Space::Global));
            self.b.open();
            self.require_defined(Use::Output, vector);
            self.end_if(label, condition);
        } else if space.may_be(Space::Global) {
            self.require_defined(Use::Output, vector);
        }
    }
}
