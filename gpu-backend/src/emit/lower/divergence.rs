//! Finds where the work-items of a group may go different ways. In doubt, they may.

use std::collections::HashSet;

use refkern_ir::{
    Block, Expr, Function, Label, Op, Space, StmtKind, Value, VariableId, with_stack,
};

/// What may differ between the work-items of a group.
#[derive(Default)]
pub(super) struct Divergence {
    values: HashSet<Value>,
    variables: HashSet<VariableId>,
    /// The loops and blocks that work-items may leave at different times.
    labels: HashSet<Label>,
}

impl Divergence {
    /// For the body of a kernel, whose returns are left out of account.
    pub fn of(kernel: &Function, body: &Block) -> Divergence {
        let mut found = Divergence::default();
        let shared =
            kernel.variables.iter().filter(|(_, variable)| variable.space != Space::Private);
        found.variables.extend(shared.map(|(id, _)| id));
        loop {
            let before = (found.variables.len(), found.labels.len());
            found.block(body, false);
            if before == (found.variables.len(), found.labels.len()) {
                return found;
            }
        }
    }

    /// Whether work-items that start this statement together may part within it.
    pub fn parts(&self, kind: &StmtKind) -> bool {
        match kind {
            StmtKind::If { condition, .. } => self.values.contains(condition),
            StmtKind::Block { label, .. } | StmtKind::Loop { label, .. } => {
                self.labels.contains(label)
            }
            _ => false,
        }
    }

    fn block(&mut self, block: &Block, have_parted: bool) {
        for stmt in &block.0 {
            let kind = &stmt.kind;
            let reads_varying = kind.operands().iter().any(|operand| self.values.contains(operand));
            match *kind {
                StmtKind::Let(value, ref expr) if reads_varying || self.varies(expr) => {
                    self.values.insert(value);
                    if let Expr::Address(variable) = *expr {
                        self.variables.insert(variable);
                    }
                }
                StmtKind::Call { result, .. } => self.values.extend(result),
                StmtKind::Set(variable, _) if reads_varying || have_parted => {
                    self.variables.insert(variable);
                }
                StmtKind::Break(label) if have_parted => _ = self.labels.insert(label),
                _ => {}
            }
            let have_parted = have_parted || self.parts(kind);
            kind.blocks().for_each(|inner| with_stack(|| self.block(inner, have_parted)));
        }
    }

    /// Whether the result may vary although no operand does.
    fn varies(&self, expr: &Expr) -> bool {
        use Expr::*;
        match expr {
            Op(op, _) => is_id(*op),
            Get(variable) => self.variables.contains(variable),
            Address(_) | Load { .. } | Atomic { .. } | AtomicLoad { .. } => true,
            Collective { .. } | AsyncCopy { .. } | Printf { .. } | ReadImage { .. } => true,
            Const(_) | Zero | Convert(..) | Bitcast(_) | CastSpace { .. } | Poison { .. } => false,
            Splat(_) | Compose(_) | Swizzle(..) | Insert { .. } | Shuffle { .. } => false,
            GlobalAddress(_) | Offset { .. } | Element { .. } | Field { .. } => false,
            Sampler(_) | QueryImage { .. } => false,
        }
    }
}

fn is_id(op: Op) -> bool {
    use Op::*;
    let is_the_groups = matches!(
        op,
        WorkDim | GroupId | GlobalSize | LocalSize | EnqueuedLocalSize | NumGroups | GlobalOffset
    );
    op.info().form == refkern_ir::Form::Indexer && !is_the_groups
}
