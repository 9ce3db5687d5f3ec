//! The bytes of one side of a copy.

use std::ops::Range;

use super::raw::meet;

/// Bytes from one row to the next, and from one slice to the next.
#[derive(Clone, Copy, PartialEq)]
pub struct Layout {
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

/// A box in memory. No pitch is less than what it steps over.
#[derive(Clone, Copy, PartialEq)]
pub struct Rows {
    pub start: u64,
    pub layout: Layout,
    /// Bytes in a row, rows in a slice, and slices.
    pub region: [usize; 3],
}

impl Rows {
    pub fn one(addresses: &Range<u64>) -> Rows {
        Rows::packed(addresses.start, [super::raw::len_of(addresses), 1, 1])
    }

    /// A box with no gaps.
    pub fn packed(start: u64, region @ [width, height, _]: [usize; 3]) -> Rows {
        Rows { start, layout: Layout { row_pitch: width, slice_pitch: width * height }, region }
    }

    /// Whether the two are the same bytes in the same order, whatever the pitches that never step.
    pub fn coincide(&self, other: &Rows) -> bool {
        let ([_, height, depth], own, its) = (self.region, self.layout, other.layout);
        (self.start, self.region) == (other.start, other.region)
            && (height == 1 || own.row_pitch == its.row_pitch)
            && (depth == 1 || own.slice_pitch == its.slice_pitch)
    }

    pub fn bytes(&self) -> usize {
        self.region.iter().product()
    }

    /// From the first byte to the last.
    pub fn span(&self) -> Range<u64> {
        let ([width, height, depth], layout) = (self.region, self.layout);
        let len = (depth - 1) * layout.slice_pitch + (height - 1) * layout.row_pitch + width;
        self.start..self.start + len as u64
    }

    /// The addresses of the rows, rising. Rows with no gap between them are given as one.
    pub fn runs(&self) -> impl Iterator<Item = Range<u64>> + use<> {
        let Rows { start, layout, region: [mut width, mut height, mut depth] } = *self;
        if height == 1 || layout.row_pitch == width {
            (width, height) = (width * height, 1);
            if layout.slice_pitch == width {
                (width, depth) = (width * depth, 1);
            }
        }
        (0..depth).flat_map(move |slice| {
            (0..height).map(move |row| {
                let start = start + (slice * layout.slice_pitch + row * layout.row_pitch) as u64;
                start..start + width as u64
            })
        })
    }

    /// Whether the two share a byte.
    pub fn overlap(&self, other: &Rows) -> bool {
        if !meet(&self.span(), &other.span()) {
            return false;
        }
        let (mut own, mut other) = (self.runs().peekable(), other.runs().peekable());
        while let (Some(a), Some(b)) = (own.peek(), other.peek()) {
            match () {
                _ if a.end <= b.start => own.next(),
                _ if b.end <= a.start => other.next(),
                _ => return true,
            };
        }
        false
    }
}

/// Where a box lies in a memory object, or from a host pointer.
#[derive(Clone, Copy)]
pub struct Placed {
    pub layout: Layout,
    pub offset: usize,
    /// From its first byte to its last.
    pub span: usize,
}

impl Placed {
    /// `origin` and `region` count bytes, rows and slices. What saturates is refused as an overrun.
    pub fn new(origin: [usize; 3], layout: Layout, [width, height, depth]: [usize; 3]) -> Placed {
        let byte = |[x, y, z]: [usize; 3]| {
            x.saturating_add(y.saturating_mul(layout.row_pitch))
                .saturating_add(z.saturating_mul(layout.slice_pitch))
        };
        Placed { layout, offset: byte(origin), span: byte([width, height - 1, depth - 1]) }
    }
}
