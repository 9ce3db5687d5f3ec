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
    /// Whether someone may now see a value that was not foreseen for them.
    pub is_race: bool,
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
        let is_race = self.readers.is_unordered(actor) || (self.has_atomics && mixes_with_store);
        self.writers = self.writers.then(actor);
        self.ever = both(self.ever, Some(access));
        self.lately = both(self.lately, Some(access));
        Meeting { rivals, is_race }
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
