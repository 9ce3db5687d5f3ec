//! Who has touched each byte.

use refkern_ir::Span;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::memory::Purpose;

/// Who makes an access, within a group.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Actor {
    /// A work-item, by its local linear id.
    Item(u32),
    /// An asynchronous copy, by its number.
    Copy(u32),
}

/// What one access did to one byte.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub span: Span,
    pub purpose: Purpose,
    /// What a write left there; otherwise 0.
    pub value: u8,
    pub group: u64,
    pub actor: Actor,
    /// By the group's clock; the same for all bytes of one access.
    pub time: u64,
    /// Whether an atomic came before it.
    pub acquired: bool,
    /// Whether a fence and then an atomic came after it, once its group has ended.
    pub released: bool,
}

impl Access {
    /// Whether a race with either would give the same finding.
    fn is_like(&self, other: &Access) -> bool {
        let key = |a: &Access| (a.span, a.purpose, a.value, a.acquired, a.released);
        key(self) == key(other)
    }
}

/// The accesses to each byte, by its address.
#[derive(Default)]
pub(super) struct History(FxHashMap<u64, SmallVec<[Access; 1]>>);

impl History {
    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    pub fn at(&self, address: u64) -> &[Access] {
        self.0.get(&address).map_or(&[], |accesses| accesses)
    }

    /// Of like accesses, keeps the last of each of two actors: whoever comes next is not both.
    pub fn add(&mut self, address: u64, access: Access) {
        let accesses = self.0.entry(address).or_default();
        let mut like = accesses.iter_mut().filter(|known| known.is_like(&access));
        match (like.next(), like.next()) {
            (Some(first), _) if first.actor == access.actor => *first = access,
            (_, Some(second)) => *second = access,
            _ => accesses.push(access),
        }
    }

    /// Of like accesses, keeps the first: all that come next are another group's.
    pub fn add_finished(&mut self, address: u64, access: Access) {
        let accesses = self.0.entry(address).or_default();
        if !accesses.iter().any(|known| known.is_like(&access)) {
            accesses.push(access);
        }
    }

    /// Empties the history.
    pub fn take(&mut self) -> impl Iterator<Item = (u64, Access)> + use<> {
        let bytes = std::mem::take(&mut self.0).into_iter();
        bytes.flat_map(|(address, accesses)| accesses.into_iter().map(move |a| (address, a)))
    }
}
