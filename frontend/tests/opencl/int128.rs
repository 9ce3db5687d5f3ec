//! 128-bit integers, as they run and as constants, against Rust's.

use proptest::{
    prelude::Rng,
    test_runner::{RngAlgorithm, TestRng},
};
use refkern_runtime::FindingKind::{self, DivideByZero, InvalidConversion, SignedOverflow};

use crate::{accepted, evaluate};

const SIGNED: &str = "long long";
const UNSIGNED: &str = "unsigned __int128";

/// Every pair of some edges, and then pairs of random digits and of the digits that trouble
/// division.
fn pairs() -> Vec<[u128; 2]> {
    let near_powers =
        [0, 32, 63, 64, 127].map(|power| [(1 << power) - 1, 1 << power, (1 << power) + 1]);
    let edges: Vec<u128> =
        near_powers.as_flattened().iter().flat_map(|&x: &u128| [x, x.wrapping_neg()]).collect();
    let mut pairs: Vec<_> =
        edges.iter().flat_map(|&x| edges.iter().map(move |&y| [x, y])).collect();
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let mut number = || {
        let digits = (0..4).map(|_| {
            [0, 1 << 31, u32::MAX, rng.next_u32(), rng.next_u32()][rng.next_u32() as usize % 5]
        });
        let bits = digits.fold(0, |bits, digit| bits << 32 | u128::from(digit));
        (bits.cast_signed() >> (rng.next_u32() % 4 * 31)).cast_unsigned()
    };
    pairs.extend((0..600).map(|_| [number(), number()]));
    pairs
}

/// `model` gives the result for a pair of bits, and its finding.
#[track_caller]
fn check(ty: &str, expression: &str, model: impl Fn(u128, u128) -> (u128, Option<FindingKind>)) {
    let pairs = pairs();
    let (results, found) = evaluate([ty; 2], expression, &pairs);
    let expected: Vec<_> = pairs.iter().map(|&[x, y]| model(x, y)).collect();
    for ((pair, result), (wanted, _)) in pairs.iter().zip(results).zip(&expected) {
        assert_eq!(result, *wanted, "{ty}: {expression} of {pair:x?}");
    }
    for kind in [SignedOverflow, DivideByZero, InvalidConversion] {
        let faults = expected.iter().filter(|(_, fault)| *fault == Some(kind)).count();
        let count: u64 = found.iter().filter(|found| found.0 == kind).map(|found| found.1).sum();
        assert_eq!(count, faults as u64, "{ty}: {kind} in {expression}");
    }

    let sound = pairs.iter().zip(&expected).filter(|(_, (_, fault))| fault.is_none());
    let assertions = sound.step_by(23).map(|([x, y], (wanted, _))| {
        let (x, y) = (format!("({ty}){x:#x}ULL"), format!("({ty}){y:#x}ULL"));
        format!("_Static_assert((__uint128_t)(F({x}, {y})) == {wanted:#x}ULL);\n")
    });
    if ty == SIGNED || ty == UNSIGNED {
        accepted(&format!("#define F(x, y) {expression}\n{}", assertions.collect::<String>()));
    }
}

#[track_caller]
fn unsigned(expression: &str, model: fn(u128, u128) -> u128) {
    check(UNSIGNED, expression, |x, y| (model(x, y), None));
}

/// `model` gives the wrapped result, and whether it overflowed.
#[track_caller]
fn signed(expression: &str, model: fn(i128, i128) -> (i128, bool)) {
    check(SIGNED, expression, |x, y| {
        let (result, overflows) = model(x.cast_signed(), y.cast_signed());
        (result.cast_unsigned(), overflows.then_some(SignedOverflow))
    });
}

#[test]
fn unsigned_arithmetic_wraps() {
    unsigned("x + y", u128::wrapping_add);
    unsigned("x - y", u128::wrapping_sub);
    unsigned("x * y", u128::wrapping_mul);
    unsigned("-x ^ ~y", |x, y| x.wrapping_neg() ^ !y);
    unsigned("(x & y) + (x | 5)", |x, y| (x & y).wrapping_add(x | 5));
}

#[test]
fn signed_overflow_is_found_exactly() {
    signed("x + y", i128::overflowing_add);
    signed("x - y", i128::overflowing_sub);
    signed("x * y", i128::overflowing_mul);
    signed("-x", |x, _| x.overflowing_neg());
}

#[test]
fn division_finds_zero_and_overflow() {
    let by_zero = |result| (result, Some(DivideByZero));
    check(UNSIGNED, "x / y", |x, y| x.checked_div(y).map_or(by_zero(0), |q| (q, None)));
    check(UNSIGNED, "x % y", |x, y| x.checked_rem(y).map_or(by_zero(x), |r| (r, None)));
    let exact = |(result, overflows): (i128, bool)| {
        (result.cast_unsigned(), overflows.then_some(SignedOverflow))
    };
    check(SIGNED, "x / y", |x, y| {
        if y == 0 { by_zero(0) } else { exact(x.cast_signed().overflowing_div(y.cast_signed())) }
    });
    check(SIGNED, "x % y", |x, y| {
        if y == 0 { by_zero(x) } else { exact(x.cast_signed().overflowing_rem(y.cast_signed())) }
    });
}

#[test]
fn shift_counts_wrap_at_128() {
    unsigned("x << y", |x, y| x.wrapping_shl(y as u32));
    unsigned("x >> (uchar)y", |x, y| x.wrapping_shr(y as u32));
    signed("x >> y", |x, y| (x.wrapping_shr(y as u32), false));
    unsigned("1u << x", |x, _| 1 << (x % 32));
}

#[test]
fn comparisons_heed_the_sign() {
    const ALL: &str =
        "(x < y) + 2 * (x <= y) + 4 * (x > y) + 8 * (x >= y) + 16 * (x == y) + 32 * (x != y)";
    fn all<T: Ord>(x: T, y: T) -> u8 {
        [x != y, x == y, x >= y, x > y, x <= y, x < y]
            .into_iter()
            .fold(0, |all, holds| 2 * all + u8::from(holds))
    }
    unsigned(ALL, |x, y| all(x, y).into());
    signed(ALL, |x, y| (all(x, y).into(), false));
    unsigned("!x + 2 * (bool)y", |x, y| u128::from(x == 0) + 2 * u128::from(y != 0));
    signed("x < (ulong)y", |x, y| ((x < (y as u64).into()).into(), false));
    signed("x < (unsigned long long)y", |x, y| {
        ((x.cast_unsigned() < y.cast_unsigned()).into(), false)
    });
}

#[test]
fn integers_are_cut_and_extended() {
    signed("(long long)(char)x ^ (uint)y", |x, y| {
        (i128::from(x as i8) ^ i128::from(y as u32), false)
    });
    signed("(long long)(long)x ^ (ulong)y", |x, y| {
        (i128::from(x as i64) ^ i128::from(y as u64), false)
    });
}

#[test]
fn floats_are_rounded_once() {
    unsigned("as_uint((float)x)", |x, _| (x as f32).to_bits().into());
    unsigned("as_ulong((double)x)", |x, _| (x as f64).to_bits().into());
    signed("as_uint((float)x)", |x, _| ((x as f32).to_bits().into(), false));
    signed("as_ulong((double)x)", |x, _| ((x as f64).to_bits().into(), false));
    // A tie in the top half, which only the lowest bit breaks.
    let ties = [0, 1].map(|low| [(1 << 24 | 1) << 100 | low, 0]);
    let bits = [0x7d80_0000, 0x7d80_0001];
    assert_eq!(evaluate([UNSIGNED; 2], "as_uint((float)x)", &ties).0, bits);
}

#[test]
fn floats_are_truncated_if_they_fit() {
    let limit = 2f64.powi(127);
    let magnitudes = [
        0.0,
        0.75,
        1.5,
        3e18,
        2f64.powi(64),
        1.23e25,
        limit.next_down(),
        limit,
        2.0 * limit,
        f64::NAN,
    ];
    let floats: Vec<f64> = magnitudes.into_iter().flat_map(|x| [x, -x]).collect();
    let inputs: Vec<[u128; 2]> = floats.iter().map(|x| [x.to_bits().into(), 0]).collect();
    for (ty, range) in [(SIGNED, -limit..limit), (UNSIGNED, 0.0..2.0 * limit)] {
        let (results, found) = evaluate(["double"; 2], &format!("({ty})x"), &inputs);
        let model = |&x: &f64| if ty == SIGNED { (x as i128).cast_unsigned() } else { x as u128 };
        assert_eq!(results, floats.iter().map(model).collect::<Vec<_>>(), "{ty}");
        assert!(
            !found.is_empty() && found.iter().all(|found| found.0 == InvalidConversion),
            "{found:?}"
        );
        let fitting = floats.iter().zip(&inputs).filter(|(x, _)| range.contains(&x.trunc()));
        let fitting: Vec<_> = fitting.map(|(_, &input)| input).collect();
        assert_eq!(evaluate(["double"; 2], &format!("({ty})x"), &fitting).1, [], "{ty}");
    }
}
