//! Copies of memory.

use refkern_ir::{Access, Expr, Scalar, StmtKind, Type, Value};
use spirv::Op as Code;

use super::{Body, memory::Operands, values::retarget};
use crate::spirv::{binary::Instruction, error::Result};

/// The most bytes that are moved as one value. More take a loop.
const AT_ONCE: u64 = 256;

impl Body<'_, '_> {
    pub(super) fn copy_memory(&mut self, instruction: Instruction) -> Result<()> {
        let [target, source] = instruction.take(0)?;
        let is_sized = instruction.is(Code::CopyMemorySized);
        let (first, rest) = Operands::read(instruction.rest(2 + usize::from(is_sized)))?;
        let second = if rest.is_empty() { first } else { Operands::read(rest)?.0 };
        let (to, from) = (self.destination(target)?, self.source(source)?);
        let pointer = self.get(target)?.ty;
        let (size, natural) = match is_sized {
            true => (self.known(instruction.word(2)?)?, 1),
            false => self.unit.pointee(pointer).map(|ty| (Some(ty.size), ty.align))?,
        };
        let align = first.align.unwrap_or(natural).min(second.align.unwrap_or(natural));
        let Some(size) = size else {
            let count = self.resized(instruction.word(2)?, Scalar::U64)?;
            self.copy_in_loop([to, from], count, Scalar::U8);
            return Ok(());
        };
        let bytes = 1 << size.trailing_zeros().min(align.trailing_zeros()).min(3);
        let unit = Scalar::int(bytes, false).unwrap_or(Scalar::U8);
        let count = size / u64::from(bytes);
        if size > AT_ONCE {
            let count = self.b.constant(count);
            self.copy_in_loop([to, from], count, unit);
        } else if size > 0 {
            let known = [from, to].into_iter().find_map(|end| self.type_of_size(end, size));
            let ty = known.unwrap_or_else(|| self.b.types().array(unit, count as u32));
            // Only a whole struct must hold something. Any other copy may be of padding, or of a tile.
            let is_whole = matches!(ty, Type::Struct(_)) && !self.is_within_struct(target);
            let align = align.min(self.b.module.types.align(ty));
            self.copy_value([to, from], ty, align, !is_whole);
        }
        Ok(())
    }

    /// What a pointer last pointed to, if that has this size. Pointers that are copied by their own
    /// type keep their objects.
    fn type_of_size(&self, pointer: Value, size: u64) -> Option<Type> {
        let types = &self.b.module.types;
        let (_, target) = types.pointee(self.b.type_of(pointer))?;
        let keeps_bytes = target != Type::BOOL && types.access_size(target) == size;
        (keeps_bytes && types.size(target) == size).then_some(target)
    }

    fn copy_value(&mut self, ends: [Value; 2], ty: Type, align: u32, is_raw: bool) {
        let [to, from] = ends.map(|end| retarget(&mut self.b, end, ty));
        let mut access = Access::aligned(align);
        access.raw = is_raw;
        let value = self.b.expr(Expr::Load { pointer: from, access });
        self.b.push(StmtKind::Store { pointer: to, value, access });
    }

    /// `count` is a `u64`.
    fn copy_in_loop(&mut self, ends: [Value; 2], count: Value, unit: Scalar) {
        let [to, from] = ends.map(|end| retarget(&mut self.b, end, unit));
        let mut access = Access::default();
        access.raw = true;
        let zero = self.b.constant(0u64);
        self.b.for_range(zero, count, |b, index, _| {
            let (pointer, source) = (b.offset(to, index), b.offset(from, index));
            let value = b.expr(Expr::Load { pointer: source, access });
            b.push(StmtKind::Store { pointer, value, access });
        });
    }
}
