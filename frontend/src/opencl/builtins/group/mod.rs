//! Calls of the work-group and sub-group functions.

mod names;

use refkern_ir::{Collective, Scalar, Space};

pub use self::names::GroupFunction;
use self::names::{Takes, is_bitwise};
use super::Call;
use crate::opencl::{
    check::{Checker, best_candidate},
    report::Result,
    tree::{Expr, Exprs, Group, Intrinsic},
    types::{Kind, Type},
};

const BALLOT: Kind = Kind::Vector(Scalar::U32, 4);

impl Checker<'_> {
    pub(super) fn group_function(&mut self, function: GroupFunction, call: Call) -> Result<Expr> {
        let GroupFunction { form, takes, .. } = function;
        let value = match takes {
            Takes::Fixed | Takes::Predicate => Kind::INT,
            _ => self.exchanged_type(form, takes, call)?,
        };
        let own = if takes == Takes::Predicate { Kind::BOOL } else { value };
        let (params, result) = self.group_signature(form, value, own, call.args.len());
        if self.ranks(call.args, &params).is_none() {
            return self.mismatch(call);
        }
        let mut args = Exprs::new();
        for (&arg, param) in call.args.iter().zip(params) {
            args.push(self.convert(arg, param)?);
        }
        if takes == Takes::Predicate {
            args[0] = self.truth(args[0])?;
        }
        if let (Group::ClusteredReduce(_) | Group::ClusteredRotate, [.., size]) =
            (form, &mut args[..])
        {
            *size = self.selector(*size)?;
            if self.unit.literal(*size).is_none() {
                self.extension(self.span(*size), "a cluster whose size is no constant");
            }
        }
        let result = self.intrinsic(Intrinsic::Group(form), &args, result, call.span);
        Ok(if self.kind(result) == Kind::BOOL { self.promote(result) } else { result })
    }

    /// The parameters and the result, where the function takes a `value` and gives it as `own`.
    fn group_signature(
        &mut self,
        form: Group,
        value: Kind,
        own: Kind,
        args: usize,
    ) -> (Vec<Kind>, Kind) {
        use Collective::*;
        let mut block = Type::from(Kind::UINT).in_space(Space::Global);
        match form {
            Group::Collective(_, Elect) => (vec![], Kind::BOOL),
            Group::Collective(_, AllEqual) => (vec![value], Kind::BOOL),
            Group::Collective(_, Fold(..) | BroadcastFirst) => (vec![value], own),
            Group::Collective(_, ShuffleUpPair | ShuffleDownPair) => {
                (vec![value, value, Kind::UINT], own)
            }
            Group::Collective(_, Rotate(_)) => (vec![value, Kind::INT], own),
            Group::Collective(..) | Group::ClusteredReduce(_) => (vec![value, Kind::UINT], own),
            Group::ClusteredRotate => (vec![value, Kind::INT, Kind::UINT], own),
            Group::WorkGroupBroadcast => {
                ([value, Kind::ULONG, Kind::ULONG, Kind::ULONG][..args.clamp(2, 4)].to_vec(), own)
            }
            Group::Ballot => (vec![value], BALLOT),
            Group::InverseBallot => (vec![BALLOT], Kind::BOOL),
            Group::BallotBit => (vec![BALLOT, Kind::UINT], Kind::BOOL),
            Group::BallotCount(_) | Group::BallotFind { .. } => (vec![BALLOT], Kind::UINT),
            Group::Mask(_) => (vec![], BALLOT),
            Group::BlockRead(components) => {
                block.qualifiers.is_const = true;
                let data = Kind::with_components(Scalar::U32, components);
                (vec![self.unit.types.pointer_to(block)], data)
            }
            Group::BlockWrite(components) => {
                let data = Kind::with_components(Scalar::U32, components);
                (vec![self.unit.types.pointer_to(block), data], Kind::Void)
            }
        }
    }

    /// Chooses among a function's overloads.
    fn exchanged_type(&mut self, form: Group, takes: Takes, call: Call) -> Result<Kind> {
        use Collective::{Fold, ShuffleDownPair, ShuffleUpPair};
        let is_pair = matches!(form, Group::Collective(_, ShuffleUpPair | ShuffleDownPair));
        let Some(values) = call.args.get(..1 + usize::from(is_pair)) else {
            return self.mismatch(call);
        };
        let takes_floats = !matches!(form, Group::Collective(_, Fold(_, combine))
            | Group::ClusteredReduce(combine) if is_bitwise(combine));
        let is_extended = self.language.meets(&["cl_khr_subgroup_extended_types"]);
        let components = values.iter().map(|&arg| self.kind(arg).components()).max().unwrap_or(1);
        let is_offered = |scalar: Scalar| {
            let is_word = components == 1 && (scalar.is_float() || scalar.size() >= 4);
            match takes {
                Takes::Vectors => true,
                Takes::Scalars => components == 1,
                Takes::WordsOrVectors => is_word || is_extended,
                Takes::WordsOrScalars => is_word || (is_extended && components == 1),
                Takes::Intel => is_word || scalar.size() == 4,
                Takes::Words | Takes::Fixed | Takes::Predicate => is_word,
            }
        };
        let scalars = Scalar::ALL.into_iter().filter(|&scalar| {
            scalar != Scalar::Bool && (takes_floats || !scalar.is_float()) && is_offered(scalar)
        });
        let rank = |scalar| {
            let kind = Kind::with_components(scalar, components);
            Some((kind, self.ranks(values, &[kind; 2][..values.len()])?))
        };
        let choice = best_candidate(scalars.filter_map(rank).collect());
        self.chosen(choice, call.name, call.args, call.span)
    }
}
