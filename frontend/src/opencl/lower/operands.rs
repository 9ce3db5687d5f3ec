//! Operands whose order of evaluation C leaves open.
//!
//! They run from left to right. Where another order could give another result, the IR gets marks
//! around them, so that the verdict does not hold a device to this one.

use refkern_ir::{self as ir, OperandMark, Space, Span, StmtKind, Value, Values};
use smallvec::SmallVec;

use super::body::BodyLowering;
use crate::opencl::{report::Result, tree::Expr};

/// Counts of the statements so far that another operand could observe or disturb.
#[derive(Clone, Copy, Default)]
pub struct Activity {
    reads: usize,
    effects: usize,
}

/// An operation whose operands are being lowered.
#[derive(Default)]
struct Operation {
    /// The slot for a mark before each operand that reads or has an effect.
    slots: SmallVec<[usize; 2]>,
    has_effect: bool,
}

impl BodyLowering<'_, '_> {
    pub fn count_activity(&mut self, kind: &StmtKind) {
        use ir::Expr::{AsyncCopy, Atomic, AtomicLoad, Get, Load, Printf};
        match *kind {
            StmtKind::Let(_, Get(id)) if self.changeable.contains(&id) => self.activity.reads += 1,
            StmtKind::Let(_, Load { pointer, .. }) if self.target(pointer).0 != Space::Constant => {
                self.activity.reads += 1
            }
            StmtKind::Let(_, AtomicLoad { .. }) => self.activity.reads += 1,
            StmtKind::Set(id, _) if self.changeable.contains(&id) => self.activity.effects += 1,
            StmtKind::Let(_, Atomic { .. } | AsyncCopy { .. } | Printf { .. })
            | StmtKind::Store { .. }
            | StmtKind::AtomicStore { .. }
            | StmtKind::Call { .. }
            | StmtKind::Barrier { .. }
            | StmtKind::SubGroupBarrier { .. }
            | StmtKind::WaitEvents { .. } => self.activity.effects += 1,
            _ => {}
        }
    }

    fn operand<T>(
        &mut self,
        operation: &mut Operation,
        lower: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let (slot, before) = (self.reserve(), self.activity);
        let lowered = lower(self)?;
        let has_effect = self.activity.effects > before.effects;
        if has_effect || self.activity.reads > before.reads {
            operation.slots.push(slot);
        }
        operation.has_effect |= has_effect;
        Ok(lowered)
    }

    fn mark(&mut self, operation: Operation, span: Span) {
        if !operation.has_effect || operation.slots.len() < 2 {
            return;
        }
        for (index, slot) in operation.slots.into_iter().enumerate() {
            let mark = if index == 0 { OperandMark::First } else { OperandMark::Next };
            self.fill(slot, StmtKind::Unsequenced(mark), span);
        }
        self.emit(StmtKind::Unsequenced(OperandMark::End), span);
    }

    /// Lowers the two operands of the operation at `span`.
    pub fn both<A, B>(
        &mut self,
        span: Span,
        first: impl FnOnce(&mut Self) -> Result<A>,
        second: impl FnOnce(&mut Self) -> Result<B>,
    ) -> Result<(A, B)> {
        let mut operation = Operation::default();
        let pair = (self.operand(&mut operation, first)?, self.operand(&mut operation, second)?);
        self.mark(operation, span);
        Ok(pair)
    }

    fn each<T, All: FromIterator<T>>(
        &mut self,
        operands: &[Expr],
        span: Span,
        lower: fn(&mut Self, Expr) -> Result<T>,
    ) -> Result<All> {
        let mut operation = Operation::default();
        let lower_one = |&expr: &Expr| self.operand(&mut operation, |this| lower(this, expr));
        let all = operands.iter().map(lower_one).collect::<Result<All>>()?;
        self.mark(operation, span);
        Ok(all)
    }

    pub fn values(&mut self, operands: &[Expr], span: Span) -> Result<Values> {
        self.each::<Value, _>(operands, span, Self::value)
    }

    pub fn discard_all(&mut self, operands: &[Expr], span: Span) -> Result<()> {
        self.each(operands, span, Self::discard)
    }

    /// The store is no effect, since an initialiser's items each have a part of their own.
    pub fn initialize(&mut self, part: Expr, value: Expr, span: Span) -> Result<()> {
        let value = self.value(value)?;
        let activity = self.activity;
        let place = self.place(part)?;
        self.store(&place, value, span);
        self.activity = activity;
        Ok(())
    }
}
