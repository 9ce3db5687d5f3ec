//! Seeded operands for the tests of the fast paths, crowded where those could go wrong.

use refkern_ir::{Op, Scalar};
use std::f64::consts::{LN_2, PI};

pub fn decode(scalar: Scalar, bits: u64) -> f64 {
    if scalar == Scalar::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

pub fn encode(scalar: Scalar, value: f64) -> u64 {
    if scalar == Scalar::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

/// Where a result overflows, vanishes or saturates, or a fast path's range ends.
#[rustfmt::skip]
const EDGES: [f64; 24] = [
    1.0, 3.92, 4.0, 10.05, 10.5, 19.06, 20.0, 37.43, 40.0, 87.34, 88.72, 103.97, 200.0, 300.0,
    307.05, 308.25, 707.0, 708.4, 709.78, 710.48, 745.13, 1020.0, 1024.0, 1075.0,
];

pub struct Samples(fastrand::Rng, Scalar);

impl Samples {
    pub fn new(scalar: Scalar, seed: u64) -> Samples {
        Samples(fastrand::Rng::with_seed(seed), scalar)
    }

    /// Operands of an op. One that takes one ignores the second.
    pub fn operands(&mut self, op: Op) -> [u64; 2] {
        let (scalar, first) = (self.1, self.bits());
        let x = decode(scalar, first);
        let reach = if scalar == Scalar::F32 { 160.0 } else { 1100.0 };
        // A finite power magnifies the logarithm's error most near the ends of its range.
        let exponent = (2.0 * self.0.f64() - 1.0) * reach / x.abs().log2();
        let second = match (op, self.0.u8(..4)) {
            (_, 0) => self.bits(),
            (Op::Pow | Op::Powr, 1) => encode(scalar, exponent.round()),
            (Op::Pow | Op::Powr, _) => encode(scalar, exponent),
            (_, 1) => encode(scalar, x / self.value()),
            _ => encode(scalar, x * self.value()),
        };
        [first, second]
    }

    /// Any bits, or a chosen value, or a number some way from one.
    fn bits(&mut self) -> u64 {
        let (scalar, value) = (self.1, self.value());
        let offset = self.0.i64(..) >> self.0.u32(74 - scalar.bits()..64);
        scalar.mask()
            & match self.0.u8(..8) {
                0 => self.0.u64(..),
                1..4 => encode(scalar, value),
                _ => encode(scalar, value).wrapping_add_signed(offset),
            }
    }

    fn value(&mut self) -> f64 {
        let random = &mut self.0;
        let whole = (random.u64(..) >> random.u32(24..64)) as f64;
        let size = match random.u8(..12) {
            0 | 1 => random.f64(),
            2 | 3 => random.f64() * 2f64.powi(random.i32(0..11)),
            4 => random.f64() * 2f64.powi(random.i32(-60..45)),
            // With few bits, results are exact, exact ties, or a small term away from a tie.
            5 => f64::from(random.u16(..) >> random.u32(..16)) * 2f64.powi(random.i32(-70..8)),
            // The middles and the ends of the tables' rows, and the roots of the sine.
            6 => whole / 1024.0,
            7 => whole * [PI / 512.0, PI / 2.0, LN_2 / 512.0][random.usize(..3)],
            8 => EDGES[random.usize(..EDGES.len())],
            9 => 1.0 + (random.f64() - 0.5) * 2f64.powi(random.i32(-53..-4)),
            10 => 2f64.powi(
                [-1022, -900, -450, -400, -54, -27, 28, 30, 42, 52, 400, 450, 900]
                    [random.usize(..13)],
            ),
            _ => f64::from(random.u8(..130)) / 128.0,
        };
        if random.u8(..3) == 0 { -size } else { size }
    }
}

/// How many samples a test takes: `usual`, times `REFKERN_TEST_SCALE` if that is set.
pub fn count(usual: usize) -> usize {
    usual * std::env::var("REFKERN_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap())
}
