//! Constant data that another compiler may compute otherwise.
//!
//! A compiler may fuse a product into the sum that it feeds, and gives any value to a float that an
//! integer type cannot hold. Evaluation notes the first such expression that it meets, and the
//! whole item of the initialiser then counts as unspecified.

use std::ops::Range;

use refkern_ir::{Constant, Conversion, Op, Scalar, Span};
use rustc_hash::FxHashMap;

use crate::opencl::{
    check::Checker,
    report::Result,
    tree::{Expr, ExprKind},
    types::Kind,
};

/// Bytes of an object in ascending order, each range with the expression that leaves it open.
pub type Unspecified = Vec<(Range<u64>, Span)>;

/// What the evaluation of one item has met.
#[derive(Default)]
pub struct Evaluation {
    cause: Option<Span>,
    /// The components of both factors of each product of floats.
    factors: FxHashMap<Expr, Vec<Vec<u64>>>,
}

impl Checker<'_> {
    /// Evaluates the item of an initialiser that lies at `offset`, and adds its unspecified bytes.
    pub fn constant_item(
        &mut self,
        item: Expr,
        offset: u64,
        unspecified: &mut Unspecified,
    ) -> Result<Constant> {
        self.evaluation = Evaluation::default();
        let value = self.constant(item)?;
        let Some(cause) = self.evaluation.cause else { return Ok(value) };
        let size = self.unit.types.size(self.kind(item)).unwrap_or(0);
        match (&self.unit.nodes[item].kind, self.kind(item)) {
            (ExprKind::Compose(parts), Kind::Vector(component, _)) => {
                let mut offset = offset;
                for part in parts.clone() {
                    let components = u64::from(self.kind(part).components());
                    let end = offset + components * u64::from(component.size());
                    self.evaluation = Evaluation::default();
                    self.constant(part)?;
                    unspecified.extend(self.evaluation.cause.map(|cause| (offset..end, cause)));
                    offset = end;
                }
            }
            _ => unspecified.push((offset..offset + size, cause)),
        }
        Ok(value)
    }

    /// Notes that some bytes of a variable were read.
    pub(super) fn note_read(&mut self, variable: Expr, bytes: Range<u64>) {
        let unspecified = match self.unit.nodes[variable].kind {
            ExprKind::Local(id) => &self.unit.locals[id].unspecified,
            ExprKind::Global(id) => &self.unit.globals[id].unspecified,
            _ => return,
        };
        let first = unspecified.partition_point(|(range, _)| range.end <= bytes.start);
        if let Some((_, cause)) =
            unspecified.get(first).filter(|(range, _)| range.start < bytes.end)
        {
            self.evaluation.cause.get_or_insert(*cause);
        }
    }

    /// Notes that `expr` gave `result` from operands whose components, of type `from`, are
    /// `inputs`.
    pub(super) fn note_result(
        &mut self,
        expr: Expr,
        from: Scalar,
        inputs: Vec<Vec<u64>>,
        result: &[u64],
    ) {
        let is_open = match (&self.unit.nodes[expr].kind, self.kind(expr).scalar()) {
            _ if !from.is_float() => false,
            (ExprKind::Op(Op::Mul, _), _) if self.contracts => {
                self.evaluation.factors.insert(expr, inputs);
                false
            }
            (&ExprKind::Op(op @ (Op::Add | Op::Sub), ref terms), _) => (0..2).any(|side| {
                let negated = [op == Op::Sub && side == 1, op == Op::Sub && side == 0];
                self.fused(terms[side], &inputs[1 - side], negated, from)
                    .is_some_and(|fused| fused != result)
            }),
            (ExprKind::Convert(_, how), Some(to)) if to.is_int() && !how.saturate => {
                inputs[0].iter().any(|&bits| !fits(bits, from, to))
            }
            _ => false,
        };
        if is_open {
            let span = self.span(expr);
            self.evaluation.cause.get_or_insert(span);
        }
    }

    /// The sum of `term` and `addend` with one rounding, if `term` is a product. `negated` says
    /// which of the two to subtract.
    fn fused(
        &self,
        mut term: Expr,
        addend: &[u64],
        mut negated: [bool; 2],
        scalar: Scalar,
    ) -> Option<Vec<u64>> {
        loop {
            term = match self.unit.nodes[term].kind {
                ExprKind::Value(inner) | ExprKind::Splat(inner) => inner,
                ExprKind::Op(Op::Neg, ref operands) => {
                    negated[0] = !negated[0];
                    operands[0]
                }
                _ => break,
            };
        }
        let factors = self.evaluation.factors.get(&term)?;
        let [product_sign, addend_sign] = negated.map(|is| u64::from(is) << (scalar.bits() - 1));
        let factor = |side: usize, component: usize| factors[side][component % factors[side].len()];
        let fuse = |(component, addend): (usize, &u64)| {
            let operands =
                [factor(0, component) ^ product_sign, factor(1, component), addend ^ addend_sign];
            refkern_math::evaluate(Op::Fma, scalar, &operands)
        };
        addend.iter().enumerate().map(fuse).collect()
    }
}

/// Whether the integer type holds the whole part of a float.
fn fits(bits: u64, from: Scalar, to: Scalar) -> bool {
    let wide = refkern_math::convert(from, Scalar::F64, Conversion::default(), bits);
    let limit = 2f64.powi((to.bits() - u32::from(to.is_signed())) as i32);
    let least = if to.is_signed() { -limit } else { 0.0 };
    (least..limit).contains(&f64::from_bits(wide).trunc())
}
