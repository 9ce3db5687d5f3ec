//! What one warp's access costs.

use serde::{Deserialize, Serialize};

use crate::{Result, error::refuse};

const MOST_BANKS: usize = 64;

/// The sizes of the GPU that counts assume. Each is a power of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Model {
    /// The work-items that run in lock step, by local linear id; up to 64.
    pub warp: u32,
    /// The unit in which global memory is moved.
    pub sector_bytes: u32,
    /// The banks of local memory; up to 64.
    pub banks: u32,
    /// The width of a bank.
    pub bank_bytes: u32,
}

impl Default for Model {
    fn default() -> Model {
        Model { warp: 32, sector_bytes: 32, banks: 32, bank_bytes: 4 }
    }
}

impl Model {
    /// Fails unless every size is a power of two within its limit.
    pub fn check(&self) -> Result<()> {
        let sizes = [
            ("the size of a warp", self.warp, 64),
            ("the size of a sector", self.sector_bytes, 4096),
            ("the count of banks", self.banks, MOST_BANKS as u32),
            ("the width of a bank", self.bank_bytes, 64),
        ];
        for (name, size, most) in sizes {
            if !size.is_power_of_two() || size > most {
                refuse!(Argument, "{name} is {size}; it must be a power of two up to {most}");
            }
        }
        Ok(())
    }

    /// The sectors that accesses of `bytes` at these sorted addresses touch, and the fewest that
    /// could hold as many distinct bytes.
    pub fn sectors(&self, addresses: &[u64], bytes: u64) -> (u64, u64) {
        let count = |unit| new_units(addresses, bytes, unit).map(|run| run.end - run.start).sum();
        let distinct_bytes: u64 = count(1);
        (count(self.sector_bytes), distinct_bytes.div_ceil(self.sector_bytes.into()))
    }

    /// The passes over the banks that such accesses need, and the fewest that as many distinct
    /// words could. Work-items that share a word share its pass.
    pub fn passes(&self, addresses: &[u64], bytes: u64) -> (u64, u64) {
        let (mut in_bank, mut words) = ([0u32; MOST_BANKS], 0u64);
        for word in new_units(addresses, bytes, self.bank_bytes).flatten() {
            in_bank[(word & u64::from(self.banks - 1)) as usize] += 1;
            words += 1;
        }
        (in_bank.into_iter().max().unwrap_or(0).into(), words.div_ceil(self.banks.into()))
    }
}

/// For each sorted access, the units of this size that it touches and no earlier one does.
fn new_units(
    addresses: &[u64],
    bytes: u64,
    unit: u32,
) -> impl Iterator<Item = std::ops::Range<u64>> {
    let (shift, mut seen_to) = (unit.trailing_zeros(), 0);
    addresses.iter().map(move |&address| {
        let start = (address >> shift).max(seen_to);
        seen_to = ((address + bytes - 1) >> shift) + 1;
        start..seen_to
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn warp(start: u64, stride: u64) -> Vec<u64> {
        (0..32).map(|lane| start + lane * stride).collect()
    }

    /// The values are those of the CUDA Best Practices Guide's examples of coalescing.
    #[test]
    fn sectors_follow_alignment_and_stride() {
        let model = Model::default();
        assert_eq!(model.sectors(&warp(0, 4), 4), (4, 4));
        assert_eq!(model.sectors(&warp(4, 4), 4), (5, 4));
        assert_eq!(model.sectors(&warp(0, 8), 4), (8, 4));
        assert_eq!(model.sectors(&warp(0, 128), 4), (32, 4));
        assert_eq!(model.sectors(&warp(64, 0), 4), (1, 1));
    }

    #[test]
    fn a_stride_conflicts_by_its_common_factor_with_the_banks() {
        let model = Model::default();
        for (words, passes) in [(0, 1), (1, 1), (2, 2), (3, 1), (12, 4), (32, 32), (33, 1)] {
            assert_eq!(model.passes(&warp(0, 4 * words), 4), (passes, 1), "stride {words}");
        }
        assert_eq!(model.passes(&warp(0, 8), 8), (2, 2));
        assert_eq!(model.passes(&warp(0, 1), 1), (1, 1));
    }
}
