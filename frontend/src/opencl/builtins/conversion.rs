//! `convert_` and `as_`.

use refkern_ir::{Conversion, Op, Scalar, Span};

use super::{Builtin, Call, split_rounding};
use crate::opencl::{
    Choice,
    check::Checker,
    report::{Result, fail},
    tree::{Expr, ExprKind},
    types::{Kind, numeric_type},
};

/// Reads what follows `convert_`.
pub fn from_name(rest: &str) -> Option<Builtin> {
    let (rest, rounding) = split_rounding(rest);
    let (name, saturate) = rest.strip_suffix("_sat").map_or((rest, false), |name| (name, true));
    let to =
        numeric_type(name).filter(|to| !saturate || to.scalar().is_some_and(Scalar::is_int))?;
    Some(Builtin::Convert(to, Conversion { saturate, rounding }))
}

impl Checker<'_> {
    pub(super) fn explicit_conversion(
        &mut self,
        to: Kind,
        how: Conversion,
        call: Call,
    ) -> Result<Expr> {
        let [value] = self.arguments(call)?;
        let from = self.kind(value);
        if from.scalar().is_none() || from.components() != to.components() {
            return self.mismatch(call);
        }
        Ok(self.converted(value, to, how, call.span))
    }

    /// Converts numbers to a type of as many components.
    pub fn converted(&mut self, value: Expr, to: Kind, how: Conversion, span: Span) -> Expr {
        match self.kind(value) == to {
            true => self.read(value),
            false => self.value(ExprKind::Convert(value, how), to, span),
        }
    }

    pub fn reinterpret(&mut self, mut value: Expr, to: Kind, span: Span) -> Result<Expr> {
        let from = self.kind(value);
        let is_number =
            |kind: Kind| kind.has_floats() || (kind.has_integers() && kind != Kind::BOOL);
        let is_same_size = self.unit.types.size(from) == self.unit.types.size(to);
        if !(is_same_size && is_number(to) && (is_number(from) || from.is_pointer())) {
            let (from, to) = (self.describe(from), self.describe(to));
            let rule = "both must be numbers or vectors of the same size";
            return fail(span, format!("cannot reinterpret '{from}' as '{to}': {rule}"));
        }
        if from.is_pointer() {
            self.extension(span, "reinterpreting a pointer");
            value = self.bitcast(value, Kind::ULONG);
        }
        let counts = (from.components(), to.components());
        let is_defined = counts.0 == counts.1 || counts == (4, 3);
        if !is_defined
            && self.report.chooses_otherwise(Choice::Reinterpretation, span)
            && let Some(bits) = to.scalar().and_then(|scalar| Scalar::int(scalar.size(), false))
        {
            // Any bits may result, so the other choice changes them all.
            let integers = to.with_scalar(bits);
            let plain = self.value(ExprKind::Bitcast(value), integers, span);
            value = self.op(Op::Not, &[plain], integers, span);
        }
        Ok(self.value(ExprKind::Bitcast(value), to, span))
    }
}
