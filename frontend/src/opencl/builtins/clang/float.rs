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
