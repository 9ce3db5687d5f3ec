//! What a kernel's code is specialised on: how its work-items are dealt to gangs.

use refkern_ir::Effects;
use refkern_runtime::backend::Grid;

/// The lane counts that a gang may have, unless its sub-groups need more.
pub const WIDTHS: [u32; 4] = [4, 8, 16, 32];
/// The largest sub-group.
pub const MAX_WIDTH: usize = 64;

/// Ids, sizes and offsets up to these keep every global id, of idle lanes too, in an `int`.
pub const SMALL_GLOBAL: u64 = 1 << 30;
pub const SMALL_OFFSET: u64 = 1 << 29;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variant {
    pub width: u32,
    /// Gangs are dealt from one work-group at a time, rather than from the whole launch.
    pub grouped: bool,
    /// Rows are too short for a gang, so its lanes run on across them.
    pub packed: bool,
    /// Every lane of every gang holds a work-item.
    pub full: bool,
    /// Each gang holds one work-item, so that its ids are uniform.
    pub is_single: bool,
    pub small_ids: bool,
    /// The local size, or all ones where the kernel cannot tell.
    pub local: [u64; 3],
    /// The dimensions in which the last group is smaller, where the kernel can tell.
    pub has_short_group: [bool; 3],
    /// Or 1 where the kernel cannot tell. Where it can, each gang holds whole sub-groups.
    pub sub_group_size: u32,
    /// The code has probes, and each gang holds whole warps.
    pub is_probed: bool,
}

impl Variant {
    pub fn new(effects: Effects, grid: &Grid, width: u32) -> Variant {
        let extent = Self::extent(effects.cooperates(), grid);
        let small_ids = grid.global.iter().all(|&size| size <= SMALL_GLOBAL)
            && grid.offset.iter().all(|&offset| offset <= SMALL_OFFSET);
        let has_short_group = std::array::from_fn(|dim| {
            effects.depends_on_local_size() && !grid.global[dim].is_multiple_of(grid.local[dim])
        });
        // Sub-groups run on from one row to the next.
        let splits_sub_groups = effects.observes_sub_groups
            && (has_short_group[0] || !extent[0].is_multiple_of(width.into()));
        let packed = (small_ids || effects.cooperates())
            && extent[1..] != [1, 1]
            && (extent[0] * 2 <= u64::from(width) || splits_sub_groups);
        let dealt = if packed { extent.iter().product() } else { extent[0] };
        Variant {
            width,
            grouped: effects.cooperates(),
            packed,
            full: dealt.is_multiple_of(width.into())
                && !(effects.cooperates() && has_short_group.contains(&true)),
            is_single: extent == [1; 3] && !effects.observes_sub_groups,
            has_short_group,
            sub_group_size: if effects.observes_sub_groups { grid.sub_group_size } else { 1 },
            small_ids,
            is_probed: false,
            local: if effects.depends_on_local_size() { grid.local } else { [1; 3] },
        }
    }

    /// For counting. Work-items are dealt to warps as they are to sub-groups.
    pub fn probed(mut effects: Effects, grid: &Grid, warp: u32) -> Variant {
        let sub_group_size = if effects.observes_sub_groups { grid.sub_group_size } else { 1 };
        effects.observes_sub_groups = true;
        let variant = Variant::new(effects, grid, warp.max(sub_group_size).max(WIDTHS[0]));
        Variant { sub_group_size, is_probed: true, ..variant }
    }

    /// The box of work-items that gangs are dealt from.
    pub fn extent(grouped: bool, grid: &Grid) -> [u64; 3] {
        if grouped { grid.local } else { grid.global }
    }

    /// The widest gang that rows of this launch keep busy.
    pub fn widest_useful(effects: Effects, grid: &Grid) -> u32 {
        let extent = Self::extent(effects.cooperates(), grid);
        let mut row = extent[0];
        if row < 4 {
            row = extent.iter().product::<u64>().min(8);
        }
        // A gang within one group knows its group id once, and its local ids are consecutive.
        if effects.observes_grouping && grid.local[0].is_multiple_of(4) {
            row = row.min(1 << grid.local[0].trailing_zeros());
        }
        let fits = |&width: &u32| row.next_multiple_of(width.into()) - row <= row / 4;
        WIDTHS.into_iter().rev().find(fits).unwrap_or(WIDTHS[0])
    }

    /// How many gangs the work-items of a box make.
    pub fn gangs_in(&self, [x, y, z]: [u64; 3]) -> u64 {
        let width = self.width.into();
        if self.packed { (x * y * z).div_ceil(width) } else { x.div_ceil(width) * y * z }
    }

    /// The mask of all lanes.
    pub fn all_lanes(&self) -> u64 {
        u64::MAX >> (64 - self.width)
    }

    /// Bytes from one [`Gang`](crate::abi::Gang) to the next.
    pub fn gang_bytes(&self) -> usize {
        size_of::<crate::abi::Gang>() + if self.packed { 3 * 4 * self.width as usize } else { 0 }
    }
}
