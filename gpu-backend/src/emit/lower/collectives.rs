//! Replaces a kernel's collectives by exchanges through local memory.

use refkern_ir::{Expr, FunctionId, Module, StmtKind};

use super::{
    edit::{Change, rewrite},
    exchange::Exchange,
    plan::lacks_collective,
    predicate,
};
use crate::emit::target::Target;

/// Replaces those that the target lacks, and all among sub-groups if a `sub_group_size` is given.
/// Returns whether the kernel now needs slots: `capacity` of its own, or else as a parameter.
pub(super) fn emulate(
    module: &mut Module,
    kernel: FunctionId,
    target: Target,
    sub_group_size: Option<u32>,
    capacity: Option<u32>,
) -> bool {
    let mut exchange = Exchange::new(sub_group_size, capacity);
    if sub_group_size.is_some() {
        predicate::meet_as_a_group(module, kernel, &mut exchange);
    }
    // What is left is among the work-group, which meets there already.
    rewrite(module, kernel, |b, kind| match &*kind {
        StmtKind::Let(_, expr @ Expr::Collective { op, among, operands })
            if lacks_collective(target, &b.function, expr) =>
        {
            Change::Replace(exchange.collective(b, (*op, *among), operands, None))
        }
        _ => Change::Keep,
    });
    module.functions[kernel].body.0.splice(..0, exchange.declarations);
    exchange.slots.is_some()
}
