//! The exact race checker of a replay, which has one thread. Without barriers each work-item
//! counts as a group, and those of one gang take turns; otherwise groups run one after another.

use refkern_runtime::FindingKind;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::copies::Copies;
use crate::{
    exec::bytes::Checked,
    lanes::{Action, Purpose, SiteId, Tables},
};

/// An access that has just been made.
pub struct Access<'a> {
    pub site: SiteId,
    pub purpose: Purpose,
    pub bytes: &'a Checked,
    /// One of the launch's memories, or else local memory; and the offset in it.
    pub memory: Option<usize>,
    pub at: u64,
    pub id: u64,
    pub epoch: u64,
}

/// One access's part in a four-byte word.
#[derive(Clone, Copy)]
pub struct Past {
    pub site: SiteId,
    pub purpose: Purpose,
    /// The bytes that it touched, as a mask of the word's bits, and what it wrote to them.
    mask: u32,
    value: u32,
    pub id: u64,
    epoch: u64,
    /// The asynchronous copy that made it, if no work-item did.
    pub copy: Option<u32>,
}

type Word = SmallVec<[Past; 1]>;

pub struct History {
    local: FxHashMap<u64, Word>,
    global: FxHashMap<(usize, u64), Word>,
    first_atomic: Option<SiteId>,
    /// The last fence that an atomic follows.
    last_release: Option<SiteId>,
}

impl History {
    pub fn new(tables: &Tables) -> History {
        let sites = |wanted: fn(&Action) -> bool| {
            tables.sites.iter().filter(move |(_, site)| wanted(&site.action)).map(|(id, _)| id)
        };
        let atomics = || sites(|action| matches!(action, Action::Atomic { .. }));
        let last_atomic = atomics().next_back();
        let last_release = sites(|action| matches!(action, Action::Fence(_)))
            .rfind(|&fence| Some(fence) < last_atomic);
        History {
            local: FxHashMap::default(),
            global: FxHashMap::default(),
            first_atomic: atomics().next(),
            last_release,
        }
    }

    pub fn forget_local_memory(&mut self) {
        self.local.clear();
    }

    pub fn may_hand_off(&self, from: SiteId, to: SiteId) -> bool {
        Some(from) < self.last_release && self.first_atomic.is_some_and(|atomic| atomic < to)
    }
}

/// How a past access stands to the present.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    OtherGroup,
    Ordered,
    Concurrent,
}

fn standing(past: &Past, now: &Past, local_id_bits: u32, copies: &Copies) -> Standing {
    if (past.id ^ now.id) >> local_id_bits != 0 {
        Standing::OtherGroup
    } else if past.copy.map_or(past.epoch == now.epoch, |copy| copies.is_pending(copy)) {
        Standing::Concurrent
    } else {
        Standing::Ordered
    }
}

impl Past {
    fn has_same_maker(&self, other: &Past) -> bool {
        self.copy == other.copy && (self.copy.is_some() || self.id == other.id)
    }
}

/// Of the accesses that look alike, keeps enough to stand for all: whatever comes next, if one of
/// them has another maker, or another maker and another value, then so has one that is kept.
fn thin(word: &mut Word, standing: impl Fn(&Past) -> Standing) {
    let mut kept = Word::new();
    for past in word.iter() {
        let own = standing(past);
        let alike = || {
            kept.iter().filter(|k| {
                (k.site, k.purpose, k.mask) == (past.site, past.purpose, past.mask)
                    && standing(k) == own
            })
        };
        let same_maker = |k: &&Past| k.has_same_maker(past);
        let same_value = |k: &&Past| k.value == past.value;
        if !alike().any(|k| same_maker(&k) && same_value(&k))
            && alike().filter(same_maker).count() < 2
            && alike().filter(same_value).count() < 2
            && alike().count() < 4
        {
            kept.push(*past);
        }
    }
    *word = kept;
}

impl History {
    /// Adds an access, and gives one that it races with for each other site.
    pub fn add(
        &mut self,
        access: Access<'_>,
        local_id_bits: u32,
        copies: &Copies,
    ) -> SmallVec<[(Past, FindingKind); 2]> {
        let Access { site, purpose, bytes, memory, at, id, epoch } = access;
        let mut rivals: SmallVec<[(Past, FindingKind); 2]> = SmallVec::new();
        for index in at / 4..(at + bytes.len).div_ceil(4) {
            let (from, to) = (at.max(4 * index), (at + bytes.len).min(4 * index + 4));
            let (shift, mask) = (8 * (from % 4), u32::MAX >> (32 - 8 * (to - from)));
            let value =
                if purpose == Purpose::Write { bytes.read(from - at, to - from) as u32 } else { 0 };
            let now = Past {
                site,
                purpose,
                mask: mask << shift,
                value: value << shift,
                id,
                epoch,
                copy: copies.current(),
            };
            let word = match memory {
                Some(memory) => self.global.entry((memory, index)).or_default(),
                None => self.local.entry(index).or_default(),
            };
            let standing = |past: &Past| standing(past, &now, local_id_bits, copies);
            for past in word.iter() {
                let (common, both_write) =
                    (past.mask & now.mask, past.purpose == purpose && purpose == Purpose::Write);
                let is_unordered = match standing(past) {
                    Standing::Concurrent => !past.has_same_maker(&now),
                    other => other == Standing::OtherGroup,
                };
                if common == 0 || !is_unordered || (past.purpose == purpose && !both_write) {
                    continue;
                }
                let is_same = both_write && (past.value ^ now.value) & common == 0;
                let rival = (
                    *past,
                    if is_same { FindingKind::SameValueRace } else { FindingKind::DataRace },
                );
                match rivals.iter_mut().find(|(known, _)| known.site == past.site) {
                    Some(known) if known.1 == FindingKind::SameValueRace && !is_same => {
                        *known = rival
                    }
                    Some(_) => {}
                    None => rivals.push(rival),
                }
            }
            word.push(now);
            thin(word, standing);
        }
        rivals
    }
}
