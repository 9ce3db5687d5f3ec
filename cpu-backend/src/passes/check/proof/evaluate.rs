//! Integers as linear forms, given one launch's sizes and arguments.
//!
//! A form equals its value but for wrapping. Its variables are the work-item's ids, the count of
//! each loop's iterations, and a stand-in for any value that is not linear in those.
//!
//! Division is linear once an id is written in *digits*: with `x = 16 a + b`, `x / 16` is `a` and
//! `x % 16` is `b`. The evaluator notes the digit that it would have liked to split, so that the
//! proof can try again with it.

use std::mem::offset_of;

use refkern_ir::with_stack;
use refkern_runtime::backend::Launch;
use rustc_hash::FxHashMap;

use super::affine::{Affine, Range, Variable};
use crate::{
    abi::Context,
    lanes::{Cell, Pure, Tables, Ty, Val},
    passes::check::survey::Survey,
    variant::Variant,
};

/// The ids are the three coordinates in the box that gangs are dealt from, and then the group's.
pub const IDS: usize = 6;
pub const FIRST_GROUP_ID: usize = 3;

/// One term of an id. The digits are the first variables.
#[derive(Clone, Copy)]
pub struct Digit {
    pub id: usize,
    weight: i64,
    last: i64,
}

/// What has been worked out, and may have to be forgotten.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Fact {
    Form(Val),
    /// The count of a loop's iterations.
    Counter(usize),
    Quotient {
        dividend: Val,
        divisor: i64,
    },
}

pub struct Evaluator<'a> {
    pub(super) survey: &'a Survey,
    tables: &'a Tables,
    variant: Variant,
    launch: &'a Launch<'a>,
    pub digits: Vec<Digit>,
    /// Of the digits, the lane, and then the variables that have been made up.
    pub ranges: Vec<Range>,
    pub(super) facts: FxHashMap<Fact, Affine>,
    /// The facts in the order that they were learnt.
    pub(super) learnt: Vec<Fact>,
    /// A digit, and the radix by which to split it.
    wanted_split: Option<(usize, i64)>,
}

impl<'a> Evaluator<'a> {
    pub fn new(
        survey: &'a Survey,
        tables: &'a Tables,
        variant: Variant,
        launch: &'a Launch<'a>,
    ) -> Evaluator<'a> {
        let groups = if variant.grouped { launch.grid.groups() } else { [1; 3] };
        let counts = [Variant::extent(variant.grouped, &launch.grid), groups];
        let whole = |id: usize| Digit { id, weight: 1, last: counts[id / 3][id % 3] as i64 - 1 };
        let mut evaluator = Evaluator {
            survey,
            tables,
            variant,
            launch,
            digits: (0..IDS).map(whole).filter(|digit| digit.last > 0).collect(),
            ranges: Vec::new(),
            facts: FxHashMap::default(),
            learnt: Vec::new(),
            wanted_split: None,
        };
        evaluator.start_afresh();
        // Sub-groups show the lane to the kernel, and it is then the lowest digit of the first id.
        if evaluator.has_lane_digit() {
            evaluator.wanted_split = Some((0, variant.width.into()));
            evaluator.split();
        }
        evaluator
    }

    fn start_afresh(&mut self) {
        let lanes = (0, i64::from(self.variant.width) - 1);
        self.ranges = self.digits.iter().map(|digit| (0, digit.last)).chain([lanes]).collect();
        self.facts.clear();
        self.learnt.clear();
    }

    /// Splits a digit that a division has asked for, if one has. All forms are then out of date.
    pub fn split(&mut self) -> bool {
        let Some((index, radix)) = self.wanted_split.take() else { return false };
        let Digit { id, weight, last } = self.digits[index];
        self.digits[index].last = radix - 1;
        self.digits.push(Digit { id, weight: weight * radix, last: last / radix });
        self.start_afresh();
        true
    }

    pub fn bounds(&self, form: &Affine) -> Option<Range> {
        form.bounds(|variable| self.ranges[variable])
    }

    /// The value's form, if that gives it exactly, read with or without its sign.
    pub fn exact(&mut self, val: Val, signed: bool) -> Option<Affine> {
        let (form, ty) = (self.form(val), self.survey.values[val].ty);
        let highest = (ty.mask() >> u32::from(signed || ty == Ty::I64)) as i64;
        let (least, most) = self.bounds(&form)?;
        let lowest = if signed { !highest } else { 0 };
        if least >= lowest && most <= highest { Some(form) } else { None }
    }

    pub(super) fn learn(&mut self, fact: Fact, form: Affine) -> Affine {
        self.learnt.push(fact);
        self.facts.insert(fact, form.clone());
        form
    }

    pub(super) fn fresh(&mut self, range: Range) -> Affine {
        self.ranges.push(range);
        Affine::variable(self.ranges.len() - 1)
    }

    pub(super) fn form(&mut self, val: Val) -> Affine {
        if let Some(known) = self.facts.get(&Fact::Form(val)) {
            return known.clone();
        }
        let form = with_stack(|| self.derive(val)).unwrap_or_else(|| self.stand_in(val));
        self.learn(Fact::Form(val), form)
    }

    pub(super) fn stand_in(&mut self, val: Val) -> Affine {
        let data = &self.survey.values[val];
        let highest = (data.ty.mask() >> 1) as i64;
        self.fresh(match self.survey.values.def(val) {
            _ if data.max <= highest as u64 => (0, data.max as i64),
            Some((Pure::SignExtend, _)) => (i32::MIN.into(), i32::MAX.into()),
            _ => (!highest, highest),
        })
    }

    fn id(&self, id: usize) -> Affine {
        let own = (0..).zip(&self.digits).filter(|(_, digit)| digit.id == id);
        Affine { constant: 0, terms: own.map(|(index, digit)| (index, digit.weight)).collect() }
    }

    fn row(&self) -> u64 {
        Variant::extent(self.variant.grouped, &self.launch.grid)[0]
    }

    fn has_lane_digit(&self) -> bool {
        let Variant { sub_group_size, packed, width, .. } = self.variant;
        sub_group_size > 1 && !packed && self.row() > width.into()
    }

    fn lane(&self) -> Affine {
        let width = self.variant.width;
        if self.has_lane_digit() {
            self.id(0).only(|_, weight| weight < width.into())
        } else if !self.variant.packed && self.row() <= width.into() {
            self.id(0)
        } else {
            Affine::variable(self.digits.len())
        }
    }

    fn derive(&mut self, val: Val) -> Option<Affine> {
        let values = &self.survey.values;
        let Some((op, args)) = values.def(val) else { return self.induction(val) };
        let ty = values[val].ty;
        let number = |bits: u64| Affine::number(ty.signed(bits & ty.mask()));
        match op {
            Pure::Const(bits) => Some(number(bits)),
            Pure::Input { offset, cell, .. } => match self.group_dimension(offset as usize) {
                Some(dim) => Some(self.id(FIRST_GROUP_ID + dim)),
                None => self.input(offset as usize, cell).map(number),
            },
            Pure::Excuse => Some(self.form(args[0])),
            Pure::Lane { .. } => Some(self.lane()),
            Pure::GangId { dim: 0, .. } => self.id(0).plus(&self.lane(), -1),
            Pure::GangId { dim, .. } | Pure::LaneId { dim, .. } => Some(self.id(dim.into())),
            _ => {
                let forms: Vec<_> = args.iter().map(|&arg| self.form(arg)).collect();
                let bits = |(form, &arg): (&Affine, &Val)| {
                    Some(form.as_number()? as u64 & values[arg].ty.mask())
                };
                match forms.iter().zip(args).map(bits).collect::<Option<Vec<u64>>>() {
                    Some(bits) => op.evaluate(values[*args.first()?].ty, &bits).map(number),
                    None => self.combine(op, ty, args, &forms),
                }
            }
        }
    }

    fn combine(&mut self, op: Pure, ty: Ty, args: &[Val], forms: &[Affine]) -> Option<Affine> {
        let zero = Affine::default();
        let power =
            |count: &Affine| 2i64.checked_pow((count.as_number()? as u64 % ty.bits()) as u32);
        let is_power = |n: i64| n > 0 && n & (n - 1) == 0;
        match (op, forms) {
            (Pure::Add, [x, y]) => x.clone().plus(y, 1),
            (Pure::Sub, [x, y]) => x.clone().plus(y, -1),
            (Pure::Mul, [x, y]) => match y.as_number() {
                Some(factor) => zero.plus(x, factor),
                None => zero.plus(y, x.as_number()?),
            },
            (Pure::Shl, [x, y]) => zero.plus(x, power(y)?),
            (
                Pure::UDiv | Pure::SDiv | Pure::URem | Pure::SRem | Pure::UShr | Pure::SShr,
                [_, y],
            ) => {
                let signed = matches!(op, Pure::SDiv | Pure::SRem | Pure::SShr);
                let is_shift = matches!(op, Pure::UShr | Pure::SShr);
                let divisor = if is_shift { power(y)? } else { y.as_number()? };
                let dividend = self.exact(args[0], signed)?;
                // Only a shift rounds a negative number down.
                if divisor <= 0 || !is_shift && self.bounds(&dividend)?.0 < 0 {
                    return None;
                }
                let (quotient, remainder) = self.divide(args[0], divisor)?;
                Some(if matches!(op, Pure::URem | Pure::SRem) { remainder } else { quotient })
            }
            (Pure::And, [x, y]) => {
                let (masked, form, mask) = match y.as_number() {
                    Some(mask) => (args[0], x, mask),
                    None => (args[1], y, x.as_number()?),
                };
                if is_power(mask.checked_add(1)?) {
                    return Some(self.divide(masked, mask + 1)?.1);
                }
                let unit = mask.checked_neg().filter(|&unit| is_power(unit))?;
                form.clone().plus(&self.divide(masked, unit)?.1, -1)
            }
            (Pure::Or | Pure::Xor, [x, y]) if self.lies_below(x, y) || self.lies_below(y, x) => {
                x.clone().plus(y, 1)
            }
            (Pure::SMin | Pure::SMax | Pure::UMin | Pure::UMax, _) => {
                let signed = matches!(op, Pure::SMin | Pure::SMax);
                let (x, y) = (self.exact(args[0], signed)?, self.exact(args[1], signed)?);
                let (x, y) = (self.bounds(&x)?, self.bounds(&y)?);
                let pick = if matches!(op, Pure::SMin | Pure::UMin) { i64::min } else { i64::max };
                Some(self.fresh((pick(x.0, y.0), pick(x.1, y.1))))
            }
            (Pure::Select, [condition, x, y]) => {
                Some(if condition.as_number()? != 0 { x } else { y }.clone())
            }
            (Pure::Truncate, [x]) if ty != Ty::Bool => Some(x.clone()),
            (Pure::SignExtend | Pure::ZeroExtend, _)
                if self.survey.values[args[0]].ty != Ty::Bool =>
            {
                self.exact(args[0], op == Pure::SignExtend)
            }
            _ => None,
        }
    }

    /// Whether all the bits that `low` may have lie below all that `high` may.
    fn lies_below(&self, low: &Affine, high: &Affine) -> bool {
        let bits = high.terms.iter().fold(high.constant, |bits, term| bits | term.1);
        let zeros = bits.trailing_zeros().min(62);
        self.bounds(low).is_some_and(|(least, most)| least >= 0 && most >> zeros == 0)
    }

    /// The quotient of a value's form, rounded down, and the remainder.
    fn divide(&mut self, dividend: Val, divisor: i64) -> Option<(Affine, Affine)> {
        // A gang starts at a multiple of its width, and so has the quotient of each of its lanes.
        let is_gang =
            matches!(self.survey.values.def(dividend), Some((Pure::GangId { dim: 0, .. }, _)))
                && divisor % i64::from(self.variant.width) == 0;
        let form = self.form(dividend);
        let divided = if is_gang { self.id(0) } else { form.clone() };
        let rest = divided.only(|_, factor| factor % divisor != 0);
        let (least, most) = self.bounds(&rest)?;
        let quotient = if least.div_euclid(divisor) == most.div_euclid(divisor) {
            let mut quotient = divided.only(|_, factor| factor % divisor == 0);
            quotient.terms.iter_mut().for_each(|term| term.1 /= divisor);
            Affine { constant: least.div_euclid(divisor), ..quotient }
        } else {
            self.want_split(&rest, divisor);
            let (least, most) = self.bounds(&divided)?;
            let range = (least.div_euclid(divisor), most.div_euclid(divisor));
            if rest.terms.iter().all(|term| term.0 > self.digits.len()) {
                return Some((self.fresh(range), self.fresh((0, divisor - 1))));
            }
            // One variable for both, so that `x / n * n + x % n` is `x`.
            let fact = Fact::Quotient { dividend, divisor };
            self.facts.get(&fact).cloned().unwrap_or_else(|| {
                let quotient = self.fresh(range);
                self.learn(fact, quotient)
            })
        };
        let remainder = form.plus(&quotient, -divisor)?;
        Some((quotient, remainder))
    }

    fn want_split(&mut self, rest: &Affine, divisor: i64) {
        let helps = |&&(variable, factor): &&(Variable, i64)| {
            let reaches = |digit: &Digit| digit.last >= divisor / factor;
            factor > 0 && divisor % factor == 0 && self.digits.get(variable).is_some_and(reaches)
        };
        let best = rest.terms.iter().filter(helps).max_by_key(|term| term.1);
        self.wanted_split =
            self.wanted_split.or(best.map(|&(digit, factor)| (digit, divisor / factor)));
    }

    fn group_dimension(&self, offset: usize) -> Option<usize> {
        (0..3).find(|dim| offset == offset_of!(Context, group) + 8 * dim)
    }

    /// What the context holds at this offset, for every work-item.
    fn input(&self, offset: usize, cell: Cell) -> Option<u64> {
        let grid = &self.launch.grid;
        let arrays = [
            (offset_of!(Context, global), grid.global),
            (offset_of!(Context, offset), grid.offset),
            (offset_of!(Context, groups), grid.groups()),
        ];
        if let Some((start, array)) =
            arrays.iter().find(|(start, _)| (*start..start + 24).contains(&offset))
        {
            return Some(array[(offset - start) / 8]);
        }
        let places = &self.tables.argument_places;
        let position = places.iter().position(|place| place.contains(&offset))?;
        let bytes = crate::bindings::context_bytes(&self.launch.args[position]);
        let bytes = bytes.get(offset - places[position].start..)?.get(..cell.size() as usize)?;
        Some(cell.extend(bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))))
    }
}
