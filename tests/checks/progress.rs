//! Spin locks end in kernels whose sub-groups also meet, in both modes.

use std::time::Duration;

use refkern::{MemoryKind, NdRange, args};

use crate::engines::{self, checked};

const ITEMS: i32 = 80;

/// Gives `out[1]`, once two groups of 40 have run `body`. `out[0]` is the lock.
fn total(body: &str) -> Vec<i32> {
    let source = format!(
        "#define TRY !atomic_exchange((global atomic_int *)out, 1)
         #define UNLOCK atomic_store((global atomic_int *)out, 0)
         kernel void k(global int *out) {{ {body} }}"
    );
    let program = refkern::compile("k.cl", &source, "-cl-std=CL3.0").unwrap();
    let mut totals = Vec::new();
    for (engine, is_checked) in engines::all().flat_map(|engine| [(engine, false), (engine, true)])
    {
        let (device, range) = (&engine.device, NdRange::new([ITEMS as usize]).local([40]));
        let out = device.alloc_from(MemoryKind::Shared, &[0i32; 2]).unwrap();
        let options = checked().checked(is_checked).time_limit(Duration::from_secs(20));
        let kernel = device.kernel(&program, "k").unwrap();
        let launched = device.queue().launch_with(&kernel, range, args![&out], &options);
        assert_eq!(launched.unwrap().wait().unwrap().findings, [], "{}", engine.name);
        totals.push(out.to_vec().unwrap()[1]);
    }
    totals.dedup();
    totals
}

/// Each group has sub-groups of 16, 16 and 8, and each work-item adds its sub-group's size.
const SIZES: i32 = 2 * (16 * 16 + 16 * 16 + 8 * 8);

#[test]
fn a_lock_after_a_collective() {
    let body = "int n = sub_group_reduce_add(1); while (!(TRY)); out[1] += n; UNLOCK;";
    assert_eq!(total(body), [SIZES]);
}

#[test]
fn a_collective_after_a_lock() {
    let body = "while (!(TRY)); for (int i = 0; i < 2; i++) out[1]++; UNLOCK;
                if (sub_group_reduce_add(1) != get_sub_group_size()) __builtin_trap();";
    assert_eq!(total(body), [2 * ITEMS]);
}

#[test]
fn a_lock_in_a_loop_that_has_collectives() {
    let body = "for (int round = 0; round < 3; round++) {
                  int mine[2] = {round, 1};
                  if (round == 2 && get_sub_group_local_id() % 2) break;
                  while (!(TRY));
                  out[1] += mine[1];
                  UNLOCK;
                  if (sub_group_broadcast_first(mine[0]) != round) __builtin_trap();
                }";
    assert_eq!(total(body), [2 * ITEMS + ITEMS / 2]);
}

#[test]
fn a_collective_of_the_lock_s_one_holder() {
    let body = "for (bool done = false; !done;)
                  if (TRY) { out[1] += sub_group_non_uniform_reduce_add(1); UNLOCK; done = true; }";
    assert_eq!(total(body), [ITEMS]);
}

#[test]
fn a_lock_that_a_leader_holds_for_its_sub_group() {
    let body = "if (sub_group_elect()) while (!(TRY));
                for (int turn = 0; turn < get_sub_group_size(); turn++) {
                  sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
                  if (turn == get_sub_group_local_id()) out[1]++;
                }
                sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
                if (sub_group_elect()) UNLOCK;";
    assert_eq!(total(body), [ITEMS]);
}

#[test]
fn a_lock_whose_expected_value_is_in_memory() {
    let body = "local int expected[40];
                int *mine = expected + get_local_id(0);
                do *mine = 0; while (!atomic_compare_exchange_strong((global atomic_int *)out, mine, 1));
                out[1]++;
                UNLOCK;";
    assert_eq!(total(body), [ITEMS]);
}

#[test]
fn a_lock_whose_outcome_goes_through_memory() {
    let body = "local int got[40];
                do got[get_local_id(0)] = TRY; while (!got[get_local_id(0)]);
                out[1]++;
                UNLOCK;";
    assert_eq!(total(body), [ITEMS]);
}

#[test]
fn a_sub_group_may_poll_in_any_way() {
    for wait in [
        "for (int i = 0; !atomic_load(flags + i); i ^= 1);",
        "for (int all = 0; !all;) {
           all = 1;
           for (uint i = 1; i < get_num_sub_groups(); i++) all &= atomic_load(flags + i);
         }",
        "for (int done = 0; !done;) {
           if (sub_group_elect()) seen = atomic_load(flags + 2);
           sub_group_barrier(CLK_LOCAL_MEM_FENCE);
           done = seen;
           sub_group_barrier(CLK_LOCAL_MEM_FENCE);
         }",
    ] {
        let body = format!(
            "local atomic_int flags[3];
             local int seen;
             if (get_local_id(0) < 3) atomic_init(flags + get_local_id(0), 0);
             barrier(CLK_LOCAL_MEM_FENCE);
             if (get_sub_group_id() == 0) {{ {wait} }}
             else if (sub_group_elect()) atomic_store(flags + get_sub_group_id(), 1);
             atomic_fetch_add((global atomic_int *)out + 1, sub_group_reduce_max(1));"
        );
        assert_eq!(total(&body), [ITEMS], "{wait}");
    }
}

#[test]
fn a_sub_group_that_waits_for_a_later_one() {
    let body = "local atomic_int turn;
                if (get_local_id(0) == 0) atomic_init(&turn, get_num_sub_groups() - 1);
                barrier(CLK_LOCAL_MEM_FENCE);
                if (sub_group_elect()) {
                  while (atomic_load(&turn) != get_sub_group_id());
                  atomic_fetch_add((global atomic_int *)out + 1, get_sub_group_size());
                  atomic_fetch_sub(&turn, 1);
                }
                sub_group_barrier(CLK_LOCAL_MEM_FENCE);";
    assert_eq!(total(body), [ITEMS]);
}
