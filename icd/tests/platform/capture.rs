//! Saved launches replay by themselves.

use refkern_case::Case;
use refkern_cpu_backend::CpuBackend;
use refkern_icd::record::News;
use refkern_runtime::{Device, FindingKind, LaunchOptions};

use crate::host::*;

const SAVING: &[(&str, &str)] = &[("REFKERN_CAPTURE", "cases")];

/// The findings and the first buffer of each case saved since the last call.
fn replays() -> Vec<(Vec<FindingKind>, Vec<u8>)> {
    let device = Device::new(CpuBackend::new(Default::default()).unwrap());
    let replay = |news| {
        let News::Capture { case, .. } = news else { return None };
        let case = Case::read(case).unwrap();
        let kernel = case.build(&case.compile().unwrap(), &device).unwrap();
        let loaded = case.load(&kernel).unwrap();
        let findings = loaded.launch(&LaunchOptions::new()).unwrap().report.findings;
        let bytes = loaded.read(0).unwrap().to_vec();
        Some((findings.iter().map(|finding| finding.kind).collect(), bytes))
    };
    news().into_iter().filter_map(replay).collect()
}

#[test]
fn a_case_computes_the_same_bits_without_the_programs_headers() {
    isolated(SAVING, || {
        let host = Host::new();
        std::fs::write("pair.h", "typedef struct { char a; float b; } Pair;").unwrap();
        let source = "#include \"pair.h\"
            kernel void k(global uint *out, global float *big, global float *part, local int *l, Pair p, float nan) {
                size_t i = get_global_id(0);
                out[i] = as_uint(big[i]) + as_uint(part[i]) + p.a + as_uint(p.b) + as_uint(nan);
            }";
        let big = host.buffer(0, &Vec::from_iter((0..4000).map(|i| 0x7f80_0000u32 + i)));
        let out = host.empty(0, 32);
        let kernel = host.kernel(source, &[out, big, sub_buffer(big, 0, 256, 64).unwrap()]);
        ok!(clSetKernelArg(kernel, 3, 8, null()));
        assert_eq!(
            [set_arg(kernel, 4, [3u32, 77]), set_arg(kernel, 5, 0x7fc0_1234u32)],
            [CL_SUCCESS; 2]
        );
        host.launch(kernel, 8);
        std::fs::remove_file("pair.h").unwrap();
        assert_eq!(replays(), [(vec![], host.read(out, 32))]);
    });
}

#[test]
fn few_launches_are_saved_but_always_one_with_a_new_fault() {
    isolated(SAVING, || {
        let host = Host::new();
        let mem = host.buffer(0, &[i32::MAX - 100; 64]);
        let kernel = host.kernel(INCREMENT, &[mem]);
        (1..=60).for_each(|items| _ = host.launch(kernel, items));
        assert_eq!(replays().len(), 4);
        (0..60).for_each(|_| _ = host.launch(kernel, 1));
        let [(kinds, _)] = &replays()[..] else { panic!("one case") };
        assert_eq!(kinds, &[FindingKind::SignedOverflow]);
    });
}

#[test]
fn a_launch_that_may_reach_behind_its_pointer_is_not_saved() {
    isolated(SAVING, || {
        let host = Host::new();
        let svm = cl!(clSVMAlloc(host.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 64, 0));
        let kernel = host.kernel("kernel void k(global int *p) { p[0] = p[-1]; }", &[]);
        ok!(clSetKernelArgSVMPointer(kernel, 0, svm.wrapping_byte_add(32)));
        host.launch(kernel, 1);
        assert!(matches!(news()[..], [News::Unsaved { .. }]));
    });
}
