//! What has been released, kept so that acquiring it costs nothing.
//!
//! A vector clock has an entry for each work-item, and copying one at each acquire does not scale
//! to a million. Instead, the releases of one release sequence go in a list that only grows, and an
//! acquire keeps just the list's length at that moment: a [`Prefix`]. A release holds the prefixes
//! that its work-item had, so chains are followed only when two accesses are compared.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::history::Past;

/// More prefixes than this are folded into one.
const MAX_PREFIXES: usize = 8;

pub type ListId = u32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Prefix {
    list: ListId,
    len: u32,
}

pub type Prefixes = SmallVec<[Prefix; 2]>;

/// The accesses that come before one release. Its times are of its team's thread, and each is the
/// first that is left out.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Release {
    pub id: u64,
    /// Of that work-item's accesses.
    pub own: u64,
    /// Of all its team's work-items, by a barrier.
    pub team: u64,
    /// Of its sub-group's work-items, by a sub-group barrier; and their numbers.
    pub sub_group: u64,
    pub peers: Range<u64>,
    /// Of its team's asynchronous copies.
    pub copies: u64,
    pub acquired: Prefixes,
}

impl Release {
    fn covers(&self, past: &Past) -> bool {
        match past.copy {
            Some(_) => past.time < self.copies,
            None => {
                past.time < self.team
                    || past.id == self.id && past.time < self.own
                    || self.peers.contains(&past.id) && past.time < self.sub_group
            }
        }
    }

    fn adds_nothing_to(&self, other: &Release) -> bool {
        (self.team, self.copies, &self.acquired) == (other.team, other.copies, &other.acquired)
            && (self.sub_group <= self.team
                || (&self.peers, self.sub_group) == (&other.peers, other.sub_group))
            && (self.own <= self.team || (self.id, self.own) == (other.id, other.own))
    }
}

#[derive(Default)]
struct List {
    /// Each with the time at which it was added.
    releases: Vec<(Release, u64)>,
    /// The prefixes of other lists that the releases hold, each with its release's position.
    onward: Vec<(u32, Prefix)>,
}

#[derive(Default)]
pub struct Releases {
    lists: Vec<List>,
    /// The positions of each team's releases in each list.
    positions: FxHashMap<(ListId, u64), SmallVec<[u32; 4]>>,
}

impl Releases {
    pub fn new_list(&mut self) -> ListId {
        self.lists.push(List::default());
        self.lists.len() as ListId - 1
    }

    /// All that the list now holds.
    pub fn prefix(&self, list: ListId) -> Prefix {
        Prefix { list, len: self.lists[list as usize].releases.len() as u32 }
    }

    pub fn push(&mut self, id: ListId, team: u64, release: Release, now: u64) {
        let (list, positions) =
            (&mut self.lists[id as usize], self.positions.entry((id, team)).or_default());
        if positions
            .last()
            .is_some_and(|&last| release.adds_nothing_to(&list.releases[last as usize].0))
        {
            return;
        }
        let position = list.releases.len() as u32;
        positions.push(position);
        for &prefix in release.acquired.iter().filter(|prefix| prefix.list != id) {
            if list.onward.last().is_none_or(|last| last.1 != prefix) {
                list.onward.push((position, prefix));
            }
        }
        list.releases.push((release, now));
    }

    /// The last of a work-item's own releases in a list.
    pub fn latest_of(&self, list: ListId, team: u64, id: u64) -> Option<Release> {
        let positions = self.positions.get(&(list, team))?.iter();
        let releases =
            positions.map(|&position| &self.lists[list as usize].releases[position as usize].0);
        releases.filter(|release| release.id == id).max_by_key(|release| release.own).cloned()
    }

    pub fn join(&mut self, prefixes: &mut Prefixes, more: &[Prefix]) {
        for &prefix in more {
            match prefixes.iter_mut().find(|own| own.list == prefix.list) {
                Some(own) => own.len = own.len.max(prefix.len),
                None => prefixes.push(prefix),
            }
            if prefixes.len() > MAX_PREFIXES {
                let onward = prefixes.drain(..).map(|prefix| (0, prefix)).collect();
                self.lists.push(List { releases: vec![Default::default()], onward });
                prefixes.push(self.prefix(self.lists.len() as ListId - 1));
            }
        }
    }

    /// Whether an access of this team comes before any release that the prefixes lead to. The
    /// search gives up once it has looked at `steps` more prefixes.
    pub fn cover(
        &self,
        prefixes: [&[Prefix]; 2],
        team: u64,
        past: &Past,
        mut steps: usize,
    ) -> bool {
        let mut pending: SmallVec<[Prefix; 8]> = prefixes.into_iter().flatten().copied().collect();
        if pending.iter().any(|&prefix| self.holds_cover(prefix, team, past)) {
            return true;
        }
        let mut searched: FxHashMap<ListId, u32> = FxHashMap::default();
        while let Some(Prefix { list, len }) = pending.pop() {
            let onward = &self.lists[list as usize].onward;
            if onward.is_empty() {
                continue;
            }
            let done = searched.entry(list).or_default();
            let [first, end] = [*done, len].map(|len| onward.partition_point(|own| own.0 < len));
            *done = len.max(*done);
            for &(_, prefix) in onward.get(first..end).unwrap_or_default().iter().rev() {
                if self.holds_cover(prefix, team, past) {
                    return true;
                }
                let Some(left) = steps.checked_sub(1) else { return false };
                steps = left;
                pending.push(prefix);
            }
        }
        false
    }

    fn holds_cover(&self, Prefix { list, len }: Prefix, team: u64, past: &Past) -> bool {
        let Some(positions) = self.positions.get(&(list, team)) else { return false };
        let within = &positions[..positions.partition_point(|&position| position < len)];
        let latest_first = within
            .iter()
            .rev()
            .map(|&position| &self.lists[list as usize].releases[position as usize]);
        latest_first
            .take_while(|(_, added)| *added > past.time)
            .any(|(release, _)| release.covers(past))
    }
}
