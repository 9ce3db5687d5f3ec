//! Lists a kernel's accesses, with the barriers that each may follow and the conditions that it
//! stands under.

use std::sync::Arc;

use refkern_ir::{FENCE_LOCAL, with_stack};
use rustc_hash::FxHashMap;

use crate::lanes::{
    Action, Construct, ConstructKind, Effect, Exit, Func, Inst, Label, ObjectId, Purpose, Region,
    SiteId, Tables, Val, Values,
};

/// Deeper conditions are left out, which only makes an access seem more widely made.
const MAX_CONDITIONS: usize = 8;

/// Stretches of a work-group's run between barriers that fence local memory: one bit for the
/// kernel's start, and one for each such barrier. Where bits run out, barriers share them.
pub type Intervals = u64;

pub struct Survey {
    pub values: Values,
    pub accesses: Vec<Access>,
    pub has_async_copy: bool,
}

pub struct Access {
    pub site: SiteId,
    /// `None` if the pointer may lead to any object.
    pub object: Option<ObjectId>,
    pub offset: Val,
    pub bytes: u64,
    pub purpose: Purpose,
    pub intervals: Intervals,
    /// Truth values, each with what it is for the work-items that come here.
    pub conditions: Arc<[(Val, bool)]>,
}

impl Survey {
    pub fn of(func: &Func, tables: &Tables) -> Survey {
        let mut walk = Walk {
            values: &func.values,
            tables,
            accesses: Vec::new(),
            has_async_copy: false,
            barriers: 0,
            conditions: Arc::new([]),
            at_ends: FxHashMap::default(),
            at_back_edges: FxHashMap::default(),
            changed: true,
        };
        while std::mem::take(&mut walk.changed) {
            walk.accesses.clear();
            walk.barriers = 0;
            walk.region(&func.body, 1);
        }
        let Walk { accesses, has_async_copy, .. } = walk;
        Survey { values: func.values.clone(), accesses, has_async_copy }
    }
}

struct Walk<'a> {
    values: &'a Values,
    tables: &'a Tables,
    accesses: Vec<Access>,
    has_async_copy: bool,
    barriers: u32,
    conditions: Arc<[(Val, bool)]>,
    at_ends: FxHashMap<Label, Intervals>,
    at_back_edges: FxHashMap<Label, Intervals>,
    changed: bool,
}

impl Walk<'_> {
    /// Gives the intervals in which the region may yield.
    fn region(&mut self, region: &Region, mut intervals: Intervals) -> Intervals {
        let outer = self.conditions.clone();
        for inst in &region.insts {
            match inst {
                Inst::Effect(effect) => intervals = self.effect(effect, intervals),
                Inst::Construct(inner) => {
                    intervals = with_stack(|| self.construct(inner, intervals))
                }
                _ => {}
            }
        }
        self.conditions = outer;
        if let Exit::Break(label, _) = region.exit {
            *self.at_ends.entry(label).or_default() |= intervals;
        }
        if region.yields() { intervals } else { 0 }
    }

    fn assume(&mut self, condition: Val, holds: bool) {
        if self.conditions.len() < MAX_CONDITIONS {
            self.conditions = self.conditions.iter().copied().chain([(condition, holds)]).collect();
        }
    }

    fn construct(&mut self, construct: &Construct, before: Intervals) -> Intervals {
        let Construct { label, ref body, .. } = *construct;
        let yielded = match &construct.kind {
            &ConstructKind::If { condition, ref otherwise } => {
                let (outer, mut yielded) = (self.conditions.clone(), 0);
                for (arm, holds) in [(body, true), (otherwise, false)] {
                    self.assume(condition, holds);
                    yielded |= self.region(arm, before);
                    self.conditions = outer.clone();
                }
                // No break leads to the end of an `if`.
                if !body.yields() {
                    self.assume(condition, false);
                }
                yielded
            }
            ConstructKind::Loop { .. } => {
                let known = before | self.at_back_edges.get(&label).copied().unwrap_or(0);
                let all = known | self.region(body, known);
                self.changed |= all != known;
                self.at_back_edges.insert(label, all);
                0
            }
            _ => self.region(body, before),
        };
        yielded | self.at_ends.remove(&label).unwrap_or(0)
    }

    fn effect(&mut self, effect: &Effect, intervals: Intervals) -> Intervals {
        let action = &self.tables.sites[effect.site].action;
        let mut note = |position: usize, bytes, purpose| {
            self.accesses.push(Access {
                site: effect.site,
                object: self.values.object(effect.args[position]),
                offset: effect.args[position + 1],
                bytes,
                purpose,
                intervals,
                conditions: self.conditions.clone(),
            });
        };
        match *action {
            Action::Copy { bytes, .. } | Action::AsyncCopy { bytes, .. } => {
                note(0, bytes, Purpose::Write);
                note(2, bytes, Purpose::Read);
                self.has_async_copy |= matches!(action, Action::AsyncCopy { .. });
            }
            Action::Barrier { flags: Some(flags) } if flags & u64::from(FENCE_LOCAL) != 0 => {
                self.barriers += 1;
                return 1 << (self.barriers % Intervals::BITS);
            }
            _ => action.purpose().into_iter().for_each(|purpose| note(0, action.extent(), purpose)),
        }
        intervals
    }
}
