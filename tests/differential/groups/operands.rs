//! Operands that tell a right result from a wrong one, and for which a call is valid.

use fastrand::Rng;
use refkern::ir::{Among, Combine, Scalar};

use super::{
    catalogue::{Form, Function},
    model::{Operands, Value},
};
use crate::table::{Domain, nearest};

/// Those of each work-item of a team of `size`, in a launch whose sub-group size is `max`. With
/// `is_exact`, a fold of floats gives the same in any order.
pub fn draw(
    function: &Function,
    (size, max): (usize, usize),
    is_exact: bool,
    rng: &mut Rng,
) -> Vec<Operands> {
    use Form::*;
    let (scalar, form) = (function.ty.scalar().unwrap(), function.form);
    // Whole teams of one value, or nearly, are what decides a vote.
    let odd_ones_in = rng.choice([2, size, 4 * size]).unwrap();
    let (usual, domain) = (rng.bool(), rng.choice([Domain::Any, Domain::Moderate]).unwrap());
    let common = Domain::Any.draw(scalar, rng);
    let component = |rng: &mut Rng, at: usize| {
        let is_odd = rng.usize(..odd_ones_in) == 0;
        match form {
            Logical(..) | Ballot => u64::from(usual != is_odd) * rng.u64(1..1 << 32),
            AllEqual if !is_odd => common,
            Fold(_, combine) if scalar.is_float() && is_exact => exact(combine, scalar, rng),
            Fold(..) if scalar.is_float() => domain.draw(scalar, rng),
            Fold(_, Combine::Mul) => (rng.u64(..) | 1) & scalar.mask(),
            Fold(_, Combine::And) => !(1 << rng.u32(..scalar.bits())) & scalar.mask(),
            Fold(_, Combine::Or) => 1 << rng.u32(..scalar.bits()),
            // Mostly without bits that a short sub-group has no work-items for.
            BallotCount(_) | BallotLowest | BallotHighest if usual || size == max => {
                let bits = rng.u64(..) & rng.u64(..) & scalar.mask();
                if size < max { bits & !(!0u128 << size >> (32 * at)) as u64 } else { bits }
            }
            _ => Domain::Any.draw(scalar, rng),
        }
    };
    let value = |rng: &mut Rng| -> Value {
        (0..function.ty.components().into()).map(|at| component(rng, at)).collect()
    };
    let number = |rng: &mut Rng| match form {
        Broadcast(_) if function.among != Among::Active => rng.u32(..size as u32),
        Rotate(_) => rng.i32(-2 * max as i32..=2 * max as i32) as u32,
        _ if !is_exact && rng.u8(..16) == 0 => rng.u32(..) | 1 << rng.u32(..32),
        ShuffleUp | ShuffleDown if rng.bool() => rng.u32(..3).min(max as u32 - 1),
        _ => rng.u32(..max as u32),
    };
    let (mask, shared) = (value(rng), number(rng));
    let is_uniform = matches!(form, Broadcast(_) | Rotate(_)) || rng.u8(..3) == 0;
    let operands = |_| Operands {
        a: if form == InverseBallot { mask.clone() } else { value(rng) },
        b: value(rng),
        n: if is_uniform { shared } else { number(rng) },
    };
    (0..size).map(operands).collect()
}

/// Even in `half`, a few hundred of these have an exact sum or product.
fn exact(combine: Combine, scalar: Scalar, rng: &mut Rng) -> u64 {
    let number = match combine {
        Combine::Mul if rng.u8(..32) == 0 => rng.choice([2.0, 0.5]).unwrap(),
        Combine::Mul => rng.choice([1.0, -1.0]).unwrap(),
        Combine::Add => rng.i8(-7..8).into(),
        _ => rng.i16(-2000..2000).into(),
    };
    nearest(scalar, number)
}
