//! Values that know which of their bits nobody wrote.

use refkern_ir::{AtomicOp, Combine, Conversion, Op, Scalar, Space, Type, Types};
use smallvec::SmallVec;

use super::{Cause, Datum, ObjectId, Parcel, Pointer, component_type, primitive};

/// A value and its shadow. An undefined bit holds what it would hold with no checks.
#[derive(Clone, Default)]
pub(crate) struct Shadowed {
    pub datum: Datum,
    /// One for each component; empty if all bits are defined, and for an aggregate.
    shadows: Vec<Shadow>,
}

/// One component's undefined bits, and why they are so.
#[derive(Clone, Default)]
struct Shadow {
    bits: u64,
    cause: Cause,
}

/// One component of a value.
#[derive(Clone, Copy)]
struct Component {
    bits: u64,
    undefined: u64,
}

impl From<Datum> for Shadowed {
    fn from(datum: Datum) -> Shadowed {
        Shadowed { datum, shadows: Vec::new() }
    }
}

impl From<Pointer> for Shadowed {
    fn from(pointer: Pointer) -> Shadowed {
        Datum::from(pointer).into()
    }
}

/// Making values, and looking into them.
impl Shadowed {
    fn new(datum: Datum, shadows: impl IntoIterator<Item = Shadow>) -> Shadowed {
        let mut shadows: Vec<Shadow> = shadows.into_iter().collect();
        if shadows.iter().all(|component| component.bits == 0) {
            shadows.clear();
        }
        Shadowed { datum, shadows }
    }

    pub fn zero(types: &Types, ty: Type, defined: bool) -> Shadowed {
        Shadowed::decode(ty, Parcel::zeros(types.size(ty) as usize, defined), |_, _| None)
    }

    /// Reads memory; `look_up` finds the object of a pointer that is only an address.
    pub fn decode(
        ty: Type,
        parcel: Parcel,
        look_up: impl FnOnce(Space, u64) -> Option<ObjectId>,
    ) -> Shadowed {
        if ty.is_aggregate() {
            return Datum::Aggregate(Box::new(parcel)).into();
        }
        let mut datum = Datum::decode(ty, &parcel.bytes);
        if let Type::Pointer(space, _) = ty {
            let known = parcel.pointers.first().map(|&(_, pointer)| pointer);
            datum = known
                .unwrap_or_else(|| Pointer::new(datum.bits(), look_up(space, datum.bits())))
                .into();
        }
        if parcel.is_defined() {
            return datum.into();
        }
        let (undefined, size) =
            (Datum::decode(ty, &parcel.shadow), component_type(ty).size() as usize);
        let shadow = |(component, &bits): (usize, &u64)| {
            let own = parcel.causes.iter().filter(|(at, _)| at / size == component);
            Shadow { bits, cause: own.map(|(_, cause)| cause.clone()).max().unwrap_or_default() }
        };
        Shadowed::new(datum, undefined.components().iter().enumerate().map(shadow))
    }

    /// What a store writes.
    pub fn encode(&self, ty: Type) -> Parcel {
        let mut parcel = match &self.datum {
            Datum::Aggregate(parcel) => return Parcel::clone(parcel),
            datum => Parcel::defined(datum.encode(ty)),
        };
        if let Datum::Pointer(pointer) = self.datum {
            parcel.pointers.push((0, pointer));
        }
        let size = component_type(ty).size() as usize;
        for (component, Shadow { bits, cause }) in self.shadows.iter().enumerate() {
            for (at, undefined) in
                (component * size..).zip(bits.to_le_bytes().into_iter().take(size))
            {
                parcel.shadow[at] = undefined;
                if undefined != 0 && *cause != Cause::Unwritten {
                    parcel.causes.push((at, cause.clone()));
                }
            }
        }
        parcel
    }

    pub fn is_defined(&self) -> bool {
        self.shadows.is_empty()
    }

    /// Whether the statement that gives it has run.
    pub fn is_set(&self) -> bool {
        !matches!(self.datum, Datum::Unset)
    }

    pub fn is_component_defined(&self, at: usize) -> bool {
        self.component(at).undefined == 0
    }

    /// The causes of the components that have undefined bits.
    pub fn causes(&self) -> impl Iterator<Item = &Cause> {
        self.shadows
            .iter()
            .filter(|component| component.bits != 0)
            .map(|component| &component.cause)
    }

    fn component(&self, at: usize) -> Component {
        Component { bits: self.datum.components()[at], undefined: self.shadow(at).bits }
    }

    fn shadow(&self, at: usize) -> Shadow {
        self.shadows.get(at).cloned().unwrap_or_default()
    }

    /// The same value, with one component of type `ty` wholly undefined.
    pub fn spoiled(self, at: usize, ty: Type, cause: Cause) -> Shadowed {
        let mut shadows: Vec<Shadow> =
            (0..ty.components().into()).map(|at| self.shadow(at)).collect();
        shadows[at] = Shadow { bits: component_type(ty).mask(), cause };
        Shadowed::new(self.datum, shadows)
    }

    /// The same bits of a pointer, which now keeps to something else.
    pub fn with_pointer(&self, pointer: Pointer) -> Shadowed {
        Shadowed { datum: pointer.into(), shadows: self.shadows.clone() }
    }
}

/// The cause of a component that is computed from this component of each operand.
fn computed_from(operands: &[&Shadowed], at: usize) -> Cause {
    let components =
        operands.iter().map(|operand| operand.shadow(at)).filter(|component| component.bits != 0);
    components.map(|component| component.cause.after_computing()).max().unwrap_or_default()
}

/// Computing.
impl Shadowed {
    /// `datum`, of type `ty`, which is wholly undefined if any bit of the scalar `sources` is.
    pub fn derived(datum: Datum, ty: Type, sources: &[&Shadowed]) -> Shadowed {
        if sources.iter().all(|source| source.is_defined()) {
            return datum.into();
        }
        let shadow = Shadow { bits: component_type(ty).mask(), cause: computed_from(sources, 0) };
        Shadowed::new(datum, vec![shadow; ty.components().into()])
    }

    /// The same bits, as the result of a computation that had nothing to change.
    pub fn computed(mut self) -> Shadowed {
        for shadow in &mut self.shadows {
            shadow.cause = std::mem::take(&mut shadow.cause).after_computing();
        }
        self
    }

    /// The same scalar, as if its undefined bits had only been copied from the `sources`.
    pub fn copied_from(mut self, sources: &[&Shadowed]) -> Shadowed {
        if let Some(shadow) = self.shadows.first_mut() {
            let causes = sources.iter().flat_map(|source| source.causes());
            shadow.cause = causes.max().cloned().unwrap_or_default();
        }
        self
    }

    /// Moves components about, and their shadows with them.
    pub fn rearranged(sources: &[&Shadowed], how: impl Fn(&[&Datum]) -> Datum) -> Shadowed {
        let datum = how(&data(sources));
        if sources.iter().all(|source| source.is_defined()) {
            return datum.into();
        }
        // Number all the components, and see where the numbers go.
        let (mut all, mut numbers) = (Vec::new(), Vec::<Datum>::new());
        for source in sources {
            let first = all.len() as u64;
            all.extend((0..source.datum.components().len()).map(|at| source.shadow(at)));
            numbers.push((first..all.len() as u64).collect());
        }
        let moved = how(&numbers.iter().collect::<Vec<_>>());
        Shadowed::new(datum, moved.components().iter().map(|&number| all[number as usize].clone()))
    }

    /// A primitive or library op that works component by component. `ty` is the first operand's
    /// type.
    pub fn apply(op: Op, ty: Type, operands: &[&Shadowed], result: Type) -> Shadowed {
        let datum = Datum::apply(op, ty, &data(operands), result);
        if operands.iter().all(|operand| operand.is_defined()) {
            return datum.into();
        }
        let shadow = |at| {
            let components: Vec<Component> =
                operands.iter().map(|operand| operand.component(at)).collect();
            let bits =
                undefined_bits(op, component_type(ty), &components) & component_type(result).mask();
            Shadow { bits, cause: computed_from(operands, at) }
        };
        Shadowed::new(datum, (0..ty.components().into()).map(shadow))
    }

    pub fn choose(&self, yes: &Shadowed, no: &Shadowed, ty: Type) -> Shadowed {
        let chosen = if self.datum.is_true() { yes } else { no }.clone();
        if self.is_defined() { chosen } else { Shadowed::derived(chosen.datum, ty, &[self]) }
    }

    /// Resizing an integer only copies it.
    pub fn convert(&self, from: Type, to: Type, conversion: Conversion) -> Shadowed {
        if let (Datum::Pointer(_), Type::I64 | Type::U64, false) =
            (&self.datum, to, conversion.saturate)
        {
            return self.clone();
        }
        let datum = self.datum.convert(from, to, conversion);
        let (source, target) = (component_type(from), component_type(to));
        if self.is_defined() || source == target {
            return Shadowed { datum, shadows: self.shadows.clone() };
        }
        let is_copy = source.is_int() && target.is_int() && !conversion.saturate;
        let shadow = |at| {
            let bits = match self.component(at) {
                Component { undefined: 0, .. } => 0,
                _ if source.is_float() || target.is_float() || conversion.saturate => target.mask(),
                component if target == Scalar::Bool => {
                    u64::from(component.bits & !component.undefined == 0)
                }
                component => primitive::integer(source, component.undefined) as u64 & target.mask(),
            };
            let cause = if is_copy { self.shadow(at).cause } else { computed_from(&[self], at) };
            Shadow { bits, cause }
        };
        Shadowed::new(datum, (0..from.components().into()).map(shadow))
    }

    /// The components, of type `ty`, that `mask` picks.
    pub fn shuffle(&self, mask: &Shadowed, ty: Type) -> Shadowed {
        let picked = Shadowed::rearranged(&[self], |components| components[0].shuffle(&mask.datum));
        let open = (0..ty.components().into()).filter(|&at| !mask.is_component_defined(at));
        open.fold(picked, |picked, at| picked.spoiled(at, ty, computed_from(&[mask], at)))
    }

    /// What an atomic leaves in place of this value.
    pub fn updated(
        &self,
        op: AtomicOp,
        ty: Type,
        operand: &Shadowed,
        compare: Option<&Shadowed>,
    ) -> Shadowed {
        let op = match (op, compare) {
            (AtomicOp::Add, _) => Op::Add,
            (AtomicOp::Sub, _) => Op::Sub,
            (AtomicOp::Min, _) => Combine::Min.op(component_type(ty)),
            (AtomicOp::Max, _) => Combine::Max.op(component_type(ty)),
            (AtomicOp::And, _) => Op::And,
            (AtomicOp::Or, _) => Op::Or,
            (AtomicOp::Xor, _) => Op::Xor,
            (AtomicOp::Exchange, _) => return operand.clone(),
            (AtomicOp::CompareExchange, compare) => {
                let compare = compare.expect("the atomic is verified");
                let is_equal = Shadowed::apply(Op::Eq, ty, &[self, compare], Type::BOOL);
                return is_equal.choose(operand, self, ty);
            }
        };
        Shadowed::apply(op, ty, &[self, operand], ty)
    }
}

fn data<'a>(values: &[&'a Shadowed]) -> SmallVec<[&'a Datum; 4]> {
    values.iter().map(|value| &value.datum).collect()
}

/// The shadow of one component of an op's result, with bits beyond its width set at will.
fn undefined_bits(op: Op, scalar: Scalar, operands: &[Component]) -> u64 {
    let any = operands.iter().fold(0, |any, component| any | component.undefined);
    if any == 0 {
        return 0;
    }
    let (x, y) = (operands[0], operands[operands.len() - 1]);
    let zeros = |component: Component| !component.bits & !component.undefined;
    let ones = |component: Component| component.bits & !component.undefined;
    let possible = |component: Component| component.bits | component.undefined;
    let has_no_sign = !scalar.is_signed() || (possible(x) | y.bits) >> (scalar.bits() - 1) == 0;
    match op {
        _ if scalar.is_float() => !0,
        Op::And => any & !zeros(x) & !zeros(y),
        Op::Or => any & !ones(x) & !ones(y),
        Op::Xor | Op::Not => any,
        Op::Shl | Op::Shr | Op::Rotate if y.undefined == 0 => {
            primitive::apply(op, scalar, &[x.undefined, y.bits])
        }
        Op::Div | Op::Rem if y.undefined == 0 && y.bits.is_power_of_two() && has_no_sign => {
            primitive::apply(op, scalar, &[x.undefined, y.bits])
        }
        // A factor's low zeros move the other's undefined bits up.
        Op::Mul | Op::MulNowrap => {
            let moved =
                x.undefined.wrapping_mul(possible(y)) | y.undefined.wrapping_mul(possible(x));
            moved | moved.wrapping_neg()
        }
        Op::Add | Op::Sub | Op::Neg => !0 << any.trailing_zeros(),
        Op::AddNowrap | Op::SubNowrap | Op::NegNowrap => !0 << any.trailing_zeros(),
        Op::Eq | Op::Ne if (x.bits ^ y.bits) & !any != 0 => 0,
        _ => !0,
    }
}
