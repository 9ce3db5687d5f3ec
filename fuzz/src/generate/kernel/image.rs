//! Images to read anywhere in the kernel, and images in which each work-item has a texel to write.

use refkern_case::{Arg, Buffer, Contents, Elements, Number};
use refkern_ir::{
    Addressing, ChannelOrder, Filter, ImageFormat, ImageKind, ImageLayout, Sampler, Scalar,
    colour_suffix,
};

use super::{Generator, Group, Num, Role, Ty, text, types::INT, values};

/// Of each access. OpenCL promises eight.
const MAX_IMAGES: usize = 3;

#[derive(Clone)]
pub struct Image {
    name: String,
    layout: ImageLayout,
}

#[derive(Default)]
pub struct Images {
    inputs: Vec<Image>,
    outputs: usize,
}

impl Image {
    fn colour(&self) -> Num {
        Num { component: self.layout.format.ty.colour(), components: 4 }
    }

    /// Whether every device reads the same numbers from it.
    fn is_exact(&self) -> bool {
        self.layout.format.ty.unit().is_none()
    }

    fn sizes(&self) -> &[u32] {
        &self.layout.size[..self.layout.kind.axes()]
    }

    fn read(&self, operands: &str) -> String {
        format!("read_image{}({}, {operands})", colour_suffix(self.colour().component), self.name)
    }
}

/// One coordinate for each axis, as the type that the built-ins take.
fn coordinates(component: Scalar, mut along: Vec<String>) -> String {
    if along.len() == 3 {
        along.push("0".to_owned());
    }
    text::cast(Num { component, components: along.len() as u32 }, &along.join(", "))
}

impl Generator<'_> {
    pub fn declare_input_images(&mut self) {
        for _ in 0..self.choices.between(1, MAX_IMAGES as u32 - 1) {
            let sizes = [(); 3].map(|()| self.choices.between(1, 5));
            let image = self.declare_image("read_only", sizes, |_| true);
            self.images.inputs.extend(image);
        }
    }

    fn declare_image(
        &mut self,
        access: &str,
        sizes: [u32; 3],
        suits: impl Fn(ImageFormat) -> bool,
    ) -> Option<Image> {
        use ImageKind::*;
        let is_written = access != "read_only";
        let mut kind =
            self.choices.pick(&[TwoD, TwoD, OneD, OneDArray, TwoDArray, ThreeD, OneDBuffer]);
        if kind == ThreeD
            && is_written
            && !(self.has(Group::Modern) && self.offers("__opencl_c_3d_image_writes"))
        {
            kind = TwoDArray;
        }
        // The other orders have types of their own, or cannot be written everywhere.
        let orders = [ChannelOrder::Rgba, ChannelOrder::Bgra, ChannelOrder::R, ChannelOrder::Rg];
        let formats = self.features.language().formats.iter().copied().filter(|&format| {
            let is_float = format.ty.colour().is_float();
            orders.contains(&format.order)
                && (!is_float || self.mix[Group::Floats as usize] > 0)
                && suits(format)
        });
        let format = self.choices.pick_any(formats)?;
        // The axes that the kind lacks are folded into its last, and no image is one slice deep.
        let (own, folded) = sizes.split_at(kind.axes() - 1);
        let last = folded.iter().product::<u32>().max(2);
        let layout = ImageLayout::new(kind, format, &[own, &[last]].concat()).ok()?;
        let scalar = format.ty.scalar();
        let len = layout.bytes() / u64::from(scalar.size());
        let mut buffer = Buffer::new(
            scalar,
            len,
            match access {
                "write_only" => Contents::Fill(0),
                _ => Contents::Elements(Elements::List(self.channels(scalar, len))),
            },
        );
        buffer.image = Some(layout);
        let name = self.name("image");
        self.interface.add(format!("{access} {}_t {name}", kind.name()), Arg::Buffer(buffer));
        Some(Image { name, layout })
    }

    /// No subnormals or NaNs, which a device may change as it reads them.
    fn channels(&mut self, scalar: Scalar, len: u64) -> Vec<u64> {
        let mut choices = self.choices.fork();
        let channel = |_| match scalar.is_float() {
            true => Number::Float(f64::from(choices.below(512)) / 16.0 - 16.0)
                .to_bits(scalar)
                .unwrap_or(0),
            false => values::integer(&mut choices, scalar),
        };
        (0..len).map(channel).collect()
    }

    /// A sampler as an argument or as a constant.
    fn sampler(&mut self, sampler: Sampler) -> String {
        if self.may_extend_kernel() && self.interface.samplers() < 8 && self.choices.chance(40) {
            let name = self.name("sampler");
            self.interface.add(format!("sampler_t {name}"), Arg::Sampler(sampler));
            return name;
        }
        let name = self.file_scope_name("sampler");
        let parts = [
            format!("normalized_coords_{}", sampler.normalized),
            format!("address_{}", sampler.addressing.name()),
            format!("filter_{}", sampler.filter.name()),
        ];
        let parts = parts.map(|part| format!("CLK_{}", part.to_ascii_uppercase())).join(" | ");
        self.file_scope += &format!("constant sampler_t {name} = {parts};\n");
        name
    }

    fn input_image(&mut self, suits: impl Fn(&Image) -> bool) -> Option<Image> {
        let images = self.images.inputs.iter().filter(|image| self.frame.is_kernel && suits(image));
        self.choices.pick_any(images).cloned()
    }

    /// An exact texel, or a size.
    pub fn image_value(&mut self, ty: Num) -> Option<String> {
        let image = self.input_image(Image::is_exact)?;
        if self.choices.chance(12) {
            let kind = image.layout.kind;
            let queries = [
                ("width", true),
                ("height", kind.dimensions() > 1),
                ("depth", kind.dimensions() > 2),
                ("array_size", kind.is_array()),
            ];
            let (query, _) = self.choices.pick_any(queries.into_iter().filter(|query| query.1))?;
            return Some(self.coerce(&format!("(int)get_image_{query}({})", image.name), INT, ty));
        }
        let texel = self.nearest_texel(&image);
        Some(self.coerce(&texel, image.colour(), ty))
    }

    fn nearest_texel(&mut self, image: &Image) -> String {
        let addressing = match image.layout.kind == ImageKind::OneDBuffer || self.choices.chance(25)
        {
            true => None,
            false => Some(self.choices.pick(&[
                Addressing::ClampToEdge,
                Addressing::Clamp,
                Addressing::None,
            ])),
        };
        let may_stray = addressing.is_some_and(|mode| mode != Addressing::None);
        let is_float = addressing.is_some() && self.has(Group::Floats) && self.choices.chance(40);
        let along = image.sizes().iter().map(|&size| {
            let at = text::cast(INT, &self.index(if may_stray { size + 3 } else { size }));
            let at = if may_stray { format!("{at} - 2") } else { at };
            if is_float { format!("{at} + 0.25f") } else { at }
        });
        let at = coordinates(if is_float { Scalar::F32 } else { Scalar::I32 }, along.collect());
        image.read(&match addressing {
            Some(addressing) => {
                format!("{}, {at}", self.sampler(Sampler { addressing, ..Sampler::default() }))
            }
            None => at,
        })
    }

    /// A colour that devices may round or filter otherwise.
    pub fn loose_texel(&mut self) -> Option<()> {
        let image = self.input_image(|image| image.colour().is_float())?;
        let texel = if image.layout.kind == ImageKind::OneDBuffer || self.choices.chance(60) {
            self.nearest_texel(&image)
        } else {
            let addressing = self.choices.pick(&Addressing::ALL[1..]);
            let normalized = addressing.repeats() || self.choices.chance(40);
            let filter = self.choices.pick(&[Filter::Linear, Filter::Nearest]);
            let sampler = self.sampler(Sampler { normalized, addressing, filter });
            let along = image
                .sizes()
                .iter()
                .map(|_| format!("{} * 0.17f - 0.3f", text::operand(&self.index(16))));
            image.read(&format!("{sampler}, {}", coordinates(Scalar::F32, along.collect())))
        };
        self.bind(Ty::Num(image.colour()), Role::Loose, &texel);
        Some(())
    }

    pub fn write_texel(&mut self) -> Option<()> {
        // Nothing orders two writes to one texel.
        if !self.may_extend_kernel() || self.frame.trips > 1 || self.images.outputs == MAX_IMAGES {
            return None;
        }
        let may_read = self.has(Group::Modern) && self.offers("__opencl_c_read_write_images");
        let is_read = may_read && self.choices.chance(40);
        let (width, height) = (self.choices.between(1, 5), self.choices.between(1, 3));
        let sizes = [width, height, self.launch.items().div_ceil(width * height)];
        let image = match is_read {
            true => self.declare_image("read_write", sizes, |format| format.ty.colour().is_int()),
            false => self.declare_image("write_only", sizes, |_| true),
        }?;
        self.images.outputs += 1;
        let mut before = 1;
        let along = image.sizes().iter().map(|&size| {
            let at = format!("gid / {before} % {size}");
            before *= size;
            at
        });
        let (at, ty) = (coordinates(Scalar::I32, along.collect()), image.colour());
        let mut value = self.expression(ty, 1);
        if is_read {
            value = text::binary(&image.read(&at), "^", &value);
        }
        self.line(format!(
            "write_image{}({}, {at}, {value});",
            colour_suffix(ty.component),
            image.name
        ));
        Some(())
    }
}
