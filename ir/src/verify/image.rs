//! The types that reads, writes and queries of an image take.

use super::{ensure, typing::Typing};
use crate::{ImageQuery, ImageType, Scalar, Type, Value};

impl Typing<'_> {
    fn image(&self, image: Value) -> Result<ImageType, String> {
        match self.ty(image) {
            Type::Image(ty) => Ok(ty),
            _ => Err(self.wrong(image, "the first operand", "an image")),
        }
    }

    fn colour(&self, image: ImageType, colour: Type) -> Result<Type, String> {
        let name = self.types.describe(colour);
        ensure!(image.colours().contains(&colour), "an {image} has no colours of {name}");
        Ok(colour)
    }

    pub fn read_image(
        &self,
        image: Value,
        sampler: Option<Value>,
        coordinates: Value,
        colour: Type,
    ) -> Result<Type, String> {
        let image = self.image(image)?;
        ensure!(image.access.reads(), "an {image} cannot be read");
        let mut scalar = Scalar::I32;
        if let Some(sampler) = sampler {
            ensure!(image.takes_sampler(), "an {image} takes no sampler");
            self.expect(sampler, Type::Sampler, "the second operand")?;
            scalar =
                self.ty(coordinates).scalar().filter(|&own| own == Scalar::F32).unwrap_or(scalar);
        }
        self.expect(coordinates, image.kind.coordinates(scalar), "the coordinates")?;
        self.colour(image, colour)
    }

    pub fn write_image(
        &self,
        image: Value,
        coordinates: Value,
        colour: Value,
    ) -> Result<(), String> {
        let image = self.image(image)?;
        ensure!(image.access.writes(), "an {image} cannot be written");
        self.expect(coordinates, image.kind.coordinates(Scalar::I32), "the coordinates")?;
        self.colour(image, self.ty(colour)).map(drop)
    }

    pub fn query_image(&self, image: Value, query: ImageQuery) -> Result<Type, String> {
        let image = self.image(image)?;
        ensure!(query.applies_to(image.kind), "an {image} has no {}", query.name());
        Ok(Type::I32)
    }
}
