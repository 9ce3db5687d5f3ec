//! Lowering images and samplers. In a register an image is its place in [`Code::images`], from 1,
//! and a sampler is its bits.
//!
//! [`Code::images`]: super::Code::images

use refkern_ir::{ImageAccess, ImageLayout, Scalar, Type, Value};
use smallvec::smallvec;

use super::{
    Reg,
    lower::{Frame, Lowering, Regs, component_type},
};
use crate::{BufferPointer, sets::value::ObjectId};

/// An image argument.
#[derive(Clone, Copy)]
pub(crate) struct Image {
    pub object: ObjectId,
    /// The byte of the object at which its first texel lies.
    pub start: u64,
    pub layout: ImageLayout,
}

/// A read or a write of an image.
pub(crate) struct Transfer {
    pub image: Reg,
    pub sampler: Option<Reg>,
    pub coordinates: Regs,
    pub has_whole_coordinates: bool,
    /// The components that it gives or takes, and their type.
    pub colour: Regs,
    pub scalar: Scalar,
}

impl Lowering<'_> {
    pub(super) fn image_argument(
        &mut self,
        ty: Type,
        to: BufferPointer,
        layout: ImageLayout,
    ) -> Regs {
        if matches!(ty, Type::Image(image) if image.access == ImageAccess::ReadWrite) {
            self.code.objects[to.buffer].is_read_write_image = true;
        }
        let (object, start) = (to.buffer as ObjectId, to.offset as u64);
        self.code.images.push(Image { object, start, layout });
        smallvec![self.number(Scalar::U64, self.code.images.len() as u64)]
    }
}

impl Frame<'_> {
    /// The registers of `colour` are given, since a read's are new.
    pub(super) fn transfer(
        &self,
        (image, sampler, coordinates): (Value, Option<Value>, Value),
        ty: Type,
        colour: Regs,
    ) -> Box<Transfer> {
        Box::new(Transfer {
            image: self.values[image][0],
            sampler: sampler.map(|sampler| self.values[sampler][0]),
            coordinates: self.values[coordinates].clone(),
            has_whole_coordinates: component_type(self.function.type_of(coordinates)).is_int(),
            colour,
            scalar: component_type(ty),
        })
    }
}
