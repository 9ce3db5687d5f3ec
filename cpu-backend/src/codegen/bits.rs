//! Bit operations on vectors of 32-bit lanes, for which Cranelift has no instruction.

use cranelift_codegen::ir::{InstBuilder, Value, types};

use super::Gen;
use crate::lanes::{Pure, Ty};

impl Gen<'_> {
    /// A product adds up the bytes' counts in the top one.
    pub(super) fn popcount(&mut self, words: Value) -> Value {
        let bytes = self.reinterpret(types::I8X16, words);
        let counts = self.cursor.ins().popcnt(bytes);
        let (counts, ones) =
            (self.reinterpret(types::I32X4, counts), self.vector_of(Ty::I32, |_| 0x0101_0101));
        let sums = self.cursor.ins().imul(counts, ones);
        self.cursor.ins().ushr_imm_u(sums, 24)
    }

    /// From a float's exponent. With the bit below the highest cleared, converting cannot round up to
    /// the next binade; and a sign makes the difference negative.
    pub(super) fn leading_zeros(&mut self, words: Value) -> Value {
        let below = self.cursor.ins().ushr_imm_u(words, 1);
        let sparse = self.cursor.ins().band_not(words, below);
        let floats = self.cursor.ins().fcvt_from_sint(types::F32X4, sparse);
        let bits = self.reinterpret(types::I32X4, floats);
        let exponents = self.cursor.ins().ushr_imm_u(bits, 23);
        let [top, none, all] = [127 + 31, 0, 32].map(|number| self.vector_of(Ty::I32, |_| number));
        let zeros = self.cursor.ins().isub(top, exponents);
        let zeros = self.cursor.ins().smax(zeros, none);
        self.cursor.ins().smin(zeros, all)
    }

    /// Shifts or rotates each lane by its own count, as a product with a power of two. It needs x86.
    pub(super) fn shift_each(&mut self, op: Pure, x: Value, counts: Value) -> Value {
        match op {
            Pure::Shl => {
                let powers = self.powers_of_two(counts);
                self.cursor.ins().imul(x, powers)
            }
            Pure::Rotl => {
                let [first, second] = self.shifted_into_64_bits(x, counts);
                let [low, high] = [[0, 2, 4, 6], [1, 3, 5, 7]]
                    .map(|picks| self.words(types::I32X4, first, second, picks));
                self.cursor.ins().bor(low, high)
            }
            Pure::UShr => {
                // Up by 31 less the count, and then down by 31.
                let rest = self.cursor.ins().bnot(counts);
                let raised = self.shifted_into_64_bits(x, rest);
                let [first, second] = raised.map(|longs| self.cursor.ins().ushr_imm_u(longs, 31));
                self.words(types::I32X4, first, second, [0, 2, 4, 6])
            }
            _ => {
                let signs = self.cursor.ins().sshr_imm_u(x, 31);
                let positive = self.cursor.ins().bxor(x, signs);
                let shifted = self.shift_each(Pure::UShr, positive, counts);
                self.cursor.ins().bxor(shifted, signs)
            }
        }
    }

    fn shifted_into_64_bits(&mut self, x: Value, counts: Value) -> [Value; 2] {
        let powers = self.powers_of_two(counts);
        let low = [x, powers].map(|words| self.cursor.ins().uwiden_low(words));
        let high = [x, powers].map(|words| self.cursor.ins().uwiden_high(words));
        [low, high].map(|[x, powers]| self.cursor.ins().imul(x, powers))
    }

    /// From floats with the counts' low five bits as exponents. 2^31 overflows to just its own bits.
    fn powers_of_two(&mut self, counts: Value) -> Value {
        let top = self.cursor.ins().ishl_imm_u(counts, 27);
        let exponents = self.cursor.ins().ushr_imm_u(top, 4);
        let one = self.vector_of(Ty::I32, |_| 1f32.to_bits().into());
        let bits = self.cursor.ins().iadd(exponents, one);
        let floats = self.reinterpret(types::F32X4, bits);
        self.cursor.ins().x86_cvtt2dq(types::I32X4, floats)
    }
}
