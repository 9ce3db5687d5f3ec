//! Expressions: where their operands come from, and what they do besides giving a value.

use refkern_ir::{Expr, Form, Op, Space, Type, Value};
use refkern_runtime::backend::format_printf;
use smallvec::SmallVec;

use super::{
    group::Group,
    item::Item,
    value::{Datum, Pointer},
};

impl Item<'_> {
    /// The result, of type `ty`; `None` if the launch had to stop first.
    pub(super) fn evaluate(&mut self, expr: &Expr, ty: Type, group: &mut Group) -> Option<Datum> {
        let (types, objects) = (&self.run.module.types, &self.run.objects);
        Some(match *expr {
            Expr::Const(bits) => Datum::scalar(bits),
            Expr::Zero => Datum::zero(types, ty),
            Expr::Op(op, ref args) => self.op(op, args, ty),
            Expr::Convert(value, conversion) => {
                self.value(value).convert(self.type_of(value), ty, conversion)
            }
            Expr::Bitcast(value) => match (self.type_of(value), ty) {
                (Type::Pointer(..), Type::Pointer(..)) => self.value(value).clone(),
                (from, _) => {
                    let mut bytes = self.value(value).encode(from);
                    bytes.resize(types.size(ty) as usize, 0);
                    objects.decode(ty, &bytes)
                }
            },
            Expr::Splat(lane) => self.value(lane).splat(ty.lanes()),
            Expr::Compose(ref parts) => Datum::compose(parts.iter().map(|&part| self.value(part))),
            Expr::Swizzle(vector, ref lanes) => self.value(vector).swizzle(lanes),
            Expr::Insert { vector, ref lanes, part } => {
                self.value(vector).insert(lanes, self.value(part))
            }
            Expr::Shuffle { first, second, mask } => {
                let sources = [Some(first), second].into_iter().flatten();
                Datum::compose(sources.map(|source| self.value(source))).shuffle(self.value(mask))
            }
            Expr::Get(id) => self.get(id, group),
            Expr::Address(id) => {
                objects.variable(self.call().id, id).expect("its address is taken here").into()
            }
            Expr::GlobalAddress(id) => objects.global(id).into(),
            Expr::Offset { pointer, index } | Expr::Element { pointer, index } => {
                let index = self.value(index).index(self.type_of(index));
                self.pointer(pointer).plus(index, self.target_size(ty)).into()
            }
            Expr::Field { pointer, field } => {
                let whole = self.target(self.type_of(pointer)).1;
                let offset = types.field(whole, field).expect("the field is verified").offset;
                self.pointer(pointer).plus(offset.into(), 1).into()
            }
            Expr::Load { pointer, .. } => {
                let pointer = self.pointer(pointer);
                self.memory(group).load(pointer, ty)
            }
            Expr::Atomic { op, pointer, value, compare } => {
                let (pointer, operand) = (self.pointer(pointer), self.value(value).clone());
                let compare = compare.map(|compare| self.value(compare).clone());
                let update = |old: &Datum| old.updated(op, ty, &operand, compare.as_ref());
                self.memory(group).atomic(pointer, ty, update)
            }
            Expr::AsyncCopy { to, from, count, stride, .. } => {
                if self.local_linear_id() == 0 {
                    self.copy(
                        to,
                        from,
                        self.value(count).bits(),
                        self.value(stride).bits(),
                        group,
                    )?;
                }
                // Nothing is left pending, so one event can stand for every copy.
                Datum::scalar(1)
            }
            Expr::Printf { ref format, ref args } => {
                let typed = |&arg: &Value| (self.type_of(arg), self.value(arg).printed());
                let text = format_printf(format, &args.iter().map(typed).collect::<Vec<_>>());
                self.run.count_output(text.len());
                self.output.extend(text);
                Datum::scalar(0)
            }
            _ => unreachable!("the interpreter lacks {expr:?}"),
        })
    }

    fn op(&self, op: Op, args: &[Value], result: Type) -> Datum {
        match op {
            Op::Choose => self.value(args[0]).choose(self.value(args[1]), self.value(args[2])),
            Op::PtrDiff => {
                let size = self.target_size(self.type_of(args[0]));
                self.pointer(args[0]).elements_from(self.pointer(args[1]), size)
            }
            _ if op.info().form == Form::Indexer => {
                Datum::scalar(self.indexer(op, args.first().map_or(0, |&d| self.value(d).bits())))
            }
            _ => {
                let operands: SmallVec<[&Datum; 3]> = args.iter().map(|&v| self.value(v)).collect();
                Datum::apply(op, self.type_of(args[0]), &operands, result)
            }
        }
    }

    fn indexer(&self, op: Op, dimension: u64) -> u64 {
        let grid = &self.run.launch.grid;
        let size = |sizes: [u64; 3]| sizes.get(dimension as usize).copied().unwrap_or(1);
        let id = |ids: [u64; 3]| ids.get(dimension as usize).copied().unwrap_or(0);
        match op {
            Op::WorkDim => grid.dims.into(),
            Op::GlobalId => id(self.id.global),
            Op::LocalId => id(self.id.local),
            Op::GroupId => id(self.id.group),
            Op::GlobalOffset => id(grid.offset),
            Op::GlobalSize => size(grid.global),
            Op::LocalSize => size(grid.local),
            Op::NumGroups => size(grid.groups()),
            Op::GlobalLinearId => self.global_linear_id(),
            Op::LocalLinearId => self.local_linear_id(),
            _ => unreachable!("the interpreter lacks `{}`", op.name()),
        }
    }

    /// A 3-vector is copied with its fourth lane, as OpenCL says.
    fn copy(
        &mut self,
        to: Value,
        from: Value,
        count: u64,
        stride: u64,
        group: &mut Group,
    ) -> Option<()> {
        let size = self.target_size(self.type_of(to));
        let side = |pointer| {
            let is_global = self.target(self.type_of(pointer)).0 == Space::Global;
            (self.pointer(pointer), if is_global { stride.wrapping_mul(size) } else { size })
        };
        let ((to, to_step), (from, from_step)) = (side(to), side(from));
        let mut memory = self.memory(group);
        for index in 0..count {
            if memory.run.must_stop() {
                return None;
            }
            let element = memory.read(from.plus(index, from_step), size as usize);
            memory.write(to.plus(index, to_step), &element);
        }
        Some(())
    }

    fn pointer(&self, value: Value) -> Pointer {
        self.value(value).pointer()
    }

    fn target(&self, pointer: Type) -> (Space, Type) {
        self.run.module.types.pointee(pointer).expect("the pointer is verified")
    }

    fn target_size(&self, pointer: Type) -> u64 {
        self.run.module.types.size(self.target(pointer).1)
    }
}
