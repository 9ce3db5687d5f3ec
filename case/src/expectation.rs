//! Holding a buffer against its `expect`.

use std::{fmt, io};

use refkern_ir::Scalar;

use crate::{
    Buffer, Case, Number,
    element::{load, same},
};

/// How many of the elements that differ most are kept.
const WORST: usize = 3;

/// How far an element may be from its `expect`. By default it must have the same bits.
///
/// It passes if it lies within `atol + rtol * |expected|`, as in NumPy, or within `ulp` steps.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Tolerance {
    /// A share of the expected value.
    pub rtol: Option<f64>,
    /// An absolute distance.
    pub atol: Option<f64>,
    /// A count of steps from one number of the type to the next.
    pub ulp: Option<u64>,
}

/// The elements of one buffer that differ from its `expect`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mismatch {
    /// The buffer's position among the arguments, or the variable's among the case's variables.
    pub position: usize,
    /// The name, if it is a program-scope variable.
    pub variable: Option<String>,
    /// How many of its elements differ.
    pub count: u64,
    /// The index of the first.
    pub index: u64,
    /// What that element is.
    pub got: Number,
    /// What it should be.
    pub expected: Number,
    /// The few that differ most, the worst first.
    pub worst: Vec<Difference>,
    /// Where in the buffer they all lie.
    pub spread: IndexSpread,
}

/// One element that is not as expected.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    /// Its index.
    pub index: u64,
    /// What it is.
    pub got: Number,
    /// What it should be.
    pub expected: Number,
    /// How far apart those are; infinite against a NaN.
    pub error: f64,
    /// The same in steps of the type, unless one is a NaN.
    pub ulp: Option<u64>,
}

/// What the indices of a mismatch's elements have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum IndexSpread {
    /// At least nine in ten of the buffer's elements.
    Everywhere,
    /// Every element from `first` to `last`.
    Run { first: u64, last: u64 },
    /// Their indices, from `first` to `last`, differ by multiples of `stride`.
    Strided { first: u64, last: u64, stride: u64 },
    /// None of the above.
    Scattered { first: u64, last: u64 },
}

impl Difference {
    fn new(scalar: Scalar, index: u64, bits: [u64; 2]) -> Difference {
        let [got, expected] = bits.map(|bits| Number::from_bits(scalar, bits));
        let (error, ulp) = match (got, expected) {
            (Number::Integer(got), Number::Integer(expected)) => {
                (got.abs_diff(expected) as f64, Some(got.abs_diff(expected) as u64))
            }
            _ if got.to_f64().is_nan() || expected.to_f64().is_nan() => (f64::INFINITY, None),
            _ => {
                let [x, y] = bits.map(|bits| rank(scalar, bits));
                ((exact(scalar, bits[0]) - exact(scalar, bits[1])).abs(), Some(x.abs_diff(y)))
            }
        };
        Difference { index, got, expected, error, ulp }
    }
}

fn exact(scalar: Scalar, bits: u64) -> f64 {
    f64::from_bits(refkern_math::convert(scalar, Scalar::F64, Default::default(), bits))
}

/// A float's place among all of its type, with both zeros at 0.
fn rank(scalar: Scalar, bits: u64) -> i64 {
    let magnitude = (bits & scalar.mask() >> 1) as i64;
    if bits > scalar.mask() >> 1 { -magnitude } else { magnitude }
}

impl Tolerance {
    /// Whether anything but the very bits passes.
    pub fn is_stated(&self) -> bool {
        *self != Tolerance::default()
    }

    /// No tolerance reaches an infinity or a NaN.
    fn admits(&self, difference: &Difference, expected: f64) -> bool {
        let reach = self.atol.unwrap_or(0.0) + self.rtol.unwrap_or(0.0) * expected.abs();
        let is_near = difference.error <= reach
            || difference.ulp.zip(self.ulp).is_some_and(|(steps, most)| steps <= most);
        self.is_stated() && expected.is_finite() && difference.got.to_f64().is_finite() && is_near
    }
}

impl Case {
    /// Compares `raw` with what is expected of the buffer at `position`.
    pub(crate) fn compare(
        &self,
        position: usize,
        buffer: &Buffer,
        raw: &[u8],
    ) -> io::Result<Option<Mismatch>> {
        let Some(expect) = &buffer.expect else { return Ok(None) };
        let (scalar, size) = (buffer.scalar, buffer.scalar.size() as usize);
        let (mut count, mut last, mut stride) = (0, 0, 0);
        let (mut first, mut worst) = (None::<Difference>, Vec::<Difference>::new());
        self.visit(buffer, expect, |index, expected| {
            let got = load(&raw[index * size..][..size]);
            if same(scalar, got, expected) {
                return;
            }
            let this = Difference::new(scalar, index as u64, [got, expected]);
            if buffer.tolerance.admits(&this, exact(scalar, expected)) {
                return;
            }
            let earliest = first.get_or_insert(this);
            stride = common_divisor(stride, earliest.index.abs_diff(this.index));
            if this.index < earliest.index {
                *earliest = this;
            }
            (count, last) = (count + 1, this.index.max(last));
            worst.insert(worst.partition_point(|known| known.error >= this.error), this);
            worst.truncate(WORST);
        })?;
        Ok(first.map(|Difference { index, got, expected, .. }| {
            let spread = match index {
                _ if count * 10 >= buffer.len * 9 => IndexSpread::Everywhere,
                first if last - first + 1 == count => IndexSpread::Run { first, last },
                first if stride > 1 && count > 3 => IndexSpread::Strided { first, last, stride },
                first => IndexSpread::Scattered { first, last },
            };
            Mismatch { position, variable: None, count, index, got, expected, worst, spread }
        }))
    }
}

fn common_divisor(x: u64, y: u64) -> u64 {
    if y == 0 { x } else { common_divisor(y, x % y) }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Difference { index, got, expected, error, ulp } = self;
        write!(f, "[{index}] is {got}, not {expected}")?;
        match (expected, ulp) {
            (Number::Integer(_), Some(steps)) => write!(f, ": off by {steps}"),
            (Number::Float(value), Some(steps)) if error.is_finite() && *value != 0.0 => {
                let share = error / value.abs();
                write!(f, ": off by {error:.2e}, which is {share:.2e} of it and {steps} ulp")
            }
            (Number::Float(_), Some(_)) if error.is_finite() => write!(f, ": off by {error:.2e}"),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for IndexSpread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            IndexSpread::Everywhere => write!(f, "everywhere"),
            IndexSpread::Run { first, last } if first == last => write!(f, "at {first} alone"),
            IndexSpread::Run { first, last } => write!(f, "every element from {first} to {last}"),
            IndexSpread::Strided { first, last, stride } => {
                write!(f, "in element {} of every {stride}, from {first} to {last}", first % stride)
            }
            IndexSpread::Scattered { first, last } => write!(f, "scattered from {first} to {last}"),
        }
    }
}
