//! Statements. A jump into one skips its conditions; `jumps` explains how.

use refkern_ir::{self as ir, Op, Scalar, Span, Value, VariableId, limits};

use super::body::{BodyLowering, Exit};
use crate::opencl::{
    report::{Result, past_limit},
    tree::{BlockId, Expr, LabelId, Loop, Stmt, StmtKind, Switch},
    types::Kind,
};

/// A chain of up to this many conditions nests, as it is written. A longer one is made flat.
const NESTED_ARMS: usize = 4;

/// One side of an `if` or a `?:`.
#[derive(Clone, Copy)]
pub enum Arm {
    Block(BlockId),
    /// With the variable that takes its value.
    Expr(Expr, Option<VariableId>),
}

impl BodyLowering<'_, '_> {
    pub fn statement(&mut self, stmt: &Stmt) -> Result<()> {
        let span = stmt.span;
        // The verifier would say the same, but only after all the work.
        if self.function.values.len() as u64 > limits::INLINED_STATEMENTS {
            let limit = format!("{} statements", limits::INLINED_STATEMENTS);
            return past_limit(self.function.span, "the size of this function", limit);
        }
        match stmt.kind {
            StmtKind::Expr(expr) => self.discard(expr)?,
            StmtKind::Declare(id) if self.locals.contains_key(&id) => {}
            StmtKind::Declare(id) => drop(self.declare(id)),
            StmtKind::Block(block) => self.scoped(span, |this| this.block(block))?,
            StmtKind::If { ref arms, otherwise } => {
                let arms: Vec<_> =
                    arms.iter().map(|&(test, block)| (test, Arm::Block(block))).collect();
                self.branches(&arms, otherwise.map(Arm::Block))?;
            }
            StmtKind::Loop(ref repeated) => self.loop_statement(repeated, span)?,
            StmtKind::Switch(ref switch) => self.switch(switch, span)?,
            StmtKind::Label(id) if self.jumps.sought_labels.contains(&id) => self.seek(0, span),
            StmtKind::Label(_) => {}
            StmtKind::Goto(id) => self.goto(id)?,
            StmtKind::Break => self.leave(Exit::Break, span)?,
            StmtKind::Continue => self.leave(Exit::Continue, span)?,
            StmtKind::Return(value) => {
                let value = match value {
                    Some(expr) if self.unit.nodes[expr].ty.kind == Kind::Void => {
                        self.discard(expr).map(|()| None)?
                    }
                    _ => value.map(|expr| self.value(expr)).transpose()?,
                };
                self.emit(ir::StmtKind::Return(value), span);
            }
        }
        Ok(())
    }

    fn arm(&mut self, arm: Option<Arm>) -> Result<()> {
        match arm {
            Some(Arm::Block(block)) => self.block(block),
            Some(Arm::Expr(expr, result)) => self.evaluate_into(result, expr),
            None => Ok(()),
        }
    }

    /// The greatest number of a label within an arm that a jump from outside leads to, or else 0.
    fn last_entry(&self, arm: Arm) -> u32 {
        if let Arm::Block(block) = arm { self.jumps.last_entry(block) } else { 0 }
    }

    /// Runs the first arm whose condition holds.
    pub fn branches(&mut self, arms: &[(Expr, Arm)], otherwise: Option<Arm>) -> Result<()> {
        let is_entered =
            arms.iter().map(|&(_, arm)| arm).chain(otherwise).any(|arm| self.last_entry(arm) > 0);
        match *arms {
            [] => self.arm(otherwise),
            [(test, arm), ref rest @ ..] if arms.len() <= NESTED_ARMS => {
                let condition = self.arm_condition(test, arm, is_entered)?;
                let span = self.unit.nodes[test].span;
                self.either(
                    condition,
                    span,
                    |this| this.arm(Some(arm)),
                    |this| this.branches(rest, otherwise),
                )
            }
            [(first, _), ..] => self.leavable(Exit::Chain, self.unit.nodes[first].span, |this| {
                for &(test, arm) in arms {
                    let condition = this.arm_condition(test, arm, is_entered)?;
                    let span = this.unit.nodes[test].span;
                    this.when(condition, span, |this| {
                        this.arm(Some(arm)).and_then(|()| this.leave(Exit::Chain, span))
                    })?;
                }
                this.arm(otherwise)
            }),
        }
    }

    fn arm_condition(&mut self, test: Expr, arm: Arm, is_entered: bool) -> Result<Value> {
        if !is_entered {
            return self.value(test);
        }
        let span = self.unit.nodes[test].span;
        let result = self.temporary("", ir::Type::BOOL, span);
        let holds_label = self.has_arrived_by(self.last_entry(arm));
        self.emit(ir::StmtKind::Set(result, holds_label), span);
        self.unless_seeking(true, span, |this| this.evaluate_into(Some(result), test))?;
        Ok(self.get(result, span))
    }

    fn unless_seeking(
        &mut self,
        may_seek: bool,
        span: Span,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if !may_seek {
            return fill(self);
        }
        let is_running = self.has_arrived_by(0);
        self.when(is_running, span, fill)
    }

    fn loop_statement(&mut self, repeated: &Loop, span: Span) -> Result<()> {
        let body =
            |this: &mut Self| this.leavable(Exit::Continue, span, |this| this.block(repeated.body));
        if repeated.after.is_some_and(|test| self.unit.literal(test) == Some(0)) {
            return self.scoped(span, |this| this.leavable(Exit::Break, span, body));
        }
        self.repeat(Exit::Break, span, |this| {
            let is_entered = this.jumps.last_entry(repeated.body) > 0;
            this.unless_seeking(is_entered, span, |this| this.break_unless(repeated.before))?;
            body(this)?;
            repeated.step.map_or(Ok(()), |step| this.discard(step))?;
            this.break_unless(repeated.after)
        })
    }

    fn break_unless(&mut self, test: Option<Expr>) -> Result<()> {
        let Some(test) = test.filter(|&test| self.unit.literal(test) != Some(1)) else {
            return Ok(());
        };
        let (holds, span) = (self.value(test)?, self.unit.nodes[test].span);
        let fails = self.op(Op::Not, &[holds], span);
        self.when(fails, span, |this| this.leave(Exit::Break, span))
    }

    /// A `switch` is a jump into its body. It has a variable of its own unless a `goto` needs one.
    fn switch(&mut self, switch: &Switch, span: Span) -> Result<()> {
        let (outer, value_span) = (self.sought, self.unit.nodes[switch.value].span);
        let variable = match outer {
            Some((shared, _)) if self.jumps.gotos_seek => shared,
            _ => self.temporary("label", ir::Type::U32, span),
        };
        self.leavable(Exit::Break, span, |this| {
            let is_entered = this.jumps.entered_by_goto.contains(&switch.body);
            this.unless_seeking(is_entered, span, |this| {
                this.dispatch(switch, variable, value_span)
            })?;
            this.sought = Some((variable, value_span));
            this.scoped(span, |this| this.block(switch.body))
        })?;
        self.sought = outer;
        Ok(())
    }

    /// Sets `sought` to the label that the value picks, or else leaves the `switch`.
    fn dispatch(&mut self, switch: &Switch, sought: VariableId, span: Span) -> Result<()> {
        let value = self.value(switch.value)?;
        let unit = self.unit;
        let kind = unit.nodes[switch.value].ty.kind;
        let number = |label: LabelId| u64::from(unit.labels[label].number);
        let default = self.constant(Scalar::U32, switch.default.map_or(0, number), span);
        let mut chosen = default;
        for case in &switch.cases {
            let first = self.integer(kind, case.first, span);
            let matches = if case.first == case.last {
                self.operation(Op::Eq, kind, &[value, first], span)
            } else {
                let last = self.integer(kind, case.last, span);
                let bounds = [
                    self.operation(Op::Ge, kind, &[value, first], span),
                    self.operation(Op::Le, kind, &[value, last], span),
                ];
                self.op(Op::And, &bounds, span)
            };
            let label = self.constant(Scalar::U32, number(case.label), span);
            chosen = self.op(Op::Choose, &[matches, label, chosen], span);
        }
        self.emit(ir::StmtKind::Set(sought, chosen), span);
        if switch.default.is_some() {
            return Ok(());
        }
        let has_no_case = self.op(Op::Eq, &[chosen, default], span);
        self.when(has_no_case, span, |this| this.leave(Exit::Break, span))
    }
}
