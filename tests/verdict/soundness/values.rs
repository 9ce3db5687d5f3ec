//! Operands where floats behave oddly, among ordinary ones.

use std::f64::consts::{E, FRAC_PI_2, PI};

use fastrand::Rng;
use refkern::{
    case::{Arg, Buffer, Contents, Elements},
    ir::Scalar,
};

use crate::engine::number::{encode, sign_bit};

/// Poles, zeros, turning points, ties, and where results overflow or underflow.
const LANDMARKS: [f64; 24] = [
    0.0,
    0.25,
    0.5,
    1.0,
    1.0,
    1.461632,
    1.5,
    FRAC_PI_2,
    2.0,
    2.5,
    E,
    3.0,
    PI,
    10.0,
    11.09,
    35.04,
    87.3365,
    88.72284,
    127.0,
    709.78,
    65536.0,
    8388608.0,
    2147483648.0,
    4294967296.0,
];

pub fn ordinary(rng: &mut Rng, scalar: Scalar) -> u64 {
    let size = [1.0, 1.0, 4.0, 20.0][rng.usize(..4)];
    encode(scalar, size * (rng.f64() * 1.5 - 0.5))
}

pub fn edge(rng: &mut Rng, scalar: Scalar) -> u64 {
    if scalar.is_int() {
        let near = [0, 0, 0, sign_bit(scalar), 1 << 23, rng.u64(..)][rng.usize(..6)];
        return near.wrapping_add_signed(rng.i64(-5..=9)) & scalar.mask();
    }
    let infinity = encode(scalar, f64::INFINITY);
    let least_normal = 1 << infinity.trailing_zeros();
    let size = match rng.u8(..10) {
        0 => [0, infinity, encode(scalar, f64::NAN)][rng.usize(..3)],
        1 => [1, 2, least_normal - 1, least_normal, least_normal + 1, infinity - 1][rng.usize(..6)],
        2 => rng.u64(..2 * least_normal),
        3 => rng.u64(..infinity),
        // Their squares lie at the ends of the range.
        4 => [1, 3][rng.usize(..2)] * (infinity / 4) - least_normal + rng.u64(..2 * least_normal),
        _ => {
            let landmark = encode(scalar, LANDMARKS[rng.usize(..LANDMARKS.len())]);
            landmark.saturating_add_signed([0, 0, 0, -1, 1, 3][rng.usize(..6)]).min(infinity)
        }
    };
    size | if rng.u8(..3) == 0 { sign_bit(scalar) } else { 0 }
}

/// An edge value with this chance, and otherwise an ordinary one.
pub fn mixed(rng: &mut Rng, scalar: Scalar, chance: f64) -> u64 {
    if scalar.is_int() || rng.f64() < chance { edge(rng, scalar) } else { ordinary(rng, scalar) }
}

pub fn buffer(scalar: Scalar, len: u64, element: impl FnMut() -> u64) -> Arg {
    let elements = std::iter::repeat_with(element).take(len as usize).collect();
    Arg::Buffer(Buffer::new(scalar, len, Contents::Elements(Elements::List(elements))))
}
