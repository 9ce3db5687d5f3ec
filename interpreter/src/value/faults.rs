//! Arithmetic with no portable result. A component with an undefined operand is never at fault.

use half::f16;
use refkern_ir::{Conversion, Op, Rounding, Scalar, Type};
use refkern_runtime::FindingKind;

use super::{Shadowed, component_type, primitive::integer};

/// A component, and what is wrong with it.
pub(crate) type Fault = (usize, FindingKind, String);

/// The faults of an op's components. `ty` is the first operand's type.
pub(crate) fn of_op(op: Op, ty: Type, operands: &[&Shadowed]) -> Vec<Fault> {
    use Op::{AddNowrap, Div, MulNowrap, NegNowrap, Rem, SubNowrap};
    let scalar = component_type(ty);
    if !scalar.is_int() || !matches!(op, AddNowrap | SubNowrap | MulNowrap | NegNowrap | Div | Rem)
    {
        return Vec::new();
    }
    let fault = |at: usize| {
        let number = |value: &Shadowed| integer(scalar, value.datum.components()[at]);
        let (x, y) = (number(operands[0]), number(operands[operands.len() - 1]));
        let sign = match op {
            AddNowrap => '+',
            MulNowrap => '*',
            Div => '/',
            Rem => '%',
            _ => '-',
        };
        let exact = match op {
            AddNowrap => x + y,
            SubNowrap => x - y,
            MulNowrap => x * y,
            NegNowrap => -x,
            _ if y == 0 => return Some((at, FindingKind::DivideByZero, format!("{x} {sign} 0"))),
            // C divides narrower integers as `int`.
            _ if scalar.bits() < 32 => return None,
            _ => x / y,
        };
        (!fits(scalar, exact)).then(|| {
            let sum = if op == NegNowrap { format!("-({x})") } else { format!("{x} {sign} {y}") };
            (at, FindingKind::SignedOverflow, format!("{sum} overflows {scalar}"))
        })
    };
    let is_defined = |&at: &usize| operands.iter().all(|operand| operand.is_component_defined(at));
    (0..ty.components().into()).filter(is_defined).filter_map(fault).collect()
}

/// The components that are out of range for a conversion.
pub(crate) fn of_conversion(
    value: &Shadowed,
    from: Type,
    to: Type,
    conversion: Conversion,
) -> Vec<Fault> {
    let (source, target) = (component_type(from), component_type(to));
    if !source.is_float() || !target.is_int() || conversion.saturate {
        return Vec::new();
    }
    let fault = |at: usize| {
        let bits = value.datum.components()[at];
        let x = match source {
            Scalar::F16 => f16::from_bits(bits as u16).to_f64(),
            Scalar::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        };
        let rounded = match conversion.rounding.unwrap_or(Rounding::Zero) {
            Rounding::Even => x.round_ties_even(),
            Rounding::Zero => x.trunc(),
            Rounding::Up => x.ceil(),
            Rounding::Down => x.floor(),
        };
        (x.is_nan() || !fits(target, rounded as i128))
            .then(|| (at, FindingKind::InvalidConversion, format!("{x:?} does not fit {target}")))
    };
    (0..from.components().into())
        .filter(|&at| value.is_component_defined(at))
        .filter_map(fault)
        .collect()
}

fn fits(scalar: Scalar, number: i128) -> bool {
    integer(scalar, number as u64 & scalar.mask()) == number
}
