//! Where a statement lies in the kernel, were every call inlined.

use smallvec::SmallVec;

/// The way to a statement, from the kernel's body inwards. Positions compare in program order, and
/// the default one is the kernel's start.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Position(pub SmallVec<[Step; 8]>);

/// One statement of a block.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Step {
    pub is_in_else: bool,
    pub is_in_loop_body: bool,
    pub index: u32,
}

impl Position {
    /// Whether a work-item passes here on the shortest way from one meeting to another.
    pub fn is_between(&self, from: &Position, to: &Position) -> bool {
        if from < to {
            return from < self && self < to;
        }
        // That way goes round the innermost loop that holds both.
        let is_common_loop =
            |&depth: &usize| from.0[depth].is_in_loop_body && to.0.starts_with(&from.0[..depth]);
        let depth = (0..from.0.len()).rfind(is_common_loop).unwrap_or(0);
        self.0.starts_with(&from.0[..depth]) && (from < self || self < to)
    }
}
