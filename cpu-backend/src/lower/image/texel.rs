//! One texel: where it lies, and its channels to and from a colour's components.

use refkern_ir::{ChannelType, Conversion, ImageFormat, Rounding, Scalar, Space};

use super::{
    Image,
    sampling::{Tap, float},
};
use crate::{
    lanes::{Action, Cell, Part, Publication, Pure, Routine, TexelEvent, Ty, Val, Vals},
    lower::Lowering,
};

/// The cells that a texel moves in. Narrow channels share a word.
fn parts(format: ImageFormat) -> Vec<Part> {
    let bytes = format.texel_bytes() as u32;
    let cell = match bytes {
        _ if format.ty == ChannelType::Float => Cell::F32,
        1 => Cell::U8,
        2 => Cell::U16,
        _ => Cell::I32,
    };
    (0..bytes).step_by(4).map(|offset| Part { offset, cell }).collect()
}

/// The part that holds a channel, and the bits below it there.
fn place_of(format: ImageFormat, channel: usize) -> (usize, u64) {
    let offset = channel * format.ty.scalar().size() as usize;
    (offset / 4, 8 * (offset % 4) as u64)
}

impl Lowering<'_> {
    /// The results of `access`, which is given the texel's object and offset; or for the border,
    /// `others`.
    fn at_texel(
        &mut self,
        image: Image,
        taps: &[Tap],
        event: TexelEvent,
        others: &[Val],
        access: impl FnOnce(&mut Self, [Val; 2]) -> Vals,
    ) -> Vals {
        let conditions = taps.iter().map(|tap| tap.is_inside);
        let is_inside = conditions.reduce(|x, y| self.b.binary(Pure::And, x, y));
        self.when(is_inside.expect("an image has an axis"), others, |this| {
            let place = [image.object, this.offset(image, taps)];
            if this.checked && image.form.needs_fences {
                let args = [this.b.pure(Pure::AddressOf, Ty::I64, &place), image.object];
                this.effect(Action::Texels(event), args[..].into(), Vals::new());
            }
            access(this, place)
        })
    }

    fn offset(&mut self, image: Image, taps: &[Tap]) -> Val {
        // Vector units multiply words much faster.
        let cell = if image.form.is_small { Cell::I32 } else { Cell::I64 };
        let indices: Vals =
            taps.iter().map(|tap| self.b.cast(Pure::ZeroExtend, cell.ty(), tap.index)).collect();
        let mut offset = self.b.with(Pure::Mul, indices[0], image.form.format.texel_bytes() as u64);
        for (axis, &index) in indices.iter().enumerate().skip(1) {
            let pitch = self.layout_word(image, 2 + axis, cell, cell.max());
            let step = self.b.binary(Pure::Mul, index, pitch);
            offset = self.b.binary(Pure::Add, step, offset);
        }
        self.b.cast(Pure::SignExtend, Ty::I64, offset)
    }

    /// The channels of a texel or of the border, as they are stored.
    pub(super) fn fetch(&mut self, image: Image, taps: &[Tap]) -> Vals {
        let (format, parts) = (image.form.format, parts(image.form.format));
        let border: Vals = parts.iter().map(|part| self.b.constant(part.cell.ty(), 0)).collect();
        let cells = self.at_texel(image, taps, TexelEvent::Read, &border, |this, place| {
            let cells: Vals = parts
                .iter()
                .map(|own| this.b.opaque(own.cell.ty(), false, own.cell.max()))
                .collect();
            let load = Action::Load { parts, space: Space::Global, align: 1, ordering: None };
            this.effect(load, place[..].into(), cells.clone());
            cells
        });
        let (cell, channel_ty) = (Cell::of(format.ty.scalar()), Ty::of(format.ty.scalar()));
        let channel = |channel| {
            let (part, below) = place_of(format, channel);
            let word = self.b.cast(Pure::Bitcast, Ty::I32, cells[part]);
            let moved = self.b.with(Pure::UShr, word, below);
            let mut bits = self.b.through(cell.int(), moved);
            if self.checked {
                // A read computes, so one undefined bit spoils its channel.
                bits = self.b.with(Pure::UMin, bits, u64::MAX);
            }
            self.b.cast(Pure::Bitcast, channel_ty, bits)
        };
        (0..format.channels()).map(channel).collect()
    }

    /// What a read gives for a stored channel.
    pub(super) fn decode(&mut self, format: ImageFormat, channel: usize, mut stored: Val) -> Val {
        if format.order.is_srgb(channel) {
            return self.b.pure(Pure::Call(Routine::FromSrgb), Ty::F32, &[stored]);
        }
        let Some(unit) = format.ty.unit() else {
            return self.convert(
                stored,
                format.ty.scalar(),
                format.ty.colour(),
                Default::default(),
            );
        };
        if format.ty.scalar().is_signed() {
            stored = self.b.with(Pure::SMax, stored, u64::from(unit).wrapping_neg());
        }
        let code = self.b.pure(Pure::FromSigned, Ty::F32, &[stored]);
        self.b.with(Pure::FDiv, code, float(unit as f32))
    }

    /// The bits that a write leaves in a channel, with zeros above them.
    fn encode(&mut self, format: ImageFormat, channel: usize, mut component: Val) -> Val {
        if format.order.is_srgb(channel) {
            return self.b.pure(Pure::Call(Routine::ToSrgb), Ty::I32, &[component]);
        }
        if let Some(unit) = format.ty.unit() {
            component = self.b.with(Pure::FMul, component, float(unit as f32));
        }
        let to = format.ty.scalar();
        let how = Conversion { saturate: to.is_int(), rounding: Some(Rounding::Even) };
        let stored = self.convert(component, format.ty.colour(), to, how);
        if to.size() < 4 { self.b.through(Cell::of(to.unsigned()), stored) } else { stored }
    }

    /// Stores a colour whose components are of `from`, unless the texel is outside the image.
    pub(super) fn put(&mut self, image: Image, taps: &[Tap], colour: &[Val], from: Scalar) {
        let (format, mut cells) = (image.form.format, Vals::new());
        for (channel, &component) in format.order.stored().iter().enumerate() {
            let component =
                self.convert(colour[component], from, format.ty.colour(), Default::default());
            let (bits, (part, below)) =
                (self.encode(format, channel, component), place_of(format, channel));
            match cells.get_mut(part) {
                Some(cell) => {
                    let placed = self.b.with(Pure::Shl, bits, below);
                    *cell = self.b.binary(Pure::Or, *cell, placed);
                }
                None => cells.push(bits),
            }
        }
        self.at_texel(image, taps, TexelEvent::Write, &[], |this, place| {
            let (parts, publication) = (parts(format), Publication::Scalar);
            let store = Action::Store { parts, space: Space::Global, align: 1, publication };
            this.effect(store, place.into_iter().chain(cells).collect(), Vals::new());
            Vals::new()
        });
    }
}
