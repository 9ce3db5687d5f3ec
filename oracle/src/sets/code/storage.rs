//! Giving out registers and objects.

use refkern_ir::{GlobalId, Scalar, Space, Type, Value, VariableId};
use smallvec::smallvec;

use super::{
    Address, Home, Object, Reg, Step,
    lower::{Frame, Lowering, Owner, Regs},
};
use crate::sets::value::{ObjectId, Pointer, Set};

impl<'a> Lowering<'a> {
    pub(super) fn constant(&mut self, set: Set) -> Reg {
        let next = self.constants.len() as Reg;
        *self.constants.entry(set).or_insert(next)
    }

    pub(super) fn number(&mut self, scalar: Scalar, bits: u64) -> Reg {
        self.constant(Set::exactly(scalar, bits).seen_as(scalar))
    }

    pub(super) fn is_variable(&self, reg: Reg) -> bool {
        self.variables.contains(&reg)
    }

    pub(super) fn fresh(&mut self, count: u8) -> Regs {
        self.height += Reg::from(count);
        self.most_registers = self.most_registers.max(self.height);
        (self.height - Reg::from(count)..self.height).collect()
    }

    /// New registers for a value of this type, each set by a step that is given its component.
    pub(super) fn each_component(&mut self, ty: Type, step: impl Fn(Reg, usize) -> Step) -> Regs {
        let regs = self.fresh(ty.components());
        for (component, &to) in regs.iter().enumerate() {
            self.emit(step(to, component));
        }
        regs
    }

    pub(super) fn room_for(&mut self, frame: &Frame<'a>, value: Value) -> Regs {
        match frame.function.type_of(value) {
            ty if ty.is_aggregate() => {
                let object = self.value_object(frame, value);
                smallvec![self.constant(Pointer::to(object, 0).into())]
            }
            ty => self.fresh(ty.components()),
        }
    }

    pub(super) fn value_object(&mut self, frame: &Frame<'a>, value: Value) -> ObjectId {
        self.object(Owner::Value(frame.id, value), Space::Private, frame.function.type_of(value), 1)
    }

    pub(super) fn variable_object(&mut self, frame: &Frame<'a>, id: VariableId) -> ObjectId {
        let variable = &frame.function.variables[id];
        self.object(Owner::Variable(frame.id, id), variable.space, variable.ty, variable.align)
    }

    pub(super) fn variable_address(&mut self, frame: &Frame<'a>, id: VariableId) -> Address {
        let object = self.variable_object(frame, id);
        let pointer = self.constant(Pointer::to(object, 0).into());
        Address { pointer, offset: 0, space: frame.function.variables[id].space }
    }

    pub(super) fn global_address(&mut self, id: GlobalId) -> Reg {
        self.constant(Pointer::to(self.owners[&Owner::Global(id)], 0).into())
    }

    pub(super) fn address(&self, frame: &Frame<'a>, pointer: Value) -> Address {
        let space = self.target(frame.function.type_of(pointer)).0;
        Address { pointer: frame.values[pointer][0], offset: 0, space }
    }

    pub(super) fn target(&self, pointer: Type) -> (Space, Type) {
        self.module.types.pointee(pointer).expect("the pointer is verified")
    }

    fn object(&mut self, owner: Owner, space: Space, ty: Type, align: u32) -> ObjectId {
        if let Some(&object) = self.owners.get(&owner) {
            return object;
        }
        let types = &self.module.types;
        let object = self.add_variable(space, types.size(ty), types.align(ty).max(align).into());
        self.code.objects[object as usize].is_temporary = matches!(owner, Owner::Value(..));
        self.owners.insert(owner, object);
        object
    }

    pub(super) fn add_variable(&mut self, space: Space, size: u64, align: u64) -> ObjectId {
        let take = |count: &mut usize| std::mem::replace(count, *count + 1);
        let home = match space {
            Space::Local => Home::Local(take(&mut self.code.local_count)),
            _ => Home::Private(take(&mut self.code.private_count)),
        };
        self.add_object(size, align, home)
    }

    pub(super) fn add_object(&mut self, size: u64, align: u64, home: Home) -> ObjectId {
        let (is_temporary, is_read_write_image) = (false, false);
        self.code.objects.push(Object { size, align, home, is_temporary, is_read_write_image });
        self.code.objects.len() as ObjectId - 1
    }
}
