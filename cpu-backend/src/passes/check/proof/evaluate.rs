//! Integers as linear functions of a work-item's ids, given one launch's sizes and arguments.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use refkern_ir::with_stack;
use refkern_runtime::backend::{Launch, LaunchArg};
use rustc_hash::FxHashMap;

use crate::{
    abi::Context,
    lanes::{Cell, Pure, Tables, Ty, Val, Values},
    variant::Variant,
};

/// The ids are the three coordinates in the box that gangs are dealt from, and then the group's.
pub const IDS: usize = 6;
pub const FIRST_GROUP_ID: usize = 3;

/// The least and the greatest value of each id.
pub type Ranges = [(i64, i64); IDS];

/// `constant + Σ factors[i] · id[i]`, which the value equals but for wrapping.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Affine {
    pub constant: i64,
    pub factors: [i64; IDS],
    /// The first coordinate is the gang's plus the lane's. This counts the lane's, and the first
    /// factor the gang's: only where they agree is the value a function of the ids.
    lane_factor: i64,
    /// One more term, which must cancel out, as in `x / n * n + x % n`.
    unknown: Option<(Unknown, i64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Unknown {
    Value(Val),
    Quotient { dividend: Val, divisor: i64, signed: bool },
}

impl Affine {
    fn number(constant: i64) -> Affine {
        Affine { constant, ..Affine::default() }
    }

    fn id(index: usize) -> Affine {
        let factors = std::array::from_fn(|i| (i == index).into());
        Affine { constant: 0, factors, lane_factor: factors[0], unknown: None }
    }

    fn unknown(unknown: Unknown) -> Affine {
        Affine { unknown: Some((unknown, 1)), ..Affine::default() }
    }

    fn as_number(self) -> Option<i64> {
        (self == Affine::number(self.constant)).then_some(self.constant)
    }

    /// `self + other * factor`.
    fn plus(mut self, other: Affine, factor: i64) -> Option<Affine> {
        let own = self.factors.iter_mut().chain([&mut self.constant, &mut self.lane_factor]);
        for (own, other) in
            own.zip(other.factors.into_iter().chain([other.constant, other.lane_factor]))
        {
            *own = own.checked_add(other.checked_mul(factor)?)?;
        }
        if let Some((unknown, times)) = other.unknown {
            let (own, own_times) = self.unknown.unwrap_or((unknown, 0));
            let sum =
                own_times.checked_add(times.checked_mul(factor)?).filter(|_| own == unknown)?;
            self.unknown = (sum != 0).then_some((unknown, sum));
        }
        Some(self)
    }

    /// The least value and the greatest, if it is a function of the ids.
    pub fn bounds(self, ranges: &Ranges) -> Option<(i64, i64)> {
        let (mut least, mut most) = (self.constant, self.constant);
        for (&factor, &(first, last)) in self.factors.iter().zip(ranges) {
            let (a, b) = (factor.checked_mul(first)?, factor.checked_mul(last)?);
            (least, most) = (least.checked_add(a.min(b))?, most.checked_add(a.max(b))?);
        }
        (self.lane_factor == self.factors[0] && self.unknown.is_none()).then_some((least, most))
    }
}

pub struct Evaluator<'a> {
    values: &'a Values,
    tables: &'a Tables,
    variant: Variant,
    launch: &'a Launch<'a>,
    ranges: Ranges,
    known: FxHashMap<Val, Affine>,
}

impl<'a> Evaluator<'a> {
    pub fn new(
        values: &'a Values,
        tables: &'a Tables,
        variant: Variant,
        launch: &'a Launch<'a>,
    ) -> Evaluator<'a> {
        let groups = if variant.grouped { launch.grid.groups() } else { [1; 3] };
        let counts = [Variant::extent(variant.grouped, &launch.grid), groups];
        let ranges = std::array::from_fn(|i| (0, counts[i / 3][i % 3] as i64 - 1));
        Evaluator { values, tables, variant, launch, ranges, known: FxHashMap::default() }
    }

    /// The value's form, if that gives it exactly, read with or without its sign.
    pub fn exact(&mut self, val: Val, signed: bool) -> Option<Affine> {
        let (form, ty) = (self.form(val), self.values[val].ty);
        let highest = (ty.mask() >> u32::from(signed || ty == Ty::I64)) as i64;
        let (least, most) = form.bounds(&self.ranges)?;
        (least >= if signed { !highest } else { 0 } && most <= highest).then_some(form)
    }

    /// Bounds on the ids of the work-items for which all these conditions are as stated.
    pub fn ranges_where(&mut self, conditions: &[(Val, bool)]) -> Ranges {
        let mut ranges = self.ranges;
        for &(condition, holds) in conditions {
            self.narrow(&mut ranges, condition, holds, 4);
        }
        ranges
    }

    fn narrow(
        &mut self,
        ranges: &mut Ranges,
        condition: Val,
        holds: bool,
        depth: u32,
    ) -> Option<()> {
        let (op, &[x, y]) = self.values.def(condition).filter(|_| depth > 0)? else { return None };
        match (op, holds) {
            (Pure::And, true) | (Pure::Or, false) => {
                self.narrow(ranges, x, holds, depth - 1);
                self.narrow(ranges, y, holds, depth - 1)
            }
            (Pure::Xor, _) if self.values.constant(y) == Some(1) => {
                self.narrow(ranges, x, !holds, depth - 1)
            }
            (Pure::ICmp(cc), _) => {
                self.compare(ranges, if holds { cc } else { cc.complement() }, x, y)
            }
            _ => None,
        }
    }

    /// Narrows the one id that a comparison is about.
    fn compare(&mut self, ranges: &mut Ranges, cc: IntCC, x: Val, y: Val) -> Option<()> {
        let signed = cc.unsigned() != cc;
        let difference = self.exact(x, signed)?.plus(self.exact(y, signed)?, -1)?;
        let id = difference.factors.iter().position(|&factor| factor != 0)?;
        let factor = difference.factors[id];
        if factor.unsigned_abs() != 1
            || difference.factors[id + 1..].iter().any(|&other| other != 0)
        {
            return None;
        }
        let (cc, limit) = (
            if factor > 0 { cc } else { cc.swap_args() },
            difference.constant.checked_mul(-factor)?,
        );
        let (low, high) = match cc.unsigned() {
            IntCC::Equal => (limit, limit),
            IntCC::UnsignedLessThan => (0, limit.checked_sub(1)?),
            IntCC::UnsignedLessThanOrEqual => (0, limit),
            IntCC::UnsignedGreaterThan => (limit.checked_add(1)?, i64::MAX),
            IntCC::UnsignedGreaterThanOrEqual => (limit, i64::MAX),
            _ => return None,
        };
        ranges[id] = (ranges[id].0.max(low), ranges[id].1.min(high));
        Some(())
    }

    fn form(&mut self, val: Val) -> Affine {
        if let Some(&known) = self.known.get(&val) {
            return known;
        }
        let form = with_stack(|| self.derive(val)).unwrap_or(Affine::unknown(Unknown::Value(val)));
        self.known.insert(val, form);
        form
    }

    fn derive(&mut self, val: Val) -> Option<Affine> {
        let ((op, args), ty) = (self.values.def(val)?, self.values[val].ty);
        let number = |bits: u64| Affine::number(ty.signed(bits & ty.mask()));
        let is_one_gang = self.ranges[0].1 < self.variant.width.into();
        let form = match op {
            Pure::Const(bits) => number(bits),
            Pure::Input { offset, cell, .. } => match self.group_dimension(offset as usize) {
                Some(dim) => Affine::id(FIRST_GROUP_ID + dim),
                None => number(self.input(offset as usize, cell)?),
            },
            Pure::GangId { dim: 0, .. } if is_one_gang => number(0),
            Pure::Lane { .. } if is_one_gang => Affine::id(0),
            Pure::Lane { .. } => Affine { lane_factor: 1, ..Affine::default() },
            Pure::GangId { dim, .. } => Affine { lane_factor: 0, ..Affine::id(dim.into()) },
            Pure::LaneId { dim, .. } => Affine::id(dim.into()),
            _ => {
                let forms: Vec<_> = args.iter().map(|&arg| self.form(arg)).collect();
                let bits = |(form, &arg): (&Affine, &Val)| {
                    Some(form.as_number()? as u64 & self.values[arg].ty.mask())
                };
                match forms.iter().zip(args).map(bits).collect::<Option<Vec<u64>>>() {
                    Some(bits) => number(op.evaluate(self.values[*args.first()?].ty, &bits)?),
                    None => self.combine(op, ty, args, &forms)?,
                }
            }
        };
        Some(form)
    }

    fn combine(&mut self, op: Pure, ty: Ty, args: &[Val], forms: &[Affine]) -> Option<Affine> {
        let (zero, signed) = (Affine::default(), matches!(op, Pure::SDiv | Pure::SRem));
        let power =
            |count: Affine| 2i64.checked_pow((count.as_number()? as u64 % ty.bits()) as u32);
        let quotient =
            |divisor| Affine::unknown(Unknown::Quotient { dividend: args[0], divisor, signed });
        let remainder = |x: Affine, divisor: i64| x.plus(quotient(divisor), divisor.checked_neg()?);
        match (op, forms) {
            (Pure::Add, &[x, y]) => x.plus(y, 1),
            (Pure::Sub, &[x, y]) => x.plus(y, -1),
            (Pure::Mul, &[x, y]) => match y.as_number() {
                Some(factor) => zero.plus(x, factor),
                None => zero.plus(y, x.as_number()?),
            },
            (Pure::Shl, &[x, y]) => zero.plus(x, power(y)?),
            (Pure::UDiv | Pure::SDiv, &[_, y]) => Some(quotient(y.as_number()?)),
            (Pure::URem | Pure::SRem, &[x, y]) => remainder(x, y.as_number()?),
            (Pure::UShr, &[_, y]) => Some(quotient(power(y)?)),
            (Pure::And, &[x, y]) => {
                remainder(x, y.as_number()?.checked_add(1).filter(|&n| n > 0 && n & (n - 1) == 0)?)
            }
            (Pure::Truncate, &[x]) => Some(x),
            (Pure::SignExtend | Pure::ZeroExtend, _) => self.exact(args[0], op == Pure::SignExtend),
            _ => None,
        }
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
        let LaunchArg::Value(bytes) = &self.launch.args[position] else { return None };
        let bytes = bytes.get(offset - places[position].start..)?.get(..cell.size() as usize)?;
        Some(cell.extend(bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))))
    }
}
