//! The texels that a coordinate may pick along one axis of an image.

use refkern_ir::{Addressing, Filter, Sampler};
use smallvec::{SmallVec, smallvec};

use super::MOST_TEXELS;
use crate::sets::{Cause, ops::Outcome, value::Range};

/// A usual device keeps 8 fractional bits of a coordinate, and so of a weight.
pub(super) const STEPS_IN_A_TEXEL: f64 = 256.0;
/// The share of its size by which a usual device may err in scaling a normalised coordinate.
const SCALING_ERROR: f64 = 1.0 / (1 << 20) as f64;

pub(super) struct Axis {
    /// Neighbours in turn. `None` is the border.
    pub texels: SmallVec<[Option<u32>; 4]>,
    /// Where they are blended: the least and the greatest place, if the first texel is at 0 and the
    /// next at 1. Otherwise any one of them is taken.
    pub places: Option<(f64, f64)>,
}

impl Axis {
    /// One that the image lacks.
    pub fn absent() -> Axis {
        Axis { texels: smallvec![Some(0)], places: None }
    }

    /// The texels from one index to another.
    pub fn of_indices((low, high): (i128, i128), size: u32, mode: Addressing) -> Outcome<Axis> {
        let size = i128::from(size);
        let (low, high) = match mode {
            Addressing::None if low < 0 || high >= size => return Err(Cause::StrayLoad),
            Addressing::Repeat | Addressing::MirroredRepeat => (low, high),
            _ => (low.clamp(-4, size + 4), high.clamp(-4, size + 4)),
        };
        if high - low >= MOST_TEXELS as i128 {
            return Err(Cause::Address);
        }
        let texel = |index: i128| match mode {
            Addressing::None | Addressing::Clamp => Some(index).filter(|i| (0..size).contains(i)),
            Addressing::ClampToEdge => Some(index.clamp(0, size - 1)),
            Addressing::Repeat => Some(index.rem_euclid(size)),
            Addressing::MirroredRepeat => {
                Some(index.rem_euclid(2 * size).min((-1 - index).rem_euclid(2 * size)))
            }
        };
        let texels = (low..=high).map(|index| texel(index).map(|texel| texel as u32)).collect();
        Ok(Axis { texels, places: None })
    }

    /// The layer of an array.
    pub fn of_layer(layer: Range, size: u32) -> Outcome<Axis> {
        let [low, high] = ends(layer)?.map(|end| end.round_ties_even() as i128);
        Axis::of_indices((low, high), size, Addressing::ClampToEdge)
    }

    /// For a sampler that is not normalised, and takes the nearest texel. That is exact.
    pub fn of_exact(coordinate: Range, size: u32, mode: Addressing) -> Outcome<Axis> {
        let [low, high] = ends(coordinate)?.map(|end| end.floor() as i128);
        Axis::of_indices((low, high), size, mode)
    }

    /// For any other sampler, on a usual device.
    pub fn of_usual(coordinate: Range, size: u32, sampler: Sampler) -> Outcome<Axis> {
        let ([low, high], length) = (ends(coordinate)?, f64::from(size));
        let scaled = |end: f64, side: f64| match sampler.normalized {
            true => (end + side * (1.0 + end.abs()) * SCALING_ERROR) * length,
            false => end,
        };
        let mut ends = [
            (scaled(low, -1.0) * STEPS_IN_A_TEXEL).floor() / STEPS_IN_A_TEXEL,
            (scaled(high, 1.0) * STEPS_IN_A_TEXEL).ceil() / STEPS_IN_A_TEXEL,
        ];
        if !sampler.addressing.repeats() {
            ends = ends.map(|end| end.clamp(-2.0, length + 2.0));
        }
        // What only rounding takes past the edge is no fault of the kernel's.
        let mode = match sampler.addressing {
            Addressing::None => Addressing::ClampToEdge,
            mode => mode,
        };
        if sampler.filter == Filter::Nearest {
            return Axis::of_indices(
                (ends[0].floor() as i128, ends[1].floor() as i128),
                size,
                mode,
            );
        }
        let [low, high] = ends.map(|end| end - 0.5);
        let first = low.floor();
        let axis = Axis::of_indices((first as i128, high.floor() as i128 + 1), size, mode)?;
        Ok(Axis { places: Some((low - first, high - first)), ..axis })
    }
}

/// Fails unless they are finite, and the specification's casts to `int` can take them.
fn ends(coordinate: Range) -> Outcome<[f64; 2]> {
    match coordinate.magnitudes() {
        sizes if !sizes.is_finite() => Err(Cause::Poison),
        sizes if sizes.high > i32::MAX.into() => Err(Cause::Conversion),
        _ => Ok([coordinate.low, coordinate.high]),
    }
}
