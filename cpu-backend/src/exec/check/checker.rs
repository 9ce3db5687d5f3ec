//! One thread's state in a checked launch.

use rustc_hash::FxHashMap;

use super::{copies::Copies, tally::Tallies};
use crate::{
    abi::journal::Cursor,
    exec::{
        deal::Record,
        races::{Filter, Follower, Numbering, Suspicions},
        run::Run,
    },
    lanes::{SharedSpace, SiteId},
};

/// No more work-items than a group's are under way on one thread.
pub const ITEMS_UNDER_WAY: u64 = 4096;

pub struct Checker<'a> {
    pub tallies: Tallies,
    pub filter: Filter<'a>,
    /// Present in a replay that follows anything.
    pub follower: Option<Follower<'a>>,
    pub copies: Copies,
    /// The latest undefined load at each site, by each of the work-items that are under way.
    pub undefined_loads: FxHashMap<(SiteId, u64), (u64, usize, i64)>,
    /// Likewise the bits of the latest float that was out of range for each conversion.
    pub misfits: FxHashMap<(SiteId, u64), (u64, u64)>,
    /// What the group's first work-item gave the latest barrier.
    pub barrier_flags: u64,
}

impl<'a> Checker<'a> {
    pub fn new(run: &Run<'a>, suspicions: &'a Suspicions, local_address: u64) -> Checker<'a> {
        let (tables, variant) = (&run.compiled.tables, &run.compiled.variant);
        let numbering = Numbering::new(run.launch.grid, variant);
        let replay = run.replay.filter(|replay| replay.follows.contains(&true));
        Checker {
            tallies: Tallies::default(),
            filter: Filter::new(suspicions, numbering, tables, local_address),
            follower: replay.map(|replay| Follower::new(replay, suspicions, tables, numbering)),
            copies: Copies::default(),
            undefined_loads: FxHashMap::default(),
            misfits: FxHashMap::default(),
            barrier_flags: 0,
        }
    }

    /// A number for the work-item in a gang's lane 0; those of its other lanes follow on.
    #[inline]
    pub fn first_id(&self, record: Record<'_>) -> u64 {
        self.filter.first_id(record.gang().id)
    }

    /// The journals, for generated code to go on with.
    pub fn lend_journals(&mut self, run: &Run<'_>) -> [Cursor; 2] {
        self.filter.lend(SharedSpace::ALL.map(|space| {
            !run.replay.is_some_and(|replay| replay.sees(space))
                && (space == SharedSpace::Local || run.snapshot.is_whole())
        }))
    }
}
