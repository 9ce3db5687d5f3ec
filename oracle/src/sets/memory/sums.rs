//! Atomic additions of floats. They do not commute, so each location keeps what bounds their sum.

use rustc_hash::FxHashMap;

use super::Atomic;
use crate::{
    FloatRules,
    sets::{
        ops::{Outcome, fold::Sum},
        value::{ObjectId, Set},
    },
};

/// For each location, the sum of its latest run of additions, and the set that they left.
#[derive(Default)]
pub(crate) struct Sums(FxHashMap<(ObjectId, u64), (Sum, Set)>);

impl Sums {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// What the location holds after one more addition, which met `old`. It `has_rivals` if earlier
    /// ones may come after it instead, and `is_weak` if it may not happen.
    pub fn add(
        &mut self,
        place: (ObjectId, u64),
        (atomic, rules): (Atomic, &FloatRules),
        old: Set,
        has_rivals: bool,
        is_weak: bool,
    ) -> Outcome {
        let (floats, mut sum) = (atomic.floats(rules), Sum::EMPTY);
        match self.0.remove(&place) {
            Some((earlier, left)) if left == old => sum = earlier,
            _ => sum.take(floats, if has_rivals { Set::Any } else { old }, false),
        }
        sum.take(floats, atomic.term(rules), is_weak);
        let new = match has_rivals || is_weak {
            true => sum.result(floats)?,
            false => atomic.apply(old, rules)?,
        };
        self.0.insert(place, (sum, new));
        Ok(new)
    }
}
