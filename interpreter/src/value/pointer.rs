//! Pointers, and what their arithmetic keeps track of.

use refkern_ir::{Type, Types};

use super::{Datum, ObjectId};

/// An address, and what it was derived from.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pointer {
    pub address: u64,
    pub object: Option<ObjectId>,
    /// Which of its private variable's declarations it belongs to, where that is known.
    pub life: Option<u64>,
    /// The array member that it must stay in.
    pub member: Option<Member>,
    /// Whether a step on the way here was so long that it may have wrapped.
    pub has_wrapped: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub address: u64,
    /// None for a struct's last member, which may run on.
    pub size: Option<u64>,
}

impl Member {
    pub fn holds(self, address: u64, bytes: u64) -> bool {
        let offset = address.wrapping_sub(self.address) as i64;
        offset >= 0 && self.size.is_none_or(|size| offset as u64 + bytes <= size)
    }
}

impl Pointer {
    pub fn new(address: u64, object: Option<ObjectId>) -> Pointer {
        Pointer { address, object, ..Pointer::default() }
    }

    /// The same pointer, were its object this many bytes further on.
    pub fn rebased(self, bytes: u64) -> Pointer {
        let moved =
            |member: Member| Member { address: member.address.wrapping_add(bytes), ..member };
        Pointer {
            address: self.address.wrapping_add(bytes),
            member: self.member.map(moved),
            ..self
        }
    }

    pub fn plus(self, index: u64, size: u64) -> Pointer {
        let bytes = i128::from(index as i64) * i128::from(size.next_power_of_two());
        Pointer {
            address: self.address.wrapping_add(index.wrapping_mul(size)),
            has_wrapped: self.has_wrapped || !(-1 << 62..1 << 62).contains(&bytes),
            ..self
        }
    }

    /// A pointer to a field of the struct or union `whole`.
    pub fn field(self, types: &Types, whole: Type, index: u32) -> Pointer {
        let field = types.field(whole, index).expect("the field is verified");
        let mut moved = self.plus(field.offset.into(), 1);
        // An index that has left an enclosing member stays at fault.
        let is_inside = moved.member.is_none_or(|member| member.holds(moved.address, 1));
        if is_inside && types.limits_pointers(field.ty) {
            let mut others = (0..).map_while(|index| types.field(whole, index));
            let has_next = others.any(|other| other.offset > field.offset);
            let address = moved.address;
            if has_next {
                moved.member = Some(Member { address, size: Some(types.size(field.ty)) });
            } else if matches!(field.ty, Type::Array(..)) {
                // A last member runs on to the end of the enclosing member, if there is one.
                let rest = |outer: Member| Some(outer.size? - address.wrapping_sub(outer.address));
                moved.member = Some(Member { address, size: moved.member.and_then(rest) });
            }
        }
        moved
    }

    pub fn cast(self, types: &Types, from: Type, to: Type) -> Pointer {
        Pointer { member: self.member.filter(|_| types.cast_keeps_member(from, to)), ..self }
    }

    pub fn elements_from(self, base: Pointer, size: u64) -> Datum {
        Datum::scalar((self.address.wrapping_sub(base.address) as i64 / size as i64) as u64)
    }

    /// Whether this looks like null with an index added.
    pub fn is_near_null(self) -> bool {
        (self.address as i64).unsigned_abs() < 1 << 20
    }
}
