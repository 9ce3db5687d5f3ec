//! Work-items that meet, and those that fail to.

use refkern_runtime::{Arg, FindingKind::BarrierDivergence, NdRange};

use super::{Rig, faults, run, run_clean};

fn two_groups() -> NdRange {
    NdRange::new([8]).local([4])
}

#[test]
fn a_barrier_in_a_helper_in_a_loop_orders_local_memory() {
    let text = "
        fn @pass_on(%ring: *local u32, %mine: u32) -> u32 {
            store(offset(%ring, local_id(0)), %mine)
            barrier(local)
            %next = load(offset(%ring, rem(add(local_id(0), 1), 4)))
            barrier(local)
            return %next
        }
        kernel @k(%data: *global u32, %ring: *local u32) {
            var $turns: u64
            %place = offset(%data, global_id(0))
            loop {
                if gt($turns, group_id(0)) { break }
                store(%place, @pass_on(%ring, load(%place)))
                $turns = add($turns, 1)
            }
        }";
    let rig = Rig::new(text);
    let data = rig.buffer(&[0u32, 1, 2, 3, 4, 5, 6, 7]);
    assert_eq!(rig.launch(two_groups(), &[Arg::from(&data), Arg::local_bytes(16)]).findings, []);
    assert_eq!(data.to_vec().unwrap(), [1, 2, 3, 0, 6, 7, 4, 5]);
}

#[test]
fn each_group_has_its_own_local_variables_and_each_item_its_private_ones() {
    let text = "kernel @k(%out: *global u32) {
        local $count: u32
        var $mine: u32
        store(&$mine, convert<u32>(global_id(0)))
        atomic.add(&$count, 100)
        barrier(local)
        store(offset(%out, global_id(0)), add($count, $mine))
    }";
    assert_eq!(run_clean(text, two_groups(), &[0u32; 8]), [400, 401, 402, 403, 404, 405, 406, 407]);
}

#[test]
fn asynchronous_copies_stride_on_the_global_side() {
    let text = "kernel @k(%data: *global u8) {
        local $tile: [u8; 3]
        %tile = element(&$tile, 0)
        var $copy: event = async_copy(%tile, %data, 3, 2, zero<event>())
        wait_events(1, &$copy)
        $copy = async_copy(offset(%data, 1), %tile, 3, 3, $copy)
        wait_events(1, &$copy)
    }";
    let data = run_clean(text, NdRange::new([4]).local([4]), &[10u8, 11, 12, 13, 14, 15, 16, 17]);
    assert_eq!(data, [10, 10, 12, 13, 12, 15, 16, 14]);
}

/// `body` starts on line 3, and `%odd` holds for two work-items of the second group.
#[track_caller]
fn assert_diverges(body: &str, lines: &[u32], reason: &str) {
    let text = format!(
        "fn @wait() {{ barrier(local) }}
        kernel @k(%out: *global u8) {{ %odd = eq(and(global_id(0), 5), 5)
        {body}
        store(offset(%out, global_id(0)), 1) }}"
    );
    let (out, report) = run(&text, two_groups(), &[0u8; 8]);
    assert_eq!(faults(&report), [(BarrierDivergence, lines.to_vec())]);
    assert!(report.findings[0].message.contains(reason), "{}", report.findings[0]);
    assert_eq!(report.findings[0].work_item.map(|item| item.group), Some([1, 0, 0]));
    assert_eq!(out, [1, 1, 1, 1, 0, 0, 0, 0], "only the divergent group stops");
}

#[test]
fn work_items_must_meet_at_one_barrier_by_one_path() {
    assert_diverges("if %odd { return } barrier(local)", &[3], "[1, 0, 0] has finished");
    assert_diverges("if %odd { barrier(local) } else {\nbarrier(local) }", &[3, 4], "at another");
    assert_diverges("if %odd { @wait() } else { @wait() }", &[1], "other calls");
    assert_diverges("if %odd { return } var $e: event wait_events(1, &$e)", &[3], "2 of 4");
    let skips_a_turn = "var $skip: bool = %odd
        loop { if not($skip) { barrier(local) break } $skip = false }";
    assert_diverges(skips_a_turn, &[4], "another iteration");
}

#[test]
fn a_ragged_loop_before_a_barrier_is_no_divergence() {
    let text = "kernel @k(%out: *global u64) {
        var $i: u64
        loop { if eq($i, local_id(0)) { break } $i = add($i, 1) }
        barrier(local)
        store(offset(%out, global_id(0)), $i)
    }";
    assert_eq!(run_clean(text, two_groups(), &[9u64; 8]), [0, 1, 2, 3, 0, 1, 2, 3]);
}
