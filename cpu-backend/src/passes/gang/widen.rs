//! Rewrites one work-item's code as a gang's. A uniform value stays one scalar and a linear one
//! becomes two; only the rest, and what they need of the others, become wide.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::shapes::{Shape, Shapes, analyse};
use crate::{
    lanes::{
        Action, Build, Construct, Effect, Fault, Flow, Func, Inst, Label, ObjectField, Pure,
        Routine, Tables, Ty, Val, Vals, Values,
    },
    passes::{prune::prune, rewrite::Rewrite},
};

pub fn widen(func: &Func, tables: &mut Tables) -> Func {
    let mut pass = Widener {
        old: &func.values,
        tables,
        width: tables.width,
        permutations: Vec::new(),
        shapes: analyse(func, tables),
        b: Build::for_gang(),
        forms: SecondaryMap::new(),
        results: FxHashMap::default(),
    };
    let exit = pass.rewrite(func);
    let mut widened = pass.b.finish(exit);
    tables.permutations = pass.permutations;
    prune(&mut widened);
    widened
}

/// A value, as the gang holds it.
#[derive(Clone, Copy)]
pub(super) enum Form {
    Uniform(Val),
    Linear { base: Val, stride: Val },
    Wide(Val),
}

pub(super) struct Widener<'a> {
    pub old: &'a Values,
    pub tables: &'a Tables,
    pub width: u32,
    pub shapes: Shapes,
    pub b: Build,
    pub permutations: Vec<Box<[u8]>>,
    forms: SecondaryMap<Val, Option<Form>>,
    results: FxHashMap<Label, Vals>,
}

impl Widener<'_> {
    pub fn form(&mut self, old: Val) -> Form {
        self.forms[old].unwrap_or_else(|| self.derive(old))
    }

    pub fn wide(&mut self, old: Val) -> Val {
        match self.form(old) {
            Form::Uniform(lane) => self.b.splat(lane),
            Form::Linear { base, stride } => self.b.binary(Pure::Ramp, base, stride),
            Form::Wide(val) => val,
        }
    }

    /// One scalar where that says it all, and otherwise wide.
    pub fn compact(&mut self, old: Val) -> Val {
        match self.form(old) {
            Form::Uniform(lane) => lane,
            _ => self.wide(old),
        }
    }

    /// The base and the stride of a value that is not varying.
    pub fn linear(&mut self, old: Val) -> (Val, Val) {
        match self.form(old) {
            Form::Linear { base, stride } => (base, stride),
            Form::Uniform(base) | Form::Wide(base) => (base, self.b.like(base, 0)),
        }
    }

    fn derive(&mut self, old: Val) -> Form {
        let (op, args) = self.old.def(old).expect("a value is defined before its use");
        let ty = self.old[old].ty;
        if let Some(form) = self.across_lanes(op, ty, args) {
            return *self.forms[old].insert(form);
        }
        let form = match self.shapes.of[old] {
            Shape::Uniform => {
                let args: Vals = args.iter().map(|&arg| self.compact(arg)).collect();
                Form::Uniform(self.apply(op, ty, &args))
            }
            Shape::Linear(_) => self.linear_op(op, ty, args),
            Shape::Varying => {
                let takes_scalar = |position: usize| match op {
                    Pure::Shl | Pure::UShr | Pure::SShr | Pure::Rotl => position == 1,
                    Pure::AddressOf => position == 0,
                    _ => false,
                };
                let operand =
                    |(i, &arg)| if takes_scalar(i) { self.compact(arg) } else { self.wide(arg) };
                let args: Vals = args.iter().enumerate().map(operand).collect();
                Form::Wide(match op {
                    Pure::UDiv | Pure::SDiv | Pure::URem | Pure::SRem if ty == Ty::I32 => {
                        self.divide_as_doubles(op, args[0], args[1])
                    }
                    _ => self.apply(op, ty, &args),
                })
            }
        };
        *self.forms[old].insert(form)
    }

    fn apply(&mut self, op: Pure, ty: Ty, args: &[Val]) -> Val {
        match op {
            Pure::AddressOf => self.address_of(ty, args),
            Pure::HalfOperand => self.b.half_to_single(args[0]),
            Pure::HalfResult => self.b.single_to_half(args[0]),
            Pure::RoundToHalf => self.b.round_to_half(args[0]),
            _ => self.b.pure(op, ty, args),
        }
    }

    fn address_of(&mut self, ty: Ty, args: &[Val]) -> Val {
        let is_wide = |b: &Build, val: Val| b.values[val].wide;
        let find = match is_wide(&self.b, args[0]) {
            true => Pure::Call(Routine::ObjectAddress),
            false => Pure::Field(ObjectField::Address),
        };
        let mut start = self.b.pure(find, ty, &args[..1]);
        if is_wide(&self.b, args[1]) && !is_wide(&self.b, start) {
            start = self.b.splat(start);
        }
        self.b.binary(Pure::Add, start, args[1])
    }

    fn linear_op(&mut self, op: Pure, ty: Ty, args: &[Val]) -> Form {
        if args.is_empty() {
            return Form::Linear { base: self.b.constant(ty, 0), stride: self.b.constant(ty, 1) };
        }
        let (bases, strides): (Vals, Vals) = args.iter().map(|&arg| self.linear(arg)).unzip();
        let stride = match op {
            Pure::Mul if self.shapes.of[args[0]] == Shape::Uniform => {
                self.b.binary(op, strides[1], bases[0])
            }
            Pure::Mul | Pure::Shl => self.b.binary(op, strides[0], bases[1]),
            Pure::AddressOf => strides[1],
            Pure::ZeroExtend => self.b.pure(Pure::SignExtend, ty, &strides),
            _ => self.b.pure(op, ty, &strides),
        };
        Form::Linear { base: self.apply(op, ty, &bases), stride }
    }

    /// A condition as one bit a lane. Its terms stay scalar where they can, `depth` levels down.
    pub fn lane_bits(&mut self, condition: Val, depth: u32) -> Val {
        if let Form::Uniform(holds) = self.form(condition) {
            let all = self.b.constant(self.tables.mask_type(), u64::MAX >> (64 - self.width));
            let none = self.b.like(all, 0);
            return self.b.select(holds, all, none);
        }
        match self.old.def(condition) {
            Some((op @ (Pure::And | Pure::Or | Pure::Xor), &[x, y]))
                if depth > 0 && [x, y].iter().any(|&term| self.has_scalar_term(term, 3)) =>
            {
                let [x, y] = [x, y].map(|term| self.lane_bits(term, depth - 1));
                self.b.binary(op, x, y)
            }
            Some((Pure::ICmp(cc), &[x, y]))
                if let Some(lanes) = self.lanes_of_comparison(cc, x, y) =>
            {
                lanes
            }
            Some((Pure::HasLane, &[lanes])) => {
                let lanes = self.compact(lanes);
                self.b.cast(Pure::Truncate, self.tables.mask_type(), lanes)
            }
            _ => {
                let lanes = self.wide(condition);
                self.b.pure(Pure::Bits, self.tables.mask_type(), &[lanes])
            }
        }
    }

    fn has_scalar_term(&self, condition: Val, depth: u32) -> bool {
        match self.old.def(condition) {
            _ if self.shapes.of[condition] == Shape::Uniform => true,
            Some((Pure::HasLane, _)) => true,
            Some((Pure::ICmp(_), args)) => {
                args.iter().all(|&arg| self.shapes.of[arg] != Shape::Varying)
            }
            Some((Pure::And | Pure::Or | Pure::Xor, args)) if depth > 0 => {
                args.iter().any(|&term| self.has_scalar_term(term, depth - 1))
            }
            _ => false,
        }
    }
}

impl Rewrite for Widener<'_> {
    fn build(&mut self) -> &mut Build {
        &mut self.b
    }

    fn results(&mut self) -> &mut FxHashMap<Label, Vals> {
        &mut self.results
    }

    fn pure(&mut self, old: Val) {
        self.derive(old);
    }

    fn flow(&self, construct: &Construct) -> Flow {
        self.shapes.flows[&construct.label]
    }

    fn define(&mut self, olds: &[Val]) -> Vals {
        let one = |&old: &Val| {
            let (data, shape) = (&self.old[old], self.shapes.of[old]);
            let new = self.b.opaque(data.ty, shape == Shape::Varying, data.max);
            self.forms[old] = Some(match shape {
                Shape::Uniform => Form::Uniform(new),
                Shape::Linear(stride) => {
                    let stride = self.b.constant(data.ty, stride.unwrap_or(0) as u64);
                    Form::Linear { base: new, stride }
                }
                Shape::Varying => Form::Wide(new),
            });
            new
        };
        olds.iter().map(one).collect()
    }

    /// The arguments of an edge, each in the form of the value that it flows into.
    fn edge(&mut self, targets: &[Val], args: &[Val]) -> Vals {
        let one = |(&target, &arg)| match self.shapes.of[target] {
            Shape::Varying => self.wide(arg),
            _ => self.linear(arg).0,
        };
        targets.iter().zip(args).map(one).collect()
    }

    fn effect(&mut self, effect: &Effect) {
        if let (Action::Active, &[active]) =
            (&self.tables.sites[effect.site].action, &effect.results[..])
            && !self.shapes.may_be_partial.contains(active)
        {
            self.forms[active] = Some(self.form(effect.args[0]));
            return;
        }
        let is_access = !self.tables.sites[effect.site].action.parts().is_empty();
        let (mut args, direct) = if is_access { self.address(effect) } else { (Vals::new(), None) };
        let rest = &effect.args[if is_access { 2 } else { 0 }..];
        args.extend(rest.iter().map(|&arg| self.compact(arg)));
        let mut suspicion = None;
        let action = &self.tables.sites[effect.site].action;
        if action.is_conditional() {
            args[0] = self.condition(rest[0]);
            suspicion = match action {
                Action::Check(Fault::Pointer { .. }) => self.suspect_excess(rest[0], 6),
                Action::Check(fault) => self.suspect_overflow(fault, &rest[1..]),
                _ => None,
            };
        }
        let results = self.define(&effect.results);
        self.b.push(Inst::Effect(Box::new(Effect {
            site: effect.site,
            args,
            results,
            direct,
            suspicion,
        })));
    }

    fn condition(&mut self, old: Val) -> Val {
        match self.form(old) {
            Form::Uniform(condition) => condition,
            _ => self.lane_bits(old, 8),
        }
    }
}
