//! Makes the work-items of a sub-group take turns between its meetings, so that a spin lock ends.
//!
//! A sub-group's lanes must stay in one gang to meet. So each run of statements that has no meeting,
//! and may have a loop, is wrapped in a loop that lets one lane through in each iteration.

use refkern_ir::{
    Block, Expr, Function, FunctionId, Module, Op, Space, Span, Stmt, StmtKind, Type, Value,
    Values, Variable, VariableId, Verified, VerifyError, with_stack,
};
use rustc_hash::FxHashMap;

pub fn take_turns(module: &Verified, kernel: FunctionId) -> Result<Verified, VerifyError> {
    let mut changed = Module::clone(module);
    for id in module.reachable(kernel).into_iter().filter(|&id| module.effects(id).converges()) {
        let function = &mut changed.functions[id];
        let (body, mut uses) = (std::mem::take(&mut function.body), FxHashMap::default());
        count_uses(&body, &mut uses);
        let mut turns = Turns { module, function, uses, copies: FxHashMap::default() };
        let body = turns.block(body);
        turns.function.body = body;
    }
    changed.verify()
}

fn count_uses(block: &Block, uses: &mut FxHashMap<Value, usize>) {
    block.visit(&mut |stmt| {
        stmt.kind.operands().into_iter().for_each(|value| *uses.entry(value).or_default() += 1);
    });
}

struct Turns<'a> {
    module: &'a Verified,
    function: &'a mut Function,
    uses: FxHashMap<Value, usize>,
    /// What stands for a value after the loop that its definition has moved into.
    copies: FxHashMap<Value, Value>,
}

impl Turns<'_> {
    fn block(&mut self, old: Block) -> Block {
        let (mut new, mut run) = (Block::default(), Block::default());
        for stmt in old.0 {
            let mut one = Block(vec![stmt]);
            if !self.module.effects_of(&one).converges() {
                run.0.append(&mut one.0);
                continue;
            }
            self.end_run(std::mem::take(&mut run), &mut new);
            self.use_copies(&mut one.0[0]);
            for inner in one.0[0].kind.blocks_mut() {
                *inner = with_stack(|| self.block(std::mem::take(inner)));
            }
            new.0.append(&mut one.0);
        }
        self.end_run(run, &mut new);
        new
    }

    fn use_copies(&self, stmt: &mut Stmt) {
        stmt.kind.change_operands(|value| *value = *self.copies.get(value).unwrap_or(value));
    }

    fn use_copies_within(&self, block: &mut Block) {
        for stmt in &mut block.0 {
            self.use_copies(stmt);
            stmt.kind.blocks_mut().for_each(|inner| with_stack(|| self.use_copies_within(inner)));
        }
    }

    /// Adds the run to `block`, in turns if it may wait.
    fn end_run(&mut self, mut run: Block, block: &mut Block) {
        self.use_copies_within(&mut run);
        let mut waits_at = None;
        run.visit(&mut |stmt| {
            if matches!(stmt.kind, StmtKind::Loop { .. } | StmtKind::Call { .. }) {
                waits_at.get_or_insert(stmt.span);
            }
        });
        let Some(span) = waits_at else { return block.0.append(&mut run.0) };
        let at = |kind| Stmt { kind, span };
        // Variables and values stay in scope for what follows the run.
        block.0.extend(run.0.extract_if(.., |stmt| matches!(stmt.kind, StmtKind::Declare(_))));
        run.0.retain(|stmt| !matches!(stmt.kind, StmtKind::Unsequenced(_)));
        let mut after = Vec::new();
        for value in self.used_later(&run) {
            let ty = self.function.type_of(value);
            let (variable, copy) = (self.variable(ty, span, block), self.function.new_value(ty));
            run.0.push(at(StmtKind::Set(variable, value)));
            after.push(at(StmtKind::Let(copy, Expr::Get(variable))));
            self.copies.insert(value, copy);
        }
        self.one_at_a_time(run, span, block);
        block.0.extend(after);
    }

    fn used_later(&self, run: &Block) -> Vec<Value> {
        let mut own = FxHashMap::default();
        count_uses(run, &mut own);
        let results = run.0.iter().filter_map(|stmt| stmt.kind.result());
        results.filter(|value| self.uses.get(value) != own.get(value)).collect()
    }

    fn one_at_a_time(&mut self, mut run: Block, span: Span, block: &mut Block) {
        let at = |kind| Stmt { kind, span };
        let (turn, label) =
            (self.variable(Type::U32, span, block), self.function.labels.push("".into()));
        let [zero, one, own, now, next] = [(); 5].map(|()| self.function.new_value(Type::U32));
        let is_own = self.function.new_value(Type::BOOL);
        let op = |result, op, args: &[Value]| {
            at(StmtKind::Let(result, Expr::Op(op, Values::from(args))))
        };
        run.0.push(at(StmtKind::Break(label)));
        let body = Block(vec![
            at(StmtKind::Let(now, Expr::Get(turn))),
            op(is_own, Op::Eq, &[now, own]),
            at(StmtKind::If { condition: is_own, then: run, otherwise: Block::default() }),
            op(next, Op::Add, &[now, one]),
            at(StmtKind::Set(turn, next)),
        ]);
        block.0.extend([
            at(StmtKind::Let(zero, Expr::Const(0))),
            at(StmtKind::Let(one, Expr::Const(1))),
            op(own, Op::SubGroupLocalId, &[]),
            at(StmtKind::Set(turn, zero)),
            at(StmtKind::Loop { label, body }),
        ]);
    }

    fn variable(&mut self, ty: Type, span: Span, block: &mut Block) -> VariableId {
        let variable = self.function.variables.push(Variable::new("", ty, Space::Private));
        block.0.push(Stmt { kind: StmtKind::Declare(variable), span });
        variable
    }
}
