//! Expressions: where their operands come from, and what they do besides giving a value.

use refkern_ir::{Expr, Form, Op, Space, Type, Value};
use refkern_runtime::backend::format_printf;
use smallvec::SmallVec;

use super::{
    group::Group,
    indexer::indexer,
    item::Item,
    value::{
        Datum, Pointer, Shadowed,
        faults::{self, Fault},
    },
};

impl Item<'_> {
    /// The result, of type `ty`; `None` if the launch had to stop first.
    pub(super) fn evaluate(
        &mut self,
        expr: &Expr,
        ty: Type,
        group: &mut Group,
    ) -> Option<Shadowed> {
        let (types, objects) = (&self.run.module.types, &self.run.objects);
        if self.run.launch.checked {
            for (kind, message) in self.arithmetic_faults(expr, ty) {
                self.memory(group).report(kind, || message);
            }
        }
        Some(match *expr {
            Expr::Const(bits) => Datum::scalar(bits).into(),
            Expr::Zero => Shadowed::zero(types, ty, true),
            Expr::Op(op, ref args) => self.op(op, args, ty),
            Expr::Convert(value, conversion) => {
                self.value(value).convert(self.type_of(value), ty, conversion)
            }
            Expr::Bitcast(value) => match (self.type_of(value), ty) {
                (Type::Pointer(..), Type::Pointer(..)) => self.value(value).clone(),
                (from, _) => {
                    let mut image = self.value(value).encode(from);
                    image.bytes.resize(types.size(ty) as usize, 0);
                    image.shadow.resize(types.size(ty) as usize, 0);
                    objects.decode(ty, &image)
                }
            },
            Expr::Splat(lane) => self.rearranged(&[lane], |v| v[0].splat(ty.lanes())),
            Expr::Compose(ref parts) => self.composed(parts),
            Expr::Swizzle(vector, ref lanes) => self.rearranged(&[vector], |v| v[0].swizzle(lanes)),
            Expr::Insert { vector, ref lanes, part } => {
                self.rearranged(&[vector, part], |v| v[0].insert(lanes, v[1]))
            }
            Expr::Shuffle { first, second, mask } => {
                let sources: Vec<Value> = [Some(first), second].into_iter().flatten().collect();
                self.composed(&sources).shuffle(self.value(mask), ty)
            }
            Expr::Get(id) => self.get(id, group),
            Expr::Address(id) => {
                objects.variable(self.call().id, id).expect("its address is taken here").into()
            }
            Expr::GlobalAddress(id) => objects.global(id).into(),
            Expr::Offset { pointer, index } | Expr::Element { pointer, index } => {
                let steps = self.value(index).datum.index(self.type_of(index));
                let moved = self.pointer(pointer).plus(steps, self.target_size(ty));
                Shadowed::derived(moved.into(), ty, &self.values(&[pointer, index]))
            }
            Expr::Field { pointer, field } => {
                let whole = self.target(self.type_of(pointer)).1;
                let offset = types.field(whole, field).expect("the field is verified").offset;
                let moved = self.pointer(pointer).plus(offset.into(), 1);
                Shadowed::derived(moved.into(), ty, &[self.value(pointer)])
            }
            Expr::Load { pointer, access } => {
                let (pointer, align) = (self.address(pointer, group), self.alignment(ty, access));
                self.memory(group).load(pointer, ty, align)
            }
            Expr::Atomic { op, pointer, value, compare } => {
                let (pointer, operand) = (self.address(pointer, group), self.value(value).clone());
                let compare = compare.map(|compare| self.value(compare).clone());
                self.memory(group).atomic(op, pointer, ty, &operand, compare.as_ref())
            }
            // With checks on, the copy is made once the whole group has met here.
            Expr::AsyncCopy { event, .. } => {
                if !self.run.launch.checked && self.local_linear_id() == 0 {
                    self.copy(group)?;
                }
                Datum::scalar(group.copies.next_event(self.bits(event))).into()
            }
            Expr::Printf { ref format, ref args } => {
                let typed = |&arg: &Value| (self.type_of(arg), self.value(arg).datum.printed());
                let text = format_printf(format, &args.iter().map(typed).collect::<Vec<_>>());
                self.run.count_output(text.len());
                self.output.extend(text);
                Datum::scalar(0).into()
            }
            _ => unreachable!("the interpreter lacks {expr:?}"),
        })
    }

    fn arithmetic_faults(&self, expr: &Expr, ty: Type) -> Vec<Fault> {
        match *expr {
            Expr::Op(op, ref args) if !args.is_empty() => {
                faults::of_op(op, self.type_of(args[0]), &self.values(args))
            }
            Expr::Convert(value, conversion) => {
                faults::of_conversion(self.value(value), self.type_of(value), ty, conversion)
            }
            _ => Vec::new(),
        }
    }

    fn op(&self, op: Op, args: &[Value], result: Type) -> Shadowed {
        let operands = self.values(args);
        match op {
            Op::Choose => operands[0].choose(operands[1], operands[2], result),
            Op::PtrDiff => {
                let size = self.target_size(self.type_of(args[0]));
                let distance = self.pointer(args[0]).elements_from(self.pointer(args[1]), size);
                Shadowed::derived(distance, result, &operands)
            }
            _ if op.info().form == Form::Indexer => {
                let dimension = args.first().map_or(0, |&d| self.bits(d));
                let bits = indexer(op, dimension, &self.run.launch.grid, self.id);
                Shadowed::derived(Datum::scalar(bits), result, &operands)
            }
            _ => Shadowed::apply(op, self.type_of(args[0]), &operands, result),
        }
    }

    fn values(&self, values: &[Value]) -> SmallVec<[&Shadowed; 4]> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn rearranged(&self, sources: &[Value], how: impl Fn(&[&Datum]) -> Datum) -> Shadowed {
        Shadowed::rearranged(&self.values(sources), how)
    }

    fn composed(&self, parts: &[Value]) -> Shadowed {
        self.rearranged(parts, |parts| Datum::compose(parts.iter().copied()))
    }

    fn pointer(&self, value: Value) -> Pointer {
        self.value(value).datum.pointer()
    }

    pub fn target(&self, pointer: Type) -> (Space, Type) {
        self.run.module.types.pointee(pointer).expect("the pointer is verified")
    }

    pub fn target_size(&self, pointer: Type) -> u64 {
        self.run.module.types.size(self.target(pointer).1)
    }
}
