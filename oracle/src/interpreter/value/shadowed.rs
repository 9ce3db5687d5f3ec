//! Values that know which of their bits nobody wrote.

use refkern_ir::{AtomicOp, Conversion, Op, Scalar, Space, Type, Types};
use smallvec::{SmallVec, smallvec};

use super::{Bytes, Datum, ObjectId, Pointer, lane_type, primitive};

/// A value and its shadow. An undefined bit holds what it would hold with no checks.
#[derive(Clone, Default)]
pub(in crate::interpreter) struct Shadowed {
    pub datum: Datum,
    /// Shaped as `datum`, with each undefined bit set; none if all are defined.
    shadow: Option<Box<Datum>>,
}

/// Some bytes of memory, and their shadow.
pub(in crate::interpreter) struct Image {
    pub bytes: Bytes,
    /// Each undefined bit is set.
    pub shadow: Bytes,
}

impl Image {
    pub fn zeros(size: usize, defined: bool) -> Image {
        Image { bytes: smallvec![0; size], shadow: smallvec![if defined { 0 } else { !0 }; size] }
    }
}

/// One lane of a value.
#[derive(Clone, Copy)]
struct Lane {
    bits: u64,
    undefined: u64,
}

impl From<Datum> for Shadowed {
    fn from(datum: Datum) -> Shadowed {
        Shadowed { datum, shadow: None }
    }
}

impl From<Pointer> for Shadowed {
    fn from(pointer: Pointer) -> Shadowed {
        Datum::from(pointer).into()
    }
}

/// Making values, and looking into them.
impl Shadowed {
    fn new(datum: Datum, shadow: Datum) -> Shadowed {
        let is_undefined = match &shadow {
            Datum::Aggregate(bytes) => bytes.iter().any(|&byte| byte != 0),
            _ => shadow.lanes().iter().any(|&lane| lane != 0),
        };
        Shadowed { datum, shadow: is_undefined.then(|| Box::new(shadow)) }
    }

    pub fn zero(types: &Types, ty: Type, defined: bool) -> Shadowed {
        Shadowed::decode(ty, &Image::zeros(types.size(ty) as usize, defined), |_, _| None)
    }

    /// Reads memory; `look_up` finds a pointer's object.
    pub fn decode(
        ty: Type,
        image: &Image,
        look_up: impl FnOnce(Space, u64) -> Option<ObjectId>,
    ) -> Shadowed {
        let datum = Datum::decode(ty, &image.bytes, look_up);
        if image.shadow.iter().all(|&byte| byte == 0) {
            return datum.into();
        }
        Shadowed::new(datum, Datum::decode(ty, &image.shadow, |_, _| None))
    }

    /// What a store writes.
    pub fn encode(&self, ty: Type) -> Image {
        let bytes = self.datum.encode(ty);
        let shadow = self.shadow.as_ref().map_or(smallvec![0; bytes.len()], |s| s.encode(ty));
        Image { bytes, shadow }
    }

    pub fn is_defined(&self) -> bool {
        self.shadow.is_none()
    }

    pub fn is_lane_defined(&self, at: usize) -> bool {
        self.lane(at).undefined == 0
    }

    fn lane(&self, at: usize) -> Lane {
        let undefined = self.shadow.as_ref().map_or(0, |shadow| shadow.lanes()[at]);
        Lane { bits: self.datum.lanes()[at], undefined }
    }

    fn shadow(&self) -> Datum {
        (0..self.datum.lanes().len()).map(|at| self.lane(at).undefined).collect()
    }
}

/// Computing.
impl Shadowed {
    /// `datum`, of type `ty`, which is wholly undefined if any bit of `sources` is.
    pub fn derived(datum: Datum, ty: Type, sources: &[&Shadowed]) -> Shadowed {
        if sources.iter().all(|source| source.is_defined()) {
            return datum.into();
        }
        let shadow = match &datum {
            Datum::Aggregate(bytes) => Datum::Aggregate(vec![!0; bytes.len()].into()),
            _ => datum.lanes().iter().map(|_| lane_type(ty).mask()).collect(),
        };
        Shadowed::new(datum, shadow)
    }

    /// Moves lanes about, and their shadows with them.
    pub fn rearranged(sources: &[&Shadowed], how: impl Fn(&[&Datum]) -> Datum) -> Shadowed {
        let datum = how(&data(sources));
        if sources.iter().all(|source| source.is_defined()) {
            return datum.into();
        }
        let shadows: Vec<Datum> = sources.iter().map(|source| source.shadow()).collect();
        Shadowed::new(datum, how(&shadows.iter().collect::<Vec<_>>()))
    }

    /// A primitive or library op that works lane by lane. `ty` is the first operand's type.
    pub fn apply(op: Op, ty: Type, operands: &[&Shadowed], result: Type) -> Shadowed {
        let datum = Datum::apply(op, ty, &data(operands), result);
        if operands.iter().all(|operand| operand.is_defined()) {
            return datum.into();
        }
        let lane = |at| {
            let lanes: Vec<Lane> = operands.iter().map(|operand| operand.lane(at)).collect();
            undefined_bits(op, lane_type(ty), &lanes) & lane_type(result).mask()
        };
        Shadowed::new(datum, (0..ty.lanes().into()).map(lane).collect())
    }

    pub fn choose(&self, yes: &Shadowed, no: &Shadowed, ty: Type) -> Shadowed {
        let chosen = if self.datum.is_true() { yes } else { no }.clone();
        if self.is_defined() { chosen } else { Shadowed::derived(chosen.datum, ty, &[self]) }
    }

    pub fn convert(&self, from: Type, to: Type, conversion: Conversion) -> Shadowed {
        let datum = self.datum.convert(from, to, conversion);
        if self.is_defined() {
            return datum.into();
        }
        let (source, target) = (lane_type(from), lane_type(to));
        let lane = |at| match self.lane(at) {
            Lane { undefined: 0, .. } => 0,
            _ if source.is_float() || target.is_float() || conversion.saturate => target.mask(),
            lane if target == Scalar::Bool => u64::from(lane.bits & !lane.undefined == 0),
            lane => primitive::integer(source, lane.undefined) as u64 & target.mask(),
        };
        Shadowed::new(datum, (0..from.lanes().into()).map(lane).collect())
    }

    /// The lanes, of type `ty`, that `mask` picks.
    pub fn shuffle(&self, mask: &Shadowed, ty: Type) -> Shadowed {
        let picked = Shadowed::rearranged(&[self], |lanes| lanes[0].shuffle(&mask.datum));
        let lane = |at| match mask.is_lane_defined(at) {
            true => picked.lane(at).undefined,
            false => lane_type(ty).mask(),
        };
        let shadow = (0..ty.lanes().into()).map(lane).collect();
        Shadowed::new(picked.datum, shadow)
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
            (AtomicOp::Min, _) => Op::Min,
            (AtomicOp::Max, _) => Op::Max,
            (AtomicOp::And, _) => Op::And,
            (AtomicOp::Or, _) => Op::Or,
            (AtomicOp::Xor, _) => Op::Xor,
            (AtomicOp::Exchange, _) => return operand.clone(),
            (AtomicOp::CompareExchange, Some(compare)) => {
                let is_equal = Shadowed::apply(Op::Eq, ty, &[self, compare], Type::BOOL);
                return is_equal.choose(operand, self, ty);
            }
            _ => unreachable!("the interpreter lacks the atomic `{}`", op.name()),
        };
        Shadowed::apply(op, ty, &[self, operand], ty)
    }
}

fn data<'a>(values: &[&'a Shadowed]) -> SmallVec<[&'a Datum; 4]> {
    values.iter().map(|value| &value.datum).collect()
}

/// The shadow of one lane of an op's result, with bits beyond its width set at will.
fn undefined_bits(op: Op, scalar: Scalar, operands: &[Lane]) -> u64 {
    let any = operands.iter().fold(0, |any, lane| any | lane.undefined);
    if any == 0 {
        return 0;
    }
    let (x, y) = (operands[0], operands[operands.len() - 1]);
    let zeros = |lane: Lane| !lane.bits & !lane.undefined;
    let ones = |lane: Lane| lane.bits & !lane.undefined;
    let is_zero = |lane: Lane| lane.bits | lane.undefined == 0;
    match op {
        _ if scalar.is_float() => !0,
        Op::And => any & !zeros(x) & !zeros(y),
        Op::Or => any & !ones(x) & !ones(y),
        Op::Xor | Op::Not => any,
        Op::Shl | Op::Shr | Op::Rotate if y.undefined == 0 => {
            primitive::apply(op, scalar, &[x.undefined, y.bits])
        }
        Op::Mul | Op::MulNowrap if is_zero(x) || is_zero(y) => 0,
        Op::Add | Op::Sub | Op::Mul | Op::Neg => !0 << any.trailing_zeros(),
        Op::AddNowrap | Op::SubNowrap | Op::MulNowrap | Op::NegNowrap => !0 << any.trailing_zeros(),
        Op::Eq | Op::Ne if (x.bits ^ y.bits) & !any != 0 => 0,
        _ => !0,
    }
}
