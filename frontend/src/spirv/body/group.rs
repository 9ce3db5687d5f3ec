//! Collectives, block reads and writes, and asynchronous copies.

use refkern_ir::{Among, Collective, Combine, Expr, Fold, Scalar, Space, StmtKind, Type, Value};
use spirv::{GroupOperation, Op as Code};

use super::{
    Body, coerce,
    values::{in_space, retarget},
};
use crate::{
    lowering::{ballot, group},
    spirv::{
        binary::{Id, Instruction},
        error::{Result, ensure, refuse},
    },
};

const BALLOT: Type = Type::Vector(Scalar::U32, 4);

/// A reduction or a scan.
pub struct Folding {
    combine: Combine,
    is_signed: bool,
    /// Whether the whole group takes part.
    is_uniform: bool,
}

pub fn fold_of(code: Code) -> Option<Folding> {
    use Code::*;
    let (combine, is_uniform) = match code {
        GroupIAdd | GroupFAdd => (Combine::Add, true),
        GroupIMulKHR | GroupFMulKHR => (Combine::Mul, true),
        GroupSMin | GroupUMin | GroupFMin => (Combine::Min, true),
        GroupSMax | GroupUMax | GroupFMax => (Combine::Max, true),
        GroupBitwiseAndKHR | GroupLogicalAndKHR => (Combine::And, true),
        GroupBitwiseOrKHR | GroupLogicalOrKHR => (Combine::Or, true),
        GroupBitwiseXorKHR | GroupLogicalXorKHR => (Combine::Xor, true),
        GroupNonUniformIAdd | GroupNonUniformFAdd => (Combine::Add, false),
        GroupNonUniformIMul | GroupNonUniformFMul => (Combine::Mul, false),
        GroupNonUniformSMin | GroupNonUniformUMin | GroupNonUniformFMin => (Combine::Min, false),
        GroupNonUniformSMax | GroupNonUniformUMax | GroupNonUniformFMax => (Combine::Max, false),
        GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => (Combine::And, false),
        GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr => (Combine::Or, false),
        GroupNonUniformBitwiseXor | GroupNonUniformLogicalXor => (Combine::Xor, false),
        _ => return None,
    };
    let is_signed =
        matches!(code, GroupSMin | GroupSMax | GroupNonUniformSMin | GroupNonUniformSMax);
    Some(Folding { combine, is_signed, is_uniform })
}

/// The collective of a value and a `u32`, and the position of that value.
fn exchange_of(code: Code) -> Option<(Collective, usize)> {
    use Code::*;
    Some(match code {
        GroupNonUniformBroadcast => (Collective::Broadcast, 3),
        GroupNonUniformShuffle => (Collective::Shuffle, 3),
        GroupNonUniformShuffleXor => (Collective::ShuffleXor, 3),
        GroupNonUniformShuffleUp => (Collective::ShuffleUp, 3),
        GroupNonUniformShuffleDown => (Collective::ShuffleDown, 3),
        SubgroupShuffleINTEL => (Collective::Shuffle, 2),
        SubgroupShuffleXorINTEL => (Collective::ShuffleXor, 2),
        _ => return None,
    })
}

impl Body<'_, '_> {
    fn collective(&mut self, among: Among, op: Collective, operands: &[Value]) -> Result<Value> {
        self.expr(Expr::Collective { op, among, operands: operands.into() }, None)
    }

    /// Who takes part in an instruction whose third word is its scope.
    fn among(&mut self, instruction: Instruction, is_uniform: bool) -> Result<Among> {
        Ok(match (self.is_work_group(instruction.word(2)?)?, is_uniform) {
            (true, true) => Among::WorkGroup,
            (false, true) => Among::SubGroup,
            (false, false) => Among::Active,
            (true, false) => refuse!("its scope must be Subgroup"),
        })
    }

    fn cluster_size(&mut self, id: Id) -> Result<u32> {
        let size = self.known(id)?.and_then(|size| size.try_into().ok());
        size.ok_or_else(|| "the size of its clusters is no constant".into())
    }

    /// The group operation in an instruction's fourth word.
    fn fold_kind(&mut self, instruction: Instruction) -> Result<Fold> {
        Ok(match GroupOperation::from_u32(instruction.word(3)?) {
            Some(GroupOperation::Reduce) => Fold::Reduce,
            Some(GroupOperation::InclusiveScan) => Fold::Inclusive,
            Some(GroupOperation::ExclusiveScan) => Fold::Exclusive,
            Some(GroupOperation::ClusteredReduce) => {
                Fold::Clustered(self.cluster_size(instruction.word(5)?)?)
            }
            _ => refuse!("its group operation is not supported"),
        })
    }

    pub(super) fn fold(&mut self, folding: Folding, instruction: Instruction) -> Result<Value> {
        let (among, kind) =
            (self.among(instruction, folding.is_uniform)?, self.fold_kind(instruction)?);
        let value = self.number(instruction.word(4)?, folding.is_signed)?;
        self.collective(among, Collective::Fold(kind, folding.combine), &[value])
    }

    /// The other instructions of groups that give a value.
    pub(super) fn group(&mut self, code: Code, instruction: Instruction) -> Result<Option<Value>> {
        use Code::*;
        let operand = |position| instruction.word(position);
        if let Some((op, position)) = exchange_of(code) {
            let among = if position == 3 { self.among(instruction, false)? } else { Among::Active };
            let operands = [
                self.value(operand(position)?)?,
                self.resized(operand(position + 1)?, Scalar::U32)?,
            ];
            return self.collective(among, op, &operands).map(Some);
        }
        Ok(Some(match code {
            GroupAll | GroupAny | GroupNonUniformAll | GroupNonUniformAny => {
                let among = self.among(instruction, matches!(code, GroupAll | GroupAny))?;
                let combine = if matches!(code, GroupAll | GroupNonUniformAll) {
                    Combine::And
                } else {
                    Combine::Or
                };
                let predicate = self.value_as(operand(3)?, Type::BOOL)?;
                self.collective(among, Collective::Fold(Fold::Reduce, combine), &[predicate])?
            }
            GroupBroadcast => self.broadcast(instruction)?,
            GroupNonUniformElect => {
                let among = self.among(instruction, false)?;
                self.collective(among, Collective::Elect, &[])?
            }
            GroupNonUniformAllEqual | GroupNonUniformBroadcastFirst => {
                let op = if code == GroupNonUniformAllEqual {
                    Collective::AllEqual
                } else {
                    Collective::BroadcastFirst
                };
                let (among, value) = (self.among(instruction, false)?, self.value(operand(3)?)?);
                self.collective(among, op, &[value])?
            }
            GroupNonUniformRotateKHR => {
                let among = self.among(instruction, false)?;
                let cluster = operand(5).ok().map(|id| self.cluster_size(id)).transpose()?;
                let operands = [self.value(operand(3)?)?, self.resized(operand(4)?, Scalar::I32)?];
                self.collective(among, Collective::Rotate(cluster), &operands)?
            }
            SubgroupShuffleUpINTEL | SubgroupShuffleDownINTEL => {
                let op = if code == SubgroupShuffleUpINTEL {
                    Collective::ShuffleUpPair
                } else {
                    Collective::ShuffleDownPair
                };
                let [x, y, delta] = instruction.take(2)?;
                let operands = [self.plain(x)?, self.plain(y)?, self.resized(delta, Scalar::U32)?];
                self.collective(Among::Active, op, &operands)?
            }
            SubgroupBlockReadINTEL => {
                let (ty, pointer) = (self.result_type(instruction)?.ir, self.source(operand(2)?)?);
                let pointer =
                    retarget(&mut self.b, pointer, ty.scalar().ok_or("its result is no number")?);
                group::block_read(&mut self.b, pointer, ty.components())
            }
            _ => return self.ballot(code, instruction),
        }))
    }

    fn ballot(&mut self, code: Code, instruction: Instruction) -> Result<Option<Value>> {
        use Code::*;
        let operand = |body: &mut Self, position, ty| {
            body.among(instruction, false)?;
            body.value_as(instruction.word(position)?, ty)
        };
        Ok(Some(match code {
            GroupNonUniformBallot => {
                let predicate = operand(self, 3, Type::BOOL)?;
                ballot::ballot(&mut self.b, predicate)
            }
            GroupNonUniformInverseBallot => {
                let bits = operand(self, 3, BALLOT)?;
                ballot::inverse(&mut self.b, bits)
            }
            GroupNonUniformBallotBitExtract => {
                let (bits, id) =
                    (operand(self, 3, BALLOT)?, self.resized(instruction.word(4)?, Scalar::U32)?);
                ballot::bit_extract(&mut self.b, bits, id)
            }
            GroupNonUniformBallotBitCount
            | GroupNonUniformBallotFindLSB
            | GroupNonUniformBallotFindMSB => {
                let number = if code == GroupNonUniformBallotBitCount {
                    let (bits, fold) = (operand(self, 4, BALLOT)?, self.fold_kind(instruction)?);
                    ballot::bit_count(&mut self.b, fold, bits)
                } else {
                    let bits = operand(self, 3, BALLOT)?;
                    ballot::find(&mut self.b, code == GroupNonUniformBallotFindMSB, bits)
                };
                let result = self.result_type(instruction)?.ir.scalar();
                self.b.convert(number, result.ok_or("its result is no integer")?)
            }
            _ => return Ok(None),
        }))
    }

    fn broadcast(&mut self, instruction: Instruction) -> Result<Value> {
        let (among, [value, id]) = (self.among(instruction, true)?, instruction.take(3)?);
        let value = self.value(value)?;
        if among == Among::SubGroup {
            let id = self.resized(id, Scalar::U32)?;
            return self.collective(among, Collective::Broadcast, &[value, id]);
        }
        ensure!(self.b.type_of(value).scalar().is_some(), "what it broadcasts is no number");
        let ids = self.number(id, false)?;
        let count = self.b.type_of(ids).components();
        let ids = self.expr(
            Expr::Convert(ids, Default::default()),
            Some(Type::with_components(Scalar::U64, count)),
        )?;
        let ids: Vec<Value> = (0..count.min(3)).map(|at| self.component(ids, at)).collect();
        Ok(group::work_group_broadcast(&mut self.b, value, &ids))
    }

    pub(super) fn block_write(&mut self, instruction: Instruction) -> Result<()> {
        let [pointer, data] = instruction.take(0)?;
        let (pointer, data) = (self.destination(pointer)?, self.plain(data)?);
        let scalar = self.b.type_of(data).scalar().ok_or("what it writes is no number")?;
        let pointer = retarget(&mut self.b, pointer, scalar);
        group::block_write(&mut self.b, pointer, data);
        Ok(())
    }

    pub(super) fn async_copy(&mut self, instruction: Instruction) -> Result<Value> {
        let [scope, to, from, count, stride, event] = instruction.take(2)?;
        ensure!(self.is_work_group(scope)?, "only a work-group's copies are supported");
        let pointer = self.get(to)?.ty;
        let element = self.unit.pointee(pointer)?.ir;
        let [to, from] =
            [self.plain(to)?, self.plain(from)?].map(|end| retarget(&mut self.b, end, element));
        let (count, stride) =
            (self.resized(count, Scalar::U64)?, self.resized(stride, Scalar::U64)?);
        let event = self.value(event)?;
        let event = coerce(&mut self.b, event, Type::Event)?;
        self.expr(Expr::AsyncCopy { to, from, count, stride, event }, None)
    }

    pub(super) fn wait_events(&mut self, instruction: Instruction) -> Result<()> {
        let [scope, count, events] = instruction.take(0)?;
        ensure!(self.is_work_group(scope)?, "only a work-group's copies are supported");
        let (count, mut events) = (self.resized(count, Scalar::I32)?, self.source(events)?);
        if self.space_of(events) != Space::Private {
            events = in_space(&mut self.b, events, Space::Generic, false);
        }
        let events = retarget(&mut self.b, events, Type::Event);
        self.b.push(StmtKind::WaitEvents { count, events });
        Ok(())
    }
}
