//! The math library over ranges: each piece of the operands is bounded alone, and then widened.

use refkern_ir::{Accuracy, Op, Scalar, Shape};
use smallvec::{SmallVec, smallvec};

use super::{Floats, Outcome, shape::Function};
use crate::sets::{
    Cause,
    value::{Bits, Format, Range, Set},
};

/// An op, and what a device is held to for it.
#[derive(Clone, Copy)]
struct Rule {
    op: Op,
    accuracy: Accuracy,
    keeps_exact_cases: bool,
}

impl Floats<'_> {
    pub(super) fn library(mut self, op: Op, args: [Set; 3]) -> Outcome {
        let accurate = op.accurate_form();
        self.flushes |= accurate.is_some();
        let operand = |(&shape, set): (&Shape, Set)| match shape {
            Shape::Ints => {
                let (low, high) = set.bits(4).ends(Scalar::I32);
                Range::new(low as f64, high as f64)
            }
            _ => self.operand(set),
        };
        let mut operands: SmallVec<[Range; 3]> =
            op.info().operands.iter().zip(args).map(operand).collect();
        let accuracy = self.accuracy(op, &operands)?;
        match op {
            Op::HalfRecip | Op::NativeRecip => operands.insert(0, Range::point(1.0)),
            Op::HalfSin | Op::HalfCos | Op::HalfTan if operands[0].magnitudes().high > 65536.0 => {
                return Err(Cause::OutsideDomain(op));
            }
            // Unsafe math waives the edge cases, and these give finite results at theirs.
            Op::Sqrt
            | Op::Cbrt
            | Op::Pow
            | Op::Pown
            | Op::Powr
            | Op::Rootn
            | Op::Atan2
            | Op::Atan2pi
            | Op::HalfSqrt
            | Op::HalfPowr
                if self.rules.relaxed && !self.rules.is_usual && operands[0].has_zero() =>
            {
                return Err(Cause::OutsideDomain(op));
            }
            _ => {}
        }
        let is_usual = self.rules.is_usual && self.promised(op, &operands).is_err();
        let keeps_exact_cases = !self.rules.relaxed && !is_usual && self.rules.stated(op).is_none();
        let rule = Rule { op: accurate.unwrap_or(op), accuracy, keeps_exact_cases };
        let mut range = self.over_pieces(rule, &mut operands, 0)?;
        if is_usual && let Some(distance) = self.usual_distance(rule.op, operands[0], range) {
            range = range.hull(self.widened(range, Accuracy::Absolute(distance)));
        }
        Ok(match op.info().result {
            Shape::Ints => Bits::between(4, range.low as i128, range.high as i128).into(),
            _ => self.set(range),
        })
    }

    /// Takes each piece of the operands from `next` on in turn.
    fn over_pieces(self, rule: Rule, operands: &mut [Range], next: usize) -> Outcome<Range> {
        let Some(&whole) = operands.get(next) else { return self.over_box(rule, operands) };
        let pieces = match rule.op.info().operands[next] {
            Shape::Ints => smallvec![whole],
            _ => whole.pieces(self.format),
        };
        let mut results = Range::EMPTY;
        for piece in pieces {
            operands[next] = piece;
            results = results.hull(self.over_pieces(rule, operands, next + 1)?);
        }
        operands[next] = whole;
        Ok(results)
    }

    fn over_box(self, rule: Rule, operands: &[Range]) -> Outcome<Range> {
        let own = Function { op: rule.op, format: self.format, grid: self.format };
        if rule.op.info().result == Shape::Ints {
            return own.integers(operands);
        }
        let is_inexact = !matches!(rule.accuracy, Accuracy::Exact | Accuracy::Rounded);
        let is_point = operands.iter().all(|operand| operand.is_point());
        if is_point
            && (is_inexact || self.flushes)
            && rule.keeps_exact_cases
            && own.is_exact_case(operands)
        {
            let prescribed = own.over(operands)?;
            return Ok(match prescribed.has_zero() && rule.op != Op::Nextafter {
                true if !self.rules.ignores_zero_signs => prescribed,
                _ => self.with_tiny_results(rule.op, prescribed),
            });
        }
        let finer = Function { format: Format::Double, ..own };
        let range = match rule.accuracy {
            _ if is_inexact => {
                let mut values = finer.over(operands)?;
                // A power of two takes the smaller of its gaps, and these two are never close to
                // one without being one.
                let is_ratio =
                    matches!(rule.op, Op::Div | Op::Sqrt) && self.format != Format::Double;
                if is_ratio && is_point && values.is_finite() && values.low.abs() > 0.0 {
                    let inward = values.low * (1.0 - f64::EPSILON);
                    values = Range::point(inward);
                }
                self.widened(values, rule.accuracy)
            }
            Accuracy::Rounded
                if self.truncates
                    && matches!(rule.op, Op::Fma | Op::Fdim | Op::Fract | Op::Ldexp) =>
            {
                // A double may have rounded the true value up, so it cannot show what truncates.
                let inward = |end: f64| match end {
                    0.0 => end,
                    ..0.0 => self.format.next_up(end),
                    _ => self.format.next_down(end),
                };
                let nearest = self.outward(finer.over(operands)?).hull(own.over(operands)?);
                let truncated = own.over(operands)?;
                match truncated.has_numbers() {
                    true => nearest.hull(truncated.map_ends(inward)),
                    false => nearest,
                }
            }
            Accuracy::Rounded if self.format == Format::Half => self.outward(finer.over(operands)?),
            _ => own.over(operands)?,
        };
        Ok(self.with_tiny_results(rule.op, range))
    }

    /// Adds what flushing may make of results that are subnormal, or were before they underflowed.
    fn with_tiny_results(self, op: Op, range: Range) -> Range {
        let normal = self.format.least_normal();
        let tiny = Range::new(-normal, normal);
        match self.flushes && range.within(tiny).has_numbers() {
            true if op == Op::Nextafter => range.hull(tiny),
            true => range.hull(Range::ZEROS),
            false => self.flushed(range),
        }
    }
}
