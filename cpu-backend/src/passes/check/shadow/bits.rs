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
                let (either, zero) = (b.binary(Or, s[0], s[1]), b.constant(ty, 0));
                let negated = b.binary(Sub, zero, either);
                let carried = b.binary(Or, either, negated);
                (0..if op == Mul { 2 } else { 0 }).fold(carried, |shadow, i| {
                    let possible = b.binary(Or, args[i], s[i]);
                    let is_zero = b.compare(IntCC::Equal, possible, zero);
                    b.select(is_zero, zero, shadow)
                })
            }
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
                self.spoil(zero, olds)
            }
        }
    }
}
