//! Constant expressions that have an operand or a result of 128 bits.

use refkern_ir::{Conversion, Op, Scalar};

use super::{division_by_zero, not_constant, scalar};
use crate::opencl::{
    check::Checker,
    report::Result,
    tree::{Expr, ExprKind},
    types::Kind,
};

impl Checker<'_> {
    /// An integer of any type, extended to 128 bits, or else a float's bits.
    pub(super) fn extended_bits(&mut self, expr: Expr) -> Result<u128> {
        let components = self.components_at(expr)?;
        Ok(match self.kind(expr) {
            Kind::Scalar(scalar) => scalar::value(scalar, components[0]).cast_unsigned(),
            _ => components
                .iter()
                .rev()
                .fold(0, |bits, &component| bits << 64 | u128::from(component)),
        })
    }

    pub(super) fn evaluate_int128(&mut self, expr: Expr) -> Result<Vec<u64>> {
        let (to, span) = (self.kind(expr), self.span(expr));
        let operands = self.unit.nodes[expr].kind.operands();
        let inputs = operands.iter().map(|&x| self.extended_bits(x)).collect::<Result<Vec<_>>>()?;
        let (from, x, y) = (self.kind(operands[0]), inputs[0], inputs[inputs.len() - 1]);
        let bits = match self.unit.nodes[expr].kind {
            ExprKind::Op(Op::Div | Op::Rem, _) if y == 0 => return division_by_zero(span),
            ExprKind::Op(op, _) => match scalar::integer(op, u128::BITS, from.is_signed(), x, y) {
                Some(bits) => bits,
                None => return not_constant(span),
            },
            ExprKind::Compose(_) => y << 64 | x,
            _ => convert(from, to, x),
        };
        Ok(match to {
            Kind::Scalar(scalar) => vec![bits as u64 & scalar.mask()],
            _ => vec![bits as u64, (bits >> 64) as u64],
        })
    }
}

fn convert(from: Kind, to: Kind, x: u128) -> u128 {
    let between_floats =
        |from, to, bits| refkern_math::convert(from, to, Conversion::default(), bits);
    match (from, to) {
        (Kind::Scalar(float), _) if float.is_float() => {
            let x = f64::from_bits(between_floats(float, Scalar::F64, x as u64));
            if to.is_signed() { (x as i128).cast_unsigned() } else { x as u128 }
        }
        (_, Kind::BOOL) => (x != 0).into(),
        (_, Kind::Scalar(Scalar::F32)) => {
            if from.is_signed() { x.cast_signed() as f32 } else { x as f32 }.to_bits().into()
        }
        // A double holds every integer in the range of a half, so nothing is rounded twice.
        (_, Kind::Scalar(float)) if float.is_float() => {
            let x = if from.is_signed() { x.cast_signed() as f64 } else { x as f64 };
            between_floats(Scalar::F64, float, x.to_bits()).into()
        }
        _ => x,
    }
}
