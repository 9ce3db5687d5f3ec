//! C's types, which say more than the IR's: `void`, qualifiers and incomplete arrays.

mod names;
mod record;

use std::ops::Index;

use cranelift_entity::{PrimaryMap, entity_impl};
pub use names::{builtin_typedef, is_address_sized, numeric_type};
pub use record::{Layout, Member, Record, RecordId};
use refkern_ir::{ImageType, Scalar, Space};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TypeId(u32);
entity_impl!(TypeId);

/// A type without its qualifiers. An enum is its integer type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Void,
    Scalar(Scalar),
    /// `long long` or `__int128`. The IR has no such scalar, so it is no `Scalar` here either.
    Int128 {
        is_signed: bool,
    },
    Vector(Scalar, u8),
    /// `atomic_int` or one of its kin. As in clang, `atomic_flag` is `atomic_int`.
    Atomic(Scalar),
    /// The target always has an address space.
    Pointer(TypeId),
    /// The element's qualifiers are kept on the array.
    Array(TypeId, Option<u32>),
    Record(RecordId),
    Event,
    Image(ImageType),
    Sampler,
}

impl Kind {
    pub const BOOL: Kind = Kind::Scalar(Scalar::Bool);
    pub const INT: Kind = Kind::Scalar(Scalar::I32);
    pub const UINT: Kind = Kind::Scalar(Scalar::U32);
    pub const LONG: Kind = Kind::Scalar(Scalar::I64);
    pub const ULONG: Kind = Kind::Scalar(Scalar::U64);

    pub fn with_components(scalar: Scalar, components: u8) -> Kind {
        if components == 1 { Kind::Scalar(scalar) } else { Kind::Vector(scalar, components) }
    }

    /// The component type of a scalar or a vector.
    pub fn scalar(self) -> Option<Scalar> {
        match self {
            Kind::Scalar(scalar) | Kind::Vector(scalar, _) => Some(scalar),
            _ => None,
        }
    }

    pub fn components(self) -> u8 {
        if let Kind::Vector(_, components) = self { components } else { 1 }
    }

    pub fn with_scalar(self, scalar: Scalar) -> Kind {
        Kind::with_components(scalar, self.components())
    }

    /// Whether this is a scalar integer or `bool`.
    pub fn is_integer(self) -> bool {
        self.is_int128() || matches!(self, Kind::Scalar(scalar) if !scalar.is_float())
    }

    pub fn is_int128(self) -> bool {
        matches!(self, Kind::Int128 { .. })
    }

    /// Whether this is a signed integer, or a vector of those.
    pub fn is_signed(self) -> bool {
        self == Kind::Int128 { is_signed: true } || self.scalar().is_some_and(Scalar::is_signed)
    }

    /// Whether this is an integer or `bool`, or a vector of integers.
    pub fn has_integers(self) -> bool {
        self.is_int128() || self.scalar().is_some_and(|component| !component.is_float())
    }

    /// Whether this is a float, or a vector of those.
    pub fn has_floats(self) -> bool {
        self.scalar().is_some_and(Scalar::is_float)
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Kind::Vector(..))
    }

    pub fn is_pointer(self) -> bool {
        matches!(self, Kind::Pointer(_))
    }

    pub fn is_array(self) -> bool {
        matches!(self, Kind::Array(..))
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self, Kind::Array(..) | Kind::Record(_))
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Qualifiers {
    pub space: Option<Space>,
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
}

impl Qualifiers {
    pub fn space(self) -> Space {
        self.space.unwrap_or(Space::Private)
    }

    /// Both sets; where both name an address space, `other`'s.
    pub fn union(self, other: Qualifiers) -> Qualifiers {
        Qualifiers {
            space: other.space.or(self.space),
            is_const: self.is_const || other.is_const,
            is_volatile: self.is_volatile || other.is_volatile,
            is_restrict: self.is_restrict || other.is_restrict,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type {
    pub kind: Kind,
    pub qualifiers: Qualifiers,
    /// In place of the natural alignment: a typedef's `aligned`, or what packing leaves a member.
    pub align: Option<u32>,
}

impl From<Kind> for Type {
    fn from(kind: Kind) -> Type {
        Type { kind, qualifiers: Qualifiers::default(), align: None }
    }
}

impl Type {
    pub fn qualified(self, more: Qualifiers) -> Type {
        Type { qualifiers: self.qualifiers.union(more), ..self }
    }

    pub fn in_space(self, space: Space) -> Type {
        self.qualified(Qualifiers { space: Some(space), ..Qualifiers::default() })
    }

    pub fn space(self) -> Space {
        self.qualifiers.space()
    }
}

#[derive(Default)]
pub struct Types {
    interned: PrimaryMap<TypeId, Type>,
    ids: FxHashMap<Type, TypeId>,
    pub records: PrimaryMap<RecordId, Record>,
    /// Whether the language has the generic address space.
    pub has_generic: bool,
}

impl Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.interned[id]
    }
}

impl Types {
    fn intern(&mut self, ty: Type) -> TypeId {
        *self.ids.entry(ty).or_insert_with(|| self.interned.push(ty))
    }

    pub fn pointer_to(&mut self, target: Type) -> Kind {
        Kind::Pointer(self.intern(target.in_space(target.space())))
    }

    /// Where a pointer leads if its declaration names no address space.
    pub fn default_space(&self) -> Space {
        if self.has_generic { Space::Generic } else { Space::Private }
    }

    /// A pointer as the source declares it.
    pub fn declared_pointer(&mut self, target: Type) -> Kind {
        self.pointer_to(target.in_space(target.qualifiers.space.unwrap_or(self.default_space())))
    }

    pub fn array_of(&mut self, element: Type, len: Option<u32>) -> Type {
        let bare = self.intern(Type { qualifiers: Qualifiers::default(), ..element });
        Type::from(Kind::Array(bare, len)).qualified(element.qualifiers)
    }

    pub fn target(&self, pointer: Kind) -> Option<Type> {
        if let Kind::Pointer(id) = pointer { Some(self[id]) } else { None }
    }

    /// The type of an array's element or of a vector's component.
    pub fn element(&self, whole: Type) -> Option<Type> {
        let element = match whole.kind {
            Kind::Array(id, _) => self[id],
            Kind::Vector(scalar, _) => Kind::Scalar(scalar).into(),
            _ => return None,
        };
        Some(self.part(whole, element, 0))
    }

    /// What is left of a type under all its array dimensions.
    pub fn innermost(&self, mut kind: Kind) -> Kind {
        while let Kind::Array(element, _) = kind {
            kind = self[element].kind;
        }
        kind
    }

    /// Whether this takes no room, as an array of no elements or of unknown length does. The IR has
    /// no such types.
    pub fn is_empty(&self, kind: Kind) -> bool {
        self.size(kind).is_none_or(|size| size == 0)
    }

    /// The type of a part at `offset`, which has the whole's qualifiers and no more alignment than
    /// its place gives it.
    pub fn part(&self, whole: Type, part: Type, offset: u32) -> Type {
        let placed = 1 << (self.align(whole) | offset).trailing_zeros();
        let align = if placed < self.align(part) { Some(placed) } else { part.align };
        Type { align, ..part.qualified(whole.qualifiers) }
    }

    /// C's `sizeof`; `None` for an incomplete type.
    pub fn size(&self, kind: Kind) -> Option<u64> {
        match kind {
            Kind::Void => None,
            Kind::Array(id, len) => Some(self.size(self[id].kind)?.saturating_mul(len?.into())),
            Kind::Record(id) => self.records[id].layout.map(|layout| layout.size.into()),
            _ => Some(self.align(kind.into()).into()),
        }
    }

    pub fn align(&self, ty: Type) -> u32 {
        ty.align.unwrap_or_else(|| match ty.kind {
            Kind::Void => 1,
            Kind::Scalar(scalar) | Kind::Atomic(scalar) => scalar.size(),
            Kind::Vector(scalar, components) => {
                scalar.size() * u32::from(components).next_power_of_two()
            }
            Kind::Int128 { .. } => 16,
            Kind::Pointer(_) | Kind::Event | Kind::Image(_) | Kind::Sampler => 8,
            Kind::Array(id, _) => self.align(self[id]),
            Kind::Record(id) => self.records[id].layout.map_or(1, |layout| layout.align),
        })
    }

    /// How many pointers, arrays and records lie within one another here.
    pub fn depth(&self, kind: Kind) -> u32 {
        match kind {
            Kind::Pointer(id) | Kind::Array(id, _) => 1 + self.depth(self[id].kind),
            Kind::Record(id) => self.records[id].layout.map_or(0, |layout| layout.depth),
            _ => 0,
        }
    }

    /// C's compatibility, but for `const`, `volatile` and `restrict` at any level.
    pub fn are_compatible(&self, a: Kind, b: Kind) -> bool {
        match (a, b) {
            (Kind::Pointer(a), Kind::Pointer(b)) => {
                self[a].space() == self[b].space()
                    && self.are_compatible(self[a].kind, self[b].kind)
            }
            (Kind::Array(a, m), Kind::Array(b, n)) => {
                (m.is_none() || n.is_none() || m == n)
                    && self.are_compatible(self[a].kind, self[b].kind)
            }
            _ => a == b,
        }
    }
}
