//! Conversions between every two number types, in every mode.

use crate::{
    binding::*,
    inputs::{Random, decode, encode, special},
    same,
};
use refkern_ir::{Conversion, Rounding, Scalar};
use refkern_math::convert;

fn exactly(scalar: Scalar, bits: u64) -> Big {
    Big::precise(|out| match scalar {
        _ if scalar.is_float() => mpfr_set_d(out, decode(scalar, bits), NEAREST),
        _ if scalar.is_signed() => mpfr_set_si(out, scalar.sign_extend(bits), NEAREST),
        _ => mpfr_set_ui(out, bits, NEAREST),
    })
}

/// Random values, and those around each power of two and each tie that follows it.
fn inputs(scalar: Scalar) -> Vec<u64> {
    if scalar.size() == 1 {
        return (0..256).collect();
    }
    let mut random = Random(7);
    let mut centres: Vec<u64> = (0..500).map(|_| random.value(scalar)).collect();
    if scalar.is_float() {
        centres.extend(special(scalar));
        let exponents = (-151..-147).chain(-127..-125).chain(-26..66).chain(127..129);
        let ties = [11, 12, 24, 25].into_iter().flat_map(|p| [0.5f64.powi(p), -0.5f64.powi(p)]);
        for offset in ties.chain([0.0, 0.25, 0.5]) {
            let values = exponents.clone().map(|exponent| (1.0 + offset) * 2f64.powi(exponent));
            centres.extend(values.flat_map(|value| [value, -value]).map(|v| encode(scalar, v)));
        }
    } else {
        for power in (0..scalar.bits()).map(|exponent| 1u64 << exponent) {
            let ties = [11, 24, 53]
                .into_iter()
                .flat_map(|p| [power + (power >> p), power + 3 * (power >> p)]);
            centres.extend(ties.chain([power]).flat_map(|value| [value, value.wrapping_neg()]));
        }
    }
    let around = |bits: u64| [bits.wrapping_sub(1), bits, bits.wrapping_add(1)];
    let mut all: Vec<u64> =
        centres.into_iter().flat_map(around).map(|b| b & scalar.mask()).collect();
    all.sort_unstable();
    all.dedup();
    all
}

#[test]
fn every_pair_of_types_in_every_mode() {
    let numbers = Scalar::ALL.into_iter().filter(|&scalar| scalar != Scalar::Bool);
    for from in numbers.clone() {
        for bits in inputs(from) {
            let value = exactly(from, bits);
            for (to, rounding) in numbers.clone().flat_map(|to| Rounding::ALL.map(|r| (to, r))) {
                let conversion = Conversion { saturate: to.is_int(), rounding: Some(rounding) };
                let actual = convert(from, to, conversion, bits);
                let mode = mode(rounding);
                let agrees = if to.is_float() {
                    same(decode(to, actual), rounded(to, mode, |out| mpfr_set(out, &value, mode)))
                } else {
                    // MPFR's getters saturate, and make NaN zero.
                    let whole = Big::precise(|out| mpfr_rint(out, &value, mode));
                    if to.is_signed() {
                        let max = (to.mask() >> 1) as i64;
                        to.sign_extend(actual) == mpfr_get_si(&whole, mode).clamp(-max - 1, max)
                    } else {
                        actual == mpfr_get_ui(&whole, mode).min(to.mask())
                    }
                };
                assert!(agrees, "{from} {bits:#x} to {to}, {rounding:?}: {actual:#x}");
                assert_eq!(actual & !to.mask(), 0);
            }
        }
    }
}
