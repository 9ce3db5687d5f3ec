//! How far two buffers lie apart, in bits and in ulps.

use refkern_ir::Scalar;
use refkern_runtime::{Error, ErrorKind, Result};

/// What [`compare`] found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Comparison {
    /// The elements in each buffer.
    pub elements: usize,
    /// How many of them differ.
    pub differing: usize,
    /// The first of the elements that lie furthest apart.
    pub worst: Option<Difference>,
    /// The first few elements that differ, in order.
    pub first: Vec<Difference>,
}

/// One element that differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The element's place in the buffers.
    pub index: usize,
    /// Its bits in the reference.
    pub reference: u64,
    /// Its bits in the other buffer.
    pub actual: u64,
    /// The steps from one value to the other: ulps for floats, where the two zeros are 0 apart and
    /// infinity follows the greatest number. `None`, the furthest, where one of them is NaN.
    pub distance: Option<u64>,
}

const LISTED_DIFFERENCES: usize = 8;

/// Compares two buffers of `scalar` elements, bit for bit, except that every NaN equals every NaN.
///
/// ```
/// let (reference, actual) = (1.0f32.to_le_bytes(), 1.0f32.next_up().to_le_bytes());
/// let comparison = refkern_oracle::compare(refkern_ir::Scalar::F32, &reference, &actual)?;
/// assert_eq!(comparison.first[0].distance, Some(1));
/// # Ok::<(), refkern_runtime::Error>(())
/// ```
///
/// # Errors
/// Unless both hold the same whole number of elements.
pub fn compare(scalar: Scalar, reference: &[u8], actual: &[u8]) -> Result<Comparison> {
    let size = scalar.size() as usize;
    if reference.len() != actual.len() || !reference.len().is_multiple_of(size) {
        let (expected, given) = (reference.len(), actual.len());
        let message = format!("cannot compare {expected} bytes with {given} as {scalar} elements");
        return Err(Error::new(ErrorKind::Argument, message));
    }
    let mut comparison = Comparison { elements: reference.len() / size, ..Comparison::default() };
    let elements = |bytes| <[u8]>::chunks_exact(bytes, size).map(crate::little_endian);
    for (index, (reference, actual)) in elements(reference).zip(elements(actual)).enumerate() {
        if reference == actual {
            continue;
        }
        if rank(scalar, reference).or(rank(scalar, actual)).is_some() {
            let distance = distance(scalar, reference, actual);
            comparison.add(Difference { index, reference, actual, distance });
        }
    }
    Ok(comparison)
}

impl Comparison {
    /// Whether no element differs.
    pub fn is_equal(&self) -> bool {
        self.differing == 0
    }

    fn add(&mut self, difference: Difference) {
        let severity = |of: Difference| (of.distance.is_none(), of.distance);
        self.differing += 1;
        if self.worst.is_none_or(|worst| severity(difference) > severity(worst)) {
            self.worst = Some(difference);
        }
        if self.first.len() < LISTED_DIFFERENCES {
            self.first.push(difference);
        }
    }
}

/// The steps between two values, unless one is NaN.
pub(crate) fn distance(scalar: Scalar, x: u64, y: u64) -> Option<u64> {
    Some(rank(scalar, x)?.abs_diff(rank(scalar, y)?) as u64)
}

/// A value's place among those of its type; NaN has none.
fn rank(scalar: Scalar, bits: u64) -> Option<i128> {
    let infinity = match scalar {
        Scalar::F16 => half::f16::INFINITY.to_bits().into(),
        Scalar::F32 => f32::INFINITY.to_bits().into(),
        Scalar::F64 => f64::INFINITY.to_bits(),
        _ if scalar.is_signed() => return Some(scalar.sign_extend(bits).into()),
        _ => return Some(bits.into()),
    };
    let magnitude = bits & (scalar.mask() >> 1);
    let sign = if magnitude == bits { 1 } else { -1 };
    (magnitude <= infinity).then(|| sign * i128::from(magnitude))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn floats(reference: &[f32], actual: &[f32]) -> Result<Comparison> {
        compare(Scalar::F32, bytemuck::cast_slice(reference), bytemuck::cast_slice(actual))
    }

    #[test]
    fn nans_are_equal_and_zeros_are_not() -> Result<()> {
        let tiny = f32::from_bits(1);
        let found = floats(
            &[f32::NAN, 0.0, -tiny, f32::MAX, 1.0, 7.0, f32::INFINITY],
            &[f32::from_bits(0xff80_0001), -0.0, tiny, f32::INFINITY, 2.0, 7.0, f32::NAN],
        )?;
        let distances: Vec<_> = found.first.iter().map(|d| (d.index, d.distance)).collect();
        assert_eq!(
            distances,
            [(1, Some(0)), (2, Some(2)), (3, Some(1)), (4, Some(1 << 23)), (6, None)]
        );
        assert_eq!((found.elements, found.differing, found.worst), (7, 5, Some(found.first[4])));
        Ok(())
    }

    #[test]
    fn the_worst_element_is_found_beyond_those_listed() -> Result<()> {
        let mut actual = [1.5; 20];
        actual[17] = 4.0;
        let found = floats(&[1.0; 20], &actual)?;
        assert_eq!((found.differing, found.first.len()), (20, LISTED_DIFFERENCES));
        assert_eq!(found.worst.map(|d| (d.index, d.distance)), Some((17, Some(2 << 23))));
        Ok(())
    }

    #[test]
    fn integers_are_apart_by_their_difference() -> Result<()> {
        let (least, greatest) = (i64::MIN.to_le_bytes(), i64::MAX.to_le_bytes());
        assert_eq!(compare(Scalar::I64, &least, &greatest)?.first[0].distance, Some(u64::MAX));
        assert_eq!(compare(Scalar::U64, &least, &greatest)?.first[0].distance, Some(1));
        Ok(())
    }

    #[test]
    fn buffers_of_other_sizes_are_refused() {
        assert!(floats(&[1.0], &[1.0, 2.0]).is_err());
        assert!(compare(Scalar::F32, &[0; 6], &[0; 6]).is_err());
    }
}
