//! How much error an op is permitted, and the results that lie within it.

use std::f64::consts::PI;

use refkern_ir::{Accuracy, Op};
use smallvec::SmallVec;

use super::{Floats, Outcome};
use crate::{
    embedded_accuracy,
    float_rules::may_err,
    sets::{
        Cause,
        value::{Format, Range, Set, sum_down, sum_up},
    },
};

impl Floats<'_> {
    /// The bound on `op` over these operands, under the device's rules.
    pub(super) fn accuracy(self, op: Op, operands: &[Range]) -> Outcome<Accuracy> {
        match self.promised(op, operands) {
            Err(_) if self.rules.is_usual => Ok(self.usual_accuracy(op)),
            promised => promised,
        }
    }

    /// Why neither the specification nor the user bounds `op` over these operands, if so.
    pub fn lacking_bound(self, op: Op, args: &[Set]) -> Option<Cause> {
        let operands = args.iter().map(|arg| arg.rounded(self.format));
        self.promised(op, &SmallVec::<[Range; 3]>::from_iter(operands)).err()
    }

    pub(super) fn promised(self, op: Op, operands: &[Range]) -> Outcome<Accuracy> {
        if let Some(stated) = self.rules.stated(op) {
            return Ok(stated);
        }
        let is_single = self.format == Format::Single;
        let strict = match self.rules.is_embedded {
            true => embedded_accuracy(op, self.format.scalar()),
            false => op.accuracy(self.format.scalar()),
        };
        match strict {
            Accuracy::Unbounded => Err(Cause::Unbounded(op)),
            // Before OpenCL C 2.0, all that is left is what only takes a float's bits apart.
            _ if self.rules.relaxed && !self.rules.has_relaxed_bounds => {
                if may_err(op) || op == Op::RemquoQuotient {
                    Err(Cause::Relaxed(op))
                } else {
                    Ok(strict)
                }
            }
            accuracy if self.rules.relaxed => {
                relaxed(op, accuracy, is_single, operands).ok_or(Cause::Relaxed(op))
            }
            _ if is_single && self.rules.exact_divide_sqrt && matches!(op, Op::Div | Op::Sqrt) => {
                Ok(Accuracy::Rounded)
            }
            accuracy => Ok(accuracy),
        }
    }

    /// The floats within an [`Accuracy::Ulp`] or [`Accuracy::Absolute`] of the `true_values`,
    /// whose ends are correctly rounded doubles.
    pub(super) fn widened(self, true_values: Range, accuracy: Accuracy) -> Range {
        if !true_values.has_numbers() {
            return true_values;
        }
        let low = self.lower_bound(true_values, accuracy);
        let high = -self.lower_bound(true_values.negated(), accuracy);
        let permitted = Range::new(low, high);
        let permitted = if permitted.has_zero() { permitted.hull(Range::ZEROS) } else { permitted };
        permitted.hull(self.rounded(true_values))
    }

    fn lower_bound(self, values: Range, accuracy: Accuracy) -> f64 {
        let format = self.format;
        // An infinite double may stand for a number that only just overflowed.
        let low = if format == Format::Double { values.low.min(f64::MAX) } else { values.low };
        // The ends are themselves rounded: by half a step, or by far less for a narrower format.
        let doubt = if format == Format::Double { 0.5 } else { 1.0 / 65536.0 };
        let error = match accuracy {
            Accuracy::Ulp(ulps) => {
                let ulps = ulps + doubt;
                // Just past a power of two the gap doubles, so the error reaches back further.
                let reach = match ulps * format.epsilon() < 0.25 {
                    true => values.high.min(low + 2.0 * ulps * format.ulp(low)),
                    false => values.high,
                };
                let overflows = low == f64::MAX || reach.is_infinite();
                ulps * format.ulp(low).max(format.ulp(reach)) * if overflows { 2.0 } else { 1.0 }
            }
            Accuracy::Absolute(distance) => sum_up(distance, doubt * format.ulp(low)),
            _ => f64::INFINITY,
        };
        // The error is counted as if the format went on, so a result may overflow early.
        let bound = sum_up(low, -error);
        let beyond = sum_down(-format.greatest(), -format.ulp(format.greatest()));
        if bound <= beyond || bound.is_nan() { f64::NEG_INFINITY } else { format.up(bound) }
    }
}

/// What holds under `-cl-unsafe-math-optimizations` from OpenCL C 2.0 on. Sums and products have no
/// bound there, since the compiler may reorder them at will.
fn relaxed(op: Op, strict: Accuracy, is_single: bool, operands: &[Range]) -> Option<Accuracy> {
    use Op::*;
    let size = |at: usize| operands.get(at).map_or(Range::ALL, |operand| operand.magnitudes());
    let is_within = |at, low: f64, high: f64| size(at).low >= low && size(at).high <= high;
    let is_moderate = |at| is_within(at, 0.5f64.powi(62), 2f64.powi(62));
    Some(match op {
        Add | Sub | Mul | Fma | Mad | Mix | Smoothstep | Dot | Cross => return None,
        _ if matches!(strict, Accuracy::Exact | Accuracy::Rounded) && !matches!(op, Div | Sqrt) => {
            strict
        }
        _ if !is_single => return None,
        _ if strict == Accuracy::Ulp(8192.0) => strict,
        Div if is_moderate(0) && is_moderate(1) => strict,
        Sqrt | Rsqrt => strict,
        Sin | Cos if is_within(0, 0.0, PI) => Accuracy::Absolute(0.5f64.powi(11)),
        Sinpi | Cospi if is_within(0, 0.0, 1.0) => Accuracy::Absolute(0.5f64.powi(11)),
        Exp | Exp2 if let Accuracy::Ulp(ulps) = strict => {
            Accuracy::Ulp(ulps + (2.0 * size(0).high).floor())
        }
        Log | Log2 | Log10 if is_within(0, 0.5, 2.0) => Accuracy::Absolute(0.5f64.powi(21)),
        Log | Log2 | Log10 if size(0).high < 0.5 || size(0).low > 2.0 => strict,
        Log | Log2 | Log10 if is_within(0, 0.25, 4.0) => Accuracy::Absolute(0.5f64.powi(20)),
        Asin | Acos | Atan => Accuracy::Ulp(4096.0),
        _ => return None,
    })
}
