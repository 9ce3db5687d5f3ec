//! Collectives. All but `Elect` have been expanded to the primitive ones, on scalars.

use refkern_ir::{Among, Collective, Combine, Fold, Scalar, Type, Value};
use spirv::{BuiltIn, Capability, GroupOperation, Op, Scope};

use super::{Body, Id};

/// For unsigned integers, signed ones and floats.
fn instructions(combine: Combine, is_uniform: bool) -> [Op; 3] {
    use Op::*;
    match (combine, is_uniform) {
        (Combine::Add, true) => [GroupIAdd, GroupIAdd, GroupFAdd],
        (Combine::Min, true) => [GroupUMin, GroupSMin, GroupFMin],
        (Combine::Max, true) => [GroupUMax, GroupSMax, GroupFMax],
        (Combine::Mul, true) => [GroupIMulKHR, GroupIMulKHR, GroupFMulKHR],
        (Combine::And, true) => [GroupBitwiseAndKHR; 3],
        (Combine::Or, true) => [GroupBitwiseOrKHR; 3],
        (Combine::Xor, true) => [GroupBitwiseXorKHR; 3],
        (Combine::Add, false) => [GroupNonUniformIAdd, GroupNonUniformIAdd, GroupNonUniformFAdd],
        (Combine::Min, false) => [GroupNonUniformUMin, GroupNonUniformSMin, GroupNonUniformFMin],
        (Combine::Max, false) => [GroupNonUniformUMax, GroupNonUniformSMax, GroupNonUniformFMax],
        (Combine::Mul, false) => [GroupNonUniformIMul, GroupNonUniformIMul, GroupNonUniformFMul],
        (Combine::And, false) => [GroupNonUniformBitwiseAnd; 3],
        (Combine::Or, false) => [GroupNonUniformBitwiseOr; 3],
        (Combine::Xor, false) => [GroupNonUniformBitwiseXor; 3],
    }
}

impl Body<'_, '_> {
    /// Gives the operand for the scope, and declares what the instruction needs.
    fn among(&mut self, among: Among, capability: Capability) -> Id {
        self.w.binary.require(capability);
        if capability != Capability::Groups {
            self.w.binary.require(Capability::GroupNonUniform);
        }
        self.w
            .word(if among == Among::WorkGroup { Scope::Workgroup } else { Scope::Subgroup } as u32)
    }

    pub(super) fn collective(
        &mut self,
        op: Collective,
        among: Among,
        args: &[Value],
        ty: Type,
    ) -> Id {
        use Capability::{GroupNonUniform, GroupNonUniformBallot, GroupNonUniformVote, Groups};
        let ids = Vec::from_iter(args.iter().map(|&arg| self.get(arg)));
        match op {
            Collective::Uniform => ids[0],
            Collective::Elect => {
                let scope = self.among(among, GroupNonUniform);
                self.value(Op::GroupNonUniformElect, ty, &[scope])
            }
            Collective::Ballot => {
                let scope = self.among(among, GroupNonUniformBallot);
                let all = self.value(
                    Op::GroupNonUniformBallot,
                    Type::Vector(Scalar::U32, 4),
                    &[scope, ids[0]],
                );
                let low = self.shuffle([all; 2], 0..2, Type::Vector(Scalar::U32, 2));
                self.value(Op::Bitcast, ty, &[low])
            }
            Collective::Fold(Fold::Reduce, combine @ (Combine::And | Combine::Or))
                if ty == Type::BOOL =>
            {
                let (capability, [all, any]) = match among {
                    Among::Active => {
                        (GroupNonUniformVote, [Op::GroupNonUniformAll, Op::GroupNonUniformAny])
                    }
                    Among::WorkGroup | Among::SubGroup => (Groups, [Op::GroupAll, Op::GroupAny]),
                };
                let scope = self.among(among, capability);
                self.value(if combine == Combine::And { all } else { any }, ty, &[scope, ids[0]])
            }
            // OpenCL exchanges no `bool`.
            _ if ty == Type::BOOL => {
                let number = self.convert(ids[0], ty, Type::U32, Default::default());
                let result = self.exchange(op, among, [number, ids[ids.len() - 1]], Scalar::U32);
                self.convert(result, Type::U32, ty, Default::default())
            }
            _ => self.exchange(
                op,
                among,
                [ids[0], ids[ids.len() - 1]],
                ty.scalar().unwrap_or(Scalar::U32),
            ),
        }
    }

    /// A fold of `x`, or the `x` of the work-item with this `id`.
    fn exchange(&mut self, op: Collective, among: Among, [x, id]: [Id; 2], scalar: Scalar) -> Id {
        let (code, operands) = match (op, among) {
            (Collective::Fold(fold, combine), _) => {
                return self.fold((fold, combine), among, x, scalar);
            }
            (_, Among::WorkGroup) => {
                (Op::GroupBroadcast, [self.among(among, Capability::Groups), x, self.local_ids(id)])
            }
            (_, Among::SubGroup) => {
                (Op::GroupBroadcast, [self.among(among, Capability::Groups), x, id])
            }
            // Before version 1.5, only a shuffle takes an id that is no constant.
            (_, Among::Active) => {
                let scope = self.among(among, Capability::GroupNonUniformShuffle);
                (Op::GroupNonUniformShuffle, [scope, x, id])
            }
        };
        self.value(code, scalar.into(), &operands)
    }

    fn fold(
        &mut self,
        (fold, combine): (Fold, Combine),
        among: Among,
        x: Id,
        scalar: Scalar,
    ) -> Id {
        let is_core = matches!(combine, Combine::Add | Combine::Min | Combine::Max);
        let is_uniform = among == Among::WorkGroup || (among == Among::SubGroup && is_core);
        if is_uniform && !is_core {
            self.w.binary.extend("SPV_KHR_uniform_group_instructions");
            self.w.binary.require(Capability::GroupUniformArithmeticKHR);
        }
        let (operation, cluster) = match fold {
            Fold::Reduce => (GroupOperation::Reduce, None),
            Fold::Inclusive => (GroupOperation::InclusiveScan, None),
            Fold::Exclusive => (GroupOperation::ExclusiveScan, None),
            Fold::Clustered(size) => (GroupOperation::ClusteredReduce, Some(self.w.word(size))),
        };
        let capability = match cluster {
            Some(_) => Capability::GroupNonUniformClustered,
            None if is_uniform => Capability::Groups,
            None => Capability::GroupNonUniformArithmetic,
        };
        let kind = if scalar.is_float() { 2 } else { scalar.is_signed().into() };
        let operands =
            [&[self.among(among, capability), operation as u32, x], cluster.as_slice()].concat();
        self.value(instructions(combine, is_uniform)[kind], scalar.into(), &operands)
    }

    /// The three local ids of the work-item with this linear one.
    fn local_ids(&mut self, linear: Id) -> Id {
        let (mut rest, mut ids) = (self.value(Op::UConvert, Type::U64, &[linear]), Vec::new());
        for dimension in 0..2 {
            let sizes = self.sizes(BuiltIn::WorkgroupSize);
            let size = self.value(Op::CompositeExtract, Type::U64, &[sizes, dimension]);
            ids.push(self.value(Op::UMod, Type::U64, &[rest, size]));
            rest = self.value(Op::UDiv, Type::U64, &[rest, size]);
        }
        self.value(Op::CompositeConstruct, Type::Vector(Scalar::U64, 3), &[ids[0], ids[1], rest])
    }
}
