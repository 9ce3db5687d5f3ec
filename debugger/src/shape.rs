//! A value's type, whether the IR or debug information describes it.

use std::sync::Arc;

use refkern_ir::{Scalar, SourceType, Type, Types};

#[derive(Clone)]
pub enum Ty {
    Ir(Type),
    Source(Arc<SourceType>),
    /// Some elements side by side.
    Slice(Box<Ty>, u64),
}

/// One level of a type.
pub enum Shape {
    Scalar(Scalar),
    Vector(Scalar, u8),
    Pointer(Ty),
    Array(Ty, u64),
    /// Each member's name, offset and type.
    Struct(Vec<(String, u64, Ty)>),
    Opaque(String),
}

impl Ty {
    pub fn shape(&self, types: &Types) -> Shape {
        let source = |ty: &Arc<SourceType>| Ty::Source(Arc::clone(ty));
        match self {
            Ty::Slice(element, len) => Shape::Array((**element).clone(), *len),
            Ty::Ir(ty) => match *ty {
                Type::Scalar(scalar) => Shape::Scalar(scalar),
                Type::Vector(scalar, components) => Shape::Vector(scalar, components),
                Type::Pointer(_, target) => Shape::Pointer(Ty::Ir(types[target])),
                Type::Array(element, len) => Shape::Array(Ty::Ir(types[element]), len.into()),
                Type::Struct(id) => {
                    let fields = types[id].fields.iter();
                    let member = |field: &refkern_ir::Field| {
                        (field.name.clone(), field.offset.into(), Ty::Ir(field.ty))
                    };
                    Shape::Struct(fields.map(member).collect())
                }
                Type::Event | Type::Image(_) | Type::Sampler => Shape::Opaque(types.describe(*ty)),
            },
            Ty::Source(ty) => match &**ty {
                SourceType::Scalar(scalar) => Shape::Scalar(*scalar),
                SourceType::Pointer(target) | SourceType::Reference(target) => {
                    Shape::Pointer(source(target))
                }
                SourceType::Array(element, len) => Shape::Array(source(element), (*len).into()),
                SourceType::Struct { members, .. } => Shape::Struct(
                    members.iter().map(|(name, at, ty)| (name.clone(), *at, source(ty))).collect(),
                ),
                SourceType::Unknown => Shape::Opaque("of an unknown type".to_owned()),
            },
        }
    }

    pub fn is_reference(&self) -> bool {
        matches!(self, Ty::Source(ty) if matches!(**ty, SourceType::Reference(_)))
    }

    pub fn size(&self, types: &Types) -> u64 {
        match self {
            Ty::Ir(ty) => types.size(*ty),
            Ty::Source(ty) => ty.size(),
            Ty::Slice(element, len) => element.size(types).saturating_mul(*len),
        }
    }

    /// The member with this name, which may be one of a base class or of an anonymous member.
    pub fn member(&self, types: &Types, name: &str) -> Option<(u64, Ty)> {
        let Shape::Struct(members) = self.shape(types) else { return None };
        let own =
            members.iter().find(|member| member.0 == name).map(|(_, at, ty)| (*at, ty.clone()));
        own.or_else(|| {
            let mut unnamed = members.iter().filter(|member| member.0.is_empty());
            unnamed
                .find_map(|(_, at, ty)| ty.member(types, name).map(|(inner, ty)| (at + inner, ty)))
        })
    }

    /// What `[]` goes through in a C++ class: its only pointer, as in an accessor, or else its only
    /// array, as in an `id`.
    pub fn indexed_member(&self, types: &Types) -> Option<(u64, Ty)> {
        const MOST_MEMBERS: usize = 256;
        let (mut pending, mut pointers, mut arrays) = (vec![(0, self.clone())], vec![], vec![]);
        for _ in 0..MOST_MEMBERS {
            let Some((at, ty)) = pending.pop() else { break };
            match ty.shape(types) {
                Shape::Pointer(_) => pointers.push((at, ty)),
                Shape::Array(..) => arrays.push((at, ty)),
                Shape::Struct(members) => {
                    pending.extend(members.into_iter().map(|(_, inner, ty)| (at + inner, ty)));
                }
                _ => {}
            }
        }
        let mut found = if pointers.is_empty() { arrays } else { pointers };
        let is_one = found.len() == 1 && pending.is_empty() && matches!(self, Ty::Source(_));
        found.pop().filter(|_| is_one)
    }
}
