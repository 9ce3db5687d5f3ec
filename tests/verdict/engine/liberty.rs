//! The liberties of primitive ops, library functions and conversions, one component at a time.

use fastrand::Rng;
use refkern::{
    ir::{Conversion, Op, Rounding, Scalar, Shape},
    math::convert,
};

use super::{
    Habits,
    bounds::{self, Bound},
    number::{
        Component, Origin, arithmetic, compare, decode, encode, integer, is_subnormal, round,
        sign_bit, strict, ulp,
    },
};

pub struct Dice {
    pub rng: Rng,
    pub habits: Habits,
}

impl Dice {
    /// Any bits, with the extremes more often than by chance.
    pub fn any(&mut self, scalar: Scalar) -> u64 {
        let sign = sign_bit(scalar);
        let choices = [0, u64::MAX, sign, sign - 1, self.rng.u64(..), self.rng.u64(..)];
        choices[self.rng.usize(..choices.len())] & scalar.mask()
    }

    pub fn zero(&mut self, scalar: Scalar) -> u64 {
        sign_bit(scalar) * self.rng.u64(..2)
    }

    pub fn flushes(&self, scalar: Scalar) -> bool {
        self.habits.flushes[scalar.size().ilog2() as usize - 1]
    }

    /// `bits`, or perhaps a zero if they stand for a subnormal `number`.
    pub fn flush_if(&mut self, scalar: Scalar, bits: u64, number: f64) -> u64 {
        let is_flushed = self.flushes(scalar) && is_subnormal(scalar, number) && self.rng.bool();
        if is_flushed { self.zero(scalar) } else { bits }
    }

    pub fn flush(&mut self, scalar: Scalar, bits: u64) -> u64 {
        self.flush_if(scalar, bits, decode(scalar, bits))
    }

    /// A float within `tolerance` of `truth`, if there is one; mostly as far off as it can be.
    pub fn within(&mut self, scalar: Scalar, truth: f64, tolerance: f64) -> Option<u64> {
        // The truth is itself rounded to a double.
        let tolerance = tolerance * (1.0 - 1e-6);
        let reach = [1.0, -1.0, 1.0, -1.0, self.rng.f64() * 2.0 - 1.0][self.rng.usize(..5)];
        let far = encode(scalar, truth + reach * tolerance);
        let nearest = encode(scalar, truth);
        let nearer = strict(Op::Nextafter, scalar, &[far, nearest]);
        [far, nearer, nearest].into_iter().find(|&bits| {
            let number = match (decode(scalar, bits), scalar) {
                // A device may overflow early.
                (n, Scalar::F32) if n.is_infinite() => 2f64.powi(128).copysign(n),
                (n, _) => n,
            };
            number.is_finite() && (number - truth).abs() <= tolerance
        })
    }

    /// A result within `bound` of an op's true one.
    pub fn err(&mut self, op: Op, scalar: Scalar, operands: &[u64], bound: Bound) -> u64 {
        let rounded = strict(op, scalar, operands);
        let (ulps, absolute) = match bound {
            Bound::None => return rounded,
            Bound::Any => return self.any(scalar),
            Bound::Ulps(ulps) => (ulps, 0.0),
            Bound::Absolute(absolute) => (0.0, absolute),
        };
        let truth = truth(op, scalar, operands);
        // This leaves out more than the exact cases, but none of them escapes it.
        let is_plain = |number: f64| number.is_finite() && number != 0.0;
        let is_power_of_one =
            matches!(op, Op::Pow | Op::Powr) && decode(scalar, operands[0]) == 1.0;
        if is_power_of_one || !is_plain(truth) || !numbers(op, scalar, operands).all(is_plain) {
            return rounded;
        }
        let ulps = if scalar == Scalar::F64 { ulps - 0.5 } else { ulps };
        self.within(scalar, truth, absolute + ulps * ulp(scalar, truth)).unwrap_or(rounded)
    }

    /// What may still happen to any float result.
    pub fn finish(&mut self, scalar: Scalar, bits: u64, are_operands_finite: bool) -> u64 {
        let number = decode(scalar, bits);
        if self.habits.assumes_finite && !(are_operands_finite && number.is_finite()) {
            self.any(scalar)
        } else if number.is_nan() {
            bits | self.rng.u64(..) & scalar.mask()
        } else if number == 0.0 && self.habits.ignores_zero_signs {
            self.zero(scalar)
        } else {
            bits
        }
    }

    pub fn compare(&mut self, op: Op, scalar: Scalar, x: u64, y: u64) -> bool {
        if !scalar.is_float() {
            return compare(op, scalar, x, y);
        }
        let are_finite = decode(scalar, x).is_finite() && decode(scalar, y).is_finite();
        if self.habits.assumes_finite && !are_finite {
            return self.rng.bool();
        }
        // One value is not flushed on one side only, so `x == x` holds for every number.
        let left = self.flush(scalar, x);
        compare(op, scalar, left, if x == y { left } else { self.flush(scalar, y) })
    }

    pub fn apply(&mut self, op: Op, scalar: Scalar, components: &[Component]) -> Component {
        let mut bits: Vec<u64> = components.iter().map(|component| component.bits).collect();
        if !scalar.is_float() {
            let is_by_zero = matches!(op, Op::Div | Op::Rem) && bits[1] == 0;
            return if is_by_zero { self.any(scalar) } else { strict(op, scalar, &bits) }.into();
        }
        if op == Op::Nextafter {
            return strict(op, scalar, &bits).into();
        }
        let floats = op.info().operands.iter().take_while(|&&shape| shape == Shape::T).count();
        for operand in &mut bits[..if op == Op::Copysign { 1 } else { floats }] {
            *operand = self.flush(scalar, *operand);
        }
        if op.info().result != Shape::T {
            return self.integer_result(op, scalar, &bits).into();
        }
        let are_finite = numbers(op, scalar, &bits).all(f64::is_finite);
        let result = self.float_result(op, scalar, components, &bits);
        let finished = self.finish(scalar, result.bits, are_finite);
        if finished == result.bits { result } else { finished.into() }
    }

    fn integer_result(&mut self, op: Op, scalar: Scalar, bits: &[u64]) -> u64 {
        let x = decode(scalar, bits[0]);
        match op {
            Op::Ilogb if x == 0.0 => 0x8000_0000 + self.rng.u64(..2),
            Op::Ilogb if x.is_nan() => 0x7fff_ffff + self.rng.u64(..2),
            _ => strict(op, scalar, bits),
        }
    }

    fn float_result(
        &mut self,
        op: Op,
        scalar: Scalar,
        components: &[Component],
        bits: &[u64],
    ) -> Component {
        let [x, y] = [0, 1].map(|at| decode(scalar, bits[at.min(bits.len() - 1)]));
        if let Some(component) = self.combined(op, scalar, components, [x, y]) {
            return component;
        }
        let result = match op {
            Op::Min | Op::Max if !(x.is_finite() && y.is_finite()) => self.any(scalar),
            Op::Fmin | Op::Fmax if x == 0.0 && y == 0.0 => bits[self.rng.usize(..2)],
            Op::Add | Op::Sub | Op::Mul if scalar == Scalar::F16 && self.rng.u8(..4) == 0 => {
                round(scalar, truth(op, scalar, bits), Rounding::Zero)
            }
            Op::Add | Op::Sub | Op::Mul | Op::Fma
                if scalar == Scalar::F32 && self.habits.is_embedded =>
            {
                let truncated = round(scalar, truth(op, scalar, bits), Rounding::Zero);
                if decode(scalar, truncated) == 0.0 && self.rng.bool() { 0 } else { truncated }
            }
            _ => self.err(op, scalar, bits, bounds::of(op, scalar, x, &self.habits)),
        };
        let origin = match (op, components[0].origin) {
            (Op::Mul, _) if self.habits.fuses => Origin::Product(x, y),
            (Op::Neg, Origin::Product(a, b)) => Origin::Product(-a, b),
            _ => Origin::Unknown,
        };
        Component { bits: self.flush_result(op, scalar, bits, result), origin }
    }

    /// A result may be flushed if it is subnormal before rounding.
    pub fn flush_result(&mut self, op: Op, scalar: Scalar, operands: &[u64], result: u64) -> u64 {
        let is_small = is_subnormal(scalar, decode(scalar, result) / 2.0);
        if is_small { self.flush_if(scalar, result, truth(op, scalar, operands)) } else { result }
    }

    /// The result, if the compiler chooses to skip the rounding of an operand.
    fn combined(
        &mut self,
        op: Op,
        scalar: Scalar,
        components: &[Component],
        plain: [f64; 2],
    ) -> Option<Component> {
        if !self.habits.fuses || !matches!(op, Op::Add | Op::Sub | Op::Mul) {
            return None;
        }
        if scalar == Scalar::F16 && self.rng.u8(..3) == 0 {
            let [x, y] = [0, 1].map(|at| match components[at].origin {
                Origin::Float(wide) => wide,
                _ => plain[at],
            });
            let wide = f64::from(arithmetic(op, [x, y, 0.0])? as f32);
            return Some(Component { bits: encode(scalar, wide), origin: Origin::Float(wide) });
        }
        let first = self.rng.usize(..2);
        let (side, a, b) =
            [first, 1 - first].into_iter().find_map(|side| match components[side].origin {
                Origin::Product(a, b) => Some((side, a, b)),
                _ => None,
            })?;
        if op == Op::Mul || self.rng.u8(..3) == 0 {
            return None;
        }
        if self.habits.uses_mad && (scalar != Scalar::F32 || self.habits.is_embedded) {
            return Some(self.any(scalar).into());
        }
        let signs = [1.0, if op == Op::Sub { -1.0 } else { 1.0 }];
        let fused = [a * signs[side], b, plain[1 - side] * signs[1 - side]];
        let operands = fused.map(|number| encode(scalar, number));
        let result = strict(Op::Fma, scalar, &operands);
        Some(self.flush_result(Op::Fma, scalar, &operands, result).into())
    }

    /// `is_stored` says that the half is that of a `vload_half` or a `vstore_half`.
    pub fn convert(
        &mut self,
        [from, to]: [Scalar; 2],
        mut conversion: Conversion,
        is_stored: bool,
        bits: u64,
    ) -> u64 {
        let Habits { is_embedded, truncates_half, .. } = self.habits;
        let may_flush = |scalar: Scalar| {
            scalar.is_float() && (scalar != Scalar::F16 || !is_stored || is_embedded)
        };
        let truncates = match to {
            Scalar::F16 if !is_stored => truncates_half,
            Scalar::F16 | Scalar::F32 => is_embedded,
            _ => false,
        };
        if truncates {
            conversion.rounding.get_or_insert(Rounding::Zero);
        }
        let bits = if may_flush(from) { self.flush(from, bits) } else { bits };
        let result = convert(from, to, conversion, bits);
        if from.is_float() && to.is_int() && !conversion.saturate {
            let rounder = match conversion.rounding {
                Some(Rounding::Even) => f64::round_ties_even,
                Some(Rounding::Up) => f64::ceil,
                Some(Rounding::Down) => f64::floor,
                _ => f64::trunc,
            };
            let whole = rounder(decode(from, bits));
            if whole.is_nan() || whole as i128 != integer(to, result) {
                return self.any(to);
            }
        }
        match may_flush(from) && may_flush(to) {
            true => self.flush_if(to, result, decode(from, bits)),
            false => result,
        }
    }
}

fn numbers(op: Op, scalar: Scalar, operands: &[u64]) -> impl Iterator<Item = f64> {
    op.info().operands.iter().zip(operands).map(move |(&shape, &bits)| match shape {
        Shape::T => decode(scalar, bits),
        _ => f64::from(bits as i32),
    })
}

/// The op's result in double precision.
fn truth(op: Op, scalar: Scalar, operands: &[u64]) -> f64 {
    let widened = op.info().operands.iter().zip(operands).map(|(&shape, &bits)| match shape {
        Shape::T => decode(scalar, bits).to_bits(),
        _ => bits,
    });
    f64::from_bits(strict(op, Scalar::F64, &widened.collect::<Vec<_>>()))
}
