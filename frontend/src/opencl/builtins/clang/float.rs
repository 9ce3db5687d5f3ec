//! C's math functions, each as the OpenCL built-in that does the same.

use refkern_ir::{Op, Scalar, Shape};

use crate::opencl::{
    builtins::{Builtin, Call, table},
    check::Checker,
    report::Result,
    tree::{Expr, Exprs},
    types::Kind,
};

/// The functions that have the same name in C and in OpenCL C.
const FUNCTIONS: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf \
    erfc exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb ldexp lgamma log \
    log10 log1p log2 logb modf nextafter pow remainder remquo rint round signbit sin sinh sqrt tan \
    tanh tgamma trunc";

/// The tests that take floats of any type.
const TESTS: &str = "isfinite isgreater isgreaterequal isinf isless islessequal islessgreater \
    isnan isnormal isunordered signbit";

#[derive(Clone, Copy)]
pub struct Math {
    /// OpenCL C's name for it.
    name: &'static str,
    /// The type of its floats, unless it takes any.
    scalar: Option<Scalar>,
    /// The integer type that it converts its result to.
    result: Option<Kind>,
}

/// The ways to read a name as a function's, and a suffix for its type of float.
pub fn typed_names(name: &str) -> impl Iterator<Item = (&str, Scalar)> {
    let suffixes = [("", Scalar::F64), ("f", Scalar::F32), ("f16", Scalar::F16)];
    suffixes.into_iter().filter_map(|(suffix, scalar)| Some((name.strip_suffix(suffix)?, scalar)))
}

impl Math {
    pub fn from_name(name: &str) -> Option<Math> {
        if let Some(name) = TESTS.split(' ').find(|&test| test == name) {
            return Some(Math { name, scalar: None, result: None });
        }
        typed_names(name).find_map(|(name, scalar)| {
            let long_long = Kind::Int128 { is_signed: true };
            let (name, result) = match name {
                "nearbyint" | "roundeven" => ("rint", None),
                "scalbn" => ("ldexp", None),
                "powi" => ("pown", None),
                "lrint" => ("rint", Some(Kind::LONG)),
                "lround" => ("round", Some(Kind::LONG)),
                "llrint" => ("rint", Some(long_long)),
                "llround" => ("round", Some(long_long)),
                _ => (FUNCTIONS.split(' ').find(|&function| function == name)?, None),
            };
            Some(Math { name, scalar: Some(scalar), result })
        })
    }
}

impl Checker<'_> {
    /// 1 for positive infinity, -1 for negative infinity, and otherwise 0.
    pub(super) fn infinity_sign(&mut self, call: Call) -> Result<Expr> {
        let [x] = self.arguments(call)?;
        let x = self.read_once(x);
        let [zero, up, down] =
            [0, 1, u32::MAX].map(|bits| self.literal(Scalar::I32, bits.into(), call.span));
        let sign = self.if_float_is(Op::Signbit, x, [down, up], call)?;
        self.if_float_is(Op::Isinf, x, [sign, zero], call)
    }

    /// `fpclassify`, which takes its five results before the number.
    pub(super) fn classify(&mut self, call: Call) -> Result<Expr> {
        let [nan, infinite, normal, subnormal, zero, x] = self.arguments(call)?;
        let x = self.read_once(x);
        let (nought, sides) = (
            self.zero(self.kind(x), call.span),
            [self.convert(zero, Kind::INT)?, self.convert(subnormal, Kind::INT)?],
        );
        let is_zero = self.op(Op::Eq, &[x, nought], Kind::BOOL, call.span);
        let mut class = self.op(Op::Choose, &[is_zero, sides[0], sides[1]], Kind::INT, call.span);
        for (test, result) in [(Op::Isnormal, normal), (Op::Isinf, infinite), (Op::Isnan, nan)] {
            let result = self.convert(result, Kind::INT)?;
            class = self.if_float_is(test, x, [result, class], call)?;
        }
        Ok(class)
    }

    fn if_float_is(
        &mut self,
        test: Op,
        x: Expr,
        [then, otherwise]: [Expr; 2],
        call: Call,
    ) -> Result<Expr> {
        if !matches!(self.kind(x), Kind::Scalar(scalar) if scalar.is_float()) {
            return self.mismatch(call);
        }
        let holds = self.call_builtin(Builtin::Op(test), Call { args: &[x], ..call })?;
        let holds = self.truth(holds)?;
        Ok(self.op(Op::Choose, &[holds, then, otherwise], Kind::INT, call.span))
    }

    pub(super) fn math_builtin(&mut self, math: Math, call: Call) -> Result<Expr> {
        let Some(builtin @ (Builtin::Op(op) | Builtin::Relation(op) | Builtin::TwoResults(op, _))) =
            table::from_name(math.name)
        else {
            return self.mismatch(call);
        };
        let floats =
            call.args.iter().filter_map(|&arg| self.kind(arg).scalar()).filter(|s| s.is_float());
        let Some(scalar) = math.scalar.or(floats.max_by_key(|float| float.size())) else {
            return self.mismatch(call);
        };
        let mut args = Exprs::from(call.args);
        for (arg, &shape) in args.iter_mut().zip(Op::info(op).operands) {
            *arg = self
                .convert(*arg, if shape == Shape::T { Kind::Scalar(scalar) } else { Kind::INT })?;
        }
        let value = self.call_builtin(builtin, Call { args: &args, ..call })?;
        math.result.map_or(Ok(value), |kind| self.convert(value, kind))
    }
}
