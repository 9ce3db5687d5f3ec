//! Collectives, float atomics, and kernels that release and acquire.

use fastrand::Rng;
use refkern::{
    case::{Case, Source},
    ir::Scalar,
};

use super::{Setting, Tally, seeds, values};
use crate::engine::number::encode;

const ITEMS: u64 = 44;

/// The last group is smaller, and so is the last sub-group of each.
fn try_body(tally: &mut Tally, scalar: Scalar, body: &str, items: u64, seed: u64) {
    let ty = match scalar {
        Scalar::F16 => "half",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
        Scalar::I8 => "char",
        Scalar::U64 => "ulong",
        _ => "int",
    };
    let source = format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        typedef {ty} T;
        __attribute__((intel_reqd_sub_group_size(8)))
        kernel void k(global T *out, global const T *in, global int *n) {{
            int g = get_global_id(0), l = get_local_id(0), lane = get_sub_group_local_id();
            T x = in[g];
            {body}
        }}"
    );
    let mut rng = Rng::with_seed(
        source.bytes().fold(seed, |hash, byte| hash.wrapping_mul(31) ^ u64::from(byte)),
    );
    let mut case = Case::new("group.toml", Source::Inline(source), [items]);
    (case.local, case.options) = (Some(vec![20.min(items / 2)]), "-cl-std=CL3.0".into());
    let sort = if scalar.is_float() { rng.usize(..6) } else { 0 };
    let mut number = || match sort {
        0 => values::mixed(&mut rng, scalar, 0.1),
        1 => encode(scalar, f64::from(rng.i8(..)) / 4.0),
        // Subnormals, and sums at the edge of exactness.
        2 => rng.u64(..40) | rng.u64(..2) << (scalar.bits() - 1),
        3 => encode(scalar, f64::from(rng.i32(1..1 << 21))),
        _ => encode(scalar, (0.5 + rng.f64()) * if rng.u8(..4) == 0 { -1.0 } else { 1.0 }),
    };
    case.args = vec![
        values::buffer(scalar, items, || 0),
        values::buffer(scalar, items, &mut number),
        values::buffer(Scalar::I32, items, || 0),
    ];
    let program = case.compile().unwrap_or_else(|why| panic!("{why}"));
    let setting = if rng.bool() { Setting::Plain } else { Setting::of_seed(rng.u64(..1 << 16)) };
    tally.try_case(&format!("{body} of {ty}"), &case, &program, setting, seed + rng.u64(..2));
}

#[test]
fn every_fold_stays_in_its_set() {
    let mut tally = Tally::default();
    let folds = ["reduce", "scan_inclusive", "scan_exclusive"];
    for seed in seeds(1, 100) {
        for scalar in [Scalar::F16, Scalar::F32, Scalar::F64, Scalar::U64] {
            for (fold, op) in
                folds.into_iter().flat_map(|fold| ["add", "mul", "min", "max"].map(|op| (fold, op)))
            {
                for body in [
                    format!("out[g] = work_group_{fold}_{op}(x);"),
                    format!("if (g % 5) out[g] = sub_group_non_uniform_{fold}_{op}((T)(x * x));"),
                    format!("out[g] = sub_group_clustered_reduce_{op}(x, 4) + x;"),
                ] {
                    try_body(&mut tally, scalar, &body, ITEMS, seed);
                }
            }
        }
    }
    tally.is_sound(250, 0.4);
}

#[test]
fn float_atomics_stay_in_their_sets() {
    let mut tally = Tally::default();
    for seed in seeds(4, 400) {
        for (scalar, atomic) in [(Scalar::F32, "atomic_float"), (Scalar::F64, "atomic_double")] {
            for op in ["add", "sub", "min", "max"] {
                let update = |to: &str, x: &str| {
                    format!(
                        "atomic_fetch_{op}_explicit((volatile {atomic} *){to}, {x}, memory_order_relaxed)"
                    )
                };
                for body in [
                    format!(
                        "{}; {};",
                        update("(out + g % 4)", "x"),
                        update("(out + g % 3)", "x * x")
                    ),
                    format!("T old = {}; if (g) out[g] = old;", update("out", "x")),
                    format!("if (sqrt((float)g) >= 2) {};", update("(out + g % 7)", "x")),
                    format!(
                        "local T near[2]; if (l < 2) near[l] = 1; barrier(CLK_LOCAL_MEM_FENCE); {};
                        barrier(CLK_LOCAL_MEM_FENCE); out[g] = near[l % 2];",
                        update("(near + l % 2)", "x")
                    ),
                ] {
                    try_body(&mut tally, scalar, &body, ITEMS, seed);
                }
            }
        }
    }
    tally.is_sound(200, 0.15);
}

#[test]
fn exchanges_stay_in_their_sets() {
    let mut tally = Tally::default();
    let flows = [
        "@",
        "if (g % 3) { @ }",
        "if (g % 2) n[g] = 1; @",
        "if (g % 2) n[g] = 1; if (g % 3) { @ }",
        "if (g % 7 == 3) return; for (int i = 0; i < g % 4; i++) { @ }",
        "for (int i = 0; i < 3; i++) { if ((g + i) % 3 == 0) continue; @ }",
    ];
    let calls = [
        "sub_group_non_uniform_reduce_xor(x)",
        "sub_group_non_uniform_scan_exclusive_max(x)",
        "sub_group_ballot(x & 1).x",
        "sub_group_ballot_find_msb(sub_group_ballot(1))",
        "sub_group_elect()",
        "sub_group_non_uniform_any(x > 100)",
        "sub_group_non_uniform_all_equal(x & 1) ? 3 : 4",
        "sub_group_broadcast_first(x)",
        "sub_group_shuffle(x, ctz(sub_group_ballot(1).x))",
        "sub_group_non_uniform_reduce_max(sqrt((float)(g * g)) > g ? x : (T)1)",
        "get_max_sub_group_size() + get_num_sub_groups()",
    ];
    for seed in seeds(2, 40) {
        for (flow, call) in flows.into_iter().flat_map(|flow| calls.map(|call| (flow, call))) {
            let body = flow.replace('@', &format!("out[g] ^= {call};"));
            try_body(&mut tally, [Scalar::I32, Scalar::I8][seed as usize % 2], &body, ITEMS, seed);
        }
    }
    tally.is_sound(0, 0.0);
    assert!(tally.elements.undecided > 100, "{:?}", tally.elements);
}

#[test]
fn what_atomics_order_stays_in_its_set() {
    let mut tally = Tally::default();
    let bodies = [
        // A lock, around an update whose order matters.
        "while (atomic_exchange(A(0), 1)) {} out[0] = (uint)out[0] * 3 + x; out[g + (g == 0)] |= 1; atomic_store(A(0), 0);",
        "int free = 0; if (atomic_compare_exchange_weak(A(0), &free, 1)) { out[0] = x; }",
        "int free = 0; out[g] = atomic_compare_exchange_weak(A(g), &free, 1);",
        "out[g] = x; if (atomic_fetch_add(A(0), 1) == 5) for (int i = 1; i < 6; i++) out[0] ^= out[i];",
        "int ticket = atomic_fetch_add(A(0), 1); out[ticket] = x;",
        "if (g == 0) { out[0] = x; atomic_store(A(0), 1); } else if (atomic_load(A(0))) out[g] = out[0];",
        // Each of two may miss the other's store, unless they are sequentially consistent.
        "if (g < 2) { atomic_store(A(g), 1); out[g] = atomic_load(A(1 - g)); }",
        "if (g == 0) { out[0] = x; atomic_store(A(0), 1); } if (g == 4) { while (!atomic_load(A(0))) {} out[4] = out[0]; }",
        "local int s[3]; s[l] = x; sub_group_barrier(CLK_LOCAL_MEM_FENCE); int old = atomic_add(s, 1);
        sub_group_barrier(CLK_LOCAL_MEM_FENCE); if (l == 1) s[0] = 9; sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        out[g] = old ^ atomic_add(s, 2);",
    ];
    for seed in seeds(3, 300) {
        for body in bodies {
            let body = format!("\n#define A(at) ((global atomic_int *)n + (at))\n{body}");
            try_body(&mut tally, Scalar::I32, &body, 6, seed);
        }
    }
    tally.is_sound(0, 0.0);
    assert!(tally.elements.undecided > 5, "{:?}", tally.elements);
}

#[test]
fn retry_loops_stay_in_their_sets() {
    let mut tally = Tally::default();
    let updates = [
        "old + x",
        "x + old",
        "old - x",
        "x - old",
        "fmin(old, x)",
        "fmax(old, x)",
        "old * 0.5f + x",
        "old + x * x",
    ];
    let loops = [
        "do { old = as_float(seen); was = seen; seen = TRY; } while (seen != was);",
        "do { was = *P; old = as_float(was); } while (TRY != was);",
        "for (int i = 0; i < 2; i++) { was = *P; old = as_float(was); if (TRY == was) break; }",
        "do { old = as_float(seen); was = seen; seen = TRY; } while (seen != was); out[4 + g] = old;",
        "for (int i = 0; i < g % 3; i++) do { old = as_float(seen); was = seen; seen = TRY; } while (seen != was);",
    ];
    for seed in seeds(2, 100) {
        for (update, retry) in updates.into_iter().flat_map(|update| loops.map(|own| (update, own)))
        {
            let body = format!(
                "\n#define P ((volatile global uint *)out + g % 2)
                #define TRY atomic_cmpxchg(P, was, as_uint({update}))
                uint was, seen = 0; float old; if (g < 8) {{ {} }}",
                retry.replace("*P", "atomic_or(P, 0)")
            );
            try_body(&mut tally, Scalar::F32, &body, 12, seed);
        }
    }
    tally.is_sound(5, 0.0);
}
