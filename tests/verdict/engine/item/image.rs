//! Images, by the specification's formulas, and with the liberties of a usual texture unit.

use refkern::ir::{Component as Source, ImageQuery, Op, Rounding, Scalar, Type, Value};
use refkern::{Addressing, ChannelType, Filter, ImageFormat, ImageLayout, Sampler};

use super::{Components, Frame, Item, component_type, from_bytes};
use crate::engine::{
    Fault,
    liberty::Dice,
    number::{decode, encode, integer, is_subnormal, round, strict, ulp},
};

/// The texels of one axis that a read takes, with their weights. `None` is the border.
type Taps = Vec<(Option<u32>, f64)>;

fn number(scalar: Scalar, bits: u64) -> f64 {
    if scalar.is_float() { decode(scalar, bits) } else { integer(scalar, bits) as f64 }
}

fn address(index: i64, size: u32, mode: Addressing) -> Option<u32> {
    let size = i64::from(size);
    let inside = match mode {
        Addressing::Clamp => index,
        Addressing::Repeat => index.rem_euclid(size),
        _ => index.clamp(0, size - 1),
    };
    (0..size).contains(&inside).then_some(inside as u32)
}

impl Dice {
    /// Up to `most` either way, and often all of it.
    fn error(&mut self, most: f64) -> f64 {
        let share = [1.0, -1.0, self.rng.f64() * 2.0 - 1.0][self.rng.usize(..3)];
        if self.habits.is_erratic { share * most } else { 0.0 }
    }

    fn perhaps(&mut self) -> bool {
        self.habits.is_erratic && self.rng.bool()
    }

    fn taps(&mut self, s: f32, size: u32, sampler: Sampler) -> Taps {
        let unit = match sampler.addressing {
            Addressing::Repeat => s - s.floor(),
            Addressing::MirroredRepeat => (s - 2.0 * (0.5 * s).round_ties_even()).abs(),
            _ => s,
        };
        let mut u = f64::from(if sampler.normalized { unit * size as f32 } else { s });
        if self.habits.fault == Some(Fault::CoarseWeights) {
            u = (u * 8.0).floor() / 8.0;
        } else if (sampler.normalized || sampler.filter == Filter::Linear) && self.perhaps() {
            u = if self.perhaps() { (u * 256.0).floor() } else { (u * 256.0).round() } / 256.0;
        }
        let at = |index: f64| address(index as i64, size, sampler.addressing);
        let (first, weight) = ((u - 0.5).floor(), u - 0.5 - (u - 0.5).floor());
        match sampler.filter {
            Filter::Nearest => vec![(at(u.floor()), 1.0)],
            Filter::Linear => vec![(at(first), 1.0 - weight), (at(first + 1.0), weight)],
        }
    }

    fn flushed(&mut self, scalar: Scalar, value: f64) -> f64 {
        if is_subnormal(scalar, value) && self.perhaps() { 0.0 } else { value }
    }

    fn read_channel(&mut self, format: ImageFormat, at: usize, colour: Scalar, bits: u64) -> f64 {
        let stored = number(format.ty.scalar(), bits);
        match format.ty.unit().map(f64::from) {
            None if format.ty == ChannelType::Float => self.flushed(Scalar::F32, stored),
            None => stored,
            Some(unit) if format.order.is_srgb(at) => {
                match ((stored + self.error(0.499)) / unit).clamp(0.0, 1.0) {
                    c if c <= 0.04045 => c / 12.92,
                    c => ((c + 0.055) / 1.055).powf(2.4),
                }
            }
            Some(unit) => match (stored / unit).max(-1.0) {
                exact if exact.fract() == 0.0 || !self.habits.is_erratic => exact,
                truth => {
                    let bits = self.within(colour, truth, 1.5 * ulp(colour, truth)).unwrap();
                    decode(colour, bits).clamp(-1.0, 1.0)
                }
            },
        }
    }

    fn write_channel(&mut self, format: ImageFormat, at: usize, value: f64) -> u64 {
        let scalar = format.ty.scalar();
        let truncates = self.habits.fault == Some(Fault::TruncatedWrites);
        if scalar.is_float() {
            let rounding = if self.perhaps() { Rounding::Zero } else { Rounding::Even };
            return round(scalar, self.flushed(scalar, value), rounding);
        }
        let scaled = match (format.ty.unit().map(f64::from), value) {
            (None, _) => value,
            _ if value.is_nan() => 0.0,
            (Some(unit), c) if format.order.is_srgb(at) && c < 0.0031308 => 12.92 * c * unit,
            (Some(unit), c) if format.order.is_srgb(at) => {
                (1.055 * c.powf(1.0 / 2.4) - 0.055) * unit
            }
            (Some(unit), c) if self.perhaps() => c.max(-1.0) * unit,
            (Some(unit), c) => c * unit,
        };
        let code = if truncates { scaled.trunc() } else { scaled + self.error(0.099) };
        let most = (scalar.mask() >> u32::from(scalar.is_signed())) as f64;
        let least = if scalar.is_signed() { -most - 1.0 } else { 0.0 };
        code.round_ties_even().clamp(least, most) as i64 as u64 & scalar.mask()
    }

    /// A blend, perhaps in no more bits than the channel has.
    fn narrowed(&mut self, format: ImageFormat, value: f64) -> f64 {
        match format.ty.unit().map(f64::from) {
            _ if !self.perhaps() => value,
            Some(unit) => (value * unit).round() / unit,
            None => decode(format.ty.scalar(), encode(format.ty.scalar(), value)),
        }
    }
}

impl Item<'_> {
    fn image(&self, frame: &Frame<'_>, image: Value) -> (u64, ImageLayout) {
        self.machine.images.borrow()[frame.bits(image) as usize]
    }

    pub(super) fn query_image(&self, frame: &Frame<'_>, image: Value, query: ImageQuery) -> u64 {
        self.image(frame, image).1.answer(query).into()
    }

    pub(super) fn read_image(
        &self,
        frame: &Frame<'_>,
        (image, sampler, coordinates): (Value, Option<Value>, Value),
        ty: Type,
    ) -> Components {
        let ((start, layout), colour) = (self.image(frame, image), component_type(ty));
        let (format, mut dice) = (layout.format, self.machine.dice.borrow_mut());
        let sampler = sampler.and_then(|own| Sampler::from_bits(frame.bits(own)));
        let (sampler, fault) = (sampler.unwrap_or_default(), dice.habits.fault);
        let [xs, ys, zs] = [0, 1, 2].map(|axis| {
            let Some(own) = frame.components(coordinates)[..layout.kind.axes()].get(axis) else {
                return vec![(Some(0), 1.0)];
            };
            let (s, size) = (number(frame.scalar(coordinates), own.bits), layout.size[axis]);
            let shift = f64::from(axis == 0 && fault == Some(Fault::WrongTexel));
            match axis == layout.kind.dimensions() {
                true => vec![(address(s.round_ties_even() as i64, size, Addressing::None), 1.0)],
                false => dice.taps((s + shift) as f32, size, sampler),
            }
        });
        // To start from -0 keeps the sign of a zero.
        let (mut channels, scalar) = ([-0.0; 4], format.ty.scalar());
        let rows = zs.iter().flat_map(|z| ys.iter().map(move |y| (y, z)));
        for (x, y, z) in rows.flat_map(|(y, z)| xs.iter().map(move |x| (x, y, z))) {
            let texel = x.0.zip(y.0).zip(z.0).map(|((x, y), z)| start + layout.offset([x, y, z]));
            for (at, sum) in channels.iter_mut().enumerate().take(format.channels()) {
                let size = u64::from(scalar.size());
                let bytes = texel.map(|texel| self.machine.read(texel + at as u64 * size, size));
                let value = bytes.map_or(0.0, |bytes| {
                    dice.read_channel(format, at, colour, from_bytes(scalar.into(), &bytes)[0].bits)
                });
                *sum += x.1 * y.1 * z.1 * value;
            }
        }
        if sampler.filter == Filter::Linear {
            channels = channels.map(|value| dice.narrowed(format, value));
        }
        let mut sources = format.order.components();
        if fault == Some(Fault::SwappedChannels) {
            sources.swap(0, 2);
        }
        let bits = sources.map(|source| {
            let value = match source {
                Source::Channel(at) => channels[at],
                Source::Zero => 0.0,
                Source::One => 1.0,
            };
            match colour.is_float() {
                true if value.is_nan() && dice.perhaps() => {
                    strict(Op::Neg, colour, &[encode(colour, value)])
                }
                true => encode(colour, value),
                false => value as i64 as u64 & colour.mask(),
            }
        });
        bits[..ty.components().into()].iter().map(|&bits| bits.into()).collect()
    }

    pub(super) fn write_image(&self, frame: &Frame<'_>, [image, coordinates, colour]: [Value; 3]) {
        let ((start, layout), mut texel) = (self.image(frame, image), [0; 3]);
        for (axis, own) in frame.components(coordinates)[..layout.kind.axes()].iter().enumerate() {
            texel[axis] = own.bits as u32;
            if texel[axis] >= layout.size[axis] {
                return self.machine.write(0, &[0]);
            }
        }
        let size = layout.format.ty.scalar().size() as usize;
        for (at, &component) in layout.format.order.stored().iter().enumerate() {
            let value = number(frame.scalar(colour), frame.components(colour)[component].bits);
            let bits = self.machine.dice.borrow_mut().write_channel(layout.format, at, value);
            let place = start + layout.offset(texel) + (at * size) as u64;
            self.machine.write(place, &bits.to_le_bytes()[..size]);
        }
    }
}
