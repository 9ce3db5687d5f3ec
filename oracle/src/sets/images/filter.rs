//! What linear filtering gives on a usual device. The specification has no bound for it.

use refkern_ir::{ChannelType, Component, ImageFormat};

use super::axis::{Axis, STEPS_IN_A_TEXEL};
use crate::sets::value::{Format, Range};

/// One component of the colour. `texels` has it for every texel of `axes`, the first axis fastest.
pub(super) fn blend(
    axes: &[Axis; 3],
    texels: &[Range],
    (format, component): (ImageFormat, Component),
    colour: Format,
) -> Range {
    let Blend { values, weighed } = along(axes, texels);
    // A texture unit rounds the products of the weights too, and keeps their sum at 1.
    let dimensions = axes.iter().filter(|axis| axis.places.is_some()).count();
    let steps = [0.0, 0.0, 2.0, 4.0][dimensions];
    let by_weights = (weighed.high - weighed.low) * steps / STEPS_IN_A_TEXEL;

    // It may blend in no more bits than the channel has.
    let largest = weighed.magnitudes().high;
    let arithmetic = |own: Format| 2.0 * (1 + dimensions) as f64 * own.ulp(largest);
    let by_channel = match (component, format.ty.unit()) {
        (Component::Zero | Component::One, _) => 0.0,
        (_, Some(unit)) => f64::from(format.ty.scalar().size()) / f64::from(unit),
        _ if format.ty == ChannelType::Float => Format::Single.least_normal(),
        _ => arithmetic(Format::Half).max(Format::Half.least_normal()),
    };
    let error = by_channel + arithmetic(colour);
    let low = (values.low - by_weights).max(weighed.low) - error;
    let high = (values.high + by_weights).min(weighed.high) + error;
    Range::new(colour.down(low), colour.up(high))
}

#[derive(Clone, Copy)]
struct Blend {
    values: Range,
    /// All the texels whose weight need not be zero.
    weighed: Range,
}

fn along(axes: &[Axis], texels: &[Range]) -> Blend {
    let [inner @ .., axis] = axes else { return Blend { values: texels[0], weighed: texels[0] } };
    let slices = texels.chunks(texels.len() / axis.texels.len());
    let slices: smallvec::SmallVec<[_; 4]> = slices.map(|slice| along(inner, slice)).collect();
    let Some((low, high)) = axis.places else {
        let values = slices.iter().map(|slice| slice.values).collect();
        return Blend { values, weighed: slices.iter().map(|slice| slice.weighed).collect() };
    };
    let at = |place: f64| {
        let [near, far] = [0, 1].map(|next| slices[place as usize + next].values);
        let mix = |near: f64, far: f64| near * (1.0 - place.fract()) + far * place.fract();
        Range::new(mix(near.low, far.low), mix(near.high, far.high))
    };
    // Between two texels the blend only rises or only falls.
    let centres = (1..=high as usize).map(|index| index as f64);
    Blend {
        values: centres.chain([low, high]).map(at).collect(),
        weighed: slices[..=high.ceil() as usize].iter().map(|slice| slice.weighed).collect(),
    }
}
