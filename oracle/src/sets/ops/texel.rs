//! Conversions between the channels of a texel and the components of a colour, within their bounds.

use refkern_ir::{Accuracy, ChannelType, Conversion, ImageFormat, Scalar};

use super::{Floats, Outcome, convert};
use crate::{
    FloatRules,
    sets::value::{Bits, Format, Range, Set},
};

/// How many codes a written one may lie from the true number.
const WRITE_ERROR: f64 = 0.6;
/// Likewise for the colour that an sRGB code is read as, once it is put back on the curve.
const SRGB_READ_ERROR: f64 = 0.5;
/// What the curve's own arithmetic may add to those.
const SRGB_SLACK: f64 = 1e-3;

const SATURATING: Conversion = Conversion { saturate: true, rounding: None };

/// The component of type `colour` that a channel may be read as.
pub(crate) fn read(
    rules: &FloatRules,
    (format, channel): (ImageFormat, usize),
    colour: Scalar,
    stored: Set,
) -> Outcome {
    let scalar = format.ty.scalar();
    let floats = match Format::of(colour) {
        _ if matches!(stored, Set::Unwritten | Set::Any) => return Ok(stored),
        Some(own) => Floats::new(own, rules),
        None => return convert::apply(rules, scalar, colour, SATURATING, false, stored),
    };
    let Some(unit) = format.ty.unit().map(i128::from) else {
        let flushes = format.ty == ChannelType::Float || floats.flushes;
        let numbers = stored.rounded(Format::of_size(scalar.size() as u8));
        return Ok(floats.set(Floats { flushes, ..floats }.operand(floats.set(numbers))));
    };
    let of_code = |code: i128| match (code.max(-unit) as f64, unit as f64) {
        (code, unit) if format.order.is_srgb(channel) => {
            let error = SRGB_READ_ERROR + SRGB_SLACK;
            let [low, high] = [-error, error].map(|by| from_srgb((code + by) / unit));
            floats.outward(Range::new(low.max(-0.0), high))
        }
        (code, unit) if code == 0.0 || code.abs() == unit => Range::point(code / unit),
        (code, unit) => {
            let ulps = Accuracy::Ulp(if rules.is_embedded { 2.0 } else { 1.5 });
            floats.widened(Range::point(code / unit), ulps).within(Range::new(-1.0, 1.0))
        }
    };
    let (low, high) = stored.bits(scalar.size() as u8).ends(scalar);
    let numbers = if low == high { of_code(low) } else { of_code(low).hull(of_code(high)) };
    Ok(floats.set(floats.flushed(numbers)))
}

/// What a write of a component of type `colour` may leave in a channel.
pub(crate) fn write(
    rules: &FloatRules,
    (format, channel): (ImageFormat, usize),
    colour: Scalar,
    component: Set,
) -> Outcome {
    let scalar = format.ty.scalar();
    let source = match Format::of(colour) {
        _ if matches!(component, Set::Unwritten | Set::Any) => return Ok(component),
        Some(own) => Floats::new(own, rules),
        None => return convert::apply(rules, colour, scalar, SATURATING, false, component),
    };
    source.require_finite([component])?;
    let numbers = source.operand(component).hull(component.unrounded(source.format));
    let Some(unit) = format.ty.unit().map(f64::from) else {
        let target = Format::of_size(scalar.size() as u8);
        let floats = Floats { flushes: true, ..Floats::new(target, rules) };
        let numbers = floats.with_zeros(numbers, target.least_normal());
        let toward_zero = |end: f64| if end < 0.0 { target.up(end) } else { target.down(end) };
        let nearest = numbers.map_ends(|end| target.nearest(end));
        let has_choice = target.size() < source.format.size();
        let rounded =
            if has_choice { nearest.hull(numbers.map_ends(toward_zero)) } else { nearest };
        return Ok(floats.set(rounded));
    };
    // Saturation makes NaN zero.
    let numbers = if numbers.nan { numbers.hull(Range::ZEROS) } else { numbers };
    let code = |end: f64, side: f64| match end.clamp(-2.0, 2.0) {
        end if format.order.is_srgb(channel) => {
            to_srgb(end) * unit + side * (WRITE_ERROR + SRGB_SLACK)
        }
        // The product may be rounded to a float first.
        end => end * unit + side * (WRITE_ERROR + Format::Single.ulp(end * unit) / 2.0),
    };
    let (least, most) = Bits::limits(scalar);
    let ends = [code(numbers.low, -1.0).ceil(), code(numbers.high, 1.0).floor()];
    let [mut low, mut high] = ends.map(|end| (end as i128).clamp(least, most));
    // The two lowest signed codes both stand for -1.
    if scalar.is_signed() && low <= least + 1 {
        (low, high) = (least, high.max(least + 1));
    }
    Ok(Bits::between(scalar.size() as u8, low, high).into())
}

impl Floats<'_> {
    /// The numbers that a sampler may take a coordinate for. Texture units have no subnormals.
    pub fn coordinate(self, set: Set) -> Range {
        Floats { flushes: true, ..self }.operand(set)
    }
}

fn from_srgb(curved: f64) -> f64 {
    if curved <= 0.04045 { curved / 12.92 } else { ((curved + 0.055) / 1.055).powf(2.4) }
}

fn to_srgb(linear: f64) -> f64 {
    if linear < 0.0031308 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}
