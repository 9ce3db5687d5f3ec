//! Expressions: which components go where.

use cranelift_codegen::ir::condcodes::IntCC;
use refkern_ir::{Among, Expr, Form, Op, Scalar, Shape, Space, Type, Value};

use super::{Activation, Lowering, Storage};
use crate::lanes::{Action, Cell, Deferred, ObjectId, Pure, Ty, Use, Val, Vals};

impl Activation<'_> {
    pub(super) fn scalar_of(&self, value: Value) -> Scalar {
        self.function.type_of(value).scalar().unwrap_or(Scalar::U64)
    }
}

impl Lowering<'_> {
    pub(super) fn expr(&mut self, call: &Activation<'_>, expr: &Expr, ty: Type) -> Vals {
        let values = &call.values;
        let first = |value: Value| values[value][0];
        let scalar = ty.scalar().unwrap_or(Scalar::U64);
        match *expr {
            Expr::Const(bits) => {
                [self.b.constant(Ty::of(scalar), Cell::of(scalar).extend(bits))][..].into()
            }
            Expr::Zero => self.zero(ty),
            Expr::Op(op, ref args) => self.op(call, op, args, ty),
            Expr::Convert(x, conversion) => {
                let from = call.scalar_of(x);
                let convert =
                    |&component: &Val| self.checked_convert(component, from, scalar, conversion);
                values[x].iter().map(convert).collect()
            }
            Expr::Bitcast(x) => match (call.function.type_of(x), ty) {
                (Type::Pointer(_, from), Type::Pointer(_, to)) => {
                    let (pointer, types) = (self.pointer_of(&values[x]), &self.module.types);
                    let cast = self.cast(pointer, types[from], types[to]);
                    self.scalars_of(cast)
                }
                (from @ Type::Pointer(..), _) => self.cells_of(from, &values[x]),
                (_, Type::Pointer(..)) => {
                    let pointer = self.pointer_at(values[x][0]);
                    self.scalars_of(pointer)
                }
                _ => self.internally(|this| {
                    this.reinterpret(&values[x], call.scalar_of(x), scalar, ty.components())
                }),
            },
            Expr::Splat(x) => Vals::from_elem(values[x][0], ty.components().into()),
            Expr::Compose(ref parts) => parts.iter().flat_map(|&p| &values[p]).copied().collect(),
            Expr::Swizzle(x, ref components) => {
                components.iter().map(|&i| values[x][usize::from(i)]).collect()
            }
            Expr::Insert { vector, ref components, part } => {
                let mut result = values[vector].clone();
                for (&component, &new) in components.iter().zip(&values[part]) {
                    result[usize::from(component)] = new;
                }
                result
            }
            Expr::Shuffle { first, second, mask } => {
                let sources = std::iter::once(first).chain(second);
                let components: Vals =
                    sources.flat_map(|source| &values[source]).copied().collect();
                values[mask].iter().map(|&index| self.pick(&components, index)).collect()
            }
            Expr::Get(id) => self.read(&call.variables[id], ty),
            Expr::Address(id) => match call.variables[id] {
                Storage::Object(object) => {
                    let mut pointer = self.start_of(object);
                    pointer.stamp = call.stamps[id].unwrap_or(pointer.stamp);
                    self.scalars_of(pointer)
                }
                Storage::Slots(_) => unreachable!("a variable whose address is taken is an object"),
            },
            Expr::GlobalAddress(id) => {
                let object = self.object_value(ObjectId::of_global(id));
                let pointer = self.start_of(object);
                self.scalars_of(pointer)
            }
            Expr::Printf { ref format, ref args } => {
                let types: Vec<Type> = args.iter().map(|&arg| call.function.type_of(arg)).collect();
                let cells =
                    args.iter().zip(&types).flat_map(|(&arg, &ty)| self.cells_of(ty, &values[arg]));
                let cells: Vals = cells.collect();
                self.require_defined(Use::Print, &cells);
                self.effect(Action::Printf { format: format.clone(), types }, cells, Vals::new());
                self.zero(ty)
            }
            Expr::Offset { pointer, index } | Expr::Element { pointer, index } => {
                let types = &self.module.types;
                let step = types.pointee(ty).map_or(0, |(_, element)| types.size(element));
                let from = self.pointer_of(&values[pointer]);
                let to = self.advance(from, first(index), call.scalar_of(index), step);
                self.scalars_of(to)
            }
            Expr::Field { pointer, field } => {
                let from = self.pointer_of(&values[pointer]);
                let to = self.field(from, self.target(call, pointer).1, field);
                self.scalars_of(to)
            }
            Expr::Load { pointer, access } => {
                let from = self.pointer_of(&values[pointer]);
                self.load(from, self.target(call, pointer).0, ty, access)
            }
            Expr::AtomicLoad { pointer, ordering } => {
                let from = self.pointer_of(&values[pointer]);
                self.atomic_load(from, self.target(call, pointer).0, ty, ordering)
            }
            Expr::Atomic { op, pointer, value, compare, ordering } => {
                self.atomic(call, Some(op), ordering, pointer, value, compare)
            }
            Expr::AsyncCopy { to, from, count, stride, event } => {
                let (space, element) = self.target(call, to);
                let ends = [to, from].map(|end| self.pointer_of(&values[end]));
                [self.async_copy(ends, space, element, [count, stride, event].map(first))][..]
                    .into()
            }
            Expr::CastSpace { pointer, or_null } => match ty {
                Type::Pointer(space, _) if space != Space::Generic => {
                    self.narrow(&values[pointer], space, or_null)
                }
                _ => values[pointer].clone(),
            },
            Expr::Poison { value, when, ref why } => {
                let fault = Deferred::Argument(why.clone());
                self.poison(fault, first(when), &[], &values[value], scalar)
            }
            Expr::Collective { op, among, ref operands } => {
                let scalar = call.scalar_of(operands[0]);
                let operands: Vals = operands.iter().map(|&operand| first(operand)).collect();
                let result = match among {
                    Among::WorkGroup => self.work_group_collective(op, scalar, &operands),
                    _ => self.sub_group_collective(op, among, scalar, &operands),
                };
                [result][..].into()
            }
            Expr::Sampler(sampler) => [self.b.int64(sampler.bits().into())][..].into(),
            Expr::ReadImage { image, sampler, coordinates } => {
                self.read_image(call, (image, sampler), coordinates, ty)
            }
            Expr::QueryImage { image, query } => self.query_image(call, image, query),
        }
    }

    pub(super) fn zero(&mut self, ty: Type) -> Vals {
        match (ty, self.parts(ty)) {
            (Type::Pointer(..), _) => {
                let null = self.object_value(ObjectId::NULL);
                let pointer = self.start_of(null);
                self.scalars_of(pointer)
            }
            (Type::BOOL, _) => [self.b.constant(Ty::Bool, 0)][..].into(),
            (_, Some(parts)) => {
                let cells = parts.iter().map(|part| self.b.constant(part.cell.ty(), 0)).collect();
                self.untagged(cells, ty)
            }
            (_, None) => [self.cleared_object("temporary", ty, true)][..].into(),
        }
    }

    /// `components[index % components.len()]`, for a power of two of components.
    fn pick(&mut self, components: &[Val], index: Val) -> Val {
        if let [only] = components {
            return *only;
        }
        let (low, high) = components.split_at(components.len() / 2);
        let (low_pick, high_pick) = (self.pick(low, index), self.pick(high, index));
        let bit = self.b.with(Pure::And, index, low.len() as u64);
        let is_low = self.b.compare_with(IntCC::Equal, bit, 0);
        self.b.select(is_low, low_pick, high_pick)
    }

    fn op(&mut self, call: &Activation<'_>, op: Op, args: &[Value], ty: Type) -> Vals {
        let values = &call.values;
        if op.info().form == Form::Indexer {
            let dimension = args.first().map(|&dimension| values[dimension][0]);
            return [self.indexer(op, dimension)][..].into();
        }
        if op == Op::Choose {
            let pairs = values[args[1]].iter().zip(&values[args[2]]);
            return pairs.map(|(&x, &y)| self.b.select(values[args[0]][0], x, y)).collect();
        }
        if call.function.merges_bits(op, ty) {
            let (scalar, operands) =
                (call.scalar_of(args[0]), [0, 1].map(|at| values[args[at]][0]));
            return [self.internally(|this| this.component_op(op, scalar, &operands))][..].into();
        }
        if let Some((_, target)) = self.module.types.pointee(call.function.type_of(args[0])) {
            let [x, y] = [args[0], args[1]].map(|arg| {
                let pointer = self.pointer_of(&values[arg]);
                self.address_of(pointer)
            });
            if op != Op::PtrDiff {
                return [self.component_op(op, Scalar::U64, &[x, y])][..].into();
            }
            let bytes = self.b.binary(Pure::Sub, x, y);
            return [self.b.with(Pure::SDiv, bytes, self.module.types.size(target))][..].into();
        }
        let component = |component: usize| {
            let operands: Vals = args.iter().map(|&arg| values[arg][component]).collect();
            let result = self.component_op(op, call.scalar_of(args[0]), &operands);
            let result = self.check_arithmetic(op, call.scalar_of(args[0]), &operands, result);
            match ty {
                Type::Vector(mask, _) if op.info().result == Shape::Truth => {
                    let [yes, no] = [u64::MAX, 0].map(|bits| self.b.constant(Ty::of(mask), bits));
                    self.b.select(result, yes, no)
                }
                _ => result,
            }
        };
        (0..ty.components().into()).map(component).collect()
    }
}
