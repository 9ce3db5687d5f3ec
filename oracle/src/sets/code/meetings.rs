//! Lowering the steps at which work-items wait for one another.

use refkern_ir::{Among, Block, Collective, Expr, MemoryScope, Scalar, StmtKind, Type, Value};
use smallvec::smallvec;

use super::{
    Exchange, Reg, Step,
    lower::{Frame, Lowering, Regs, component_type},
};
use crate::sets::{Cause, Dealing, value::Set};

impl<'a> Lowering<'a> {
    /// Gives the work-item a trail, if the kernel has a collective that only some need come to.
    pub(super) fn start_trail(&mut self, kernel: refkern_ir::FunctionId) {
        let mut is_needed = false;
        for id in self.module.reachable(kernel) {
            self.module.functions[id].body.visit(&mut |stmt| {
                is_needed |= matches!(
                    stmt.kind,
                    StmtKind::Let(_, Expr::Collective { among: Among::Active, .. })
                );
            });
        }
        if is_needed && self.dealing != Dealing::Unknown {
            let from = self.number(Scalar::U64, 0);
            self.code.trail =
                Some(self.each_component(Type::U64, |to, _| Step::Copy { to, from })[0]);
        }
    }

    /// One side of a branch.
    pub(super) fn side(&mut self, frame: &mut Frame<'a>, block: &'a Block) {
        if let Some(trail) = self.code.trail {
            self.emit(Step::Turn { trail });
        }
        self.block(frame, block);
    }

    /// Keeps a sub-group in one iteration of the loop that starts at `first`, if it meets there.
    pub(super) fn end_iteration(&mut self, first: u32) {
        if self.last_sub_group_meeting.is_some_and(|site| site >= first) {
            self.emit(Step::EndIteration);
        }
    }

    pub(super) fn barrier(&mut self, flags: Reg, scope: MemoryScope, among: Among) {
        let is_for_sub_group = among != Among::WorkGroup && self.dealing != Dealing::Unknown;
        let is_ordering = match among {
            Among::WorkGroup => scope >= MemoryScope::WorkGroup,
            _ => scope >= MemoryScope::SubGroup && is_for_sub_group,
        };
        let flags = if is_ordering { flags } else { self.number(Scalar::U32, 0) };
        self.code.has_sub_group_barriers |= is_for_sub_group;
        self.meeting(Step::Barrier { flags, is_for_sub_group }, is_for_sub_group);
    }

    pub(super) fn collective(
        &mut self,
        frame: &Frame<'a>,
        result: Value,
        (op, among): (Collective, Among),
        operands: &[Value],
    ) -> Regs {
        let (to, scalar) = (self.fresh(1)[0], component_type(frame.function.type_of(operands[0])));
        if among != Among::WorkGroup && self.dealing == Dealing::Unknown {
            // Whatever the sub-groups are, each comes whole only if the work-group does.
            if among == Among::SubGroup {
                let flags = self.number(Scalar::U32, 0);
                self.barrier(flags, MemoryScope::WorkGroup, Among::WorkGroup);
            }
            let set = Set::anything(component_type(frame.function.type_of(result)));
            self.emit(Step::Open { to, set, cause: Cause::Dealing });
        } else {
            let [x, source] = [0, operands.len() - 1].map(|at| frame.values[operands[at]][0]);
            let exchange =
                Exchange { op, among, scalar, to, x, source, origin: (frame.id, result) };
            self.meeting(Step::Exchange(Box::new(exchange)), among != Among::WorkGroup);
        }
        smallvec![to]
    }

    fn meeting(&mut self, step: Step, is_for_sub_group: bool) {
        let site = self.emit(step);
        self.code.has_meetings = true;
        if is_for_sub_group {
            self.last_sub_group_meeting = Some(site);
        }
    }
}
