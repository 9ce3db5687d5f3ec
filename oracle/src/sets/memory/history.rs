//! Who has touched some bytes, and whether they may have done so in another order.

/// A work-item between two barriers; or, with [`Actor::MANY`] in a field, several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Actor {
    pub group: u32,
    /// How many barriers it has passed. It wraps, which can only make accesses seem unordered.
    pub interval: u16,
    pub item: u16,
    /// [`Actor::MANY`] too where no sub-group has barriers of its own.
    pub sub_group: u16,
    /// How many of those it has passed within the interval.
    pub round: u16,
}

impl Actor {
    pub const MANY: u16 = u16::MAX;
    const MANY_GROUPS: u32 = u32::MAX;
    pub const NOBODY: Actor =
        Actor { group: u32::MAX - 1, interval: 0, item: 0, sub_group: Actor::MANY, round: 0 };
    pub const MOST_GROUPS: u64 = Actor::NOBODY.group as u64;
    pub const MOST_ITEMS: u64 = Actor::MANY as u64;

    /// Whether nothing orders the earlier accesses that this stands for before one by `next`.
    #[inline]
    pub fn is_unordered(self, next: Actor) -> bool {
        match self.group == next.group {
            true => {
                let is_round_over = self.round != next.round && self.shares_sub_group(next);
                self.interval == next.interval && self.item != next.item && !is_round_over
            }
            false => self.group != Actor::NOBODY.group,
        }
    }

    #[inline]
    fn shares_sub_group(self, other: Actor) -> bool {
        self.sub_group == other.sub_group && self.sub_group != Actor::MANY
    }

    /// Stands for these accesses and for a later one by `next`.
    #[inline]
    pub fn then(self, next: Actor) -> Actor {
        match self.is_unordered(next) {
            false => next,
            true if self.group == next.group => {
                let sub_group =
                    if self.shares_sub_group(next) { next.sub_group } else { Actor::MANY };
                Actor { item: Actor::MANY, sub_group, ..next }
            }
            true => Actor { group: Actor::MANY_GROUPS, ..next },
        }
    }

    pub fn is_several(self) -> bool {
        self.item == Actor::MANY || self.group == Actor::MANY_GROUPS
    }

    /// Stands for both, whichever came first.
    fn and(self, other: Actor) -> Actor {
        match () {
            _ if other == Actor::NOBODY => self,
            _ if (self.interval, self.round) > (other.interval, other.round) => other.then(self),
            _ => self.then(other),
        }
    }
}

/// A kind of write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Access {
    /// A plain store, perhaps among others.
    Store,
    Add,
    Min {
        signed: bool,
    },
    Max {
        signed: bool,
    },
    And,
    Or,
    Xor,
    FloatMin,
    FloatMax,
    FloatAdd,
    Exchange,
    /// Atomics whose order matters in every way.
    Mixed,
}

impl Access {
    pub const ALL: [Access; 14] = {
        use Access::*;
        let [min, max] = [Min { signed: false }, Max { signed: false }];
        let [smin, smax] = [Min { signed: true }, Max { signed: true }];
        [
            Store, Add, min, smin, max, smax, And, Or, Xor, FloatMin, FloatMax, FloatAdd, Exchange,
            Mixed,
        ]
    };

    /// Whether two of this kind leave the same value in either order.
    pub fn commutes(self) -> bool {
        !matches!(self, Access::Store | Access::FloatAdd | Access::Exchange | Access::Mixed)
    }

    pub fn and(self, other: Access) -> Access {
        match (self, other) {
            _ if self == other => self,
            (Access::Store, _) | (_, Access::Store) => Access::Store,
            _ => Access::Mixed,
        }
    }
}

/// The accesses to some shared bytes so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct History {
    writers: Actor,
    readers: Actor,
    /// All the writes of the launch, and those since the writers' last barrier.
    ever: Option<Access>,
    lately: Option<Access>,
    has_atomics: bool,
}

/// What a write meets with.
pub(crate) struct Meeting {
    /// The earlier writes that may come after it instead.
    pub rivals: Option<Access>,
    /// Whether an earlier load may come after it instead.
    pub has_late_load: bool,
    /// Whether an atomic and a plain store may come in either order.
    pub is_mixed: bool,
}

impl History {
    pub const NONE: History = History {
        writers: Actor::NOBODY,
        readers: Actor::NOBODY,
        ever: None,
        lately: None,
        has_atomics: false,
    };

    /// Notes a load, and says whether it may race.
    #[inline]
    pub fn read(&mut self, actor: Actor) -> bool {
        self.readers = self.readers.then(actor);
        self.writers.is_unordered(actor)
    }

    #[inline]
    pub fn write(&mut self, actor: Actor, access: Access) -> Meeting {
        let is_same_group = self.writers.group == actor.group;
        if !is_same_group || self.writers.interval != actor.interval {
            self.lately = None;
        }
        let earlier = if is_same_group { self.lately } else { self.ever };
        let rivals = earlier.filter(|_| self.writers.is_unordered(actor));
        self.has_atomics |= access != Access::Store;
        let mixes_with_store = rivals.is_some_and(|rivals| rivals.and(access) == Access::Store);
        let has_late_load = self.readers.is_unordered(actor);
        self.writers = self.writers.then(actor);
        self.ever = both(self.ever, Some(access));
        self.lately = both(self.lately, Some(access));
        Meeting { rivals, has_late_load, is_mixed: self.has_atomics && mixes_with_store }
    }

    pub fn is_written(&self) -> bool {
        self.ever.is_some()
    }

    /// Numbers that are zero for [`History::NONE`], and that count up as work-items do.
    pub fn to_numbers(self) -> ([u64; 3], [u8; 3]) {
        let ids = |Actor { group, interval, item, .. }: Actor| {
            let group = group.wrapping_sub(Actor::NOBODY.group);
            u64::from(group) << 32 | u64::from(interval) << 16 | u64::from(item)
        };
        let rounds = |actor: Actor| u64::from(!actor.sub_group) << 16 | u64::from(actor.round);
        let index = |access: Option<Access>| {
            let position = Access::ALL.iter().position(|&own| Some(own) == access);
            position.map_or(0, |position| position as u8 + 1)
        };
        (
            [
                ids(self.writers),
                ids(self.readers),
                rounds(self.writers) << 32 | rounds(self.readers),
            ],
            [index(self.ever), index(self.lately), self.has_atomics.into()],
        )
    }

    pub fn from_numbers([writers, readers, rounds]: [u64; 3], kinds: [u8; 3]) -> History {
        let actor = |ids: u64, rounds: u64| Actor {
            group: ((ids >> 32) as u32).wrapping_add(Actor::NOBODY.group),
            interval: (ids >> 16) as u16,
            item: ids as u16,
            sub_group: !(rounds >> 16) as u16,
            round: rounds as u16,
        };
        let access = |index: u8| index.checked_sub(1).map(|index| Access::ALL[usize::from(index)]);
        History {
            writers: actor(writers, rounds >> 32),
            readers: actor(readers, rounds),
            ever: access(kinds[0]),
            lately: access(kinds[1]),
            has_atomics: kinds[2] != 0,
        }
    }

    /// The history of two neighbours as one.
    pub fn and(self, other: History) -> History {
        History {
            writers: self.writers.and(other.writers),
            readers: self.readers.and(other.readers),
            ever: both(self.ever, other.ever),
            lately: both(self.lately, other.lately),
            has_atomics: self.has_atomics || other.has_atomics,
        }
    }
}

#[inline]
fn both(one: Option<Access>, other: Option<Access>) -> Option<Access> {
    one.zip(other).map(|(one, other)| one.and(other)).or(one).or(other)
}
