//! Addresses, loads and stores.

use refkern_ir::{Access, Scalar, Space, Type, Value};
use spirv::{MemoryAccess, Op, OpenclStd100Op as Std};

use super::{Body, Id};
use crate::spirv::types::storage_class;

impl Body<'_, '_> {
    pub(super) fn target(&self, pointer: Type) -> (Space, Type) {
        self.w.module.types.pointee(pointer).expect("the pointer is verified")
    }

    pub(super) fn offset(&mut self, pointer: Id, index: Value, ty: Type) -> Id {
        let index =
            self.convert(self.get(index), self.type_of(index), Type::U64, Default::default());
        self.value(Op::PtrAccessChain, ty, &[pointer, index])
    }

    pub(super) fn field(&mut self, pointer: Value, field: u32, ty: Type) -> Id {
        let (start, (space, whole)) = (self.get(pointer), self.target(self.type_of(pointer)));
        let Type::Struct(id) = whole else { unreachable!("the field is verified") };
        let members = self.w.layout(id).members;
        let Some(index) = members.iter().position(|member| member.field == Some(field)) else {
            return self.bitcast(start, self.type_of(pointer), ty);
        };
        let member = self.w.member(members[index]);
        let (declared, index) = (self.w.pointer_to(space, member), self.w.word(index as u32));
        let address = self.raw(Op::AccessChain, declared, &[start, index]);
        if declared == self.w.ty(ty) { address } else { self.value(Op::Bitcast, ty, &[address]) }
    }

    pub(super) fn cast_space(&mut self, pointer: Value, ty: Type, or_null: bool) -> Id {
        match (self.target(ty).0, self.get(pointer)) {
            (Space::Generic, pointer) => self.value(Op::PtrCastToGeneric, ty, &[pointer]),
            (space, pointer) if or_null => {
                self.value(Op::GenericCastToPtrExplicit, ty, &[pointer, storage_class(space)])
            }
            (_, pointer) => self.value(Op::GenericCastToPtr, ty, &[pointer]),
        }
    }

    fn operands(&self, ty: Type, access: Access) -> [u32; 2] {
        let volatile = if access.volatile { MemoryAccess::VOLATILE } else { MemoryAccess::NONE };
        let align = access.align.unwrap_or(self.w.module.types.align(ty));
        [(MemoryAccess::ALIGNED | volatile).bits(), align]
    }

    fn copy(&mut self, to: Id, from: Id, ty: Type, access: Access) {
        let [flags, align] = self.operands(ty, access);
        let size = self.w.number(Type::U64, self.w.module.types.size(ty));
        self.code.add(Op::CopyMemorySized, &[to, from, size, flags, align]);
    }

    pub(super) fn load(&mut self, from: Id, ty: Type, access: Access) -> Id {
        if ty.is_aggregate() {
            let room = self.room(ty, 1);
            self.copy(room, from, ty, access);
            return room;
        }
        let ([flags, align], stored) = (self.operands(ty, access), self.w.stored(ty));
        let value = self.raw(Op::Load, stored, &[from, flags, align]);
        if ty == Type::BOOL { self.convert(value, Type::U8, ty, Default::default()) } else { value }
    }

    pub(super) fn store(&mut self, to: Id, mut value: Id, ty: Type, access: Access) {
        if ty.is_aggregate() {
            return self.copy(to, value, ty, access);
        }
        if ty == Type::BOOL {
            value = self.convert(value, ty, Type::U8, Default::default());
        }
        let [flags, align] = self.operands(ty, access);
        self.code.add(Op::Store, &[to, value, flags, align]);
    }

    /// The operands that place a `vload` or a `vstore`, if the access is one.
    fn by_components(&mut self, pointer: Value, access: Access) -> Option<[Id; 2]> {
        let (space, Type::Vector(scalar, _)) = self.target(self.type_of(pointer)) else {
            return None;
        };
        if access.align != Some(scalar.size()) || access.volatile {
            return None;
        }
        let scalar = if scalar == Scalar::F16 && !self.w.has_half { Scalar::U16 } else { scalar };
        let ty = self.w.pointer(space, scalar.into());
        Some([self.w.number(Type::U64, 0), self.raw(Op::Bitcast, ty, &[self.get(pointer)])])
    }

    pub(super) fn load_through(&mut self, pointer: Value, ty: Type, access: Access) -> Id {
        match self.by_components(pointer, access) {
            Some([zero, start]) => {
                self.library(Std::vloadn, Some(ty), &[zero, start, ty.components().into()])
            }
            None => self.load(self.get(pointer), ty, access),
        }
    }

    pub(super) fn store_through(&mut self, pointer: Value, value: Value, access: Access) {
        match self.by_components(pointer, access) {
            Some([zero, start]) => {
                _ = self.library(Std::vstoren, None, &[self.get(value), zero, start])
            }
            None => self.store(self.get(pointer), self.get(value), self.type_of(value), access),
        }
    }
}
