//! The ops of the table.

use std::{collections::HashMap, sync::LazyLock};

use refkern_ir::{Form, Op, Scalar, Shape, Type, Value};
use spirv::{BuiltIn, Capability, Decoration, Op as Code, OpenclStd100Op as Std};

use super::{Body, Id};

/// `OpenCL.std` names most instructions as the IR names its ops, with a prefix for an integer's sign.
static LIBRARY: LazyLock<HashMap<String, Std>> = LazyLock::new(|| {
    (0..256).filter_map(Std::from_u32).map(|code| (format!("{code:?}"), code)).collect()
});

/// The instruction of the core set, for operands of this type.
fn core(op: Op, scalar: Scalar) -> Option<Code> {
    use Code::*;
    let [unsigned, signed, float] = match op {
        Op::And if scalar == Scalar::Bool => [LogicalAnd; 3],
        Op::Or if scalar == Scalar::Bool => [LogicalOr; 3],
        Op::Xor if scalar == Scalar::Bool => [LogicalNotEqual; 3],
        Op::Not if scalar == Scalar::Bool => [LogicalNot; 3],
        Op::Add | Op::AddNowrap => [IAdd, IAdd, FAdd],
        Op::Sub | Op::SubNowrap => [ISub, ISub, FSub],
        Op::Mul | Op::MulNowrap => [IMul, IMul, FMul],
        Op::Neg | Op::NegNowrap => [SNegate, SNegate, FNegate],
        Op::Div => [UDiv, SDiv, FDiv],
        Op::Rem => [UMod, SRem, FRem],
        Op::And => [BitwiseAnd; 3],
        Op::Or => [BitwiseOr; 3],
        Op::Xor => [BitwiseXor; 3],
        Op::Not => [Not; 3],
        Op::Shl => [ShiftLeftLogical; 3],
        Op::Shr => [ShiftRightLogical, ShiftRightArithmetic, Nop],
        Op::Eq => [IEqual, IEqual, FOrdEqual],
        Op::Ne => [INotEqual, INotEqual, FUnordNotEqual],
        Op::Lt => [ULessThan, SLessThan, FOrdLessThan],
        Op::Le => [ULessThanEqual, SLessThanEqual, FOrdLessThanEqual],
        Op::Gt => [UGreaterThan, SGreaterThan, FOrdGreaterThan],
        Op::Ge => [UGreaterThanEqual, SGreaterThanEqual, FOrdGreaterThanEqual],
        Op::Islessgreater => [FOrdNotEqual; 3],
        Op::Isordered => [Ordered; 3],
        Op::Isunordered => [Unordered; 3],
        Op::Isnan => [IsNan; 3],
        Op::Isinf => [IsInf; 3],
        Op::Isfinite => [IsFinite; 3],
        Op::Isnormal => [IsNormal; 3],
        Op::Signbit => [SignBitSet; 3],
        Op::Dot => [Dot; 3],
        _ => return None,
    };
    Some(if scalar.is_float() {
        float
    } else if scalar.is_signed() {
        signed
    } else {
        unsigned
    })
}

fn library(op: Op, scalar: Scalar) -> Std {
    let sign = if scalar.is_signed() { "s" } else { "u" };
    let named = |name: &str| LIBRARY.get(name).copied();
    match op {
        Op::Min if scalar.is_float() => Std::fmin_common,
        Op::Max if scalar.is_float() => Std::fmax_common,
        Op::Clamp if scalar.is_float() => Std::fclamp,
        _ => named(op.name())
            .or_else(|| named(&format!("{sign}_{}", op.name())))
            .unwrap_or_else(|| unreachable!("`{}` has an instruction, or is expanded", op.name())),
    }
}

impl Body<'_, '_> {
    pub(super) fn op(&mut self, op: Op, args: &[Value], ty: Type) -> Id {
        if op.info().form == Form::Indexer {
            return self.indexer(op, args.first().copied(), ty);
        }
        let (first, mut ids) =
            (self.type_of(args[0]), Vec::from_iter(args.iter().map(|&x| self.get(x))));
        let scalar = first.scalar().unwrap_or(Scalar::U64);
        match op {
            // `OpSelect` takes no image or sampler.
            Op::Choose if ty.is_opaque() => {
                let [yes, no, after] = [(); 3].map(|()| self.w.binary.id());
                self.end(Code::BranchConditional, &[ids[0], yes, no]);
                for label in [yes, no] {
                    self.start(label);
                    self.end(Code::Branch, &[after]);
                }
                self.start(after);
                return self.value(Code::Phi, ty, &[ids[1], yes, ids[2], no]);
            }
            Op::Choose => {
                ids[0] = self.splat(ids[0], ty.with_scalar(Scalar::Bool));
                return self.value(Code::Select, ty, &ids);
            }
            Op::PtrDiff => return self.distance([ids[0], ids[1]], first),
            Op::Dot if first.components() == 1 => return self.value(Code::FMul, ty, &ids),
            Op::Shl | Op::Shr => {
                let mask = self.w.number(ty, u64::from(scalar.bits() - 1));
                ids[1] = self.value(Code::BitwiseAnd, ty, &[ids[1], mask]);
            }
            _ if let Some(id) = self.with_second_result(op, &ids, first) => return id,
            _ => {}
        }
        let Some(code) = core(op, scalar) else {
            return self.library(library(op, scalar), Some(ty), &ids);
        };
        if op.info().result == Shape::Truth {
            return self.test(code, ids, first, ty);
        }
        let id = self.value(code, ty, &ids);
        let is_nowrap = matches!(op, Op::AddNowrap | Op::SubNowrap | Op::MulNowrap | Op::NegNowrap);
        if is_nowrap && self.w.has_no_wrap {
            self.w.binary.extend("SPV_KHR_no_integer_wrap_decoration");
            self.w.binary.decorate(id, Decoration::NoSignedWrap, &[]);
        }
        id
    }

    fn test(&mut self, code: Code, mut ids: Vec<Id>, operand: Type, ty: Type) -> Id {
        for id in &mut ids {
            match operand {
                Type::Pointer(..) => *id = self.bitcast(*id, operand, Type::U64),
                Type::BOOL => *id = self.convert(*id, operand, Type::U32, Default::default()),
                _ => {}
            }
        }
        let truths = self.value(code, ty.with_scalar(Scalar::Bool), &ids);
        if ty == Type::BOOL {
            return truths;
        }
        let operands = [truths, self.w.number(ty, u64::MAX), self.w.number(ty, 0)];
        self.value(Code::Select, ty, &operands)
    }

    fn distance(&mut self, pointers: [Id; 2], ty: Type) -> Id {
        let addresses = pointers.map(|pointer| self.bitcast(pointer, ty, Type::U64));
        let size = self.w.module.types.size(self.target(ty).1).max(1);
        let operands =
            [self.value(Code::ISub, Type::I64, &addresses), self.w.number(Type::I64, size)];
        self.value(Code::SDiv, Type::I64, &operands)
    }

    /// For the instructions that return one result, and store another.
    fn with_second_result(&mut self, op: Op, operands: &[Id], ty: Type) -> Option<Id> {
        let ints = ty.with_scalar(Scalar::I32);
        let (code, stored) = match op {
            Op::Fract => (Std::fract, ty),
            Op::Modf => (Std::modf, ty),
            Op::Frexp | Op::FrexpExponent => (Std::frexp, ints),
            Op::RemquoQuotient => (Std::remquo, ints),
            Op::LgammaSign => (Std::lgamma_r, ints),
            _ => return None,
        };
        let room = self.room(stored, 1);
        let returned = self.library(code, Some(ty), &[operands, &[room]].concat());
        if op.info().result != Shape::Ints {
            return Some(returned);
        }
        let second = self.load(room, stored, Default::default());
        if op != Op::RemquoQuotient {
            return Some(second);
        }
        // A device may give more than seven bits.
        let modulus = self.w.number(ints, 128);
        Some(self.value(Code::SRem, ints, &[second, modulus]))
    }

    pub(super) fn sizes(&mut self, built_in: BuiltIn) -> Id {
        let ty = Type::Vector(Scalar::U64, 3);
        let variable = self.w.built_in(built_in, ty);
        self.load(variable, ty, Default::default())
    }

    fn indexer(&mut self, op: Op, dimension: Option<Value>, ty: Type) -> Id {
        let (built_in, beyond) = match op {
            Op::WorkDim => (BuiltIn::WorkDim, 0),
            Op::GlobalId => (BuiltIn::GlobalInvocationId, 0),
            Op::LocalId => (BuiltIn::LocalInvocationId, 0),
            Op::GroupId => (BuiltIn::WorkgroupId, 0),
            Op::GlobalOffset => (BuiltIn::GlobalOffset, 0),
            Op::GlobalSize => (BuiltIn::GlobalSize, 1),
            Op::LocalSize => (BuiltIn::WorkgroupSize, 1),
            Op::NumGroups => (BuiltIn::NumWorkgroups, 1),
            Op::EnqueuedLocalSize => (BuiltIn::EnqueuedWorkgroupSize, 1),
            Op::GlobalLinearId => (BuiltIn::GlobalLinearId, 0),
            Op::LocalLinearId => (BuiltIn::LocalInvocationIndex, 0),
            _ => {
                self.w.binary.require(Capability::Groups);
                let built_in = match op {
                    Op::SubGroupId => BuiltIn::SubgroupId,
                    Op::SubGroupLocalId => BuiltIn::SubgroupLocalInvocationId,
                    Op::SubGroupSize => BuiltIn::SubgroupSize,
                    Op::MaxSubGroupSize => BuiltIn::SubgroupMaxSize,
                    Op::NumSubGroups => BuiltIn::NumSubgroups,
                    _ => BuiltIn::NumEnqueuedSubgroups,
                };
                (built_in, 0)
            }
        };
        let Some(dimension) = dimension else {
            let variable = self.w.built_in(built_in, ty);
            return self.load(variable, ty, Default::default());
        };
        // Drivers turn each constant component of such a load into one call.
        let (mut result, known) = (self.w.number(ty, beyond), self.known.get(&dimension).copied());
        for index in (0..3).filter(|&index| known.is_none_or(|known| known == u64::from(index))) {
            let all = self.sizes(built_in);
            let own = self.value(Code::CompositeExtract, ty, &[all, index]);
            if known.is_some() {
                return own;
            }
            let operands = [self.get(dimension), self.w.word(index)];
            let is_it = self.value(Code::IEqual, Type::BOOL, &operands);
            result = self.value(Code::Select, ty, &[is_it, own, result]);
        }
        result
    }
}
