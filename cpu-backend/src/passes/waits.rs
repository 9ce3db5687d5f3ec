//! Finds the loops in which a work-item waits for another, as for a spin lock.
//!
//! Lanes leave a loop together, so the lane that has taken a lock would wait for those that still
//! spin on it. A kernel in which that can happen runs one work-item at a time, unless it has
//! sub-group collectives, which need their lanes together.

use cranelift_entity::SecondaryMap;
use refkern_ir::{AtomicOp, with_stack};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    gang::{Shapes, analyse},
    prune::incoming_values,
    retries::retries,
};
use crate::lanes::{
    Action, Construct, ConstructKind, Effect, Exit, Func, Inst, Label, Region, Role, SiteId,
    Tables, Val, Vals,
};

/// Sets `may_wait` and `runs_alone`.
pub fn find_waits(func: &Func, tables: &mut Tables, has_sub_groups: bool) {
    if tables.sites.values().all(|site| site.action.ordering().is_none()) {
        return;
    }
    let (incoming, shapes) = (incoming_values(func), analyse(func, tables));
    let mut walk =
        Walk { func, tables, incoming, shapes, has_sub_groups, may_wait: false, runs_alone: false };
    walk.region(&func.body, false);
    (tables.may_wait, tables.runs_alone) = (walk.may_wait, walk.runs_alone);
}

struct Walk<'a> {
    func: &'a Func,
    tables: &'a Tables,
    incoming: SecondaryMap<Val, Vals>,
    shapes: Shapes,
    has_sub_groups: bool,
    may_wait: bool,
    runs_alone: bool,
}

/// Which atomic reads count as polls.
#[derive(Clone, Copy)]
enum Polls {
    /// Those of one place, on which leaving the loop depends directly.
    Plain,
    /// All on which it might depend, even through memory.
    Possible,
}

/// What one loop defines.
#[derive(Default)]
struct Body<'a> {
    /// The effect that gives each value.
    effects: FxHashMap<Val, &'a Effect>,
    /// For each parameter and each construct's result, the conditions that choose it.
    chosen: FxHashMap<Val, Vals>,
    /// For each object, the values that the loop stores there, and the conditions of the stores.
    stored: FxHashMap<Val, Vals>,
    /// The effects that some iterations may pass by.
    skippable: FxHashSet<SiteId>,
    /// The constructs within it.
    labels: FxHashSet<Label>,
}

impl<'a> Walk<'a> {
    /// `is_one_lane` holds if at most one lane of a gang comes here.
    fn region(&mut self, region: &'a Region, mut is_one_lane: bool) {
        for inst in &region.insts {
            let Inst::Construct(construct) = inst else { continue };
            match &construct.kind {
                ConstructKind::If { condition, otherwise } => {
                    let arms =
                        [(&construct.body, otherwise, true), (otherwise, &construct.body, false)];
                    let before = is_one_lane;
                    for (arm, other, holds) in arms {
                        let in_arm = before
                            || self.shapes.picks_one_lane(&self.func.values, *condition, holds);
                        with_stack(|| self.region(arm, in_arm));
                        is_one_lane |= in_arm && !other.yields();
                    }
                    continue;
                }
                ConstructKind::Loop { .. } if self.waits(construct, Polls::Plain) => {
                    self.may_wait = true;
                    self.runs_alone |= !is_one_lane;
                }
                // Sub-groups are promised progress, so no wait may be missed.
                ConstructKind::Loop { .. } if self.has_sub_groups => {
                    self.may_wait |= self.waits(construct, Polls::Possible);
                }
                _ => {}
            }
            with_stack(|| self.region(&construct.body, is_one_lane));
        }
    }

    /// Whether leaving the loop depends on polls, and on another work-item's changing what they read.
    fn waits(&self, construct: &'a Construct, which: Polls) -> bool {
        let mut body = Body::default();
        let mut exits = Vec::new();
        body.add(construct, &mut Vals::new(), &mut exits);
        let conditions = exits.into_iter().flat_map(|(_, conditions)| conditions);
        let sources = self.sources(&body, conditions.collect());
        let is_repeated = |effect: &&Effect| {
            let action = self.action(effect);
            action.ordering().is_some()
                && (matches!(action, Action::Atomic { op: AtomicOp::Exchange, .. })
                    || self.sources(&body, effect.args[..2].into()).is_empty())
        };
        let reads = sources.iter().filter_map(|val| body.effects.get(val).copied());
        let polls: Vec<&Effect> = match which {
            Polls::Plain => reads.filter(is_repeated).collect(),
            Polls::Possible if reads.count() == 0 => Vec::new(),
            Polls::Possible => {
                let all = body.effects.values().copied();
                all.filter(|effect| self.action(effect).ordering().is_some()).collect()
            }
        };
        let is_retry = |poll: &&Effect| {
            matches!(self.action(poll), Action::Atomic { op: AtomicOp::CompareExchange, .. })
                && !body.skippable.contains(&poll.site)
                && retries(&self.func.values, self.tables, construct, poll)
        };
        // Each ticket is a step forward, unless the kernel also sets the counter back.
        let takes_ticket = |poll: &&Effect| {
            let mut is_set_back = false;
            self.func.body.visit_effects(|other| {
                is_set_back |= other.site != poll.site
                    && self.action(other).role().is_some_and(Role::writes)
                    && other.args[..2] == poll.args[..2];
            });
            matches!(self.action(poll), Action::Atomic { op: AtomicOp::Add | AtomicOp::Sub, .. })
                && self.func.values.constant(poll.args[2]) != Some(0)
                && !is_set_back
        };
        !polls.iter().any(is_retry) && !polls.iter().all(takes_ticket)
    }

    fn action(&self, effect: &Effect) -> &Action {
        &self.tables.sites[effect.site].action
    }

    /// The loop's parameters and results that these values depend on.
    fn sources(&self, body: &Body<'_>, mut pending: Vals) -> Vec<Val> {
        let (mut seen, mut sources) = (FxHashSet::default(), Vec::new());
        let mut read_back = FxHashSet::default();
        while let Some(val) = pending.pop() {
            if !seen.insert(val) {
                continue;
            }
            if let Some((_, args)) = self.func.values.def(val) {
                pending.extend_from_slice(args);
            } else if let Some(conditions) = body.chosen.get(&val) {
                sources.push(val);
                pending.extend(conditions.iter().chain(&self.incoming[val]).copied());
            } else if let Some(effect) = body.effects.get(&val) {
                sources.push(val);
                let object = effect.args.first().filter(|&&object| read_back.insert(object));
                pending.extend(
                    object
                        .and_then(|object| body.stored.get(object))
                        .into_iter()
                        .flatten()
                        .copied(),
                );
            }
        }
        sources
    }
}

impl<'a> Body<'a> {
    /// Adds the inside of a construct that stands under the conditions of `path`. `breaks` gets
    /// each break that ends or leaves it, with its conditions.
    fn add(&mut self, construct: &'a Construct, path: &mut Vals, breaks: &mut Vec<(Label, Vals)>) {
        let depth = path.len();
        match &construct.kind {
            ConstructKind::If { condition, .. } => path.push(*condition),
            ConstructKind::Loop { params, .. } => {
                self.chosen.extend(params.iter().map(|&val| (val, Vals::new())))
            }
            _ => {}
        }
        let in_arm = path.len();
        for region in construct.regions() {
            path.truncate(in_arm);
            for inst in &region.insts {
                match inst {
                    Inst::Effect(effect) => {
                        self.effects.extend(effect.results.iter().map(|&val| (val, &**effect)));
                        if let ([object, _, values @ ..], []) =
                            (&effect.args[..], &effect.results[..])
                        {
                            let stored = self.stored.entry(*object).or_default();
                            stored.extend(values.iter().chain(path.iter()).copied());
                        }
                        if !path.is_empty() {
                            self.skippable.insert(effect.site);
                        }
                    }
                    Inst::Construct(inner) => with_stack(|| self.add_inner(inner, path, breaks)),
                    _ => {}
                }
            }
            if let Exit::Break(label, _) = region.exit {
                breaks.push((label, path.clone()));
            }
        }
        path.truncate(depth);
    }

    fn add_inner(
        &mut self,
        construct: &'a Construct,
        path: &mut Vals,
        breaks: &mut Vec<(Label, Vals)>,
    ) {
        let mut own = Vec::new();
        self.labels.insert(construct.label);
        self.add(construct, path, &mut own);
        let (ended, left): (Vec<_>, Vec<_>) =
            own.into_iter().partition(|(label, _)| *label == construct.label);
        let mut conditions: Vals =
            ended.into_iter().flat_map(|(_, conditions)| conditions).collect();
        if let ConstructKind::If { condition, .. } = construct.kind {
            conditions.push(condition);
        }
        self.chosen.extend(construct.results.iter().map(|&result| (result, conditions.clone())));
        // What follows runs only if no break has skipped it. A break out of the loop skips nothing
        // that repeats.
        for (_, conditions) in left.iter().filter(|(label, _)| self.labels.contains(label)) {
            let new: Vals = conditions.iter().copied().filter(|own| !path.contains(own)).collect();
            path.extend(new);
        }
        breaks.extend(left);
    }
}
