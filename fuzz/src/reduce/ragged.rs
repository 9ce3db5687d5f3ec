//! Finding a barrier in a loop whose trip count differs between work-items.
//!
//! Each loop that holds a barrier gets more: one at its top and one at each way out. The checker
//! then reports a divergence exactly if some of a group's work-items go round it differently.

use refkern_case::Case;
use refkern_ir::{
    Block, Expr, Label, MemoryScope, Span, Stmt, StmtKind, Type, Value, Verified, with_stack,
};
use refkern_runtime::{FindingKind, Kernel, LaunchOptions, Program};

/// `None` if the run did not finish.
pub fn has_ragged_barrier_loop(
    case: &Case,
    kernel: &Kernel,
    launch: &LaunchOptions,
) -> Option<bool> {
    let original = kernel.program().module();
    let (mut module, mut is_marked) = (refkern_ir::Module::clone(original), false);
    for function in module.functions.values_mut() {
        let flags = function.new_value(Type::U32);
        let mut marker = Marker { original, flags, labels: Vec::new(), is_marked: false };
        marker.block(&mut function.body);
        function.body.0.insert(0, unplaced(StmtKind::Let(flags, Expr::Const(0))));
        is_marked |= marker.is_marked;
    }
    if !is_marked {
        return Some(false);
    }
    let marked = case.build(&Program::new(module.verify().ok()?), kernel.device()).ok()?;
    let findings = case.load(&marked).ok()?.launch(launch).ok()?.report.findings;
    let has = |kind| findings.iter().any(|finding| finding.kind == kind);
    (!has(FindingKind::Timeout)).then(|| has(FindingKind::BarrierDivergence))
}

fn unplaced(kind: StmtKind) -> Stmt {
    Stmt { kind, span: Span::NONE }
}

struct Marker<'a> {
    original: &'a Verified,
    flags: Value,
    /// The enclosing constructs, and whether each is a loop with a barrier.
    labels: Vec<(Label, bool)>,
    is_marked: bool,
}

impl Marker<'_> {
    fn block(&mut self, block: &mut Block) {
        let barrier =
            unplaced(StmtKind::Barrier { flags: self.flags, scope: MemoryScope::WorkGroup });
        for mut stmt in std::mem::take(&mut block.0) {
            let depth = self.labels.len();
            let mut left: &[(Label, bool)] = &[];
            match &mut stmt.kind {
                StmtKind::Loop { label, body } if self.original.effects_of(body).synchronises => {
                    body.0.insert(0, barrier.clone());
                    self.labels.push((*label, true));
                    self.is_marked = true;
                }
                StmtKind::Loop { label, .. } | StmtKind::Block { label, .. } => {
                    self.labels.push((*label, false));
                }
                StmtKind::Break(label) => {
                    let target = self.labels.iter().position(|(open, _)| open == label);
                    left = &self.labels[target.unwrap_or(0)..];
                }
                StmtKind::Return(_) => left = &self.labels,
                _ => {}
            }
            block.0.extend(left.iter().any(|&(_, waits)| waits).then(|| barrier.clone()));
            stmt.kind.blocks_mut().for_each(|inner| with_stack(|| self.block(inner)));
            self.labels.truncate(depth);
            block.0.push(stmt);
        }
    }
}
