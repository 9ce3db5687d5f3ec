//! What each operation makes of sets. An `Err` stands for any value, and says why.

mod arithmetic;
pub(super) mod compare;
mod composite;
pub(super) mod convert;
mod error;
pub(super) mod fold;
mod geometric;
pub(super) mod integer;
mod library;
pub(super) mod pointer;
mod shape;
pub(super) mod texel;
mod usual;

use refkern_ir::{Op, Shape};

use super::{
    Cause,
    value::{Format, Range, Set},
};
use crate::FloatRules;

pub(super) type Outcome<T = Set> = Result<T, Cause>;

/// One float format, as a device may treat it.
#[derive(Clone, Copy)]
pub(super) struct Floats<'a> {
    pub format: Format,
    rules: &'a FloatRules,
    flushes: bool,
    /// It may round toward zero, where no mode is named.
    truncates: bool,
}

impl<'a> Floats<'a> {
    #[inline]
    pub fn new(format: Format, rules: &'a FloatRules) -> Floats<'a> {
        let (flushes, truncates) = match format {
            Format::Half => (rules.flushes_half, rules.truncates_half),
            Format::Single => (rules.flushes_single, rules.truncates_single),
            Format::Double => (rules.flushes_double, false),
        };
        Floats { format, rules, flushes, truncates }
    }

    /// Whether an op may take some operand for a zero that it is not.
    #[inline]
    pub fn changes_operands(self) -> bool {
        self.flushes || self.rules.ignores_zero_signs
    }

    /// Whether this operand, or the float whose sign or size it is, may be taken for another.
    #[inline]
    pub fn may_flush(self, x: Set) -> bool {
        if !self.changes_operands() {
            return false;
        }
        let range = x.rounded(self.format);
        let is_subnormal = |end: f64| end != 0.0 && end.abs() < self.format.least_normal();
        self.operand(x) != range
            || (self.flushes && [range.low, range.high].into_iter().any(is_subnormal))
    }

    /// What may come of a float that an op only passes on. Where nothing can, it keeps its bits.
    #[inline]
    pub fn chosen(self, x: Set) -> Set {
        match self.operand(x) == x.rounded(self.format) {
            true => x,
            false => self.exactly(|view| view(x)).product_if(x.is_product()),
        }
    }

    /// One component of an op with a float as its first operand and a number as its result.
    /// `is_square` says that the first two operands are one value, and `fuses` that a sum may be
    /// contracted.
    #[inline]
    pub fn apply(self, op: Op, args: [Set; 3], is_square: bool, fuses: bool) -> Outcome {
        let is_basic = matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Fma | Op::Mad);
        let needs_finite = self.assumes_finite()
            || (self.lacks_infinities() && (is_basic || self.format == Format::Half));
        if needs_finite {
            let shapes = op.info().operands.iter();
            self.finite(args.into_iter().zip(shapes).filter(|x| *x.1 == Shape::T).map(|x| x.0))?;
        }
        let mut result = self.apply_unguarded(op, args, is_square, fuses)?;
        if needs_finite && op.info().result == Shape::T {
            self.finite([result])?;
        }
        // In the embedded profile, a zero that arithmetic gives may always be positive.
        if self.rules.is_embedded
            && self.format == Format::Single
            && (is_basic || op == Op::Neg)
            && result.rounded(self.format).has_zero()
        {
            result = result.join(self.set(Range::point(0.0)), None);
        }
        Ok(result)
    }

    #[inline]
    fn apply_unguarded(self, op: Op, args: [Set; 3], is_square: bool, fuses: bool) -> Outcome {
        use Op::*;
        let [x, y, _] = args;
        match op {
            Add | Sub | Mul => {
                let plain = match op {
                    Add => self.add(x, y, fuses),
                    Sub => self.add(x, self.negate(y), fuses),
                    _ => self.multiply(x, y, is_square),
                };
                if self.rules.loosens(op) {
                    Ok(self.library(op, args)?.join(plain, None))
                } else if self.reorders() {
                    Ok(match op {
                        Mul => self.reordered_product(plain),
                        _ => self.reordered_sum(x, y, op == Sub).unwrap_or(plain),
                    })
                } else if op == Mul {
                    Ok(plain.product_if(self.rules.uses_mad && self.has_loose_mad()))
                } else if x.is_product() || y.is_product() {
                    Ok(self.around_formula(plain, self.accuracy(Mad, &[])?, None))
                } else {
                    Ok(plain)
                }
            }
            Neg => Ok(self.negate(x).product_if(x.is_product())),
            Fabs | Copysign | Fmin | Fmax | Min | Max | Clamp | Maxmag | Minmag | Step | Sign => {
                Ok(self.selection(op, args)?.product_if(args.iter().any(|arg| arg.is_product())))
            }
            Mad | Fma if self.reorders() && self.rules.stated(op).is_none() => {
                let product = self.apply_unguarded(Mul, args, is_square, true)?;
                self.apply_unguarded(Add, [product, args[2], product], false, true)
            }
            Mad | Mix | Smoothstep => self.formula(op, args),
            // A compiler drops a division by one, and may then fuse what it stood between.
            Div if self.operand(y).magnitudes() == Range::point(1.0) => {
                let quotient = self.library(op, args)?.join(self.multiply(x, y, false), None);
                Ok(quotient.product_if(x.is_product()))
            }
            _ => self.library(op, args),
        }
    }

    /// Whether `mad` may do worse than a product and a sum.
    fn has_loose_mad(self) -> bool {
        self.format != Format::Single || self.rules.is_embedded
    }

    /// Whether the build options rule out NaN and the infinities. Unsafe math does so too, since
    /// it takes operands and results to be valid, and waives the edge cases. Usual devices compute with
    /// them all the same.
    #[inline]
    fn assumes_finite(self) -> bool {
        (self.rules.assumes_finite || self.rules.relaxed) && !self.rules.is_usual
    }

    #[inline]
    fn lacks_infinities(self) -> bool {
        match self.format {
            Format::Half => self.rules.lacks_half_infinities,
            Format::Single => self.rules.lacks_single_infinities,
            Format::Double => false,
        }
    }

    /// Fails if the build options rule out a number that one of the sets has.
    fn require_finite(self, sets: impl IntoIterator<Item = Set>) -> Outcome<()> {
        if self.assumes_finite() { self.finite(sets) } else { Ok(()) }
    }

    fn finite(self, sets: impl IntoIterator<Item = Set>) -> Outcome<()> {
        match sets.into_iter().all(|set| set.rounded(self.format).is_finite()) {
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
            || (self.rules.ignores_zero_signs && range.has_zero());
        if may_be_either { range.hull(Range::ZEROS) } else { range }
    }

    /// What rounding makes of these real numbers. Halves may be rounded toward zero, or kept as
    /// floats, so they are rounded outward.
    #[inline]
    fn rounded(self, real: Range) -> Range {
        match self.format {
            Format::Half => self.outward(real),
            format if self.truncates => {
                let toward_zero =
                    |end: f64| if end < 0.0 { format.up(end) } else { format.down(end) };
                real.map_ends(|end| format.nearest(end)).hull(real.map_ends(toward_zero))
            }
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
