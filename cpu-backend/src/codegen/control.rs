//! Control flow that a gang's active lanes take together.

use std::mem::offset_of;

use cranelift_codegen::ir::{Block, InstBuilder, types};
use refkern_ir::with_stack;

use super::{Gen, Mask, Regs, UNCHECKED, divergence::Gathering};
use crate::{
    abi::{Context, Task},
    lanes::{Construct, ConstructKind, Exit, Inst, Label, Region, SiteId, Ty, Val},
};

/// The end of an open construct.
#[derive(Clone)]
pub(super) enum Target {
    Jump { block: Block, takes_mask: bool },
    Gather(Gathering),
}

impl Gen<'_> {
    pub(super) fn instructions(&mut self, region: &Region) {
        for inst in &region.insts {
            match inst {
                Inst::Pure(val) => self.define(*val),
                Inst::Effect(effect) => self.effect(effect),
                Inst::Construct(construct) => with_stack(|| self.construct(construct)),
                Inst::Guard(holds) => self.guard(*holds),
                Inst::Get(..) | Inst::Set(..) => unreachable!("slots are simplified away"),
            }
        }
    }

    /// Generates a region up to a terminator; `on_yield` writes the one for its own end.
    pub(super) fn region(&mut self, region: &Region, on_yield: impl FnOnce(&mut Self, &[Val])) {
        self.instructions(region);
        match &region.exit {
            Exit::Yield(args) => on_yield(self, args),
            Exit::Break(label, args) => self.leave(*label, args),
            Exit::Never => self.jump(self.rendezvous, &[]),
        }
    }

    pub(super) fn arm(&mut self, region: &Region, label: Label, mask: Mask) {
        self.mask = mask;
        self.region(region, |generator, args| generator.leave(label, args));
    }

    fn leave(&mut self, label: Label, args: &[Val]) {
        if let Target::Jump { block, takes_mask } = self.targets[&label] {
            let args = self.edge(args, takes_mask);
            return self.jump(block, &args);
        }
        self.arrive(label, args);
        self.jump(self.rendezvous, &[]);
    }

    fn edge(&mut self, args: &[Val], with_mask: bool) -> Regs {
        let mut regs = self.all(args);
        regs.extend(with_mask.then(|| self.mask_bits(self.mask)));
        regs
    }

    fn guard(&mut self, guard: Val) {
        let holds = self.one(guard);
        if self.values[guard].ty == Ty::Bool {
            return self.require(holds, self.fallback);
        }
        let active = self.mask_bits(self.mask);
        let failing = self.cursor.ins().band_not(active, holds);
        self.unless(failing, self.fallback);
    }

    fn construct(&mut self, construct: &Construct) {
        let frame_top = self.frame.top;
        match &construct.kind {
            _ if !construct.flow.gathers => self.together(construct),
            ConstructKind::If { condition, otherwise }
                if !construct.body.yields()
                    && otherwise.insts.is_empty()
                    && otherwise.yields()
                    && construct.results.is_empty() =>
            {
                self.some_leave(*condition, &construct.body);
            }
            ConstructKind::If { condition, otherwise }
                if !construct.flow.loses_lanes && construct.regions().all(Region::yields) =>
            {
                self.all_come_back(*condition, [&construct.body, otherwise], &construct.results);
            }
            _ => self.gather(construct),
        }
        self.targets.remove(&construct.label);
        self.frame.top = frame_top;
    }

    /// A construct whose lanes all get to its end at once.
    fn together(&mut self, construct: &Construct) {
        let Construct { label, ref body, flow, .. } = *construct;
        let (block, mask) = (self.block_for(&construct.results), self.mask);
        self.targets.insert(label, Target::Jump { block, takes_mask: flow.loses_lanes });
        match &construct.kind {
            ConstructKind::Block => self.arm(body, label, mask),
            ConstructKind::If { condition, otherwise } => {
                let (then_block, else_block, condition) =
                    (self.block(), self.block(), self.one(*condition));
                self.branch(condition, (then_block, &[]), (else_block, &[]));
                for (block, arm) in [(then_block, body), (else_block, otherwise)] {
                    self.enter(block);
                    self.arm(arm, label, mask);
                }
            }
            ConstructKind::Loop { params, inits, site } => {
                self.repeat(construct, params, inits, *site)
            }
            ConstructKind::Attempt { fallback } => {
                self.fallback = self.block();
                self.require_journals(body);
                self.arm(body, label, mask);
                self.is_cold = true;
                self.enter(self.fallback);
                self.arm(fallback, label, mask);
                self.is_cold = false;
            }
        }
        self.enter(block);
        self.mask = if flow.loses_lanes {
            Mask::Some(self.parameter(block, self.mask_type()))
        } else {
            mask
        };
    }

    pub(super) fn repeat(
        &mut self,
        construct: &Construct,
        params: &[Val],
        inits: &[Val],
        site: SiteId,
    ) {
        let (flow, frame) = (construct.flow, self.at.frame);
        let mask_changes = flow.gathers || flow.loses_lanes;
        let counter = (flow.has_barrier && !self.tables.always_meets).then(|| self.frame.take(8));
        if let Some(offset) = counter {
            let zero = self.cursor.ins().iconst(types::I64, 0);
            self.put(&[zero], frame, offset);
        }
        let first = self.edge(inits, mask_changes);
        let header = self.block_for(params);
        self.jump(header, &first);
        self.enter(header);
        if mask_changes {
            self.mask = Mask::Some(self.parameter(header, self.mask_type()));
        }
        self.loops.push(counter);
        self.region(&construct.body, |generator, args| {
            if let Some(offset) = counter {
                let count = generator.cursor.ins().load(types::I64, UNCHECKED, frame, offset);
                let count = generator.cursor.ins().iadd_imm_s(count, 1);
                generator.put(&[count], frame, offset);
            }
            if generator.may_spin(&construct.body) {
                generator.give_way(site);
            }
            let (next, out_of_time) = (generator.edge(args, mask_changes), generator.block());
            let flag =
                generator.cursor.ins().atomic_load(types::I8, UNCHECKED, generator.at.interrupt);
            generator.branch(flag, (out_of_time, &[]), (header, &next));
            generator.enter_cold(out_of_time);
            generator.service(Task::Effect(site), &[], &[]);
            let must_stop = generator.context_field(types::I32, offset_of!(Context, must_stop));
            let stop = generator.block();
            generator.branch(must_stop, (stop, &[]), (header, &next));
            generator.enter_cold(stop);
            generator.cursor.ins().return_(&[]);
        });
        self.loops.pop();
    }
}
