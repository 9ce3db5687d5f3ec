//! Calls, and the choice among overloads, which follows clang's.

use refkern_ir::{Scalar, Span};
use smallvec::SmallVec;

use super::{Checker, convert::promoted, pointers::is_within};
use crate::opencl::{
    report::{Result, fail},
    tree::{Expr, ExprKind, Exprs, FunctionId},
    types::Kind,
};

/// How well an argument suits a parameter; the lower, the better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Exact,
    Qualification,
    /// A pointer becomes generic.
    Generic,
    Promotion,
    Conversion,
    Splat,
    Doubtful,
}

pub enum Choice<T> {
    None,
    Best(T),
    Ambiguous,
}

pub type Ranks = SmallVec<[Rank; 4]>;

/// The candidate that suits every argument at least as well as any other does.
pub fn best_candidate<T>(mut candidates: Vec<(T, Ranks)>) -> Choice<T> {
    let beats = |a: &Ranks, b: &Ranks| a != b && a.iter().zip(b).all(|(a, b)| a <= b);
    let Some(best) = (0..candidates.len()).min_by_key(|&index| &candidates[index].1) else {
        return Choice::None;
    };
    let (best, ranks) = candidates.swap_remove(best);
    let is_clear = candidates.iter().all(|(_, other)| beats(&ranks, other));
    if is_clear { Choice::Best(best) } else { Choice::Ambiguous }
}

impl Checker<'_> {
    /// How well operands suit parameters; `None` if one cannot be passed at all.
    pub fn ranks(&mut self, args: &[Expr], params: &[Kind]) -> Option<Ranks> {
        let ranks = args.iter().zip(params).map(|(&arg, &param)| self.rank(arg, param));
        ranks.collect::<Option<Ranks>>().filter(|_| args.len() == params.len())
    }

    fn rank(&mut self, arg: Expr, param: Kind) -> Option<Rank> {
        let from = self.kind(arg);
        Some(match (from, param) {
            _ if from == param => Rank::Exact,
            (Kind::Scalar(Scalar::F32), Kind::Scalar(Scalar::F64)) => Rank::Promotion,
            (Kind::Scalar(from), Kind::Scalar(to)) if promoted(from) == to => Rank::Promotion,
            (Kind::Scalar(_) | Kind::Int128 { .. }, Kind::Scalar(_) | Kind::Int128 { .. })
            | (Kind::Pointer(_), Kind::BOOL) => Rank::Conversion,
            (Kind::Scalar(_) | Kind::Int128 { .. }, Kind::Vector(..)) => Rank::Splat,
            (_, Kind::Pointer(_) | Kind::Event) if self.is_null(arg) => Rank::Conversion,
            (_, Kind::Sampler) if from.is_integer() => Rank::Conversion,
            (Kind::Pointer(source), Kind::Pointer(target)) => {
                let types = &self.unit.types;
                let (source, target) = (types[source], types[target]);
                if !is_within(source.space(), target.space()) {
                    return None;
                } else if target.qualified(source.in_space(target.space()).qualifiers) != target {
                    Rank::Doubtful
                } else if types.are_compatible(source.kind, target.kind) {
                    if source.space() == target.space() {
                        Rank::Qualification
                    } else {
                        Rank::Generic
                    }
                } else if target.kind == Kind::Void {
                    Rank::Conversion
                } else {
                    Rank::Doubtful
                }
            }
            _ => return None,
        })
    }

    /// The overloads that can take these operands.
    pub fn viable(&mut self, overloads: &[FunctionId], args: &[Expr]) -> Vec<(FunctionId, Ranks)> {
        let rank = |&id: &FunctionId| {
            let params: SmallVec<[Kind; 4]> =
                self.unit.functions[id].params.iter().map(|p| p.kind).collect();
            Some((id, self.ranks(args, &params)?))
        };
        overloads.iter().filter_map(rank).collect()
    }

    /// The chosen overload, or else why there is none.
    pub fn chosen<T>(&self, choice: Choice<T>, name: &str, args: &[Expr], span: Span) -> Result<T> {
        match choice {
            Choice::Best(best) => Ok(best),
            Choice::None => self.no_overload(name, args, span),
            Choice::Ambiguous => {
                let types = self.describe_types_of(args);
                fail(
                    span,
                    format!("the call of '{name}' with ({types}) is ambiguous; cast the arguments"),
                )
            }
        }
    }

    pub fn no_overload<T>(&self, name: &str, args: &[Expr], span: Span) -> Result<T> {
        fail(span, format!("no '{name}' takes ({})", self.describe_types_of(args)))
    }

    fn describe_types_of(&self, args: &[Expr]) -> String {
        args.iter().map(|&arg| self.describe_type_of(arg)).collect::<Vec<_>>().join(", ")
    }

    pub fn call(&mut self, id: FunctionId, args: &[Expr], span: Span) -> Result<Expr> {
        let function = &self.unit.functions[id];
        let (wanted, given, result) = (function.params.len(), args.len(), function.result);
        if wanted != given {
            let name = &self.symbols[function.name];
            return fail(span, format!("'{name}' takes {wanted} arguments, not {given}"));
        }
        if result != Kind::Void {
            self.size(result, "the result", span)?;
        }
        let mut converted = Exprs::new();
        for (index, &arg) in args.iter().enumerate() {
            converted.push(self.convert(arg, self.unit.functions[id].params[index].kind)?);
        }
        Ok(self.value(ExprKind::Call(id, converted), result, span))
    }
}
