//! From coordinates to the texels that a read blends, and their weights.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use refkern_ir::{Addressing, Filter, Sampler, Scalar};
use refkern_runtime::backend::FILTER_MARGIN;

use super::Image;
use crate::{
    lanes::{Pure, Ty, Val, Vals},
    lower::Lowering,
};

/// An index along one axis.
#[derive(Clone, Copy)]
pub struct Tap {
    pub index: Val,
    /// If not, it stands for the border.
    pub is_inside: Val,
    /// Absent where the axis has only this tap.
    pub weight: Option<Val>,
}

/// All the texels of one read or write.
pub struct Footprint {
    /// One tap for each axis, or two for each that is filtered.
    pub axes: Vec<Vec<Tap>>,
    /// Whether the coordinates lie in the image.
    pub is_inside: Val,
    /// Whether one is infinite or NaN. It counts as 0.
    pub is_wild: Val,
}

pub fn float(number: f32) -> u64 {
    number.to_bits().into()
}

impl Lowering<'_> {
    pub(super) fn footprint(
        &mut self,
        image: Image,
        sampler: Option<Sampler>,
        at: &[Val],
    ) -> Footprint {
        let [mut is_wild, mut is_inside] = [0, 1].map(|bits| self.b.constant(Ty::Bool, bits));
        let mut axes = Vec::new();
        for (axis, &coordinate) in at.iter().enumerate() {
            let (size, mut place) = (self.size(image, axis), self.excused(coordinate));
            let (is_real, is_layer) =
                (self.b.ty(place) == Ty::F32, axis == image.ty.kind.dimensions());
            if is_real {
                let (is_own_wild, zero) = (self.is_wild(place), self.b.like(place, 0));
                is_wild = self.b.binary(Pure::Or, is_wild, is_own_wild);
                place = if is_layer { place } else { self.b.select(is_own_wild, zero, place) };
            }
            let (taps, is_within) = match sampler {
                Some(_) if is_layer => {
                    let rounded = is_real.then(|| self.b.unary(Pure::RoundToEven, place));
                    let index =
                        rounded.map_or(place, |own| self.b.pure(Pure::ToSigned, Ty::I32, &[own]));
                    let tap = self.address(index, size, Addressing::ClampToEdge);
                    (vec![tap], tap.is_inside)
                }
                Some(sampler) if is_real => self.real_taps(place, size, sampler),
                _ => {
                    let tap = self.address(place, size, sampler.unwrap_or_default().addressing);
                    (vec![tap], tap.is_inside)
                }
            };
            is_inside = self.b.binary(Pure::And, is_inside, is_within);
            axes.push(taps);
        }
        Footprint { axes, is_inside, is_wild }
    }

    /// Whether a float is infinite or NaN.
    pub(super) fn is_wild(&mut self, x: Val) -> Val {
        let (magnitude, infinity) =
            (self.b.unary(Pure::FAbs, x), self.b.like(x, float(f32::INFINITY)));
        let is_finite = self.compare_floats(FloatCC::LessThan, magnitude, infinity);
        self.b.not(is_finite)
    }

    fn compare_floats(&mut self, cc: FloatCC, x: Val, y: Val) -> Val {
        self.b.pure(Pure::FCmp(cc), Ty::Bool, &[x, y])
    }

    /// Under `Repeat` the index is at most one image's length outside.
    fn address(&mut self, mut index: Val, size: Val, addressing: Addressing) -> Tap {
        let mut is_inside = self.b.constant(Ty::Bool, 1);
        match addressing {
            Addressing::None | Addressing::Clamp => {
                is_inside = self.b.compare(IntCC::UnsignedLessThan, index, size);
            }
            Addressing::ClampToEdge | Addressing::MirroredRepeat => {
                let (last, least) =
                    (self.b.with(Pure::Sub, size, 1), self.b.with(Pure::SMax, index, 0));
                index = self.b.binary(Pure::SMin, least, last);
            }
            Addressing::Repeat => {
                let (is_before, later) = (
                    self.b.compare_with(IntCC::SignedLessThan, index, 0),
                    self.b.binary(Pure::Add, index, size),
                );
                index = self.b.select(is_before, later, index);
                let earlier = self.b.binary(Pure::Sub, index, size);
                index = self.b.binary(Pure::UMin, index, earlier);
            }
        }
        Tap { index, is_inside, weight: None }
    }

    /// The taps at a finite coordinate, and whether those that matter lie in the image.
    fn real_taps(&mut self, s: Val, size: Val, sampler: Sampler) -> (Vec<Tap>, Val) {
        let extent = self.b.pure(Pure::FromSigned, Ty::F32, &[size]);
        let folded = match sampler.addressing {
            Addressing::Repeat => {
                let whole = self.b.unary(Pure::Floor, s);
                self.b.binary(Pure::FSub, s, whole)
            }
            Addressing::MirroredRepeat => {
                let halved = self.b.with(Pure::FMul, s, float(0.5));
                let pairs = self.b.unary(Pure::RoundToEven, halved);
                let even = self.b.with(Pure::FMul, pairs, float(2.0));
                let distance = self.b.binary(Pure::FSub, s, even);
                self.b.unary(Pure::FAbs, distance)
            }
            _ => s,
        };
        let u = if sampler.normalized { self.b.binary(Pure::FMul, folded, extent) } else { folded };
        if sampler.filter == Filter::Nearest {
            let whole = self.b.unary(Pure::Floor, u);
            let index = self.b.pure(Pure::ToSigned, Ty::I32, &[whole]);
            let tap = self.address(index, size, sampler.addressing);
            return (vec![tap], tap.is_inside);
        }
        let (zero, margin) = (self.b.like(u, 0), self.b.like(u, float(FILTER_MARGIN)));
        let end = self.b.binary(Pure::FSub, extent, margin);
        let [from_start, to_end] = [(margin, u), (u, end)]
            .map(|(low, high)| self.compare_floats(FloatCC::LessThanOrEqual, low, high));
        let is_within = self.b.binary(Pure::And, from_start, to_end);
        let near = if sampler.addressing.repeats() { u } else { self.near(u, extent) };
        let before = self.b.with(Pure::FSub, near, float(0.5));
        let whole = self.b.unary(Pure::Floor, before);
        let (first, weight) = (
            self.b.pure(Pure::ToSigned, Ty::I32, &[whole]),
            self.b.binary(Pure::FSub, before, whole),
        );
        // A neighbour with no weight is not read.
        let (is_alone, next) =
            (self.compare_floats(FloatCC::Equal, weight, zero), self.b.with(Pure::Add, first, 1));
        let (second, one) = (self.b.select(is_alone, first, next), self.b.like(u, float(1.0)));
        let addressing = match sampler.addressing {
            Addressing::None => Addressing::ClampToEdge,
            other => other,
        };
        let taps = [(first, self.b.binary(Pure::FSub, one, weight)), (second, weight)].map(
            |(index, weight)| Tap { weight: Some(weight), ..self.address(index, size, addressing) },
        );
        (taps.into(), is_within)
    }

    /// `u`, but at most a texel and a half outside, where both neighbours already are.
    fn near(&mut self, u: Val, extent: Val) -> Val {
        let (low, high) =
            (self.b.like(u, float(-1.5)), self.b.with(Pure::FAdd, extent, float(1.5)));
        let is_low = self.compare_floats(FloatCC::LessThan, u, low);
        let raised = self.b.select(is_low, low, u);
        let is_high = self.compare_floats(FloatCC::LessThan, high, raised);
        self.b.select(is_high, high, raised)
    }

    /// The weighted sum of the taps, in the order that the specification writes it. Unsigned codes
    /// are summed as they are stored, and divided once.
    pub(super) fn blend(&mut self, image: Image, axes: &[Vec<Tap>]) -> Vals {
        let format = image.form.format;
        let unit = |channel| {
            let is_linear = !format.ty.scalar().is_signed() && !format.order.is_srgb(channel);
            format.ty.unit().filter(|_| is_linear)
        };
        // For each channel of floats, zero times its texels: NaN unless all are finite.
        let (mut sums, mut probes) = (Vals::new(), Vals::new());
        for corner in 0..1 << image.ty.kind.dimensions() {
            let taps: Vec<Tap> =
                (0..).zip(axes).map(|(axis, own)| own[corner >> axis & 1]).collect();
            let weights = taps.iter().filter_map(|tap| tap.weight);
            let weight = weights.reduce(|x, y| self.b.binary(Pure::FMul, x, y));
            for (channel, stored) in self.fetch(image, &taps).into_iter().enumerate() {
                let value = match unit(channel) {
                    Some(_) => self.b.pure(Pure::FromSigned, Ty::F32, &[stored]),
                    None => self.decode(format, channel, stored),
                };
                let term = self.b.binary(Pure::FMul, weight.expect("an axis is filtered"), value);
                match sums.get_mut(channel) {
                    Some(sum) => *sum = self.b.binary(Pure::FAdd, *sum, term),
                    None => sums.push(term),
                }
                if format.ty.scalar() == Scalar::F32 {
                    if probes.len() == channel {
                        probes.push(self.b.like(value, 0));
                    }
                    probes[channel] = self.b.binary(Pure::FMul, probes[channel], value);
                }
            }
        }
        let finished = |(channel, sum)| match unit(channel) {
            Some(unit) => {
                let quotient = self.b.with(Pure::FDiv, sum, float(unit as f32));
                self.at_most(quotient, 1.0)
            }
            None if format.ty.unit().is_some() => self.within(sum, 1.0),
            None if channel < probes.len() => {
                let (is_wild, finite) = (self.is_wild(probes[channel]), self.within(sum, f32::MAX));
                self.b.select(is_wild, sum, finite)
            }
            None => sum,
        };
        sums.into_iter().enumerate().map(finished).collect()
    }

    /// Rounded weights may add up to more than 1.
    fn at_most(&mut self, x: Val, most: f32) -> Val {
        let most = self.b.like(x, float(most));
        let is_high = self.compare_floats(FloatCC::LessThan, most, x);
        self.b.select(is_high, most, x)
    }

    fn within(&mut self, x: Val, most: f32) -> Val {
        let (least, x) = (self.b.like(x, float(-most)), self.at_most(x, most));
        let is_low = self.compare_floats(FloatCC::LessThan, x, least);
        self.b.select(is_low, least, x)
    }
}
