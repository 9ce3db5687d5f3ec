//! Private and local pointers that reach another group or launch.

use anyhow::Result;
use refkern::{Device, Finding, FindingKind, MemoryKind, NdRange, args};

use crate::engines::{self, checked};

/// The findings of each launch of two groups of one, and what the last leaves in its buffer.
fn launches(device: &Device, source: &str, count: usize) -> Result<(Vec<Vec<Finding>>, Vec<i32>)> {
    let kernel = device.kernel(&refkern::compile("owners.cl", source, "-cl-std=CL3.0")?, "k")?;
    let (out, queue) = (device.alloc_from(MemoryKind::Shared, &[-1; 2])?, device.queue());
    let launch = |_| {
        let range = NdRange::new([2]).local([1]);
        Ok(queue.launch_with(&kernel, range, args![&out], &checked())?.wait()?.findings)
    };
    Ok(((0..count).map(launch).collect::<Result<_>>()?, out.to_vec()?))
}

#[test]
fn a_local_pointer_is_of_no_use_to_another_group() -> Result<()> {
    let source = "atomic_uintptr_t first;
        kernel void k(global int *out) {
            local int x;
            x = 5;
            uintptr_t own = (uintptr_t)(int *)&x, seen = 0;
            if (atomic_compare_exchange_strong(&first, &seen, own)) seen = own;
            out[get_global_id(0)] = *(int *)seen;
        }";
    for engine in engines::all() {
        let (found, mut out) = launches(&engine.device, source, 1)?;
        let [finding] = &found[0][..] else { panic!("{}: {found:?}", engine.name) };
        assert_eq!((finding.kind, finding.lines()), (FindingKind::OutOfBounds, vec![7]));
        assert!(finding.message.contains("another work-group's copy of the local variable `x`"));
        out.sort();
        assert_eq!(out, [0, 5], "{}", engine.name);
    }
    Ok(())
}

#[test]
fn a_pointer_does_not_outlast_its_launch() -> Result<()> {
    for space in ["private", "local"] {
        let source = format!(
            "int *kept[2];
            kernel void k(global int *out) {{
                {space} int x;
                int me = get_global_id(0);
                x = 4;
                if (kept[me]) out[me] = *kept[me];
                kept[me] = &x;
                barrier(CLK_GLOBAL_MEM_FENCE);
                out[me] = *kept[me];
            }}"
        );
        for engine in engines::all() {
            let (found, out) = launches(&engine.device, &source, 3)?;
            assert_eq!((&found[0], out), (&vec![], vec![4, 4]), "{}", engine.name);
            for later in &found[1..] {
                let [finding] = &later[..] else { panic!("{}: {later:?}", engine.name) };
                assert_eq!((finding.kind, finding.lines()), (FindingKind::UseAfterFree, vec![6]));
                assert!(finding.message.contains("of an earlier launch"), "{finding}");
            }
        }
    }
    Ok(())
}

#[test]
fn a_hierarchical_sycl_kernel_may_share_private_pointers() -> Result<()> {
    let bytes = include_bytes!("../../frontend/tests/spirv/modules/sycl.spv");
    let read = refkern::compile_spirv("sycl.spv", bytes, &Default::default(), "")?;
    let printed = refkern::frontend::parse_ir("sycl.rk", &read.module().to_string())?.into();
    for (engine, program) in engines::all().flat_map(|one| [(one, &read), (one, &printed)]) {
        let (device, range) = (&engine.device, NdRange::new([16]).local([8]));
        let (kernel, data) =
            (device.kernel(program, "k")?, device.alloc_from(MemoryKind::Shared, &[0; 11])?);
        let report =
            device.queue().launch_with(&kernel, range, args![&data], &checked())?.wait()?;
        assert_eq!(
            (report.findings, data.to_vec()?),
            (vec![], vec![3, 3, 2, 3, 3, 3, 3, 3, 3, 3, 3])
        );
    }
    Ok(())
}
