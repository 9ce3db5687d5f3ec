//! The variables that lie outside functions, and their initial values.

use cranelift_entity::EntityRef;
use refkern_ir::{FunctionId, GlobalId, Space, Type, VariableId, with_stack};
use spirv::{BuiltIn, Capability, Decoration, LinkageType, Op, StorageClass};

use super::{
    Result, SpirvError, Writer,
    binary::{Id, text},
    types::storage_class,
};

/// An initial value's bytes, and the same with each global's number and 1 above this bit of its
/// address.
#[derive(Clone, Copy)]
struct Bytes<'a> {
    plain: &'a [u8],
    marked: &'a [u8],
}

const MARK_BIT: u32 = 40;

impl<'a> Bytes<'a> {
    fn part(self, start: u64, len: u64) -> Bytes<'a> {
        let [plain, marked] =
            [self.plain, self.marked].map(|all| &all[start as usize..][..len as usize]);
        Bytes { plain, marked }
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

impl Writer<'_> {
    fn variable(&mut self, space: Space, ty: Id, align: u32, initial: Option<Id>) -> Id {
        let pointer = self.pointer_to(space, ty);
        let operands = [&[storage_class(space)], initial.as_slice()].concat();
        let id = self.binary.declare_new(Op::Variable, Some(pointer), &operands);
        self.binary.decorate(id, Decoration::Alignment, &[align]);
        if space == Space::Constant {
            self.binary.decorate(id, Decoration::Constant, &[]);
        }
        id
    }

    pub fn local(&mut self, function: FunctionId, variable: VariableId) -> Id {
        if let Some(&id) = self.locals.get(&(function, variable)) {
            return id;
        }
        let own = &self.module.functions[function].variables[variable];
        let (ty, align) = (self.stored(own.ty), self.module.types.align(own.ty).max(own.align));
        let id = self.variable(Space::Local, ty, align, None);
        self.binary.name(id, &format!("{}.{}", self.module.functions[function].name, own.name));
        self.locals.insert((function, variable), id);
        id
    }

    pub fn built_in(&mut self, built_in: BuiltIn, ty: Type) -> Id {
        if let Some(&(_, id)) = self.built_ins.iter().find(|own| own.0 == built_in) {
            return id;
        }
        let (class, ty) = (StorageClass::Input as u32, self.ty(ty));
        let pointer = self.binary.declare(Op::TypePointer, None, &[class, ty]);
        let id = self.binary.declare_new(Op::Variable, Some(pointer), &[class]);
        let name = format!("__spirv_BuiltIn{built_in:?}");
        let linkage = [text(name.as_bytes()), vec![LinkageType::Import as u32]].concat();
        self.binary.require(Capability::Linkage);
        self.binary.decorate(id, Decoration::BuiltIn, &[built_in as u32]);
        self.binary.decorate(id, Decoration::Constant, &[]);
        self.binary.decorate(id, Decoration::LinkageAttributes, &linkage);
        self.built_ins.push((built_in, id));
        id
    }

    /// A constant array of these bytes and a NUL.
    pub fn string(&mut self, bytes: &[u8]) -> Id {
        let all = bytes.iter().chain(&[0]);
        let items = Vec::from_iter(all.map(|&byte| self.number(Type::U8, byte.into())));
        let byte = self.ty(Type::U8);
        let ty = self.array(byte, items.len() as u32);
        let initial = self.binary.declare(Op::ConstantComposite, Some(ty), &items);
        self.variable(Space::Constant, ty, 1, Some(initial))
    }

    pub fn global(&mut self, id: GlobalId) -> Result<Id> {
        let (types, global) = (&self.module.types, &self.module.globals[id]);
        match self.globals.get(&id) {
            Some(&Some(written)) => return Ok(written),
            Some(None) => {
                let why = "SPIR-V has no initial value that leads back to its own variable";
                return Err(SpirvError(format!("`{}`: {why}", global.name)));
            }
            None => self.globals.insert(id, None),
        };
        let [plain, marked] = [0, 1 << MARK_BIT].map(|step: u64| {
            let mut bytes = vec![0; types.size(global.ty).max(1) as usize];
            global.init.write(types, global.ty, &mut bytes, &|to| (to.index() as u64 + 1) * step);
            bytes
        });
        let ty = self.stored(global.ty);
        let initial = self.constant((global.ty, ty), Bytes { plain: &plain, marked: &marked })?;
        let align = types.align(global.ty).max(global.align);
        let written = self.variable(global.space, ty, align, Some(initial));
        self.binary.name(written, &global.name);
        self.globals.insert(id, Some(written));
        Ok(written)
    }

    /// `declared` is how the IR's `ty` is declared where the constant goes.
    fn constant(&mut self, (ty, declared): (Type, Id), bytes: Bytes<'_>) -> Result<Id> {
        let types = &self.module.types;
        if bytes.marked.iter().all(|&byte| byte == 0) {
            return Ok(self.null(declared));
        }
        let parts = match ty {
            Type::Pointer(space, _) => return self.address(space, declared, bytes),
            Type::Scalar(_) if bytes.plain == bytes.marked => {
                let ty = if ty == Type::BOOL { Type::U8 } else { ty };
                return Ok(self.number(ty, little_endian(bytes.plain)));
            }
            Type::Vector(scalar, count) => self.elements(scalar.into(), count.into(), bytes)?,
            Type::Array(element, len) => self.elements(types[element], len, bytes)?,
            Type::Struct(id) => {
                let mut parts = Vec::new();
                for member in self.layout(id).members {
                    let size = u64::from(member.count) * types.size(member.ty);
                    let (own, declared) =
                        (bytes.part(member.offset.into(), size), self.member(member));
                    parts.push(match member.field {
                        Some(_) => with_stack(|| self.constant((member.ty, declared), own))?,
                        None => {
                            let items = self.elements(member.ty, member.count, own)?;
                            self.binary.declare(Op::ConstantComposite, Some(declared), &items)
                        }
                    });
                }
                parts
            }
            Type::Scalar(_) | Type::Event | Type::Image(_) | Type::Sampler => {
                let why = "SPIR-V has no initial value for a union that holds an address";
                return Err(SpirvError(why.into()));
            }
        };
        let has_address = bytes.plain != bytes.marked;
        let op = if has_address { Op::SpecConstantComposite } else { Op::ConstantComposite };
        Ok(self.binary.declare(op, Some(declared), &parts))
    }

    fn elements(&mut self, ty: Type, count: u32, bytes: Bytes<'_>) -> Result<Vec<Id>> {
        let (size, declared) = (self.module.types.size(ty), self.part(ty));
        let element =
            |index| with_stack(|| self.constant((ty, declared), bytes.part(index * size, size)));
        (0..count.into()).map(element).collect()
    }

    fn address(&mut self, space: Space, declared: Id, bytes: Bytes<'_>) -> Result<Id> {
        let [offset, marked] = [bytes.plain, bytes.marked].map(little_endian);
        let step = |writer: &mut Self, op: Op, ty: Id, operands: &[Id]| {
            writer.binary.declare(Op::SpecConstantOp, Some(ty), &[&[op as u32], operands].concat())
        };
        let number = self.number(Type::U64, offset);
        let Some(index) = (marked.wrapping_sub(offset) >> MARK_BIT).checked_sub(1) else {
            return Ok(step(self, Op::ConvertUToPtr, declared, &[number]));
        };
        let target = GlobalId::new(index as usize);
        let (start, own) = (with_stack(|| self.global(target))?, self.module.globals[target].space);
        let mut ty = self.pointer(own, Type::U8);
        let mut address = step(self, Op::Bitcast, ty, &[start]);
        if offset != 0 {
            address = step(self, Op::PtrAccessChain, ty, &[address, number]);
        }
        if space != own {
            ty = self.pointer(space, Type::U8);
            address = step(self, Op::PtrCastToGeneric, ty, &[address]);
        }
        Ok(if ty == declared { address } else { step(self, Op::Bitcast, declared, &[address]) })
    }
}
