//! Images and samplers.
//!
//! A kernel knows an image's [`ImageType`]. Its [format](ImageFormat) and its size come with each
//! launch, as an [`ImageLayout`].

mod format;
mod layout;
mod sampler;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::{
    format::{ChannelOrder, ChannelType, Component, ImageFormat},
    layout::ImageLayout,
    sampler::{Addressing, Filter, Sampler},
};
use crate::{Scalar, Type};

/// An image's dimensions. The layer of an array is one more *axis*, after those that are sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum ImageKind {
    #[serde(rename = "image1d")]
    OneD,
    /// It takes no sampler.
    #[serde(rename = "image1d_buffer")]
    OneDBuffer,
    #[serde(rename = "image1d_array")]
    OneDArray,
    #[serde(rename = "image2d")]
    TwoD,
    #[serde(rename = "image2d_array")]
    TwoDArray,
    #[serde(rename = "image3d")]
    ThreeD,
}

impl ImageKind {
    /// Every kind.
    pub const ALL: [ImageKind; 6] = {
        use ImageKind::*;
        [OneD, OneDBuffer, OneDArray, TwoD, TwoDArray, ThreeD]
    };

    /// OpenCL C's name for the type, without its `_t`.
    pub fn name(self) -> &'static str {
        ["image1d", "image1d_buffer", "image1d_array", "image2d", "image2d_array", "image3d"]
            [self as usize]
    }

    /// Whether its last axis counts layers.
    pub fn is_array(self) -> bool {
        matches!(self, ImageKind::OneDArray | ImageKind::TwoDArray)
    }

    /// The axes that a sampler addresses and filters.
    pub fn dimensions(self) -> usize {
        [1, 1, 1, 2, 2, 3][self as usize]
    }

    /// All its axes.
    pub fn axes(self) -> usize {
        self.dimensions() + usize::from(self.is_array())
    }

    /// The type of its coordinates. With three axes there is a fourth component, which is ignored.
    pub fn coordinates(self, scalar: Scalar) -> Type {
        Type::with_components(scalar, self.axes().next_power_of_two() as u8)
    }
}

/// What a kernel may do with an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum ImageAccess {
    ReadOnly,
    WriteOnly,
    /// It takes no sampler.
    ReadWrite,
}

impl ImageAccess {
    /// Every access qualifier.
    pub const ALL: [ImageAccess; 3] =
        [ImageAccess::ReadOnly, ImageAccess::WriteOnly, ImageAccess::ReadWrite];

    /// The name in IR text and in OpenCL C.
    pub fn name(self) -> &'static str {
        ["read_only", "write_only", "read_write"][self as usize]
    }

    /// Whether the kernel may read it.
    pub fn reads(self) -> bool {
        self != ImageAccess::WriteOnly
    }

    /// Whether the kernel may write it.
    pub fn writes(self) -> bool {
        self != ImageAccess::ReadOnly
    }
}

/// The type of an image in a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageType {
    /// Its dimensions.
    pub kind: ImageKind,
    /// Whether its colours are one `f32`, a depth. Only with two dimensions.
    pub is_depth: bool,
    /// What the kernel may do with it.
    pub access: ImageAccess,
}

impl ImageType {
    /// Every image type that there is.
    pub fn all() -> impl Iterator<Item = ImageType> {
        let shapes = ImageKind::ALL.into_iter().flat_map(|kind| [(kind, false), (kind, true)]);
        let with_access = |(kind, is_depth)| {
            ImageAccess::ALL.into_iter().map(move |access| ImageType { kind, is_depth, access })
        };
        shapes.flat_map(with_access).filter(|ty| ty.exists())
    }

    pub(crate) fn exists(self) -> bool {
        !self.is_depth || self.kind.dimensions() == 2
    }

    /// OpenCL C's name for it, without its `_t` and its access qualifier.
    pub fn name(self) -> &'static str {
        match (self.is_depth, self.kind.is_array()) {
            (false, _) => self.kind.name(),
            (true, false) => "image2d_depth",
            (true, true) => "image2d_array_depth",
        }
    }

    /// Whether a read may have a sampler.
    pub fn takes_sampler(self) -> bool {
        self.access == ImageAccess::ReadOnly && self.kind != ImageKind::OneDBuffer
    }

    /// The types of colour that it can be read and written as.
    pub fn colours(self) -> &'static [Type] {
        use Scalar::{F16, F32, I32, U32};
        const VECTORS: [Type; 4] = [
            Type::Vector(F32, 4),
            Type::Vector(F16, 4),
            Type::Vector(I32, 4),
            Type::Vector(U32, 4),
        ];
        if self.is_depth { &[Type::F32] } else { &VECTORS }
    }
}

/// As in IR text: `image2d.read_only`.
impl fmt::Display for ImageType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.name(), self.access.name())
    }
}

/// What a kernel can ask about an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum ImageQuery {
    Width,
    Height,
    Depth,
    Layers,
    /// Gives the [code](ChannelOrder::code).
    ChannelOrder,
    /// Gives the [code](ChannelType::code).
    ChannelType,
}

impl ImageQuery {
    /// Every query.
    pub const ALL: [ImageQuery; 6] = {
        use ImageQuery as Q;
        [Q::Width, Q::Height, Q::Depth, Q::Layers, Q::ChannelOrder, Q::ChannelType]
    };

    /// The name in IR text, and after OpenCL's `get_image_`.
    pub fn name(self) -> &'static str {
        ["width", "height", "depth", "array_size", "channel_order", "channel_data_type"]
            [self as usize]
    }

    /// The axis whose size it asks for, if an image of this kind has that one.
    pub fn axis(self, kind: ImageKind) -> Option<usize> {
        match self {
            ImageQuery::Width | ImageQuery::Height | ImageQuery::Depth => {
                Some(self as usize).filter(|&axis| axis < kind.dimensions())
            }
            ImageQuery::Layers => kind.is_array().then(|| kind.dimensions()),
            ImageQuery::ChannelOrder | ImageQuery::ChannelType => None,
        }
    }

    /// Whether an image of this kind can be asked.
    pub fn applies_to(self, kind: ImageKind) -> bool {
        matches!(self, ImageQuery::ChannelOrder | ImageQuery::ChannelType)
            || self.axis(kind).is_some()
    }
}

/// The name of the built-in that reads or writes colours of this scalar, after `read_image` or
/// `write_image`.
pub fn colour_suffix(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::F16 => "h",
        Scalar::I32 => "i",
        Scalar::U32 => "ui",
        _ => "f",
    }
}
