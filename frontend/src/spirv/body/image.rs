//! Reading, writing and asking about images.

use refkern_ir::{
    ChannelOrder, ChannelType, Expr, ImageQuery, ImageType, Op, Scalar, Space, Type, Value,
};
use spirv::{ImageOperands, Op as Code};

use super::{Body, coerce};
use crate::spirv::{
    binary::{Id, Instruction},
    error::{Result, ensure, refuse},
};

impl Body<'_, '_> {
    fn image(&mut self, id: Id) -> Result<(Value, ImageType)> {
        let image = self.plain(id)?;
        let Type::Image(ty) = self.b.type_of(image) else { refuse!("%{id} is no image") };
        Ok((image, ty))
    }

    /// The image and the sampler of a sampled image, which SPIR-V makes where it is used.
    pub(super) fn sampled_parts(&self, id: Id) -> Result<[Id; 2]> {
        match self.unit.index.definition(id) {
            Some(made) if made.is(Code::SampledImage) => made.take(2),
            _ => refuse!("%{id} is not the result of an OpSampledImage"),
        }
    }

    fn coordinates(&mut self, id: Id, image: ImageType) -> Result<Value> {
        let (given, axes) = (self.plain(id)?, image.kind.axes() as u8);
        let ty = self.b.type_of(given);
        let Some(scalar) = ty.scalar().filter(|_| ty.components() >= axes) else {
            refuse!("the coordinates must be {axes} numbers");
        };
        let given = match scalar {
            Scalar::F32 => given,
            Scalar::I32 | Scalar::U32 => self.b.bitcast(given, ty.with_scalar(Scalar::I32)),
            _ => refuse!("the coordinates must have 32 bits"),
        };
        Ok(match axes {
            _ if ty.components() == axes.next_power_of_two() => given,
            3 => self.b.swizzle(given, &[0, 1, 2, 2]),
            _ => self.b.swizzle(given, &[0, 1][..axes.into()]),
        })
    }

    /// Has `access` read or write with the scalar that a colour of this type has in OpenCL C.
    /// Before version 1.4, SPIR-V leaves an integer's sign to the image's format.
    fn with_colour(
        &mut self,
        image: Value,
        ty: Type,
        operands: &[u32],
        access: impl Fn(&mut Self, Scalar) -> Result<()>,
    ) -> Result<()> {
        let operands = ImageOperands::from_bits_truncate(operands.first().copied().unwrap_or(0));
        let offsets = ImageOperands::OFFSET | ImageOperands::CONST_OFFSET | ImageOperands::SAMPLE;
        ensure!(!operands.intersects(offsets), "offsets and samples are not supported");
        match ty.scalar() {
            Some(scalar @ (Scalar::F16 | Scalar::F32)) => return access(self, scalar),
            Some(Scalar::I32 | Scalar::U32) => {}
            _ => refuse!("a colour must be of halves, floats or 32-bit integers"),
        }
        if operands.intersects(ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND) {
            let is_signed = operands.contains(ImageOperands::SIGN_EXTEND);
            return access(self, if is_signed { Scalar::I32 } else { Scalar::U32 });
        }
        let code = self.expr(Expr::QueryImage { image, query: ImageQuery::ChannelType }, None)?;
        let first_unsigned = self.b.constant(ChannelType::UnsignedInt8.code() as i32);
        let condition = self.op(Op::Lt, &[code, first_unsigned])?;
        let (then, ()) = self.capture(|body| access(body, Scalar::I32))?;
        let (otherwise, ()) = self.capture(|body| access(body, Scalar::U32))?;
        self.b.push(refkern_ir::StmtKind::If { condition, then, otherwise });
        Ok(())
    }

    pub(super) fn read_image(&mut self, code: Code, instruction: Instruction) -> Result<Value> {
        let [source, coordinates] = instruction.take(2)?;
        let (image, sampler) = match code {
            Code::ImageRead => (source, None),
            _ => self.sampled_parts(source).map(|[image, sampler]| (image, Some(sampler)))?,
        };
        let ((image, ty), result) = (self.image(image)?, self.result_type(instruction)?.ir);
        let sampler = sampler.map(|id| self.plain(id)).transpose()?;
        let coordinates = self.coordinates(coordinates, ty)?;
        let colour = self.b.declare("", result, Space::Private);
        self.with_colour(image, result, instruction.rest(4), |body, scalar| {
            let read = Expr::ReadImage { image, sampler, coordinates };
            let mut value = body.expr(read, Some(ty.colours()[0].with_scalar(scalar)))?;
            // LLVM's translator reads a depth as a vector, and takes its first component.
            match (ty.is_depth, result.components()) {
                (false, 1) => value = body.b.swizzle(value, &[0]),
                (true, 4) => value = body.b.splat(value, 4),
                _ => {}
            }
            let value = coerce(&mut body.b, value, result)?;
            body.b.set(colour, value);
            Ok(())
        })?;
        Ok(self.b.get(colour))
    }

    pub(super) fn write_image(&mut self, instruction: Instruction) -> Result<()> {
        let [image, coordinates, colour] = instruction.take(0)?;
        let ((image, ty), colour) = (self.image(image)?, self.plain(colour)?);
        ensure!(ty.access.writes(), "the image is read-only");
        let coordinates = self.coordinates(coordinates, ty)?;
        let is_whole = self.b.type_of(coordinates).scalar() == Some(Scalar::I32);
        ensure!(is_whole, "the coordinates must be integers");
        self.with_colour(image, self.b.type_of(colour), instruction.rest(3), |body, scalar| {
            let wanted = ty.colours()[0].with_scalar(scalar);
            ensure!(ty.colours().contains(&wanted), "a depth must be a float");
            let colour = coerce(&mut body.b, colour, wanted)?;
            body.b.write_image(image, coordinates, colour);
            Ok(())
        })
    }

    pub(super) fn query_image(&mut self, code: Code, instruction: Instruction) -> Result<Value> {
        let ((image, ty), result) =
            (self.image(instruction.word(2)?)?, self.result_type(instruction)?.ir);
        let scalar = result.scalar().filter(|scalar| scalar.is_int());
        let scalar = scalar.ok_or("its result must be of integers")?;
        // SPIR-V numbers orders and types from 0, in OpenCL's order.
        let (queries, first) = match code {
            Code::ImageQueryOrder => (vec![ImageQuery::ChannelOrder], ChannelOrder::R.code()),
            Code::ImageQueryFormat => {
                (vec![ImageQuery::ChannelType], ChannelType::SnormInt8.code())
            }
            _ => {
                (ImageQuery::ALL.into_iter().filter(|own| own.axis(ty.kind).is_some()).collect(), 0)
            }
        };
        let first = self.b.constant(first as i32);
        let answer = |query| {
            let code = self.expr(Expr::QueryImage { image, query }, None)?;
            let number = self.op(Op::Sub, &[code, first])?;
            Ok(self.b.convert(number, scalar))
        };
        let answers = queries.into_iter().map(answer).collect::<Result<Vec<_>>>()?;
        Ok(if let [only] = answers[..] { only } else { self.b.compose(&answers) })
    }
}
