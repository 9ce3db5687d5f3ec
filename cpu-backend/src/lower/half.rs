//! `half`, which is held as its bits, to and from `float`.

use cranelift_codegen::ir::condcodes::IntCC;

use super::Lowering;
use crate::lanes::{Pure, Ty, Val};

impl Lowering<'_> {
    pub(super) fn half_to_single(&mut self, half: Val) -> Val {
        const REBIAS: u64 = 0x7780_0000; // 2^112, which also normalises subnormals
        let b = &mut self.b;
        let magnitude = b.with(Pure::And, half, 0x7fff);
        let aligned = b.with(Pure::Shl, magnitude, 13);
        let tiny = b.cast(Pure::Bitcast, Ty::F32, aligned);
        let scaled = b.with(Pure::FMul, tiny, REBIAS);
        let finite = b.cast(Pure::Bitcast, Ty::I32, scaled);
        let special = b.with(Pure::Or, aligned, 0x7f80_0000);
        let is_special = b.compare_with(IntCC::UnsignedGreaterThanOrEqual, magnitude, 0x7c00);
        let unsigned = b.select(is_special, special, finite);
        let sign = b.with(Pure::And, half, 0x8000);
        let bits = b.add_scaled(unsigned, sign, 1 << 16);
        b.cast(Pure::Bitcast, Ty::F32, bits)
    }

    /// Rounds to nearest even.
    pub(super) fn single_to_half(&mut self, single: Val) -> Val {
        const INFINITY: u64 = 0x7f80_0000;
        const LEAST_NORMAL: u64 = (127 - 14) << 23;
        /// A sum with 0.5 has its last bit where a subnormal `half` has.
        const ONE_HALF: u64 = 126 << 23;
        let b = &mut self.b;
        let bits = b.cast(Pure::Bitcast, Ty::I32, single);
        let magnitude = b.with(Pure::And, bits, 0x7fff_ffff);
        let positive = b.cast(Pure::Bitcast, Ty::F32, magnitude);
        let sum = b.with(Pure::FAdd, positive, ONE_HALF);
        let sum = b.cast(Pure::Bitcast, Ty::I32, sum);
        let subnormal = b.with(Pure::Sub, sum, ONE_HALF);
        let kept = b.with(Pure::UShr, magnitude, 13);
        let odd = b.with(Pure::And, kept, 1);
        let rebiased = b.with(Pure::Sub, magnitude, ((127 - 15) << 23) - 0xfff);
        let carried = b.binary(Pure::Add, rebiased, odd);
        let normal = b.with(Pure::UShr, carried, 13);
        let normal = b.with(Pure::UMin, normal, 0x7c00);
        let is_small = b.compare_with(IntCC::UnsignedLessThan, magnitude, LEAST_NORMAL);
        let number = b.select(is_small, subnormal, normal);
        let (is_nan, nan) =
            (b.compare_with(IntCC::UnsignedGreaterThan, magnitude, INFINITY), b.like(bits, 0x7e00));
        let unsigned = b.select(is_nan, nan, number);
        let sign = b.with(Pure::UShr, bits, 16);
        let sign = b.with(Pure::And, sign, 0x8000);
        b.binary(Pure::Or, unsigned, sign)
    }
}
