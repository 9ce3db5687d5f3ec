//! What an access is to the race checker.

use refkern_ir::{FENCE_GLOBAL, FENCE_LOCAL, MemoryScope, Ordering, Space};

use super::action::Action;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Role {
    pub const ALL: [Role; 4] = [Role::Read, Role::Write, Role::AtomicRead, Role::AtomicWrite];

    pub fn name(self) -> &'static str {
        ["read", "write", "atomic read", "atomic update"][self as usize]
    }

    pub fn writes(self) -> bool {
        matches!(self, Role::Write | Role::AtomicWrite)
    }

    pub fn is_atomic(self) -> bool {
        matches!(self, Role::AtomicRead | Role::AtomicWrite)
    }

    /// Whether two such accesses can race, taking the scopes of atomics to be inclusive.
    pub fn conflicts(self, other: Role) -> bool {
        (self.writes() || other.writes()) && !(self.is_atomic() && other.is_atomic())
    }
}

/// The memory that work-items share. Each has an order of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SharedSpace {
    Local,
    Global,
}

impl SharedSpace {
    pub const ALL: [SharedSpace; 2] = [SharedSpace::Local, SharedSpace::Global];

    pub fn is_named_by(self, flags: u32) -> bool {
        flags & [FENCE_LOCAL, FENCE_GLOBAL][self as usize] != 0
    }

    /// What a scope comes to in this memory.
    pub fn limit(self, scope: MemoryScope) -> MemoryScope {
        scope.min([MemoryScope::WorkGroup, MemoryScope::Device][self as usize])
    }

    pub fn other(self) -> SharedSpace {
        [SharedSpace::Global, SharedSpace::Local][self as usize]
    }
}

impl Action {
    /// Present for an atomic access.
    pub fn ordering(&self) -> Option<Ordering> {
        match *self {
            Action::Load { ordering, .. } => ordering,
            Action::Atomic { ordering, .. } => Some(ordering),
            _ => None,
        }
    }

    /// Whether it is an atomic whose scope leaves out some of those who share its memory.
    pub fn is_narrow(&self) -> bool {
        let (Action::Load { space, .. } | Action::Atomic { space, .. }) = self else {
            return false;
        };
        let sharers =
            if space.may_be(Space::Global) { MemoryScope::Device } else { MemoryScope::WorkGroup };
        self.ordering().is_some_and(|ordering| ordering.scope < sharers)
    }

    /// The role that the proof and the filter give an access. They know no scopes, so to them a
    /// narrow atomic is a plain access.
    pub fn role(&self) -> Option<Role> {
        let is_atomic = self.ordering().is_some() && !self.is_narrow();
        match self {
            Action::Load { .. } => Some(if is_atomic { Role::AtomicRead } else { Role::Read }),
            Action::Store { .. } | Action::Atomic { .. } => {
                Some(if is_atomic { Role::AtomicWrite } else { Role::Write })
            }
            _ => None,
        }
    }
}
