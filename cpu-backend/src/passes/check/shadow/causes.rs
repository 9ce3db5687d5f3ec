//! Why an operation's result is undefined. A value's cause means something only while its shadow
//! has a bit set.

use cranelift_codegen::ir::condcodes::IntCC;

use super::Shadower;
use crate::lanes::{Pure, Ty, Val, cause};

impl Shadower<'_> {
    /// Whether only running the code can tell its cause.
    pub(super) fn has_own_cause(&self, old: Val) -> bool {
        self.taints[old].causes.only().is_none()
    }

    pub(super) fn cause(&mut self, old: Val) -> Val {
        let only = self.taints[old].causes.only().unwrap_or(cause::UNWRITTEN);
        self.causes[old].unwrap_or_else(|| self.b.constant(Ty::I32, only))
    }

    pub(super) fn derive_cause(&mut self, old: Val, op: Pure, olds: &[Val]) -> Val {
        match op {
            Pure::Excuse => self.cause(olds[0]),
            Pure::Poison(site) => {
                let Self { tables, b, .. } = self;
                let key = |&id: &_| (tables.sites[id].span, id);
                let position = tables.deferred.binary_search_by_key(&key(&site), key);
                let own = b.constant(Ty::I32, 1 + position.expect("the fault is deferred") as u64);
                self.cause_or(olds[0], true, own)
            }
            Pure::Shuffle => {
                let (own, lane) = (self.cause(olds[0]), self.val(olds[1]));
                self.b.binary(op, own, lane)
            }
            Pure::Ballot => {
                let (own, undefined) = (self.passed_on(olds[0], false), self.shadow(old));
                let lane = self.b.lowest_bit(undefined);
                self.b.binary(Pure::Shuffle, own, lane)
            }
            Pure::Select => {
                let (condition, [yes, no]) =
                    (self.val(olds[0]), [1, 2].map(|i| self.cause(olds[i])));
                let chosen = self.b.select(condition, yes, no);
                self.cause_or(olds[0], self.old.copies(old, 0), chosen)
            }
            _ => {
                let copies = self.old.copies(old, 0);
                let suspects: Vec<Val> =
                    olds.iter().copied().filter(|&x| self.is_suspect(x)).collect();
                if let [only] = suspects[..] {
                    return self.passed_on(only, copies);
                }
                let none = self.b.constant(Ty::I32, cause::UNWRITTEN);
                let causes: Vec<Val> =
                    suspects.into_iter().map(|x| self.cause_or(x, copies, none)).collect();
                causes.into_iter().reduce(|x, y| self.b.binary(Pure::SMax, x, y)).unwrap_or(none)
            }
        }
    }

    /// The cause that an undefined operand gives to a result.
    fn passed_on(&mut self, operand: Val, is_copied: bool) -> Val {
        let own = self.cause(operand);
        if is_copied || !self.taints[operand].causes.unwritten {
            return own;
        }
        let is_unwritten = self.b.compare_with(IntCC::Equal, own, cause::UNWRITTEN);
        let computed = self.b.like(own, cause::COMPUTED);
        self.b.select(is_unwritten, computed, own)
    }

    /// The cause that the operand passes on where it is undefined, and elsewhere `otherwise`.
    fn cause_or(&mut self, operand: Val, is_copied: bool, otherwise: Val) -> Val {
        let (is_undefined, passed) =
            (self.any_undefined(&[operand]), self.passed_on(operand, is_copied));
        self.b.select(is_undefined, passed, otherwise)
    }

    /// Whether it has undefined bits that come from a deferred fault.
    pub(super) fn is_poisoned(&mut self, old: Val) -> Val {
        let causes = self.taints[old].causes;
        if !causes.poisoned {
            return self.b.constant(Ty::Bool, 0);
        }
        let is_undefined = self.any_undefined(&[old]);
        if !causes.unwritten && !causes.computed {
            return is_undefined;
        }
        let own = self.cause(old);
        let position = self.b.with(Pure::Sub, own, 1);
        let is_between =
            self.b.compare_with(IntCC::UnsignedLessThan, position, cause::COMPUTED - 1);
        self.b.binary(Pure::And, is_undefined, is_between)
    }

    /// Whether it has undefined bits that were computed from unwritten ones.
    pub(super) fn is_computed(&mut self, old: Val) -> Val {
        if !self.taints[old].causes.computed {
            return self.b.constant(Ty::Bool, 0);
        }
        let (is_undefined, own) = (self.any_undefined(&[old]), self.cause(old));
        let is_wanted = self.b.compare_with(IntCC::Equal, own, cause::COMPUTED);
        self.b.binary(Pure::And, is_undefined, is_wanted)
    }
}
