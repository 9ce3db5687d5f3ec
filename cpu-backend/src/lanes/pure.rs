//! The lane IR's types, and its operations with no effect.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use refkern_ir::{Conversion, Op, Scalar};
use smallvec::SmallVec;

use super::ids::{ObjectId, SiteId, Val};

/// Narrow integers are held as `I32`, extended by their own sign; `f16` is held as its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Bool,
    I32,
    I64,
    F32,
    F64,
}

impl Ty {
    pub fn of(scalar: Scalar) -> Ty {
        if scalar == Scalar::Bool { Ty::Bool } else { Cell::of(scalar).ty() }
    }

    /// Bytes in one lane of a wide value.
    pub fn size(self) -> u32 {
        if matches!(self, Ty::I64 | Ty::F64) { 8 } else { 4 }
    }

    pub fn bits(self) -> u64 {
        u64::from(self.size()) * 8
    }

    pub fn mask(self) -> u64 {
        if self == Ty::Bool { 1 } else { u64::MAX >> (64 - self.bits()) }
    }

    pub fn signed(self, bits: u64) -> i64 {
        if self.size() == 4 { i64::from(bits as i32) } else { bits as i64 }
    }

    /// The integer of the same size.
    pub fn int(self) -> Ty {
        if self.size() == 4 { Ty::I32 } else { Ty::I64 }
    }
}

/// The form of a scalar in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cell {
    I8,
    U8,
    I16,
    U16,
    I32,
    I64,
    F32,
    F64,
}

impl Cell {
    pub fn of(scalar: Scalar) -> Cell {
        match scalar {
            Scalar::I8 => Cell::I8,
            Scalar::Bool | Scalar::U8 => Cell::U8,
            Scalar::I16 => Cell::I16,
            Scalar::U16 | Scalar::F16 => Cell::U16,
            Scalar::I32 | Scalar::U32 => Cell::I32,
            Scalar::I64 | Scalar::U64 => Cell::I64,
            Scalar::F32 => Cell::F32,
            Scalar::F64 => Cell::F64,
        }
    }

    pub fn ty(self) -> Ty {
        match self {
            Cell::I64 => Ty::I64,
            Cell::F32 => Ty::F32,
            Cell::F64 => Ty::F64,
            _ => Ty::I32,
        }
    }

    pub fn size(self) -> u32 {
        match self {
            Cell::I8 | Cell::U8 => 1,
            Cell::I16 | Cell::U16 => 2,
            _ => self.ty().size(),
        }
    }

    /// The integer cell of the same size.
    pub fn int(self) -> Cell {
        match self {
            Cell::F32 => Cell::I32,
            Cell::F64 => Cell::I64,
            _ => self,
        }
    }

    /// The largest value that a load gives, read as unsigned.
    pub fn max(self) -> u64 {
        match self {
            Cell::U8 => 0xff,
            Cell::U16 => 0xffff,
            _ => self.ty().mask(),
        }
    }

    /// The value that these bytes load as.
    pub fn extend(self, bits: u64) -> u64 {
        match self {
            Cell::I8 => u64::from(bits as i8 as u32),
            Cell::I16 => u64::from(bits as i16 as u32),
            _ => bits & self.max(),
        }
    }
}

/// A function of the runtime, applied lane by lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Routine {
    Math(Op, Scalar),
    Convert(Scalar, Scalar, Conversion),
    /// An sRGB code's intensity, and an intensity's code.
    FromSrgb,
    ToSrgb,
    /// The object that an address lies in.
    FindObject,
    /// The address of an object's offset 0.
    ObjectAddress,
    /// The object that holds an object's tags, or else the null one.
    Tags,
    /// An object's [`Space`](refkern_ir::Space) as a number; `Generic` for the null object.
    SpaceOf,
}

/// A word of an object's entry in the launch's table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ObjectField {
    Base,
    Readable,
    Writable,
    Address,
    /// From the object's bytes to their shadow.
    ShadowDistance,
}

/// An operation on the unsigned fields of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Packed {
    Add,
    Sub,
    Mul,
    Min,
    Max,
}

/// None of these can trap. Integer ops mean what the IR's do, and shifts wrap their counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pure {
    Const(u64),
    /// An object's id, kept apart from numbers so that its uses can be told.
    Object(ObjectId),
    /// What a variable holds before it is set; in checked mode only, until shadows are added.
    Undefined(ObjectId),
    /// Its first operand, undefined where the second holds because of the deferred fault at this
    /// site. It lasts as long as `Undefined`, and so do the next two.
    Poison(SiteId),
    /// Its first operand, defined where the second holds because a fault has been reported for it.
    Excuse,
    /// Whether a signed number needs more bits than these.
    Exceeds {
        bits: u32,
    },
    /// What the context holds at this offset.
    Input {
        offset: u32,
        cell: Cell,
        max: u64,
    },
    /// The coordinate of the gang's first lane.
    GangId {
        dim: u8,
        max: u64,
    },
    /// Each lane's own coordinate, in a packed gang.
    LaneId {
        dim: u8,
        max: u64,
    },
    /// The lane's number.
    Lane {
        max: u64,
    },
    /// The mask of the gang's lanes that hold a work-item.
    Dealt,
    /// Whether the lane's bit is set in a mask. Its use is in idle lanes, which a `Shuffle` reads.
    HasLane,
    /// The mask of the lanes in which the operand holds, idle ones too.
    Ballot,
    /// The first operand in the lane that the second names, modulo the width.
    Shuffle,
    /// A `Shuffle` of a wide value from one lane, which gives a scalar.
    Extract,
    /// The lanes of two wide values that one of the [permutations](super::Tables::permutations)
    /// picks.
    Permute(u32),
    /// The address of the gang's frame.
    Frame,
    Field(ObjectField),
    /// The address that an object and an offset stand for.
    AddressOf,
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    Shl,
    UShr,
    SShr,
    Rotl,
    UDiv,
    SDiv,
    URem,
    SRem,
    UMin,
    SMin,
    UMax,
    SMax,
    UMulHi,
    SMulHi,
    Clz,
    Popcount,
    ICmp(IntCC),
    FCmp(FloatCC),
    Select,
    FAdd,
    FSub,
    FMul,
    FDiv,
    FNeg,
    FAbs,
    Sqrt,
    Fma,
    Floor,
    Ceil,
    RoundToZero,
    RoundToEven,
    ZeroExtend,
    SignExtend,
    Truncate,
    Bitcast,
    /// What the operand loads as from this cell, once stored there. Always folded away.
    Reload(Cell),
    FromSigned,
    FromUnsigned,
    /// Saturates, with NaN as 0, as does `ToUnsigned`.
    ToSigned,
    ToUnsigned,
    Resize,
    /// A `half` as a `float` for arithmetic, and the `half` nearest to that arithmetic's result.
    HalfOperand,
    HalfResult,
    /// The one after the other, but for the payload of a NaN, which no `HalfResult` keeps.
    RoundToHalf,
    /// On each field of this many bits.
    Packed {
        op: Packed,
        bits: u8,
    },
    Call(Routine),
    Splat,
    /// `base + lane * stride`.
    Ramp,
    /// A wide `Bool` as one bit for each lane.
    Bits,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Pure,
    pub ty: Ty,
    pub args: SmallVec<[Val; 3]>,
}

impl Pure {
    pub fn commutes(self) -> bool {
        use Pure::*;
        matches!(self, Add | Mul | And | Or | Xor | UMin | SMin | UMax | SMax | UMulHi | SMulHi)
    }

    /// Whether it reads other lanes than its own.
    pub fn crosses_lanes(self) -> bool {
        matches!(self, Pure::Ballot | Pure::Shuffle | Pure::Extract | Pure::Permute(_))
    }

    /// A rough count of machine instructions.
    pub fn cost(self) -> u32 {
        use Pure::*;
        match self {
            Call(_) => 100,
            UDiv | SDiv | URem | SRem => 20,
            HalfOperand | HalfResult | RoundToHalf => 10,
            FDiv | Sqrt => 6,
            Shuffle | Ballot => 3,
            Bitcast | Truncate | Poison(_) | Excuse | Exceeds { .. } => 0,
            _ => 1,
        }
    }

    /// The result on constant integer operands of type `ty`, before it is cut to its own type.
    /// Float arithmetic is left to run time, where the floating-point mode is ours.
    pub fn evaluate(self, ty: Ty, args: &[u64]) -> Option<u64> {
        use Pure::*;
        let (x, y) = (*args.first()?, args.get(1).copied().unwrap_or(0));
        let (sx, sy, count) = (ty.signed(x), ty.signed(y), y % ty.bits());
        Some(match self {
            Add => x.wrapping_add(y),
            Sub => x.wrapping_sub(y),
            Mul => x.wrapping_mul(y),
            And => x & y,
            Or => x | y,
            Xor => x ^ y,
            Shl => x << count,
            UShr => x >> count,
            SShr => (sx >> count) as u64,
            UDiv => x.checked_div(y).unwrap_or(0),
            URem => x.checked_rem(y).unwrap_or(x),
            SDiv if y != 0 => sx.wrapping_div(sy) as u64,
            SRem if y != 0 => sx.wrapping_rem(sy) as u64,
            UMin => x.min(y),
            UMax => x.max(y),
            SMin => sx.min(sy) as u64,
            SMax => sx.max(sy) as u64,
            UMulHi => ((u128::from(x) * u128::from(y)) >> ty.bits()) as u64,
            Popcount => x.count_ones().into(),
            ZeroExtend | Truncate | Bitcast => x,
            SignExtend => sx as u64,
            FNeg => x ^ (1 << (ty.bits() - 1)),
            Select => args[if x != 0 { 1 } else { 2 }],
            ICmp(cc) => u64::from(match cc {
                IntCC::Equal => x == y,
                IntCC::NotEqual => x != y,
                IntCC::SignedLessThan => sx < sy,
                IntCC::SignedLessThanOrEqual => sx <= sy,
                IntCC::SignedGreaterThan => sx > sy,
                IntCC::SignedGreaterThanOrEqual => sx >= sy,
                IntCC::UnsignedLessThan => x < y,
                IntCC::UnsignedLessThanOrEqual => x <= y,
                IntCC::UnsignedGreaterThan => x > y,
                IntCC::UnsignedGreaterThanOrEqual => x >= y,
            }),
            _ => return None,
        })
    }
}
