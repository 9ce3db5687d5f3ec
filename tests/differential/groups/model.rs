//! What each function gives, from the OpenCL C specification and its extensions. Only the order of
//! a fold is refkern's: the balanced tree that the IR states.

use refkern::ir::{Combine, Fold, Scalar};

use super::{
    catalogue::{Form, Function},
    shape::{Shape, WorkGroup},
};
use crate::table::{nearest, real};

/// A value's components.
pub type Value = Vec<u64>;

/// One work-item's operands. Few functions take `b`, and `n` is an id or a distance.
#[derive(Clone)]
pub struct Operands {
    pub a: Value,
    pub b: Value,
    pub n: u32,
}

/// A work-group or a sub-group, at one call.
pub struct Team<'a> {
    pub shape: Shape,
    pub group: &'a WorkGroup,
    /// Which of the group's sub-groups it is.
    pub index: usize,
    /// By id; `None` for a work-item that is not active.
    pub members: Vec<Option<Operands>>,
}

/// What the active work-item `id` gets; `None` if that is undefined.
pub fn result(function: &Function, team: &Team, id: usize) -> Option<Value> {
    let (own, max) = (team.members[id].as_ref().unwrap(), team.shape.sub_group_size);
    let (n, scalar) = (own.n as usize, function.ty.scalar().unwrap());
    let member = |id: usize| team.members.get(id)?.as_ref();
    let a_of = |id| member(id).map(|other| other.a.clone());
    let b_of = |id| member(id).map(|other| other.b.clone());
    let first = team.members.iter().position(Option::is_some).unwrap();
    let is_set = |bit: &usize| own.a[bit / 32] >> (bit % 32) & 1 != 0;
    let one = |bits: usize| Some(vec![bits as u64]);
    // Implementations differ over the bits between a short sub-group's size and a full one's.
    let set_bits =
        || (team.members.len()..max).all(|bit| !is_set(&bit)).then(|| (0..max).filter(is_set));
    match function.form {
        Form::Fold(fold, combine) => Some(vec![folded(fold, combine, scalar, team, id, |x| x)]),
        Form::Logical(fold, combine) => {
            Some(vec![folded(fold, combine, Scalar::U8, team, id, |x| u64::from(x != 0)) & 1])
        }
        Form::Broadcast(_) | Form::Shuffle => a_of(n),
        Form::ShuffleXor => a_of(id ^ n),
        Form::ShuffleUp => a_of(id.checked_sub(n)?),
        Form::ShuffleDown => a_of(id + n),
        Form::ShuffleUpPair if n <= id => b_of(id - n),
        Form::ShuffleUpPair => a_of((id + max).checked_sub(n)?),
        Form::ShuffleDownPair if id + n < max => a_of(id + n),
        Form::ShuffleDownPair => b_of(id + n - max),
        Form::Rotate(cluster) => {
            let period = cluster.map_or(max, |size| size as usize);
            let moved = (id as i64 + i64::from(own.n as i32)).rem_euclid(period as i64);
            a_of(id - id % period + moved as usize)
        }
        Form::First => a_of(first),
        Form::Elect => one((id == first).into()),
        Form::AllEqual => {
            let is_equal = |other: &Operands| match scalar.is_float() {
                true => real(scalar, other.a[0]) == real(scalar, own.a[0]),
                false => other.a == own.a,
            };
            one(team.members.iter().flatten().all(is_equal).into())
        }
        Form::Ballot => Some(ballot(|bit| member(bit).is_some_and(|other| other.a[0] != 0))),
        Form::InverseBallot => one(is_set(&id).into()),
        Form::BallotBit => (n < team.members.len()).then(|| vec![is_set(&n).into()]),
        Form::BallotCount(Fold::Inclusive) => one((0..=id).filter(is_set).count()),
        Form::BallotCount(Fold::Exclusive) => one((0..id).filter(is_set).count()),
        Form::BallotCount(_) => one(set_bits()?.count()),
        Form::BallotLowest => one(set_bits()?.min()?),
        Form::BallotHighest => one(set_bits()?.max()?),
        Form::Mask(orders) => Some(ballot(|bit| bit < max && orders.contains(&bit.cmp(&id)))),
        Form::BlockRead | Form::BlockWrite => a_of(id).filter(|_| team.members.len() == max),
        Form::Query(dimension) => one(query(&function.name, dimension.unwrap_or(0), team, id)),
    }
}

fn query(name: &str, dimension: usize, team: &Team, id: usize) -> usize {
    let Shape { local, sub_group_size, .. } = team.shape;
    match name {
        "get_sub_group_id" => team.index,
        "get_sub_group_local_id" | "get_local_linear_id" => id,
        "get_sub_group_size" => team.members.len(),
        "get_max_sub_group_size" => sub_group_size,
        "get_num_sub_groups" => team.group.items.chunks(sub_group_size).count(),
        "get_enqueued_num_sub_groups" => local.iter().product::<usize>().div_ceil(sub_group_size),
        "get_local_size" => team.group.size[dimension],
        "get_enqueued_local_size" => local[dimension],
        "get_num_groups" => team.shape.group_counts()[dimension],
        _ => panic!("the model lacks {name}"),
    }
}

fn ballot(has: impl Fn(usize) -> bool) -> Value {
    let word = |word: usize| (0..32).filter(|bit| has(32 * word + bit)).map(|bit| 1 << bit).sum();
    (0..4).map(word).collect()
}

fn folded(
    fold: Fold,
    combine: Combine,
    scalar: Scalar,
    team: &Team,
    id: usize,
    read: fn(u64) -> u64,
) -> u64 {
    let is_taken = |other: usize| match fold {
        Fold::Reduce => true,
        Fold::Inclusive => other <= id,
        Fold::Exclusive => other < id,
        Fold::Clustered(size) => other / size as usize == id / size as usize,
    };
    let leaf = |other: usize| Some(read(team.members.get(other)?.as_ref()?.a[0]));
    let places = 0..team.members.len().next_power_of_two();
    let leaves = Vec::from_iter(places.map(|other| leaf(other).filter(|_| is_taken(other))));
    tree(&leaves, &|x, y| join(combine, scalar, x, y)).unwrap_or_else(|| identity(combine, scalar))
}

fn tree(leaves: &[Option<u64>], join: &dyn Fn(u64, u64) -> u64) -> Option<u64> {
    if let [only] = *leaves {
        return only;
    }
    let (lower, upper) = leaves.split_at(leaves.len() / 2);
    [tree(lower, join), tree(upper, join)].into_iter().flatten().reduce(join)
}

/// A sum or a product of narrower floats is still correctly rounded by way of `f64`.
fn join(combine: Combine, scalar: Scalar, x: u64, y: u64) -> u64 {
    if scalar.is_float() {
        let (a, b) = (real(scalar, x), real(scalar, y));
        return match combine {
            Combine::Add => nearest(scalar, a + b),
            Combine::Mul => nearest(scalar, a * b),
            Combine::Min if b < a || a.is_nan() => y,
            Combine::Max if a < b || a.is_nan() => y,
            _ => x,
        };
    }
    let rank = |bits: &u64| bits ^ lowest(scalar);
    let bits = match combine {
        Combine::Add => x.wrapping_add(y),
        Combine::Mul => x.wrapping_mul(y),
        Combine::Min => std::cmp::min_by_key(x, y, rank),
        Combine::Max => std::cmp::max_by_key(x, y, rank),
        Combine::And => x & y,
        Combine::Or => x | y,
        Combine::Xor => x ^ y,
    };
    bits & scalar.mask()
}

/// The bits of an integer type's lowest value.
fn lowest(scalar: Scalar) -> u64 {
    u64::from(scalar.is_signed()) << (scalar.bits() - 1)
}

fn identity(combine: Combine, scalar: Scalar) -> u64 {
    match (combine, scalar.is_float()) {
        (Combine::Add | Combine::Or | Combine::Xor, _) => 0,
        (Combine::And, _) => scalar.mask(),
        (Combine::Mul, true) => nearest(scalar, 1.0),
        (Combine::Min, true) => nearest(scalar, f64::INFINITY),
        (Combine::Max, true) => nearest(scalar, f64::NEG_INFINITY),
        (Combine::Mul, false) => 1,
        (Combine::Min, false) => scalar.mask() ^ lowest(scalar),
        (Combine::Max, false) => lowest(scalar),
    }
}
