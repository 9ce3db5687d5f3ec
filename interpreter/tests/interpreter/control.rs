//! Control flow, indexers, vectors, output and time limits.

use std::time::Duration;

use refkern_runtime::{FindingKind::Timeout, NdRange};

use super::{Rig, faults, run, run_clean};

#[test]
fn breaks_returns_and_declarations_do_as_they_say() {
    let text = "
        fn @first_square_above(%n: u32) -> u32 {
            var $i: u32
            loop { block { if gt(mul($i, $i), %n) { return mul($i, $i) } } $i = add($i, 1) }
        }
        fn @runs_off_its_end() -> u32 {}
        kernel @k(%out: *global u32) {
            store(%out, add(@first_square_above(50), @runs_off_its_end()))
            var $i: u32
            var $odd_sum: u32
            loop ^outer {
                var $fresh: u32
                var $fresh_in_memory: u32
                $fresh = add($fresh, 1)
                store(&$fresh_in_memory, add($fresh_in_memory, $fresh))
                $i = add($i, $fresh_in_memory)
                block ^continue {
                    if eq(rem($i, 2), 0) { break ^continue }
                    loop { if gt($i, 9) { break ^outer } else { break } }
                    $odd_sum = add($odd_sum, $i)
                }
            }
            store(offset(%out, 1), $odd_sum)
            return
            store(%out, 0)
        }";
    assert_eq!(run_clean(text, 1, &[0u32; 2]), [64, 1 + 3 + 5 + 7 + 9]);
}

#[test]
fn indexers_follow_the_launch() {
    let text = "kernel @k(%out: *global u64x16) {
        store(offset(%out, global_linear_id()), compose(
            global_id(0), global_id(1), local_id(0), local_id(1), group_id(0), group_id(1),
            local_linear_id(), global_size(1), local_size(0), num_groups(1), global_offset(0),
            convert<u64>(work_dim()), global_id(2), local_size(2), group_id(7), num_groups(7)))
    }";
    let range = NdRange::new([4, 9]).local([2, 3]).offset([100, 7]);
    for (at, ids) in (0..).zip(run_clean(text, range, &[[0u64; 16]; 36])) {
        let (x, y) = (at % 4, at / 4);
        assert_eq!(ids[..7], [100 + x, 7 + y, x % 2, y % 3, x / 2, y / 3, y % 3 * 2 + x % 2]);
        assert_eq!(ids[7..], [9, 2, 3, 100, 2, 0, 1, 0, 1]);
    }
}

#[test]
fn components_are_rearranged() {
    let text = "kernel @k(%data: *global u8x4) {
        %v = load(%data)
        store(offset(%data, 1), insert(%v, [3, 0], swizzle(%v, [1, 2])))
        store(offset(%data, 2), shuffle(%v, splat<u8x4>(9), compose(7u8, 2, 8, 255)))
        store(offset(%data, 3), bitcast<u8x4>(swizzle(%v, [3, 2, 1])))
        store(offset(%data, 4), bitcast<u8x4>(0x0a0b0c0du32))
    }";
    let expected = [[1, 2, 3, 4], [3, 2, 3, 2], [9, 3, 1, 9], [4, 3, 2, 0], [13, 12, 11, 10]];
    assert_eq!(run_clean(text, 1, &[[1u8, 2, 3, 4]; 5]), expected);
}

#[test]
fn output_is_in_the_order_of_global_linear_ids() {
    let text = r#"kernel @k(%unused: *global u8) {
        printf("%lu", global_linear_id())
        barrier(local)
        printf(";")
    }"#;
    let (_, report) = run(text, NdRange::new([4, 4]).local([2, 2]), &[0u8]);
    let expected: String = (0..16).map(|id| format!("{id};")).collect();
    assert_eq!(String::from_utf8_lossy(&report.output), expected);
}

fn time_out(text: &str, range: NdRange) -> refkern_runtime::Report {
    let mut rig = Rig::new(text);
    rig.options = rig.options.time_limit(Duration::from_millis(500));
    rig.launch(range, &[])
}

#[test]
fn a_time_out_names_the_endless_loop_and_its_work_item() {
    let text = "kernel @k() {
        loop {
            if ne(global_id(0), 5) { break }
            loop {
                var $i: u32
                loop { $i = add($i, 1) if eq($i, 50) { break } }
            }
        }
    }";
    let report = time_out(text, NdRange::new([8]).local([4]));
    assert_eq!(faults(&report), [(Timeout, vec![4])]);
    assert_eq!(report.findings[0].work_item.map(|item| item.global), Some([5, 0, 0]));
}

#[test]
fn barrier_loops_and_huge_launches_time_out_too() {
    let report =
        time_out("kernel @k() {\nloop { barrier(local) } }", NdRange::new([64]).local([4]));
    assert_eq!(faults(&report), [(Timeout, vec![2])]);
    let report = time_out("kernel @k() {}", NdRange::new([1 << 40]));
    assert_eq!(faults(&report), [(Timeout, vec![1])]);
}
