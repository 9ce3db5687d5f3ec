//! Finds how each value differs between the lanes of a gang, and where lanes part ways.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_entity::{EntitySet, SecondaryMap};
use refkern_ir::{Space, with_stack};
use rustc_hash::FxHashMap;

use crate::lanes::{
    Action, Construct, ConstructKind, Effect, Exit, Flow, Func, Inst, Label, Pure, Region, Tables,
    Ty, Val, Vals, Values,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Uniform,
    /// `base + lane * stride`, wrapping; the stride is given where it is a constant.
    Linear(Option<i64>),
    Varying,
}

pub struct Shapes {
    pub of: SecondaryMap<Val, Shape>,
    pub flows: FxHashMap<Label, Flow>,
    /// The masks of active lanes that may lack some of the gang's work-items.
    pub may_be_partial: EntitySet<Val>,
}

impl Shapes {
    /// Whether a condition can have this outcome in at most one lane.
    pub fn picks_one_lane(&self, values: &Values, condition: Val, holds: bool) -> bool {
        let equal = if holds { IntCC::Equal } else { IntCC::NotEqual };
        matches!(values.def(condition), Some((Pure::ICmp(cc), &[x, y])) if cc == equal
        && matches!(
            [self.of[x], self.of[y]],
            [Shape::Linear(Some(1)), Shape::Uniform] | [Shape::Uniform, Shape::Linear(Some(1))]
        ))
    }
}

pub fn analyse(func: &Func, tables: &Tables) -> Shapes {
    solve(func, tables, false)
}

/// Whether nothing that differs within a work-group decides which barriers are reached, or how
/// often.
pub fn always_meets(func: &Func, tables: &Tables) -> bool {
    let has_barrier =
        tables.sites.values().any(|site| matches!(site.action, Action::Barrier { .. }));
    !has_barrier
        || solve(func, tables, true).flows.values().all(|flow| !(flow.has_barrier && flow.gathers))
}

/// Starts from the hope that all is uniform, and repeats until nothing contradicts it.
fn solve(func: &Func, tables: &Tables, across_gangs: bool) -> Shapes {
    let mut analysis = Analysis {
        values: &func.values,
        tables,
        shapes: Shapes {
            of: SecondaryMap::new(),
            flows: FxHashMap::default(),
            may_be_partial: EntitySet::new(),
        },
        joined: SecondaryMap::new(),
        open: Vec::new(),
        changed: true,
        is_one_lane: false,
        across_gangs,
    };
    analysis.region(&func.prelude, &[]);
    while std::mem::take(&mut analysis.changed) {
        analysis.region(&func.body, &[]);
    }
    analysis.shapes
}

struct Analysis<'a> {
    values: &'a Values,
    tables: &'a Tables,
    shapes: Shapes,
    /// Whether anything has flowed into a result or a parameter yet.
    joined: SecondaryMap<Val, bool>,
    open: Vec<(Label, Vals)>,
    changed: bool,
    /// At most one lane comes to the code at hand.
    is_one_lane: bool,
    /// Compares all the work-items of a group, which load at different times.
    across_gangs: bool,
}

impl Analysis<'_> {
    fn region(&mut self, region: &Region, yields_to: &[Val]) {
        for inst in &region.insts {
            match inst {
                Inst::Pure(val) => self.shapes.of[*val] = self.pure(*val),
                Inst::Effect(effect) => self.effect(effect),
                Inst::Construct(construct) => with_stack(|| self.construct(construct)),
                _ => unreachable!("slots are simplified away, and guards come later"),
            }
        }
        match &region.exit {
            Exit::Yield(args) => self.join(yields_to, args),
            Exit::Break(label, args) => {
                let depth = self.open.iter().rposition(|(open, _)| open == label).unwrap_or(0);
                if (depth..self.open.len()).any(|depth| self.flow(depth).gathers) {
                    self.update(depth, |flow| flow.gathers = true);
                    for inner in depth + 1..self.open.len() {
                        self.update(inner, |flow| flow.loses_lanes = true);
                    }
                }
                self.join(&self.open[depth].1.clone(), args);
            }
            Exit::Never => {}
        }
    }

    fn flow(&self, depth: usize) -> Flow {
        self.shapes.flows[&self.open[depth].0]
    }

    fn update(&mut self, depth: usize, change: impl FnOnce(&mut Flow)) {
        let flow = self.shapes.flows.entry(self.open[depth].0).or_default();
        let before = *flow;
        change(flow);
        self.changed |= *flow != before;
    }

    fn join(&mut self, targets: &[Val], args: &[Val]) {
        for (&target, &arg) in targets.iter().zip(args) {
            let shape = self.shapes.of[arg];
            let agrees = !self.joined[target] || self.shapes.of[target] == shape;
            self.settle(
                target,
                if agrees && shape != Shape::Linear(None) { shape } else { Shape::Varying },
            );
        }
    }

    fn settle(&mut self, target: Val, shape: Shape) {
        self.changed |= self.joined[target] && self.shapes.of[target] != shape;
        (self.shapes.of[target], self.joined[target]) = (shape, true);
    }

    fn construct(&mut self, construct: &Construct) {
        let depth = self.open.len();
        self.open.push((construct.label, construct.results.clone()));
        let mut yields_to = &construct.results;
        let mut diverges = false;
        match &construct.kind {
            ConstructKind::Block | ConstructKind::Attempt { .. } => {}
            ConstructKind::If { condition, .. } => {
                diverges = self.shapes.of[*condition] != Shape::Uniform
            }
            ConstructKind::Loop { params, inits, .. } => {
                self.join(params, inits);
                yields_to = params;
            }
        }
        self.update(depth, |flow| flow.gathers |= diverges);
        let was_one_lane = self.is_one_lane;
        for (region, holds) in construct.regions().zip([true, false]) {
            self.is_one_lane |= matches!(construct.kind, ConstructKind::If { condition, .. }
                if self.shapes.picks_one_lane(self.values, condition, holds));
            self.region(region, yields_to);
            self.is_one_lane = was_one_lane;
        }
        if self.flow(depth).gathers {
            construct.results.iter().for_each(|&result| self.settle(result, Shape::Varying));
        }
        self.open.pop();
    }

    fn effect(&mut self, effect: &Effect) {
        let mut shape = Shape::Varying;
        match self.tables.sites[effect.site].action {
            Action::Atomic { .. } if !self.is_one_lane => {}
            Action::Load { .. } | Action::Atomic { .. } => {
                let space = self.tables.space(self.values, effect);
                let may_be_private = space.is_some_and(|space| space.may_be(Space::Private));
                if !may_be_private && !self.across_gangs && self.all_uniform(&effect.args) {
                    shape = Shape::Uniform;
                }
            }
            Action::Active => {
                if (0..self.open.len()).any(|depth| self.flow(depth).gathers) {
                    self.shapes.may_be_partial.insert(effect.results[0]);
                }
                if !self.across_gangs {
                    shape = Shape::Uniform;
                }
            }
            Action::Barrier { .. } => {
                // Lanes that come to a barrier without the others go no further.
                let may_be_partial = (0..self.open.len()).any(|depth| self.flow(depth).gathers);
                for depth in 0..self.open.len() {
                    self.update(depth, |flow| {
                        flow.has_barrier = true;
                        flow.loses_lanes |= may_be_partial;
                    });
                }
            }
            _ => {}
        }
        effect.results.iter().for_each(|&result| self.shapes.of[result] = shape);
    }

    fn all_uniform(&self, vals: &[Val]) -> bool {
        vals.iter().all(|&val| self.shapes.of[val] == Shape::Uniform)
    }

    fn pure(&self, val: Val) -> Shape {
        let Some((op, args)) = self.values.def(val) else { return Shape::Varying };
        let ty = self.values[val].ty;
        match op {
            Pure::GangId { .. } | Pure::Dealt | Pure::Ballot if self.across_gangs => {
                return Shape::Varying;
            }
            Pure::Lane { .. } => return Shape::Linear(Some(1)),
            Pure::LaneId { .. } | Pure::HasLane => return Shape::Varying,
            Pure::Ballot => return Shape::Uniform,
            Pure::Shuffle if self.all_uniform(&args[..1]) => return Shape::Uniform,
            Pure::Shuffle if !self.across_gangs && self.all_uniform(&args[1..]) => {
                return Shape::Uniform;
            }
            _ if self.all_uniform(args) => return Shape::Uniform,
            _ if args.iter().any(|&arg| self.shapes.of[arg] == Shape::Varying) => {
                return Shape::Varying;
            }
            _ => {}
        }
        let is_uniform = |position: usize| self.shapes.of[args[position]] == Shape::Uniform;
        let stride = |position: usize| match self.shapes.of[args[position]] {
            Shape::Linear(stride) => stride.map(|stride| stride as u64),
            _ => Some(0),
        };
        let constant = |position: usize| self.values.constant(args[position]);
        let apply = |x: Option<u64>, y: Option<u64>| op.evaluate(ty, &[x?, y?]);
        let stride = match op {
            Pure::Add | Pure::Sub => apply(stride(0), stride(1)),
            Pure::Mul | Pure::Shl if is_uniform(1) => apply(stride(0), constant(1)),
            Pure::Mul if is_uniform(0) => apply(stride(1), constant(0)),
            Pure::AddressOf if is_uniform(0) => stride(1),
            Pure::Truncate => stride(0),
            // Where no lane reaches the sign bit, the narrow sequence cannot have wrapped.
            Pure::ZeroExtend if self.values[args[0]].max <= Ty::I32.mask() >> 1 => stride(0),
            _ => return Shape::Varying,
        };
        Shape::Linear(stride.map(|stride| ty.signed(stride)))
    }
}
