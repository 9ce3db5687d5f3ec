//! Long division in 32-bit digits, by the method of chapter 9 of Warren's *Hacker's Delight*.

use refkern_ir::{Op, Scalar, Value};

use super::{Arithmetic, Halves};

const DIGIT_BITS: u64 = 32;
const DIGIT_MASK: u64 = (1 << DIGIT_BITS) - 1;

impl Arithmetic<'_, '_, '_> {
    /// `Div` or `Rem`. As at 64 bits, `x / 0` is 0 and `x % 0` is `x`.
    pub(super) fn divide(&mut self, op: Op, x: Halves, y: Halves, is_signed: bool) -> Halves {
        let mut quotient = if is_signed { self.signed_quotient(x, y) } else { self.quotient(x, y) };
        if op == Op::Rem {
            let multiple = self.multiply(quotient, y);
            quotient = self.subtract(x, multiple);
        }
        quotient
    }

    fn signed_quotient(&mut self, x: Halves, y: Halves) -> Halves {
        let [(x_sign, x), (y_sign, y)] = [x, y].map(|operand| self.sign_and_magnitude(operand));
        let magnitude = self.quotient(x, y);
        // Only the least number divided by -1 has a quotient that is too large.
        let (are_negative, is_large) =
            (self.op(Op::And, [x_sign, y_sign]), self.has_top_bit(magnitude.high));
        let overflows = self.op(Op::And, [are_negative, is_large]);
        let is_negative = self.op(Op::Xor, [x_sign, y_sign]);
        let quotient = self.negate_if(is_negative, magnitude);
        self.unless_overflowing(overflows, quotient)
    }

    /// A divisor of one word needs two steps of a word each. A wider one gives a quotient of one
    /// word, which is estimated from the divisor's top 64 bits. Both share one long division.
    fn quotient(&mut self, x: Halves, y: Halves) -> Halves {
        let is_narrow = self.with(Op::Eq, y.high, 0);
        let one = self.word(1);
        let word = self.op(Op::Choose, [is_narrow, y.low, one]);
        // This alone divides by zero where the source does, and the checkers find it.
        let high = self.op(Op::Div, [x.high, word]);
        let word = self.op(Op::Max, [word, one]);
        let rest = Halves { high: self.op(Op::Rem, [x.high, word]), ..x };

        let zeros = self.op(Op::Clz, [y.high]);
        let (halved, top) = (self.shift_right(x, one, false), self.shift_left(y, zeros).high);
        let dividend = self.choose(is_narrow, rest, halved);
        let divisor = self.op(Op::Choose, [is_narrow, word, top]);
        let low = self.word_quotient(dividend, divisor);

        let wide = self.corrected(low, zeros, x, y);
        let quotient = self.choose(is_narrow, Halves { low, high }, wide);
        let (is_defined, zero) = (self.has_bits(y), self.constant(0));
        self.choose(is_defined, quotient, zero)
    }

    /// `x / y`, from the estimate that is made for a divisor with `zeros` leading zeros.
    fn corrected(&mut self, estimate: Value, zeros: Value, x: Halves, y: Halves) -> Halves {
        let scale = self.with(Op::Xor, zeros, 63);
        let scaled = self.op(Op::Shr, [estimate, scale]);
        let lower = self.with(Op::SubSat, scaled, 1);
        let lower = self.extended(lower, false);
        let multiple = self.multiply(lower, y);
        let remainder = self.subtract(x, multiple);
        let is_short = self.compare(Op::Ge, remainder, y, false);
        let step = self.extended(is_short, false);
        self.add(lower, step)
    }

    /// `x / y`, where `x.high < y`.
    fn word_quotient(&mut self, x: Halves, y: Value) -> Value {
        let zeros = self.op(Op::Clz, [y]);
        let (x, y) = (self.shift_left(x, zeros), self.op(Op::Shl, [y, zeros]));
        let [third, fourth] = self.digits(x.low);
        let upper = self.digit_quotient(x.high, third, y);
        let (window, multiple) = (self.append(x.high, third), self.op(Op::Mul, [upper, y]));
        let rest = self.op(Op::Sub, [window, multiple]);
        let lower = self.digit_quotient(rest, fourth, y);
        self.append(upper, lower)
    }

    /// The word `top` and the digit `next` after it, divided by `y`, whose top bit is set.
    fn digit_quotient(&mut self, top: Value, next: Value, y: Value) -> Value {
        let [leading, trailing] = self.digits(y);
        let mut digit = self.op(Op::Div, [top, leading]);
        // That is at most two too large.
        for _ in 0..2 {
            let multiple = self.op(Op::Mul, [digit, leading]);
            let rest = self.op(Op::Sub, [top, multiple]);
            let (needed, left) = (self.op(Op::Mul, [digit, trailing]), self.append(rest, next));
            let tests = [self.with(Op::Le, rest, DIGIT_MASK), self.op(Op::Gt, [needed, left])];
            let is_too_large = self.op(Op::And, tests);
            let excess = self.convert(is_too_large, Scalar::U64);
            digit = self.op(Op::Sub, [digit, excess]);
        }
        digit
    }

    fn digits(&mut self, word: Value) -> [Value; 2] {
        [self.with(Op::Shr, word, DIGIT_BITS), self.with(Op::And, word, DIGIT_MASK)]
    }

    fn append(&mut self, word: Value, digit: Value) -> Value {
        let shifted = self.with(Op::Shl, word, DIGIT_BITS);
        self.op(Op::Or, [shifted, digit])
    }
}
