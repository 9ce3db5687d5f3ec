//! Atomics, fences and barriers, with their scopes and semantics.

use refkern_ir::{
    AtomicOp, Builder, Expr, FENCE_GLOBAL, FENCE_IMAGE, FENCE_LOCAL, MemoryOrder, MemoryScope, Op,
    Ordering, Scalar, Space, StmtKind, Type, Value,
};
use spirv::{MemorySemantics, Op as Code, Scope};

use super::{
    Body,
    values::{retarget, with_sign},
};
use crate::{
    lowering::{
        atomic,
        ordering::{self, Operand, Operands, Purpose},
    },
    spirv::{
        binary::{Id, Instruction},
        error::{Result, ensure, refuse},
    },
};

const SCOPES: [(u32, MemoryScope); 5] = [
    (Scope::Invocation as u32, MemoryScope::WorkItem),
    (Scope::Subgroup as u32, MemoryScope::SubGroup),
    (Scope::Workgroup as u32, MemoryScope::WorkGroup),
    (Scope::Device as u32, MemoryScope::Device),
    (Scope::CrossDevice as u32, MemoryScope::AllDevices),
];

/// The bits of the semantics that give the order.
const ORDER_BITS: u32 = 0x1e;

type Orders = [(u32, MemoryOrder); 5];

const fn orders(acquire: MemoryOrder, release: MemoryOrder, both: MemoryOrder) -> Orders {
    [(0, MemoryOrder::Relaxed), (2, acquire), (4, release), (8, both), (16, MemoryOrder::SeqCst)]
}

// SYCL gives one order for an atomic's read and its write, and each takes its own half.
const ORDERS: Orders = orders(MemoryOrder::Acquire, MemoryOrder::Release, MemoryOrder::AcqRel);
const READS: Orders = orders(MemoryOrder::Acquire, MemoryOrder::Relaxed, MemoryOrder::Acquire);
const WRITES: Orders = orders(MemoryOrder::Relaxed, MemoryOrder::Release, MemoryOrder::Release);

/// The update, and whether its integers are signed.
fn update(code: Code) -> Option<(AtomicOp, bool)> {
    use Code::*;
    let op = match code {
        AtomicExchange | AtomicFlagTestAndSet => AtomicOp::Exchange,
        AtomicCompareExchange | AtomicCompareExchangeWeak => AtomicOp::CompareExchange,
        AtomicIAdd | AtomicFAddEXT | AtomicIIncrement => AtomicOp::Add,
        AtomicISub | AtomicIDecrement => AtomicOp::Sub,
        AtomicSMin | AtomicUMin | AtomicFMinEXT => AtomicOp::Min,
        AtomicSMax | AtomicUMax | AtomicFMaxEXT => AtomicOp::Max,
        AtomicAnd => AtomicOp::And,
        AtomicOr => AtomicOp::Or,
        AtomicXor => AtomicOp::Xor,
        _ => return None,
    };
    Some((op, matches!(code, AtomicSMin | AtomicSMax)))
}

pub fn gives_value(code: Code) -> bool {
    code == Code::AtomicLoad || update(code).is_some()
}

impl Body<'_, '_> {
    fn scope(&mut self, id: Id) -> Result<Operand<'static, MemoryScope>> {
        let known = self.known(id)?.map(|bits| bits as u32);
        Ok(Operand { value: self.resized(id, Scalar::U32)?, known, meanings: &SCOPES })
    }

    fn order(
        &mut self,
        id: Id,
        meanings: &'static Orders,
    ) -> Result<Operand<'static, MemoryOrder>> {
        let known = self.known(id)?.map(|bits| bits as u32 & ORDER_BITS);
        let operands = [self.resized(id, Scalar::U32)?, self.b.constant(ORDER_BITS)];
        Ok(Operand { value: self.op(Op::And, &operands)?, known, meanings })
    }

    fn ordering(
        &mut self,
        [scope, semantics]: [Id; 2],
        orders: &'static Orders,
    ) -> Result<Operands<'static>> {
        Ok(Operands {
            order: self.order(semantics, orders)?,
            failure: None,
            scope: self.scope(scope)?,
        })
    }

    fn may_acquire(&mut self, semantics: Id) -> Result<bool> {
        let acquiring = ORDER_BITS & !MemorySemantics::RELEASE.bits();
        Ok(self.known(semantics)?.is_none_or(|bits| bits as u32 & acquiring != 0))
    }

    /// The IR's flags for the memory that the semantics name.
    fn fence_flags(&mut self, semantics: Id) -> Result<Value> {
        const FLAGS: [(MemorySemantics, u32); 3] = [
            (MemorySemantics::WORKGROUP_MEMORY, FENCE_LOCAL),
            (MemorySemantics::CROSS_WORKGROUP_MEMORY, FENCE_GLOBAL),
            (MemorySemantics::IMAGE_MEMORY, FENCE_IMAGE),
        ];
        if let Some(bits) = self.known(semantics)? {
            let named = FLAGS.iter().filter(|(memory, _)| bits as u32 & memory.bits() != 0);
            return Ok(self.b.constant(named.map(|(_, flag)| flag).sum::<u32>()));
        }
        let bits = self.resized(semantics, Scalar::U32)?;
        FLAGS.into_iter().try_fold(self.b.constant(0u32), |flags, (memory, flag)| {
            let operands = [bits, self.b.constant((memory.bits() / flag).ilog2())];
            let operands = [self.op(Op::Shr, &operands)?, self.b.constant(flag)];
            let named = self.op(Op::And, &operands)?;
            self.op(Op::Or, &[flags, named])
        })
    }

    fn atomic_pointer(&mut self, id: Id, ty: Type) -> Result<Value> {
        let is_offered = matches!(ty, Type::Scalar(scalar) if scalar.size() >= 4);
        ensure!(is_offered, "only atomics of 32 and 64 bits are supported");
        let pointer = self.destination(id)?;
        let pointer = retarget(&mut self.b, pointer, ty);
        Ok(atomic::operand_pointer(&mut self.b, pointer))
    }

    pub(super) fn atomic(&mut self, code: Code, instruction: Instruction) -> Result<Value> {
        let ([pointer, scope, semantics], result) =
            (instruction.take(2)?, self.result_type(instruction)?.ir);
        let address = self.pointer(pointer)?;
        let may_be_global = self.space_of(address).may_be(Space::Global);
        self.program.has_acquired |= may_be_global && self.may_acquire(semantics)?;
        let Some((op, is_signed)) = update(code) else {
            let (pointer, operands) =
                (self.atomic_pointer(pointer, result)?, self.ordering([scope, semantics], &READS)?);
            return self.ordered(operands, result, |b, ordering| {
                b.expr(Expr::AtomicLoad { pointer, ordering })
            });
        };
        let is_flag = code == Code::AtomicFlagTestAndSet;
        let ty = if is_flag { Type::U32 } else { with_sign(result, is_signed) };
        let (pointer, operands) =
            (self.atomic_pointer(pointer, ty)?, self.ordering([scope, semantics], &ORDERS)?);
        if is_flag {
            return self.ordered(operands, Type::BOOL, |b, ordering| {
                atomic::test_and_set(b, pointer, ty, ordering)
            });
        }
        // This is what LLVM's translator makes of OpenCL C 1.x's atomics, which devices take at their own scope.
        let is_implicit = self.unit.is_opencl_c_1()
            || self.unit.is_opencl_c()
                && operands.order.known == Some(0)
                && operands.scope.known == Some(Scope::Workgroup as u32);
        let stated = move |ordering| if is_implicit { Ordering::IMPLICIT_ATOMIC } else { ordering };
        if op == AtomicOp::CompareExchange {
            let [failure, desired, expected] = instruction.take(5)?;
            let (desired, expected) = (self.value_as(desired, ty)?, self.value_as(expected, ty)?);
            let failure = self.known(failure)?.map(|bits| bits as u32 & ORDER_BITS);
            let failure = READS.iter().find(|&&(bits, _)| Some(bits) == failure);
            return self.ordered(operands, ty, |b, mut ordering| {
                ordering.failure = failure.map_or(ordering.failure, |&(_, order)| order);
                atomic::compare_exchange(b, pointer, expected, desired, stated(ordering))
            });
        }
        let value = match code {
            Code::AtomicIIncrement | Code::AtomicIDecrement => self.b.bits(ty, 1),
            _ => self.value_as(instruction.word(5)?, ty)?,
        };
        self.ordered(operands, ty, |b, ordering| {
            b.ordered_atomic(op, pointer, value, stated(ordering))
        })
    }

    fn ordered(
        &mut self,
        operands: Operands,
        ty: Type,
        write: impl Fn(&mut Builder, Ordering) -> Value,
    ) -> Result<Value> {
        let write = |b: &mut Builder, ordering| Some(write(b, ordering));
        let value = ordering::with_ordering(&mut self.b, Purpose::Any, operands, Some(ty), &write);
        value.ok_or_else(|| "it has no valid order".into())
    }

    pub(super) fn atomic_store(&mut self, code: Code, instruction: Instruction) -> Result<()> {
        let [pointer, scope, semantics] = instruction.take(0)?;
        let value = if code == Code::AtomicFlagClear {
            self.b.constant(0u32)
        } else {
            self.plain(instruction.word(3)?)?
        };
        let pointer = self.atomic_pointer(pointer, self.b.type_of(value))?;
        let operands = self.ordering([scope, semantics], &WRITES)?;
        ordering::with_ordering(&mut self.b, Purpose::Any, operands, None, &|b, ordering| {
            b.push(StmtKind::AtomicStore { pointer, value, ordering });
            None
        });
        Ok(())
    }

    pub(super) fn memory_barrier(&mut self, instruction: Instruction) -> Result<()> {
        let [scope, semantics] = instruction.take(0)?;
        let (flags, operands) =
            (self.fence_flags(semantics)?, self.ordering([scope, semantics], &ORDERS)?);
        let is_implicit = self.unit.is_opencl_c_1();
        ordering::with_ordering(&mut self.b, Purpose::Any, operands, None, &|b, stated| {
            let implicit =
                Ordering::implicit_fence(stated.order.acquires(), stated.order.releases());
            b.push(StmtKind::Fence {
                flags,
                ordering: if is_implicit { implicit } else { stated },
            });
            None
        });
        Ok(())
    }

    /// Whether a scope of execution is the work-group, and not the sub-group.
    pub(super) fn is_work_group(&mut self, scope: Id) -> Result<bool> {
        match self.known(scope)?.and_then(|bits| Scope::from_u32(bits as u32)) {
            Some(Scope::Workgroup) => Ok(true),
            Some(Scope::Subgroup) => Ok(false),
            _ => refuse!("its scope of execution must be a constant, Workgroup or Subgroup"),
        }
    }

    pub(super) fn control_barrier(&mut self, instruction: Instruction) -> Result<()> {
        let [execution, memory, semantics] = instruction.take(0)?;
        let (mut flags, memory) = (self.fence_flags(semantics)?, self.scope(memory)?);
        // SYCL has one happens-before for all memory, so a barrier passes on what a work-item has
        // acquired, whatever it names. DPC++'s own reductions rely on that.
        if self.unit.is_sycl() && self.program.has_acquired {
            let global = self.b.constant(FENCE_GLOBAL);
            flags = self.op(Op::Or, &[flags, global])?;
        }
        let execution = Operand { meanings: &SCOPES[1..3], ..self.scope(execution)? };
        ordering::with_scope(&mut self.b, execution, None, &|b, execution| {
            ordering::with_scope(b, memory, None, &|b, scope| {
                match execution {
                    MemoryScope::SubGroup => b.push(StmtKind::SubGroupBarrier { flags, scope }),
                    _ => ordering::work_group_barrier(b, flags, scope),
                }
                None
            })
        });
        Ok(())
    }
}
