//! Splits an access's offset into what the lanes share and what each has of its own.

use super::{
    shapes::Shape,
    widen::{Form, Widener},
};
use crate::lanes::{Pure, Ty, Val};

pub(super) const MAX_INDEX: u64 = i32::MAX as u64;

/// Lane i's offset is `uniform + i * stride`, plus its index term if there is one.
pub(super) struct Offset {
    pub uniform: Val,
    pub stride: Val,
    pub index: Option<Index>,
}

/// `scale * extend(value)`.
#[derive(Clone, Copy)]
pub(super) struct Index {
    pub value: Form,
    /// The same value before widening, where there is one.
    pub source: Option<Val>,
    pub signed: bool,
    pub scale: u64,
}

impl Widener<'_> {
    /// Gathers the terms of `factor * val`, looking through the sums that are not linear.
    fn terms(&self, val: Val, factor: u64, terms: &mut Vec<(Val, u64)>) {
        let constant = |val| self.old.constant(val);
        match self.old.def(val).filter(|_| self.shapes.of[val] == Shape::Varying && terms.len() < 8)
        {
            Some((op @ (Pure::Add | Pure::Sub), &[x, y])) => {
                terms.push((y, if op == Pure::Add { factor } else { factor.wrapping_neg() }));
                terms.push((x, factor));
            }
            Some((Pure::Mul, &[x, y])) if constant(y).is_some() => {
                terms.push((x, factor.wrapping_mul(constant(y).unwrap_or(0))));
            }
            Some((Pure::Shl, &[x, y])) if constant(y).is_some() => {
                terms.push((x, factor << (constant(y).unwrap_or(0) % 64)));
            }
            _ => {}
        }
    }

    pub(super) fn split(&mut self, whole: Val, is_private: bool) -> Offset {
        let zero = self.b.int64(0);
        let mut offset = Offset { uniform: zero, stride: zero, index: None };
        let (mut pending, mut varying) = (vec![(whole, 1)], Vec::new());
        let mut fuel = 32;
        while let Some((val, factor)) = pending.pop() {
            let before = pending.len();
            if fuel > 0 {
                fuel -= 1;
                self.terms(val, factor, &mut pending);
            }
            if pending.len() > before {
                continue;
            }
            if self.shapes.of[val] == Shape::Varying {
                varying.push((val, factor));
            } else {
                let (base, stride) = self.linear(val);
                offset.uniform = self.b.add_scaled(offset.uniform, base, factor);
                offset.stride = self.b.add_scaled(offset.stride, stride, factor);
            }
        }
        let is_flat = offset.stride == zero;
        match varying[..] {
            [] if is_flat || !is_private => return offset,
            [(val, scale)] if (1..=MAX_INDEX).contains(&scale) => {
                let (source, signed) = match self.old.def(val) {
                    Some((Pure::SignExtend, &[narrow])) => (narrow, true),
                    Some((Pure::ZeroExtend, &[narrow])) => (narrow, false),
                    _ => (val, false),
                };
                let value = match self.form(source) {
                    Form::Linear { .. } if is_private => Form::Wide(self.wide(source)),
                    form => form,
                };
                if is_flat || matches!(value, Form::Linear { .. }) {
                    offset.index = Some(Index { value, source: Some(source), signed, scale });
                    return offset;
                }
            }
            _ => {}
        }
        let value = match self.old[whole].max <= MAX_INDEX {
            true => self.low_half(whole, 6),
            false => self.wide(whole),
        };
        let source = (self.old[whole].max <= MAX_INDEX).then_some(whole);
        let index = Some(Index { value: Form::Wide(value), source, signed: false, scale: 1 });
        Offset { uniform: zero, stride: zero, index }
    }

    /// The low 32 bits of a 64-bit value, with its arithmetic done at that width.
    fn low_half(&mut self, val: Val, depth: u32) -> Val {
        match (self.form(val), self.old.def(val).filter(|_| depth > 0)) {
            (Form::Wide(_), Some((op @ (Pure::Add | Pure::Sub | Pure::Mul), &[x, y]))) => {
                let [x, y] = [x, y].map(|term| self.low_half(term, depth - 1));
                self.b.binary(op, x, y)
            }
            (Form::Wide(_), Some((Pure::Shl, &[x, y])))
                if self.old.constant(y).is_some_and(|n| n < 32) =>
            {
                let (x, count) = (self.low_half(x, depth - 1), self.old.constant(y).unwrap_or(0));
                let count = self.b.constant(Ty::I32, count);
                self.b.binary(Pure::Shl, x, count)
            }
            (Form::Wide(wide), _) => self.b.cast(Pure::Truncate, Ty::I32, wide),
            (Form::Uniform(lane), _) => {
                let lane = self.b.cast(Pure::Truncate, Ty::I32, lane);
                self.b.splat(lane)
            }
            (Form::Linear { base, stride }, _) => {
                let [base, stride] =
                    [base, stride].map(|v| self.b.cast(Pure::Truncate, Ty::I32, v));
                self.b.binary(Pure::Ramp, base, stride)
            }
        }
    }
}
