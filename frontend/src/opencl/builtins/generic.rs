//! The functions that ask where a generic pointer leads.

use refkern_ir::{FENCE_GLOBAL, FENCE_LOCAL, Op, Scalar, Space};

use super::Call;
use crate::opencl::{check::Checker, report::Result, tree::Expr, types::Kind};

impl Checker<'_> {
    /// `to_global` or one of its kin.
    pub(super) fn pointer_or_null(&mut self, space: Space, call: Call) -> Result<Expr> {
        let [pointer] = self.arguments(call)?;
        let kind = self.kind(pointer);
        if !kind.is_pointer() || self.space_of(kind) == Space::Constant {
            return self.mismatch(call);
        }
        let generic = self.in_space(pointer, Space::Generic, false);
        Ok(self.in_space(generic, space, true))
    }

    pub(super) fn get_fence(&mut self, call: Call) -> Result<Expr> {
        let local = self.pointer_or_null(Space::Local, call)?;
        self.report.unportable(call.span, "'get_fence' may give any flags that cover the pointer");
        let is_local = self.truth(local)?;
        let [local, global] = [FENCE_LOCAL, FENCE_GLOBAL]
            .map(|flag| self.literal(Scalar::U32, flag.into(), call.span));
        Ok(self.op(Op::Choose, &[is_local, local, global], Kind::UINT, call.span))
    }
}
