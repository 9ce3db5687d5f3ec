//! Refuses an irreducible loop in which the work-group must meet: at a barrier, an asynchronous
//! copy or a wait. Such a loop gives no meaning to "the same iteration", which a meeting needs.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use crate::opencl::{
    check::irreducible_loop,
    link::Links,
    report::{Result, fail},
    tree::{Body, FunctionId, Position, Unit},
};

pub fn check<'a>(unit: &Unit, links: &Links, bodies: impl Iterator<Item = &'a Body>) -> Result<()> {
    let irreducible: Vec<&Body> = bodies.filter(|body| body.is_irreducible).collect();
    if irreducible.is_empty() {
        return Ok(());
    }
    let meets = meeting_functions(unit, links);
    for body in irreducible {
        let calls = body.calls.iter().filter(|&&(callee, _)| meets[links.function(callee)]);
        let positions = calls.map(|(_, position)| position).chain(&body.meetings);
        let statements: FxHashSet<Position> =
            positions.map(|&at| whole_statement(unit, at)).collect();
        if !statements.is_empty()
            && let Some(span) = irreducible_loop(unit, body, Some(&statements))
        {
            return fail(
                span,
                "irreducible control flow: this loop can be entered at more than one place, so it \
                 cannot hold a barrier, an asynchronous copy or a wait",
            );
        }
    }
    Ok(())
}

/// The functions that hold a meeting, or call one that does.
fn meeting_functions(unit: &Unit, links: &Links) -> SecondaryMap<FunctionId, bool> {
    let (mut callers, mut pending) = (SecondaryMap::<_, Vec<FunctionId>>::new(), Vec::new());
    for (id, function) in &unit.functions {
        let Some(body) = &function.body else { continue };
        body.calls.iter().for_each(|&(callee, _)| callers[links.function(callee)].push(id));
        if !body.meetings.is_empty() {
            pending.push(id);
        }
    }
    let mut meets = SecondaryMap::new();
    while let Some(id) = pending.pop() {
        meets[id] = true;
        pending.append(&mut callers[id]);
    }
    meets
}

/// The position itself, or that of the statement whose statement expression holds it.
fn whole_statement(unit: &Unit, position: Position) -> Position {
    let outward = std::iter::successors(Some(position), |at| unit.blocks[at.block].parent);
    let outermost =
        outward.map(|at| &unit.blocks[at.block]).filter(|block| block.is_expression).last();
    outermost.and_then(|block| block.parent).unwrap_or(position)
}
