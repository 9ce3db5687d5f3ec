//! What each operation makes of sets. An `Err` stands for any value, and says why.

mod arithmetic;
pub(super) mod compare;
mod composite;
pub(super) mod convert;
mod error;
mod geometric;
pub(super) mod integer;
mod library;
pub(super) mod pointer;
mod shape;

use refkern_ir::{Op, Shape};

use super::{
    Cause,
    value::{Format, Range, Set},
};
use crate::Latitude;

pub(super) type Outcome<T = Set> = Result<T, Cause>;

/// One float format, as a device may treat it.
#[derive(Clone, Copy)]
pub(super) struct Floats<'a> {
    pub format: Format,
    latitude: &'a Latitude,
    flushes: bool,
}

impl<'a> Floats<'a> {
    #[inline]
    pub fn new(format: Format, latitude: &'a Latitude) -> Floats<'a> {
        let flushes = match format {
            Format::Half => latitude.flushes_half,
            Format::Single => latitude.flushes_single,
            Format::Double => latitude.flushes_double,
        };
        Floats { format, latitude, flushes }
    }

    /// One lane of an op with a float as its first operand and a number as its result. `is_square`
    /// says that the first two operands are one value, and `fuses` that a sum may be contracted.
    #[inline]
    pub fn apply(self, op: Op, args: [Set; 3], is_square: bool, fuses: bool) -> Outcome {
        if !self.latitude.assumes_finite {
            return self.apply_unguarded(op, args, is_square, fuses);
        }
        let shapes = op.info().operands.iter();
        self.require_finite(
            args.into_iter().zip(shapes).filter(|x| *x.1 == Shape::T).map(|x| x.0),
        )?;
        let result = self.apply_unguarded(op, args, is_square, fuses)?;
        self.require_finite((op.info().result == Shape::T).then_some(result))?;
        Ok(result)
    }

    #[inline]
    fn apply_unguarded(self, op: Op, args: [Set; 3], is_square: bool, fuses: bool) -> Outcome {
        use Op::*;
        let [x, y, _] = args;
        match op {
            Add | Sub | Mul => {
                let usual = match op {
                    Add => self.add(x, y, fuses),
                    Sub => self.add(x, self.negate(y), fuses),
                    _ => self.multiply(x, y, is_square),
                };
                match self.latitude.loosens(op) {
                    true => Ok(self.library(op, args)?.join(usual, None)),
                    false => Ok(usual),
                }
            }
            Neg => Ok(self.negate(x)),
            Fabs | Copysign | Fmin | Fmax | Min | Max | Clamp | Maxmag | Minmag | Step | Sign => {
                self.selection(op, args)
            }
            Mad | Mix | Smoothstep => self.formula(op, args),
            // A compiler drops a division by one, and may then fuse what it stood between.
            Div if self.operand(y).magnitudes() == Range::point(1.0) => {
                Ok(self.library(op, args)?.join(self.multiply(x, y, false), None))
            }
            _ => self.library(op, args),
        }
    }

    fn require_finite(self, sets: impl IntoIterator<Item = Set>) -> Outcome<()> {
        let is_finite = |set: Set| set.rounded(self.format).is_finite();
        match !self.latitude.assumes_finite || sets.into_iter().all(is_finite) {
            true => Ok(()),
            false => Err(Cause::NotFinite),
        }
    }

    /// The numbers that an op may take a set for.
    #[inline]
    fn operand(self, set: Set) -> Range {
        self.with_zeros(set.rounded(self.format), self.format.least_normal())
    }

    /// A result, with the zeros that may stand for it. One that is subnormal only before it is
    /// rounded may be flushed too.
    #[inline]
    fn flushed(self, range: Range) -> Range {
        self.with_zeros(range, self.format.least_normal().next_up())
    }

    /// Adds both zeros where the device may flush a member below `limit`, or lose a zero's sign.
    #[inline]
    fn with_zeros(self, range: Range, limit: f64) -> Range {
        let is_tiny = |range: Range| range.low < limit && range.high > 0.0;
        let may_be_either = (self.flushes && (is_tiny(range) || is_tiny(range.negated())))
            || (self.latitude.ignores_zero_signs && range.has_zero());
        if may_be_either { range.hull(Range::ZEROS) } else { range }
    }

    /// What rounding makes of these real numbers. Halves may be rounded toward zero, or kept as
    /// floats, so they are rounded outward.
    #[inline]
    fn rounded(self, real: Range) -> Range {
        match self.format {
            Format::Half => self.outward(real),
            format => real.map_ends(|end| format.nearest(end)),
        }
    }

    fn outward(self, real: Range) -> Range {
        Range { low: self.format.down(real.low), high: self.format.up(real.high), ..real }
    }

    #[inline]
    fn set(self, range: Range) -> Set {
        Set::floats(self.format, range)
    }
}
