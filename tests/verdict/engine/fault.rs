//! Mistakes that real backends make.

use refkern::ir::{Op, Scalar};

use super::number::{decode, encode, strict};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    DroppedLastTerm,
    OffsetIgnored,
    ProductInHalf,
    FminGivesNan,
    CospiOff,
    WrongZero,
    ExpOff,
    SumTruncated,
    SubnormalsFlushed,
    DoubleAsFloat,
    // Those of images.
    WrongTexel,
    SwappedChannels,
    TruncatedWrites,
    CoarseWeights,
}

impl Fault {
    /// Those of arithmetic and control.
    pub const ALL: [(Fault, &str); 10] = [
        (Fault::DroppedLastTerm, "A counted loop drops its last term"),
        (Fault::OffsetIgnored, "The global offset is ignored"),
        (Fault::ProductInHalf, "Products are rounded to half"),
        (Fault::FminGivesNan, "`fmin` and `fmax` return a NaN operand"),
        (Fault::CospiOff, "`cospi` is 8 ulp off"),
        (Fault::WrongZero, "`-x` is `0 - x`, which gives a wrong zero"),
        (Fault::ExpOff, "`exp` is 64 ulp off"),
        (Fault::SumTruncated, "Sums lose their last 3 bits"),
        (Fault::SubnormalsFlushed, "Subnormal results are flushed, against the profile"),
        (Fault::DoubleAsFloat, "Double products are rounded to float"),
    ];

    /// What becomes of the right result of a float op.
    pub fn spoil(self, op: Op, scalar: Scalar, operands: &[u64], right: u64) -> u64 {
        let number = decode(scalar, right);
        let through = |narrow| encode(scalar, decode(narrow, encode(narrow, number)));
        let is_plain = number.is_finite() && number != 0.0;
        match (self, op) {
            (Fault::ProductInHalf, Op::Mul) => through(Scalar::F16),
            (Fault::DoubleAsFloat, Op::Mul) => through(Scalar::F32),
            (Fault::FminGivesNan, Op::Fmin | Op::Fmax) => operands
                .iter()
                .copied()
                .find(|&bits| decode(scalar, bits).is_nan())
                .unwrap_or(right),
            (Fault::CospiOff, Op::Cospi) if is_plain => right + 8,
            (Fault::ExpOff, Op::Exp) if is_plain => right + 64,
            (Fault::WrongZero, Op::Neg) => strict(Op::Sub, scalar, &[0, operands[0]]),
            (Fault::SumTruncated, Op::Add | Op::Sub) if is_plain => right & !7,
            (Fault::SubnormalsFlushed, _) if super::number::is_subnormal(scalar, number) => {
                encode(scalar, 0f64.copysign(number))
            }
            _ => right,
        }
    }
}
