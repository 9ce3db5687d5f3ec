//! The names of the work-group and sub-group functions, and what each takes and needs.

use refkern_ir::{Among, Collective, Combine, Fold};

use crate::{
    lowering::ballot::Mask,
    opencl::{
        language::{Needs, SUB_GROUPS, WORK_GROUP_COLLECTIVES},
        tree::Group,
    },
};

const ARITHMETIC: Needs = &["cl_khr_subgroup_non_uniform_arithmetic"];
const BALLOT: Needs = &["cl_khr_subgroup_ballot"];
const CLUSTERED: Needs = &["cl_khr_subgroup_clustered_reduce"];
const INTEL: Needs = &["cl_intel_subgroups"];
const RELATIVE: Needs = &["cl_khr_subgroup_shuffle_relative"];
const ROTATE: Needs = &["cl_khr_subgroup_rotate"];
const SHUFFLE: Needs = &["cl_khr_subgroup_shuffle"];
const VOTE: Needs = &["cl_khr_subgroup_non_uniform_vote"];

#[derive(Clone, Copy)]
pub struct GroupFunction {
    pub form: Group,
    pub takes: Takes,
    pub needs: Needs<'static>,
}

/// The types of the values that a function exchanges.
#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    /// It has one signature.
    Fixed,
    /// An `int` that stands for true or false.
    Predicate,
    /// Floats, and integers of 32 and 64 bits.
    Words,
    /// Those, and with `cl_khr_subgroup_extended_types`, `Scalars`.
    WordsOrScalars,
    /// Those, and with that extension, `Vectors`.
    WordsOrVectors,
    /// `Words`, and vectors of 32-bit components.
    Intel,
    /// Every type of number.
    Scalars,
    /// Those, and their vectors.
    Vectors,
}

impl GroupFunction {
    pub fn from_name(name: &str) -> Option<GroupFunction> {
        let (form, takes, needs) = match name.split_once("_group_")? {
            ("work", rest) => of_work_groups(rest)?,
            ("sub", rest) => of_sub_groups(rest)?,
            ("get_sub", rest) => (Group::Mask(mask(rest)?), Takes::Fixed, BALLOT),
            ("intel_sub", rest) => of_intel(rest)?,
            _ => return None,
        };
        Some(GroupFunction { form, takes, needs })
    }
}

type Parts = (Group, Takes, Needs<'static>);

/// Reads a name such as `scan_inclusive_logical_or`. Gives whether it is for predicates too.
fn fold(name: &str) -> Option<(Fold, Combine, bool)> {
    let folds = [
        ("reduce_", Fold::Reduce),
        ("scan_inclusive_", Fold::Inclusive),
        ("scan_exclusive_", Fold::Exclusive),
    ];
    let (rest, fold) =
        folds.iter().find_map(|&(start, fold)| Some((name.strip_prefix(start)?, fold)))?;
    let (key, is_logical) = rest.strip_prefix("logical_").map_or((rest, false), |key| (key, true));
    let combine = Combine::ALL.into_iter().find(|combine| combine.name() == key)?;
    (!is_logical || is_bitwise(combine)).then_some((fold, combine, is_logical))
}

pub fn is_bitwise(combine: Combine) -> bool {
    matches!(combine, Combine::And | Combine::Or | Combine::Xor)
}

fn is_basic(combine: Combine) -> bool {
    matches!(combine, Combine::Add | Combine::Min | Combine::Max)
}

/// `all` or `any`.
fn vote(name: &str, among: Among) -> Group {
    let combine = if name.ends_with("all") { Combine::And } else { Combine::Or };
    Group::Collective(among, Collective::Fold(Fold::Reduce, combine))
}

fn of_work_groups(name: &str) -> Option<Parts> {
    const CORE: Needs = &[WORK_GROUP_COLLECTIVES];
    Some(match name {
        "all" | "any" => (vote(name, Among::WorkGroup), Takes::Predicate, CORE),
        "broadcast" => (Group::WorkGroupBroadcast, Takes::Words, CORE),
        _ => {
            let (fold, combine, is_logical) = fold(name)?;
            (
                Group::Collective(Among::WorkGroup, Collective::Fold(fold, combine)),
                if is_logical { Takes::Predicate } else { Takes::Words },
                if is_basic(combine) { CORE } else { &["cl_khr_work_group_uniform_arithmetic"] },
            )
        }
    })
}

fn of_sub_groups(name: &str) -> Option<Parts> {
    use Collective::*;
    use Takes::{Fixed, Predicate, Scalars, Vectors, WordsOrScalars, WordsOrVectors};
    use refkern_ir::Fold::{Exclusive, Inclusive, Reduce};
    let active = |op| Group::Collective(Among::Active, op);
    let numbers = |is_logical| if is_logical { Predicate } else { Scalars };
    Some(match name {
        "all" | "any" => (vote(name, Among::SubGroup), Predicate, SUB_GROUPS),
        "broadcast" => (Group::Collective(Among::SubGroup, Broadcast), WordsOrVectors, SUB_GROUPS),
        "elect" => (active(Elect), Fixed, VOTE),
        "non_uniform_all" | "non_uniform_any" => (vote(name, Among::Active), Predicate, VOTE),
        "non_uniform_all_equal" => (active(AllEqual), Scalars, VOTE),
        "non_uniform_broadcast" => (active(Broadcast), Vectors, BALLOT),
        "broadcast_first" => (active(BroadcastFirst), Scalars, BALLOT),
        "ballot" => (Group::Ballot, Predicate, BALLOT),
        "inverse_ballot" => (Group::InverseBallot, Fixed, BALLOT),
        "ballot_bit_extract" => (Group::BallotBit, Fixed, BALLOT),
        "ballot_bit_count" => (Group::BallotCount(Reduce), Fixed, BALLOT),
        "ballot_inclusive_scan" => (Group::BallotCount(Inclusive), Fixed, BALLOT),
        "ballot_exclusive_scan" => (Group::BallotCount(Exclusive), Fixed, BALLOT),
        "ballot_find_lsb" => (Group::BallotFind { is_highest: false }, Fixed, BALLOT),
        "ballot_find_msb" => (Group::BallotFind { is_highest: true }, Fixed, BALLOT),
        "shuffle" => (active(Shuffle), Scalars, SHUFFLE),
        "shuffle_xor" => (active(ShuffleXor), Scalars, SHUFFLE),
        "shuffle_up" => (active(ShuffleUp), Scalars, RELATIVE),
        "shuffle_down" => (active(ShuffleDown), Scalars, RELATIVE),
        "rotate" => (active(Rotate(None)), Scalars, ROTATE),
        "clustered_rotate" => (Group::ClusteredRotate, Scalars, ROTATE),
        _ if let Some(rest) = name.strip_prefix("non_uniform_") => {
            let (fold, combine, is_logical) = fold(rest)?;
            (active(Fold(fold, combine)), numbers(is_logical), ARITHMETIC)
        }
        _ if let Some(rest) = name.strip_prefix("clustered_") => {
            let (_, combine, is_logical) = fold(rest).filter(|&(fold, ..)| fold == Reduce)?;
            (Group::ClusteredReduce(combine), numbers(is_logical), CLUSTERED)
        }
        _ => {
            let (fold, combine, _) = fold(name).filter(|&(_, combine, _)| is_basic(combine))?;
            (Group::Collective(Among::SubGroup, Fold(fold, combine)), WordsOrScalars, SUB_GROUPS)
        }
    })
}

fn mask(name: &str) -> Option<Mask> {
    Some(match name.strip_suffix("_mask")? {
        "eq" => Mask::Eq,
        "ge" => Mask::Ge,
        "gt" => Mask::Gt,
        "le" => Mask::Le,
        "lt" => Mask::Lt,
        _ => return None,
    })
}

fn of_intel(name: &str) -> Option<Parts> {
    let op = match name {
        "shuffle" => Collective::Shuffle,
        "shuffle_xor" => Collective::ShuffleXor,
        "shuffle_up" => Collective::ShuffleUpPair,
        "shuffle_down" => Collective::ShuffleDownPair,
        _ => {
            let stem = name.strip_suffix(['2', '4', '8']).unwrap_or(name);
            let components = name[stem.len()..].parse().unwrap_or(1);
            let form = match stem {
                "block_read" => Group::BlockRead(components),
                "block_write" => Group::BlockWrite(components),
                _ => return None,
            };
            return Some((form, Takes::Fixed, INTEL));
        }
    };
    Some((Group::Collective(Among::Active, op), Takes::Intel, INTEL))
}
