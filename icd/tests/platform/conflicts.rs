//! Conflicts with launches that were not traced as they ran.

use refkern_icd::record::Content;

use crate::host::*;

const WRITES: &str = "memory that a launch of `k` writes";
const AT_OFFSET: &str = "kernel void k(global int *p, int at) { p[at + get_global_id(0)] = 1; }";

#[test]
fn a_queue_made_after_many_launches_does_not_follow_the_last() {
    isolated(&[], || {
        let host = Host::new();
        let [warm, shared] = [(); 2].map(|()| host.buffer(0, &[0; 8]));
        let kernel = host.kernel(AT_OFFSET, &[warm]);
        set_arg(kernel, 1, 0);
        (0..300).for_each(|_| _ = host.launch(kernel, 4));
        host.finish();
        set_arg(kernel, 0, shared);
        host.launch(kernel, 4);
        let late = host.with_queue(0);
        set_arg(kernel, 1, 4);
        late.launch(kernel, 4);
        assert_eq!(records(), []);
        set_arg(kernel, 1, 3);
        late.launch(kernel, 1);
        assert_findings(&["no event or wait orders the two (bytes 12..16 "]);
    });
}

#[test]
fn a_launch_is_remembered_behind_many_on_the_same_buffer() {
    isolated(&[], || {
        let host = Host::new();
        let mem = host.buffer(0, &[0; 202]);
        let kernel = host.kernel(AT_OFFSET, &[mem]);
        for at in (0..200).chain([200; 5000]) {
            set_arg(kernel, 1, at);
            host.launch(kernel, 1);
        }
        let late = host.with_queue(0);
        late.fill(mem, 201..202, 0, &[]);
        assert_eq!(records(), []);
        late.fill(mem, 0..1, 0, &[]);
        assert_findings(&[WRITES]);
    });
}

#[test]
fn an_out_of_order_queue_remembers_hundreds_of_commands_and_long_chains() {
    isolated(&[], || {
        let host = Host::new().with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        let mem = host.buffer(0, &[0; 501]);
        (0..499).for_each(|at| _ = host.fill(mem, at..at + 1, 1, &[]));
        let last = host.fill(mem, 499..500, 1, &[]);
        (0..3000).fold(last, |earlier, _| host.fill(mem, 499..501, 2, &[earlier]));
        assert_eq!(records(), []);
        host.fill(mem, 0..1, 3, &[]);
        assert_findings(&["clEnqueueFillBuffer writes memory that clEnqueueFillBuffer writes"]);
    });
}

/// Each writes `out[5]` and no other element, if `in` holds `[5, 1]`.
const STEERED: [&str; 9] = [
    "out[in[0]] = 1;",
    "if (in[1]) out[5] = 1; else out[0] = 1;",
    "int at = 0; if (in[1]) at = 5; out[at] = 1;",
    "int at = 0; while (at < in[0]) at++; out[at] = 1;",
    "int own[2] = {0, 0}; own[in[1]] = 5; out[own[1]] = 1;",
    "local int at; at = in[0]; barrier(CLK_LOCAL_MEM_FENCE); out[at] = 1;",
    "set(out, first(in));",
    "out[atomic_xchg(in, 0)] = 1;",
    "global int *both[2] = {in, out}; both[in[1]][5] = 1;",
];

#[test]
fn what_a_launch_touched_is_known_after_the_data_that_decided_it_has_changed() {
    isolated(&[], || {
        let host = Host::new();
        let other = host.with_queue(0);
        for (index, body) in STEERED.into_iter().enumerate() {
            // A fault is told once for each kernel's name.
            let source = format!(
                "int first(global int *p) {{ if (p[1]) return p[0]; return 0; }}
                void set(global int *p, int at) {{ p[at] = 1; }}
                kernel void k{index}(global int *in, global int *out) {{ {body} }}"
            );
            let (program, mut kernel) = (host.program(&source), null_mut());
            assert_eq!(build(program, c""), CL_SUCCESS, "{}", host.log(program));
            ok!(clCreateKernelsInProgram(program, 1, &raw mut kernel, null_mut()));
            let (input, out) = (host.buffer(0, &[5, 1]), host.buffer(0, &[0; 8]));
            assert_eq!([set_arg(kernel, 0, input), set_arg(kernel, 1, out)], [CL_SUCCESS; 2]);
            host.launch(kernel, 1);
            match index % 3 {
                0 => _ = host.fill(input, 0..2, 0, &[]),
                1 => ok!(clReleaseMemObject(input)),
                _ => {}
            }
            other.fill(out, 0..5, 0, &[]);
            other.fill(out, 6..8, 0, &[]);
            assert_eq!(records(), [], "{body}");
            other.fill(out, 0..8, 0, &[]);
            assert_findings(&["(bytes 20..24 "]);
        }
    });
}

#[test]
fn finding_out_what_a_launch_touched_neither_prints_nor_stores() {
    let printed = isolated(&[], || {
        let host = Host::new();
        let (other, mem) = (host.with_queue(0), host.buffer(0, &[1, 1]));
        let source = r#"kernel void k(global int *p) { printf("ran\n"); *p += 1; }"#;
        host.launch(host.kernel(source, &[mem]), 1);
        other.fill(mem, 1..2, 5, &[]);
        other.finish();
        assert_eq!(host.read::<i32>(mem, 2), [2, 5]);
        assert_eq!(records(), []);
    });
    printed.inspect(|text| assert_eq!(text.matches("ran\n").count(), 1));
}

#[test]
fn the_run_says_when_a_forgotten_command_may_have_conflicted() {
    isolated(&[], || {
        let host = Host::new();
        let [mem, apart] = [(); 2].map(|()| host.buffer(0, &[0; 5000]));
        (0..5000).for_each(|at| _ = host.fill(mem, at..at + 1, 1, &[]));
        let late = host.with_queue(0);
        late.fill(apart, 0..1, 2, &[]);
        assert_eq!(records(), []);
        late.fill(mem, 0..1, 2, &[]);
        let told = records();
        assert!(
            matches!(&told[..], [Content::Unchecked { message, .. }] if message.contains("conflict"))
        );
    });
}

#[test]
fn launches_on_parts_of_a_large_buffer_conflict_only_where_they_meet() {
    isolated(&[], || {
        let host = Host::new().with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        let kernel = host.kernel(AT_OFFSET, &[host.buffer(0, &[0; 12_288])]);
        for at in [0, 8192, 4096] {
            set_arg(kernel, 1, at);
            host.launch(kernel, if at == 4096 { 4095 } else { 4096 });
        }
        assert_eq!(records(), []);
        set_arg(kernel, 1, 8191);
        host.launch(kernel, 2);
        assert_findings(&["no event or wait orders the two (bytes 32768..32772 "]);
    });
}
