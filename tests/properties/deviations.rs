//! Where real devices are known to break the specification. Each entry excuses one sort of wrong
//! result of one function on one driver, and has a probe with which `excuses.rs` must still see it.
#![allow(dead_code, reason = "the properties and the differential tests each use a part")]

use refkern::ir::Op::{self, *};

use crate::engines::Engine;

// The start of a platform's name and driver version.
const POCL: &str = "Portable Computing Language";
const POCL_3: &str = "Portable Computing Language 3";
const INTEL: &str = "Intel(R) OpenCL";
/// The same runtime, which has other built-ins for a CPU without AVX-512.
const INTEL_AVX2: &str = "Intel(R) OpenCL without AVX-512";
const NVIDIA: &str = "NVIDIA";

/// Recognises a fault from the operands, the right result and the device's.
pub type Fault = fn(&[f64], f64, f64) -> bool;

/// An expression of the `float`s `x` and `y`, and of `z`, the same as `x` in a `double`.
pub type Probe = &'static str;

pub const OF_OPS: &[(&str, Op, Probe, Fault)] = &[
    (POCL, Cospi, "cospi(x)", wrongly_signed_zero),
    (POCL, Sinpi, "sinpi(x)", wrongly_signed_zero),
    (POCL, Tanpi, "tanpi(x)", wrongly_signed_zero),
    (POCL, Atanpi, "atanpi(z)", wrongly_signed_zero),
    (POCL, Fract, "fract(x, &y)", wrongly_signed_zero),
    (POCL, Tanh, "tanh(x)", |x, _, got| {
        x[0].is_infinite() && got.abs() == f64::from(1f32.next_down())
    }),
    (POCL, LgammaSign, LGAMMA_SIGN, sign_at_a_pole),
    (POCL_3, GlobalSize, "get_global_size(convert_uint_sat(x))", zero_for_a_missing_dimension),
    (POCL_3, LocalSize, "get_local_size(convert_uint_sat(x))", zero_for_a_missing_dimension),
    (POCL_3, NumGroups, "get_num_groups(convert_uint_sat(x))", zero_for_a_missing_dimension),
    (INTEL, LgammaSign, LGAMMA_SIGN, sign_at_a_pole),
    (INTEL_AVX2, Pown, "pown(x, convert_int_sat(y))", |x, _, got| {
        x[1] == 0.0 && got == f64::from(1f32.next_up())
    }),
    (INTEL, MadSat, MAD_SAT, saturates_wrongly),
    (NVIDIA, Fract, "fract(x, &y)", wrongly_signed_zero),
    (NVIDIA, Tanpi, "tanpi(x)", wrongly_signed_zero),
    (NVIDIA, LgammaSign, LGAMMA_SIGN, |_, wanted, got| got == f64::from(wanted <= 0.0)),
    (NVIDIA, GlobalId, "get_global_id(1)", sign_extended),
    (NVIDIA, GlobalOffset, "get_global_offset(1)", sign_extended),
];

const LGAMMA_SIGN: Probe = "({ int sign; lgamma_r(x, &sign); sign; })";
const MAD_SAT: Probe =
    "mad_sat((uint4)convert_uint_sat(x), (uint4)convert_uint_sat(y), (uint4)0).x";

/// Faults of single overloads, by the starts of the function's name and of its first operand's type.
pub const OF_OVERLOADS: &[(&str, &str, &str, Probe, Fault)] = &[
    (INTEL, "convert_uint", "half", "convert_uint_sat((half)x)", nan_is_not_zero),
    (INTEL, "convert_uint", "float", "convert_uint_sat(x)", nan_is_not_zero),
    (INTEL, "length(", "half", "length((half)x)", infinite_or_negated),
    (INTEL, "distance(", "half", "distance((half)x, (half)y)", infinite_or_negated),
    (INTEL, "normalize(", "half", "normalize((half)x)", |_, wanted, got| {
        got == 0.0 || got == -wanted
    }),
];

/// Recognises a call from its code and its operands' types.
type Call = fn(&str, &[String]) -> bool;

/// Calls that a device declares, but fails to link.
pub const UNLINKED: &[(&str, Probe, Call)] = &[
    (INTEL, "shuffle((half4)(x, y, 1, 2), (ushort4)get_global_id(0)).x", |code, types| {
        code.contains("= shuffle") && is_half_vector(&types[0])
    }),
    (INTEL, "ldexp((half4)x, convert_int_sat(y)).x", |code, types| {
        code.contains("= ldexp") && is_half_vector(&types[0]) && types[1] == "int"
    }),
    (INTEL, "dot((half)x, (half)y)", |code, types| code.contains("= dot(") && types[0] == "half"),
];

fn is_half_vector(ty: &str) -> bool {
    ty.starts_with("half") && ty != "half"
}

fn saturates_wrongly(_: &[f64], wanted: f64, got: f64) -> bool {
    let is_limit = |x: f64| [31, 32, 63, 64].iter().any(|&n| (x.abs() - 2f64.powi(n)).abs() <= 1.0);
    is_limit(wanted) || is_limit(got)
}

fn infinite_or_negated(_: &[f64], wanted: f64, got: f64) -> bool {
    got.is_infinite() || got == -wanted
}

fn wrongly_signed_zero(_: &[f64], wanted: f64, got: f64) -> bool {
    wanted == 0.0 && got == 0.0
}

fn sign_at_a_pole(_: &[f64], wanted: f64, got: f64) -> bool {
    wanted == 0.0 && got.abs() == 1.0
}

fn zero_for_a_missing_dimension(dimension: &[f64], _: f64, got: f64) -> bool {
    dimension[0] > 2.0 && got == 0.0
}

fn nan_is_not_zero(x: &[f64], _: f64, got: f64) -> bool {
    x[0].is_nan() && [1 << 31, u32::MAX].map(f64::from).contains(&got)
}

/// The driver keeps the number in 32 signed bits.
fn sign_extended(_: &[f64], wanted: f64, got: f64) -> bool {
    wanted >= 2f64.powi(31) && got == wanted as u64 as i32 as u64 as f64
}

fn has_avx512() -> bool {
    std::fs::read_to_string("/proc/cpuinfo").is_ok_and(|text| text.contains("avx512f"))
}

pub fn is_on(engine: &Engine, driver: &str) -> bool {
    if driver == INTEL_AVX2 {
        return is_on(engine, INTEL) && !has_avx512();
    }
    let info = engine.device.info();
    format!("{} {}", info.platform, info.driver).starts_with(driver)
}

pub fn is_known(engine: &Engine, op: Op, operands: &[f64], wanted: f64, got: f64) -> bool {
    OF_OPS.iter().any(|&(driver, faulty, _, is_fault)| {
        faulty == op && is_on(engine, driver) && is_fault(operands, wanted, got)
    })
}

pub fn is_known_of_call(
    engine: &Engine,
    (code, ty): (&str, &str),
    operands: &[f64],
    wanted: f64,
    got: f64,
) -> bool {
    OF_OVERLOADS.iter().any(|&(driver, function, faulty, _, is_fault)| {
        is_on(engine, driver)
            && code.contains(&format!("= {function}"))
            && ty.starts_with(faulty)
            && is_fault(operands, wanted, got)
    })
}

pub fn cannot_link(engine: &Engine, code: &str, types: &[String]) -> bool {
    UNLINKED.iter().any(|&(driver, _, is_call)| is_on(engine, driver) && is_call(code, types))
}
