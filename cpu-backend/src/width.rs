//! Picks the gang width. More lanes spread the cost of uniform work, branches and latency; but
//! each needs registers, and compile time grows with them.

use crate::{
    lanes::{ConstructKind, Inst},
    pipeline::Widened,
};

/// The width at which a kernel is first looked at.
pub const TRIAL: u32 = 16;

pub fn best(widened: &Widened) -> u32 {
    let values = &widened.func.values;
    // In vectors, at four lanes.
    let size = |val| if values[val].wide { values[val].ty.size() as usize / 4 } else { 0 };
    let (mut work, mut carried) = (0, 0);
    widened.func.body.visit(&mut |inst| match inst {
        Inst::Pure(val) => work += size(*val),
        Inst::Effect(effect) => {
            work += 2 * effect.args.iter().chain(&effect.results).map(|&v| size(v)).sum::<usize>()
        }
        Inst::Construct(construct) => {
            if let ConstructKind::Loop { params, .. } = &construct.kind {
                carried = carried.max(params.iter().map(|&param| size(param)).sum());
            }
        }
        Inst::Get(..) | Inst::Set(..) => {}
    });
    let width = match (work, carried) {
        (..=40, ..=1) => 32,
        (..=150, ..=2) => 16,
        (..=800, ..=8) => 8,
        _ => 4,
    };
    // Each watched access calls the runtime, whatever the gang's width.
    if widened.tables.checked { (2 * width).min(32) } else { width }
}
