//! Reading images, and asking about them.

use refkern_ir::{ChannelOrder, ChannelType, ImageKind, ImageQuery, Scalar, Type, Value};
use spirv::{ImageOperands, Op};

use super::{Body, Id};

impl Body<'_, '_> {
    pub(super) fn read_image(
        &mut self,
        image: Value,
        sampler: Option<Value>,
        at: Value,
        ty: Type,
    ) -> Id {
        let (handle, at) = (self.get(image), self.get(at));
        let Some(sampler) = sampler else { return self.value(Op::ImageRead, ty, &[handle, at]) };
        let plain = self.w.ty(self.type_of(image));
        let joined = self.w.binary.declare(Op::TypeSampledImage, None, &[plain]);
        let sampled = self.raw(Op::SampledImage, joined, &[handle, self.get(sampler)]);
        // Even a depth is sampled as a vector.
        let vector = Type::Vector(ty.scalar().unwrap_or(Scalar::F32), 4);
        let operands = [sampled, at, ImageOperands::LOD.bits(), self.w.number(Type::F32, 0)];
        let colour = self.value(Op::ImageSampleExplicitLod, vector, &operands);
        if ty == vector { colour } else { self.value(Op::CompositeExtract, ty, &[colour, 0]) }
    }

    pub(super) fn query_image(&mut self, image: Value, query: ImageQuery) -> Id {
        let Type::Image(ty) = self.type_of(image) else { unreachable!("the query is verified") };
        let image = self.get(image);
        let Some(axis) = query.axis(ty.kind) else {
            // SPIR-V numbers orders and types from 0, in OpenCL's order.
            let (op, first) = match query {
                ImageQuery::ChannelOrder => (Op::ImageQueryOrder, ChannelOrder::R.code()),
                _ => (Op::ImageQueryFormat, ChannelType::SnormInt8.code()),
            };
            let operands = [self.value(op, Type::I32, &[image]), self.w.word(first)];
            return self.value(Op::IAdd, Type::I32, &operands);
        };
        let (all, level) =
            (Type::with_components(Scalar::I32, ty.kind.axes() as u8), self.w.word(0));
        let sizes = match ty.kind {
            ImageKind::OneDBuffer => self.value(Op::ImageQuerySize, all, &[image]),
            _ => self.value(Op::ImageQuerySizeLod, all, &[image, level]),
        };
        match all {
            Type::Vector(..) => self.value(Op::CompositeExtract, Type::I32, &[sizes, axis as u32]),
            _ => sizes,
        }
    }
}
