//! Where lanes part ways, each side runs in turn under its own mask. Those that get to the end of a
//! construct first wait there: in registers if it is a plain `if`, and otherwise in the frame.

use cranelift_codegen::ir::{InstBuilder, Value};

use super::{Gen, Mask, Regs, control::Target};
use crate::lanes::{Construct, ConstructKind, Label, Region, Val};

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
    /// Leaves the active lanes' results at the end of a gathering construct.
    pub(super) fn arrive(&mut self, label: Label, args: &[Val]) {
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
            let before = self.fetch_as((self.mask_type(), 1), frame, offset)[0];
            let now = self.cursor.ins().bor(before, active);
            self.put(&[now], frame, offset);
        }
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
    pub(super) fn some_leave(&mut self, condition: Val, body: &Region) {
        let [leaving, left, rest] = [(); 3].map(|()| self.block());
        let (active, leavers) = (self.mask_bits(self.mask), self.restrict(condition));
        self.branch(leavers, (leaving, &[]), (rest, &[active]));
        self.enter(leaving);
        let rendezvous = std::mem::replace(&mut self.rendezvous, left);
        self.mask = Mask::Some(leavers);
        self.region(body, |_, _| {});
        self.rendezvous = rendezvous;
        self.enter(left);
        let stayers = self.cursor.ins().bxor(active, leavers);
        self.branch(stayers, (rest, &[stayers]), (rendezvous, &[]));
        self.enter(rest);
        self.mask = Mask::Some(self.parameter(rest, self.mask_type()));
    }

    /// A divergent `if` that no lane leaves. Its results stay in registers, and are blended only
    /// where lanes have in fact parted ways.
    pub(super) fn all_come_back(
        &mut self,
        condition: Val,
        [then, otherwise]: [&Region; 2],
        results: &[Val],
    ) {
        let (mask, active, first) =
            (self.mask, self.mask_bits(self.mask), self.restrict(condition));
        let second = self.cursor.ins().bxor(active, first);
        let regs = if otherwise.insts.is_empty() {
            let unchanged = self.all(otherwise.exit.args());
            self.arm_for([first, second], then, &unchanged, true)
        } else {
            let zero = |&val: &Val| self.wide_constant(self.values[val].ty, 0);
            let zeros: Regs = results.iter().flat_map(zero).collect();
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

    pub(super) fn gather(&mut self, construct: &Construct) {
        let Construct { label, ref body, flow, .. } = *construct;
        let (end, mask, frame) = (self.block(), self.mask, self.at.frame);
        let place = |&result: &Val| {
            let bytes = self.bytes_of(result);
            (result, self.frame.take(bytes))
        };
        let results: Vec<_> = construct.results.iter().map(place).collect();
        let arrivals = flow.loses_lanes.then(|| self.frame.take(self.mask_type().bytes()));
        if let Some(offset) = arrivals {
            let none = self.mask_constant(0);
            self.put(&[none], frame, offset);
        }
        let untouched_at = Some(self.loops.len());
        self.targets.insert(
            label,
            Target::Gather(Gathering { results: results.clone(), arrivals, untouched_at }),
        );
        let rendezvous = std::mem::replace(&mut self.rendezvous, end);
        match &construct.kind {
            ConstructKind::Block | ConstructKind::Attempt { .. } => self.arm(body, label, mask),
            ConstructKind::If { condition, otherwise } => {
                self.both_arms(label, *condition, [body, otherwise])
            }
            ConstructKind::Loop { params, inits, site } => {
                self.repeat(construct, params, inits, *site)
            }
        }
        self.rendezvous = rendezvous;
        self.enter(end);
        self.mask = mask;
        if let Some(offset) = arrivals {
            let arrived = self.fetch_as((self.mask_type(), 1), frame, offset)[0];
            self.require(arrived, rendezvous);
            self.mask = Mask::Some(arrived);
        }
        for (result, offset) in results {
            self.regs[result] = self.fetch(result, frame, offset);
        }
    }

    fn both_arms(&mut self, label: Label, condition: Val, [then, otherwise]: [&Region; 2]) {
        let (end, active, first) =
            (self.rendezvous, self.mask_bits(self.mask), self.restrict(condition));
        let second = self.cursor.ins().bxor(active, first);
        if otherwise.insts.is_empty() && otherwise.yields() {
            self.mask = Mask::Some(second);
            self.arrive(label, otherwise.exit.args());
            self.require(first, end);
            return self.arm(then, label, Mask::Some(first));
        }
        self.rendezvous = self.block();
        self.require(first, self.rendezvous);
        self.arm(then, label, Mask::Some(first));
        self.enter(self.rendezvous);
        self.rendezvous = end;
        self.require(second, end);
        self.arm(otherwise, label, Mask::Some(second));
    }
}
