//! Lists a kernel's accesses, with the objects that each may reach, the barriers that it may follow
//! and the conditions that it stands under; and its loops.

use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use refkern_ir::{FENCE_LOCAL, with_stack};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{
    lanes::{
        Action, Construct, ConstructKind, Effect, Exit, Func, Inst, Label, ObjectId, Pure, Region,
        Role, SiteId, Tables, Val, Vals, Values,
    },
    passes::prune::incoming_values,
};

/// Deeper conditions are left out, which only makes an access seem more widely made.
const MAX_CONDITIONS: usize = 16;
/// The most values that are followed back to find a pointer's objects.
const MAX_CHOICES: usize = 64;

/// Stretches of a work-group's run between barriers that fence local memory: one bit for the
/// kernel's start, and one for each such barrier. Where bits run out, barriers share them.
pub type Intervals = u64;

/// Truth values, each with what it is for the work-items that come to some place.
type Conditions = Arc<[(Val, bool)]>;

pub struct Survey {
    pub values: Values,
    pub accesses: Vec<Access>,
    pub loops: Vec<Loop>,
    /// Each loop parameter.
    pub carried: FxHashMap<Val, Carried>,
}

pub struct Access {
    pub site: SiteId,
    /// `None` if the pointer may lead to any object.
    pub objects: Option<SmallVec<[ObjectId; 2]>>,
    pub offset: Val,
    pub bytes: u64,
    pub role: Role,
    /// For one side of an asynchronous copy, the count of elements and the bytes between them.
    pub elements: Option<[Val; 2]>,
    pub is_in_loop: bool,
    pub intervals: Intervals,
    pub conditions: Conditions,
}

pub struct Loop {
    pub outer: Option<usize>,
    pub repeats_if: Conditions,
}

#[derive(Clone, Copy)]
pub struct Carried {
    pub of_loop: usize,
    pub first: Val,
    /// `None` if the loop never goes round.
    pub next: Option<Val>,
}

impl Survey {
    pub fn of(func: &Func, tables: &Tables) -> Survey {
        let (accesses, loops, carried) = Default::default();
        let mut walk = Walk {
            survey: Survey { values: func.values.clone(), accesses, loops, carried },
            tables,
            incoming: incoming_values(func),
            barriers: 0,
            conditions: Arc::new([]),
            in_loop: None,
            at_ends: FxHashMap::default(),
            at_back_edges: FxHashMap::default(),
            changed: true,
        };
        while std::mem::take(&mut walk.changed) {
            walk.survey.accesses.clear();
            walk.survey.loops.clear();
            (walk.barriers, walk.conditions) = (0, Arc::new([]));
            walk.region(&func.body, 1);
        }
        walk.survey
    }
}

struct Walk<'a> {
    survey: Survey,
    tables: &'a Tables,
    incoming: SecondaryMap<Val, Vals>,
    barriers: u32,
    conditions: Conditions,
    in_loop: Option<usize>,
    at_ends: FxHashMap<Label, Intervals>,
    at_back_edges: FxHashMap<Label, Intervals>,
    changed: bool,
}

impl Walk<'_> {
    /// Gives the intervals in which the region may yield, and leaves the conditions of its end.
    fn region(&mut self, region: &Region, mut intervals: Intervals) -> Intervals {
        for inst in &region.insts {
            match inst {
                Inst::Effect(effect) => intervals = self.effect(effect, intervals),
                Inst::Construct(inner) => {
                    intervals = with_stack(|| self.construct(inner, intervals))
                }
                _ => {}
            }
        }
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
        let outer = self.conditions.clone();
        let yielded = match &construct.kind {
            &ConstructKind::If { condition, ref otherwise } => {
                let (mut yielded, mut at_end) = (0, outer.clone());
                for (arm, other, holds) in [(body, otherwise, true), (otherwise, body, false)] {
                    self.conditions = outer.clone();
                    self.assume(condition, holds);
                    yielded |= self.region(arm, before);
                    // No break leads to the end of an `if`, so only an arm that yields does.
                    if !other.yields() {
                        at_end = self.conditions.clone();
                    }
                }
                self.conditions = at_end;
                return yielded;
            }
            ConstructKind::Loop { params, inits, .. } => {
                let of_loop = self.survey.loops.len();
                let around = self.in_loop.replace(of_loop);
                self.survey.loops.push(Loop { outer: around, repeats_if: Arc::new([]) });
                for (position, (&parameter, &first)) in params.iter().zip(inits).enumerate() {
                    let next = body.exit.args().get(position).copied().filter(|_| body.yields());
                    self.survey.carried.insert(parameter, Carried { of_loop, first, next });
                }
                let known = before | self.at_back_edges.get(&label).copied().unwrap_or(0);
                let all = known | self.region(body, known);
                self.changed |= all != known;
                self.at_back_edges.insert(label, all);
                self.survey.loops[of_loop].repeats_if = self.conditions[outer.len()..].into();
                self.in_loop = around;
                0
            }
            _ => self.region(body, before),
        };
        self.conditions = outer;
        yielded | self.at_ends.remove(&label).unwrap_or(0)
    }

    /// The objects that a value is chosen among.
    fn objects(&self, val: Val) -> Option<SmallVec<[ObjectId; 2]>> {
        let (mut objects, mut choices, mut next) = (SmallVec::new(), Vals::from_slice(&[val]), 0);
        while let Some(&choice) = choices.get(next) {
            next += 1;
            let sources = match self.survey.values.def(choice) {
                Some((Pure::Object(id), _)) => {
                    objects.push(id);
                    continue;
                }
                Some((Pure::Select, args)) => &args[1..],
                None if !self.incoming[choice].is_empty() && next < MAX_CHOICES => {
                    &self.incoming[choice]
                }
                _ => return None,
            };
            for source in sources {
                if !choices.contains(source) {
                    choices.push(*source);
                }
            }
        }
        Some(objects)
    }

    fn effect(&mut self, effect: &Effect, intervals: Intervals) -> Intervals {
        let action = &self.tables.sites[effect.site].action;
        let mut note = |position: usize, bytes, role| {
            let objects = self.objects(effect.args[position]);
            self.survey.accesses.push(Access {
                site: effect.site,
                objects,
                offset: effect.args[position + 1],
                bytes,
                role,
                elements: matches!(action, Action::AsyncCopy { .. })
                    .then(|| [effect.args[4], effect.args[5 + position / 2]]),
                is_in_loop: self.in_loop.is_some(),
                intervals,
                conditions: self.conditions.clone(),
            });
        };
        match *action {
            Action::Copy { bytes, .. } | Action::AsyncCopy { bytes, .. } => {
                note(0, bytes, Role::Write);
                note(2, bytes, Role::Read);
            }
            Action::Barrier { flags: Some(flags) } if flags & u64::from(FENCE_LOCAL) != 0 => {
                self.barriers += 1;
                return 1 << (self.barriers % Intervals::BITS);
            }
            _ => action.role().into_iter().for_each(|role| note(0, action.extent(), role)),
        }
        intervals
    }
}
