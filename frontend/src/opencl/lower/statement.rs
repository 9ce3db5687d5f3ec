//! Statements that are entered only at their start. `flow` has the others.

use refkern_ir::{self as ir, Op, Span, VariableId, limits};

use super::body::{BodyLowering, Exit};
use crate::opencl::{
    report::{Result, past_limit},
    tree::{BlockId, Expr, Loop, Stmt, StmtKind},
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
        // No kernel could call it, and lowering it to its end might take gigabytes.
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
            StmtKind::Label(_) => {}
            StmtKind::Goto(id) => self.goto(self.unit.gotos[id].label, span),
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

    /// Runs the first arm whose condition holds.
    pub fn branches(&mut self, arms: &[(Expr, Arm)], otherwise: Option<Arm>) -> Result<()> {
        match *arms {
            [] => self.arm(otherwise),
            [(test, arm), ref rest @ ..] if arms.len() <= NESTED_ARMS => {
                let condition = self.value(test)?;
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
                    let condition = this.value(test)?;
                    let span = this.unit.nodes[test].span;
                    this.when(condition, span, |this| {
                        this.arm(Some(arm)).and_then(|()| this.leave(Exit::Chain, span))
                    })?;
                }
                this.arm(otherwise)
            }),
        }
    }

    fn loop_statement(&mut self, repeated: &Loop, span: Span) -> Result<()> {
        let body =
            |this: &mut Self| this.leavable(Exit::Continue, span, |this| this.block(repeated.body));
        if repeated.after.is_some_and(|test| self.unit.literal(test) == Some(0)) {
            return self.scoped(span, |this| this.leavable(Exit::Break, span, body));
        }
        self.repeat(Exit::Break, span, |this| {
            this.break_unless(repeated.before)?;
            body(this)?;
            repeated.step.map_or(Ok(()), |step| this.discard(step))?;
            this.break_unless(repeated.after)
        })
    }

    pub fn break_unless(&mut self, test: Option<Expr>) -> Result<()> {
        let Some(test) = test.filter(|&test| self.unit.literal(test) != Some(1)) else {
            return Ok(());
        };
        let (holds, span) = (self.value(test)?, self.unit.nodes[test].span);
        let fails = self.op(Op::Not, &[holds], span);
        self.when(fails, span, |this| this.leave(Exit::Break, span))
    }
}
