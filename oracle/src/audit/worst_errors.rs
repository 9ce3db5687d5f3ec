//! The worst error over each stretch of the first operand.

use refkern_ir::Scalar;

use super::{
    Outcome,
    number::{least_normal, magnitude, sign_bit},
};

/// Stretches on each side of 1.
const SIDE: usize = 80;
const STRETCHES: usize = 2 * SIDE;

/// Stretches are narrow near ±1 and widen with the square of their distance from it, so that one
/// picture shows both the usual range and the whole type.
#[derive(Clone, Debug)]
pub struct WorstErrors {
    scalar: Scalar,
    /// For positive inputs, and for negative ones.
    worst: [Vec<Option<f64>>; 2],
}

impl WorstErrors {
    /// Those of a finished audit, for the command's plot.
    pub fn of(outcome: &Outcome) -> &WorstErrors {
        &outcome.worst_errors
    }

    pub(super) fn new(scalar: Scalar) -> WorstErrors {
        WorstErrors { scalar, worst: [vec![None; STRETCHES], vec![None; STRETCHES]] }
    }

    pub(super) fn add(&mut self, input: u64, ulps: f64) {
        // Magnitude bits are nearly a logarithm, and 1 lies in their middle.
        let middle = (sign_bit(self.scalar) / 2 - least_normal(self.scalar)) as i64;
        let distance = (magnitude(self.scalar, input) as i64 - middle) as f64 / middle as f64;
        let position = distance.abs().sqrt().copysign(distance);
        let stretch = (((position + 1.0) * SIDE as f64) as usize).min(STRETCHES - 1);
        let worst = &mut self.worst[usize::from(input & sign_bit(self.scalar) != 0)][stretch];
        *worst = Some(worst.map_or(ulps, |worst| worst.max(ulps)));
    }

    pub(super) fn merge(&mut self, other: &WorstErrors) {
        for (worst, &ulps) in self.worst.iter_mut().flatten().zip(other.worst.iter().flatten()) {
            if ulps > *worst {
                *worst = ulps;
            }
        }
    }

    /// Each stretch's position, between -1 and 1, and its worst error.
    pub fn points(&self, negative: bool) -> impl Iterator<Item = (f64, f64)> {
        let position = |stretch| (stretch as f64 + 0.5) / SIDE as f64 - 1.0;
        let stretches = self.worst[usize::from(negative)].iter().enumerate();
        stretches.filter_map(move |(stretch, &ulps)| Some((position(stretch), ulps?)))
    }

    /// The base-2 logarithm of the input's magnitude at a position.
    pub fn exponent_at(&self, position: f64) -> f64 {
        let bias = sign_bit(self.scalar) / 2 / least_normal(self.scalar) - 1;
        position * position.abs() * bias as f64
    }
}
