//! Nothing synchronises in an irreducible loop. Work-items must meet in the same iteration, and a
//! loop with several entries gives that no meaning.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Breach;
use crate::{Block, Label, Module, StmtKind, effects::EffectTable, with_stack};

pub(super) fn check(module: &Module, effects: &EffectTable) -> Result<(), Breach> {
    for (id, function) in &module.functions {
        if function.irreducible_loops.is_empty() || !effects.of_function(id).converges() {
            continue;
        }
        let spans: FxHashMap<_, _> = function.irreducible_loops.iter().copied().collect();
        let mut refused = None;
        function.body.visit(&mut |stmt| {
            if let StmtKind::Loop { label, body } = &stmt.kind
                && let (Some(&span), None) = (spans.get(label), refused)
                && synchronises(body, &labels_within(body), effects)
            {
                refused = Some(span);
            }
        });
        if let Some(span) = refused {
            let message = "irreducible control flow: this loop can be entered at more than one \
                           place, so it cannot hold a barrier, a collective, an asynchronous copy or a wait";
            return Err((span, message.into()));
        }
    }
    Ok(())
}

fn labels_within(body: &Block) -> FxHashSet<Label> {
    let mut labels = FxHashSet::default();
    body.visit(&mut |stmt| {
        if let StmtKind::Block { label, .. } | StmtKind::Loop { label, .. } = stmt.kind {
            labels.insert(label);
        }
    });
    labels
}

/// Whether a part of the loop synchronises, other than on its way out.
fn synchronises(block: &Block, within: &FxHashSet<Label>, effects: &EffectTable) -> bool {
    let last = block.0.last().map(|stmt| &stmt.kind);
    if let Some(StmtKind::Break(_) | StmtKind::Return(_) | StmtKind::Trap { .. }) = last {
        let mut may_stay = false;
        block.visit(&mut |stmt| {
            may_stay |= matches!(stmt.kind, StmtKind::Break(label) if within.contains(&label));
        });
        if !may_stay {
            return false;
        }
    }
    block.0.iter().any(|stmt| {
        effects.of_statement(&stmt.kind).converges()
            || stmt.kind.blocks().any(|inner| with_stack(|| synchronises(inner, within, effects)))
    })
}
