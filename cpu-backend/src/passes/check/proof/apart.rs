//! Whether a byte's address tells which work-item touches it. If it does, no two share a byte.
//!
//! The address tells a digit of the ids if every access steps by the same amount with that digit,
//! and each other term is either too small to reach the next step, or a multiple of all that the
//! digit spans. In `y[x + 1024 * n]`, the index modulo 1024 is `x`. A digit that has been told is
//! the same for both work-items, and drops out of the search for the next.

use super::{
    affine::{Affine, Variable},
    conditions::Narrowed,
    evaluate::Evaluator,
};

/// The bytes that an access may touch.
pub struct Footprint {
    /// From the start of the memory, where that has a form.
    pub offset: Option<Affine>,
    pub bytes: i64,
    pub narrowed: Narrowed,
}

/// Whether work-items that differ in any of these ids touch no byte in common.
pub fn are_apart(
    evaluator: &Evaluator<'_>,
    footprints: &[&Footprint],
    ids: &std::ops::Range<usize>,
) -> bool {
    let count = |digit: Variable| {
        let ranges = footprints.iter().map(|own| evaluator.range(&own.narrowed, digit));
        let (low, high) =
            ranges.fold((i64::MAX, 0), |all, own| (all.0.min(own.0), all.1.max(own.1)));
        high - low + 1
    };
    let (mut untold, shared): (Vec<Variable>, Vec<Variable>) = (0..evaluator.digits.len())
        .partition(|&digit| ids.contains(&evaluator.digits[digit].id) && count(digit) > 1);
    if untold.is_empty() {
        return true;
    }
    let Some(mut offsets) =
        footprints.iter().map(|own| own.offset.clone()).collect::<Option<Vec<_>>>()
    else {
        return false;
    };
    for digit in shared {
        if let Some((_, rest)) = without(evaluator, footprints, &offsets, digit) {
            offsets = rest;
        }
    }
    while !untold.is_empty() {
        let told = untold.iter().enumerate().find_map(|(position, &digit)| {
            let (step, rest) = without(evaluator, footprints, &offsets, digit)?;
            let is_told = tells(evaluator, footprints, &rest, step.checked_abs()?, count(digit))?;
            if is_told { Some((position, rest)) } else { None }
        });
        let Some((position, rest)) = told else { return false };
        untold.swap_remove(position);
        offsets = rest;
    }
    true
}

/// The factor that every offset has for a digit, and the offsets less that term. Where conditions
/// fix the digit, any factor will do.
fn without(
    evaluator: &Evaluator<'_>,
    footprints: &[&Footprint],
    offsets: &[Affine],
    digit: Variable,
) -> Option<(i64, Vec<Affine>)> {
    let factor = offsets.iter().map(|offset| offset.factor(digit)).find(|&factor| factor != 0)?;
    let rest = |(footprint, offset): (&&Footprint, &Affine)| {
        let (low, high) = evaluator.range(&footprint.narrowed, digit);
        let excess = offset.factor(digit).checked_sub(factor).filter(|&n| n == 0 || low == high)?;
        offset.only(|variable, _| variable != digit).plus(&Affine::number(low), excess)
    };
    Some((factor, footprints.iter().zip(offsets).map(rest).collect::<Option<_>>()?))
}

/// Whether `step · digit + rest` tells a digit that has `count` values.
fn tells(
    evaluator: &Evaluator<'_>,
    footprints: &[&Footprint],
    rests: &[Affine],
    step: i64,
    count: i64,
) -> Option<bool> {
    let (mut period, mut parts) = (0, Vec::new());
    for (footprint, rest) in footprints.iter().zip(rests) {
        let range = |variable| evaluator.range(&footprint.narrowed, variable);
        let is_large = |variable, factor: i64| {
            factor.unsigned_abs() >= step.unsigned_abs() && range(variable).0 < range(variable).1
        };
        let large = rest.only(is_large).terms.into_iter();
        period = large.fold(period, |period, (_, factor)| gcd(period, factor.unsigned_abs()));
        let (least, most) =
            rest.only(|variable, factor| !is_large(variable, factor)).bounds(range)?;
        parts.push((least, most.abs_diff(least).checked_add_signed(footprint.bytes)?));
    }
    let (first, step) = (parts.iter().map(|part| part.0).min()?, step.unsigned_abs());
    // Accesses such as `y[x]` and `y[x + 1024]` differ by a large term too.
    let starts = parts.iter().map(|part| part.0.abs_diff(first) / step * step);
    let span = step.checked_mul(count.unsigned_abs())?;
    Some([period, starts.fold(period, gcd)].into_iter().any(|period| {
        let fits = |&(start, length): &(i64, u64)| {
            let start = start.abs_diff(first);
            start.checked_rem(period).unwrap_or(start).saturating_add(length) <= step
        };
        (period == 0 || period >= span) && parts.iter().all(fits)
    }))
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
