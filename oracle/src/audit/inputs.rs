//! The operands that an audit tries: the same on every run, and on every host.

use std::f64::consts::FRAC_PI_2;

use refkern_ir::Scalar;

use super::number::{Operands, decode, encode, least_normal, sign_bit};

/// Every combination of special values, and then either every bit pattern or random ones.
pub(super) struct Inputs {
    types: Vec<Scalar>,
    specials: Vec<Vec<u64>>,
    combinations: u64,
    rest: u64,
    pub is_exhaustive: bool,
}

impl Inputs {
    pub fn new(types: Vec<Scalar>, samples: u64, every_float: bool) -> Inputs {
        let is_exhaustive = types == [Scalar::F16] || (every_float && types == [Scalar::F32]);
        let specials: Vec<Vec<u64>> = types.iter().map(|&ty| special_values(ty)).collect();
        let (combinations, rest) = match is_exhaustive {
            true => (0, 1 << types[0].bits()),
            false => (specials.iter().map(|values| values.len() as u64).product(), samples),
        };
        Inputs { types, specials, combinations, rest, is_exhaustive }
    }

    pub fn count(&self) -> u64 {
        self.combinations.saturating_add(self.rest)
    }

    pub fn get(&self, index: u64) -> Operands {
        let mut operands = [0; 3];
        if self.is_exhaustive {
            operands[0] = index;
        } else if index < self.combinations {
            let mut rest = index as usize;
            for (operand, values) in operands.iter_mut().zip(&self.specials) {
                (*operand, rest) = (values[rest % values.len()], rest / values.len());
            }
        } else {
            for ((operand, &ty), slot) in operands.iter_mut().zip(&self.types).zip(0..) {
                let seed = index.wrapping_mul(8) + 2 * slot;
                *operand = random_value(ty, mix(seed), mix(seed + 1).cast_signed());
            }
        }
        operands
    }
}

fn special_values(scalar: Scalar) -> Vec<u64> {
    if !scalar.is_float() {
        let sizes = [1, 2, 3, 4, 24, 127, 150, 1023, 1075, 2100, (1 << 24) + 1, i32::MAX];
        let values = [0, i32::MIN].into_iter().chain(sizes.into_iter().flat_map(|n| [n, -n]));
        return values.map(|n| n.cast_unsigned().into()).collect();
    }
    let (normal, infinity) = (least_normal(scalar), encode(scalar, f64::INFINITY));
    let last_half = normal as f64 - 0.5;
    let values = [0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 0.25, 10.0, last_half, 2.0 * last_half];
    let (half, one) = (encode(scalar, 0.5), encode(scalar, 1.0));
    let edges = [half - 1, one - 1, one + 1, 1, normal - 1, normal, infinity - 1, infinity];
    let magnitudes = values.map(|value| encode(scalar, value)).into_iter().chain(edges);
    let signed = magnitudes.flat_map(|bits| [bits, bits | sign_bit(scalar)]);
    signed.chain([encode(scalar, f64::NAN)]).collect()
}

/// SplitMix64's output for a position in its sequence.
fn mix(position: u64) -> u64 {
    let z = position.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

fn random_value(scalar: Scalar, choice: u64, bits: i64) -> u64 {
    let (kind, size) = (choice % 8, choice >> 8);
    if !scalar.is_float() {
        let width = if kind < 6 { 2 + size % 8 } else { 2 + size % 31 };
        return (bits >> (64 - width)) as u64 & scalar.mask();
    }
    let places = u64::from(least_normal(scalar).trailing_zeros());
    let near =
        |value: f64| encode(scalar, value).wrapping_add((bits >> (63 - size % places)) as u64);
    let value = match kind {
        0..=2 => bits as u64,
        // Within ±2048, where most functions neither overflow nor vanish.
        3..=5 => encode(scalar, bits as f64 / (1u64 << 52) as f64 / (1 << (size % 20)) as f64),
        6 if choice >> 63 == 0 => encode(scalar, (bits >> (44 + size % 16)) as f64 / 2.0),
        6 => near(1f64.copysign((choice << 1).cast_signed() as f64)),
        _ => near(FRAC_PI_2 * (1 + (choice >> 54)) as f64),
    } & scalar.mask();
    // A device may treat a signalling NaN either way.
    if decode(scalar, value).is_nan() { encode(scalar, f64::NAN) } else { value }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_narrow_operand_is_covered_in_full() {
        let floats = Inputs::new(vec![Scalar::F32], 10, true);
        assert_eq!((floats.count(), floats.get(0xffff_fffe)[0]), (1 << 32, 0xffff_fffe));
        assert_eq!(Inputs::new(vec![Scalar::F16], 10, false).count(), 1 << 16);
        assert!(!Inputs::new(vec![Scalar::F32], 10, false).is_exhaustive);
        assert!(!Inputs::new(vec![Scalar::F32; 2], 10, true).is_exhaustive);
        assert!(!Inputs::new(vec![Scalar::F64], 10, true).is_exhaustive);
    }
}
