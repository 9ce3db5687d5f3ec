//! Making a buffer's contents in place.

use std::{io, ops::Range};

use refkern_ir::Scalar;

use crate::{Buffer, Case, Contents, Elements, Number, element::from_f64, npy::Array};

/// Element `index` of the stream in [0, 1): SplitMix64, seeded with the argument's position.
fn uniform(position: usize, index: u64) -> f64 {
    let z = (index + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15).wrapping_add(position as u64);
    let z = (z ^ z >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    ((z ^ z >> 31) >> 11) as f64 / (1u64 << 53) as f64
}

/// Sets each element of `raw` to the bits that `element` gives for its index.
fn generate(scalar: Scalar, raw: &mut [u8], element: impl Fn(u64) -> u64) {
    fn sized<const SIZE: usize>(raw: &mut [u8], element: impl Fn(u64) -> u64) {
        for (index, place) in (0..).zip(raw.as_chunks_mut::<SIZE>().0) {
            place.copy_from_slice(&element(index).to_le_bytes()[..SIZE]);
        }
    }
    match scalar.size() {
        1 => sized::<1>(raw, element),
        2 => sized::<2>(raw, element),
        4 => sized::<4>(raw, element),
        _ => sized::<8>(raw, element),
    }
}

impl Case {
    /// Writes the initial contents of the buffer at `position` into `raw`, which has its size.
    pub(crate) fn fill(&self, position: usize, buffer: &Buffer, raw: &mut [u8]) -> io::Result<()> {
        let scalar = buffer.scalar;
        match buffer.contents {
            Contents::Unwritten | Contents::Alias { .. } => {}
            Contents::Fill(bits) => generate(scalar, raw, |_| bits),
            Contents::Iota if scalar.is_float() => {
                generate(scalar, raw, |index| from_f64(scalar, index as f64));
            }
            Contents::Iota => generate(scalar, raw, |index| index),
            Contents::Random(low, high) => {
                let width = match (low, high) {
                    (Number::Integer(low), Number::Integer(high)) => {
                        high.saturating_sub(low) as f64
                    }
                    _ => high.to_f64() - low.to_f64(),
                };
                let (low, is_float) = (low.to_f64(), scalar.is_float());
                generate(scalar, raw, |index| {
                    let scaled = width * uniform(position, index);
                    from_f64(scalar, low + if is_float { scaled } else { scaled.floor() })
                });
            }
            Contents::Elements(ref elements) => {
                let size = scalar.size() as usize;
                self.visit(buffer, elements, |index, bits| {
                    raw[index * size..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
                })?;
            }
        }
        Ok(())
    }

    /// The ranges of bytes that `buffer` lists as unwritten.
    pub(crate) fn unwritten(&self, buffer: &Buffer) -> io::Result<Vec<Range<usize>>> {
        let ends = match &buffer.unwritten {
            None => Vec::new(),
            Some(Elements::List(ends)) => ends.clone(),
            Some(Elements::File(file)) => {
                let array = Array::open(&self.resolve(file))?;
                let pairs = Buffer::new(Scalar::U64, array.len_of(Scalar::U64)?, Contents::Iota);
                // A corrupt header may claim any length, so the list grows only as it is read.
                let mut stored = Vec::new();
                array.visit(&pairs, |index, end| stored.push((index, end)))?;
                stored.sort_unstable();
                stored.into_iter().map(|(_, end)| end).collect()
            }
        };
        let (pairs, []) = ends.as_chunks::<2>() else {
            return Err(io::Error::other("`unwritten` has an odd count of numbers"));
        };
        Ok(pairs.iter().map(|&[first, end]| first as usize..end as usize).collect())
    }

    /// Gives `each` the index and the bits of every element, having checked that they suit
    /// `buffer`.
    pub(crate) fn visit(
        &self,
        buffer: &Buffer,
        elements: &Elements,
        mut each: impl FnMut(usize, u64),
    ) -> io::Result<()> {
        match elements {
            Elements::List(list) if list.len() as u64 == buffer.len => {
                list.iter().enumerate().for_each(|(index, &bits)| each(index, bits));
                Ok(())
            }
            Elements::List(list) => Err(io::Error::other(format!(
                "{} elements are listed for a buffer of {}",
                list.len(),
                buffer.len
            ))),
            Elements::File(file) => Array::open(&self.resolve(file))?.visit(buffer, each),
        }
    }
}
