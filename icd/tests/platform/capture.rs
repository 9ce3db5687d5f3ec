//! Saved launches replay by themselves.

use refkern_case::Case;
use refkern_cpu_backend::CpuBackend;
use refkern_icd::record::Content;
use refkern_runtime::{Device, FindingKind, LaunchOptions};

use crate::host::*;

pub const SAVING: &[(&str, &str)] = &[("REFKERN_CAPTURE", "cases")];

fn bytes(numbers: &[i32]) -> Vec<u8> {
    bytemuck::cast_slice(numbers).to_vec()
}

/// The findings and the first buffer of each case saved since the last call.
pub fn replays() -> Vec<(Vec<FindingKind>, Vec<u8>)> {
    let device = Device::new(CpuBackend::new(Default::default()).unwrap());
    let replay = |record| {
        let Content::Capture { case, .. } = record else { return None };
        let case = Case::read(case).unwrap();
        let kernel = case.build(&case.compile().unwrap(), &device).unwrap();
        let loaded = case.load(&kernel).unwrap();
        let findings = loaded.launch(&LaunchOptions::new()).unwrap().report.findings;
        let bytes = loaded.read(0).unwrap().to_vec();
        Some((findings.iter().map(|finding| finding.kind).collect(), bytes))
    };
    records().into_iter().filter_map(replay).collect()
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
fn null_and_interior_pointers_are_saved() {
    isolated(SAVING, || {
        let host = Host::new();
        let svm = cl!(clSVMAlloc(host.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 16, 0));
        ints(svm, 4).copy_from_slice(&[1, 2, 3, 4]);
        let source = "kernel void k(global int *p, global int *q, global int *none) {
            p[-1] = p[-2] + q[0] + (none ? 0 : 100);
        }";
        let kernel = host.kernel(source, &[]);
        ok!(clSetKernelArgSVMPointer(kernel, 0, svm.wrapping_byte_add(8)));
        ok!(clSetKernelArgSVMPointer(kernel, 1, svm.wrapping_byte_add(12)));
        assert_eq!(set_arg(kernel, 2, null::<u8>()), CL_SUCCESS);
        host.launch(kernel, 1);
        assert_eq!(replays(), [(vec![], bytes(&[1, 105, 3, 4]))]);
    });
}

#[test]
fn sub_buffers_keep_their_overlap_their_bounds_and_their_flags() {
    isolated(SAVING, || {
        let host = Host::new();
        let mut numbers = Vec::from_iter(0..128);
        let parent = host.buffer(0, &numbers);
        let parts = [(0, 0), (CL_MEM_READ_ONLY, 128)]
            .map(|(flags, origin)| sub_buffer(parent, flags, origin, 256).unwrap());
        let source = "kernel void k(global int *a, global int *b) {
            b[1] = 7;
            a[0] = a[33] + a[64];
        }";
        host.launch(host.kernel(source, &parts), 1);
        (numbers[0], numbers[33]) = (7 + 64, 7);
        let kinds = vec![FindingKind::ConstWrite, FindingKind::OutOfBounds];
        assert_eq!(replays(), [(kinds, bytes(&numbers))]);
    });
}

#[test]
fn host_pointers_that_overlap_in_part_share_their_bytes() {
    isolated(SAVING, || {
        let host = Host::new();
        let numbers = Vec::leak(vec![1, 2, 3, 4]).as_mut_ptr();
        let parts = [0, 1].map(|first| {
            let start = numbers.wrapping_add(first).cast();
            make!(clCreateBuffer(host.context, CL_MEM_USE_HOST_PTR, 12, start)).unwrap()
        });
        let source = "kernel void k(global int *a, global int *b) { b[0] = b[2]; a[0] = a[1]; }";
        host.launch(host.kernel(source, &parts), 1);
        assert_eq!(replays(), [(vec![], bytes(&[4, 4, 3, 4]))]);
    });
}

#[test]
fn a_partly_written_buffer_stays_so() {
    isolated(SAVING, || {
        let host = Host::new();
        let mem = host.empty(0, 16);
        host.fill(mem, 0..3, 1, &[]);
        let kernel = host.kernel(INCREMENT, &[mem]);
        host.launch(kernel, 3);
        host.launch(kernel, 4);
        let kinds = Vec::from_iter(replays().into_iter().map(|(kinds, _)| kinds));
        assert_eq!(kinds, [vec![], vec![FindingKind::Uninitialized]]);
    });
}

#[test]
fn a_case_that_lacks_what_stored_pointers_lead_to_says_so() {
    isolated(SAVING, || {
        let host = Host::new();
        let svm = cl!(clSVMAlloc(host.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 16, 0));
        ints(svm, 2).copy_from_slice(bytemuck::cast_slice(&[svm as u64 + 8]));
        let kernel =
            host.kernel("kernel void k(global ulong *p) { *(global int *)p[0] = 1; }", &[]);
        ok!(clSetKernelArgSVMPointer(kernel, 0, svm));
        host.launch(kernel, 1);
        assert!(matches!(records()[..], [Content::Capture { .. }, Content::Unsaved { .. }]));
    });
}

#[test]
fn a_launch_past_the_limit_on_bytes_is_told_as_unsaved() {
    isolated(&[SAVING[0], ("REFKERN_CHECK", "0")], || {
        let host = Host::new();
        let mem = host.empty(0, (1 << 30) + 4);
        host.fill(mem, 0..1, 1, &[]);
        host.launch(host.kernel(INCREMENT, &[mem]), 1);
        assert!(
            matches!(&records()[..], [Content::Unsaved { message, .. }] if message.contains("limit"))
        );
    });
}

#[test]
fn a_case_has_the_sub_group_size_and_the_values_that_variables_had() {
    isolated(&[SAVING[0], ("REFKERN_SUB_GROUP_SIZE", "4")], || {
        let host = Host::new();
        let source = "global int base = 10, *global same = &base;
            int next(void) { static int n; return ++n; }
            int skip(void) { static int n = 5; return n += 100; }
            kernel void k(global int *p) {
                if (get_global_id(0) == 0) p[0] = (*same)++ + next() + skip() + get_max_sub_group_size();
            }";
        let out = host.buffer(0, &[0]);
        let kernel = host.kernel_3(source, &[out]);
        [8, 16].into_iter().for_each(|items| _ = host.launch(kernel, items));
        let expected = [10 + 1 + 105 + 4, 11 + 2 + 205 + 4];
        assert_eq!(replays(), expected.map(|sum| (vec![], bytes(&[sum]))));
    });
}

#[test]
fn a_variable_that_has_come_to_hold_a_pointer_is_saved_only_in_part() {
    isolated(SAVING, || {
        let host = Host::new();
        let source =
            "global int a, b, *global p = &a; kernel void k() { if (!get_global_id(0)) p = &b; }";
        let kernel = host.kernel_3(source, &[]);
        let is_unsaved = |record: &Content| matches!(record, Content::Unsaved { .. });
        host.launch(kernel, 1);
        assert!(!records().iter().any(is_unsaved));
        host.launch(kernel, 2);
        assert!(records().iter().any(is_unsaved));
    });
}

#[test]
fn pointers_inside_a_value_are_saved() {
    isolated(SAVING, || {
        let host = Host::new();
        let source = "typedef struct { long n; ulong first, second; } Lambda;
            kernel void k(global int *out, Lambda l) {
                *out = ((global int *)l.first)[l.n] + ((global int *)l.second)[l.n];
            }";
        let (out, usm) = (host.buffer(0, &[0]), host.usm_of(&[1, 20, 300]));
        let kernel = with_indirect_access(host.kernel(source, &[out]));
        for (n, sum, kinds) in [(1, 320, vec![]), (2, 300, vec![FindingKind::OutOfBounds])] {
            assert_eq!(set_arg(kernel, 1, [n, usm.addr(), usm.addr() + 4]), CL_SUCCESS);
            host.launch(kernel, 1);
            assert_eq!(replays(), [(kinds, bytes(&[sum]))]);
        }
    });
}

#[test]
fn a_module_is_saved_with_its_constants() {
    isolated(SAVING, || {
        let host = Host::new();
        let (out, program) = (host.buffer(0, &[0]), crate::il::tally(&host, Some(5)));
        host.launch(kernel_of(program, &[out]), 1);
        assert_eq!(replays(), [(vec![], bytes(&[105]))]);
    });
}
