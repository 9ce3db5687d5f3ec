//! Which bits of an operation's result are undefined.

use cranelift_codegen::ir::condcodes::IntCC;

use super::Shadower;
use crate::lanes::{Pure, Ty, Val, Vals};

impl Shadower<'_> {
    /// `shadow`, or all ones if any of the values has an undefined bit.
    fn spoil(&mut self, shadow: Val, olds: &[Val]) -> Val {
        let (any, all) = (self.any_undefined(olds), self.b.like(shadow, u64::MAX));
        self.b.select(any, all, shadow)
    }

    /// A division by a power of two only moves or masks the bits of a number that is not negative.
    fn divide(&mut self, op: Pure, olds: &[Val], args: &[Val]) -> Val {
        use Pure::*;
        let (shadow, zero) = (self.shadow(olds[0]), self.b.like(args[0], 0));
        let spoiled = self.spoil(zero, &olds[..1]);
        let b = &mut self.b;
        let below = b.with(Sub, args[1], 1);
        let differing = b.binary(Xor, args[1], below);
        let mut is_exact = b.compare(IntCC::UnsignedGreaterThan, differing, below);
        if matches!(op, SDiv | SRem) {
            let possible = b.binary(Or, args[0], shadow);
            let signs = b.binary(Or, possible, args[1]);
            let has_no_sign = b.compare(IntCC::SignedGreaterThanOrEqual, signs, zero);
            is_exact = b.binary(And, is_exact, has_no_sign);
        }
        let exact = if matches!(op, UDiv | SDiv) {
            let count = b.unary(Popcount, below);
            b.binary(UShr, shadow, count)
        } else {
            b.binary(And, shadow, below)
        };
        let chosen = b.select(is_exact, exact, spoiled);
        self.spoil(chosen, &olds[1..])
    }

    pub(super) fn propagate(&mut self, op: Pure, ty: Ty, olds: &[Val], args: &[Val]) -> Val {
        use Pure::*;
        let s: Vals = olds.iter().map(|&old| self.shadow(old)).collect();
        let b = &mut self.b;
        match op {
            Undefined(_) => b.constant(ty, u64::MAX),
            Poison(_) | Excuse => {
                let forced = b.constant(ty, if op == Excuse { 0 } else { u64::MAX });
                b.select(args[1], forced, s[0])
            }
            Bitcast => s[0],
            Ballot => b.pure(op, ty, &s),
            Shuffle => b.binary(op, s[0], args[1]),
            ZeroExtend | SignExtend | Truncate => b.pure(op, ty, &s),
            Xor => b.binary(Or, s[0], s[1]),
            And | Or => {
                // A defined 0 decides an `and`, and a defined 1 an `or`.
                let [x, y] = [0, 1].map(|i| {
                    let yielding = if op == And { args[i] } else { b.not(args[i]) };
                    b.binary(Or, yielding, s[i])
                });
                let (undecided, either) = (b.binary(And, x, y), b.binary(Or, s[0], s[1]));
                b.binary(And, undecided, either)
            }
            Add | Sub | Mul => {
                // A factor's low zeros move the other's undefined bits up.
                let [x, y] = [0, 1].map(|i| {
                    if op != Mul {
                        return s[i];
                    }
                    let factor = b.binary(Or, args[1 - i], s[1 - i]);
                    b.binary(Mul, s[i], factor)
                });
                let (either, zero) = (b.binary(Or, x, y), b.constant(ty, 0));
                let negated = b.binary(Sub, zero, either);
                b.binary(Or, either, negated)
            }
            UDiv | SDiv | URem | SRem => self.divide(op, olds, args),
            Shl | UShr | SShr | Rotl => {
                let moved = b.binary(op, s[0], args[1]);
                self.spoil(moved, &olds[1..])
            }
            ICmp(IntCC::Equal | IntCC::NotEqual) => {
                let (either, differing) =
                    (b.binary(Or, s[0], s[1]), b.binary(Xor, args[0], args[1]));
                let defined = b.not(either);
                let telling = b.binary(And, differing, defined);
                let (is_open, any) = (
                    b.compare_with(IntCC::Equal, telling, 0),
                    b.compare_with(IntCC::NotEqual, either, 0),
                );
                b.binary(And, is_open, any)
            }
            // A truth value as a number: only the bits in which the two differ are in doubt.
            Select
                if ty == b.ty(args[1])
                    && let [Some(x), Some(y)] = [1, 2].map(|i| self.old.constant(olds[i])) =>
            {
                let [differing, none] = [x ^ y, 0].map(|bits| b.constant(ty, bits));
                b.select(s[0], differing, none)
            }
            Select => {
                let chosen = b.select(args[0], s[1], s[2]);
                self.spoil(chosen, &olds[..1])
            }
            _ => {
                let zero = b.constant(ty, 0);
                let spoiled = self.spoil(zero, olds);
                if op == HalfResult { self.b.with(And, spoiled, 0xffff) } else { spoiled }
            }
        }
    }
}
