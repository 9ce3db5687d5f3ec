//! Where real devices are known to break the specification. Each entry excuses one sort of wrong
//! result on one platform, and no more.

use refkern::ir::Op::{self, *};

use crate::engines::Engine;

const POCL: &str = "Portable Computing Language";
const INTEL: &str = "Intel(R) OpenCL";
const NVIDIA: &str = "NVIDIA";

/// Recognises a fault from the operands, the right result and the device's.
type Fault = fn(&[f64], f64, f64) -> bool;

/// Part of the platform's name, the ops, and their fault.
const KNOWN_DEVIATIONS: &[(&str, &[Op], Fault)] = &[
    (POCL, &[Cospi, Sinpi, Tanpi, Atanpi, Fract], wrongly_signed_zero),
    (POCL, &[Tanh], |x, _, got| x[0].is_infinite() && got.abs() == f64::from(1f32.next_down())),
    (POCL, &[LgammaSign], sign_at_a_pole),
    (POCL, &[GlobalSize, LocalSize, NumGroups], |dimension, _, got| {
        dimension[0] > 2.0 && got == 0.0
    }),
    (INTEL, &[LgammaSign], sign_at_a_pole),
    (INTEL, &[Pown], |x, _, got| x[1] == 0.0 && got == f64::from(1f32.next_up())),
    (INTEL, &[MadSat], saturates_wrongly),
    (NVIDIA, &[Fract, Tanpi], wrongly_signed_zero),
    (NVIDIA, &[LgammaSign], |_, wanted, got| got == f64::from(wanted <= 0.0)),
    // It keeps global ids and offsets in signed 32-bit numbers.
    (NVIDIA, &[GlobalId, GlobalOffset], |_, wanted, got| {
        wanted >= 2f64.powi(31) && got == wanted as u64 as i32 as u64 as f64
    }),
];

/// Faults of single overloads: part of the platform's name, the starts of the function's name and
/// of its first operand's type, and the fault.
const KNOWN_OVERLOAD_DEVIATIONS: &[(&str, &str, &[&str], Fault)] = &[
    (INTEL, "convert_uint", &["half", "float"], |x, _, got| x[0].is_nan() && got == 2f64.powi(31)),
    (INTEL, "length(", &["half"], infinite_or_negated),
    (INTEL, "distance(", &["half"], infinite_or_negated),
    (INTEL, "normalize(", &["half"], |_, wanted, got| got == 0.0 || got == -wanted),
    // It joins the halves of different components.
    (INTEL, "shuffle(", &["long4", "ulong4", "double4"], |_, _, _| true),
];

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

pub fn is_known(engine: &Engine, op: Op, operands: &[f64], wanted: f64, got: f64) -> bool {
    KNOWN_DEVIATIONS.iter().any(|(platform, ops, is_fault)| {
        let is_there = engine.device.info().platform.contains(platform);
        is_there && ops.contains(&op) && is_fault(operands, wanted, got)
    })
}

#[allow(dead_code, reason = "only the differential tests call built-ins by name")]
pub fn is_known_of_call(
    engine: &Engine,
    (code, ty): (&str, &str),
    operands: &[f64],
    wanted: f64,
    got: f64,
) -> bool {
    KNOWN_OVERLOAD_DEVIATIONS.iter().any(|(platform, function, types, is_fault)| {
        engine.device.info().platform.contains(platform)
            && code.contains(&format!("= {function}"))
            && types.iter().any(|start| ty.starts_with(start))
            && is_fault(operands, wanted, got)
    })
}

/// Whether the device declares this call, with operands of these types, but fails to link it.
#[allow(dead_code, reason = "only the differential tests call built-ins by name")]
pub fn cannot_link(engine: &Engine, code: &str, types: &[String]) -> bool {
    let is_there = engine.device.info().platform.contains(INTEL);
    let is_half_vector = types[0].starts_with("half") && types[0] != "half";
    let is_missing = code.contains("= shuffle") || code.contains("= ldexp") && types[1] == "int";
    is_there && (is_half_vector && is_missing || types[0] == "half" && code.contains("= dot("))
}
