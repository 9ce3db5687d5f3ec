//! What usual devices keep to, where the specification has no bound. `docs/sets.md` has the table.

use std::f64::consts::PI;

use refkern_ir::{Accuracy, Op};

use super::{Floats, arithmetic::real_sum};
use crate::sets::value::{Format, Range, Set};

impl Floats<'_> {
    /// Whether sums may be taken in any order, and have a usual bound for that.
    #[inline]
    pub(super) fn reorders(self) -> bool {
        self.rules.is_usual && self.rules.relaxed
    }

    pub(super) fn usual_accuracy(self, op: Op) -> Accuracy {
        match op {
            Op::Mad | Op::Mix | Op::Smoothstep => Accuracy::FusedOrNot,
            Op::Dot | Op::Cross => Accuracy::Products,
            Op::Add | Op::Sub | Op::Mul | Op::Fma => Accuracy::Ulp(1.0),
            Op::Div | Op::Sqrt | Op::Rsqrt => Accuracy::Ulp(8.0),
            _ => Accuracy::Ulp(self.loose_ulps()),
        }
    }

    /// The specification's bound for the `half_` functions.
    fn loose_ulps(self) -> f64 {
        if self.format == Format::Half { 8.0 } else { 8192.0 }
    }

    /// The error that quick forms of some functions have even near a zero, as `exp(x) - 1` does.
    pub(super) fn usual_distance(self, op: Op, operand: Range, results: Range) -> Option<f64> {
        use Op::*;
        let (size, result) = (operand.magnitudes().high, results.magnitudes().high);
        let factor = match op {
            Sin | Cos => (size / PI).max(1.0),
            Sinpi | Cospi => size.max(1.0),
            Tan => (size / PI).max(1.0) * (1.0 + result * result),
            Tanpi => size.max(1.0) * (1.0 + result * result),
            Log | Log2 | Log10 | Log1p | Expm1 | Sinh | Tanh | Asinh | Acosh | Atanh | Lgamma => {
                1.0
            }
            _ => return None,
        };
        Some(factor * self.loose_ulps() * self.format.epsilon() / 2.0).filter(|all| all.is_finite())
    }

    /// `x + y` or `x - y`, whose terms may be added in any order. Only of finite numbers.
    pub(super) fn reordered_sum(self, x: Set, y: Set, subtracts: bool) -> Option<Set> {
        let parts = |set: Set| {
            set.terms().unwrap_or_else(|| {
                let term = self.fusable_operand(set);
                (term, 1, term.magnitudes().high)
            })
        };
        let ((x, x_count, x_size), (y, y_count, y_size)) = (parts(x), parts(y));
        let real = real_sum(x, if subtracts { y.negated() } else { y });
        let size = (x_size + y_size).next_up();
        (x.is_finite() && y.is_finite() && size < self.format.greatest() / 2.0)
            .then(|| Set::sum(self.format, real, x_count + y_count, size))
    }

    /// A product, whose factors may be taken in any order.
    pub(super) fn reordered_product(self, product: Set) -> Set {
        self.set(self.widened(product.rounded(self.format), Accuracy::Ulp(1.0))).join(product, None)
    }
}
