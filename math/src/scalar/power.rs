//! OpenCL's own power functions, which C lacks.

use super::{is_ordinary, transcendental::pow};
use crate::{format::Format, wide::Wide};

pub(crate) fn powr(format: Format, x: f64, y: f64) -> f64 {
    let indeterminate = (y == 0.0 && !is_ordinary(x)) || (x == 1.0 && y.is_infinite());
    if x < 0.0 || x.is_nan() || y.is_nan() || indeterminate {
        return f64::NAN;
    }
    pow(format, x.abs(), y)
}

pub(crate) fn pown(format: Format, x: f64, n: i32) -> u64 {
    let fits_single = f64::from(n as f32) == f64::from(n);
    if format == Format::Single && !fits_single && is_ordinary(x) {
        // Through `f64` this would round twice.
        return Wide::from(x).powi(n.into()).round(format);
    }
    format.encode(pow(if fits_single { format } else { Format::Double }, x, n.into()))
}

pub(crate) fn rootn(format: Format, x: f64, n: i32) -> u64 {
    let odd = n % 2 != 0;
    let x = if odd || x != 0.0 { x } else { 0.0 };
    format.encode(match n {
        0 => f64::NAN,
        _ if x < 0.0 && !odd => f64::NAN,
        1 => x,
        -1 => 1.0 / x,
        2 => x.sqrt(),
        _ if is_ordinary(x) => return Wide::root(x, n).round(format),
        ..0 => 1.0 / x,
        _ => x,
    })
}
