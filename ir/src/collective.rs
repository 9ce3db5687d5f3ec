//! Collectives: the expressions in which work-items exchange values.
//!
//! Work-items are dealt to sub-groups by local linear id, so only a group's last sub-group can be
//! short. Within a collective, a work-item's *id* is its local linear id among a work-group, and
//! its sub-group local id otherwise. No collective orders memory.

use crate::{Op, Scalar};

/// The sizes that a launch's sub-groups may have.
pub const SUB_GROUP_SIZES: [u32; 7] = [1, 2, 4, 8, 16, 32, 64];

/// Who takes part in a collective.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Among {
    /// The whole work-group, which must meet here as at a barrier.
    WorkGroup,
    /// The whole sub-group. If some of it is not active, that is a fault, and the rest go on as
    /// with `Active`.
    SubGroup,
    /// The *active* work-items of a sub-group: those that reach this statement by the same calls,
    /// in the same iteration of each enclosing loop.
    Active,
}

impl Among {
    /// Every choice.
    pub const ALL: [Among; 3] = [Among::WorkGroup, Among::SubGroup, Among::Active];

    /// The name in IR text.
    pub fn name(self) -> &'static str {
        ["work_group", "sub_group", "active"][self as usize]
    }
}

/// How a fold joins two values. Integers wrap, and floats use `fmin` and `fmax`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Combine {
    Add,
    Mul,
    Min,
    Max,
    And,
    Or,
    Xor,
}

impl Combine {
    /// Every way.
    pub const ALL: [Combine; 7] = {
        use Combine::*;
        [Add, Mul, Min, Max, And, Or, Xor]
    };

    /// The name in IR text, and in OpenCL C.
    pub fn name(self) -> &'static str {
        ["add", "mul", "min", "max", "and", "or", "xor"][self as usize]
    }

    /// The op that joins two values of this type.
    pub fn op(self, scalar: Scalar) -> Op {
        match self {
            Combine::Add => Op::Add,
            Combine::Mul => Op::Mul,
            Combine::Min if scalar.is_float() => Op::Fmin,
            Combine::Max if scalar.is_float() => Op::Fmax,
            Combine::Min => Op::Min,
            Combine::Max => Op::Max,
            Combine::And => Op::And,
            Combine::Or => Op::Or,
            Combine::Xor => Op::Xor,
        }
    }

    /// The bits of the fold of no values, with which an exclusive scan starts.
    pub fn identity(self, scalar: Scalar) -> u64 {
        let (all, is_float) = (scalar.mask(), scalar.is_float());
        match self {
            Combine::Add | Combine::Or | Combine::Xor => 0,
            Combine::And => all,
            Combine::Mul if is_float => scalar.float_bits(1.0),
            Combine::Mul => 1,
            Combine::Min if is_float => scalar.float_bits(f64::INFINITY),
            Combine::Max if is_float => scalar.float_bits(f64::NEG_INFINITY),
            Combine::Min => all >> u32::from(scalar.is_signed()),
            Combine::Max if scalar.is_signed() => all & !(all >> 1),
            Combine::Max => 0,
        }
    }
}

/// Whose values a fold gives a work-item, of those that take part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    /// Everyone's.
    Reduce,
    /// Those up to its own id.
    Inclusive,
    /// Those before its own id.
    Exclusive,
    /// Those of its cluster: the aligned run of this many ids that holds its own. Only among the
    /// active. The size is a power of two, and one above the sub-group size is a fault.
    Clustered(u32),
}

/// What a collective computes. Its operands are listed in brackets. `x` and `y` are numbers,
/// vectors or `bool`, and the result has their type unless another is stated.
///
/// A value that comes from an id that takes no part is zero, and uninitialised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Collective {
    /// (`x`) Joins values in a balanced tree: ids 0 and 1, 2 and 3 and so on, then those pairs,
    /// with the lower ids on the left. An id that the fold leaves out is passed over.
    Fold(Fold, Combine),
    /// (`x`, `u32` id) The `x` of that id. It is a fault if the id differs between work-items, and
    /// then each reads its own choice. Among a whole group, an id beyond it is a fault too, and
    /// gives a zero that is initialised.
    Broadcast,
    /// (`x`, `u32` id) The `x` of that id, which may differ between work-items.
    Shuffle,
    /// (`bool`) A `u64` with the bit of each id whose operand is true.
    Ballot,
    /// (`x`) The work-item's own `x`. It is a fault if its bits differ between work-items.
    Uniform,

    /// (`x`, `u32` mask) A shuffle from `id ^ mask`.
    ShuffleXor,
    /// (`x`, `u32` delta) A shuffle from `id - delta`, which does not wrap.
    ShuffleUp,
    /// (`x`, `u32` delta) A shuffle from `id + delta`, which does not wrap.
    ShuffleDown,
    /// (`x`, `y`, `u32` delta) `ShuffleUp` of `y`, where the ids below 0 are the last ones of `x`.
    ShuffleUpPair,
    /// (`x`, `y`, `u32` delta) `ShuffleDown` of `x`, where the ids past the sub-group size are the
    /// first ones of `y`.
    ShuffleDownPair,
    /// (`x`, `i32` delta) A shuffle from `id + delta`, which wraps at the sub-group size or within
    /// clusters of the given size. The delta must be uniform.
    Rotate(Option<u32>),
    /// (`x`) The `x` of the lowest id.
    BroadcastFirst,
    /// () Whether this is the lowest id, as a `bool`.
    Elect,
    /// (`x`) Whether all values compare equal, as a `bool`.
    AllEqual,
}

impl Collective {
    /// The collectives that have no option.
    pub const PLAIN: [Collective; 12] = {
        use Collective::*;
        [
            Broadcast,
            Shuffle,
            Ballot,
            Uniform,
            ShuffleXor,
            ShuffleUp,
            ShuffleDown,
            ShuffleUpPair,
            ShuffleDownPair,
            BroadcastFirst,
            Elect,
            AllEqual,
        ]
    };

    /// The name in IR text.
    pub fn name(self) -> &'static str {
        match self {
            Collective::Fold(Fold::Reduce | Fold::Clustered(_), _) => "reduce",
            Collective::Fold(Fold::Inclusive, _) => "scan_inclusive",
            Collective::Fold(Fold::Exclusive, _) => "scan_exclusive",
            Collective::Broadcast => "broadcast",
            Collective::Shuffle => "shuffle",
            Collective::Ballot => "ballot",
            Collective::Uniform => "uniform",
            Collective::ShuffleXor => "shuffle_xor",
            Collective::ShuffleUp => "shuffle_up",
            Collective::ShuffleDown => "shuffle_down",
            Collective::ShuffleUpPair => "shuffle_up_pair",
            Collective::ShuffleDownPair => "shuffle_down_pair",
            Collective::Rotate(_) => "rotate",
            Collective::BroadcastFirst => "broadcast_first",
            Collective::Elect => "elect",
            Collective::AllEqual => "all_equal",
        }
    }

    /// The size of its clusters, if it has any.
    pub fn cluster_size(self) -> Option<u32> {
        match self {
            Collective::Fold(Fold::Clustered(size), _) => Some(size),
            Collective::Rotate(size) => size,
            _ => None,
        }
    }

    /// Whether engines give it its meaning. They see only scalar operands: expansion writes the
    /// other collectives, and those of vectors, in terms of these.
    pub fn is_primitive(self) -> bool {
        use Collective::*;
        matches!(self, Fold(..) | Broadcast | Shuffle | Ballot | Uniform)
    }

    /// Whether it can be taken among these work-items.
    pub fn exists(self, among: Among) -> bool {
        match self {
            Collective::Fold(Fold::Clustered(_), _) => among == Among::Active,
            Collective::Fold(..) | Collective::Broadcast => true,
            Collective::Uniform => among != Among::WorkGroup,
            _ => among == Among::Active,
        }
    }
}
