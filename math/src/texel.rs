//! The components of colours, to and from the channels that store them.
//!
//! A component travels as the bits of its [type](refkern_ir::ChannelType::colour).

use std::sync::LazyLock;

use refkern_ir::{Conversion, ImageFormat, Rounding};

use crate::convert;

/// What a read gives for a channel that holds these bits.
pub fn read_channel(format: ImageFormat, channel: usize, bits: u64) -> u32 {
    if format.order.is_srgb(channel) {
        return from_srgb(bits as u8).to_bits();
    }
    let component = convert(format.ty.scalar(), format.ty.colour(), Conversion::default(), bits);
    match format.ty.unit() {
        Some(unit) => (f32::from_bits(component as u32) / unit as f32).max(-1.0).to_bits(),
        None => component as u32,
    }
}

/// What a write of this component leaves in a channel.
pub fn write_channel(format: ImageFormat, channel: usize, mut component: u32) -> u64 {
    if format.order.is_srgb(channel) {
        return to_srgb(f32::from_bits(component)).into();
    }
    if let Some(unit) = format.ty.unit() {
        component = (f32::from_bits(component) * unit as f32).to_bits();
    }
    let stored = format.ty.scalar();
    let how = Conversion { saturate: stored.is_int(), rounding: Some(Rounding::Even) };
    convert(format.ty.colour(), stored, how, component.into())
}

/// The bytes that a write of this red, green, blue and alpha leaves in a texel.
pub fn write_texel(format: ImageFormat, colour: [u32; 4]) -> Vec<u8> {
    let size = format.ty.scalar().size() as usize;
    let bytes = |(channel, &component): (usize, &usize)| {
        write_channel(format, channel, colour[component]).to_le_bytes().into_iter().take(size)
    };
    format.order.stored().iter().enumerate().flat_map(bytes).collect()
}

/// The linear intensity that an sRGB code stands for.
pub fn from_srgb(code: u8) -> f32 {
    static LINEAR: LazyLock<[f32; 256]> = LazyLock::new(|| {
        std::array::from_fn(|code| match code as f64 / 255.0 {
            c if c <= 0.04045 => (c / 12.92) as f32,
            c => core_math::pow((c + 0.055) / 1.055, 2.4) as f32,
        })
    });
    LINEAR[usize::from(code)]
}

/// The nearest sRGB code to a linear intensity, and 0 for NaN.
pub fn to_srgb(linear: f32) -> u8 {
    let curved = match f64::from(linear) {
        c if c < 0.0031308 => 12.92 * c,
        c => 1.055 * core_math::pow(c, 1.0 / 2.4) - 0.055,
    };
    (curved * 255.0 + 0.5) as u8
}
