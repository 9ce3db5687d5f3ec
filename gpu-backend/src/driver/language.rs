//! What a device has beyond OpenCL C 1.2. A device of an older version fails these queries.

use ocl::ffi::{self, cl_device_id};
use refkern_ir::SUB_GROUP_SIZES;
use refkern_runtime::DeviceInfo;

use super::{api::Answer, discover::ask};
use crate::emit::READ_WRITE_IMAGES;

const CL_DEVICE_IL_VERSION: u32 = 0x105B;
const CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT: u32 = 0x1065;
const CL_DEVICE_OPENCL_C_ALL_VERSIONS: u32 = 0x1066;
const CL_DEVICE_OPENCL_C_FEATURES: u32 = 0x106F;
const CL_DEVICE_WARP_SIZE_NV: u32 = 0x4003;
const CL_DEVICE_WAVEFRONT_WIDTH_AMD: u32 = 0x4043;
const CL_DEVICE_SUB_GROUP_SIZES_INTEL: u32 = 0x4108;
const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: u32 = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: u32 = 0x4232;

/// What OpenCL C 2.0 requires, and 3.0 made optional.
const FEATURES_OF_2_0: [&str; 7] = [
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_generic_address_space",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_work_group_collective_functions",
];

/// Fills in the versions, the features and the sub-groups of a device whose extensions are known.
pub(super) fn describe(device: cl_device_id, info: &mut DeviceInfo) {
    info.language_versions = versions(device);
    let languages =
        ask(device, CL_DEVICE_IL_VERSION).map(|answer| answer.text()).unwrap_or_default();
    let spirv = languages.split_whitespace().filter_map(|name| name.strip_prefix("SPIR-V_"));
    info.spirv_versions = spirv.map(str::to_owned).collect();
    let features = ask(device, CL_DEVICE_OPENCL_C_FEATURES).map(|answer| answer.named_versions());
    let is_2_0 = features.is_err() && info.language_versions.iter().any(|version| version == "2.0");
    info.features = match features {
        Ok(features) => features.into_iter().map(|(name, _)| name).collect(),
        Err(_) if is_2_0 => FEATURES_OF_2_0.map(str::to_owned).into(),
        Err(_) => Vec::new(),
    };
    info.features.extend((is_2_0 && info.images.is_some()).then(|| READ_WRITE_IMAGES.to_owned()));
    if info.has_extension("cl_ext_float_atomics") {
        info.features.extend(float_atomics(device));
    }
    info.features.sort();
    info.features.dedup();
    let non_uniform = ask(device, CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT);
    info.has_non_uniform_groups = non_uniform.map_or(is_2_0, |answer| answer.number() != 0);
    describe_sub_groups(device, info);
}

fn versions(device: cl_device_id) -> Vec<String> {
    let mut versions: Vec<String> = match ask(device, CL_DEVICE_OPENCL_C_ALL_VERSIONS) {
        Ok(answer) => {
            let text = |(_, bits): (String, u32)| format!("{}.{}", bits >> 22, bits >> 12 & 0x3ff);
            answer.named_versions().into_iter().map(text).collect()
        }
        Err(_) => {
            let text = ask(device, ffi::CL_DEVICE_OPENCL_C_VERSION).map(|answer| answer.text());
            let text = text.unwrap_or_default();
            let highest = text.split_whitespace().nth(2).unwrap_or("1.0");
            let all = ["1.0", "1.1", "1.2", "2.0"].into_iter();
            all.filter(|&version| version <= highest).map(str::to_owned).collect()
        }
    };
    versions.sort();
    versions
}

/// Intel's runtime has these, and leaves them out of its list of features.
fn float_atomics(device: cl_device_id) -> Vec<String> {
    let types = [
        ("fp32", CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT),
        ("fp64", CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT),
    ];
    let forms = [
        (1, "global_atomic_add"),
        (2, "global_atomic_min_max"),
        (17, "local_atomic_add"),
        (18, "local_atomic_min_max"),
    ];
    let mut features = Vec::new();
    for (ty, query) in types {
        let bits = ask(device, query).map_or(0, |answer| answer.number());
        let offered = forms.iter().filter(|(bit, _)| bits >> bit & 1 != 0);
        features.extend(offered.map(|(_, form)| format!("__opencl_c_ext_{ty}_{form}")));
    }
    features
}

/// The usual size is the hardware's own where the driver tells it, and otherwise stays refkern's.
fn describe_sub_groups(device: cl_device_id, info: &mut DeviceInfo) {
    let sizes = |extension, query| {
        let answer = info.has_extension(extension).then(|| ask(device, query).ok()).flatten();
        let sizes = answer.as_ref().map(Answer::sizes).unwrap_or_default().into_iter();
        let sizes = sizes.filter_map(|size| u32::try_from(size).ok());
        sizes.filter(|size| SUB_GROUP_SIZES.contains(size)).collect::<Vec<u32>>()
    };
    let offered = sizes("cl_intel_required_subgroup_size", CL_DEVICE_SUB_GROUP_SIZES_INTEL);
    let candidates = [
        sizes("cl_nv_device_attribute_query", CL_DEVICE_WARP_SIZE_NV),
        sizes("cl_amd_device_attribute_query", CL_DEVICE_WAVEFRONT_WIDTH_AMD),
        if offered.contains(&info.sub_group_size) { Vec::new() } else { offered.clone() },
    ];
    info.sub_group_size = candidates.concat().first().copied().unwrap_or(info.sub_group_size);
    info.sub_group_sizes = offered;
}
