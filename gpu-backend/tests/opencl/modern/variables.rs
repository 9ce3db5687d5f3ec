//! What the driver's side keeps or asks for: program-scope variables, and sub-group sizes.

use refkern_gpu_backend::{KernelCode, OpenClOptions};
use refkern_runtime::{Device, ErrorKind, Kernel, MemoryKind, NdRange, Program, Result, args};

use crate::{
    routes::{left_out, open},
    worker,
};

fn program(source: &str) -> Program {
    refkern_case::compile("k.cl", source, "-cl-std=CL3.0").unwrap()
}

fn device(code: KernelCode, use_svm: bool, is_in_worker: bool) -> Option<Device> {
    let mut options = OpenClOptions::default();
    (options.code, options.use_svm) = (code, use_svm);
    options.worker = is_in_worker.then(worker::command);
    open(&options)
}

/// The second word of a buffer, after a launch that is given a pointer to that word.
fn result(kernel: &Kernel, range: impl Into<NdRange>) -> Result<u32> {
    let out = kernel.device().alloc_from(MemoryKind::Shared, &[0u32; 2])?;
    kernel.device().queue().launch(kernel, range, args![&out.slice(1..)?])?.wait()?;
    Ok(out.to_vec()?[1])
}

#[test]
fn variables_are_shared_by_an_instance_s_kernels_and_last() -> Result<()> {
    use KernelCode::{Original, Pinned};
    let source = "global uint total = 10;
        uint calls(void) { static global uint count; return ++count; }
        kernel void add(global uint *out) { total += calls(); *out = total; }
        kernel void twice(global uint *out) { *out = total *= 2; }";
    for (code, use_svm, is_in_worker) in [
        (Pinned, true, true),
        (Pinned, false, false),
        (Original, true, true),
        (Original, true, false),
    ] {
        let Some(device) = device(code, use_svm, is_in_worker) else { return Ok(()) };
        if code == Original
            && !device.info().has_feature("__opencl_c_program_scope_global_variables")
        {
            left_out("program-scope variables in the original source, which the device lacks");
            continue;
        }
        let program = program(source);
        let add = device.kernel(&program, "add")?;
        let fresh = add.fresh();
        assert_eq!([result(&add, 1)?, result(&fresh, 1)?, result(&add, 1)?], [11, 11, 13]);
        drop(add);
        assert_eq!(result(&device.kernel(&program, "twice")?, 1)?, 26);
        assert_eq!(result(&device.kernel(&program, "add")?, 1)?, 29);
        assert_eq!(result(&fresh.instance().kernel("twice")?, 1)?, 22);
    }
    Ok(())
}

#[test]
fn an_initial_address_is_refused_without_svm() {
    let Some(device) = device(KernelCode::Pinned, false, false) else { return };
    let source = "global uint x;\nglobal uint *global p = &x;
        kernel void k(global uint *out) { *out = *p; }";
    let error = device.kernel(&program(source), "k").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(["`p`", "k.cl:2:"].iter().all(|part| error.to_string().contains(part)), "{error}");
}

#[test]
fn a_grid_has_the_sub_group_size_that_its_launch_will_have() -> Result<()> {
    let source = "kernel void k(global uint *out) {
        if (get_global_id(0) == 0) *out = get_max_sub_group_size();
    }";
    for code in [KernelCode::Pinned, KernelCode::Original] {
        let Some(device) = device(code, true, true) else { return Ok(()) };
        if code == KernelCode::Original && !device.info().has_feature("__opencl_c_subgroups") {
            left_out("sub-groups in the original source, which the device lacks");
            continue;
        }
        let kernel = device.kernel(&program(source), "k")?;
        let range = NdRange::new([192]);
        let asked = [2, 64].map(|size| range.clone().local([96]).sub_group_size(size));
        for range in [range.clone().local([3]), range].into_iter().chain(asked.clone()) {
            assert_eq!(result(&kernel, &range)?, kernel.grid(&range)?.unwrap().sub_group_size);
        }
        if code == KernelCode::Pinned {
            assert_eq!([result(&kernel, &asked[0])?, result(&kernel, &asked[1])?], [2, 64]);
        }
    }
    Ok(())
}
