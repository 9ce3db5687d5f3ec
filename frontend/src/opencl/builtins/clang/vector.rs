//! `__builtin_elementwise_` and `__builtin_reduce_`.

use refkern_ir::Op;

use crate::opencl::{
    builtins::{Builtin, Call},
    check::Checker,
    report::Result,
    tree::{Components, Expr},
    types::Kind,
};

/// The operation on integers that follows `elementwise_`, or on floats if it has no other.
pub fn elementwise(name: &str) -> Option<Op> {
    const NAMES: &str = "abs add_sat ceil copysign floor fma max min sub_sat trunc";
    Op::from_name(NAMES.split(' ').find(|&known| known == name)?)
}

/// The operation on integers that follows `reduce_`.
pub fn reduction(name: &str) -> Option<Op> {
    Op::from_name("add and max min mul or xor".split(' ').find(|&known| known == name)?)
}

/// The operation that stands for `op` on floats.
fn on_floats(op: Op) -> Option<Op> {
    match op {
        Op::Abs => Some(Op::Fabs),
        Op::Max => Some(Op::Fmax),
        Op::Min => Some(Op::Fmin),
        _ => None,
    }
}

impl Checker<'_> {
    pub(super) fn elementwise_builtin(&mut self, op: Op, call: Call) -> Result<Expr> {
        let [first, ref rest @ ..] = *call.args else { return self.mismatch(call) };
        let kind = self.kind(first);
        if rest.iter().any(|&other| self.kind(other) != kind) {
            return self.mismatch(call);
        }
        let op = on_floats(op).filter(|_| kind.has_floats()).unwrap_or(op);
        let result = self.call_builtin(Builtin::Op(op), call)?;
        // OpenCL's `abs` is unsigned, and clang's is not.
        Ok(if op == Op::Abs { self.bitcast(result, kind) } else { result })
    }

    pub(super) fn reduce_builtin(&mut self, op: Op, call: Call) -> Result<Expr> {
        let [vector] = self.arguments(call)?;
        let Kind::Vector(component, count) = self.kind(vector) else { return self.mismatch(call) };
        let Some(op) = (if component.is_float() { on_floats(op) } else { Some(op) }) else {
            return self.mismatch(call);
        };
        let vector = self.read_once(vector);
        let part = |this: &mut Self, index| {
            this.components(vector, Components::from_slice(&[index]), call.span)
        };
        let first = part(self, 0);
        Ok((1..count).fold(first, |total, index| {
            let next = part(self, index);
            self.op(op, &[total, next], Kind::Scalar(component), call.span)
        }))
    }
}
