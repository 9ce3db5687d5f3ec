//! The liberties of composite ops, which the specification bounds as wholes.

use refkern::ir::{Op, Scalar};

use super::{
    bounds::{self, Bound},
    liberty::Dice,
    number::{Component, decode, encode, integer, strict, ulp},
};

impl Dice {
    /// Changes `result`, which is what the op's expansion gave strictly.
    pub fn composite(
        &mut self,
        op: Op,
        scalar: Scalar,
        operands: &[&[Component]],
        result: &mut [Component],
    ) {
        use Op::*;
        let is_geometric = matches!(op, Dot | Cross | Length | Distance | Normalize)
            || op.name().starts_with("fast_");
        let is_loose = is_geometric || matches!(op, Mad | Mix | Smoothstep);
        if is_loose && self.habits.is_embedded {
            return result.iter_mut().for_each(|component| *component = self.any(scalar).into());
        }
        if is_geometric {
            let numbers = |components: &&[Component]| {
                components.iter().map(|l| decode(scalar, l.bits)).collect()
            };
            let points: Vec<Vec<f64>> = operands.iter().map(numbers).collect();
            return self.geometric(op, scalar, points, result);
        }
        for (at, component) in result.iter_mut().enumerate() {
            let bits: Vec<u64> =
                operands.iter().map(|components| components[at % components.len()].bits).collect();
            let other = match scalar.is_float() {
                true => self.of_floats(op, scalar, &bits),
                false => is_undefined(op, scalar, &bits).then(|| self.any(scalar)),
            };
            *component = other.unwrap_or(component.bits).into();
        }
    }

    fn of_floats(&mut self, op: Op, scalar: Scalar, bits: &[u64]) -> Option<u64> {
        if let Some((form @ ("half" | "native"), name)) = op.name().split_once('_') {
            return Some(self.loose(form == "native", name, bits));
        }
        let bits: Vec<u64> = bits.iter().map(|&bits| self.flush(scalar, bits)).collect();
        let [x, y, z] = [0, 1, 2].map(|at| bits.get(at).map_or(0.0, |&bits| decode(scalar, bits)));
        let mut apply = |op, operands: &[u64]| {
            self.apply(op, scalar, &operands.iter().map(|&bits| bits.into()).collect::<Vec<_>>())
                .bits
        };
        match op {
            Op::Clamp if y > z => Some(self.any(scalar)),
            Op::Clamp => {
                let raised = apply(Op::Fmax, &bits[..2]);
                Some(apply(Op::Fmin, &[raised, bits[2]]))
            }
            Op::Maxmag | Op::Minmag if x.abs() == y.abs() => {
                Some(apply(if op == Op::Maxmag { Op::Fmax } else { Op::Fmin }, &bits))
            }
            Op::Step => Some(encode(scalar, if y < x { 0.0 } else { 1.0 })),
            Op::Sign if x == 0.0 => Some(bits[0]),
            Op::Mad if scalar == Scalar::F32 => {
                let product = apply(Op::Mul, &bits[..2]);
                let both = [apply(Op::Fma, &bits), apply(Op::Add, &[product, bits[2]])];
                Some(both[self.rng.usize(..2)])
            }
            Op::Mad => Some(self.any(scalar)),
            Op::Mix if scalar == Scalar::F32 && (0.0..=1.0).contains(&z) => {
                // With larger numbers a double is too coarse to stand for the truth.
                let is_modest = x.abs() < 1e6 && y.abs() < 1e6;
                is_modest.then(|| self.within(scalar, x + (y - x) * z, 0.999e-3))?
            }
            Op::Smoothstep if scalar == Scalar::F32 && x < y && !z.is_nan() => {
                let t = ((z - x) / (y - x)).clamp(0.0, 1.0);
                self.within(scalar, t * t * (3.0 - 2.0 * t), 1e-5)
            }
            Op::Mix | Op::Smoothstep => Some(self.any(scalar)),
            _ => None,
        }
    }

    /// A `half_` or `native_` function.
    fn loose(&mut self, is_native: bool, name: &str, bits: &[u64]) -> u64 {
        let scalar = Scalar::F32;
        let (op, operands) = match name {
            "recip" => (Op::Div, vec![encode(scalar, 1.0), bits[0]]),
            "divide" => (Op::Div, bits.to_vec()),
            _ => (Op::from_name(name).unwrap(), bits.to_vec()),
        };
        let is_trigonometric = matches!(op, Op::Sin | Op::Cos | Op::Tan);
        let bound = match is_native {
            true => self.habits.native_ulps.map_or(Bound::Any, Bound::Ulps),
            false if is_trigonometric && decode(scalar, bits[0]).abs() > 65536.0 => Bound::Any,
            false => Bound::Ulps(8192.0),
        };
        // The `half_` functions may flush on any device.
        let flushes = self.habits.flushes;
        self.habits.flushes[1] |= !is_native;
        let operands: Vec<u64> = operands.iter().map(|&bits| self.flush(scalar, bits)).collect();
        let result = self.err(op, scalar, &operands, bound);
        let result = self.flush_result(op, scalar, &operands, result);
        self.habits.flushes = flushes;
        result
    }

    fn geometric(
        &mut self,
        op: Op,
        scalar: Scalar,
        mut points: Vec<Vec<f64>>,
        result: &mut [Component],
    ) {
        for number in points.iter_mut().flatten() {
            *number = decode(scalar, self.flush(scalar, encode(scalar, *number)));
        }
        // Within this range, plain arithmetic on doubles can stand for the truth.
        let is_fast = op.name().starts_with("fast_");
        let range = if is_fast { 1e-15..1e15 } else { 1e-100..1e100 };
        if !points.iter().flatten().all(|n| *n == 0.0 || range.contains(&n.abs())) {
            return;
        }
        let (x, y) = (&points[0], &points[points.len() - 1]);
        let length = |point: &[f64]| point.iter().map(|n| n * n).sum::<f64>().sqrt();
        let truths: Vec<f64> = match op {
            Op::Dot => vec![x.iter().zip(y).map(|(x, y)| x * y).sum()],
            Op::Cross => [(1, 2), (2, 0), (0, 1)].map(|(i, j)| x[i] * y[j] - x[j] * y[i]).into(),
            Op::Length | Op::FastLength => vec![length(x)],
            Op::Normalize | Op::FastNormalize => x.iter().map(|n| n / length(x)).collect(),
            _ => vec![length(&x.iter().zip(y).map(|(x, y)| x - y).collect::<Vec<_>>())],
        };
        let largest = points.iter().flatten().fold(0.0, |largest: f64, n| largest.max(n.abs()));
        let epsilon = ulp(if scalar == Scalar::F16 { scalar } else { Scalar::F32 }, 1.5);
        for (component, truth) in result.iter_mut().zip(truths) {
            let tolerance = match op {
                Op::Dot => largest * largest * (2 * x.len() - 1) as f64 * epsilon,
                Op::Cross => largest * largest * 3.0 * epsilon,
                _ if truth == 0.0 => 0.0,
                _ => {
                    let own_error = if scalar == Scalar::F64 { 5.5 } else { 0.0 };
                    (bounds::geometric(op, scalar, x.len()) - own_error) * ulp(scalar, truth)
                }
            };
            if tolerance > 0.0 && decode(scalar, component.bits).is_finite() {
                *component = self.within(scalar, truth, tolerance).unwrap_or(component.bits).into();
            }
        }
    }
}

fn is_undefined(op: Op, scalar: Scalar, bits: &[u64]) -> bool {
    let range = if scalar.is_signed() { -(1 << 23)..1 << 23 } else { 0..1 << 24 };
    match op {
        Op::Mul24 | Op::Mad24 => !bits[..2].iter().all(|&n| range.contains(&integer(scalar, n))),
        Op::Clamp => strict(Op::Max, scalar, &bits[1..]) != bits[2],
        _ => false,
    }
}
