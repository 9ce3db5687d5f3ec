//! Conversions. Each keeps the order of numbers, so the ends of a range tell all.

use refkern_interpreter::primitives::integer;
use refkern_ir::{Conversion, Op, Rounding, Scalar};
use refkern_math::convert;

use super::{Floats, Outcome, compare};
use crate::{
    FloatRules,
    sets::{
        Cause,
        value::{Bits, Format, Range, Set},
    },
};

/// `is_half_access` says that this is the conversion of a `vload_half` or a `vstore_half`.
#[inline]
pub(crate) fn apply(
    rules: &FloatRules,
    from: Scalar,
    to: Scalar,
    how: Conversion,
    is_half_access: bool,
    x: Set,
) -> Outcome {
    let floats = |scalar| match Floats::new(Format::of(scalar)?, rules) {
        // These do not depend on what the device's `half` arithmetic does.
        half if is_half_access && scalar == Scalar::F16 => {
            Some(Floats { flushes: rules.is_embedded, truncates: rules.truncates_single, ..half })
        }
        floats => Some(floats),
    };
    let zero = Set::exactly(from, 0);
    let (size, new_size) = (from.size() as u8, to.size() as u8);
    match (floats(from), floats(to)) {
        (Some(own), _) if from == to => Ok(own.exactly(|view| view(x)).product_if(x.is_product())),
        _ if from == to => Ok(x),
        (None, _) if to == Scalar::Bool => Ok(compare::integers(Op::Ne, from, x, zero).set(to)),
        (Some(from), _) if to == Scalar::Bool => Ok(from.test(Op::Ne, x, zero, false)?.set(to)),
        (None, None) if how.saturate => {
            let ((low, high), (least, most)) = (x.bits(size).ends(from), Bits::limits(to));
            Ok(Bits::between(new_size, low.clamp(least, most), high.clamp(least, most)).into())
        }
        (None, None) if new_size <= size => Ok(x.part(size, 0, new_size)),
        (None, None) => {
            let (low, high) = x.bits(size).ends(from);
            Ok(Bits::between(new_size, low, high).into())
        }
        (None, Some(target)) => {
            let (low, high) = x.bits(size).ends(from);
            Ok(target.set(target.converted(from, how, [low as u64, high as u64])))
        }
        (Some(source), Some(target)) => {
            source.require_finite([x])?;
            // A widened product may still be fused.
            let numbers = match new_size > size {
                true => source.operand(x).hull(x.unrounded(source.format)),
                false => source.operand(x),
            };
            let ends = [numbers.low, numbers.high].map(f64::to_bits);
            let mut range = Range { nan: numbers.nan, ..Range::EMPTY };
            if numbers.has_numbers() {
                range = range.hull(target.converted(Scalar::F64, how, ends));
            }
            if target.flushed(numbers) != numbers {
                range = range.hull(Range::ZEROS);
            }
            target.require_finite([target.set(range)])?;
            // A compiler may narrow the operands of a product instead, and then fuse it.
            let result = match new_size < size && how.rounding.is_none() {
                true => Set::fusable(target.format, range, numbers),
                false => target.set(range),
            };
            Ok(result.product_if(x.is_product() && !is_half_access && target.has_loose_mad()))
        }
        (Some(source), None) => {
            source.require_finite([x])?;
            source.to_integers(to, how, source.operand(x))
        }
    }
}

impl Floats<'_> {
    /// The numbers between two of type `from`, converted to this format.
    fn converted(self, from: Scalar, how: Conversion, ends: [u64; 2]) -> Range {
        let by = |how| {
            let end = |bits| self.format.decode(convert(from, self.format.scalar(), how, bits));
            Range::new(end(ends[0]), end(ends[1]))
        };
        match self.truncates && how.rounding.is_none() {
            true => by(how).hull(by(Conversion { rounding: Some(Rounding::Zero), ..how })),
            false => by(how),
        }
    }

    fn to_integers(self, to: Scalar, how: Conversion, numbers: Range) -> Outcome {
        let whole = |x: f64| match how.rounding.unwrap_or(Rounding::Zero) {
            Rounding::Even => x.round_ties_even() as i128,
            Rounding::Zero => x as i128,
            Rounding::Up => x.ceil() as i128,
            Rounding::Down => x.floor() as i128,
        };
        let (least, most) = Bits::limits(to);
        if !how.saturate
            && (numbers.nan || whole(numbers.low) < least || whole(numbers.high) > most)
        {
            return Err(Cause::Conversion);
        }
        // Saturation makes NaN zero.
        let numbers = if numbers.nan { numbers.hull(Range::ZEROS) } else { numbers };
        let end = |x: f64| integer(to, convert(Scalar::F64, to, how, x.to_bits()));
        Ok(Bits::between(to.size() as u8, end(numbers.low), end(numbers.high)).into())
    }
}
