//! Work-groups, one after another on a thread: their work-items in turn, from barrier to barrier.

use std::mem::take;

use refkern_ir::{FENCE_GLOBAL, FENCE_LOCAL};
use rustc_hash::FxHashSet;

use super::{
    Cause,
    code::Site,
    hazards::Hazards,
    item::{Item, Stopped},
    memory::{Actor, Region},
    operands::Operation,
    pass::Pass,
    path::{Forks, Path},
};

pub(super) struct Group<'p, 'a> {
    pub pass: &'p Pass<'p, 'a>,
    pub id: u32,
    pub local: Vec<Region>,
    /// Who has read each local object.
    pub local_readers: Vec<Actor>,
    /// How many barriers have ordered each space.
    pub local_interval: u16,
    pub global_interval: u16,
    /// What this and the thread's earlier groups came across.
    pub doubts: FxHashSet<(Cause, Site)>,
    pub hazards: Hazards,
    /// One for each work-item; without barriers, one for all.
    waiting: Vec<(Path, Vec<Operation>)>,
}

impl<'p, 'a> Group<'p, 'a> {
    pub fn new(pass: &'p Pass<'p, 'a>) -> Group<'p, 'a> {
        let count = if pass.code.has_barriers { pass.grid.group_size() as usize } else { 1 };
        Group {
            pass,
            id: 0,
            local: vec![Region::default(); pass.code.local_count],
            local_readers: vec![Actor::NOBODY; pass.code.local_count],
            local_interval: 0,
            global_interval: 0,
            doubts: FxHashSet::default(),
            hazards: Hazards::default(),
            waiting: (0..count).map(|_| (Path::new(pass.code), Vec::new())).collect(),
        }
    }

    pub fn run(&mut self, id: u32) -> Result<(), Stopped> {
        (self.id, self.local_interval, self.global_interval) = (id, 0, 0);
        self.local.iter_mut().for_each(|region| region.reset(false));
        self.local_readers.fill(Actor::NOBODY);
        let mut from = 0;
        loop {
            let (site, mut flags) = self.advance(0, from)?;
            for item in 1..self.pass.grid.group_size() {
                let (other_site, other_flags) = self.advance(item, from)?;
                if other_site != site {
                    return Err(self.pass.give_up(Cause::Meeting, site.min(other_site) - 1));
                }
                flags = flags.zip(other_flags).map(|(one, other)| one & other);
            }
            let Some(flags) = flags else { return Ok(()) };
            let next =
                |interval: u16, fence: u32| interval.wrapping_add((flags & fence != 0).into());
            self.local_interval = next(self.local_interval, FENCE_LOCAL);
            self.global_interval = next(self.global_interval, FENCE_GLOBAL);
            from = site;
        }
    }

    /// Runs one work-item from a step until it waits or ends. Gives its next step, and the
    /// barrier's flags.
    fn advance(&mut self, item: u64, from: Site) -> Result<(Site, Option<u32>), Stopped> {
        self.pass.poll()?;
        let address = if self.pass.code.has_barriers { item as usize } else { 0 };
        let (path, operations) = take(&mut self.waiting[address]);
        let id = self.pass.grid.work_item(self.id.into(), item);
        let (path, forks) = (Path { site: from, ..path }, Forks::default());
        let mut running = Item { group: self, id, local_linear_id: item, path, forks, operations };
        let flags = running.run()?;
        let site = running.path.site;
        self.waiting[address] = (running.path, running.operations);
        Ok((site, flags))
    }
}
