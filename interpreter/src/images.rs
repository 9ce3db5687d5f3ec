//! Reads, writes and queries of images. `docs/images.md` has the rules.

use refkern_ir::{
    Addressing, Component, Conversion, Filter, ImageLayout, ImageQuery, Sampler, Scalar, Type,
    Value,
};
use refkern_math::{convert, read_channel, write_texel};
use refkern_runtime::backend::{FindingKind, LaunchArg, image_fault, is_read_and_written};
use smallvec::{SmallVec, smallvec};

use super::{
    group::Group,
    item::Item,
    sampling::{Coordinate, Taps},
    value::{Cause, Datum, Parcel, Pointer, Shadowed},
};

/// One of the kernel's image arguments.
#[derive(Clone, Copy)]
struct Argument<'a> {
    layout: ImageLayout,
    start: Pointer,
    name: &'a str,
    needs_fences: bool,
}

/// What a read, or one of its taps, has of a channel.
#[derive(Clone, Copy)]
struct Channel {
    bits: u32,
    is_defined: bool,
}

impl Argument<'_> {
    fn texel(&self, indices: &[i64]) -> Option<Pointer> {
        let mut at = [0; 3];
        for (axis, &index) in indices.iter().enumerate() {
            at[axis] = u32::try_from(index).ok().filter(|&own| own < self.layout.size[axis])?;
        }
        Some(self.start.plus(self.layout.offset(at), 1))
    }
}

impl<'a> Item<'a> {
    /// An image's value is its position among the arguments, from 1.
    fn argument(&self, image: Value) -> Option<Argument<'a>> {
        let (run, position) = (self.run, (self.bits(image) as usize).checked_sub(1)?);
        let kernel = &run.module.functions[run.kernel];
        let (LaunchArg::Image(_, layout), start) =
            (run.launch.args.get(position)?, run.objects.argument(position)?)
        else {
            return None;
        };
        (kernel.type_of(kernel.params[position].value) == self.type_of(image)).then(|| Argument {
            layout: *layout,
            start,
            name: start.object.map_or("", |id| &run.objects[id].name),
            needs_fences: run.launch.checked
                && is_read_and_written(kernel, run.launch.args, position),
        })
    }

    fn refuse(&mut self, group: &mut Group, why: impl Into<String>) {
        self.memory(group).report(FindingKind::InvalidArgument, || why.into());
    }

    /// Reports any undefined bit in the operands that decide which texels are touched. Gives the
    /// coordinates, and whether all is defined.
    fn place(
        &mut self,
        handles: &[Value],
        coordinates: Value,
        group: &mut Group,
    ) -> (SmallVec<[Coordinate; 3]>, bool) {
        let Type::Image(image) = self.type_of(handles[0]) else { unreachable!("it is verified") };
        let used = self.components(coordinates, &[0, 1, 2][..image.kind.axes()]);
        let operands = handles.iter().map(|&handle| self.value(handle)).chain([&used]);
        let causes: Vec<Cause> = operands.flat_map(Shadowed::causes).cloned().collect();
        self.memory(group).report_undefined(causes.iter(), "decides this address");
        let is_real = self.type_of(coordinates).scalar() == Some(Scalar::F32);
        let coordinate = |&bits: &u64| match is_real {
            true => Coordinate::Real(f32::from_bits(bits as u32)),
            false => Coordinate::Whole(bits as i32),
        };
        (used.datum.components().iter().map(coordinate).collect(), causes.is_empty())
    }

    fn components(&self, value: Value, chosen: &[u8]) -> Shadowed {
        Shadowed::rearranged(&[self.value(value)], |all| all[0].swizzle(chosen))
    }

    fn report_outside(
        &mut self,
        image: Argument,
        at: &[Coordinate],
        writes: bool,
        group: &mut Group,
    ) {
        self.memory(group).report(FindingKind::OutOfBounds, || {
            let at: Vec<String> = at.iter().map(|own| own.text()).collect();
            image_fault::outside(writes, &at, image.name, &image.layout)
        });
    }

    pub fn query_image(&mut self, image: Value, query: ImageQuery, group: &mut Group) -> Shadowed {
        let answer = self.argument(image).map(|own| own.layout.answer(query));
        if answer.is_none() && self.value(image).is_defined() {
            self.refuse(group, image_fault::FORGED);
        }
        Datum::scalar(answer.unwrap_or(0).into()).into()
    }

    pub fn read_image(
        &mut self,
        (image, sampler): (Value, Option<Value>),
        coordinates: Value,
        ty: Type,
        group: &mut Group,
    ) -> Shadowed {
        let handles: SmallVec<[Value; 2]> = [image].into_iter().chain(sampler).collect();
        let (at, is_defined) = self.place(&handles, coordinates, group);
        let (colour, zero) =
            (ty.scalar().unwrap_or(Scalar::F32), Shadowed::zero(&self.run.module.types, ty, true));
        let stated = match sampler.map(|sampler| self.bits(sampler)) {
            Some(bits) => Sampler::from_bits(bits).filter(|own| u64::from(own.bits()) == bits),
            None => Some(Sampler::default()),
        };
        let (Some(image), Some(stated)) = (self.argument(image), stated) else {
            if is_defined {
                self.refuse(group, image_fault::FORGED);
            }
            return zero;
        };
        let ImageLayout { kind, format, size, .. } = image.layout;
        if !format.ty.suits(colour) {
            self.refuse(group, image_fault::mismatch(false, colour, image.name, format));
            return zero;
        }
        let (used, fault) = stated.for_read(matches!(at[0], Coordinate::Whole(_)), colour.is_int());
        if let Some(why) = fault.filter(|_| self.run.launch.checked) {
            self.refuse(group, why);
        }
        let (mut taps, mut is_inside) = (SmallVec::<[Taps; 3]>::new(), true);
        for (axis, coordinate) in at.iter().enumerate() {
            let (own, is_within) = match axis < kind.dimensions() || sampler.is_none() {
                true => coordinate.taps(size[axis], used),
                false => (smallvec![(coordinate.layer(size[axis]), 1.0)], true),
            };
            taps.push(own);
            is_inside &= is_within;
        }
        if used.addressing == Addressing::None && !is_inside && is_defined {
            self.report_outside(image, &at, false, group);
        }
        let channels = match used.filter {
            Filter::Nearest => {
                let indices: SmallVec<[i64; 3]> = taps.iter().map(|own| own[0].0).collect();
                self.fetch(
                    image,
                    &indices,
                    |channel, bits| read_channel(format, channel, bits),
                    group,
                )
            }
            Filter::Linear => self.blend(image, &taps, group),
        };
        let is_filtered = used.filter == Filter::Linear;
        self.colour(image, &channels, ty, is_filtered, at.iter().all(|own| own.is_finite()))
    }

    /// The channels of a texel, or of the border, each as `decode` makes it of its bits.
    fn fetch(
        &mut self,
        image: Argument,
        indices: &[i64],
        decode: impl Fn(usize, u64) -> u32,
        group: &mut Group,
    ) -> SmallVec<[Channel; 4]> {
        let format = image.layout.format;
        let stored = match image.texel(indices) {
            Some(texel) => {
                if image.needs_fences {
                    let (read, calls) = ((texel.address, self.id, self.span()), self.call_spans());
                    let details = || (image.name.to_owned(), calls);
                    group.unfenced.read(read, &mut group.log.findings, details);
                }
                self.memory(group).of_texel().read(texel, format.texel_bytes(), 1)
            }
            None => Parcel::zeros(format.texel_bytes(), true),
        };
        let (scalar, size) = (format.ty.scalar().into(), format.ty.scalar().size() as usize);
        let channels = stored.bytes.chunks(size).zip(stored.shadow.chunks(size));
        let channel = |(index, (bytes, shadow)): (usize, (&[u8], &[u8]))| Channel {
            bits: decode(index, Datum::decode(scalar, bytes).bits()),
            is_defined: shadow.iter().all(|&byte| byte == 0),
        };
        channels.enumerate().map(channel).collect()
    }

    /// The weighted sum of the taps, in the order that the specification writes it. Unsigned codes
    /// are summed as they are stored, and divided once.
    fn blend(
        &mut self,
        image: Argument,
        taps: &[Taps],
        group: &mut Group,
    ) -> SmallVec<[Channel; 4]> {
        let format = image.layout.format;
        let unit = |channel| {
            let is_linear = !format.ty.scalar().is_signed() && !format.order.is_srgb(channel);
            format.ty.unit().filter(|_| is_linear)
        };
        let decode = |channel, bits| match unit(channel) {
            Some(_) => (bits as f32).to_bits(),
            None => read_channel(format, channel, bits),
        };
        // Rounded weights may add up to more than 1, so each sum has a limit.
        let most = if format.ty.unit().is_some() { 1.0 } else { f32::MAX };
        let mut sums: SmallVec<[(f32, f32, bool); 4]> =
            smallvec![(-0.0, most, true); format.channels()];
        for corner in 0..1 << image.layout.kind.dimensions() {
            let tap = |(axis, own): (usize, &Taps)| own[corner >> axis & 1];
            let (indices, weights): (SmallVec<[i64; 3]>, SmallVec<[f32; 3]>) =
                taps.iter().enumerate().map(tap).unzip();
            let weight: f32 = weights.iter().product();
            let channels = self.fetch(image, &indices, decode, group);
            for ((sum, most, is_defined), channel) in sums.iter_mut().zip(channels) {
                let value = f32::from_bits(channel.bits);
                *sum += weight * value;
                *most = if value.is_finite() { *most } else { f32::INFINITY };
                *is_defined &= channel.is_defined;
            }
        }
        let channel = |(index, &(sum, most, is_defined)): (usize, &(f32, f32, bool))| Channel {
            bits: unit(index).map_or(sum, |unit| sum / unit as f32).clamp(-most, most).to_bits(),
            is_defined,
        };
        sums.iter().enumerate().map(channel).collect()
    }

    fn colour(
        &self,
        image: Argument,
        channels: &[Channel],
        ty: Type,
        is_filtered: bool,
        are_coordinates_finite: bool,
    ) -> Shadowed {
        let (format, to) = (image.layout.format, ty.scalar().unwrap_or(Scalar::F32));
        let sources = &format.order.components()[..ty.components().into()];
        let bits = |source: &Component| {
            let (from, bits) = match *source {
                Component::Channel(channel) => (format.ty.colour(), channels[channel].bits),
                constant => (Scalar::U32, (constant == Component::One).into()),
            };
            convert(from, to, Conversion::default(), bits.into())
        };
        let mut colour = Shadowed::from(sources.iter().map(bits).collect::<Datum>());
        let mut faults = Vec::new();
        for (component, source) in sources.iter().enumerate().filter(|_| self.run.launch.checked) {
            let Component::Channel(channel) = *source else { continue };
            let Channel { bits, is_defined } = channels[channel];
            let why = if !is_defined {
                colour = colour.spoiled(component, ty, Cause::Computed);
                continue;
            } else if is_filtered && !f32::from_bits(bits).is_finite() {
                image_fault::WILD_TEXEL
            } else if !are_coordinates_finite {
                image_fault::WILD_COORDINATES
            } else {
                continue;
            };
            faults.push((component, FindingKind::InvalidArgument, why.to_owned()));
        }
        self.poisoned(colour, ty, faults)
    }

    pub fn write_image(
        &mut self,
        image: Value,
        coordinates: Value,
        colour: Value,
        group: &mut Group,
    ) {
        let (at, is_defined) = self.place(&[image], coordinates, group);
        let Some(image) = self.argument(image) else {
            if is_defined {
                self.refuse(group, image_fault::FORGED);
            }
            return;
        };
        let (format, from) =
            (image.layout.format, self.type_of(colour).scalar().unwrap_or(Scalar::F32));
        if !format.ty.suits(from) {
            return self.refuse(group, image_fault::mismatch(true, from, image.name, format));
        }
        let index = |own: &Coordinate| own.taps(1, Sampler::default()).0[0].0;
        let Some(texel) = image.texel(&at.iter().map(index).collect::<SmallVec<[i64; 3]>>()) else {
            if is_defined {
                self.report_outside(image, &at, true, group);
            }
            return;
        };
        let stored: Vec<u8> = format.order.stored().iter().map(|&own| own as u8).collect();
        let stored = self.components(colour, &stored);
        self.memory(group).report_undefined(stored.causes(), "is stored to global memory");
        let mut components = [0; 4];
        for (own, &bits) in components.iter_mut().zip(self.value(colour).datum.components()) {
            *own = convert(from, format.ty.colour(), Conversion::default(), bits) as u32;
        }
        if image.needs_fences {
            group.unfenced.write(texel.address, self.id, self.span());
        }
        let bytes = Parcel::defined(write_texel(format, components).into());
        self.memory(group).of_texel().write(texel, &bytes, 1);
    }
}
