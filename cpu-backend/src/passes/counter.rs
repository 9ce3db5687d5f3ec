//! Bounds a loop's counter, which proves accesses in bounds and signs known.

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};

use crate::lanes::{ConstructKind, Inst, Pure, Region, Val, Values};

/// The most that a parameter holds, if it starts at the constant `start`, becomes `next` by a
/// constant step, and the loop's `body` leaves once it reaches a limit. Such a counter is the same
/// in all lanes, so the bound holds of idle ones too.
pub fn bound(values: &Values, body: &Region, param: Val, start: u64, next: Val) -> Option<u64> {
    let (Pure::Add, &[previous, step]) = values.def(next)? else { return None };
    let step = values.constant(step).filter(|_| previous == param)?;
    let highest = values[param].ty.mask() >> 1;
    let last_to_go_on = body.insts.iter().find_map(|inst| {
        let Inst::Construct(exit) = inst else { return None };
        let ConstructKind::If { condition, .. } = exit.kind else { return None };
        let (Pure::ICmp(cc), &[x, y]) = values.def(condition).filter(|_| !exit.body.yields())?
        else {
            return None;
        };
        let (cc, limit) =
            if x == param { (cc, y) } else { (y == param).then_some((cc.swap_args(), x))? };
        let limit =
            if cc.unsigned() == cc { values[limit].max } else { values[limit].max.min(highest) };
        match cc.unsigned() {
            IntCC::UnsignedGreaterThanOrEqual => Some(limit.saturating_sub(1)),
            IntCC::UnsignedGreaterThan => Some(limit),
            _ => None,
        }
    })?;
    Some(last_to_go_on.checked_add(step)?.max(start)).filter(|&bound| bound <= highest)
}
