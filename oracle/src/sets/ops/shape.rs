//! Where a function takes its least and its greatest value.
//!
//! On one piece of each operand (see [`Range::pieces`]) most functions only rise or only fall in
//! each, so the corners tell. The rest are here.

use std::f64::consts::PI;

use refkern_ir::{Op, Shape};
use smallvec::SmallVec;

use super::Outcome;
use crate::sets::{
    Cause,
    value::{Format, Range},
};

/// A function of the math library, correctly rounded to `format`, of operands that lie on `grid`.
#[derive(Clone, Copy)]
pub(super) struct Function {
    pub op: Op,
    pub format: Format,
    pub grid: Format,
}

/// An irregular function is tried at every operand, if there are no more than this.
const MOST_POINTS: usize = 64;
/// Between these lies the only turning point of Γ above zero.
const GAMMA_TURN: Range = Range::new(1.46, 1.47);

impl Function {
    /// Its values over a box of pieces.
    pub fn over(self, operands: &[Range]) -> Outcome<Range> {
        use Op::*;
        let corners = self.at_corners(operands);
        if operands.iter().all(|operand| operand.is_point()) {
            return Ok(corners);
        }
        let (x, y) = (operands[0], operands[operands.len() - 1]);
        let is_constant = |op| Function { op, ..self }.at_corners(&[x]).is_point();
        let with_sign_of_x = |sizes: Range| if x.low < 0.0 { sizes.negated() } else { sizes };
        Ok(match self.op {
            Sin | Cos | Sinpi | Cospi => self.wave(x, corners),
            Tan | Tanpi => {
                let (first, last) = (self.at(&[x.low]), self.at(&[x.high]));
                let period = if self.op == Tan { PI } else { 1.0 };
                match x.high - x.low < period / 2.0 && corners.is_finite() && first <= last {
                    true => corners,
                    false => Range::new(f64::NEG_INFINITY, f64::INFINITY),
                }
            }
            Fract if !is_constant(Floor) => Range::new(0.0, 1.0),
            Modf if !is_constant(Trunc) => with_sign_of_x(Range::new(0.0, 1.0)),
            Frexp if !is_constant(FrexpExponent) => with_sign_of_x(Range::new(0.5, 1.0)),
            Fmod | Remainder if !corners.nan && !has_one_quotient(self.op, x, y) => {
                let size = y.magnitudes().high.min(x.magnitudes().high);
                let widest = match self.op {
                    Fmod => with_sign_of_x(Range::new(0.0, size)),
                    _ => Range::new(-size, size),
                };
                self.at_every_point(operands).unwrap_or(widest)
            }
            Pow if x.low.is_sign_negative() && !y.is_point() => self.at_every_point(operands)?,
            Pown | Rootn if !y.is_point() => self.at_every_point(operands)?,
            Tgamma | Lgamma if x.low < 0.0 || x.within(GAMMA_TURN).has_numbers() => {
                self.at_every_point(operands)?
            }
            _ => corners,
        })
    }

    /// The values of a function with an integer result, some of which are left to the device.
    pub fn integers(self, operands: &[Range]) -> Outcome<Range> {
        let (x, y) = (operands[0], operands[operands.len() - 1]);
        let corners = self.at_corners(operands);
        let least = f64::from(i32::MIN);
        match self.op {
            Op::Ilogb if x.nan => Ok(Range::new(least - 1.0, least)),
            Op::Ilogb if x.has_zero() => Ok(Range::new(least, least + 1.0)),
            Op::LgammaSign if !x.is_finite() => Err(Cause::OutsideDomain(self.op)),
            Op::LgammaSign if x.low < 0.0 && !x.is_point() => Ok(Range::new(-1.0, 1.0)),
            // A device may give more than the seven low bits.
            Op::RemquoQuotient if x.is_finite() && !y.nan && !y.has_zero() => {
                let is_small = x.magnitudes().high / y.magnitudes().low < 127.0;
                if is_small { Ok(corners) } else { Err(Cause::OutsideDomain(self.op)) }
            }
            _ => Ok(corners),
        }
    }

    pub fn is_exact_case(self, point: &[Range]) -> bool {
        let point: SmallVec<[f64; 3]> = point.iter().map(|operand| operand.corners()[0]).collect();
        refkern_math::is_exact_case(self.op, self.format.scalar(), &self.encode(&point))
    }

    /// A range shorter than half a period holds a crest or a trough if the slope changes its sign.
    fn wave(self, x: Range, corners: Range) -> Range {
        let (slope, sign, half_period) = match self.op {
            Op::Sin => (Op::Cos, 1.0, PI),
            Op::Cos => (Op::Sin, -1.0, PI),
            Op::Sinpi => (Op::Cospi, 1.0, 1.0),
            _ => (Op::Sinpi, -1.0, 1.0),
        };
        if x.high - x.low > 0.9 * half_period {
            return Range::new(-1.0, 1.0);
        }
        let slope = |at: f64| sign * Function { op: slope, ..self }.at(&[at]);
        match (slope(x.low), slope(x.high)) {
            (first, last) if first > 0.0 && last < 0.0 => corners.hull(Range::point(1.0)),
            (first, last) if first < 0.0 && last > 0.0 => corners.hull(Range::point(-1.0)),
            _ => corners,
        }
    }

    fn at_every_point(self, operands: &[Range]) -> Outcome<Range> {
        let shapes = self.op.info().operands;
        let points = |(operand, shape): (&Range, &Shape)| -> Option<SmallVec<[f64; 2]>> {
            let step = |x: f64| if *shape == Shape::Ints { x + 1.0 } else { self.grid.next_up(x) };
            let next = |&x: &f64| (x < operand.high).then(|| step(x));
            let all = std::iter::successors(Some(operand.corners()[0]), next);
            let all: SmallVec<_> = all.take(MOST_POINTS + 1).collect();
            (all.len() <= MOST_POINTS).then_some(all)
        };
        let lists: Option<Vec<_>> = operands.iter().zip(shapes).map(points).collect();
        let is_few = |lists: &Vec<SmallVec<[f64; 2]>>| {
            lists.iter().map(|list| list.len()).product::<usize>() <= MOST_POINTS
        };
        Ok(self.at_all(&lists.filter(is_few).ok_or(Cause::Irregular(self.op))?))
    }

    fn at_corners(self, operands: &[Range]) -> Range {
        self.at_all(&operands.iter().map(|operand| operand.corners()).collect::<SmallVec<[_; 3]>>())
    }

    /// Its values at every combination of one number from each list.
    fn at_all(self, lists: &[SmallVec<[f64; 2]>]) -> Range {
        let list = |at: usize| lists.get(at).map_or(&[0.0][..], |list| list);
        let mut values = Range::EMPTY;
        for &x in list(0) {
            for &y in list(1) {
                for &z in list(2) {
                    values = values.hull(Range::point(self.at(&[x, y, z][..lists.len()])));
                }
            }
        }
        values
    }

    fn at(self, point: &[f64]) -> f64 {
        let bits = refkern_math::evaluate(self.op, self.format.scalar(), &self.encode(point));
        let bits = bits.expect("the library has every op that is not handled before it");
        match self.op.info().result {
            Shape::Ints => f64::from(bits as i32),
            _ => self.format.decode(bits),
        }
    }

    fn encode(self, point: &[f64]) -> SmallVec<[u64; 3]> {
        let bits = |(&x, shape): (&f64, &Shape)| match shape {
            Shape::Ints => u64::from(x as i32 as u32),
            _ => self.format.encode(x),
        };
        point.iter().zip(self.op.info().operands).map(bits).collect()
    }
}

/// Whether the same multiple of `y` is taken from `x` throughout.
fn has_one_quotient(op: Op, x: Range, y: Range) -> bool {
    let (x, y) = (x.magnitudes(), y.magnitudes());
    let half = if op == Op::Remainder { 0.5 } else { 0.0 };
    let least = (x.low / y.high + half) * (1.0 - 4.0 * f64::EPSILON);
    let most = (x.high / y.low + half) * (1.0 + 4.0 * f64::EPSILON);
    most.is_finite() && least.floor() == most.floor()
}
