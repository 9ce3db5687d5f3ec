//! The OpenCL extensions that the IR can express, and which of them a kernel needs.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::{
    AtomicOp, Collective, Expr, Function, FunctionId, ImageKind, Module, Op, Scalar, StmtKind,
    Type, Value,
};

/// The OpenCL extensions that the IR can express, and so that refkern's own engines offer.
pub const EXTENSIONS: &[&str] = &[
    "cl_ext_float_atomics",
    "cl_intel_required_subgroup_size",
    "cl_intel_subgroups",
    "cl_khr_3d_image_writes",
    "cl_khr_byte_addressable_store",
    "cl_khr_depth_images",
    "cl_khr_extended_bit_ops",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_image2d_from_buffer",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_integer_dot_product",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_srgb_image_writes",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_clustered_reduce",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_non_uniform_arithmetic",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_subgroup_rotate",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_khr_subgroups",
    "cl_khr_work_group_uniform_arithmetic",
];

/// Likewise, the optional features of OpenCL C 3.0.
pub const FEATURES: &[&str] = &[
    "__opencl_c_3d_image_writes",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_ext_fp32_global_atomic_add",
    "__opencl_c_ext_fp32_global_atomic_min_max",
    "__opencl_c_ext_fp32_local_atomic_add",
    "__opencl_c_ext_fp32_local_atomic_min_max",
    "__opencl_c_ext_fp64_global_atomic_add",
    "__opencl_c_ext_fp64_global_atomic_min_max",
    "__opencl_c_ext_fp64_local_atomic_add",
    "__opencl_c_ext_fp64_local_atomic_min_max",
    "__opencl_c_fp64",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_int64",
    "__opencl_c_integer_dot_product_input_4x8bit",
    "__opencl_c_integer_dot_product_input_4x8bit_packed",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_read_write_images",
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
];

impl Function {
    /// Whether it computes with halves. Loading, storing and converting them needs no extension.
    pub fn computes_with_half(&self) -> bool {
        let is_half = |value: &Value| self.type_of(*value).scalar() == Some(Scalar::F16);
        let mut computes = false;
        self.body.visit(&mut |stmt| match &stmt.kind {
            StmtKind::Let(_, Expr::Op(Op::Choose, _)) => {}
            StmtKind::Let(colour, Expr::ReadImage { .. }) | StmtKind::WriteImage { colour, .. } => {
                computes |= is_half(colour);
            }
            StmtKind::Let(
                result,
                Expr::Op(_, args)
                | Expr::Printf { args, .. }
                | Expr::Collective {
                    op: Collective::Fold(..) | Collective::AllEqual,
                    operands: args,
                    ..
                },
            ) => {
                computes |= is_half(result) || args.iter().any(is_half);
            }
            _ => {}
        });
        computes
    }
}

impl Module {
    /// The extensions that an OpenCL 1.2 device needs in order to run a kernel.
    pub fn required_extensions(&self, kernel: FunctionId) -> BTreeSet<&'static str> {
        let (mut required, mut types) = (BTreeSet::new(), Vec::new());
        for function in self.reachable(kernel).into_iter().filter_map(|id| self.functions.get(id)) {
            if function.computes_with_half() {
                required.insert("cl_khr_fp16");
            }
            types.extend(function.values.values().map(|value| value.ty));
            types.extend(function.variables.values().map(|variable| variable.ty));
            function.body.visit(&mut |stmt| {
                use AtomicOp::{And, Max, Min, Or, Xor};
                let (value, op) = match stmt.kind {
                    StmtKind::Let(old, Expr::Atomic { op, .. }) => (old, op),
                    StmtKind::Let(value, Expr::AtomicLoad { .. })
                    | StmtKind::AtomicStore { value, .. } => (value, AtomicOp::Exchange),
                    _ => return,
                };
                if self.types.size(function.type_of(value)) == 8 {
                    required.insert("cl_khr_int64_base_atomics");
                    if matches!(op, Min | Max | And | Or | Xor) {
                        required.insert("cl_khr_int64_extended_atomics");
                    }
                }
            });
        }
        for ty in &types {
            let Type::Image(image) = ty else { continue };
            required.extend(image.is_depth.then_some("cl_khr_depth_images"));
            if image.kind == ImageKind::ThreeD && image.access.writes() {
                required.insert("cl_khr_3d_image_writes");
            }
        }
        if self.mentions_double(types) {
            required.insert("cl_khr_fp64");
        }
        required
    }

    fn mentions_double(&self, mut pending: Vec<Type>) -> bool {
        let mut seen = FxHashSet::default();
        while let Some(ty) = pending.pop() {
            match ty {
                Type::Scalar(Scalar::F64) | Type::Vector(Scalar::F64, _) => return true,
                Type::Scalar(_)
                | Type::Vector(..)
                | Type::Event
                | Type::Image(_)
                | Type::Sampler => {}
                _ if !seen.insert(ty) => {}
                Type::Pointer(_, inner) | Type::Array(inner, _) => pending.push(self.types[inner]),
                Type::Struct(id) => {
                    pending.extend(self.types[id].fields.iter().map(|field| field.ty))
                }
            }
        }
        false
    }
}
