//! The scalar types.

use std::fmt;

/// A number or a truth value. Its *bits* are its bytes in memory, zero-extended to a `u64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Scalar {
    /// 0 or 1. It takes one byte in memory, and any byte but 0 loads as 1.
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    F32,
    F64,
}

impl Scalar {
    /// Every scalar type.
    pub const ALL: [Scalar; 12] = {
        use Scalar::*;
        [Bool, I8, U8, I16, U16, I32, U32, I64, U64, F16, F32, F64]
    };

    /// The name in IR text.
    pub fn name(self) -> &'static str {
        ["bool", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "f32", "f64"]
            [self as usize]
    }

    /// The name in OpenCL C.
    pub fn opencl_name(self) -> &'static str {
        [
            "bool", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half",
            "float", "double",
        ][self as usize]
    }

    /// Bytes in memory.
    pub fn size(self) -> u32 {
        use Scalar::*;
        match self {
            Bool | I8 | U8 => 1,
            I16 | U16 | F16 => 2,
            I32 | U32 | F32 => 4,
            I64 | U64 | F64 => 8,
        }
    }

    /// Bits in memory.
    pub fn bits(self) -> u32 {
        self.size() * 8
    }

    /// The bits that a value of this type may have set.
    pub fn mask(self) -> u64 {
        if self == Scalar::Bool { 1 } else { u64::MAX >> (64 - self.bits()) }
    }

    /// `bits` read as a two's complement number of this width.
    pub fn sign_extend(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        (bits << unused) as i64 >> unused
    }

    /// Whether this is `f16`, `f32` or `f64`.
    pub fn is_float(self) -> bool {
        matches!(self, Scalar::F16 | Scalar::F32 | Scalar::F64)
    }

    /// Whether this is a signed or unsigned integer; `bool` is neither.
    pub fn is_int(self) -> bool {
        !self.is_float() && self != Scalar::Bool
    }

    /// Whether this is a signed integer.
    pub fn is_signed(self) -> bool {
        matches!(self, Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64)
    }

    /// The integer of `size` bytes.
    pub fn int(size: u32, signed: bool) -> Option<Scalar> {
        Self::ALL.into_iter().find(|s| s.is_int() && s.size() == size && s.is_signed() == signed)
    }

    /// The float of `size` bytes.
    pub fn float(size: u32) -> Option<Scalar> {
        Self::ALL.into_iter().find(|s| s.is_float() && s.size() == size)
    }

    /// The signed integer of the same size.
    pub fn signed(self) -> Scalar {
        Self::int(self.size(), true).unwrap_or(self)
    }

    /// The unsigned integer of the same size.
    pub fn unsigned(self) -> Scalar {
        Self::int(self.size(), false).unwrap_or(self)
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
