//! Whether one result of a device is among those that OpenCL permits.

use refkern_ir::{Accuracy, Op, Scalar};
use refkern_math::{evaluate, is_exact_case, ulp_error};
use refkern_runtime::FloatSupport;

use super::{
    Builtin,
    builtin::result_type,
    number::{Operands, decode, is_subnormal, least_normal, magnitude, sign_bit},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    Permitted,
    TooInaccurate,
    BreaksExactCase,
}

/// Better judgements order first.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) struct Judgement {
    pub verdict: Verdict,
    /// The size of the error; 0 for an integer result.
    pub ulps: f64,
}

const FLAWLESS: Judgement = Judgement { verdict: Verdict::Permitted, ulps: 0.0 };

/// What a device says of its arithmetic in one type.
#[derive(Clone, Copy)]
pub(super) struct Promises {
    pub support: FloatSupport,
    pub is_embedded: bool,
}

impl Promises {
    /// Whether the built-in may round toward zero.
    pub fn truncates(self, builtin: Builtin) -> bool {
        !self.support.rounds_to_nearest && builtin.has_default_rounding()
    }
}

/// The rules for one output of a built-in, at one type, on one device.
pub(super) struct Judge {
    builtin: Builtin,
    op: Op,
    scalar: Scalar,
    operand_types: Vec<Scalar>,
    promises: Promises,
    accuracy: Accuracy,
    may_flush: bool,
}

impl Judge {
    pub fn new(builtin: Builtin, op: Op, scalar: Scalar, promises: Promises) -> Judge {
        let may_flush = !promises.support.subnormals || builtin.may_always_flush();
        let (operand_types, accuracy) =
            (builtin.operand_types(scalar), builtin.accuracy(scalar, promises.is_embedded));
        Judge { builtin, op, scalar, operand_types, promises, accuracy, may_flush }
    }

    pub fn result_type(&self) -> Scalar {
        result_type(self.op, self.scalar)
    }

    /// The correctly rounded result.
    pub fn expected(&self, operands: Operands) -> u64 {
        self.ask(operands, evaluate).expect("every built-in has ops that the library offers")
    }

    pub fn judge(&self, operands: Operands, result: u64) -> Judgement {
        if !self.builtin.is_defined_at(decode(self.scalar, operands[0])) {
            return FLAWLESS;
        }
        let mut best = self.judge_as_given(operands, result);
        if self.may_flush && (best.verdict != Verdict::Permitted || best.ulps > 0.5) {
            for flushed in self.flushings(operands) {
                // A zero that comes of flushing has either sign.
                let is_zero = self.result_type().is_float() && magnitude(self.scalar, result) == 0;
                let other = if is_zero { result ^ sign_bit(self.scalar) } else { result };
                for judgement in [result, other].map(|result| self.judge_as_given(flushed, result))
                {
                    best = if judgement < best { judgement } else { best };
                }
            }
        }
        best
    }

    /// The operands, with one or more of their subnormals turned into a zero of either sign.
    fn flushings(&self, operands: Operands) -> Vec<Operands> {
        let mut all = vec![operands];
        for (index, &ty) in self.operand_types.iter().enumerate() {
            if is_subnormal(ty, operands[index]) {
                let with = |mut operands: Operands, zero| {
                    operands[index] = zero;
                    operands
                };
                all = all.iter().flat_map(|&o| [o, with(o, 0), with(o, sign_bit(ty))]).collect();
            }
        }
        all.split_off(1)
    }

    fn judge_as_given(&self, operands: Operands, result: u64) -> Judgement {
        if !self.result_type().is_float() {
            let is_right = self.permits_integer(operands, result as i32);
            return if is_right { FLAWLESS } else { self.wrong_or(operands, false, 0.0) };
        }
        let error = self.ask(operands, |op, ty, operands| ulp_error(op, ty, operands, result));
        let ulps = error.map_or(f64::INFINITY, f64::abs);
        // Most results are plainly the nearest, and need no second evaluation.
        if ulps < 0.49 && magnitude(self.scalar, result) != 0 {
            return Judgement { ulps, ..FLAWLESS };
        }
        let expected = self.expected(operands);
        if result == expected {
            return Judgement { ulps, ..FLAWLESS };
        }
        if self.may_flush && self.is_flushed_form_of(expected, result, ulps) {
            return FLAWLESS;
        }
        if self.is_left_to_device(operands, expected, result) {
            return FLAWLESS;
        }
        let is_within = decode(self.scalar, result) == decode(self.scalar, expected)
            || self.is_truncated(operands, expected, result)
            || match self.accuracy {
                Accuracy::Ulp(limit) => ulps <= limit,
                accuracy => accuracy == Accuracy::Unbounded,
            };
        self.wrong_or(operands, is_within, ulps)
    }

    /// Arithmetic gives anything where it needs an infinity or a NaN that the device lacks, and in
    /// the embedded profile a `float` zero may always be positive.
    fn is_left_to_device(&self, operands: Operands, expected: u64, result: u64) -> bool {
        let numbers = operands[..self.operand_types.len()].iter().chain([&expected]);
        let is_special = numbers.into_iter().any(|&bits| !decode(self.scalar, bits).is_finite());
        let loses_sign = self.promises.is_embedded && self.scalar == Scalar::F32 && result == 0;
        self.builtin.is_arithmetic()
            && ((is_special && !self.promises.support.infinities_and_nan)
                || (loses_sign && expected == sign_bit(self.scalar)))
    }

    /// Whether the device may round toward zero, and that gives `result` in place of `expected`.
    fn is_truncated(&self, operands: Operands, expected: u64, result: u64) -> bool {
        let is_next = magnitude(self.scalar, expected) != 0 && result == expected - 1;
        if !is_next || !self.promises.truncates(self.builtin) || self.op != self.builtin.returned {
            return false;
        }
        // An error of 0 may hide one that is too small for the reference to show.
        let error = self.ask(operands, |op, ty, operands| ulp_error(op, ty, operands, expected));
        let nearest = decode(self.scalar, expected);
        nearest.is_infinite() || error.is_some_and(|error| error * nearest.signum() >= 0.0)
    }

    /// The judgement on a result that is not the expected one.
    fn wrong_or(&self, operands: Operands, is_within_limit: bool, ulps: f64) -> Judgement {
        let verdict = if !self.builtin.is_native() && self.ask(operands, is_exact_case) {
            Verdict::BreaksExactCase
        } else if is_within_limit {
            Verdict::Permitted
        } else {
            Verdict::TooInaccurate
        };
        Judgement { verdict, ulps }
    }

    fn is_flushed_form_of(&self, expected: u64, result: u64, ulps: f64) -> bool {
        let [expected, result] = [expected, result].map(|bits| magnitude(self.scalar, bits));
        let normal = least_normal(self.scalar);
        // A result that may be subnormal within its permitted error may be flushed too.
        let slack = match self.accuracy {
            Accuracy::Ulp(limit) => limit as u64 + 1,
            Accuracy::Rounded => 1,
            _ => 0,
        };
        let skips_subnormals = self.op == Op::Nextafter && result == normal && expected < normal;
        // A zero with no error is a true zero, which keeps its sign.
        (skips_subnormals && expected != 0)
            || (result == 0 && ulps > 0.0 && expected < normal + slack)
    }

    fn permits_integer(&self, operands: Operands, result: i32) -> bool {
        let (x, expected) = (decode(self.scalar, operands[0]), self.expected(operands) as i32);
        match self.op {
            Op::Ilogb if x == 0.0 => result == i32::MIN || result == -i32::MAX,
            Op::Ilogb if x.is_nan() => result == i32::MIN || result == i32::MAX,
            Op::LgammaSign if !x.is_finite() => true,
            // A device may give more than the seven low bits.
            Op::RemquoQuotient if !self.ask(operands, is_exact_case) => result % 128 == expected,
            _ => result == expected,
        }
    }

    fn ask<R>(&self, operands: Operands, question: impl Fn(Op, Scalar, &[u64]) -> R) -> R {
        let operands = self.builtin.true_operands(self.scalar, operands);
        question(self.op, self.scalar, &operands[..self.op.info().operands.len()])
    }
}

#[cfg(test)]
mod tests {
    use super::{Verdict::*, *};

    fn verdict(name: &str, keeps_subnormals: bool, operands: &[f32], result: u32) -> Verdict {
        let mut support = FloatSupport::FULL;
        support.subnormals = keeps_subnormals;
        verdict_on(Promises { support, is_embedded: false }, name, operands, result)
    }

    fn verdict_on(promises: Promises, name: &str, operands: &[f32], result: u32) -> Verdict {
        let builtin = Builtin::named(name).unwrap();
        let operands = [0, 1, 2].map(|index| operands.get(index).map_or(0, |x| x.to_bits().into()));
        let judge = Judge::new(builtin, builtin.returned, Scalar::F32, promises);
        judge.judge(operands, result.into()).verdict
    }

    const MINUS_ZERO: u32 = 1 << 31;

    #[test]
    fn error_is_permitted_up_to_the_limit() {
        let three = 3f32.to_bits();
        assert_eq!(verdict("sqrt", true, &[9.0], three + 3), Permitted);
        assert_eq!(verdict("sqrt", true, &[9.0], three + 4), TooInaccurate);
        assert_eq!(verdict("sqrt", true, &[9.0], f32::NAN.to_bits()), TooInaccurate);
        assert_eq!(verdict("half_sqrt", true, &[9.0], three + 8192), Permitted);
        assert_eq!(verdict("native_sqrt", true, &[-9.0], three), Permitted);
        assert_eq!(verdict("half_sin", true, &[1e6], three), Permitted);
        // A tie that goes the wrong way is only half a place off.
        assert_eq!(verdict("rint", true, &[2.5], three), TooInaccurate);
        assert_eq!(verdict("add", true, &[16777216.0, 3.0], 16777218f32.to_bits()), TooInaccurate);
    }

    #[test]
    fn exact_cases_have_no_tolerance() {
        assert_eq!(verdict("cospi", true, &[0.5], 0), Permitted);
        assert_eq!(verdict("cospi", true, &[0.5], MINUS_ZERO), BreaksExactCase);
        assert_eq!(verdict("cospi", false, &[0.5], MINUS_ZERO), BreaksExactCase);
        assert_eq!(verdict("exp", true, &[0.0], 1f32.to_bits() - 1), BreaksExactCase);
        assert_eq!(verdict("log", true, &[-1.0], 0xffc0_0001), Permitted);
        assert_eq!(verdict("fmax", true, &[0.0, -0.0], MINUS_ZERO), Permitted);
        assert_eq!(verdict("ilogb", true, &[0.0], (-i32::MAX).cast_unsigned()), Permitted);
    }

    #[test]
    fn the_embedded_profile_has_its_own_bounds_and_rounding() {
        let least = Promises { support: FloatSupport::default(), is_embedded: true };
        let three = 3f32.to_bits();
        let permitted: [(&str, &[f32], u32); 4] = [
            ("sqrt", &[9.0], three + 4),
            ("add", &[16777216.0, 3.0], 16777218f32.to_bits()),
            ("mul", &[-1.0, 0.0], 0),
            ("mul", &[1e30, 1e30], three),
        ];
        for (name, operands, result) in permitted {
            assert_eq!(verdict_on(least, name, operands, result), Permitted, "{name}");
            assert_ne!(verdict(name, true, operands, result), Permitted, "{name}");
        }
        assert_eq!(verdict_on(least, "sqrt", &[9.0], three + 5), TooInaccurate);
        let below = 33554430f32.to_bits();
        assert_eq!(verdict_on(least, "add", &[33554432.0, 1.0], below), TooInaccurate);
    }

    #[test]
    fn only_a_device_without_subnormals_may_flush() {
        let cases: [(&str, &[f32], u32); 4] = [
            ("exp2", &[-140.0], MINUS_ZERO),
            ("log", &[1e-40], f32::NEG_INFINITY.to_bits()),
            ("mul", &[1e-40, 1e30], 0),
            ("nextafter", &[0.0, 1.0], f32::MIN_POSITIVE.to_bits()),
        ];
        for (name, operands, result) in cases {
            assert_eq!(verdict(name, false, operands, result), Permitted, "{name}");
            assert_ne!(verdict(name, true, operands, result), Permitted, "{name}");
        }
        assert_eq!(verdict("exp2", false, &[-125.0], 0), TooInaccurate);
    }
}
