//! Each overload of each work-group and sub-group function of OpenCL C.

use refkern::ir::{Among, Combine, Fold, Scalar, Type};

use crate::table;

pub const BALLOT: Type = Type::Vector(Scalar::U32, 4);

/// What a function computes. A cluster's size is chosen with the sub-group size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Fold(Fold, Combine),
    /// A fold of predicates.
    Logical(Fold, Combine),
    /// With this many ids.
    Broadcast(usize),
    Shuffle,
    ShuffleXor,
    ShuffleUp,
    ShuffleDown,
    ShuffleUpPair,
    ShuffleDownPair,
    Rotate(Option<u32>),
    First,
    Elect,
    AllEqual,
    Ballot,
    InverseBallot,
    BallotBit,
    BallotCount(Fold),
    BallotLowest,
    BallotHighest,
    /// How an id in the mask compares with the work-item's own.
    Mask(&'static [std::cmp::Ordering]),
    BlockRead,
    BlockWrite,
    /// An id or a size, in the dimension that it takes, if any.
    Query(Option<usize>),
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub form: Form,
    pub among: Among,
    /// That of the values that it is given.
    pub ty: Type,
    /// The extensions and features that a device must have.
    pub needs: Vec<&'static str>,
}

impl Function {
    pub fn result(&self) -> Type {
        use Form::*;
        match self.form {
            Elect | AllEqual | InverseBallot | BallotBit => Type::I32,
            Ballot | Mask(_) => BALLOT,
            BallotCount(_) | BallotLowest | BallotHighest => Type::U32,
            _ => self.ty,
        }
    }

    pub fn gives_truth(&self) -> bool {
        use Form::*;
        matches!(self.form, Logical(..) | Elect | AllEqual | InverseBallot | BallotBit)
    }
}

const SUB_GROUPS: &str = "__opencl_c_subgroups";
const COLLECTIVES: &str = "__opencl_c_work_group_collective_functions";
const BALLOTS: &str = "cl_khr_subgroup_ballot";
const VOTES: &str = "cl_khr_subgroup_non_uniform_vote";
const INTEL: &str = "cl_intel_subgroups";
const FOLDS: [(Fold, &str); 3] = [
    (Fold::Reduce, "reduce"),
    (Fold::Inclusive, "scan_inclusive"),
    (Fold::Exclusive, "scan_exclusive"),
];

#[derive(Default)]
struct List(Vec<Function>);

impl List {
    fn add(&mut self, name: &str, form: Form, among: Among, types: &[Type], needs: &'static str) {
        for &ty in types {
            let mut needs = vec![needs];
            if needs[0] == SUB_GROUPS && !is_word(&ty) {
                needs.push("cl_khr_subgroup_extended_types");
            }
            needs.extend((ty.scalar() == Some(Scalar::F16)).then_some("cl_khr_fp16"));
            needs.extend((ty.scalar() == Some(Scalar::F64)).then_some("cl_khr_fp64"));
            self.0.push(Function { name: name.to_owned(), form, among, ty, needs });
        }
    }

    fn active(&mut self, name: &str, form: Form, types: &[Type], needs: &'static str) {
        self.add(&format!("sub_group_{name}"), form, Among::Active, types, needs);
    }

    /// The folds of numbers and, where they have them, of predicates.
    fn fold(
        &mut self,
        prefix: &str,
        (fold, combine): (Fold, Combine),
        among: Among,
        types: &[Type],
        needs: &'static str,
    ) {
        let is_bitwise = matches!(combine, Combine::And | Combine::Or | Combine::Xor);
        let mut types = types.to_vec();
        types.retain(|ty| !is_bitwise || ty.scalar().unwrap().is_int());
        let key = combine.name();
        self.add(&format!("{prefix}_{key}"), Form::Fold(fold, combine), among, &types, needs);
        if is_bitwise {
            let name = format!("{prefix}_logical_{key}");
            self.add(&name, Form::Logical(fold, combine), among, &[Type::I32], needs);
        }
    }
}

fn is_word(ty: &Type) -> bool {
    matches!(ty, Type::Scalar(scalar) if scalar.is_float() || scalar.size() >= 4)
}

pub fn functions() -> Vec<Function> {
    let mut list = List::default();
    let all = Vec::from_iter(table::types());
    let scalars = Vec::from_iter(table::numbers().map(Type::from));
    let words = Vec::from_iter(scalars.iter().copied().filter(is_word));
    folds(&mut list, &scalars, &words);
    for ids in 1..=3 {
        let form = Form::Broadcast(ids);
        list.add("work_group_broadcast", form, Among::WorkGroup, &words, COLLECTIVES);
    }
    list.add("sub_group_broadcast", Form::Broadcast(1), Among::SubGroup, &all, SUB_GROUPS);
    list.active("non_uniform_broadcast", Form::Broadcast(1), &all, BALLOTS);
    for (name, form, needs) in [
        ("broadcast_first", Form::First, BALLOTS),
        ("non_uniform_all_equal", Form::AllEqual, VOTES),
        ("shuffle", Form::Shuffle, "cl_khr_subgroup_shuffle"),
        ("shuffle_xor", Form::ShuffleXor, "cl_khr_subgroup_shuffle"),
        ("shuffle_up", Form::ShuffleUp, "cl_khr_subgroup_shuffle_relative"),
        ("shuffle_down", Form::ShuffleDown, "cl_khr_subgroup_shuffle_relative"),
        ("rotate", Form::Rotate(None), "cl_khr_subgroup_rotate"),
        ("clustered_rotate", Form::Rotate(Some(1)), "cl_khr_subgroup_rotate"),
    ] {
        list.active(name, form, &scalars, needs);
    }
    ballots(&mut list);
    intel(&mut list, &all);
    queries(&mut list);
    list.0
}

fn folds(list: &mut List, scalars: &[Type], words: &[Type]) {
    for combine in Combine::ALL {
        let is_basic = matches!(combine, Combine::Add | Combine::Min | Combine::Max);
        for (fold, name) in FOLDS {
            let how = (fold, combine);
            let needs = if is_basic { COLLECTIVES } else { "cl_khr_work_group_uniform_arithmetic" };
            list.fold(&format!("work_group_{name}"), how, Among::WorkGroup, words, needs);
            if is_basic {
                list.fold(&format!("sub_group_{name}"), how, Among::SubGroup, scalars, SUB_GROUPS);
            }
            let needs = "cl_khr_subgroup_non_uniform_arithmetic";
            list.fold(&format!("sub_group_non_uniform_{name}"), how, Among::Active, scalars, needs);
        }
        let (how, needs) = ((Fold::Clustered(1), combine), "cl_khr_subgroup_clustered_reduce");
        list.fold("sub_group_clustered_reduce", how, Among::Active, scalars, needs);
    }
    for (vote, combine) in [("all", Combine::And), ("any", Combine::Or)] {
        for (prefix, among, needs) in [
            ("work_group", Among::WorkGroup, COLLECTIVES),
            ("sub_group", Among::SubGroup, SUB_GROUPS),
            ("sub_group_non_uniform", Among::Active, VOTES),
        ] {
            let form = Form::Logical(Fold::Reduce, combine);
            list.add(&format!("{prefix}_{vote}"), form, among, &[Type::I32], needs);
        }
    }
}

fn ballots(list: &mut List) {
    use std::cmp::Ordering::{Equal, Greater, Less};
    list.active("elect", Form::Elect, &[Type::I32], VOTES);
    list.active("ballot", Form::Ballot, &[Type::I32], BALLOTS);
    for (name, form) in [
        ("inverse_ballot", Form::InverseBallot),
        ("ballot_bit_extract", Form::BallotBit),
        ("ballot_bit_count", Form::BallotCount(Fold::Reduce)),
        ("ballot_inclusive_scan", Form::BallotCount(Fold::Inclusive)),
        ("ballot_exclusive_scan", Form::BallotCount(Fold::Exclusive)),
        ("ballot_find_lsb", Form::BallotLowest),
        ("ballot_find_msb", Form::BallotHighest),
    ] {
        list.active(name, form, &[BALLOT], BALLOTS);
    }
    for (name, form) in [
        ("eq", Form::Mask(&[Equal])),
        ("ge", Form::Mask(&[Greater, Equal])),
        ("gt", Form::Mask(&[Greater])),
        ("le", Form::Mask(&[Less, Equal])),
        ("lt", Form::Mask(&[Less])),
    ] {
        list.add(&format!("get_sub_group_{name}_mask"), form, Among::Active, &[BALLOT], BALLOTS);
    }
}

fn intel(list: &mut List, all: &[Type]) {
    let mut types = all.to_vec();
    types.retain(|ty| is_word(ty) || ty.scalar().unwrap().size() == 4);
    for (name, form) in [
        ("shuffle", Form::Shuffle),
        ("shuffle_xor", Form::ShuffleXor),
        ("shuffle_up", Form::ShuffleUpPair),
        ("shuffle_down", Form::ShuffleDownPair),
    ] {
        list.add(&format!("intel_sub_group_{name}"), form, Among::Active, &types, INTEL);
    }
    for (components, suffix) in [(1, ""), (2, "2"), (4, "4"), (8, "8")] {
        let ty = [Type::with_components(Scalar::U32, components)];
        for (name, form) in [("read", Form::BlockRead), ("write", Form::BlockWrite)] {
            let name = format!("intel_sub_group_block_{name}{suffix}");
            list.add(&name, form, Among::SubGroup, &ty, INTEL);
        }
    }
}

fn queries(list: &mut List) {
    for name in [
        "get_sub_group_id",
        "get_sub_group_local_id",
        "get_sub_group_size",
        "get_max_sub_group_size",
        "get_num_sub_groups",
        "get_enqueued_num_sub_groups",
    ] {
        list.add(name, Form::Query(None), Among::Active, &[Type::U32], SUB_GROUPS);
    }
    list.add("get_local_linear_id", Form::Query(None), Among::WorkGroup, &[Type::U64], COLLECTIVES);
    for name in ["get_local_size", "get_enqueued_local_size", "get_num_groups"] {
        for dimension in 0..3 {
            let form = Form::Query(Some(dimension));
            list.add(name, form, Among::WorkGroup, &[Type::U64], COLLECTIVES);
        }
    }
}
