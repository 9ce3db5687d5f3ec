//! Atomics, fences and barriers. Orders and scopes are left only for a target that has them.

use refkern_ir::{
    Access, AtomicOp, FENCE_GLOBAL, FENCE_IMAGE, FENCE_LOCAL, MemoryOrder, MemoryScope, Ordering,
    Space, Type, Value,
};

use super::Writer;
use crate::emit::{code::Code, types::qualifier};

/// NVIDIA's `mem_fence` may order memory for the work-group alone. A CPU has one kind of fence, but
/// its driver may leave that out.
const DEVICE_FENCE: &str = r#"#if defined(__NV_CL_C_VERSION)
asm volatile("membar.gl;" ::: "memory");
#elif defined(__x86_64__) || defined(__aarch64__)
__sync_synchronize();
#else
// OpenCL C 1.2 promises only that this orders memory for the work-group.
mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif"#;

fn order_name(order: MemoryOrder) -> Code {
    Code::atom(format!("memory_order_{}", order.name()))
}

impl Writer<'_> {
    /// The pointer comes first among the `operands`.
    pub(super) fn atomic(&self, op: AtomicOp, ordering: Ordering, operands: &[Value]) -> Code {
        use AtomicOp::*;
        let (_, ty) = self.atomic_target(operands[0]);
        let is_old = !matches!(ty, Type::F32 | Type::F64) || (op == Exchange && ty == Type::F32);
        if !is_old || self.is_explicit(operands[0], ordering) {
            return match op {
                CompareExchange => self.compare_exchange(ordering, operands),
                Exchange => self.explicit("exchange", ordering, operands),
                _ => self.explicit(&format!("fetch_{}", op.name()), ordering, operands),
            };
        }
        let is_wide = matches!(ty, Type::I64 | Type::U64);
        if is_wide {
            self.unit.enable("cl_khr_int64_base_atomics");
            if matches!(op, Min | Max | And | Or | Xor) {
                self.unit.enable("cl_khr_int64_extended_atomics");
            }
        }
        let prefix = if is_wide { "atom" } else { "atomic" };
        Code::call(&format!("{prefix}_{}", op.name()), self.values(operands))
    }

    pub(super) fn atomic_load(&self, pointer: Value, ordering: Ordering) -> Code {
        if self.is_explicit(pointer, ordering) {
            return self.explicit("load", ordering, &[pointer]);
        }
        let mut access = Access::default();
        access.volatile = true;
        self.load(&self.target(pointer), access)
    }

    pub(super) fn atomic_store(&self, pointer: Value, value: Value, ordering: Ordering) -> Code {
        match self.is_explicit(pointer, ordering) {
            true => self.explicit("store", ordering, &[pointer, value]),
            false => self.atomic(AtomicOp::Exchange, ordering, &[pointer, value]),
        }
    }

    fn atomic_target(&self, pointer: Value) -> (Space, Type) {
        self.unit.module.types.pointee(self.ty(pointer)).expect("an atomic takes a pointer")
    }

    /// Whether this is one of OpenCL C 2.0's atomics.
    fn is_explicit(&self, pointer: Value, ordering: Ordering) -> bool {
        !ordering.is_implicit || self.atomic_target(pointer).0 == Space::Generic
    }

    /// The type of a pointer to the same place, as an atomic object.
    fn atomic_pointer(&self, pointer: Value) -> String {
        let (space, ty) = self.atomic_target(pointer);
        if self.unit.module.types.size(ty) == 8 {
            self.unit.enable("cl_khr_int64_base_atomics");
            self.unit.enable("cl_khr_int64_extended_atomics");
        }
        format!("volatile {}atomic_{} *", qualifier(space), self.unit.type_name(ty))
    }

    fn explicit(&self, name: &str, ordering: Ordering, operands: &[Value]) -> Code {
        let mut args = self.values(operands);
        args[0] = args[0].cast(&self.atomic_pointer(operands[0]));
        args.extend([order_name(ordering.order), self.scope_name(ordering.scope)]);
        Code::call(&format!("atomic_{name}_explicit"), args)
    }

    /// The built-in stores the old value where the IR gives it.
    fn compare_exchange(&self, ordering: Ordering, operands: &[Value]) -> Code {
        let Ordering { order, failure, scope, .. } = ordering;
        let (space, ty) = self.atomic_target(operands[0]);
        let (pointer, ty) = (self.atomic_pointer(operands[0]), self.unit.type_name(ty));
        let parts = [space.name(), &ty, order.name(), failure.name(), scope.name()];
        let (order, failure, scope) =
            (order_name(order), order_name(failure), self.scope_name(scope));
        let body = format!(
            "atomic_compare_exchange_strong_explicit(p, &old, x, {order}, {failure}, {scope});\n\
             return old;"
        );
        let (name, params) = (parts.join("_"), format!("{pointer}p, {ty} old, {ty} x"));
        let helper = self.unit.helper(&format!("cmpxchg_{name}"), &ty, &params, &body);
        let mut args = self.values(operands);
        args[0] = args[0].cast(&pointer);
        Code::call(&helper, args)
    }

    fn scope_name(&self, scope: MemoryScope) -> Code {
        self.unit.leave_1_2();
        Code::atom(match scope {
            MemoryScope::AllDevices if self.unit.target.is_2_0() => {
                "memory_scope_all_svm_devices".to_owned()
            }
            _ => format!("memory_scope_{}", scope.name()),
        })
    }

    pub(super) fn fence(&self, flags: Value, ordering: Ordering) -> Code {
        let Ordering { order, scope, is_implicit, .. } = ordering;
        if !is_implicit && self.unit.target.has_ordered_atomics() {
            let args = [self.fence_flags(flags), order_name(order), self.scope_name(scope)];
            return Code::call("atomic_work_item_fence", args);
        }
        let may_be_global = self.constant(flags).is_none_or(|bits| bits as u32 & FENCE_GLOBAL != 0);
        if scope > MemoryScope::WorkGroup && may_be_global {
            if !self.unit.target.can_fence_device() {
                self.unit.refuse(format!("an order of `{}` scope on this device", scope.name()));
            }
            // The flags are evaluated, since that may have an effect.
            let helper =
                self.unit.helper("device_fence", "void", "cl_mem_fence_flags flags", DEVICE_FENCE);
            return Code::call(&helper, [self.fence_flags(flags)]);
        }
        // In 1.2 these two order only loads, or only stores, which is less than C11's orders do.
        let name = match order {
            MemoryOrder::Acquire if is_implicit => "read_mem_fence",
            MemoryOrder::Release if is_implicit => "write_mem_fence",
            _ => "mem_fence",
        };
        Code::call(name, [self.fence_flags(flags)])
    }

    pub(super) fn barrier(&self, flags: Value, scope: MemoryScope) -> Code {
        match scope {
            MemoryScope::WorkGroup => Code::call("barrier", [self.fence_flags(flags)]),
            _ => {
                Code::call("work_group_barrier", [self.fence_flags(flags), self.scope_name(scope)])
            }
        }
    }

    pub(super) fn sub_group_barrier(&self, flags: Value, scope: MemoryScope) -> Code {
        self.unit.use_sub_groups();
        let scope = (scope != MemoryScope::SubGroup).then(|| self.scope_name(scope));
        Code::call("sub_group_barrier", [self.fence_flags(flags)].into_iter().chain(scope))
    }

    /// The flags' values are each implementation's own.
    fn fence_flags(&self, flags: Value) -> Code {
        let mut spaces =
            vec![(FENCE_LOCAL, "CLK_LOCAL_MEM_FENCE"), (FENCE_GLOBAL, "CLK_GLOBAL_MEM_FENCE")];
        let has_image = self.unit.survey.has_read_write_image;
        spaces.extend(has_image.then_some((FENCE_IMAGE, "CLK_IMAGE_MEM_FENCE")));
        if let Some(bits) = self.constant(flags) {
            let named = spaces.iter().filter(|(bit, _)| bits as u32 & bit != 0);
            let joined = named.map(|(_, name)| Code::atom(*name)).reduce(|a, b| a.binary("|", &b));
            return joined.unwrap_or(Code::atom("0"));
        }
        let each = spaces.iter().map(|(bit, name)| format!("(flags & {bit} ? {name} : 0)"));
        let body = format!("return {};", Vec::from_iter(each).join(" | "));
        let name = self.unit.helper("fence_flags", "cl_mem_fence_flags", "uint flags", &body);
        Code::call(&name, [self.value(flags)])
    }
}
