//! Finding a barrier or a collective in a loop whose trip count differs between work-items.
//!
//! Each loop in which work-items meet gets barriers: one at its top and one at each way out. The
//! checker then reports a divergence exactly if some of those work-items go round it differently.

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
    /// The enclosing constructs, and for each loop, the widest group that meets in it.
    labels: Vec<(Label, Option<MemoryScope>)>,
    is_marked: bool,
}

impl Marker<'_> {
    fn barrier(&self, scope: MemoryScope) -> Stmt {
        let flags = self.flags;
        unplaced(match scope {
            MemoryScope::SubGroup => StmtKind::SubGroupBarrier { flags, scope },
            _ => StmtKind::Barrier { flags, scope },
        })
    }

    fn block(&mut self, block: &mut Block) {
        for mut stmt in std::mem::take(&mut block.0) {
            let depth = self.labels.len();
            let mut left: &[_] = &[];
            match &mut stmt.kind {
                StmtKind::Loop { label, body } if self.original.effects_of(body).converges() => {
                    let is_whole = self.original.effects_of(body).synchronises;
                    let scope =
                        if is_whole { MemoryScope::WorkGroup } else { MemoryScope::SubGroup };
                    body.0.insert(0, self.barrier(scope));
                    self.labels.push((*label, Some(scope)));
                    self.is_marked = true;
                }
                StmtKind::Loop { label, .. } | StmtKind::Block { label, .. } => {
                    self.labels.push((*label, None));
                }
                StmtKind::Break(label) => {
                    let target = self.labels.iter().position(|(open, _)| open == label);
                    left = &self.labels[target.unwrap_or(0)..];
                }
                StmtKind::Return(_) => left = &self.labels,
                _ => {}
            }
            block.0.extend(
                left.iter().filter_map(|&(_, scope)| scope).max().map(|scope| self.barrier(scope)),
            );
            stmt.kind.blocks_mut().for_each(|inner| with_stack(|| self.block(inner)));
            self.labels.truncate(depth);
            block.0.push(stmt);
        }
    }
}
