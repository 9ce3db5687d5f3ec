//! Integer ops: exactly where the operands are few, and by their ends where they are many.

use refkern_interpreter::primitives::{apply_primitive, integer};
use refkern_ir::{Op, Scalar, Shape};

use super::Outcome;
use crate::sets::{
    Cause,
    value::{Bits, Set},
};

/// Every combination of operands is tried, if there are no more than this.
const MOST_COMBINATIONS: u128 = 64;

/// One component. Operands that the op lacks repeat the first.
#[inline]
pub(crate) fn apply(op: Op, scalar: Scalar, args: [Set; 3]) -> Outcome {
    let size = scalar.size() as u8;
    let new_size = if op == Op::Upsample { 2 * size } else { size };
    match args {
        [
            Set::Bits { start: x, span: 0, .. },
            Set::Bits { start: y, span: 0, .. },
            Set::Bits { start: z, span: 0, .. },
        ] => Ok(Set::Bits { size: new_size, start: exactly(op, scalar, [x, y, z])?, span: 0 }),
        _ => of_sets(op, scalar, args, new_size),
    }
}

fn of_sets(op: Op, scalar: Scalar, args: [Set; 3], new_size: u8) -> Outcome {
    let size = scalar.size() as u8;
    // What passes through whole keeps its form, and it may be a range of floats.
    let is = |at: usize, bits: u64| args[at].exact() == Some(bits);
    match op {
        Op::And if is(0, scalar.mask()) => return Ok(args[1]),
        Op::Or | Op::Xor if is(0, 0) => return Ok(args[1]),
        Op::And if is(1, scalar.mask()) => return Ok(args[0]),
        Op::Or | Op::Xor if is(1, 0) => return Ok(args[0]),
        Op::Bitselect if is(2, 0) => return Ok(args[0]),
        Op::Bitselect if is(2, scalar.mask()) => return Ok(args[1]),
        _ => {}
    }
    let mut operands = args.map(|set| set.bits(size));
    if scalar == Scalar::Bool {
        operands =
            operands.map(|bits| if bits.exact().is_some() { bits } else { Bits::between(1, 0, 1) });
    }
    operands[op.info().operands.len()..].fill(Bits::between(size, 0, 0));
    let count = |count: u128, bits: &Bits| count.saturating_mul(u128::from(bits.span) + 1);
    if operands.iter().fold(1, count) > MOST_COMBINATIONS {
        return Ok(by_ends(op, scalar, operands, new_size)?.into());
    }
    let mut results = None;
    for x in operands[0].members() {
        for y in operands[1].members() {
            for z in operands[2].members() {
                let one = Bits { size: new_size, start: exactly(op, scalar, [x, y, z])?, span: 0 };
                results = Some(results.map_or(one, |results: Bits| results.hull(one)));
            }
        }
    }
    Ok(results.map_or(Set::Any, Set::from))
}

#[inline]
fn exactly(op: Op, scalar: Scalar, bits: [u64; 3]) -> Outcome<u64> {
    use Op::*;
    let [x, y, z] = bits.map(|bits| integer(scalar, bits));
    let (least, most) = Bits::limits(scalar);
    let unless_overflow =
        |x: i128| if (least..=most).contains(&x) { Ok(x) } else { Err(Cause::Overflow) };
    let result = match op {
        Add => x + y,
        AddNowrap => unless_overflow(x + y)?,
        SubNowrap => unless_overflow(x - y)?,
        MulNowrap => unless_overflow(x * y)?,
        NegNowrap => unless_overflow(-x)?,
        Div | Rem if y == 0 || (y == -1 && x == least) => return Err(Cause::Division),
        Not => !x,
        Abs => x.abs(),
        AbsDiff => (x - y).abs(),
        AddSat => (x + y).clamp(least, most),
        SubSat => (x - y).clamp(least, most),
        Hadd => (x + y) >> 1,
        Rhadd => (x + y + 1) >> 1,
        MadHi => (x.wrapping_mul(y) >> scalar.bits()) + z,
        MadSat => x.saturating_mul(y).saturating_add(z).clamp(least, most),
        Mul24 | Mad24 if !fits_24_bits(scalar, x) || !fits_24_bits(scalar, y) => {
            return Err(Cause::OutsideDomain(op));
        }
        Mul24 => x * y,
        Mad24 => x * y + z,
        Upsample => {
            let whole = bits[0] << scalar.bits() | bits[1];
            return Ok(whole);
        }
        Bitselect => (x & !z) | (y & z),
        Clamp if y > z => return Err(Cause::OutsideDomain(op)),
        Clamp => x.clamp(y, z),
        _ => return Ok(apply_primitive(op, scalar, &bits[..2])),
    };
    Ok(result as u64 & scalar.mask())
}

fn fits_24_bits(scalar: Scalar, x: i128) -> bool {
    let least = if scalar.is_signed() { -(1 << 23) } else { 0 };
    (least..least + (1 << 24)).contains(&x)
}

fn by_ends(op: Op, scalar: Scalar, operands: [Bits; 3], new_size: u8) -> Outcome<Bits> {
    use Op::*;
    let [x, y, z] = operands.map(|bits| bits.ends(scalar));
    let (least, most) = Bits::limits(scalar);
    let corners = |of: &dyn Fn(i128, i128) -> i128| {
        let all = [of(x.0, y.0), of(x.0, y.1), of(x.1, y.0), of(x.1, y.1)];
        all.into_iter().fold((i128::MAX, i128::MIN), |(low, high), x| (low.min(x), high.max(x)))
    };
    let unless_overflow = |(low, high)| match low >= least && high <= most {
        true => Ok((low, high)),
        false => Err(Cause::Overflow),
    };
    let sizes = |(low, high): (i128, i128)| (low.max(-high).max(0), high.max(-low));
    let is_count = y.0 >= 0 && y.1 < scalar.bits().into();
    let (low, high) = match op {
        Add => return Ok(operands[0].plus(operands[1])),
        Sub => return Ok(operands[0].plus(operands[1].negated())),
        Neg => return Ok(operands[0].negated()),
        AddNowrap => unless_overflow((x.0 + y.0, x.1 + y.1))?,
        SubNowrap => unless_overflow((x.0 - y.1, x.1 - y.0))?,
        MulNowrap => unless_overflow(corners(&|x, y| x * y))?,
        NegNowrap => unless_overflow((-x.1, -x.0))?,
        Mul if x.1.checked_mul(y.1).is_some() => corners(&|x, y| x * y),
        Mul24 | Mad24 if [x.0, x.1, y.0, y.1].iter().any(|&x| !fits_24_bits(scalar, x)) => {
            return Err(Cause::OutsideDomain(op));
        }
        Mul24 | Mad24 => {
            let (low, high) = corners(&|x, y| x * y);
            (low + z.0, high + z.1)
        }
        Div | Rem if (y.0 <= 0 && y.1 >= 0) || (y.1 == -1 && x.0 == least) => {
            return Err(Cause::Division);
        }
        Div => corners(&|x, y| x / y),
        Rem if y.0 == y.1 && x.0 / y.0 == x.1 / y.0 => (x.0 % y.0, x.1 % y.0),
        Rem => (x.0.min(0).max(1 - sizes(y).1), x.1.max(0).min(sizes(y).1 - 1)),
        Min => (x.0.min(y.0), x.1.min(y.1)),
        Max => (x.0.max(y.0), x.1.max(y.1)),
        Clamp if y.1 > z.0 => return Err(Cause::OutsideDomain(op)),
        Clamp => (x.0.clamp(y.0, z.0), x.1.clamp(y.1, z.1)),
        Not => (!x.1, !x.0),
        And if y.0 == y.1 && y.0 >= 0 && y.0 & (y.0 + 1) == 0 && x.0 | y.0 == x.1 | y.0 => {
            (x.0 & y.0, x.1 & y.0)
        }
        And if x.0 >= 0 || y.0 >= 0 => {
            let ceiling = |(low, high): (i128, i128)| if low >= 0 { high } else { most };
            (0, ceiling(x).min(ceiling(y)))
        }
        Or | Xor if x.0 >= 0 && y.0 >= 0 => (0, (1 << (128 - (x.1 | y.1).leading_zeros())) - 1),
        Shl if is_count => corners(&|x, y| x << y),
        Shr if is_count => corners(&|x, y| x >> y),
        Clz | Popcount => (0, scalar.bits().into()),
        Abs => sizes(x),
        AbsDiff => sizes((x.0 - y.1, x.1 - y.0)),
        AddSat => corners(&|x, y| (x + y).clamp(least, most)),
        SubSat => corners(&|x, y| (x - y).clamp(least, most)),
        Hadd => corners(&|x, y| (x + y) >> 1),
        Rhadd => corners(&|x, y| (x + y + 1) >> 1),
        _ if op.info().result == Shape::Wide => return Ok(operands[1].below(operands[0])),
        _ => return Ok(Bits::all(new_size)),
    };
    Ok(Bits::between(new_size, low, high))
}
