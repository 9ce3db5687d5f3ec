//! Collectives within a sub-group, as shuffles between the lanes of its gang.
//!
//! A gang holds whole sub-groups, in aligned runs of lanes, and its active lanes are their active
//! work-items. A fold first gives each idle lane a value that changes nothing. Most shuffles here
//! take their lanes from the lane's own number, and so become fixed permutations of registers.

use cranelift_codegen::ir::condcodes::IntCC;
use refkern_ir::{Among, Collective, Combine, Fold, MemoryScope, Op, Scalar};

use super::Lowering;
use crate::lanes::{Action, Cell, Fault, Pure, SubGroupFault, Ty, Use, Val, Vals};

/// Lanes and their masks.
impl Lowering<'_> {
    fn own_lane(&mut self) -> Val {
        let lane = self.lane();
        self.b.cast(Pure::Truncate, Ty::I32, lane)
    }

    /// The first lane of the aligned run of `size` that this one lies in.
    fn first_of_run(&mut self, size: u32) -> Val {
        if size >= self.variant.width {
            return self.b.constant(Ty::I32, 0);
        }
        let own = self.own_lane();
        self.b.with(Pure::And, own, !u64::from(size - 1))
    }

    /// The bits of a gang's mask that are this sub-group's, moved down to bit 0.
    fn within_sub_group(&mut self, mask: Val) -> Val {
        let size = self.variant.sub_group_size;
        if size == self.variant.width {
            return mask;
        }
        let first = self.first_of_run(size);
        let first = self.b.cast(Pure::ZeroExtend, Ty::I64, first);
        let moved = self.b.binary(Pure::UShr, mask, first);
        self.b.with(Pure::And, moved, u64::MAX >> (64 - size))
    }

    /// The gang's active lanes. Among a whole sub-group, it is a fault if any is missing.
    fn active_lanes(&mut self, among: Among) -> Val {
        let dealt = match self.variant.full {
            true => self.b.int64(self.variant.all_lanes()),
            false => self.b.pure(Pure::Dealt, Ty::I64, &[]),
        };
        let active = self.b.unknown(Ty::I64);
        self.effect(Action::Active, [dealt][..].into(), [active][..].into());
        if self.checked && among == Among::SubGroup {
            let missing = self.b.binary(Pure::Xor, dealt, active);
            let missing = self.within_sub_group(missing);
            let is_faulty = self.b.compare_with(IntCC::NotEqual, missing, 0);
            self.check(Fault::SubGroup(SubGroupFault::Absent), is_faulty, &[missing]);
        }
        active
    }

    fn is_among(&mut self, lanes: Val) -> Val {
        self.b.pure(Pure::HasLane, Ty::Bool, &[lanes])
    }

    fn lowest_active_lane(&mut self, active: Val) -> Val {
        let (own, first) =
            (self.within_sub_group(active), self.first_of_run(self.variant.sub_group_size));
        let lowest = self.b.lowest_bit(own);
        self.b.binary(Pure::Add, first, lowest)
    }

    fn shuffle(&mut self, x: Val, lane: Val) -> Val {
        self.b.binary(Pure::Shuffle, x, lane)
    }
}

/// The collectives.
impl Lowering<'_> {
    pub(super) fn sub_group_collective(
        &mut self,
        op: Collective,
        among: Among,
        scalar: Scalar,
        operands: &[Val],
    ) -> Val {
        let (active, x) = (self.active_lanes(among), operands[0]);
        match op {
            Collective::Fold(fold, combine) => self.fold(fold, combine, scalar, x, active),
            Collective::Broadcast => self.broadcast(x, operands[1], among, active),
            Collective::Shuffle => {
                self.require_defined(Use::Collective, &operands[1..]);
                let nothing = self.absent_value(self.b.ty(x));
                self.value_of(x, operands[1], active, nothing)
            }
            Collective::Ballot => {
                let takes_part = self.is_among(active);
                let votes = self.b.binary(Pure::And, x, takes_part);
                let all = self.b.pure(Pure::Ballot, Ty::I64, &[votes]);
                self.within_sub_group(all)
            }
            Collective::Uniform => {
                self.require_uniform(x, scalar, active);
                x
            }
            _ => unreachable!("`{}` is expanded before lowering", op.name()),
        }
    }

    /// Lock step already makes the work-items meet, so only the checker has anything to do.
    pub(super) fn sub_group_barrier(&mut self, flags: Val, scope: MemoryScope) {
        if self.checked {
            self.active_lanes(Among::SubGroup);
            self.require_defined(Use::Synchronisation, &[flags]);
            let action = Action::SubGroupBarrier(scope.min(MemoryScope::Device));
            self.effect(action, [flags][..].into(), Vals::new());
        }
    }

    fn require_uniform(&mut self, x: Val, scalar: Scalar, active: Val) {
        if !self.checked || self.b.values.constant(x).is_some() {
            return;
        }
        self.require_defined(Use::Collective, &[x]);
        let bits = self.internally(|this| match this.b.ty(x) {
            Ty::Bool => this.convert(x, Scalar::Bool, Scalar::U32, Default::default()),
            ty => this.b.cast(Pure::Bitcast, ty.int(), x),
        });
        let lowest = self.lowest_active_lane(active);
        let expected = self.shuffle(bits, lowest);
        let differs = self.b.compare(IntCC::NotEqual, bits, expected);
        self.check(Fault::SubGroup(SubGroupFault::NotUniform(scalar)), differs, &[bits, expected]);
    }

    fn broadcast(&mut self, x: Val, id: Val, among: Among, active: Val) -> Val {
        self.require_uniform(id, Scalar::U32, active);
        let mut nothing = self.b.like(x, 0);
        if among == Among::Active {
            nothing = self.absent_value(self.b.ty(x));
        } else if self.checked {
            let size = self.indexer(Op::SubGroupSize, None);
            let is_beyond = self.b.compare(IntCC::UnsignedGreaterThanOrEqual, id, size);
            self.check(Fault::SubGroup(SubGroupFault::NoSuchId), is_beyond, &[id, size]);
        }
        self.value_of(x, id, active, nothing)
    }

    /// What a work-item gets from one that is not active.
    fn absent_value(&mut self, ty: Ty) -> Val {
        match self.absent.filter(|_| self.checked) {
            Some(origin) => self.b.pure(Pure::Undefined(origin), ty, &[]),
            None => self.b.constant(ty, 0),
        }
    }

    /// The `x` of the work-item with this id in the sub-group, if that is active.
    fn value_of(&mut self, x: Val, id: Val, active: Val, nothing: Val) -> Val {
        let size = self.variant.sub_group_size;
        // An undefined id has been reported, and is no second fault of the result.
        let yes = self.b.constant(Ty::Bool, 1);
        let id = if self.checked { self.b.binary(Pure::Excuse, id, yes) } else { id };
        let (first, within) =
            (self.first_of_run(size), self.b.with(Pure::And, id, (size - 1).into()));
        let (source, takes_part) = (self.b.binary(Pure::Add, first, within), self.is_among(active));
        let (value, is_active) = (self.shuffle(x, source), self.shuffle(takes_part, source));
        let exists = self.b.compare_with(IntCC::UnsignedLessThan, id, size.into());
        let value = self.b.select(is_active, value, nothing);
        self.b.select(exists, value, nothing)
    }
}

/// Folds.
impl Lowering<'_> {
    fn fold(&mut self, fold: Fold, combine: Combine, scalar: Scalar, x: Val, active: Val) -> Val {
        let size = self.variant.sub_group_size;
        let constant = |this: &mut Self, bits| this.b.like(x, Cell::of(scalar).extend(bits));
        let (takes_part, neutral) =
            (self.is_among(active), constant(self, neutral(combine, scalar)));
        let (x, op) = (self.b.select(takes_part, x, neutral), combine.op(scalar));
        match fold {
            Fold::Reduce => self.reduce(op, scalar, x, size),
            Fold::Clustered(cluster) => {
                if self.checked && cluster > size {
                    let always = self.b.constant(Ty::Bool, 1);
                    self.check(Fault::SubGroup(SubGroupFault::LargeCluster(cluster)), always, &[]);
                }
                self.reduce(op, scalar, x, cluster.min(size))
            }
            Fold::Inclusive => self.scan(op, scalar, x),
            Fold::Exclusive => {
                let (inclusive, own) = (self.scan(op, scalar, x), self.own_lane());
                let previous = self.b.with(Pure::Sub, own, 1);
                let (before, identity) =
                    (self.shuffle(inclusive, previous), constant(self, combine.identity(scalar)));
                let first = match identity == neutral {
                    true => self.first_of_run(size),
                    false => self.lowest_active_lane(active),
                };
                let is_first = self.b.compare(IntCC::Equal, own, first);
                self.b.select(is_first, identity, before)
            }
        }
    }

    /// Each run of `size` lanes gets the fold that its first lane has after a butterfly.
    fn reduce(&mut self, op: Op, scalar: Scalar, mut x: Val, size: u32) -> Val {
        let (own, levels) = (self.own_lane(), size.ilog2());
        for step in 0..levels {
            // Integers may join in any order, and whole registers join most cheaply.
            let level = if scalar.is_float() { step } else { levels - 1 - step };
            let partner = self.b.with(Pure::Xor, own, 1 << level);
            let theirs = self.shuffle(x, partner);
            x = self.component_op(op, scalar, &[x, theirs]);
        }
        let first = self.first_of_run(size);
        self.shuffle(x, first)
    }

    /// Sklansky's scan: at each level, the upper half of a run takes the lower half's last value.
    fn scan(&mut self, op: Op, scalar: Scalar, mut x: Val) -> Val {
        let own = self.own_lane();
        for half in (0..self.variant.sub_group_size.ilog2()).map(|level| 1u64 << level) {
            let start = self.b.with(Pure::And, own, !(2 * half - 1));
            let last_below = self.b.with(Pure::Or, start, half - 1);
            let below = self.shuffle(x, last_below);
            let (joined, bit) =
                (self.component_op(op, scalar, &[below, x]), self.b.with(Pure::And, own, half));
            let is_upper = self.b.compare_with(IntCC::NotEqual, bit, 0);
            x = self.b.select(is_upper, joined, x);
        }
        x
    }
}

/// The bits that leave every value as it is, even the sign of a zero.
fn neutral(combine: Combine, scalar: Scalar) -> u64 {
    match combine {
        Combine::Add if scalar.is_float() => 1 << (scalar.bits() - 1),
        // A NaN, which `fmin` and `fmax` pass over.
        Combine::Min | Combine::Max if scalar.is_float() => scalar.mask() >> 1,
        _ => combine.identity(scalar),
    }
}
