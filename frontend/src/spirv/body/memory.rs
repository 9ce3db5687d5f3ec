//! Variables, addresses, loads and stores.
//!
//! An optimiser folds members into byte offsets, so only whole objects have bounds. Every address is
//! therefore an `Offset`, and never a `Field`, which would hold a pointer to its member.

use std::mem;

use refkern_ir::{Access, Expr, Op, Scalar, Space, StmtKind, Type, Value};
use spirv::{MemoryAccess, Op as Code};

use super::{
    Body, Form, coerce,
    optimised::Padding,
    values::{in_space, retarget},
};
use crate::spirv::{
    binary::{Id, Instruction},
    error::{Result, ensure, refuse},
    types::{Kind, Ty},
};

/// The memory operands of one pointer.
#[derive(Clone, Copy, Default)]
pub struct Operands {
    pub align: Option<u32>,
    pub is_volatile: bool,
}

impl Operands {
    /// Also gives the words that follow them.
    pub fn read(words: &[u32]) -> Result<(Operands, &[u32])> {
        let Some((&mask, rest)) = words.split_first() else { return Ok(Default::default()) };
        let mask = MemoryAccess::from_bits_retain(mask);
        let align = rest.first().copied().filter(|_| mask.contains(MemoryAccess::ALIGNED));
        ensure!(align.is_none_or(u32::is_power_of_two), "its alignment is no power of two");
        let plain =
            MemoryAccess::VOLATILE | MemoryAccess::NONTEMPORAL | MemoryAccess::NON_PRIVATE_POINTER;
        let after =
            rest.get(mask.difference(plain).bits().count_ones() as usize..).unwrap_or_default();
        Ok((Operands { align, is_volatile: mask.contains(MemoryAccess::VOLATILE) }, after))
    }
}

impl<'a> Body<'a, '_> {
    pub(super) fn variable(&mut self, instruction: Instruction) -> Result<()> {
        let (id, pointer) = (instruction.word(1)?, self.result_type(instruction)?);
        ensure!(
            matches!(pointer.kind, Kind::Pointer(Space::Private, _)),
            "a function's variable must be private"
        );
        let (ty, name) =
            (self.unit.pointee(pointer)?, self.unit.index.name(id).unwrap_or_default());
        let variable = self.in_prologue(|body| Ok(body.b.declare(&name, ty.ir, Space::Private)))?;
        self.b.function.variables[variable].align = self.unit.alignment(id);
        if let Ok(initial) = instruction.word(3) {
            let value = self.value_as(initial, ty.ir)?;
            self.b.set(variable, value);
        }
        self.bind(id, pointer, Form::Variable(variable));
        Ok(())
    }

    /// A variable of a loop's body is uninitialised in each iteration.
    pub(super) fn start_lifetime(&mut self, instruction: Instruction) -> Result<()> {
        let [pointer, size] = instruction.take(0)?;
        if let Form::Variable(variable) = self.get(pointer)?.form
            && let own = &self.b.function.variables[variable]
            && self.is_in_loop
            && own.space == Space::Private
            && (size == 0 || u64::from(size) >= self.b.module.types.size(own.ty))
        {
            let (name, ty) = (own.name.clone(), own.ty);
            let fresh = self.b.declare(&name, ty, Space::Private);
            let value = self.b.get(fresh);
            self.b.set(variable, value);
        }
        Ok(())
    }

    pub(super) fn space_of(&self, pointer: Value) -> Space {
        self.b
            .module
            .types
            .pointee(self.b.type_of(pointer))
            .map_or(Space::Generic, |(space, _)| space)
    }

    /// A pointer, with whatever target and space it has at hand.
    pub(super) fn pointer(&mut self, id: Id) -> Result<Value> {
        let value = self.value(id)?;
        ensure!(matches!(self.b.type_of(value), Type::Pointer(..)), "%{id} is no pointer");
        Ok(value)
    }

    /// A pointer that is about to be read through.
    pub(super) fn source(&mut self, id: Id) -> Result<Value> {
        let val = self.get(id)?;
        let (Form::Narrowed(pointer, cast), &Kind::Pointer(space, _)) = (val.form, &val.ty.kind)
        else {
            return self.pointer(id);
        };
        let own = mem::replace(&mut self.b.span, cast);
        let narrowed = in_space(&mut self.b, pointer, space, false);
        self.b.span = own;
        Ok(narrowed)
    }

    /// A pointer that is about to be written through. If its memory is constant, that is a finding.
    pub(super) fn destination(&mut self, id: Id) -> Result<Value> {
        let pointer = self.source(id)?;
        let is_constant = self.space_of(pointer) == Space::Constant;
        Ok(if is_constant { in_space(&mut self.b, pointer, Space::Global, false) } else { pointer })
    }

    /// `pointer` plus some bytes, in steps of `target` where they fit.
    pub(super) fn moved(&mut self, pointer: Value, bytes: i64, target: Type) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let size = self.b.module.types.size(target).max(1) as i64;
        let (unit, steps) =
            if bytes % size == 0 { (target, bytes / size) } else { (Type::U8, bytes) };
        let (pointer, steps) = (retarget(&mut self.b, pointer, unit), self.b.constant(steps));
        self.b.offset(pointer, steps)
    }

    pub(super) fn access_chain(&mut self, code: Code, instruction: Instruction) -> Result<()> {
        let (ty, base) = (self.result_type(instruction)?, self.get(instruction.word(2)?)?);
        ensure!(matches!(ty.kind, Kind::Pointer(..)), "its result is no pointer");
        let has_element = matches!(code, Code::PtrAccessChain | Code::InBoundsPtrAccessChain);
        let (mut target, mut bytes, mut steps) = (self.unit.pointee(base.ty)?, 0i64, Vec::new());
        for (position, &index) in instruction.rest(3).iter().enumerate() {
            let index_type = self.get(index)?.ty;
            ensure!(index_type.width > 0 && index_type.len() == 0, "an index is no integer");
            let known = self.known(index)?.map(|bits| index_type.sign_extend(bits));
            let offset;
            (target, offset) = match (&target.kind, known) {
                _ if has_element && position == 0 => {
                    (target, known.unwrap_or(0).wrapping_mul(target.size as i64))
                }
                (Kind::Struct { .. }, None) => refuse!("the index of a member is no constant"),
                _ => self.unit.step(target, known.unwrap_or(0))?,
            };
            bytes = bytes.wrapping_add(offset);
            if known.is_none() && target.size > 0 {
                steps.push((target.ir, index));
            }
        }
        let form = match base.form {
            Form::BuiltIn(built_in, at) if steps.is_empty() => {
                Form::BuiltIn(built_in, at.wrapping_add(bytes as u64))
            }
            form if steps.is_empty() && bytes == 0 => form,
            form => {
                let mut pointer = self.pointer(instruction.word(2)?)?;
                for (element, index) in steps {
                    let (typed, index) =
                        (retarget(&mut self.b, pointer, element), self.index(index)?);
                    pointer = self.expr(Expr::Offset { pointer: typed, index }, None)?;
                }
                let pointer = self.moved(pointer, bytes, target.ir);
                if let Form::Narrowed(_, cast) = form {
                    Form::Narrowed(pointer, cast)
                } else {
                    Form::Value(pointer)
                }
            }
        };
        self.bind(instruction.word(1)?, ty, form);
        Ok(())
    }

    /// Indices are signed, which at 64 bits makes no difference.
    fn index(&mut self, id: Id) -> Result<Value> {
        if self.get(id)?.ty.width == 64 { self.value(id) } else { self.number(id, true) }
    }

    pub(super) fn compare_pointers(
        &mut self,
        code: Code,
        instruction: Instruction,
    ) -> Result<Value> {
        let [x, y] = instruction.take(2)?;
        if code != Code::PtrDiff {
            let addresses = [self.address(x)?, self.address(y)?];
            return self.op(if code == Code::PtrEqual { Op::Eq } else { Op::Ne }, &addresses);
        }
        let pointer = self.get(x)?.ty;
        let (target, result) = (self.unit.pointee(pointer)?, self.result_type(instruction)?);
        let operands = [self.plain(x)?, self.plain(y)?]
            .map(|pointer| retarget(&mut self.b, pointer, target.ir));
        let difference = self.op(Op::PtrDiff, &operands)?;
        Ok(self.b.convert(difference, result.ir.scalar().ok_or("its result is no integer")?))
    }

    pub(super) fn access(&self, pointer: Id, words: &[u32], ty: &Ty) -> Result<Access> {
        let (operands, mut access) = (Operands::read(words)?.0, Access::default());
        let stated = operands.align.or_else(|| self.is_within_packed(pointer).then_some(1));
        (access.align, access.volatile) =
            (stated.filter(|&align| align < ty.align), operands.is_volatile);
        Ok(access)
    }

    pub(super) fn load(&mut self, instruction: Instruction) -> Result<Value> {
        let (ty, id) = (self.result_type(instruction)?, instruction.word(2)?);
        match self.get(id)?.form {
            _ if ty.size == 0 => return Ok(self.b.zero(ty.ir)),
            Form::Variable(variable) if self.b.function.variables[variable].ty == ty.ir => {
                return Ok(self.b.get(variable));
            }
            Form::BuiltIn(built_in, offset)
                if let Some(value) = self.read_built_in(built_in, offset, ty.ir)? =>
            {
                return Ok(value);
            }
            _ => {}
        }
        let (pointer, access) = (self.source(id)?, self.access(id, instruction.rest(3), ty)?);
        if ty.has_odd_width() && ty.len() == 0 {
            return self.load_bytes(pointer, ty);
        }
        let pointer = retarget(&mut self.b, pointer, ty.ir);
        self.expr(Expr::Load { pointer, access }, None)
    }

    pub(super) fn load_unaligned(&mut self, pointer: Value, ty: Type) -> Value {
        let pointer = retarget(&mut self.b, pointer, ty);
        self.b.expr(Expr::Load { pointer, access: Access::aligned(1) })
    }

    /// An integer of an odd width takes only the bytes that it needs.
    fn load_bytes(&mut self, pointer: Value, ty: &Ty) -> Result<Value> {
        let mut bytes = vec![self.b.constant(0u8); ty.size as usize];
        for (at, byte) in (0..).zip(&mut bytes[..ty.width.div_ceil(8) as usize]) {
            let place = self.moved(pointer, at, Type::U8);
            *byte = self.load_unaligned(place, Type::U8);
        }
        let vector = self.composed(&bytes)?;
        coerce(&mut self.b, vector, ty.ir)
    }

    pub(super) fn store(&mut self, instruction: Instruction) -> Result<()> {
        let [place, object] = instruction.take(0)?;
        let ty = self.get(object)?.ty;
        if ty.size == 0 {
            return Ok(());
        }
        if self.b.function.kernel.is_some() && self.is_parameter(object) {
            self.spilled_parameters.entry(self.uncast(place)).or_insert(object);
        }
        if let Form::Variable(variable) = self.get(place)?.form
            && self.b.function.variables[variable].ty == ty.ir
        {
            let value = self.plain(object)?;
            self.b.set(variable, value);
            return Ok(());
        }
        let (pointer, mut access) =
            (self.destination(place)?, self.access(place, instruction.rest(2), ty)?);
        let mut value = self.plain(object)?;
        let is_integer = ty.width > 0 && ty.len() == 0;
        if is_integer && ty.has_odd_width() {
            return self.store_bytes(pointer, value, ty);
        }
        let pointer = retarget(&mut self.b, pointer, ty.ir);
        if ty.len() == 0 && self.space_of(pointer).may_be(Space::Global) {
            match self.padding(place, object) {
                Padding::All => access.raw = true,
                Padding::Some if is_integer && ty.size > 1 => {
                    // As for a struct, some of it must have been written; see `Access::raw`.
                    let whole = self.b.splat(value, 2);
                    (value, access.raw) = (self.b.swizzle(whole, &[0]), true);
                }
                _ => {}
            }
        }
        self.b.push(StmtKind::Store { pointer, value, access });
        Ok(())
    }

    fn store_bytes(&mut self, pointer: Value, value: Value, ty: &Ty) -> Result<()> {
        let bytes = coerce(&mut self.b, value, Type::with_components(Scalar::U8, ty.size as u8))?;
        let mut access = Access::default();
        access.raw = true;
        for at in (0..ty.width.div_ceil(8) as u8).rev() {
            let (value, place) =
                (self.component(bytes, at), self.moved(pointer, at.into(), Type::U8));
            let pointer = retarget(&mut self.b, place, Type::U8);
            self.b.push(StmtKind::Store { pointer, value, access });
        }
        Ok(())
    }
}
