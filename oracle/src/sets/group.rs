//! Work-groups, one after another on a thread: their work-items in turn, from meeting to meeting.

use std::{mem::take, ops::Range};

use refkern_ir::{FENCE_GLOBAL, FENCE_IMAGE, FENCE_LOCAL};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Cause,
    code::{Origin, Site, Step},
    hazards::Hazards,
    item::{Item, Pause, Stopped},
    memory::{Actor, Region, Sums},
    operands::Operation,
    pass::Pass,
    path::{Forks, Path},
    schedules::Timeline,
    value::Set,
};

/// The flags of local memory, of global memory and of images. Every list that has an entry for each
/// space has this order.
pub(super) const FENCES: [u32; 3] = [FENCE_LOCAL, FENCE_GLOBAL, FENCE_IMAGE];

pub(super) struct Group<'p, 'a> {
    pub pass: &'p Pass<'p, 'a>,
    pub id: u32,
    pub local: Vec<Region>,
    /// Who has read each local object.
    pub local_readers: Vec<Actor>,
    pub local_sums: Sums,
    /// How many barriers have ordered each space.
    pub intervals: [u16; 3],
    pub sub_groups: Vec<SubGroup>,
    /// One for each work-item; where they never wait, one for all.
    pub members: Vec<Member>,
    /// For each member, the operations whose operands it is within.
    pub operations: Vec<Vec<Operation>>,
    /// Shared memory, where the pass follows one schedule at a time.
    pub timeline: Option<Timeline>,
    /// What this and the thread's earlier groups came across.
    pub doubts: FxHashSet<(Cause, Site)>,
    pub hazards: Hazards,
}

/// A work-item that does not run just now.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Member {
    pub path: Path,
    /// `None` if it can go on.
    pub pause: Option<Pause>,
}

#[derive(Clone, Default)]
pub(super) struct SubGroup {
    /// How many of its own barriers have ordered each space since the work-group's last did.
    pub rounds: [u16; 3],
    /// Who last took part in each collective, since all of it met.
    pub visitors: FxHashMap<Origin, u64>,
}

impl<'p, 'a> Group<'p, 'a> {
    pub fn new(pass: &'p Pass<'p, 'a>) -> Group<'p, 'a> {
        Group {
            pass,
            id: 0,
            local: vec![Region::default(); pass.code.local_count],
            local_readers: vec![Actor::NOBODY; pass.code.local_count],
            local_sums: Sums::default(),
            intervals: [0; 3],
            sub_groups: Vec::new(),
            members: Vec::new(),
            operations: Vec::new(),
            timeline: None,
            doubts: FxHashSet::default(),
            hazards: Hazards::default(),
        }
    }

    pub fn run(&mut self, id: u32) -> Result<(), Stopped> {
        let (code, size) = (self.pass.code, self.pass.grid.size_of_group(id.into()) as usize);
        let may_wait = code.has_meetings || self.timeline.is_some();
        let count = if may_wait { size } else { 1 };
        (self.id, self.intervals) = (id, [0; 3]);
        self.local.iter_mut().for_each(|region| region.reset(false));
        self.local_readers.fill(Actor::NOBODY);
        self.local_sums.clear();
        self.members.resize_with(count, || Member { path: Path::new(code), pause: None });
        self.operations.resize_with(count, Vec::new);
        self.sub_groups.clear();
        self.sub_groups.resize_with(count.div_ceil(self.width()), SubGroup::default);
        if may_wait {
            self.members.iter_mut().for_each(|member| (member.path.site, member.pause) = (0, None));
            return self.settle();
        }
        (0..size).try_for_each(|item| {
            self.members[0].path.site = 0;
            self.advance(0, item)
        })
    }

    /// The size of a full sub-group.
    pub fn width(&self) -> usize {
        self.pass.grid.sub_group_size as usize
    }

    /// Runs the members until all have ended, or can go no further before one makes an atomic.
    pub fn settle(&mut self) -> Result<(), Stopped> {
        let (size, width) = (self.members.len(), self.width());
        loop {
            for first in (0..size).step_by(width) {
                self.settle_sub_group(first..size.min(first + width))?;
            }
            if self.members.iter().any(|member| member.pause == Some(Pause::Atomic)) {
                return Ok(());
            }
            let waiting = self.members.iter().filter(|member| member.pause != Some(Pause::End));
            let Some(site) = waiting.map(|member| member.path.site).min() else { return Ok(()) };
            if self.members.iter().any(|member| member.path.site != site) {
                return Err(self.pass.give_up(Cause::Meeting, site - 1));
            }
            self.meet(site - 1, &Vec::from_iter(0..size), true)?;
        }
    }

    /// Those at the lowest step meet first, so that the others wait for all who can still come.
    fn settle_sub_group(&mut self, lanes: Range<usize>) -> Result<(), Stopped> {
        loop {
            for item in lanes.clone() {
                if self.members[item].pause.is_none() {
                    self.advance(item, item)?;
                }
            }
            let members = &self.members[lanes.clone()];
            let waiting = members.iter().filter(|member| member.pause == Some(Pause::SubGroup));
            let Some(site) = waiting.map(|member| member.path.site).min() else { return Ok(()) };
            if members.iter().any(|member| member.pause == Some(Pause::Atomic)) {
                return Ok(());
            }
            let is_present = |&item: &usize| self.members[item].path.site == site;
            let present: Vec<usize> = lanes.clone().filter(is_present).collect();
            self.meet(site - 1, &present, present.len() == lanes.len())?;
        }
    }

    /// Lets the members that wait at this step go on. `is_whole` says that they are all of their
    /// sub-group, or of the work-group.
    fn meet(&mut self, site: Site, present: &[usize], is_whole: bool) -> Result<(), Stopped> {
        let (code, width) = (self.pass.code, self.width());
        let (step, mut flags) = (&code.steps[site as usize], 0);
        match *step {
            Step::Barrier { flags: reg, is_for_sub_group } if is_whole => {
                let each = present.iter().map(|&item| self.members[item].path.get(reg).exact());
                let common = each.reduce(|x, y| Some(x? & y?)).flatten();
                flags = common.ok_or_else(|| self.pass.give_up(Cause::Meeting, site))? as u32;
                self.order(flags, is_for_sub_group.then_some(present[0] / width));
            }
            Step::Exchange(ref exchange) => self.exchange(site, exchange, present, is_whole)?,
            Step::EndIteration => {}
            _ => return Err(self.pass.give_up(Cause::Meeting, site)),
        }
        if let Some(timeline) = &mut self.timeline {
            timeline.meet(present, flags);
        }
        // The end of an iteration is no function that a device must bring them together for.
        let is_converged = is_whole && !matches!(step, Step::EndIteration);
        for &item in present {
            self.members[item].pause = None;
            if let Some(trail) = code.trail.filter(|_| is_converged) {
                self.members[item].path.registers[trail as usize] = Set::of_bytes(&[0; 8]);
                self.sub_groups[item / width].visitors.clear();
            }
        }
        Ok(())
    }

    /// Counts a barrier with these flags, of one sub-group or of all.
    fn order(&mut self, flags: u32, sub_group: Option<usize>) {
        for space in (0..FENCES.len()).filter(|&space| flags & FENCES[space] != 0) {
            if let Some(index) = sub_group {
                let round = &mut self.sub_groups[index].rounds[space];
                *round = round.saturating_add(1);
            } else {
                self.intervals[space] = self.intervals[space].wrapping_add(1);
                self.sub_groups.iter_mut().for_each(|each| each.rounds[space] = 0);
            }
        }
    }

    /// Runs a member, as the work-item with this local linear id, until it waits or ends.
    fn advance(&mut self, index: usize, item: usize) -> Result<(), Stopped> {
        self.pass.poll()?;
        let (path, operations) =
            (take(&mut self.members[index].path), take(&mut self.operations[index]));
        let (local_linear_id, forks, polls) = (item as u64, Forks::default(), Default::default());
        let id = self.pass.grid.work_item(self.id.into(), local_linear_id);
        let mut running = Item { group: self, id, local_linear_id, path, forks, operations, polls };
        let pause = Some(running.run()?);
        let Item { path, operations, .. } = running;
        (self.members[index], self.operations[index]) = (Member { path, pause }, operations);
        Ok(())
    }
}
