//! What the device says of OpenCL C 3.0, its sub-groups, and its non-uniform groups.

use refkern_runtime::{DeviceInfo, DeviceKind, profile};

use crate::host::*;

const LOCAL_SIZES: &str =
    "kernel void k(global int *p) { p[get_global_id(0)] = get_local_size(0); }";

pub fn launch_in_groups(host: &Host, kernel: cl_kernel, global: usize, local: usize) -> cl_int {
    cl!(clEnqueueNDRangeKernel(
        host.queue,
        kernel,
        1,
        null(),
        &global,
        &local,
        0,
        null(),
        null_mut()
    ))
}

fn ask<const N: usize>(
    kernel: cl_kernel,
    name: u32,
    input: &[usize],
) -> Result<[usize; N], cl_int> {
    let (mut answer, size) = ([usize::MAX; N], size_of_val(input));
    let (input, to) = (input.as_ptr().cast(), answer.as_mut_ptr().cast());
    match cl!(clGetKernelSubGroupInfo(kernel, null_mut(), name, size, input, 8 * N, to, null_mut()))
    {
        CL_SUCCESS => Ok(answer),
        code => Err(code),
    }
}

fn features(host: &Host) -> Vec<String> {
    let bytes = info!(u8, clGetDeviceInfo(host.device, CL_DEVICE_OPENCL_C_FEATURES));
    let name =
        |entry: &[u8]| String::from_utf8_lossy(&entry[4..]).trim_end_matches('\0').to_owned();
    bytes.chunks(size_of::<cl_name_version>()).map(name).collect()
}

/// Each listed feature is a macro, and those that have a query of their own agree with it.
fn check_features(host: &Host) {
    let listed = features(host);
    for feature in refkern_ir::FEATURES {
        let test = if listed.iter().any(|name| name == feature) { "ifndef" } else { "ifdef" };
        host.built(&format!("#{test} {feature}\n#error\n#endif\n{ONES}"), c"-cl-std=CL3.0");
    }
    let queries = [
        ("generic_address_space", CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT),
        ("work_group_collective_functions", CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT),
        ("program_scope_global_variables", CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE),
        ("subgroups", CL_DEVICE_MAX_NUM_SUB_GROUPS),
        ("integer_dot_product_input_4x8bit", CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES),
    ];
    for (feature, name) in queries {
        let is_on = info!(u8, clGetDeviceInfo(host.device, name)).iter().any(|&byte| byte != 0);
        assert_eq!(is_on, listed.contains(&format!("__opencl_c_{feature}")), "{feature}");
    }
}

#[test]
fn the_queries_agree_with_the_compiler() {
    isolated(&[], || {
        let host = Host::new();
        assert!(features(&host).iter().any(|name| name == "__opencl_c_subgroups"));
        check_features(&host);
    });
}

#[test]
fn a_profile_takes_features_and_non_uniform_groups_away() {
    isolated(&[("REFKERN_LIKE", "plain.toml")], || {
        let mut model = DeviceInfo::new("plain", DeviceKind::Gpu);
        model.extensions.retain(|name| name == "cl_khr_fp64");
        (model.features, model.images, model.has_non_uniform_groups) = (Vec::new(), None, false);
        profile::save(&model, "plain.toml").unwrap();
        let host = Host::new();
        assert_eq!(features(&host), ["__opencl_c_fp64", "__opencl_c_int64"]);
        check_features(&host);
        let kernel = host.kernel_3(LOCAL_SIZES, &[host.empty(0, 20)]);
        assert_eq!(launch_in_groups(&host, kernel, 5, 2), CL_INVALID_WORK_GROUP_SIZE);
        assert_eq!(ask::<1>(kernel, CL_KERNEL_MAX_NUM_SUB_GROUPS, &[]), Err(CL_INVALID_OPERATION));
        assert!(host.svm(CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS, 1).is_null());
    });
}

#[test]
fn groups_may_be_non_uniform_from_version_2_unless_an_option_forbids_it() {
    isolated(&[], || {
        let host = Host::new();
        let out = host.empty(0, 20);
        let kernel = |options| kernel_of(host.built(LOCAL_SIZES, options), &[out]);
        for options in [c"", c"-cl-std=CL3.0 -cl-uniform-work-group-size"] {
            assert_eq!(launch_in_groups(&host, kernel(options), 5, 3), CL_INVALID_WORK_GROUP_SIZE);
        }
        assert_eq!(launch_in_groups(&host, kernel(c"-cl-std=CL2.0"), 5, 3), CL_SUCCESS);
        assert_eq!(host.read::<i32>(out, 5), [3, 3, 3, 2, 2]);
    });
}

#[test]
fn a_kernel_has_the_sub_group_size_that_it_requires_or_else_the_variables() {
    isolated(&[("REFKERN_SUB_GROUP_SIZE", "64")], || {
        let host = Host::new();
        let body =
            "kernel void k(global int *p) { p[get_global_id(0)] = sub_group_reduce_add(1); }";
        for (attribute, size, required) in
            [("", 64, 0), ("__attribute__((intel_reqd_sub_group_size(8)))", 8, 8)]
        {
            let out = host.empty(0, 4 * 128);
            let kernel = host.kernel_3(&format!("{attribute} {body}"), &[out]);
            host.launch(kernel, 128);
            assert_eq!(host.read::<i32>(out, 128), [size as i32; 128]);
            assert_eq!(ask(kernel, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, &[128]), Ok([size]));
            assert_eq!(ask(kernel, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, &[size + 1, 2]), Ok([3]));
            assert_eq!(ask(kernel, CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL, &[]), Ok([required]));
            let name = CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT;
            assert_eq!(ask(kernel, name, &[3]), Ok([3 * size, 1]));
            assert_eq!(ask(kernel, name, &[1 << 20]), Ok([0; 3]));
            assert_eq!(
                ask::<1>(kernel, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, &[]),
                Err(CL_INVALID_VALUE)
            );
        }
    });
}
