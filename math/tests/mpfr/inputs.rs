//! Operands: special, random, and hard to round.

use crate::binding::{Big, NEAREST, limits, mpfr_set, rounded};
use half::f16;
use refkern_ir::{Op, Scalar, Shape};

pub const FLOATS: [Scalar; 3] = [Scalar::F16, Scalar::F32, Scalar::F64];

pub fn decode(scalar: Scalar, bits: u64) -> f64 {
    match scalar {
        Scalar::F16 => f16::from_bits(bits as u16).into(),
        Scalar::F32 => f32::from_bits(bits as u32).into(),
        Scalar::F64 => f64::from_bits(bits),
        _ => f64::from(bits as i32),
    }
}

pub fn encode(scalar: Scalar, value: f64) -> u64 {
    match scalar {
        Scalar::F16 => {
            let nearest = rounded(scalar, NEAREST, |out| mpfr_set(out, &Big::of(value), NEAREST));
            f16::from_f64(nearest).to_bits().into()
        }
        Scalar::F32 => (value as f32).to_bits().into(),
        Scalar::F64 => value.to_bits(),
        _ => (value as i32).cast_unsigned().into(),
    }
}

pub fn type_of(shape: Shape, scalar: Scalar) -> Scalar {
    if shape == Shape::Ints { Scalar::I32 } else { scalar }
}

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ z >> 31
    }

    /// Any bits, or a moderate number, or one of few bits, or one close to a small integer.
    pub fn value(&mut self, scalar: Scalar) -> u64 {
        let (choice, bits) = (self.bits(), self.bits().cast_signed());
        if !scalar.is_float() {
            let shift = if choice & 1 == 0 {
                59
            } else {
                64 - scalar.bits() + (choice >> 8) as u32 % scalar.bits()
            };
            return (bits >> shift) as u64 & scalar.mask();
        }
        let scale = |range: u64| 0.5f64.powi((choice >> 8).rem_euclid(range) as i32);
        match choice % 6 {
            0 | 1 => bits as u64 & scalar.mask(),
            2 | 3 => encode(scalar, bits as f64 * 0.5f64.powi(52) * scale(20)),
            4 => encode(scalar, (bits >> 56) as f64 * scale(8)),
            _ => {
                let whole =
                    encode(scalar, [1.0, 1.0, -1.0, 2.0, -3.0][(choice >> 32) as usize % 5]);
                let reach = (choice >> 8) % (limits(scalar).0 as u64 - 1);
                whole.wrapping_add((bits >> (63 - reach)) as u64)
            }
        }
    }
}

pub fn special(scalar: Scalar) -> Vec<u64> {
    if !scalar.is_float() {
        let sizes = [0, 1, 2, 3, 4, 24, 149, 1074, 2100, (1 << 24) + 1, i32::MAX];
        let values = sizes.into_iter().flat_map(|n| [n, -n]).chain([i32::MIN]);
        return values.map(|n| n.cast_unsigned().into()).collect();
    }
    let (infinity, normal) = (encode(scalar, f64::INFINITY), 1 << (limits(scalar).0 - 1));
    let edges = [0, 1, 3, normal - 1, normal, infinity - 1, infinity, infinity + 1];
    let values = [0.25, 0.5, 1.5, 2.0, 2.5, 3.0, 27.0, 100.0, f64::NAN, normal as f64 - 0.5];
    let one = encode(scalar, 1.0);
    let magnitudes =
        edges.into_iter().chain(values.map(|v| encode(scalar, v))).chain(one - 1..=one + 1);
    magnitudes.flat_map(|bits| [bits, bits | 1 << (scalar.bits() - 1)]).collect()
}

/// Every combination of special operands, and then `count` random ones.
pub fn sample(op: Op, scalar: Scalar, count: usize) -> impl Iterator<Item = Vec<u64>> {
    let types: Vec<Scalar> = op.info().operands.iter().map(|&s| type_of(s, scalar)).collect();
    let grid = types.iter().fold(vec![vec![]], |rows: Vec<Vec<u64>>, &ty| {
        let values = special(ty);
        rows.iter().flat_map(|row| values.iter().map(|&v| [row, &[v][..]].concat())).collect()
    });
    let mut random = Random(op as u64);
    grid.into_iter()
        .chain((0..count).map(move |_| types.iter().map(|&t| random.value(t)).collect()))
}

/// The significands `q` that bring `q · numerator / 2^126` closest to an integer, and so a product
/// with that constant closest to a tie: denominators of its continued fraction, and their mediants.
pub fn hardest_factors(numerator: u128, precision: i64) -> Vec<u64> {
    let (mut above, mut below) = (1 << 126, numerator % (1 << 126));
    let (mut earlier, mut latest, mut found) = (0u128, 1u128, Vec::new());
    while latest >> precision == 0 {
        let quotient = above / below;
        (above, below) = (below, above % below);
        found.extend((1..=quotient.min(64)).flat_map(|k| [k * latest, earlier + k * latest]));
        (earlier, latest) = (latest, earlier + quotient * latest);
    }
    found.into_iter().filter(|q| q >> precision == 0).map(|q| q as u64).collect()
}
