//! Distinct names for things whose own may be empty or repeated.

use std::{
    fmt::{self, Display},
    hash::Hash,
};

use rustc_hash::FxHashMap;

use super::literal::Word;

/// The names of one kind. Numbers follow the order of `add` and never an id, so a module prints
/// the same however its ids were handed out.
pub(super) struct Names<'a, Id> {
    sigil: char,
    uses: FxHashMap<&'a str, u32>,
    given: FxHashMap<Id, (&'a str, u32)>,
}

impl<'a, Id: Copy + Eq + Hash> Names<'a, Id> {
    pub fn new(sigil: char) -> Self {
        Names { sigil, uses: FxHashMap::default(), given: FxHashMap::default() }
    }

    pub fn add(&mut self, id: Id, name: &'a str) {
        let uses = self.uses.entry(name).or_default();
        self.given.insert(id, (name, *uses));
        *uses += 1;
    }

    pub fn get(&self, id: Id) -> impl Display + use<'a, Id> {
        let (sigil, given) = (self.sigil, self.given.get(&id).copied());
        fmt::from_fn(move |f| match given {
            None => write!(f, "{sigil}?"),
            Some(("", number)) => write!(f, "{sigil}{number}"),
            Some((name, 0)) => write!(f, "{sigil}{}", Word(name)),
            Some((name, number)) => write!(f, "{sigil}{}.{number}", Word(name)),
        })
    }
}
