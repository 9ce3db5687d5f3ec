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
    (POCL, &[Tanh], |x, _, got| x[0].is_infinite() && got.abs() == 1f32.next_down().into()),
    (POCL, &[LgammaSign], sign_at_a_pole),
    (POCL, &[GlobalSize, LocalSize, NumGroups], |dimension, _, got| {
        dimension[0] > 2.0 && got == 0.0
    }),
    (INTEL, &[LgammaSign], sign_at_a_pole),
    (INTEL, &[Pown], |x, _, got| x[1] == 0.0 && got == 1f32.next_up().into()),
    (NVIDIA, &[Fract], wrongly_signed_zero),
];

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
