//! The checks that checked mode adds to arithmetic, branches, copies and barriers.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use refkern_ir::{Conversion, Op, Rounding, Scalar};

use super::{Lowering, pointer::Pointer};
use crate::lanes::{Action, Cell, Deferred, Fault, Pure, Purpose, Ty, Use, Val, Vals};

impl Lowering<'_> {
    pub(super) fn check(&mut self, fault: Fault, condition: Val, operands: &[Val]) {
        if self.b.values.constant(condition) != Some(0) {
            self.effect(
                Action::Check(fault),
                [&[condition], operands].concat().into(),
                Vals::new(),
            );
        }
    }

    pub(super) fn require_defined(&mut self, usage: Use, vals: &[Val]) {
        if self.checked {
            self.effect(Action::Require(usage), vals.into(), Vals::new());
        }
    }

    /// The values, undefined where the condition holds. That is then this fault, if they have an
    /// effect.
    pub(super) fn poison(
        &mut self,
        fault: Deferred,
        condition: Val,
        operands: &[Val],
        values: &[Val],
        scalar: Scalar,
    ) -> Vals {
        if !self.checked || self.b.values.constant(condition) == Some(0) {
            return values.into();
        }
        let site = self.site(Action::Check(Fault::Deferred(fault)));
        if !operands.is_empty() {
            self.b.effect(site, [&[condition], operands].concat().into(), Vals::new());
        }
        let one = |&value: &Val| {
            let poisoned = self.b.binary(Pure::Poison(site), value, condition);
            if scalar == Scalar::Bool {
                poisoned
            } else {
                self.b.through(Cell::of(scalar), poisoned)
            }
        };
        values.iter().map(one).collect()
    }

    /// Gives the result, which an overflow may have poisoned.
    pub(super) fn check_arithmetic(
        &mut self,
        op: Op,
        scalar: Scalar,
        args: &[Val],
        result: Val,
    ) -> Val {
        if !self.checked || !scalar.is_int() {
            return result;
        }
        let (x, y) = (args[0], args[args.len() - 1]);
        let lowest = !(scalar.mask() >> 1);
        let overflows = match op {
            Op::Div | Op::Rem => {
                let is_zero = self.b.compare_with(IntCC::Equal, y, 0);
                self.check(Fault::DivideByZero(op, scalar), is_zero, args);
                if self.b.values.constant(y).is_none() {
                    self.require_defined(Use::Divisor, &[y]);
                }
                if !scalar.is_signed() || scalar.size() < 4 {
                    return result;
                }
                let [low, minus_one] = [(x, lowest), (y, u64::MAX)]
                    .map(|(val, bits)| self.b.compare_with(IntCC::Equal, val, bits));
                self.b.binary(Pure::And, low, minus_one)
            }
            Op::NegNowrap => self.b.compare_with(IntCC::Equal, x, lowest),
            Op::AddNowrap | Op::SubNowrap | Op::MulNowrap if scalar.size() < 4 => {
                let exact = self.component_op(op, Scalar::I32, args);
                self.b.compare(IntCC::NotEqual, exact, result)
            }
            Op::AddNowrap => self.signs_differ([result, x], [result, y]),
            Op::SubNowrap => self.signs_differ([x, y], [x, result]),
            Op::MulNowrap => self.product_overflows(x, y, result),
            _ => return result,
        };
        if self.defers_overflow {
            return self.poison(Deferred::Overflow(op, scalar), overflows, &[], &[result], scalar)
                [0];
        }
        self.check(Fault::Overflow(op, scalar), overflows, args);
        result
    }

    /// Whether the signs differ within both pairs.
    fn signs_differ(&mut self, first: [Val; 2], second: [Val; 2]) -> Val {
        let [first, second] = [first, second].map(|[x, y]| self.b.binary(Pure::Xor, x, y));
        let both = self.b.binary(Pure::And, first, second);
        self.b.compare_with(IntCC::SignedLessThan, both, 0)
    }

    fn product_overflows(&mut self, x: Val, y: Val, product: Val) -> Val {
        let ty = self.b.ty(x);
        for (other, factor) in [(x, y), (y, x)] {
            if let Some(factor @ 1..) = self.b.values.signed_constant(factor) {
                let highest = (ty.mask() >> 1) as i64;
                let (low, high) = (!highest / factor, highest / factor);
                let above_low = self.b.with(Pure::Sub, other, low as u64);
                return self.b.compare_with(
                    IntCC::UnsignedGreaterThan,
                    above_low,
                    high.abs_diff(low),
                );
            }
        }
        let (high, sign) =
            (self.b.binary(Pure::SMulHi, x, y), self.b.with(Pure::SShr, product, ty.bits() - 1));
        self.b.compare(IntCC::NotEqual, high, sign)
    }

    /// A conversion, whose result is undefined where the float is out of range.
    pub(super) fn checked_convert(
        &mut self,
        x: Val,
        from: Scalar,
        to: Scalar,
        how: Conversion,
    ) -> Val {
        let result = self.convert(x, from, to, how);
        if self.checked && how.saturate && from.is_int() && from != to {
            // Saturating computes, even where the new type has room for every value.
            let computed = self.b.with(Pure::UMin, result, u64::MAX);
            return self.b.through(Cell::of(to), computed);
        }
        if !self.checked || !from.is_float() || !to.is_int() || how.saturate {
            return result;
        }
        let wide = from.max(Scalar::F32);
        let value = self.convert(x, from, wide, Conversion::default());
        let whole = self.round(value, how.rounding.unwrap_or(Rounding::Zero));
        let beyond = 2f64.powi(to.bits() as i32 - i32::from(to.is_signed()));
        let bounds = [
            (FloatCC::GreaterThanOrEqual, if to.is_signed() { -beyond } else { 0.0 }),
            (FloatCC::LessThan, beyond),
        ];
        let [low, high] = bounds.map(|(cc, bound)| {
            let bits =
                if wide == Scalar::F32 { (bound as f32).to_bits().into() } else { bound.to_bits() };
            let bound = self.b.like(whole, bits);
            self.b.pure(Pure::FCmp(cc), Ty::Bool, &[whole, bound])
        });
        let fits = self.b.binary(Pure::And, low, high);
        let misfits = self.b.not(fits);
        self.poison(Deferred::Conversion(wide, to), misfits, &[value], &[result], to)[0]
    }

    /// Checks an asynchronous copy's strides, and the first and the last element on each side.
    pub(super) fn check_copy(
        &mut self,
        ends: [(Pointer, Purpose); 2],
        strides: [Val; 2],
        count: Val,
        bytes: u64,
    ) {
        let (label, condition) = (self.b.label(), self.b.compare_with(IntCC::NotEqual, count, 0));
        for stride in strides {
            let is_zero = self.b.compare_with(IntCC::Equal, stride, 0);
            self.check(Fault::ZeroStride, is_zero, &[stride]);
        }
        self.b.open();
        let steps = self.b.with(Pure::Sub, count, 1);
        for ((first, purpose), stride) in ends.into_iter().zip(strides) {
            let index = self.b.binary(Pure::Mul, steps, stride);
            for pointer in [first, self.advance(first, index, Scalar::U64, bytes)] {
                self.check_pointer(pointer, bytes, purpose);
            }
        }
        self.end_if(label, condition);
    }

    /// A barrier, after which the checker is told what it has ordered.
    pub(super) fn meet(&mut self, ordered: Action, args: Vals) {
        let flags = self.b.values.constant(args[0]).filter(|_| matches!(ordered, Action::Order(_)));
        self.require_defined(Use::Synchronisation, &args);
        self.effect(Action::Barrier { flags }, Vals::new(), Vals::new());
        if self.checked {
            if matches!(ordered, Action::Order(_)) {
                self.effect(Action::CompareFlags, args.clone(), Vals::new());
            }
            self.for_first_work_item(ordered, args);
        }
    }
}
