//! What a kernel's code is specialised on of its images and samplers, and what it reads at run time.

use refkern_ir::{ChannelOrder, ChannelType, Function, ImageFormat, ImageLayout, Sampler, Type};
use refkern_runtime::backend::{LaunchArg, is_read_and_written};

/// What the code takes for granted of an image or a sampler that is an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Image(ImageForm),
    Sampler(Sampler),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageForm {
    pub format: ImageFormat,
    /// Every texel's offset fits in 31 bits.
    pub is_small: bool,
    /// Its texels may be read after they are written.
    pub needs_fences: bool,
}

/// The forms, each with its argument's position.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Forms(pub Vec<(usize, Form)>);

impl Forms {
    pub fn of(kernel: &Function, args: &[LaunchArg]) -> Forms {
        let form = |(position, arg): (usize, &LaunchArg)| match *arg {
            LaunchArg::Sampler(sampler) => Some((position, Form::Sampler(sampler))),
            LaunchArg::Image(_, layout) => {
                let (format, is_small) = (layout.format, layout.bytes() >> 31 == 0);
                let needs_fences = is_read_and_written(kernel, args, position);
                Some((position, Form::Image(ImageForm { format, is_small, needs_fences })))
            }
            _ => None,
        };
        Forms(args.iter().enumerate().filter_map(form).collect())
    }

    /// For a listing with no launch: images of floats, and the default sampler.
    pub fn assumed(kernel: &Function) -> Forms {
        let format = ImageFormat::new(ChannelOrder::Rgba, ChannelType::Float);
        let image = Form::Image(ImageForm { format, is_small: true, needs_fences: false });
        let form =
            |(position, param): (usize, &refkern_ir::Param)| match kernel.type_of(param.value) {
                Type::Image(_) => Some((position, image)),
                Type::Sampler => Some((position, Form::Sampler(Sampler::default()))),
                _ => None,
            };
        Forms(kernel.params.iter().enumerate().filter_map(form).collect())
    }

    pub fn at(&self, position: usize) -> Option<Form> {
        self.0.iter().find(|own| own.0 == position).map(|own| own.1)
    }
}

/// An image's layout as the context holds it: three sizes and two pitches, of eight bytes each.
pub const LAYOUT_BYTES: u32 = 40;

pub fn layout_bytes(layout: &ImageLayout) -> Vec<u8> {
    layout
        .size
        .map(u64::from)
        .into_iter()
        .chain(layout.pitches)
        .flat_map(u64::to_le_bytes)
        .collect()
}
