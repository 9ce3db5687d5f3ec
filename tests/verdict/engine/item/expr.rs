//! Expressions.

use refkern::{
    ir::{AtomicOp, Expr, Form, Op, Scalar, Shape, Space, Type, Value},
    math::convert,
};

use super::{Components, Frame, Item, component_type, from_bytes, to_bytes};
use crate::engine::{
    Fault,
    number::{Component, compare, integer, strict},
};

fn one(bits: u64) -> Components {
    vec![bits.into()]
}

/// In a speculative function this may happen, as long as the result has no effect.
fn overflows(op: Op, scalar: Scalar, operands: &[u64]) -> bool {
    let [x, y] = [0, operands.len() - 1].map(|at| integer(scalar, operands[at]));
    let exact = match op {
        Op::AddNowrap => x + y,
        Op::SubNowrap => x - y,
        Op::MulNowrap => x * y,
        Op::NegNowrap => -x,
        _ => return false,
    };
    exact != integer(scalar, exact as u64 & scalar.mask())
}

impl Item<'_> {
    pub(super) fn evaluate(
        &mut self,
        frame: &mut Frame<'_>,
        value: Value,
        expr: &Expr,
    ) -> Components {
        let code = self.machine.code;
        let composite = code.composites.get(&(frame.id, value));
        let is_step =
            composite.is_some() || !code.original.functions[frame.id].values.is_valid(value);
        let is_free = code.habits.is_erratic && !is_step;
        let ty = frame.function.type_of(value);
        let mut components = match expr {
            Expr::Op(op, args) => self.op(frame, *op, args, component_type(ty), is_free),
            &Expr::Convert(from, how) if is_free => {
                let is_stored =
                    [from, value].iter().any(|&v| code.stored_halves.contains(&(frame.id, v)));
                let (types, mut dice) =
                    ([frame.scalar(from), component_type(ty)], self.machine.dice.borrow_mut());
                let convert = |component: &Component| {
                    dice.convert(types, how, is_stored, component.bits).into()
                };
                frame.components(from).iter().map(convert).collect()
            }
            other => self.other(frame, other, ty),
        };
        if code.habits.reads_source {
            self.take_liberties_of_source(frame, value, expr, &mut components[..]);
        }
        if let Expr::Op(op, args) = expr
            && is_free
        {
            self.choose(frame, *op, args, ty, &mut components);
        }
        if let Some((op, args)) = composite.filter(|_| code.habits.is_erratic) {
            let operands: Vec<_> = args.iter().map(|&arg| frame.components(arg)).collect();
            self.machine.dice.borrow_mut().composite(
                *op,
                frame.scalar(args[0]),
                &operands,
                &mut components,
            );
        }
        if matches!(expr, Expr::Op(..) | Expr::Convert(..)) && component_type(ty).is_float() {
            self.computed
                .extend(components.iter().map(|component| (component_type(ty), component.bits)));
        }
        components
    }

    /// A vote gives any integer but 0 for true, and a weak compare-exchange may fail.
    fn take_liberties_of_source(
        &mut self,
        frame: &Frame<'_>,
        value: Value,
        expr: &Expr,
        result: &mut [Component],
    ) {
        let original = &self.machine.code.original.functions[frame.id];
        if original.weak_exchanges.iter().any(|&(own, _)| own == value) {
            result[0].bits &= u64::from(!std::mem::take(&mut self.was_refused));
        }
        if let &Expr::Convert(from, _) = expr
            && self.machine.code.collectives.contains(&(frame.id, from))
            && (frame.scalar(from), frame.scalar(value)) == (Scalar::Bool, Scalar::I32)
        {
            result[0].bits *= self.undefined(Scalar::I32, 1).max(1);
        }
    }

    fn op(
        &self,
        frame: &mut Frame<'_>,
        op: Op,
        args: &[Value],
        result: Scalar,
        is_free: bool,
    ) -> Components {
        match op {
            Op::Choose => return frame.components(args[2 - frame.bits(args[0]) as usize]).to_vec(),
            Op::PtrDiff => {
                let bytes = frame.bits(args[0]).wrapping_sub(frame.bits(args[1])) as i64;
                return one((bytes / self.size(self.pointee(frame, args[0]).1) as i64) as u64);
            }
            _ if op.info().form == Form::Indexer => {
                return one(self.indexer(op, args.first().map_or(0, |&arg| frame.bits(arg))));
            }
            _ => {}
        }
        let (scalar, fault) = (frame.scalar(args[0]), self.machine.code.habits.fault);
        let is_comparison = op.info().result == Shape::Truth;
        let ends_loop = is_comparison && std::mem::take(&mut frame.is_at_loop_head);
        let ends_early = ends_loop && op == Op::Lt && fault == Some(Fault::DroppedLastTerm);
        let mut dice = self.machine.dice.borrow_mut();
        dice.habits.fuses = self.machine.code.habits.fuses && frame.function.contracts;
        let component = |at: usize| {
            let components: Vec<Component> =
                args.iter().map(|&arg| frame.components(arg)[at]).collect();
            let bits: Vec<u64> = components.iter().map(|component| component.bits).collect();
            let truth = |holds: bool| Component::from(result.mask() * u64::from(holds));
            match (is_comparison, is_free) {
                (true, true) => truth(dice.compare(op, scalar, bits[0], bits[1])),
                (true, false) if ends_early && scalar.is_int() => {
                    truth(integer(scalar, bits[0]) + 1 < integer(scalar, bits[1]))
                }
                (true, false) => truth(compare(op, scalar, bits[0], bits[1])),
                (false, true) if overflows(op, scalar, &bits) => dice.any(scalar).into(),
                (false, true) => dice.apply(op, scalar, &components),
                (false, false) => {
                    let right = strict(op, scalar, &bits);
                    let fault = fault.filter(|_| result.is_float());
                    fault.map_or(right, |fault| fault.spoil(op, scalar, &bits, right)).into()
                }
            }
        };
        (0..frame.components(args[0]).len()).map(component).collect()
    }

    fn indexer(&self, op: Op, dimension: u64) -> u64 {
        let (grid, id) = (self.machine.grid, self.id);
        let (meetings, habits) = (&self.group.meetings, self.machine.code.habits);
        let of = |all: [u64; 3], beyond| all.get(dimension as usize).copied().unwrap_or(beyond);
        let linear = |[x, y, z]: [u64; 3], size: [u64; 3]| (z * size[1] + y) * size[0] + x;
        match op {
            Op::WorkDim => grid.dims.into(),
            Op::GlobalId => of(id.global, 0),
            Op::LocalId => of(id.local, 0),
            Op::GroupId => of(id.group, 0),
            Op::GlobalOffset => of(grid.offset, 0),
            Op::GlobalSize => of(grid.global, 1),
            Op::LocalSize => of(grid.local_size_of(id.group), 1),
            Op::EnqueuedLocalSize => of(grid.local, 1),
            Op::SubGroupId => meetings.seat(self.local).0 as u64,
            Op::SubGroupLocalId => meetings.seat(self.local).1 as u64,
            Op::SubGroupSize => meetings.sub_groups[meetings.seat(self.local).0].len() as u64,
            Op::NumSubGroups => meetings.sub_groups.len() as u64,
            Op::MaxSubGroupSize if habits.is_erratic && habits.seed % 2 == 1 => {
                grid.group_size().min(grid.sub_group_size.into())
            }
            Op::MaxSubGroupSize => grid.sub_group_size.into(),
            Op::EnqueuedNumSubGroups => {
                habits.dealing.sub_groups(grid.local, grid.sub_group_size, 0).len() as u64
            }
            Op::NumGroups => of(grid.groups(), 1),
            Op::LocalLinearId => self.local as u64,
            _ => linear([0, 1, 2].map(|d| id.global[d] - grid.offset[d]), grid.global),
        }
    }

    fn other(&mut self, frame: &Frame<'_>, expr: &Expr, ty: Type) -> Components {
        let types = &self.machine.code.module.types;
        match expr {
            Expr::Const(bits) => one(*bits),
            Expr::Zero | Expr::Printf { .. } => self.zero(ty),
            Expr::Convert(value, how) => {
                let (from, to) = (frame.scalar(*value), component_type(ty));
                let component = |component: &Component| convert(from, to, *how, component.bits);
                frame.components(*value).iter().map(component).map(Component::from).collect()
            }
            Expr::Bitcast(value) => {
                let mut raw = to_bytes(frame.function.type_of(*value), frame.components(*value));
                raw.extend(self.machine.garbage(self.size(ty).saturating_sub(raw.len() as u64)));
                from_bytes(ty, &raw)
            }
            Expr::Splat(value) => frame.components(*value).repeat(ty.components().into()),
            Expr::Compose(parts) => {
                parts.iter().flat_map(|&part| frame.components(part)).copied().collect()
            }
            Expr::Swizzle(value, picks) => {
                picks.iter().map(|&at| frame.components(*value)[usize::from(at)]).collect()
            }
            Expr::Insert { vector, components: places, part } => {
                let mut components = frame.components(*vector).to_vec();
                places
                    .iter()
                    .zip(frame.components(*part))
                    .for_each(|(&at, &new)| components[usize::from(at)] = new);
                components
            }
            Expr::Shuffle { first, second, mask } => {
                let all = [frame.components(*first), second.map_or(&[], |s| frame.components(s))]
                    .concat();
                frame.components(*mask).iter().map(|at| all[at.bits as usize % all.len()]).collect()
            }
            Expr::Get(variable) => {
                let address = self.variable(frame, *variable).0;
                self.load(address, ty)
            }
            Expr::Address(variable) => one(self.variable(frame, *variable).0),
            Expr::GlobalAddress(id) => one(self.machine.global(*id)),
            Expr::Offset { pointer, index } | Expr::Element { pointer, index } => {
                let index = integer(frame.scalar(*index), frame.bits(*index)) as u64;
                let size = self.size(types.pointee(ty).unwrap().1);
                one(frame.bits(*pointer).wrapping_add(index.wrapping_mul(size)))
            }
            Expr::Field { pointer, field } => {
                let field = types.field(self.pointee(frame, *pointer).1, *field).unwrap();
                one(frame.bits(*pointer).wrapping_add(field.offset.into()))
            }
            Expr::Load { pointer, .. } | Expr::AtomicLoad { pointer, .. } => {
                self.load(frame.bits(*pointer), ty)
            }
            Expr::Atomic { op, pointer, value, compare, .. } => {
                let address = frame.bits(*pointer);
                let (old, operand) = (self.load(address, ty)[0].bits, frame.bits(*value));
                let (habits, scalar) = (self.machine.code.habits, component_type(ty));
                let is_weak =
                    frame.function.weak_exchanges.iter().any(|&(_, span)| span == frame.span);
                let mut dice = self.machine.dice.borrow_mut();
                self.was_refused = is_weak && habits.reads_source && dice.rng.u8(..3) == 0;
                let new = match (op, compare) {
                    _ if self.was_refused => old,
                    (_, Some(expected)) if frame.bits(*expected) != old => old,
                    (AtomicOp::Exchange | AtomicOp::CompareExchange, _) => operand,
                    _ => {
                        let of_floats =
                            Op::from_name(&format!("f{}", op.name())).filter(|_| scalar.is_float());
                        let op = of_floats.or(Op::from_name(op.name())).unwrap();
                        match habits.is_erratic {
                            true => dice.apply(op, scalar, &[old.into(), operand.into()]).bits,
                            false => strict(op, scalar, &[old, operand]),
                        }
                    }
                };
                self.machine.write(address, &to_bytes(ty, &one(new)));
                one(old)
            }
            Expr::AsyncCopy { to, from, count, stride, .. } => {
                self.copies += 1;
                if self.copies > self.group.copies.get() {
                    self.group.copies.set(self.copies);
                    self.copy(frame, [*to, *from], frame.bits(*count), frame.bits(*stride));
                }
                self.zero(ty)
            }
            &Expr::CastSpace { pointer, or_null } => {
                let (address, to) = (frame.bits(pointer), types.pointee(ty).unwrap().0);
                one(if or_null && self.machine.space_of(address) != to { 0 } else { address })
            }
            &Expr::Poison { value, when, .. } => {
                let spoilt = |own: &Component| self.undefined(component_type(ty), own.bits).into();
                let all = frame.components(value);
                if frame.bits(when) == 0 { all.to_vec() } else { all.iter().map(spoilt).collect() }
            }
            Expr::Sampler(sampler) => one(sampler.bits().into()),
            &Expr::ReadImage { image, sampler, coordinates } => {
                self.read_image(frame, (image, sampler, coordinates), ty)
            }
            &Expr::QueryImage { image, query } => one(self.query_image(frame, image, query)),
            other => unimplemented!("{other:?}"),
        }
    }

    fn copy(&self, frame: &Frame<'_>, sides: [Value; 2], count: u64, stride: u64) {
        let size = self.size(self.pointee(frame, sides[0]).1);
        for index in 0..count {
            let [to, from] = sides.map(|side| {
                let stride = if self.pointee(frame, side).0 == Space::Local { 1 } else { stride };
                frame.bits(side) + index * stride * size
            });
            self.machine.write(to, &self.machine.read(from, size));
        }
    }
}
