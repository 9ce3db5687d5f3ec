//! Lowering expressions, component by component.

use refkern_ir::{Class, Expr, Form, Op, Scalar, Shape, Space, Type, Value};
use smallvec::smallvec;

use super::{
    Address, Reg, Step, Test,
    lower::{Frame, Lowering, Regs, component_type},
};
use crate::sets::value::{Bits, Format, Range, Set};

impl<'a> Lowering<'a> {
    pub(super) fn expr(&mut self, frame: &Frame<'a>, result: Value, expr: &Expr) -> Regs {
        let (types, type_of) = (&self.module.types, |value| frame.function.type_of(value));
        let (ty, regs) = (type_of(result), |value: Value| &frame.values[value]);
        let scalar = component_type(ty);
        match *expr {
            Expr::Const(bits) => smallvec![match Format::of(scalar) {
                // The bits of `NAN` are the device's to choose.
                Some(format) if format.decode(bits).is_nan() => self.nan(format),
                _ => self.number(scalar, bits),
            }],
            Expr::Zero if ty.is_aggregate() => {
                let object = self.value_object(frame, result);
                self.emit(Step::Reset { object, to_zero: true });
                self.room_for(frame, result)
            }
            Expr::Zero => smallvec![self.number(scalar, 0); ty.components().into()],
            Expr::Op(op @ (Op::Choose | Op::Select), ref args) => {
                let components = self.op(frame, op, args, ty);
                self.chosen(ty, &components)
            }
            Expr::Op(op @ Op::Eq, ref args)
                if let Some(granted) = self.granted
                    && frame.function.weak_exchanges.iter().any(|&(value, _)| value == result) =>
            {
                let args = [self.op(frame, op, args, ty)[0], granted, granted];
                let both = self.each_component(ty, |to, _| Step::Integer {
                    op: Op::And,
                    scalar,
                    to,
                    args,
                });
                let from = self.constant(Set::Unwritten);
                self.emit(Step::Copy { to: granted, from });
                both
            }
            Expr::Op(op, ref args) => self.op(frame, op, args, ty),
            Expr::Convert(value, _) if self.votes.contains(&(frame.id, result)) => {
                let size = scalar.size() as u8;
                self.each_component(ty, |to, _| Step::Vote { size, to, value: regs(value)[0] })
            }
            Expr::Convert(value, how) => {
                let from = component_type(type_of(value));
                let is_half_access = frame.survey.is_half_access(result);
                self.each_component(ty, |to, at| Step::Convert {
                    from,
                    into: scalar,
                    how,
                    is_half_access,
                    to,
                    value: regs(value)[at],
                })
            }
            Expr::Bitcast(value) => {
                let components = self.exposed(type_of(value), regs(value));
                let components = self.lasting(components);
                self.bitcast(components, component_type(type_of(value)).size() as u8, ty)
            }
            Expr::Splat(component) => {
                self.lasting([regs(component)[0]]).repeat(ty.components().into()).into()
            }
            Expr::Compose(ref parts) => {
                self.lasting(parts.iter().flat_map(|&part| regs(part)).copied())
            }
            Expr::Swizzle(vector, ref components) => {
                self.lasting(components.iter().map(|&at| regs(vector)[usize::from(at)]))
            }
            Expr::Insert { vector, ref components, part } => {
                let mut all = regs(vector).clone();
                components
                    .iter()
                    .zip(regs(part))
                    .for_each(|(&at, &reg)| all[usize::from(at)] = reg);
                self.lasting(all)
            }
            Expr::Shuffle { first, second, mask } => {
                let components: Box<[Reg]> =
                    [Some(first), second].into_iter().flatten().flat_map(regs).copied().collect();
                self.each_component(ty, |to, at| Step::Pick {
                    scalar,
                    to,
                    mask: regs(mask)[at],
                    components: components.clone(),
                })
            }
            Expr::Get(id) if frame.survey.is_in_memory(id) => {
                let address = self.variable_address(frame, id);
                self.load(frame, result, address)
            }
            Expr::Get(id) if frame.survey.outlasts(id, result) => frame.variables[id].clone(),
            Expr::Get(id) => {
                self.each_component(ty, |to, at| Step::Copy { to, from: frame.variables[id][at] })
            }
            Expr::Address(id) => smallvec![self.variable_address(frame, id).pointer],
            Expr::GlobalAddress(id) => smallvec![self.global_address(id)],
            Expr::Offset { pointer, index } | Expr::Element { pointer, index } => {
                let (scalar, size) =
                    (component_type(type_of(index)), types.size(self.target(ty).1));
                let (pointer, index) = (regs(pointer)[0], regs(index)[0]);
                self.each_component(ty, |to, _| Step::Offset { to, pointer, index, scalar, size })
            }
            Expr::Field { pointer, field } => {
                let field = types.field(self.target(type_of(pointer)).1, field);
                let offset = field.expect("the field is verified").offset;
                let (pointer, index) = (regs(pointer)[0], self.number(Scalar::U32, offset.into()));
                self.each_component(ty, |to, _| Step::Offset {
                    to,
                    pointer,
                    index,
                    scalar: Scalar::U32,
                    size: 1,
                })
            }
            Expr::Load { pointer, .. } => self.load(frame, result, self.address(frame, pointer)),
            Expr::AtomicLoad { pointer, ordering } => {
                let (address, to) = (self.address(frame, pointer), self.fresh(1));
                self.atomic_read(
                    Step::AtomicLoad { to: to[0], address, scalar, ordering },
                    ordering,
                );
                to
            }
            Expr::Atomic { op, pointer, value, compare, ordering } => {
                let (address, to) = (self.address(frame, pointer), self.fresh(1));
                let args = [value, compare.unwrap_or(value)].map(|value| regs(value)[0]);
                let is_weak =
                    frame.function.weak_exchanges.iter().any(|&(_, span)| span == self.span);
                let granted = self.granted.filter(|_| is_weak && compare.is_some());
                let step = |to| Step::Atomic { op, scalar, to, address, args, ordering, granted };
                if frame.survey.is_used(result) {
                    self.code.observes_atomics = true;
                    self.atomic_read(step(Some(to[0])), ordering);
                } else {
                    self.emit(step(None));
                }
                to
            }
            Expr::AsyncCopy { to, from, count, stride, .. } => {
                let size = types.size(self.target(type_of(to)).1) as u32;
                let (to, from) = (self.address(frame, to), self.address(frame, from));
                self.emit(Step::AsyncCopy {
                    to,
                    from,
                    count: regs(count)[0],
                    stride: regs(stride)[0],
                    size,
                });
                smallvec![self.constant(Set::Any)]
            }
            // It gives -1 if the device runs out of room.
            Expr::Printf { .. } => smallvec![self.constant(Bits::between(4, -1, 0).into())],
            Expr::CastSpace { pointer, or_null } => match (self.target(ty).0, regs(pointer)[0]) {
                (Space::Generic, pointer) => self.lasting([pointer]),
                (space, pointer) => {
                    self.each_component(ty, |to, _| Step::Cast { to, pointer, space, or_null })
                }
            },
            Expr::Poison { value, when, .. } => self.each_component(ty, |to, at| Step::Poison {
                scalar,
                to,
                value: regs(value)[at],
                when: regs(when)[0],
            }),
            Expr::Collective { op, among, ref operands } => {
                self.collective(frame, result, (op, among), operands)
            }
            Expr::Sampler(sampler) => smallvec![self.number(scalar, sampler.bits().into())],
            Expr::ReadImage { image, sampler, coordinates } => {
                let to = self.fresh(ty.components());
                let read = frame.transfer((image, sampler, coordinates), ty, to.clone());
                self.emit(Step::ReadImage(read));
                to
            }
            Expr::QueryImage { image, query } => self
                .each_component(ty, |to, _| Step::QueryImage { to, image: regs(image)[0], query }),
        }
    }

    fn op(&mut self, frame: &Frame<'a>, op: Op, args: &[Value], ty: Type) -> Regs {
        use Op::{All, And, Any, Bitselect, Choose, Lt, Nan, Ne, Or, PtrDiff, Select};
        let regs = |at: usize| &frame.values[args[if at < args.len() { at } else { 0 }]];
        if op.info().form == Form::Indexer {
            let dimension = if args.is_empty() { self.number(Scalar::U32, 0) } else { regs(0)[0] };
            let scalar = component_type(ty);
            return self.each_component(ty, |to, _| Step::Indexer { op, scalar, to, dimension });
        }
        let first = frame.function.type_of(args[0]);
        let (scalar, result) = (component_type(first), component_type(ty));
        let component = |at: usize| [0, 1, 2].map(|operand| regs(operand)[at]);
        match (op, Format::of(scalar)) {
            (Choose, _) => self.each_component(ty, |to, at| Step::Choose {
                scalar: result,
                to,
                condition: regs(0)[0],
                yes: regs(1)[at],
                no: regs(2)[at],
            }),
            (Select, _) => {
                let conditions = self.signs(
                    regs(2),
                    scalar.signed(),
                    if ty.components() == 1 { Ne } else { Lt },
                );
                self.each_component(ty, |to, at| Step::Choose {
                    scalar,
                    to,
                    condition: conditions[at],
                    yes: regs(1)[at],
                    no: regs(0)[at],
                })
            }
            (Any | All, _) => {
                let (op, signs) =
                    (if op == Any { Or } else { And }, self.signs(regs(0), scalar, Lt));
                signs[1..].iter().fold(smallvec![signs[0]], |so_far: Regs, &next| {
                    self.each_component(ty, |to, _| Step::Integer {
                        op,
                        scalar: result,
                        to,
                        args: [so_far[0], next, next],
                    })
                })
            }
            (PtrDiff, _) => {
                let size = self.module.types.size(self.target(first).1);
                self.each_component(ty, |to, _| Step::Distance {
                    to,
                    x: regs(0)[0],
                    y: regs(1)[0],
                    size,
                })
            }
            (Nan, _) => {
                smallvec![self.nan(Format::of_size(result.size() as u8)); ty.components().into()]
            }
            _ if op.info().result == Shape::Truth => self.each_component(ty, |to, at| Step::Test {
                test: Test { op, scalar, x: regs(0)[at], y: regs(1)[at] },
                truth: result,
                to,
            }),
            (_, Some(format))
                if matches!(op.info().class, Class::Point | Class::Point3 | Class::SinglePoint) =>
            {
                let (to, x) = (self.fresh(ty.components()), regs(0)[..].into());
                let y = if args.len() == 2 { regs(1)[..].into() } else { Box::default() };
                self.emit(Step::Geometric { op, format, to: to[0], count: ty.components(), x, y });
                to
            }
            (Bitselect, _) | (_, None) => {
                let scalar = if scalar.is_float() { scalar.signed() } else { scalar };
                self.each_component(ty, |to, at| Step::Integer {
                    op,
                    scalar,
                    to,
                    args: component(at),
                })
            }
            (_, Some(format)) => {
                let fuses =
                    self.rules.uses_mad || (self.rules.contracts && frame.function.contracts);
                self.each_component(ty, |to, at| Step::Float {
                    op,
                    format,
                    fuses,
                    to,
                    args: component(at),
                })
            }
        }
    }

    /// Each component compared with zero.
    fn signs(&mut self, components: &[Reg], scalar: Scalar, op: Op) -> Regs {
        let y = self.number(scalar, 0);
        self.each_component(Type::with_components(scalar, components.len() as u8), |to, at| {
            Step::Test { test: Test { op, scalar, x: components[at], y }, truth: Scalar::Bool, to }
        })
    }

    fn nan(&mut self, format: Format) -> Reg {
        self.constant(Set::floats(format, Range::NAN))
    }

    /// The same components, with a copy in place of each that is a variable's and so may change.
    fn lasting(&mut self, components: impl IntoIterator<Item = Reg>) -> Regs {
        let lasting = |from: Reg| match self.is_variable(from) {
            true => self.each_component(Type::BOOL, |to, _| Step::Copy { to, from })[0],
            false => from,
        };
        components.into_iter().map(lasting).collect()
    }

    /// Components of `old_size` bytes as those of another type.
    fn bitcast(&mut self, mut components: Regs, old_size: u8, ty: Type) -> Regs {
        if components.len() == 3 {
            components.push(self.constant(Set::Unwritten));
        }
        let size = component_type(ty).size() as u8;
        if size == old_size {
            return components[..ty.components().into()].into();
        }
        self.each_component(ty, |to, at| {
            let start = at * usize::from(size);
            let (first, from) =
                (start / usize::from(old_size), (start % usize::from(old_size)) as u8);
            match size < old_size {
                true => Step::Part { to, value: components[first], whole: old_size, from, size },
                false => {
                    let parts = components[first..][..usize::from(size / old_size)].into();
                    Step::Concatenate { to, size: old_size, parts }
                }
            }
        })
    }

    fn load(&mut self, frame: &Frame<'a>, result: Value, address: Address) -> Regs {
        let ty = frame.function.type_of(result);
        if ty.is_aggregate() {
            let room = self.room_for(frame, result);
            self.copy_aggregate(Address::private(room[0]), address, ty);
            self.expose_members(Address::private(room[0]), ty);
            return room;
        }
        let scalar = component_type(ty);
        self.each_component(ty, |to, at| Step::Load {
            to,
            address: Address { offset: at as u32 * scalar.size(), ..address },
            scalar,
        })
    }
}
