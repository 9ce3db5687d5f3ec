//! What some bytes held when a launch read them, for as long as it may have to be replayed.
//!
//! They are copied only if a command is about to change them while the host has yet to learn that
//! the launch has ended, and only within budgets of time and memory.

use std::{
    collections::VecDeque,
    ops::Range,
    sync::{Arc, Mutex, Weak},
    time::{Duration, Instant},
};

use super::{
    Area, Rows, in_flight,
    raw::{self, Scratch, len_of, meet},
};
use crate::core::{
    lock,
    order::{Clock, Tick},
};

/// A copy of this many bytes takes less time than a launch does, so it is always made.
const SMALL_BYTES: usize = 16 << 10;
/// After a larger copy a memory rests for this long a byte: about ten times what the copy takes.
const REST_NANOS: u64 = 8;
/// How much rest a memory may owe, so that a few copies in a row are all made.
const OWED_REST: Duration = Duration::from_millis(200);
/// The most bytes of all copies together. The oldest make room.
const KEPT_BYTES: usize = 128 << 20;
/// What a copy counts as beyond its bytes.
const OVERHEAD_BYTES: usize = 512;

/// A copy, and its cost.
type Costed = (Weak<Contents>, usize);

/// Every copy, oldest first; and the sum of the costs.
static COPIES: Mutex<(VecDeque<Costed>, usize)> = Mutex::new((VecDeque::new(), 0));

pub struct Contents {
    pub addresses: Range<u64>,
    /// Whether they are in the program's own memory, which it may free unseen.
    is_borrowed: bool,
    state: Mutex<State>,
    /// The launches that read them.
    readers: Mutex<Clock>,
}

enum State {
    /// The memory still holds them. Whatever changes or frees it first calls [`Keeper::save`].
    InPlace,
    Copied(Scratch),
    Lost,
}

impl Contents {
    /// Gives whether they are still known.
    pub fn copy_to(&self, to: &mut [u8]) -> bool {
        match &*lock(&self.state) {
            State::InPlace => self.in_place(|bytes| to.copy_from_slice(bytes)).is_some(),
            State::Copied(copy) => {
                to.copy_from_slice(copy.bytes());
                true
            }
            State::Lost => false,
        }
    }

    /// The caller holds the lock of a state that is `InPlace`.
    fn in_place<T>(&self, read: impl FnOnce(&[u8]) -> T) -> Option<T> {
        // A map that has not been waited for hides its bytes.
        in_flight::end_before_use(&Rows::one(&self.addresses), false);
        if self.is_borrowed && !raw::is_readable([self.addresses.clone()].into_iter()) {
            return None;
        }
        // SAFETY: the platform frees no memory whose contents are in place, and the program has
        // not unmapped its own.
        Some(read(unsafe { raw::bytes(&self.addresses) }))
    }

    fn is_needed(&self) -> bool {
        !lock(&self.readers).is_awaited()
    }
}

/// The contents of one memory that are still in place.
#[derive(Default)]
pub struct Keeper(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    in_place: Vec<Weak<Contents>>,
    rests_until: Option<Instant>,
}

impl Keeper {
    /// What an area of the memory holds now, for the launch with this tick.
    pub fn keep(&self, Area { storage, addresses }: &Area, tick: &Tick) -> Arc<Contents> {
        let in_place = &mut lock(&self.0).in_place;
        in_place.retain(|contents| contents.strong_count() > 0);
        let known =
            in_place.iter().filter_map(Weak::upgrade).find(|known| known.addresses == *addresses);
        let contents = known.unwrap_or_else(|| {
            let (state, readers) = (Mutex::new(State::InPlace), Mutex::default());
            let (addresses, is_borrowed) = (addresses.clone(), storage.is_borrowed());
            let contents = Arc::new(Contents { addresses, is_borrowed, state, readers });
            in_place.push(Arc::downgrade(&contents));
            contents
        });
        lock(&contents.readers).add(tick);
        contents
    }

    /// These bytes are about to be changed or freed.
    pub fn save(&self, addresses: &Range<u64>) {
        let Kept { in_place, rests_until } = &mut *lock(&self.0);
        in_place.retain(|contents| {
            let Some(contents) = contents.upgrade() else { return false };
            if !meet(&contents.addresses, addresses) {
                return true;
            }
            let len = len_of(&contents.addresses);
            let is_copied =
                contents.is_needed() && has_time(rests_until, len) && make_room(&contents, len);
            let state = &mut *lock(&contents.state);
            let copy = if is_copied { contents.in_place(Scratch::copy_of) } else { None };
            *state = copy.and_then(Result::ok).map_or(State::Lost, State::Copied);
            false
        });
    }
}

fn has_time(rests_until: &mut Option<Instant>, len: usize) -> bool {
    if len <= SMALL_BYTES {
        return true;
    }
    let now = Instant::now();
    let rested = rests_until.map_or(now, |until| until.max(now));
    if rested > now + OWED_REST {
        return false;
    }
    *rests_until = Some(rested + Duration::from_nanos(REST_NANOS * len as u64));
    true
}

/// Lists a copy that is about to be made, unless it is too large.
fn make_room(contents: &Arc<Contents>, len: usize) -> bool {
    let cost = len + OVERHEAD_BYTES;
    if cost > KEPT_BYTES {
        return false;
    }
    let (copies, total) = &mut *lock(&COPIES);
    while let Some((oldest, its_cost)) = copies.front() {
        let oldest = oldest.upgrade();
        if *total + cost <= KEPT_BYTES && oldest.as_ref().is_some_and(|oldest| oldest.is_needed()) {
            break;
        }
        if let Some(oldest) = oldest {
            *lock(&oldest.state) = State::Lost;
        }
        *total -= its_cost;
        copies.pop_front();
    }
    copies.push_back((Arc::downgrade(contents), cost));
    *total += cost;
    true
}
