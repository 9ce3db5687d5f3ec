//! Makes the whole work-group meet wherever a sub-group does, so that barriers can stand there.
//!
//! Where work-items may part around such a meeting, the code is *predicated*. Every work-item then
//! goes through both sides of each branch, and round each loop until the last has left it. A flag,
//! `active`, says whether it would really be there. All other statements run under that flag, and a
//! collective counts only the work-items that have it.

use std::{collections::HashMap, mem};

use refkern_ir::{
    Block, Builder, Expr, FENCE_GLOBAL, FENCE_IMAGE, FENCE_LOCAL, FunctionId, Label, Module, Op,
    Space, Stmt, StmtKind, Value, VariableId, with_stack,
};

use super::{
    divergence::Divergence,
    edit::{copy, edit, visit_mut},
    exchange::Exchange,
};

pub(super) fn meet_as_a_group(module: &mut Module, kernel: FunctionId, exchange: &mut Exchange) {
    edit(module, kernel, |b, body| {
        let body = returns_as_breaks(b, body);
        let (divergence, uses) = (Divergence::of(&b.function, &body), count_uses(&body));
        Predicator { exchange, divergence, uses, exits: HashMap::new() }.together(b, body);
    });
}

/// Whether a sub-group meets at the statement or within it.
fn meets(stmt: &Stmt) -> bool {
    holds(stmt, &|kind| kind.effects().joins_sub_group)
}

fn holds(stmt: &Stmt, wanted: &dyn Fn(&StmtKind) -> bool) -> bool {
    let mut inner = stmt.kind.blocks().flat_map(|block| &block.0);
    wanted(&stmt.kind) || inner.any(|stmt| with_stack(|| holds(stmt, wanted)))
}

/// A work-item that returns before the last meeting must still attend, so it only leaves a block.
fn returns_as_breaks(b: &mut Builder, mut body: Block) -> Block {
    let ends = |kind: &StmtKind| matches!(kind, StmtKind::Return(_) | StmtKind::Trap { .. });
    let Some(last) = body.0.iter().rposition(meets) else { return body };
    if !body.0[..=last].iter().any(|stmt| holds(stmt, &ends)) {
        return body;
    }
    let label = b.label("end");
    visit_mut(&mut body, &mut |kind| {
        if ends(kind) {
            *kind = StmtKind::Break(label);
        }
    });
    let is_local = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Declare(id) if b.function.variables[id].space == Space::Local);
    let (mut outermost, rest): (Vec<_>, _) = body.0.into_iter().partition(is_local);
    outermost.push(Stmt { kind: StmtKind::Block { label, body: Block(rest) }, span: b.span });
    Block(outermost)
}

fn count_uses(block: &Block) -> HashMap<Value, usize> {
    let mut uses = HashMap::new();
    block.visit(&mut |stmt| {
        stmt.kind.operands().into_iter().for_each(|value| *uses.entry(value).or_default() += 1);
    });
    uses
}

struct Predicator<'a> {
    exchange: &'a mut Exchange,
    divergence: Divergence,
    uses: HashMap<Value, usize>,
    /// For each predicated loop or block, the flag of the work-items that wait at its end.
    exits: HashMap<Label, VariableId>,
}

impl Predicator<'_> {
    /// Appends statements that the whole group runs together.
    fn together(&mut self, b: &mut Builder, block: Block) {
        for mut stmt in block.0 {
            b.span = stmt.span;
            if !meets(&stmt) {
                b.function.body.0.push(stmt);
            } else if self.divergence.parts(&stmt.kind) {
                let yes = b.constant(true);
                let active = b.variable("active", yes);
                self.meeting(b, stmt.kind, active);
            } else if stmt.kind.blocks().next().is_none() {
                self.meet(b, stmt.kind, None);
            } else {
                for inner in stmt.kind.blocks_mut() {
                    *inner = b.capture(|b| self.together(b, mem::take(inner))).0;
                }
                b.function.body.0.push(stmt);
            }
        }
    }

    fn predicated(&mut self, b: &mut Builder, block: Block, active: VariableId) {
        let mut run = Vec::new();
        for stmt in block.0 {
            // Where the whole group meets, all are active or none is, and to meet in vain is
            // harmless. Compilers cope with that better than with a barrier under a condition.
            let is_barrier = matches!(
                stmt.kind,
                StmtKind::Barrier { .. } | StmtKind::Let(_, Expr::Collective { .. })
            );
            if is_barrier || meets(&stmt) {
                self.guard(b, Block(mem::take(&mut run)), active);
                b.span = stmt.span;
                with_stack(|| self.meeting(b, stmt.kind, active));
            } else {
                run.push(stmt);
            }
        }
        self.guard(b, Block(run), active);
    }

    /// Predicates a statement at which or within which work-items meet.
    fn meeting(&mut self, b: &mut Builder, kind: StmtKind, active: VariableId) {
        let waiting = match kind {
            StmtKind::If { condition, then, otherwise } => {
                let (was_active, fails) = (b.get(active), b.op(Op::Not, &[condition]));
                let [takes, skips] = [condition, fails].map(|c| b.op(Op::And, &[was_active, c]));
                let waiting = b.variable("waiting", skips);
                b.set(active, takes);
                self.predicated(b, then, active);
                if !otherwise.0.is_empty() {
                    let (finished, next) = (b.get(active), b.get(waiting));
                    b.set(active, next);
                    b.set(waiting, finished);
                    self.predicated(b, otherwise, active);
                }
                waiting
            }
            StmtKind::Block { label, body } => {
                let waiting = self.exit(b, label);
                self.predicated(b, body, active);
                waiting
            }
            StmtKind::Loop { label, body } => {
                let waiting = self.exit(b, label);
                // A test at the top would put the barriers under a condition, which costs PoCL dear.
                b.repeat(|b, own| {
                    self.predicated(b, body, active);
                    let is_active = b.get(active);
                    let goes_on = self.exchange.any(b, is_active);
                    let is_over = b.op(Op::Not, &[goes_on]);
                    b.break_if(is_over, own);
                });
                waiting
            }
            kind => return self.meet(b, kind, Some(active)),
        };
        let flags = [b.get(active), b.get(waiting)];
        let either = b.op(Op::Or, &flags);
        b.set(active, either);
    }

    fn exit(&mut self, b: &mut Builder, label: Label) -> VariableId {
        let no = b.constant(false);
        let waiting = b.variable("waiting", no);
        self.exits.insert(label, waiting);
        waiting
    }

    /// Appends a barrier or a collective, which the whole group runs.
    fn meet(&mut self, b: &mut Builder, kind: StmtKind, active: Option<VariableId>) {
        let joins_sub_group = kind.effects().joins_sub_group;
        match kind {
            StmtKind::SubGroupBarrier { scope, .. } => {
                // The flags may differ between sub-groups.
                let flags = b.constant(FENCE_LOCAL | FENCE_GLOBAL | FENCE_IMAGE);
                b.push(StmtKind::Barrier { flags, scope });
            }
            StmtKind::Let(result, Expr::Collective { op, among, operands }) if joins_sub_group => {
                let active = active.map(|active| b.get(active));
                let value = self.exchange.collective(b, (op, among), &operands, active);
                copy(b, result, value);
            }
            kind => b.push(kind),
        }
    }

    /// Appends statements that only the active work-items run.
    fn guard(&mut self, b: &mut Builder, run: Block, active: VariableId) {
        // What later statements may name stays in their scope.
        let (inner_uses, mut inside, mut after) = (count_uses(&run), Block::default(), Vec::new());
        let mut renamed = HashMap::new();
        for mut stmt in run.0 {
            b.span = stmt.span;
            match &mut stmt.kind {
                StmtKind::Unsequenced(_) => {}
                StmtKind::Declare(_)
                | StmtKind::Let(_, Expr::Const(_) | Expr::Address(_) | Expr::GlobalAddress(_)) => {
                    b.function.body.0.push(stmt);
                }
                StmtKind::Let(value, _) | StmtKind::Call { result: Some(value), .. }
                    if self.uses.get(value) != inner_uses.get(value) =>
                {
                    let (ty, span) = (b.type_of(*value), stmt.span);
                    let (zero, inner) = (b.zero(ty), b.function.new_value(ty));
                    let kept = b.variable("kept", zero);
                    after.push(Stmt { kind: StmtKind::Let(*value, Expr::Get(kept)), span });
                    renamed.insert(mem::replace(value, inner), inner);
                    inside.0.extend([stmt, Stmt { kind: StmtKind::Set(kept, inner), span }]);
                }
                _ => inside.0.push(stmt),
            }
        }
        if inside.0.is_empty() {
            return;
        }
        visit_mut(&mut inside, &mut |kind| {
            kind.change_operands(|value| *value = *renamed.get(value).unwrap_or(value));
        });
        b.block(|b, label| {
            let is_active = b.get(active);
            b.if_then(is_active, |b| self.wait_at_exits(b, inside, active, label));
        });
        b.function.body.0.extend(after);
    }

    /// Appends guarded statements, in which a break from predicated code only changes flags, and
    /// leaves the block `guard`.
    fn wait_at_exits(&self, b: &mut Builder, block: Block, active: VariableId, guard: Label) {
        for mut stmt in block.0 {
            b.span = stmt.span;
            if let StmtKind::Break(label) = stmt.kind
                && let Some(&waiting) = self.exits.get(&label)
            {
                let (yes, no) = (b.constant(true), b.constant(false));
                b.set(waiting, yes);
                b.set(active, no);
                stmt.kind = StmtKind::Break(guard);
            }
            for inner in stmt.kind.blocks_mut() {
                *inner = b.capture(|b| self.wait_at_exits(b, mem::take(inner), active, guard)).0;
            }
            b.function.body.0.push(stmt);
        }
    }
}
