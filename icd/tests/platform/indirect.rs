//! Indirect access: a kernel follows pointers into any USM.

use crate::host::*;

#[test]
fn a_pointer_is_followed_however_the_kernel_comes_by_it() {
    isolated(&[], || {
        let host = Host::new();
        let target = host.usm_of(&[42]).addr();
        let holding = |words: &[usize]| host.usm_of(bytemuck::cast_slice(words)).addr();
        let mut far = vec![0; 1 << 15];
        far.push(target);
        let ways = [
            ("ulong a", "(global int *)a", target),
            ("Box a", "(global int *)a.word", target),
            ("ulong a", "**(global int *global *global *)a", holding(&[holding(&[target])])),
            ("ulong a", "(global int *)((global ulong *)a)[1 << 15]", holding(&far)),
            ("ulong a", "((global Packed *)a)->p", holding(&[target << 8, target >> 56])),
            ("ulong a", "(global int *)~a", !target),
            ("ulong a", "decode(a)", target >> 2),
        ];
        for (param, pointer, given) in ways {
            let source = format!(
                "typedef struct {{ ulong word; }} Box;
                typedef struct __attribute__((packed)) {{ char tag; global int *p; }} Packed;
                global int *decode(ulong a) {{ return (global int *)(a << 2); }}
                kernel void k(global int *out, {param}) {{ *out = *{pointer}; }}"
            );
            let out = host.buffer(0, &[0]);
            let kernel = with_indirect_access(host.kernel(&source, &[out]));
            assert_eq!(set_arg(kernel, 1, given), CL_SUCCESS);
            host.launch(kernel, 1);
            assert_eq!(host.read::<i32>(out, 1), [42], "{pointer}");
            assert_findings(&[]);
        }
    });
}

#[test]
fn a_launch_follows_the_pointers_that_memory_holds_when_it_runs() {
    isolated(&[], || {
        let host = Host::new();
        let source = "kernel void k(global ulong *table) { *(global int *)table[0] = 7; }";
        let kernel = with_indirect_access(host.kernel(source, &[]));
        let (table, target, gate) = (host.usm(2), host.usm(1), host.user_event());
        ok!(clEnqueueBarrierWithWaitList(host.queue, 1, &gate, null_mut()));
        host.start_copy(table, host_memory(bytemuck::cast_slice(&[target.addr()])), 2);
        set_pointer(kernel, 0, table);
        host.launch(kernel, 1);

        // The launch cannot have meant memory that is allocated later, so this need not wait.
        let free = extension!(c"clMemBlockingFreeINTEL", clMemBlockingFreeINTEL_t);
        assert_eq!(call!(free(host.context, host.usm(1))), CL_SUCCESS);
        ok!(clSetUserEventStatus(gate, CL_COMPLETE));
        assert_eq!(host.fetch(target, 1), [7]);
        host.launch(kernel, 1);
        assert_eq!(call!(free(host.context, target)), CL_SUCCESS);
        assert_findings(&[]);
    });
}

#[test]
fn launches_conflict_only_over_what_they_reach() {
    isolated(&[], || {
        let host = Host::new().with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        let source = "kernel void k(ulong a) { *(global int *)a = 1; }";
        let kernel = with_indirect_access(host.kernel(source, &[]));
        let [a, b] = [(); 2].map(|()| host.usm(1).addr());
        for (address, findings) in [(a, &[][..]), (b, &[]), (a, &["no event or wait orders"])] {
            assert_eq!(set_arg(kernel, 0, address), CL_SUCCESS);
            host.launch(kernel, 1);
            assert_findings(findings);
        }
    });
}
