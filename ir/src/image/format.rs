//! How a texel is stored.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::Scalar;

macro_rules! named {
    ($(#[$doc:meta])* $enum:ident { $($variant:ident $name:literal $code:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(missing_docs)]
        pub enum $enum {
            $($variant,)*
        }

        impl $enum {
            /// All of them.
            pub const ALL: &[$enum] = &[$($enum::$variant,)*];

            /// OpenCL's name, without its `CL_`.
            pub fn name(self) -> &'static str {
                [$($name,)*][self as usize]
            }

            /// OpenCL's number, which is the same for the host and for kernels.
            pub fn code(self) -> u32 {
                [$($code,)*][self as usize]
            }
        }
    };
}

named! {
    /// Which channels a texel has, in the order that they are stored.
    ChannelOrder {
        R "R" 0x10b0,
        A "A" 0x10b1,
        Rg "RG" 0x10b2,
        Ra "RA" 0x10b3,
        Rgba "RGBA" 0x10b5,
        Bgra "BGRA" 0x10b6,
        Argb "ARGB" 0x10b7,
        Intensity "INTENSITY" 0x10b8,
        Luminance "LUMINANCE" 0x10b9,
        Depth "DEPTH" 0x10bd,
        Srgba "sRGBA" 0x10c1,
        Sbgra "sBGRA" 0x10c2,
        Abgr "ABGR" 0x10c3,
    }
}

named! {
    /// What each channel holds.
    ChannelType {
        SnormInt8 "SNORM_INT8" 0x10d0,
        SnormInt16 "SNORM_INT16" 0x10d1,
        UnormInt8 "UNORM_INT8" 0x10d2,
        UnormInt16 "UNORM_INT16" 0x10d3,
        SignedInt8 "SIGNED_INT8" 0x10d7,
        SignedInt16 "SIGNED_INT16" 0x10d8,
        SignedInt32 "SIGNED_INT32" 0x10d9,
        UnsignedInt8 "UNSIGNED_INT8" 0x10da,
        UnsignedInt16 "UNSIGNED_INT16" 0x10db,
        UnsignedInt32 "UNSIGNED_INT32" 0x10dc,
        HalfFloat "HALF_FLOAT" 0x10dd,
        Float "FLOAT" 0x10de,
    }
}

/// Where one component of a colour comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Component {
    Channel(usize),
    Zero,
    One,
}

impl ChannelOrder {
    /// For each channel, the component of a written colour that it stores: red is 0 and alpha 3.
    pub fn stored(self) -> &'static [usize] {
        use ChannelOrder::*;
        match self {
            R | Intensity | Luminance | Depth => &[0],
            A => &[3],
            Rg => &[0, 1],
            Ra => &[0, 3],
            Rgba | Srgba => &[0, 1, 2, 3],
            Bgra | Sbgra => &[2, 1, 0, 3],
            Argb => &[3, 0, 1, 2],
            Abgr => &[3, 2, 1, 0],
        }
    }

    /// The red, green, blue and alpha that a read gives.
    pub fn components(self) -> [Component; 4] {
        std::array::from_fn(|component| match (self, component) {
            (ChannelOrder::Intensity, _) | (ChannelOrder::Luminance, 0..3) => Component::Channel(0),
            _ => match self.stored().iter().position(|&own| own == component) {
                Some(channel) => Component::Channel(channel),
                None if component == 3 => Component::One,
                None => Component::Zero,
            },
        })
    }

    /// Whether this channel is stored on sRGB's curve, as alpha never is.
    pub fn is_srgb(self, channel: usize) -> bool {
        matches!(self, ChannelOrder::Srgba | ChannelOrder::Sbgra) && channel < 3
    }
}

impl ChannelType {
    /// A channel's type in memory.
    pub fn scalar(self) -> Scalar {
        use ChannelType::*;
        match self {
            SnormInt8 | SignedInt8 => Scalar::I8,
            SnormInt16 | SignedInt16 => Scalar::I16,
            SignedInt32 => Scalar::I32,
            UnormInt8 | UnsignedInt8 => Scalar::U8,
            UnormInt16 | UnsignedInt16 => Scalar::U16,
            UnsignedInt32 => Scalar::U32,
            HalfFloat => Scalar::F16,
            Float => Scalar::F32,
        }
    }

    /// For a normalised type, the stored number that stands for 1.
    pub fn unit(self) -> Option<u32> {
        use ChannelType::*;
        let scalar = self.scalar();
        matches!(self, SnormInt8 | SnormInt16 | UnormInt8 | UnormInt16)
            .then(|| scalar.mask() as u32 >> u32::from(scalar.is_signed()))
    }

    /// The scalar of its colours: `f32`, `i32` or `u32`.
    pub fn colour(self) -> Scalar {
        match self.scalar() {
            scalar if scalar.is_float() || self.unit().is_some() => Scalar::F32,
            scalar if scalar.is_signed() => Scalar::I32,
            _ => Scalar::U32,
        }
    }

    /// Whether OpenCL defines reading and writing it as colours of this scalar.
    pub fn suits(self, colour: Scalar) -> bool {
        colour == self.colour()
            || colour == Scalar::F16 && self.colour() == Scalar::F32 && self != ChannelType::Float
    }
}

/// A channel order and a channel type. As text it is their names: `RGBA UNORM_INT8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[allow(missing_docs)]
pub struct ImageFormat {
    pub order: ChannelOrder,
    pub ty: ChannelType,
}

impl ImageFormat {
    /// A format, which need not [exist](Self::exists).
    pub const fn new(order: ChannelOrder, ty: ChannelType) -> ImageFormat {
        ImageFormat { order, ty }
    }

    /// Every format that exists.
    pub fn all() -> impl Iterator<Item = ImageFormat> {
        let of = |&order| ChannelType::ALL.iter().map(move |&ty| ImageFormat { order, ty });
        ChannelOrder::ALL.iter().flat_map(of).filter(|format| format.exists())
    }

    /// Whether OpenCL lets this order go with this type.
    pub fn exists(self) -> bool {
        use ChannelOrder::*;
        match self.order {
            R | A | Rg | Ra | Rgba => true,
            Bgra | Argb | Abgr => self.ty.scalar().size() == 1,
            Intensity | Luminance => self.ty.colour() == Scalar::F32,
            Depth => matches!(self.ty, ChannelType::UnormInt16 | ChannelType::Float),
            Srgba | Sbgra => self.ty == ChannelType::UnormInt8,
        }
    }

    /// The channels of a texel.
    pub fn channels(self) -> usize {
        self.order.stored().len()
    }

    /// The bytes of a texel.
    pub fn texel_bytes(self) -> usize {
        self.channels() * self.ty.scalar().size() as usize
    }
}

impl fmt::Display for ImageFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.order.name(), self.ty.name())
    }
}

impl FromStr for ImageFormat {
    type Err = String;

    fn from_str(text: &str) -> Result<ImageFormat, String> {
        fn find<T: Copy>(all: &[T], name: fn(T) -> &'static str, word: &str) -> Result<T, String> {
            all.iter().copied().find(|&own| name(own).eq_ignore_ascii_case(word)).ok_or_else(|| {
                let names: Vec<_> = all.iter().map(|&own| name(own)).collect();
                format!("`{word}` is none of {}", names.join(", "))
            })
        }
        let [order, ty] = text.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err("a format is a channel order and a type, as in `RGBA UNORM_INT8`".into());
        };
        let order = find(ChannelOrder::ALL, ChannelOrder::name, order)?;
        let format = ImageFormat::new(order, find(ChannelType::ALL, ChannelType::name, ty)?);
        if format.exists() { Ok(format) } else { Err(format!("OpenCL has no format {format}")) }
    }
}

impl TryFrom<String> for ImageFormat {
    type Error = String;

    fn try_from(text: String) -> Result<ImageFormat, String> {
        text.parse()
    }
}

impl From<ImageFormat> for String {
    fn from(format: ImageFormat) -> String {
        format.to_string()
    }
}
