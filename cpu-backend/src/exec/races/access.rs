//! One access of a replay, and how the accesses in a history stand to it.

use refkern_ir::{MemoryScope, Ordering};

use super::{
    clocks::Clocks,
    history::{Past, Present, Standing},
    numbering::Numbering,
    pairs::Pairs,
    releases::Releases,
    suspicions::Memory,
};
use crate::{
    exec::{bytes::Checked, check::Copies},
    lanes::{Role, SiteId, Tables},
};

/// An access that has just been made.
pub struct Access<'a> {
    pub site: SiteId,
    pub role: Role,
    pub bytes: &'a Checked,
    pub memory: Memory,
    /// Where the bytes start in the memory, and in the object's window.
    pub at: u64,
    pub offset: i64,
    pub id: u64,
    pub rank: [u64; 3],
    pub local_epoch: (u64, u64),
    /// Present for an atomic, with the order that it turned out to have.
    pub ordering: Option<Ordering>,
    /// It writes, and does not read.
    pub is_store: bool,
    pub is_texel: bool,
}

/// One access, for its words' histories.
pub(super) struct Comparison<'a> {
    pub tables: &'a Tables,
    pub numbering: Numbering,
    pub clocks: &'a Clocks,
    pub releases: Option<&'a Releases>,
    pub copies: &'a Copies,
    pub pairs: [&'a Pairs; 2],
    pub access: &'a Access<'a>,
    pub now: Past,
}

/// The prefixes that a short search looks at.
const SHORT_SEARCH: usize = 64;

impl Comparison<'_> {
    #[inline]
    fn search(&self, past: &Past, steps: usize) -> Standing {
        let is_own = past.copy == self.now.copy && past.id == self.now.id;
        if is_own || self.team(past) == self.team(&self.now) && !self.is_under_way(past) {
            return Standing::Ordered;
        }
        if self.access.is_texel {
            return self.clocks.texel_standing(past, &self.now);
        }
        let space = self.access.memory.space();
        self.releases.map_or(Standing::Unordered, |all| {
            self.clocks.standing(space, past, &self.now, all, steps)
        })
    }
}

impl Present for Comparison<'_> {
    #[inline]
    fn standing(&self, past: &Past) -> Standing {
        self.search(past, usize::MAX)
    }

    fn follows_closely(&self, past: &Past) -> bool {
        self.search(past, SHORT_SEARCH) == Standing::Ordered
    }

    #[inline]
    fn team(&self, past: &Past) -> u64 {
        self.numbering.team(past.id)
    }

    #[inline]
    fn is_under_way(&self, past: &Past) -> bool {
        self.team(past) == self.team(&self.now)
            && match past.copy {
                Some(number) => self.copies.is_pending(number),
                None if self.access.is_texel && self.clocks.is_before_image_barrier(past) => false,
                None => !self.clocks.is_before_barrier(self.access.memory.space(), past),
            }
    }

    fn is_inclusive(&self, site: SiteId, past: Option<&Past>) -> bool {
        let space = self.access.memory.space();
        let orderings = [self.tables.sites[site].action.ordering(), self.access.ordering];
        let [Some(theirs), Some(own)] = orderings.map(|own| own.map(|own| space.limit(own.scope)))
        else {
            return false;
        };
        let covers_both = |past: &Past| {
            self.numbering.domain(own, past.id) == self.numbering.domain(own, self.now.id)
        };
        theirs == own && (own == space.limit(MemoryScope::Device) || past.is_some_and(covers_both))
    }

    #[inline]
    fn is_settled(&self, site: SiteId) -> bool {
        self.pairs.iter().any(|pairs| pairs.is_settled(site))
    }

    fn has_raced(&self, site: SiteId) -> bool {
        self.pairs.iter().any(|pairs| pairs.has_raced(site))
    }

    fn has_enough_pairs(&self) -> bool {
        self.pairs.iter().any(|pairs| pairs.is_full())
    }

    fn has_clocks(&self) -> bool {
        self.releases.is_some()
    }
}
