//! Lowering the marks around unsequenced operands. They become steps only where order may matter.

use refkern_ir::OperandMark;

use super::{Site, Step, lower::Lowering};
use crate::sets::Cause;

/// An operation whose operands are being lowered.
pub(super) struct Operation {
    operands: Vec<Operand>,
    /// The steps that come just before a jump out of an operand.
    exits: Vec<Site>,
}

#[derive(Clone, Copy, Default)]
struct Operand {
    mark: Site,
    accesses: bool,
    writes: bool,
    /// Whether it changes anything, be that a register or where the work-item goes on.
    has_effects: bool,
}

impl Lowering<'_> {
    pub(super) fn mark(&mut self, mark: OperandMark) {
        if !self.rules.reads_source {
            return;
        }
        if mark == OperandMark::End {
            return self.end_operands();
        }
        if mark == OperandMark::First {
            self.operations.push(Operation { operands: Vec::new(), exits: Vec::new() });
        }
        let mark = self.placeholder();
        if let Some(operation) = self.operations.last_mut() {
            operation.operands.push(Operand { mark, ..Operand::default() });
        }
    }

    fn end_operands(&mut self) {
        let Some(Operation { operands, exits }) = self.operations.pop() else { return };
        let count = |has: fn(&Operand) -> bool| operands.iter().filter(|&each| has(each)).count();
        let [accessing, writing] = [count(|each| each.accesses), count(|each| each.writes)];
        let (effective, may_conflict) =
            (count(|each| each.has_effects), accessing > 1 && writing > 0);
        if may_conflict {
            let last = self.emit(Step::EndOperands);
            self.code.steps[operands[0].mark as usize] = Step::FirstOperand { last };
            for operand in &operands[1..] {
                self.code.steps[operand.mark as usize] = Step::NextOperand;
            }
        }
        // An operand that jumps out may do so before the others have run, or after.
        if may_conflict || effective > 1 {
            for exit in exits {
                self.code.steps[exit as usize] = Step::GiveUp(Cause::Order);
                self.code.spans[exit as usize] = self.code.spans[operands[0].mark as usize];
            }
        }
        if let Some(outer) = self.current_operand() {
            outer.accesses |= accessing > 0;
            outer.writes |= writing > 0;
            outer.has_effects |= effective > 0;
        }
    }

    /// Comes before a jump that leaves all but the first `depth` operations.
    pub(super) fn leave_operands(&mut self, depth: usize) {
        if depth < self.operations.len() {
            self.note_effect();
            let exit = self.placeholder();
            self.operations[depth..].iter_mut().for_each(|left| left.exits.push(exit));
        }
    }

    pub(super) fn note_step(&mut self, step: &Step) {
        let writes = match step {
            Step::Load { .. } | Step::AtomicLoad { .. } | Step::ReadImage(_) => false,
            Step::Store { .. }
            | Step::WriteImage(_)
            | Step::CopyBytes { .. }
            | Step::Atomic { .. }
            | Step::AsyncCopy { .. }
            | Step::Fence { .. }
            | Step::Barrier { .. } => true,
            _ => return,
        };
        if let Some(operand) = self.current_operand() {
            operand.accesses = true;
            operand.writes |= writes;
            operand.has_effects |= writes;
        }
    }

    pub(super) fn note_effect(&mut self) {
        if let Some(operand) = self.current_operand() {
            operand.has_effects = true;
        }
    }

    fn current_operand(&mut self) -> Option<&mut Operand> {
        self.operations.last_mut()?.operands.last_mut()
    }

    /// A step that does nothing, unless it is replaced.
    fn placeholder(&mut self) -> Site {
        self.emit(Step::Jump(self.code.steps.len() as Site + 1))
    }
}
