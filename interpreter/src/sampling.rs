//! Which texels a read blends, by the formulas of OpenCL C's "Image Addressing and Filtering".

use refkern_ir::{Addressing, Filter, Sampler};
use refkern_runtime::backend::FILTER_MARGIN;
use smallvec::{SmallVec, smallvec};

#[derive(Clone, Copy)]
pub(super) enum Coordinate {
    Whole(i32),
    Real(f32),
}

/// The indices along one axis, each with its weight. One that lies outside stands for the border.
pub(super) type Taps = SmallVec<[(i64, f32); 2]>;

impl Coordinate {
    pub fn text(self) -> String {
        match self {
            Coordinate::Whole(index) => index.to_string(),
            Coordinate::Real(place) => format!("{place:?}"),
        }
    }

    pub fn is_finite(self) -> bool {
        !matches!(self, Coordinate::Real(place) if !place.is_finite())
    }

    /// The layer that a read with a sampler takes.
    pub fn layer(self, layers: u32) -> i64 {
        let index = match self {
            Coordinate::Whole(index) => index,
            Coordinate::Real(place) => place.round_ties_even() as i32,
        };
        i64::from(index).clamp(0, i64::from(layers) - 1)
    }

    /// Its taps, and whether those that matter lie in the image.
    pub fn taps(self, size: u32, sampler: Sampler) -> (Taps, bool) {
        let (extent, size) = (size as f32, i64::from(size));
        let addressed = |index: i64| match sampler.addressing {
            Addressing::None | Addressing::Clamp => index,
            Addressing::ClampToEdge | Addressing::MirroredRepeat => index.clamp(0, size - 1),
            Addressing::Repeat => index.rem_euclid(size),
        };
        let s = match self {
            Coordinate::Whole(index) => {
                return (
                    smallvec![(addressed(index.into()), 1.0)],
                    (0..size).contains(&index.into()),
                );
            }
            Coordinate::Real(s) => {
                if s.is_finite() {
                    s
                } else {
                    0.0
                }
            }
        };
        let u = match sampler.addressing {
            Addressing::Repeat => (s - s.floor()) * extent,
            Addressing::MirroredRepeat => (s - 2.0 * (0.5 * s).round_ties_even()).abs() * extent,
            _ if sampler.normalized => s * extent,
            _ => s,
        };
        if sampler.filter == Filter::Nearest {
            return (smallvec![(addressed(u.floor() as i64), 1.0)], (0.0..extent).contains(&u));
        }
        // Further out, both neighbours are the same edge or the border, and the weights do not matter.
        let before = u.clamp(-1.5, extent + 1.5) - 0.5;
        let (first, weight) = (before.floor() as i64, before - before.floor());
        let second = first + i64::from(weight != 0.0);
        let addressed = |index: i64| match sampler.addressing {
            Addressing::None => index.clamp(0, size - 1),
            _ => addressed(index),
        };
        let taps = smallvec![(addressed(first), 1.0 - weight), (addressed(second), weight)];
        (taps, (FILTER_MARGIN..=extent - FILTER_MARGIN).contains(&u))
    }
}
