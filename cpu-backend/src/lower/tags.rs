//! Keeps a pointer whole through private memory, where its own eight bytes hold only an address.
//!
//! A private object whose type has pointers gets a second object, with one *tag* for every eight
//! bytes. Storing a pointer also stores its tag: the address once more, the object, and whatever
//! else is tracked. A loaded pointer trusts its tag if the two addresses still agree. Otherwise the
//! bytes were written as something else, and it finds its object by its address.

use std::collections::BTreeSet;

use cranelift_codegen::ir::condcodes::IntCC;
use refkern_ir::{Scalar, Space, Type, with_stack};

use super::{Lowering, pointer::Pointer};
use crate::lanes::{
    Action, Cell, ObjectId, ObjectKind, Part, Publication, Pure, Routine, Ty, Val, Vals,
};

const POINTER_BYTES: u64 = 8;

/// Which types have pointers, and where.
impl Lowering<'_> {
    pub(super) fn has_pointer(&mut self, ty: Type) -> bool {
        if !ty.is_aggregate() {
            return matches!(ty, Type::Pointer(..));
        }
        if let Some(&known) = self.types_with_pointers.get(&ty) {
            return known;
        }
        let types = &self.module.types;
        let found = with_stack(|| match ty {
            Type::Struct(id) => types[id].fields.iter().any(|field| self.has_pointer(field.ty)),
            _ => types.element(ty).is_some_and(|element| self.has_pointer(element)),
        });
        self.types_with_pointers.insert(ty, found);
        found
    }

    /// The offsets of the pointers in a type that is small enough for registers.
    pub(super) fn pointer_offsets(&mut self, ty: Type) -> BTreeSet<u64> {
        if !self.has_pointer(ty) {
            return BTreeSet::new();
        }
        let types = &self.module.types;
        let (mut pending, mut seen, mut offsets) = (vec![(ty, 0)], Vec::new(), BTreeSet::new());
        while let Some((ty, at)) = pending.pop() {
            if !self.has_pointer(ty) || seen.contains(&(ty, at)) {
                continue;
            }
            seen.push((ty, at));
            match ty {
                Type::Struct(id) => {
                    let fields = types[id].fields.iter();
                    pending.extend(fields.map(|field| (field.ty, at + u64::from(field.offset))));
                }
                Type::Array(element, len) => {
                    let (element, len) = (types[element], u64::from(len));
                    pending.extend((0..len).map(|i| (element, at + i * types.size(element))));
                }
                _ => drop(offsets.insert(at)),
            }
        }
        offsets
    }
}

/// Tags as values.
impl Lowering<'_> {
    pub(super) fn tag_of(&mut self, pointer: Pointer) -> Vals {
        let mut tag = self.scalars_of(pointer);
        (tag[0], tag[1]) = (self.address_of(pointer), pointer.object);
        for scalar in &mut tag {
            if self.b.ty(*scalar) == Ty::Bool {
                *scalar = self.convert(*scalar, Scalar::Bool, Scalar::U32, Default::default());
            }
        }
        tag
    }

    /// All zeros, which fits only a null pointer.
    pub(super) fn empty_tag(&mut self) -> Vals {
        let null = self.object_value(ObjectId::NULL);
        let null = self.start_of(null);
        let mut tag = self.tag_of(null);
        tag[0] = self.b.int64(0);
        tag
    }

    pub(super) fn tagged_pointer(&mut self, address: Val, tag: &[Val]) -> Pointer {
        self.internally(|this| {
            let is_trusted = this.b.compare(IntCC::Equal, address, tag[0]);
            let found = this.object_at(address);
            let object = this.b.select(is_trusted, tag[1], found);
            let plain = this.pointer_into(object, address);
            let mut scalars = this.scalars_of(plain);
            for (scalar, &kept) in scalars.iter_mut().zip(tag).skip(2) {
                let is_truth = this.b.ty(*scalar) == Ty::Bool;
                let kept =
                    if is_truth { this.b.compare_with(IntCC::NotEqual, kept, 0) } else { kept };
                *scalar = this.b.select(is_trusted, kept, *scalar);
            }
            this.pointer_of(&scalars)
        })
    }
}

/// Tags in memory. The access that they go with reports any fault.
impl Lowering<'_> {
    fn tag_parts(&mut self) -> Vec<Part> {
        let mut end = 0u32;
        let part = |&scalar: &Val| {
            let cell = if self.b.ty(scalar) == Ty::I64 { Cell::I64 } else { Cell::I32 };
            let offset = end.next_multiple_of(cell.size());
            end = offset + cell.size();
            Part { offset, cell }
        };
        self.tag_model.iter().map(part).collect()
    }

    /// How many times larger a tag is than a pointer.
    fn tag_scale(&mut self) -> u64 {
        let last = *self.tag_parts().last().expect("a tag has an address");
        u64::from(last.offset + last.cell.size()).div_ceil(POINTER_BYTES)
    }

    /// Gives a new private object its tags, if its type has pointers.
    pub(super) fn add_tags(&mut self, owner: Val, ty: Type) -> Option<Val> {
        if !self.has_pointer(ty) {
            return None;
        }
        let bytes = self.module.types.size(ty).next_multiple_of(POINTER_BYTES) * self.tag_scale();
        let tags = self.object("", ObjectKind::Unplaced, Some(bytes));
        let owner = self.b.values.object(owner)?;
        self.tables.objects[owner].tags = self.b.values.object(tags);
        Some(tags)
    }

    /// Where the tag lies for the pointer that is `at` bytes after this place.
    fn tag_place(&mut self, [object, offset]: [Val; 2], at: u64) -> [Val; 2] {
        let tags = self.b.pure(Pure::Call(Routine::Tags), Ty::I32, &[object]);
        let offset = self.b.with(Pure::Add, offset, at);
        let (aligned, scale) =
            (self.b.with(Pure::And, offset, !(POINTER_BYTES - 1)), self.tag_scale());
        [tags, self.b.with(Pure::Mul, aligned, scale)]
    }

    fn silent_effect(&mut self, action: Action, args: Vals, results: Vals) {
        let site = self.site(action);
        self.tables.sites[site].is_silent = true;
        self.b.effect(site, args, results);
    }

    pub(super) fn load_tag(&mut self, from: Pointer, at: u64) -> Vals {
        let (place, parts) = (self.tag_place(from.place(), at), self.tag_parts());
        let tag: Vals = parts.iter().map(|part| self.b.unknown(part.cell.ty())).collect();
        let action = Action::Load { parts, space: Space::Private, align: 1, ordering: None };
        self.silent_effect(action, place[..].into(), tag.clone());
        tag
    }

    pub(super) fn store_tag(&mut self, to: Pointer, at: u64, tag: &[Val]) {
        let (place, parts) = (self.tag_place(to.place(), at), self.tag_parts());
        let action =
            Action::Store { parts, align: 1, space: Space::Private, publication: Publication::Raw };
        self.silent_effect(action, [&place[..], tag].concat().into(), Vals::new());
    }

    /// A source that has no tags gives empty ones.
    pub(super) fn copy_tags(&mut self, to: Pointer, from: Pointer, ty: Type) {
        let bytes = self.module.types.size(ty) / POINTER_BYTES * POINTER_BYTES * self.tag_scale();
        let places = [to, from].map(|pointer| self.tag_place(pointer.place(), 0));
        let action =
            Action::Copy { bytes, align: 1, space: Space::Private, publication: Publication::Raw };
        self.silent_effect(action, places.concat().into(), Vals::new());
    }
}
