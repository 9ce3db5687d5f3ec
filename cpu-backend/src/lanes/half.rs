//! `half`, which is held as its bits, to and from `float`. The operands may be wide.

use cranelift_codegen::ir::condcodes::IntCC;

use super::{Build, Pure, Ty, Val};

const INFINITY: u64 = 0x7f80_0000;
const LEAST_NORMAL: u64 = (127 - 14) << 23;
/// 2^112, by which the two formats' exponents are apart.
const REBIAS: u64 = 0x7780_0000;

impl Build {
    pub fn half_to_single(&mut self, half: Val) -> Val {
        let b = self;
        let magnitude = b.with(Pure::And, half, 0x7fff);
        let aligned = b.shift(Pure::Shl, magnitude, 13);
        let tiny = b.cast(Pure::Bitcast, Ty::F32, aligned);
        // This also normalises subnormals.
        let scaled = b.with(Pure::FMul, tiny, REBIAS);
        let finite = b.cast(Pure::Bitcast, Ty::I32, scaled);
        let special = b.with(Pure::Or, aligned, INFINITY);
        let is_special = b.compare_with(IntCC::UnsignedGreaterThanOrEqual, magnitude, 0x7c00);
        let unsigned = b.select(is_special, special, finite);
        let sign = b.with(Pure::And, half, 0x8000);
        let sign = b.shift(Pure::Shl, sign, 16);
        let bits = b.binary(Pure::Or, unsigned, sign);
        b.cast(Pure::Bitcast, Ty::F32, bits)
    }

    /// Rounds to nearest even.
    pub fn single_to_half(&mut self, single: Val) -> Val {
        /// A sum with 0.5 has its last bit where a subnormal `half` has.
        const ONE_HALF: u64 = 126 << 23;
        let b = self;
        let bits = b.cast(Pure::Bitcast, Ty::I32, single);
        let magnitude = b.with(Pure::And, bits, 0x7fff_ffff);
        let positive = b.cast(Pure::Bitcast, Ty::F32, magnitude);
        let sum = b.with(Pure::FAdd, positive, ONE_HALF);
        let sum = b.cast(Pure::Bitcast, Ty::I32, sum);
        let subnormal = b.with(Pure::Sub, sum, ONE_HALF);
        let kept = b.shift(Pure::UShr, magnitude, 13);
        let odd = b.with(Pure::And, kept, 1);
        let rebiased = b.with(Pure::Sub, magnitude, ((127 - 15) << 23) - 0xfff);
        let carried = b.binary(Pure::Add, rebiased, odd);
        let normal = b.shift(Pure::UShr, carried, 13);
        let normal = b.with(Pure::UMin, normal, 0x7c00);
        let is_small = b.compare_with(IntCC::UnsignedLessThan, magnitude, LEAST_NORMAL);
        let number = b.select(is_small, subnormal, normal);
        let (is_nan, nan) =
            (b.compare_with(IntCC::UnsignedGreaterThan, magnitude, INFINITY), b.like(bits, 0x7e00));
        let unsigned = b.select(is_nan, nan, number);
        let sign = b.shift(Pure::UShr, bits, 16);
        let sign = b.with(Pure::And, sign, 0x8000);
        b.binary(Pure::Or, unsigned, sign)
    }

    /// The nearest `half`, still as a `float`, to what arithmetic on such numbers gave.
    pub fn round_to_half(&mut self, single: Val) -> Val {
        const DROPPED: u64 = 0x1fff;
        /// 2^16, from where every number overflows.
        const BEYOND: u64 = (127 + 16) << 23;
        let b = self;
        let bits = b.cast(Pure::Bitcast, Ty::I32, single);
        let rounded = if matches!(b.values.def(single), Some((Pure::FAdd | Pure::FSub, _))) {
            // A subnormal sum is exact, and a NaN here has no low bits that could carry.
            let kept = b.shift(Pure::UShr, bits, 13);
            let odd = b.with(Pure::And, kept, 1);
            let raised = b.with(Pure::Add, bits, DROPPED / 2);
            let carried = b.binary(Pure::Add, raised, odd);
            b.with(Pure::And, carried, !DROPPED)
        } else {
            // A sum with 1.5 · 2^13 times the binade has its last bit where the `half` has.
            let binade = b.with(Pure::And, bits, INFINITY);
            let binade = b.with(Pure::SMax, binade, LEAST_NORMAL);
            let binade = b.with(Pure::SMin, binade, BEYOND);
            let rounder = b.with(Pure::Add, binade, 13 << 23 | 1 << 22);
            let rounder = b.cast(Pure::Bitcast, Ty::F32, rounder);
            let sum = b.binary(Pure::FAdd, single, rounder);
            let rest = b.binary(Pure::FSub, sum, rounder);
            let (rest, sign) =
                (b.cast(Pure::Bitcast, Ty::I32, rest), b.with(Pure::And, bits, 1 << 31));
            b.binary(Pure::Or, rest, sign)
        };
        // Scaled up, it overflows just where a `half` would.
        let rounded = b.cast(Pure::Bitcast, Ty::F32, rounded);
        let large = b.with(Pure::FMul, rounded, REBIAS);
        b.with(Pure::FMul, large, (127 - 112) << 23)
    }

    /// By one count for all lanes.
    fn shift(&mut self, op: Pure, x: Val, count: u64) -> Val {
        let count = self.constant(Ty::I32, count);
        self.binary(op, x, count)
    }
}
