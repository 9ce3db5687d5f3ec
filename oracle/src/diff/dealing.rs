//! How a device deals work-items to sub-groups is its own choice, so a violation stands only if
//! it holds for the device's way.

use std::iter::zip;

use refkern_case::Case;
use refkern_ir::{Location, SUB_GROUP_SIZES};
use refkern_runtime::{Device, Grid, Kernel};

use crate::{
    Doubt, Verdict,
    diff::{
        Judge, Result,
        excuse::withdraw,
        grouping,
        judge::ReferenceRun,
        probe::{self, Seat},
    },
    sets::Dealing,
};

/// Where results come from.
#[derive(Clone, Copy)]
pub(super) enum Maker<'a> {
    /// This kernel on its device, launched as the case says.
    Device(&'a Kernel, &'a Case),
    Elsewhere,
}

impl<'a> Maker<'a> {
    pub fn device(self) -> Option<&'a Device> {
        if let Maker::Device(kernel, _) = self { Some(kernel.device()) } else { None }
    }
}

/// The size of the device's sub-groups in the case's first launch, if the kernel can see it and the
/// reference can have it.
pub(super) fn size_on_device(case: &Case, judged: &Kernel) -> Option<u32> {
    let grids = grouping::sees_sub_groups(judged).then(|| grouping::grids(case, judged).ok())??;
    Some(grids.first()?.sub_group_size).filter(|size| SUB_GROUP_SIZES.contains(size))
}

impl Judge {
    /// Withdraws the violations that the maker's sub-groups may explain.
    pub(super) fn weigh_dealing(
        &self,
        run: &ReferenceRun<'_>,
        actual: &[Option<&[u8]>],
        maker: Maker<'_>,
        verdict: &mut Verdict,
    ) -> Result<()> {
        let before = verdict.elements().violating;
        if before == 0 {
            return Ok(());
        }
        let Some((dealing, doubt)) = self.other_dealing(run, maker)? else { return Ok(()) };
        // Each of these allows for the maker's way, so one that finds a violation proves it.
        let views = match dealing {
            Dealing::Unknown => &[Dealing::Unknown][..],
            _ => &[Dealing::InAnyOrder, Dealing::Unknown],
        };
        let mut others = Vec::new();
        for &view in views {
            others.push(self.hold(run, actual, self.profile_of(maker), (false, view))?);
        }
        for (at, ours) in verdict.buffers.iter_mut().enumerate() {
            let marks = || others.iter().map(|other| &other.buffers[at].marks);
            withdraw(ours, |index| {
                marks().any(|marks| marks.binary_search_by_key(&index, |mark| mark.index).is_ok())
            });
        }
        if verdict.elements().violating < before {
            verdict.doubts.insert(0, doubt);
        }
        Ok(())
    }

    /// What is known of the maker's sub-groups, unless the kernel cannot tell them from the
    /// reference's.
    pub(super) fn other_dealing(
        &self,
        run: &ReferenceRun<'_>,
        maker: Maker<'_>,
    ) -> Result<Option<(Dealing, Doubt)>> {
        if !grouping::sees_sub_groups(run.kernel) {
            return Ok(None);
        }
        let ours = grouping::grids(run.case, run.kernel)?;
        let found = match maker {
            Maker::Device(kernel, case) => {
                let mut pairs = Vec::from_iter(zip(ours, grouping::grids(case, kernel)?));
                pairs.dedup();
                pairs.iter().find_map(|(ours, theirs)| self.probed(kernel, ours, theirs))
            }
            Maker::Elsewhere => ours.iter().find_map(|grid| self.presumed(run, grid)),
        };
        Ok(found.map(|(dealing, why)| (dealing, Doubt::new(why, first_use(run.kernel)))))
    }

    fn probed(&self, kernel: &Kernel, ours: &Grid, theirs: &Grid) -> Option<(Dealing, String)> {
        let (name, size) = (&kernel.device().info().name, theirs.sub_group_size);
        if size != ours.sub_group_size {
            let why = format!(
                "{name} has sub-groups of {size} here, and the reference of {}; it can have one \
                 power of two up to 64 for a case",
                ours.sub_group_size
            );
            return Some((Dealing::Unknown, why));
        }
        // One group of each shape.
        let global =
            [0, 1, 2].map(|d| ours.global[d].min(ours.local[d] + ours.global[d] % ours.local[d]));
        let grid = Grid { global, offset: [0; 3], ..*ours };
        let Some(seats) = probe::seats(kernel, &grid, &self.options.launch(false)) else {
            return Some((
                Dealing::Unknown,
                format!("{name} could not be asked for its sub-groups"),
            ));
        };
        match dealing_of(&grid, &seats) {
            Dealing::ByLocalId => None,
            other => {
                let why = format!(
                    "{name} does not deal work-items to sub-groups of {size} by local linear id, \
                     as the reference does"
                );
                Some((other, why))
            }
        }
    }

    /// With no device to ask, the specification says what follows from the size.
    fn presumed(&self, run: &ReferenceRun<'_>, grid: &Grid) -> Option<(Dealing, String)> {
        let is_stated = grouping::attributes(run.kernel).required_sub_group_size.is_some()
            || run.case.sub_group_size.is_some()
            || self.options.like.is_some();
        if !is_stated {
            let why = "the size of the sub-groups that made the results is not stated";
            return Some((Dealing::Unknown, why.into()));
        }
        if grid.group_size() == 1 {
            return None;
        }
        // Some devices start a new sub-group with each row.
        let is_whole = |row: u64| row.is_multiple_of(grid.sub_group_size.into());
        let has_whole_rows =
            grid.local[1..] == [1, 1] || (is_whole(grid.local[0]) && is_whole(grid.global[0]));
        let why = "a device may deal any work-items of a group to a sub-group, and results do not \
                   tell which";
        Some((if has_whole_rows { Dealing::InAnyOrder } else { Dealing::Unknown }, why.into()))
    }
}

/// `seats` has one for each work-item of the grid, by global linear id.
fn dealing_of(grid: &Grid, seats: &[Seat]) -> Dealing {
    let (width, mut dealing) = (grid.sub_group_size, Dealing::ByLocalId);
    for group in 0..grid.group_count() {
        let size = grid.size_of_group(group) as u32;
        let ours = (0..size).map(|item| {
            let (sub_group, first) = (item / width, item - item % width);
            [sub_group, item % width, width.min(size - first), size.div_ceil(width)]
        });
        let mut theirs = Vec::from_iter((0..size).map(|item| {
            let [x, y, z] = grid.work_item(group, item.into()).global;
            seats[((z * grid.global[1] + y) * grid.global[0] + x) as usize]
        }));
        if !ours.clone().eq(theirs.iter().copied()) {
            theirs.sort_unstable();
            if !ours.eq(theirs) {
                return Dealing::Unknown;
            }
            dealing = Dealing::InAnyOrder;
        }
    }
    dealing
}

/// A place where the kernel depends on its sub-groups.
fn first_use(kernel: &Kernel) -> Option<Location> {
    let places = grouping::places(kernel, |kind| kind.effects().observes_sub_groups);
    places.into_iter().next().flatten()
}
