//! Says which order or scope a race lacks.
//!
//! A checker knows that two accesses race, but not which atomics were meant to order them. So the
//! diagnosis reads the kernel: it takes the atomics and fences that could stand between the two, and
//! says only what is true of them in every run.

mod steps;

use std::cell::OnceCell;

use refkern_ir::{FunctionId, MemoryOrder, MemoryScope, Module, Ordering, Space, Span};

use self::steps::{Kind, Step, Steps};
use super::Grid;
use crate::WorkItem;

/// The most atomics and fences that are blamed for one end of a synchronisation.
const MAX_BLAMED: usize = 2;

/// One of a race's two accesses.
#[derive(Clone, Copy, Debug)]
pub struct RacingAccess {
    /// Its place.
    pub span: Span,
    /// Whether it writes.
    pub writes: bool,
    /// Present if it is atomic.
    pub ordering: Option<Ordering>,
    /// Who made it.
    pub work_item: WorkItem,
}

/// Explains the races of one launch.
#[derive(Debug)]
pub struct RaceDiagnosis<'a> {
    module: &'a Module,
    kernel: FunctionId,
    grid: Grid,
    steps: OnceCell<Steps>,
}

impl<'a> RaceDiagnosis<'a> {
    /// Costs nothing until a race is explained.
    pub fn new(module: &'a Module, kernel: FunctionId, grid: Grid) -> Self {
        RaceDiagnosis { module, kernel, grid, steps: OnceCell::new() }
    }

    /// What to add to the message of a race between two work-items in `space`, which is local or
    /// global. Each clause starts with `; `, and the order of the accesses makes no difference.
    pub fn explain(&self, space: Space, mut accesses: [RacingAccess; 2]) -> String {
        accesses.sort_by_key(|access| (!access.writes, access.span));
        let [first, second] = accesses;
        let needed = self.narrowest_scope(first.work_item, second.work_item);
        let race = Race { module: self.module, space, needed, home: first.span };
        let mut clauses = Vec::new();
        if let (Some(one), Some(other)) = (first.ordering, second.ordering) {
            clauses.push("their scopes are not inclusive".to_owned());
            clauses.extend(race.blame_scopes([(first.span, one), (second.span, other)]));
        } else {
            let steps = self.steps();
            let blamed = race.blame_path(steps, first, second);
            clauses.extend(
                blamed.or_else(|| race.blame_path(steps, second, first)).into_iter().flatten(),
            );
            if needed == MemoryScope::SubGroup {
                clauses.push(format!(
                    "within a sub-group, lock step orders nothing: that takes a \
                     `sub_group_barrier` or a `barrier` on {} memory",
                    space.name()
                ));
            } else if let Some(barrier) =
                steps.sub_group_barriers_between([first.span, second.span]).next()
            {
                let name = race.named("`sub_group_barrier`", barrier);
                clauses.push(format!("{name} makes only its own sub-group wait"));
            }
        }
        clauses.dedup();
        clauses.iter().flat_map(|clause| ["; ", clause]).collect()
    }

    /// Whether the work-items share a sub-group, one of whose `barriers` lies between the spans.
    pub(super) fn has_barrier_between(
        &self,
        barriers: &[Span],
        spans: [Span; 2],
        [one, other]: [WorkItem; 2],
    ) -> bool {
        self.narrowest_scope(one, other) == MemoryScope::SubGroup
            && self.steps().sub_group_barriers_between(spans).any(|own| barriers.contains(&own))
    }

    fn steps(&self) -> &Steps {
        self.steps.get_or_init(|| Steps::of(self.module, self.kernel))
    }

    /// The narrowest scope that covers both work-items.
    fn narrowest_scope(&self, one: WorkItem, other: WorkItem) -> MemoryScope {
        let sub_group = |WorkItem { local: [x, y, z], group, .. }| {
            let size = self.grid.local_size_of(group);
            ((z * size[1] + y) * size[0] + x) / u64::from(self.grid.sub_group_size)
        };
        if one.group != other.group {
            MemoryScope::Device
        } else if sub_group(one) != sub_group(other) {
            MemoryScope::WorkGroup
        } else {
            MemoryScope::SubGroup
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Release,
    Acquire,
}

impl End {
    fn name(self) -> &'static str {
        ["release", "acquire"][self as usize]
    }

    fn is_had_by(self, order: MemoryOrder) -> bool {
        if self == End::Release { order.releases() } else { order.acquires() }
    }
}

struct Race<'a> {
    module: &'a Module,
    space: Space,
    needed: MemoryScope,
    /// A place in the file that needs no name.
    home: Span,
}

impl Race<'_> {
    /// Why two atomics' own scopes are not inclusive.
    fn blame_scopes(&self, atomics: [(Span, Ordering); 2]) -> Vec<String> {
        let named = atomics.map(|(span, how)| (self.named("atomic", span), how.scope));
        let narrow: Vec<String> =
            named.iter().filter_map(|(name, scope)| self.blame_scope(name, *scope)).collect();
        if narrow.is_empty() { vec![unequal(named)] } else { narrow }
    }

    fn blame_scope(&self, name: &str, scope: MemoryScope) -> Option<String> {
        let other = match self.needed {
            MemoryScope::Device => "the work-items are in different groups",
            MemoryScope::WorkGroup => "the work-items are in different sub-groups",
            _ => "there are two work-items",
        };
        let (own, needed) = (scope_name(scope), scope_name(self.needed));
        (scope < self.needed)
            .then(|| format!("{name} has {own} scope, and {other}; it needs {needed} scope"))
    }

    /// Why no release after one access meets an acquire before the other; `None` if the kernel has
    /// no atomics there.
    fn blame_path(
        &self,
        steps: &Steps,
        from: RacingAccess,
        to: RacingAccess,
    ) -> Option<Vec<String>> {
        let (after, before) = (steps.after(from.span), steps.before(to.span));
        let is_write = |step: &&Step| matches!(step.kind, Kind::Atomic { writes: true, .. });
        let is_read = |step: &&Step| matches!(step.kind, Kind::Atomic { reads: true, .. });
        let writes: Vec<&Step> = after.iter().copied().filter(is_write).collect();
        let reads: Vec<&Step> = before.iter().copied().filter(is_read).collect();
        if writes.is_empty() || reads.is_empty() {
            return None;
        }
        let releases = self.sound_ends(End::Release, &after, &writes);
        let acquires = self.sound_ends(End::Acquire, &before, &reads);
        let (releases, acquires) = match (releases, acquires) {
            (Ok(releases), Ok(acquires)) => (releases, acquires),
            (releases, acquires) => {
                return Some(
                    [releases.err(), acquires.err()].into_iter().flatten().flatten().collect(),
                );
            }
        };
        let scope = |step: &Step| self.narrowed(step);
        if !releases.iter().any(|&one| acquires.iter().any(|&other| scope(one) == scope(other))) {
            let ends = [(releases[0], End::Release), (acquires[0], End::Acquire)];
            return Some(vec![unequal(
                ends.map(|(step, end)| (self.name(step, end), step.ordering.scope)),
            )]);
        }
        let mut clauses = vec![format!(
            "{} orders them only for an acquire that reads from its release sequence",
            self.name(releases[0], End::Release)
        )];
        if let Some(step) = acquires.iter().find(|step| step.may_fail_relaxed()) {
            let name = self.named("compare-exchange", step.span);
            clauses.push(format!("{name} does not acquire when it fails"));
        }
        Some(clauses)
    }

    /// The steps that could be this end, with one of `atomics`; or what is wrong with those that
    /// come nearest.
    fn sound_ends<'s>(
        &self,
        end: End,
        steps: &[&'s Step],
        atomics: &[&'s Step],
    ) -> Result<Vec<&'s Step>, Vec<String>> {
        let (mut sound, mut blamed) = (Vec::new(), Vec::new());
        for &step in steps.iter().filter(|step| end.is_had_by(step.ordering.order)) {
            let is_used_by = |atomic: &&Step| match (step.kind, end) {
                (Kind::Atomic { .. }, _) => std::ptr::eq(*atomic, step),
                (_, End::Release) => step.may_precede(atomic),
                (_, End::Acquire) => atomic.may_precede(step),
            };
            let mut faults = atomics
                .iter()
                .copied()
                .filter(is_used_by)
                .map(|atomic| self.fault(end, step, atomic));
            match faults.next() {
                None => {}
                // Most barriers are there for their own group, and not as fences.
                Some(Some(fault)) if faults.all(|fault| fault.is_some()) => {
                    blamed.extend((!step.is_plain_barrier()).then_some(fault));
                }
                Some(_) => sound.push(step),
            }
        }
        if !sound.is_empty() {
            return Ok(sound);
        }
        if blamed.is_empty() {
            blamed.extend(atomics.iter().map(|atomic| self.blame_order(end, atomic)));
        }
        blamed.dedup();
        blamed.truncate(MAX_BLAMED);
        Err(blamed)
    }

    /// Why `step`, which is `atomic` or a fence beside it, cannot be this end.
    fn fault(&self, end: End, step: &Step, atomic: &Step) -> Option<String> {
        if !step.may_name(self.space) && step.ordering.order != MemoryOrder::SeqCst {
            let (name, space) = (self.name(step, end), self.space.name());
            return Some(format!("the flags of {name} do not name {space} memory"));
        }
        let Some(own) = atomic.space().or(Some(self.space)).filter(|&own| step.may_name(own))
        else {
            let name = self.name(step, end);
            return Some(format!(
                "the flags of {name} do not name the memory of {}",
                self.name(atomic, end)
            ));
        };
        let name = || self.name(atomic, end);
        if own == Space::Local && self.needed == MemoryScope::Device {
            return Some(format!("{} is in local memory, which groups do not share", name()));
        }
        let bridges = step.ordering.order == MemoryOrder::SeqCst || !std::ptr::eq(step, atomic);
        if own != self.space && !bridges {
            let own = own.name();
            return Some(format!(
                "{} is in {own} memory, and short of seq_cst order an atomic in {own} memory \
                 orders only {own} memory",
                name()
            ));
        }
        self.blame_scope(&self.name(step, end), step.ordering.scope)
    }

    fn blame_order(&self, end: End, atomic: &Step) -> String {
        let (name, wanted) = (self.name(atomic, end), end.name());
        let has = match atomic.ordering.order {
            MemoryOrder::Relaxed => "is relaxed".to_owned(),
            order => format!("has {} order", order.name()),
        };
        let fence = ["a release fence before it", "an acquire fence after it"][end as usize];
        let scope = scope_name(self.needed);
        format!("{name} {has}; to order them it needs {wanted} order, or {fence}, at {scope} scope")
    }

    /// The scope that a step has on the race's memory.
    fn narrowed(&self, step: &Step) -> MemoryScope {
        let is_local = step.space().unwrap_or(self.space) == Space::Local;
        step.ordering.scope.min(if is_local { MemoryScope::WorkGroup } else { MemoryScope::Device })
    }

    fn name(&self, step: &Step, end: End) -> String {
        match step.kind {
            Kind::Atomic { .. } => self.named("atomic", step.span),
            Kind::Fence { .. } => self.named(&format!("{} fence", end.name()), step.span),
            Kind::Barrier { .. } => self.named("barrier", step.span),
        }
    }

    fn named(&self, what: &str, span: Span) -> String {
        match self.module.sources.locate(span) {
            Some(at) if span.file == self.home.file => format!("the {what} on line {}", at.line),
            Some(at) => format!("the {what} on line {} of {}", at.line, at.file),
            None => format!("one {what}"),
        }
    }
}

fn unequal([(one, own), (other, theirs)]: [(String, MemoryScope); 2]) -> String {
    let (own, theirs) = (scope_name(own), scope_name(theirs));
    format!("{one} has {own} scope and {other} has {theirs} scope; the two must be equal")
}

fn scope_name(scope: MemoryScope) -> String {
    scope.name().replace('_', "-")
}
