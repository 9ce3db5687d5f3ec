//! Algebraic simplifications. None changes a result's bits.
//!
//! In checked mode `x + 0` is not `x`: it computes with whatever is undefined in `x`. Such folds
//! wait until shadows have been added.

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use smallvec::SmallVec;

use super::{
    build::Build,
    ids::{ObjectId, Val},
    pure::{Node, Pure, Routine, Ty},
    range,
};

impl Build {
    /// A simpler value equal to `node`, if there is one.
    pub(super) fn fold(&mut self, node: &Node) -> Option<Val> {
        let Node { op, ty, ref args } = *node;
        // This comes first, so that an object stays one and does not become its number.
        if op == Pure::Bitcast && self.ty(args[0]) == ty {
            return Some(args[0]);
        }
        let wide = args.iter().any(|&arg| self.values[arg].wide);
        let constants: Option<SmallVec<[u64; 3]>> =
            args.iter().map(|&arg| self.values.constant(arg)).collect();
        if let Some(constants) = constants.filter(|_| op != Pure::Select && !args.is_empty())
            && let Some(bits) = op.evaluate(self.ty(args[0]), &constants)
        {
            let lane = self.constant(ty, bits);
            return Some(if wide { self.splat(lane) } else { lane });
        }
        match (op, &args[..]) {
            (Pure::Select, &[condition, x, y]) => self.fold_select(condition, x, y),
            (Pure::ICmp(cc), &[x, y]) => self.fold_compare(cc, x, y),
            (Pure::Shuffle, &[x, _]) => self.values.constant(x).map(|_| x),
            (_, &[x]) => self.fold_unary(op, ty, x),
            (_, &[x, y]) if self.must_wait(op, x, y) => None,
            (_, &[x, y]) => self
                .values
                .constant(y)
                .and_then(|bits| self.fold_with_constant(op, x, y, bits))
                .or_else(|| self.fold_binary(op, x, y)),
            _ => None,
        }
    }

    /// Whether folding this might change which bits are undefined, or why.
    fn must_wait(&self, op: Pure, x: Val, y: Val) -> bool {
        use Pure::*;
        let ty = self.ty(x);
        if self.is_internal || ty == Ty::Bool || !self.any_in_doubt(&[x, y]) {
            return false;
        }
        match (op, self.values.constant(y)) {
            (Poison(_) | Excuse, _) | (Mul | And, Some(0)) => false,
            (Add | Sub | Xor, bits) => bits == Some(0),
            (Or, bits) => bits != Some(ty.mask()),
            _ => true,
        }
    }

    /// The operands of `val`, if `op` defines it.
    fn operands<const N: usize>(&self, op: Pure, val: Val) -> Option<[Val; N]> {
        self.values.def(val).filter(|def| def.0 == op)?.1.try_into().ok()
    }

    fn is_non_negative(&self, val: Val) -> bool {
        self.values[val].max <= self.ty(val).mask() >> 1
    }

    fn fold_unary(&mut self, op: Pure, ty: Ty, x: Val) -> Option<Val> {
        use Pure::*;
        match op {
            SignExtend if self.is_non_negative(x) => return Some(self.pure(ZeroExtend, ty, &[x])),
            Bits if self.values.constant(x) == Some(0) => return Some(self.constant(ty, 0)),
            Reload(cell) => return Some(self.through(cell, x)),
            Exceeds { bits } if range::signed_bits(&self.values, x, 4) <= bits => {
                return Some(self.constant(ty, 0));
            }
            _ => {}
        }
        let (inner, args) = self.values.def(x)?;
        let first = *args.first()?;
        match (op, inner) {
            (Truncate, ZeroExtend | SignExtend) | (Call(Routine::FindObject), AddressOf) => {
                Some(first)
            }
            (ZeroExtend, Truncate) if self.values[first].max >> 32 == 0 => Some(first),
            (HalfOperand, HalfResult) => Some(self.unary(RoundToHalf, first)),
            (Ballot, HasLane) => Some(first),
            (Bitcast, Bitcast) => Some(self.cast(Bitcast, ty, first)),
            _ => None,
        }
    }

    fn fold_with_constant(&mut self, op: Pure, x: Val, y: Val, bits: u64) -> Option<Val> {
        use Pure::*;
        let (ty, max) = (self.ty(x), self.values[x].max);
        let log = u64::from(bits.trailing_zeros());
        Some(match op {
            Add | Sub | Or | Xor | Shl | UShr | SShr | Rotl | URem if bits == 0 => x,
            Poison(_) | Excuse if bits == 0 => x,
            Excuse if self.awaits_shadows && !self.any_in_doubt(&[x]) => x,
            Mul | And | UDiv if bits == 0 => y,
            And if bits & bits.wrapping_add(1) == 0 && max <= bits => x,
            Or if bits == ty.mask() => y,
            UMin | URem if max < bits => x,
            UMin if max == bits => x,
            UShr if max >> (bits % ty.bits()) == 0 => self.like(x, 0),
            Sub => self.with(Add, x, bits.wrapping_neg()),
            Mul if bits.is_power_of_two() => self.with(Shl, x, log),
            UDiv if bits.is_power_of_two() => self.with(UShr, x, log),
            URem if bits.is_power_of_two() => self.with(And, x, bits - 1),
            UDiv if ty == Ty::I32 => self.divide_by_constant(x, bits),
            SDiv | SRem if ty == Ty::I32 && ty.signed(bits) > 0 && !self.is_non_negative(x) => {
                let sign = self.with(SShr, x, 31);
                let magnitude = self.negate_where(sign, x);
                let unsigned = self.binary(if op == SDiv { UDiv } else { URem }, magnitude, y);
                self.negate_where(sign, unsigned)
            }
            Add | Xor => {
                if let (Xor, Some((ICmp(cc), &[a, b]))) = (op, self.values.def(x)) {
                    return Some(self.compare(cc.complement(), a, b));
                }
                let [rest, inner] = self.operands(op, x)?;
                let both = op.evaluate(ty, &[self.values.constant(inner)?, bits])?;
                self.with(op, rest, both)
            }
            _ => return None,
        })
    }

    /// `-x` where `sign` is all ones, and `x` where it is zero.
    fn negate_where(&mut self, sign: Val, x: Val) -> Val {
        let flipped = self.binary(Pure::Xor, x, sign);
        self.binary(Pure::Sub, flipped, sign)
    }

    /// Granlund and Montgomery's division by an invariant, for 32 bits and no power of two.
    fn divide_by_constant(&mut self, x: Val, divisor: u64) -> Val {
        let log = u64::from(divisor.ilog2()) + 1;
        let magic = (((1 << log) - divisor) << 32) / divisor + 1;
        let high = self.with(Pure::UMulHi, x, magic);
        let rest = self.binary(Pure::Sub, x, high);
        let half = self.with(Pure::UShr, rest, 1);
        let sum = self.binary(Pure::Add, half, high);
        let quotient = self.with(Pure::UShr, sum, log - 1);
        let max = self.values[x].max / divisor;
        self.bound(quotient, max);
        quotient
    }

    fn fold_binary(&mut self, op: Pure, x: Val, y: Val) -> Option<Val> {
        use Pure::*;
        let non_negative = self.is_non_negative(x) && self.is_non_negative(y);
        const MAX_32: u64 = u32::MAX as u64;
        let fits_32_bits =
            self.values[x].max < MAX_32 || (self.values[x].max | self.values[y].max) <= MAX_32;
        Some(match op {
            And | Or if x == y => x,
            Sub => {
                let (_, x, y) = self.offsets_in_one_object(x, y)?;
                self.binary(Sub, x, y)
            }
            SShr if self.is_non_negative(x) => self.binary(UShr, x, y),
            SDiv if non_negative => self.binary(UDiv, x, y),
            SRem if non_negative => self.binary(URem, x, y),
            UDiv | URem if self.ty(x) == Ty::I64 && fits_32_bits => {
                // All divisors beyond the dividend give the same.
                let y = self.with(UMin, y, MAX_32);
                let [x, y] = [x, y].map(|val| self.cast(Truncate, Ty::I32, val));
                let narrow = self.binary(op, x, y);
                self.cast(ZeroExtend, Ty::I64, narrow)
            }
            URem if self.ty(x) == Ty::I32 => {
                let divisor = self.values.constant(y)?;
                let quotient = self.binary(UDiv, x, y);
                let product = self.binary(Mul, quotient, y);
                let rest = self.binary(Sub, x, product);
                self.bound(rest, divisor - 1);
                rest
            }
            _ => return None,
        })
    }

    fn offsets_in_one_object(&self, x: Val, y: Val) -> Option<(Val, Val, Val)> {
        let [object, x] = self.operands(Pure::AddressOf, x)?;
        let [other, y] = self.operands(Pure::AddressOf, y)?;
        (object == other).then_some((object, x, y))
    }

    fn fold_compare(&mut self, cc: IntCC, x: Val, y: Val) -> Option<Val> {
        let equality = matches!(cc, IntCC::Equal | IntCC::NotEqual);
        // The kernel's own comparisons stay, since an undefined operand makes them undefined.
        if self.is_internal {
            let is_below = self.values.constant(y).is_some_and(|limit| self.values[x].max < limit);
            if equality && x == y || cc == IntCC::UnsignedGreaterThanOrEqual && is_below {
                return Some(self.constant(Ty::Bool, (cc == IntCC::Equal).into()));
            }
        }
        if let Some((object, x, y)) = self.offsets_in_one_object(x, y)
            && (equality || self.values.object(object).is_some_and(|id| id != ObjectId::NULL))
        {
            return Some(self.compare(signed(cc), x, y));
        }
        if self.ty(x) == Ty::I64 && (self.values[x].max | self.values[y].max) >> 31 == 0 {
            let [x, y] = [x, y].map(|val| self.cast(Pure::Truncate, Ty::I32, val));
            return Some(self.compare(cc, x, y));
        }
        // Vector units compare signed numbers more cheaply.
        if signed(cc) != cc && self.is_non_negative(x) && self.is_non_negative(y) {
            return Some(self.compare(signed(cc), x, y));
        }
        if cc == IntCC::SignedLessThan
            && self.values.constant(y) == Some(0)
            && self.is_non_negative(x)
            && !self.any_in_doubt(&[x])
        {
            let no = self.constant(Ty::Bool, 0);
            return Some(if self.values[x].wide { self.splat(no) } else { no });
        }
        // C turns truth values into numbers and back all the time.
        let bits = self.values.constant(y)?;
        let [condition, a, b] = self.operands(Pure::Select, x)?;
        let outcome =
            |val| Pure::ICmp(cc).evaluate(self.ty(x), &[self.values.constant(val)?, bits]);
        let (a, b) = (outcome(a)?, outcome(b)?);
        if self.values[condition].wide != self.values[x].wide {
            return None;
        }
        let [a, b] = [a, b].map(|bits| self.like(condition, bits));
        Some(self.select(condition, a, b))
    }

    fn fold_select(&mut self, condition: Val, x: Val, y: Val) -> Option<Val> {
        if let Some(bits) = self.values.constant(condition) {
            return Some(if bits != 0 { x } else { y });
        }
        if x == y {
            return Some(x);
        }
        if self.ty(x) != Ty::Bool || self.values[condition].wide != self.values[x].wide {
            return None;
        }
        let (op, negated, other) = match (self.values.constant(x), self.values.constant(y)) {
            (_, Some(0)) => (Pure::And, false, x),
            (Some(1), _) => (Pure::Or, false, y),
            (Some(_), _) => (Pure::And, true, y),
            (_, Some(_)) => (Pure::Or, true, x),
            _ if y == condition => (Pure::And, false, x),
            _ if x == condition => (Pure::Or, false, y),
            _ => return None,
        };
        let condition = if negated { self.not(condition) } else { condition };
        Some(self.binary(op, condition, other))
    }
}

fn signed(cc: IntCC) -> IntCC {
    match cc {
        IntCC::UnsignedLessThan => IntCC::SignedLessThan,
        IntCC::UnsignedLessThanOrEqual => IntCC::SignedLessThanOrEqual,
        IntCC::UnsignedGreaterThan => IntCC::SignedGreaterThan,
        IntCC::UnsignedGreaterThanOrEqual => IntCC::SignedGreaterThanOrEqual,
        other => other,
    }
}
