//! The errors that OpenCL permits a device of the embedded profile.

use refkern_ir::{Accuracy, Op, Scalar};

/// The bound on a float op in the embedded profile, as [`Op::accuracy`] is in the full one.
pub(crate) fn embedded_accuracy(op: Op, scalar: Scalar) -> Accuracy {
    use Op::*;
    match op {
        Mad | Mix | Smoothstep | Dot | Cross | Length | Distance | Normalize | FastLength
        | FastDistance | FastNormalize => Accuracy::Unbounded,
        _ if scalar == Scalar::F16 => match op {
            Acos | Acosh | Acospi | Asin | Asinh | Asinpi | Atan | Atanh | Atanpi | Atan2
            | Atan2pi | Cosh | Sinh | Tan | Tanh | Tanpi | Exp | Exp2 | Exp10 | Expm1 | Hypot
            | Log | Log2 | Log10 | Log1p => Accuracy::Ulp(3.0),
            Pow | Pown | Powr | Rootn => Accuracy::Ulp(5.0),
            _ => op.accuracy(scalar),
        },
        // OpenCL C has these for floats, and the SPIR-V environment for doubles too.
        Div => Accuracy::Ulp(3.0),
        Cbrt | Exp | Exp2 | Exp10 | Expm1 | Log | Log2 | Log10 | Log1p | Rsqrt | Sqrt => {
            Accuracy::Ulp(4.0)
        }
        _ => op.accuracy(scalar),
    }
}
