//! Which results OpenCL permits, given the correctly rounded one.

use std::fmt;

use approx::ulps_eq;
use refkern::ir::{Accuracy, Op, Scalar, Shape};

use super::Operands;
use crate::{deviations, engines::Engine};

/// One result of one op, beside the reference's.
#[derive(Clone, Copy)]
pub struct Sample {
    pub op: Op,
    pub scalar: Scalar,
    pub operands: Operands,
    pub wanted: u64,
    pub got: u64,
}

pub fn real(scalar: Scalar, bits: u64) -> f64 {
    if scalar == Scalar::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

impl Sample {
    /// The operands as numbers, as many as the op takes.
    fn inputs(&self) -> Vec<f64> {
        let input = |(at, shape): (usize, &Shape)| match shape {
            Shape::Ints => (self.operands[3] as i32).into(),
            _ => real(self.scalar, self.operands[at]),
        };
        self.op.info().operands.iter().enumerate().map(input).collect()
    }

    /// The reference's result and the engine's, as numbers.
    fn results(&self) -> (f64, f64) {
        let number = |bits| match self.op.info().result {
            Shape::T => real(self.scalar, bits),
            _ => (bits as i32).into(),
        };
        (number(self.wanted), number(self.got))
    }

    pub fn is_acceptable_from(&self, engine: &Engine) -> bool {
        let (wanted, got) = self.results();
        let is_same = self.wanted == self.got || (wanted.is_nan() && got.is_nan());
        is_same
            || !engine.is_own
                && (self.is_permitted(engine)
                    || deviations::is_known(engine, self.op, &self.inputs(), wanted, got))
    }

    /// Whether a result that is not the reference's conforms all the same.
    fn is_permitted(&self, engine: &Engine) -> bool {
        let ((wanted, got), inputs) = (self.results(), self.inputs());
        let is_pinned = engine.device.info().single.exact_divide_sqrt;
        match (self.op, self.op.accuracy(self.scalar)) {
            // The specification gives these no result.
            (Op::Min | Op::Max | Op::LgammaSign, _) if !inputs.iter().all(|x| x.is_finite()) => {
                true
            }
            // As in the conformance suite: either zero will do, and so will more than seven bits.
            (Op::Fmin | Op::Fmax | Op::Min | Op::Max, _) => inputs == [0.0, 0.0] && got == 0.0,
            (Op::RemquoQuotient, _) => (wanted - got) % 128.0 == 0.0 && wanted * got >= 0.0,
            (Op::Ilogb, _) if inputs[0] == 0.0 => got == -f64::from(i32::MAX),
            (Op::Ilogb, _) if inputs[0].is_nan() => got == f64::from(i32::MIN),
            (Op::Div | Op::Sqrt, _) if is_pinned => false,
            _ if self.is_exact_case(&inputs, wanted) => false,
            (_, Accuracy::Ulp(bound)) => self.is_within(bound),
            (_, Accuracy::Unbounded) => !got.is_nan(),
            _ => false,
        }
    }

    /// The results that C99's Annex F and OpenCL's list of edge cases prescribe.
    fn is_exact_case(&self, inputs: &[f64], wanted: f64) -> bool {
        let is_special = |x: f64| x == 0.0 || x.abs() == 1.0 || x.is_infinite();
        match self.op {
            _ if wanted.is_nan() => true,
            Op::Sinpi | Op::Cospi | Op::Tanpi if (2.0 * inputs[0]).fract() == 0.0 => {
                wanted.abs() != 1.0 || inputs[0] == 0.0
            }
            _ if inputs[0].abs() == 1.0 && (wanted == 0.0 || wanted.is_infinite()) => true,
            _ => is_special(wanted) && inputs.iter().any(|&x| x == 0.0 || x.is_infinite()),
        }
    }

    /// The reference is itself up to half an ulp from the true result.
    fn is_within(&self, bound: f64) -> bool {
        let (max_ulps, (wanted, got)) = ((bound + 0.5) as u32, self.results());
        // `approx` holds any two signs apart, but a zero that comes of underflow has both.
        let got = if got == 0.0 { got.copysign(wanted) } else { got };
        match self.scalar {
            Scalar::F32 => ulps_eq!(wanted as f32, got as f32, epsilon = 0.0, max_ulps = max_ulps),
            _ => ulps_eq!(wanted, got, epsilon = 0.0, max_ulps = max_ulps),
        }
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ((wanted, got), name) = (self.results(), self.op.name());
        write!(f, "{} {name}{:?} is {got:?}, not {wanted:?}", self.scalar, self.inputs())
    }
}
