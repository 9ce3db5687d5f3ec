//! The kinds of error bound in the OpenCL specification.

/// How far a conforming device's result may lie from the true one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accuracy {
    /// The true result is representable, and nothing else will do.
    Exact,
    /// Correctly rounded.
    Rounded,
    /// Within this many units in the last place.
    Ulp(f64),
    /// Within the first number of ulps, plus the second for each component of the operand.
    UlpByComponents(f64, f64),
    /// Within this absolute distance.
    Absolute(f64),
    /// Within k·m²·ε, where m is the largest operand magnitude and k counts the multiplications
    /// and additions behind one component of the result.
    Products,
    /// Fused, or a rounded product and then a rounded sum.
    FusedOrNot,
    /// Up to the implementation.
    Unbounded,
}
