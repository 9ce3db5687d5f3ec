//! Built-ins whose signatures are those of the IR's op table.

use refkern_ir::{self as ir, Class, Form, Op, Scalar, Shape, Space};
use smallvec::SmallVec;

use super::{Builtin, Call};
use crate::opencl::{
    check::{Checker, best_candidate},
    report::Result,
    tree::{Expr, Exprs},
    types::Kind,
};

pub fn from_name(name: &str) -> Option<Builtin> {
    use Builtin::{Relation, TwoResults};
    Some(match name {
        "isequal" => Relation(Op::Eq),
        "isnotequal" => Relation(Op::Ne),
        "isless" => Relation(Op::Lt),
        "islessequal" => Relation(Op::Le),
        "isgreater" => Relation(Op::Gt),
        "isgreaterequal" => Relation(Op::Ge),
        "fract" => TwoResults(Op::Fract, Op::Floor),
        "modf" => TwoResults(Op::Modf, Op::Trunc),
        "frexp" => TwoResults(Op::Frexp, Op::FrexpExponent),
        "sincos" => TwoResults(Op::Sin, Op::Cos),
        "remquo" => TwoResults(Op::Remainder, Op::RemquoQuotient),
        "lgamma_r" => TwoResults(Op::Lgamma, Op::LgammaSign),
        _ => Builtin::Op(match name.strip_prefix("get_") {
            Some(rest) => Op::from_name(rest).filter(|op| op.info().form == Form::Indexer)?,
            None => Op::from_name(name).filter(|&op| has_its_opencl_name(op))?,
        }),
    })
}

fn has_its_opencl_name(op: Op) -> bool {
    use Op::*;
    let is_operator = matches!(
        op,
        Add | Sub
            | Mul
            | Neg
            | AddNowrap
            | SubNowrap
            | MulNowrap
            | NegNowrap
            | Div
            | Rem
            | And
            | Or
            | Xor
            | Not
            | Shl
            | Shr
            | Eq
            | Ne
            | Lt
            | Le
            | Gt
            | Ge
            | Choose
            | PtrDiff
            | DotBytes
            | DotMixedBytes
    );
    let is_second_result = matches!(op, FrexpExponent | RemquoQuotient | LgammaSign);
    !is_operator && !is_second_result && op.info().form != Form::Indexer
}

fn resolve(shape: Shape, generic: ir::Type) -> Option<Kind> {
    let ty = shape.resolve(generic)?;
    Some(Kind::with_components(ty.scalar()?, ty.components()))
}

impl Checker<'_> {
    /// Picks the type that the op's `T` stands for, and converts `args` to suit. A scalar widens
    /// to a vector, which gives such forms as `clamp(float4, float, float)`.
    fn instantiate(
        &mut self,
        op: Op,
        class: Class,
        args: &[Expr],
        call: Call,
    ) -> Result<(ir::Type, Exprs)> {
        let components = args.iter().map(|&arg| self.kind(arg).components()).max().unwrap_or(1);
        let is_offered = |&ty: &ir::Type| {
            if class == Class::Fixed { ty == ir::Type::U64 } else { class.contains(ty) }
        };
        let params = |generic| -> Option<SmallVec<[Kind; 3]>> {
            op.info().operands.iter().map(|&shape| resolve(shape, generic)).collect()
        };
        let generics =
            Scalar::ALL.into_iter().map(|scalar| ir::Type::with_components(scalar, components));
        let rank = |generic| {
            let params = params(generic)?;
            let ranks = self.ranks(args, &params)?;
            Some(((generic, params), ranks))
        };
        let choice = best_candidate(generics.filter(is_offered).filter_map(rank).collect());
        let (generic, params) = self.chosen(choice, call.name, call.args, call.span)?;
        if let Some(kind) = resolve(Shape::T, generic) {
            self.note_form(op, kind, args, call);
        }
        Ok((generic, args.iter().zip(params).map(|(&arg, param)| self.widen(arg, param)).collect()))
    }

    fn apply(&mut self, op: Op, generic: ir::Type, args: &[Expr], call: Call) -> Result<Expr> {
        let Some(kind) = resolve(op.info().result, generic) else { return self.mismatch(call) };
        let result = self.op(op, args, kind, call.span);
        Ok(if kind == Kind::BOOL { self.promote(result) } else { result })
    }

    pub(super) fn table_op(&mut self, op: Op, class: Class, call: Call) -> Result<Expr> {
        let mut args = Exprs::from(call.args);
        // `select` takes a mask of either signedness.
        if let (Op::Select, [_, _, mask]) = (op, &mut args[..])
            && let Some(component) =
                self.kind(*mask).scalar().filter(|component| component.is_int())
        {
            *mask = self.bitcast(*mask, self.kind(*mask).with_scalar(component.signed()));
        }
        let (generic, args) = self.instantiate(op, class, &args, call)?;
        self.apply(op, generic, &args, call)
    }

    pub(super) fn two_results(&mut self, returned: Op, stored: Op, call: Call) -> Result<Expr> {
        let [args @ .., pointer] = call.args else { return self.mismatch(call) };
        let target = self.unit.types.target(self.kind(*pointer));
        let Some(target) = target.filter(|target| target.space() != Space::Constant) else {
            return self.mismatch(call);
        };
        let mut args = Exprs::from(args);
        if let (Shape::T, [value]) = (stored.info().result, &mut args[..])
            && target.kind.scalar().is_some_and(Scalar::is_float)
            && matches!(self.kind(*value), Kind::Scalar(_))
        {
            if target.kind.is_vector() {
                self.note_widening(call);
            }
            *value = self.widen(*value, target.kind);
        }
        let (generic, args) = self.instantiate(returned, Class::Float, &args, call)?;
        let args: Exprs = args.into_iter().map(|arg| self.read_once(arg)).collect();
        let (result, second) = (
            self.apply(returned, generic, &args, call)?,
            self.apply(stored, generic, &args, call)?,
        );
        let kind = self.kind(second);
        // Like clang, this lets a pointer to `uint` stand for one to `int`.
        if target.kind != kind
            && kind
                .scalar()
                .map(|component| kind.with_scalar(component.unsigned()))
                .filter(|_| stored.info().result == Shape::Ints)
                != Some(target.kind)
        {
            return self.mismatch(call);
        }
        self.note_qualifiers(target, true, call);
        if target.kind != kind {
            let message = format!("'{}' takes a pointer to signed integers", call.name);
            self.report.unportable(call.span, message);
        }
        let (second, place) = (self.bitcast(second, target.kind), self.deref(*pointer, call.span)?);
        let store = self.store(place, second)?;
        Ok(self.sequence(&[store], result, call.span))
    }

    pub(super) fn shuffle(&mut self, count: usize, call: Call) -> Result<Expr> {
        let kinds: SmallVec<[Kind; 3]> = call.args.iter().map(|&arg| self.kind(arg)).collect();
        match kinds[..] {
            [
                vector @ Kind::Vector(component, 2 | 4 | 8 | 16),
                ..,
                Kind::Vector(index, components @ (2 | 4 | 8 | 16)),
            ] if kinds.len() == count + 1
                && kinds[count - 1] == vector
                && index == component.unsigned() =>
            {
                Ok(self.intrinsic(
                    super::Intrinsic::Shuffle,
                    call.args,
                    Kind::Vector(component, components),
                    call.span,
                ))
            }
            _ => self.mismatch(call),
        }
    }
}
