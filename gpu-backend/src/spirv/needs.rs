//! What a device must have to take a kernel. SPIR-V is written as it is, with no stand-ins.

use std::collections::BTreeSet;

use refkern_ir::{
    Among, Collective, Expr, FunctionId, MemoryOrder, MemoryScope, Module, Op, Ordering, Space,
    StmtKind, Type, Verified,
};
use refkern_runtime::DeviceInfo;

use super::{Result, SpirvError};

const GENERIC: &str = "__opencl_c_generic_address_space";

/// The optional features of OpenCL C 3.0, and the extensions that only its SPIR-V needs.
fn features(module: &Module, kernel: FunctionId) -> BTreeSet<&'static str> {
    let mut needed = BTreeSet::new();
    for function in module.reachable(kernel).into_iter().map(|id| &module.functions[id]) {
        if function.values.values().any(|own| matches!(own.ty, Type::Pointer(Space::Generic, _))) {
            needed.insert(GENERIC);
        }
        function.body.visit(&mut |stmt| {
            needed.extend(ordering_of(&stmt.kind).into_iter().flat_map(of_ordering));
            needed
                .extend(stmt.kind.effects().observes_sub_groups.then_some("__opencl_c_subgroups"));
            let StmtKind::Let(_, expr) = &stmt.kind else { return };
            needed.extend(match *expr {
                Expr::GlobalAddress(id) if module.globals[id].space == Space::Global => {
                    Some("__opencl_c_program_scope_global_variables")
                }
                Expr::Collective { among: Among::WorkGroup, .. } => {
                    Some("__opencl_c_work_group_collective_functions")
                }
                Expr::Collective { among: Among::Active, op, .. } => match op {
                    Collective::Fold(..) | Collective::Uniform | Collective::Elect => None,
                    Collective::Ballot => Some("cl_khr_subgroup_ballot"),
                    _ => Some("cl_khr_subgroup_shuffle"),
                },
                _ => None,
            });
        });
    }
    needed
}

fn ordering_of(stmt: &StmtKind) -> Option<Ordering> {
    match *stmt {
        StmtKind::Let(_, Expr::Atomic { ordering, .. } | Expr::AtomicLoad { ordering, .. })
        | StmtKind::AtomicStore { ordering, .. }
        | StmtKind::Fence { ordering, .. } => Some(ordering).filter(|own| !own.is_implicit),
        _ => None,
    }
}

fn of_ordering(ordering: Ordering) -> impl Iterator<Item = &'static str> {
    let order = match ordering.order {
        MemoryOrder::SeqCst => Some("__opencl_c_atomic_order_seq_cst"),
        _ => None,
    };
    let scope = match ordering.scope {
        MemoryScope::Device => Some("__opencl_c_atomic_scope_device"),
        MemoryScope::AllDevices => Some("__opencl_c_atomic_scope_all_devices"),
        _ => None,
    };
    order.into_iter().chain(scope)
}

/// Whether the kernel has anything that OpenCL C 1.2 lacks.
pub fn is_modern(module: &Module, kernel: FunctionId) -> bool {
    let attributes = module.functions[kernel].kernel.as_ref();
    let mut is_modern = attributes.is_some_and(|own| own.allows_non_uniform_groups);
    for id in module.reachable(kernel) {
        module.functions[id].body.visit(&mut |stmt| {
            use Op::{EnqueuedLocalSize, GlobalLinearId, LocalLinearId};
            is_modern |= ordering_of(&stmt.kind).is_some()
                || matches!(
                    stmt.kind,
                    StmtKind::Let(
                        _,
                        Expr::Op(EnqueuedLocalSize | GlobalLinearId | LocalLinearId, _)
                    )
                );
        });
    }
    is_modern || !features(module, kernel).is_empty()
}

pub fn has_no_wrap(device: &DeviceInfo) -> bool {
    device.has_extension("cl_khr_spirv_no_integer_wrap_decoration")
}

pub fn has_generic_pointers(device: &DeviceInfo) -> bool {
    device.has_feature(GENERIC)
}

pub fn check(module: &Verified, kernel: FunctionId, device: &DeviceInfo) -> Result<()> {
    let needed = features(module, kernel).into_iter().chain(module.required_extensions(kernel));
    let has = |name: &&str| {
        device.has_feature(name)
            || device.has_extension(name)
            || matches!(*name, "__opencl_c_subgroups" | "cl_khr_subgroups")
                && (device.has_feature("__opencl_c_subgroups")
                    || device.has_extension("cl_khr_subgroups"))
    };
    let Some(lacking) = needed.into_iter().find(|name| !has(name)) else { return Ok(()) };
    let kernel = &module.functions[kernel].name;
    Err(SpirvError(format!("as SPIR-V, `{kernel}` needs {lacking}, which {} lacks", device.name)))
}

pub fn check_version(minor: u32, device: &DeviceInfo) -> Result<()> {
    device.check_spirv_version((1, minor as u8)).map_err(|why| SpirvError(why.to_string()))
}
