//! Atomics, fences and barriers.

use refkern_ir::{
    AtomicOp, FENCE_GLOBAL, FENCE_IMAGE, FENCE_LOCAL, MemoryOrder, MemoryScope, Ordering, Scalar,
    Space, Type, Value,
};
use spirv::{Capability, MemorySemantics as Semantics, Op, Scope};

use super::{Body, Id};

const MEMORIES: [(u32, Semantics); 3] = [
    (FENCE_LOCAL, Semantics::WORKGROUP_MEMORY),
    (FENCE_GLOBAL, Semantics::CROSS_WORKGROUP_MEMORY),
    (FENCE_IMAGE, Semantics::IMAGE_MEMORY),
];

fn order_bits(order: MemoryOrder) -> u32 {
    let semantics = match order {
        MemoryOrder::Relaxed => Semantics::empty(),
        MemoryOrder::Acquire => Semantics::ACQUIRE,
        MemoryOrder::Release => Semantics::RELEASE,
        MemoryOrder::AcqRel => Semantics::ACQUIRE_RELEASE,
        MemoryOrder::SeqCst => Semantics::SEQUENTIALLY_CONSISTENT,
    };
    semantics.bits()
}

impl Body<'_, '_> {
    fn scope(&mut self, scope: MemoryScope) -> Id {
        self.w.word(match scope {
            MemoryScope::WorkItem => Scope::Invocation,
            MemoryScope::SubGroup => Scope::Subgroup,
            MemoryScope::WorkGroup => Scope::Workgroup,
            MemoryScope::Device => Scope::Device,
            MemoryScope::AllDevices => Scope::CrossDevice,
        } as u32)
    }

    /// The semantics of a fence with the IR's flags.
    fn semantics(&mut self, flags: Value, order: MemoryOrder) -> Id {
        if let Some(&flags) = self.known.get(&flags) {
            let named = MEMORIES.iter().filter(|(flag, _)| flags as u32 & flag != 0);
            return self.w.word(named.fold(order_bits(order), |all, (_, own)| all | own.bits()));
        }
        MEMORIES.into_iter().fold(self.w.word(order_bits(order)), |all, (flag, own)| {
            let operands = [self.get(flags), self.w.word(flag)];
            let set = self.value(Op::BitwiseAnd, Type::U32, &operands);
            let factor = self.w.word(own.bits() / flag);
            let moved = self.value(Op::IMul, Type::U32, &[set, factor]);
            self.value(Op::BitwiseOr, Type::U32, &[all, moved])
        })
    }

    pub(super) fn barrier(&mut self, execution: Scope, flags: Value, scope: MemoryScope) {
        if execution == Scope::Subgroup {
            self.w.binary.require(Capability::Groups);
        }
        // OpenCL 1.2 knows only the one, and an OpenCL 3.0 device need have only the other.
        let order = if self.w.is_modern { MemoryOrder::AcqRel } else { MemoryOrder::SeqCst };
        let operands =
            [self.w.word(execution as u32), self.scope(scope), self.semantics(flags, order)];
        self.code.add(Op::ControlBarrier, &operands);
    }

    pub(super) fn fence(&mut self, flags: Value, ordering: Ordering) {
        let operands = [self.scope(ordering.scope), self.semantics(flags, ordering.order)];
        self.code.add(Op::MemoryBarrier, &operands);
    }

    /// An atomic's pointer, its scope, and its semantics for each of these orders.
    fn atomic_operands(
        &mut self,
        pointer: Value,
        ordering: Ordering,
        orders: &[MemoryOrder],
    ) -> Vec<Id> {
        let (space, ty) = self.target(self.type_of(pointer));
        if self.w.module.types.size(ty) == 8 {
            self.w.binary.require(Capability::Int64Atomics);
        }
        let is_local = ordering.is_implicit && space == Space::Local;
        let scope = self.scope(if is_local { MemoryScope::WorkGroup } else { ordering.scope });
        let memories = [Space::Local, Space::Global].into_iter().zip(MEMORIES);
        let memories: u32 =
            memories.filter(|own| space.may_be(own.0)).map(|own| own.1.1.bits()).sum();
        let semantics = orders.iter().map(|&order| self.w.word(order_bits(order) | memories));
        [self.values[&pointer], scope].into_iter().chain(semantics).collect()
    }

    pub(super) fn atomic_load(&mut self, pointer: Value, ty: Type, ordering: Ordering) -> Id {
        let operands = self.atomic_operands(pointer, ordering, &[ordering.order]);
        self.value(Op::AtomicLoad, ty, &operands)
    }

    pub(super) fn atomic_store(&mut self, pointer: Value, value: Value, ordering: Ordering) {
        let mut operands = self.atomic_operands(pointer, ordering, &[ordering.order]);
        operands.push(self.get(value));
        self.code.add(Op::AtomicStore, &operands);
    }

    pub(super) fn atomic(
        &mut self,
        op: AtomicOp,
        pointer: Value,
        (value, compare): (Value, Option<Value>),
        ordering: Ordering,
    ) -> Id {
        let (ty, mut operand) = (self.type_of(value), self.get(value));
        let scalar = ty.scalar().unwrap_or(Scalar::U32);
        let by_sign = |signed, unsigned| if scalar.is_signed() { signed } else { unsigned };
        let code = match op {
            AtomicOp::Exchange => Op::AtomicExchange,
            _ if scalar.is_float() => self.float_atomic(op, scalar == Scalar::F64),
            AtomicOp::Add => Op::AtomicIAdd,
            AtomicOp::Sub => Op::AtomicISub,
            AtomicOp::Min => by_sign(Op::AtomicSMin, Op::AtomicUMin),
            AtomicOp::Max => by_sign(Op::AtomicSMax, Op::AtomicUMax),
            AtomicOp::And => Op::AtomicAnd,
            AtomicOp::Or => Op::AtomicOr,
            AtomicOp::Xor => Op::AtomicXor,
            AtomicOp::CompareExchange => Op::AtomicCompareExchange,
        };
        if op == AtomicOp::Sub && scalar.is_float() {
            operand = self.value(Op::FNegate, ty, &[operand]);
        }
        let orders = &[ordering.order, ordering.failure][..1 + usize::from(compare.is_some())];
        let mut operands = self.atomic_operands(pointer, ordering, orders);
        operands.extend([operand].into_iter().chain(compare.map(|value| self.get(value))));
        self.value(code, ty, &operands)
    }

    fn float_atomic(&mut self, op: AtomicOp, is_double: bool) -> Op {
        use Capability::*;
        let (extension, capabilities) = match op {
            AtomicOp::Min | AtomicOp::Max => (
                "SPV_EXT_shader_atomic_float_min_max",
                [AtomicFloat32MinMaxEXT, AtomicFloat64MinMaxEXT],
            ),
            _ => ("SPV_EXT_shader_atomic_float_add", [AtomicFloat32AddEXT, AtomicFloat64AddEXT]),
        };
        self.w.binary.extend(extension);
        self.w.binary.require(capabilities[usize::from(is_double)]);
        match op {
            AtomicOp::Min => Op::AtomicFMinEXT,
            AtomicOp::Max => Op::AtomicFMaxEXT,
            _ => Op::AtomicFAddEXT,
        }
    }

    pub(super) fn wait(&mut self, count: Value, events: Value) {
        let mut list = self.get(events);
        // Drivers of OpenCL 2.0 and later have the function only for generic pointers.
        if self.w.has_generic_events && self.target(self.type_of(events)).0 != Space::Generic {
            let generic = self.w.pointer(Space::Generic, Type::Event);
            list = self.raw(Op::PtrCastToGeneric, generic, &[list]);
        }
        let scope = self.w.word(Scope::Workgroup as u32);
        self.code.add(Op::GroupWaitEvents, &[scope, self.get(count), list]);
    }
}
