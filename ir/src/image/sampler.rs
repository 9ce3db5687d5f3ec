//! How a read turns coordinates into texels.

use serde::{Deserialize, Serialize};

/// What lies beyond an image's edges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Addressing {
    /// Nothing: to read there is a fault.
    #[default]
    None,
    /// The nearest texel.
    ClampToEdge,
    /// The *border*, a texel whose channels are all zero.
    Clamp,
    /// The image again.
    Repeat,
    /// The image again, mirrored each time.
    MirroredRepeat,
}

impl Addressing {
    /// Every addressing mode.
    pub const ALL: [Addressing; 5] = {
        use Addressing::*;
        [None, ClampToEdge, Clamp, Repeat, MirroredRepeat]
    };

    /// The name in IR text; in capitals it follows OpenCL's `CLK_ADDRESS_`.
    pub fn name(self) -> &'static str {
        ["none", "clamp_to_edge", "clamp", "repeat", "mirrored_repeat"][self as usize]
    }

    /// Whether it is one of the two that repeat.
    pub fn repeats(self) -> bool {
        matches!(self, Addressing::Repeat | Addressing::MirroredRepeat)
    }
}

/// How many texels a read blends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Filter {
    /// One.
    #[default]
    Nearest,
    /// Two along each dimension.
    Linear,
}

impl Filter {
    /// Both filters.
    pub const ALL: [Filter; 2] = [Filter::Nearest, Filter::Linear];

    /// The name in IR text; in capitals it follows OpenCL's `CLK_FILTER_`.
    pub fn name(self) -> &'static str {
        ["nearest", "linear"][self as usize]
    }
}

/// A sampler. The default is what a read without one does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sampler {
    /// Whether coordinates run from 0 to 1, and not from 0 to the size.
    pub normalized: bool,
    /// What lies beyond the edges.
    pub addressing: Addressing,
    /// How texels are blended.
    pub filter: Filter,
}

impl Sampler {
    /// The `CLK_` constants that state it, joined by `|`. They are also its bytes in memory.
    pub fn bits(self) -> u32 {
        u32::from(self.normalized) | (self.addressing as u32) << 1 | 0x10 << self.filter as u32
    }

    /// The sampler that some `CLK_` constants state. With no filter it is the nearest.
    pub fn from_bits(bits: u64) -> Option<Sampler> {
        let filter = match bits >> 4 {
            0 | 1 => Filter::Nearest,
            2 => Filter::Linear,
            _ => return None,
        };
        let addressing = *Addressing::ALL.get(bits as usize >> 1 & 7)?;
        Some(Sampler { normalized: bits & 1 != 0, addressing, filter })
    }

    /// The sampler that a read uses in place of this one, and the fault if that is another. What
    /// OpenCL does not allow with the read's coordinates or colour is left out.
    pub fn for_read(
        self,
        whole_coordinates: bool,
        whole_colour: bool,
    ) -> (Sampler, Option<&'static str>) {
        let (mut used, mut fault) = (self, None);
        if self.filter == Filter::Linear && (whole_coordinates || whole_colour) {
            used.filter = Filter::Nearest;
            fault = Some(match whole_colour {
                true => "a read of integers needs a sampler with CLK_FILTER_NEAREST",
                false => "integer coordinates need a sampler with CLK_FILTER_NEAREST",
            });
        }
        if self.addressing.repeats() && (whole_coordinates || !self.normalized) {
            used.addressing = Addressing::ClampToEdge;
            fault = Some(match whole_coordinates {
                true => "integer coordinates need a sampler that does not repeat",
                false => "a sampler that repeats needs CLK_NORMALIZED_COORDS_TRUE",
            });
        }
        if self.normalized && whole_coordinates {
            used.normalized = false;
            fault = Some("integer coordinates need a sampler with CLK_NORMALIZED_COORDS_FALSE");
        }
        (used, fault)
    }
}
