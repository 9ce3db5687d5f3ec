//! Kernels that the JIT once got wrong.

use refkern::NdRange;

use crate::{engines, launch::Launch};

/// Runs the body of a kernel that sets its `int *out`, on every engine.
fn expect(body: &str, range: NdRange, wanted: &[i32]) {
    let source = format!("kernel void regression(global int *out) {{ {body} }}");
    let program = refkern::compile("regression.cl", &source, "-cl-std=CL3.0").unwrap();
    let launch = Launch { range, buffers: vec![vec![0; size_of_val(wanted)]] };
    for engine in engines::own() {
        let outcome = launch.on(engine, &program).unwrap();
        assert_eq!(outcome.findings, [], "{engine}");
        assert_eq!(outcome.buffers[0], bytemuck::cast_slice::<_, u8>(wanted), "{engine}");
    }
}

#[test]
fn an_id_folds_to_a_constant_in_a_gang_that_spans_rows() {
    let body = "long x = get_global_id(0), y = get_global_id(1);
        out[2 * y + x] = get_local_id(2) - get_num_groups(1);";
    expect(body, NdRange::new([2, 3]).local([2, 1]), &[-3; 6]);
}

#[test]
fn a_loop_turns_out_to_end_in_its_first_round() {
    let body = "int once[1] = {1}, x = 0, y = 0, z = 0;
        for (;;) {
            int id = get_global_id(0);
            x = id + 1, y = id + 2, z = id + 3;
            if (out[id]) break;
            x = y = z = id;
            if (once[0]) break;
        }
        out[get_global_id(0)] = x + y + z;";
    expect(body, NdRange::new([3]), &[0, 3, 6]);
}

#[test]
fn a_semaphore_is_no_mere_retry_loop() {
    let body = "if (get_sub_group_local_id() != 0 || get_sub_group_id() > 1) return;
        int step = get_sub_group_id() == 0 ? -1 : 3, expected = step < 0;
        while (!atomic_compare_exchange_strong((global atomic_int *)out, &expected, expected + step))
            if (expected + step < 0) expected = 1;";
    expect(body, NdRange::new([128]).local([128]), &[2]);
}
