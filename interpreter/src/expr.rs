//! Expressions: where their operands come from, and what they do besides giving a value.

use refkern_ir::{Conversion, Expr, Form, Op, Ordering, Scalar, Space, Type, Value};
use refkern_runtime::backend::{FindingKind, format_printf};
use smallvec::SmallVec;

use super::{
    group::Group,
    indexer::indexer,
    item::Item,
    value::{
        Cause, Datum, Misfit, Pointer, Shadowed,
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
        Some(match *expr {
            Expr::Const(bits) => Datum::scalar(bits).into(),
            Expr::Zero => Shadowed::zero(types, ty, true),
            Expr::Op(op, ref args) => {
                let deferred = self.check_arithmetic(op, args, group);
                self.poisoned(self.op(op, args, ty), ty, deferred)
            }
            Expr::Convert(value, conversion) => self.convert(value, ty, conversion),
            Expr::Bitcast(value) => match (self.type_of(value), ty) {
                (Type::Pointer(_, from), Type::Pointer(_, to)) => self
                    .value(value)
                    .with_pointer(self.pointer(value).cast(types, types[from], types[to])),
                // The number leads back to the object, as long as nothing computes with it.
                (Type::Pointer(..), _) => {
                    let Pointer { address, object, .. } = self.pointer(value);
                    self.value(value).with_pointer(Pointer::new(address, object))
                }
                (from, _) => {
                    let mut parcel = self.value(value).encode(from);
                    parcel.bytes.resize(types.size(ty) as usize, 0);
                    parcel.shadow.resize(types.size(ty) as usize, 0);
                    objects.decode(ty, parcel)
                }
            },
            Expr::Splat(component) => {
                self.rearranged(&[component], |v| v[0].splat(ty.components()))
            }
            Expr::Compose(ref parts) => self.composed(parts),
            Expr::Swizzle(vector, ref components) => {
                self.rearranged(&[vector], |v| v[0].swizzle(components))
            }
            Expr::Insert { vector, ref components, part } => {
                self.rearranged(&[vector, part], |v| v[0].insert(components, v[1]))
            }
            Expr::Shuffle { first, second, mask } => {
                let sources: Vec<Value> = [Some(first), second].into_iter().flatten().collect();
                self.composed(&sources).shuffle(self.value(mask), ty)
            }
            Expr::Get(id) => self.get(id, group),
            Expr::Address(id) => self.address_of(id).into(),
            Expr::GlobalAddress(id) => objects.global(id).into(),
            Expr::Offset { pointer, index } | Expr::Element { pointer, index } => {
                let steps = self.value(index).datum.index(self.type_of(index));
                let moved = self.pointer(pointer).plus(steps, self.target_size(ty));
                Shadowed::derived(moved.into(), ty, &self.values(&[pointer, index]))
            }
            Expr::Field { pointer, field } => {
                let whole = self.target(self.type_of(pointer)).1;
                let moved = self.pointer(pointer).field(types, whole, field);
                Shadowed::derived(moved.into(), ty, &[self.value(pointer)])
            }
            Expr::Load { pointer, access } => {
                let (pointer, align) = (self.address(pointer, group), self.alignment(ty, access));
                let is_atomic = access.volatile
                    && access.align.is_none()
                    && matches!(ty, Type::Scalar(_))
                    && matches!(types.size(ty), 4 | 8);
                let ordering = is_atomic.then_some(Ordering::IMPLICIT_ATOMIC);
                self.memory(group).ordered(ordering).load(pointer, ty, align)
            }
            Expr::AtomicLoad { pointer, ordering } => {
                let (pointer, align) =
                    (self.atomic_address(pointer, group), self.alignment(ty, Default::default()));
                self.memory(group).ordered(Some(ordering)).load(pointer, ty, align)
            }
            Expr::Atomic { op, pointer, value, compare, ordering } => {
                let space = self.space_of(pointer);
                let (pointer, operand) =
                    (self.atomic_address(pointer, group), self.atomic_operand(value, space, group));
                let compare = compare.map(|compare| self.atomic_operand(compare, space, group));
                self.memory(group).ordered(Some(ordering)).atomic(
                    op,
                    pointer,
                    ty,
                    &operand,
                    compare.as_ref(),
                )
            }
            // With checks on, the copy is made once the whole group has met here.
            Expr::AsyncCopy { event, .. } => {
                if !self.run.launch.checked && self.local_linear_id() == 0 {
                    self.copy(group)?;
                }
                Datum::scalar(group.copies.next_event(self.bits(event))).into()
            }
            Expr::Printf { ref format, ref args } => {
                args.iter().for_each(|&arg| self.require_defined(arg, "is printed", group));
                let typed = |&arg: &Value| (self.type_of(arg), self.value(arg).datum.printed());
                let text = format_printf(format, &args.iter().map(typed).collect::<Vec<_>>());
                self.run.count_output(text.len());
                self.output.extend(text);
                Datum::scalar(0).into()
            }
            Expr::CastSpace { pointer, or_null } => self.cast_space(pointer, ty, or_null, group),
            Expr::Poison { value, when, ref why } => self.poison(value, when, why),
            Expr::Collective { .. } => unreachable!("a work-item waits at a collective"),
            Expr::Sampler(sampler) => Datum::scalar(sampler.bits().into()).into(),
            Expr::ReadImage { image, sampler, coordinates } => {
                self.read_image((image, sampler), coordinates, ty, group)
            }
            Expr::QueryImage { image, query } => self.query_image(image, query, group),
        })
    }

    /// Reports an op's faults, but gives back those that count only if the result has an effect.
    fn check_arithmetic(&mut self, op: Op, args: &[Value], group: &mut Group) -> Vec<Fault> {
        let (Some(&first), true) = (args.first(), self.run.launch.checked) else {
            return Vec::new();
        };
        let (ty, is_speculative) = (self.type_of(first), self.call().function.is_speculative);
        let mut found = faults::of_op(op, ty, &self.values(args));
        let is_deferred = |kind| is_speculative && kind == FindingKind::SignedOverflow;
        for (_, kind, message) in found.extract_if(.., |fault| !is_deferred(fault.1)) {
            self.memory(group).report(kind, || message);
        }
        if matches!(op, Op::Div | Op::Rem) && ty.scalar().is_some_and(Scalar::is_int) {
            self.refuse_poisoned(args[1], "is a divisor", group);
        }
        found
    }

    /// The value, with each component that has a fault undefined.
    pub fn poisoned(&self, value: Shadowed, ty: Type, faults: Vec<Fault>) -> Shadowed {
        faults.into_iter().fold(value, |value, (component, kind, message)| {
            let misfit = Misfit { span: self.span(), calls: self.call_spans(), kind, message };
            value.spoiled(component, ty, Cause::Poison(misfit.into()))
        })
    }

    /// In a checked launch, a component that is out of range comes out undefined.
    fn convert(&self, value: Value, to: Type, conversion: Conversion) -> Shadowed {
        let (from, value) = (self.type_of(value), self.value(value));
        let result = value.convert(from, to, conversion);
        if !self.run.launch.checked {
            return result;
        }
        self.poisoned(result, to, faults::of_conversion(value, from, to, conversion))
    }

    fn poison(&self, value: Value, when: Value, why: &str) -> Shadowed {
        let (ty, value, when) = (self.type_of(value), self.value(value), self.value(when));
        if !(self.run.launch.checked && when.is_defined() && when.datum.is_true()) {
            return when.choose(value, value, ty);
        }
        let fault = |component| (component, FindingKind::InvalidArgument, why.to_owned());
        self.poisoned(value.clone(), ty, (0..ty.components().into()).map(fault).collect())
    }

    fn cast_space(&mut self, value: Value, to: Type, or_null: bool, group: &mut Group) -> Shadowed {
        let (pointer, wanted, run) = (self.value(value).clone(), self.target(to).0, self.run);
        let Some(object) = self.pointer(value).object.map(|id| &run.objects[id]) else {
            return pointer;
        };
        if wanted.may_be(object.store.space()) {
            return pointer;
        }
        if or_null {
            return pointer.with_pointer(Pointer::default());
        }
        if run.launch.checked && pointer.is_defined() {
            self.memory(group).report(FindingKind::InvalidConversion, || {
                let (name, own) = (&object.name, object.store.space().name());
                format!(
                    "a pointer to {name}, in {own} memory, is cast to a {} pointer",
                    wanted.name()
                )
            });
        }
        pointer
    }

    pub fn atomic_store(&mut self, pointer: Value, value: Value, how: Ordering, group: &mut Group) {
        let (ty, space) = (self.type_of(value), self.space_of(pointer));
        let pointer = self.atomic_address(pointer, group);
        let parcel = self.atomic_operand(value, space, group).encode(ty);
        self.memory(group).ordered(Some(how)).write(pointer, &parcel, parcel.bytes.len() as u32);
    }

    fn atomic_address(&mut self, pointer: Value, group: &mut Group) -> Pointer {
        let is_sure = self.run.launch.checked && self.value(pointer).is_defined();
        if is_sure && self.space_of(pointer) == Space::Private {
            self.memory(group).report(FindingKind::InvalidArgument, || {
                "the atomic's pointer leads to private memory, where OpenCL defines no atomics"
                    .into()
            });
        }
        self.address(pointer, group)
    }

    /// What has been reported is used as defined.
    fn atomic_operand(&mut self, value: Value, space: Space, group: &mut Group) -> Shadowed {
        let operand = self.value(value).clone();
        if space == Space::Global {
            self.require_defined(value, "is stored to global memory", group);
        } else if !self.refuse_poisoned(value, "is given to an atomic", group) {
            return operand;
        }
        operand.datum.into()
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
            _ if self.call().function.merges_bits(op, result) => {
                Shadowed::apply(op, result, &operands, result).copied_from(&operands)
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

    /// The address space of the object that a pointer leads to. If it leads to none, its type
    /// decides.
    pub fn space_of(&self, pointer: Value) -> Space {
        let object = self.pointer(pointer).object.map(|id| &self.run.objects[id]);
        object.map_or_else(|| self.target(self.type_of(pointer)).0, |object| object.store.space())
    }

    pub fn target(&self, pointer: Type) -> (Space, Type) {
        self.run.module.types.pointee(pointer).expect("the pointer is verified")
    }

    pub fn target_size(&self, pointer: Type) -> u64 {
        self.run.module.types.size(self.target(pointer).1)
    }
}
