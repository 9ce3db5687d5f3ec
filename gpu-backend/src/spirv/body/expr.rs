//! Expressions, and those of them that rearrange vectors.

use refkern_ir::{Expr, Filter, Space, Type, Value};
use spirv::{Capability, Op, OpenclStd100Op as Std};

use super::{Body, Id, Result};

impl Body<'_, '_> {
    pub(super) fn expr(&mut self, result: Value, expr: &Expr) -> Result<Id> {
        let ty = self.type_of(result);
        Ok(match *expr {
            Expr::Const(bits) => {
                self.known.insert(result, bits);
                self.w.number(ty, bits)
            }
            Expr::Zero => self.zero(ty),
            Expr::Op(op, ref args) => self.op(op, args, ty),
            Expr::Convert(value, how) => {
                self.convert(self.get(value), self.type_of(value), ty, how)
            }
            Expr::Bitcast(value) => self.bitcast(self.get(value), self.type_of(value), ty),
            Expr::CastSpace { pointer, or_null } => self.cast_space(pointer, ty, or_null),
            Expr::Poison { value, .. } => self.get(value),
            Expr::Collective { op, among, ref operands } => {
                self.collective(op, among, operands, ty)
            }
            Expr::Splat(value) => self.splat(self.get(value), ty),
            Expr::Compose(ref parts) => {
                let mut components = Vec::new();
                for &part in parts {
                    let count = self.type_of(part).components();
                    components.extend((0..count).map(|index| self.component(part, index)));
                }
                self.value(Op::CompositeConstruct, ty, &components)
            }
            Expr::Swizzle(vector, ref chosen) => match chosen[..] {
                [index] => self.component(vector, index),
                _ => self.shuffle([self.get(vector); 2], chosen.iter().copied(), ty),
            },
            Expr::Insert { vector, ref components, part } => {
                let mut whole = self.get(vector);
                for (index, &place) in (0..).zip(components) {
                    let operands = [self.component(part, index), whole, place.into()];
                    whole = self.value(Op::CompositeInsert, ty, &operands);
                }
                whole
            }
            Expr::Shuffle { first, second, mask } => {
                let operands = [Some(first), second, Some(mask)].into_iter().flatten();
                let operands = Vec::from_iter(operands.map(|value| self.get(value)));
                let code = if second.is_some() { Std::shuffle2 } else { Std::shuffle };
                self.library(code, Some(ty), &operands)
            }
            Expr::Get(variable) => self.load(self.variables[&variable], ty, Default::default()),
            Expr::Address(variable) => self.variables[&variable],
            Expr::GlobalAddress(global) => self.w.global(global)?,
            Expr::Offset { pointer, index } => self.offset(self.get(pointer), index, ty),
            Expr::Element { pointer, index } => {
                let first = self.bitcast(self.get(pointer), self.type_of(pointer), ty);
                self.offset(first, index, ty)
            }
            Expr::Field { pointer, field } => self.field(pointer, field, ty),
            Expr::Load { pointer, access } => self.load_through(pointer, ty, access),
            Expr::Atomic { op, pointer, value, compare, ordering } => {
                self.atomic(op, pointer, (value, compare), ordering)
            }
            Expr::AtomicLoad { pointer, ordering } => self.atomic_load(pointer, ty, ordering),
            Expr::AsyncCopy { to, from, count, stride, event } => {
                let operands = [to, from, count, stride, event].map(|value| self.get(value));
                let scope = self.w.word(spirv::Scope::Workgroup as u32);
                self.value(Op::GroupAsyncCopy, ty, &[&[scope], &operands[..]].concat())
            }
            Expr::Sampler(sampler) => {
                self.w.binary.require(Capability::LiteralSampler);
                let is_linear = sampler.filter == Filter::Linear;
                let operands =
                    [sampler.addressing as u32, sampler.normalized.into(), is_linear.into()];
                let ty = self.w.ty(ty);
                self.w.binary.declare(Op::ConstantSampler, Some(ty), &operands)
            }
            Expr::ReadImage { image, sampler, coordinates } => {
                self.read_image(image, sampler, coordinates, ty)
            }
            Expr::QueryImage { image, query } => self.query_image(image, query),
            Expr::Printf { ref format, ref args } => {
                let (format, bytes) =
                    (self.w.string(format), self.w.pointer(Space::Constant, Type::U8));
                let mut operands = vec![self.raw(Op::Bitcast, bytes, &[format])];
                operands.extend(args.iter().map(|&arg| self.get(arg)));
                self.library(Std::printf, Some(ty), &operands)
            }
        })
    }

    pub(super) fn zero(&mut self, ty: Type) -> Id {
        if matches!(ty, Type::Image(_) | Type::Sampler) {
            return self.value(Op::Undef, ty, &[]);
        }
        if !ty.is_aggregate() {
            let ty = self.w.ty(ty);
            return self.w.null(ty);
        }
        // As bytes, since the padding is zero too.
        let (room, byte) = (self.room(ty, 1), self.w.ty(Type::U8));
        let bytes = self.w.array(byte, self.w.module.types.size(ty).max(1) as u32);
        let (pointer, null) = (self.w.pointer_to(Space::Private, bytes), self.w.null(bytes));
        let start = self.raw(Op::Bitcast, pointer, &[room]);
        self.code.add(Op::Store, &[start, null]);
        room
    }

    /// A scalar in every component of `ty`, which may be a scalar too.
    pub(super) fn splat(&mut self, scalar: Id, ty: Type) -> Id {
        match ty.components() {
            1 => scalar,
            count => self.value(Op::CompositeConstruct, ty, &vec![scalar; count.into()]),
        }
    }

    fn component(&mut self, value: Value, index: u8) -> Id {
        match self.type_of(value) {
            Type::Vector(scalar, _) => {
                self.value(Op::CompositeExtract, scalar.into(), &[self.get(value), index.into()])
            }
            _ => self.get(value),
        }
    }

    pub(super) fn shuffle(
        &mut self,
        from: [Id; 2],
        chosen: impl Iterator<Item = u8>,
        ty: Type,
    ) -> Id {
        self.value(
            Op::VectorShuffle,
            ty,
            &Vec::from_iter(from.into_iter().chain(chosen.map(u32::from))),
        )
    }
}
