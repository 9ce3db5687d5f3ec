//! Checks the rules that every pass may rely on, and must keep.

use cranelift_entity::EntitySet;
use refkern_ir::with_stack;

use super::{
    fault::Purpose,
    func::{Construct, ConstructKind, Effect, Exit, Func, Inst, Region, Values},
    ids::{Label, Val},
    pure::{Pure, Ty},
    tables::Tables,
};

/// What the lane IR may contain at some point between the passes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dialect {
    pub slots: bool,
    /// The ops that only say something of undefined bits, or of what to check.
    pub markers: bool,
    pub wide_values: bool,
    pub attempts: bool,
}

/// The first rule that the function breaks. Values are named by their ids, as `Debug` shows them.
pub fn verify(func: &Func, tables: &Tables, dialect: Dialect) -> Result<(), String> {
    let mut verifier = Verifier {
        values: &func.values,
        tables,
        dialect,
        visible: EntitySet::new(),
        defined: EntitySet::new(),
        scope: Vec::new(),
        open: Vec::new(),
    };
    verifier.instructions(&func.prelude, false)?;
    verifier.region(&func.body, &[], false)
}

macro_rules! ensure {
    ($holds:expr, $($message:tt)*) => {
        if !$holds {
            return Err(format!($($message)*));
        }
    };
}

struct Verifier<'a> {
    values: &'a Values,
    tables: &'a Tables,
    dialect: Dialect,
    visible: EntitySet<Val>,
    defined: EntitySet<Val>,
    /// The visible values, in the order of their definitions.
    scope: Vec<Val>,
    /// The enclosing constructs, with their results.
    open: Vec<(Label, &'a [Val])>,
}

impl<'a> Verifier<'a> {
    fn define(&mut self, vals: &[Val]) -> Result<(), String> {
        for &val in vals {
            ensure!(self.defined.insert(val), "{val} is defined twice");
            ensure!(self.dialect.wide_values || !self.values[val].wide, "{val} is wide too soon");
            self.visible.insert(val);
            self.scope.push(val);
        }
        Ok(())
    }

    fn require(&self, vals: impl IntoIterator<Item = Val>) -> Result<(), String> {
        for val in vals {
            let is_visible = self.visible.contains(val) || self.values.constant(val).is_some();
            ensure!(is_visible, "{val} is used where it is not visible");
        }
        Ok(())
    }

    fn leave_scope(&mut self, mark: usize) {
        self.scope.drain(mark..).for_each(|val| _ = self.visible.remove(val));
    }

    fn edge(&self, targets: &[Val], args: &[Val]) -> Result<(), String> {
        self.require(args.iter().copied())?;
        ensure!(args.len() == targets.len(), "{args:?} flow into {targets:?}");
        for (&target, &arg) in targets.iter().zip(args) {
            let [wanted, given] =
                [target, arg].map(|val| (self.values[val].ty, self.values[val].wide));
            ensure!(wanted == given, "{arg} flows into {target}, which has another type");
        }
        Ok(())
    }

    fn region(
        &mut self,
        region: &'a Region,
        yields_to: &[Val],
        is_attempt: bool,
    ) -> Result<(), String> {
        let mark = self.scope.len();
        self.instructions(region, is_attempt)?;
        match &region.exit {
            Exit::Yield(args) => self.edge(yields_to, args)?,
            Exit::Break(label, args) => {
                let target = self.open.iter().rfind(|(open, _)| open == label);
                self.edge(target.ok_or_else(|| format!("{label} is not open"))?.1, args)?;
            }
            Exit::Never => {}
        }
        self.leave_scope(mark);
        Ok(())
    }

    fn instructions(&mut self, region: &'a Region, is_attempt: bool) -> Result<(), String> {
        let mut has_written = false;
        for inst in &region.insts {
            match *inst {
                Inst::Pure(val) => self.pure(val)?,
                Inst::Get(val, slot) | Inst::Set(slot, val) if !self.dialect.slots => {
                    return Err(format!("{slot} is left, with {val}"));
                }
                Inst::Get(val, _) => self.define(&[val])?,
                Inst::Set(_, val) => self.require([val])?,
                Inst::Guard(val) => {
                    ensure!(is_attempt, "the guard {val} is in no attempt");
                    ensure!(!has_written, "the guard {val} comes after a write");
                    self.condition(val)?;
                }
                Inst::Effect(ref effect) => {
                    let purpose = self.tables.sites[effect.site].action.purpose();
                    has_written |= purpose != Some(Purpose::Read);
                    self.effect(effect)?;
                }
                Inst::Construct(ref construct) => with_stack(|| self.construct(construct))?,
            }
        }
        Ok(())
    }

    /// A truth value, or once the code is widened the bits of the lanes in which it holds.
    fn condition(&self, val: Val) -> Result<(), String> {
        let (ty, wide) = (self.values[val].ty, self.values[val].wide);
        let is_mask = ty == self.tables.mask_type() && self.dialect.wide_values;
        ensure!(!wide && (ty == Ty::Bool || is_mask), "{val} is no condition");
        self.require([val])
    }

    fn effect(&mut self, effect: &Effect) -> Result<(), String> {
        self.require(effect.operands())?;
        let action = &self.tables.sites[effect.site].action;
        if action.is_conditional() {
            self.condition(effect.args[0])?;
        }
        if action.purpose().is_some() && effect.direct.is_none() {
            // Passes find an object's uses by its op, and would miss this one.
            let is_number = matches!(self.values.def(effect.args[0]), Some((Pure::Const(1..), _)));
            ensure!(!is_number, "the object {} has become a number", effect.args[0]);
        }
        let guards = effect.direct.iter().flat_map(|direct| &direct.guards);
        guards.chain(&effect.suspicion).try_for_each(|&guard| self.condition(guard))?;
        self.define(&effect.results)
    }

    fn construct(&mut self, construct: &'a Construct) -> Result<(), String> {
        let Construct { label, ref body, ref results, .. } = *construct;
        self.open.push((label, results));
        match &construct.kind {
            ConstructKind::Block => self.region(body, results, false)?,
            ConstructKind::If { condition, otherwise } => {
                self.condition(*condition)?;
                self.region(body, results, false)?;
                self.region(otherwise, results, false)?;
            }
            ConstructKind::Loop { params, inits, .. } => {
                self.edge(params, inits)?;
                let mark = self.scope.len();
                self.define(params)?;
                self.region(body, params, false)?;
                self.leave_scope(mark);
            }
            ConstructKind::Attempt { fallback } => {
                ensure!(self.dialect.attempts, "there is an attempt too soon");
                self.region(body, results, true)?;
                self.region(fallback, results, false)?;
            }
        }
        self.open.pop();
        self.define(results)
    }

    fn pure(&mut self, val: Val) -> Result<(), String> {
        use Pure::*;
        let (op, args) = self.values.def(val).ok_or_else(|| format!("{val} has no operation"))?;
        self.require(args.iter().copied())?;
        let is_marker = matches!(op, Undefined(_) | Poison(_) | Excuse | Exceeds { .. });
        ensure!(self.dialect.markers || !is_marker, "{val} is {op:?}, which should be gone");
        let ty = self.values[val].ty;
        let types: Vec<Ty> = args.iter().map(|&arg| self.values[arg].ty).collect();
        let is_float = |ty: Ty| matches!(ty, Ty::F32 | Ty::F64);
        let is_int = |ty: Ty| matches!(ty, Ty::I32 | Ty::I64);
        let takes = |count: usize| types.len() == count && types.iter().all(|&own| own == ty);
        let is_well_typed = match op {
            Const(_) | Object(_) | Undefined(_) | Input { .. } | Frame | Dealt => takes(0),
            HasLane => types == [Ty::I64] && ty == Ty::Bool,
            Ballot => types == [Ty::Bool] && ty == Ty::I64,
            Shuffle | Extract => types == [ty, Ty::I32],
            Permute(_) => takes(2),
            GangId { .. } | LaneId { .. } | Lane { .. } => takes(0) && is_int(ty),
            Field(_) => types == [Ty::I32] && ty == Ty::I64,
            AddressOf => types == [Ty::I32, Ty::I64] && ty == Ty::I64,
            Poison(_) | Excuse => types == [ty, Ty::Bool],
            Exceeds { .. } => types == [Ty::I64] && ty == Ty::Bool,
            And | Or | Xor => takes(2) && !is_float(ty),
            Add | Sub | Mul | UDiv | SDiv | URem | SRem | Ramp => takes(2) && is_int(ty),
            UMin | SMin | UMax | SMax | UMulHi | SMulHi => takes(2) && is_int(ty),
            Shl | UShr | SShr | Rotl => {
                matches!(types[..], [x, n] if x == ty && is_int(x) && is_int(n))
            }
            Clz | Popcount => takes(1) && is_int(ty),
            ICmp(_) => matches!(types[..], [x, y] if x == y && is_int(x)) && ty == Ty::Bool,
            FCmp(_) => matches!(types[..], [x, y] if x == y && is_float(x)) && ty == Ty::Bool,
            Select => types == [Ty::Bool, ty, ty],
            FAdd | FSub | FMul | FDiv => takes(2) && is_float(ty),
            FNeg | FAbs | Sqrt | Floor | Ceil | RoundToZero | RoundToEven => {
                takes(1) && is_float(ty)
            }
            Fma => takes(3) && is_float(ty),
            ZeroExtend | SignExtend => types == [Ty::I32] && ty == Ty::I64,
            Truncate => types == [Ty::I64] && ty == Ty::I32,
            Bitcast | Reload(_) => matches!(types[..], [x] if x.size() == ty.size()),
            FromSigned | FromUnsigned => matches!(types[..], [x] if is_int(x)) && is_float(ty),
            ToSigned | ToUnsigned => matches!(types[..], [x] if is_float(x)) && is_int(ty),
            Resize => matches!(types[..], [x] if is_float(x) && x != ty) && is_float(ty),
            HalfOperand => types == [Ty::I32] && ty == Ty::F32,
            HalfResult => types == [Ty::F32] && ty == Ty::I32,
            RoundToHalf => takes(1) && ty == Ty::F32,
            Packed { .. } => takes(2) && ty == Ty::I32,
            Call(_) => !types.is_empty(),
            Splat => takes(1) && !self.values[args[0]].wide,
            Bits => types == [Ty::Bool] && ty == self.tables.mask_type(),
        };
        ensure!(is_well_typed, "{val} is {op:?} of {types:?}, which gives no {ty:?}");
        self.define(&[val])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lanes::{Build, Vals};

    /// What is wrong with the function that `write` builds, given a value that is no constant.
    fn fault_of(write: impl FnOnce(&mut Build, Val) -> Exit) -> String {
        let mut b = Build::new();
        let x = b.pure(Pure::GangId { dim: 0, max: u64::MAX }, Ty::I64, &[]);
        let exit = write(&mut b, x);
        verify(&b.finish(exit), &Tables::default(), Dialect::default()).err().unwrap_or_default()
    }

    /// A block that yields `x + 1`, to these results. Gives the sum.
    fn block(b: &mut Build, x: Val, results: &[Val]) -> Val {
        let label = b.label();
        b.open();
        let sum = b.with(Pure::Add, x, 1);
        let body = b.close(Exit::Yield([sum][..].into()));
        b.construct(Construct::new(label, ConstructKind::Block, body, results.into()));
        sum
    }

    #[test]
    fn each_broken_rule_is_named() {
        let end = || Exit::Yield(Vals::new());
        let through_block = |ty, uses_inner: bool| {
            fault_of(|b, x| {
                let result = b.unknown(ty);
                let inner = block(b, x, &[result]);
                b.with(Pure::Mul, if uses_inner { inner } else { result }, 3);
                end()
            })
        };
        assert_eq!(through_block(Ty::I64, false), "");
        assert!(through_block(Ty::I64, true).ends_with("is used where it is not visible"));
        assert!(through_block(Ty::I32, false).ends_with("which has another type"));
        assert!(fault_of(|b, _| Exit::Break(b.label(), Vals::new())).ends_with("is not open"));
        let after = |write: fn(&mut Build, Val)| {
            fault_of(|b, x| {
                write(b, x);
                end()
            })
        };
        assert!(after(|b, x| _ = b.unary(Pure::Sqrt, x)).ends_with("which gives no I64"));
        assert!(after(|b, x| _ = b.splat(x)).ends_with("is wide too soon"));
        assert!(after(|b, x| b.push(Inst::Guard(x))).ends_with("is in no attempt"));
        assert!(after(|b, x| b.push(Inst::Pure(x))).ends_with("is defined twice"));
    }
}
