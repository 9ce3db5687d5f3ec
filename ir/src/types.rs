//! Types and their layout in memory.

use std::ops::Index;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::{ImageType, Scalar};

/// An address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Space {
    /// One work-item's own.
    Private,
    /// Shared by a work-group.
    Local,
    /// Shared by all, and with the host.
    Global,
    /// Like global, and read-only.
    Constant,
    /// For pointers only: any of private, local and global.
    Generic,
}

impl Space {
    /// Every address space.
    pub const ALL: [Space; 5] =
        [Space::Private, Space::Local, Space::Global, Space::Constant, Space::Generic];

    /// Whether a pointer into this space may lead to an object that lies in `space`. Code that has
    /// the object asks that for its space instead.
    pub fn may_be(self, space: Space) -> bool {
        match self {
            Space::Private | Space::Local => self == space,
            // One allocation can be given as either.
            Space::Global | Space::Constant => matches!(space, Space::Global | Space::Constant),
            Space::Generic => true,
        }
    }

    /// The name in IR text and in OpenCL C.
    pub fn name(self) -> &'static str {
        ["private", "local", "global", "constant", "generic"][self as usize]
    }
}

/// A type that another type refers to; [`Types`] resolves it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(u32);
entity_impl!(TypeId, "type");

/// Names a [`Struct`] in [`Types`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StructId(u32);
entity_impl!(StructId, "struct");

/// The type of a value, a variable or a place in memory. Equal types compare equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// One number or truth value.
    Scalar(Scalar),
    /// 2, 3, 4, 8 or 16 numbers, never `bool`. Three components take the room of four.
    Vector(Scalar, u8),
    /// An address, with the object that it was derived from. C's `void *` points to `u8`.
    Pointer(Space, TypeId),
    /// At least one element.
    Array(TypeId, u32),
    /// A struct or a union.
    Struct(StructId),
    /// Stands for pending asynchronous copies; zero stands for none. Eight bytes in memory.
    Event,
    /// Stands for one of the kernel's image arguments. Eight bytes in memory.
    Image(ImageType),
    /// A [`Sampler`](crate::Sampler). Eight bytes in memory.
    Sampler,
}

#[allow(missing_docs)]
impl Type {
    pub const BOOL: Type = Type::Scalar(Scalar::Bool);
    pub const I8: Type = Type::Scalar(Scalar::I8);
    pub const U8: Type = Type::Scalar(Scalar::U8);
    pub const I16: Type = Type::Scalar(Scalar::I16);
    pub const U16: Type = Type::Scalar(Scalar::U16);
    pub const I32: Type = Type::Scalar(Scalar::I32);
    pub const U32: Type = Type::Scalar(Scalar::U32);
    pub const I64: Type = Type::Scalar(Scalar::I64);
    pub const U64: Type = Type::Scalar(Scalar::U64);
    pub const F16: Type = Type::Scalar(Scalar::F16);
    pub const F32: Type = Type::Scalar(Scalar::F32);
    pub const F64: Type = Type::Scalar(Scalar::F64);
}

impl Type {
    /// The component counts that a vector may have.
    pub const VECTOR_COMPONENTS: [u8; 5] = [2, 3, 4, 8, 16];

    /// A scalar for one component, otherwise a vector.
    pub fn with_components(scalar: Scalar, components: u8) -> Type {
        if components == 1 { Type::Scalar(scalar) } else { Type::Vector(scalar, components) }
    }

    /// The component type of a scalar or a vector.
    pub fn scalar(self) -> Option<Scalar> {
        match self {
            Type::Scalar(scalar) | Type::Vector(scalar, _) => Some(scalar),
            _ => None,
        }
    }

    /// A vector's component count; 1 for every other type.
    pub fn components(self) -> u8 {
        if let Type::Vector(_, components) = self { components } else { 1 }
    }

    /// As many components as `self` has, of another scalar.
    pub fn with_scalar(self, scalar: Scalar) -> Type {
        Type::with_components(scalar, self.components())
    }

    /// Whether this is an event, an image or a sampler, whose bytes mean nothing to a kernel.
    pub fn is_opaque(self) -> bool {
        matches!(self, Type::Event | Type::Image(_) | Type::Sampler)
    }

    /// Whether this is an array, a struct or a union. Such a value is all of its bytes, padding
    /// too.
    pub fn is_aggregate(self) -> bool {
        matches!(self, Type::Array(..) | Type::Struct(_))
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Type {
        Type::Scalar(scalar)
    }
}

/// A member of a struct or a union.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Field {
    /// For people; it may be empty or repeated.
    pub name: String,
    /// The member's type.
    pub ty: Type,
    /// Bytes from the start of the struct; it need not be aligned.
    pub offset: u32,
}

impl Field {
    /// A member at a byte offset.
    pub fn new(name: impl Into<String>, ty: Type, offset: u32) -> Field {
        Field { name: name.into(), ty, offset }
    }
}

/// A struct or a union, with its layout. One that is only declared has no fields and size 0.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Struct {
    /// For people; it may be empty or repeated.
    pub name: String,
    /// A union's fields all start at 0; a struct's come in order and do not overlap.
    pub is_union: bool,
    /// The members.
    pub fields: Vec<Field>,
    /// Bytes, a multiple of `align`.
    pub size: u32,
    /// A power of two.
    pub align: u32,
}

/// The types of one module.
#[derive(Clone, Debug, Default)]
pub struct Types {
    interned: PrimaryMap<TypeId, Type>,
    ids: FxHashMap<Type, TypeId>,
    /// The structs and unions.
    pub structs: PrimaryMap<StructId, Struct>,
}

impl Types {
    /// The id by which pointers and arrays refer to `ty`.
    pub fn intern(&mut self, ty: Type) -> TypeId {
        *self.ids.entry(ty).or_insert_with(|| self.interned.push(ty))
    }

    pub(crate) fn interned(&self) -> &PrimaryMap<TypeId, Type> {
        &self.interned
    }

    /// A pointer to `pointee` in `space`.
    pub fn pointer(&mut self, space: Space, pointee: impl Into<Type>) -> Type {
        Type::Pointer(space, self.intern(pointee.into()))
    }

    /// An array of `len` elements.
    pub fn array(&mut self, element: impl Into<Type>, len: u32) -> Type {
        Type::Array(self.intern(element.into()), len)
    }

    /// Declares a struct or a union with no fields yet, so that its fields can point to it.
    pub fn declare_struct(&mut self, name: impl Into<String>, is_union: bool) -> StructId {
        self.structs.push(Struct { name: name.into(), is_union, fields: vec![], size: 0, align: 1 })
    }

    /// A new struct, laid out as C does by default.
    pub fn natural_struct(&mut self, name: &str, fields: &[(&str, Type)]) -> Type {
        let id = self.declare_struct(name, false);
        self.lay_out(id, fields);
        Type::Struct(id)
    }

    /// Gives a declared struct or union its fields, laid out as C does by default.
    pub fn lay_out(&mut self, id: StructId, fields: &[(&str, Type)]) {
        let Some(mut laid) = self.structs.get(id).cloned() else { return };
        let clamp = |bytes: u64| u32::try_from(bytes).unwrap_or(u32::MAX);
        for &(name, ty) in fields {
            let align = self.align(ty);
            let after = u64::from(laid.size).next_multiple_of(align.into());
            let offset = if laid.is_union { 0 } else { after };
            laid.fields.push(Field::new(name, ty, clamp(offset)));
            laid.size = laid.size.max(clamp(offset.saturating_add(self.size(ty))));
            laid.align = laid.align.max(align);
        }
        laid.size = clamp(u64::from(laid.size).next_multiple_of(laid.align.max(1).into()));
        self.structs[id] = laid;
    }

    /// The space and the target of a pointer type.
    pub fn pointee(&self, ty: Type) -> Option<(Space, Type)> {
        match ty {
            Type::Pointer(space, id) => Some((space, *self.interned.get(id)?)),
            _ => None,
        }
    }

    /// The element of an array, or the component of a vector.
    pub fn element(&self, ty: Type) -> Option<Type> {
        match ty {
            Type::Array(id, _) => self.interned.get(id).copied(),
            Type::Vector(scalar, _) => Some(scalar.into()),
            _ => None,
        }
    }

    /// A member of a struct or a union.
    pub fn field(&self, ty: Type, index: u32) -> Option<&Field> {
        let Type::Struct(id) = ty else { return None };
        self.structs.get(id)?.fields.get(index as usize)
    }

    /// What is left of `ty` under all its array dimensions, and how many of those it holds.
    fn innermost(&self, mut ty: Type) -> (Type, u64) {
        let mut count = 1u64;
        // Bounded, since an id from another module can close a cycle.
        for _ in 0..self.interned.len() {
            let (Type::Array(_, len), Some(element)) = (ty, self.element(ty)) else { break };
            (ty, count) = (element, count.saturating_mul(len.into()));
        }
        (ty, count)
    }

    /// C's `sizeof`.
    pub fn size(&self, ty: Type) -> u64 {
        let (inner, count) = self.innermost(ty);
        let each = match inner {
            Type::Struct(id) => self.structs.get(id).map_or(0, |s| s.size),
            other => self.align(other),
        };
        count.saturating_mul(each.into())
    }

    /// The bytes that a load or a store touches: the size, less the fourth component of a 3-vector.
    pub fn access_size(&self, ty: Type) -> u64 {
        match ty {
            Type::Vector(scalar, components) => u64::from(scalar.size()) * u64::from(components),
            _ => self.size(ty),
        }
    }

    /// C's `_Alignof`.
    pub fn align(&self, ty: Type) -> u32 {
        match self.innermost(ty).0 {
            Type::Scalar(scalar) => scalar.size(),
            Type::Vector(scalar, components) => {
                scalar.size() * u32::from(components).next_power_of_two()
            }
            Type::Struct(id) => self.structs.get(id).map_or(1, |s| s.align.max(1)),
            Type::Pointer(..) | Type::Array(..) | Type::Event | Type::Image(_) | Type::Sampler => 8,
        }
    }

    /// The type as messages show it.
    pub fn describe(&self, ty: Type) -> String {
        let inner = |id: TypeId| match self.interned.get(id) {
            // A part is interned before its whole, unless the id is another module's.
            Some(&part) if self.ids.get(&ty).is_none_or(|&whole| id < whole) => {
                crate::with_stack(|| self.describe(part))
            }
            _ => "?".to_owned(),
        };
        match ty {
            Type::Scalar(scalar) => scalar.to_string(),
            Type::Vector(scalar, components) => format!("{scalar}x{components}"),
            Type::Pointer(space, id) => format!("*{} {}", space.name(), inner(id)),
            Type::Array(id, len) => format!("[{}; {len}]", inner(id)),
            Type::Struct(id) => self.structs.get(id).map_or("?", |s| &s.name).to_owned(),
            Type::Event => "event".to_owned(),
            Type::Image(image) => image.to_string(),
            Type::Sampler => "sampler".to_owned(),
        }
    }
}

impl Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.interned[id]
    }
}

impl Index<StructId> for Types {
    type Output = Struct;

    fn index(&self, id: StructId) -> &Struct {
        &self.structs[id]
    }
}
