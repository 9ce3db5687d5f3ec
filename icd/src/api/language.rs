//! What the device says of its kernel language, and of the optional features of OpenCL 3.0.

use refkern_ir::limits;
use refkern_runtime::DeviceInfo;

use super::{prelude::*, query::version};

/// The names and the bits of `cl_ext_float_atomics`.
const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4232;
const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4233;
const FLOAT_ATOMICS: [(&str, cl_bitfield); 6] = [
    ("global_atomic_load_store", 1 << 0),
    ("global_atomic_add", 1 << 1),
    ("global_atomic_min_max", 1 << 2),
    ("local_atomic_load_store", 1 << 16),
    ("local_atomic_add", 1 << 17),
    ("local_atomic_min_max", 1 << 18),
];

const ATOMICS: [(&str, cl_bitfield); 4] = [
    ("__opencl_c_atomic_order_acq_rel", CL_DEVICE_ATOMIC_ORDER_ACQ_REL),
    ("__opencl_c_atomic_order_seq_cst", CL_DEVICE_ATOMIC_ORDER_SEQ_CST),
    ("__opencl_c_atomic_scope_device", CL_DEVICE_ATOMIC_SCOPE_DEVICE),
    ("__opencl_c_atomic_scope_all_devices", CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES),
];
const DOT_PRODUCTS: [(&str, cl_bitfield); 2] = [
    ("__opencl_c_integer_dot_product_input_4x8bit", CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT),
    (
        "__opencl_c_integer_dot_product_input_4x8bit_packed",
        CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED,
    ),
];

pub fn has_sub_groups(info: &DeviceInfo) -> bool {
    info.has_feature("__opencl_c_subgroups")
        || ["cl_khr_subgroups", "cl_intel_subgroups"].iter().any(|name| info.has_extension(name))
}

pub fn has_svm_atomics(info: &DeviceInfo) -> bool {
    info.has_feature("__opencl_c_atomic_scope_all_devices")
}

pub fn answer(platform: &Platform, name: cl_device_info) -> Option<Answer> {
    let info = platform.device.info();
    let bits = |table: &[(&str, cl_bitfield)]| -> cl_bitfield {
        table.iter().filter(|(feature, _)| info.has_feature(feature)).map(|(_, bit)| bit).sum()
    };
    let atomics =
        || CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP | bits(&ATOMICS);
    let has = |feature| Answer::truth(info.has_feature(feature));
    Some(match name {
        // 2.0 would promise pipes and device-side enqueue.
        CL_DEVICE_OPENCL_C_VERSION => Answer::text("OpenCL C 1.2 refkern"),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => Answer::versions(
            [(1, 0), (1, 1), (1, 2), (3, 0)]
                .map(|(major, minor)| ("OpenCL C", version(major, minor))),
        ),
        CL_DEVICE_OPENCL_C_FEATURES => {
            Answer::versions(info.features.iter().map(|name| (&name[..], version(3, 0))))
        }
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => Answer::ulong(atomics()),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => Answer::ulong(
            atomics() | CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM,
        ),
        CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT => float_atomics(info, 16, false),
        CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT => float_atomics(info, 32, true),
        CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT => {
            float_atomics(info, 64, info.double.is_some())
        }
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES => Answer::ulong(bits(&DOT_PRODUCTS)),
        // None of the six forms is faster than its terms.
        #[allow(non_upper_case_globals, reason = "the name is the header's")]
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
        | CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED => {
            Answer::list(&[CL_FALSE; 6])
        }
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => has("__opencl_c_generic_address_space"),
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            has("__opencl_c_work_group_collective_functions")
        }
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => Answer::truth(info.has_non_uniform_groups),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            let has_any = info.has_feature("__opencl_c_program_scope_global_variables");
            // The limit is on all of a program's variables and constants together.
            let bytes = (limits::CONSTANT_BYTES / 2).min(info.max_allocation_bytes / 2);
            Answer::size(if has_any { bytes as usize } else { 0 })
        }
        CL_DEVICE_MAX_NUM_SUB_GROUPS => {
            let least =
                info.sub_group_sizes.iter().fold(platform.sub_group_size(), |a, &b| a.min(b));
            let most = info.max_group_size.div_ceil(least.max(1).into());
            Answer::uint(if has_sub_groups(info) { most as u32 } else { 0 })
        }
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => Answer::truth(has_sub_groups(info)),
        CL_DEVICE_SUB_GROUP_SIZES_INTEL => {
            Answer::list(&Vec::from_iter(info.sub_group_sizes.iter().map(|&size| size as usize)))
        }
        _ => return None,
    })
}

/// Loading and storing need no feature for the types whose atomics are in the core.
fn float_atomics(info: &DeviceInfo, width: u32, is_in_core: bool) -> Answer {
    let is_offered = |(name, _): &&(&str, cl_bitfield)| {
        is_in_core && name.ends_with("load_store")
            || info.has_feature(&format!("__opencl_c_ext_fp{width}_{name}"))
    };
    Answer::ulong(FLOAT_ATOMICS.iter().filter(is_offered).map(|(_, bit)| bit).sum())
}
