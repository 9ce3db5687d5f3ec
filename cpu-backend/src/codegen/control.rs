//! Control flow, and with it the mask. Uniform branches jump; where lanes part ways, each side
//! runs in turn under its own mask, and those that get to the end first wait there, in the frame.

use cranelift_codegen::ir::{Block, InstBuilder, Value, types};
use refkern_ir::with_stack;

use super::{Gen, Mask, Regs, UNCHECKED};
use crate::{
    abi::Task,
    lanes::{Construct, ConstructKind, Exit, Inst, Label, Region, SiteId, Ty, Val},
};

/// The end of an open construct.
#[derive(Clone)]
pub(super) enum Target {
    Jump { block: Block, takes_mask: bool },
    Gather(Gathering),
}

/// Where lanes leave their results while they wait.
#[derive(Clone)]
pub(super) struct Gathering {
    results: Vec<(Val, i32)>,
    /// Counts the lanes that arrive, if not all do.
    arrivals: Option<i32>,
    /// The number of open loops, until the first edge; that edge has nothing to preserve.
    untouched_at: Option<usize>,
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
            Exit::Never => self.jump(self.resort, &[]),
        }
    }

    fn arm(&mut self, region: &Region, label: Label, mask: Mask) {
        self.mask = mask;
        self.region(region, |generator, args| generator.leave(label, args));
    }

    fn leave(&mut self, label: Label, args: &[Val]) {
        if let Target::Jump { block, takes_mask } = self.targets[&label] {
            let args = self.edge(args, takes_mask);
            return self.jump(block, &args);
        }
        self.arrive(label, args);
        self.jump(self.resort, &[]);
    }

    fn edge(&mut self, args: &[Val], with_mask: bool) -> Regs {
        let mut regs = self.all(args);
        regs.extend(with_mask.then(|| self.mask_bits(self.mask)));
        regs
    }

    /// Leaves the active lanes' results at the end of a gathering construct.
    fn arrive(&mut self, label: Label, args: &[Val]) {
        let Some(Target::Gather(gathering)) = self.targets.get_mut(&label) else { return };
        let is_first = gathering.untouched_at.take() == Some(self.loops.len());
        let Gathering { results, arrivals, .. } = gathering.clone();
        let (frame, active) = (self.at.frame, self.mask_bits(self.mask));
        let lanes = (!is_first && !args.is_empty()).then(|| self.lanes_of(active));
        for (&(result, offset), &arg) in results.iter().zip(args) {
            let mut regs = self.get(arg);
            if let Some(lanes) = &lanes {
                let others = self.fetch(result, frame, offset);
                regs = self.blend(lanes, &regs, &others);
            }
            self.put(&regs, frame, offset);
        }
        if let Some(offset) = arrivals {
            let before = self.cursor.ins().load(types::I32, UNCHECKED, frame, offset);
            let now = self.cursor.ins().bor(before, active);
            self.put(&[now], frame, offset);
        }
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
                self.arm(body, label, mask);
                self.is_cold = true;
                self.enter(self.fallback);
                self.arm(fallback, label, mask);
                self.is_cold = false;
            }
        }
        self.enter(block);
        self.mask =
            if flow.loses_lanes { Mask::Some(self.parameter(block, types::I32)) } else { mask };
    }

    pub(super) fn restrict(&mut self, condition: Val) -> Value {
        let condition = self.one(condition);
        if self.all_lanes_active() {
            return condition;
        }
        let active = self.mask_bits(self.mask);
        self.cursor.ins().band(active, condition)
    }

    /// `if (condition) { ...; break; }` with a divergent condition.
    fn some_leave(&mut self, condition: Val, body: &Region) {
        let [leaving, left, rest] = [(); 3].map(|()| self.block());
        let (active, leavers) = (self.mask_bits(self.mask), self.restrict(condition));
        self.branch(leavers, (leaving, &[]), (rest, &[active]));
        self.enter(leaving);
        let resort = std::mem::replace(&mut self.resort, left);
        self.mask = Mask::Some(leavers);
        self.region(body, |_, _| {});
        self.resort = resort;
        self.enter(left);
        let stayers = self.cursor.ins().bxor(active, leavers);
        self.branch(stayers, (rest, &[stayers]), (resort, &[]));
        self.enter(rest);
        self.mask = Mask::Some(self.parameter(rest, types::I32));
    }

    /// A divergent `if` that no lane leaves. Its results stay in registers, and are blended only
    /// where lanes have in fact parted ways.
    fn all_come_back(&mut self, condition: Val, [then, otherwise]: [&Region; 2], results: &[Val]) {
        let (mask, active, first) =
            (self.mask, self.mask_bits(self.mask), self.restrict(condition));
        let second = self.cursor.ins().bxor(active, first);
        let regs = if otherwise.insts.is_empty() {
            let unchanged = self.all(otherwise.exit.args());
            self.arm_for([first, second], then, &unchanged, true)
        } else {
            let zeros = self.zeros_like(results);
            let so_far = self.arm_for([first, second], then, &zeros, false);
            self.arm_for([second, first], otherwise, &so_far, true)
        };
        self.bind(results, regs);
        self.mask = mask;
    }

    /// Runs an arm for its lanes, if it has any. Gives its results, or else `so_far`; which, if
    /// `blends`, the other lanes keep.
    fn arm_for(
        &mut self,
        [lanes, others]: [Value; 2],
        arm: &Region,
        so_far: &[Value],
        blends: bool,
    ) -> Regs {
        let (start, end) = (self.block(), self.block());
        self.branch(lanes, (start, &[]), (end, so_far));
        self.enter(start);
        self.mask = Mask::Some(lanes);
        self.instructions(arm);
        let mut regs = self.all(arm.exit.args());
        if blends && !regs.is_empty() {
            let parted = self.block();
            self.branch(others, (parted, &[]), (end, &regs));
            self.enter(parted);
            let (lanes, mut rest) = (self.lanes_of(lanes), so_far);
            regs.clear();
            for &arg in arm.exit.args() {
                let own = self.get(arg);
                regs.extend(self.blend(
                    &lanes,
                    &own,
                    rest.split_off(..own.len()).unwrap_or_default(),
                ));
            }
        }
        self.jump(end, &regs);
        self.enter(end);
        so_far.iter().map(|&reg| self.parameter(end, self.type_of(reg))).collect()
    }

    fn gather(&mut self, construct: &Construct) {
        let Construct { label, ref body, flow, .. } = *construct;
        let (end, mask, frame) = (self.block(), self.mask, self.at.frame);
        let place = |&result: &Val| {
            let bytes = self.bytes_of(result);
            (result, self.frame.take(bytes))
        };
        let results: Vec<_> = construct.results.iter().map(place).collect();
        let arrivals = flow.loses_lanes.then(|| self.frame.take(4));
        if let Some(offset) = arrivals {
            let none = self.int32(0);
            self.put(&[none], frame, offset);
        }
        let untouched_at = Some(self.loops.len());
        self.targets.insert(
            label,
            Target::Gather(Gathering { results: results.clone(), arrivals, untouched_at }),
        );
        let resort = std::mem::replace(&mut self.resort, end);
        match &construct.kind {
            ConstructKind::Block | ConstructKind::Attempt { .. } => self.arm(body, label, mask),
            ConstructKind::If { condition, otherwise } => {
                self.both_arms(label, *condition, [body, otherwise])
            }
            ConstructKind::Loop { params, inits, site } => {
                self.repeat(construct, params, inits, *site)
            }
        }
        self.resort = resort;
        self.enter(end);
        self.mask = mask;
        if let Some(offset) = arrivals {
            let arrived = self.cursor.ins().load(types::I32, UNCHECKED, frame, offset);
            self.require(arrived, resort);
            self.mask = Mask::Some(arrived);
        }
        for (result, offset) in results {
            self.regs[result] = self.fetch(result, frame, offset);
        }
    }

    fn both_arms(&mut self, label: Label, condition: Val, [then, otherwise]: [&Region; 2]) {
        let (end, active, first) =
            (self.resort, self.mask_bits(self.mask), self.restrict(condition));
        let second = self.cursor.ins().bxor(active, first);
        if otherwise.insts.is_empty() && otherwise.yields() {
            self.mask = Mask::Some(second);
            self.arrive(label, otherwise.exit.args());
            self.require(first, end);
            return self.arm(then, label, Mask::Some(first));
        }
        self.resort = self.block();
        self.require(first, self.resort);
        self.arm(then, label, Mask::Some(first));
        self.enter(self.resort);
        self.resort = end;
        self.require(second, end);
        self.arm(otherwise, label, Mask::Some(second));
    }

    fn repeat(&mut self, construct: &Construct, params: &[Val], inits: &[Val], site: SiteId) {
        let (flow, frame) = (construct.flow, self.at.frame);
        let mask_changes = flow.gathers || flow.loses_lanes;
        let counter = flow.has_barrier.then(|| self.frame.take(8));
        if let Some(offset) = counter {
            let zero = self.cursor.ins().iconst(types::I64, 0);
            self.put(&[zero], frame, offset);
        }
        let first = self.edge(inits, mask_changes);
        let header = self.block_for(params);
        self.jump(header, &first);
        self.enter(header);
        if mask_changes {
            self.mask = Mask::Some(self.parameter(header, types::I32));
        }
        self.loops.push(counter);
        self.region(&construct.body, |generator, args| {
            if let Some(offset) = counter {
                let count = generator.cursor.ins().load(types::I64, UNCHECKED, frame, offset);
                let count = generator.cursor.ins().iadd_imm_s(count, 1);
                generator.put(&[count], frame, offset);
            }
            let (next, out_of_time) = (generator.edge(args, mask_changes), generator.block());
            let flag =
                generator.cursor.ins().atomic_load(types::I8, UNCHECKED, generator.at.interrupt);
            generator.branch(flag, (out_of_time, &[]), (header, &next));
            generator.enter_cold(out_of_time);
            generator.service(Task::Effect(site), &[], &[]);
            generator.cursor.ins().return_(&[]);
        });
        self.loops.pop();
    }
}
