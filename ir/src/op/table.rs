//! The op table. Summaries call the operands `x`, `y` and `z`.

use super::{
    Accuracy::{self, *},
    Class, Form, OpInfo, Shape,
};

// Accuracies are for half, float and double.
const EXACT: [Accuracy; 3] = [Exact; 3];
const ROUNDED: [Accuracy; 3] = [Rounded; 3];
const LOOSE: [Accuracy; 3] = [Ulp(8192.0); 3];
const ANY: [Accuracy; 3] = [Unbounded; 3];

const fn ulps(half: f64, wider: f64) -> [Accuracy; 3] {
    [Ulp(half), Ulp(wider), Ulp(wider)]
}

macro_rules! ops {
    ($($op:ident $name:literal $class:ident [$($operand:ident),*] -> $result:ident,
        $form:ident, $accuracy:expr, $summary:literal;)*) => {
        /// An operation with no effect on memory. Most work component by component.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Op {
            $(#[doc = $summary] $op),*
        }

        static TABLE: &[OpInfo] = &[$(OpInfo {
            name: $name,
            class: Class::$class,
            operands: &[$(Shape::$operand),*],
            result: Shape::$result,
            form: Form::$form,
            summary: $summary,
            accuracy: $accuracy,
        }),*];

        impl Op {
            /// Every op, in the table's order.
            pub const ALL: &[Op] = &[$(Op::$op),*];

            /// The op's row of the table.
            pub fn info(self) -> &'static OpInfo {
                &TABLE[self as usize]
            }
        }
    };
}

ops! {
    // Arithmetic
    Add "add" Number [T, T] -> T, Primitive, ROUNDED, "`x + y`; integers wrap.";
    Sub "sub" Number [T, T] -> T, Primitive, ROUNDED, "`x - y`; integers wrap.";
    Mul "mul" Number [T, T] -> T, Primitive, ROUNDED, "`x * y`; integers wrap.";
    Neg "neg" Number [T] -> T, Primitive, EXACT, "`-x`; integers wrap.";
    AddNowrap "add_nowrap" Signed [T, T] -> T, Primitive, EXACT,
        "`x + y`; an overflow is a fault, and wraps.";
    SubNowrap "sub_nowrap" Signed [T, T] -> T, Primitive, EXACT,
        "`x - y`; an overflow is a fault, and wraps.";
    MulNowrap "mul_nowrap" Signed [T, T] -> T, Primitive, EXACT,
        "`x * y`; an overflow is a fault, and wraps.";
    NegNowrap "neg_nowrap" Signed [T] -> T, Primitive, EXACT,
        "`-x`; an overflow is a fault, and wraps.";
    Div "div" Number [T, T] -> T, Primitive, [Ulp(1.0), Ulp(2.5), Rounded],
        "`x / y`; for integers, `x / 0` is 0 and `MIN / -1` is `MIN`.";
    Rem "rem" Int [T, T] -> T, Primitive, EXACT, "`x % y`; `x % 0` is `x` and `MIN % -1` is 0.";
    Min "min" Number [T, T] -> T, Primitive, EXACT, "`y < x ? y : x`.";
    Max "max" Number [T, T] -> T, Primitive, EXACT, "`x < y ? y : x`.";
    MulHi "mul_hi" Int [T, T] -> T, Primitive, EXACT, "The high half of the full product.";

    // Bits
    And "and" Bits [T, T] -> T, Primitive, EXACT, "`x & y`.";
    Or "or" Bits [T, T] -> T, Primitive, EXACT, "`x | y`.";
    Xor "xor" Bits [T, T] -> T, Primitive, EXACT, "`x ^ y`.";
    Not "not" Bits [T] -> T, Primitive, EXACT, "Every bit inverted.";
    Shl "shl" Int [T, T] -> T, Primitive, EXACT, "`x << y`, with `y` modulo the width.";
    Shr "shr" Int [T, T] -> T, Primitive, EXACT,
        "`x >> y`, with `y` modulo the width; signed types keep their sign.";
    Rotate "rotate" Int [T, T] -> T, Primitive, EXACT, "`x` rotated left by `y` modulo the width.";
    Clz "clz" Int [T] -> T, Primitive, EXACT, "The count of leading zero bits.";
    Popcount "popcount" Int [T] -> T, Primitive, EXACT, "The count of set bits.";

    // Comparison and choice
    Eq "eq" Comparable [T, T] -> Truth, Primitive, EXACT, "`x == y`.";
    Ne "ne" Comparable [T, T] -> Truth, Primitive, EXACT,
        "`x != y`; the only comparison that holds for a NaN.";
    Lt "lt" Comparable [T, T] -> Truth, Primitive, EXACT, "`x < y`.";
    Le "le" Comparable [T, T] -> Truth, Primitive, EXACT, "`x <= y`.";
    Gt "gt" Comparable [T, T] -> Truth, Primitive, EXACT, "`x > y`.";
    Ge "ge" Comparable [T, T] -> Truth, Primitive, EXACT, "`x >= y`.";
    Choose "choose" Plain [Bool, T, T] -> T, Primitive, EXACT,
        "`x ? y : z`, with both already evaluated.";
    PtrDiff "ptr_diff" Pointer [T, T] -> I64, Primitive, EXACT,
        "`x - y` in elements, rounded toward zero.";

    // Floats, exactly
    Fabs "fabs" Float [T] -> T, Primitive, EXACT, "`x` with the sign bit clear.";
    Copysign "copysign" Float [T, T] -> T, Primitive, EXACT, "`x` with the sign bit of `y`.";
    Fmin "fmin" Float [T, T] -> T, Primitive, EXACT,
        "`y` if it is less than `x` or `x` is NaN, otherwise `x`.";
    Fmax "fmax" Float [T, T] -> T, Primitive, EXACT,
        "`y` if it is greater than `x` or `x` is NaN, otherwise `x`.";
    Sqrt "sqrt" Float [T] -> T, Primitive, [Ulp(1.5), Ulp(3.0), Rounded], "The square root.";
    Fma "fma" Float [T, T, T] -> T, Primitive, ROUNDED, "`x * y + z`, rounded once.";
    Floor "floor" Float [T] -> T, Primitive, ROUNDED, "The integer found by rounding down.";
    Ceil "ceil" Float [T] -> T, Primitive, ROUNDED, "The integer found by rounding up.";
    Trunc "trunc" Float [T] -> T, Primitive, ROUNDED, "The integer found by rounding toward zero.";
    Rint "rint" Float [T] -> T, Primitive, ROUNDED,
        "The integer found by rounding to nearest, ties to even.";

    // The work-item. Beyond the launch's dimensions, sizes and counts are 1, and the rest 0.
    WorkDim "work_dim" Fixed [] -> U32, Indexer, EXACT, "The number of dimensions of the launch.";
    GlobalId "global_id" Fixed [U32] -> U64, Indexer, EXACT,
        "The id in the launch, offset included, in one dimension.";
    LocalId "local_id" Fixed [U32] -> U64, Indexer, EXACT,
        "The id in the work-group, in one dimension.";
    GroupId "group_id" Fixed [U32] -> U64, Indexer, EXACT,
        "The id of the work-group, in one dimension.";
    GlobalSize "global_size" Fixed [U32] -> U64, Indexer, EXACT,
        "The number of work-items, in one dimension.";
    LocalSize "local_size" Fixed [U32] -> U64, Indexer, EXACT,
        "The size of this work-group, in one dimension.";
    NumGroups "num_groups" Fixed [U32] -> U64, Indexer, EXACT,
        "The number of work-groups, in one dimension.";
    GlobalOffset "global_offset" Fixed [U32] -> U64, Indexer, EXACT,
        "The first global id, in one dimension.";
    GlobalLinearId "global_linear_id" Fixed [] -> U64, Indexer, EXACT,
        "The place in the launch, from 0, with dimension 0 running fastest.";
    EnqueuedLocalSize "enqueued_local_size" Fixed [U32] -> U64, Indexer, EXACT,
        "The size of a full work-group, in one dimension.";
    SubGroupId "sub_group_id" Fixed [] -> U32, Indexer, EXACT,
        "The local linear id, divided by the launch's sub-group size.";
    SubGroupLocalId "sub_group_local_id" Fixed [] -> U32, Indexer, EXACT,
        "The remainder of that division.";
    SubGroupSize "sub_group_size" Fixed [] -> U32, Indexer, EXACT,
        "The number of work-items in this sub-group.";
    MaxSubGroupSize "max_sub_group_size" Fixed [] -> U32, Indexer, EXACT,
        "The launch's sub-group size.";
    NumSubGroups "num_sub_groups" Fixed [] -> U32, Indexer, EXACT,
        "The number of sub-groups in this work-group.";
    EnqueuedNumSubGroups "enqueued_num_sub_groups" Fixed [] -> U32, Indexer, EXACT,
        "The number of sub-groups in a full work-group.";
    LocalLinearId "local_linear_id" Fixed [] -> U64, Indexer, EXACT,
        "The place in the work-group, from 0, with dimension 0 running fastest.";

    // The math library
    Round "round" Float [T] -> T, Library, ROUNDED, "The nearest integer, ties away from zero.";
    Fdim "fdim" Float [T, T] -> T, Library, ROUNDED, "`x - y` if that is positive, otherwise +0.";
    Fmod "fmod" Float [T, T] -> T, Library, EXACT, "The remainder of `x / y` rounded toward zero.";
    Remainder "remainder" Float [T, T] -> T, Library, EXACT,
        "The remainder of `x / y` rounded to nearest even.";
    RemquoQuotient "remquo_quotient" Float [T, T] -> Ints, Library, EXACT,
        "The signed 7-bit quotient that `remquo` stores.";
    Fract "fract" Float [T] -> T, Library, ROUNDED, "`x - floor(x)`, kept below 1.";
    Modf "modf" Float [T] -> T, Library, EXACT,
        "The fraction that `modf` returns, with the sign of `x`.";
    Frexp "frexp" Float [T] -> T, Library, EXACT, "The mantissa that `frexp` returns.";
    FrexpExponent "frexp_exponent" Float [T] -> Ints, Library, EXACT,
        "The exponent that `frexp` stores.";
    Ldexp "ldexp" Float [T, Ints] -> T, Library, ROUNDED, "`x` times 2 to the power `y`.";
    Ilogb "ilogb" Float [T] -> Ints, Library, EXACT,
        "The exponent; `INT_MIN` for zero, `INT_MAX` for NaN and infinity.";
    Logb "logb" Float [T] -> T, Library, EXACT, "The exponent, as a float.";
    Nextafter "nextafter" Float [T, T] -> T, Library, EXACT, "The float after `x`, toward `y`.";
    Rsqrt "rsqrt" Float [T] -> T, Library, ulps(1.0, 2.0), "`1 / sqrt(x)`.";
    Cbrt "cbrt" Float [T] -> T, Library, ulps(2.0, 2.0), "The cube root.";
    Hypot "hypot" Float [T, T] -> T, Library, ulps(2.0, 4.0), "`sqrt(x * x + y * y)`.";
    Degrees "degrees" Float [T] -> T, Library, ulps(2.0, 2.0), "Radians as degrees.";
    Radians "radians" Float [T] -> T, Library, ulps(2.0, 2.0), "Degrees as radians.";
    Exp "exp" Float [T] -> T, Library, ulps(2.0, 3.0), "e to the power `x`.";
    Exp2 "exp2" Float [T] -> T, Library, ulps(2.0, 3.0), "2 to the power `x`.";
    Exp10 "exp10" Float [T] -> T, Library, ulps(2.0, 3.0), "10 to the power `x`.";
    Expm1 "expm1" Float [T] -> T, Library, ulps(2.0, 3.0), "`exp(x) - 1`.";
    Log "log" Float [T] -> T, Library, ulps(2.0, 3.0), "The natural logarithm.";
    Log2 "log2" Float [T] -> T, Library, ulps(2.0, 3.0), "The logarithm to base 2.";
    Log10 "log10" Float [T] -> T, Library, ulps(2.0, 3.0), "The logarithm to base 10.";
    Log1p "log1p" Float [T] -> T, Library, ulps(2.0, 2.0), "`log(1 + x)`.";
    Pow "pow" Float [T, T] -> T, Library, ulps(4.0, 16.0), "`x` to the power `y`.";
    Pown "pown" Float [T, Ints] -> T, Library, ulps(4.0, 16.0), "`x` to an integer power.";
    Powr "powr" Float [T, T] -> T, Library, ulps(4.0, 16.0), "`x` to the power `y`, for `x >= 0`.";
    Rootn "rootn" Float [T, Ints] -> T, Library, ulps(4.0, 16.0), "`x` to the power `1 / y`.";
    Sin "sin" Float [T] -> T, Library, ulps(2.0, 4.0), "The sine.";
    Cos "cos" Float [T] -> T, Library, ulps(2.0, 4.0), "The cosine.";
    Tan "tan" Float [T] -> T, Library, ulps(2.5, 5.0), "The tangent.";
    Sinpi "sinpi" Float [T] -> T, Library, ulps(2.0, 4.0), "`sin(π x)`.";
    Cospi "cospi" Float [T] -> T, Library, ulps(2.0, 4.0), "`cos(π x)`.";
    Tanpi "tanpi" Float [T] -> T, Library, ulps(2.0, 6.0), "`tan(π x)`.";
    Asin "asin" Float [T] -> T, Library, ulps(2.0, 4.0), "The inverse sine.";
    Acos "acos" Float [T] -> T, Library, ulps(2.0, 4.0), "The inverse cosine.";
    Atan "atan" Float [T] -> T, Library, ulps(2.0, 5.0), "The inverse tangent.";
    Asinpi "asinpi" Float [T] -> T, Library, ulps(2.0, 5.0), "`asin(x) / π`.";
    Acospi "acospi" Float [T] -> T, Library, ulps(2.0, 5.0), "`acos(x) / π`.";
    Atanpi "atanpi" Float [T] -> T, Library, ulps(2.0, 5.0), "`atan(x) / π`.";
    Sinh "sinh" Float [T] -> T, Library, ulps(2.0, 4.0), "The hyperbolic sine.";
    Cosh "cosh" Float [T] -> T, Library, ulps(2.0, 4.0), "The hyperbolic cosine.";
    Tanh "tanh" Float [T] -> T, Library, ulps(2.0, 5.0), "The hyperbolic tangent.";
    Asinh "asinh" Float [T] -> T, Library, ulps(2.0, 4.0), "The inverse hyperbolic sine.";
    Acosh "acosh" Float [T] -> T, Library, ulps(2.0, 4.0), "The inverse hyperbolic cosine.";
    Atanh "atanh" Float [T] -> T, Library, ulps(2.0, 5.0), "The inverse hyperbolic tangent.";
    Erf "erf" Float [T] -> T, Library, ulps(4.0, 16.0), "The error function.";
    Erfc "erfc" Float [T] -> T, Library, ulps(4.0, 16.0), "`1 - erf(x)`.";
    Tgamma "tgamma" Float [T] -> T, Library, ulps(4.0, 16.0), "The gamma function.";
    Atan2 "atan2" Float [T, T] -> T, Library, ulps(2.0, 6.0), "The angle of the point (`y`, `x`).";
    Atan2pi "atan2pi" Float [T, T] -> T, Library, ulps(2.0, 6.0), "`atan2(x, y) / π`.";
    Lgamma "lgamma" Float [T] -> T, Library, ANY,
        "The logarithm of the magnitude of the gamma function.";
    LgammaSign "lgamma_sign" Float [T] -> Ints, Library, EXACT, "The sign that `lgamma_r` stores.";

    // Integer compositions
    Abs "abs" Int [T] -> Unsigned, Composite, EXACT, "The magnitude.";
    AbsDiff "abs_diff" Int [T, T] -> Unsigned, Composite, EXACT,
        "The magnitude of `x - y`, with no overflow.";
    AddSat "add_sat" Int [T, T] -> T, Composite, EXACT, "`x + y`, clamped to the type.";
    SubSat "sub_sat" Int [T, T] -> T, Composite, EXACT, "`x - y`, clamped to the type.";
    Hadd "hadd" Int [T, T] -> T, Composite, EXACT, "`(x + y) >> 1`, with no overflow.";
    Rhadd "rhadd" Int [T, T] -> T, Composite, EXACT, "`(x + y + 1) >> 1`, with no overflow.";
    MadHi "mad_hi" Int [T, T, T] -> T, Composite, EXACT, "`mul_hi(x, y) + z`, wrapping.";
    MadSat "mad_sat" Int [T, T, T] -> T, Composite, EXACT, "`x * y + z`, clamped to the type.";
    Mul24 "mul24" Int32 [T, T] -> T, Composite, EXACT,
        "`x * y`, wrapping; portable only for 24-bit factors.";
    Mad24 "mad24" Int32 [T, T, T] -> T, Composite, EXACT, "`mul24(x, y) + z`, wrapping.";
    Ctz "ctz" Int [T] -> T, Composite, EXACT, "The count of trailing zero bits.";
    BitReverse "bit_reverse" Int [T] -> T, Composite, EXACT, "The bits in the opposite order.";
    BitfieldInsert "bitfield_insert" Int [T, T, U32, U32] -> T, Composite, EXACT,
        "`x` with the low bits of `y` at bit `z`; the last operand counts them.";
    BitfieldExtractSigned "bitfield_extract_signed" Int [T, U32, U32] -> Signed, Composite, EXACT,
        "The `z` bits of `x` from bit `y` up, with their sign.";
    BitfieldExtractUnsigned "bitfield_extract_unsigned" Int [T, U32, U32] -> Unsigned, Composite, EXACT,
        "The `z` bits of `x` from bit `y` up.";
    DotBytes "dot_bytes" Bytes4 [T, T] -> Word, Composite, EXACT,
        "The sum of the components' products.";
    DotMixedBytes "dot_mixed_bytes" SignedBytes4 [T, Unsigned] -> Word, Composite, EXACT,
        "The sum of the components' products.";
    Upsample "upsample" NarrowInt [T, Unsigned] -> Wide, Composite, EXACT,
        "`x` as the high half and `y` as the low.";

    // Relational compositions
    Isnan "isnan" Float [T] -> Truth, Composite, EXACT, "Whether `x` is NaN.";
    Isinf "isinf" Float [T] -> Truth, Composite, EXACT, "Whether `x` is infinite.";
    Isfinite "isfinite" Float [T] -> Truth, Composite, EXACT,
        "Whether `x` is neither NaN nor infinite.";
    Isnormal "isnormal" Float [T] -> Truth, Composite, EXACT,
        "Whether `x` is finite, and neither zero nor subnormal.";
    Signbit "signbit" Float [T] -> Truth, Composite, EXACT, "Whether `x` has its sign bit set.";
    Islessgreater "islessgreater" Float [T, T] -> Truth, Composite, EXACT, "`x < y || x > y`.";
    Isordered "isordered" Float [T, T] -> Truth, Composite, EXACT, "Whether neither is NaN.";
    Isunordered "isunordered" Float [T, T] -> Truth, Composite, EXACT, "Whether either is NaN.";
    Any "any" Signed [T] -> Bool, Composite, EXACT, "Whether any component is negative.";
    All "all" Signed [T] -> Bool, Composite, EXACT, "Whether every component is negative.";
    Bitselect "bitselect" Number [T, T, T] -> T, Composite, EXACT,
        "Each bit from `y` where `z` has it set, otherwise from `x`.";
    Select "select" Number [T, T, Signed] -> T, Composite, EXACT,
        "`y` where a scalar `z` is not zero, or a component of `z` is negative; otherwise `x`.";

    // Float compositions
    Mad "mad" Float [T, T, T] -> T, Composite, [Unbounded, FusedOrNot, Unbounded],
        "`x * y + z`, rounded twice.";
    Clamp "clamp" Number [T, T, T] -> T, Composite, EXACT,
        "`min(max(x, y), z)`; for floats, by `fmin` and `fmax`.";
    Maxmag "maxmag" Float [T, T] -> T, Composite, EXACT,
        "The operand of greater magnitude, or else `fmax`.";
    Minmag "minmag" Float [T, T] -> T, Composite, EXACT,
        "The operand of lesser magnitude, or else `fmin`.";
    Mix "mix" Float [T, T, T] -> T, Composite, [Unbounded, Absolute(1e-3), Unbounded],
        "`x + (y - x) * z`.";
    Step "step" Float [T, T] -> T, Composite, EXACT, "0 if `y < x`, otherwise 1.";
    Smoothstep "smoothstep" Float [T, T, T] -> T, Composite, [Unbounded, Absolute(1e-5), Unbounded],
        "Hermite interpolation of `z` between the edges `x` and `y`.";
    Sign "sign" Float [T] -> T, Composite, EXACT,
        "±1 by the sign of `x`; zeros are kept, and NaN gives 0.";
    Nan "nan" FloatBits [T] -> Floats, Composite, EXACT, "A quiet NaN.";
    Dot "dot" Point [T, T] -> Component, Composite, [Products; 3],
        "The sum of the components' products, from the first component on.";
    Cross "cross" Point3 [T, T] -> T, Composite, [Products; 3],
        "The cross product; a fourth component is 0.";
    Length "length" Point [T] -> Component, Composite,
        [UlpByComponents(0.25, 0.5), UlpByComponents(2.75, 0.5), UlpByComponents(5.5, 1.0)],
        "The Euclidean length, with no overflow on the way.";
    Distance "distance" Point [T, T] -> Component, Composite,
        [UlpByComponents(0.0, 2.0), UlpByComponents(2.5, 2.0), UlpByComponents(5.5, 2.0)],
        "`length(x - y)`.";
    Normalize "normalize" Point [T] -> T, Composite,
        [UlpByComponents(1.0, 1.0), UlpByComponents(2.0, 1.0), UlpByComponents(4.5, 1.0)],
        "`x` at length 1; a zero vector is kept.";

    // Forms that let a device be less accurate. Here they are the accurate function.
    FastLength "fast_length" SinglePoint [T] -> Component, Composite, [UlpByComponents(8191.5, 1.0); 3],
        "`length`.";
    FastDistance "fast_distance" SinglePoint [T, T] -> Component, Composite,
        [UlpByComponents(8191.5, 2.0); 3],
        "`distance`.";
    FastNormalize "fast_normalize" SinglePoint [T] -> T, Composite, [UlpByComponents(8192.0, 1.0); 3],
        "`normalize`.";
    HalfCos "half_cos" Single [T] -> T, Composite, LOOSE, "`cos`.";
    HalfSin "half_sin" Single [T] -> T, Composite, LOOSE, "`sin`.";
    HalfTan "half_tan" Single [T] -> T, Composite, LOOSE, "`tan`.";
    HalfExp "half_exp" Single [T] -> T, Composite, LOOSE, "`exp`.";
    HalfExp2 "half_exp2" Single [T] -> T, Composite, LOOSE, "`exp2`.";
    HalfExp10 "half_exp10" Single [T] -> T, Composite, LOOSE, "`exp10`.";
    HalfLog "half_log" Single [T] -> T, Composite, LOOSE, "`log`.";
    HalfLog2 "half_log2" Single [T] -> T, Composite, LOOSE, "`log2`.";
    HalfLog10 "half_log10" Single [T] -> T, Composite, LOOSE, "`log10`.";
    HalfPowr "half_powr" Single [T, T] -> T, Composite, LOOSE, "`powr`.";
    HalfDivide "half_divide" Single [T, T] -> T, Composite, LOOSE, "`x / y`.";
    HalfRecip "half_recip" Single [T] -> T, Composite, LOOSE, "`1 / x`.";
    HalfSqrt "half_sqrt" Single [T] -> T, Composite, LOOSE, "`sqrt`.";
    HalfRsqrt "half_rsqrt" Single [T] -> T, Composite, LOOSE, "`rsqrt`.";
    NativeCos "native_cos" Single [T] -> T, Composite, ANY, "`cos`.";
    NativeSin "native_sin" Single [T] -> T, Composite, ANY, "`sin`.";
    NativeTan "native_tan" Single [T] -> T, Composite, ANY, "`tan`.";
    NativeExp "native_exp" Single [T] -> T, Composite, ANY, "`exp`.";
    NativeExp2 "native_exp2" Single [T] -> T, Composite, ANY, "`exp2`.";
    NativeExp10 "native_exp10" Single [T] -> T, Composite, ANY, "`exp10`.";
    NativeLog "native_log" Single [T] -> T, Composite, ANY, "`log`.";
    NativeLog2 "native_log2" Single [T] -> T, Composite, ANY, "`log2`.";
    NativeLog10 "native_log10" Single [T] -> T, Composite, ANY, "`log10`.";
    NativePowr "native_powr" Single [T, T] -> T, Composite, ANY, "`powr`.";
    NativeDivide "native_divide" Single [T, T] -> T, Composite, ANY, "`x / y`.";
    NativeRecip "native_recip" Single [T] -> T, Composite, ANY, "`1 / x`.";
    NativeSqrt "native_sqrt" Single [T] -> T, Composite, ANY, "`sqrt`.";
    NativeRsqrt "native_rsqrt" Single [T] -> T, Composite, ANY, "`rsqrt`.";
}
