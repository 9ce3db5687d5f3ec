//! Pointers, and the cells that values have in memory.

use cranelift_codegen::ir::condcodes::IntCC;
use refkern_ir::{Access, Expr, Op, Scalar, Space, Type, Value, with_stack};

use super::{Activation, Lowering};
use crate::lanes::{
    Action, Cell, ConstructKind, Exit, ObjectKind, Part, Pure, Region, Routine, Ty, Val, Vals,
};

/// An object and a byte offset.
pub type Pointer = [Val; 2];

/// An aggregate of more cells than this is copied by the runtime, not through registers.
const MAX_PARTS: usize = 32;

impl Lowering<'_> {
    pub(super) fn start_of(&mut self, object: Val) -> Pointer {
        [object, self.b.int64(0)]
    }

    pub(super) fn address_of(&mut self, pointer: Pointer) -> Val {
        self.b.pure(Pure::AddressOf, Ty::I64, &pointer)
    }

    pub(super) fn pointer_at(&mut self, address: Val) -> Pointer {
        let object = self.b.pure(Pure::Call(Routine::FindObject), Ty::I32, &[address]);
        let start = self.start_of(object);
        let start = self.address_of(start);
        [object, self.b.binary(Pure::Sub, address, start)]
    }

    fn private_object(&mut self, name: &str, ty: Type) -> Val {
        self.object(name, ObjectKind::Unplaced, Some(self.module.types.size(ty)))
    }

    pub(super) fn cleared_object(&mut self, name: &str, ty: Type, defined: bool) -> Val {
        let object = self.private_object(name, ty);
        self.effect(Action::Clear { defined }, [object][..].into(), Vals::new());
        object
    }

    /// The cells that an access of this type touches; `None` for a large aggregate.
    pub(super) fn parts(&self, ty: Type) -> Option<Vec<Part>> {
        let mut parts = Vec::new();
        self.add_parts(ty, 0, &mut parts)?;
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
                let at = |lane| offset as u32 + lane * cell.size();
                parts.extend((0..ty.lanes().into()).map(|lane| Part { offset: at(lane), cell }));
                (parts.len() <= MAX_PARTS).then_some(())
            }
        }
    }

    pub(super) fn cells_of(&mut self, ty: Type, value: &[Val]) -> Vals {
        match ty {
            Type::Pointer(..) => [self.address_of([value[0], value[1]])][..].into(),
            Type::BOOL => {
                [self.convert(value[0], Scalar::Bool, Scalar::U8, Default::default())][..].into()
            }
            _ => value.into(),
        }
    }

    pub(super) fn load(&mut self, from: Pointer, space: Space, ty: Type, access: Access) -> Vals {
        let align = self.alignment(ty, access);
        let Some(parts) = self.parts(ty) else {
            let copy = self.private_object("temporary", ty);
            let to = self.start_of(copy);
            self.copy(to, from, ty, align);
            return [copy][..].into();
        };
        let cells: Vals =
            parts.iter().map(|p| self.b.opaque(p.cell.ty(), false, p.cell.max())).collect();
        self.effect(Action::Load { parts, space, align }, from[..].into(), cells.clone());
        match ty {
            Type::Pointer(..) => self.pointer_at(cells[0])[..].into(),
            Type::BOOL => [self.b.compare_with(IntCC::NotEqual, cells[0], 0)][..].into(),
            _ => cells,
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
        let align = self.alignment(ty, access);
        let Some(parts) = self.parts(ty) else {
            let from = self.start_of(value[0]);
            return self.copy(to, from, ty, align);
        };
        let args = to.into_iter().chain(self.cells_of(ty, value)).collect();
        let publishes = space == Space::Global && matches!(ty, Type::Scalar(_) | Type::Pointer(..));
        self.effect(Action::Store { parts, align, publishes }, args, Vals::new());
    }

    /// Fast mode lets any load or store be misaligned.
    fn alignment(&self, ty: Type, access: Access) -> u32 {
        if self.checked { access.align.unwrap_or_else(|| self.module.types.align(ty)) } else { 1 }
    }

    pub(super) fn target(&self, call: &Activation<'_>, pointer: Value) -> (Space, Type) {
        self.module.types.pointee(call.function.type_of(pointer)).expect("the operand is a pointer")
    }

    fn copy(&mut self, to: Pointer, from: Pointer, ty: Type, align: u32) {
        let action = Action::Copy { bytes: self.module.types.size(ty), align };
        self.effect(action, to.into_iter().chain(from).collect(), Vals::new());
    }

    pub(super) fn memory_expr(&mut self, call: &Activation<'_>, expr: &Expr, ty: Type) -> Vals {
        let types = &self.module.types;

        let first = |value: Value| call.values[value][0];
        match *expr {
            Expr::Offset { pointer, index } | Expr::Element { pointer, index } => {
                let [object, offset] = call.pointer(pointer);
                let step = types.pointee(ty).map_or(0, |(_, element)| types.size(element));
                let index = self.resize_int(first(index), call.scalar_of(index), Scalar::I64);
                [object, self.b.add_scaled(offset, index, step)][..].into()
            }
            Expr::Field { pointer, field } => {
                let [object, offset] = call.pointer(pointer);
                let start = types
                    .field(self.target(call, pointer).1, field)
                    .map_or(0, |field| field.offset);
                [object, self.b.with(Pure::Add, offset, start.into())][..].into()
            }
            Expr::Load { pointer, access } => {
                self.load(call.pointer(pointer), self.target(call, pointer).0, ty, access)
            }
            Expr::Atomic { op, pointer, value, compare } => {
                // A float is only ever exchanged, and so may travel as its bits.
                let (scalar, int) = (call.scalar_of(value), call.scalar_of(value).unsigned());
                let operand = self.b.cast(Pure::Bitcast, Ty::of(int), first(value));
                let args =
                    call.pointer(pointer).into_iter().chain([operand]).chain(compare.map(first));
                let (old, part) =
                    (self.b.unknown(Ty::of(int)), Part { offset: 0, cell: Cell::of(int) });
                let publishes = self.target(call, pointer).0 == Space::Global;
                let action = Action::Atomic { op, part, signed: scalar.is_signed(), publishes };
                self.effect(action, args.collect(), [old][..].into());
                [self.b.cast(Pure::Bitcast, Ty::of(scalar), old)][..].into()
            }
            Expr::AsyncCopy { to, from, count, stride, event } => {
                let (to_space, element) = self.target(call, to);
                let dense = self.b.int64(types.size(element));
                let strided = self.b.binary(Pure::Mul, first(stride), dense);
                let strides =
                    if to_space == Space::Global { [strided, dense] } else { [dense, strided] };
                let args = [call.pointer(to), call.pointer(from)].concat();
                let mut args: Vals =
                    args.into_iter().chain([first(count)]).chain(strides).collect();
                let action = Action::AsyncCopy { bytes: types.size(element) };
                if !self.checked {
                    self.for_first_work_item(action, args);
                    return [self.b.int64(1)][..].into();
                }
                let results = Vals::from_elem(self.b.unknown(Ty::I64), 1);
                args.push(first(event));
                self.effect(Action::Barrier { flags: None }, Vals::new(), Vals::new());
                self.effect(action, args, results.clone());
                results
            }
            _ => unreachable!("every expression of the IR is lowered"),
        }
    }

    pub(super) fn for_first_work_item(&mut self, action: Action, args: Vals) {
        let id = self.indexer(Op::LocalLinearId, None);
        let (label, condition) = (self.b.label(), self.b.compare_with(IntCC::Equal, id, 0));
        self.b.open();
        self.effect(action, args, Vals::new());
        let body = self.b.close(Exit::Yield(Vals::new()));
        self.construct(label, ConstructKind::If { condition, otherwise: Region::empty() }, body);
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
        (parts.len() <= MAX_PARTS).then_some(())?;
    }
    Some(())
}
