//! Deals the work-items of a box to gangs, and tells which of them a lane holds.

use std::ops::Range;

use crate::{abi::Gang, lanes::Tables, variant::Variant};

const HEADER_WORDS: usize = size_of::<Gang>() / 8;

/// Gangs, as generated code reads them.
pub struct Gangs {
    variant: Variant,
    /// Each gang is dealt once for each run of this many lanes, with only those active.
    together: u32,
    pub words: Vec<u64>,
}

impl Gangs {
    pub fn new(variant: Variant, tables: &Tables) -> Gangs {
        let together = match (tables.runs_alone, tables.has_shuffles) {
            (false, _) => variant.width,
            (true, true) => variant.sub_group_size,
            (true, false) => 1,
        };
        Gangs { variant, together, words: Vec::new() }
    }

    /// Holds the gangs with these numbers, of a box of this extent.
    pub fn deal(&mut self, extent: [u64; 3], numbers: Range<u64>) {
        let (variant, width) = (self.variant, u64::from(self.variant.width));
        let (mut row, mut step) = (extent[0].next_multiple_of(width), width);
        if variant.packed {
            (row, step) = (extent[0], 1);
        }
        let first = numbers.start * width;
        let mut id = [first % row, first / row % extent[1], first / row / extent[1]];
        let advance = |id: &mut [u64; 3]| {
            id[0] += step;
            if id[0] >= extent[0] {
                *id = if id[1] + 1 < extent[1] { [0, id[1] + 1, id[2]] } else { [0, 0, id[2] + 1] };
            }
        };
        let words_each = variant.gang_bytes() / 8;
        self.words.resize((numbers.end - numbers.start) as usize * words_each, 0);
        for record in self.words.chunks_exact_mut(words_each) {
            let (header, own_ids) = record.split_at_mut(HEADER_WORDS);
            let mut gang = Gang { mask: 0, stop: 0, resume: 0, id };
            if variant.packed {
                let own_ids: &mut [u32] = bytemuck::cast_slice_mut(own_ids);
                for lane in 0..width as usize {
                    let is_active = id[2] < extent[2];
                    gang.mask |= u64::from(is_active) << lane;
                    // An idle lane's ids are in range too, as the compiler takes for granted.
                    for dim in 0..3 {
                        own_ids[dim * width as usize + lane] =
                            if is_active { id[dim] as u32 } else { 0 };
                    }
                    advance(&mut id);
                }
            } else {
                gang.mask = u64::MAX >> (64 - (extent[0] - id[0]).min(width));
                advance(&mut id);
            }
            header.copy_from_slice(&bytemuck::cast::<Gang, [u64; HEADER_WORDS]>(gang));
        }
        if self.together < variant.width {
            self.deal_lanes();
        }
    }

    fn deal_lanes(&mut self) {
        let mut words = Vec::new();
        for record in self.records() {
            for lane in first_lanes(record.gang().mask, self.together as usize) {
                let mask = record.gang().mask & ((1 << self.together) - 1) << lane;
                let gang = Gang { mask, ..record.gang() };
                words.extend(bytemuck::cast::<Gang, [u64; HEADER_WORDS]>(gang));
                words.extend(&record.0[HEADER_WORDS..]);
            }
        }
        self.words = words;
    }

    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        self.words.chunks_exact(self.variant.gang_bytes() / 8).map(Record)
    }
}

/// One gang's words.
#[derive(Clone, Copy)]
pub struct Record<'a>(pub &'a [u64]);

impl Record<'_> {
    pub fn gang(self) -> Gang {
        bytemuck::cast_slice(&self.0[..HEADER_WORDS])[0]
    }

    /// A lane's place in the box.
    pub fn coordinates(self, lane: usize) -> [u64; 3] {
        let own_ids: &[u32] = bytemuck::cast_slice(&self.0[HEADER_WORDS..]);
        let [x, y, z] = self.gang().id;
        match own_ids.len() / 3 {
            0 => [x + lane as u64, y, z],
            width => [0, 1, 2].map(|dim| own_ids[dim * width + lane].into()),
        }
    }
}

/// The numbers of a mask's lanes, lowest first.
pub fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The first lane of each sub-group that has a lane in the mask.
pub fn first_lanes(mask: u64, sub_group_size: usize) -> impl Iterator<Item = usize> {
    let starts = lanes(mask).map(|lane| 1 << (lane / sub_group_size * sub_group_size));
    lanes(starts.fold(0, |all, start| all | start))
}
