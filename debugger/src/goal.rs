//! What a run is to stop at.

use std::collections::VecDeque;

use crate::points::Id;

/// How many moments of a run have passed.
pub type Time = u64;

pub enum Goal {
    /// This time, at which the text is shown.
    At(Time, String),
    /// The next breakpoint, watchpoint or finding, or else the end of a step.
    Forward(Option<Step>),
    /// Only a look at what comes before `until`, to go back to the earliest that is kept.
    Survey { until: Time, wanted: Wanted, kept: VecDeque<(Time, String)> },
    /// The first line of this work-item that is at least as far on.
    Item { id: Id, progress: Vec<(bool, u64, usize)> },
}

/// To the next line of a work-item, or of any.
#[derive(Clone, Copy)]
pub struct Step {
    pub item: Option<Id>,
    /// Lines in calls that nest deeper do not count.
    pub deepest: usize,
}

pub enum Wanted {
    /// The last few lines of a work-item, or of any.
    Lines(Option<Id>, usize),
    /// The last breakpoint, or the last store to a watchpoint.
    Point,
}
