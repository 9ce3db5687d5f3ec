//! Fine-grained SVM that the host and a kernel use at once.

use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use crate::host::*;

const WITH_ATOMICS: cl_svm_mem_flags = CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS;

/// `len` atomics, and the kernel `k` with those as its argument.
fn kernel_on(host: &Host, source: &str, len: usize) -> (cl_kernel, &'static [AtomicI32]) {
    let (svm, kernel) = (host.svm(WITH_ATOMICS, len), host.kernel_3(source, &[]));
    set_pointer(kernel, 0, svm);
    // SAFETY: the allocation is aligned and zero, and is never freed.
    (kernel, unsafe { std::slice::from_raw_parts(svm.cast(), len) })
}

#[test]
fn the_host_and_a_kernel_take_turns() {
    isolated(&[("REFKERN_TIMEOUT", "60s")], || {
        let host = Host::new();
        let source = "kernel void k(global atomic_int *turn) {
            for (int mine = 1; mine < 6; mine += 2) {
                while (atomic_load_explicit(turn, memory_order_acquire, memory_scope_all_devices) != mine) {}
                atomic_store_explicit(turn, mine + 1, memory_order_release, memory_scope_all_devices);
            }
        }";
        let (kernel, turn) = kernel_on(&host, source, 1);
        host.launch(kernel, 1);
        for mine in [0, 2, 4] {
            assert_eq!(turn[0].fetch_add(1, SeqCst), mine);
            eventually(|| turn[0].load(SeqCst) == mine + 2);
        }
        host.finish();
        assert_findings(&[]);
        assert!(host.svm(CL_MEM_SVM_ATOMICS, 1).is_null(), "only fine-grained SVM has atomics");
    });
}

#[test]
fn a_race_is_found_without_losing_what_the_host_adds_meanwhile() {
    isolated(&[("REFKERN_TIMEOUT", "60s")], || {
        let host = Host::new();
        let source = "kernel void k(global atomic_int *p) {
            atomic_fetch_add_explicit(p, 1, memory_order_relaxed, memory_scope_all_devices);
            ((global int *)p)[1] = get_global_id(0);
            while (!atomic_load_explicit(p + 2, memory_order_relaxed, memory_scope_all_devices)) {}
        }";
        let (kernel, words) = kernel_on(&host, source, 3);
        host.launch(kernel, 8);
        eventually(|| words[0].load(SeqCst) > 0);
        words[0].fetch_add(1000, SeqCst);
        words[2].store(1, SeqCst);
        host.finish();
        assert_eq!(words[0].load(SeqCst), 1008);
        assert_findings(&["data-race"]);
    });
}

#[test]
fn two_queues_may_share_an_atomic() {
    isolated(&[], || {
        let first = Host::new();
        let source = "kernel void k(global atomic_int *p) { atomic_fetch_add(p, 1); }";
        let ((kernel, sum), both) = (kernel_on(&first, source, 1), [first, first.with_queue(0)]);
        both.iter().for_each(|host| _ = host.launch(kernel, 64));
        both.iter().for_each(Host::finish);
        assert_eq!(sum[0].load(SeqCst), 128);
        assert_findings(&[]);
    });
}
