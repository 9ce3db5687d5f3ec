//! Who has touched each byte, and from where.

use std::ops::Index;

use cranelift_entity::{PrimaryMap, entity_impl};
use refkern_ir::{MemoryScope, Ordering, Span};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{clock::Event, position::Position, release::Region};
use crate::memory::Purpose;

/// A statement that accesses memory, and how it does.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Site {
    pub position: Position,
    pub span: Span,
    pub purpose: Purpose,
    pub region: Region,
    /// Present if it is atomic.
    pub ordering: Option<Ordering>,
    pub is_texel: bool,
}

impl Site {
    /// The scope that an atomic has on its memory.
    pub fn scope(&self) -> Option<MemoryScope> {
        self.ordering.map(|how| self.region.narrow(how.scope))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SiteId(u32);
entity_impl!(SiteId, "site");

#[derive(Default)]
pub(super) struct Sites {
    all: PrimaryMap<SiteId, Site>,
    ids: FxHashMap<Site, SiteId>,
}

impl Sites {
    pub fn id(&mut self, site: Site) -> SiteId {
        *self.ids.entry(site).or_insert_with_key(|site| self.all.push(site.clone()))
    }
}

impl Index<SiteId> for Sites {
    type Output = Site;

    fn index(&self, id: SiteId) -> &Site {
        &self.all[id]
    }
}

/// Accesses to one byte that are alike: a race with any of them would give the same finding.
pub(super) struct Accesses {
    pub site: SiteId,
    /// What a plain store left there; otherwise 0.
    pub value: u8,
    /// The oldest first.
    pub events: SmallVec<[Event; 1]>,
}

/// The accesses to each byte of one memory, by its address.
#[derive(Default)]
pub(super) struct History(FxHashMap<u64, SmallVec<[Accesses; 1]>>);

impl History {
    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    pub fn at(&self, address: u64) -> &[Accesses] {
        self.0.get(&address).map_or(&[], |accesses| accesses)
    }

    pub fn alike(&mut self, address: u64, site: SiteId, value: u8) -> &mut Accesses {
        let all = self.0.entry(address).or_default();
        let known = all.iter().position(|known| (known.site, known.value) == (site, value));
        let index = known.unwrap_or_else(|| {
            all.push(Accesses { site, value, events: SmallVec::new() });
            all.len() - 1
        });
        &mut all[index]
    }

    pub fn retain(&mut self, keep: impl Fn(Event) -> bool) {
        self.0.retain(|_, all| {
            all.retain(|accesses| {
                accesses.events.retain(|event| keep(*event));
                !accesses.events.is_empty()
            });
            !all.is_empty()
        });
    }
}
