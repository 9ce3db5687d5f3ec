//! Values, and all that can be done with one; the rest of the interpreter only moves them about.
//! A [`Datum`] is a value's bits, and a [`Shadowed`] adds which of those are undefined.

pub(super) mod faults;
mod parcel;
mod pointer;
pub(super) mod primitive;
mod shadowed;

use refkern_ir::{Conversion, Op, Scalar, Shape, Type};
use smallvec::SmallVec;

pub(super) use self::{
    parcel::{Cause, Misfit, Parcel},
    pointer::Pointer,
    shadowed::Shadowed,
};
use super::objects::ObjectId;

/// A value's bytes in memory.
pub(super) type Bytes = SmallVec<[u8; 16]>;

/// What an IR value or a variable holds. Its type is the IR's to know.
#[derive(Clone, Default)]
pub(super) enum Datum {
    /// Not defined yet; verified code never reads it.
    #[default]
    Unset,
    /// The bits of a scalar or an event.
    Scalar(u64),
    /// The bits of each component.
    Vector(Vec<u64>),
    /// A pointer, or the number that one was cast to.
    Pointer(Pointer),
    /// An array, a struct or a union, which keeps its own shadow.
    Aggregate(Box<Parcel>),
}

impl From<Pointer> for Datum {
    fn from(pointer: Pointer) -> Datum {
        Datum::Pointer(pointer)
    }
}

/// One component makes a scalar.
impl FromIterator<u64> for Datum {
    fn from_iter<I: IntoIterator<Item = u64>>(components: I) -> Datum {
        let mut components = components.into_iter();
        match (components.next(), components.next()) {
            (Some(only), None) => Datum::Scalar(only),
            (first, second) => {
                Datum::Vector(first.into_iter().chain(second).chain(components).collect())
            }
        }
    }
}

/// Making values, and looking into them.
impl Datum {
    pub fn scalar(bits: u64) -> Datum {
        Datum::Scalar(bits)
    }

    /// Reads the bytes of a number, a vector or an event, or the address of a pointer.
    pub fn decode(ty: Type, bytes: &[u8]) -> Datum {
        if ty == Type::BOOL {
            return Datum::Scalar((bytes[0] != 0).into());
        }
        let components = bytes.chunks_exact(component_type(ty).size() as usize);
        components.take(ty.components().into()).map(primitive::little_endian).collect()
    }

    /// The bytes that a store of anything but an aggregate writes.
    pub fn encode(&self, ty: Type) -> Bytes {
        let size = component_type(ty).size() as usize;
        self.components()
            .iter()
            .flat_map(|component| component.to_le_bytes().into_iter().take(size))
            .collect()
    }

    /// A pointer has one component, its address.
    pub fn components(&self) -> &[u64] {
        match self {
            Datum::Scalar(bits) | Datum::Pointer(Pointer { address: bits, .. }) => {
                std::slice::from_ref(bits)
            }
            Datum::Vector(components) => components,
            Datum::Unset | Datum::Aggregate(_) => unreachable!("the operand is verified"),
        }
    }

    pub fn bits(&self) -> u64 {
        self.components()[0]
    }

    pub fn is_true(&self) -> bool {
        self.bits() != 0
    }

    /// An integer, extended to 64 bits as its type says.
    pub fn index(&self, ty: Type) -> u64 {
        primitive::integer(component_type(ty), self.bits()) as u64
    }

    pub fn pointer(&self) -> Pointer {
        let Datum::Pointer(pointer) = self else { unreachable!("the pointer is verified") };
        *pointer
    }

    /// The components that `printf` is given.
    pub fn printed(&self) -> Vec<u64> {
        self.components().to_vec()
    }
}

/// Computing.
impl Datum {
    /// A primitive or library op that works component by component. `ty` is the first operand's
    /// type.
    pub fn apply(op: Op, ty: Type, operands: &[&Datum], result: Type) -> Datum {
        let truth = component_type(result).mask();
        let is_comparison = op.info().result == Shape::Truth;
        let component = |at: usize| {
            let bits: SmallVec<[u64; 3]> =
                operands.iter().map(|datum| datum.components()[at]).collect();
            if is_comparison {
                truth * u64::from(primitive::compare(op, component_type(ty), bits[0], bits[1]))
            } else {
                primitive::apply(op, component_type(ty), &bits)
            }
        };
        (0..ty.components().into()).map(component).collect()
    }

    pub fn convert(&self, from: Type, to: Type, conversion: Conversion) -> Datum {
        let (from, to) = (component_type(from), component_type(to));
        self.components()
            .iter()
            .map(|&bits| refkern_math::convert(from, to, conversion, bits))
            .collect()
    }
}

/// Rearranging components.
impl Datum {
    pub fn splat(&self, components: u8) -> Datum {
        Datum::Vector(vec![self.bits(); components.into()])
    }

    pub fn compose<'a>(parts: impl Iterator<Item = &'a Datum>) -> Datum {
        parts.flat_map(Datum::components).copied().collect()
    }

    pub fn swizzle(&self, components: &[u8]) -> Datum {
        components.iter().map(|&at| self.components()[usize::from(at)]).collect()
    }

    pub fn insert(&self, places: &[u8], part: &Datum) -> Datum {
        let mut components = self.components().to_vec();
        places
            .iter()
            .zip(part.components())
            .for_each(|(&at, &component)| components[usize::from(at)] = component);
        Datum::Vector(components)
    }

    pub fn shuffle(&self, mask: &Datum) -> Datum {
        let components = self.components();
        mask.components().iter().map(|&at| components[at as usize % components.len()]).collect()
    }
}

/// Pointers and events count as `u64`.
fn component_type(ty: Type) -> Scalar {
    ty.scalar().unwrap_or(Scalar::U64)
}
