//! Accesses, and the cells that values have in memory.

use cranelift_codegen::ir::condcodes::IntCC;
use refkern_ir::{Access, AtomicOp, Op, Ordering, Scalar, Space, Type, Value, with_stack};

use super::{Activation, Lowering, pointer::Pointer};
use crate::lanes::{
    Action, Cell, ConstructKind, Exit, Label, ObjectKind, Part, Publication, Pure, Purpose, Region,
    Ty, Val, Vals,
};

/// An aggregate of more cells than this is copied by the runtime, not through registers.
const MAX_PARTS: usize = 32;

impl Lowering<'_> {
    /// A new object, and its tags if it has any.
    fn private_object(&mut self, name: &str, ty: Type) -> (Val, Option<Val>) {
        let object = self.object(name, ObjectKind::Unplaced, Some(self.module.types.size(ty)));
        (object, self.add_tags(object, ty))
    }

    pub(super) fn cleared_object(&mut self, name: &str, ty: Type, defined: bool) -> Val {
        let (object, tags) = self.private_object(name, ty);
        self.effect(Action::Clear { defined }, [object][..].into(), Vals::new());
        if let Some(tags) = tags {
            self.effect(Action::Clear { defined: true }, [tags][..].into(), Vals::new());
        }
        object
    }

    /// The cells that an access of this type touches; `None` for a large aggregate.
    pub(super) fn parts(&self, ty: Type) -> Option<Vec<Part>> {
        let mut parts = Vec::new();
        // Compilers copy and fill by arrays of bytes, which go in larger cells as padding does.
        if !matches!(ty, Type::Array(element, _) if self.module.types[element] == Type::U8) {
            self.add_parts(ty, 0, &mut parts)?;
        }
        pad(&mut parts, self.module.types.access_size(ty))?;
        Some(parts)
    }

    fn add_parts(&self, ty: Type, offset: u64, parts: &mut Vec<Part>) -> Option<()> {
        let types = &self.module.types;
        pad(parts, offset)?;
        match ty {
            // A union whose members agree on their cells can then live in registers.
            Type::Struct(id) if types[id].is_union => {
                let largest =
                    types[id].fields.iter().rev().max_by_key(|field| types.size(field.ty));
                largest
                    .into_iter()
                    .try_for_each(|field| with_stack(|| self.add_parts(field.ty, offset, parts)))
            }
            Type::Struct(id) => types[id].fields.iter().try_for_each(|field| {
                with_stack(|| self.add_parts(field.ty, offset + u64::from(field.offset), parts))
            }),
            Type::Array(element, len) => (0..len.into()).try_for_each(|i: u64| {
                let at = offset + i * types.size(types[element]);
                with_stack(|| self.add_parts(types[element], at, parts))
            }),
            _ => {
                let cell = ty.scalar().map_or(Cell::I64, Cell::of);
                let at = |component| offset as u32 + component * cell.size();
                parts.extend(
                    (0..ty.components().into())
                        .map(|component| Part { offset: at(component), cell }),
                );
                if parts.len() > MAX_PARTS { None } else { Some(()) }
            }
        }
    }

    pub(super) fn cells_of(&mut self, ty: Type, value: &[Val]) -> Vals {
        match ty {
            Type::Pointer(..) => {
                let pointer = self.pointer_of(value);
                [self.address_of(pointer)][..].into()
            }
            Type::BOOL => {
                let byte = |this: &mut Self| {
                    this.convert(value[0], Scalar::Bool, Scalar::U8, Default::default())
                };
                [self.internally(byte)][..].into()
            }
            _ => value.into(),
        }
    }

    /// A small aggregate of these cells, none of whose pointers has a tag.
    pub(super) fn untagged(&mut self, mut cells: Vals, ty: Type) -> Vals {
        for _ in self.pointer_offsets(ty) {
            cells.extend(self.tag_model.clone());
        }
        cells
    }

    pub(super) fn load(&mut self, from: Pointer, space: Space, ty: Type, access: Access) -> Vals {
        let size = self.module.types.access_size(ty);
        let is_word = matches!((ty, size), (Type::Scalar(_), 4 | 8)) && access.align.is_none();
        let is_atomic = access.volatile && is_word && space != Space::Private;
        self.ordered_load(from, space, ty, access, is_atomic.then_some(Ordering::IMPLICIT_ATOMIC))
    }

    pub(super) fn atomic_load(
        &mut self,
        from: Pointer,
        space: Space,
        ty: Type,
        ordering: Ordering,
    ) -> Vals {
        self.refuse_private_atomic(from, space);
        let value = self.ordered_load(from, space, ty, Access::default(), Some(ordering));
        if ordering.order.acquires() {
            // A fence of no memory, which only keeps later loads behind this one.
            let flags = self.b.constant(Ty::I32, 0);
            self.effect(Action::Fence(ordering), [flags][..].into(), Vals::new());
        }
        value
    }

    fn ordered_load(
        &mut self,
        from: Pointer,
        space: Space,
        ty: Type,
        access: Access,
        ordering: Option<Ordering>,
    ) -> Vals {
        let align = self.alignment(ty, access);
        let is_stray = self.check_pointer(from, self.module.types.access_size(ty), Purpose::Read);
        let Some(parts) = self.parts(ty) else {
            let (copy, _) = self.private_object("temporary", ty);
            let to = self.start_of(copy);
            self.copy(to, Space::Private, from, ty, access);
            return [copy][..].into();
        };
        let mut cells: Vals =
            parts.iter().map(|p| self.b.opaque(p.cell.ty(), false, p.cell.max())).collect();
        self.effect(
            Action::Load { parts, space, align, ordering },
            from.place()[..].into(),
            cells.clone(),
        );
        for cell in &mut cells {
            *cell = self.b.binary(Pure::Excuse, *cell, is_stray);
        }
        match ty {
            Type::Pointer(..) if space.may_be(Space::Private) => {
                let tag = self.load_tag(from, 0);
                let pointer = self.tagged_pointer(cells[0], &tag);
                self.scalars_of(pointer)
            }
            Type::Pointer(..) => {
                let pointer = self.pointer_at(cells[0]);
                self.scalars_of(pointer)
            }
            Type::BOOL => {
                let truth = |this: &mut Self| this.b.compare_with(IntCC::NotEqual, cells[0], 0);
                [self.internally(truth)][..].into()
            }
            _ if space.may_be(Space::Private) => {
                for at in self.pointer_offsets(ty) {
                    cells.extend(self.load_tag(from, at));
                }
                cells
            }
            _ => self.untagged(cells, ty),
        }
    }

    pub(super) fn store(
        &mut self,
        to: Pointer,
        space: Space,
        ty: Type,
        value: &[Val],
        access: Access,
    ) {
        self.check_pointer(to, self.module.types.access_size(ty), Purpose::Write);
        let Some(parts) = self.parts(ty) else {
            let from = self.start_of(value[0]);
            return self.copy(to, space, from, ty, access);
        };
        let mut cells = self.cells_of(ty, value);
        let mut tags: Vals = cells.drain(parts.len()..).collect();
        let (align, publication) = (self.alignment(ty, access), publication(ty, access));
        let args = to.place().into_iter().chain(cells).collect();
        self.effect(Action::Store { parts, space, align, publication }, args, Vals::new());
        if !space.may_be(Space::Private) {
            return;
        }
        if let Type::Pointer(..) = ty {
            let pointer = self.pointer_of(value);
            tags = self.tag_of(pointer);
        }
        for (at, tag) in self.pointer_offsets(ty).into_iter().zip(tags.chunks(self.tag_model.len()))
        {
            self.store_tag(to, at, tag);
        }
    }

    /// Fast mode lets any load or store be misaligned.
    fn alignment(&self, ty: Type, access: Access) -> u32 {
        if self.checked { access.align.unwrap_or_else(|| self.module.types.align(ty)) } else { 1 }
    }

    pub(super) fn target(&self, call: &Activation<'_>, pointer: Value) -> (Space, Type) {
        self.module.types.pointee(call.function.type_of(pointer)).expect("the operand is a pointer")
    }

    fn copy(&mut self, to: Pointer, space: Space, from: Pointer, ty: Type, access: Access) {
        let action = Action::Copy {
            bytes: self.module.types.size(ty),
            align: self.alignment(ty, access),
            space,
            publication: publication(ty, access),
        };
        self.effect(action, [to.place(), from.place()].concat().into(), Vals::new());
        if space.may_be(Space::Private) && self.has_pointer(ty) {
            self.copy_tags(to, from, ty);
        }
    }

    /// With no `op` it is a store.
    pub(super) fn atomic(
        &mut self,
        call: &Activation<'_>,
        op: Option<AtomicOp>,
        ordering: Ordering,
        pointer: Value,
        value: Value,
        compare: Option<Value>,
    ) -> Vals {
        let first = |value: Value| call.values[value][0];
        // A float travels as its bits.
        let (scalar, int) = (call.scalar_of(value), call.scalar_of(value).unsigned());
        let operand = self.b.cast(Pure::Bitcast, Ty::of(int), first(value));
        let at = self.pointer_of(&call.values[pointer]);
        self.check_pointer(at, int.size().into(), Purpose::Atomic);
        let args = at.place().into_iter().chain([operand]).chain(compare.map(first));
        let (old, part) = (self.b.unknown(Ty::of(int)), Part { offset: 0, cell: Cell::of(int) });
        let space = self.target(call, pointer).0;
        self.refuse_private_atomic(at, space);
        let (op, is_store) = (op.unwrap_or(AtomicOp::Exchange), op.is_none());
        let action = Action::Atomic { op, part, scalar, space, ordering, is_store };
        self.effect(action, args.collect(), [old][..].into());
        [self.b.cast(Pure::Bitcast, Ty::of(scalar), old)][..].into()
    }

    /// A copy to `space`, given its target and its source. Gives the event.
    pub(super) fn async_copy(
        &mut self,
        [to, from]: [Pointer; 2],
        space: Space,
        element: Type,
        [count, stride, event]: [Val; 3],
    ) -> Val {
        let (bytes, one) = (self.module.types.size(element), self.b.int64(1));
        let strides = if space.may_be(Space::Global) { [stride, one] } else { [one, stride] };
        let mut args: Vals = [to.place(), from.place()].concat().into();
        args.push(count);
        args.extend(strides.map(|stride| self.b.with(Pure::Mul, stride, bytes)));
        let action = Action::AsyncCopy { bytes, space };
        if !self.checked {
            self.for_first_work_item(action, args);
            return one;
        }
        self.check_copy([(to, Purpose::Write), (from, Purpose::Read)], strides, count, bytes);
        let result = self.b.unknown(Ty::I64);
        args.push(event);
        self.effect(Action::Barrier { flags: None }, Vals::new(), Vals::new());
        self.effect(action, args, [result][..].into());
        result
    }

    pub(super) fn for_first_work_item(&mut self, action: Action, args: Vals) {
        let id = self.indexer(Op::LocalLinearId, None);
        let (label, condition) = (self.b.label(), self.b.compare_with(IntCC::Equal, id, 0));
        self.b.open();
        self.effect(action, args, Vals::new());
        self.end_if(label, condition);
    }

    /// Makes the open region the body of an `if`.
    pub(super) fn end_if(&mut self, label: Label, condition: Val) {
        let body = self.b.close(Exit::Yield(Vals::new()));
        self.construct(label, ConstructKind::If { condition, otherwise: Region::empty() }, body);
    }
}

fn publication(ty: Type, access: Access) -> Publication {
    match ty {
        _ if access.raw => Publication::Raw,
        Type::Scalar(_) | Type::Pointer(..) | Type::Event => Publication::Scalar,
        Type::Vector(..) | Type::Array(..) | Type::Struct(_) => Publication::Whole(ty),
        Type::Image(_) | Type::Sampler => Publication::Scalar,
    }
}

/// Covers the bytes from the last part up to `end` with aligned integers.
fn pad(parts: &mut Vec<Part>, end: u64) -> Option<()> {
    let mut offset = parts.last().map_or(0, |part| part.offset + part.cell.size());
    while u64::from(offset) < end {
        let fits = |cell: &Cell| {
            offset.is_multiple_of(cell.size()) && u64::from(offset + cell.size()) <= end
        };
        let cell = [Cell::I32, Cell::U16].into_iter().find(fits).unwrap_or(Cell::U8);
        parts.push(Part { offset, cell });
        offset += cell.size();
        if parts.len() > MAX_PARTS {
            return None;
        }
    }
    Some(())
}
