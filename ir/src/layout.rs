//! Questions about where things lie in a type, which the checks of every engine must answer alike.

use crate::{Type, Types};

impl Types {
    /// Where the scalar starts that holds the byte at `offset` of a value of type `ty`; `None` for
    /// padding. A union counts as the first of its largest members.
    pub fn scalar_start(&self, mut ty: Type, offset: u64) -> Option<u64> {
        let mut start = 0;
        while offset - start < self.access_size(ty) {
            if let Type::Struct(id) = ty {
                let fields = self[id].fields.iter().rev();
                let begun = fields.filter(|field| start + u64::from(field.offset) <= offset);
                let field = begun.max_by_key(|field| (field.offset, self.size(field.ty)))?;
                (ty, start) = (field.ty, start + u64::from(field.offset));
            } else if let Some(element) = self.element(ty) {
                (ty, start) = (element, offset - (offset - start) % self.size(element));
            } else {
                return Some(start);
            }
        }
        None
    }

    /// Whether a member of this type sets a limit to the pointers that are taken from it: it is an
    /// array, or a struct or union whose last array would otherwise run on past its end. A flexible
    /// array is meant to, and so sets no limit to the struct around it.
    pub fn limits_pointers(&self, member: Type) -> bool {
        let mut last = member;
        while let Type::Struct(id) = last {
            let fields = &self[id].fields;
            if self[id].is_union {
                return fields.iter().any(|field| field.ty.is_aggregate());
            }
            match fields.last() {
                Some(field) if self.size(field.ty) > 0 => last = field.ty,
                _ => return false,
            }
        }
        matches!(last, Type::Array(..))
    }

    /// Whether a pointer that is cast from one target to another stays in its member. A cast to
    /// bytes from something wider, to a struct, or from an aggregate is how C gets from a member to
    /// the whole struct.
    pub fn cast_keeps_member(&self, from: Type, to: Type) -> bool {
        let is_data = to.scalar().is_some() || matches!(to, Type::Array(..));
        from.scalar().is_some() && is_data && (self.size(to) > 1 || self.size(from) == 1)
    }
}
