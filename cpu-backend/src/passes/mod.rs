//! Transformations of the lane IR, from a lowered kernel to code for one gang.
//!
//! No pass removes, merges or reorders an access that could fault.

pub mod check;
mod copier;
mod counter;
pub mod gang;
mod observer;
mod pack;
mod promote;
mod prune;
mod resolve;
mod retries;
mod rewrite;
mod rotate;
mod simplify;
mod unroll;
mod waits;

use refkern_runtime::Result;

pub use self::{
    observer::{Observer, Pass},
    pack::pack,
    waits::find_waits,
};
use crate::lanes::{Func, Tables};

/// A round uncovers work for the next, such as a pointer that stays in one object through one
/// more level of loops. What is left after the last is only slower.
const MAX_ROUNDS: usize = 8;

/// Turns slots and small private objects into SSA values, folding all that follows from it.
/// Branches may become selects only if `may_speculate`, since that would taint what they assign.
pub fn optimise(
    mut func: Func,
    tables: &mut Tables,
    may_speculate: bool,
    observer: &mut Observer<'_>,
) -> Result<Func> {
    // Accesses that carry shadows stay as they are.
    let may_promote = !(tables.checked && may_speculate);
    for round in 1..=MAX_ROUNDS {
        let (simpler, unfinished) = simplify::simplify(&func, tables, may_speculate);
        func = simpler;
        observer.after(Pass::Simplify, &func, tables)?;
        prune::prune(&mut func);
        observer.after(Pass::Prune, &func, tables)?;
        if round < MAX_ROUNDS && may_promote && promote::promote(&mut func, tables) {
            observer.after(Pass::Promote, &func, tables)?;
        } else if !unfinished {
            break;
        }
    }
    Ok(func)
}
