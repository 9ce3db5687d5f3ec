//! The typing rules of ops.

use crate::{Op, Scalar, Type};

/// The types that `T` may stand for in an op's signature: scalars and their vectors, unless said.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// The signature has no `T`.
    Fixed,
    /// Integers and floats.
    Number,
    /// Integers.
    Int,
    /// Signed integers.
    Signed,
    /// 32-bit integers.
    Int32,
    /// Integers of up to 32 bits.
    NarrowInt,
    /// Four 8-bit integers.
    Bytes4,
    /// Four `i8`.
    SignedBytes4,
    /// Unsigned integers of the size of a float.
    FloatBits,
    /// Integers and `bool`.
    Bits,
    /// Floats.
    Float,
    /// `f32`.
    Single,
    /// Floats, of up to four components.
    Point,
    /// `f32`, of up to four components.
    SinglePoint,
    /// Floats, of three or four components.
    Point3,
    /// Numbers, `bool` and pointers.
    Comparable,
    /// Pointers.
    Pointer,
    /// Anything but arrays, structs and unions.
    Plain,
}

impl Class {
    /// Whether `T` may be `ty`.
    pub fn contains(self, ty: Type) -> bool {
        let is_pointer = matches!(ty, Type::Pointer(..));
        let component = |test: fn(Scalar) -> bool| ty.scalar().is_some_and(test);
        match self {
            Class::Fixed => false,
            Class::Number => component(|s| s != Scalar::Bool),
            Class::Int => component(Scalar::is_int),
            Class::Signed => component(Scalar::is_signed),
            Class::Int32 => component(|s| s.is_int() && s.size() == 4),
            Class::NarrowInt => component(|s| s.is_int() && s.size() < 8),
            Class::Bytes4 => matches!(ty, Type::Vector(Scalar::I8 | Scalar::U8, 4)),
            Class::SignedBytes4 => ty == Type::Vector(Scalar::I8, 4),
            Class::FloatBits => component(|s| matches!(s, Scalar::U16 | Scalar::U32 | Scalar::U64)),
            Class::Bits => component(|s| !s.is_float()),
            Class::Float => component(Scalar::is_float),
            Class::Single => component(|s| s == Scalar::F32),
            Class::Point => Class::Float.contains(ty) && ty.components() <= 4,
            Class::SinglePoint => Class::Single.contains(ty) && ty.components() <= 4,
            Class::Point3 => Class::Point.contains(ty) && ty.components() >= 3,
            Class::Comparable => is_pointer || ty.scalar().is_some(),
            Class::Pointer => is_pointer,
            Class::Plain => !ty.is_aggregate(),
        }
    }
}

/// An operand's or a result's type, in terms of the op's `T`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// `T` itself.
    T,
    /// One component of `T`.
    Component,
    /// `bool`; but for a vector `T`, signed components of its component size that are -1 or 0.
    Truth,
    /// As many `i32` as `T` has components.
    Ints,
    /// `T`'s components as signed integers of the same size.
    Signed,
    /// `T`'s components as unsigned integers of the same size.
    Unsigned,
    /// `T`'s components as floats of the same size.
    Floats,
    /// `T`'s components at twice the size.
    Wide,
    /// One 32-bit integer, signed if `T` is.
    Word,
    /// `bool`.
    Bool,
    /// `u32`.
    U32,
    /// `i64`.
    I64,
    /// `u64`.
    U64,
}

impl Shape {
    /// The type that this stands for when `T` is `t`.
    pub fn resolve(self, t: Type) -> Option<Type> {
        Some(match self {
            Shape::T => t,
            Shape::Component => t.scalar()?.into(),
            Shape::Truth if t.components() == 1 => Type::BOOL,
            Shape::Truth | Shape::Signed => t.with_scalar(t.scalar()?.signed()),
            Shape::Ints => t.with_scalar(Scalar::I32),
            Shape::Unsigned => t.with_scalar(t.scalar()?.unsigned()),
            Shape::Floats => t.with_scalar(Scalar::float(t.scalar()?.size())?),
            Shape::Wide => {
                let component = t.scalar()?;
                t.with_scalar(Scalar::int(component.size() * 2, component.is_signed())?)
            }
            Shape::Word => Scalar::int(4, t.scalar()?.is_signed())?.into(),
            Shape::Bool => Type::BOOL,
            Shape::U32 => Type::U32,
            Shape::I64 => Type::I64,
            Shape::U64 => Type::U64,
        })
    }
}

impl Op {
    /// The type that `T` stands for with these operands.
    pub fn generic_type(self, operands: &[Type]) -> Option<Type> {
        let position = self.info().operands.iter().position(|&shape| shape == Shape::T)?;
        operands.get(position).copied()
    }

    /// The result's type, or `None` if the op does not take these operands.
    pub fn result_type(self, operands: &[Type]) -> Option<Type> {
        let info = self.info();
        let t = match info.class {
            Class::Fixed => Type::U64,
            class => self.generic_type(operands).filter(|&t| class.contains(t))?,
        };
        let expected = info.operands.iter().map(|shape| shape.resolve(t));
        expected.eq(operands.iter().copied().map(Some)).then(|| info.result.resolve(t))?
    }
}
