//! The geometry of copies and fills.

use std::ops::Range;

use crate::{Result, backend::Rows, error::refuse};

/// The size of a copy or a fill as the caller gave it, in units of `unit` bytes.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub width: usize,
    pub height: usize,
    pub unit: usize,
}

/// Rows in an allocation or a slice, in bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Region {
    pub offset: usize,
    pub pitch: usize,
    pub width: usize,
    pub height: usize,
}

impl Extent {
    pub fn is_empty(self) -> bool {
        self.width == 0 || self.height == 0 || self.unit == 0
    }

    pub fn check_pitch(self, side: &str, pitch: usize) -> Result<()> {
        if self.width > pitch {
            refuse!(Pitch, "width {} is above the {side}'s pitch of {pitch}", self.width);
        }
        Ok(())
    }

    /// Lays an extent that is not empty over the `len` bytes at `offset`.
    pub fn place(self, side: &str, pitch: usize, offset: usize, len: usize) -> Result<Region> {
        let Extent { width, height, unit } = self;
        let units = (height as u128 - 1) * pitch as u128 + width as u128;
        let needed = units.saturating_mul(unit as u128);
        if needed > len as u128 && height == 1 {
            refuse!(Overrun, "{needed} bytes overrun the {side}, which has {len}");
        } else if needed > len as u128 {
            refuse!(
                Overrun,
                "{height} rows of width {width} at pitch {pitch} overrun the {side}: \
                 they span {needed} bytes, and it has {len}"
            );
        }
        // One row has no use for its pitch, which may be too large to scale.
        let pitch = if height == 1 { width } else { pitch };
        Ok(Region { offset, pitch: pitch * unit, width: width * unit, height })
    }
}

impl Region {
    pub fn row(bytes: Range<usize>) -> Region {
        Region { offset: bytes.start, pitch: bytes.len(), width: bytes.len(), height: 1 }
    }

    pub fn rows_in<P>(self, place: P) -> Rows<P> {
        Rows { place, offset: self.offset, pitch: self.pitch }
    }

    pub fn is_contiguous(self) -> bool {
        self.pitch == self.width
    }

    /// A contiguous region as one row.
    pub fn joined(self) -> Region {
        let width = self.width * self.height;
        Region { offset: self.offset, pitch: width, width, height: 1 }
    }

    /// The first byte that both regions of one allocation hold.
    pub fn first_shared_byte(self, other: Region) -> Option<usize> {
        if !self.spans_meet(other) {
            return None;
        }
        (0..self.height).map(|row| self.offset + row * self.pitch).find_map(|start| {
            // Only the first of the other's rows that ends after `start` can come first.
            let past = start.checked_sub(other.offset + other.width);
            let row = past.map_or(0, |past| past / other.pitch + 1);
            let other_start = other.offset + row * other.pitch;
            (row < other.height && other_start < start + self.width).then(|| start.max(other_start))
        })
    }

    /// Whether the two may share a byte, judged by their first and last bytes alone.
    pub fn spans_meet(self, other: Region) -> bool {
        other.offset < self.end() && self.offset < other.end()
    }

    /// Whether every byte of `other` is sure to be one of these.
    pub fn holds(self, other: Region) -> bool {
        let is_in_span = self.offset <= other.offset && other.end() <= self.end();
        let is_in_columns = || {
            (other.height == 1 || other.pitch.is_multiple_of(self.pitch))
                && (other.offset - self.offset) % self.pitch + other.width <= self.width
        };
        is_in_span && (self.height == 1 || is_in_columns())
    }

    /// The bytes of both, where it is plain that they make one region.
    pub fn union(self, next: Region) -> Option<Region> {
        if self.holds(next) {
            return Some(self);
        }
        let touches = next.offset <= self.end() && self.offset <= next.end();
        if self.height == 1 && next.height == 1 && touches {
            return Some(Region::row(self.offset.min(next.offset)..self.end().max(next.end())));
        }
        let distance = next.offset.checked_sub(self.offset)?;
        let pitch = if self.height == 1 { distance } else { self.pitch };
        let is_next_row = next.height == 1 && next.width == self.width;
        (is_next_row && distance == pitch * self.height).then_some(Region {
            pitch,
            height: self.height + 1,
            ..self
        })
    }

    /// The part of this region in `row`, whose span it meets, where that is plainly one region.
    pub fn clipped_to(self, row: Region) -> Option<Region> {
        match (self.height, row.height) {
            (1, 1) => Some(Region::row(self.offset.max(row.offset)..self.end().min(row.end()))),
            (_, 1) => row.holds(self).then_some(self),
            _ => None,
        }
    }

    fn end(self) -> usize {
        self.offset + (self.height - 1) * self.pitch + self.width
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlap_is_exact_for_all_small_regions() {
        let mut regions = Vec::new();
        for (width, height) in (1..4).flat_map(|w| (1..4).map(move |h| (w, h))) {
            for (pitch, offset) in (width..7).flat_map(|p| (0..8).map(move |o| (p, o))) {
                let bytes = (0..height).map(|r| ((1u32 << width) - 1) << (offset + r * pitch));
                regions.push((Region { offset, pitch, width, height }, bytes.sum::<u32>()));
            }
        }
        for (a, a_bytes) in &regions {
            for (b, b_bytes) in &regions {
                let shared = a_bytes & b_bytes;
                let first = (shared != 0).then_some(shared.trailing_zeros() as usize);
                assert_eq!(a.first_shared_byte(*b), first, "{a:?} {b:?}");
            }
        }
    }
}
