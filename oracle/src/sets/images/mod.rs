//! A work-item's reads and writes of images, at coordinates that may be uncertain.

mod axis;
mod filter;

use refkern_ir::{Addressing, Component, Filter, ImageQuery, Sampler, Scalar};
use smallvec::SmallVec;

use self::axis::Axis;
use super::{
    Cause,
    code::{Image, Reg, Transfer},
    item::{Item, Stopped},
    ops::{Floats, Outcome, texel},
    path::Store,
    value::{Format, Range, Set},
};

/// A read of more texels than this loses its value, and a write the whole image.
const MOST_TEXELS: usize = 256;

type Colour = [Set; 4];

/// Every texel of these axes, the first axis fastest. `None` is the border.
fn texels([xs, ys, zs]: &[Axis; 3]) -> impl Iterator<Item = Option<[u32; 3]>> {
    let rows = zs.texels.iter().flat_map(|&z| ys.texels.iter().map(move |&y| (y, z)));
    rows.flat_map(|(y, z)| xs.texels.iter().map(move |&x| Some([x?, y?, z?])))
}

fn count(axes: &[Axis; 3]) -> usize {
    axes.iter().map(|axis| axis.texels.len()).product()
}

impl Item<'_, '_, '_> {
    fn image(&self, reg: Reg) -> Option<Image> {
        let index = self.get(reg).exact()?.checked_sub(1)?;
        self.group.pass.code.images.get(index as usize).copied()
    }

    pub(super) fn query_image(&self, image: Reg, query: ImageQuery) -> Outcome {
        let image = self.image(image).ok_or(Cause::Address)?;
        Ok(Set::exactly(Scalar::I32, image.layout.answer(query).into()))
    }

    fn axes(&self, transfer: &Transfer, image: Image, sampler: Sampler) -> Outcome<[Axis; 3]> {
        let (kind, mut axes) = (image.layout.kind, [(); 3].map(|()| Axis::absent()));
        for (at, axis) in axes.iter_mut().enumerate().take(kind.axes()) {
            let (set, size) = (self.get(transfer.coordinates[at]), image.layout.size[at]);
            let is_layer = at == kind.dimensions() && transfer.sampler.is_some();
            *axis = if transfer.has_whole_coordinates {
                let mode = if is_layer { Addressing::ClampToEdge } else { sampler.addressing };
                Axis::of_indices(set.bits(4).ends(Scalar::I32), size, mode)?
            } else {
                let floats = Floats::new(Format::Single, self.group.pass.rules);
                let numbers = floats.coordinate(set);
                match () {
                    _ if is_layer => Axis::of_layer(numbers, size)?,
                    _ if is_exact(sampler) => Axis::of_exact(numbers, size, sampler.addressing)?,
                    _ => Axis::of_usual(numbers, size, sampler)?,
                }
            };
        }
        if count(&axes) > MOST_TEXELS { Err(Cause::Address) } else { Ok(axes) }
    }

    pub(super) fn read_image(&mut self, read: &Transfer) -> Outcome<Colour> {
        let image = self.image(read.image).ok_or(Cause::Address)?;
        let given = |reg| self.get(reg).exact().and_then(Sampler::from_bits).ok_or(Cause::Address);
        let sampler = read.sampler.map_or(Ok(Sampler::default()), given)?;
        let (_, fault) = sampler.for_read(read.has_whole_coordinates, read.scalar.is_int());
        if fault.is_some() || !image.layout.format.ty.suits(read.scalar) {
            return Err(Cause::Poison);
        }
        if !is_exact(sampler) && !self.group.pass.rules.is_usual {
            return Err(Cause::Sampling);
        }
        let axes = self.axes(read, image, sampler)?;
        // Only the reference's own run is known to have a fence after each write.
        let is_own_run = count(&axes) == 1 && !self.forks.any();
        if !is_own_run && self.group.pass.code.objects[image.object as usize].is_read_write_image {
            return Err(Cause::Race);
        }
        let is_linear = sampler.filter == Filter::Linear;
        let scalar = if is_linear { Scalar::F32 } else { read.scalar };
        let colours = texels(&axes).map(|texel| self.colour_at(image, texel, scalar));
        let colours = colours.collect::<Outcome<SmallVec<[Colour; 4]>>>()?;
        let Some(format) = Format::of(read.scalar).filter(|_| is_linear) else {
            if colours.len() > 1 {
                self.doubt(Cause::Address);
            }
            let join = |x: Colour, y: Colour| [0, 1, 2, 3].map(|c| x[c].join(y[c], Some(scalar)));
            return Ok(colours.into_iter().reduce(join).unwrap_or([Set::Any; 4]));
        };
        let (own, mut blended) = (image.layout.format, [Set::Any; 4]);
        for (at, component) in own.order.components().into_iter().enumerate() {
            let numbers = colours.iter().map(|colour| colour[at].rounded(Format::Single));
            let numbers: SmallVec<[Range; 8]> = numbers.collect();
            if !numbers.iter().all(|range| range.is_finite()) {
                return Err(Cause::Poison);
            }
            blended[at] =
                Set::floats(format, filter::blend(&axes, &numbers, (own, component), format));
        }
        Ok(blended)
    }

    fn colour_at(&mut self, image: Image, at: Option<[u32; 3]>, scalar: Scalar) -> Outcome<Colour> {
        let (format, rules) = (image.layout.format, self.group.pass.rules);
        let number = |value: u8| match Format::of(scalar) {
            Some(own) => Set::floats(own, Range::point(value.into())),
            None => Set::exactly(scalar, value.into()),
        };
        let mut channels = [number(0); 4];
        if let Some(at) = at {
            for (channel, set) in channels.iter_mut().enumerate().take(format.channels()) {
                let (offset, size) = image.channel(at, channel);
                let stored = self.load_at(image.object, offset, size);
                *set = texel::read(rules, (format, channel), scalar, stored)?;
            }
        }
        Ok(format.order.components().map(|component| match component {
            Component::Channel(channel) => channels[channel],
            Component::Zero => number(0),
            Component::One => number(1),
        }))
    }

    pub(super) fn write_image(&mut self, write: &Transfer) -> Result<(), Stopped> {
        let Some(image) = self.image(write.image) else { return Err(self.give_up(Cause::Address)) };
        let axes = match self.axes(write, image, Sampler::default()) {
            Ok(axes) => axes,
            Err(cause) => {
                let strays = cause == Cause::StrayLoad;
                return self.store_vaguely(Some(image.object), strays, refkern_ir::Space::Global);
            }
        };
        let (format, is_weak) = (image.layout.format, count(&axes) > 1);
        if is_weak {
            self.doubt(Cause::Address);
        }
        let (object, site, scalar) = (image.object, self.site(), Some(format.ty.scalar()));
        for (channel, &component) in format.order.stored().iter().enumerate() {
            let (rules, colour) = (self.group.pass.rules, write.colour.get(component));
            let stored = match colour.filter(|_| format.ty.suits(write.scalar)) {
                Some(&reg) => texel::write(rules, (format, channel), write.scalar, self.get(reg)),
                None => Err(Cause::Poison),
            };
            let set = stored.unwrap_or_else(|cause| {
                self.doubt(cause);
                Set::Any
            });
            for at in texels(&axes).flatten() {
                let (offset, size) = image.channel(at, channel);
                self.store_at(Store { object, offset, size, scalar, set, site, is_weak })?;
            }
        }
        Ok(())
    }
}

/// Whether the specification says which texel a read takes.
fn is_exact(sampler: Sampler) -> bool {
    !sampler.normalized && sampler.filter == Filter::Nearest
}

impl Image {
    /// The first byte of a channel in the image's object, and its size.
    fn channel(self, texel: [u32; 3], channel: usize) -> (u64, u8) {
        let size = self.layout.format.ty.scalar().size();
        (self.start + self.layout.offset(texel) + channel as u64 * u64::from(size), size as u8)
    }
}
