//! Numbers for constants and inputs, with the edges of each type among them.

use refkern_case::Number;
use refkern_ir::Scalar;

use super::{Choices, Generator, Group, text, types::Num};

/// The bits of an integer.
pub fn integer(choices: &mut Choices, component: Scalar) -> u64 {
    let top = 1u64 << (component.bits() - 1);
    let bits = match choices.below(10) {
        0..=2 => choices.between(1, 20).into(),
        3 => u64::from(choices.below(10)).wrapping_neg(),
        4 => choices.pick(&[0, top, top - 1, top + 1, u64::MAX]),
        5 => (1u64 << choices.below(component.bits())).wrapping_sub(choices.below(2).into()),
        6 => choices.below(256).into(),
        _ => choices.word(),
    };
    bits & component.mask()
}

/// A number that `component` holds exactly.
pub fn float(choices: &mut Choices, component: Scalar, edge_percent: u32) -> f64 {
    let (digits, max_exponent) = match component {
        Scalar::F16 => (11, 15),
        Scalar::F32 => (24, 127),
        _ => (53, 1023),
    };
    let power = |exponent: i32| f64::from_bits(((1023 + exponent) as u64) << 52);
    let (epsilon, least) = (power(1 - digits), power(1 - max_exponent));
    let magnitude = if choices.chance(edge_percent) {
        let whole = power(choices.pick(&[7, 8, 15, 16, 31, 32, 63, 64, digits]).min(max_exponent));
        choices.pick(&[
            0.0,
            0.0,
            f64::INFINITY,
            f64::NAN,
            least,
            least * epsilon,
            least * (1.0 - epsilon),
            power(max_exponent) * (2.0 - epsilon),
            1.0 + epsilon,
            1.0 - epsilon / 2.0,
            0.5 - epsilon / 4.0,
            whole,
            whole * (1.0 - epsilon / 2.0),
        ])
    } else if choices.chance(50) {
        (choices.word() >> (64 - digits)) as f64 * epsilon * power(choices.below(5) as i32 - 1)
    } else {
        f64::from(choices.between(1, 32)) / 4.0
    };
    if !magnitude.is_nan() && choices.chance(40) { -magnitude } else { magnitude }
}

impl Generator<'_> {
    fn edge_percent(&self) -> u32 {
        if self.has(Group::FloatEdges) { 12 } else { 0 }
    }

    /// The bits of `len` elements.
    pub fn data(&mut self, component: Scalar, len: u32) -> Vec<u64> {
        let (mut choices, edges) = (self.choices.fork(), self.edge_percent());
        let element = |_| match component.is_float() {
            true => {
                Number::Float(float(&mut choices, component, edges)).to_bits(component).unwrap_or(0)
            }
            false => integer(&mut choices, component),
        };
        (0..len).map(element).collect()
    }

    pub fn literal(&mut self, ty: Num) -> String {
        let count = if ty.components <= 4 && self.choices.chance(60) { ty.components } else { 1 };
        let edges = self.edge_percent() * 2;
        let components = (0..count).map(|_| match ty.is_float() {
            true => text::float(ty.component, float(&mut self.choices, ty.component, edges)),
            false => text::integer(ty.component, integer(&mut self.choices, ty.component) as i64),
        });
        text::splat(ty, Vec::from_iter(components).join(", "))
    }
}
